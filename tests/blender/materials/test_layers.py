"""Shaders and animated textures, by what Cycles draws and what the glTF exporter writes."""

import json

import bpy
import numpy as np
import pytest

from brushwork.api import import_map
from brushwork.blender.materials.edits import is_unedited
from support.archives import GREYS, indices, tga, wad, write
from support.maps import box, entity, numbers, save, world
from support.rendering import background_fraction, look_down, rendered, seen_over

RED, GREEN, BLUE = (255, 0, 0, 255), (0, 255, 0, 255), (0, 0, 255, 255)
IMAGES = {
    "red": tga(colour=RED),
    "green": tga(colour=GREEN),
    "blue": tga(colour=BLUE),
    "grey": tga(colour=(128, 128, 128, 255)),
    "veil": tga(colour=(0, 0, 255, 64)),
    "fence": tga(colour=[GREEN] * 4 + [(0, 0, 0, 0)] * 4),
    # Red and green above, blue and black below.
    "quarters": tga((16, 16), np.kron([[RED, GREEN], [BLUE, (0, 0, 0, 255)]], np.ones((8, 8, 1)))),
}
LIGHT = "{ map $lightmap blendFunc filter }"
SECOND = 25  # The frame, at 24 a second.


def imported(folder, text, texture, **options):
    import_map(save(folder, text), **options)
    return next(each for each in bpy.data.materials if each["map_texture"] == texture)


@pytest.fixture
def shader(tmp_path):
    def run(body, text=None):
        write(tmp_path, {f"textures/x/{name}.tga": data for name, data in IMAGES.items()})
        write(tmp_path, {"scripts/x.shader": f"textures/x/it {{ surfaceparm nolightmap {body} }}"})
        return imported(tmp_path, text or world(box(texture="x/it")), "x/it", game="QUAKE3")

    return run


def colour(material, folder, frame=1, background=0.0):
    return pytest.approx(seen_over(material, background, folder, frame).mean(axis=(0, 1)), abs=0.05)


@pytest.mark.parametrize(
    ("stages", "expected"),
    [
        ("{ map x/red } { map x/veil blendFunc blend }", (0.75, 0, 0.25)),
        (
            "{ map x/red } { map x/green blendFunc add } { map x/grey blendFunc filter }",
            (0.5, 0.5, 0),
        ),
        ("{ map x/grey } { map x/grey blendFunc GL_DST_COLOR GL_SRC_COLOR }", (0.5, 0.5, 0.5)),
        ("{ map x/red } { map x/grey blendFunc GL_ZERO GL_ONE_MINUS_SRC_COLOR }", (0.5, 0, 0)),
        ("{ map x/red } { map x/fence alphaFunc GE128 }", (0.5, 0.5, 0)),
        ("{ map x/red } { map x/blue blendFunc blend alphaGen const 0.5 }", (0.5, 0, 0.5)),
        ("{ map $whiteimage rgbGen const ( 1 0.5 0 ) } { map x/blue blendFunc add }", (1, 0.5, 1)),
        ("{ map x/red } { map x/gone blendFunc filter } { map x/blue blendFunc add }", (1, 0, 1)),
        # In the dark, only what comes after the light map shows.
        (
            "{ map x/red }" + LIGHT + "{ map x/blue blendFunc add tcMod scale 2 2 }",
            (0, 0, 1),
        ),
    ],
)
def test_stages_blend_as_in_the_game(tmp_path, shader, stages, expected):
    assert expected == colour(shader(stages), tmp_path)


@pytest.mark.parametrize(
    ("stages", "share"),
    [
        ("{ map x/veil blendFunc blend tcMod scroll 1 0 }", 0.75),
        ("{ map x/veil blendFunc blend } { map x/veil blendFunc blend }", 0.75**2),
        ("{ map x/grey blendFunc GL_ZERO GL_ONE_MINUS_SRC_COLOR }", 0.5**2.2),
        ("{ map x/fence alphaFunc GE128 tcMod scroll 0 1 }", 0.5),
        ("{ map x/red tcGen environment } { map x/veil blendFunc blend }", 0),
    ],
)
def test_the_background_shows_as_far_as_the_stages_leave_it(tmp_path, shader, stages, share):
    material = shader(stages + LIGHT)
    assert background_fraction(material, tmp_path) == pytest.approx(share, abs=0.06)


@pytest.mark.parametrize(
    ("mod", "top_left"),
    [
        ("scroll 0.5 0", GREEN),
        ("scroll 0 0.5", BLUE),
        ("scroll 0.25 0 tcMod scale 2 1", RED),
        ("rotate 90", BLUE),
        ("turb 0 0.5 0.25 1 tcMod scroll 0.5 0", BLUE),
        ("transform 0 1 1 0 0.5 0", GREEN),
        ("stretch sawtooth -1 0 0 1 tcMod scroll 0.5 0", BLUE),
    ],
)
def test_an_image_moves_as_in_the_game(tmp_path, shader, mod, top_left):
    view = seen_over(shader(f"{{ map x/quarters tcMod {mod} }}"), 0, tmp_path, SECOND)
    corner = view[4, 6] if "scale" in mod else view[4, 4]
    assert corner == pytest.approx(np.array(top_left[:3]) / 255, abs=0.1)


@pytest.mark.parametrize(
    ("wave", "values"),
    [
        ("sin 0.5 0.5 0 1", (1, 0)),
        ("triangle 0.5 0.25 0 1", (0.75, 0.25)),
        ("square 0.5 0.5 0.5 1", (0, 1)),
        ("sawtooth 0 1 0 1", (0.25, 0.75)),
        ("inversesawtooth 0 1 0 1", (0.75, 0.25)),
    ],
)
def test_a_wave_at_a_quarter_and_three_quarters_of_a_second(tmp_path, shader, wave, values):
    material = shader(f"{{ map x/red rgbGen wave {wave} }}")
    assert [(value, 0, 0) for value in values] == [colour(material, tmp_path, f) for f in (7, 19)]


def test_frames_play_at_the_scenes_rate_with_no_python(tmp_path, shader):
    material = shader("{ animMap 2 x/red x/green x/blue }")
    bpy.context.scene.render.fps = 10
    seen = [colour(material, tmp_path, frame) for frame in (1, 5, 6, 11, 16)]
    assert seen == [(1, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 0, 0)]
    assert all(
        each.driver.is_simple_expression for each in material.node_tree.animation_data.drivers
    )
    assert is_unedited(material)


def test_two_shaders_with_the_same_stages_both_play(tmp_path):
    stages = ("{ animMap 1 x/red x/green }", "{ animMap 1 x/grey x/blue }")
    script = "".join(
        f"textures/x/{n} {{ surfaceparm nolightmap {s} }}\n" for n, s in enumerate(stages)
    )
    write(tmp_path, {f"textures/x/{name}.tga": data for name, data in IMAGES.items()})
    write(tmp_path, {"scripts/x.shader": script})
    second = imported(tmp_path, world(box(texture=["x/0", "x/1"] * 3)), "x/1", game="QUAKE3")
    assert [colour(second, tmp_path, frame) for frame in (1, SECOND)] == [(0.5,) * 3, (0, 0, 1)]
    assert is_unedited(second)


def test_quakes_frames_and_their_fullbrights_play_five_times_a_second(tmp_path):
    frames = {
        "+0lamp": indices(255),
        "+1lamp": indices(1),
        "+2lamp": indices(230),
        "+alamp": indices(9),
    }
    write(tmp_path, {"level.wad": wad(frames, palette=GREYS)})
    material = imported(tmp_path, world(box(texture="+1lamp")), "+1lamp")
    bpy.context.scene.render.fps = 5
    seen = [colour(material, tmp_path, frame) for frame in (1, 2, 3, 4)]
    assert seen == [(value / 255,) * 3 for value in (255, 0, 230, 255)]


def test_terrain_blends_by_the_alpha_of_its_vertices(tmp_path, shader):
    stages = "{ map x/red } { map x/blue blendFunc blend alphaGen vertex }"
    shader(f"q3map_alphaMod dotproduct2 ( 0 0 0.5 ) {stages}")
    look_down(4, 1)
    bpy.context.scene.camera.location.xy = (1, 1)
    assert rendered(tmp_path).mean(axis=(0, 1)) == pytest.approx((0.75, 0, 0.25), abs=0.03)
    bpy.ops.import_scene.brush_map_reload()
    assert bpy.data.objects["worldspawn"].data.attributes["map_fade"].data[0].value > 0


@pytest.mark.parametrize(("height", "depth"), [(8, 1280), (8, 160), (1, 160), (8, 64)])
@pytest.mark.parametrize(("fog", "wall"), [((0, 0, 0), 0.5), ((1, 0.4, 0.1), 0.2)])
def test_a_volume_is_about_as_thick_as_the_games_fog(tmp_path, shader, height, depth, fog, wall):
    floor = box((-64, -64, -16), (64, 64, 0), "x/floor")
    brush = box((-64, -64, 0), (64, 64, 64), ["common/nodraw"] * 5 + ["x/it"])
    stage = f"{{ map x/white rgbGen const ( {wall} {wall} {wall} ) }}"
    script = f"textures/x/floor {{ surfaceparm nolightmap {stage} }}"
    write(
        tmp_path, {"scripts/floor.shader": script, "textures/x/white.tga": tga(colour=(255,) * 4)}
    )
    shader(f"surfaceparm fog fogparms ( {numbers(fog)} ) {depth}", world(floor, brush))
    look_down(height, 1)
    cover = np.sqrt(min(32 * height, 64) / depth)
    wanted = wall + (np.array(fog) - wall) * cover
    assert rendered(tmp_path, samples=64).mean(axis=(0, 1)) == pytest.approx(wanted, abs=0.1)


def test_clouds_are_layered_over_the_sky_and_drift(tmp_path, shader):
    stages = "{ map x/quarters tcMod scroll 0.5 0.5 } { map x/blue blendFunc add }"
    material = shader(f"surfaceparm sky skyparms - 512 - {stages}")
    bpy.ops.mesh.primitive_plane_add(size=99, location=(0, 0, 50))
    bpy.context.object.data.materials.append(material)
    look_down(9, 1)
    bpy.context.scene.camera.rotation_euler.x = np.pi
    # Straight up, s and t are both a quarter turn: 1.57.
    for frame, expected in ((1, (0, 0, 1)), (SECOND, (1, 0, 1))):
        bpy.context.scene.frame_set(frame)
        assert np.median(rendered(tmp_path), axis=(0, 1)) == pytest.approx(expected, abs=0.1)


def test_half_lifes_colour_mode_paints_its_entity(tmp_path):
    door = entity("func_door", box(), rendermode=1, renderamt=255, rendercolor="255 128 0")
    assert colour(imported(tmp_path, world() + door, "stone", game="HALF_LIFE"), tmp_path) == (
        1,
        0.5,
        0,
    )


def exported(folder):
    """The one material of a glTF file, with its textures' image names in their place."""
    bpy.ops.export_scene.gltf(filepath=str(folder / "out.gltf"), export_format="GLTF_SEPARATE")
    gltf = json.loads((folder / "out.gltf").read_text())

    def named(value):
        if not isinstance(value, dict):
            return value
        if "index" in value:
            image = gltf["images"][gltf["textures"][value["index"]]["source"]]
            return image["name"].removesuffix(".tga")  # Only the newest exporters keep it.
        return {key: named(inner) for key, inner in value.items()}

    (material,) = gltf["materials"]
    return named(material)


@pytest.mark.parametrize("inside", ["", "wall/"])
def test_a_pbr_set_reaches_the_principled_bsdf_and_gltf(tmp_path, inside):
    roles = ("normal", "roughness", "metallic", "ao", "emission", "gloss")
    files = {
        f"textures/{inside}wall_{r}.tga": tga(colour=(9 * i, 9, 9, 255))
        for i, r in enumerate(roles)
    }
    write(tmp_path, {"textures/wall.tga": tga(), **files})
    material = imported(tmp_path, world(box(texture="wall")), "wall", game="GENERIC")
    inputs = material.node_tree.nodes["Principled BSDF"].inputs
    linked = {"Base Color", "Normal", "Roughness", "Metallic", "Emission Color", "Specular Tint"}
    assert {each.name for each in inputs if each.is_linked} == linked
    gltf = exported(tmp_path)
    pbr, specular = gltf["pbrMetallicRoughness"], gltf["extensions"]["KHR_materials_specular"]
    assert (pbr["baseColorTexture"], gltf["normalTexture"]) == ("wall", "wall_normal")
    assert (gltf["emissiveTexture"], specular["specularColorTexture"]) == (
        "wall_emission",
        "wall_gloss",
    )
    assert all(role in pbr["metallicRoughnessTexture"] for role in ("roughness", "metallic"))
    assert "wall_ao" in gltf["occlusionTexture"]


def test_gltf_gets_a_layered_shaders_own_image_and_its_mask(tmp_path, shader):
    shader("{ map x/blue tcGen environment } { map x/veil blendFunc blend }" + LIGHT)
    assert exported(tmp_path)["pbrMetallicRoughness"]["baseColorTexture"] == "veil"
    bpy.ops.wm.read_homefile(use_empty=True)
    shader("{ map x/fence alphaFunc GE128 tcMod scroll 1 0 }" + LIGHT)
    assert exported(tmp_path)["alphaMode"] == "MASK"


def test_gltf_does_not_show_a_fog_as_a_box(tmp_path, shader):
    shader("surfaceparm fog fogparms ( 1 0 0 ) 160")
    gltf = exported(tmp_path)
    assert gltf["alphaMode"] != "OPAQUE"
    assert gltf["pbrMetallicRoughness"]["baseColorFactor"][3] == 0


def test_every_image_that_blender_reads_is_a_texture(tmp_path):
    image, formats = bpy.data.images.new("source", 48, 80), []
    for each in (item.identifier for item in image.bl_rna.properties["file_format"].enum_items):
        if not each.startswith(("AVI_", "FFMPEG", "OPEN_EXR_MULTI")):
            settings = bpy.context.scene.render.image_settings
            settings.file_format = each
            path = tmp_path / f"textures/{each}{bpy.context.scene.render.file_extension}"
            image.save_render(str(path))
            copy = bpy.data.images.load(str(path))
            if copy.size[0]:  # Blender 4.3 cannot read the Iris files that it writes.
                formats.append(each)
            bpy.data.images.remove(copy)
    brushes = [box((99 * i, 0, 0), (99 * i + 64, 64, 64), name) for i, name in enumerate(formats)]
    assert len(formats) > 8
    assert import_map(save(tmp_path, world(*brushes))).problems == ()
    for material in bpy.data.materials:
        assert material.node_tree.nodes.active.image.size[:] == (48, 80), material.name
    mesh = bpy.data.objects["worldspawn"].data
    for face in mesh.polygons:
        uvs = [mesh.uv_layers[0].uv[corner].vector[:] for corner in face.loop_indices]
        assert np.ptp(uvs, axis=0) == pytest.approx((64 / 48, 64 / 80), abs=1e-4)


@pytest.mark.parametrize(
    ("game", "side", "interpolation"),
    [
        ("GENERIC", 32, "Closest"),
        ("GENERIC", 512, "Linear"),
        ("QUAKE", 256, "Closest"),
        ("QUAKE3", 256, "Linear"),
    ],
)
def test_only_small_loose_images_are_crisp(tmp_path, game, side, interpolation):
    write(tmp_path, {"textures/stone.tga": tga((side, side))})
    material = imported(tmp_path, world(box()), "stone", game=game)
    assert material.node_tree.nodes.active.interpolation == interpolation


def test_locating_the_textures_adds_their_path_and_reloads(tmp_path):
    write(tmp_path, {"far/a/b/c/d/e/art.wad": wad({"stone": indices(1)}), "maps/x": ""})
    root = import_map(
        save(tmp_path / "maps", world(box(), wad="art.wad")), texture_paths="mine"
    ).collection
    assert root["brushwork_map"]["lacks_textures"]
    art = tmp_path / "far/a/b/c/d/e/art.wad"
    assert bpy.ops.import_scene.brush_map_locate(filepath=str(art)) == {"FINISHED"}
    assert root.brushwork.texture_paths == f"mine;{art}"
    assert not root["brushwork_map"]["lacks_textures"]
    assert bpy.data.objects["worldspawn"].active_material.node_tree.nodes.active.image.size[0] == 16

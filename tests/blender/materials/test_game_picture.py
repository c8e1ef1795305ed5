"""Surfaces under baked light, against the engines' own arithmetic on bytes."""

import json

import bpy
import numpy as np
import pytest

from brushwork.api import import_map
from brushwork.blender.materials.edits import is_unedited
from brushwork.blender.materials.library import materials_for
from brushwork.blender.materials.light_maps import VALUES, find_image
from brushwork.core.materials.specs import baked_light
from brushwork.core.materials.surface_types import SurfaceType
from brushwork.core.options import ImportOptions
from support.archives import GREYS, indices, search, tga, wad, write
from support.games import QUAKE, QUAKE3
from support.maps import box, save, world
from support.reloading import conflicts, reload
from support.rendering import add_sheet, look, look_down, sharp_view

WALL, LIGHT = np.array([90, 60, 30]), np.array([16, 32, 48])
IMAGES = {
    "textures/x/wall.tga": tga(colour=(*WALL, 255)),
    "textures/x/veil.tga": tga(colour=(*WALL, 64)),
    "textures/x/grey.tga": tga(colour=(64, 64, 64, 255)),
}
# What Quake 3 shows of `WALL` under `LIGHT`: the light map is doubled, and then the picture.
LIT = WALL * 4 * LIGHT / 255
FILTER = "{ map $lightmap blendFunc filter }"


def lit_sheet(texture, game, light, z=0, **options):
    """Add a sheet whose light map has one value."""
    options = ImportOptions(**options)
    (material,) = materials_for([SurfaceType(texture)], options, baked_light(game, options, "map"))
    if image := find_image("map", VALUES):
        image.pixels = [*np.divide(light, 255), 1]
    add_sheet(material, z).data.uv_layers.new(name="Lightmap")


def shader_sheet(folder, body, light=LIGHT, z=0, **options):
    write(folder, {**IMAGES, f"scripts/{z}.shader": f"textures/x/it{z} {{ {body} }}"})
    (texture,), _ = search(folder / "level.map", f"x/it{z}" if body else "x/wall", game=QUAKE3)
    lit_sheet(texture, QUAKE3, light, z, **options)


def seen(folder):
    look_down(1, 1)
    return pytest.approx(255 * sharp_view(folder, side=4).mean(axis=(0, 1)), abs=1.5)


@pytest.mark.parametrize(
    ("light", "factors"),
    [
        (LIGHT, 4 * LIGHT / 255),
        ((4, 8, 12), np.array([16, 32, 48]) / 255),
        # Past twice the texture's brightness, the engine dims all channels alike.
        ((200, 100, 50), (2, 1, 0.5)),
    ],
)
def test_light_multiplies_a_textures_bytes(tmp_path, light, factors):
    shader_sheet(tmp_path, "", light)
    assert WALL * factors == seen(tmp_path)


def test_the_light_strength_scales_linear_light(tmp_path):
    shader_sheet(tmp_path, "", light_strength=2**2.2)
    assert seen(tmp_path) == 2 * LIT


@pytest.mark.parametrize(("index", "wanted"), [(100, 100 * 32 / 128), (230, 230)])
def test_quake_lights_all_but_its_fullbright_pixels(tmp_path, index, wanted):
    pixels = indices(index).copy()
    pixels[0, 0] = 231
    write(tmp_path, {"level.wad": wad({"wall": pixels}, palette=GREYS)})
    lit_sheet(search(tmp_path / "level.map", "wall")[0][0], QUAKE, (32, 32, 32))
    assert seen(tmp_path) == [wanted] * 3


@pytest.mark.parametrize(
    ("stages", "wanted"),
    [
        ("{ map $lightmap rgbGen identity } { map x/wall blendFunc filter }", LIT),
        ("{ map x/wall rgbGen identity }" + FILTER, LIT),
        ("{ map x/wall } { map $lightmap }", LIT),  # As DarkPlaces reads it.
        ("{ map x/grey } { map $lightmap rgbGen identity } { map x/wall blendFunc filter }", LIT),
        # A stage that replaces or adds is halved unless it says otherwise.
        ("{ map $lightmap } { map x/wall blendFunc filter }", LIT / 2),
        ("{ map x/wall }", WALL),
        ("{ map x/wall rgbGen identity }", 2 * WALL),
        ("{ map x/wall rgbGen const ( 1 0.5 0.25 ) }", WALL * (2, 1, 0.5)),
        ("{ map x/wall rgbGen wave sin 1.5 0 0 0 }", 1.5 * WALL),
        ("{ map x/wall rgbGen exactVertex }", LIT),
        ("{ map x/wall rgbGen vertex }", LIT / 2),
        ("{ map x/wall rgbGen oneMinusVertex }", WALL - LIT / 2),
        ("{ map x/wall rgbGen identity }" + FILTER + "{ map x/grey blendFunc add }", LIT + 64),
        ("{ map x/wall rgbGen identity }" + 2 * FILTER, LIT * 2 * LIGHT / 255),
        ("{ map x/wall } { map $lightmap blendFunc add rgbGen identity }", WALL + 4 * LIGHT),
        ("{ map x/grey } { map x/wall blendFunc add depthFunc equal }", WALL + 64),
        # The frame buffer is full before the light map multiplies it.
        ("{ map $whiteimage rgbGen identity } { map x/wall blendFunc add }" + FILTER, 4 * LIGHT),
    ],
)
def test_stages_are_blended_and_then_doubled(tmp_path, stages, wanted):
    shader_sheet(tmp_path, stages)
    assert wanted == seen(tmp_path)


@pytest.mark.parametrize(
    ("stages", "wanted"),
    [
        ("{ map x/wall blendFunc add }", WALL + 64),
        ("{ map x/wall blendFunc filter }", WALL * 64 / 255),
        ("{ map x/veil blendFunc blend }", WALL * 64 / 255 + 64 * 191 / 255),
        ("{ map x/veil alphaFunc GE128 }", [64] * 3),
        ("{ map x/wall blendFunc filter depthFunc equal } { map x/grey blendFunc add }", [128] * 3),
    ],
)
def test_a_surface_is_blended_with_a_wall_in_gamma_space(tmp_path, stages, wanted):
    shader_sheet(tmp_path, "{ map x/grey }", z=-1)
    shader_sheet(tmp_path, stages)
    assert wanted == seen(tmp_path)


def test_a_highlight_comes_from_the_engines_fixed_light(tmp_path):
    stage = "{ map x/wall blendFunc GL_SRC_ALPHA GL_ZERO alphaGen lightingSpecular }"
    shader_sheet(tmp_path, stage, scale=1)
    to_light = np.array([-960, 1980, 96]) / np.linalg.norm([-960, 1980, 96])
    to_eye = np.array([0, -1, 0.2]) / np.hypot(1, 0.2)
    look(to_eye, -to_eye, 0.1)
    wanted = WALL * (to_light * (-1, -1, 1) @ to_eye) ** 4
    assert 255 * sharp_view(tmp_path, side=4).mean(axis=(0, 1)) == pytest.approx(wanted, abs=1.5)


@pytest.mark.parametrize(
    ("body", "wanted"),
    [
        ("{ map x/wall }", [64] * 3),
        ("{ map x/wall blendFunc add }", [64] * 3),
        ("cull none { map x/wall }", WALL),
    ],
)
def test_cycles_sees_through_the_back_of_a_one_sided_face(tmp_path, body, wanted):
    shader_sheet(tmp_path, "{ map x/grey }", z=-1)
    shader_sheet(tmp_path, body)
    bpy.data.objects["sheet.001"].rotation_euler.x = np.pi
    assert wanted == seen(tmp_path)


@pytest.mark.parametrize("stage", ["{ map x/wall }", "{ map x/veil blendFunc blend }"])
def test_gltf_gets_the_image_and_no_glow(tmp_path, stage):
    shader_sheet(tmp_path, stage + FILTER)
    bpy.ops.export_scene.gltf(filepath=str(tmp_path / "out.gltf"), export_format="GLTF_SEPARATE")
    (material,) = json.loads((tmp_path / "out.gltf").read_text())["materials"]
    assert "baseColorTexture" in material["pbrMetallicRoughness"]
    assert "emissiveTexture" not in material


FOG = np.array([0.2, 0.4, 0.8])
FOG_SHADERS = """
    textures/x/floor { { map x/wall } }
    textures/x/fog { surfaceparm fog fogParms ( 0.2 0.4 0.8 ) 400 }
    textures/x/cloud {
        surfaceparm fog fogParms ( 0.2 0.4 0.8 ) 400
        { map $whiteimage rgbGen const ( 1 0 1 ) blendFunc filter }
    }
    textures/x/water {
        surfaceparm water surfaceparm trans fogParms ( 0.2 0.4 0.8 ) 400
        { map x/grey blendFunc GL_ZERO GL_ONE }
    }"""


def pit(texture="x/fog", top=-16):
    """Write a floor at -116 and a ceiling at 64, with a fog from the floor up to `top`."""
    slabs = (box((-512, -512, z), (0, 512, z + 16), "x/floor") for z in (-132, 64))
    halves = (box((-512, y, -116), (0, y + 512, top), texture) for y in (-512, 0))
    return world(*slabs, *halves)


def fogged(folder, text):
    write(folder, {**IMAGES, "scripts/x.shader": FOG_SHADERS})
    return import_map(save(folder, text), game="QUAKE3", lighting="LIGHTMAP", scale=1).collection


def seen_along(folder, z, direction):
    look((-200, -20, z), direction, 1)
    bpy.context.scene.camera.data.clip_end = 1e4
    return pytest.approx(255 * sharp_view(folder, side=4).mean(axis=(0, 1)), abs=2)


def covered(distance):
    return WALL + (255 * FOG - WALL) * min(np.sqrt(distance / 400), 1)


@pytest.mark.parametrize(
    ("texture", "z", "direction", "distance"),
    [
        ("x/fog", 0, (0, 0, -1), 100),
        ("x/fog", 0, (0, 4, -3), 100 * 5 / 3),  # Through both brushes.
        ("x/fog", -100, (0, 0, -1), 16),
        ("x/fog", -100, (0, 0, 1), 84),
        ("x/fog", 0, (0, 0, 1), 0),
        ("x/water", 0, (0, 0, -1), 100),
        ("x/water", -100, (0, 0, 1), 0),
    ],
)
def test_fog_covers_by_the_square_root_of_distance(tmp_path, texture, z, direction, distance):
    fogged(tmp_path, pit(texture))
    assert covered(distance) == seen_along(tmp_path, z, direction)


def test_a_fogs_own_stage_filters_it(tmp_path):
    fogged(tmp_path, pit("x/cloud"))
    assert covered(100) * (1, 0, 1) == seen_along(tmp_path, 0, (0, 0, -1))


def test_a_reload_moves_the_fog_in_a_material_that_the_user_edited(tmp_path):
    root, floor = fogged(tmp_path, pit()), bpy.data.materials["x/floor"]
    assert is_unedited(floor)
    floor.diffuse_color = (1, 0, 0, 1)
    save(tmp_path, pit(top=-91))
    reload()
    assert (conflicts(root), floor.users) == ([], 1)
    assert covered(25) == seen_along(tmp_path, 0, (0, 0, -1))


def test_a_sky_without_sky_parms_is_drawn_as_a_wall(tmp_path):
    halves = tga(colour=[(200, 0, 0, 255)] * 4 + [(0, 200, 0, 255)] * 4)
    script = "textures/x/sky { surfaceparm sky { map x/halves } }"
    write(tmp_path, {"textures/x/halves.tga": halves, "scripts/x.shader": script})
    text = world(box(texture="x/sky", rest="0 0 0 8 8"))
    import_map(save(tmp_path, text), game="QUAKE3", lighting="LIGHTMAP", scale=1)
    look((32, 32, 80), (0, 0, -1), 64)
    view = 255 * sharp_view(tmp_path, side=4)
    assert view[0, ::3].ravel() == pytest.approx([200, 0, 0, 0, 200, 0], abs=2)

import math
import shutil
from dataclasses import replace

import bpy
import numpy as np
import pytest
from mathutils import Vector

from brushwork.blender.importer.lights import light_settings
from brushwork.blender.importer.object_settings import new_camera, write_setting
from brushwork.blender.materials.library import materials_for
from brushwork.core.games.lights import LightKind
from brushwork.core.level.nodes import Camera, Lamp
from brushwork.core.materials.surface_types import SurfaceType
from brushwork.core.materials.textures import Texture
from brushwork.core.options import ImportOptions
from support.archives import GREYS, indices, pk3, plain_palette, search, tga, wad, write
from support.rendering import add_object, add_sheet, look_down, rendered

WHITE = plain_palette((255, 255, 255))
HALF_IN_SRGB = 0.735


def texture(folder, name, files, **worldspawn):
    write(folder, files)
    return search(folder / "level.map", name, **worldspawn)[0][0]


def from_wad(folder, name="wall", pixels=1, palette=WHITE):
    return texture(folder, name, {"level.wad": wad({name: indices(pixels)}, palette=palette)})


def material(texture, options=None, **surface):
    return materials_for([SurfaceType(texture, **surface)], options or ImportOptions())[0]


def shown(material):
    """The image node that Solid view shows."""
    return material.node_tree.nodes.active


def add_lamp(lamp, scale=1, location=(0, 0, 0)):
    light = bpy.data.lights.new("lamp", lamp.kind.name)
    for name, value in light_settings(lamp, scale).items():
        write_setting(light, name, value)
    return add_object(light, location)


def add_sun(brightness=1.0):
    return add_lamp(Lamp(LightKind.SUN, (1, 1, 1), brightness))


def test_wad_picture_is_packed_upright_and_crisp(tmp_path):
    wall = from_wad(tmp_path, pixels=np.arange(256).reshape(16, 16) // 2, palette=GREYS)
    node = shown(material(wall))
    assert node.image.packed_file
    assert (node.image.size[:], node.interpolation) == ((16, 16), "Closest")
    assert node.image.pixels[0] == pytest.approx(120 / 255)
    assert shown(material(wall, ImportOptions(crisp_pixels=False))).interpolation == "Linear"
    assert len(bpy.data.images) == 1


def test_archive_member_is_packed_and_a_loose_file_is_linked(tmp_path):
    member = shown(material(texture(tmp_path, "a", {"a.pk3": pk3({"a.tga": tga((4, 2))})}))).image
    loose = shown(material(texture(tmp_path, "b", {"b.tga": tga((2, 4))}))).image
    assert (member.size[:], bool(member.packed_file)) == ((4, 2), True)
    assert (loose.size[:], loose.filepath) == ((2, 4), str(tmp_path / "b.tga"))


def test_material_is_reused_though_renamed_edited_and_copied(tmp_path):
    first = material(from_wad(tmp_path))
    first.name = "Mine"
    first.node_tree.nodes.remove(shown(first))
    first.copy()
    assert material(from_wad(tmp_path)) == first
    assert (len(bpy.data.materials), len(bpy.data.images)) == (2, 1)


def test_two_games_textures_of_one_name_stay_apart(tmp_path):
    walls = [from_wad(tmp_path, palette=palette) for palette in (WHITE, GREYS)] + [Texture("wall")]
    materials = [material(wall) for wall in walls]
    assert len(set(materials)) == 3
    assert {made["map_texture"] for made in materials} == {"wall"}


def test_materials_with_the_same_nodes_each_get_their_own_images(tmp_path):
    fills = {"{b": [9, 230, 255, 9], "{c": [99, 240, 99, 255]}
    pixels = {name: indices(fill * 4) for name, fill in fills.items()}
    write(tmp_path, {"level.wad": wad(pixels, palette=GREYS)})
    textures = search(tmp_path / "level.map", *fills)[0]
    made = materials_for([SurfaceType(each, cut_out=True) for each in textures], ImportOptions())
    for name, each in zip(fills, made, strict=True):
        images = {node.image.name for node in each.node_tree.nodes if node.type == "TEX_IMAGE"}
        assert (each.name, images) == (name, {f"{name}.png", f"{name}_glow.png"})
        assert (shown(each).image.name, shown(each).image.alpha_mode) == (f"{name}.png", "STRAIGHT")
    assert made[0].diffuse_color[0] < made[1].diffuse_color[0]


def test_repainted_file_keeps_its_material(tmp_path):
    first = material(texture(tmp_path, "a", {"a.tga": tga((2, 2))}))
    assert shown(first).image.size[:] == (2, 2)
    assert material(texture(tmp_path, "a", {"a.tga": tga((4, 4))})) == first
    assert shown(first).image.size[:] == (4, 4)


def test_materials_are_found_again_after_moving_with_the_blend(tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    for made in (from_wad(old), texture(old, "loose", {"loose.tga": tga()})):
        add_sheet(material(made), 0)
    bpy.ops.wm.save_as_mainfile(filepath=str(old / "level.blend"))
    shutil.move(old, new)
    bpy.ops.wm.open_mainfile(filepath=str(new / "level.blend"))
    images = [shown(material(texture(new, name, {}))).image for name in ("wall", "loose")]
    assert [image.size[:] for image in images] == [(16, 16), (8, 8)]
    assert (len(bpy.data.materials), len(bpy.data.images)) == (2, 2)


@pytest.mark.parametrize("name", ["", "Material", "가" * 300])
def test_any_name_is_kept_whole(name):
    assert material(Texture(name))["map_texture"] == name


def test_missing_textures_have_distinct_colours():
    colours = {material(Texture(f"wall{number}")).diffuse_color[:] for number in range(20)}
    assert len(colours) == 20
    assert not bpy.data.images


def test_solid_view_has_the_textures_mean_colour(tmp_path):
    wall = from_wad(tmp_path, pixels=[0, 255] * 8, palette=GREYS)
    assert material(wall).diffuse_color[:] == pytest.approx((0.5, 0.5, 0.5, 1))


def test_only_opaque_playable_faces_are_one_sided(tmp_path):
    wall, playable = from_wad(tmp_path), ImportOptions(surfaces="PLAYABLE")
    assert material(wall, playable).use_backface_culling
    assert not material(wall).use_backface_culling
    for surface in ({"liquid": True}, {"cut_out": True}, {"opacity": 0.33}):
        assert not material(wall, playable, **surface).use_backface_culling


@pytest.mark.parametrize("scale", [1 / 1024, 1 / 32, 1])
@pytest.mark.parametrize("kind", [each for each in LightKind if each is not LightKind.DOME])
def test_light_gives_its_stated_brightness_at_any_scale(tmp_path, kind, scale):
    intensity = 0.5 if kind is LightKind.SUN else 0.5 * 100**2
    lamp = Lamp(kind, (1, 1, 1), intensity, 300, (4, 4), 0 if kind is LightKind.SUN else 40)
    add_lamp(lamp, scale, (0, 0, 100 * scale))
    add_sheet(material(from_wad(tmp_path)), 0, 100 * scale)
    look_down(50 * scale, 4 * scale)
    assert rendered(tmp_path).mean() == pytest.approx(HALF_IN_SRGB, abs=0.02)


def test_camera_has_the_games_field_of_view():
    camera = new_camera("camera", Camera(), 1 / 32)
    assert math.degrees(camera.angle_x) == pytest.approx(90)
    assert camera.clip_end >= 4096


def test_fullbrights_show_in_the_dark(tmp_path):
    add_sheet(material(from_wad(tmp_path, pixels=[1] * 8 + [230] * 8)), 0)
    look_down(1, 2)
    view = rendered(tmp_path)
    assert (view[:, :6].mean(), view[:, 10:].mean()) == pytest.approx((0, 1), abs=0.03)


def test_fence_shows_what_is_behind_its_holes(tmp_path):
    fence = from_wad(tmp_path, "{bars", [1] * 8 + [255] * 8)
    add_sheet(material(fence, cut_out=True), 0.5)
    add_sheet(material(from_wad(tmp_path, pixels=230, palette=plain_palette((0, 255, 0)))), 0)
    look_down(1, 2)
    view = rendered(tmp_path)[..., 1]
    assert (view[:, :6].mean(), view[:, 10:].mean()) == pytest.approx((0, 1), abs=0.05)


@pytest.mark.parametrize(("name", "is_clear"), [("*water", True), ("*lava", False)])
def test_water_is_clear_and_lava_is_not(tmp_path, name, is_clear):
    add_sheet(material(from_wad(tmp_path, name, 1, plain_palette((0, 0, 99))), liquid=True), 0.5)
    add_sheet(material(from_wad(tmp_path, pixels=230, palette=plain_palette((255, 0, 0)))), 0)
    look_down(1, 2)
    assert (rendered(tmp_path)[..., 0].mean() > 0.4) == is_clear


def test_sky_shows_and_lets_the_sun_in(tmp_path):
    add_sheet(material(from_wad(tmp_path, "sky1", 1, plain_palette((0, 0, 255))), sky=True), 2, 9)
    add_sheet(material(from_wad(tmp_path)), 0)
    add_sun(0.5)
    look_down(1, 1)
    assert rendered(tmp_path).mean() == pytest.approx(HALF_IN_SRGB, abs=0.02)
    look_down(3, 1)
    assert rendered(tmp_path).mean(axis=(0, 1)) == pytest.approx((0, 0, 1), abs=0.05)


@pytest.mark.parametrize(
    ("face", "way"), [("rt", (1, 0, 0)), ("bk", (0, 1, 0)), ("lf", (-1, 0, 0))]
)
def test_sky_box_face_is_upright_and_unmirrored(tmp_path, face, way):
    quarters = [[(255, 0, 0, 255), (0, 255, 0, 255)], [(0, 0, 255, 255), (0, 0, 0, 255)]]
    files = {f"env/s{end}.tga": tga() for end in ("rt", "lf", "bk", "ft", "up", "dn")}
    sky = texture(tmp_path, "sky", files | {f"env/s{face}.tga": tga((2, 2), quarters)}, sky="s")
    bpy.ops.mesh.primitive_cube_add(size=500)
    bpy.context.object.data.materials.append(material(sky, sky=True))
    rotation = Vector(way).to_track_quat("-Z", "Y").to_euler()
    bpy.context.scene.camera = add_object(new_camera("eye", Camera(), 1), (90, 9, 9), rotation)
    corners = rendered(tmp_path)[2::11, 2::11]
    assert corners == pytest.approx(np.array(quarters)[..., :3] / 255, abs=0.1)


def test_surface_light_shows_its_texture_in_the_dark(tmp_path):
    lamp = replace(from_wad(tmp_path, palette=plain_palette((128, 128, 128))), light=100)
    add_sheet(material(lamp), 2, 50)
    look_down(3, 1)
    assert rendered(tmp_path).mean() == pytest.approx(0.5, abs=0.02)


def test_doom_3_normal_map_has_green_pointing_down(tmp_path):
    files = {"white.tga": tga(colour=(255,) * 4), "down.tga": tga(colour=(128, 218, 218, 255))}
    files["materials/a.mtr"] = "a { diffusemap white bumpmap down }"
    add_sheet(material(texture(tmp_path, "a", files)), 0)
    sun = add_sun(0.5)
    look_down(1, 1)
    brightness = []
    for side in (1, -1):  # From -Y, which is the bottom of the image, and then from +Y.
        sun.rotation_euler.x = side * math.pi / 4
        brightness.append(rendered(tmp_path).mean())
    assert brightness[0] > 2 * brightness[1]


@pytest.mark.parametrize(("blend", "colour"), [("add", (1, 1, 1)), ("filter", (0, 1, 0))])
def test_blended_stage_adds_to_or_tints_what_is_behind(tmp_path, blend, colour):
    files = {
        "b.tga": tga(colour=(0, 255, 255, 255)),
        "materials/a.mtr": f"a {{{{ blend {blend} map b }}}}",
    }
    add_sheet(material(texture(tmp_path, "a", files)), 0.5)
    add_sheet(material(from_wad(tmp_path, pixels=230, palette=plain_palette((255, 255, 0)))), 0)
    look_down(1, 1)
    assert rendered(tmp_path).mean(axis=(0, 1)) == pytest.approx(colour, abs=0.05)


@pytest.mark.parametrize("size", [0.01, 5000])
def test_scene_without_a_camera_is_rendered_whole_from_above(tmp_path, size):
    add_sheet(material(from_wad(tmp_path)), 0, size)
    view = rendered(tmp_path, (64, 36)).mean(axis=2)
    assert view[18, 32] > 0.5
    assert max(view[[0, -1]].max(), view[:, [0, -1]].max()) < 0.1

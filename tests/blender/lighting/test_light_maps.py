"""The baked light map. The expected values come from the compiler's formula and defaults."""

import json

import bpy
import numpy as np
import pytest

from brushwork.cli import main
from support import SAMPLES
from support.archives import indices, plain_palette, wad, write
from support.lighting import baked_at
from support.maps import box, entity, room, save, world
from support.reloading import conflicts, edit, import_map, named, reload, reopen, said
from support.rendering import look_down, rendered
from support.scenes import data_counts

FLOOR = box((-256, -256, -16), (256, 256, 0))
SLAB = (-32, -32, 48), (32, 32, 56)
UNDER_LAMP = (300 - 127) / 2


def lamp(x=0, **keys):
    return entity("light", origin=f"{x} 0 128", **keys)


def baked(folder, *entities, **options):
    return import_map(save(folder, *entities), scale=1, lighting="LIGHTMAP", **options)


def on_floor(*distances):
    return baked_at([(x, 0, 0) for x in distances]).mean(axis=1)


def test_lights_add_up_over_the_minlight(tmp_path):
    baked(tmp_path, world(FLOOR, light=40), lamp(_color="255 0 0"), lamp(light=200))
    found = baked_at([(0, 0, 0), (240, 240, 0)])
    assert found == pytest.approx(np.array([[123, 36.5, 36.5], [20, 20, 20]]), abs=1)
    assert not any(o.type == "LIGHT" and o.visible_get() for o in bpy.data.objects)


@pytest.mark.parametrize(
    ("blocker", "value"),
    [
        (entity("func_door", box(*SLAB)), UNDER_LAMP),
        (entity("func_wall", box(*SLAB), _shadow=1), 0),
        (entity("func_group", box(*SLAB, "clip")), UNDER_LAMP),
        (entity("func_group", box(*SLAB, "*water")), UNDER_LAMP),
        (entity("func_group", box(*SLAB, "*missing")), 0),
    ],
)
def test_what_casts_shadows(tmp_path, blocker, value):
    write(tmp_path, {"a.wad": wad({"*water": indices(0)})})
    baked(tmp_path, world(FLOOR, wad="a.wad"), lamp(), blocker)
    assert on_floor(0) == pytest.approx([value], abs=1)


def test_the_sun_comes_in_through_sky_only(tmp_path):
    roof = box((0, 0, 200), (128, 256, 208))
    baked(tmp_path, world(*room()[:5], room(texture="sky1")[5], roof, _sunlight=200))
    assert baked_at([(64, 128, 0), (192, 128, 0)])[:, 0].tolist() == pytest.approx([0, 100])


def test_a_wall_of_many_faces_has_no_seam(tmp_path):
    tiles = [box((x, 0, -8), (x + 37, 90, 0), f"tile{x}") for x in range(0, 185, 37)]
    baked(tmp_path, world(*tiles), lamp())
    mesh, places = named("worldspawn").data, {}
    for face in (face for face in mesh.polygons if face.normal.z > 0.9):
        for vertex, corner in zip(face.vertices, face.loop_indices, strict=True):
            places.setdefault(vertex, set()).add(mesh.uv_layers["Lightmap"].uv[corner].vector[:])
    assert [len(each) for each in places.values()] == [1] * 12


def test_cycles_shows_the_texture_times_the_light_map(tmp_path):
    write(
        tmp_path,
        {"a.wad": wad({"stone": indices(1)}, palette=plain_palette((120, 120, 120)), version=3)},
    )
    baked(tmp_path, world(FLOOR, wad="a.wad"), lamp(), game="QUAKE")
    look_down(64, 8)
    assert rendered(tmp_path, samples=1).mean() * 255 == pytest.approx(
        120 * UNDER_LAMP / 128, abs=4
    )


def test_a_reload_bakes_again_and_leaves_nothing_behind(tmp_path):
    baked(tmp_path, world(FLOOR), lamp())
    reopen(tmp_path)
    before = data_counts()
    save(tmp_path, world(FLOOR, box((200, 200, 0), (256, 256, 99))), lamp(-128))
    reload()
    assert on_floor(-128) == pytest.approx([UNDER_LAMP], abs=1)
    assert (data_counts(), conflicts(bpy.data.collections["level"])) == (before, [])


def test_a_mesh_that_the_user_has_reshaped_follows_the_new_atlas(tmp_path):
    wall = entity("func_wall", box((100, -64, 0), (228, 64, 8)))
    baked(tmp_path, world(FLOOR), wall, lamp())
    edit(named("func_wall"), bpy.ops.mesh.subdivide)
    bpy.ops.object.mode_set(mode="OBJECT")
    save(tmp_path, world(FLOOR, box((-900, 0, 0), (-300, 700, 300))), wall, lamp(160))
    reload()
    assert len(named("func_wall").data.polygons) >= 20
    assert baked_at([(160, 0, 8)]).mean() == pytest.approx(UNDER_LAMP + 4, abs=2)


def test_a_light_map_that_the_user_has_painted_is_kept(tmp_path):
    root = baked(tmp_path, world(FLOOR), lamp())
    named("worldspawn")["map_lightmap"].pixels[0] = 1.0
    save(tmp_path, world(FLOOR), lamp(64))
    reload()
    assert bpy.data.images["level light map (mine)"].pixels[0] == 1
    assert "(mine)" in said(root)


def test_the_option_goes_both_ways(tmp_path):
    root = import_map(save(tmp_path, world(FLOOR), lamp()), scale=1)
    before = data_counts()
    for lighting, is_baked in (("LIGHTMAP", True), ("LAMPS", False)):
        root.brushwork.lighting = lighting
        reload()
        assert ("map_lightmap" in named("worldspawn")) == is_baked != named("light").visible_get()
    assert (data_counts(), conflicts(root)) == (before, [])


def test_two_maps_have_a_light_map_each(tmp_path):
    for name in ("a.map", "b.map"):
        import_map(save(tmp_path, world(FLOOR), lamp(), name=name), lighting="LIGHTMAP")
    first, second = named("worldspawn"), named("worldspawn.001")
    assert first["map_lightmap"] != second["map_lightmap"]
    assert first.active_material != second.active_material


@pytest.mark.parametrize("entities", [[world()], [world(box(texture="sky1")), lamp()], [lamp()]])
def test_a_level_with_nothing_to_light(tmp_path, entities):
    assert len(baked(tmp_path, *entities).all_objects) == len(entities)


def test_a_glb_has_the_light_on_its_second_uv_map(tmp_path):
    output = tmp_path / "a.glb"
    assert (
        main(["convert", str(SAMPLES / "station.map"), "-o", str(output), "--lighting", "lightmap"])
        == 0
    )
    data = output.read_bytes()
    gltf = json.loads(data[20 : 20 + int.from_bytes(data[12:16], "little")])
    lit = [each for each in gltf["materials"] if "occlusionTexture" in each]
    assert len(lit) > 10
    assert {each["occlusionTexture"]["texCoord"] for each in lit} == {1}
    assert all("baseColorTexture" in each["pbrMetallicRoughness"] for each in lit)

"""Bake Light. The expected values come from the compiler's formula: (300 - distance) / 2."""

import shutil
from pathlib import Path

import bpy
import numpy as np
import pytest

from brushwork.blender import rays
from brushwork.blender.stored import StoredMap
from brushwork.blender.writing.scene_bake import bake_in_steps
from brushwork.core.formats.map.reader import read_map
from support import SAMPLES
from support.lighting import baked_at
from support.maps import box, entity, post, save, world
from support.reloading import conflicts, edit, import_map, named, reload, reopen, select_only
from support.scenes import data_counts
from support.writing import export

FLOOR = box((-256, -256, -16), (256, 256, 0))
UNDER_LAMP = (300 - 127) / 2


def lamp(x=0, **keys):
    return entity("light", origin=f"{x} 0 128", **keys)


def level(folder, *entities, lighting="LIGHTMAP", **options):
    path = save(folder, *(entities or (world(FLOOR), lamp())))
    return import_map(path, scale=1, lighting=lighting, **options)


def bake():
    assert bpy.ops.object.bake_map_light() == {"FINISHED"}


def on_floor(*distances):
    return baked_at([(x, 0, 0) for x in distances]).mean(axis=1).round(2)


def add_cube(location=(0, 0, 40), **settings):
    bpy.ops.mesh.primitive_cube_add(size=32, location=location, **settings)
    return bpy.context.object


@pytest.fixture
def cast_rays(monkeypatch):
    """Count the rays that Blender is asked to cast."""
    counts, cast = [], rays._RayScene.cast

    def counted(scene, origins, *rest):
        counts.append(len(origins))
        return cast(scene, origins, *rest)

    monkeypatch.setattr(rays._RayScene, "cast", counted)
    return counts


@pytest.mark.parametrize("lighting", ["LAMPS", "LIGHTMAP"])
def test_a_moved_lamp_is_baked_where_it_is_and_the_file_stays(tmp_path, lighting):
    root = level(tmp_path, lighting=lighting)
    text = (tmp_path / "level.map").read_bytes()
    named("light").location.x = 192
    bake()
    assert on_floor(192, -192) == pytest.approx([UNDER_LAMP, 0], abs=1)
    assert (root.brushwork.lighting, conflicts(root)) == ("LIGHTMAP", [])
    assert (named("light").location.x, (tmp_path / "level.map").read_bytes()) == (192, text)
    assert named("light").visible_get() == (lighting == "LAMPS")
    assert len(bpy.data.scenes) == 1


def test_edited_deleted_and_new_lamps_are_baked_as_they_are_written(tmp_path):
    root = level(tmp_path, world(FLOOR), lamp(-192, targetname="a"), lamp(), lighting="LAMPS")
    named("a").data.energy *= 2**2.2
    bpy.data.objects.remove(named("light"))
    new = bpy.data.objects.new("new", bpy.data.lights.new("new", "POINT"))
    new.location, new.data.energy, new.data.color = (192, 0, 64), 5e5, (0, 0, 1)
    root.objects.link(new)
    bake()
    points = [(x, 0, 0) for x in (-192, 0, 192)]
    found = baked_at(points)
    assert found[0, 0] == pytest.approx(2 * UNDER_LAMP, abs=2)
    assert found[2].tolist() == [0, 0, pytest.approx(found[2].max())]
    assert found[2, 2] > 40
    export(tmp_path / "level.map")
    assert baked_at(points) == pytest.approx(found, abs=1)


@pytest.mark.parametrize("scale", [(1, 1, 1), (-1, 1, 1)])
def test_a_mesh_of_the_users_takes_light_and_casts_a_shadow(tmp_path, scale):
    level(tmp_path)
    cube = add_cube()
    cube.scale, uvs = scale, [each.vector[:] for each in cube.data.uv_layers[0].uv]
    bake()
    assert on_floor(0) == [0]
    top, bottom = baked_at([(0, 0, 56), (0, 0, 24)], [(0, 0, scale[0]), (0, 0, -scale[0])])
    assert (top[0], bottom[0]) == (pytest.approx((300 - 71) / 2, abs=2), 0)
    assert [each.vector[:] for each in cube.data.uv_layers["UVMap"].uv] == uvs
    assert cube.data.uv_layers["UVMap"].active_render
    # Its own material takes no light map, so it needs the lamps.
    assert named("light").visible_get()


def test_the_first_bake_says_that_a_material_of_the_users_shows_no_baked_light(tmp_path, capfd):
    level(tmp_path)
    add_cube()
    for is_first in (True, False):
        bake()
        assert ('"Cube" is lit by the lamps' in "".join(capfd.readouterr())) == is_first


def test_modifiers_text_and_instances_cast_shadows_and_hidden_objects_do_not(tmp_path):
    level(tmp_path, world(FLOOR, _sunlight=200))
    array = add_cube((-192, 0, 40)).modifiers.new("array", "ARRAY")
    array.relative_offset_displace = (2, 0, 0)
    add_cube((-64, 0, 40)).hide_render = True
    bpy.ops.curve.primitive_bezier_circle_add(radius=24, location=(0, 0, 40))
    bpy.context.object.data.dimensions, bpy.context.object.data.fill_mode = "2D", "BOTH"
    parts, cube = bpy.data.collections.new("parts"), add_cube()
    cube.users_collection[0].objects.unlink(cube)
    parts.objects.link(cube)
    bpy.ops.object.collection_instance_add(collection="parts", location=(128, 0, 0))
    bake()
    assert on_floor(-192, -128, -64, 0, 128, 192).tolist() == [0, 0, 100, 0, 0, 100]


def test_a_mesh_with_the_maps_material_gets_its_baked_version(tmp_path):
    level(tmp_path, lighting="LAMPS")
    cube = add_cube()
    cube.data.materials.append(named("worldspawn").active_material)
    bake()
    assert cube.data.materials[:] == bpy.data.materials[:] == [named("worldspawn").active_material]


def test_a_model_is_lit_by_the_grid_where_it_stands(tmp_path):
    path = Path(shutil.copytree(SAMPLES, tmp_path / "maps")) / "bench.map"
    bench = next(e for e in read_map(path.with_stem("station")).entities if e.get("model"))
    keys = {"model": bench.get("model"), "origin": "0 0 0"}
    far = lamp(-200, light=600, delay=3, _color="255 0 0", mangle="0 -90 0", angle=90)
    save(
        path.parent,
        world(FLOOR, _minlight=40),
        entity(bench.classname, **keys),
        far,
        name=path.name,
    )
    import_map(path, scale=1, lighting="LIGHTMAP")
    model = next(each for each in bpy.data.objects if each.instance_collection)
    assert model.color[:3] == pytest.approx([20 / 255] * 3, abs=0.01)
    model.location.x = -200
    bake()
    assert model.color[:3] == pytest.approx([1, 17 / 255, 17 / 255], abs=0.01)
    reload()
    assert model.color[0] == 1


def test_a_uv_map_of_the_users_with_the_same_name_is_kept(tmp_path):
    level(tmp_path)
    layer = add_cube().data.uv_layers[0]
    layer.name, uvs = "Lightmap", [each.vector[:] for each in layer.uv]
    bake()
    assert ([each.vector[:] for each in layer.uv], on_floor(0)) == (uvs, [0])


@pytest.mark.parametrize("lighting", ["LAMPS", "LIGHTMAP"])
def test_a_reshaped_wall_is_baked_as_it_is(tmp_path, lighting):
    root = level(tmp_path, lighting=lighting)
    edit(named("worldspawn"), lambda: bpy.ops.transform.translate(value=(0, 0, 64)))
    bake()
    assert baked_at([(0, 0, 64)])[0, 0] == pytest.approx((300 - 63) / 2, abs=1)
    assert conflicts(root) == []
    assert named("worldspawn").active_material.node_tree.nodes.get("UV Map")


def test_the_copies_of_a_linked_group_each_get_their_own_light(tmp_path):
    level(tmp_path, world(FLOOR), post(1), post(2, x=400), lamp(), lighting="LAMPS")
    bake()
    near, far = baked_at([(8, 16, 64), (408, 16, 64)])[:, 0]
    assert (near, far) == (pytest.approx(113, abs=4), 0)


def test_caulk_stops_light_and_clip_does_not(tmp_path):
    slabs = [
        box((x - 32, -32, 48), (x + 32, 32, 56), name) for x, name in ((0, "skip"), (128, "clip"))
    ]
    for tool_faces in ("HIDE", "SKIP", "KEEP"):
        bpy.ops.wm.read_homefile(use_empty=True)
        level(tmp_path, world(FLOOR, *slabs, _sunlight=200), tool_faces=tool_faces)
        bake()
        assert on_floor(0, 128).tolist() == [0, 100]


def test_the_panels_bounce_and_dirt_are_used(tmp_path):
    wall = box((64, -256, 0), (80, 256, 256))
    root = level(tmp_path, world(FLOOR, wall, _minlight=200))
    root.brushwork.dirt = "ON"
    bake()
    assert on_floor(-128) == [100]
    assert on_floor(60) < 75


def test_closing_a_bake_changes_nothing(tmp_path):
    root = level(tmp_path, lighting="LAMPS")
    cube = add_cube()
    before, steps = data_counts(), bake_in_steps(StoredMap(root))
    while len(bpy.data.scenes) < 2:
        next(steps)
    steps.close()
    assert (data_counts(), len(bpy.data.scenes), len(cube.data.uv_layers)) == (before, 1, 1)
    assert root.brushwork.lighting == "LAMPS"


@pytest.mark.parametrize("is_from_scene", [False, True])
def test_a_reload_bakes_only_if_the_light_has_changed(tmp_path, cast_rays, is_from_scene):
    level(tmp_path)
    if is_from_scene:
        add_cube((128, 0, 20))
        bake()
    image, before = named("worldspawn")["map_lightmap"], on_floor(0, 160)
    assert (before[1] == 0) == is_from_scene
    cast_rays.clear()
    shifted = box((-256, -256, -16), (256, 256, 0), rest="8 8 0 1 1")
    save(tmp_path, world(shifted, message="new"), entity("info_null", origin="0 0 9"), lamp())
    reload()
    assert (cast_rays, named("worldspawn")["map_lightmap"]) == ([], image)
    assert on_floor(0, 160) == pytest.approx(before)
    save(tmp_path, world(FLOOR), lamp(light=400))
    reload()
    assert on_floor(0) == pytest.approx([UNDER_LAMP + 50], abs=1)
    assert (on_floor(160) == 0) == is_from_scene


def test_the_scenes_light_outlasts_saving_reloading_and_edit_brushes(tmp_path):
    level(tmp_path, world(FLOOR), lamp(style=4), lamp(-192))
    named("light.001").location.x = 900
    bake()
    before = on_floor(0, -192)
    reopen(tmp_path)
    reload()
    assert on_floor(0, -192) == pytest.approx(before)
    select_only(named("worldspawn"))
    bpy.ops.object.edit_brushes()
    bpy.ops.mesh.select_all(action="SELECT")
    bpy.ops.transform.translate(value=(0, 64, 0))
    bake()
    assert on_floor(0, -192) == pytest.approx(before, abs=1)
    assert np.ptp([v.co.y for v in named("worldspawn").data.vertices]) == 512


def test_a_written_mesh_and_a_copy_of_the_maps_mesh_are_baked(tmp_path):
    root = level(
        tmp_path,
        world(FLOOR, _sunlight=200),
        entity("func_group", box((96, -16, 32), (160, 16, 48))),
    )
    cube = add_cube()
    cube.users_collection[0].objects.unlink(cube)
    root.objects.link(cube)
    slab = next(each for each in root.all_objects if each.get("classname") == "func_group")
    export(tmp_path / "level.map")
    root.objects.link(copy := slab.copy())
    copy.data, copy.location.x, cube.location.x = slab.data.copy(), -192, -96
    bake()
    assert on_floor(-192, -96, 0, 128).tolist() == [0, 0, 100, 0]
    assert baked_at([(-192, 0, 48), (-96, 0, 56)])[:, 0] == pytest.approx([100, 100], abs=1)


def test_a_changed_file_must_be_reloaded_first(tmp_path):
    level(tmp_path)
    save(tmp_path, world(FLOOR))
    with pytest.raises(RuntimeError, match="reload it first"):
        bake()


def test_write_back_keeps_the_shadow_of_a_mesh_outside_the_map(tmp_path):
    level(tmp_path)
    cube = add_cube()
    for collection in cube.users_collection:
        collection.objects.unlink(cube)
    bpy.context.scene.collection.objects.link(cube)
    bake()
    named("light").location.z += 0.25
    export(tmp_path / "level.map")
    shaded, lit = on_floor(0, 64)
    assert shaded == 0 < lit

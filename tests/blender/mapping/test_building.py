"""New Map, Add Brush, Hollow, Carve, Make Entity and Move to World, through Write Back."""

import math

import bpy
import numpy as np
import pytest

from brushwork.core.games import GAMES
from brushwork.core.level.pipeline import load_level
from brushwork.core.options import ImportOptions
from support.mapping import (
    PREFIXES,
    add_brush,
    entities_of,
    new_map,
    select,
    select_faces,
    sides_of,
    the_map,
    written,
)
from support.reloading import named, said
from support.writing import solids

ROOM = 416 * 416 * 224 - 384 * 384 * 192


def brush_counts(file):
    owners = [file.entities[each].classname for each in file.brushes.entities]
    return {name: owners.count(name) for name in owners}


def is_sealed(path):
    return not load_level(path, ImportOptions(surfaces="PLAYABLE")).leaks


@pytest.mark.parametrize("game", GAMES)
def test_a_new_map_is_a_sealed_textured_room_with_a_start_and_a_light(tmp_path, game):
    path = new_map(tmp_path, game)
    level, volume = solids(path)
    assert (level.game.label, volume, is_sealed(path)) == (GAMES[game], pytest.approx(ROOM), True)
    prefix = PREFIXES.get(game, "")
    assert sorted(level.source.file.textures) == [f"{prefix}floor", f"{prefix}wall"]
    assert sorted(each.type for each in bpy.data.objects) == ["CAMERA", "EMPTY", "LIGHT", "MESH"]
    assert "not found:" not in said(the_map().root)
    before = path.read_bytes()
    written()
    assert path.read_bytes() == before


def test_a_new_map_never_replaces_a_file(tmp_path):
    (tmp_path / "a.map").write_text("mine")
    with pytest.raises(RuntimeError, match="exists already"):
        bpy.ops.scene.new_brush_map(filepath=str(tmp_path / "a"))
    assert ((tmp_path / "a.map").read_text(), len(bpy.data.objects)) == ("mine", 0)


def test_a_new_map_finds_the_wad_beside_it_and_works_with_none(tmp_path, station):
    bpy.ops.scene.new_brush_map(filepath=str(tmp_path / "a.map"))
    assert named("worldspawn")["wad"] == "station.wad"
    (tmp_path / "station.wad").unlink()
    bpy.ops.scene.new_brush_map(filepath=str(tmp_path / "far" / "away" / "b.map"), game="QUAKE3")
    assert is_sealed(tmp_path / "far" / "away" / "b.map")


# A 12-sided polygon with its corners on a circle has the area 3 r squared.
@pytest.mark.parametrize(
    ("shape", "count", "brushes", "volume"),
    [
        ("BOX", 8, 1, 128 * 128 * 64),
        ("WEDGE", 8, 1, 128 * 128 * 32),
        ("CYLINDER", 12, 1, 3 * 64**2 * 64),
        ("STAIRS", 4, 4, 32 * 128 * (16 + 32 + 48 + 64)),
        ("ARCH", 6, 6, 1.5 * (64**2 - 48**2) * 128),
    ],
)
def test_a_shape_is_written_as_brushes_with_whole_corners(tmp_path, shape, count, brushes, volume):
    path = new_map(tmp_path)
    added = add_brush((-64, 16, 0), (64, 144, 64), shape, count=count)
    assert added.dimensions[:] == (4, 4, 2)
    file = written()
    assert brush_counts(file) == {"worldspawn": 6, "func_group": brushes}
    assert solids(path)[1] - ROOM == pytest.approx(volume, rel=0.04 if count % 6 == 0 else 1e-6)
    assert (file.sides.planes == file.sides.planes.round()).all()


def test_a_brush_goes_on_the_grid_at_the_cursor(tmp_path):
    new_map(tmp_path)
    bpy.context.scene.cursor.location = (70 / 32, -9 / 32, 0.01)
    bpy.ops.mesh.add_map_brush()
    added = bpy.context.object
    corners = np.array([added.matrix_world @ each.co for each in added.data.vertices]) * 32
    assert [*corners.min(axis=0), *corners.max(axis=0)] == [32, -48, 0, 96, 16, 64]
    assert added.name in the_map().root.objects


@pytest.mark.parametrize("is_written", [False, True])
def test_hollow_leaves_walls_of_the_same_thickness(tmp_path, is_written):
    path = new_map(tmp_path)
    room = add_brush((300, 0, 0), (556, 128, 96))
    room.rotation_euler.z, room.scale = math.pi / 2, (1, -2, 1)
    bpy.context.view_layer.update()
    if is_written:
        written()
    bpy.ops.mesh.hollow_map_brush(thickness=8)
    assert brush_counts(written())["func_group"] == 6
    assert solids(path)[1] - ROOM == pytest.approx(256 * 256 * 96 - 240 * 240 * 80)


def test_hollow_works_on_the_maps_own_brush_in_edit_brushes(tmp_path):
    path = new_map(tmp_path)
    select(named("worldspawn"))
    bpy.ops.object.edit_brushes()
    select_faces(named("worldspawn"), (0, 0, 208))
    bpy.ops.mesh.hollow_map_brush(thickness=4)
    assert brush_counts(written()) == {"worldspawn": 11}
    assert solids(path)[1] == pytest.approx(ROOM - 408 * 408 * 8)


@pytest.mark.parametrize(("shape", "why"), [("BOX", "no room"), ("WORLD", "not convex")])
def test_hollow_says_why_it_cannot_and_changes_nothing(tmp_path, shape, why):
    new_map(tmp_path)
    large = add_brush((300, 0, 0), (556, 128, 96))
    other = add_brush((0, 0, 0), (64, 64, 32)) if shape == "BOX" else named("worldspawn")
    select(other, large)
    with pytest.raises(RuntimeError, match=why):
        bpy.ops.mesh.hollow_map_brush()
    assert len(large.data.polygons) == 6


@pytest.mark.parametrize("game", ["QUAKE", "QUAKE3"])
def test_carve_cuts_a_doorway_between_two_rooms_and_leaves_them_sealed(tmp_path, game):
    path = new_map(tmp_path, game)
    room = add_brush((208, -128, -16), (464, 128, 144))
    bpy.ops.mesh.hollow_map_brush()
    beside = add_brush((160, 32, 0), (192, 64, 64))
    add_brush((176, -32, 0), (240, 32, 96))
    bpy.ops.object.carve_with_brush()
    assert [len(each.modifiers) for each in (named("worldspawn"), room, beside)] == [1, 1, 0]
    bpy.ops.export_scene.brush_map(filepath=str(path))
    written()
    second = 256 * 256 * 160 - 224 * 224 * 128
    assert solids(path)[1] == pytest.approx(ROOM + second + 32 * 32 * 64 - 32 * 64 * 96)
    assert is_sealed(path)


def test_make_entity_joins_the_selection(tmp_path):
    new_map(tmp_path)
    select(add_brush((0, 0, 0), (16, 32, 96)), add_brush((0, 32, 0), (16, 64, 96)))
    bpy.ops.object.make_map_entity(classname="func_door")
    assert brush_counts(written()) == {"worldspawn": 6, "func_door": 2}


@pytest.mark.parametrize("mode", ["Edit Mode", "Edit Brushes"])
@pytest.mark.parametrize("classname", ["func_door", "trigger_once"])
def test_make_entity_takes_a_whole_brush_out_of_the_world(tmp_path, mode, classname):
    path = new_map(tmp_path)
    select(add_brush((0, 0, 0), (32, 32, 96)))
    bpy.ops.object.move_to_map_world()
    assert brush_counts(written()) == {"worldspawn": 7}
    select(named("worldspawn"))
    if mode == "Edit Brushes":
        bpy.ops.object.edit_brushes()
    select_faces(named("worldspawn"), (16, 16, 96))
    bpy.ops.object.make_map_entity(classname=classname)
    file = written()
    assert brush_counts(file) == {"worldspawn": 6, classname: 1}
    assert entities_of(file, classname) == [{"classname": classname}]
    assert solids(path)[1] == pytest.approx(ROOM + 32 * 32 * 96)


def test_move_to_world_empties_an_entity_and_keeps_its_textures(tmp_path):
    path = new_map(tmp_path)
    add_brush((0, 0, 0), (16, 32, 96))
    bpy.ops.mesh.put_map_texture(texture="wood")
    bpy.ops.mesh.fit_map_texture()
    bpy.ops.object.make_map_entity(classname="func_wall")
    written()
    before = sides_of(path, "func_wall")
    bpy.ops.object.move_to_map_world()
    assert brush_counts(written()) == {"worldspawn": 7}
    after = {centre: rest for centre, *rest in sides_of(path, "worldspawn")}
    for centre, texture, projection in before:
        assert after[centre] == [texture, pytest.approx(projection, abs=1e-3)]


def test_a_mesh_with_modifiers_keeps_them_in_the_world(tmp_path):
    new_map(tmp_path)
    added = add_brush((0, 0, 0), (16, 32, 96))
    bpy.ops.object.make_map_entity(classname="func_door")
    added["speed"] = "7"
    added.modifiers.new("Array", "ARRAY").relative_offset_displace = (2, 0, 0)
    bpy.ops.object.move_to_map_world()
    file = written()
    assert (brush_counts(file)["func_group"], len(added.modifiers)) == (2, 1)
    assert entities_of(file, "func_group") == [{"classname": "func_group"}]


@pytest.mark.parametrize(
    ("game", "texture"),
    [
        ("QUAKE", "trigger"),
        ("HALF_LIFE", "aaatrigger"),
        ("QUAKE2", "e1u1/trigger"),
        ("QUAKE3", "common/trigger"),
    ],
)
@pytest.mark.parametrize("by", ["Make Entity", "Add Map Entity", "a property"])
def test_a_new_trigger_has_the_trigger_texture_and_is_not_rendered(tmp_path, game, texture, by):
    path = new_map(tmp_path, game)
    if by == "Make Entity":
        add_brush((0, 0, 0), (64, 64, 64))
        bpy.ops.object.make_map_entity(classname="trigger_multiple")
    elif by == "Add Map Entity":
        bpy.ops.object.add_map_entity(classname="trigger_multiple")
    else:
        bpy.ops.mesh.primitive_cube_add(location=(0, 0, 2))
        bpy.context.object["classname"] = "trigger_multiple"
    trigger = bpy.context.object
    written()
    assert {name for _, name, _ in sides_of(path, "trigger_multiple")} == {texture}
    assert (trigger.hide_render, trigger.visible_get()) == (True, True)


def test_the_whole_world_cannot_become_an_entity(tmp_path):
    new_map(tmp_path)
    select(named("worldspawn"))
    with pytest.raises(RuntimeError, match="Edit Brushes"):
        bpy.ops.object.make_map_entity(classname="func_door")
    assert named("worldspawn")["classname"] == "worldspawn"


def test_map_grid_sets_the_grid_and_snapping(tmp_path):
    new_map(tmp_path)
    bpy.ops.view3d.brush_map_grid(step="8")
    areas = [area for screen in bpy.data.screens for area in screen.areas if area.type == "VIEW_3D"]
    assert {area.spaces.active.overlay.grid_scale for area in areas} == {0.25}
    assert bpy.context.scene.tool_settings.use_snap


def make(classname, *objects, **keys):
    select(*objects)
    bpy.ops.object.make_map_entity(classname=classname)
    for key, value in keys.items():
        bpy.ops.object.set_map_entity_key(key=key, value=value)
    return bpy.context.object


def bounds_of(path, classname):
    centres = np.array([centre for centre, _, _ in sides_of(path, classname)])
    return centres.min(axis=0).tolist(), centres.max(axis=0).tolist()


@pytest.mark.parametrize("wall", [(480, 0, 80), (496, 0, 80)], ids=["inside", "outside"])
def test_one_wall_of_a_hollow_room_cannot_leave_it(tmp_path, wall):
    new_map(tmp_path)
    room = add_brush((208, -144, -16), (496, 144, 176))
    bpy.ops.mesh.hollow_map_brush()
    select_faces(room, wall)
    with pytest.raises(RuntimeError, match="are one piece"):
        bpy.ops.object.make_map_entity(classname="func_wall")
    bpy.ops.object.mode_set(mode="OBJECT")
    assert len(room.data.polygons) == 12


def test_brushes_that_join_an_entity_leave_it_its_keys(tmp_path):
    new_map(tmp_path)
    first = make("func_door", add_brush((0, 0, 0), (32, 32, 32)), speed="5")
    second = make("func_door", add_brush((0, 0, 64), (32, 32, 96)), speed="9", lip="2")
    written()
    make("func_door", second, first, add_brush((0, 0, 32), (32, 32, 64)))
    (door,) = entities_of(written(), "func_door")
    assert (door["speed"] in ("5", "9"), door["lip"]) == (True, "2")


def test_a_mesh_keeps_the_name_that_the_user_gave_it(tmp_path):
    new_map(tmp_path)
    for x, name in ((0, "Pillar"), (64, "Crate")):
        add_brush((x, 0, 0), (x + 32, 32, 32)).name = name
        written()
    assert {"Pillar", "Crate"} <= set(bpy.data.objects.keys())


@pytest.mark.parametrize("into", ["world", "door"])
def test_a_door_that_starts_open_is_joined_where_it_is_shut(tmp_path, into):
    path = new_map(tmp_path)
    door = make("func_door", add_brush((0, 0, 0), (16, 64, 112)), angle="-1", spawnflags="1")
    written()
    assert door.delta_location.z > 0
    if into == "world":
        bpy.ops.object.move_to_map_world()
        written()
        assert (0, 32, 56) in [centre for centre, _, _ in sides_of(path, "worldspawn")]
    else:
        make("func_door", door, add_brush((0, 64, 0), (16, 128, 112)))
        written()
        assert bounds_of(path, "func_door") == ([0, 0, 0], [16, 128, 112])


def test_a_trigger_that_changes_class_shows_a_texture_again(tmp_path):
    path = new_map(tmp_path)
    wall = make("func_wall", make("trigger_once", add_brush((0, 0, 0), (32, 32, 32))))
    written()
    assert not wall.hide_render
    assert "trigger" not in {texture for _, texture, _ in sides_of(path, "func_wall")}


def test_a_cutter_carves_again_and_its_copy_can_be_a_door(tmp_path):
    path = new_map(tmp_path)
    cutter = add_brush((176, -32, 0), (240, 32, 112))
    for _ in range(2):
        bpy.ops.object.carve_with_brush()
        bpy.ops.export_scene.brush_map(filepath=str(path))
        cutter.location.y += 3
        bpy.context.view_layer.update()
    assert solids(path)[1] == pytest.approx(ROOM - 2 * 16 * 64 * 112)
    with pytest.raises(RuntimeError, match="is a cutter"):
        make("func_door", cutter)
    bpy.ops.object.duplicate()
    door = make("func_door", bpy.context.object)
    assert (door.hide_render, door.display_type) == (False, "TEXTURED")


def test_a_brush_that_leaves_the_world_takes_no_distant_carve_along(tmp_path):
    new_map(tmp_path)
    add_brush((176, -32, 0), (240, 32, 112))
    bpy.ops.object.carve_with_brush()
    select_faces(named("worldspawn"), (-192, 0, 96))
    bpy.ops.object.make_map_entity(classname="func_wall")
    assert (len(bpy.context.object.modifiers), len(named("worldspawn").modifiers)) == (0, 1)

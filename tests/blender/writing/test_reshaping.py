"""Brushes are reshaped in Edit Mode, in Edit Brushes and by modifiers, and written back."""

import math
import re
import shutil

import bmesh
import bpy
import numpy as np
import pytest

from brushwork.blender.stored import StoredMap
from brushwork.core.formats.map.reader import read_map
from support import SAMPLES
from support.brushes import (
    boxes,
    brush_texts,
    corners_of,
    cuboid,
    depths,
    editing,
    extrude,
    grab,
    in_box,
    samples,
    select,
)
from support.maps import box, entity, patch, save, world
from support.reloading import (
    conflicts,
    contents,
    faces_at,
    identities,
    import_map,
    material_areas,
    named,
    paint,
    reload,
    reopen,
    select_only,
    set_aside,
    span,
)
from support.writing import export, settles

FLOOR, CEILING = [-128, -128, -16, 128, 128, 0], [-128, -128, 128, 128, 128, 144]
WALLS = [
    [-144, -128, 0, -128, 128, 128],
    [128, -128, 0, 144, 128, 128],
    [-128, -144, 0, 128, -128, 128],
    [-128, 128, 0, 128, 144, 128],
]
# A partition with a doorway, and a step that stands on the floor.
JAMBS = [[-8, -128, 0, 8, -32, 128], [-8, 32, 0, 8, 128, 128]]
STEP, CRATE = [48, 48, 0, 112, 112, 32], [-96, -96, 16, -64, -64, 48]
SHELL = [FLOOR, CEILING, *WALLS, *JAMBS]
POINTS = samples((-160, -160, -32), (160, 160, 160), 20000)
each_way = pytest.mark.parametrize("whole", [False, True], ids=["edit mode", "edit brushes"])


def room(folder, *more, step=STEP):
    brushes = [box(each[:3], each[3:], "floor" if each == FLOOR else "wall") for each in SHELL]
    return save(
        folder,
        world(*brushes, box(step[:3], step[3:], "step", "8 4 0 0.5 0.5"), *more),
        entity("func_wall", box(CRATE[:3], CRATE[3:], "wood"), targetname="crate"),
        entity("info_player_start", origin="64 -64 64"),
    )


def inside(*bounds):
    return np.any([in_box(POINTS, each[:3], each[3:]) for each in bounds], axis=0)


def changed_lines(path, before):
    return [line for line in path.read_text().splitlines() if line not in before.splitlines()]


def assert_solid(path, wanted):
    assert np.array_equal(depths(path, POINTS) > 0, wanted)


def assert_on_grid(path):
    assert not re.findall(r"\([^()]*\.[^()]*\)", path.read_text())


@each_way
@pytest.mark.parametrize("surfaces", ["UNION", "PLAYABLE", "BRUSHES"])
def test_a_raised_top_changes_one_line_and_keeps_its_projection(tmp_path, whole, surfaces):
    root = import_map(path := room(tmp_path), surfaces=surfaces)
    before = path.read_text()
    with editing(named("worldspawn"), whole=whole):
        select((48, 48, 32), (112, 112, 32))
        grab(0, 0, 16)
    assert path.read_text() == before
    settles(root, path)
    (line,) = changed_lines(path, before)
    assert line.endswith(" step 8 4 0 0.5 0.5")
    assert boxes(path) == sorted([*SHELL, CRATE, [48, 48, 0, 112, 112, 48]])
    assert set_aside() == []


@pytest.mark.parametrize("height", [8, -8, -24])
def test_a_floor_is_grabbed_in_the_union(tmp_path, capfd, height):
    root = import_map(path := room(tmp_path))
    with editing(named("worldspawn")):
        select((-128, -128, 0), (128, 128, 0), normal=(0, 0, 1))
        grab(0, 0, height)
    settles(root, path)
    column = [(64, -64, height - 1), (64, -64, height + 1), (0, 0, height - 1), (0, 0, height + 1)]
    assert depths(path, column).tolist() == [1, 0, 1, 0]
    assert "leaks" not in capfd.readouterr().out
    assert_on_grid(path)


@each_way
def test_a_doorway_is_widened(tmp_path, whole):
    root = import_map(path := room(tmp_path))
    with editing(named("worldspawn"), whole=whole):
        select((-8, 32, 0), (8, 32, 128))
        grab(0, 16, 0)
    settles(root, path)
    assert boxes(path) == sorted([*SHELL[:-1], [-8, 48, 0, 8, 128, 128], STEP, CRATE])


@each_way
def test_a_lowered_edge_makes_a_ramp(tmp_path, whole):
    root = import_map(path := room(tmp_path))
    with editing(named("worldspawn"), whole=whole):
        select((48, 48, 32), (48, 112, 32), "EDGE")
        grab(0, 0, -24)
    settles(root, path)
    is_under = POINTS[:, 2] < 8 + (POINTS[:, 0] - 48) * 24 / 64
    assert_solid(path, inside(*SHELL, CRATE) | (inside(STEP) & is_under))
    assert len(boxes(path)) == 10
    assert_on_grid(path)


def test_an_edge_that_is_merged_into_another_makes_a_wedge(tmp_path):
    root = import_map(path := room(tmp_path))
    with editing(named("worldspawn"), whole=True):
        select((48, 48, 32), (48, 112, 32), "EDGE")
        grab(0, 0, -32)
    settles(root, path)
    (wedge,) = [each for each in brush_texts(path) if "step" in each]
    assert (len(corners_of(wedge)), wedge.count("step")) == (6, 5)


@pytest.mark.parametrize("offset", [16, -16])
def test_a_bent_face_gives_few_brushes_that_fill_the_mesh(tmp_path, offset):
    root = import_map(path := room(tmp_path))
    with editing(named("worldspawn"), whole=True):
        select((112, 112, 32), (112, 112, 32), "VERT")
        grab(0, 0, offset)
    settles(root, path)
    x, y = (POINTS[:, :2] - 48).T / 64
    # Blender divides the bent face along one of its two diagonals.
    tops = (32 + offset * np.maximum(x + y - 1, 0), 32 + offset * np.minimum(x, y))
    solids = [
        inside(*SHELL, CRATE) | inside([48, 48, 0, 112, 112, 99]) & (POINTS[:, 2] < z) for z in tops
    ]
    assert any(np.array_equal(depths(path, POINTS) > 0, each) for each in solids)
    assert len(boxes(path)) <= 11
    assert_on_grid(path)


@each_way
def test_an_extruded_face_that_stays_convex_is_one_brush(tmp_path, whole):
    root = import_map(path := room(tmp_path))
    with editing(named("worldspawn"), whole=whole):
        select((48, 48, 32), (112, 112, 32))
        extrude(0, 0, 32)
    settles(root, path)
    assert boxes(path) == sorted([*SHELL, CRATE, [48, 48, 0, 112, 112, 64]])


@each_way
@pytest.mark.parametrize("depth", [16, -16])
def test_an_inset_is_extruded_or_sunk(tmp_path, whole, depth):
    root = import_map(path := room(tmp_path))
    with editing(named("worldspawn"), whole=whole):
        select((48, 48, 32), (112, 112, 32))
        bpy.ops.mesh.inset(thickness=0.5)
        extrude(0, 0, depth)
    settles(root, path)
    middle = inside([64, 64, min(32, 32 + depth), 96, 96, max(32, 32 + depth)])
    assert_solid(path, inside(*SHELL, STEP, CRATE) ^ middle)
    assert len(boxes(path)) == 9 + (2 if depth > 0 else 5)
    assert path.read_text().count(" step ") == 6 * (2 if depth > 0 else 5)
    assert_on_grid(path)


@each_way
def test_a_bevelled_edge_is_one_more_side(tmp_path, whole):
    root = import_map(path := room(tmp_path))
    before = path.read_text()
    with editing(named("worldspawn"), whole=whole):
        select((48, 48, 32), (48, 112, 32), "EDGE")
        bpy.ops.mesh.bevel(offset=0.5, affect="EDGES")
    settles(root, path)
    is_cut = (POINTS[:, 0] - 48) + (32 - POINTS[:, 2]) < 16
    assert_solid(path, inside(*SHELL, CRATE) | (inside(STEP) & ~is_cut))
    assert (len(changed_lines(path, before)), path.read_text().count(" step ")) == (1, 7)


@pytest.mark.parametrize("fills", [False, True])
def test_a_bisected_brush_loses_one_half(tmp_path, fills):
    root = import_map(path := room(tmp_path))
    with editing(named("crate"), whole=True):
        bpy.ops.mesh.select_all(action="SELECT")
        bpy.ops.mesh.bisect(
            plane_co=(0, 0, 1), plane_no=(0, 0, 1), clear_outer=True, use_fill=fills
        )
    settles(root, path)
    assert boxes(path) == sorted([*SHELL, STEP, [-96, -96, 16, -64, -64, 32]])
    assert path.read_text().count(" wood ") == 6


def test_brushes_are_duplicated_moved_and_deleted(tmp_path):
    root = import_map(path := room(tmp_path))
    with editing(named("worldspawn"), whole=True):
        select((48, 48, 32), (112, 112, 32))
        bpy.ops.mesh.select_linked()
        bpy.ops.mesh.duplicate()
        grab(0, -100, 0)
        select((-8, 32, 0), (8, 32, 128))
        bpy.ops.mesh.select_linked()
        bpy.ops.mesh.delete(type="VERT")
    settles(root, path)
    assert boxes(path) == sorted([*SHELL[:-1], STEP, CRATE, [48, -52, 0, 112, 12, 32]])
    # At a scale of 0.5, the copy's texture has followed it by 200 texels.
    assert " step 8 -196 0 0.5 0.5" in path.read_text()


def test_edit_brushes_shows_buried_and_tool_brushes_as_closed_islands(tmp_path):
    more = box((0, 0, -12), (8, 8, -4), "buried"), box((64, -96, 0), (96, -64, 64), "clip")
    import_map(path := room(tmp_path, *more))
    before, target = (contents(), identities()), named("worldspawn")
    with editing(target, whole=True):
        assert (target.mode, len(target.data.polygons), len(target.data.vertices)) == (
            "EDIT",
            66,
            88,
        )
        assert {"buried", "clip"} < {each["map_texture"] for each in target.data.materials}
    assert (contents(), identities()) == before
    assert not StoredMap(bpy.data.collections["level"]).has_edited_text
    assert export(tmp_path / "out.map").read_bytes() == path.read_bytes()


def test_leaving_makes_the_union_again_and_keeps_paint_and_modifiers(tmp_path):
    root = import_map(path := room(tmp_path))
    target = named("worldspawn")
    paint(target, faces_at(target, 2, 32), "moss")
    wear = target.data.attributes.new("wear", "FLOAT", "FACE")
    wear.data[faces_at(target, 2, 32)[0].index].value = 0.5
    target.modifiers.new("Normals", "WEIGHTED_NORMAL")
    floor = material_areas(target)["floor"]
    with editing(target, whole=True):
        select((48, 48, 0), (48, 112, 32))
        grab(-16, 0, 0)
    for _ in range(2):
        areas, wear = material_areas(target), target.data.attributes["wear"].data
        assert (areas["floor"], areas["moss"]) == (floor - 16 * 64, 80 * 64)
        assert [wear[face.index].value for face in faces_at(target, 2, 32)] == [0.5]
        assert target.modifiers[0].show_viewport
        settles(root, path)


def test_paint_survives_the_write_of_a_reshaped_union(tmp_path):
    root = import_map(path := room(tmp_path))
    target = named("worldspawn")
    target.vertex_groups.new(name="top").add(list(faces_at(target, 2, 32)[0].vertices), 1, "ADD")
    with editing(target):
        select((48, 48, 32), (112, 112, 32))
        grab(0, 0, 16)
    settles(root, path)
    assert {
        round(v.co.z * 32 + target.location.z * 32) for v in target.data.vertices if v.groups
    } == {48}


def test_edits_to_the_union_are_there_in_edit_brushes(tmp_path):
    root = import_map(path := room(tmp_path))
    with editing(named("worldspawn")):
        select((48, 48, 32), (112, 112, 32))
        grab(0, 0, 16)
    named("worldspawn").location.x += 1
    with editing(named("worldspawn"), whole=True):
        select((80, 48, 48), (144, 112, 48))
        grab(0, 0, 8)
    settles(root, path)
    assert [80, 48, 0, 144, 112, 56] in boxes(path)


def test_an_edit_to_the_union_that_cannot_be_written_points_to_edit_brushes(tmp_path, capfd):
    root = import_map(path := room(tmp_path))
    before = path.read_bytes()
    with editing(named("worldspawn")):
        select((112, 112, 32), (112, 112, 32), "VERT")
        grab(3, 5, 16)
    named("info_player_start").location.z += 1
    settles(root, path)
    assert "Edit Brushes" in capfd.readouterr().out
    assert path.read_bytes() == before.replace(b'"64 -64 64"', b'"64 -64 96"')
    assert faces_at(named("worldspawn"), 2, 32) == []


def test_a_flattened_brush_stays_and_the_edit_is_set_aside(tmp_path):
    import_map(path := room(tmp_path))
    before = path.read_bytes()
    with editing(named("crate"), whole=True):
        select((-96, -96, 48), (-64, -64, 48))
        grab(0, 0, -32)
    assert (export(path).read_bytes(), set_aside()) == (before, ["crate (mine)"])


def test_edited_uvs_and_materials_are_written_with_the_new_shape(tmp_path):
    root = import_map(path := room(tmp_path))
    crate = named("crate")
    (top,) = faces_at(crate, 2, 48)
    for corner in top.loop_indices:
        crate.data.uv_layers[0].data[corner].uv.x += 0.25
    paint(crate, faces_at(crate, 0, -96), "iron")
    with editing(crate):
        select((-96, -96, 48), (-64, -64, 48))
        grab(0, 0, 16)
    settles(root, path)
    (text,) = [each for each in brush_texts(path) if "wood" in each]
    assert (text.count("wood 0 0 0 1 1"), text.count("iron 0 0 0 1 1")) == (4, 1)
    assert re.search(r" 64 \) wood 16 0 0 1 1", text)


def test_a_patch_is_edited_by_its_control_points(tmp_path):
    grid = [[(32 * i, 32 * j, 64, i, j) for j in range(3)] for i in range(3)]
    root = import_map(path := save(tmp_path, world(box((0, 0, 0), (8, 8, 8)), patch(grid))))
    with editing(named("worldspawn"), whole=True):
        select((32, 32, 64), (32, 32, 64), "VERT")
        grab(0, 0, 32)
    assert span(named("worldspawn"))[5] == pytest.approx(64 + 32 / 4, abs=0.2)
    grid[1][1] = (32, 32, 96, 1, 1)
    assert np.array_equal(settles(root, path).patches[0].points, grid)


@pytest.mark.parametrize(
    ("surfaces", "applied"),
    # Blender's own Boolean cannot tell the inside of a Playable mesh, so that one is not applied.
    [("UNION", False), ("PLAYABLE", False), ("BRUSHES", False), ("UNION", True), ("BRUSHES", True)],
)
def test_a_boolean_cuts_a_hole_and_its_cutter_is_not_written(tmp_path, surfaces, applied):
    root = import_map(path := room(tmp_path), surfaces=surfaces)
    cutter, hole = cuboid(root, (-16, 64, 32), (16, 96, 96)), [-16, 64, 32, 16, 96, 96]
    target = named("worldspawn")
    boolean = target.modifiers.new("Hole", "BOOLEAN")
    boolean.object, boolean.use_self, boolean.use_hole_tolerant = cutter, True, True
    if applied:
        select_only(target)
        bpy.ops.object.modifier_apply(modifier="Hole")
        bpy.data.objects.remove(cutter)
    settles(root, path)
    assert_solid(path, inside(*SHELL, STEP, CRATE) & ~inside(hole))
    assert len(boxes(path)) == 13
    assert_on_grid(path)


@pytest.mark.parametrize("kind", ["ARRAY", "MIRROR"])
def test_the_copies_that_a_modifier_makes_are_written_once(tmp_path, kind):
    root = import_map(path := room(tmp_path))
    modifier = named("crate").modifiers.new("Copies", kind)
    if kind == "MIRROR":
        root.objects.link(pivot := bpy.data.objects.new("Pivot", None))
        modifier.mirror_object = pivot
    copy = [-64, -96, 16, -32, -64, 48] if kind == "ARRAY" else [64, -96, 16, 96, -64, 48]
    assert len(settles(root, path).entities) == 3
    assert boxes(path) == sorted([*SHELL, STEP, CRATE, copy])


@pytest.mark.parametrize("merges", [False, True])
def test_a_new_cube_with_a_touching_array_gives_solids(tmp_path, merges):
    root = import_map(path := room(tmp_path))
    array = cuboid(root, (16, -96, 64), (48, -64, 96)).modifiers.new("Row", "ARRAY")
    array.use_merge_vertices = merges
    settles(root, path)
    assert_solid(path, inside(*SHELL, STEP, CRATE, [16, -96, 64, 80, -64, 96]))
    assert len(boxes(path)) <= 12


@pytest.mark.parametrize("scale", [(1, 1, 1), (2, 1, 0.5), (-1, 1, 1)])
def test_an_applied_transform_writes_the_same_as_one_that_is_not(tmp_path, scale):
    written = []
    for applies in (False, True):
        bpy.ops.wm.read_homefile(use_empty=True)
        root = import_map(path := room(tmp_path))
        crate = named("crate")
        crate.location.x, crate.rotation_euler.z, crate.scale = 2, math.pi / 2, scale
        select_only(crate)
        if applies:
            bpy.ops.object.transform_apply()
        settles(root, path)
        written.append(path.read_text())
    assert written[0] == written[1]
    assert CRATE not in boxes(path)


def test_a_write_that_opens_a_sealed_level_shows_the_leak(tmp_path, capfd):
    import_map(path := room(tmp_path))
    for offset, leaks in ((16, True), (-16, False)):
        with editing(named("worldspawn"), whole=True):
            select((-128, -128, 128 + 16 * (not leaks)), (128, 128, 144), normal=(0, 0, -1))
            bpy.ops.mesh.select_linked()
            grab(0, 0, offset)
        export(path)
        assert ("now leaks" in capfd.readouterr().out, "Leak" in bpy.data.objects) == (leaks, leaks)


def raise_step():
    with editing(named("worldspawn"), whole=True):
        select((48, 48, 32), (112, 112, 32))
        grab(0, 0, 16)


def test_edited_brushes_wait_through_a_reopening_and_the_editors_save(tmp_path):
    import_map(path := room(tmp_path))
    raise_step()
    reopen(tmp_path)
    room(tmp_path, box((64, -96, 0), (96, -64, 8)))
    reload()
    assert (
        len(faces_at(named("worldspawn"), 2, 48)) == len(faces_at(named("worldspawn"), 2, 8)) == 1
    )
    settles(bpy.data.collections["level"], path)
    assert boxes(path) == sorted(
        [*SHELL, CRATE, [48, 48, 0, 112, 112, 48], [64, -96, 0, 96, -64, 8]]
    )


@pytest.mark.parametrize(("choice", "height"), [("keep_mine", 48), ("prefer_map", 24)])
def test_a_brush_that_the_editor_has_changed_too_is_a_conflict(tmp_path, choice, height):
    root = import_map(path := room(tmp_path))
    raise_step()
    room(tmp_path, step=[48, 48, 0, 112, 112, 24])
    for _ in range(2):
        reload()
        assert conflicts(root) == [("worldspawn", "brushes")]
        assert faces_at(named("worldspawn"), 2, 48)
    reload(**{choice: True})
    settles(root, path)
    assert boxes(path) == sorted([*SHELL, CRATE, [48, 48, 0, 112, 112, height]])
    assert set_aside() == ["worldspawn (mine)"] * (choice == "prefer_map")


def test_a_file_that_is_saved_in_edit_brushes_opens_there(tmp_path):
    import_map(path := room(tmp_path))
    with editing(named("worldspawn"), whole=True):
        select((48, 48, 32), (112, 112, 32))
        grab(0, 0, 16)
        reopen(tmp_path)
    assert len(named("worldspawn").data.polygons) != 54
    assert [48, 48, 0, 112, 112, 48] in boxes(export(path))


def test_write_back_finishes_edit_brushes(tmp_path):
    import_map(path := room(tmp_path))
    with editing(named("worldspawn"), named("crate"), whole=True):
        select((-96, -96, 32), (112, 112, 48), normal=(0, 0, 1))
        grab(0, 0, 8)
        export(path)
    assert boxes(path) == sorted([*SHELL, [48, 48, 0, 112, 112, 40], [-96, -96, 16, -64, -64, 56]])


def test_undo_takes_back_an_edit_and_redo_makes_it_again(tmp_path):
    import_map(path := room(tmp_path))
    bpy.ops.ed.undo_push()
    raise_step()
    bpy.ops.ed.undo_push()
    for step, top in ((bpy.ops.ed.undo, 32), (bpy.ops.ed.redo, 48)):
        step()
        assert faces_at(named("worldspawn"), 2, top)
        assert [48, 48, 0, 112, 112, top] in boxes(export(tmp_path / "out.map"))
    assert len(read_map(path).entities) == 3


@pytest.mark.parametrize("split", ["WORLD", "BRUSH"])
@each_way
def test_every_split_can_be_reshaped(tmp_path, split, whole):
    root = import_map(path := room(tmp_path), split=split)
    meshes = [each for each in root.all_objects if each.type == "MESH"]
    with editing(*meshes, whole=whole):
        select((48, 48, 32), (112, 112, 32))
        bpy.ops.mesh.inset(thickness=0.5)
        extrude(0, 0, 16)
    settles(root, path)
    assert boxes(path) == sorted([*SHELL, STEP, CRATE, [64, 64, 32, 96, 96, 48]])
    assert set_aside() == []


@pytest.mark.parametrize(("wall", "height"), [(128, 4), (96, 0)], ids=["in view", "partly buried"])
def test_a_floor_beside_a_raised_floor_tilts_only_if_it_is_all_in_view(tmp_path, wall, height):
    floors = box((-128, 0, -16), (0, 64, 0)), box((0, 0, -16), (128, 64, 0))
    root = import_map(path := save(tmp_path, world(*floors, box((wall, 0, 0), (160, 64, 64)))))
    with editing(named("worldspawn")):
        select((-128, 0, 0), (0, 64, 0))
        grab(0, 0, 8)
    settles(root, path)
    points = [(-64, 32, 7.9), (64, 32, height - 0.1), (64, 32, height + 0.1), (127, 32, -0.1)]
    assert (depths(path, points).tolist(), set_aside()) == ([1, 1, 0, 1], [])


def test_leaving_updates_only_what_a_whole_reload_would(tmp_path):
    import_map(path := shutil.copytree(SAMPLES, tmp_path / "maps") / "station.map")
    target, before = named("worldspawn"), contents()
    with editing(target, whole=True):
        faces = bmesh.from_edit_mesh(target.data).faces
        for vertex in max(
            (f for f in faces if f.normal.z > 0.99), key=lambda f: f.calc_area()
        ).verts:
            vertex.co.z += 0.25
    left = contents()
    reload()
    assert before != left == contents()
    assert len(changed_lines(export(path), (SAMPLES / "station.map").read_text())) == 1


def test_a_brush_that_is_separated_in_edit_brushes_becomes_an_entity(tmp_path):
    root = import_map(path := room(tmp_path))
    before = sorted(brush_texts(path))
    with editing(named("worldspawn"), whole=True):
        select((48, 48, 32), (112, 112, 32))
        bpy.ops.mesh.select_linked()
        bpy.ops.mesh.separate()
    assert (len(settles(root, path).entities), sorted(brush_texts(path))) == (4, before)
    assert (span(named("worldspawn.001")), set_aside()) == (STEP, [])


def test_a_material_on_part_of_a_side_is_set_aside_on_leaving(tmp_path):
    import_map(room(tmp_path))
    with editing(named("worldspawn"), whole=True):
        select((48, 48, 32), (112, 112, 32))
        bpy.ops.mesh.inset(thickness=0.5)
        bpy.ops.object.material_slot_assign()
    assert set_aside() == ["worldspawn (mine)"]


def test_a_mesh_with_a_refused_edit_shows_what_edit_brushes_makes_of_it(tmp_path):
    root = import_map(path := room(tmp_path))
    with editing(named("worldspawn")):
        select((112, 112, 32), (112, 112, 32), "VERT")
        grab(3, 5, 16)
    raise_step()
    assert (len(faces_at(named("worldspawn"), 2, 48)), set_aside()) == (1, ["worldspawn (mine)"])
    assert [48, 48, 0, 112, 112, 48] in boxes(export(path))
    settles(root, path)


def test_dissolving_the_edges_between_brushes_changes_none(tmp_path):
    import_map(path := save(tmp_path, world(box(), box((64, 0, 0), (128, 64, 64), "wood"))))
    with editing(named("worldspawn")):
        bpy.ops.mesh.select_all(action="SELECT")
        bpy.ops.mesh.dissolve_limited()
    assert export(tmp_path / "out.map").read_bytes() == path.read_bytes()


def test_a_mirror_whose_plane_touches_the_mesh_copies_each_brush(tmp_path):
    halves = box((0, 0, 0), (128, 64, 32)), box((128, 0, 0), (192, 64, 32), "wood")
    root = import_map(path := save(tmp_path, world(*halves, box((8, 0, 64), (40, 8, 72), "clip"))))
    before = np.array(boxes(path))
    mirror = named("worldspawn").modifiers.new("Mirror", "MIRROR")
    settles(root, path)
    mirrored = before[:, [3, 1, 2, 0, 4, 5]] * [-1, 1, 1, -1, 1, 1]
    assert (boxes(path), mirror.use_mirror_merge) == (
        sorted([*before.tolist(), *mirrored.tolist()]),
        True,
    )
    assert path.read_text().count(" wood ") == 12


@pytest.mark.parametrize(("operation", "applied"), [("INTERSECT", False), ("DIFFERENCE", True)])
def test_a_boolean_cuts_buried_brushes_too(tmp_path, operation, applied):
    root = import_map(path := save(tmp_path, world(box(), box((8, 8, 8), (56, 56, 56), "buried"))))
    cutter, target = cuboid(root, (-8, 16, 16), (72, 48, 48)), named("worldspawn")
    boolean = target.modifiers.new("Cut", "BOOLEAN")
    boolean.object, boolean.operation = cutter, operation
    if applied:
        select_only(target)
        bpy.ops.object.modifier_apply(modifier="Cut")
        bpy.data.objects.remove(cutter)
    settles(root, path)
    is_kept = inside([-8, 16, 16, 72, 48, 48]) == (operation == "INTERSECT")
    assert_solid(path, inside([0, 0, 0, 64, 64, 64]) & is_kept)


@pytest.mark.parametrize(("offset", "outer", "inner"), [(-1, 0, 8), (1, -8, 0)])
def test_solidify_makes_a_brush_hollow(tmp_path, offset, outer, inner):
    root = import_map(path := save(tmp_path, world(box())))
    shell = named("worldspawn").modifiers.new("Shell", "SOLIDIFY")
    shell.thickness, shell.offset, shell.use_even_offset = 0.25, offset, True
    settles(root, path)
    cubes = [inside([each] * 3 + [64 - each] * 3) for each in (outer, inner)]
    assert_solid(path, cubes[0] & ~cubes[1])
    assert len(boxes(path)) == 6

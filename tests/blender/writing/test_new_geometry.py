"""Meshes and curves of the user's, as brushes, patches and path corners."""

import re

import bmesh
import bpy
import numpy as np
import pytest

from brushwork.blender.writing.map_export import MapSettings, selection_text
from brushwork.core.games import DIALECTS
from support.archives import tga, write
from support.curves import add_curve
from support.maps import parsed
from support.measures import area, faces_of
from support.reloading import import_map
from support.writing import assert_shows, corner_points, export, shown, solids, unwrapped

each_dialect = pytest.mark.parametrize("dialect", DIALECTS)


def add(kind, **settings):
    getattr(bpy.ops.mesh, f"primitive_{kind}_add")(**settings)
    return bpy.context.object


def volume_of(target):
    mesh = bmesh.new()
    mesh.from_object(target, bpy.context.evaluated_depsgraph_get())
    mesh.transform(target.matrix_world)
    return mesh.calc_volume() * 32**3


@each_dialect
@pytest.mark.parametrize(
    ("kind", "most"), [("cube", 1), ("ico_sphere", 1), ("uv_sphere", 1), ("cone", 1), ("torus", 48)]
)
def test_a_closed_mesh_keeps_its_volume_in_few_brushes(tmp_path, dialect, kind, most):
    target = add(kind, location=(3.3, -70, 9), rotation=(0.3, 0.5, 1.1))
    target.scale = (3, 3, -3) if kind == "cone" else (3, 3, 3)
    level, volume = solids(export(tmp_path / "a.map", dialect=dialect))
    assert (level.counts.brushes <= most, volume) == (
        True,
        pytest.approx(volume_of(target), rel=1e-3),
    )
    assert not re.search(r"\de[-+]?\d|-0 ", (tmp_path / "a.map").read_text())


@pytest.mark.parametrize("seed", range(4))
def test_a_rock_keeps_its_volume(tmp_path, seed):
    target, random = add("ico_sphere", radius=4), np.random.default_rng(seed)
    for vertex in target.data.vertices:
        vertex.co *= random.uniform(0.7, 1.3)
    level, volume = solids(export(tmp_path / "a.map"))
    assert (level.counts.brushes < 80, volume) == (True, pytest.approx(volume_of(target), rel=1e-3))


def test_a_wall_with_a_window_and_a_loose_part_are_whole_numbers(tmp_path):
    hole, wall = add("cube", size=1, scale=(1, 4, 1)), add("cube", scale=(2, 0.25, 2))
    wall.modifiers.new("", "BOOLEAN").object = hole
    wall.modifiers.new("", "ARRAY").relative_offset_displace = (0, 3, 0)
    hole.hide_set(True)
    level, volume = solids(export(tmp_path / "a.map"))
    assert (level.counts.brushes, volume) == (8, pytest.approx(volume_of(wall)))
    assert (level.source.file.sides.planes % 1 == 0).all()


def test_a_slope_has_whole_points_although_its_corners_do_not(tmp_path):
    wedge = add("cube")
    for vertex in wedge.data.vertices:
        vertex.co.x *= 0.33
        vertex.co.z += vertex.co.x * 2 / 3
    sides = solids(export(tmp_path / "a.map"))[0].source.file.sides
    assert (sides.planes % 1 == 0).all(axis=1).sum() == 4


def test_a_mesh_that_is_inside_out_is_a_solid_and_is_named(tmp_path, capfd):
    add("cube").data.flip_normals()
    assert solids(export(tmp_path / "a.map"))[1] == pytest.approx(64**3)
    assert '"Cube" is inside out' in capfd.readouterr().out


@pytest.mark.parametrize("is_flipped", [False, True])
@pytest.mark.parametrize(("kind", "most"), [("cube", 6), ("cylinder", 34)])
def test_a_hollow_mesh_stays_hollow(tmp_path, kind, most, is_flipped):
    room = add(kind, scale=(4, 4, 2), rotation=(0, 0, 0.4))
    room.modifiers.new("", "SOLIDIFY").thickness = 0.25
    room.modifiers.new("", "ARRAY").relative_offset_displace = (1.5, 0, 0)
    if is_flipped:
        room.data.flip_normals()
    level, volume = solids(export(tmp_path / "a.map"))
    assert level.counts.brushes <= 2 * most
    assert volume == pytest.approx(volume_of(room), rel=1e-3)


def test_a_flipped_part_in_the_hole_of_a_ring_is_no_cavity(tmp_path):
    cube, ring = add("cube", size=0.25), add("torus")
    wanted = volume_of(cube) + volume_of(ring)
    cube.data.flip_normals()
    cube.select_set(True)
    bpy.ops.object.join()
    assert solids(export(tmp_path / "a.map"))[1] == pytest.approx(wanted, rel=1e-3)


@each_dialect
def test_terrain_gets_a_brush_under_each_face(tmp_path, dialect):
    grid, random = add("grid", x_subdivisions=4, y_subdivisions=4, size=8), np.random.default_rng(1)
    for vertex in grid.data.vertices:
        vertex.co.z = random.integers(3) * (vertex.co.x > 0)
    level, volume = solids(export(tmp_path / "a.map", dialect=dialect))
    tops = [face for face in faces_of(level) if face.normal[2] > 0.01]
    grid.data.calc_loop_triangles()
    assert area(tops) == pytest.approx(sum(each.area for each in grid.data.loop_triangles) * 32**2)
    assert (16 < len(tops) == level.counts.brushes <= 24, volume) == (
        True,
        pytest.approx(256**2 * 8),
    )


@pytest.mark.parametrize("dialect", ["VALVE", "QUAKE3", "DOOM3"])
def test_uvs_and_textures_come_back(tmp_path, dialect):
    write(tmp_path, {"textures/a/wood.tga": tga((32, 16))})
    cube = unwrapped(add("cube", location=(1, 2, 3), rotation=(0.2, 0.4, 0.9)))
    cube["tag"], cube["classname"], cube.scale = "crate", "func_wall", (1, 2, 3)
    for name in ("planks", "iron"):
        cube.data.materials.append(bpy.data.materials.new(name))
    cube.data.materials[0]["map_texture"], cube.data.polygons[2].material_index = "a/wood", 1
    wanted, path = shown(), export(tmp_path / "a.map", dialect=dialect)
    bpy.ops.wm.read_homefile(use_empty=True)
    import_map(path)
    assert_shows(shown(), wanted)


def test_what_a_map_cannot_hold_is_named(tmp_path, capfd):
    unwrapped(add("cube", rotation=(0.2, 0.4, 0.9)))
    bpy.ops.object.armature_add()
    bpy.ops.object.text_add()
    bpy.context.object.data.body = ""
    export(tmp_path / "a.map", dialect="QUAKE")
    said = capfd.readouterr().out
    assert all(
        each in said for each in ('"Cube" has UVs', '"Armature" is a', '"Text" has no faces')
    )


@pytest.mark.parametrize(
    "text", ['a" "classname" "evil', 'a"\n}\n{\n"classname" "evil', "c:\\", 'a\\" "b', "\r//\0"]
)
@pytest.mark.parametrize("dialect", ["QUAKE", "DOOM3"])
def test_text_stays_text(tmp_path, dialect, text):
    cube = add("cube")
    cube["classname"], cube["message"], cube[text.replace("\0", "")], cube["last"] = (
        "func_wall",
        text,
        "1",
        2,
    )
    cube.data.materials.append(bpy.data.materials.new(text.replace("\0", "")))
    level, _ = solids(export(tmp_path / "a.map", dialect=dialect))
    assert [each.classname for each in level.source.entities] == ["worldspawn", "func_wall"]
    assert (level.source.entities[1].get("last"), len(level.source.file.sides.lines)) == ("2", 6)
    assert all(
        line.count('"') in (0, 2, 4) for line in (tmp_path / "a.map").read_text().split("\n")
    )


@pytest.mark.parametrize("closed", [False, True])
def test_a_curve_is_a_chain_of_corners(tmp_path, closed):
    add_curve([(0, 0, 0), (4, 0, 0), (4, 4, 1)], spline={"use_cyclic_u": closed}).location.z = 1
    add("cube")
    points = corner_points(solids(export(tmp_path / "a.map"))[0]).tolist()
    assert points == [[0, 0, 32], [128, 0, 32], [128, 128, 64], *[[0, 0, 32]] * closed]


@pytest.mark.parametrize("fill", ["NONE", "FRONT", "BACK", "BOTH"])
@pytest.mark.parametrize("closed", [False, True])
def test_a_flat_curve_is_brushes_only_if_it_is_filled(tmp_path, fill, closed):
    points, spline = [(0, 0), (4, 0), (4, 4)], {"use_cyclic_u": closed}
    add_curve(points, spline=spline, dimensions="2D", fill_mode=fill)
    add("cube")
    level, _ = solids(export(tmp_path / "a.map"))
    is_filled = closed and fill != "NONE"
    assert (level.counts.brushes, len(corner_points(level))) == (
        (2, 0) if is_filled else (1, 3 + closed)
    )


@pytest.mark.parametrize(
    ("dialect", "tracks"), [("VALVE", "BRUSHES"), ("QUAKE3", "PATCHES"), ("DOOM3", "PATCHES")]
)
def test_a_curve_with_a_width_is_a_track_too(tmp_path, dialect, tracks):
    bpy.ops.curve.primitive_bezier_circle_add(radius=10)
    bpy.context.object["track_width"] = 2.0
    level, _ = solids(export(tmp_path / "a.map", dialect=dialect, tracks=tracks))
    tops = [face for face in faces_of(level) if face.normal[2] > 0.99]
    assert area(tops) == pytest.approx(2 * np.pi * 320 * 64, rel=0.01)
    assert (bool(level.counts.patches), bool(level.counts.brushes)) == (
        tracks == "PATCHES",
        tracks == "BRUSHES",
    )
    assert np.linalg.norm(corner_points(level), axis=1) == pytest.approx(320, abs=1)
    assert b'"beziercircle_1"' in (tmp_path / "a.map").read_bytes()


@each_dialect
@pytest.mark.parametrize("kind", ["POINT", "SPOT", "SUN"])
def test_a_lamp_comes_back(tmp_path, dialect, kind):
    add("cube")
    bpy.ops.object.light_add(type=kind, location=(1, 2, 3), rotation=(0.3, 0.5, 0.7))
    lamp = bpy.context.object
    lamp["tag"], lamp.data.color, lamp.data.energy = (
        "lamp",
        (1, 0.5, 0.25),
        2 if kind == "SUN" else 900,
    )
    wanted, way = shown(), lamp.matrix_world.col[2][:3]
    path = export(tmp_path / "a.map", dialect=dialect)
    bpy.ops.wm.read_homefile(use_empty=True)
    import_map(path)
    (lamp,) = (each for each in bpy.data.objects if "tag" in each)
    assert_shows(shown(), wanted)
    assert lamp.data.type == kind
    assert kind == "POINT" or lamp.matrix_world.col[2][:3] == pytest.approx(way, abs=1e-3)
    assert kind != "SPOT" or lamp.data.spot_size == pytest.approx(np.radians(45), abs=1e-3)


def test_hidden_objects_are_left_out_and_the_camera_is_the_start(tmp_path):
    add("cube").hide_set(True)
    add("cube", size=1)
    bpy.ops.object.camera_add(location=(0, 0, 4), rotation=(np.pi / 2, 0, 0))
    level, volume = solids(export(tmp_path / "a.map", scale=1 / 16))
    assert (volume, dict(level.source.entities[1].pairs)) == (
        pytest.approx(16**3),
        {"classname": "info_player_start", "angle": "90", "origin": "0 0 42"},
    )


def test_the_selection_is_copied_as_an_editor_pastes_it():
    cubes = [add("cube", location=(3 * n, 0, 0)) for n in range(3)]
    text, notes = selection_text(cubes[1:], MapSettings())
    source = parsed(text)
    assert (len(source.entities), len(source.brushes.lines), source.problems, notes) == (
        1,
        2,
        (),
        [],
    )


def test_a_tracks_texture_spans_its_width_and_repeats_at_that_scale(tmp_path):
    add_curve([(0, 0, 0), (10, 0, 0)])["track_width"] = 2.0
    level, _ = solids(export(tmp_path / "a.map", dialect="QUAKE3", tracks="PATCHES"))
    (patch,) = level.source.file.patches
    assert np.ptp(patch.points.reshape(-1, 5), axis=0).tolist() == [320, 64, 0, 1, 5]


def test_a_mesh_that_is_inside_out_keeps_its_uvs(tmp_path):
    target = add("cube")
    upright = solids(export(tmp_path / "a.map"))[0]
    target.data.flip_normals()
    flipped = solids(export(tmp_path / "b.map"))[0]

    def corners(level):
        rows = (np.hstack([f.points, f.uvs, np.tile(f.normal, (4, 1))]) for f in faces_of(level))
        return sorted(np.vstack(list(rows)).round(3).tolist())

    assert corners(flipped) == corners(upright)

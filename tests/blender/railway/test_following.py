"""What is placed on a track, rides it or is made from it stays with it through edits."""

import math

import bpy
import numpy as np
import pytest

import brushwork
from brushwork.api import import_map
from support.curves import (
    activate,
    add_block,
    add_curve,
    add_instancer,
    add_object,
    add_spline,
    degrees_between,
    new_picker,
    world_matrix,
)
from support.railway import add_bezier, add_cars, positions, shown, update

LINE = [(0, 0), (50, 0), (100, 0)]


@pytest.fixture
def track():
    return add_curve(LINE, name="Track", twist_mode="Z_UP")


@pytest.fixture
def mast():
    added = activate(add_block("Mast", (-0.1, -0.2, 0), (0.1, 0.2, 4)))
    added.select_set(True)
    return added


def place(**options):
    assert bpy.ops.object.place_on_curve(**{"curve": "Track"} | options) == {"FINISHED"}


def move_end(track, x):
    track.data.splines[0].points[-1].co.x = x
    update()


def xs(mast):
    return shown(mast.data)[:, 0].round(3).tolist()


def at(x):
    return next(
        o for o in bpy.context.scene.objects if o.type == "MESH" and abs(o.location.x - x) < 0.01
    )


def drag_point(track):
    track.data.splines[0].bezier_points[1].co = (70, 40, 9)


def bank(track):
    track.data.splines[0].bezier_points[1].tilt = 0.5


def move_and_turn(track):
    track.location, track.rotation_euler.z = (5, -7, 2), 1


def stretch(track):
    track.scale = (2, 1.5, 1)


def move_parent(track):
    track.parent = add_object("Parent", None)
    track.parent.location.y = 30


@pytest.mark.parametrize("spacing", [0, 20, 0.25], ids=["one", "row", "instances"])
@pytest.mark.parametrize("edit", [drag_point, bank, move_and_turn, stretch, move_parent])
def test_placed_things_keep_their_distance_offset_and_height(mast, edit, spacing):
    track = add_curve([(0, 0), (60, 20), (130, 0)], "BEZIER", name="Track", width=3)
    place(along=30, offset=2.5, height=1, spacing=spacing)
    edit(track)
    update()
    picker, found = new_picker(), shown(mast.data)
    length = picker.at(track, 0).length
    assert len(found) == (1 + (length - 30) // spacing if spacing else 1)
    for along in 30 + spacing * np.linspace(0, len(found) - 1, 4).round():
        hit = picker.at(track, along, offset=2.5)
        assert np.linalg.norm(found - (hit.location + hit.up), axis=1).min() < 1e-3
    hit = picker.at(track, 30)
    assert degrees_between(world_matrix(mast).col[1].xyz, hit.tangent) < 0.01
    assert world_matrix(mast).to_scale()[:] == pytest.approx((1, 1, 1), abs=1e-5)


def test_a_row_follows_a_drag_in_edit_mode(track, mast):
    place(along=10, spacing=30)
    activate(track).select_set(True)
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.curve.select_all(action="SELECT")
    bpy.ops.transform.translate(value=(0, 7, 0))
    assert shown(mast.data)[:, 1] == pytest.approx([7] * 4)


def test_a_row_on_an_instanced_track_follows_its_instancer(track, mast):
    yard = add_instancer("Yard", track)
    place(along=10, spacing=50)
    yard.location.y = 8
    update()
    assert shown(mast.data) == pytest.approx(np.array([(10, 8, 0), (60, 8, 0)]))


def test_a_row_grows_and_shrinks_with_its_children(track, mast):
    add_object("Lamp", None).parent = mast
    place(along=10, spacing=30)
    for end, expected in ((170, [10, 40, 70, 100, 130, 160]), (60, [10, 40]), (75, [10, 40, 70])):
        move_end(track, end)
        assert xs(mast) == expected
        assert len(bpy.data.objects) == 1 + 2 * len(expected)
        assert bpy.context.selected_objects == [mast]


@pytest.mark.parametrize(
    ("limit", "expected"), [({"until": 75}, [10, 40, 70]), ({"count": 2}, [10, 40])]
)
def test_a_row_ends_at_a_distance_or_a_count(track, mast, limit, expected):
    place(along=10, spacing=30, **limit)
    assert xs(mast) == expected
    move_end(track, 300)
    assert xs(mast) == expected


def test_a_row_runs_over_the_seam_of_a_loop_to_its_end(mast):
    add_curve([(0, 0), (10, 0), (10, 10), (0, 10)], name="Track", spline={"use_cyclic_u": True})
    place(along=35, spacing=4, until=5)
    assert shown(mast.data)[:, :2] == pytest.approx(np.array([(0, 1), (0, 5), (3, 0)]), abs=1e-4)


def test_a_row_is_dropped_to_the_ground_and_stays_on_it(track, mast):
    slope = add_object("Slope", bpy.data.meshes.new("Slope"))
    slope.data.from_pydata(
        [(0, -50, -9), (100, -50, 1), (100, 50, 11), (0, 50, 1)], [], [(0, 1, 2, 3)]
    )
    place(along=10, spacing=40, offset=5, height=0.5, upright=True, on_ground=True)
    for y in (5, 25):
        # The slope is z = (x + y) / 10 - 4, and so both under and over the track.
        expected = [(x, y, (x + y) / 10 - 4 + 0.5) for x in (10, 50, 90)]
        assert shown(mast.data) == pytest.approx(np.array(expected), abs=1e-3)
        track.location.y = 20
        update()


@pytest.mark.parametrize("spacing", [20, 0.2], ids=["objects", "instances"])
def test_placing_again_updates_the_row(track, mast, spacing):
    place(along=10, spacing=spacing, offset=3)
    place(along=5, spacing=30, offset=-2)
    assert shown(mast.data) == pytest.approx(np.array([(x, -2, 0) for x in (5, 35, 65, 95)]))
    assert (len(bpy.data.objects), len(bpy.data.collections), len(bpy.data.meshes)) == (5, 0, 1)
    activate(at(65))
    place(along=0, spacing=0.25)
    assert xs(mast) == (np.arange(401) / 4).tolist()
    assert len(bpy.context.scene.objects) == 3


def test_a_duplicate_starts_a_row_of_its_own(track, mast):
    place(along=10, spacing=50, offset=3)
    bpy.context.scene.collection.objects.link(twin := mast.copy())
    activate(twin)
    place(along=10, spacing=50, offset=-3)
    assert shown(mast.data)[:, :2].tolist() == [[10, -3], [10, 3], [60, -3], [60, 3]]


def test_a_move_by_hand_is_kept(track, mast):
    place(along=10, spacing=30, offset=3)
    raised, slid = at(40), at(70)
    raised.location.z, raised.rotation_euler.x, slid.location.x = 2, 0.3, 85
    update()
    place(along=10, spacing=30, offset=3)
    track.location.y = 10
    move_end(track, 131)
    expected = [(10, 13, 0), (40, 13, 2), (85, 13, 0), (100, 13, 0), (130, 13, 0)]
    assert shown(mast.data) == pytest.approx(np.array(expected), abs=1e-4)
    assert raised.rotation_euler.x == pytest.approx(0.3)


def test_moving_a_track_with_all_that_is_on_it_moves_each_once(track, mast):
    place(along=10, spacing=50, offset=3)
    bpy.ops.object.select_all(action="SELECT")
    bpy.ops.transform.translate(value=(4, 5, 6))
    assert shown(mast.data) == pytest.approx(np.array([(14, 8, 6), (64, 8, 6)]))
    move_end(track, 120)
    assert xs(mast) == [14, 64, 114]


def test_a_deleted_copy_stays_deleted_and_the_row_outlives_its_first_object(track, mast):
    place(along=10, spacing=30)
    mesh = mast.data
    bpy.data.batch_remove([at(10), at(70)])
    move_end(track, 131)
    assert shown(mesh)[:, 0].tolist() == [40, 100, 130]


@pytest.mark.parametrize(
    "touch",
    [
        lambda copy: setattr(copy, "name", "Signal box"),
        lambda copy: copy.modifiers.new("Bevel", "BEVEL"),
        lambda copy: copy.__setitem__("number", 12),
        lambda copy: setattr(add_object("Bird", None), "parent", copy),
        lambda copy: setattr(add_object("Eye", None).constraints.new("TRACK_TO"), "target", copy),
        lambda copy: setattr(copy.location, "z", 1),
    ],
)
def test_a_copy_that_was_worked_on_survives_a_shorter_track(track, mast, touch):
    place(along=10, spacing=20)
    touch(copy := at(70))
    update()
    move_end(track, 55)
    assert xs(mast) == [10, 30, 50, 55]
    move_end(track, 100)
    assert (xs(mast), at(70)) == ([10, 30, 50, 70, 90], copy)


def prepend(track):
    points = track.data.splines[0].points
    old = [each.co.copy() for each in points]
    points.add(1)
    for point, co in zip(points, [(-40, 0, 0, 1), *old], strict=True):
        point.co = co


def in_edit_mode(track, *steps):
    activate(track).select_set(True)
    bpy.ops.object.mode_set(mode="EDIT")
    for number, point in enumerate(track.data.splines[0].points):
        point.select = number == 0
    for step in steps:
        step()
        update()
    bpy.ops.object.mode_set(mode="OBJECT")


RENUMBERINGS = {
    "prepend": prepend,
    "extrude": lambda track: in_edit_mode(
        track, bpy.ops.curve.extrude, lambda: bpy.ops.transform.translate(value=(-40, 0, 0))
    ),
    "reverse": lambda track: in_edit_mode(track, bpy.ops.curve.switch_direction),
    "insert": lambda _: bpy.ops.object.insert_curve_point(curve="Track", along=20),
    "split": lambda _: bpy.ops.object.split_curve(curve="Track", along=25),
    "lay": lambda _: bpy.ops.object.lay_track(curve="Track", along=0, to=(-60, 20, 0)),
}


@pytest.mark.parametrize("spacing", [30, 0.3], ids=["objects", "instances"])
@pytest.mark.parametrize("edit", RENUMBERINGS)
def test_renumbering_a_tracks_points_moves_nothing(track, mast, edit, spacing):
    place(along=10, spacing=spacing, offset=3)
    cars = add_cars(4, 4)
    bpy.ops.object.ride_curve(curve="Track", along=15, speed=12)
    bpy.ops.object.select_all(action="DESELECT")
    rider = activate(add_object("Rider", None))
    bpy.ops.object.ride_curve(curve="Track", along=15, speed=12, offset=1)
    RENUMBERINGS[edit](track)
    track.location.z = 5
    update()
    assert shown(mast.data) == pytest.approx(
        np.array([(x, 3, 5) for x in np.arange(10, 100.1, spacing)]), abs=1e-3
    )
    for frame, x in ((1, 15), (97, 63)):
        found = positions(rider, cars[0], frame=frame)
        assert found == pytest.approx(np.array([(x, 1, 5), (x, 0, 5)]), abs=0.01)
    for each in (mast, rider):
        assert world_matrix(each).col[1].x == pytest.approx(1)


@pytest.mark.parametrize("spacing", [30, 0.3])
def test_detach_leaves_plain_objects(track, mast, spacing):
    mast.scale = (1, 2, 3)
    place(along=10, spacing=spacing, offset=3)
    before = shown(mast.data)
    bpy.ops.object.detach_from_track()
    track.location.y = 9
    update()
    assert shown(mast.data) == pytest.approx(before, abs=1e-4)
    copies = [each for each in bpy.data.objects if each != track]
    assert len(copies) == len(before)
    assert {(each.data, each.scale.to_tuple(3), *each.keys()) for each in copies} == {
        (mast.data, (1, 2, 3))
    }


def test_rows_open_without_the_add_on_and_follow_again_with_it(track, mast, tmp_path):
    place(along=0, spacing=0.25)
    activate(add_block("Post", (0, 0, 0), (1, 1, 1)))
    place(along=5, spacing=50)
    track.name = "Renamed"
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
    brushwork.unregister()
    try:
        bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "a.blend"))
        assert [len(shown(bpy.data.meshes[name])) for name in ("Mast", "Post")] == [401, 2]
    finally:
        brushwork.register()
    move_end(bpy.data.objects["Renamed"], 110)
    assert [len(shown(bpy.data.meshes[name])) for name in ("Mast", "Post")] == [441, 3]


@pytest.mark.parametrize(
    "remove",
    [
        lambda each: bpy.data.objects.remove(each),
        lambda each: each.users_collection[0].objects.unlink(each),
    ],
)
def test_things_stay_where_they_are_when_their_track_is_deleted(track, mast, remove):
    place(along=10, spacing=50)
    remove(track)
    mast.location.y = 4
    update()
    assert shown(mast.data)[:, :2].tolist() == [[10, 4], [60, 0]]


def test_a_placed_entity_is_written_back_with_only_its_move(station):
    root = import_map(station).collection
    activate(
        next(each for each in root.all_objects if each.get("classname") == "info_player_start")
    )
    place(curve="track1 path", along=0, height=1)
    before = set(station.read_text().splitlines())
    bpy.ops.export_scene.brush_map(filepath=str(station))
    changed = {line.split('"')[1] for line in set(station.read_text().splitlines()) - before}
    assert {"origin"} <= changed <= {"origin", "angle"}


@pytest.mark.parametrize("on_copy", [False, True], ids=["on the track", "on a hidden path"])
def test_a_rider_keeps_its_speed_and_runs_on_to_a_new_end(on_copy):
    track = add_curve([(0, -9), (9, -9)] if on_copy else LINE, name="Track")
    spline = add_spline(track, LINE) if on_copy else track.data.splines[0]
    rider = activate(add_object("Rider", None))
    bpy.ops.object.ride_curve(curve="Track", spline=on_copy, along=10, speed=24, height=2)
    spline.points[-1].co = (50, 150, 0, 1)
    track.location.z = 1
    update()
    positions(rider, frame=31)
    assert world_matrix(rider).col[1].x == pytest.approx(1)
    for frame, expected in ((1, (10, 0)), (31, (40, 0)), (141, (50, 100)), (500, (50, 150))):
        assert positions(rider, frame=frame)[0] == pytest.approx((*expected, 3), abs=0.01)
    assert len(bpy.data.objects) == len(bpy.data.curves) + 1 == 3


def test_the_users_keys_keep_their_distances_through_a_new_ride_and_a_longer_track(track):
    rider = activate(add_object("Rider", None))
    bpy.ops.object.ride_curve(curve="Track", along=0, speed=10)
    for frame in (100, 160):
        rider.constraints["Ride"].offset_factor = 0.4
        rider.constraints["Ride"].keyframe_insert("offset_factor", frame=frame)
    bpy.ops.object.ride_curve(curve="Track", along=5, speed=10)
    move_end(track, 250)
    found = [positions(rider, frame=frame)[0, 0] for frame in (1, 100, 160, 999)]
    assert found == pytest.approx([5, 40, 40, 100], abs=0.01)


def test_a_collider_mesh_follows_its_curve_until_it_is_edited():
    track = add_bezier("Track", ((0, 0), (9, 0)), ((30, 0), (9, 0)), width=2)
    track.select_set(True)
    bpy.ops.object.create_collider_mesh(thickness=0.5)
    collider = bpy.context.active_object
    collider.location.z = 1
    update()
    track.scale.x, track.location.y = 2, 7
    update()
    assert (collider.dimensions[:], collider.location[:]) == (
        pytest.approx((60, 2, 0.5)),
        (0, 7, 1),
    )
    collider.data.vertices[0].co.z = -4
    track.scale.x = 3
    update()
    assert math.isclose(collider.dimensions.x, 60, rel_tol=1e-5)


@pytest.mark.parametrize("spacing", [4, 0.125], ids=["objects", "instances"])
@pytest.mark.parametrize("cut", [6, 22, 34])
def test_a_row_round_a_loop_stays_as_it_is_when_the_loop_is_cut(mast, spacing, cut):
    add_curve([(0, 0), (10, 0), (10, 10), (0, 10)], name="Track", spline={"use_cyclic_u": True})
    place(along=0, spacing=spacing)
    before = shown(mast.data)
    bpy.ops.object.split_curve(curve="Track", along=cut)
    assert shown(mast.data) == pytest.approx(before, abs=1e-3)


def test_a_row_stays_where_it_is_when_its_spline_is_deleted(track, mast):
    add_spline(track, [(0, 50), (100, 50)])
    place(along=10, spacing=50)
    track.data.splines.remove(track.data.splines[0])
    assert shown(mast.data)[:, :2].tolist() == [[10, 0], [60, 0]]


def test_a_row_that_was_raised_as_a_whole_still_grows(track, mast):
    place(along=10, spacing=50)
    for each in (at(10), at(60)):
        each.location.z = 2
    update()
    move_end(track, 120)
    assert shown(mast.data).round(4).tolist() == [[10, 0, 2], [60, 0, 2], [110, 0, 2]]


def test_each_copy_has_its_own_hidden_cutter(track, mast):
    cutter = add_block("Cutter", (-1, -1, 1), (1, 1, 2))
    cutter.parent, mast.modifiers.new("Boolean", "BOOLEAN").object = mast, cutter
    cutter.hide_set(True)
    place(along=10, spacing=50)
    (own,) = at(60).children
    assert (at(60).modifiers[0].object, own.hide_get()) == (own, True)


@pytest.mark.parametrize("use_path", [False, True])
def test_a_ride_leaves_a_tracks_children_alone_and_moves_with_it_once(use_path):
    track = add_curve([(20, 30), (120, 30)], name="Track", use_path=use_path)
    child, rider = add_object("Child", None), activate(add_object("Rider", None))
    child.parent = track
    before = positions(child)
    bpy.ops.object.ride_curve(curve="Track", along=10)
    assert positions(child) == pytest.approx(before)
    track.scale.x = 2
    assert positions(rider)[0] == pytest.approx((50, 30, 0), abs=1e-3)
    for each in (track, rider):
        each.select_set(True)
    bpy.ops.transform.translate(value=(0, 10, 0))
    assert positions(rider)[0] == pytest.approx((50, 40, 0), abs=1e-3)


def test_blender_survives_parenting_a_track_with_its_collider():
    track = add_curve(LINE, width=2)
    track.select_set(True)
    bpy.ops.object.create_collider_mesh()
    collider, parent = bpy.context.active_object, add_object("Parent", None)
    bpy.ops.object.select_all(action="SELECT")
    activate(parent)
    bpy.ops.object.parent_set()
    update()
    track.update_tag()
    update()
    parent.location.y = 5
    assert positions(track, collider)[:, 1].tolist() == [5, 5]

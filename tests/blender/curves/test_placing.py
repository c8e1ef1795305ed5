"""Putting objects and the cursor on a track, and riding it."""

import math

import bpy
import numpy as np
import pytest
from mathutils import Vector

from brushwork.api import import_map
from support import SAMPLES
from support.curves import (
    activate,
    add_block,
    add_curve,
    add_helix,
    add_instancer,
    add_object,
    add_sleepers,
    add_spline,
    as_curves_object,
    degrees_between,
    drawn_points,
    new_picker,
    world_matrix,
)

RAMP = [(0, 0, 0), (8, 0, 6)]
LOOP = [(0, 0, 0), (30, -5, 2), (40, 20, 0), (5, 30, 3)]


@pytest.fixture
def signal():
    return activate(add_block("Signal", (-1, -1, -1), (1, 1, 1)))


def place(**options):
    assert bpy.ops.object.place_on_curve(**{"curve": "Track"} | options) == {"FINISHED"}


def pose(target):
    """Its origin, Y and Z."""
    matrix = world_matrix(target)
    return [*matrix.translation, *matrix.col[1].xyz.normalized(), *matrix.col[2].xyz.normalized()]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [4, 0, 3, 0.8, 0, 0.6, -0.6, 0, 0.8]),
        ({"offset": 2, "height": 5}, [1, 2, 7, 0.8, 0, 0.6, -0.6, 0, 0.8]),
        ({"offset": 2, "reverse": True}, [4, 2, 3, -0.8, 0, -0.6, -0.6, 0, 0.8]),
        ({"offset": -2, "height": 5, "upright": True}, [4, -2, 8, 1, 0, 0, 0, 0, 1]),
    ],
)
def test_each_option_of_place(signal, options, expected):
    add_curve(RAMP, name="Track")
    place(along=5, **options)
    assert pose(signal) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(("axis", "forward"), [("POS_Y", (0, 1, 0)), ("NEG_X", (-1, 0, 0))])
@pytest.mark.parametrize("scale", [(1, 1, 1), (1, 1, 3)])
def test_a_placed_object_faces_along_the_track(axis, forward, scale):
    add_curve(RAMP, name="Track")
    rider = activate(add_object("Rider", None))
    rider.track_axis, rider.scale, rider.parent = axis, scale, add_object("Parent", None)
    rider.parent.location, rider.parent.rotation_euler = (1, 2, 3), (1, 0, 2)
    bpy.context.view_layer.update()
    place(along=5)
    bpy.context.view_layer.update()
    axes = rider.matrix_world.to_3x3().normalized()
    assert [*rider.matrix_world.translation, *rider.scale] == pytest.approx(
        [4, 0, 3, *scale], abs=1e-5
    )
    assert [*axes @ Vector(forward), *axes.col[2]] == pytest.approx(
        [0.8, 0, 0.6, -0.6, 0, 0.8], abs=1e-5
    )


def test_the_cursor_takes_the_point_and_the_tangent():
    add_curve(RAMP, name="Track")
    bpy.ops.view3d.cursor_to_curve(curve="Track", along=5)
    matrix = bpy.context.scene.cursor.matrix
    assert [*matrix.translation, *matrix.col[1].xyz] == pytest.approx(
        [4, 0, 3, 0.8, 0, 0.6], abs=1e-5
    )


def test_a_hidden_curve_serves_and_a_distance_past_its_end_stops_there(signal):
    add_curve([(0, 0), (8, 0)], name="Track").hide_set(True)
    place(along=50)
    assert pose(signal)[:3] == pytest.approx([8, 0, 0])


@pytest.mark.parametrize(
    ("cyclic", "along", "spacing", "count"),
    [
        (False, 0, 10, 4),
        (False, 4, 10, 3),
        (False, 0, 0.3, 101),
        (True, 0, 10, 4),
        (True, 5, 10, 4),
    ],
)
def test_linked_copies_follow_to_the_end(signal, cyclic, along, spacing, count):
    track = add_curve(
        [(0, 0), (10, 0), (10, 10), (0, 10)], name="Track", spline={"use_cyclic_u": cyclic}
    )
    lamp = add_object("Lamp", None)
    lamp.parent, lamp.location = signal, (0, 0, 3)
    place(along=along, spacing=spacing, height=1)
    copies = [each for each in bpy.context.scene.objects if each.data == signal.data]
    picker = new_picker()
    expected = [picker.at(track, along + step * spacing).point for step in range(count)]
    lamps = [pose(each.children[0])[:3] for each in copies]
    assert np.array(lamps) == pytest.approx(np.add(expected, (0, 0, 4)), abs=1e-4)
    assert bpy.context.active_object == signal


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        (lambda track, signal: activate(track), {}, "is the track"),
        (lambda track, signal: setattr(track, "parent", signal), {}, "track's parent"),
        (lambda track, signal: activate(add_sleepers(track)), {}, "Curve modifier"),
        (lambda track, signal: activate(None), {}, "no active object"),
        (
            lambda track, signal: setattr(signal.constraints.new("COPY_LOCATION"), "target", track),
            {},
            "held by",
        ),
        (lambda track, signal: None, {"spacing": 1e-5}, "copies"),
        (lambda track, signal: None, {"spline": 1}, "no spline 1"),
        (lambda track, signal: None, {"curve": "Signal"}, "not a curve"),
        (lambda track, signal: None, {"curve": "Nothing"}, "no object"),
    ],
)
def test_a_refused_place_moves_nothing(signal, change, options, cause):
    change(add_curve([(0, 0), (8, 0)], name="Track"), signal)
    before = {each.name: each.matrix_basis.copy() for each in bpy.data.objects}
    with pytest.raises(RuntimeError, match=cause):
        place(along=5, **options)
    assert {each.name: each.matrix_basis for each in bpy.data.objects} == before


@pytest.mark.parametrize("fixed", [False, True])
@pytest.mark.parametrize("turns", [False, True])
@pytest.mark.parametrize("cyclic", [False, True])
def test_an_object_that_follows_the_track_slides_along_it(signal, fixed, turns, cyclic):
    track = add_curve(LOOP, "BEZIER", name="Track", spline={"use_cyclic_u": cyclic})
    track.location, track.scale, track.data.eval_time = (27, 0, 0), (2, 2, 2), 20
    follow = signal.constraints.new("FOLLOW_PATH")
    follow.target, follow.use_fixed_location, follow.use_curve_follow = track, fixed, turns
    for frame, follow.offset_factor in ((1, 0.1), (101, 0.3)):
        follow.keyframe_insert("offset_factor", frame=frame)
    bpy.context.scene.frame_set(1)
    place(along=70)
    bpy.context.scene.frame_set(1)
    hit = new_picker().at(track, 70)
    assert pose(signal) == pytest.approx([*hit.point, *hit.tangent, *hit.up], abs=1e-3)
    # So it keeps to the track when it moves on.
    assert signal.location.length < 0.1


def test_an_object_that_follows_another_path_lands_all_the_same(signal):
    add_curve([(0, 0), (8, 0)], name="Track")
    follow = signal.constraints.new("FOLLOW_PATH")
    follow.target, follow.use_curve_follow = add_curve([(27, 9), (30, 20)]), True
    place(along=5)
    assert pose(signal) == pytest.approx([5, 0, 0, 1, 0, 0, 0, 0, 1], abs=1e-3)


def test_the_samples_engine_stands_on_its_track():
    import_map(SAMPLES / "station.map")
    (path,) = (each for each in bpy.context.scene.objects if each.type == "CURVE")
    engine = next(each for each in bpy.data.objects if each.get("classname") == "func_train")
    size = np.ptp(drawn_points(activate(engine)), axis=0)
    place(curve=path.name, along=3)
    points, hit = drawn_points(engine), new_picker().at(path, 3)
    assert np.ptp(points @ np.array(hit.tangent)) == pytest.approx(size[0], abs=1e-3)
    assert points[:, 2].min() == pytest.approx(hit.point.z, abs=1e-3)


def bezier(**settings):
    return add_curve(LOOP, "BEZIER", resolution_u=32, **settings)


def second_spline():
    track = add_curve([(0, -50), (9, -50)], resolution_u=32)
    add_spline(track, LOOP, "BEZIER")
    return track


def changed(track, **settings):
    for name, value in settings.items():
        setattr(track, name, value)
    return track


def instanced():
    add_instancer("Module", track := bezier()).location = (5, 5, 5)
    return track


CLOSED = {"use_cyclic_u": True}
TRACKS = {
    "open": (bezier, True),
    "closed": (lambda: bezier(spline=CLOSED), True),
    "closed NURBS": (lambda: add_curve(LOOP, "NURBS", spline=CLOSED, resolution_u=32), True),
    "moved": (
        lambda: changed(bezier(), location=(9, 9, 9), scale=(2, 2, 2), rotation_euler=(0, 0, 1)),
        True,
    ),
    "helix": (lambda: add_helix(resolution_u=32), True),
    "ribbon on a helix": (lambda: add_helix(width=2), False),
    "second spline": (second_spline, False),
    "stretched": (lambda: changed(bezier(), scale=(3, 1, 1)), False),
    "mirrored": (lambda: changed(bezier(), scale=(-1, 1, 1)), False),
    "flat and closed": (lambda: bezier(spline=CLOSED, dimensions="2D"), False),
    "Curves": (lambda: as_curves_object(bezier()), False),
    "instance": (instanced, False),
}


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("name", TRACKS)
def test_a_rider_leaves_the_click_at_its_speed(name, reverse):
    build, is_direct = TRACKS[name]
    track, rider, scene = build(), activate(add_object("Rider", None)), bpy.context.scene
    rider.location, spline, direction = (
        (3, 4, 5),
        int(name == "second spline"),
        -1 if reverse else 1,
    )
    scene.frame_set(10)
    bpy.ops.object.ride_curve(
        curve=track.name, spline=spline, along=45, speed=12, offset=1, reverse=reverse
    )
    assert (rider.constraints["Ride"].target == track) == is_direct
    picker = new_picker()
    first = picker.at(track, 45, spline)
    for frame in (10, 30, 60, 400):
        scene.frame_set(frame)
        along = 45 + direction * (frame - 10) / 2
        hit = picker.at(
            track, along if first.cyclic else min(max(along, 0), first.length), spline, 1
        )
        found = pose(rider)
        assert (Vector(found[:3]) - hit.location).length < 0.06
        assert degrees_between(found[3:6], direction * hit.tangent) < 1
        assert degrees_between(found[6:], hit.up) < 1


def test_a_ride_keeps_its_speed_at_a_fractional_frame_rate():
    add_curve([(0, 0), (100, 0)], name="Track")
    rider, scene = activate(add_object("Rider", None)), bpy.context.scene
    scene.render.fps, scene.render.fps_base = 25, 2
    bpy.ops.object.ride_curve(curve="Track", along=10, speed=7)
    scene.frame_set(26)
    assert pose(rider)[0] == pytest.approx(10 + 2 * 7, abs=1e-3)


def test_a_second_ride_replaces_the_first_and_spares_a_copy_of_the_rider():
    add_curve([(0, 0), (100, 0)], name="Track")
    rider = activate(add_object("Rider", None))
    bpy.ops.object.ride_curve(curve="Track", along=10, speed=24)
    bpy.context.scene.collection.objects.link(copy := rider.copy())
    bpy.ops.object.ride_curve(curve="Track", along=50, speed=48)
    place(along=40)
    bpy.context.scene.frame_set(11)
    assert len(rider.constraints) == 1
    assert (pose(rider)[0], pose(copy)[0]) == pytest.approx((60, 20), abs=1e-3)


def test_a_second_ride_leaves_no_path_behind():
    track = second_spline()
    activate(add_object("Rider", None))
    for along in (5, 9):
        bpy.ops.object.ride_curve(curve=track.name, spline=1, along=along)
    assert sorted(bpy.data.objects.keys()) == ["Curve", "Curve path", "Rider"]


@pytest.mark.parametrize(
    ("change", "along", "cause"),
    [
        (lambda rider, track: rider.keyframe_insert("location"), 1, "animated"),
        (
            lambda rider, track: setattr(rider.constraints.new("FOLLOW_PATH"), "target", track),
            1,
            "of its own",
        ),
        (lambda rider, track: None, 8, "ends there"),
    ],
)
def test_a_ride_that_would_lose_work_or_go_nowhere_is_refused(signal, change, along, cause):
    change(signal, add_curve([(0, 0), (8, 0)], name="Track"))
    with pytest.raises(RuntimeError, match=cause):
        bpy.ops.object.ride_curve(curve="Track", along=along)
    assert "Ride" not in signal.constraints
    assert math.isclose(signal.location.length, 0)

"""Lay, Parallel, Weld and Check."""

import math
import re

import bpy
import numpy as np
import pytest

import brushwork
from brushwork.blender.curves.watcher import current_curves
from support.curves import (
    activate,
    add_block,
    add_curve,
    add_helix,
    add_quarter_circle,
    add_sleepers,
    degrees_between,
    from_above,
    new_picker,
)
from support.railway import add_bezier, add_station, positions, update


def hits_along(track, start=0.0, count=40):
    picker = new_picker()
    return [
        picker.at(track, along) for along in np.linspace(start, picker.at(track, 0).length, count)
    ]


def lay(name, along, **options):
    assert bpy.ops.object.lay_track(curve=name, along=along, **options) == {"FINISHED"}


def assert_joined(branch, along, main, degrees=0):
    picker = new_picker()
    end = picker.at(branch, min(along, picker.at(branch, 0).length))
    under = next(
        hit
        for hit in picker.cast_all(np.add(end.point, (0, 0, 1)), (0, 0, -1), radius=0.01)
        if hit.object == main
    )
    assert (under.point - end.point).length < 1e-3
    assert degrees_between(under.tangent, end.tangent) == pytest.approx(degrees, abs=0.05)
    return under


@pytest.mark.parametrize("kind", ["POLY", "BEZIER"])
@pytest.mark.parametrize(("along", "to"), [(40, (70, 30, 0)), (0, (-30, 30, 0))])
def test_lay_extends_either_end_by_an_arc(kind, along, to):
    track = add_curve([(0, 0), (20, 0), (40, 0)], kind, name="Track", width=3)
    lay("Track", along, to=to)
    hits, centre = hits_along(track), (along, 30, 0)
    assert hits[0].length == pytest.approx(40 + 15 * math.pi, abs=1e-3)
    assert hits[-1 if along else 0].point[:] == pytest.approx(to, abs=1e-4)
    for hit in hits:
        is_old = 0 <= hit.point.x <= 40
        assert (hit.point.y if is_old else math.dist(hit.point, centre) - 30) == pytest.approx(
            0, abs=1e-3
        )
    assert len(bpy.data.objects) == 1


@pytest.mark.parametrize(
    ("to", "options", "end", "length"),
    [
        ((90, 0, 0), {}, (90, 0), 50),
        ((90, 7, 0), {"straight": True}, (90, 0), 50),
        # The click is inside the tightest circle, so the track ends on that circle, next to it.
        ((45, -20, 0), {}, (60, -20), 10 * math.pi),
        ((0, 40, 0), {}, (0, 40), 20 * math.pi + 40),
    ],
    ids=["ahead", "straight", "too tight", "behind"],
)
def test_lay_respects_the_least_radius(to, options, end, length):
    track = add_curve([(0, 0), (40, 0)], name="Track", width=3)
    lay("Track", 40, to=to, min_radius=20, **options)
    hits = hits_along(track, start=40.01)
    assert (*hits[-1].point.xy, hits[0].length) == pytest.approx((*end, 40 + length), abs=1e-3)
    assert min(hit.radius for hit in hits) > 19.9


def test_lay_continues_the_gradient_on_a_moved_and_scaled_track():
    track = add_curve([(0, 0, 0), (20, 0, 1)], name="Track", width=3)
    track.location, track.rotation_euler.z, track.scale = (5, 5, 5), math.pi / 2, (2, 2, 2)
    update()
    length = new_picker().at(track, 0).length
    lay("Track", length, to=(-20, 120, 9))
    hits = hits_along(track, start=length + 0.01)
    assert (hits[0].gradient, *hits[-1].point) == pytest.approx((0.05, -20, 120, 9), abs=1e-3)


def test_a_passing_loop_is_laid_with_its_rails_and_sleepers_and_stays_on_its_line():
    main = add_bezier("Main", ((0, 0), (50, 0)), ((300, 0), (50, 0)), bevel_depth=0.1)
    add_sleepers(main, pitch=6, name="Main sleepers")
    lay("Main", 50, to=(90, 5, 0))
    loop = bpy.data.objects["Main branch"]
    lay(loop.name, 999, onto="Main", onto_along=200)
    assert (loop["track_width"], loop.data.bevel_depth) == (3, pytest.approx(0.1))
    assert bpy.data.objects["Main branch sleepers"].modifiers["Curve"].object == loop
    assert min(hit.radius for hit in hits_along(loop)) > 20
    for _ in range(2):
        ends = [assert_joined(loop, along, main).along for along in (0, 999)]
        assert ends[0] == pytest.approx(50, abs=1e-3)
        picker = new_picker()
        assert picker.route(picker.at(loop, 70), picker.at(main, 290), reversing=False)
        main.location.y, main.rotation_euler.z = -3, -0.02
        update()


def test_a_join_that_is_too_tight_is_refused():
    add_curve([(0, 0), (100, 0)], name="Main", width=3)
    stub = add_curve([(0, 10), (20, 10)], name="Stub", width=3)
    with pytest.raises(RuntimeError, match="needs a radius of 5:"):
        lay("Stub", 20, onto="Main", onto_along=30)
    assert (stub.data.splines[0].type, len(stub.data.splines[0].points)) == ("POLY", 2)


@pytest.mark.parametrize("along", [0, 200])
def test_a_join_onto_the_straight_behind_is_refused(along):
    add_curve([(0, 0), (200, 0)], name="Main", width=3)
    with pytest.raises(RuntimeError, match="cannot be joined from here"):
        lay("Main", along, onto="Main", onto_along=90)


@pytest.mark.parametrize("is_forwards", [False, True])
def test_a_track_that_is_laid_into_its_other_end_is_closed(is_forwards):
    track = add_curve([(0, 0), (20, 0)][:: 1 if is_forwards else -1], name="Track", width=3)
    own = 999 * is_forwards
    lay("Track", own, to=(20, 80, 0))
    lay("Track", own, to=(0, 80, 0))
    lay("Track", own, onto="Track", onto_along=999 - own)
    hit = hits_along(track)[0]
    assert (hit.cyclic, hit.length) == (True, pytest.approx(40 + 80 * math.pi, abs=0.01))


@pytest.mark.parametrize("kind", ["BEZIER", "NURBS"])
def test_a_turnout_keeps_its_place_when_the_line_is_lengthened_and_reversed(kind):
    spline = {"use_endpoint_u": True, "order_u": 4}
    main = add_curve([(x, 0) for x in range(0, 201, 50)], kind, name="Main", width=3, spline=spline)
    lay("Main", 170, to=(220, 20, 0))
    (main.data.splines[0].bezier_points or main.data.splines[0].points)[-1].co.x = 290
    activate(main).select_set(True)
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.curve.select_all(action="SELECT")
    bpy.ops.curve.switch_direction()
    bpy.ops.object.mode_set(mode="OBJECT")
    start = hits_along(bpy.data.objects["Main branch"])[0]
    assert (*start.point, *start.tangent) == pytest.approx((170, 0, 0, 1, 0, 0), abs=1e-3)


def test_a_nurbs_is_continued_by_a_new_curve():
    path = add_curve(
        [(0, 0), (10, 0), (20, 5), (30, 5)],
        "NURBS",
        name="Path",
        width=3,
        spline={"order_u": 4, "use_endpoint_u": True},
    )
    lay("Path", 999, to=(80, 20, 0))
    assert len(path.data.splines[0].points) == 4
    assert_joined(bpy.data.objects["Path branch"], 0, path)


@pytest.mark.parametrize("kind", ["BEZIER", "POLY", "NURBS"])
@pytest.mark.parametrize("backwards", [False, True])
def test_weld_closes_a_near_miss_with_the_tracks_tangent(kind, backwards):
    main = add_curve([(0, 0), (100, 20), (200, 0)], "BEZIER", name="Main", width=3)
    near = np.array(new_picker().at(main, 60, offset=-0.6).location) + np.array([0, 0, 0.1])
    points = [near, (90, 0, 0), (130, -30, 0)][:: -1 if backwards else 1]
    siding = add_curve(points, kind, name="Siding", spline={"use_endpoint_u": True, "order_u": 3})
    curves = current_curves(bpy.context)
    (miss,) = curves.junctions().on(curves.instances_of(main)[0].spline(0))
    assert (miss.is_joined, miss.onto.along) == (False, pytest.approx(60, abs=0.01))

    bpy.ops.object.weld_track(curve="Main", along=70)
    for _ in range(2):
        assert_joined(siding, 999 * backwards, main, 180 * backwards)
        assert hits_along(siding)[0 if backwards else -1].point[:] == pytest.approx((130, -30, 0))
        main.data.splines[0].bezier_points[1].co = (100, 28, 3)
        update()


def test_things_on_a_branch_of_a_branch_follow_the_main_line():
    main = add_curve([(0, 0), (100, 0)], name="Main", width=3)
    first = add_curve([(100, 0), (150, 0)], name="First", width=3)
    second = add_curve([(110, 0), (160, 20)], name="Second", width=3)
    for name in ("First", "Second"):
        bpy.ops.object.weld_track(curve=name, along=0)
    post = activate(add_block("Post", (0, 0, 0), (1, 1, 1)))
    bpy.ops.object.place_on_curve(curve="Second", along=0)
    main.data.splines[0].points[1].co = (104, 6, 0, 1)
    update()
    assert assert_joined(first, 0, main).point[:] == pytest.approx((104, 6, 0), abs=1e-4)
    assert positions(post)[0] == pytest.approx(assert_joined(second, 0, first).point[:], abs=1e-3)
    assert post.location.y > 4


def test_a_welded_end_slides_when_dragged_and_lets_go_when_taken_away():
    main = add_curve([(0, 0), (100, 0)], name="Main", width=3)
    siding = add_curve([(40, 0.5), (90, 20)], name="Siding", width=3)
    bpy.ops.object.weld_track(curve="Siding", along=0)
    for dragged, moved_to, expected in (
        ((30, 1), 2, (30, 2)),
        ((30, 15), 4, (30, 15)),
        ((20, 5), 6, (20, 6)),
    ):
        siding.data.splines[0].bezier_points[0].co.xy = dragged
        update()
        main.location.y = moved_to
        update()
        assert hits_along(siding)[0].point.xy[:] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("is_reopened", [False, True])
def test_a_branch_that_was_never_welded_stays_on_its_main_line(tmp_path, is_reopened):
    if is_reopened:
        brushwork.unregister()
    try:
        add_station()
        add_curve([(250, 0), (260, 30)], name="Spur", width=3)
        add_curve([(300, 0), (400, 0)], name="Onward", width=3)
        add_curve([(20, 0), (20, 30)], name="Cable")
        bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
    finally:
        brushwork.register()
    if is_reopened:
        bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "a.blend"))
    else:
        update()
    main, loop, siding, spur, onward, cable = (
        bpy.data.objects[name] for name in ("Main", "Loop", "Siding", "Spur", "Onward", "Cable")
    )
    siding.select_set(True)
    bpy.ops.object.detach_from_track()
    for _ in range(2):
        main.rotation_euler.z += 0.01
        update()
        assert [assert_joined(loop, along, main).along for along in (0, 999)] == pytest.approx(
            [60, 200], abs=1e-3
        )
    assert hits_along(spur)[0].point.xy[:] == pytest.approx(
        (250 * math.cos(0.02), 250 * math.sin(0.02))
    )
    assert spur.data.splines[0].type == "POLY"
    assert [hits_along(each)[0].point.y for each in (siding, onward, cable)] == [0, 0, 0]


def test_a_track_that_is_dragged_over_an_end_does_not_take_it_along():
    main = add_curve([(0, 0), (100, 0)], width=3)
    siding = add_curve([(40, 5), (90, 20)], width=3)
    for main.location.y in (0, 4, 5, 6):
        update()
    for siding.location.y in (1, 1.5):
        update()
    main.location.y = 9
    update()
    assert hits_along(siding)[0].point.y == 6.5


def test_weld_says_when_no_end_is_near():
    add_curve([(0, 0), (100, 0)], name="Main")
    add_curve([(40, 9), (90, 20)])
    with pytest.raises(RuntimeError, match="No end is near"):
        bpy.ops.object.weld_track(curve="Main", along=40)


@pytest.mark.parametrize(
    "build",
    [
        lambda: add_curve(
            [(0, 0, 0), (60, 25, 4), (130, -10, 0)], "BEZIER", spline={"tilt": [0, 0.2, 0]}
        ),
        lambda: add_curve(
            [(0, 0), (90, 0), (90, 70), (0, 50)], "NURBS", spline={"use_cyclic_u": True}
        ),
        lambda: add_helix(turns=0.8, count=8),
    ],
    ids=["banked", "closed", "helix"],
)
@pytest.mark.parametrize("right", [False, True])
def test_a_parallel_keeps_its_distance_level_and_bank(build, right):
    track = build()
    track["track_width"], track.location.x = 3, 12
    update()
    bpy.ops.object.add_parallel_track(curve=track.name, distance=4, right=right)
    hits, picker = hits_along(track)[1:-1], new_picker()
    for hit in hits:
        x, y, _ = hit.tangent.normalized()
        beside = np.add(hit.point, np.array([-y, x, 0]) / math.hypot(x, y) * (-4 if right else 4))
        found = from_above(picker, *beside[:2])
        assert (found.object.name, found.cyclic) == ("Curve parallel", hit.cyclic)
        assert math.dist(found.point, beside) < 0.01
        assert found.bank == pytest.approx(hit.bank, abs=0.01)


def test_a_parallel_is_mitred_at_a_corner_and_refused_in_too_tight_a_bend():
    add_curve([(0, 0), (30, 0), (30, 30)], name="Corner")
    bpy.ops.object.add_parallel_track(curve="Corner", distance=4)
    points = bpy.data.curves["Corner parallel"].splines[0].bezier_points
    assert [each.co.xy.to_tuple(3) for each in points] == [(0, 4), (26, 4), (26, 30)]
    with pytest.raises(RuntimeError, match="too tightly"):
        bpy.ops.object.add_parallel_track(curve=add_quarter_circle(3).name, distance=4)


def check(**limits):
    bpy.ops.object.check_tracks(**{"min_radius": 0, "max_gradient": 0, "max_height": 0} | limits)
    found = bpy.data.collections.get("Track Check")
    return sorted(found.objects.keys()) if found else []


def test_check_marks_tight_bends_and_clears_its_marks():
    track = add_curve([(0, 0), (50, 0)], name="Track", width=3)
    lay("Track", 50, to=(70, 20, 0), min_radius=0)
    lay("Track", 999, to=(70, 88.6, 0))
    (name,) = check(min_radius=25)
    numbers = re.fullmatch(r"Radius (.*) m, (.*) m to (.*) m: Track", name).groups()
    assert [*map(float, numbers)] == pytest.approx([20, 50, 50 + 10 * math.pi], abs=0.25)
    assert from_above(new_picker(), 64, 6).object == track
    assert check(min_radius=20) == []
    assert (len(bpy.data.objects), len(bpy.data.meshes)) == (1, 0)


def test_check_takes_a_fine_poly_arc_as_a_bend_and_a_corner_as_too_tight():
    add_curve(
        [(30 * math.cos(a), 30 * math.sin(a)) for a in np.radians(np.arange(0, 91, 10))], name="Arc"
    )
    add_curve([(0, 50), (50, 50), (50, 100)], name="Corner")
    assert [name.partition(": ")[2] for name in check(min_radius=28)] == ["Corner"]
    assert len(check(min_radius=32)) == 2


def test_check_marks_what_is_steep_underground_or_too_high_but_not_a_tunnel():
    track = add_curve([(0, 0, 1), (100, 0, 1), (130, 0, 41), (150, 0, 41)], name="Track", width=3)
    add_sleepers(track, pitch=6)
    add_block("Ground", (-9, -9, -5), (200, 9, 0))
    add_block("Hill", (20.1, -9, -1), (29.9, 9, 4))
    add_block("Roof", (50, -9, 5), (60, 9, 6))
    assert check(max_gradient=4, max_height=21.1) == [
        "Depth 3 m, 20 m to 30 m: Track",
        "Gradient 133.3%, 100 m to 150 m: Track",
        "Height 41 m, 125.2 m to 170 m: Track",
    ]

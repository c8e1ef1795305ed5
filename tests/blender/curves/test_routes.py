"""Routes across splines and objects."""

import itertools

import bpy
import numpy as np
import pytest
from mathutils import Matrix

from brushwork.blender.curves.watcher import current_curves
from brushwork.blender.ui.picking.measurement import add_mark
from support.curves import (
    add_curve,
    add_helix,
    add_instancer,
    add_spline,
    degrees_between,
    drawn_points,
    from_above,
    new_picker,
)

SQUARE = [(0, 0), (10, 0), (10, 10), (0, 10)]


def route(start, end, **options):
    picker = new_picker()
    return picker.route(from_above(picker, *start), from_above(picker, *end), **options)


def legs(found):
    return [
        (leg.object.name, leg.spline, round(leg.start, 4), round(leg.end, 4)) for leg in found.legs
    ]


def test_a_route_takes_a_turnout_in_either_direction():
    add_curve([(0, 0), (100, 0)], name="Main")
    siding = add_curve([(70, 40), (40, 0)], name="Siding")
    add_spline(siding, [(70, 40), (90, 40)])
    found = route((10, 0), (80, 40))
    assert legs(found) == [("Main", 0, 10, 40), ("Siding", 0, 50, 0), ("Siding", 1, 0, 10)]
    assert found.length == route((80, 40), (10, 0)).length == pytest.approx(90)
    assert legs(route((90, 0), (10, 0))) == [("Main", 0, 90, 10)]
    assert (route((10, 0), (10, 0)).length, route((10, 0), (10, 0)).legs) == (0, ())


@pytest.mark.parametrize(
    "other",
    [
        [(50, -20, 0), (50, 20, 0)],
        [(50, -20, 0), (50, 0, 0), (50, 20, 0)],
        [(50, -20, 5), (50, 20, 5)],
        [(50, 0, 5), (50, 20, 5)],
        [(50, 0.2, 0), (50, 20, 0)],
    ],
    ids=["level crossing", "with a point", "bridge", "end above", "gap"],
)
def test_tracks_that_cross_or_fall_short_do_not_meet(other):
    add_curve([(0, 0), (50, 0), (100, 0)], width=3)
    add_curve(other, width=3)
    assert route((10, 0), (50, 10)) is None


def test_an_end_that_was_snapped_to_the_drawn_line_touches():
    main = add_curve([(0, 0), (200, 100), (400, 0)], "BEZIER", resolution_u=2)
    middle = drawn_points(main)[1:3].mean(axis=0)
    branch = add_curve([middle, (0, 200, 0)])
    picker = new_picker()
    assert picker.cast(middle + np.array([0, 0, 1]), (0, 0, -1)) is not None
    assert len(picker.route(picker.at(main, 0), picker.at(branch, 50)).legs) == 2


def test_a_loop_is_taken_the_short_way_or_the_other():
    add_curve(SQUARE, name="Loop", spline={"use_cyclic_u": True})
    assert legs(route((2, 0), (0, 3))) == [("Loop", 0, 2, -3)]
    assert legs(route((2, 0), (0, 3), other_way=True)) == [("Loop", 0, 2, 37)]
    add_curve([(20, 0), (30, 0)])
    assert route((22, 0), (25, 0), other_way=True) is None


def test_a_spline_that_ends_on_itself_is_a_loop():
    add_curve([(-20, 0), *SQUARE, (0, 0)])
    assert route((-5, 0), (0, 2)).length == pytest.approx(7)


def test_instanced_pieces_of_track_join_up():
    piece = add_curve([(0, 0), (10, 0)])
    first = add_instancer("First", piece)
    bpy.context.scene.collection.objects.link(second := first.copy())
    second.matrix_world = Matrix.Translation((10, 0, 0)) @ Matrix.Rotation(np.pi / 2, 4, "Z")
    found = route((4, 0), (10, 3))
    assert [(leg.instancer, round(leg.length, 4)) for leg in found.legs] == [
        (first, 6),
        (second, 3),
    ]


@pytest.mark.parametrize("seed", range(4))
def test_routes_are_as_short_as_floyd_and_warshall_find(seed):
    random = np.random.default_rng(seed)
    towns = random.uniform(0, 500, (9, 3))
    pairs = random.permutation(list(itertools.combinations(range(9), 2)))[:10]
    table, starts = np.where(np.eye(9), 0, np.inf), {}
    for a, b in pairs:
        starts[a] = add_curve([towns[a], towns[b]])
        table[a, b] = table[b, a] = np.linalg.norm(towns[a] - towns[b])
    for via in range(9):
        table = np.minimum(table, table[:, [via]] + table[[via]])
    picker = new_picker()
    for a, b in itertools.product(starts, repeat=2):
        found = picker.route(picker.at(starts[a], 0), picker.at(starts[b], 0))
        assert (found.length if found else np.inf) == pytest.approx(table[a, b], abs=1e-3)


def test_a_route_follows_an_update():
    main, branch = add_curve([(0, 0), (10, 0)]), add_curve([(10, 0), (10, 10)])
    picker = new_picker()
    assert picker.route(picker.at(main, 0), picker.at(branch, 10)).length == pytest.approx(20)
    branch.location.x = 1
    picker.update(bpy.context.evaluated_depsgraph_get())
    assert picker.route(picker.at(main, 0), picker.at(branch, 10)) is None


def measure(*hits):
    bpy.context.window_manager.curve_picker.marks.clear()
    for hit in hits:
        add_mark(bpy.context, current_curves(bpy.context).instance(hit.key), hit)


def make_curve_through(*hits):
    measure(*hits)
    assert bpy.ops.object.route_to_curve() == {"FINISHED"}
    return bpy.context.active_object


@pytest.mark.parametrize("cyclic", [False, True])
@pytest.mark.parametrize("cut", [1, 7, 25])
def test_marks_stay_on_their_points_when_the_track_is_split_and_moved(cyclic, cut):
    track = add_curve(SQUARE, spline={"use_cyclic_u": cyclic})
    track.location.y = 3
    picker = new_picker()
    measure(picker.at(track, 2), picker.at(track, 15))
    bpy.ops.object.split_curve(curve=track.name, along=cut)
    track.location.z = 4
    bpy.ops.object.route_to_curve()
    made, picker = bpy.context.active_object, new_picker()
    assert picker.at(made, 0).length == pytest.approx(13, abs=1e-4)
    assert tuple(picker.at(made, 0).point) == pytest.approx((2, 3, 4), abs=1e-4)
    assert tuple(picker.at(made, 13).point) == pytest.approx((10, 8, 4), abs=1e-4)


def test_a_mark_on_track_that_is_gone_gives_no_route():
    track = add_curve([(0, 0), (20, 0)])
    picker = new_picker()
    measure(picker.at(track, 2), picker.at(track, 15))
    track.data.splines[0].points[1].co.x = 10
    with pytest.raises(RuntimeError, match="measure the route again"):
        bpy.ops.object.route_to_curve()


@pytest.mark.parametrize("kind", ["BEZIER", "NURBS", "POLY"])
@pytest.mark.parametrize("width", [None, 2])
def test_a_route_becomes_one_curve_of_the_same_shape(kind, width):
    count = 120 if kind == "POLY" else 17
    helix = add_helix(kind, count=count, width=width, spline={"tilt": 0.2})
    for point in list(helix.data.splines[0].points)[::3]:
        point.co.w = 1.2
    start = new_picker().at(helix, 0)
    lead = add_curve([start.point, start.point - 20 * start.tangent], spline={"tilt": -0.2})
    picker = new_picker()
    made = make_curve_through(picker.at(helix, 90), picker.at(lead, 15))

    picker = new_picker()
    assert (len(made.data.splines), made.get("track_width")) == (1, width)
    assert picker.at(made, 0).length == pytest.approx(105, abs=1e-3)
    for along in np.linspace(0.3, 80, 25):
        new, old = picker.at(made, along), picker.at(helix, 90 - along)
        assert (new.point - old.point).length < 2e-3
        assert degrees_between(new.up, old.up) < 1


def test_a_route_back_to_its_start_becomes_a_closed_curve():
    loop = add_curve(SQUARE, "BEZIER", spline={"use_cyclic_u": True})
    picker = new_picker()
    made = make_curve_through(*(picker.at(loop, along) for along in (5, 20, 35, 5)))
    hit = new_picker().at(made, 0)
    assert (hit.cyclic, hit.length) == (True, pytest.approx(picker.at(loop, 0).length))

"""What a hit says about the true curve."""

import itertools
import math

import bpy
import numpy as np
import pytest

from support.curves import (
    DOWN,
    add_curve,
    add_quarter_circle,
    add_spline,
    as_curves_object,
    bezier_points,
    drawn_points,
    from_above,
    new_picker,
    polyline_length,
)

WINDING = [(0, 0, 0), (4, 3, 1), (8, -2, 2), (12, 4, 0), (9, 9, 1), (2, 8, 3)]


def test_a_hit_has_every_field():
    curve = add_curve([(0, 9), (1, 9)], width=2)
    add_spline(curve, [(0, 0), (4, 0), (10, 0)])
    hit = new_picker().cast((7, 0.5, 5), (0, 0, -3))
    assert (hit.object, hit.instancer, hit.spline, hit.segment) == (curve, None, 1, 1)
    assert (hit.t, hit.distance, hit.along, hit.length, hit.offset) == pytest.approx(
        (0.5, 5, 7, 10, 0.5)
    )
    assert [*hit.location, *hit.point] == pytest.approx([7, 0.5, 0, 7, 0, 0], abs=1e-6)
    assert [*hit.tangent, *hit.up] == pytest.approx([1, 0, 0, 0, 0, 1])
    assert not hit.cyclic


@pytest.mark.parametrize("size", [{"width": 6}, {"bevel_depth": 3}])
def test_along_is_true_on_a_quarter_circle_of_500_metres(size):
    spline = add_quarter_circle(500, **size).data.splines[0]
    picker = new_picker()
    length = polyline_length(bezier_points(spline, 0, np.linspace(0, 1, 20001)))
    for t, offset in itertools.product(np.linspace(0.01, 0.99, 50), (-1.5, 0, 1.5)):
        behind, point, ahead = bezier_points(spline, 0, [t - 1e-6, t, t + 1e-6])
        tangent = (ahead - behind) / np.linalg.norm(ahead - behind)
        hit = from_above(picker, *(point[:2] + offset * np.array([-tangent[1], tangent[0]])))
        along = polyline_length(bezier_points(spline, 0, np.linspace(0, t, 20001)))
        assert (hit.along, hit.length, hit.offset) == pytest.approx(
            (along, length, offset), abs=1e-3
        )
        assert hit.t == pytest.approx(t, abs=1e-6)
        assert [*hit.point, *hit.tangent] == pytest.approx([*point, *tangent], abs=1e-3)


@pytest.mark.parametrize("scale", [(1, 1, 1), (3, 0.5, 2), (-2, 1, 1), (1, 2, 0)])
def test_lengths_are_in_world_units(scale):
    curve = add_curve(WINDING, "BEZIER", width=0.2)
    curve.scale = scale
    spline, t = curve.data.splines[0], np.linspace(0, 1, 2001)
    segments = [bezier_points(spline, index, t) * scale for index in range(5)]
    hit = from_above(new_picker(), *segments[2][1000][:2])
    assert (hit.segment, hit.t) == (2, pytest.approx(0.5, abs=1e-5))
    assert hit.length == pytest.approx(sum(map(polyline_length, segments)), rel=1e-5)
    assert hit.along == pytest.approx(polyline_length(np.concatenate(segments)[:5003]), rel=1e-5)
    assert hit.up.z > 0.5


def assert_passes_through(points):
    picker = new_picker()
    for point in points:
        hit = picker.cast(point + np.array([0, 0, 0.005]), DOWN, radius=1e-4)
        assert [*hit.location, *hit.point] == pytest.approx([*point, *point], abs=2e-4)


@pytest.mark.parametrize("cyclic", [False, True])
@pytest.mark.parametrize("handles", ["AUTO", "VECTOR"])
def test_a_bezier_is_where_blender_draws_it(cyclic, handles):
    spline = {"use_cyclic_u": cyclic, "handles": handles, "resolution_u": 5}
    assert_passes_through(drawn_points(add_curve(WINDING, "BEZIER", spline=spline)))


@pytest.mark.parametrize("order", [2, 3, 4, 6])
@pytest.mark.parametrize("switches", list(itertools.product([False, True], repeat=3)))
@pytest.mark.parametrize("count", [6, 10])
def test_a_nurbs_is_where_blender_draws_it(order, switches, count):
    angles, random = np.arange(count) * 6 / count, np.random.default_rng(order)
    points = np.column_stack([np.cos(angles), np.sin(angles), angles / 9]) * 5
    names = ("use_cyclic_u", "use_endpoint_u", "use_bezier_u")
    spline = dict(zip(names, switches, strict=True), order_u=order, resolution_u=4)
    weighted = np.column_stack([points, random.uniform(0.5, 2, count)])
    drawn = drawn_points(add_curve(weighted, "NURBS", spline=spline))
    assert len(drawn) > 4
    assert_passes_through(drawn)


@pytest.mark.parametrize("kind", ["CATMULL_ROM", "POLY", "BEZIER", "NURBS"])
@pytest.mark.parametrize("cyclic", [False, True])
def test_a_curves_object_is_where_blender_draws_it(kind, cyclic):
    curve = add_curve(WINDING, "BEZIER", spline={"use_cyclic_u": cyclic})
    add_spline(curve, np.array(WINDING) + 20, "BEZIER")
    as_curves_object(curve)
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.curves.select_all(action="SELECT")
    bpy.ops.curves.curve_type_set(type=kind)
    bpy.ops.object.mode_set(mode="OBJECT")
    picker = new_picker()
    bpy.ops.object.convert(target="MESH", keep_original=True)
    drawn = drawn_points(bpy.context.object)
    assert len(drawn) >= 12
    for point in drawn:
        hit = picker.cast(point + np.array([0, 0, 0.005]), DOWN)
        assert [*hit.point] == pytest.approx(point, abs=1e-3)
        assert hit.spline == (point[0] > 16)


def test_a_rational_circle_has_its_true_length():
    corners = [(0, -1), (-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1)]
    points = [(10 * x, 10 * y, 0, math.hypot(x, y) ** -1) for x, y in corners]
    switches = {"use_cyclic_u": True, "use_endpoint_u": True, "use_bezier_u": True, "order_u": 3}
    add_curve(points, "NURBS", width=2, spline=switches)
    hit = from_above(new_picker(), 6.3, 8.4)
    assert (hit.length, hit.offset, hit.cyclic) == (
        pytest.approx(20 * math.pi),
        pytest.approx(0.5, 1e-5),
        True,
    )
    assert [*hit.point] == pytest.approx([6, 8, 0], abs=1e-5)


def test_the_outside_of_a_corner_stands_for_the_corner():
    add_curve([(0, 0), (10, 0), (10, 10)], width=4)
    hit = from_above(new_picker(), 11, -1)
    assert [*hit.point, hit.along] == pytest.approx([10, 0, 0, 10])


def test_handles_of_no_length_still_give_a_tangent():
    curve = add_curve([(0, 0), (0, 10)], "BEZIER", width=1, spline={"handles": "FREE"})
    for point in curve.data.splines[0].bezier_points:
        point.handle_left = point.handle_right = point.co
    for y in (0, 0.01, 3, 10):
        hit = from_above(new_picker(), 0.2, y)
        assert [*hit.tangent, hit.along, hit.offset] == pytest.approx([0, 1, 0, y, -0.2], abs=1e-5)


def test_the_two_sides_of_a_closed_splines_seam_are_told_apart():
    bpy.ops.curve.primitive_bezier_circle_add(radius=10)
    bpy.context.object["track_width"] = 2
    picker = new_picker()
    after, before = from_above(picker, -10, 0.01), from_above(picker, -10, -0.01)
    assert (after.along, before.length - before.along) == pytest.approx((0.01, 0.01), abs=1e-4)


def test_at_a_level_crossing_the_nearer_centre_line_is_meant():
    add_curve([(-10, 0), (10, 0), (0, 10), (0, -10)], width=4)
    picker = new_picker()
    assert (from_above(picker, 1, 0.5).segment, from_above(picker, 0.5, 1).segment) == (0, 2)


@pytest.mark.parametrize("kind", ["POLY", "BEZIER"])
@pytest.mark.parametrize("size", [{"width": 12}, {"extrude": 6, "twist_mode": "Z_UP"}])
def test_the_edge_of_a_bridge_is_not_taken_for_the_road_beneath(kind, size):
    tilt = math.pi / 2 if "extrude" in size else 0
    curve = add_curve([(-30, 0, 0), (30, 0, 0)], kind, spline={"tilt": tilt}, **size)
    add_spline(curve, [(0, -30, 2), (0, 30, 2)], kind, tilt=tilt)
    hit = from_above(new_picker(), 5, 0.3)
    assert (hit.spline, hit.along) == (1, pytest.approx(30.3, abs=1e-4))


@pytest.mark.parametrize(
    ("ray", "cause"),
    [
        ({"direction": (0, 0, 0)}, "direction"),
        ({"direction": (0, math.nan, 1)}, "direction"),
        ({"origin": (1, 2)}, "origin"),
        ({"origin": (math.inf, 0, 0)}, "origin"),
        ({"radius": -1}, "radius"),
    ],
)
def test_a_bad_ray_is_refused(ray, cause):
    with pytest.raises(ValueError, match=cause):
        new_picker().cast(**{"origin": (0, 0, 0), "direction": DOWN} | ray)


def test_a_beziers_tilt_has_its_own_interpolation():
    curve = add_curve([(0, 0, 0), (9, 0, 0)], "BEZIER", width=2)
    spline = curve.data.splines[0]
    spline.tilt_interpolation, spline.radius_interpolation = "LINEAR", "EASE"
    spline.bezier_points[1].tilt = 0.8
    hit = from_above(new_picker(), 2, 0)
    assert math.acos(hit.up[2]) == pytest.approx(0.8 * hit.t, abs=1e-3)

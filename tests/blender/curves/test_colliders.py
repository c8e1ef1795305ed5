"""Where a curve can be hit."""

import math

import bpy
import numpy as np
import pytest
from mathutils import Vector

from support.curves import (
    DOWN,
    add_curve,
    add_object,
    add_region,
    add_spline,
    drawn_points,
    from_above,
    new_picker,
)

LINE = [(0, 0, 0), (10, 0, 0)]
CLIMB = [(0, 0, 0), (4, 3, 1), (8, -2, 4), (12, 4, 0), (9, 9, 1)]
SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])


def hits_from_above(*points, **widening):
    picker = new_picker()
    return [from_above(picker, *point, **widening) is not None for point in points]


def test_a_ribbon_follows_the_radius():
    add_curve(LINE, width=2, spline={"radius": [1, 3]})
    assert hits_from_above((0, 0.99), (0, 1.01), (5, -1.99), (5, -2.01)) == [True, False] * 2


@pytest.mark.parametrize("blend", ["LINEAR", "CARDINAL", "BSPLINE", "EASE"])
def test_a_ribbon_has_the_edges_of_blenders_extrusion_laid_flat(blend):
    points, tilts = [(x, 0, 0) for x in (0, 10, 20, 30)], np.array([0, 0.6, -0.4, 0.2])
    spline = {"radius": [1, 2, 0.5, 1], "radius_interpolation": blend, "tilt_interpolation": blend}
    model = add_curve(points, "BEZIER", extrude=1, spline=spline | {"tilt": tilts + math.pi / 2})
    edges = drawn_points(model)
    bpy.data.objects.remove(model)
    add_curve(points, "BEZIER", width=2, spline=spline | {"tilt": tilts})
    picker = new_picker()
    for x, y, z in edges[2:-2]:
        assert from_above(picker, x, y * 0.99).location.z == pytest.approx(z * 0.99, abs=1e-4)
        assert from_above(picker, x, y * 1.01) is None


def test_a_ribbon_lies_flat_all_the_way_up_a_spiral():
    angles = np.linspace(0, 1.9 * np.pi, 12)
    add_curve(np.column_stack([np.cos(angles), np.sin(angles), angles / 3]) * 10, "BEZIER", width=3)
    picker = new_picker()
    for angle in np.linspace(0.6, 5.4, 30):
        inner, outer = (from_above(picker, r * np.cos(angle), r * np.sin(angle)) for r in (9, 11))
        assert inner.location.z == pytest.approx(outer.location.z, abs=0.06)
        assert (inner.offset, outer.offset) == pytest.approx((1, -1), abs=0.2)


def test_a_loop_the_loop_keeps_its_width_and_turns_its_rider_over():
    add_curve([(-9, 0, 0), (5, 0, 0), (5, 0, 8), (-5, 0, 8), (-5, 0, 2)], width=2)
    picker = new_picker()
    for z in (0.1, 4, 7.9):
        hit = picker.cast((20, 0.9, z), (-1, 0, 0))
        assert [hit.distance, hit.offset, *hit.up] == pytest.approx([15, 0.9, -1, 0, 0], abs=1e-6)
    top = from_above(picker, 0, 0.9)
    assert [top.offset, *top.up] == pytest.approx([0.9, 0, 0, -1], abs=1e-6)


def test_a_track_that_turns_straight_back_has_a_round_end():
    add_curve([(0, 0), (10, 0), (3, 0)], width=2)
    assert hits_from_above((10.9, 0), (10.6, 0.6), (10.6, -0.6), (11.1, 0)) == [1, 1, 1, 0]


def test_a_twisted_climbing_track_has_no_gap():
    spline = {"tilt": [0, 0.5, -0.5, 0.3, 0], "use_cyclic_u": True, "resolution_u": 4}
    joints = drawn_points(add_curve(CLIMB, "BEZIER", width=3, spline=spline))
    picker, angles = new_picker(), np.linspace(0, 2 * np.pi, 24, endpoint=False)
    for x, y, _ in joints:
        assert from_above(picker, x, y)
        assert all(from_above(picker, x + np.cos(a) / 2, y + np.sin(a) / 2) for a in angles)


@pytest.mark.parametrize("size", [{"width": 1}, {"bevel_depth": 0.5}, {"extrude": 0.5}])
def test_rays_through_every_vertex_and_edge_of_a_collider_hit_it(size):
    curve = add_curve(CLIMB, "BEZIER", spline={"resolution_u": 3}, **size)
    picker, random = new_picker(), np.random.default_rng(0)
    curve.select_set(True)
    bpy.ops.object.create_collider_mesh()
    mesh = bpy.context.object.data
    vertices = np.array([vertex.co for vertex in mesh.vertices], float)
    inner = np.bincount([loop.edge_index for loop in mesh.loops]) > 1
    for edge in np.flatnonzero(inner):
        (head, tail), direction = vertices[list(mesh.edges[edge].vertices)], random.normal(size=3)
        for target in (head, (head + tail) / 2):
            assert picker.cast(target - direction, direction).distance < 1e-3 + math.hypot(
                *direction
            )


def with_bevel_object(curve):
    curve.data.bevel_mode = "OBJECT"
    curve.data.bevel_object = add_curve(SQUARE * (1, 0.3), spline={"use_cyclic_u": True})
    curve.data.bevel_object.hide_set(True)


def with_taper(curve):
    curve.data.taper_object = add_curve([(0, 0.2), (1, 2)], "BEZIER")
    curve.data.taper_object.hide_set(True)


@pytest.mark.parametrize(
    ("settings", "change"),
    [
        ({"bevel_depth": 0.5}, None),
        ({"extrude": 1}, None),
        ({"extrude": 1, "bevel_depth": 0.2, "offset": 0.4, "twist_mode": "TANGENT"}, None),
        ({"bevel_depth": 0.5, "fill_mode": "HALF", "bevel_factor_end": 0.6}, None),
        ({"use_fill_caps": True}, with_bevel_object),
        ({"bevel_depth": 0.5}, with_taper),
        ({"bevel_depth": 0.5}, lambda curve: curve.modifiers.new("Mirror", "MIRROR")),
    ],
)
def test_a_solid_curve_is_hit_from_every_side_just_where_it_is_drawn(settings, change):
    curve = add_curve(CLIMB, "BEZIER", spline={"tilt": [0, 1, 0, -1, 0]}, **settings)
    curve.scale = (-1, 2, 0.7)
    if change:
        change(curve)
    picker, random, drawn = new_picker(), np.random.default_rng(0), drawn_points(curve)
    depsgraph, hit_count = bpy.context.evaluated_depsgraph_get(), 0
    for target in random.choice(drawn, 150) + random.normal(size=(150, 3)) / 2:
        direction = Vector(random.normal(size=3)).normalized()
        origin = Vector(target) - 40 * direction
        found, location, *_ = bpy.context.scene.ray_cast(depsgraph, origin, direction)
        hit = picker.cast(origin, direction)
        assert bool(hit) == found
        if hit:
            hit_count += 1
            assert [*hit.location] == pytest.approx([*location], abs=2e-3)
    assert hit_count > 30


def test_a_track_width_overrules_the_bevel():
    add_curve(LINE, width=4, bevel_depth=0.5)
    picker = new_picker()
    assert (from_above(picker, 5, 0).distance, from_above(picker, 5, 1.9).distance) == (100, 100)


@pytest.mark.parametrize(
    ("width", "is_used"),
    [(2, True), ("2", True), (0.0, False), (-2.0, False), ("wide", False), ([2, 2], False)],
)
def test_only_a_positive_number_is_a_width(width, is_used):
    add_curve(LINE, width=width)
    assert hits_from_above((5, 0), (5, 0.9)) == [True, is_used]


def test_a_region_reports_the_nearest_point_of_its_outlines():
    add_region(SQUARE * 10, SQUARE * 2, width=1)
    picker = new_picker()
    assert from_above(picker, 0, 0) is None
    assert [from_above(picker, x, 0).spline for x in (3, 8)] == [1, 0]
    assert [*from_above(picker, 8, 1).point] == pytest.approx([10, 1, 0])


def test_an_open_spline_of_a_filled_curve_is_a_track():
    add_spline(add_region(SQUARE, width=2), [(5, 0), (9, 0)])
    assert hits_from_above((0, 0), (7, 0.9), (1.5, 0)) == [True, True, False]


def test_a_closed_curve_with_no_fill_is_a_track():
    add_region(SQUARE * 5, width=1).data.fill_mode = "NONE"
    assert hits_from_above((0, 0), (5.4, 0)) == [False, True]


def test_text_is_its_letters():
    text = add_object("Text", bpy.data.curves.new("Text", "FONT"))
    text.data.body = "O"
    drawn = drawn_points(text)
    (left, _, _), (x, y, _) = drawn.min(axis=0), (drawn.min(axis=0) + drawn.max(axis=0)) / 2
    assert hits_from_above((x, y), (left + 0.04, y)) == [False, True]
    assert from_above(new_picker(), left + 0.02, y).point.x == pytest.approx(left, abs=0.002)


def test_a_bare_line_is_hit_within_a_centimetre_or_the_rays_reach():
    add_curve(LINE)
    assert hits_from_above((5, 0.009), (5, 0.011)) == [True, False]
    assert hits_from_above((5, 0.4), (5, 0.6), radius=0.5) == [True, False]
    assert hits_from_above((5, 0.9), (5, 1.1), spread=0.01) == [True, False]


@pytest.mark.parametrize("ray", [((-9, 0.8, 0.05), (1, 0, 0)), ((5, -10, 0.05), (0, 1, 0))])
def test_a_ribbon_seen_edge_on_is_hit_within_reach(ray):
    add_curve(LINE, width=2)
    assert new_picker().cast(*ray) is None
    assert new_picker().cast(*ray, radius=0.1).distance == pytest.approx(9)


def test_stacked_curves_come_nearest_first():
    for height in (1, 3, 2.999, -200, 200):
        add_curve(LINE, width=2).location.z = height
    hits = new_picker().cast_all((5, 0.5, 100), DOWN, radius=0.1)
    assert [hit.distance for hit in hits] == pytest.approx([97, 97.001, 99, 300])


@pytest.mark.parametrize("bevel", [0, 0.01])
def test_a_thin_curve_comes_before_the_region_it_lies_on(bevel):
    region, line = add_region(SQUARE * 20), add_curve(LINE, bevel_depth=bevel)
    picker = new_picker()
    assert [from_above(picker, 5, y, radius=0.2).object for y in (0.15, 0.3)] == [line, region]


def test_of_two_lines_within_reach_the_one_under_the_ray_wins():
    near, far = add_curve(LINE), add_curve(LINE)
    near.location.y = -0.2
    assert new_picker().cast((5, -10, 10), (0, 1, -1), radius=0.3).object == far

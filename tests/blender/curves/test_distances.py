"""Places by distance, and what they say about the track."""

import math

import bpy
import numpy as np
import pytest

from brushwork.api import import_map
from brushwork.blender.ui.picking.readouts import length_text, typed_length
from support import SAMPLES
from support.curves import (
    add_curve,
    add_helix,
    add_instancer,
    add_quarter_circle,
    add_spline,
    from_above,
    new_picker,
)


@pytest.mark.parametrize("kind", ["BEZIER", "NURBS", "POLY"])
@pytest.mark.parametrize("scale", [(1, 1, 1), (-2, 0.5, 1)])
def test_a_place_by_distance_is_where_a_ray_finds_that_distance(kind, scale):
    curve = add_helix(kind, turns=0.9, width=1)
    curve.scale, curve.location = scale, (100, -40, 3)
    picker = new_picker()
    length = picker.at(curve, 0).length
    for along in np.linspace(0, length, 23)[1:-1]:
        hit = picker.at(curve, along)
        found = picker.cast(hit.point + hit.up, -hit.up, radius=0.05)
        assert (hit.along, found.along) == pytest.approx((along, along), abs=2e-3)


def test_a_place_by_distance_has_every_field():
    curve = add_curve([(0, 9), (1, 9)])
    add_spline(curve, [(0, 0), (4, 0), (4, 0), (10, 0)])
    hit = new_picker().at(curve, 7, spline=1, offset=2)
    assert (hit.object, hit.instancer, hit.spline, hit.segment) == (curve, None, 1, 2)
    assert (hit.t, hit.along, hit.length, hit.offset) == pytest.approx((0.5, 7, 10, 2))
    assert [*hit.point, *hit.location, *hit.up] == pytest.approx([7, 0, 0, 7, 2, 0, 0, 0, 1])
    ends = [new_picker().at(curve, along, 1) for along in (0, 4, 10, 10.0001)]
    assert [(end.point.x, end.tangent.x) for end in ends] == [(0, 1), (4, 1), (10, 1), (10, 1)]


def test_a_closed_spline_goes_round():
    curve = add_curve([(0, 0), (10, 0), (10, 10), (0, 10)], spline={"use_cyclic_u": True})
    hits = [new_picker().at(curve, along) for along in (45, -5)]
    assert [n for hit in hits for n in (hit.along, *hit.point.xy)] == pytest.approx(
        [5, 5, 0, 35, 0, 5]
    )


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ((11,), "from 0 to 10"),
        ((-1,), "from 0"),
        ((math.nan,), "finite"),
        ((1, 1), "no spline 1"),
        ((1, -1), "no spline"),
    ],
)
def test_a_place_that_is_not_there_is_refused(given, cause):
    curve = add_curve([(0, 0), (10, 0)])
    with pytest.raises(ValueError, match=cause):
        new_picker().at(curve, *given)


def test_a_place_on_an_instance():
    curve, hidden = add_curve([(0, 0), (10, 0)]), add_curve([(0, 0), (10, 0)])
    first = add_instancer("First", curve)
    bpy.context.scene.collection.objects.link(second := first.copy())
    second.location.y = 7
    hidden.hide_set(True)
    assert new_picker().at(curve, 3, instancer=second).point[:] == (3, 7, 0)
    with pytest.raises(ValueError, match="not a curve that this picker has seen"):
        new_picker().at(hidden, 3)


def test_a_bezier_arc_has_its_radius():
    arc = add_quarter_circle(500)
    assert new_picker().at(arc, 300).radius == pytest.approx(500, rel=0.01)


@pytest.mark.parametrize("kind", ["NURBS", "POLY"])
def test_a_helix_reads_as_it_was_built(kind):
    add_helix(kind, turns=1, count=200, width=2, spline={"tilt": -0.1}).scale = (3, 3, 3)
    hit = from_above(new_picker(), -30, 0.5)
    assert math.degrees(hit.direction) == pytest.approx(180, abs=2)
    assert (hit.gradient, hit.radius, hit.curvature) == pytest.approx(
        (0.6 / np.pi, 30, 1 / 30), rel=0.01
    )
    assert hit.bank == pytest.approx(-0.1)


def test_a_straight_has_no_radius_and_a_right_bend_a_negative_curvature():
    straight = add_curve([(0, 0), (30, 40), (60, 80)], "BEZIER")
    corner = add_curve([(0, 0), (9, 0), (9, 9), (0, 9)])
    bend = add_curve([(0, 0), (10, 4), (20, 0)], "BEZIER")
    picker = new_picker()
    assert [picker.at(straight, 20).radius, picker.at(corner, 12).radius] == [math.inf] * 2
    assert picker.at(straight, 20).direction == pytest.approx(math.atan2(3, 4))
    assert picker.at(bend, 9).curvature < 0
    assert (picker.at(bend, 9).map_along, picker.at(bend, 9).corner) == (None, None)


def test_an_imported_path_tells_map_units_and_its_corners():
    import_map(SAMPLES / "station.map", scale=0.05)
    (path,) = (each for each in bpy.context.scene.objects if each.type == "CURVE")
    picker = new_picker()
    first_leg = (path.data.splines[0].points[1].co - path.data.splines[0].points[0].co).length
    hits = [picker.at(path, fraction * first_leg) for fraction in (0.25, 0.75)]
    assert [hit.corner for hit in hits] == ["track1", "track2"]
    assert hits[0].map_along == pytest.approx(hits[0].along * 20)


@pytest.mark.parametrize(
    ("system", "unit", "scale", "text", "twelve"),
    [
        ("METRIC", "METERS", 1, "1234.5 m", 12),
        ("METRIC", "KILOMETERS", 1, "1.2345 km", 12000),
        ("METRIC", "MILLIMETERS", 0.001, "1234.5 mm", 12),
        ("IMPERIAL", "FEET", 1, "4050.197 ft", 3.6576),
        ("METRIC", "ADAPTIVE", 1, "1.2345 km", 12),
        ("NONE", None, 1, "1234.500", 12),
    ],
)
def test_lengths_are_read_and_typed_in_the_scenes_unit(system, unit, scale, text, twelve):
    scene = bpy.context.scene
    scene.unit_settings.system, scene.unit_settings.scale_length = system, scale
    if unit:
        scene.unit_settings.length_unit = unit
    assert length_text(scene, 1234.5) == text
    assert typed_length(scene, "12") == typed_length(scene, "12,0") == pytest.approx(twelve)
    assert typed_length(scene, "5+7") == typed_length(scene, "24/2") == pytest.approx(twelve)
    assert typed_length(scene, "3yd" if system == "IMPERIAL" else "274.32cm") == pytest.approx(
        2.7432 / scale
    )
    assert [typed_length(scene, bad) for bad in ("-", "1..", "4 sleepers")] == [None] * 3

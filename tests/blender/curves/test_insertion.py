"""Adding a control point where a curve is hit."""

import bpy
import numpy as np
import pytest
from mathutils import Matrix

from brushwork.blender.curves.scene import SceneCurves
from brushwork.blender.curves.spline_edits import insert_point
from brushwork.core.geometry.rays import checked_ray
from brushwork.core.problems import BrushworkError
from support.curves import (
    DOWN,
    add_curve,
    add_object,
    add_spline,
    bezier_points,
    from_above,
    new_picker,
)

BENDS = [(0, 0, 0), (6, 4, 1), (12, -2, 2), (18, 6, 0), (5, 14, 0)]


def insert_at(x, y):
    curves = SceneCurves()
    curves.update(bpy.context.evaluated_depsgraph_get())
    instance, hit = next(curves.hits(checked_ray((x, y, 100), DOWN, radius=0.5)))
    insert_point(instance, hit)
    return hit


@pytest.mark.parametrize("left", ["AUTO", "VECTOR", "ALIGNED", "FREE"])
@pytest.mark.parametrize("right", ["AUTO", "VECTOR", "ALIGNED", "FREE"])
@pytest.mark.parametrize(("cyclic", "segment"), [(False, 0), (False, 2), (True, 4)])
def test_inserting_a_point_leaves_a_beziers_shape_unchanged(left, right, cyclic, segment):
    spline = add_curve(BENDS, "BEZIER", spline={"use_cyclic_u": cyclic}).data.splines[0]
    for point in spline.bezier_points:
        point.handle_left_type, point.handle_right_type = left, right
    t = np.linspace(0, 1, 9)
    before = [bezier_points(spline, index, t) for index in range(4 + cyclic)]
    hit = insert_at(*bezier_points(spline, segment, 0.3)[:2])
    # Any edit makes Blender work out the handles anew.
    spline.bezier_points[0].co = spline.bezier_points[0].co

    assert len(spline.bezier_points) == 6
    assert [*spline.bezier_points[segment + 1].co] == pytest.approx([*hit.point], abs=1e-5)
    picker = new_picker()
    for point in np.concatenate(before):
        found = picker.cast(point + np.array([0, 0, 0.5]), DOWN, radius=0.5)
        assert found.length == pytest.approx(hit.length, abs=1e-4)
    for index, points in enumerate(before):
        if index != segment:
            assert bezier_points(spline, index + (index > segment), t) == pytest.approx(
                points, abs=1e-4
            )


def test_an_inserted_poly_point_blends_its_neighbours():
    curve = add_curve([(0, 0), (8, 0), (8, 8)], spline={"radius": [1, 5, 2], "tilt": [0, 1, 0]})
    curve.scale.x = 2
    insert_at(4, 0)
    points = [(*point.co[:2], point.radius, point.tilt) for point in curve.data.splines[0].points]
    assert np.array(points) == pytest.approx(
        np.array([(0, 0, 1, 0), (2, 0, 2, 0.25), (8, 0, 5, 1), (8, 8, 2, 0)])
    )


def test_a_nurbs_gains_a_point_on_its_control_polygon():
    curve = add_curve([(0, 0), (9, 0), (18, 0), (27, 0)], "NURBS", spline={"use_endpoint_u": True})
    insert_at(12, 0)
    assert [point.co.x for point in curve.data.splines[0].points] == pytest.approx(
        [0, 9, 12, 18, 27]
    )
    assert from_above(new_picker(), 26, 0).length == pytest.approx(27)


def add_hook(curve, indices):
    hook = curve.modifiers.new("Hook", "HOOK")
    hook.object, hook.matrix_inverse = add_object("Hook", None), Matrix()
    hook.vertex_indices_set(indices)
    return hook


def test_a_hook_stays_on_its_point():
    curve = add_curve([(0, 9), (8, 9)])
    add_spline(curve, [(0, 0), (8, 0)], "BEZIER")
    hook = add_hook(curve, [1, 2, 3, 4, 5, 6, 7])
    insert_at(4, 0)
    assert list(hook.vertex_indices) == [1, 2, 3, 4, 8, 9, 10]


@pytest.mark.parametrize(
    ("change", "x", "cause"),
    [
        (lambda curve: None, 8, "already has a point"),
        (lambda curve: curve.shape_key_add(), 4, "shape keys"),
        (lambda curve: curve.data.splines[0].points[1].keyframe_insert("co"), 4, "animated"),
        (lambda curve: setattr(add_hook(curve, [1]).object, "location", (5, 0, 0)), 4, "modifier"),
    ],
)
def test_an_insertion_that_would_do_harm_is_refused(change, x, cause):
    curve = add_curve([(0, 0), (8, 0)])
    change(curve)
    with pytest.raises(BrushworkError, match=cause):
        insert_at(x, 0)
    assert len(curve.data.splines[0].points) == 2

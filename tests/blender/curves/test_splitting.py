"""Splitting a spline, and keeping hooks and vertex children on their points through an edit."""

import bpy
import numpy as np
import pytest
from mathutils import Matrix

from support.curves import (
    activate,
    add_curve,
    add_helix,
    add_object,
    add_sleepers,
    add_spline,
    degrees_between,
    new_picker,
    world_matrix,
)
from support.nodes import Tree

BENDS = [(0, 0, 0), (6, 4, 1), (12, -2, 2), (18, 6, 0), (5, 14, 0)]
SPLINES = [
    ("BEZIER", {}),
    ("BEZIER", {"handles": "VECTOR"}),
    ("POLY", {}),
    ("NURBS", {}),
    ("NURBS", {"order_u": 3, "use_endpoint_u": True}),
    ("NURBS", {"order_u": 5}),
    ("NURBS", {"order_u": 2}),
]


def places(curve, alongs, spline=0):
    picker = new_picker()
    return [picker.at(curve, along, spline) for along in alongs]


@pytest.mark.parametrize("where", ["inside", "on a point"])
@pytest.mark.parametrize("cyclic", [False, True])
@pytest.mark.parametrize(("kind", "settings"), SPLINES)
def test_a_split_keeps_the_shape(kind, settings, cyclic, where):
    points = [(*point, 1 + index % 2) for index, point in enumerate([*BENDS, (-3, 9, 1)])]
    curve = add_curve(
        points, kind, width=1, spline={"use_cyclic_u": cyclic, "tilt": 0.2} | settings
    )
    for _ in range(3):
        curve.data.materials.append(None)
    add_spline(curve, [(0, 30), (5, 32), (9, 30)], "BEZIER", resolution_u=3, material_index=2)
    (start,), (other,) = places(curve, [0]), places(curve, [4], 1)
    cut, alongs = 0.37 * start.length, np.linspace(0.01, 0.99, 40) * start.length
    if where == "on a point":
        cut = new_picker()._curves.instances[0].spline(0).distances[1]
    before = places(curve, alongs)
    bpy.ops.object.split_curve(curve=curve.name, along=cut)
    for spline in curve.data.splines:
        for point in spline.bezier_points[:1]:
            point.co = point.co  # Any edit makes Blender work out the handles anew.

    assert len(curve.data.splines) == 3 - cyclic
    assert not curve.data.splines[0].use_cyclic_u
    for along, old in zip(alongs, before, strict=True):
        spline = 0 if cyclic or along < cut else 2
        (new,) = places(
            curve, [(along - cut) % start.length if cyclic or spline else along], spline
        )
        assert (new.point - old.point).length < 1e-3
        assert degrees_between(new.up, old.up) < 0.1
    assert (places(curve, [4], 1)[0].point - other.point).length < 1e-5
    assert (curve.data.splines[1].resolution_u, curve.data.splines[1].material_index) == (3, 2)


@pytest.mark.parametrize("kind", ["BEZIER", "NURBS"])
def test_a_split_keeps_the_twist(kind):
    curve = add_helix(kind, bevel_depth=0.2)
    before = places(curve, range(51, 100, 4))
    bpy.ops.object.split_curve(curve=curve.name, along=50)
    for new, old in zip(places(curve, range(1, 50, 4), 1), before, strict=True):
        assert degrees_between(new.up, old.up) < 0.5


def test_an_end_cannot_be_split_and_a_split_tells_what_it_moves():
    track = add_curve([(0, 0), (8, 0)])
    add_sleepers(track)
    with pytest.raises(RuntimeError, match="already ends there"):
        bpy.ops.object.split_curve(curve=track.name, along=8)
    bpy.ops.object.split_curve(curve=track.name, along=3)
    assert "Sleepers" in bpy.context.window_manager.curve_picker.message


def add_children(curve, count):
    children = [add_object("Child", None) for _ in range(count + 1)]
    for index, child in enumerate(children):
        child.parent, child.parent_type = curve, "VERTEX" if index < count else "VERTEX_3"
        child.parent_vertices = (index, 0, 0) if index < count else (1, 4, count - 1)
    return children


def insert_in_edit_mode(**place):
    activate(bpy.data.objects[place["curve"]])
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.object.insert_curve_point(**place)
    bpy.ops.object.mode_set(mode="OBJECT")


@pytest.mark.parametrize("along", [3, 30, 55])
@pytest.mark.parametrize("cyclic", [False, True])
@pytest.mark.parametrize("kind", ["BEZIER", "POLY"])
@pytest.mark.parametrize(
    "edit",
    [
        lambda **place: bpy.ops.object.insert_curve_point(**place),
        lambda **place: bpy.ops.object.split_curve(**place),
        insert_in_edit_mode,
    ],
    ids=["insert", "split", "insert in Edit Mode"],
)
def test_children_and_hooks_stay_on_their_points(edit, kind, cyclic, along):
    curve = add_curve([(0, 30), (5, 32)], "BEZIER")
    add_spline(curve, np.multiply(BENDS, 1 if cyclic else 1.5), kind, use_cyclic_u=cyclic)
    add_spline(curve, [(0, 40), (5, 42)])
    children, hook = add_children(curve, 9), curve.modifiers.new("Hook", "HOOK")
    hook.object, hook.matrix_inverse = add_object("Hook", None), Matrix()
    hook.vertex_indices_set([6 + (10 if kind == "BEZIER" else 3)])

    def state():
        hook.object.location.z = 100
        found = [world_matrix(child).translation[:] for child in children]
        hook.object.location.z = 0
        return np.array(found)

    before, length = state(), places(curve, [0], 1)[0].length
    edit(curve=curve.name, spline=1, along=min(along, length - 2))
    assert sum(spline.point_count_u for spline in curve.data.splines) > 9
    assert state() == pytest.approx(before, abs=1e-4)
    assert before[5, 2] == pytest.approx(100)


@pytest.mark.parametrize("along", [3, 55])
@pytest.mark.parametrize("kind", ["BEZIER", "POLY"])
def test_an_insertion_in_edit_mode_keeps_the_shape(kind, along):
    curve = add_curve(BENDS, kind, spline={"use_cyclic_u": True})
    before = places(curve, range(0, 55, 3))
    insert_in_edit_mode(curve=curve.name, along=along)
    assert curve.data.splines[0].point_count_u == 6
    for new, old in zip(places(curve, range(0, 55, 3)), before, strict=True):
        assert (new.point - old.point).length < 1e-4


def test_a_hook_stays_on_its_point_in_edit_mode():
    curve = add_curve(BENDS, "BEZIER")
    curve.modifiers.new("Hook", "HOOK").vertex_indices_set([1, 9, 10, 11])
    insert_in_edit_mode(curve=curve.name, along=12)
    assert list(curve.modifiers[0].vertex_indices) == [1, 12, 13, 14]


def test_a_curve_that_nodes_resample_still_takes_a_point():
    curve = add_curve(BENDS, "BEZIER")
    tree = Tree(curve)
    tree.output(tree.add("ResampleCurve", tree.given, Count=300))
    (hit,) = places(curve, [12])
    bpy.ops.object.insert_curve_point(curve=curve.name, along=12)
    assert (curve.data.splines[0].bezier_points[2].co - hit.point).length < 0.02

"""The picker in whole scenes: parents, instances, animation, modifiers and change."""

import math

import bpy
import pytest
from mathutils import Matrix

from brushwork.blender.curves import collider_cache
from brushwork.blender.curves import picker as curve_picker
from brushwork.blender.curves.watcher import CurveWatcher
from support.curves import (
    add_curve,
    add_object,
    add_spline,
    as_curves_object,
    from_above,
    new_picker,
)
from support.nodes import Tree

LINE = [(0, 0, 0), (10, 0, 0)]


@pytest.fixture
def rebuilt(monkeypatch):
    """How many shapes each update builds."""
    counts, build = [], collider_cache.build_colliders
    monkeypatch.setattr(
        collider_cache,
        "build_colliders",
        lambda sources: counts.append(len(sources)) or build(sources),
    )
    return counts


def test_a_parent_moves_and_stretches_a_track():
    curve = add_curve(LINE, width=2)
    curve.parent = add_object("Parent", None)
    curve.parent.location, curve.parent.scale = (0, 20, 0), (-2, 3, 1)
    hit = from_above(new_picker(), -4, 22.9)
    assert (hit.along, hit.length, hit.offset) == pytest.approx((4, 20, -2.9))


@pytest.mark.parametrize("size", [{"width": 2}, {"bevel_depth": 1}])
@pytest.mark.parametrize("convert", [lambda curve: curve, as_curves_object])
def test_each_instance_of_a_collection_is_hit(size, convert):
    curve, kit = convert(add_curve(LINE, **size)), bpy.data.collections.new("Kit")
    bpy.context.scene.collection.objects.unlink(curve)
    kit.objects.link(curve)
    instancers = [add_object("Instancer", None) for _ in range(2)]
    for index, instancer in enumerate(instancers, 1):
        instancer.instance_type, instancer.instance_collection = "COLLECTION", kit
        instancer.location.y, instancer.scale.x = 10 * index, index
    picker = new_picker()
    assert from_above(picker, 5, 0) is None
    for index, instancer in enumerate(instancers, 1):
        (hit,) = picker.cast_all((5, 10 * index, 9), (0, 0, -1))
        assert (hit.object, hit.instancer, hit.length) == (
            curve,
            instancer,
            pytest.approx(10 * index),
        )


def add_two_points():
    mesh = bpy.data.meshes.new("Points")
    mesh.from_pydata([(0, 10, 0), (0, 20, 0)], [], [])
    return add_object("Points", mesh)


def instance_on_vertices(curve, points):
    curve.parent, points.instance_type = points, "VERTS"


def instance_with_nodes(curve, points):
    tree = Tree(points)
    source = tree.fetch(curve, As_Instance=True)
    tree.output(tree.add("InstanceOnPoints", tree.given, Instance=source))


@pytest.mark.parametrize("instance", [instance_on_vertices, instance_with_nodes])
def test_each_instance_on_points_is_hit(instance):
    curve, points = add_curve(LINE, width=2), add_two_points()
    instance(curve, points)
    hits = [from_above(new_picker(), 3, y) for y in (10.5, 20.5)]
    assert [(hit.object, hit.instancer) for hit in hits] == [(curve, points)] * 2


def test_a_hidden_curve_is_not_hit():
    add_curve(LINE, width=2).hide_set(True)
    add_curve(LINE, width=2).hide_viewport = True
    assert from_above(new_picker(), 5, 0) is None


def hook_last_point(curve):
    hook = curve.modifiers.new("Hook", "HOOK")
    hook.object, hook.matrix_inverse = add_object("Hook", None), Matrix()
    hook.vertex_indices_set([1])
    return hook.object, "location", 0, (0, 10)


def key_last_point(curve):
    curve.shape_key_add()
    key = curve.shape_key_add()
    key.data[1].co.x = 20
    return key, "value", -1, (0, 1)


@pytest.mark.parametrize(
    "rig",
    [
        hook_last_point,
        key_last_point,
        lambda curve: (curve.data.splines[0].points[1], "co", 0, (10, 20)),
        lambda curve: (curve, "scale", 0, (1, 2)),
    ],
)
def test_the_colliders_follow_an_animation(rig):
    owner, name, index, values = rig(add_curve(LINE, width=2))
    for frame, value in zip((1, 9), values, strict=True):
        if index < 0:
            setattr(owner, name, value)
        else:
            getattr(owner, name)[index] = value
        owner.keyframe_insert(name, index=index, frame=frame)
    watcher = CurveWatcher()
    watcher.start()
    for frame, length in ((1, 10), (9, 20), (5, 15)):
        bpy.context.scene.frame_set(frame)
        assert from_above(new_picker(), 5, 0.5).length == pytest.approx(length)
        assert lengths_at(watcher, 5, 0.5) == pytest.approx([length])
    watcher.stop()


def lengths_at(watcher, x, y):
    ray = curve_picker.checked_ray((x, y, 100), (0, 0, -1))
    return [hit.length for _, hit in watcher.curves(bpy.context).hits(ray)]


def test_a_track_follows_a_modifier_that_moves_its_line():
    curve = add_curve([(2, 0), (10, 0)], width=2)
    add_spline(curve, [(2, 5), (9, 5), (9, 9)], use_cyclic_u=True)
    curve.modifiers.new("Mirror", "MIRROR")
    picker = new_picker()
    assert from_above(picker, -5, 0.9).length == pytest.approx(8)
    assert from_above(picker, -5, 5.5).length == pytest.approx(11 + math.hypot(7, 4))


@pytest.mark.parametrize("convert", [lambda curve: curve, as_curves_object])
def test_a_track_follows_geometry_nodes(convert):
    tree = Tree(convert(add_curve(LINE, width=2)))
    tree.output(tree.add("Transform", tree.given, Translation=(0, 5, 0)))
    picker = new_picker()
    assert from_above(picker, 3, 0) is None
    assert from_above(picker, 3, 5.9).along == pytest.approx(3)


@pytest.mark.parametrize("convert", [lambda curve: curve, as_curves_object])
def test_a_curve_that_nodes_turn_into_a_tube_is_hit(convert):
    tree = Tree(convert(add_curve(LINE)))
    tree.output(tree.tube(tree.given, radius=1))
    hit = from_above(new_picker(), 3, 0)
    assert (hit.along, hit.distance) == pytest.approx((3, 99))


@pytest.mark.parametrize("kind", ["POLY", "BEZIER", "NURBS"])
@pytest.mark.parametrize("size", [{}, {"width": 2}, {"bevel_depth": 1}])
def test_curves_with_no_length_or_place_do_no_harm(kind, size):
    add_curve(**size)
    add_object("No Curves", bpy.data.hair_curves.new("No Curves"))
    add_object("No Text", bpy.data.curves.new("No Text", "FONT")).data.body = ""
    for cyclic in (False, True):
        add_curve([(5, 0)], kind, spline={"use_cyclic_u": cyclic}, **size)
        add_curve([(5, 0)] * 5, kind, spline={"use_cyclic_u": cyclic, "handles": "VECTOR"}, **size)
    add_curve([(0, 0), (math.nan, 0), (9, 0), (9, 9)], kind, **size)
    add_curve(LINE, **size).scale = (0, 0, 0)
    assert from_above(new_picker(), 5, 0, radius=9) is None

    good = add_curve([(5, 0)], kind, **size)
    add_spline(good, [(0, 0), (0, 0), (4, 0), (4, 0), (10, 0)])
    hit = from_above(new_picker(), 5, 0)
    assert (hit.object, hit.spline, hit.segment, hit.along) == (good, 1, 3, pytest.approx(5))


def test_a_deleted_curve_is_passed_over():
    lower, upper = add_curve(LINE, width=2), add_curve(LINE, width=2)
    upper.location.z = 1
    picker = new_picker()
    bpy.data.objects.remove(upper)
    assert from_above(picker, 5, 0).object == lower
    bpy.ops.wm.read_homefile(use_empty=True)
    assert from_above(picker, 5, 0) is None


def test_an_update_rebuilds_only_the_curves_that_changed(rebuilt):
    moved, edited, widened, _ = (add_curve(LINE, bevel_depth=0.1) for _ in range(4))
    picker = new_picker()
    moved.location.y = 20
    edited.data.splines[0].points[1].co.x = 30
    widened["track_width"] = 8
    picker.update(bpy.context.evaluated_depsgraph_get())
    assert rebuilt == [4, 2]
    found = [from_above(picker, *point).object for point in ((5, 20), (25, 0), (5, 3))]
    assert found == [moved, edited, widened]


def test_the_watcher_follows_edits_and_leaves_no_handler(rebuilt):
    handlers = list(bpy.app.handlers.depsgraph_update_post)
    first, second = add_curve(LINE, bevel_depth=0.1), add_curve(LINE, bevel_depth=0.1)
    watcher = CurveWatcher()
    watcher.start()
    assert lengths_at(watcher, 5, 0) == pytest.approx([10, 10])
    first.data.splines[0].points[1].co.x = 30
    assert lengths_at(watcher, 25, 0) == pytest.approx([30])
    bpy.data.objects.remove(first)
    assert lengths_at(watcher, 5, 0) == pytest.approx([10])
    second.hide_set(True)
    assert lengths_at(watcher, 5, 0) == []
    watcher.stop()
    assert rebuilt == [2, 1]
    assert list(bpy.app.handlers.depsgraph_update_post) == handlers

"""Builds curve objects, and reads what Blender draws for them."""

import bpy
import numpy as np

from brushwork.api import CurvePicker

DOWN = (0, 0, -1)
# The handle length, as a fraction of the radius, that makes a Bezier nearly a quarter circle.
QUARTER_HANDLE = 4 * (2**0.5 - 1) / 3


def add_object(name, data):
    added = bpy.data.objects.new(name, data)
    bpy.context.scene.collection.objects.link(added)
    return added


def add_curve(points=None, kind="POLY", *, name="Curve", width=None, spline=None, **settings):
    """A 3D curve with one spline. `settings` are the curve's, `spline` those of `add_spline`."""
    curve = add_object(name, bpy.data.curves.new(name, "CURVE"))
    for key, value in ({"dimensions": "3D"} | settings).items():
        setattr(curve.data, key, value)
    if points is not None:
        add_spline(curve, points, kind, **(spline or {}))
    if width is not None:
        curve["track_width"] = width
    return curve


def add_spline(curve, points, kind="POLY", *, handles="AUTO", radius=1.0, tilt=0.0, **settings):
    spline = curve.data.splines.new(kind)
    controls = spline.bezier_points if kind == "BEZIER" else spline.points
    controls.add(len(points) - 1)
    radii, tilts = np.broadcast_to(radius, len(points)), np.broadcast_to(tilt, len(points))
    for control, point, own_radius, own_tilt in zip(controls, points, radii, tilts, strict=True):
        # A point may leave out its height and its weight.
        control.co = [*point, *(0, 0, 0, 1)[len(point) :]][: len(control.co)]
        control.radius, control.tilt = own_radius, own_tilt
    for control in spline.bezier_points:
        control.handle_left_type = control.handle_right_type = handles
    for key, value in settings.items():
        setattr(spline, key, value)
    return spline


def add_region(*rings, **settings):
    """A filled 2D curve."""
    curve = add_curve(dimensions="2D", fill_mode="BOTH", **settings)
    for ring in rings:
        add_spline(curve, ring, use_cyclic_u=True)
    return curve


def add_quarter_circle(radius, **settings):
    """One Bezier segment, anticlockwise from the X axis to the Y axis."""
    ends, handle = [(radius, 0, 0), (0, radius, 0)], radius * QUARTER_HANDLE
    curve = add_curve(ends, "BEZIER", spline={"handles": "FREE"}, **settings)
    first, last = curve.data.splines[0].bezier_points
    first.handle_left, first.handle_right = (radius, -handle, 0), (radius, handle, 0)
    last.handle_left, last.handle_right = (handle, radius, 0), (-handle, radius, 0)
    return curve


def add_helix(kind="BEZIER", turns=2.0, count=17, **settings):
    """A helix of radius 10, climbing 12 in each turn."""
    angles = np.linspace(0, 2 * np.pi * turns, count)
    points = np.column_stack([10 * np.cos(angles), 10 * np.sin(angles), angles * 6 / np.pi])
    return add_curve(points, kind, **settings)


def as_curves_object(curve):
    curve.select_set(True)
    bpy.context.view_layer.objects.active = curve
    bpy.ops.object.convert(target="CURVES")
    return curve


def add_block(name, low, high):
    corners = [
        (x, y, z) for x in (low[0], high[0]) for y in (low[1], high[1]) for z in (low[2], high[2])
    ]
    faces = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
    block = add_object(name, bpy.data.meshes.new(name))
    block.data.from_pydata(corners, [], faces)
    return block


def add_sleepers(track, length=0.3, pitch=0.6, name="Sleepers"):
    """A block 2.6 wide, which Array and Curve modifiers lay all along a track."""
    sleepers = add_block(name, (0, -1.3, 0), (length, 1.3, 0.2))
    array = sleepers.modifiers.new("Array", "ARRAY")
    array.fit_type, array.curve = "FIT_CURVE", track
    array.relative_offset_displace[0] = pitch / length
    sleepers.modifiers.new("Curve", "CURVE").object = track
    return sleepers


def add_instancer(name, *members):
    """An empty that instances a new collection, into which these objects move."""
    kit, instancer = bpy.data.collections.new(name), add_object(name, None)
    for member in members:
        bpy.context.scene.collection.objects.unlink(member)
        kit.objects.link(member)
    instancer.instance_type, instancer.instance_collection = "COLLECTION", kit
    return instancer


def activate(target):
    bpy.context.view_layer.objects.active = target
    return target


def world_matrix(target):
    return target.evaluated_get(bpy.context.evaluated_depsgraph_get()).matrix_world.copy()


def degrees_between(first, second):
    first, second = np.array(first, np.float64), np.array(second, np.float64)
    return np.degrees(np.arctan2(np.linalg.norm(np.cross(first, second)), first @ second))


def new_picker():
    return CurvePicker(bpy.context.evaluated_depsgraph_get())


def from_above(picker, x, y, **widening):
    return picker.cast((x, y, 100), DOWN, **widening)


def drawn_points(curve):
    """The (n, 3) world positions of the vertices that Blender makes for a curve."""
    evaluated = curve.evaluated_get(bpy.context.evaluated_depsgraph_get())
    points = [evaluated.matrix_world @ vertex.co for vertex in evaluated.to_mesh().vertices]
    evaluated.to_mesh_clear()
    return np.array(points).reshape(-1, 3)


def bezier_points(spline, segment, t):
    """Points of a Bezier segment, by the textbook formula."""
    controls = spline.bezier_points
    head, tail = controls[segment], controls[(segment + 1) % len(controls)]
    t = np.asarray(t)[..., np.newaxis]
    weights = [(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3]
    corners = [head.co, head.handle_right, tail.handle_left, tail.co]
    return sum(weight * np.array(corner) for weight, corner in zip(weights, corners, strict=True))


def polyline_length(points):
    return np.linalg.norm(np.diff(points, axis=0), axis=1).sum()

"""Adds a control point to a curve where it was hit."""

from typing import Any

import bpy
import numpy as np

from ...core.arrays import Floats, lengths
from ...core.curves.splitting import split_bezier
from ...core.geometry.rays import nearest_shares
from ...core.problems import BrushworkError
from ..rna import animated_paths, read_array
from .splines import read_splines
from .picker import CurveHit, CurveInstance

# Nearer than this to the end of a segment, a new point would double the one that is there.
MIN_T = 1e-4

BLENDED = ("radius", "tilt", "weight_softbody")
HANDLE_TYPES = ("handle_left_type", "handle_right_type")
POINT_PROPERTIES = ("co", *BLENDED, "select", "hide")
BEZIER_PROPERTIES = (
    *("co", "handle_left", "handle_right", *HANDLE_TYPES, *BLENDED),
    *("select_control_point", "select_left_handle", "select_right_handle", "hide"),
)

Point = dict[str, Any]


def insert_point(instance: CurveInstance, hit: CurveHit) -> None:
    """A Bezier or poly spline keeps its shape. A NURBS keeps its control polygon."""
    curve = _editable_curve(instance, hit)
    spline = curve.splines[hit.spline]
    is_bezier = spline.type == "BEZIER"
    controls: Any = spline.bezier_points if is_bezier else spline.points
    names = BEZIER_PROPERTIES if is_bezier else POINT_PROPERTIES
    points = [{name: _copy(getattr(control, name)) for name in names} for control in controls]

    leg, t = hit.segment, hit.t
    if spline.type == "NURBS":
        leg, t = _nearest_leg(spline, instance.matrix, hit)
    if not MIN_T < t < 1 - MIN_T:
        raise BrushworkError(f"{hit.object.name} already has a point there")
    head, tail = points[leg], points[(leg + 1) % len(points)]
    new = head | {name: head[name] * (1 - t) + tail[name] * t for name in ("co", *BLENDED)}
    if is_bezier:
        _split(head, new, tail, t)
    points.insert(leg + 1, new)

    controls.add(1)
    _write(controls, points)
    before = sum(other.point_count_u * _hook_width(other) for other in curve.splines[: hit.spline])
    _shift_hooks(curve, before + (leg + 1) * _hook_width(spline), _hook_width(spline))
    curve.update_tag()


def _editable_curve(instance: CurveInstance, hit: CurveHit) -> bpy.types.Curve:
    name, curve = hit.object.name, hit.object.data
    if hit.object.type != "CURVE" or not isinstance(curve, bpy.types.Curve):
        raise BrushworkError(f"Convert {name} to a curve before inserting points")
    if not curve.is_editable:
        raise BrushworkError(f"{name} is linked from another file, and cannot be edited")
    if curve.shape_keys or any("points[" in path for path in animated_paths(curve)):
        raise BrushworkError(f"{name} has shape keys or animated points: subdivide it in Edit Mode")
    if instance.collider.geometry.splines != read_splines(curve):
        raise BrushworkError(f"A modifier moves the points of {name}: turn it off to insert one")
    spline = curve.splines[hit.spline]
    if spline.type == "NURBS" and spline.use_bezier_u:
        raise BrushworkError(
            f"{name} is a NURBS with Bezier knots, which one more point would break"
        )
    return curve


def _copy(value: Any) -> Any:
    return value if isinstance(value, str | float | bool) else np.array(value, np.float64)


def _nearest_leg(spline: bpy.types.Spline, matrix: Floats, hit: CurveHit) -> tuple[int, float]:
    """The leg of the control polygon that is nearest to the hit, of those that shape it there."""
    points = read_array(spline.points, "co", 4)[:, :3] @ matrix[:3, :3].T + matrix[:3, 3]
    legs = np.arange(len(points) - (not spline.use_cyclic_u))
    if not (spline.use_cyclic_u and spline.use_endpoint_u):
        legs = (hit.segment + np.arange(spline.order_u - 1)) % len(legs)
    heads, edges = (
        points[legs] - np.array(hit.point),
        points[(legs + 1) % len(points)] - points[legs],
    )
    shares = nearest_shares(heads, edges)
    best = lengths(heads + shares[:, np.newaxis] * edges).argmin()
    return int(legs[best]), float(shares[best])


def _split(head: Point, new: Point, tail: Point, t: float) -> None:
    """Give the three points the handles that leave a Bezier segment as it was."""
    controls = np.array([head["co"], head["handle_right"], tail["handle_left"], tail["co"]])
    parts = split_bezier(controls, t)
    head["handle_right"], new["handle_left"], new["co"] = parts[1:4]
    new["handle_right"], tail["handle_left"] = parts[4:6]
    is_straight = head["handle_right_type"] == tail["handle_left_type"] == "VECTOR"
    new["handle_left_type"] = new["handle_right_type"] = "VECTOR" if is_straight else "ALIGNED"
    # Automatic and vector handles depend on the neighbouring points, so Blender would move them.
    for point, inner in ((head, "handle_right_type"), (tail, "handle_left_type")):
        sides = [side for side in HANDLE_TYPES if point[side] == "AUTO"]
        point.update(dict.fromkeys(sides, "ALIGNED" if len(sides) == 2 else "FREE"))
        if point[inner] == "VECTOR" and not is_straight:
            point[inner] = "FREE"


def _write(controls: Any, points: list[Point]) -> None:
    """In bulk, because after each single change Blender moves the handles to suit."""
    for name in points[0]:
        values = [point[name] for point in points]
        if name in HANDLE_TYPES:
            items = controls[0].bl_rna.properties[name].enum_items
            values = [items[value].value for value in values]
        controls.foreach_set(name, np.ravel(values).tolist())


def _hook_width(spline: bpy.types.Spline) -> int:
    """A hook counts a Bezier point's two handles as points."""
    return 3 if spline.type == "BEZIER" else 1


def _shift_hooks(curve: bpy.types.Curve, first: int, count: int) -> None:
    """Keep hooks on their points, after `count` were put in at `first`."""
    for user in bpy.data.objects:
        for hook in user.modifiers if user.data == curve else ():
            if isinstance(hook, bpy.types.HookModifier):
                indices = [index + count * (index >= first) for index in hook.vertex_indices]
                hook.vertex_indices_set(indices)

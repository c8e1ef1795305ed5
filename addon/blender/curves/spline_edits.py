"""Inserts a control point into a spline, or splits the spline, at a hit, keeping its shape."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy
import numpy as np
from bpy.types import Curve, Object, Spline

from ...core.arrays import Floats
from ...core.curves.beziers import tilts_towards
from ...core.curves.nearest import nearest_on_lines
from ...core.curves.segments import POSITION, RADIUS, TILT, WEIGHT, split_bezier, split_nurbs
from ...core.curves.splines import SplineType, without_invalid_nurbs
from ...core.curves.world_curves import WorldSpline, location_at
from ...core.geometry.rotations import transformed
from ...core.problems import BrushworkError
from ..rna import read_array, set_attributes
from .control_points import (
    BLENDED,
    Address,
    Attachments,
    Point,
    fix_handles,
    parameter_to_edit,
    read_points,
    select_points,
    stored_curve,
    write_points,
)
from .hits import CurveHit, CurveInstance
from .properties import FOLLOWS, track_width
from .splines import controls_of, curve_data

# A new point whose `t` is within this of 0 or 1 would duplicate an existing control point.
MIN_T = 1e-4
# A smaller change of tilt than this, in radians, is only rounding.
MIN_TILT = 1e-5
# The settings to copy to a rebuilt spline, ordered so that a later one cannot reset an earlier.
SPLINE_SETTINGS = (
    *("use_cyclic_u", "order_u", "use_endpoint_u", "use_bezier_u", "resolution_u"),
    *("tilt_interpolation", "radius_interpolation", "use_smooth", "material_index"),
)


def insert_point(instance: CurveInstance, hit: CurveHit) -> None:
    """Add a point at a hit. A Bezier or poly spline keeps its shape; a NURBS changes a little."""
    stored, parameter = parameter_to_edit(instance, hit)
    curve = curve_data(hit.object)
    spline, (edge, t) = curve.splines[stored.index], stored.segment_at(parameter)
    if spline.type == "NURBS":
        if spline.use_bezier_u:
            raise BrushworkError(
                f"{hit.object.name} is a NURBS with Bezier knots, which one more point would break"
            )
        edge, t = _nearest_control_edge(spline, instance.matrix, edge, np.array(hit.point))
    if not MIN_T < t < 1 - MIN_T:
        raise BrushworkError(f"{hit.object.name} already has a point there")
    points = _with_point(read_points(spline), edge, t)
    if curve.is_editmode and not Attachments(curve).children:
        _insert_in_edit_mode(curve, stored.index, edge, points)
        return
    is_editing = curve.is_editmode
    with _in_object_mode(curve):
        attachments = Attachments(curve)
        write_points(curve.splines[stored.index], points)
        attachments.follow(lambda at: (at[0], at[1] + (at[0] == stored.index and at[1] > edge)))
    if is_editing:
        select_points(curve, stored.index, {edge + 1})


@contextmanager
def _in_object_mode(curve: Curve) -> Iterator[None]:
    """Switch to Object Mode for the duration of the block.

    Edit Mode misnumbers the parent vertices of vertex children, and cannot undo changes to them.
    """
    if not curve.is_editmode:
        yield
        return
    bpy.ops.object.mode_set(mode="OBJECT")
    bpy.ops.ed.undo_push(message="Before Insert Point")
    yield
    # Creating a data-block makes Edit Mode's next undo step store the whole file.
    bpy.data.texts.remove(bpy.data.texts.new("undo"))
    bpy.ops.object.mode_set(mode="EDIT")


def _with_point(points: list[Point], edge: int, t: float) -> list[Point]:
    """Return the points with a new one at `t` along `edge`, and adjust the Bezier handles."""
    head, tail = points[edge], points[(edge + 1) % len(points)]
    new = head | {name: head[name] * (1 - t) + tail[name] * t for name in ("co", *BLENDED)}
    if "handle_left" in head:
        _split_handles(head, new, tail, t)
    return [*points[: edge + 1], new, *points[edge + 1 :]]


def _insert_in_edit_mode(curve: Curve, index: int, edge: int, points: list[Point]) -> None:
    """Insert by Subdivide, since only Blender's operators keep Edit Mode's point indices valid."""
    count = len(points) - 1
    if count == 2 and curve.splines[index].use_cyclic_u:
        raise BrushworkError("Use Object Mode to add a point to a closed spline of two points")
    if points[edge]["hide"] or points[(edge + 2) % len(points)]["hide"]:
        raise BrushworkError("The points there are hidden")
    select_points(curve, index, {edge, (edge + 1) % count})
    bpy.ops.curve.subdivide(number_cuts=1)
    write_points(curve.splines[index], points)
    select_points(curve, index, {edge + 1})


def _nearest_control_edge(
    spline: Spline, matrix: Floats, segment: int, point: Floats
) -> tuple[int, float]:
    """Return the control polygon's edge nearest to `point`, and the fraction along that edge.

    Only the edges that influence the NURBS `segment` are considered.
    """
    points = transformed(matrix, read_array(spline.points, "co", 4)[:, :3])
    edges = np.arange(len(points) - (not spline.use_cyclic_u))
    if not (spline.use_cyclic_u and spline.use_endpoint_u):
        edges = (segment + np.arange(spline.order_u - 1)) % len(edges)
    vectors = points[(edges + 1) % len(points)] - points[edges]
    best, fraction = nearest_on_lines(points[edges] - point, vectors)
    return int(edges[best]), fraction


def _split_handles(head: Point, new: Point, tail: Point, t: float) -> None:
    """Set the handles of `head`, `new` and `tail` so that the split segment keeps its shape."""
    controls = np.array([head["co"], head["handle_right"], tail["handle_left"], tail["co"]])
    parts = split_bezier(controls, t)
    head["handle_right"], new["handle_left"], new["co"] = parts[1:4]
    new["handle_right"], tail["handle_left"] = parts[4:6]
    is_straight = head["handle_right_type"] == tail["handle_left_type"] == "VECTOR"
    new["handle_left_type"] = new["handle_right_type"] = "VECTOR" if is_straight else "ALIGNED"
    for point, inner in ((head, "handle_right_type"), (tail, "handle_left_type")):
        fix_handles(point)
        # Make a vector handle free, or Blender would turn it to aim at the new point.
        if point[inner] == "VECTOR" and not is_straight:
            point[inner] = "FREE"


def split_spline(instance: CurveInstance, hit: CurveHit) -> str | None:
    """Cut a spline at a hit; the far part becomes the last spline. Return a warning, if any."""
    stored, parameter = parameter_to_edit(instance, hit)
    curve = curve_data(hit.object)
    index, name = stored.index, hit.object.name
    parameter = round(parameter) if abs(parameter - round(parameter)) < MIN_T else parameter
    if not stored.cyclic and not 0 < parameter < len(stored.local):
        raise BrushworkError(f"{name} already ends there")
    segment, t = stored.segment_at(parameter % len(stored.local))
    attachments, spline = Attachments(curve), curve.splines[index]
    settings, points = _settings(spline), read_points(spline)
    before = stored_curve(curve, np.eye(4)).spline(index)

    # Blender draws a NURBS that has too few points for its knots as a poly spline.
    kinds = without_invalid_nurbs(stored.collider.geometry.splines).settings["kind"]
    if kinds[index] == SplineType.NURBS:
        if attachments.are_on(index):
            raise BrushworkError(f"{name} is a NURBS with hooks or children, so cannot be split")
        settings |= {"use_endpoint_u": True, "use_bezier_u": True}
        head, tail = _nurbs_parts(stored, segment, t, spline.order_u, points[0])
    else:
        head, tail = _point_parts(points, segment, t, stored.cyclic)
    parts = [tail + head[1:]] if stored.cyclic else [head, tail]
    _replace_spline(curve, index, settings | {"use_cyclic_u": False}, parts)

    def moved(address: Address) -> Address:
        spline, point = address
        if spline != index or (point <= segment and not stored.cyclic):
            return address
        after = (point - segment) % len(points) or (len(points) if t else 0)
        return (index if stored.cyclic else len(curve.splines) - 1), after

    attachments.follow(moved)
    if not track_width(hit.object):
        _keep_bank(curve, index if stored.cyclic else len(curve.splines) - 1, before, segment + t)
    if index == 0 and (followers := _followers(hit.object)):
        return f"These use only the first spline of {name}, and moved: {', '.join(followers)}"
    return None


def _followers(curve: Object) -> list[str]:
    objects: Any = bpy.data.objects
    return [
        user.name
        for user in objects
        if any(each.type == "CURVE" and each.object == curve for each in user.modifiers)
        or any(each.type == "FOLLOW_PATH" and each.target == curve for each in user.constraints)
        if not user.get(FOLLOWS)  # A ride goes on across the cut.
    ]


def _point_parts(
    points: list[Point], segment: int, t: float, cyclic: bool
) -> tuple[list[Point], list[Point]]:
    """Return the control points before and after the cut. Both lists include the cut point.

    For a closed spline, the second list ends with the spline's first point.
    """
    points, cut = (_with_point(points, segment, t), segment + 1) if t else (points, segment)
    if "handle_left" in points[cut]:
        fix_handles(points[cut])
    return points[: cut + 1], points[cut:] + points[:cyclic]


def _nurbs_parts(
    stored: WorldSpline, segment: int, t: float, order: int, model: Point
) -> tuple[list[Point], list[Point]]:
    """Split a NURBS, and return the control points of the two parts.

    The points assume Bezier knots, because Python cannot set the original knots.
    """

    def point(weighted: Floats) -> Point:
        values = weighted / weighted[WEIGHT]
        co = np.append(values[POSITION], weighted[WEIGHT])
        return model | {"co": co, "radius": values[RADIUS], "tilt": values[TILT]}

    head, tail = split_nurbs(stored.local[:, :order], segment, t)
    return list(map(point, head)), list(map(point, tail))


def _settings(spline: Spline) -> dict[str, Any]:
    return {name: getattr(spline, name) for name in SPLINE_SETTINGS}


def _replace_spline(
    curve: Curve, index: int, settings: dict[str, Any], parts: list[list[Point]]
) -> None:
    """Replace a spline with the first of `parts`, and append any other part to the curve.

    Later splines are rebuilt to keep their indices, because Blender can only append splines.
    """
    spline, *later = curve.splines[index:]
    rows = [(spline.type, settings, part) for part in parts]
    rows[1:1] = [(each.type, _settings(each), read_points(each)) for each in later]
    for old in (spline, *later):
        curve.splines.remove(old)
    for kind, spline_settings, points in rows:
        write_points(added := curve.splines.new(kind), points)
        set_attributes(added, spline_settings)
        # Write the points again, because each setting makes Blender recalculate the handles.
        write_points(added, points)


def _keep_bank(curve: Curve, index: int, before: WorldSpline, cut: float) -> None:
    """Adjust the tilts of the spline after a cut, so that it leans as it did before.

    With Minimum twist, Blender starts every spline level, so a cut changes the twist.
    """
    after = stored_curve(curve, np.eye(4))
    if index not in after.drawn_splines:
        return
    spline, controls = after.spline(index), controls_of(curve.splines[index])
    parameters = np.linspace(0, len(spline.local), len(controls))
    alongs = [before.along(cut) + spline.along(each) for each in parameters]
    ups = np.array([location_at(before, before.parameter(along)).up for along in alongs])
    changes = tilts_towards(spline, parameters, ups)
    if np.abs(changes).max() > MIN_TILT:
        tilts = [control.tilt + change for control, change in zip(controls, changes, strict=True)]
        controls.foreach_set("tilt", tilts)

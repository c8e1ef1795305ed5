"""Adds a control point to a curve where it was hit."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy
import numpy as np

from ...core.arrays import Floats
from ...core.curves.nearest import nearest_on_lines
from ...core.curves.splitting import split_bezier
from ...core.geometry.rotations import transformed
from ...core.problems import BrushworkError
from ..rna import read_array
from .control_points import (
    BLENDED,
    Attachments,
    Point,
    fix_handles,
    place_to_edit,
    read_points,
    write_points,
)
from .hits import CurveHit, CurveInstance
from .selection import select_points

# Nearer than this to the end of a segment, a new point would double the one that is there.
MIN_T = 1e-4


def insert_point(instance: CurveInstance, hit: CurveHit) -> None:
    """A Bezier or poly spline keeps its shape. A NURBS keeps its control polygon."""
    own, parameter = place_to_edit(instance, hit)
    curve: Any = hit.object.data
    spline, (leg, t) = curve.splines[own.index], own.segment_at(parameter)
    if spline.type == "NURBS":
        if spline.use_bezier_u:
            raise BrushworkError(
                f"{hit.object.name} is a NURBS with Bezier knots, which one more point would break"
            )
        leg, t = _nearest_leg(spline, instance.matrix, leg, np.array(hit.point))
    if not MIN_T < t < 1 - MIN_T:
        raise BrushworkError(f"{hit.object.name} already has a point there")
    points = with_point(read_points(spline), leg, t)
    if curve.is_editmode and not Attachments(curve).has_children:
        _insert_in_edit_mode(curve, own.index, leg, points)
        return
    is_editing = curve.is_editmode
    with _in_object_mode(curve):
        attachments = Attachments(curve)
        write_points(curve.splines[own.index], points)
        attachments.follow(lambda at: (at[0], at[1] + (at[0] == own.index and at[1] > leg)))
    if is_editing:
        select_points(curve, own.index, {leg + 1})


@contextmanager
def _in_object_mode(curve: Any) -> Iterator[None]:
    """Edit Mode miscounts the points of vertex children, and its undo knows nothing of them."""
    if not curve.is_editmode:
        yield
        return
    bpy.ops.object.mode_set(mode="OBJECT")
    bpy.ops.ed.undo_push(message="Before Insert Point")
    yield
    # After a new data-block, Edit Mode's next undo step takes in the whole file.
    bpy.data.texts.remove(bpy.data.texts.new("undo"))
    bpy.ops.object.mode_set(mode="EDIT")


def with_point(points: list[Point], leg: int, t: float) -> list[Point]:
    """With one more, after the point numbered `leg`. The neighbours' handles change to suit."""
    head, tail = points[leg], points[(leg + 1) % len(points)]
    new = head | {name: head[name] * (1 - t) + tail[name] * t for name in ("co", *BLENDED)}
    if "handle_left" in head:
        _split(head, new, tail, t)
    return [*points[: leg + 1], new, *points[leg + 1 :]]


def _insert_in_edit_mode(curve: Any, index: int, leg: int, points: list[Point]) -> None:
    """Only Blender's own operators keep Edit Mode's record of which point is which."""
    count = len(points) - 1
    if count == 2 and curve.splines[index].use_cyclic_u:
        raise BrushworkError("A closed spline of two points gets its third in Object Mode")
    if points[leg]["hide"] or points[(leg + 2) % len(points)]["hide"]:
        raise BrushworkError("The points there are hidden")
    select_points(curve, index, {leg, (leg + 1) % count})
    bpy.ops.curve.subdivide(number_cuts=1)
    write_points(curve.splines[index], points)
    select_points(curve, index, {leg + 1})


def _nearest_leg(spline: Any, matrix: Floats, segment: int, point: Floats) -> tuple[int, float]:
    """The leg of the control polygon that is nearest to a point, of those that shape it there."""
    points = transformed(matrix, read_array(spline.points, "co", 4)[:, :3])
    legs = np.arange(len(points) - (not spline.use_cyclic_u))
    if not (spline.use_cyclic_u and spline.use_endpoint_u):
        legs = (segment + np.arange(spline.order_u - 1)) % len(legs)
    edges = points[(legs + 1) % len(points)] - points[legs]
    best, share = nearest_on_lines(points[legs] - point, edges)
    return int(legs[best]), share


def _split(head: Point, new: Point, tail: Point, t: float) -> None:
    """Give the three points the handles that leave a Bezier segment as it was."""
    controls = np.array([head["co"], head["handle_right"], tail["handle_left"], tail["co"]])
    parts = split_bezier(controls, t)
    head["handle_right"], new["handle_left"], new["co"] = parts[1:4]
    new["handle_right"], tail["handle_left"] = parts[4:6]
    is_straight = head["handle_right_type"] == tail["handle_left_type"] == "VECTOR"
    new["handle_left_type"] = new["handle_right_type"] = "VECTOR" if is_straight else "ALIGNED"
    for point, inner in ((head, "handle_right_type"), (tail, "handle_left_type")):
        fix_handles(point)
        # A vector handle would turn to the new point.
        if point[inner] == "VECTOR" and not is_straight:
            point[inner] = "FREE"

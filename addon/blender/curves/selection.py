"""Selects a curve's control points in Edit Mode."""

from typing import Any

import bpy
import numpy as np

from ...core.arrays import lengths
from ...core.problems import BrushworkError
from ..rna import read_array
from .hits import CurveHit, CurveInstance
from .splines import controls_of

SELECTIONS = ("select", "select_control_point", "select_left_handle", "select_right_handle")


def select_points(curve: Any, index: int, chosen: set[int], toggle: bool = False) -> None:
    """Select only some points of a spline, or toggle them and leave the others."""
    if not toggle:
        bpy.ops.curve.select_all(action="DESELECT")
    for control in (controls_of(curve.splines[index])[each] for each in chosen):
        names = [name for name in SELECTIONS if hasattr(control, name)]
        is_selected = not (getattr(control, names[0]) or control.hide)
        for name in names:
            setattr(control, name, is_selected)
    curve.splines.active = curve.splines[index]


def select_nearest_point(instance: CurveInstance, hit: CurveHit, toggle: bool) -> None:
    curve: Any = hit.object.data
    if hit.object.type != "CURVE" or not curve.is_editmode or not curve.splines:
        raise BrushworkError(f"{hit.object.name} is not in Edit Mode")
    # Modifiers may have made more splines than the curve has.
    is_own = len(curve.splines) == len(instance.collider.geometry.splines)
    nearest = []
    for index in [hit.spline] if is_own else range(len(curve.splines)):
        spline = curve.splines[index]
        points = read_array(controls_of(spline), "co", 3 if spline.type == "BEZIER" else 4)[:, :3]
        gaps = lengths(points @ instance.world.linear + instance.world.shift - np.array(hit.point))
        nearest.append((gaps.min(), index, int(gaps.argmin())))
    _, index, point = min(nearest)
    select_points(curve, index, {point}, toggle)

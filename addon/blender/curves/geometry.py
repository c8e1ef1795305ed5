"""Reads what a collider is made from, off an evaluated object."""

import math
from typing import Any

import bpy
import numpy as np

from ...core.arrays import Floats
from ...core.curves.colliders import CurveGeometry, rough_box
from ...core.curves.meshes import ColliderMesh
from ...core.curves.splines import Splines, SplineType, Twist
from .meshes import read_mesh
from .nodes import node_modifiers, trunks_of
from .probes import Probes
from .properties import CURVE_TYPES, track_width
from .splines import (
    curves_splines,
    finite_splines,
    has_custom_knots,
    is_filled,
    line_splines,
    read_splines,
    seems_to_have_custom_knots,
)

# These move a curve's control points. Any other modifier works on the drawn line, unless it is
# set to apply on the spline.
POINT_MODIFIERS = {"HOOK", "SOFT_BODY", "MESH_DEFORM"}


def read_geometry(
    curve: Any, probes: Probes, made: ColliderMesh | None = None, instances_curves: bool = False
) -> CurveGeometry:
    """`curve` is an original object. `made` is the mesh that a Curves object's nodes make."""
    width = track_width(curve)
    if curve.type in {"CURVE", "FONT"}:
        splines, mesh, filled, swept = _curve_parts(curve, probes, instances_curves)
        return CurveGeometry(finite_splines(splines), mesh, filled, width, swept)
    output = _node_output(curve, probes, instances_curves)
    if output is None and curve.type in CURVE_TYPES:
        output = _before_surface(curve, probes, curves_splines(curve.data))
    return CurveGeometry(finite_splines(output or Splines.join([])), made, track_width=width)


def _curve_parts(
    curve: Any, probes: Probes, instances_curves: bool
) -> tuple[Splines, ColliderMesh | None, bool, bool]:
    """A curve or text object's splines and mesh, and whether that is filled, and is swept."""
    evaluated = curve.evaluated_get(probes.depsgraph)
    data, is_text = evaluated.data, curve.type == "FONT"
    if is_text or data.shape_keys or curve.modifiers:
        splines = read_splines(evaluated.to_curve(probes.depsgraph, apply_modifiers=True))
        evaluated.to_curve_clear()
    else:
        splines = read_splines(data)
    filled = is_filled(data, splines)
    has_nurbs = not is_text and SplineType.NURBS in splines.settings["kind"].tolist()
    has_knots = has_nurbs and seems_to_have_custom_knots(curve.data, read_splines(curve.data))

    drawn = evaluated.to_mesh()
    mesh, is_reshaped = read_mesh(drawn), reshapes_line(curve)
    line = line_splines(drawn) if drawn and mesh is None and is_reshaped else None
    evaluated.to_mesh_clear()
    if is_reshaped and node_modifiers(curve):
        output = _node_output(curve, probes, instances_curves, has_line=bool(line))
        splines = output or line or _before_surface(curve, probes, splines, has_knots)
    elif line is not None:
        splines = line
    elif has_knots:
        splines = probes.centre_lines(curve) or splines
    return splines, mesh, filled, not (filled or is_reshaped or has_knots)


def _node_output(
    curve: Any, probes: Probes, instances_curves: bool, has_line: bool = True
) -> Splines | None:
    """The curves that an object shows after its nodes, if it shows any."""
    evaluated = curve.evaluated_get(probes.depsgraph)
    if instances_curves:
        return probes.output_splines(curve)
    if curve.type == "CURVES":
        geometry, curves = None, evaluated.data
    elif hasattr(evaluated, "evaluated_geometry"):  # Since Blender 4.5.
        geometry = evaluated.evaluated_geometry()  # It owns the curves.
        curves = geometry.curves
    else:
        return probes.output_splines(curve) if has_line else None
    if not (curves and curves.points):
        return None
    splines = curves_splines(curves)
    return (has_custom_knots(curves) and probes.output_splines(curve)) or splines


def _before_surface(curve: Any, probes: Probes, given: Splines, has_knots: bool = False) -> Splines:
    """The centre lines of a curve whose nodes leave only a surface. They were `given` these."""
    if has_knots or any(trunk.reshapes for _, trunk in trunks_of(curve)):
        return probes.centre_lines(curve) or given
    if curve.type == "CURVE" and not (curve.data.bevel_depth or curve.data.bevel_object):
        twists = given.settings["twist"]
        twists[:] = np.where(twists == Twist.MINIMUM, Twist.CURVES_MINIMUM, Twist.Z_UP)
    return given


def reshapes_line(curve: bpy.types.Object) -> bool:
    """Whether a modifier changes the curve after Blender has cut it into pieces."""
    return any(
        modifier.show_viewport
        and modifier.type not in POINT_MODIFIERS
        and not modifier.use_apply_on_spline
        for modifier in curve.modifiers
    )


def quick_box(curve: Any, depsgraph: Any) -> Floats | None:
    """A (2, 3) box round a curve's collider, if one can be had without building that."""
    if curve.type != "CURVE" or curve.modifiers:
        return None
    data = curve.evaluated_get(depsgraph).data
    if data.shape_keys or data.taper_object:
        return None
    reach = data.bevel_depth + data.extrude + abs(data.offset) + track_width(curve) / 2
    if profile := data.bevel_object and data.bevel_object.evaluated_get(depsgraph):
        reach += max(map(abs, profile.scale)) * max(math.hypot(*each) for each in profile.bound_box)
    box = rough_box(read_splines(data), reach)
    # The mitre of a sharp corner in a flat curve has no bound.
    has_mitres = data.dimensions == "2D" and reach > track_width(curve) / 2
    return box if np.isfinite(box).all() and not has_mitres else None

"""Builds each object's collider when it is first wanted, and keeps it while it is current."""

import math
from collections.abc import Collection, Iterable
from typing import Any

import bpy
import numpy as np

from ...core.arrays import Floats
from ...core.curves.colliders import (
    Collider,
    ColliderMesh,
    CurveGeometry,
    build_colliders,
    rough_box,
)
from ...core.curves.splines import Splines, SplineType, Twist
from .instances import Appearance
from .modifiers import node_modifiers, trunks_of
from .probes import Probes
from .properties import CURVE_TYPES, track_width
from .splines import (
    curves_splines,
    finite_splines,
    has_custom_knots,
    is_filled,
    line_splines,
    read_mesh,
    read_splines,
    seems_to_have_custom_knots,
)

# Reads what a collider is made from, off an evaluated object.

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


class ColliderCache:
    """All is kept by the object's `session_uid`, so its instances share it."""

    def __init__(self) -> None:
        self.depsgraph: Any = None
        self._colliders: dict[int, Collider] = {}
        self._meshes: dict[int, ColliderMesh | None] = {}
        self._boxes: dict[int, Floats] = {}
        self._widths: dict[int, float] = {}
        # What is kept for any other object serves only if it turns out to be the same.
        self._current_colliders: set[int] = set()
        self._current_meshes: set[int] = set()

    def expire(self, uids: Collection[int] | None = None) -> None:
        """Those objects, or all, may have changed."""
        for uid in [*self._boxes, *self._colliders, *self._meshes] if uids is None else uids:
            self._boxes.pop(uid, None)
            self._current_colliders.discard(uid)
            self._current_meshes.discard(uid)

    def keep_only(self, uids: set[int]) -> None:
        gone = {*self._boxes, *self._colliders, *self._meshes} - uids
        self.expire(gone)
        for uid in gone:
            for kept in (self._colliders, self._meshes, self._widths):
                kept.pop(uid, None)

    def widened(self, curves: Iterable[Appearance]) -> set[int]:
        """Setting a custom property from Python does not count as an edit in Blender."""
        known = (each for each in curves if each.key[0] in self._widths)
        return {
            each.key[0] for each in known if self._widths[each.key[0]] != track_width(each.object)
        }

    def load(self, curves: Iterable[Appearance]) -> None:
        """Building many colliders at once is much quicker than one by one."""
        changed: dict[int, CurveGeometry] = {}
        wanted = {
            each.key[0]: each for each in curves if each.key[0] not in self._current_colliders
        }
        for uid, geometry in self._read(wanted).items():
            self._widths[uid] = geometry.track_width
            if uid not in self._colliders or self._colliders[uid].geometry != geometry:
                changed[uid] = geometry
        if changed:
            built = build_colliders(list(changed.values()))
            self._colliders.update(zip(changed, built, strict=True))
        self._current_colliders.update(wanted)

    def _read(self, curves: dict[int, Appearance]) -> dict[int, CurveGeometry]:
        """Those that had a question for a probe are read again, once it is answered."""
        probes, found = Probes(self.depsgraph), {}
        while curves:
            for uid, each in curves.items():
                found[uid] = read_geometry(each.object, probes, each.mesh, each.instances_curves)
            answered = probes.answer()
            curves = {uid: each for uid, each in curves.items() if each.object in answered}
        return found

    def collider(self, curve: Appearance) -> Collider:
        if curve.key[0] not in self._current_colliders:
            self.load([curve])
        return self._colliders[curve.key[0]]

    def load_boxes(self, curves: Iterable[Appearance]) -> None:
        """Those that are not to be had quickly come from their colliders."""
        wanted = {each.key[0]: each for each in curves if each.key[0] not in self._boxes}
        for uid, curve in wanted.items():
            if uid not in self._current_colliders:
                self._widths[uid] = track_width(curve.object)
                if (box := quick_box(curve.object, self.depsgraph)) is not None:
                    self._boxes[uid] = box
        slow = [curve for uid, curve in wanted.items() if uid not in self._boxes]
        self.load(slow)
        self._boxes.update((curve.key[0], self.collider(curve).mesh.box) for curve in slow)

    def box(self, curve: Appearance) -> Floats:
        """(2, 3) round its collider, after `load_boxes`."""
        return self._boxes[curve.key[0]]

    def mesh(self, solid: Appearance) -> ColliderMesh | None:
        if solid.mesh:
            return solid.mesh
        if (uid := solid.key[0]) not in self._current_meshes:
            evaluated = solid.object.evaluated_get(self.depsgraph)
            mesh = read_mesh(evaluated.to_mesh())
            evaluated.to_mesh_clear()
            if uid not in self._meshes or self._meshes[uid] != mesh:
                self._meshes[uid] = mesh
            self._current_meshes.add(uid)
        return self._meshes[uid]

"""Reads each curve object's geometry, and caches the collider that is built from it."""

import math
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
from bpy.types import Curves, Depsgraph, Object

from ...core.arrays import Floats, run_bounds
from ...core.curves.colliders import (
    Collider,
    ColliderMesh,
    CurveGeometry,
    build_colliders,
    rough_box,
)
from ...core.curves.splines import Splines, SplineType, Twist
from .instances import ObjectInstance
from .modifiers import node_chains_of, node_modifiers
from .probes import Probes
from .properties import track_width
from .splines import (
    curve_data,
    curves_splines,
    finite_splines,
    has_custom_knots,
    is_filled,
    line_splines,
    read_mesh,
    read_splines,
    seems_to_have_custom_knots,
)

# These modifiers move a curve's control points. Other modifiers act on the tessellated line,
# unless their Apply on Spline option is on.
POINT_MODIFIERS = {"HOOK", "SOFT_BODY", "MESH_DEFORM"}


def _read_geometry(shown: ObjectInstance, probes: Probes) -> CurveGeometry:
    curve, instances_curves = shown.object, shown.instances_curves
    width = track_width(curve)
    if curve.type in {"CURVE", "FONT"}:
        splines, mesh, filled, swept = _curve_parts(curve, probes, instances_curves)
        rails = _rails_width(curve, probes.depsgraph) if swept and mesh and not width else 0.0
        swept &= not rails
        return CurveGeometry(finite_splines(splines), mesh, filled, width, swept, rails)
    output = _node_output(curve, probes, instances_curves)
    if output is None and isinstance(curve.data, Curves):
        output = _before_surface(curve, probes, curves_splines(curve.data))
    return CurveGeometry(finite_splines(output or Splines.join([])), shown.mesh, track_width=width)


def _rails_width(curve: Object, depsgraph: Depsgraph) -> float:
    """Return the overall width of a bevel that has a gap along its middle, as rails do, or 0."""
    data = curve_data(curve)
    profile = data.bevel_object if data.bevel_mode == "OBJECT" else None
    if not profile or profile.type != "CURVE" or data.taper_object:
        return 0.0
    profile = profile.evaluated_get(depsgraph)
    splines = read_splines(curve_data(profile))
    if len(splines) < 2 or not splines.settings["count"].all():
        return 0.0
    across = splines.points["position"][:, 0] * profile.scale.x + data.offset
    lows, highs = run_bounds(across.astype(np.float64), splines.starts)
    has_gap = (lows * highs > 0).all() and lows.min() < 0 < highs.max()
    return 2 * float(np.abs(across).max()) if has_gap else 0.0


def _curve_parts(
    curve: Object, probes: Probes, instances_curves: bool
) -> tuple[Splines, ColliderMesh | None, bool, bool]:
    """Return the `splines`, `mesh`, `filled` and `swept` of a curve's or text's `CurveGeometry`."""
    evaluated = curve.evaluated_get(probes.depsgraph)
    data, is_text = curve_data(evaluated), curve.type == "FONT"
    if is_text or data.shape_keys or curve.modifiers:
        splines = read_splines(evaluated.to_curve(probes.depsgraph, apply_modifiers=True))
        evaluated.to_curve_clear()
    else:
        splines = read_splines(data)
    filled = is_filled(data, splines)
    has_nurbs = not is_text and SplineType.NURBS in splines.settings["kind"].tolist()
    stored = curve_data(curve)
    has_knots = has_nurbs and seems_to_have_custom_knots(stored, read_splines(stored))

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
    curve: Object, probes: Probes, instances_curves: bool, has_line: bool = True
) -> Splines | None:
    """Return the curves that an object's geometry nodes output, or None if there are none."""
    evaluated: Any = curve.evaluated_get(probes.depsgraph)
    if instances_curves:
        return probes.output_splines(curve)
    if curve.type == "CURVES":
        geometry, curves = None, evaluated.data
    elif hasattr(evaluated, "evaluated_geometry"):  # Since Blender 4.5.
        geometry = evaluated.evaluated_geometry()  # Keep a reference: it owns the curves.
        curves = geometry.curves
    else:
        return probes.output_splines(curve) if has_line else None
    if not (curves and curves.points):
        return None
    splines = curves_splines(curves)
    return (has_custom_knots(curves) and probes.output_splines(curve)) or splines


def _before_surface(
    curve: Object, probes: Probes, given: Splines, has_knots: bool = False
) -> Splines:
    """Return the centre lines of a curve whose geometry nodes output only a mesh.

    `given` is the splines that go into the nodes.
    """
    if has_knots or any(chain.reshapes for _, chain in node_chains_of(curve)):
        return probes.centre_lines(curve) or given
    data = curve_data(curve) if curve.type == "CURVE" else None
    if data and not (data.bevel_depth or data.bevel_object):
        twists = given.settings["twist"]
        twists[:] = np.where(twists == Twist.MINIMUM, Twist.CURVES_MINIMUM, Twist.Z_UP)
    return given


def reshapes_line(curve: Object) -> bool:
    """Tell whether a modifier changes the curve after Blender has tessellated it."""
    return any(
        modifier.show_viewport
        and modifier.type not in POINT_MODIFIERS
        and not modifier.use_apply_on_spline
        for modifier in curve.modifiers
    )


def _quick_box(curve: Object, depsgraph: Depsgraph) -> Floats | None:
    """Estimate the (2, 3) bounding box of a curve's collider without building the collider.

    Return None if there is no safe estimate.
    """
    if curve.type != "CURVE" or curve.modifiers:
        return None
    data = curve_data(curve.evaluated_get(depsgraph))
    if data.shape_keys or data.taper_object:
        return None
    half_width = data.bevel_depth + data.extrude + abs(data.offset) + track_width(curve) / 2
    if profile := data.bevel_object and data.bevel_object.evaluated_get(depsgraph):
        scale = max(map(abs, profile.scale.to_tuple()))
        half_width += scale * max(math.hypot(*each) for each in profile.bound_box)
    box = rough_box(read_splines(data), half_width)
    # The mitre at a sharp corner of a bevelled 2D curve can be any length.
    has_mitres = data.dimensions == "2D" and half_width > track_width(curve) / 2
    return box if np.isfinite(box).all() and not has_mitres else None


class ColliderCache:
    """Builds colliders on demand. They are keyed by `session_uid`, so instances share them."""

    def __init__(self) -> None:
        self.depsgraph: Any = None  # A `Depsgraph`, or None while Blender's data is released.
        self._colliders: dict[int, Collider] = {}
        self._meshes: dict[int, ColliderMesh | None] = {}
        self._boxes: dict[int, Floats] = {}
        self._widths: dict[int, float] = {}
        # The uids whose entries are up to date. Other entries are reused only after checking that
        # their geometry is unchanged.
        self._current_colliders: set[int] = set()
        self._current_meshes: set[int] = set()

    def expire(self, uids: Collection[int] | None = None) -> None:
        """Have the objects in `uids` reread when next needed. None means all objects."""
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

    def changed_widths(self, curves: Iterable[ObjectInstance]) -> set[int]:
        """Return the uids of the curves whose `track_width` property has changed.

        Blender sends no depsgraph update for that.
        """
        known = (each for each in curves if each.uid in self._widths)
        return {each.uid for each in known if self._widths[each.uid] != track_width(each.object)}

    def load(self, curves: Iterable[ObjectInstance]) -> None:
        """Bring these curves' colliders up to date, in one batch because that is much quicker."""
        changed: dict[int, CurveGeometry] = {}
        wanted = {each.uid: each for each in curves if each.uid not in self._current_colliders}
        for uid, geometry in self._read(wanted).items():
            self._widths[uid] = geometry.track_width
            if uid not in self._colliders or self._colliders[uid].geometry != geometry:
                changed[uid] = geometry
        if changed:
            built = build_colliders(list(changed.values()))
            self._colliders.update(zip(changed, built, strict=True))
        self._current_colliders.update(wanted)

    def _read(self, curves: dict[int, ObjectInstance]) -> dict[int, CurveGeometry]:
        """Read each curve's geometry, by uid.

        Some geometry can only be read by evaluating temporary objects. The first pass queues those
        requests in `Probes`, and the curves that made them are read again once they are answered.
        """
        found: dict[int, CurveGeometry] = {}
        probes = Probes(self.depsgraph)
        while curves:
            found |= {uid: _read_geometry(each, probes) for uid, each in curves.items()}
            answered = probes.answer()
            curves = {uid: each for uid, each in curves.items() if each.object in answered}
        return found

    def collider(self, curve: ObjectInstance) -> Collider:
        if curve.uid not in self._current_colliders:
            self.load([curve])
        return self._colliders[curve.uid]

    def load_boxes(self, curves: Iterable[ObjectInstance]) -> None:
        """Cache the curves' bounding boxes. Build a collider only if there is no estimate."""
        wanted = {each.uid: each for each in curves if each.uid not in self._boxes}
        for uid, curve in wanted.items():
            if uid not in self._current_colliders:
                self._widths[uid] = track_width(curve.object)
                if (box := _quick_box(curve.object, self.depsgraph)) is not None:
                    self._boxes[uid] = box
        slow = [curve for uid, curve in wanted.items() if uid not in self._boxes]
        self.load(slow)
        self._boxes.update((curve.uid, self.collider(curve).mesh.box) for curve in slow)

    def box(self, curve: ObjectInstance) -> Floats:
        """Return the (2, 3) box round a curve's collider. Call `load_boxes` first."""
        return self._boxes[curve.uid]

    def mesh(self, solid: ObjectInstance) -> ColliderMesh | None:
        if solid.mesh:
            return solid.mesh
        if (uid := solid.uid) not in self._current_meshes:
            evaluated = solid.object.evaluated_get(self.depsgraph)
            mesh = read_mesh(evaluated.to_mesh())
            evaluated.to_mesh_clear()
            if uid not in self._meshes or self._meshes[uid] != mesh:
                self._meshes[uid] = mesh
            self._current_meshes.add(uid)
        return self._meshes[uid]

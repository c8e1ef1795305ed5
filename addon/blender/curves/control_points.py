"""Reads, writes and selects a curve's control points, and renumbers its hooks and children."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, cast

import bpy
import numpy as np
from bpy.types import Curve, HookModifier, Object, Spline
from mathutils import Vector

from ...core.arrays import Floats, lengths
from ...core.curves import TOLERANCE
from ...core.curves.beziers import bezier_through, tilts_towards
from ...core.curves.colliders import CurveGeometry, build_colliders
from ...core.curves.nearest import nearest_parameter
from ...core.curves.routes import RouteSection
from ...core.curves.world_curves import WorldCurve, WorldSpline
from ...core.problems import BrushworkError
from ..rna import animated_paths, read_array
from .hits import CurveHit, CurveInstance
from .splines import controls_of, curve_data, read_splines, seems_to_have_custom_knots

# A spline with modifiers can be edited only if they barely move it. As fractions of its length,
# these are the most that they may change its length, and the furthest that the clicked point may be
# from the unmodified spline.
SAME_LENGTH, MAX_GAP = 0.01, 0.002

BLENDED = ("radius", "tilt", "weight_softbody")
HANDLE_TYPES = ("handle_left_type", "handle_right_type")
POINT_PROPERTIES = ("co", *BLENDED, "select", "hide")
BEZIER_PROPERTIES = (
    *("co", "handle_left", "handle_right", *HANDLE_TYPES, *BLENDED),
    *("select_control_point", "select_left_handle", "select_right_handle", "hide"),
)
SELECTIONS = ("select", "select_control_point", "select_left_handle", "select_right_handle")

Point = dict[str, Any]  # A control point's properties, by name.
Address = tuple[int, int]  # A spline's index, and a point's index in it.


def stored_curve(data: Curve, matrix: Floats, width: float = 0.0) -> WorldCurve:
    """Evaluate a curve's splines as they are stored, before any modifier."""
    geometry = CurveGeometry(read_splines(data), track_width=width)
    return WorldCurve(build_colliders([geometry])[0], matrix)


def parameter_to_edit(instance: CurveInstance, hit: CurveHit) -> tuple[WorldSpline, float]:
    """Return the unmodified spline and its parameter at a hit. Raise if it cannot be edited."""
    name, curve = hit.object.name, hit.object.data
    if hit.object.type != "CURVE" or not isinstance(curve, Curve):
        raise BrushworkError(f"Convert {name} to a curve before editing its points")
    if not curve.is_editable:
        raise BrushworkError(f"{name} is linked from another file, and cannot be edited")
    if curve.shape_keys or any("points[" in path for path in animated_paths(curve)):
        raise BrushworkError(f"{name} has shape keys or animated points: use Edit Mode's own tools")
    unmodified = stored_curve(curve, instance.matrix)
    stored, shown = unmodified.collider.geometry.splines, instance.collider.geometry.splines
    if seems_to_have_custom_knots(curve, stored):
        raise BrushworkError(f"{name} is a NURBS with knots of its own, which an edit would lose")
    if stored.points.tobytes() == shown.points.tobytes():
        return unmodified.spline(hit.spline), hit.segment + hit.t
    if place := parameter_on(unmodified, hit.point):
        spline, _ = place
        if abs(spline.length - hit.length) <= SAME_LENGTH * hit.length:
            return place
    raise BrushworkError(f"A modifier moves the points of {name}: turn it off to edit them")


def parameter_on(curve: WorldCurve, point: Vector) -> tuple[WorldSpline, float] | None:
    """Return the spline and parameter at which a curve passes through a point, or None."""
    if not curve.drawn_splines:
        return None
    spline, parameter = nearest_parameter(curve, np.array(point))
    gap = math.dist(spline.point(parameter), point.to_tuple())
    return (spline, parameter) if gap <= MAX_GAP * spline.length else None


def read_points(spline: Spline) -> list[Point]:
    def copied(value: Any) -> Any:
        return value if isinstance(value, str | float | bool) else np.array(value, np.float64)

    names = BEZIER_PROPERTIES if spline.type == "BEZIER" else POINT_PROPERTIES
    return [{name: copied(getattr(each, name)) for name in names} for each in controls_of(spline)]


def write_points(spline: Spline, points: list[Point]) -> None:
    """Write all the points in bulk, because Blender moves the handles after each single change."""
    controls = controls_of(spline)
    if len(points) > len(controls):
        controls.add(len(points) - len(controls))
    for name in points[0]:
        values = [point[name] for point in points]
        if name in HANDLE_TYPES:
            items = controls[0].bl_rna.properties[name].enum_items
            values = [items[value].value for value in values]
        controls.foreach_set(name, np.ravel(values).tolist())
    cast(Curve, spline.id_data).update_tag()


def write_route(target: Object, sections: Sequence[RouteSection], twist: str) -> None:
    """Give a curve object one Bezier spline that has the route's shape and bank.

    A route that comes back to its start gives a closed spline.
    """
    points = bezier_through(sections)
    origin, count = points.positions[0], len(points.positions)
    is_closed = count > 2 and np.linalg.norm(points.positions[-1] - origin) <= TOLERANCE
    lefts = points.handles_left.copy()
    lefts[0] = lefts[-1 if is_closed else 0]
    names = ("co", "handle_left", "handle_right")
    local = np.stack([points.positions, lefts, points.handles_right], axis=1) - origin
    rows = [
        dict(zip(names, local[row], strict=True), radius=points.radii[row])
        for row in range(count - is_closed)
    ]

    curve: Any = curve_data(target)
    curve.splines.clear()
    curve.dimensions, curve.twist_mode = "3D", twist
    settings = [
        section.spline.collider.geometry.splines.settings[section.spline.index]
        for section in sections
    ]
    curve.resolution_u = max(curve.resolution_u, *(int(each["resolution"]) for each in settings))
    spline = curve.splines.new("BEZIER")
    spline.use_cyclic_u = bool(is_closed)
    write_points(spline, rows)
    own = stored_curve(curve, np.eye(4)).spline(0)
    tilts = tilts_towards(own, np.arange(len(rows), dtype=np.float64), points.ups[: len(rows)])
    spline.bezier_points.foreach_set("tilt", tilts.tolist())
    target.location = origin.tolist()


def fix_handles(point: Point) -> None:
    """Convert automatic handles, which Blender would move when the neighbouring points change."""
    sides = [side for side in HANDLE_TYPES if point[side] == "AUTO"]
    point.update(dict.fromkeys(sides, "ALIGNED" if len(sides) == 2 else "FREE"))


class Attachments:
    """A curve's hook modifiers and vertex children, which refer to its points by index."""

    def __init__(self, curve: Curve) -> None:
        self._curve = curve
        users = {each for each in bpy.data.objects if each.data == curve}
        self._hooks = [
            each for user in users for each in user.modifiers if isinstance(each, HookModifier)
        ]
        self.children = [
            each
            for each in bpy.data.objects
            if each.parent in users and each.parent_type in {"VERTEX", "VERTEX_3"}
        ]
        self._for_hooks = list(self._numbering(with_handles=True))
        self._for_children = list(self._numbering(with_handles=False))

    def are_on(self, spline: int) -> bool:
        """Tell whether any hook or child is attached to a point of this spline."""
        hooked = [index for hook in self._hooks for index in hook.vertex_indices]
        held: list[int] = []
        for child in self.children:
            held += list(child.parent_vertices)[: 3 if child.parent_type == "VERTEX_3" else 1]
        return any(
            index < len(numbering) and numbering[index][0][0] == spline
            for indices, numbering in ((hooked, self._for_hooks), (held, self._for_children))
            for index in indices
        )

    def follow(self, moved: Callable[[Address], Address]) -> None:
        """Renumber the hooks and children after an edit.

        `moved` maps a point's old (spline index, point index) to its new one.
        """
        for_hooks = self._renumbering(moved, with_handles=True)
        for hook in self._hooks:
            hook.vertex_indices_set([for_hooks.get(each, each) for each in hook.vertex_indices])
        for_children = self._renumbering(moved, with_handles=False)
        for child in self.children:
            child.parent_vertices = [for_children.get(each, each) for each in child.parent_vertices]

    def _numbering(self, with_handles: bool) -> Iterator[tuple[Address, int]]:
        """Yield ((spline index, point index), part) for each vertex index of the curve, in order.

        For hooks, a Bezier point has three parts: itself and its handles. For children it has one.
        """
        for index, spline in enumerate(self._curve.splines):
            parts = range(3 if with_handles and spline.type == "BEZIER" else 1)
            for point in range(spline.point_count_u):
                yield from (((index, point), part) for part in parts)

    def _renumbering(
        self, moved: Callable[[Address], Address], with_handles: bool
    ) -> dict[int, int]:
        old = self._for_hooks if with_handles else self._for_children
        new = {place: number for number, place in enumerate(self._numbering(with_handles))}
        return {i: new.get((moved(address), part), i) for i, (address, part) in enumerate(old)}


def select_points(curve: Curve, index: int, chosen: set[int], toggle: bool = False) -> None:
    """In Edit Mode, select only the `chosen` points of a spline, or toggle them if `toggle`."""
    if not toggle:
        bpy.ops.curve.select_all(action="DESELECT")
    for control in (controls_of(curve.splines[index])[each] for each in chosen):
        names = [name for name in SELECTIONS if hasattr(control, name)]
        is_selected = not (getattr(control, names[0]) or control.hide)
        for name in names:
            setattr(control, name, is_selected)
    curve.splines.active = curve.splines[index]


def select_nearest_point(instance: CurveInstance, hit: CurveHit, toggle: bool) -> None:
    curve = curve_data(hit.object) if hit.object.type == "CURVE" else None
    if not (curve and curve.is_editmode and curve.splines):
        raise BrushworkError(f"{hit.object.name} is not in Edit Mode")
    # Modifiers may add splines, and then `hit.spline` is not an index into the stored splines.
    has_same_splines = len(curve.splines) == len(instance.collider.geometry.splines)
    nearest = []
    for index in [hit.spline] if has_same_splines else range(len(curve.splines)):
        spline = curve.splines[index]
        points = read_array(controls_of(spline), "co", 3 if spline.type == "BEZIER" else 4)[:, :3]
        gaps = lengths(points @ instance.world.linear + instance.world.shift - np.array(hit.point))
        nearest.append((gaps.min(), index, int(gaps.argmin())))
    _, index, point = min(nearest)
    select_points(curve, index, {point}, toggle)

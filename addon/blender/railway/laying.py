"""Lays new track: from an end, from a turnout, or beside a track."""

import math
from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.types import Object
from mathutils import Matrix

from ...core.arrays import Floats
from ...core.curves.beziers import tilts_towards
from ...core.curves.frames import frames_along
from ...core.curves.junctions import Stop
from ...core.curves.laying import TrackEnd, parallel_of, track_joining, track_to
from ...core.curves.routes import AT_JUNCTION
from ...core.curves.world_curves import location_at
from ...core.geometry.rotations import transformed
from ...core.problems import BrushworkError
from ..curves.control_points import (
    Attachments,
    Point,
    fix_handles,
    read_points,
    stored_curve,
    write_points,
)
from ..curves.hits import CurveInstance
from ..curves.properties import FOLLOWS, ROUTE, set_track_width
from ..curves.scene import SceneCurves
from ..curves.splines import curve_data
from ..rna import deselect, name_stem
from ..stored import TAG
from .welds import SplineEnd, check_editable, weld

_POINT_PARTS = ("handle_left", "co", "handle_right")
# Add > Curve > Track makes a straight of this length and width.
NEW_LENGTH, NEW_WIDTH = 20.0, 3.0


class LayPlan(NamedTuple):
    start: Stop
    direction: int  # In which the new track leaves `start`.
    extends: bool  # Whether it continues a free end. Otherwise it is a branch.
    points: Floats  # (n, 3, 3), as `core.curves.laying` makes them.
    radius: float  # Of the tightest bend.
    onto: tuple[Stop, int] | None  # The track that it joins, and its direction there.


def plan_track(
    curves: SceneCurves, start: Stop, goal: Floats | Stop, min_radius: float, is_straight: bool
) -> LayPlan:
    """Work out the track from `start` to a point, or into a place on a track."""
    spline, outwards = start.spline, _outwards(start)
    point = goal.point if isinstance(goal, Stop) else goal
    ends = curves.junctions(spline).at_ends(spline) if outwards else ()
    extends = bool(outwards) and not any(e.is_joined and e.outwards == outwards for e in ends)
    direction = outwards if extends else _direction_along(start, point - start.point)
    first = _end_at(start, direction)
    if not isinstance(goal, Stop):
        return LayPlan(
            start, direction, extends, *track_to(first, goal, min_radius, is_straight), None
        )
    # At a free end the new track must run into the old one. Elsewhere it carries on as it came.
    arrival = -_outwards(goal) or _direction_along(goal, point - first.point)
    laid = track_joining(first, _end_at(goal, arrival), min_radius)
    if goal.spline is spline and not extends and math.isinf(laid.radius):
        raise BrushworkError("The track leads there already: lay away from it first")
    return LayPlan(start, direction, extends, *laid, (goal, arrival))


def _outwards(stop: Stop) -> int:
    """Return 1 at an open spline's end, -1 at its start, and otherwise 0."""
    spline, along = stop
    return 0 if spline.cyclic else (along >= spline.length - AT_JUNCTION) - (along <= AT_JUNCTION)


def _end_at(stop: Stop, direction: int) -> TrackEnd:
    there = location_at(stop.spline, stop.spline.parameter(stop.along))
    return TrackEnd(np.array(there.point), direction * np.array(there.tangent))


def _direction_along(stop: Stop, vector: Floats) -> int:
    return 1 if _end_at(stop, 1).tangent @ vector >= 0 else -1


def lay(curves: SceneCurves, plan: LayPlan) -> SplineEnd:
    """Build a plan, and return the end of the new track."""
    source, index = curves.owner_of(plan.start.spline), plan.start.spline.index
    onto = plan.onto and curves.owner_of(plan.onto[0].spline)
    if plan.extends and _can_extend(source, plan.start):
        track, is_end = source.curve, plan.direction > 0
        goal = plan.onto[0] if plan.onto else None
        closes = bool(
            goal
            and goal.spline is plan.start.spline
            and abs(goal.along - plan.start.along) > goal.spline.length - 2 * AT_JUNCTION
        )
        _extend(track, index, _local(plan.points, source), is_end, closes)
        onto = None if closes else onto
    else:
        track, index, is_end = _new_track(source, "branch"), 0, True
        (radius,) = frames_along(plan.start.spline, np.array([plan.start.along])).radii
        rows = [row | {"radius": radius} for row in _rows(_local(plan.points, source))]
        write_points(curve_data(track).splines.new("BEZIER"), rows)
        weld(SplineEnd(track, 0, False), source, plan.start, -plan.direction)
    end = SplineEnd(track, index, is_end)
    if plan.onto and onto:
        weld(end, onto, *plan.onto)
    return end


def _can_extend(instance: CurveInstance, end: Stop) -> bool:
    """Tell whether points can be added to a spline. If not, a new curve is welded to its end."""
    try:
        check_editable(instance, end)
    except BrushworkError:
        return False
    data = curve_data(instance.curve)
    return data.splines[end.spline.index].type != "NURBS" and data.dimensions == "3D"


def _local(points: Floats, instance: CurveInstance) -> Floats:
    return transformed(np.linalg.pinv(instance.matrix), points)


def _rows(points: Floats) -> list[Point]:
    types = {"handle_left_type": "ALIGNED", "handle_right_type": "ALIGNED"}
    return [dict(zip(_POINT_PARTS, point, strict=True)) | types for point in points]


def _extend(track: Object, index: int, points: Floats, is_end: bool, closes: bool) -> None:
    """Add Bezier points to a spline's end or start. If it `closes`, the last is its other end."""
    curve = curve_data(track)
    spline, attachments = curve.splines[index], Attachments(curve)
    spline.type = "BEZIER"  # A poly spline gets vector handles, and keeps its shape.
    old = read_points(spline)
    joint, *added = _rows(points if is_end else points[:, ::-1])
    outer, inner = ("handle_right", "handle_left")[:: 1 if is_end else -1]
    _set_handle(old[-is_end], outer, joint)
    if closes:
        _set_handle(old[is_end - 1], inner, added.pop())
    spline.use_cyclic_u = closes
    added = [old[-is_end] | row for row in added]
    write_points(spline, old + added if is_end else added[::-1] + old)
    shift = 0 if is_end else len(added)
    attachments.follow(lambda at: (at[0], at[1] + shift * (at[0] == index)))


def _set_handle(point: Point, side: str, model: Point) -> None:
    fix_handles(point)
    point[side] = model[side]
    if point[f"{side}_type"] == "VECTOR":
        point[f"{side}_type"] = "FREE"


def _new_track(source: CurveInstance, suffix: str) -> Object:
    """Add a curve with no splines, that has the rails, width and sleepers of `source`."""
    assert bpy.context.collection
    old, name = source.curve, f"{name_stem(source.curve.name).removesuffix(f' {suffix}')} {suffix}"
    track: Any
    if old.type == "CURVE" and not old.get(TAG):
        track = old.copy()
        track.data, track.parent = curve_data(old).copy(), None
        track.shape_key_clear()
        track.data.splines.clear()
        for owner in (track, track.data):
            owner.animation_data_clear()
        track.constraints.clear()
        for modifier in [each for each in track.modifiers if each.type != "NODES"]:
            track.modifiers.remove(modifier)
        for key in (FOLLOWS, ROUTE):
            track.pop(key, None)
    else:
        track = bpy.data.objects.new(name, bpy.data.curves.new(name, "CURVE"))
        if width := source.collider.geometry.track_width:
            set_track_width(track, width)
    track.name, track.data.name, track.data.dimensions = name, name, "3D"
    track.matrix_world = Matrix(source.matrix.tolist())
    is_own = source.selectable.is_editable and not source.instancer
    collections = old.users_collection if is_own else [bpy.context.collection]
    for collection in collections:
        collection.objects.link(track)
    deselect([track])
    for solid in (each.object for each in source.solids if is_own and not each.instancer):
        _copy_sleepers(solid, old, track)
    return track  # type: ignore[no-any-return]


def _copy_sleepers(mesh: Object, old: Object, new: Object) -> None:
    """Lay a linked copy along `new` of a mesh that Array and Curve modifiers lay along `old`."""
    if not any(each.type == "CURVE" for each in mesh.modifiers):
        return
    copy: Any = mesh.copy()
    copy.name = mesh.name.replace(old.name, new.name)
    if mesh.parent == old:
        copy.parent, copy.matrix_parent_inverse = new, mesh.matrix_parent_inverse
    for modifier in copy.modifiers:
        for name in ("object", "curve"):
            if getattr(modifier, name, None) == old:
                setattr(modifier, name, new)
    for collection in mesh.users_collection:
        collection.objects.link(copy)
    deselect([copy])


def add_parallel(source: CurveInstance, index: int, offset: float) -> Object:
    """Add a track that runs `offset` to the left of a spline, with the same bank."""
    spline = source.spline(index)
    points, frames = parallel_of(spline, offset)
    track = _new_track(source, "parallel")
    added = curve_data(track).splines.new("BEZIER")
    added.use_cyclic_u = spline.cyclic
    free = {"handle_left_type": "FREE", "handle_right_type": "FREE"}
    rows = zip(_rows(_local(points, source)), frames.radii, strict=True)
    write_points(added, [row | free | {"radius": radius} for row, radius in rows])
    own = stored_curve(curve_data(track), source.matrix, source.collider.geometry.track_width)
    tilts = tilts_towards(own.spline(0), np.arange(len(points), dtype=np.float64), frames.ups)
    added.bezier_points.foreach_set("tilt", tilts.tolist())
    return track


def new_straight(name: str) -> Object:
    """Make an unlinked straight track along X, which stays level however it is extended."""
    curve: Any = bpy.data.curves.new(name, "CURVE")
    curve.dimensions, curve.twist_mode = "3D", "Z_UP"
    steps = np.array([[-1, 0, 1], [2, 3, 4]])[..., np.newaxis] * (NEW_LENGTH / 3, 0, 0)
    write_points(curve.splines.new("BEZIER"), _rows(steps))
    track = bpy.data.objects.new(name, curve)
    set_track_width(track, NEW_WIDTH)
    return track

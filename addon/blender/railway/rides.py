"""Makes a route into a curve object, and animates an object along a curve with Follow Path."""

from collections.abc import Sequence
from typing import Any, cast

import bpy
import numpy as np
from bpy.types import ID, Context, FollowPathConstraint, Object
from mathutils import Matrix

from ...core.curves.routes import TOUCH, RouteSection, bezier_through, tilts_towards
from ...core.problems import BrushworkError
from ..rna import animated_paths, set_attributes
from .control_points import stored_curve, write_points
from .follow_path import can_be_followed, follow_constraint, path_factor, single_user_fcurves
from .hits import CurveHit, CurveInstance
from .placement import TRANSFORMS, TrackPlacement, movable, pose_of
from .properties import RIDE_PATH
from .splines import curve_data

CONSTRAINT = "Ride"
# The resolution of the copy of a spline that is made when Follow Path cannot use the original. The
# copy is hidden, so this can be high.
PATH_RESOLUTION = 32


def new_route_curve(name: str, sections: Sequence[RouteSection], twist: str) -> Object:
    """Make an unlinked object with one Bezier spline that has the route's shape and bank.

    A route that comes back to its start gives a closed spline.
    """
    points = bezier_through(sections)
    origin, count = points.positions[0], len(points.positions)
    is_closed = count > 2 and np.linalg.norm(points.positions[-1] - origin) <= TOUCH
    lefts = points.handles_left.copy()
    lefts[0] = lefts[-1 if is_closed else 0]
    names = ("co", "handle_left", "handle_right")
    local = np.stack([points.positions, lefts, points.handles_right], axis=1) - origin
    rows = [
        dict(zip(names, local[row], strict=True), radius=points.radii[row])
        for row in range(count - is_closed)
    ]

    curve: Any = bpy.data.curves.new(name, "CURVE")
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
    tilts = tilts_towards(own, range(len(rows)), points.ups[: len(rows)])
    spline.bezier_points.foreach_set("tilt", tilts.tolist())

    added = bpy.data.objects.new(name, curve)
    added.location = origin.tolist()
    return added


def ride(
    context: Context,
    instance: CurveInstance,
    hit: CurveHit,
    speed: float,
    placement: TrackPlacement,
) -> None:
    """Animate the active object from a hit, starting on this frame, at `speed` units a second."""
    rider, scene = movable(context.active_object, hit), context.scene
    assert scene
    _check_free(rider)
    spline = instance.spline(hit.spline)
    to_end = hit.along if placement.reverse else hit.length - hit.along
    distance = hit.length if hit.cyclic else to_end
    if distance <= 1e-6 * hit.length:
        raise BrushworkError(f"{hit.object.name} ends there: ride the other way")
    pose, path = pose_of(rider, placement), instance.curve
    _drop_path(rider)
    if not can_be_followed(instance, spline):
        path = _add_path(context, instance, RouteSection(spline, 0, spline.length))
        spline = stored_curve(curve_data(path), np.eye(4)).spline(0)
    start = path_factor(spline, spline.parameter(hit.along))
    end = start + (-1 if placement.reverse else 1) if hit.cyclic else float(not placement.reverse)

    constraint = rider.constraints.get(CONSTRAINT) or rider.constraints.new("FOLLOW_PATH")
    assert isinstance(constraint, FollowPathConstraint)
    settings = {"name": CONSTRAINT, "target": path, "enabled": True, "influence": 1.0}
    settings |= {"use_fixed_location": True, "use_curve_follow": True, "use_curve_radius": False}
    set_attributes(constraint, settings | {"forward_axis": "FORWARD_Y", "up_axis": "UP_Z"})
    path.update_tag()  # Blender builds a curve's path only once something follows it.
    # The constraint scales an object's own location with the path, but not its size.
    shrink = 1 / np.cbrt(np.linalg.det(spline.curve.linear))
    rider.matrix_world = Matrix.Translation(pose.translation * (shrink - 1)) @ pose

    now = scene.frame_current_final
    arrival = now + distance / speed * scene.render.fps / scene.render.fps_base
    _key(constraint, [(now, start), (arrival, end)], loops=hit.cyclic)


def _check_free(rider: Object) -> None:
    own, other = rider.constraints.get(CONSTRAINT), follow_constraint(rider)
    if (foreign := other or own) and (foreign != own or foreign.type != "FOLLOW_PATH"):
        name = foreign.name
        raise BrushworkError(f"{rider.name} has a constraint of its own, {name}: remove that first")
    if animated_paths(rider) & TRANSFORMS:
        raise BrushworkError(f"{rider.name} has an animated transform: clear that first")


def _add_path(context: Context, instance: CurveInstance, section: RouteSection) -> Object:
    """Add a hidden copy of one spline for Follow Path, parented to the curve or its instancer."""
    assert context.collection
    assert context.view_layer
    path = new_route_curve(f"{instance.curve.name} path", [section], "MINIMUM")
    data = curve_data(path)
    data.resolution_u = max(data.resolution_u, PATH_RESOLUTION)
    context.collection.objects.link(path)
    path[RIDE_PATH] = b"1"
    path.parent = instance.selectable
    path.matrix_parent_inverse = instance.selectable.matrix_world.inverted_safe()
    context.view_layer.update()
    if path.name in context.view_layer.objects:
        path.hide_set(True)
    return path


def _drop_path(rider: Object) -> None:
    """Delete the hidden curve that `_add_path` made for this object's previous animation.

    It is kept if the user has unhidden it, or if something else uses it.
    """
    old = getattr(rider.constraints.get(CONSTRAINT), "target", None)
    if old and RIDE_PATH in old and not old.visible_get():
        users: Any = bpy.data.user_map(subset=[old], value_types={"OBJECT", "NODETREE"})
        if users[old] == {rider} and old.data.users == 1:
            bpy.data.batch_remove([old, old.data])


def _key(constraint: FollowPathConstraint, keys: list[tuple[float, float]], loops: bool) -> None:
    single_user_fcurves(
        constraint, "offset_factor"
    )  # Copies a shared action before a key goes into it.
    constraint.offset_factor = keys[0][1]
    constraint.keyframe_insert("offset_factor", frame=keys[0][0])
    for channel in single_user_fcurves(constraint, "offset_factor"):
        channel.keyframe_points.clear()
        channel.keyframe_points.add(len(keys))
        for point, key in zip(channel.keyframe_points, keys, strict=True):
            point.co, point.interpolation = key, "LINEAR"
        channel.extrapolation = "LINEAR" if loops else "CONSTANT"
        channel.update()
        cast(ID, channel.id_data).update_tag()
    cast(ID, constraint.id_data).update_tag(refresh={"TIME"})

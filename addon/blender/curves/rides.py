"""Has an object ride along a track, by a Follow Path constraint and two keys."""

from collections.abc import Sequence
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...core.curves.routes import TOUCH, Run, bezier_through, tilts_towards
from ...core.problems import BrushworkError
from ..rna import animated_paths, set_attributes
from .control_points import own_curve, write_points
from .follow_path import can_be_followed, follower, keys_of, path_factor
from .hits import CurveHit, CurveInstance
from .placement import TRANSFORMS, Stance, check_movable, pose_of
from .properties import RIDE_PATH

# Makes a route into one curve.


def new_route_curve(name: str, runs: Sequence[Run], twist: str) -> Any:
    """An object with one Bezier spline, which leans as the route does. It is in no collection.

    A route that comes back to its start gives a closed spline.
    """
    points = bezier_through(runs)
    origin, count = points.positions[0], len(points.positions)
    is_closed = count > 2 and np.linalg.norm(points.positions[-1] - origin) <= TOUCH
    lefts = points.handles_left.copy()
    lefts[0] = lefts[-1 if is_closed else 0]
    columns = zip(points.positions, lefts, points.handles_right, points.radii, strict=True)
    rows = [
        {
            "co": co - origin,
            "handle_left": left - origin,
            "handle_right": right - origin,
            "radius": r,
        }
        for co, left, right, r in columns
    ][: count - is_closed]

    curve: Any = bpy.data.curves.new(name, "CURVE")
    curve.dimensions, curve.twist_mode = "3D", twist
    settings = [run.spline.collider.geometry.splines.settings[run.spline.index] for run in runs]
    curve.resolution_u = max(curve.resolution_u, *(int(each["resolution"]) for each in settings))
    spline = curve.splines.new("BEZIER")
    spline.use_cyclic_u = bool(is_closed)
    write_points(spline, rows)
    own = own_curve(curve, np.eye(4)).spline(0)
    tilts = tilts_towards(own, range(len(rows)), points.ups[: len(rows)])
    spline.bezier_points.foreach_set("tilt", tilts.tolist())

    added = bpy.data.objects.new(name, curve)
    added.location = origin.tolist()
    return added


CONSTRAINT = "Ride"
# A path that is made for a ride is this fine, since nothing is drawn along it.
PATH_RESOLUTION = 32


def ride(
    context: Any, instance: CurveInstance, hit: CurveHit, speed: float, stance: Stance
) -> None:
    """Start the active object from a hit on this frame, at `speed` units a second."""
    rider, scene = context.active_object, context.scene
    check_movable(rider, hit)
    _check_free(rider)
    spline = instance.spline(hit.spline)
    way = hit.length if hit.cyclic else hit.along if stance.reverse else hit.length - hit.along
    if way <= 1e-6 * hit.length:
        raise BrushworkError(f"{hit.object.name} ends there: ride the other way")
    pose, path = pose_of(rider, stance), instance.curve
    _drop_path(rider)
    if not can_be_followed(instance, spline):
        path = _add_path(context, instance, Run(spline, 0, spline.length))
        spline = own_curve(path.data, np.eye(4)).spline(0)
    start = path_factor(spline, spline.parameter(hit.along))
    end = start + (-1 if stance.reverse else 1) if hit.cyclic else float(not stance.reverse)

    constraint = rider.constraints.get(CONSTRAINT) or rider.constraints.new("FOLLOW_PATH")
    settings = {"name": CONSTRAINT, "target": path, "enabled": True, "influence": 1.0}
    settings |= {"use_fixed_location": True, "use_curve_follow": True, "use_curve_radius": False}
    set_attributes(constraint, settings | {"forward_axis": "FORWARD_Y", "up_axis": "UP_Z"})
    path.update_tag()  # Blender measures a curve only once it is followed.
    # The constraint scales an object's own location with the path, but not its size.
    shrink = 1 / np.cbrt(np.linalg.det(spline.curve.linear))
    rider.matrix_world = Matrix.Translation(pose.translation * (shrink - 1)) @ pose

    now = scene.frame_current_final
    arrival = now + way / speed * scene.render.fps / scene.render.fps_base
    _key(constraint, [(now, start), (arrival, end)], goes_on=hit.cyclic)


def _check_free(rider: Any) -> None:
    own, other = rider.constraints.get(CONSTRAINT), follower(rider)
    if (other and other != own) or (own and own.type != "FOLLOW_PATH"):
        name = (other or own).name
        raise BrushworkError(f"{rider.name} has a constraint of its own, {name}: remove that first")
    if animated_paths(rider) & TRANSFORMS:
        raise BrushworkError(f"{rider.name} has an animated transform, which would throw it off")


def _add_path(context: Any, instance: CurveInstance, run: Run) -> Any:
    """A hidden copy of one spline as it lies, which moves with the track's object."""
    path = new_route_curve(f"{instance.curve.name} path", [run], "MINIMUM")
    path.data.resolution_u = max(path.data.resolution_u, PATH_RESOLUTION)
    context.collection.objects.link(path)
    path[RIDE_PATH] = b"1"
    path.parent = instance.selectable
    path.matrix_parent_inverse = instance.selectable.matrix_world.inverted_safe()
    context.view_layer.update()
    if path.name in context.view_layer.objects:
        path.hide_set(True)
    return path


def _drop_path(rider: Any) -> None:
    """Remove an earlier ride's path, unless the user has shown it or something else uses it."""
    old = getattr(rider.constraints.get(CONSTRAINT), "target", None)
    if old and RIDE_PATH in old and not old.visible_get():
        users: Any = bpy.data.user_map(subset=[old], value_types={"OBJECT", "NODETREE"})
        if users[old] == {rider} and old.data.users == 1:
            bpy.data.batch_remove([old, old.data])


def _key(constraint: Any, keys: list[tuple[float, float]], goes_on: bool) -> None:
    keys_of(constraint, "offset_factor")  # Before a key goes into an action that is shared.
    constraint.offset_factor = keys[0][1]
    constraint.keyframe_insert("offset_factor", frame=keys[0][0])
    for channel in keys_of(constraint, "offset_factor"):
        channel.keyframe_points.clear()
        channel.keyframe_points.add(len(keys))
        for point, key in zip(channel.keyframe_points, keys, strict=True):
            point.co, point.interpolation = key, "LINEAR"
        channel.extrapolation = "LINEAR" if goes_on else "CONSTANT"
        channel.update()
        channel.id_data.update_tag()
    constraint.id_data.update_tag(refresh={"TIME"})

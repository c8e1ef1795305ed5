"""Blender's Follow Path constraint: which curves it can follow, and where on one it is."""

from typing import Any

import bpy
import numpy as np

from ...core.arrays import lengths
from ...core.curves.splines import SplineType
from ...core.curves.world_curves import WorldSpline
from ..rna import fcurves_of
from .collider_cache import reshapes_line
from .control_points import own_curve, place_on
from .hits import CurveHit, CurveInstance
from .splines import read_splines

# A ribbon that Blender's twist leaves by more than this, in radians, is not followed as it lies.
MAX_ROLL = np.radians(0.25)
# Scales that differ by less than this share are one.
SAME_SCALE = 1e-4


def can_be_followed(instance: CurveInstance, spline: WorldSpline) -> bool:
    """The constraint knows only a curve object's first spline, before its nodes and unstretched."""
    curve: Any = instance.curve
    if curve.type != "CURVE" or instance.instancer or spline.index or not curve.data.is_editable:
        return False
    geometry, linear = spline.collider.geometry, spline.curve.linear
    is_stored = geometry.splines.points.tobytes() == read_splines(curve.data).points.tobytes()
    rolls = spline.collider.rolls[spline.pieces] * bool(geometry.track_width)
    square = np.cbrt(np.linalg.det(linear)) ** 2 * np.sign(np.linalg.det(linear))
    return bool(
        (is_stored or not reshapes_line(curve))
        # Blender may turn a closed flat spline round, to tell an outline from a hole.
        and not (spline.cyclic and curve.data.dimensions == "2D")
        and np.abs(rolls).max() <= MAX_ROLL
        and np.allclose(linear @ linear.T, square * np.eye(3), atol=SAME_SCALE * abs(square))
    )


def path_factor(spline: WorldSpline, parameter: float) -> float:
    """The constraint's Offset Factor for a place: its share of the drawn line."""
    ends = spline.piece_ends
    sizes = lengths(ends[:, 1] - ends[:, 0])
    piece, share = spline.piece_at(parameter)
    place = piece - spline.pieces.start
    first = _first_piece(spline) - spline.pieces.start
    way = sizes[:place].sum() + share * sizes[place] - sizes[:first].sum()
    return float(way / sizes.sum() + (way < 0))


def _first_piece(spline: WorldSpline) -> int:
    """The piece at which Blender starts: for a closed Bezier, that is its last segment's first."""
    is_bezier = spline.collider.geometry.splines.settings["kind"][spline.index] == SplineType.BEZIER
    return spline.piece_at(len(spline.local) - 1 if is_bezier and spline.cyclic else 0)[0]


def follower(target: Any) -> Any:
    """The Follow Path constraint that acts on an object, or None."""
    constraints = (each for each in target.constraints if each.type == "FOLLOW_PATH")
    return next((each for each in constraints if each.enabled and each.target), None)


def slide(constraint: Any, hit: CurveHit, depsgraph: Any) -> bool:
    """Move a constraint's place on its path to a hit, with its keys, if the path goes there."""
    path = constraint.target.evaluated_get(depsgraph)
    own = own_curve(path.data, np.array(path.matrix_world, np.float64))
    place = place_on(own, hit.point)
    if place is None or place[0].index:
        return False
    factor = path_factor(*place)
    if constraint.use_fixed_location:
        _shift(constraint, "offset_factor", factor - constraint.offset_factor)
    else:
        offset = path.data.eval_time - factor * path.data.path_duration
        _shift(constraint, "offset", offset - constraint.offset)
    return True


def keys_of(constraint: Any, name: str) -> list[Any]:
    """The F-curves of a constraint's property, in an action that no other object shares."""
    animation, path = constraint.id_data.animation_data, constraint.path_from_id(name)
    action: bpy.types.Action | None = animation and animation.action
    if action and action.users - action.use_fake_user > 1:
        action = animation.action = action.copy()
    return [each for each in fcurves_of(action) if each.data_path == path] if action else []


def _shift(constraint: Any, name: str, change: float) -> None:
    value = getattr(constraint, name) + change
    for channel in keys_of(constraint, name):
        for key in channel.keyframe_points:
            for point in (key.co, key.handle_left, key.handle_right):
                point.y += change
        channel.update()
        channel.id_data.update_tag()
    setattr(constraint, name, value)

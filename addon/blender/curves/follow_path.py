"""Tells which curves a Follow Path constraint can follow, and converts positions to its offsets."""

from typing import cast

import numpy as np
from bpy.types import Depsgraph, FollowPathConstraint, Object

from ...core.arrays import dot, lengths
from ...core.curves.splines import SplineType
from ...core.curves.world_curves import GENTLE_ANGLE, WorldSpline
from ..keyframes import own_channels, refresh, scale_values
from .collider_cache import reshapes_line
from .control_points import parameter_on, stored_curve
from .hits import CurveHit, CurveInstance
from .splines import curve_data, read_splines

# A curve with a track width is picked as a ribbon that ignores Blender's twist. Follow Path uses
# the twist, so it is unsuitable if that rolls the object by more than this, in radians.
MAX_ROLL = np.radians(0.25)
# Axes whose scales differ by less than this fraction count as uniformly scaled.
SAME_SCALE = 1e-4


def can_be_followed(instance: CurveInstance, spline: WorldSpline) -> bool:
    """Tell whether a Follow Path constraint on the curve would move exactly along `spline`.

    The constraint uses only the first spline of the curve's data-block.
    """
    curve = instance.curve
    data = curve_data(curve) if curve.type == "CURVE" else None
    if not (data and data.is_editable) or instance.instancer or spline.index:
        return False
    geometry, linear = spline.collider.geometry, spline.curve.linear
    is_stored = geometry.splines.points.tobytes() == read_splines(data).points.tobytes()
    rolls = spline.drawn.collider.rolls[spline.drawn.edges] * bool(geometry.track_width)
    square = np.cbrt(np.linalg.det(linear)) ** 2 * np.sign(np.linalg.det(linear))
    return bool(
        (is_stored or not reshapes_line(curve))
        # Blender may reverse a closed 2D spline, to tell an outline from a hole.
        and not (spline.cyclic and data.dimensions == "2D")
        # Follow Path turns an object all along the two edges at a corner, so it would go sideways.
        and _sharpest_corner(spline.drawn) <= GENTLE_ANGLE
        and np.abs(rolls).max() <= MAX_ROLL
        and np.allclose(linear @ linear.T, square * np.eye(3), atol=SAME_SCALE * abs(square))
    )


def _sharpest_corner(spline: WorldSpline) -> float:
    polylines = spline.collider.polylines
    onward = polylines.directions[polylines.following[spline.edges]]
    return float(np.arccos(dot(polylines.directions[spline.edges], onward).min().clip(-1, 1)))


def path_factor(spline: WorldSpline, parameter: float) -> float:
    """Return Follow Path's Offset Factor at a parameter: a fraction of the drawn line's length."""
    spline = spline.drawn
    ends = spline.edge_ends
    sizes = lengths(ends[:, 1] - ends[:, 0])
    edge, fraction = spline.edge_at(parameter)
    place = edge - spline.edges.start
    first = _first_piece(spline) - spline.edges.start
    distance = sizes[:place].sum() + fraction * sizes[place] - sizes[:first].sum()
    return float(distance / sizes.sum() + (distance < 0))


def _first_piece(spline: WorldSpline) -> int:
    """Return the index of the tessellated edge at which Blender's path starts.

    On a closed Bezier spline, the path starts at the last segment instead of the first.
    """
    is_bezier = spline.collider.geometry.splines.settings["kind"][spline.index] == SplineType.BEZIER
    return spline.edge_at(len(spline.local) - 1 if is_bezier and spline.cyclic else 0)[0]


def follow_constraint(target: Object) -> FollowPathConstraint | None:
    """Return the Follow Path constraint that acts on an object, or None."""
    constraints = (each for each in target.constraints if isinstance(each, FollowPathConstraint))
    return next((each for each in constraints if each.enabled and each.target), None)


def slide(constraint: FollowPathConstraint, hit: CurveHit, depsgraph: Depsgraph) -> bool:
    """Shift a Follow Path constraint's offset and keyframes so that its object is at the hit.

    Return False if the constraint's path does not pass through the hit.
    """
    assert constraint.target
    path = constraint.target.evaluated_get(depsgraph)
    data = curve_data(path)
    stored = stored_curve(data, np.array(path.matrix_world, np.float64))
    place = parameter_on(stored, hit.point)
    if place is None or place[0].index:
        return False
    factor = path_factor(*place)
    if constraint.use_fixed_location:
        _shift(constraint, "offset_factor", factor - constraint.offset_factor)
    else:
        offset = data.eval_time - factor * data.path_duration
        _shift(constraint, "offset", offset - constraint.offset)
    return True


def _shift(constraint: FollowPathConstraint, name: str, change: float) -> None:
    owner, value = cast(Object, constraint.id_data), getattr(constraint, name) + change
    for channel in own_channels(owner, {constraint.path_from_id(name)}):
        scale_values(channel, 1, change)
        refresh(owner, channel)
    setattr(constraint, name, value)

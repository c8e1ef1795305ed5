"""How Blender turns a bevel, a deformed mesh or a follower about its curve, before any tilt."""

import numpy as np

from ..arrays import Floats, Ints, cross, dot, lengths, starts_of, unit
from .polylines import MIN_LEAN, QUARTER_TURN, TANGENT_INSET, Polylines
from .splines import Splines, SplineType, Twist

# Directions whose cosine is nearer than this to -1 are opposite: no turn between them is shortest.
OPPOSITE = 1e-9


def rolls_of(splines: Splines, polylines: Polylines) -> Floats:
    """(pieces, 2): the angle from each piece's own left to Blender's, at its head and its tail."""
    twists = splines.settings["twist"][polylines.splines]
    normals = _section_normals(splines, polylines)
    levels = normals @ QUARTER_TURN
    levels[lengths(levels) <= MIN_LEAN] = (0.0, 1.0, 0.0)
    levels = unit(levels)

    angles = _minimum_twist(splines, polylines, normals, levels)
    angles[twists == Twist.Z_UP] = 0
    angles = angles[..., np.newaxis]
    lefts = levels * np.cos(angles) + cross(normals, levels) * np.sin(angles)
    bent = np.flatnonzero(twists == Twist.TANGENT)
    if len(bent):
        lefts[bent] = _binormals(splines, polylines, bent, normals[bent], levels[bent])

    directions = polylines.directions[:, np.newaxis]
    rolls = _angles(
        polylines.lefts[:, np.newaxis], _transported(lefts, normals, directions), directions
    )
    rolls[:, 1] = rolls[:, 0] + wrapped(rolls[:, 1] - rolls[:, 0])
    return rolls


def wrapped(angles: Floats) -> Floats:
    """The same angles, between -π and π."""
    return (angles + np.pi) % (2 * np.pi) - np.pi


def _section_normals(splines: Splines, polylines: Polylines) -> Floats:
    """The twist of a curve object's open NURBS starts along its control polygon."""
    settings, normals = splines.settings, polylines.sections.copy()
    is_nurbs = (settings["kind"] == SplineType.NURBS) & (settings["twist"] == Twist.MINIMUM)
    chosen = np.flatnonzero(is_nurbs & ~settings["cyclic"] & (np.diff(polylines.starts) > 0))
    firsts, positions = splines.starts[chosen], splines.points["position"]
    legs = unit((positions[firsts + 1] - positions[firsts]).astype(np.float64))
    has_length = np.flatnonzero(legs.any(axis=1))
    normals[polylines.starts[chosen[has_length]], 0] = legs[has_length]
    return normals


def _minimum_twist(
    splines: Splines, polylines: Polylines, normals: Floats, levels: Floats
) -> Floats:
    """(pieces, 2) angles from level, of a frame that starts level and is carried along unturned.

    Round a closed spline it comes back turned. Each joint takes an equal share of that back.
    """
    heads, tails = normals[:, 0], normals[:, 1]
    steps = _angles(levels[:, 1], _transported(levels[:, 0], heads, tails), tails)
    totals = np.concatenate([[0.0], steps.cumsum()])
    owners, pieces = polylines.splines, np.arange(len(steps))
    firsts, ends = polylines.starts[owners], polylines.starts[owners + 1]
    whole = totals[ends] - totals[firsts]
    shares = wrapped(whole) / (ends - firsts) * polylines.cyclic[owners]

    is_late = polylines.cyclic & (splines.settings["twist"] == Twist.MINIMUM)
    origins = np.where(is_late[owners], _joints_before_start(splines, polylines)[owners], firsts)
    angles = totals[:-1] - totals[origins] + whole * (pieces < origins)
    angles -= shares * ((pieces - origins) % (ends - firsts) + is_late[owners])
    return np.column_stack([angles, angles + steps - shares])


def _joints_before_start(splines: Splines, polylines: Polylines) -> Ints:
    """The last joint of each closed spline. Blender starts a Bezier with its last segment."""
    is_last = polylines.parameters[:, 0] >= splines.settings["count"][polylines.splines] - 1
    counts = np.bincount(polylines.splines[is_last], minlength=len(splines))
    is_shifted = (splines.settings["kind"] == SplineType.BEZIER) & (
        counts < np.diff(polylines.starts)
    )
    joints: Ints = polylines.starts[1:] - counts * is_shifted - 1
    return joints


def _binormals(
    splines: Splines, polylines: Polylines, pieces: Ints, normals: Floats, levels: Floats
) -> Floats:
    """Tangent twist stands a Bezier's cross-section in the plane of its bend, and never flips."""
    owners = polylines.splines[pieces]
    heads, tails = polylines.parameters[pieces].T
    # A joint belongs to the segment that starts there.
    next_heads = polylines.parameters[polylines.following[pieces], 0]
    tails = np.where(next_heads == heads, tails - 2 * TANGENT_INSET, next_heads)
    velocities = polylines.segments.velocities
    bends = [velocities(owners, t + TANGENT_INSET) - velocities(owners, t) for t in (heads, tails)]
    lefts = unit(cross(normals, np.stack(bends, axis=1)))
    totals = starts_of((dot(bends[0], bends[1]) < 0).astype(np.int64))
    flips = np.column_stack([totals[:-1], totals[1:]])
    flips -= flips[np.searchsorted(pieces, polylines.starts[owners]), :1]
    lefts[flips % 2 == 1] *= -1
    is_bezier = splines.settings["kind"][owners, np.newaxis] == SplineType.BEZIER
    return np.where((is_bezier & (lengths(lefts) > 0))[..., np.newaxis], lefts, levels)


def _transported(vectors: Floats, old: Floats, new: Floats) -> Floats:
    """Vectors that are square to `old` directions, after the shortest turn to the `new` ones."""
    shares = dot(vectors, new) / np.maximum(1 + dot(old, new), OPPOSITE)
    turned: Floats = vectors - shares[..., np.newaxis] * (old + new)
    return turned


def _angles(firsts: Floats, seconds: Floats, axes: Floats) -> Floats:
    """From each first vector to the second, anticlockwise about its axis."""
    angles: Floats = np.arctan2(dot(cross(firsts, seconds), axes), dot(firsts, seconds))
    return angles

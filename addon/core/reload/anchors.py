"""Where an object's origin is, after the map has changed it or the user has moved the origin.

An object's *rest matrix* puts its geometry where the map has it. It is the map's pivot, times the
anchor's offset. The user has moved an object if it is not at rest.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Floats
from ..geometry.rotations import euler, transform, transformed
from .baseline import are_same_points
from .manifest import Anchor, Box, MapState

# Blender's transforms are 32-bit. Within this, relatively and absolutely, two are the same.
TRANSFORM_NOISE = 1e-5


class Pose(NamedTuple):
    location: Any
    rotation: Any  # XYZ Euler.
    scale: Any


class Motion(NamedTuple):
    """An object's rest matrix, step by step."""

    before: Floats
    moved: Floats  # After the map's move of the whole thing.
    after: Floats  # After a change of origin, which moves no geometry.
    anchor: Anchor


def anchor_of(state: MapState) -> Anchor:
    return Anchor(state.location, state.rotation, state.box, state.has_origin)


def pivot_matrix(anchor: Anchor) -> Floats:
    roll, pitch, yaw = map(math.degrees, anchor.rotation)
    return transform(euler(pitch, yaw, roll), np.array(anchor.location))


def map_pose(state: MapState) -> Pose:
    return Pose(state.location, state.rotation, state.scale)


def matrix_of(pose: Pose) -> Floats:
    rotation = pivot_matrix(Anchor(pose.location, pose.rotation, (), False))
    return rotation * np.array([*pose.scale, 1.0], dtype=np.float64)


def rest_matrix(anchor: Anchor) -> Floats:
    pivot = pivot_matrix(anchor)
    return pivot if anchor.offset is None else pivot @ np.array(anchor.offset)


def resting_at(anchor: Anchor, rest: Floats) -> Anchor:
    """The anchor with the offset that gives this rest matrix."""
    pivot = pivot_matrix(anchor)
    offset = None if is_near(pivot, rest) else np.linalg.solve(pivot, rest).tolist()
    return anchor._replace(offset=offset)


def is_near(first: Any, second: Any) -> bool:
    return np.allclose(first, second, rtol=TRANSFORM_NOISE / 10, atol=TRANSFORM_NOISE)


def follow(old: Anchor, new: Anchor, *, is_same_shape: bool) -> Motion:
    """An origin stays, unless the map moves the thing as a whole or names another origin."""
    before, old_pivot, new_pivot = rest_matrix(old), pivot_matrix(old), pivot_matrix(new)
    if is_same_shape or not is_near(old.rotation, new.rotation):
        anchor = new._replace(offset=old.offset)
        return Motion(before, rest_matrix(anchor), rest_matrix(anchor), anchor)
    shift = np.zeros(3)
    if not (old.has_origin and new.has_origin and is_near(old_pivot, new_pivot)):
        # Along an axis, a thing has moved as far as both its ends have gone the same way.
        ends = transformed(new_pivot, _corners(new)) - transformed(old_pivot, _corners(old))
        shift = np.median([*ends, shift], axis=0)
    move = transform(None, shift)
    is_named = new.has_origin and not (old.has_origin and is_near(move @ old_pivot, new_pivot))
    anchor = new if is_named else resting_at(new, move @ before)
    return Motion(before, move @ before, rest_matrix(anchor), anchor)


def find_origin(
    anchor: Anchor, matrix: Floats, points: Floats, original: Floats | None
) -> tuple[Anchor, bool]:
    """Notice Set Origin and Apply Transform, which change an object's matrix and its points alike.

    `original` has the points as the map gave them, if they still correspond. Returns the true
    anchor, and whether the points are unchanged but for that.
    """
    rest = rest_matrix(anchor)
    candidates = [anchor]
    if not is_near(matrix, rest) and np.linalg.det(matrix):
        candidates.append(resting_at(anchor, matrix))
    if original is not None:
        magnitude = float(np.abs([*matrix[:3, 3], *rest[:3, 3]]).max())
        # An object that was moved as well has all its points shifted alike.
        shift = transform(None, (original - to_pivot(anchor, points)).mean(axis=0))
        shifted = resting_at(anchor, pivot_matrix(anchor) @ shift @ _offset(anchor))
        for each in [*candidates, shifted] if candidates[1:] else candidates:
            if are_same_points(original, to_pivot(each, points), magnitude * bool(each.offset)):
                return each, True
    # The points were edited too. The origin has changed if that explains where they are now.
    misses = [
        np.abs(np.subtract(box_of(to_pivot(each, points)), anchor.box)).sum() for each in candidates
    ]
    return candidates[-1 if misses[-1] < misses[0] / 2 else 0], False


def to_pivot(anchor: Anchor, points: Floats) -> Floats:
    """From an object's own space to that of the map's pivot."""
    return points if anchor.offset is None else transformed(_offset(anchor), points)


def box_of(points: Floats) -> Box:
    if not len(points):
        return (0.0,) * 6
    return (*points.min(axis=0).tolist(), *points.max(axis=0).tolist())


def scaled(anchor: Anchor, factor: float) -> Anchor:
    """For a level whose `scale` option has changed by this factor."""
    x, y, z = (factor * value for value in anchor.location)
    offset = (
        anchor.offset
        and transform(_offset(anchor)[:3, :3], factor * _offset(anchor)[:3, 3]).tolist()
    )
    box = tuple(factor * value for value in anchor.box)
    return anchor._replace(location=(x, y, z), box=box, offset=offset)


def _offset(anchor: Anchor) -> Floats:
    return np.eye(4) if anchor.offset is None else np.array(anchor.offset)


def _corners(anchor: Anchor) -> Floats:
    return np.reshape(anchor.box, (2, 3))

"""An object's mesh and origin as imported. Any difference in Blender is an edit by the user."""

import math
import struct
from base64 import b64decode
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Floats, Ints, owners_of
from ..digests import digest
from ..geometry.rotations import euler, transform, transformed
from ..geometry.surfaces import Surface
from .manifest import Anchor, Box, MapState

# To allow for float32 rounding, coordinates may differ by this fraction of the largest coordinate.
_ROUNDING = 1e-6


class Baseline(NamedTuple):
    """A mesh's arrays, in Blender's number types: `foreach_set` is slow with any others."""

    positions: Any  # (vertices, 3), relative to the map's pivot.
    corner_vertices: Any
    face_starts: Any  # (faces,)
    face_slots: Any
    smooth: Any
    uvs: Any  # (corners, 2)
    # The next three arrays are computed when the mesh is made. Each is per corner, or empty.
    lightmap_uvs: Any = np.empty((0, 2), np.float32)
    normals: Any = np.empty((0, 3), np.float32)
    sharp_edges: Any = np.empty(0, np.bool_)

    def to_bytes(self) -> bytes:
        return b"".join([_COUNTS.pack(*map(len, self)), *self])

    @staticmethod
    def from_bytes(data: bytes) -> "Baseline":
        arrays, offset = [], _COUNTS.size
        for count, dtype in zip(_COUNTS.unpack_from(data), _TYPES, strict=True):
            arrays.append(np.frombuffer(data, dtype, count, offset))
            offset += arrays[-1].nbytes
        return Baseline(*arrays)

    def digest(self) -> str:
        """Digest the arrays that can be read back from Blender exactly."""
        return digest(*self[:6])

    def has_topology_of(self, other: "Baseline") -> bool:
        return (
            len(self.positions) == len(other.positions)
            and np.array_equal(self.corner_vertices, other.corner_vertices)
            and np.array_equal(self.face_starts, other.face_starts)
        )

    def has_shape_of(self, other: "Baseline") -> bool:
        return self.has_topology_of(other) and _are_same_points(self.positions, other.positions)

    def corner_faces(self) -> Ints:
        """Return the face of each corner."""
        return owners_of(np.diff(self.face_starts, append=len(self.corner_vertices)))

    def surface(self) -> Surface:
        """Convert the mesh to a `Surface`, in which each face's source is its own index."""
        starts = np.append(self.face_starts, [len(self.corner_vertices)]).astype(np.int64)
        corners, faces = self.corner_vertices.astype(np.int64), np.arange(len(self.face_starts))
        return Surface(self.positions.astype(np.float64), corners, starts, faces)


_TYPES = ("<3f4", "<i4", "<i4", "<i4", "?", "<2f4", "<2f4", "<3f4", "?")
_COUNTS = struct.Struct(f"<{len(_TYPES)}i")


def _are_same_points(first: Floats, second: Floats, magnitude: float = 0.0) -> bool:
    """Compare points up to rounding. `magnitude` is the largest number used to compute them."""
    largest = max(float(np.abs(first).max(initial=0)), magnitude)
    return bool((np.abs(first - second) <= _ROUNDING * largest).all())


def side_ids(sources: str) -> Ints:
    """Decode a record's `sources` into (2, faces): each face's `SideId`."""
    return np.frombuffer(b64decode(sources), "<i4").reshape(2, -1)


# An object's origin, and how it follows the map. An object's *rest matrix* puts its geometry where
# the map has it. It is `pivot_matrix(anchor)` times `anchor.offset`. If an object's matrix differs
# from its rest matrix, the user has moved the object.

# Blender's transforms are 32-bit, so two that differ by less than this are the same.
_TRANSFORM_NOISE = 1e-5


class Pose(NamedTuple):
    location: Sequence[float]
    rotation: Sequence[float]  # XYZ Euler angles, in radians.
    scale: Sequence[float]


class Motion(NamedTuple):
    """An object's rest matrix before, during and after a reload."""

    before: Floats
    moved: Floats  # After the map has moved the whole object.
    after: Floats  # After a change of origin, which moves no geometry.
    anchor: Anchor


def anchor_of(state: MapState) -> Anchor:
    return Anchor(state.location, state.rotation, state.box, state.has_origin)


def pivot_matrix(anchor: Anchor | Pose) -> Floats:
    roll, pitch, yaw = map(math.degrees, anchor.rotation)
    return transform(euler(pitch, yaw, roll), np.array(anchor.location))


def map_pose(state: MapState) -> Pose:
    return Pose(state.location, state.rotation, state.scale)


def matrix_of(pose: Pose) -> Floats:
    return pivot_matrix(pose) * np.array([*pose.scale, 1.0], dtype=np.float64)


def rest_matrix(anchor: Anchor) -> Floats:
    pivot = pivot_matrix(anchor)
    return pivot if anchor.offset is None else pivot @ _offset(anchor)


def resting_at(anchor: Anchor, rest: Floats) -> Anchor:
    """Return a copy of `anchor` whose offset is such that `rest_matrix` returns `rest`."""
    pivot = pivot_matrix(anchor)
    offset = None if is_near(pivot, rest) else np.linalg.solve(pivot, rest).tolist()
    return anchor._replace(offset=offset)


def is_near(first: Any, second: Any) -> bool:
    return np.allclose(first, second, rtol=_TRANSFORM_NOISE / 10, atol=_TRANSFORM_NOISE)


def follow(old: Anchor, new: Anchor, *, is_same_shape: bool) -> Motion:
    """Find an object's new `rest_matrix`, after its pivot or bounds in the map have changed.

    The origin stays in place, unless the map moves the whole object or gives it an explicit origin.
    """
    before, old_pivot, new_pivot = rest_matrix(old), pivot_matrix(old), pivot_matrix(new)
    if is_same_shape or not is_near(old.rotation, new.rotation):
        anchor = new._replace(offset=old.offset)
        return Motion(before, rest_matrix(anchor), rest_matrix(anchor), anchor)
    shift = np.zeros(3)
    if not (old.has_origin and new.has_origin and is_near(old_pivot, new_pivot)):
        # On each axis, if both ends of the bounding box moved in the same direction, take the
        # smaller distance as the object's move. Otherwise the object was only resized.
        ends = transformed(new_pivot, _corners(new)) - transformed(old_pivot, _corners(old))
        shift = np.median([*ends, shift], axis=0)
    move = transform(None, shift)
    is_explicit = new.has_origin and not (old.has_origin and is_near(move @ old_pivot, new_pivot))
    anchor = new if is_explicit else resting_at(new, move @ before)
    return Motion(before, move @ before, rest_matrix(anchor), anchor)


def find_origin(
    anchor: Anchor, matrix: Floats, points: Floats, original: Floats | None
) -> tuple[Anchor, bool]:
    """Detect Set Origin and Apply Transform, which change an object's matrix and points together.

    `original` has the points as imported, or is None if they no longer correspond to `points`.
    Returns `anchor` corrected for the new origin, and whether the points are otherwise unchanged.
    """
    rest = rest_matrix(anchor)
    candidates = [anchor]
    if not is_near(matrix, rest) and np.linalg.det(matrix):
        candidates.append(resting_at(anchor, matrix))
    if original is not None:
        magnitude = float(np.abs([*matrix[:3, 3], *rest[:3, 3]]).max())
        # If the object was also moved, all its points differ from the map's by one shift.
        shift = transform(None, (original - to_pivot(anchor, points)).mean(axis=0))
        shifted = resting_at(anchor, pivot_matrix(anchor) @ shift @ _offset(anchor))
        tried = [*candidates, shifted] if len(candidates) > 1 else candidates
        for each in tried:
            if _are_same_points(original, to_pivot(each, points), magnitude if each.offset else 0):
                return each, True
    # The points were edited too. Assume a new origin if that fits the map's box far better.
    boxes = [box_of(to_pivot(each, points)) for each in candidates]
    misses = np.abs(np.subtract(boxes, anchor.box)).sum(axis=1)
    return (candidates[-1] if misses[-1] < misses[0] / 2 else anchor), False


def to_pivot(anchor: Anchor, points: Floats) -> Floats:
    """Transform points from an object's own space to the space of the map's pivot."""
    return points if anchor.offset is None else transformed(_offset(anchor), points)


def box_of(points: Floats) -> Box:
    if not len(points):
        return (0.0,) * 6
    return (*points.min(axis=0).tolist(), *points.max(axis=0).tolist())


def scaled(anchor: Anchor, factor: float) -> Anchor:
    """Scale an anchor, after the `scale` import option has changed by this factor."""
    x, y, z = (factor * value for value in anchor.location)
    matrix = _offset(anchor)
    offset = anchor.offset and transform(matrix[:3, :3], factor * matrix[:3, 3]).tolist()
    box = tuple(factor * value for value in anchor.box)
    return anchor._replace(location=(x, y, z), box=box, offset=offset)


def _offset(anchor: Anchor) -> Floats:
    return np.eye(4) if anchor.offset is None else np.array(anchor.offset)


def _corners(anchor: Anchor) -> Floats:
    return np.reshape(anchor.box, (2, 3))

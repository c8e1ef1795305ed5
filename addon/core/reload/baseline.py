"""An object's mesh and origin as the map gave them. Whatever differs in Blender is the user's."""

import struct
from base64 import b64decode
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..digests import digest
from ..geometry.surfaces import Surface

# Coordinates are equal within this fraction of the largest one: a few roundings to 32 bits.
_ROUNDING = 1e-6


class Baseline(NamedTuple):
    """A mesh's arrays, in Blender's number types: `foreach_set` is slow with any others."""

    positions: Any  # (vertices, 3), relative to the map's pivot.
    corner_vertices: Any
    face_starts: Any  # (faces,)
    face_slots: Any
    smooth: Any
    uvs: Any  # (corners, 2)
    # These are computed when the mesh is made. Each has a row for each corner, or is empty.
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

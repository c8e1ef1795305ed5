"""Polygons that share their vertices."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import (
    Bools,
    Floats,
    Ints,
    marked,
    owners_of,
    pack_pairs,
    ranges,
    starts_of,
    successors,
)
from .polygons import Polygons


@dataclass(frozen=True, slots=True)
class Surface:
    vertices: Floats  # (vertices, 3)
    corners: Ints  # The vertex at each corner, ring after ring.
    starts: Ints  # (faces + 1,)
    sources: Ints  # (faces,) what each face was made from; its maker says in which list.

    @staticmethod
    def join(parts: Sequence["Surface"]) -> "Surface":
        none = np.empty(0, np.int64)
        offsets = starts_of(np.array([len(part.vertices) for part in parts], np.int64))
        return Surface(
            np.concatenate([np.empty((0, 3)), *(part.vertices for part in parts)]),
            np.concatenate([none, *(p.corners + o for p, o in zip(parts, offsets, strict=False))]),
            starts_of(np.concatenate([none, *(part.sizes for part in parts)])),
            np.concatenate([none, *(part.sources for part in parts)]),
        )

    def __len__(self) -> int:
        return len(self.sources)

    @property
    def sizes(self) -> Ints:
        return self.starts[1:] - self.starts[:-1]

    def polygons(self) -> Polygons:
        return Polygons(self.vertices.take(self.corners, axis=0), self.starts)

    def edges(self) -> tuple[Ints, Ints]:
        """The vertices that each corner's edge leaves and reaches."""
        return self.corners, self.corners[successors(self.starts)]

    def corners_of(self, faces: Ints) -> Ints:
        """Where the corners of these faces are, in `corners` or any array that runs beside it."""
        return ranges(self.starts[faces], self.starts[faces + 1] - self.starts[faces])

    def take(self, faces: Ints) -> "Surface":
        """These faces, with all the vertices."""
        corners = self.corners[self.corners_of(faces)]
        return Surface(self.vertices, corners, starts_of(self.sizes[faces]), self.sources[faces])

    def with_faces_of(self, other: "Surface") -> "Surface":
        """Its own and then those of another, which has the same vertices."""
        return Surface(
            self.vertices,
            np.append(self.corners, other.corners),
            starts_of(np.append(self.sizes, other.sizes)),
            np.append(self.sources, other.sources),
        )

    def keep_corners(self, kept: Bools) -> "Surface":
        """Without the other corners, and without the faces that are left with under three."""
        owners = owners_of(self.sizes)
        sizes = np.bincount(owners[kept], minlength=len(self))
        corners = self.corners[kept & (sizes >= 3)[owners]]
        return Surface(
            self.vertices, corners, starts_of(sizes[sizes >= 3]), self.sources[sizes >= 3]
        )

    def without_loose_vertices(self) -> "Surface":
        used = marked(self.corners, len(self.vertices))
        numbers = np.cumsum(used) - 1
        return Surface(self.vertices[used], numbers[self.corners], self.starts, self.sources)


def edge_keys(tails: Ints, heads: Ints, count: int) -> Ints:
    """A number for each edge among `count` vertices, whichever way it runs."""
    return pack_pairs(np.minimum(tails, heads), np.maximum(tails, heads), count)


def twin_edges(tails: Ints, heads: Ints) -> Ints:
    """For each directed edge, one that runs back along it, or -1 if it is open."""
    count = int(tails.max(initial=0)) + 1
    keys, wanted = pack_pairs(tails, heads, count), pack_pairs(heads, tails, count)
    order = np.argsort(keys)
    found = order[np.minimum(np.searchsorted(keys[order], wanted), len(keys) - 1)]
    return np.where(keys[found] == wanted, found, -1)

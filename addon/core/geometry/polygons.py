"""Batches of planes and of flat polygons."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import (
    Bools,
    Floats,
    Ints,
    cross,
    dot,
    lengths,
    ranges,
    run_bounds,
    starts_of,
    successors,
    unit,
)


@dataclass(frozen=True, slots=True)
class Planes:
    """Each plane is the set of points with `normal . x = distance`."""

    normals: Floats  # (n, 3), of length 1, pointing to the front.
    distances: Floats  # (n,)

    def __len__(self) -> int:
        return len(self.distances)

    def __getitem__(self, rows: Ints | Bools | slice) -> "Planes":
        if isinstance(rows, np.ndarray) and rows.dtype != np.bool_:
            # On a 2D array, `take` is four times as fast as indexing with an array.
            return Planes(self.normals.take(rows, axis=0), self.distances[rows])
        return Planes(self.normals[rows], self.distances[rows])

    def rows(self) -> Floats:
        """Return the planes as an (n, 4) array: the normal, then the distance."""
        return np.column_stack([self.normals, self.distances])

    def signed_distances(self, points: Floats) -> Floats:
        """Return how far point `i` of the (n, 3) points is in front of plane `i`."""
        return dot(self.normals, points) - self.distances


def plane_axes(normals: Floats) -> tuple[Floats, Floats]:
    """Return two (n, 3) unit axes in each plane, with `first x second = normal`."""
    least_aligned = np.eye(3)[np.argmin(np.abs(normals), axis=-1)]
    first = unit(cross(least_aligned, normals))
    return first, cross(normals, first)


@dataclass(frozen=True, slots=True)
class Polygons:
    """Rings of corners, counter-clockwise seen from the front. No ring is empty."""

    corners: Floats  # (corners, 3)
    starts: Ints  # (polygons + 1,)

    @staticmethod
    def uniform(rings: Floats) -> "Polygons":
        """Make polygons from a (polygons, corners each, 3) array."""
        count, size = rings.shape[:2]
        return Polygons(rings.reshape(-1, 3), np.arange(count + 1, dtype=np.int64) * size)

    @staticmethod
    def join(parts: Sequence["Polygons"]) -> "Polygons":
        if len(parts) == 1:
            return parts[0]
        corners = np.concatenate([np.empty((0, 3)), *(part.corners for part in parts)])
        sizes = np.concatenate([np.empty(0, np.int64), *(part.sizes for part in parts)])
        return Polygons(corners, starts_of(sizes))

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def sizes(self) -> Ints:
        """The number of corners of each polygon."""
        return self.starts[1:] - self.starts[:-1]

    def take(self, rows: Ints) -> "Polygons":
        firsts = self.starts[rows]
        sizes = self.starts[rows + 1] - firsts
        return Polygons(self.corners.take(ranges(firsts, sizes), axis=0), starts_of(sizes))

    def bounds(self) -> tuple[Floats, Floats]:
        """Return the (n, 3) low and high corners of each polygon's bounding box."""
        return run_bounds(self.corners, self.starts)

    def centres(self) -> Floats:
        """Return the mean of each polygon's corners."""
        totals: Floats = np.add.reduceat(self.corners, self.starts[:-1])
        return totals / self.sizes[:, np.newaxis]

    def area_vectors(self) -> Floats:
        """Return each polygon's normal times its area.

        It sums over the whole ring, so concave polygons and collinear corners are fine.
        """
        firsts = self.starts[:-1]
        spokes = self.corners - self.corners.take(firsts.repeat(self.sizes), axis=0)
        fans = cross(spokes, spokes.take(successors(self.starts), axis=0))
        totals: Floats = np.add.reduceat(fans, firsts)
        return totals / 2

    def areas(self) -> Floats:
        return lengths(self.area_vectors())

    def planes(self) -> Planes:
        """Return each polygon's plane. A polygon with no area gets a zero normal."""
        normals = unit(self.area_vectors())
        return Planes(normals, (normals * self.centres()).sum(axis=1))


def merge_bounds(lows: Floats, highs: Floats, owners: Ints, count: int) -> tuple[Floats, Floats]:
    """Return the bounding box of each of `count` groups of boxes. `owners` has each box's group.

    An empty group gets lows of +inf and highs of -inf.
    """
    merged = np.full((6, count), np.inf)
    for row, values in zip(merged, (*lows.T, *-highs.T), strict=True):
        np.minimum.at(row, owners, values)
    return merged[:3].T, -merged[3:].T


def barycentric(points: Floats, triangles: Floats) -> Floats:
    """Return the (n, 3) barycentric weights of each point, projected onto its triangle's plane."""
    spokes = triangles - points[:, np.newaxis]
    areas = cross(spokes[:, [1, 2, 0]], spokes[:, [2, 0, 1]])
    normals = areas.sum(axis=1, keepdims=True)
    weights: Floats = dot(areas, normals) / dot(normals, normals)
    return weights

"""Planes in batches. A plane is the points with `normal . x = distance`."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Bools, Floats, Ints, cross, dot, unit


@dataclass(frozen=True, slots=True)
class Planes:
    normals: Floats  # (n, 3), of length 1, pointing to the front.
    distances: Floats  # (n,)

    def __len__(self) -> int:
        return len(self.distances)

    def __getitem__(self, rows: Ints | Bools | slice) -> "Planes":
        if isinstance(rows, np.ndarray) and rows.dtype != np.bool_:
            # For rows of a table, `take` is four times as quick as an index.
            return Planes(self.normals.take(rows, axis=0), self.distances[rows])
        return Planes(self.normals[rows], self.distances[rows])

    def rows(self) -> Floats:
        """(n, 4) each normal and its distance."""
        return np.column_stack([self.normals, self.distances])

    def signed_distances(self, points: Floats) -> Floats:
        """How far each of the (n, 3) points is in front of its own plane."""
        return dot(self.normals, points) - self.distances


def plane_axes(normals: Floats) -> tuple[Floats, Floats]:
    """Two (n, 3) unit axes in each plane, with `first x second = normal`."""
    least_aligned = np.eye(3)[np.argmin(np.abs(normals), axis=-1)]
    first = unit(cross(least_aligned, normals))
    return first, cross(normals, first)

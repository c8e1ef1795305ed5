"""Carries values such as UVs from the corners of flat faces to any point on those faces."""

import numpy as np

from ...arrays import Floats, Ints
from ...geometry.polygons import Polygons


class FaceMaps:
    """For each face, the affine map that best turns its corners into the given values."""

    def __init__(self, polygons: Polygons, values: Floats) -> None:
        """The polygons may have two or three dimensions. `values` has a row for each corner."""
        firsts, sizes = polygons.starts[:-1], polygons.sizes
        centres, means = (
            np.add.reduceat(each, firsts) / sizes[:, np.newaxis]
            for each in (polygons.corners, values)
        )
        offsets = (polygons.corners - centres.repeat(sizes, axis=0))[..., np.newaxis]
        changes = (values - means.repeat(sizes, axis=0))[:, np.newaxis]
        spreads = np.add.reduceat(offsets * offsets.transpose(0, 2, 1), firsts)
        # A face has no extent along its normal. Adding a tiny extent keeps this solvable.
        traces = np.trace(spreads, axis1=1, axis2=2)[:, np.newaxis, np.newaxis]
        spreads += (1e-12 * traces + 1e-30) * np.eye(centres.shape[1])
        slopes = np.linalg.solve(spreads, np.add.reduceat(offsets * changes, firsts))
        self._slopes = np.ascontiguousarray(slopes.transpose(1, 0, 2))
        self._bases = means - np.einsum("ni,nij->nj", centres, slopes)

    def gradients(self) -> Floats:
        """Return the (faces, values, axes) rates at which the values change along the axes."""
        return self._slopes.transpose(1, 2, 0)

    def at(self, faces: Ints, points: Floats) -> Floats:
        values: Floats = self._bases.take(faces, axis=0)
        for slopes, coordinates in zip(self._slopes, points.T, strict=True):
            values += slopes.take(faces, axis=0) * coordinates[:, np.newaxis]
        return values

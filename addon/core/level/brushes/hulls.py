"""The solids of a map as convex hulls: what the union and the outside fill ask about brushes."""

from dataclasses import dataclass

import numpy as np

from ...arrays import Bools, Floats, Ints, batches, marked, owners_of, ranges, starts_of
from ...formats.map.records import MapFile
from ...geometry.boxes import BoxIndex
from ...geometry.planes import Planes
from ...geometry.polygons import Polygons, merge_bounds
from ...geometry.solids import build_solids
from .solids import BrushSolids

# How many planes are tested in one step. This bounds the memory.
PLANES_PER_BATCH = 1 << 19


@dataclass(frozen=True, slots=True)
class BrushHulls:
    # For each face of each solid, brush after brush:
    polygons: Polygons
    planes: Planes
    sides: Ints
    brushes: Ints
    face_lows: Floats
    face_highs: Floats
    # For each brush:
    starts: Ints  # Where its faces start. One that is no solid has none.
    lows: Floats
    highs: Floats

    @property
    def is_solid(self) -> Bools:
        """For each brush."""
        return np.diff(self.starts) > 0

    def faces_of(self, brushes: Ints) -> tuple[Ints, Ints]:
        """The faces of these brushes end to end, and how many each has."""
        counts = self.starts[brushes + 1] - self.starts[brushes]
        return ranges(self.starts[brushes], counts), counts

    def grown(self, distance: float) -> "BrushHulls":
        """With every plane moved outward."""
        planes, count = (
            Planes(self.planes.normals, self.planes.distances + distance),
            len(self.lows),
        )
        surface = build_solids(planes, self.brushes, count).surface
        rows = surface.sources
        return _hulls(surface.polygons(), planes[rows], self.sides[rows], self.brushes[rows], count)

    def contain(self, brushes: Ints, points: Floats, margin: float) -> Bools:
        """Which points are in one of `brushes`, or within `margin` of its faces."""
        index = BoxIndex(self.lows[brushes] - margin, self.highs[brushes] + margin)
        inside = np.zeros(len(points), dtype=np.bool_)
        sizes = np.diff(self.starts)[brushes]
        for near, items in index.overlaps(points, points):
            for batch in batches(sizes[items], PLANES_PER_BATCH):
                rows = batch.start + np.flatnonzero(~inside[near[batch]])
                faces, counts = self.faces_of(brushes[items[rows]])
                pairs = owners_of(counts)
                in_front = self.planes[faces].signed_distances(points[near[rows[pairs]]]) > margin
                inside[near[rows[~marked(pairs[in_front], len(rows))]]] = True
        return inside


def find_hulls(source: MapFile, solids: BrushSolids) -> BrushHulls:
    sides = solids.surface.sources
    brushes, count = source.sides.brushes[sides], len(source.brushes.lines)
    return _hulls(solids.surface.polygons(), solids.planes[sides], sides, brushes, count)


def _hulls(
    polygons: Polygons, planes: Planes, sides: Ints, brushes: Ints, count: int
) -> BrushHulls:
    bounds = polygons.bounds()
    starts = starts_of(np.bincount(brushes, minlength=count))
    return BrushHulls(
        polygons, planes, sides, brushes, *bounds, starts, *merge_bounds(*bounds, brushes, count)
    )

"""Convex cells: cuts a convex volume along triangles, and merges neighbours that stay convex."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, dot, owners_of, starts_of
from .clipping import PolygonPool
from .decomposition import sides_of_planes
from .polygons import Planes, Polygons
from .solids import build_solids

# How many of the largest triangles are tried as the next cutting plane.
_TRIED_PLANES = 32
# In choosing a cutting plane, one that is not axial costs as much as splitting this many triangles.
_SLANT_COST = 4
# Two planes are parallel if the cosine between their normals is above this.
PARALLEL = 1 - 1e-6


class ConvexCell(NamedTuple):
    planes: Floats  # (sides, 4): each side's outward normal, and its distance from the origin.
    polygons: Polygons  # The face on each side.

    @property
    def centre(self) -> Floats:
        return np.asarray(self.polygons.corners.mean(axis=0))

    @property
    def volume(self) -> float:
        heights = self.planes[:, 3] - self.planes[:, :3] @ self.centre
        return float(self.polygons.areas() @ heights / 3)

    @property
    def thickness(self) -> float:
        """The cell's least extent along the normal of any side."""
        return float(np.ptp(self.polygons.corners @ self.planes[:, :3].T, axis=0).min())

    def face(self, side: int) -> Floats:
        return self.polygons.corners[self.polygons.starts[side] : self.polygons.starts[side + 1]]


def solve_cells(plane_sets: Sequence[Floats]) -> list[ConvexCell]:
    """Intersect each (n, 4) set of planes. Sets that enclose no volume are left out."""
    if not plane_sets:
        return []
    rows = np.vstack(plane_sets)
    owners = owners_of(np.array([len(each) for each in plane_sets], np.int64))
    surface = build_solids(Planes(rows[:, :3], rows[:, 3]), owners, len(plane_sets)).surface
    polygons = surface.polygons()
    starts = starts_of(np.bincount(owners[surface.sources]))
    faces = (np.arange(first, last) for first, last in pairwise(starts))
    return [ConvexCell(rows[surface.sources[f]], polygons.take(f)) for f in faces if len(f)]


def box_planes(low: Floats, high: Floats) -> Floats:
    return np.column_stack([np.vstack([np.eye(3), -np.eye(3)]), np.append(high, -low)])


def partition(planes: Floats, triangles: Floats, tolerance: float) -> list[ConvexCell]:
    """Cut the convex volume behind `planes` into cells that none of the (n, 3, 3) triangles enter.

    The cells are the leaves of a BSP tree. As in qbsp, axial planes with few splits are preferred.
    """
    polygons = Polygons.uniform(triangles)
    order = np.argsort(-polygons.areas(), kind="stable")
    order = order[polygons.areas()[order] > tolerance**2]
    pool, cuts = PolygonPool(polygons), polygons.planes().rows()

    def behind(plane: Floats, rows: Ints, sources: Ints) -> tuple[Ints, Ints]:
        if not len(rows):
            return rows, sources
        each = Planes(np.tile(plane[:3], (len(rows), 1)), np.full(len(rows), plane[3]))
        parts, indices, in_front, is_on = pool.divide(rows, each, tolerance)
        kept = np.flatnonzero(~in_front & ~is_on)
        kept = kept[np.argsort(indices[kept], kind="stable")]
        return parts[kept], sources[indices[kept]]

    inside = order, order
    for plane in planes:
        inside = behind(plane, *inside)
    leaves, waiting = [], [(planes, *inside)]
    while waiting:
        walls, rows, sources = waiting.pop()
        if not len(rows):
            leaves.append(walls)
            continue
        tried = cuts[sources[:_TRIED_PLANES]]
        in_front, at_back = sides_of_planes(pool.take(rows), tried, tolerance)
        is_slanted = np.abs(tried[:, :3]).max(axis=1) < PARALLEL
        cut = tried[((in_front & at_back).sum(axis=0) + _SLANT_COST * is_slanted).argmin()]
        for half in (cut, -cut):
            waiting.append((np.vstack([walls, half]), *behind(half, rows, sources)))
    return solve_cells(leaves)


def merged_cells(cells: Sequence[ConvexCell], tolerance: float, max_sides: int) -> list[ConvexCell]:
    """Merge pairs of touching cells for as long as the results are convex."""
    left: list[ConvexCell | None] = list(cells)
    lows = np.array([cell.polygons.corners.min(axis=0) for cell in cells]) - tolerance
    highs = np.array([cell.polygons.corners.max(axis=0) for cell in cells]) + tolerance
    waiting = list(range(len(cells)))
    while waiting:
        index = waiting.pop()
        is_near = ((lows <= highs[index]) & (highs >= lows[index])).all(axis=1)
        for other in np.flatnonzero(is_near).tolist():
            first, second = left[index], left[other]
            if other == index or first is None or second is None:
                continue
            union = _convex_union(first, second, tolerance)
            if union and len(union.planes) <= max_sides:
                left[index], left[other] = union, None
                lows[index] = np.minimum(lows[index], lows[other])
                highs[index] = np.maximum(highs[index], highs[other])
                waiting.append(index)
                break
    return [cell for cell in left if cell]


def _convex_union(first: ConvexCell, second: ConvexCell, tolerance: float) -> ConvexCell | None:
    """Merge two cells that touch along one plane, or return None if the result is concave."""
    kept, between = [], []
    for cell, other in ((first, second), (second, first)):
        heights = other.polygons.corners @ cell.planes[:, :3].T - cell.planes[:, 3]
        is_crossed = heights.max(axis=0) > tolerance
        if is_crossed.sum() != 1 or abs(heights[:, is_crossed].min()) > tolerance:
            return None
        kept.append(cell.planes[~is_crossed])
        between.append(cell.planes[is_crossed][0])
    if dot(between[0][:3], between[1][:3]) > -PARALLEL:
        return None
    # Both cells touch the planes that they have in common, so equal normals mean equal planes.
    is_repeated = (kept[1][:, :3] @ kept[0][:, :3].T > PARALLEL).any(axis=1)
    return next(iter(solve_cells([np.vstack([kept[0], kept[1][~is_repeated]])])), None)

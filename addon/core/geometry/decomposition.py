"""Cuts a closed surface into convex solids that fill it exactly.

It is a BSP tree whose planes are chosen to go through reflex edges, the notches that keep the
solid from being convex. One plane often does away with many: a torus falls into its segments.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..arrays import Bools, Floats, Ints, cross, dot, lengths, unit
from .clipping import PolygonPool
from .polygons import Planes, Polygons
from .surfaces import twin_edges

# The planes that are compared for one cut come from this many notches.
_TRIED_NOTCHES = 8
_FLAT_SINE = 1e-5


class Notches(NamedTuple):
    ends: Floats  # (n, 2, 3)
    normals: Floats  # (n, 2, 3) of the two faces.


class _Cell(NamedTuple):
    walls: list[Floats]  # Each is a normal and a distance.
    fragments: Polygons
    faces: Ints
    notches: Notches


def convex_parts(
    points: Floats, triangles: Ints, planes: Planes, tolerance: float, most_sides: int
) -> Iterator[Floats]:
    """The (n, 4) planes of each part. `planes` are the triangles', which face outward.

    Triangles on one plane have the very same numbers for it.
    """
    faces = np.column_stack([planes.normals, planes.distances])
    notches = _notches(points, triangles, planes.normals)
    cells = [_Cell([], Polygons.uniform(points[triangles]), np.arange(len(triangles)), notches)]
    while cells:
        cell = cells.pop()
        own = np.unique(faces[cell.faces], axis=0)
        cut = _through_notches(cell, tolerance) if len(cell.notches.ends) else None
        cut = _between_parts(cell, own, tolerance, most_sides) if cut is None else cut
        if cut is None:
            yield np.vstack([own, *cell.walls])
            continue
        each = Planes(np.tile(cut[:3], (len(cell.faces), 1)), np.full(len(cell.faces), cut[3]))
        pool = PolygonPool(cell.fragments)
        parts, rows, in_front, is_on = pool.divide(np.arange(len(each)), each, tolerance)
        for sign, is_there in ((1, in_front), (-1, ~in_front & ~is_on)):
            walls, kept = [*cell.walls, -sign * cut], np.flatnonzero(is_there)
            if len(kept):
                left = _in_front(cell.notches, sign * cut, tolerance)
                cells.append(_Cell(walls, pool.take(parts[kept]), cell.faces[rows[kept]], left))
            elif sign * dot(pool.take(parts[is_on]).area_vectors(), cut[:3]).sum() < 0:
                yield np.vstack(walls)  # It has no faces, and is behind those on the cut.


def _notches(points: Floats, triangles: Ints, normals: Floats) -> Notches:
    tails, heads = triangles.ravel(), np.roll(triangles, -1, axis=1).ravel()
    twins = twin_edges(tails, heads)
    edges = np.flatnonzero(twins > np.arange(len(twins)))
    pairs = normals[np.column_stack([edges, twins[edges]]) // 3]
    ends = points[np.column_stack([tails, heads])[edges]]
    bends = dot(cross(pairs[:, 0], pairs[:, 1]), unit(ends[:, 1] - ends[:, 0]))
    return Notches(ends[bends < -_FLAT_SINE], pairs[bends < -_FLAT_SINE])


def _through_notches(cell: _Cell, tolerance: float) -> Floats | None:
    """The plane that does away with most and cuts the fewest faces. A face's own wins a tie."""
    ends, normals = cell.notches
    rows = np.unique(np.linspace(0, len(ends) - 1, _TRIED_NOTCHES).astype(np.int64))
    ways = unit(ends[:, 1] - ends[:, 0])
    # The nearest other notch may lie in one plane with it, as in a ring.
    gaps = lengths(ends.mean(axis=1)[rows, np.newaxis] - ends.mean(axis=1))
    nearest = np.argsort(gaps, axis=1)[:, 1:4]
    rings = unit(cross(ways[rows, None], ends.mean(axis=1)[nearest] - ends[rows, :1]))
    halves = unit(normals[rows, :1] - normals[rows, 1:])
    tried = np.hstack([normals[rows], halves, rings])
    owners = rows.repeat(tried.shape[1])
    tried = tried.reshape(-1, 3)
    cuts = np.column_stack([tried, dot(tried, ends[owners, 0])])

    is_through = (np.abs(ends @ tried.T - cuts[:, 3]) <= tolerance).all(axis=1)
    # A cut has to leave less than half a turn of solid on each side.
    slopes = cross(normals, ways[:, np.newaxis]) @ tried.T
    solved = (is_through & (slopes[:, 0] * slopes[:, 1] >= -_FLAT_SINE)).sum(axis=0)
    in_front, behind = _sides(cell.fragments, cuts, tolerance)
    is_useful = in_front.any(axis=0) & behind.any(axis=0) & (solved > 0)
    if not is_useful.any():
        return None
    is_own = np.arange(len(cuts)) % (len(cuts) // len(rows)) < 2
    scores = solved / np.sqrt(4 + (in_front & behind).sum(axis=0)) * (1 + 0.5 * is_own)
    return np.asarray(cuts[np.where(is_useful, scores, -1).argmax()])


def _between_parts(cell: _Cell, own: Floats, tolerance: float, most_sides: int) -> Floats | None:
    """A face's plane that has other faces in front. There is none in a convex solid."""
    for first in range(0, len(own), most_sides):
        cuts = own[first : first + most_sides]
        in_front, behind = _sides(cell.fragments, cuts, tolerance)
        if in_front.any():
            costs = np.where(in_front.any(axis=0), (in_front & behind).sum(axis=0), np.inf)
            return np.asarray(cuts[costs.argmin()])
    if len(own) + len(cell.walls) <= most_sides:
        return None
    corners = cell.fragments.corners
    axis = int(np.ptp(corners, axis=0).argmax())
    return np.append(np.eye(3)[axis], (corners[:, axis].min() + corners[:, axis].max()) / 2)


def _sides(polygons: Polygons, cuts: Floats, tolerance: float) -> tuple[Bools, Bools]:
    """(polygons, cuts): whether each reaches in front of it, and behind it."""
    heights, firsts = polygons.corners @ cuts[:, :3].T - cuts[:, 3], polygons.starts[:-1]
    in_front = np.logical_or.reduceat(heights > tolerance, firsts)
    return in_front, np.logical_or.reduceat(heights < -tolerance, firsts)


def _in_front(notches: Notches, cut: Floats, tolerance: float) -> Notches:
    heights = notches.ends @ cut[:3] - cut[3]
    rows = (heights > tolerance).any(axis=1)
    ends, heights = notches.ends[rows], heights[rows]
    shares = np.where(heights < 0, heights / (heights - heights[:, ::-1] - 1e-300), 0)
    return Notches(ends + shares[..., np.newaxis] * (ends[:, ::-1] - ends), notches.normals[rows])

"""Cuts a closed surface into convex solids that fill it exactly.

It builds a BSP tree whose planes go through the reflex (concave) edges, called *notches*. One plane
often removes many notches, so a torus is cut into just its segments.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..arrays import Bools, Floats, Ints, cross, dot, lengths, unit
from .clipping import PolygonPool
from .polygons import Planes, Polygons
from .surfaces import twin_edges

# How many reflex edges are sampled to find candidate planes for one cut.
_TRIED_NOTCHES = 8
# An edge whose faces meet at an angle with a smaller sine than this counts as flat.
_FLAT_SINE = 1e-5


class _Notches(NamedTuple):
    ends: Floats  # (n, 2, 3) each reflex edge's end points.
    normals: Floats  # (n, 2, 3) the normals of the two faces at each edge.


class _Cell(NamedTuple):
    walls: list[Floats]  # The cuts that bound the cell, each a normal and a distance.
    fragments: Polygons
    faces: Ints
    notches: _Notches


def convex_parts(
    points: Floats, triangles: Ints, planes: Planes, tolerance: float, max_sides: int
) -> Iterator[Floats]:
    """Yield the (n, 4) planes of each convex part. `planes` has each triangle's outward plane.

    Coplanar triangles must have exactly equal planes.
    """
    faces = planes.rows()
    notches = _notches(points, triangles, planes.normals)
    cells = [_Cell([], Polygons.uniform(points[triangles]), np.arange(len(triangles)), notches)]
    while cells:
        cell = cells.pop()
        face_planes = np.unique(faces[cell.faces], axis=0)
        cut = _through_notches(cell, tolerance) if len(cell.notches.ends) else None
        cut = _between_parts(cell, face_planes, tolerance, max_sides) if cut is None else cut
        if cut is None:
            yield np.vstack([face_planes, *cell.walls])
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
                # This side has no faces, but is solid: it lies behind the faces on the cut.
                yield np.vstack(walls)


def _notches(points: Floats, triangles: Ints, normals: Floats) -> _Notches:
    tails, heads = triangles.ravel(), np.roll(triangles, -1, axis=1).ravel()
    twins = twin_edges(tails, heads)
    edges = np.flatnonzero(twins > np.arange(len(twins)))
    pairs = normals[np.column_stack([edges, twins[edges]]) // 3]
    ends = points[np.column_stack([tails, heads])[edges]]
    bends = dot(cross(pairs[:, 0], pairs[:, 1]), unit(ends[:, 1] - ends[:, 0]))
    return _Notches(ends[bends < -_FLAT_SINE], pairs[bends < -_FLAT_SINE])


def _through_notches(cell: _Cell, tolerance: float) -> Floats | None:
    """Choose the plane that removes most reflex edges and splits fewest faces, or None.

    The plane of an existing face is preferred.
    """
    ends, normals = cell.notches
    rows = np.unique(np.linspace(0, len(ends) - 1, _TRIED_NOTCHES).astype(np.int64))
    directions = unit(ends[:, 1] - ends[:, 0])
    # Also try planes through two nearby reflex edges, which may be coplanar, as in a torus.
    gaps = lengths(ends.mean(axis=1)[rows, np.newaxis] - ends.mean(axis=1))
    nearest = np.argsort(gaps, axis=1)[:, 1:4]
    rings = unit(cross(directions[rows, None], ends.mean(axis=1)[nearest] - ends[rows, :1]))
    halves = unit(normals[rows, :1] - normals[rows, 1:])
    tried = np.hstack([normals[rows], halves, rings])
    owners = rows.repeat(tried.shape[1])
    tried = tried.reshape(-1, 3)
    cuts = np.column_stack([tried, dot(tried, ends[owners, 0])])

    is_through = (np.abs(ends @ tried.T - cuts[:, 3]) <= tolerance).all(axis=1)
    # A cut removes a reflex edge only if it leaves at most 180° of solid on each side.
    slopes = cross(normals, directions[:, np.newaxis]) @ tried.T
    solved = (is_through & (slopes[:, 0] * slopes[:, 1] >= -_FLAT_SINE)).sum(axis=0)
    in_front, behind = sides_of_planes(cell.fragments, cuts, tolerance)
    is_useful = in_front.any(axis=0) & behind.any(axis=0) & (solved > 0)
    if not is_useful.any():
        return None
    is_face_plane = np.arange(len(cuts)) % (len(cuts) // len(rows)) < 2
    scores = solved / np.sqrt(4 + (in_front & behind).sum(axis=0)) * (1 + 0.5 * is_face_plane)
    return np.asarray(cuts[np.where(is_useful, scores, -1).argmax()])


def _between_parts(
    cell: _Cell, face_planes: Floats, tolerance: float, max_sides: int
) -> Floats | None:
    """Choose a cutting plane for a cell that has no reflex edge to cut through, or None.

    If a face has other faces in front of it, the cell is not convex, so use that face's plane.
    Otherwise halve the cell if it has more than `max_sides` sides.
    """
    for first in range(0, len(face_planes), max_sides):
        cuts = face_planes[first : first + max_sides]
        in_front, behind = sides_of_planes(cell.fragments, cuts, tolerance)
        if in_front.any():
            costs = np.where(in_front.any(axis=0), (in_front & behind).sum(axis=0), np.inf)
            return np.asarray(cuts[costs.argmin()])
    if len(face_planes) + len(cell.walls) <= max_sides:
        return None
    corners = cell.fragments.corners
    axis = int(np.ptp(corners, axis=0).argmax())
    return np.append(np.eye(3)[axis], (corners[:, axis].min() + corners[:, axis].max()) / 2)


def sides_of_planes(polygons: Polygons, cuts: Floats, tolerance: float) -> tuple[Bools, Bools]:
    """Return (polygons, cuts) masks: whether a polygon extends in front of a cut, and behind it."""
    heights, firsts = polygons.corners @ cuts[:, :3].T - cuts[:, 3], polygons.starts[:-1]
    in_front = np.logical_or.reduceat(heights > tolerance, firsts)
    return in_front, np.logical_or.reduceat(heights < -tolerance, firsts)


def _in_front(notches: _Notches, cut: Floats, tolerance: float) -> _Notches:
    heights = notches.ends @ cut[:3] - cut[3]
    rows = (heights > tolerance).any(axis=1)
    ends, heights = notches.ends[rows], heights[rows]
    fractions = np.where(heights < 0, heights / (heights - heights[:, ::-1] - 1e-300), 0)
    return _Notches(
        ends + fractions[..., np.newaxis] * (ends[:, ::-1] - ends), notches.normals[rows]
    )

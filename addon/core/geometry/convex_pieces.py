"""Cuts concave faces into convex pieces along their own edges, as a BSP compiler does."""

import numpy as np

from ..arrays import (
    Bools,
    Floats,
    Ints,
    cross,
    dot,
    lengths,
    marked,
    order_by,
    owners_of,
    run_argmax,
    successors,
    unit,
)
from .clipping import PolygonPool, squares_on
from .polygons import Planes, Polygons

# A corner is concave if the sine of its turn is below this. Collinear corners stray by less.
_STRAIGHT = -1e-3
_ON_EDGE = 0.01  # In map units.


def are_convex(polygons: Polygons, normals: Floats) -> Bools:
    following = successors(polygons.starts)
    edges = unit(polygons.corners[following] - polygons.corners)
    turns = dot(cross(edges, edges[following]), normals.repeat(polygons.sizes, axis=0))
    return np.minimum.reduceat(turns, polygons.starts[:-1]) > _STRAIGHT


def convex_pieces(polygons: Polygons) -> tuple[Polygons, Ints]:
    """Return convex polygons that cover the given flat ones, and each piece's input index."""
    planes = polygons.planes()
    is_convex = are_convex(polygons, planes.normals)
    whole, faces = np.flatnonzero(is_convex), np.flatnonzero(~is_convex)
    if not len(faces):
        return polygons, whole
    concave, planes = polygons.take(faces), planes[faces]
    owners, heads = owners_of(concave.sizes), concave.corners[successors(concave.starts)]
    sides = heads - concave.corners
    outward = unit(cross(sides, planes.normals[owners]))
    walls = Planes(outward, dot(outward, heads))
    # As in qbsp, a plane along an axis cuts first.
    ranks = lengths(sides) * np.where(np.abs(outward).max(axis=1) > 1 - 1e-6, 1e3, 1)

    # Each face starts as one large cell. Every round splits each cell by one of the edges in it.
    edge_pool = PolygonPool(Polygons.uniform(np.stack([concave.corners, heads], axis=1)))
    cell_pool = PolygonPool(squares_on(planes, 2 * float(np.abs(concave.corners).max())))
    cells = np.arange(len(faces), dtype=np.int64)
    edges = parts = np.flatnonzero(lengths(sides) > _ON_EDGE)
    holders, pieces, sources = owners[edges], [cells[:0]], [whole]
    while len(edges):
        used, holders, counts = np.unique(holders, return_inverse=True, return_counts=True)
        chosen = run_argmax(ranks[edges], counts)
        cuts, faces = walls[edges[chosen]], faces[used]
        cells, rows, is_outside, _ = cell_pool.divide(cells[used], cuts, _ON_EDGE)
        halves = np.full((len(used), 2), -1)
        halves[rows, is_outside.astype(np.int64)] = np.arange(len(rows))
        faces, is_chosen = faces[rows], marked(chosen, len(edges))

        parts, kept, in_front, on_cut = edge_pool.divide(parts, cuts[holders], _ON_EDGE)
        # An edge that lies on the cut, but faces the other way, bounds a piece in front of the cut.
        is_opposed = on_cut & (dot(outward[edges[kept]], cuts.normals[holders[kept]]) < 0)
        holders = halves[holders[kept], (in_front | is_opposed).astype(np.int64)]
        left = np.flatnonzero((is_opposed | ~on_cut) & ~is_chosen[kept] & (holders >= 0))
        left = left[order_by(holders[left])]
        parts, edges, holders = parts[left], edges[kept[left]], holders[left]
        is_piece = ~is_outside & ~marked(holders, len(cells))
        pieces.append(cells[is_piece])
        sources.append(faces[is_piece])
    found = [polygons.take(whole), cell_pool.take(np.concatenate(pieces))]
    return Polygons.join(found), np.concatenate(sources)

"""Closes T-junctions: where a vertex lies on an edge, the edge gets that vertex too."""

from dataclasses import replace

import numpy as np

from ..arrays import Ints, dot, lengths, owners_of, ranges, starts_of
from .boxes import BoxIndex, set_apart
from .surfaces import Surface, edge_keys


def close_junctions(surface: Surface, vertex_groups: Ints, tolerance: float) -> Surface:
    """Put each vertex on the edges of its own group that pass within `tolerance` of it."""
    tails, heads = surface.edges()
    # The faces on both sides of an edge have to agree, so each edge is asked once.
    count = max(len(surface.vertices), 1)
    keys, corner_edges = np.unique(edge_keys(tails, heads, count), return_inverse=True)
    edges, vertices = _vertices_on_edges(surface, *np.divmod(keys, count), vertex_groups, tolerance)

    edge_counts = np.bincount(edges, minlength=len(keys))
    added = edge_counts[corner_edges]
    owners, steps = owners_of(added), ranges(np.zeros_like(added), added)
    places = np.where((tails < heads)[owners], steps, added[owners] - 1 - steps)
    new_starts = starts_of(added + 1)
    corners = np.repeat(tails, added + 1)
    corners[new_starts[owners] + 1 + steps] = vertices[
        starts_of(edge_counts)[corner_edges[owners]] + places
    ]
    return replace(surface, corners=corners, starts=new_starts[surface.starts])


def _vertices_on_edges(
    surface: Surface, firsts: Ints, lasts: Ints, groups: Ints, tolerance: float
) -> tuple[Ints, Ints]:
    """Each (edge, vertex on it), sorted by edge and then from its first end to its last."""
    points, places = surface.vertices, set_apart(surface.vertices, groups)
    starts, ends = points.take([firsts, lasts], axis=0)
    tips = places.take([firsts, lasts], axis=0)
    lows, highs = tips.min(axis=0) - tolerance, tips.max(axis=0) + tolerance
    found = [(firsts[:0], firsts[:0], np.empty(0))]
    for edges, vertices in BoxIndex(places, places).overlaps(lows, highs):
        is_other = (vertices != firsts[edges]) & (vertices != lasts[edges])
        edges, vertices = edges[is_other], vertices[is_other]
        spans, offsets = ends[edges] - starts[edges], points[vertices] - starts[edges]
        shares = dot(offsets, spans) / dot(spans, spans)
        gaps = lengths(offsets - shares[:, np.newaxis] * spans)
        is_on = (gaps < tolerance) & (shares > 0) & (shares < 1)
        found.append((edges[is_on], vertices[is_on], shares[is_on]))
    edges, vertices, shares = map(np.concatenate, zip(*found, strict=True))
    order = np.lexsort((shares, edges))
    return edges[order], vertices[order]

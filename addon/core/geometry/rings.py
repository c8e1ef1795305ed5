"""Chains loose directed edges into rings."""

import numpy as np

from ..arrays import Floats, Ints, pack_pairs, run_heads, starts_of
from .cleaning import have_repeats
from .surfaces import Surface


def chain_rings(vertices: Floats, tails: Ints, heads: Ints, pieces: Ints, sources: Ints) -> Surface:
    """Each piece's edges as rings. As many of a piece's edges reach a vertex as leave it.

    `pieces` and `sources` have a row for each edge. A ring takes the source of its first.
    """
    count, own = len(vertices), np.arange(len(tails))
    previous = np.empty_like(own)
    previous[np.argsort(pack_pairs(pieces, tails, count), kind="stable")] = np.argsort(
        pack_pairs(pieces, heads, count), kind="stable"
    )
    # Pointer doubling: each edge finds its ring's lowest edge, and how far back that is.
    lowest, distances, jumps = own, np.zeros_like(own), previous
    for level in range(int(np.bincount(pieces).max(initial=0)).bit_length()):
        is_lower = lowest[jumps] < lowest
        distances = np.where(is_lower, distances[jumps] + (1 << level), distances)
        lowest, jumps = np.minimum(lowest, lowest[jumps]), jumps[jumps]
    order = np.argsort(pack_pairs(lowest, distances, len(own)))
    starts = np.append(np.flatnonzero(run_heads(lowest[order])), len(own))
    return _unpinch(Surface(vertices, tails[order], starts, sources[order[starts[:-1]]]))


def _unpinch(surface: Surface) -> Surface:
    """Part the rare ring that touches itself, where a sliver has been flattened."""
    is_pinched = have_repeats(surface)
    rings, sources = [], []
    for face in np.flatnonzero(is_pinched):
        walk: list[int] = []
        corners = surface.corners[surface.starts[face] : surface.starts[face + 1]].tolist()
        for vertex in [*corners, corners[0]]:
            if vertex in walk:
                start = walk.index(vertex)
                rings.append(walk[start:])
                sources.append(surface.sources[face])
                del walk[start:]
            walk.append(vertex)
    whole = surface.take(np.flatnonzero(~is_pinched))
    return Surface(
        surface.vertices,
        np.concatenate([whole.corners, *rings]),
        starts_of(np.append(whole.sizes, np.array([len(ring) for ring in rings], np.int64))),
        np.append(whole.sources, np.array(sources, np.int64)),
    )

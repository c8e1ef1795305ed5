"""Merges the fragments of each face back together, as far as Blender's faces allow: no holes.

Faces are taken apart into directed edges. Where two fragments join, their shared edges run both
ways and cancel, and what is left is chained into rings again.
"""

import numpy as np

from ..arrays import Bools, Ints, lengths, marked, owners_of, pack_pairs, run_heads
from .cleaning import have_repeats
from .rings import chain_rings
from .surfaces import Surface, twin_edges


def merge_fragments(surface: Surface) -> Surface:
    """Join the faces that have one source and share edges. There are no T-junctions."""
    is_whole = (np.bincount(surface.sources)[surface.sources] == 1) & ~have_repeats(surface)
    merged = _merged(surface.take(np.flatnonzero(~is_whole)))
    return surface.take(np.flatnonzero(is_whole)).with_faces_of(merged)


def _merged(surface: Surface) -> Surface:
    tails, heads = surface.edges()
    pieces, sources = owners_of(surface.sizes), np.repeat(surface.sources, surface.sizes)
    # A sliver that welding has flattened runs back along itself.
    rows = np.flatnonzero(have_repeats(surface)[pieces])
    doubled = rows[_twins_within(pieces[rows], tails[rows], heads[rows]) >= 0]
    kept = np.flatnonzero(~marked(doubled, len(tails)))
    tails, heads, pieces, sources = tails[kept], heads[kept], pieces[kept], sources[kept]

    twins = _twins_within(sources, tails, heads)
    rows = np.flatnonzero(marked(sources[twins >= 0], int(sources.max(initial=0)) + 1)[sources])
    spans = lengths(surface.vertices[heads[rows]] - surface.vertices[tails[rows]])
    # Longest seams first, which gives the plainest shapes where a hole leaves a choice.
    ranks = np.zeros(len(tails), dtype=np.int64)
    ranks[rows[np.argsort(-spans.round(3), kind="stable")]] = np.arange(len(rows))
    is_inner = np.zeros(len(tails), dtype=np.bool_)
    is_seam, piece_count = twins >= 0, len(surface)
    while len(rows):
        seams = rows[is_seam[rows] & (pieces[rows] < pieces[twins[rows]])]
        pairs = _matching(pieces[seams], pieces[twins[seams]], ranks[seams], piece_count)
        first, second = pieces[seams[pairs]], pieces[twins[seams[pairs]]]
        targets = np.arange(piece_count)
        targets[second] = first
        merged = targets[pieces[rows]]
        is_shared = is_seam[rows] & (merged == targets[pieces[twins[rows]]])

        # One stretch of shared edges has one vertex more than it has edges. Two pieces that
        # meet in more than one stretch would close round a hole.
        is_paired = marked(first, piece_count)[merged]
        keys = np.sort(pack_pairs(merged[is_paired], tails[rows[is_paired]], len(surface.vertices)))
        shared_vertices = keys[~run_heads(keys)] // len(surface.vertices)
        stretches = np.bincount(shared_vertices, minlength=piece_count)
        stretches -= np.bincount(merged[is_shared], minlength=piece_count) // 2
        is_joined = stretches[merged] == 1
        pieces[rows[is_joined]] = merged[is_joined]
        is_inner[rows[is_shared & is_joined]] = True
        is_seam[rows[is_shared]] = False
        rows = rows[~is_inner[rows]]
        rows = rows[marked(pieces[rows[is_seam[rows]]], piece_count)[pieces[rows]]]
    outer = ~is_inner
    return chain_rings(surface.vertices, tails[outer], heads[outer], pieces[outer], sources[outer])


def _twins_within(groups: Ints, tails: Ints, heads: Ints) -> Ints:
    """For each edge, the one of its group that runs back along it and has no other, or -1."""
    count = int(max(tails.max(initial=0), heads.max(initial=0))) + 1
    ends = np.concatenate([pack_pairs(groups, tails, count), pack_pairs(groups, heads, count)])
    _, labels = np.unique(ends, return_inverse=True)
    twins = twin_edges(labels[: len(tails)], labels[len(tails) :])
    return np.where((twins >= 0) & (twins[twins] == np.arange(len(twins))), twins, -1)


def _matching(firsts: Ints, seconds: Ints, ranks: Ints, count: int) -> Bools:
    """The seams that rank lowest for both their pieces, so that no piece is in two."""
    best = np.full(count, np.iinfo(np.int64).max)
    np.minimum.at(best, firsts, ranks)
    np.minimum.at(best, seconds, ranks)
    chosen: Bools = (best[firsts] == ranks) & (best[seconds] == ranks)
    return chosen

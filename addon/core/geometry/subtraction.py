"""Cuts convex volumes out of convex polygons, for many polygons at once."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Bools, Ints, marked, owners_of, ranges, run_argmax, run_heads, starts_of
from .clipping import PolygonPool
from .planes import Planes
from .polygons import Polygons


@dataclass(frozen=True, slots=True)
class Cutters:
    """Volumes, each the space behind some planes, and each to be cut from one polygon."""

    polygons: Ints  # (cutters,) ascending.
    counts: Ints  # (cutters,) how many planes each has. With none, it is all of space.
    planes: Ints  # Rows of a table of planes, cutter after cutter.

    def take(self, cutters: Ints, polygons: Ints) -> "Cutters":
        """These cutters, now aimed at these polygons."""
        rows = ranges(starts_of(self.counts)[cutters], self.counts[cutters])
        return Cutters(polygons, self.counts[cutters], self.planes[rows])

    def keep_planes(self, kept: Bools) -> "Cutters":
        counts = np.bincount(owners_of(self.counts)[kept], minlength=len(self.counts))
        return Cutters(self.polygons, counts, self.planes[kept])


def subtract(
    polygons: Polygons, cutters: Cutters, planes: Planes, tolerance: float
) -> tuple[Polygons, Ints]:
    """The convex fragments that are outside all their cutters, and the polygon of each.

    Each round asks every fragment about the planes that are still undecided for it. A fragment
    in front of one of a cutter's planes is clear of that cutter. One behind them all is gone.
    Any other is split by one plane, and both halves go on with what is undecided.
    """
    pool, sources = PolygonPool(polygons), np.arange(len(polygons), dtype=np.int64)
    fragments, done, done_sources = sources, [sources[:0]], [sources[:0]]
    while len(fragments):
        owners = owners_of(cutters.counts)
        low, high = pool.distance_ranges(
            fragments[cutters.polygons][owners], planes[cutters.planes]
        )
        crosses = (low < -tolerance) & (high > tolerance)
        is_clear = marked(owners[~crosses & (low + high > 0)], len(cutters.counts))
        undecided = crosses & ~is_clear[owners]
        cutters, reaches = cutters.keep_planes(undecided), high[undecided]

        is_gone = marked(cutters.polygons[~is_clear & (cutters.counts == 0)], len(fragments))
        active = np.flatnonzero(~is_clear & ~is_gone[cutters.polygons])
        is_first = run_heads(cutters.polygons[active])
        firsts = active[is_first]
        to_split = cutters.polygons[firsts]
        finished = np.flatnonzero(~is_gone & ~marked(to_split, len(fragments)))
        done.append(fragments[finished])
        done_sources.append(sources[finished])

        # Of the first cutter's planes, take the one that frees the most.
        counts = cutters.counts[firsts]
        rows = ranges(starts_of(cutters.counts)[firsts], counts)
        best = rows[run_argmax(reaches[rows], counts)]
        fragments = pool.split(fragments[to_split], planes[cutters.planes[best]], tolerance)
        sources = np.tile(sources[to_split], 2)

        # The front half is clear of that cutter, and for the back half that plane is decided.
        halves = np.cumsum(is_first) - 1
        cutters = cutters.keep_planes(~marked(best, len(cutters.planes))).take(
            np.concatenate([active[~is_first], active]),
            np.concatenate([halves[~is_first], halves + len(to_split)]),
        )
    return pool.take(np.concatenate(done)), np.concatenate(done_sources)

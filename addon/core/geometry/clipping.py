"""Splits and clips convex polygons by planes, and subtracts convex volumes from them."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..arrays import (
    Bools,
    Floats,
    Ints,
    first_four,
    marked,
    owners_of,
    ranges,
    run_argmax,
    run_heads,
    starts_of,
    successors,
)
from .polygons import Planes, Polygons, plane_axes

# Polygons per step: few enough that their corners stay in the CPU cache.
_ROWS_PER_STEP = 1 << 13


class Division(NamedTuple):
    """Polygons after splitting by planes. A part neither in front nor on its plane is behind."""

    parts: Ints  # Each part's index in the `PolygonPool`.
    sources: Ints  # For each part, the position of its original in the list that was split.
    in_front: Bools
    on_plane: Bools


def squares_on(planes: Planes, half_size: float) -> Polygons:
    """Make a square on each plane, facing along its normal, centred nearest to the origin."""
    first, second = plane_axes(planes.normals)
    spokes = np.stack([first + second, second - first, -first - second, first - second], axis=1)
    centres = planes.normals * planes.distances[:, np.newaxis]
    return Polygons.uniform(centres[:, np.newaxis] + half_size * spokes)


class PolygonPool:
    """An append-only list of polygons that are cut repeatedly. `rows` are indices into it.

    A cut only appends its parts, so the many polygons that it leaves whole are never copied.
    """

    def __init__(self, polygons: Polygons) -> None:
        # These arrays have spare capacity. `_quads` is a copy of each polygon's first four corners,
        # with the shape (axis, corner, polygon), for fast plane tests.
        self._corners, self._starts = np.empty((0, 3)), np.zeros(1, np.int64)
        self._quads = np.empty((3, 4, 0))
        self._count = 0
        self.add(polygons)

    def add(self, polygons: Polygons) -> Ints:
        """Append polygons, and return their indices in the pool."""
        first, start = self._count, int(self._starts[self._count])
        last, end = first + len(polygons), start + len(polygons.corners)
        self._corners = _with_room(self._corners, start, end, axis=0)
        self._starts = _with_room(self._starts, first + 1, last + 1, axis=0)
        self._quads = _with_room(self._quads, first, last, axis=2)
        self._corners[start:end] = polygons.corners
        self._starts[first : last + 1] = polygons.starts + start
        corners = first_four(polygons.starts[:-1], polygons.sizes)
        self._quads[..., first:last] = polygons.corners.T.take(corners, axis=1)
        self._count = last
        return np.arange(first, last, dtype=np.int64)

    def take(self, rows: Ints) -> Polygons:
        return Polygons(self._corners, self._starts).take(rows)

    def distance_ranges(self, rows: Ints, planes: Planes) -> tuple[Floats, Floats]:
        """Return the least and greatest signed distance of polygon `rows[i]` from `planes[i]`."""
        lows, highs = np.empty((2, len(rows)))
        for first in range(0, len(rows), _ROWS_PER_STEP):
            step = slice(first, first + _ROWS_PER_STEP)
            normals = np.ascontiguousarray(planes.normals[step].T)
            heights = _heights(self._quads.take(rows[step], axis=2), normals)
            lows[step], highs[step] = heights.min(axis=0), heights.max(axis=0)
        if len(long := np.flatnonzero(self._starts[1:][rows] - self._starts[rows] > 4)):
            rings = self.take(rows[long])
            heights = _heights(rings.corners.T, planes[long.repeat(rings.sizes)].normals.T)
            lows[long] = np.minimum.reduceat(heights, rings.starts[:-1])
            highs[long] = np.maximum.reduceat(heights, rings.starts[:-1])
        return lows - planes.distances, highs - planes.distances

    def split(self, rows: Ints, planes: Planes, tolerance: float) -> Ints:
        """Split each polygon by its plane. Return the front parts' indices, then the back's."""
        return self.add(Polygons.join(split(self.take(rows), planes, tolerance)))

    def divide(self, rows: Ints, planes: Planes, tolerance: float) -> Division:
        """Split the polygons that cross their plane, and leave the others whole."""
        low, high = self.distance_ranges(rows, planes)
        in_front, behind = high > tolerance, low < -tolerance
        crossing, whole = np.flatnonzero(in_front & behind), np.flatnonzero(~(in_front & behind))
        parts = (
            self.split(rows[crossing], planes[crossing], tolerance) if len(crossing) else rows[:0]
        )
        yes, no = np.ones(len(crossing), np.bool_), np.zeros(len(crossing), np.bool_)
        return Division(
            np.concatenate([rows[whole], parts]),
            np.concatenate([whole, crossing, crossing]),
            np.concatenate([in_front[whole], yes, no]),
            np.concatenate([~(in_front | behind)[whole], no, no]),
        )

    def clip(self, rows: Ints, planes: Planes, tolerance: float) -> tuple[Ints, Ints]:
        """Cut off what is in front of each plane. Return the parts, and their indices in `rows`."""
        parts, sources, in_front, _ = self.divide(rows, planes, tolerance)
        return parts[~in_front], sources[~in_front]


def clip(polygons: Polygons, planes: Planes, tolerance: float) -> tuple[Polygons, Ints]:
    """Keep what is behind each polygon's plane. Return the parts, and each one's input index."""
    pool = PolygonPool(polygons)
    parts, sources = pool.clip(np.arange(len(polygons), dtype=np.int64), planes, tolerance)
    return pool.take(parts), sources


def split(polygons: Polygons, planes: Planes, tolerance: float) -> tuple[Polygons, Polygons]:
    """Split polygons into front and back parts. Each must cross its plane by over `tolerance`.

    A corner within `tolerance` of the plane goes to both parts as it is.
    """
    corners, own = polygons.corners, planes[owners_of(polygons.sizes)]
    signed_distances = _heights(corners.T, own.normals.T) - own.distances
    following = successors(polygons.starts)
    in_front, behind = signed_distances > tolerance, signed_distances < -tolerance
    crosses = (in_front & behind[following]) | (behind & in_front[following])

    tails = np.flatnonzero(crosses)
    heads = following[tails]
    fractions = signed_distances[tails] / (signed_distances[tails] - signed_distances[heads])
    begins, ends = corners.take(tails, axis=0), corners.take(heads, axis=0)
    points = np.concatenate([corners, begins + fractions[:, np.newaxis] * (ends - begins)])
    # List each corner, followed by the point where its edge crosses the plane, if it does.
    firsts = starts_of(crosses + 1)
    ring = np.empty(len(points), dtype=np.int64)
    ring[firsts[:-1]] = np.arange(len(corners))
    ring[firsts[tails] + 1] = np.arange(len(corners), len(points))

    def part(kept: Bools) -> Polygons:
        is_in = np.ones(len(ring), dtype=np.bool_)
        is_in[firsts[:-1]] = kept
        starts = starts_of(is_in)[firsts[polygons.starts]]
        return Polygons(points.take(ring[is_in], axis=0), starts)

    return part(~behind), part(~in_front)


def _heights(points: Floats, normals: Floats) -> Floats:
    """Return the dot products of (3, ...) points and normals.

    All plane tests use this, so that rounding cannot make two of them disagree about a corner.
    """
    heights: Floats = points[0] * normals[0] + points[1] * normals[1] + points[2] * normals[2]
    return heights


def _with_room(array: Any, used: int, size: int, axis: int) -> Any:
    if array.shape[axis] >= size:
        return array
    larger = np.empty((*array.shape[:axis], 2 * size, *array.shape[axis + 1 :]), array.dtype)
    larger.swapaxes(0, axis)[:used] = array.swapaxes(0, axis)[:used]
    return larger


@dataclass(frozen=True, slots=True)
class Cutters:
    """Convex volumes, each the space behind some planes, and each subtracted from one polygon."""

    polygons: Ints  # (cutters,) the polygon that each cutter applies to, ascending.
    counts: Ints  # (cutters,) each cutter's number of planes. Zero planes means all of space.
    planes: Ints  # All the cutters' planes, concatenated, as indices into a shared `Planes`.

    def take(self, cutters: Ints, polygons: Ints) -> "Cutters":
        """Select some cutters, and apply them to other polygons."""
        rows = ranges(starts_of(self.counts)[cutters], self.counts[cutters])
        return Cutters(polygons, self.counts[cutters], self.planes[rows])

    def keep_planes(self, kept: Bools) -> "Cutters":
        counts = np.bincount(owners_of(self.counts)[kept], minlength=len(self.counts))
        return Cutters(self.polygons, counts, self.planes[kept])


def subtract(
    polygons: Polygons, cutters: Cutters, planes: Planes, tolerance: float
) -> tuple[Polygons, Ints]:
    """Subtract convex volumes from polygons. Return the convex fragments, and their input indices.

    Each round tests every fragment against its cutters' remaining planes. A fragment in front of
    any plane is outside that cutter, and a fragment behind all of a cutter's planes is dropped. Any
    other is split by one plane, and both halves go on to the next round.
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
        cutters, heights = cutters.keep_planes(undecided), high[undecided]

        is_gone = marked(cutters.polygons[~is_clear & (cutters.counts == 0)], len(fragments))
        active = np.flatnonzero(~is_clear & ~is_gone[cutters.polygons])
        is_first = run_heads(cutters.polygons[active])
        firsts = active[is_first]
        to_split = cutters.polygons[firsts]
        finished = np.flatnonzero(~is_gone & ~marked(to_split, len(fragments)))
        done.append(fragments[finished])
        done_sources.append(sources[finished])

        # Of the first cutter's planes, split by the plane that the fragment sticks out of furthest.
        counts = cutters.counts[firsts]
        rows = ranges(starts_of(cutters.counts)[firsts], counts)
        best = rows[run_argmax(heights[rows], counts)]
        fragments = pool.split(fragments[to_split], planes[cutters.planes[best]], tolerance)
        sources = np.tile(sources[to_split], 2)

        # The front half is outside that cutter, so drop the cutter for it. The back half keeps the
        # cutter, minus the splitting plane.
        halves = np.cumsum(is_first) - 1
        cutters = cutters.keep_planes(~marked(best, len(cutters.planes))).take(
            np.concatenate([active[~is_first], active]),
            np.concatenate([halves[~is_first], halves + len(to_split)]),
        )
    return pool.take(np.concatenate(done)), np.concatenate(done_sources)

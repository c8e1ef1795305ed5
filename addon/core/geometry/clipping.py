"""Cuts convex polygons with planes, each polygon with a plane of its own."""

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

# Few enough that their corners stay in the cache.
_ROWS_PER_STEP = 1 << 13


class Division(NamedTuple):
    """A row for each part. One that is neither in front nor on its plane is behind."""

    parts: Ints  # Its row of the pool.
    sources: Ints  # Its place among the polygons that were divided.
    in_front: Bools
    on_plane: Bools


def squares_on(planes: Planes, half_size: float) -> Polygons:
    """A square on each plane, about the point nearest the origin, facing as the plane does."""
    first, second = plane_axes(planes.normals)
    spokes = np.stack([first + second, second - first, -first - second, first - second], axis=1)
    centres = planes.normals * planes.distances[:, np.newaxis]
    return Polygons.uniform(centres[:, np.newaxis] + half_size * spokes)


class PolygonPool:
    """Polygons that are cut again and again, known by their rows.

    A cut only adds its parts, so the many polygons that it leaves whole are never copied.
    """

    def __init__(self, polygons: Polygons) -> None:
        # Each has room to spare. The last is every polygon's `first_four` corners, axis by axis.
        self._corners, self._starts = np.empty((0, 3)), np.zeros(1, np.int64)
        self._quads = np.empty((3, 4, 0))
        self._count = 0
        self.add(polygons)

    def add(self, polygons: Polygons) -> Ints:
        """Returns their rows."""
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
        """The least and the greatest signed distance of polygon `rows[i]` from `planes[i]`."""
        lows, highs = np.empty((2, len(rows)))
        for first in range(0, len(rows), _ROWS_PER_STEP):
            step = slice(first, first + _ROWS_PER_STEP)
            normals = np.ascontiguousarray(planes.normals[step].T)
            reaches = _reaches(self._quads.take(rows[step], axis=2), normals)
            lows[step], highs[step] = reaches.min(axis=0), reaches.max(axis=0)
        if len(long := np.flatnonzero(self._starts[1:][rows] - self._starts[rows] > 4)):
            rings = self.take(rows[long])
            reaches = _reaches(rings.corners.T, planes[long.repeat(rings.sizes)].normals.T)
            lows[long] = np.minimum.reduceat(reaches, rings.starts[:-1])
            highs[long] = np.maximum.reduceat(reaches, rings.starts[:-1])
        return lows - planes.distances, highs - planes.distances

    def split(self, rows: Ints, planes: Planes, tolerance: float) -> Ints:
        """The rows of all the front parts, and then of all the back parts."""
        return self.add(Polygons.join(split(self.take(rows), planes, tolerance)))

    def divide(self, rows: Ints, planes: Planes, tolerance: float) -> Division:
        """Split those polygons that cross their plane, and leave the others whole."""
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
        """The rows of what is not in front of each plane, and the place in `rows` of each."""
        parts, sources, in_front, _ = self.divide(rows, planes, tolerance)
        return parts[~in_front], sources[~in_front]


def clip(polygons: Polygons, planes: Planes, tolerance: float) -> tuple[Polygons, Ints]:
    """What is not in front of each polygon's plane, and the rows of the polygons that remain."""
    pool = PolygonPool(polygons)
    parts, sources = pool.clip(np.arange(len(polygons), dtype=np.int64), planes, tolerance)
    return pool.take(parts), sources


def split(polygons: Polygons, planes: Planes, tolerance: float) -> tuple[Polygons, Polygons]:
    """The front and back parts of polygons that reach more than `tolerance` to both sides.

    A corner within `tolerance` of the plane goes to both parts as it is.
    """
    corners, own = polygons.corners, planes[owners_of(polygons.sizes)]
    signed_distances = _reaches(corners.T, own.normals.T) - own.distances
    following = successors(polygons.starts)
    in_front, behind = signed_distances > tolerance, signed_distances < -tolerance
    crosses = (in_front & behind[following]) | (behind & in_front[following])

    tails = np.flatnonzero(crosses)
    heads = following[tails]
    shares = signed_distances[tails] / (signed_distances[tails] - signed_distances[heads])
    begins, ends = corners.take(tails, axis=0), corners.take(heads, axis=0)
    points = np.concatenate([corners, begins + shares[:, np.newaxis] * (ends - begins)])
    # Each corner, and after it the point where its edge crosses the plane, if it does.
    firsts = starts_of(crosses + 1)
    ring = np.empty(len(points), dtype=np.int64)
    ring[firsts[:-1]], ring[firsts[tails] + 1] = (
        np.arange(len(corners)),
        np.arange(len(corners), len(points)),
    )

    def part(kept: Bools) -> Polygons:
        is_in = np.ones(len(ring), dtype=np.bool_)
        is_in[firsts[:-1]] = kept
        starts = starts_of(is_in)[firsts[polygons.starts]]
        return Polygons(points.take(ring[is_in], axis=0), starts)

    return part(~behind), part(~in_front)


def _reaches(points: Floats, normals: Floats) -> Floats:
    """Dot products along the first axis. All are rounded alike, so a corner is never in doubt."""
    reaches: Floats = points[0] * normals[0] + points[1] * normals[1] + points[2] * normals[2]
    return reaches


def _with_room(array: Any, used: int, size: int, axis: int) -> Any:
    if array.shape[axis] >= size:
        return array
    larger = np.empty((*array.shape[:axis], 2 * size, *array.shape[axis + 1 :]), array.dtype)
    larger.swapaxes(0, axis)[:used] = array.swapaxes(0, axis)[:used]
    return larger


# Cuts convex volumes out of convex polygons, for many polygons at once.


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

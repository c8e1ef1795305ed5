"""Where one spline's end touches a spline. Tracks that only cross do not meet."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, lengths
from ..geometry.boxes import BoxIndex
from .nearest import nearest_on_lines, nearest_place
from .world import WorldCurve, WorldSpline

# An end touches within this many world units, and on a small layout this share of the length.
TOUCH, TOUCH_SHARE = 0.05, 0.005
# The true curve keeps within this share of a piece's length from that piece.
BULGE = 0.25


class Stop(NamedTuple):
    spline: WorldSpline
    along: float


class Junctions:
    """Those of a spline are looked for when they are first wanted."""

    def __init__(self, curves: Sequence[WorldCurve]) -> None:
        self._curves = [curve for curve in curves if curve.drawn_splines]
        boxes = np.array([_box(curve.piece_ends) for curve in self._curves]).reshape(-1, 2, 3)
        self._tree = BoxIndex(boxes[:, 0], boxes[:, 1])
        self._boxes: dict[WorldSpline, Floats] = {}
        self._found: dict[WorldSpline, list[tuple[float, Stop]]] = {}

    def on(self, spline: WorldSpline) -> list[tuple[float, Stop]]:
        """How far along the spline each is, and where it leads."""
        if spline not in self._found:
            found = self._found[spline] = []
            for other in self._neighbours(spline):
                found += self._touches(spline, other)
                found += [(at.along, Stop(other, end)) for end, at in self._touches(other, spline)]
        return self._found[spline]

    def _neighbours(self, spline: WorldSpline) -> Iterator[WorldSpline]:
        box = self._box(spline)
        for _, rows in self._tree.overlaps(box[:1], box[1:]):
            for curve in (self._curves[row] for row in sorted(rows.tolist())):
                yield from map(curve.spline, curve.drawn_splines)

    def _box(self, spline: WorldSpline) -> Floats:
        if spline not in self._boxes:
            self._boxes[spline] = _box(spline.piece_ends)
        return self._boxes[spline]

    def _touches(self, spline: WorldSpline, other: WorldSpline) -> Iterator[tuple[float, Stop]]:
        """Each end of `spline` that lies on `other`."""
        if spline.cyclic:
            return
        (low, high), ends = self._box(other), spline.piece_ends
        for along, point, way in ((0.0, ends[0, 0], 1), (spline.length, ends[-1, 1], -1)):
            if (low <= point).all() and (point <= high).all():
                reach = min(TOUCH, TOUCH_SHARE * max(spline.length, other.length))
                touched = _touched(other, point, reach, way if other is spline else 0)
                if touched is not None:
                    yield along, Stop(other, touched)


def _box(ends: Floats) -> Floats:
    margin = TOUCH + BULGE * lengths(ends[:, 1] - ends[:, 0]).max()
    return np.array([ends.min(axis=(0, 1)) - margin, ends.max(axis=(0, 1)) + margin])


def _touched(spline: WorldSpline, point: Floats, reach: float, leaving: int) -> float | None:
    """Where a point lies on the true curve, or on the drawn line, to which Blender snaps.

    If it is the spline's own end, `leaving` is the way that the spline leads from it.
    """
    ends, rows = spline.piece_ends - point, np.arange(len(spline.piece_ends))
    if leaving:
        gaps = lengths(ends[::leaving, ::leaving])
        rows = rows[::leaving][np.logical_or.accumulate(gaps[:, 1] < gaps[:, 0])]
        if not len(rows):
            return None
    heads, edges = ends[rows, 0], ends[rows, 1] - ends[rows, 0]
    row, share = nearest_on_lines(heads, edges)
    _, parameter = nearest_place(spline.curve, point, spline.pieces.start + rows[row : row + 1])
    gap = min(
        math.dist(spline.point(parameter), point), math.hypot(*(heads[row] + share * edges[row]))
    )
    return spline.along(parameter) if gap <= reach else None

"""Finds the junctions where a spline's end touches a spline, and the ends that just miss one."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, lengths
from ..geometry.boxes import BoxIndex
from . import TOLERANCE
from .nearest import nearest_on_lines, nearest_parameter
from .polynomials import inner
from .world_curves import WorldSpline, location_at

# Between splines shorter than this, as on a table-top model, the tolerance shrinks in proportion.
FULL_SIZE = 10.0
# An end is a near miss within this many world units, or this many tolerances if that is more.
NEAR_MISS, NEAR_MISS_TOLERANCES = 2.0, 4
# Tracks meet at a right angle if the cosine between them is below this.
RIGHT_ANGLE = 0.1


class Stop(NamedTuple):
    """A position on a route: a spline, and a distance along it."""

    spline: WorldSpline
    along: float

    @property
    def point(self) -> Floats:
        return np.array(self.spline.point(self.spline.parameter(self.along)))

    def within(self) -> "Stop":
        """Return the same position, with a distance from 0 up to the spline's length."""
        spline, along = self
        return Stop(spline, along % spline.length if spline.cyclic else spline.within(along))


class Junction(NamedTuple):
    """A spline's end, and the place on a spline that it meets or is near."""

    end: Stop
    onto: Stop
    # Which way a train that runs off the end goes on: 1 if the distance along `onto` grows, -1 if
    # it falls, and 0 for either way, at a right angle.
    direction: int
    is_joined: bool = True  # False for a near miss.

    @property
    def outwards(self) -> int:
        """The direction of a train that runs off the end."""
        return 1 if self.end.along else -1


class Junctions:
    """Finds a spline's junctions when they are first asked for. A crossing is not a junction."""

    def __init__(
        self, splines_in: Callable[[Floats], Iterable[WorldSpline]], tolerance: float = TOLERANCE
    ) -> None:
        """`splines_in` lists the splines that may enter a (2, 3) box."""
        self._splines_in, self._tolerance = splines_in, tolerance
        self._range = max(NEAR_MISS, NEAR_MISS_TOLERANCES * tolerance)
        self._margins = np.array([[-self._range], [self._range]])
        self._at_ends: dict[WorldSpline, list[Junction]] = {}
        self._on: dict[WorldSpline, list[Junction]] = {}

    @classmethod
    def among(cls, splines: Sequence[WorldSpline], tolerance: float = TOLERANCE) -> "Junctions":
        """Return a finder of the junctions between these splines."""
        boxes = np.array([each.box for each in splines]).reshape(-1, 2, 3)
        index = BoxIndex(boxes[:, 0], boxes[:, 1])
        return cls(lambda box: [splines[row] for row in index.overlapping(box)], tolerance)

    def at_ends(self, spline: WorldSpline) -> list[Junction]:
        """List what a spline's ends touch. An end that touches nothing has its nearest miss."""
        if spline not in self._at_ends:
            ends = () if spline.cyclic else (Stop(spline, 0.0), Stop(spline, spline.length))
            self._at_ends[spline] = [each for end in ends for each in self._at_end(end)]
        return self._at_ends[spline]

    def on(self, spline: WorldSpline) -> list[Junction]:
        """List the junctions and near misses of a spline's own ends, and of the ends along it."""
        if spline not in self._on:
            low, high = box = spline.box + self._margins
            others = (each for each in self._splines_in(box) if each is not spline)
            ends = ((each, each.end_points) for each in others)
            near = (each for each, at in ends if ((low <= at) & (at <= high)).all(axis=1).any())
            theirs = (each for other in near for each in self.at_ends(other))
            self._on[spline] = self.at_ends(spline) + [j for j in theirs if j.onto.spline is spline]
        return self._on[spline]

    def _at_end(self, end: Stop) -> list[Junction]:
        found = sorted(self._approaches(end), key=lambda row: row[0])
        junctions = [each for _, each in found]
        return [each for each in junctions if each.is_joined] or junctions[:1]

    def _approaches(self, end: Stop) -> Iterator[tuple[float, Junction]]:
        """Yield each spline's nearest place to an end, with the gap, if it is in range."""
        spline, outwards = end.spline, 1 if end.along else -1
        point = spline.end_points[1 if end.along else 0]
        for other in self._splines_in(point + self._margins):
            if not (nearest := _nearest(other, point, -outwards if other is spline else 0)):
                continue
            parameter, miss = nearest
            # Blender's coordinates have 32 bits, so far from the origin they cannot be exact.
            rounding = _rounding(spline, point) + _rounding(other, point)
            across = math.hypot(*miss[:2]) - math.hypot(*rounding[:2])
            up = abs(miss[2]) - rounding[2]
            gap = math.hypot(max(across, 0), max(up, 0))
            gap /= min(1, max(spline.length, other.length) / FULL_SIZE)
            if gap <= self._range:
                own = location_at(spline, len(spline.local) if end.along else 0).tangent
                there = location_at(other, parameter)
                cosine = outwards * inner(own, there.tangent)
                direction = 0 if abs(cosine) < RIGHT_ANGLE else 1 if cosine > 0 else -1
                onto = Stop(other, there.along).within()
                yield gap, Junction(end, onto, direction, gap <= self._tolerance)


def _rounding(spline: WorldSpline, point: Floats) -> Floats:
    """Return how far 32-bit rounding may have moved a spline near a point, along each axis."""
    shift = spline.curve.shift
    sizes = np.abs([shift, point - shift]).astype(np.float32)
    return np.asarray(np.spacing(sizes).sum(axis=0) / 2, np.float64)


def _nearest(spline: WorldSpline, point: Floats, leaving: int) -> tuple[float, Floats] | None:
    """Return the spline's parameter nearest to a point, and the vector between the two.

    The vector goes to the drawn line if that is nearer, because Blender's snapping puts points
    there. For a spline's own start or end, pass `leaving` as 1 or -1. The edges that lead away from
    that end are then skipped, and the result is None if none comes back.
    """
    ends, rows = spline.edge_ends - point, np.arange(len(spline.edge_ends))
    if leaving:
        gaps = lengths(ends[::leaving, ::leaving])
        rows = rows[::leaving][np.logical_or.accumulate(gaps[:, 1] < gaps[:, 0])]
        if not len(rows):
            return None
    _, parameter = nearest_parameter(spline.curve, point, spline.edges.start + rows)
    misses = [spline.point(parameter) - point]
    if not leaving:
        drawn = spline.drawn.edge_ends - point
        heads, vectors = drawn[:, 0], drawn[:, 1] - drawn[:, 0]
        row, fraction = nearest_on_lines(heads, vectors)
        misses.append(heads[row] + fraction * vectors[row])
    return parameter, min(misses, key=lambda miss: math.hypot(*miss))

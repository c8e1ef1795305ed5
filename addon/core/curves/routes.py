"""Finds the shortest route along splines that touch, and converts a route to a Bezier spline."""

import heapq
import math
from collections.abc import Iterator, Sequence
from itertools import count, pairwise
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, lengths
from ..geometry.boxes import BoxIndex
from .nearest import nearest_on_lines, nearest_parameter
from .polynomials import Polynomial
from .segments import POSITION, RADIUS, WEIGHT
from .world_curves import WorldCurve, WorldSpline, location_at

# A spline's end joins another spline within this many world units, or this fraction of the longer
# spline's length if that is less.
TOUCH, TOUCH_FRACTION = 0.05, 0.005
# The exact curve strays from a polyline edge by at most this fraction of the edge's length.
BULGE = 0.25
# Ignore a part of a route shorter than this, in world units. It is only the rounding error between
# spline ends that touch.
MIN_SECTION = 1e-6
# To convert a rational or higher-order segment to Bezier, split it into this many cubic segments.
# The error is then under a millionth.
PARTS = 8
# Skip a Bezier segment shorter than this, in `t`, because it would duplicate a control point.
MIN_SPAN = 1e-4


class Stop(NamedTuple):
    """A position on a route: a spline, and a distance along it."""

    spline: WorldSpline
    along: float


class Junctions:
    """Finds on demand where a spline's end touches a spline. A crossing is not a junction."""

    def __init__(self, curves: Sequence[WorldCurve]) -> None:
        self._curves = [curve for curve in curves if curve.drawn_splines]
        boxes = np.array([_box(curve.edge_ends) for curve in self._curves]).reshape(-1, 2, 3)
        self._tree = BoxIndex(boxes[:, 0], boxes[:, 1])
        self._boxes: dict[WorldSpline, Floats] = {}
        self._found: dict[WorldSpline, list[tuple[float, Stop]]] = {}

    def on(self, spline: WorldSpline) -> list[tuple[float, Stop]]:
        """List a spline's junctions as (distance along it, position on the spline it touches)."""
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
            self._boxes[spline] = _box(spline.edge_ends)
        return self._boxes[spline]

    def _touches(self, spline: WorldSpline, other: WorldSpline) -> Iterator[tuple[float, Stop]]:
        """Yield (distance along `spline`, position on `other`) for each end lying on `other`."""
        if spline.cyclic:
            return
        (low, high), ends = self._box(other), spline.edge_ends
        for along, point, direction in ((0.0, ends[0, 0], 1), (spline.length, ends[-1, 1], -1)):
            if (low <= point).all() and (point <= high).all():
                max_gap = min(TOUCH, TOUCH_FRACTION * max(spline.length, other.length))
                touched = _touched(other, point, max_gap, direction if other is spline else 0)
                if touched is not None:
                    yield along, Stop(other, touched)


def _box(ends: Floats) -> Floats:
    margin = TOUCH + BULGE * lengths(ends[:, 1] - ends[:, 0]).max()
    return np.array([ends.min(axis=(0, 1)) - margin, ends.max(axis=(0, 1)) + margin])


def _touched(spline: WorldSpline, point: Floats, max_gap: float, leaving: int) -> float | None:
    """Return how far along the spline a point lies, or None if it is over `max_gap` from it.

    A point near the tessellated line also counts, because Blender's snapping puts points there. To
    test whether a spline's end touches the same spline, pass `leaving` as 1 for its start or -1 for
    its end. The edges that lead away from that end are then skipped.
    """
    ends, rows = spline.edge_ends - point, np.arange(len(spline.edge_ends))
    if leaving:
        gaps = lengths(ends[::leaving, ::leaving])
        rows = rows[::leaving][np.logical_or.accumulate(gaps[:, 1] < gaps[:, 0])]
        if not len(rows):
            return None
    heads, vectors = ends[rows, 0], ends[rows, 1] - ends[rows, 0]
    row, fraction = nearest_on_lines(heads, vectors)
    _, parameter = nearest_parameter(spline.curve, point, spline.edges.start + rows[row : row + 1])
    drawn_gap = math.hypot(*(heads[row] + fraction * vectors[row]))
    gap = min(math.dist(spline.point(parameter), point), drawn_gap)
    return spline.along(parameter) if gap <= max_gap else None


class RouteSection(NamedTuple):
    """The part of a route that lies on one spline, as two distances along the spline.

    If it passes the start of a closed spline, `end` is negative or exceeds the spline's length.
    """

    spline: WorldSpline
    start: float
    end: float

    @property
    def length(self) -> float:
        return abs(self.end - self.start)

    def parameters(self, breaks: Floats) -> Floats:
        """List the spline parameters of the start, of each of `breaks` on the way, and of the end.

        On a closed spline they do not wrap, so they may be negative or exceed the segment count.
        """
        spline, count = self.spline, len(self.spline.local)
        first, last = (
            spline.parameter(along) + count * round((along - spline.within(along)) / spline.length)
            for along in (self.start, self.end)
        )
        breaks = np.concatenate([breaks - count, breaks, breaks + count])
        passed = breaks[(breaks > min(first, last)) & (breaks < max(first, last))]
        return np.concatenate([[first], passed[:: 1 if first < last else -1], [last]])

    def line(self) -> Floats:
        """Return the (n, 3) world points of the tessellated spline from `start` to `end`."""
        spline, polylines = self.spline, self.spline.collider.polylines
        parameters = self.parameters(polylines.parameters[spline.edges, 0])
        parameters = parameters % len(spline.local) if spline.cyclic else parameters
        values = polylines.segments.values(spline.collider.first_spline + spline.index, parameters)
        return values[:, POSITION] @ spline.curve.linear + spline.curve.shift


def shortest_route(
    junctions: Junctions, start: Stop, goal: Stop, other_way: bool = False
) -> list[RouteSection] | None:
    """Find the shortest route, or None if there is no route.

    With `other_way`, find the best route that avoids the first step of the shortest route.
    """
    start, goal = _canonical(start), _canonical(goal)
    steps = _search(junctions, start, goal, None)
    if other_way and steps:
        steps = _search(junctions, start, goal, steps[0])
    return None if steps is None else _merged(steps)


def _canonical(stop: Stop) -> Stop:
    spline, along = stop
    return Stop(spline, along % spline.length if spline.cyclic else spline.within(along))


def _search(
    junctions: Junctions, start: Stop, goal: Stop, barred: RouteSection | None
) -> list[RouteSection] | None:
    """Find the shortest route that avoids the step `barred`, by Dijkstra's algorithm."""
    order = count()
    waiting: list[tuple[float, int, Stop, tuple[RouteSection, ...]]] = [
        (0.0, next(order), start, ())
    ]
    settled = set()
    while waiting:
        distance, _, stop, steps = heapq.heappop(waiting)
        if stop == goal:
            return [step for step in steps if step.length > MIN_SECTION]
        if stop not in settled:
            settled.add(stop)
            for step, reached in _steps(junctions, stop, (start, goal)):
                if step != barred and reached not in settled:
                    row = (distance + step.length, next(order), reached, (*steps, step))
                    heapq.heappush(waiting, row)
    return None


def _steps(
    junctions: Junctions, stop: Stop, ends: Sequence[Stop]
) -> Iterator[tuple[RouteSection, Stop]]:
    """Yield the neighbours of `stop` in the route graph, each with the step that leads there.

    They are the splines that touch at `stop`, and the next junction or one of `ends` in each
    direction along its spline.
    """
    spline, here = stop
    places = {end.along for end in ends if end.spline is spline}
    for along, other in junctions.on(spline):
        places.add(place := _canonical(Stop(spline, along)).along)
        if place == here:
            yield RouteSection(spline, here, here), _canonical(other)
    for direction in (1, -1):
        gaps = [(direction * (place - here), place) for place in places - {here}]
        if spline.cyclic:
            gaps = [(gap % spline.length, place) for gap, place in gaps]
        if ahead := [row for row in gaps if row[0] > 0]:
            gap, place = min(ahead)
            yield RouteSection(spline, here, here + direction * gap), Stop(spline, place)


def _merged(steps: list[RouteSection]) -> list[RouteSection]:
    sections: list[RouteSection] = []
    for step in steps:
        if sections and _continues(sections[-1], step):
            sections[-1] = sections[-1]._replace(end=sections[-1].end + step.end - step.start)
        else:
            sections.append(step)
    return sections


def _continues(section: RouteSection, step: RouteSection) -> bool:
    spline, gap = section.spline, abs(step.start - section.end)
    gap = min(gap, abs(gap - spline.length)) if spline.cyclic else gap
    is_same_direction = (section.end > section.start) == (step.end > step.start)
    return step.spline is spline and is_same_direction and gap <= 2 * MIN_SECTION


class BezierPoints(NamedTuple):
    """The control points of a Bezier spline, in world space."""

    positions: Floats  # (n, 3), as are the next three.
    handles_left: Floats
    handles_right: Floats
    ups: Floats
    radii: Floats


def bezier_through(sections: Sequence[RouteSection]) -> BezierPoints:
    """Make one Bezier spline that follows a route. The route must have a non-zero length."""
    heads, tails = zip(*(span for section in sections for span in _spans(section)), strict=True)
    points, ahead, ups, radii = map(np.array, zip(*heads, tails[-1], strict=True))
    behind = np.array([heads[0][1], *(tail[1] for tail in tails)])
    return BezierPoints(points, points - behind, points + ahead, ups, radii)


_End = tuple[Floats, Floats, Floats, float]  # Position, forward handle, up vector and radius.


def _spans(section: RouteSection) -> Iterator[tuple[_End, _End]]:
    spline, count = section.spline, len(section.spline.local)
    is_cubic = not (spline.local[:, 4:].any() or np.abs(spline.local[:, 1:, WEIGHT]).max() > 1e-9)
    parameters = section.parameters(np.arange(0, count, 1 if is_cubic else 1 / PARTS)).tolist()
    for first, last in pairwise(parameters):
        segment = math.floor((first + last) / 2)
        head, tail = (
            _end(spline, segment % count, t - segment, last - first) for t in (first, last)
        )
        has_length = math.dist(head[0], tail[0]) + math.hypot(*head[1]) > MIN_SECTION
        if len(parameters) == 2 or (has_length and abs(last - first) > MIN_SPAN):
            yield head, tail


def _end(spline: WorldSpline, segment: int, t: float, span: float) -> _End:
    point, velocity = Polynomial(spline.coefficients[segment]).motion(t)
    up = location_at(spline, segment + min(max(t, 0), 1 - MIN_SPAN)).up
    values = np.polynomial.polynomial.polyval(t, spline.local[segment])
    radius = float(values[RADIUS] / values[WEIGHT])
    return np.array(point), np.array(velocity) * span / 3, np.array(up), radius


def tilts_towards(spline: WorldSpline, parameters: Sequence[float], ups: Floats) -> Floats:
    """Return the tilt to add at each parameter so that the spline's up vector matches `ups`."""
    frames = [location_at(spline, parameter) for parameter in parameters]
    pairs = zip(frames, ups, strict=True)
    angles = [math.atan2(-(up @ frame.left), up @ frame.up) for frame, up in pairs]
    return np.unwrap(angles)

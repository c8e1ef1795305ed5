"""Finds routes along splines that touch, on a graph of places and directions of travel."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from ..graph import Graph, Link
from .frames import Frames, frames_along
from .junctions import Junction, Stop
from .segments import POSITION
from .world_curves import WorldSpline

# Ignore a part of a route shorter than this, in world units. It is only the rounding error between
# spline ends that touch.
MIN_SECTION = 1e-6
# A route that starts or ends this near a junction, in world units, may take any of its tracks.
AT_JUNCTION = 1e-3

JunctionsOn = Callable[[WorldSpline], Sequence[Junction]]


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

    @property
    def direction(self) -> int:
        return 1 if self.end >= self.start else -1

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


class Heading(NamedTuple):
    """A node of the track graph: a position, and whether the distance grows (1) or falls (-1)."""

    stop: Stop
    direction: int

    def turned(self) -> "Heading":
        return Heading(self.stop, -self.direction)


class TrackLinks:
    """The links that a train can drive without reversing, between junctions, ends and `stops`."""

    def __init__(self, junctions_on: JunctionsOn, stops: Iterable[Stop] = ()) -> None:
        self._junctions_on, self._stops = junctions_on, list(stops)
        self._places: dict[WorldSpline, list[float]] = {}
        self._switches: dict[Heading, list[Heading]] = {}

    def __call__(self, node: Heading) -> list[Link[Heading]]:
        """List the link straight on along the node's spline, and then those onto other splines."""
        links = list(self._straight_on(node))
        # An unsteered train takes the first link, so put those that lead to no more track last.
        ends = sorted(self._switches.get(node, ()), key=lambda end: not any(self._straight_on(end)))
        return links + [Link(node, end, 0.0) for end in ends]

    def _straight_on(self, node: Heading) -> Iterator[Link[Heading]]:
        (spline, here), direction = node
        places = self._places_on(spline)
        index = bisect_right(places, here) if direction > 0 else bisect_left(places, here) - 1
        laps, index = divmod(index, len(places))
        if spline.cyclic or not laps:
            end = Heading(Stop(spline, places[index]), direction)
            yield Link(node, end, abs(places[index] + laps * spline.length - here))

    def _places_on(self, spline: WorldSpline) -> list[float]:
        """Return the sorted distances of a spline's nodes, noting the switches that leave them."""
        if spline not in self._places:
            places = {0.0} if spline.cyclic else {0.0, spline.length}
            places |= {each.along for each in self._stops if each.spline is spline}
            for junction in self._junctions_on(spline):
                for start, end in _switches(junction):
                    if start.stop.spline is spline:
                        self._switches.setdefault(start, []).append(end)
                        places.add(start.stop.along)
            self._places[spline] = sorted(places)
        return self._places[spline]


def _switches(junction: Junction) -> Iterator[tuple[Heading, Heading]]:
    """Yield each way through a junction, as the headings before and after it."""
    if junction.is_joined:
        leaving = Heading(junction.end, junction.outwards)
        for direction in [junction.direction] if junction.direction else [1, -1]:
            onward = Heading(junction.onto, direction)
            yield from ((leaving, onward), (onward.turned(), leaving.turned()))


def line_ahead(start: Heading, is_split: bool) -> tuple[list[RouteSection], bool]:
    """Return the way to a spline's end, or once round it, and whether it comes round.

    If the spline `is_split`, the way goes on along the pieces of its curve that follow it.
    """
    (first, along), direction = start
    if first.cyclic:
        return [RouteSection(first, along, along + direction * first.length)], True
    entry, way_out = (0, 1)[::direction]  # Indices into a spline's `end_points`.
    sections = [RouteSection(first, along, first.length * (direction > 0))]
    while is_split:
        point = sections[-1].spline.end_points[way_out]
        near = first.curve.splines_in(np.array([point - AT_JUNCTION, point + AT_JUNCTION]))
        passed = {each.spline for each in sections[1:]}
        pieces = (each for each in near if not each.cyclic and each not in passed)
        piece = next(
            (e for e in pieces if math.dist(e.end_points[entry], point) <= AT_JUNCTION), None
        )
        if piece is None:
            break
        ends = (0.0, piece.length)[::direction]
        if piece is first:
            return [*sections, RouteSection(first, ends[0], along)], True
        sections.append(RouteSection(piece, *ends))
    return sections, False


def length_of(sections: Sequence[RouteSection]) -> float:
    return math.fsum(section.length for section in sections)


def reversed_route(sections: Sequence[RouteSection]) -> list[RouteSection]:
    return [RouteSection(spline, end, start) for spline, start, end in reversed(sections)]


def frames_on(sections: Sequence[RouteSection], distances: Floats) -> Frames:
    """Return the splines' frames at growing distances along a route."""
    starts = np.cumsum([0, *(section.length for section in sections[:-1])])
    parts = np.split(distances, distances.searchsorted(starts[1:]))
    found = [
        frames_along(section.spline, section.start + section.direction * (part - start))
        for section, start, part in zip(sections, starts, parts, strict=True)
        if len(part)
    ]
    return found[0] if len(found) == 1 else Frames(*map(np.concatenate, zip(*found, strict=True)))


def snapped_stop(junctions_on: JunctionsOn, stop: Stop) -> Stop:
    """Return the position of a junction that is all but at `stop`, or else `stop`."""
    spline, along = stop = stop.within()
    sides = (side for each in junctions_on(spline) for side in (each.end, each.onto))
    near = (s for s in sides if s.spline is spline and abs(s.along - along) <= AT_JUNCTION)
    return next(near, stop)


def shortest_route(
    junctions_on: JunctionsOn,
    start: Stop,
    goal: Stop,
    *,
    other_way: bool = False,
    reversing: bool = True,
) -> list[RouteSection] | None:
    """Find the shortest route, or None if there is no route.

    With `other_way`, find the best route that avoids the first step of the shortest route. Without
    `reversing`, the route may set out either way, but never changes its direction of travel.
    """
    start, goal = snapped_stop(junctions_on, start), snapped_stop(junctions_on, goal)
    forwards = TrackLinks(junctions_on, (start, goal))

    def search(barred: Link[Heading] | None) -> list[Link[Heading]] | None:
        def links_from(node: Heading) -> list[Link[Heading]]:
            links = forwards(node) + [Link(node, node.turned(), 0.0)] * reversing
            return [link for link in links if link != barred]

        starts = (Heading(start, 1), Heading(start, -1))
        return Graph(links_from).shortest(starts, lambda node: node.stop == goal)

    links = search(None)
    if other_way and (first := next((k for k in links or () if k.length > MIN_SECTION), None)):
        links = search(first)
    return None if links is None else sections_of(links)


def sections_of(links: Iterable[Link[Heading]]) -> list[RouteSection]:
    """Turn consecutive links into sections, one for each stretch along one spline."""
    sections: list[RouteSection] = []
    for link in (each for each in links if each.length > MIN_SECTION):
        (spline, along), direction = link.start
        step = RouteSection(spline, along, along + direction * link.length)
        if sections and _continues(sections[-1], step):
            sections[-1] = sections[-1]._replace(end=sections[-1].end + step.end - step.start)
        else:
            sections.append(step)
    return sections


def _continues(section: RouteSection, step: RouteSection) -> bool:
    spline, gap = section.spline, abs(step.start - section.end)
    gap = min(gap, abs(gap - spline.length)) if spline.cyclic else gap
    return step.spline is spline and step.direction == section.direction and gap <= 2 * MIN_SECTION

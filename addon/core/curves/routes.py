"""The shortest way from one place to another, along splines and across their junctions."""

import heapq
from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from .junctions import Junctions, Stop
from .segments import POSITION
from .world import WorldSpline

# A shorter run than this, in world units, is rounding between two ends that touch.
MIN_RUN = 1e-6


class Run(NamedTuple):
    """A part of one spline. Across the seam of a closed one, `end` lies beyond its range."""

    spline: WorldSpline
    start: float
    end: float

    @property
    def length(self) -> float:
        return abs(self.end - self.start)

    def parameters(self, marks: Floats) -> Floats:
        """Its first parameter, the `marks` that it passes, and its last; unwrapped like `end`."""
        spline, count = self.spline, len(self.spline.local)
        first, last = (
            spline.parameter(along) + count * round((along - spline.within(along)) / spline.length)
            for along in (self.start, self.end)
        )
        marks = np.concatenate([marks - count, marks, marks + count])
        passed = marks[(marks > min(first, last)) & (marks < max(first, last))]
        return np.concatenate([[first], passed[:: 1 if first < last else -1], [last]])

    def line(self) -> Floats:
        """(n, 3) world points, where Blender draws them."""
        spline, collider = self.spline, self.spline.collider
        parameters = self.parameters(collider.polylines.parameters[spline.pieces, 0])
        parameters = parameters % len(spline.local) if spline.cyclic else parameters
        values = collider.polylines.segments.values(
            collider.first_spline + spline.index, parameters
        )
        return values[:, POSITION] @ spline.curve.linear + spline.curve.shift


def shortest_route(
    junctions: Junctions, start: Stop, goal: Stop, other_way: bool = False
) -> list[Run] | None:
    """With `other_way`, the shortest that does not set out as the shortest of all does."""
    start, goal = _canonical(start), _canonical(goal)
    steps = _search(junctions, start, goal, None)
    if other_way and steps:
        steps = _search(junctions, start, goal, steps[0])
    return None if steps is None else _merged(steps)


def _canonical(stop: Stop) -> Stop:
    spline, along = stop
    return Stop(spline, along % spline.length if spline.cyclic else spline.within(along))


def _search(junctions: Junctions, start: Stop, goal: Stop, barred: Run | None) -> list[Run] | None:
    """Dijkstra's algorithm."""
    order = count()
    waiting: list[tuple[float, int, Stop, tuple[Run, ...]]] = [(0.0, next(order), start, ())]
    settled = set()
    while waiting:
        distance, _, stop, steps = heapq.heappop(waiting)
        if stop == goal:
            return [step for step in steps if step.length > MIN_RUN]
        if stop not in settled:
            settled.add(stop)
            for step, reached in _steps(junctions, stop, (start, goal)):
                if step != barred and reached not in settled:
                    row = (distance + step.length, next(order), reached, (*steps, step))
                    heapq.heappush(waiting, row)
    return None


def _steps(junctions: Junctions, stop: Stop, ends: Sequence[Stop]) -> Iterator[tuple[Run, Stop]]:
    """To the next stop in each direction, and across the junctions that are here."""
    spline, here = stop
    places = {end.along for end in ends if end.spline is spline}
    for along, other in junctions.on(spline):
        places.add(place := _canonical(Stop(spline, along)).along)
        if place == here:
            yield Run(spline, here, here), _canonical(other)
    for way in (1, -1):
        gaps = [(way * (place - here), place) for place in places - {here}]
        if spline.cyclic:
            gaps = [(gap % spline.length, place) for gap, place in gaps]
        if ahead := [row for row in gaps if row[0] > 0]:
            gap, place = min(ahead)
            yield Run(spline, here, here + way * gap), Stop(spline, place)


def _merged(steps: list[Run]) -> list[Run]:
    runs: list[Run] = []
    for step in steps:
        if runs and _goes_on(runs[-1], step):
            runs[-1] = runs[-1]._replace(end=runs[-1].end + step.end - step.start)
        else:
            runs.append(step)
    return runs


def _goes_on(run: Run, step: Run) -> bool:
    spline, gap = run.spline, abs(step.start - run.end)
    gap = min(gap, abs(gap - spline.length)) if spline.cyclic else gap
    is_same_way = (run.end > run.start) == (step.end > step.start)
    return step.spline is spline and is_same_way and gap <= 2 * MIN_RUN

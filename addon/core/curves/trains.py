"""Plans a train's journey over the tracks, times it, and puts each vehicle on its two bogies."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, dot, unit
from ..graph import Graph, Link
from ..problems import BrushworkError
from .frames import frame_matrices
from .junctions import Stop
from .routes import (
    AT_JUNCTION,
    Heading,
    JunctionsOn,
    RouteSection,
    TrackLinks,
    frames_on,
    length_of,
    line_ahead,
    reversed_route,
    sections_of,
    snapped_stop,
)

# To reverse at a junction, a train runs past it by its own length. The search counts that this many
# times, so that it prefers a somewhat longer route that needs no reversing.
REVERSING_COST = 3
MAX_FRAMES = 200_000


class Halt(NamedTuple):
    stop: Stop
    wait: float  # In seconds. With 0, the train stops there only to reverse or to end its journey.


class Run(NamedTuple):
    """One movement from standstill to standstill."""

    sections: list[RouteSection]  # From the train's rear as it sets out, to where its front stops.
    is_backwards: bool  # Whether the last vehicle leads.
    wait: float


class Journey(NamedTuple):
    runs: list[Run]
    length: float  # Of the train.
    loops: bool


class Driving(NamedTuple):
    """In world units and seconds. A rate of 0 changes the speed at once."""

    speed: float
    acceleration: float
    braking: float


def part_of(sections: Sequence[RouteSection], first: float, last: float) -> list[RouteSection]:
    """Return the part of a route between two distances along it."""
    parts = []
    for section in sections:
        near, far = max(first, 0), min(last, section.length)
        if far > near:
            start, end = (section.start + section.direction * each for each in (near, far))
            parts.append(RouteSection(section.spline, start, end))
        first, last = first - section.length, last - section.length
    return parts


def _heading_at_end(sections: Sequence[RouteSection]) -> Heading:
    last = sections[-1]
    return Heading(Stop(last.spline, last.end).within(), last.direction)


def _distance_to(sections: Sequence[RouteSection], stop: Stop) -> float | None:
    """Return how far along a route a place is, if it is on it."""
    for number, section in enumerate(sections):
        ahead = section.direction * (stop.along - section.start)
        ahead = ahead % section.spline.length if section.spline.cyclic else ahead
        if section.spline is stop.spline and AT_JUNCTION < ahead <= section.length:
            return length_of(sections[:number]) + ahead
    return None


class Planner:
    """Plans journeys for a train of `length`, whose front is `nose` ahead of its start."""

    def __init__(self, junctions_on: JunctionsOn, length: float, nose: float) -> None:
        self._junctions_on, self._length, self._nose = junctions_on, length, nose
        self._links = TrackLinks(junctions_on)

    def plan(self, start: Heading, halts: Sequence[Halt], is_split: bool = False) -> Journey:
        """Plan a journey by way of `halts`. With none, it takes `line_ahead`."""
        if not halts:
            return self._to_end(start, is_split)
        first, _ = self._standing_at(start)
        goals = [snapped_stop(self._junctions_on, each.stop) for each in halts]
        # A journey that ends within the first vehicle of its start goes round and round.
        gap = math.dist(goals[-1].point, start.stop.point)
        is_round = len(goals) > 1 and gap <= max(self._nose, AT_JUNCTION)
        arrivals = [[Heading(goal, 1), Heading(goal, -1)] for goal in goals]
        if is_round:
            arrivals[-1] = [self._front_of(first), self._front_of(reversed_route(first))]
        self._links = TrackLinks(self._junctions_on, [e.stop for pair in arrivals for e in pair])
        runs = [Run([*first], False, 0.0)]
        for number, (arrival, halt) in enumerate(zip(arrivals, halts, strict=True), 1):
            overshoot = _distance_to(reversed_route(self._under(runs[-1])), arrival[0].stop)
            if overshoot and arrival[0].stop == arrival[1].stop:
                # The stop is under the train. It backs up to it, unless it would not halt anyway.
                if halt.wait or number == len(halts):
                    runs.append(self._backing_up(runs[-1], overshoot))
            elif not self._drive(runs, arrival):
                raise BrushworkError(
                    f"The train cannot reach stop {number}: no track leads there, or there is no "
                    "room to reverse"
                )
            runs[-1] = runs[-1]._replace(wait=runs[-1].wait + halt.wait)
        if not any(length_of(run.sections) > self._length + AT_JUNCTION for run in runs):
            raise BrushworkError("The train stands at its last stop already")
        return Journey(runs, self._length, is_round and self._is_home(runs[-1], first))

    def _standing_at(self, start: Heading) -> tuple[list[RouteSection], float]:
        """Return the track under the train, rear first, and how far ahead of `start` its front is.

        At an end of the line, the train moves up until it fits.
        """
        behind, ahead = reversed_route(self._run_on(start.turned())), self._run_on(start)
        room = length_of(behind + ahead)
        if room < self._length - AT_JUNCTION:
            raise BrushworkError("The train is longer than the track there")
        front = min(max(length_of(behind) + self._nose, self._length), room)
        return part_of(behind + ahead, front - self._length, front), front - length_of(behind)

    def _run_on(self, node: Heading) -> list[RouteSection]:
        """Return a train's length of track straight on from a node, or as much as there is."""
        links, covered = [], 0.0
        for link in Graph(self._links).follow(node):
            links.append(link)
            if (covered := covered + link.length) >= self._length:
                break
        return part_of(sections_of(links), 0, self._length)

    def _to_end(self, start: Heading, is_split: bool) -> Journey:
        standing, front = self._standing_at(start)
        line, loops = line_ahead(start, is_split)
        onward = part_of(line * (1 + loops), front, length_of(line) + front * loops)
        if length_of(onward) <= AT_JUNCTION:
            raise BrushworkError("The track ends there: ride the other way")
        return Journey([Run(standing + onward, False, 0.0)], self._length, loops)

    def _front_of(self, sections: Sequence[RouteSection]) -> Heading:
        stop, direction = _heading_at_end(sections)
        return Heading(snapped_stop(self._junctions_on, stop), direction)

    def _under(self, run: Run) -> list[RouteSection]:
        """Return the track under the train at the end of a run, from its trailing end."""
        return part_of(run.sections, length_of(run.sections) - self._length, math.inf)

    def _is_home(self, run: Run, first: list[RouteSection]) -> bool:
        under = reversed_route(self._under(run)) if run.is_backwards else self._under(run)
        pairs = ((under, first), (reversed_route(under), reversed_route(first)))
        ends = ([_heading_at_end(each).stop.point for each in pair] for pair in pairs)
        return all(math.dist(*points) <= AT_JUNCTION * self._length for points in ends)

    def _backing_up(self, last: Run, distance: float) -> Run:
        under = reversed_route(self._under(last))
        beyond = part_of(self._run_on(self._front_of(under)), 0, distance)
        return Run(under + beyond, not last.is_backwards, 0.0)

    def _drive(self, runs: list[Run], goals: Sequence[Heading]) -> bool:
        """Extend `runs` until the train's leading end is at a goal. Return False if it cannot."""
        under = self._under(runs[-1])
        onward, back = self._front_of(under), self._front_of(reversed_route(under))
        links = Graph(self._with_reversing).shortest([onward, back], goals.__contains__)
        if links and links[0].start == back:
            runs.append(Run(reversed_route(under), not runs[-1].is_backwards, 0.0))
        elif links and runs[-1].wait:
            runs.append(Run(under, runs[-1].is_backwards, 0.0))
        for link in links or ():
            if link.end == link.start.turned():
                beyond = self._run_on(link.start)
                runs[-1].sections.extend(beyond)
                runs.append(Run(reversed_route(beyond), not runs[-1].is_backwards, 0.0))
            else:
                runs[-1].sections.extend(sections_of([link]))
        return links is not None

    def _with_reversing(self, node: Heading) -> list[Link[Heading]]:
        has_room = length_of(self._run_on(node)) >= self._length - AT_JUNCTION
        reversal = Link(node, node.turned(), REVERSING_COST * self._length)
        return self._links(node) + [reversal] * has_room


class _Speeds(NamedTuple):
    """A run's top speed, and the seconds that it takes to reach, hold and lose that speed."""

    top: float
    rising: float
    steady: float
    falling: float

    @staticmethod
    def of(distance: float, driving: Driving) -> "_Speeds":
        up, down = (1 / rate if rate else 0.0 for rate in (driving.acceleration, driving.braking))
        top = min(driving.speed, math.sqrt(2 * distance / (up + down)) if up + down else math.inf)
        rising, falling = top * up, top * down
        return _Speeds(
            top, rising, distance / top - (rising + falling) / 2 if top else 0.0, falling
        )

    @property
    def seconds(self) -> float:
        return self.rising + self.steady + self.falling

    def distances(self, times: Floats) -> Floats:
        up = times.clip(0, self.rising)
        on = (times - self.rising).clip(0, self.steady)
        down = (times - self.rising - self.steady).clip(0, self.falling)
        ramps = up**2 / (2 * self.rising or 1) + down - down**2 / (2 * self.falling or 1)
        return np.asarray(self.top * (on + ramps))


def timetable(journey: Journey, driving: Driving, fps: float) -> list[tuple[Run, Floats]]:
    """Return each run with its leading end's distance along it on each of its frames.

    A journey that loops is stretched to a whole number of frames.
    """
    moves = (max(length_of(run.sections) - journey.length, 0.0) for run in journey.runs)
    speeds = [_Speeds.of(distance, driving) for distance in moves]
    ends = np.cumsum([s.seconds + run.wait for s, run in zip(speeds, journey.runs, strict=True)])
    count = max(round(ends[-1] * fps), 1) if journey.loops else math.ceil(ends[-1] * fps)
    if count > MAX_FRAMES:
        raise BrushworkError(f"That ride takes {count:,} frames; the limit is {MAX_FRAMES:,}")
    times = np.linspace(0, ends[-1] if journey.loops else count / fps, count + 1)
    parts = np.split(times, times.searchsorted(ends[:-1]))
    rows = zip(journey.runs, speeds, parts, [0, *ends[:-1]], strict=True)
    return [(run, journey.length + own.distances(part - start)) for run, own, part, start in rows]


def vehicle_frames(
    table: Sequence[tuple[Run, Floats]], length: float, bogies: Sequence[float]
) -> Floats:
    """Return a vehicle's matrix on each frame: midway between its bogies, with Y to the front one.

    `bogies` has the distance of each from the front of the train, whose whole length is `length`.
    """
    ends = []
    for behind in bogies:
        parts = [
            frames_on(run.sections, leads - (length - behind if run.is_backwards else behind))
            for run, leads in table
            if len(leads)
        ]
        ends.append(
            [np.vstack([each.points for each in parts]), np.vstack([each.ups for each in parts])]
        )
    (fronts, front_ups), (rears, rear_ups) = ends
    forwards, ups = unit(fronts - rears), front_ups + rear_ups
    ups = unit(ups - forwards * dot(ups, forwards)[:, np.newaxis])
    return frame_matrices((fronts + rears) / 2, forwards, ups)

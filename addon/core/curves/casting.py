"""Decides which of the curves along a ray is meant, and which come after it."""

import math
from bisect import bisect_right, insort
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from operator import attrgetter

import numpy as np

from ..geometry.boxes import BoxProbe
from ..geometry.rays import Ray
from .contacts import (
    GAP_COST,
    SAME_DISTANCE,
    SAME_LEVEL,
    Contact,
    TrackSurface,
    contacts_on,
    track_width_at,
)
from .triples import crossed, difference, inner

# A ray with no reach of its own hits a bare line within this many world units.
WIRE_RADIUS = 0.01
# Two tracks are at one level if the way from one's centre line to the other's is no steeper.
LEVEL_SLOPE = 0.05
# A ray that meets a track at less than this sine counts as meeting it at this.
MIN_SINE = 0.1
# Places are on one stretch if the way along the track is at most this many times the direct one.
DETOUR = 2.0


def contacts_along(
    ray: Ray,
    surfaces_near: Callable[[BoxProbe], Sequence[TrackSurface]],
    is_seen: Callable[[Contact], bool] = lambda _: True,
) -> Iterator[Contact]:
    """One contact for each stretch of track, nearest first, found as they are needed.

    Where tracks overlap at one level, as at a turnout, the nearest centre line comes first.
    """
    queue = _ContactQueue(ray, surfaces_near)
    given: list[Contact] = []

    def is_new(contact: Contact) -> bool:
        return not any(_on_one_stretch(contact, other) for other in given) and is_seen(contact)

    while first := queue.pop():
        if is_new(first):
            for rival in _nearer_lines(first, queue, ray):
                if is_new(rival):
                    given.append(rival)
                    yield rival
            given.append(first)
            yield first


class _ContactQueue:
    """Tests a surface only once the search has got as far as its boxes."""

    def __init__(
        self, ray: Ray, surfaces_near: Callable[[BoxProbe], Sequence[TrackSurface]]
    ) -> None:
        self._ray, self._axes = ray, ray.axes()
        self._wide = (
            ray if ray.radius or ray.spread else Ray(ray.origin, ray.direction, WIRE_RADIUS)
        )
        probe = BoxProbe(self._wide)
        self._untested = _reached(probe, surfaces_near(probe))[::-1]
        self._found: list[Contact] = []

    def pop(self) -> Contact | None:
        while self._test_next(self._found[0].rank if self._found else math.inf):
            pass
        return self._found.pop(0) if self._found else None

    def within(self, distance: float) -> list[Contact]:
        while self._test_next(distance):
            pass
        return [contact for contact in self._found if contact.distance <= distance]

    def _test_next(self, rank: float) -> bool:
        """Test the next surface, if a contact with it could come before that rank."""
        if not self._untested:
            return False
        entry, surface, chunks = self._untested[-1]
        if entry - GAP_COST * self._ray.reach(entry) > rank:
            return False
        self._untested.pop()
        for contact in contacts_on(surface, np.array(chunks), self._ray, self._wide, self._axes):
            insort(self._found, contact, key=attrgetter("rank"))
        return True


def _reached(
    probe: BoxProbe, surfaces: Sequence[TrackSurface]
) -> list[tuple[float, TrackSurface, list[int]]]:
    """The distance to each surface's boxes, the surface and the chunks reached; nearest first."""
    if not surfaces:
        return []
    chunks, bounds = zip(*(surface.likely_chunks(probe) for surface in surfaces), strict=True)
    starts = [0, *accumulate(map(len, chunks))]
    boxes, entries = probe.reached(np.concatenate(bounds, axis=1))
    found: dict[int, tuple[float, TrackSurface, list[int]]] = {}
    for entry, box in sorted(zip(entries.tolist(), boxes.tolist(), strict=True)):
        owner = bisect_right(starts, box) - 1
        row = found.setdefault(owner, (entry, surfaces[owner], []))
        row[2].append(chunks[owner][box - starts[owner]])
    return list(found.values())


def _nearer_lines(first: Contact, queue: _ContactQueue, ray: Ray) -> list[Contact]:
    """Contacts with tracks at the level of the first, whose centre lines are nearer to it."""
    curve, here = first.surface.curve, first.on_curve
    up, location = here.up, first.location.tolist()
    spoke = difference(location, here.point)
    margin = SAME_DISTANCE + SAME_LEVEL * track_width_at(first)
    own_gap = math.hypot(*spoke)
    depth = margin + LEVEL_SLOPE * own_gap + 2 * abs(inner(spoke, up))
    has_branches = len(curve.collider.geometry.splines) > 1
    sine, rivals = max(abs(inner(ray.direction.tolist(), up)), MIN_SINE), []
    for other in queue.within(first.distance + depth / sine):
        is_line = not other.surface.curve.collider.geometry.filled
        if is_line and (has_branches or other.surface.curve is not curve):
            there = other.on_curve
            across = difference(location, there.point)
            gap = math.hypot(*crossed(across, there.tangent))
            is_level = abs(inner(difference(spoke, across), up)) <= margin + LEVEL_SLOPE * (
                own_gap + gap
            )
            if is_level and gap < own_gap - SAME_DISTANCE and not _on_one_stretch(first, other):
                rivals.append((gap, other))
    return [other for _, other in sorted(rivals, key=lambda rival: rival[0])]


def _on_one_stretch(first: Contact, second: Contact) -> bool:
    curve = first.surface.curve
    if curve is not second.surface.curve or curve.collider.geometry.filled:
        return curve is second.surface.curve
    here, there = first.on_curve, second.on_curve
    way = abs(here.along - there.along)
    way = min(way, here.length - way) if here.cyclic else way
    direct = math.dist(here.point, there.point)
    return here.spline == there.spline and way <= DETOUR * direct + SAME_DISTANCE

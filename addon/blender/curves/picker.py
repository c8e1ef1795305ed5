"""`CurvePicker`: the scripting API for finding points on a scene's curves, and routes."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from bpy.types import Depsgraph, Object

from ...core.curves.routes import Stop
from ...core.geometry.rays import Ray
from .hits import PAST_END, CurveHit
from .scene import Pick, SceneCurves

__all__ = ["CurveHit", "CurvePicker", "Route", "RouteLeg"]


@dataclass(frozen=True, slots=True)
class RouteLeg:
    """The part of a route on one spline, from the distance `start` along it to `end`.

    If the leg crosses a closed spline's start point, `end` is below 0 or above the spline's length.
    """

    object: Object
    instancer: Object | None
    spline: int
    start: float
    end: float

    @property
    def length(self) -> float:
        return abs(self.end - self.start)


@dataclass(frozen=True, slots=True)
class Route:
    length: float
    legs: tuple[RouteLeg, ...]


class CurvePicker:
    """Finds the curve that a ray hits, and where on it. It needs no window.

    The picker uses a snapshot of the scene. Call `update` after the scene changes.
    """

    def __init__(self, depsgraph: Depsgraph) -> None:
        self._curves = SceneCurves()
        self.update(depsgraph)

    def update(self, depsgraph: Depsgraph) -> None:
        """Read the scene again. Only the curves that have changed are rebuilt."""
        self._curves.update(depsgraph)

    def cast(
        self,
        origin: Iterable[float],
        direction: Iterable[float],
        *,
        radius: float = 0.0,
        spread: float = 0.0,
    ) -> CurveHit | None:
        """Return the nearest hit, or None.

        A curve is also hit if the ray passes within `radius + spread * distance` of it.
        """
        pick = next(self._curves.hits(checked_ray(origin, direction, radius, spread)), None)
        return pick.hit if pick else None

    def cast_all(
        self,
        origin: Iterable[float],
        direction: Iterable[float],
        *,
        radius: float = 0.0,
        spread: float = 0.0,
    ) -> Iterator[CurveHit]:
        """Cast as `cast` does, but yield the first hit on every curve, nearest first."""
        return _first_on_each(self._curves.hits(checked_ray(origin, direction, radius, spread)))

    def at(
        self,
        curve_object: Object,
        along: float,
        spline: int = 0,
        offset: float = 0.0,
        *,
        instancer: Object | None = None,
    ) -> CurveHit:
        """Return the hit at a distance from a spline's start, and `offset` to its left.

        Distances wrap round a closed spline. `instancer` chooses an instance of the curve.
        """
        shown = self._curves.instances_of(curve_object.original or curve_object)
        instance = next((each for each in shown if instancer in (None, each.instancer)), None)
        if instance is None:
            raise ValueError(f"{curve_object.name} is not a curve that this picker has seen")
        if spline not in instance.world.drawn_splines:
            raise ValueError(f"{curve_object.name} has no spline {spline} that has a length")
        if not math.isfinite(along + offset):
            raise ValueError(f"along and offset must be finite, not {along} and {offset}")
        world_spline = instance.spline(spline)
        if (
            not world_spline.cyclic
            and abs(world_spline.within(along) - along) > PAST_END * world_spline.length
        ):
            raise ValueError(f"along must be from 0 to {world_spline.length:g}, not {along}")
        return instance.at(along, spline, offset)

    def route(
        self, start_hit: CurveHit, end_hit: CurveHit, other_way: bool = False
    ) -> Route | None:
        """Return the shortest route between two hits, across splines and objects, or None.

        With `other_way`, return the best alternative that starts differently from the shortest.
        """
        sections = self._curves.route(self._stop(start_hit), self._stop(end_hit), other_way)
        if sections is None:
            return None
        legs = tuple(
            RouteLeg(owner.curve, owner.instancer, section.spline.index, section.start, section.end)
            for section, owner in zip(sections, map(self._curves.owner_of, sections), strict=True)
        )
        return Route(sum((leg.length for leg in legs), 0.0), legs)

    def _stop(self, hit: CurveHit) -> Stop:
        instance = self._curves.instance(hit.key)
        if instance is None or hit.spline not in instance.world.drawn_splines:
            raise ValueError("a hit is on a spline that this picker does not have")
        return Stop(instance.spline(hit.spline), hit.along)


def _first_on_each(picks: Iterable[Pick]) -> Iterator[CurveHit]:
    seen = set()
    for instance, hit in picks:
        if instance not in seen:
            seen.add(instance)
            yield hit


def checked_ray(
    origin: Iterable[float], direction: Iterable[float], radius: float = 0.0, spread: float = 0.0
) -> Ray:
    start, heading = tuple(origin), tuple(direction)
    size = math.hypot(*heading)
    if len(start) != 3 or not math.isfinite(sum(start)):
        raise ValueError(f"origin must be three finite numbers, not {start}")
    if len(heading) != 3 or not 0 < size < math.inf:
        raise ValueError(f"direction must be three finite numbers, not all 0, not {heading}")
    if not (0 <= radius < math.inf and 0 <= spread < math.inf):
        raise ValueError(f"radius and spread must be 0 or more, not {radius} and {spread}")
    return Ray(np.array(start, np.float64), np.array(heading, np.float64) / size, radius, spread)

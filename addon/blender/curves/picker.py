"""`CurvePicker`: the scripting API for finding points on a scene's curves, and routes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from bpy.types import Depsgraph, Object

from ...core.curves.junctions import Stop
from ...core.geometry.rays import checked_ray
from .hits import CurveHit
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
        instance.spline(spline).check_distance(along, offset)
        return instance.at(along, spline, offset)

    def route(
        self,
        start_hit: CurveHit,
        end_hit: CurveHit,
        other_way: bool = False,
        *,
        reversing: bool = True,
    ) -> Route | None:
        """Return the shortest route between two hits, across splines and objects, or None.

        With `other_way`, return the best alternative that starts differently from the shortest.
        Without `reversing`, only routes that a train can drive in one direction count.
        """
        start, goal = self._stop(start_hit), self._stop(end_hit)
        sections = self._curves.route(start, goal, other_way=other_way, reversing=reversing)
        if sections is None:
            return None
        owners = [self._curves.owner_of(section.spline) for section in sections]
        legs = tuple(
            RouteLeg(owner.curve, owner.instancer, section.spline.index, section.start, section.end)
            for section, owner in zip(sections, owners, strict=True)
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

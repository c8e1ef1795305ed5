"""Defines `CurveHit`, a point on a curve, and `CurveInstance`, which creates the hits."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from bpy.types import Object
from mathutils import Vector

from ...core.arrays import Floats
from ...core.curves.colliders import Collider
from ...core.curves.contacts import Contact
from ...core.curves.junctions import Stop
from ...core.curves.polynomials import difference, inner
from ...core.curves.world_curves import CurveLocation, WorldCurve, WorldSpline, location_at
from ...core.games.entities import PATH_CLASSES
from ...core.problems import BrushworkError
from ..stored import map_of
from .collider_cache import ColliderCache
from .instances import Key, ObjectInstance

# A control point belongs to a path entity, such as a path_corner, within this many map units.
ON_CORNER = 0.5


class MapPath(NamedTuple):
    """The import scale of a curve's map, and the map's path entities, such as path_corner."""

    scale: float
    corners: list[tuple[str, tuple[float, ...]]]  # Each entity's name and world position.

    def corner_at(self, point: tuple[float, ...]) -> str | None:
        """Return the name of the path entity at a world position, or None."""
        gaps = ((math.dist(at, point), name) for name, at in self.corners)
        gap, name = min(gaps, default=(0, ""))
        return name if name and gap <= ON_CORNER * self.scale else None


@dataclass(frozen=True, slots=True)
class CurveHit:
    """Where a ray hits a curve. Vectors and lengths are in world space, and angles in radians."""

    object: Object
    instancer: Object | None  # The object that instances the curve, if this is an instance.
    spline: int
    segment: int
    t: float  # From 0 to 1 on the segment.
    location: Vector  # Where the ray meets the collider.
    distance: float  # From the ray's origin to `location`.
    point: Vector  # The nearest point on the exact curve.
    tangent: Vector
    up: Vector  # The curve's up direction, after its twist and tilt.
    along: float  # The arc length from the start of the spline to `point`.
    length: float  # The arc length of the whole spline.
    offset: float  # The sideways distance from `point` to `location`. Positive is to the left.
    cyclic: bool
    curvature: float = 0.0  # Seen from above. Positive in a bend to the left.
    map_along: float | None = None  # On an imported path: `along` in map units.
    corner: str | None = None  # On an imported path: the entity at the segment's nearer end.
    key: Key = field(default=(), repr=False, compare=False)  # Identifies the instance.

    @property
    def left(self) -> Vector:
        return Vector(self.up.cross(self.tangent))  # type: ignore[arg-type]

    @property
    def direction(self) -> float:
        """The bearing of the tangent: clockwise from +Y, seen from above."""
        return math.atan2(self.tangent.x, self.tangent.y) % math.tau

    @property
    def gradient(self) -> float:
        """The curve's slope: the height gained per unit of horizontal distance."""
        run = math.hypot(self.tangent.x, self.tangent.y)
        return self.tangent.z / run if run else math.copysign(math.inf, self.tangent.z)

    @property
    def bank(self) -> float:
        """The curve's sideways lean. A positive angle lifts the left side, as a tilt does."""
        return math.atan2(self.left.z, self.up.z)

    @property
    def radius(self) -> float:
        """The radius of the bend, seen from above. It is infinite on a straight."""
        return 1 / abs(self.curvature) if self.curvature else math.inf


class CurveInstance:
    """A curve object, or one instance of it, with its collider and its world-space curve."""

    def __init__(self, object_instance: ObjectInstance, cache: ColliderCache) -> None:
        self.object_instance, self._cache = object_instance, cache
        self.curve, self.instancer = object_instance.object, object_instance.instancer
        self.key = object_instance.key
        self.solids: list[ObjectInstance] = []  # The meshes that the curve deforms or instances.
        self._world: WorldCurve | None = None

    @property
    def selectable(self) -> Object:
        """The object that a click on the curve selects."""
        return self.instancer or self.curve

    @property
    def collider(self) -> Collider:
        return self._cache.collider(self.object_instance)

    @property
    def matrix(self) -> Floats:
        return self.object_instance.matrix

    @property
    def world(self) -> WorldCurve:
        world, collider = self._world, self.collider
        if world is None or world.collider is not collider or world.matrix is not self.matrix:
            world = self._world = WorldCurve(collider, self.matrix, self)
            self.__dict__.pop("map_path", None)  # The map's path entities may have moved too.
        return world

    @cached_property
    def map_path(self) -> MapPath | None:
        stored = map_of(self.curve)
        if stored is None:
            return None
        corners = [
            (str(each.get("targetname", each.name)), each.matrix_world.translation.to_tuple())
            for each in stored.root.all_objects
            if each.type == "EMPTY" and str(each.get("classname")).lower() in PATH_CLASSES
        ]
        return MapPath(stored.options.scale, corners)

    def exists(self) -> bool:
        try:
            return bool(self.curve.name and self.selectable.name)
        except ReferenceError:
            return False

    def spline(self, index: int) -> WorldSpline:
        if index not in self.world.drawn_splines:
            raise BrushworkError(f"{self.curve.name} has no spline {index} that has a length")
        return self.world.spline(index)

    def stop(self, along: float, spline: int = 0) -> Stop:
        return Stop(self.spline(spline), along).within()

    def at(self, along: float, spline: int = 0, offset: float = 0.0) -> CurveHit:
        """Return the hit `along` a spline. Closed splines wrap the distance; open ones clamp it."""
        world_spline = self.spline(spline)
        place = location_at(world_spline, world_spline.parameter(along))
        return self._hit(place, Vector(place.point) + offset * Vector(place.left), 0.0, offset)

    def hit_for(self, contact: Contact) -> CurveHit:
        place, location = contact.on_curve, contact.location
        offset = inner(difference(location, place.point), place.left)
        return self._hit(place, Vector(location), contact.distance, offset)

    def _hit(
        self, place: CurveLocation, location: Vector, distance: float, offset: float
    ) -> CurveHit:
        map_along = corner = None
        if path := self.map_path:
            nearer_end = self.world.spline(place.spline).point(place.segment + round(place.t))
            map_along, corner = place.along / path.scale, path.corner_at(nearer_end)
        return CurveHit(
            object=self.curve,
            instancer=self.instancer,
            spline=place.spline,
            segment=place.segment,
            t=place.t,
            location=location,
            distance=distance,
            point=Vector(place.point),
            tangent=Vector(place.tangent),
            up=Vector(place.up),
            along=place.along,
            length=place.length,
            offset=offset,
            cyclic=place.cyclic,
            curvature=place.curvature,
            map_along=map_along,
            corner=corner,
            key=self.key,
        )

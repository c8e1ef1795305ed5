"""A curve as it appears in the scene, and a place on it."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import bpy
from mathutils import Vector

from ...core.arrays import Floats
from ...core.curves.colliders import Collider
from ...core.curves.contacts import Contact
from ...core.curves.polynomials import difference, inner
from ...core.curves.world_curves import CurveLocation, WorldCurve, WorldSpline, location_along
from ...core.games.entities import PATH_CLASSES
from ...core.problems import BrushworkError
from ..stored import map_of
from .collider_cache import ColliderCache
from .instances import Appearance, Key

# What an imported map says about a curve that is one of its paths.

# A control point stands for a corner that is within this many map units.
ON_CORNER = 0.5


class MapPath:
    def __init__(self, scale: float, corners: list[tuple[str, tuple[float, ...]]]) -> None:
        self.scale, self._corners = scale, corners

    def corner_at(self, point: tuple[float, ...]) -> str | None:
        """The name of the path entity at a point of the world."""
        gap, name = min(
            ((math.dist(at, point), name) for name, at in self._corners), default=(0, "")
        )
        return name if name and gap <= ON_CORNER * self.scale else None


def map_path(curve: Any) -> MapPath | None:
    stored = map_of(curve)
    if stored is None:
        return None
    corners = [
        (str(each.get("targetname", each.name)), each.matrix_world.translation.to_tuple())
        for each in stored.root.all_objects
        if each.type == "EMPTY" and str(each.get("classname")).lower() in PATH_CLASSES
    ]
    return MapPath(stored.options.scale, corners)


# A distance that is past an end by less than this share of the length was rounded, and means it.
PAST_END = 1e-4


@dataclass(frozen=True, slots=True)
class CurveHit:
    """Where a ray hits a curve. Vectors and lengths are in world space, and angles in radians."""

    object: bpy.types.Object
    instancer: bpy.types.Object | None  # What puts the curve there, if this is an instance.
    spline: int
    segment: int
    t: float  # From 0 to 1 on the segment.
    location: Vector  # On the collider.
    distance: float  # Along the ray.
    point: Vector  # On the true curve.
    tangent: Vector
    up: Vector  # Square to the track, with its twist and tilt.
    along: float  # From the start of the spline to `point`.
    length: float  # Of the whole spline.
    offset: float  # From `point` to `location`, across the track. Positive is to the left.
    cyclic: bool
    curvature: float = 0.0  # Seen from above. Positive in a bend to the left.
    map_along: float | None = None  # On an imported path: `along` in map units,
    corner: str | None = None  # and the name of the path entity at the segment's nearer end.
    key: Key = field(default=(), repr=False, compare=False)  # Which appearance of the curve.

    @property
    def left(self) -> Vector:
        return Vector(self.up.cross(self.tangent))  # type: ignore[arg-type]

    @property
    def direction(self) -> float:
        """The bearing: clockwise from +Y, seen from above."""
        return math.atan2(self.tangent.x, self.tangent.y) % math.tau

    @property
    def gradient(self) -> float:
        """Rise over run."""
        run = math.hypot(self.tangent.x, self.tangent.y)
        return self.tangent.z / run if run else math.copysign(math.inf, self.tangent.z)

    @property
    def bank(self) -> float:
        """From level. Positive lifts the left side, as a tilt does."""
        return math.atan2(self.left.z, self.up.z)

    @property
    def radius(self) -> float:
        """Of the bend, seen from above. Infinite on a straight."""
        return 1 / abs(self.curvature) if self.curvature else math.inf


class CurveInstance:
    """One appearance of a curve in the scene."""

    def __init__(self, appearance: Appearance, cache: ColliderCache) -> None:
        self.appearance, self._cache = appearance, cache
        self.curve: bpy.types.Object = appearance.object
        self.instancer: bpy.types.Object | None = appearance.instancer
        self.key = appearance.key
        self.solids: list[Appearance] = []  # What the curve shapes or instances.
        self._world: WorldCurve | None = None

    @property
    def selectable(self) -> bpy.types.Object:
        """What a click on it selects."""
        return self.instancer or self.curve

    @property
    def collider(self) -> Collider:
        return self._cache.collider(self.appearance)

    @property
    def matrix(self) -> Floats:
        return self.appearance.matrix

    @property
    def world(self) -> WorldCurve:
        world, collider = self._world, self.collider
        if world is None or world.collider is not collider or world.matrix is not self.matrix:
            world = self._world = WorldCurve(collider, self.matrix)
            self.__dict__.pop("map_path", None)  # Its corners may have moved with it.
        return world

    @cached_property
    def map_path(self) -> MapPath | None:
        return map_path(self.curve)

    def exists(self) -> bool:
        try:
            return bool(self.curve.name and self.selectable.name)
        except ReferenceError:
            return False

    def spline(self, index: int) -> WorldSpline:
        if index not in self.world.drawn_splines:
            raise BrushworkError(f"{self.curve.name} has no spline {index} that has a length")
        return self.world.spline(index)

    def at(self, along: float, spline: int = 0, offset: float = 0.0) -> CurveHit:
        """Beyond its ends, a closed spline goes round and an open one stops."""
        place = location_along(self.spline(spline), along)
        return self._hit(place, Vector(place.point) + offset * Vector(place.left), 0.0, offset)

    def hit_for(self, contact: Contact) -> CurveHit:
        place, location = contact.on_curve, contact.location.tolist()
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

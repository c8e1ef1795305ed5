"""Casts rays at the curves of a scene."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import bpy
import numpy as np
from mathutils import Matrix, Vector

from ...core.arrays import Floats
from ...core.curves.colliders import Collider, CurveGeometry, build_colliders
from ...core.curves.contacts import ColliderIndex, Contact
from ...core.geometry.rays import Ray
from .geometry import read_geometry
from .properties import CURVE_TYPES, track_width


@dataclass(frozen=True, slots=True)
class CurveHit:
    """Where a ray hits a curve. Vectors and lengths are in world space."""

    object: bpy.types.Object
    instancer: bpy.types.Object | None  # What puts the curve there, if this is an instance.
    spline: int
    segment: int
    t: float  # From 0 to 1 on the segment.
    location: Vector  # On the collider.
    distance: float  # Along the ray.
    point: Vector  # On the true curve.
    tangent: Vector
    up: Vector  # Square to the track, with its tilt.
    along: float  # From the start of the spline to `point`.
    length: float  # Of the whole spline.
    offset: float  # From `point` to `location`, across the track. Positive is to the left.
    cyclic: bool


@dataclass(frozen=True, slots=True)
class CurveInstance:
    """One appearance of a curve in the scene."""

    curve: bpy.types.Object
    instancer: bpy.types.Object | None
    # Tells it from every other appearance, and outlives undo.
    key: tuple[int, ...]
    collider: Collider = field(repr=False)
    matrix: Floats = field(repr=False)

    @property
    def selectable(self) -> bpy.types.Object:
        """What a click on it selects."""
        return self.instancer or self.curve

    def exists(self) -> bool:
        try:
            return bool(self.curve.name and self.selectable.name)
        except ReferenceError:
            return False


class SceneCurves:
    """The colliders of the visible curves of a depsgraph."""

    def __init__(self) -> None:
        self._colliders: dict[int, Collider] = {}
        self.release_objects()

    def release_objects(self) -> None:
        """Hold nothing of Blender's until the next update, which still reuses the colliders."""
        self.instances: list[CurveInstance] = []
        self._index = ColliderIndex([], np.empty((0, 4, 4)))

    def update(self, depsgraph: bpy.types.Depsgraph, edited: Collection[int] | None = None) -> None:
        """Catch up with the scene, and rebuild the colliders that differ.

        `edited` holds the `session_uid` of each object whose geometry may have changed. It
        spares reading the others.
        """
        found, meshes = _appearances(depsgraph)
        colliders: dict[int, Collider] = {}
        changed: dict[int, CurveGeometry] = {}
        for uid, curve in {key[0]: curve for curve, _, key, _ in found}.items():
            old = self._colliders.get(uid)
            is_untouched = edited is not None and uid not in edited
            # Setting a custom property from Python does not count as an edit in Blender.
            if old and is_untouched and old.geometry.track_width == track_width(curve):
                colliders[uid] = old
                continue
            geometry = read_geometry(curve, depsgraph, meshes.get(curve))
            if old and old.geometry == geometry:
                colliders[uid] = old
            else:
                changed[uid] = geometry
        colliders.update(zip(changed, build_colliders(list(changed.values())), strict=True))

        matrices = np.array([matrix for *_, matrix in found], np.float64).reshape(-1, 4, 4)
        # A curve that is nowhere, or is scaled to a point, cannot be hit.
        placed = np.isfinite(matrices).all(axis=(1, 2)) & matrices[:, :3, :3].any(axis=(1, 2))
        self._colliders = colliders
        self.instances = [
            CurveInstance(curve, instancer, key, colliders[key[0]], matrix)
            for (curve, instancer, key, _), matrix, ok in zip(
                found, matrices, np.ravel(placed), strict=True
            )
            if ok
        ]
        self._index = ColliderIndex([each.collider for each in self.instances], matrices[placed])

    def hits(
        self, ray: Ray, accept: Callable[[CurveInstance], bool] = lambda _: True
    ) -> Iterator[tuple[CurveInstance, CurveHit]]:
        """The first hit on each curve that `accept` allows, nearest first."""

        def accept_collider(index: int) -> bool:
            return self.instances[index].exists() and accept(self.instances[index])

        for contact in self._index.contacts(ray, accept_collider):
            yield self.instances[contact.index], self._hit(contact)

    def _hit(self, contact: Contact) -> CurveHit:
        instance, on_curve = self.instances[contact.index], self._index.location(contact)
        return CurveHit(
            object=instance.curve,
            instancer=instance.instancer,
            spline=on_curve.spline,
            segment=on_curve.segment,
            t=on_curve.t,
            location=Vector(contact.location.tolist()),
            distance=contact.distance,
            point=Vector(on_curve.point.tolist()),
            tangent=Vector(on_curve.tangent.tolist()),
            up=Vector(on_curve.up.tolist()),
            along=on_curve.along,
            length=on_curve.length,
            offset=float((contact.location - on_curve.point) @ on_curve.left),
            cyclic=on_curve.cyclic,
        )


class _Appearance(NamedTuple):
    curve: bpy.types.Object
    instancer: bpy.types.Object | None
    key: tuple[int, ...]
    matrix: Matrix


def _appearances(
    depsgraph: bpy.types.Depsgraph,
) -> tuple[list[_Appearance], dict[bpy.types.Object, bpy.types.Mesh]]:
    """Wherever a curve is shown, and the mesh of each Curves object whose nodes make one."""
    found: list[_Appearance] = []
    meshes: dict[bpy.types.Object, bpy.types.Mesh] = {}
    instances: Any = depsgraph.object_instances
    for instance in instances:
        shown = instance.object
        curve = shown.original
        if curve.type not in CURVE_TYPES or not instance.show_self:
            continue
        matrix = instance.matrix_world.copy()
        if not instance.is_instance:
            found.append(_Appearance(curve, None, (curve.session_uid,), matrix))
        # What an object makes or instances comes next, in the guise of that object.
        elif shown.type == "MESH":
            if curve.type == "CURVES" and found and found[-1].matrix == matrix:
                meshes.setdefault(curve, shown.data)
        elif shown.data == curve.evaluated_get(depsgraph).data:
            instancer = instance.parent.original
            key = (curve.session_uid, instancer.session_uid, *instance.persistent_id)
            found.append(_Appearance(curve, instancer, key, matrix))
    return found, meshes


class CurvePicker:
    """Finds the curve that a ray hits, and where on it. It needs no window.

    It holds the scene as it was when it was made or last updated.
    """

    def __init__(self, depsgraph: bpy.types.Depsgraph) -> None:
        self._curves = SceneCurves()
        self.update(depsgraph)

    def update(self, depsgraph: bpy.types.Depsgraph) -> None:
        """Catch up with the scene. Only the curves that have changed are rebuilt."""
        self._curves.update(depsgraph)

    def cast(
        self,
        origin: Iterable[float],
        direction: Iterable[float],
        *,
        radius: float = 0.0,
        spread: float = 0.0,
    ) -> CurveHit | None:
        """The nearest hit, or None.

        A curve is also hit if the ray passes within `radius + spread * distance` of it.
        """
        return next(self.cast_all(origin, direction, radius=radius, spread=spread), None)

    def cast_all(
        self,
        origin: Iterable[float],
        direction: Iterable[float],
        *,
        radius: float = 0.0,
        spread: float = 0.0,
    ) -> Iterator[CurveHit]:
        """As `cast`, but the first hit on every curve along the ray, nearest first."""
        ray = checked_ray(origin, direction, radius, spread)
        return (hit for _, hit in self._curves.hits(ray))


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

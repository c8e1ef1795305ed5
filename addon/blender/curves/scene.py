"""Indexes a scene's curves, and the meshes that they deform, for ray casts and route finding."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import compress
from typing import Any, NamedTuple, cast

import numpy as np
from bpy.types import Context, Depsgraph, Object
from mathutils import Vector
from mathutils.bvhtree import BVHTree

from ...core.arrays import Floats
from ...core.curves import TOLERANCE
from ...core.curves.contacts import Contact, CurveSurface, contacts_along, find_bounds
from ...core.curves.frames import width_covering
from ...core.curves.junctions import Junctions, Stop
from ...core.curves.routes import RouteSection, shortest_route
from ...core.curves.world_curves import WorldSpline
from ...core.geometry.boxes import BoxProbe
from ...core.geometry.rays import Ray
from ...core.geometry.rotations import transformed
from ...core.problems import BrushworkError
from .collider_cache import ColliderCache
from .hits import CurveHit, CurveInstance
from .instances import InstanceIndex, Key, ObjectInstance, are_valid_transforms
from .properties import ROUTE, is_track, junction_tolerance
from .survey import SceneChanges, VisibleObjects

# How far to step past a face before casting again, relative to its float32 coordinates.
PAST_FACE = 1e-5


class _Occluders:
    """The meshes that may hide a curve. `scene.ray_cast` is too slow: it tests every instance."""

    def __init__(self, solids: Sequence[ObjectInstance]) -> None:
        self.index = InstanceIndex(solids, lambda each: each.box)
        self._trees: dict[int, Any] = {}

    def faces_on(
        self,
        depsgraph: Depsgraph,
        ray: Ray,
        length: float,
        accept: Callable[[ObjectInstance], bool],
    ) -> Iterator[tuple[Floats, bool]]:
        """Yield (point, is back face) for each face that the ray crosses."""
        for solid in self.index.reached(BoxProbe(ray)):
            if not (accept(solid) and np.linalg.det(solid.matrix)):
                continue
            inverse = np.linalg.inv(solid.matrix)
            start = inverse[:3, :3] @ ray.origin + inverse[:3, 3]
            step = inverse[:3, :3] @ ray.direction
            scale, travelled = float(np.sqrt(step @ step)), 0.0
            heading = Vector((step / scale).tolist())
            while travelled < length:
                origin, rest = Vector((start + travelled * step).tolist()), length - travelled
                found = self._cast(depsgraph, solid, origin, heading, rest * scale)
                if found is None:
                    break
                point, normal = found
                travelled += (point - origin).length / scale
                yield ray.origin + travelled * ray.direction, normal.dot(step.tolist()) > 0
                travelled += PAST_FACE * ((1 + point.length) / scale + travelled)

    def _cast(
        self,
        depsgraph: Depsgraph,
        solid: ObjectInstance,
        origin: Vector,
        direction: Vector,
        length: float,
    ) -> tuple[Vector, Vector] | None:
        if mesh := solid.mesh:
            if id(mesh) not in self._trees:
                vertices = mesh.vertices.tolist()
                self._trees[id(mesh)] = BVHTree.FromPolygons(vertices, mesh.faces.lists())
            point, normal, *_ = self._trees[id(mesh)].ray_cast(origin, direction, length)
            return None if point is None else (point, normal)
        try:
            found, point, normal, _ = solid.object.ray_cast(
                origin, direction, distance=length, depsgraph=depsgraph
            )
        except RuntimeError:  # No mesh: its nodes output none, or it is a secondary metaball.
            return None
        return (point, normal) if found else None


class Pick(NamedTuple):
    instance: CurveInstance
    hit: CurveHit

    @property
    def stop(self) -> Stop:
        return self.instance.stop(self.hit.along, self.hit.spline)


def _range_of(route: Pick) -> float:
    """Return how near a hit on a route's curve a track must be, to count as the track under it."""
    return max(route.instance.world.track_width, TOLERANCE) + abs(route.hit.offset)


class SceneCurves:
    """The visible curves of a depsgraph.

    By default, `update` reads every curve, and casting then needs nothing more from Blender. With
    `live`, a curve is read only when a ray first comes near it, so `update` must be called after
    every change. `live` also lists the meshes that may hide curves.
    """

    def __init__(self, live: bool = False) -> None:
        self._is_live, self._cache = live, ColliderCache()
        self._junctions: dict[tuple[float, tuple[WorldSpline, ...]], Junctions] = {}
        self._tolerance = TOLERANCE
        self.release_objects()

    def release_objects(self) -> None:
        """Drop all references to Blender's data. The next update still reuses the colliders."""
        self.visible, self._cache.depsgraph = VisibleObjects(self._is_live), None
        self._instances: dict[Key, CurveInstance] = {}
        self._surfaces: dict[ObjectInstance, CurveSurface] = {}
        # These two caches are valid until the next edit.
        self._selectable: dict[int, set[Object]] = {}
        self._families: dict[Object, set[Object]] = {}
        self._rebuild_indices()

    @property
    def instances(self) -> list[CurveInstance]:
        return list(self._instances.values())

    def update(self, depsgraph: Depsgraph, changes: SceneChanges | None = None) -> None:
        """Bring the curves up to date. Given `changes`, read only what has changed."""
        if changes is None:
            self.release_objects()
            self._cache.expire()
        self._cache.depsgraph, changes = depsgraph, changes or SceneChanges(is_edit=True)
        self._tolerance = junction_tolerance(cast(Any, depsgraph.scene).original)
        moved = self.visible.update(depsgraph, changes)
        if changes.is_edit and moved is not None:
            changed_widths = self._cache.changed_widths(
                each.object_instance for each in self.instances
            )
            changes.reshaped |= changed_widths
            moved = None if changed_widths else moved
        self._cache.expire(changes.reshaped)
        if changes.is_edit:
            self._selectable, self._families = {}, {}
        if moved is None:
            self._rebuild_indices()
            return
        curves = [each for each in moved if each.is_curve]
        self._cache.load_boxes(curves)
        self._index.move(moved)
        self.occluders.index.move(moved)
        self._junctions = {} if curves else self._junctions

    def _rebuild_indices(self) -> None:
        shown = list(self.visible.instances())
        curves = [each for each in shown if each.is_curve]
        self._cache.expire(self._cache.changed_widths(curves))
        if self._cache.depsgraph:
            self._cache.keep_only({each.uid for each in shown})
        known, self._instances = self._instances, {}
        by_short_key: dict[Key, CurveInstance] = {}
        for curve in curves:
            instance = known.get(curve.key)
            if instance is None or instance.object_instance is not curve:
                instance = CurveInstance(curve, self._cache)
            instance.solids = []
            self._instances[curve.key] = by_short_key[curve.key[:2] + curve.key[3:]] = instance
        self._owners = {each.object_instance: each for each in self.instances}
        solids = [each for each in shown if each.box is not None]
        for solid in solids:
            curve_key = None if solid.is_curve else solid.curve_key
            if curve_key and (
                owner := self._instances.get(curve_key) or by_short_key.get(curve_key)
            ):
                self._owners[solid] = owner
                owner.solids.append(solid)

        self._surfaces = {key: each for key, each in self._surfaces.items() if key in self._owners}
        if not self._is_live:
            self._read_all(curves)
        self._cache.load_boxes(curves)
        self._index = InstanceIndex(
            list(self._owners), lambda each: self._cache.box(each) if each.is_curve else each.box
        )
        hiding = [each for each in solids if each.is_curve or each not in self._owners]
        self.occluders = _Occluders(hiding if self._is_live else [])
        self._junctions = {}

    def _read_all(self, curves: list[ObjectInstance]) -> None:
        self._cache.load(curves)
        placed = are_valid_transforms(
            np.array([each.matrix for each in self._owners]).reshape(-1, 4, 4)
        )
        surfaces = [self.surface(each) for each in compress(self._owners, placed)]
        find_bounds([each for each in surfaces if each])
        # Precompute twists and arc lengths to keep casts fast. Skip the lengths of curves with
        # several splines, because hair has too many.
        for curve in (each.curve for each in surfaces if each):
            _ = curve.collider.rolls, curve.collider.polylines.section_distances
            if len(curve.collider.geometry.splines) == 1:
                curve.spline(0)

    def surface(self, shown: ObjectInstance) -> CurveSurface | None:
        """Return the surface to cast rays at: a curve, or a mesh that it deforms or instances."""
        world = self._owners[shown].world
        mesh = world.collider.mesh if shown.is_curve else self._cache.mesh(shown)
        edges, matrix = world.collider.edges, shown.matrix
        if mesh is None or edges.start == edges.stop:
            return None
        kept = self._surfaces.get(shown)
        if not (kept and kept.curve is world and kept.mesh is mesh and kept.matrix is matrix):
            kept = self._surfaces[shown] = CurveSurface(world, mesh, matrix)
        return kept

    def hits(
        self,
        ray: Ray,
        accept: Callable[[CurveInstance, ObjectInstance], bool] = lambda *_: True,
        is_visible: Callable[[CurveInstance, Contact], bool] = lambda *_: True,
    ) -> Iterator[Pick]:
        """Yield one hit for each place where the ray meets a curve, nearest first.

        `accept` filters the objects before they are tested, and `is_visible` filters the hits.
        """
        shown: dict[CurveSurface, ObjectInstance] = {}

        def surfaces_near(probe: BoxProbe) -> list[CurveSurface]:
            near = [each for each in self._index.reached(probe) if accept(self._owners[each], each)]
            if self._is_live:
                self._cache.load(self._owners[each].object_instance for each in near)
            for each in near:
                if surface := self.surface(each) if self._is_live else self._surfaces.get(each):
                    shown[surface] = each
            return list(shown)

        def is_pickable(contact: Contact) -> bool:
            owner = self._owners[shown[contact.surface]]
            return owner.exists() and is_visible(owner, contact)

        routes: list[Pick] = []  # Hits on routes' curves, which wait for the tracks under them.
        for contact in contacts_along(ray, surfaces_near, is_pickable):
            pick = Pick(owner := self._owners[shown[contact.surface]], owner.hit_for(contact))
            while routes and (routes[0].hit.point - pick.hit.point).length > _range_of(routes[0]):
                yield routes.pop(0)
            if owner.curve.get(ROUTE):
                routes.append(pick)
            else:
                yield pick
        yield from routes

    def instance(self, key: Key) -> CurveInstance | None:
        found = self._instances.get(key)
        return found if found and found.exists() and are_valid_transforms(found.matrix) else None

    def instances_of(self, curve: Object) -> list[CurveInstance]:
        """List the shown instances of a curve object. The object itself comes first, if shown."""
        uid = curve.session_uid
        return [each for key in self._instances if key[0] == uid and (each := self.instance(key))]

    def family_of(self, parent: Object) -> set[Object]:
        """Return an object and its descendants. Cached, as Blender searches all objects."""
        if parent not in self._families:
            self._families[parent] = {parent, *parent.children_recursive}
        return self._families[parent]

    def selectable_in(self, context: Context) -> set[Object]:
        """Return the objects that can be selected in the context's viewport."""
        assert context.space_data
        if (address := context.space_data.as_pointer()) not in self._selectable:
            self._selectable[address] = set(context.selectable_objects)
        return self._selectable[address]

    def hidden_instance(self, curve: Object) -> CurveInstance:
        """Make an instance for a hidden curve, which `instances` omits. Requires `live=True`."""
        matrix = np.array(curve.evaluated_get(self._cache.depsgraph).matrix_world, np.float64)
        if not are_valid_transforms(matrix):
            raise BrushworkError(f"{curve.name} is scaled to a point, or has an invalid transform")
        self._cache.expire([curve.session_uid])
        shown = ObjectInstance(curve, None, (curve.session_uid,), matrix, is_curve=True)
        return CurveInstance(shown, self._cache)

    def load(self, instances: Iterable[CurveInstance]) -> None:
        """Build these curves' colliders in one batch, which is quicker than one by one."""
        self._cache.load(each.object_instance for each in instances)

    def drawn_width(self, instance: CurveInstance) -> float:
        """Return the track width that covers a curve's faces, or else its sleepers, or 0."""
        own = instance.collider.geometry.mesh
        surfaces = () if own else filter(None, map(self.surface, instance.solids))
        parts = [transformed(each.matrix, each.mesh.vertices) for each in surfaces]
        parts += [transformed(instance.matrix, own.vertices)] if own else []
        is_drawn = parts and instance.world.drawn_splines
        return width_covering(instance.world, np.vstack(parts)) if is_drawn else 0.0

    def counts_as_track(self, target: Object) -> bool:
        """Tell a track from a thing to put on one. A bevelled curve or a text may be a prop."""
        instance = self.instance((target.session_uid,))
        if instance is None or target.type == "FONT":
            return False
        geometry = instance.collider.geometry
        is_bare = geometry.mesh is None and target.type != "MESH"
        return bool(geometry.ribbon_width or instance.solids or is_bare)

    def has_few_splines(self, limit: int) -> bool:
        """Tell whether there are at most `limit` splines. More curves than that are not read."""
        if len(self._instances) > limit:
            return False
        self.load(shown := [each for each in self.instances if each.exists()])
        return sum(len(each.collider.geometry.splines) for each in shown) <= limit

    def junctions(self, *also: WorldSpline) -> Junctions:
        """Return the finder of the junctions between the tracks, and any other splines given."""
        others = tuple(each for each in also if not is_track(self.owner_of(each).curve))
        key = (self._tolerance, others)
        if key not in self._junctions:
            self._junctions[key] = Junctions(lambda box: (*self.tracks(box), *others), key[0])
        return self._junctions[key]

    def tracks(self, box: Floats | None = None) -> list[WorldSpline]:
        """List the splines that a train can run on: all, or those that may enter a (2, 3) box."""
        near = self._owners if box is None else self._index.overlapping(box)
        owners = [self._owners[each] for each in near if each.is_curve]
        owners = [each for each in owners if self.instance(each.key) and is_track(each.curve)]
        self.load(owners)
        lines = [each.world for each in owners if not each.collider.geometry.filled]
        if box is None:
            return [line.spline(index) for line in lines for index in line.drawn_splines]
        return [spline for line in lines for spline in line.splines_in(box)]

    def route(
        self, start: Stop, goal: Stop, *, other_way: bool = False, reversing: bool = True
    ) -> list[RouteSection] | None:
        on = self.junctions(start.spline, goal.spline).on
        return shortest_route(on, start, goal, other_way=other_way, reversing=reversing)

    def owner_of(self, spline: WorldSpline) -> CurveInstance:
        return cast(CurveInstance, spline.curve.owner)

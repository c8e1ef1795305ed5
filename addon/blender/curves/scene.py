"""The curves of a scene, with the solids that they shape, ready for rays and routes."""

from collections.abc import Callable, Iterator, Sequence
from itertools import compress
from typing import Any, NamedTuple

import bpy
import numpy as np
from mathutils import Vector
from mathutils.bvhtree import BVHTree

from ...core.arrays import Floats
from ...core.curves.contacts import Contact, TrackSurface, contacts_along, find_bounds
from ...core.curves.routes import Junctions, Run, Stop, shortest_route
from ...core.geometry.boxes import BoxProbe
from ...core.geometry.rays import Ray
from ...core.problems import BrushworkError
from .collider_cache import ColliderCache
from .hits import CurveHit, CurveInstance
from .instances import Appearance, AppearanceIndex, Key, are_placed
from .survey import SceneChanges, Survey

# The solids that may hide a curve. Blender's own `scene.ray_cast` goes through every instance.

# How far to step past a face, as a share of its coordinates, which are single precision.
PAST_FACE = 1e-5


class Occluders:
    def __init__(self, solids: Sequence[Appearance]) -> None:
        self.index = AppearanceIndex(solids, lambda each: each.box)
        self._trees: dict[int, Any] = {}

    def faces_on(
        self, depsgraph: Any, ray: Ray, length: float, accept: Callable[[Appearance], bool]
    ) -> Iterator[tuple[Floats, bool]]:
        """Each point where a ray goes through a face, and whether it comes from behind that."""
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
                point, normal = self._cast(depsgraph, solid, origin, heading, rest * scale)
                if point is None:
                    break
                travelled += (point - origin).length / scale
                yield ray.origin + travelled * ray.direction, normal.dot(step) > 0
                travelled += PAST_FACE * ((1 + point.length) / scale + travelled)

    def _cast(
        self, depsgraph: Any, solid: Appearance, origin: Vector, direction: Vector, length: float
    ) -> tuple[Any, Any]:
        if mesh := solid.mesh:
            if id(mesh) not in self._trees:
                rings = np.split(mesh.faces.corners, mesh.faces.starts[1:-1])
                faces = [ring.tolist() for ring in rings]
                self._trees[id(mesh)] = BVHTree.FromPolygons(mesh.vertices.tolist(), faces)
            point, normal, *_ = self._trees[id(mesh)].ray_cast(origin, direction, length)
            return point, normal
        try:
            found, point, normal, _ = solid.object.ray_cast(
                origin, direction, distance=length, depsgraph=depsgraph
            )
        except RuntimeError:  # It has no mesh: its nodes leave none, or another metaball holds it.
            return None, None
        return (point, normal) if found else (None, None)


class Pick(NamedTuple):
    instance: CurveInstance
    hit: CurveHit


class SceneCurves:
    """The visible curves of a depsgraph.

    It reads them all at each update, and then needs Blender no more. One that is `live` reads a
    curve when a ray first comes near it, so it must be updated after every change. It also knows
    the solids that hide curves.
    """

    def __init__(self, live: bool = False) -> None:
        self._is_live, self._cache = live, ColliderCache()
        self._junctions: Junctions | None = None
        self.release_objects()

    def release_objects(self) -> None:
        """Hold nothing of Blender's until the next update, which still reuses the colliders."""
        self.survey, self._cache.depsgraph = Survey(self._is_live), None
        self._instances: dict[Key, CurveInstance] = {}
        self._surfaces: dict[Appearance, TrackSurface] = {}
        # These two hold until the next edit.
        self._selectable: dict[int, set[bpy.types.Object]] = {}
        self._families: dict[bpy.types.Object, set[bpy.types.Object]] = {}
        self._arrange()

    @property
    def instances(self) -> list[CurveInstance]:
        return list(self._instances.values())

    def update(self, depsgraph: bpy.types.Depsgraph, changes: SceneChanges | None = None) -> None:
        """Catch up with the scene. Knowing the `changes` spares reading all the rest."""
        if changes is None:
            self.release_objects()
            self._cache.expire()
        self._cache.depsgraph, changes = depsgraph, changes or SceneChanges(is_edit=True)
        moved = self.survey.update(depsgraph, changes)
        if changes.is_edit and moved is not None:
            widened = self._cache.widened(each.appearance for each in self.instances)
            changes.reshaped |= widened
            moved = None if widened else moved
        self._cache.expire(changes.reshaped)
        if changes.is_edit:
            self._selectable, self._families = {}, {}
        if moved is None:
            self._arrange()
            return
        curves = [each for each in moved if each.is_curve]
        self._cache.load_boxes(curves)
        self._index.move(moved)
        self.occluders.index.move(moved)
        self._junctions = None if curves else self._junctions

    def _arrange(self) -> None:
        shown = list(self.survey.appearances())
        curves = [each for each in shown if each.is_curve]
        self._cache.expire(self._cache.widened(curves))
        if self._cache.depsgraph:
            self._cache.keep_only({each.key[0] for each in shown})
        known, self._instances = self._instances, {}
        tracks: dict[Key, CurveInstance] = {}
        for curve in curves:
            instance = known.get(curve.key)
            if instance is None or instance.appearance is not curve:
                instance = CurveInstance(curve, self._cache)
            instance.solids = []
            self._instances[curve.key] = tracks[curve.key[:2] + curve.key[3:]] = instance
        self._owners = {each.appearance: each for each in self.instances}
        solids = [each for each in shown if each.box is not None]
        for solid in (each for each in solids if each.track and not each.is_curve):
            assert solid.track
            if owner := self._instances.get(solid.track) or tracks.get(solid.track):
                self._owners[solid] = owner
                owner.solids.append(solid)

        self._surfaces = {key: each for key, each in self._surfaces.items() if key in self._owners}
        if not self._is_live:
            self._read_all(curves)
        self._cache.load_boxes(curves)
        self._index = AppearanceIndex(
            list(self._owners), lambda each: self._cache.box(each) if each.is_curve else each.box
        )
        hiding = [each for each in solids if each.is_curve or each not in self._owners]
        self.occluders = Occluders(hiding if self._is_live else [])
        self._junctions = None

    def _read_all(self, curves: list[Appearance]) -> None:
        self._cache.load(curves)
        placed = are_placed(np.array([each.matrix for each in self._owners]).reshape(-1, 4, 4))
        surfaces = [self.surface(each) for each in compress(self._owners, placed)]
        find_bounds([each for each in surfaces if each])
        # Measured now, so that no cast pays for it. Hair has too many splines for that.
        for each in surfaces:
            if each and len(each.curve.collider.geometry.splines) == 1:
                each.curve.spline(0)

    def surface(self, appearance: Appearance) -> TrackSurface | None:
        """What a curve, or one of its `solids`, is hit on."""
        world = self._owners[appearance].world
        mesh = world.collider.mesh if appearance.is_curve else self._cache.mesh(appearance)
        pieces, matrix = world.collider.pieces, appearance.matrix
        if mesh is None or pieces.start == pieces.stop:
            return None
        kept = self._surfaces.get(appearance)
        if not (kept and kept.curve is world and kept.mesh is mesh and kept.matrix is matrix):
            kept = self._surfaces[appearance] = TrackSurface(world, mesh, matrix)
        return kept

    def hits(
        self,
        ray: Ray,
        accept: Callable[[CurveInstance, Appearance], bool] = lambda *_: True,
        is_seen: Callable[[CurveInstance, Contact], bool] = lambda *_: True,
    ) -> Iterator[Pick]:
        """The first hit on each stretch of track, nearest first, on what `accept` allows."""
        shown: dict[TrackSurface, Appearance] = {}

        def surfaces_near(probe: BoxProbe) -> list[TrackSurface]:
            near = [each for each in self._index.reached(probe) if accept(self._owners[each], each)]
            if self._is_live:
                self._cache.load(self._owners[each].appearance for each in near)
            for each in near:
                if surface := self.surface(each) if self._is_live else self._surfaces.get(each):
                    shown[surface] = each
            return list(shown)

        def counts(contact: Contact) -> bool:
            owner = self._owners[shown[contact.surface]]
            return owner.exists() and is_seen(owner, contact)

        for contact in contacts_along(ray, surfaces_near, counts):
            yield Pick(owner := self._owners[shown[contact.surface]], owner.hit_for(contact))

    def instance(self, key: Key) -> CurveInstance | None:
        found = self._instances.get(key)
        return found if found and found.exists() and are_placed(found.matrix) else None

    def instances_of(self, curve: Any) -> list[CurveInstance]:
        """The object itself comes first, if it is shown."""
        uid = curve.session_uid
        return [each for key in self._instances if key[0] == uid and (each := self.instance(key))]

    def family_of(self, parent: Any) -> set[bpy.types.Object]:
        """An object and all its children. Blender goes through every object to tell them."""
        if parent not in self._families:
            self._families[parent] = {parent, *parent.children_recursive}
        return self._families[parent]

    def selectable_in(self, context: Any) -> set[bpy.types.Object]:
        """The objects that a viewport lets be selected."""
        if (address := context.space_data.as_pointer()) not in self._selectable:
            self._selectable[address] = set(context.selectable_objects)
        return self._selectable[address]

    def unlisted(self, curve: Any) -> CurveInstance:
        """A hidden curve, which only its name can reach. The scene must be `live`."""
        matrix = np.array(curve.evaluated_get(self._cache.depsgraph).matrix_world, np.float64)
        if not are_placed(matrix):
            raise BrushworkError(f"{curve.name} is scaled to a point, or is nowhere")
        self._cache.expire([curve.session_uid])
        appearance = Appearance(curve, None, (curve.session_uid,), matrix, is_curve=True)
        return CurveInstance(appearance, self._cache)

    def route(self, start: Stop, goal: Stop, other_way: bool = False) -> list[Run] | None:
        if self._junctions is None:
            placed = [each for each in self.instances if are_placed(each.matrix)]
            self._cache.load(each.appearance for each in placed)
            lines = [each for each in placed if not each.collider.geometry.filled]
            self._junctions = Junctions([each.world for each in lines])
        return shortest_route(self._junctions, start, goal, other_way)

    def owner_of(self, run: Run) -> CurveInstance:
        return next(each for each in self.instances if each.matrix is run.spline.curve.matrix)

"""Goes through a depsgraph's instances, and tells curves, their geometry and other solids apart."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np

from ...core.arrays import Floats
from ...core.curves.colliders import ColliderMesh
from ...core.geometry.boxes import BoxIndex, BoxProbe, transformed_bounds
from .modifiers import shaping_curve
from .properties import CURVE_TYPES
from .splines import read_mesh

# The objects and instances that a depsgraph shows, each with its matrix and its box.

SOLID_TYPES = {"MESH", "SURFACE", "META"}
TREE_WIDTH = 128

# The `session_uid` of an object; for an instance also its instancer's, and its `persistent_id`.
Key = tuple[int, ...]


@dataclass(eq=False, slots=True)
class Appearance:
    """One place where an object is shown. Its objects are the originals."""

    object: Any
    instancer: Any
    key: Key  # Tells it from every other appearance, and outlives undo.
    matrix: Floats
    box: Floats | None = None  # (2, 3) in its own space, if it is a solid.
    is_curve: bool = False
    track: Key | None = None  # That of the curve which shapes or instances it.
    mesh: ColliderMesh | None = None  # What nodes made, which is no object's own.
    instances_curves: bool = False  # Whether its nodes output curves as instances.
    is_placed: bool = True

    @property
    def owner(self) -> Any:
        """What a click on it selects."""
        return self.instancer or self.object


def box_of(evaluated: Any) -> Floats:
    corners = evaluated.bound_box
    return np.array([corners[0][:], corners[6][:]])


class AppearanceIndex:
    """Finds the appearances that a ray may reach. `box_for` gives one's box in its own space."""

    def __init__(self, items: Sequence[Appearance], box_for: Callable[[Appearance], Any]) -> None:
        self._items, self._box_for = items, box_for
        self._rows = {item: row for row, item in enumerate(items)}
        self._is_hit = [True] * len(items)
        bounds = self._bounds(range(len(items)))
        self._tree = BoxIndex(bounds[:3].T, -bounds[3:].T, TREE_WIDTH)

    def move(self, items: Iterable[Appearance]) -> None:
        if rows := [self._rows[item] for item in items if item in self._rows]:
            self._tree.refit(np.array(rows), self._bounds(rows))

    def reached(self, probe: BoxProbe) -> list[Appearance]:
        return [self._items[row] for row in self._tree.reached(probe).tolist() if self._is_hit[row]]

    def _bounds(self, rows: Sequence[int]) -> Floats:
        items = [self._items[row] for row in rows]
        boxes = np.array([self._box_for(item) for item in items]).reshape(-1, 2, 3)
        matrices = np.array([item.matrix for item in items]).reshape(-1, 4, 4)
        usable = are_placed(matrices) & np.isfinite(boxes).all(axis=(1, 2))
        boxes[~usable], matrices[~usable] = 0, 0
        for row, item, is_usable in zip(rows, items, usable.tolist(), strict=True):
            self._is_hit[row] = is_usable and item.is_placed
        return transformed_bounds(boxes, matrices)


def are_placed(matrices: Floats) -> Any:
    """What is nowhere, or is scaled to a point, cannot be hit."""
    return np.isfinite(matrices).all(axis=(-2, -1)) & matrices[..., :3, :3].any(axis=(-2, -1))


# An object that instances more solids than this scatters them, like grass. They are passed over.
SCATTER = 10_000
# Fills the places of a `persistent_id` that are not in use.
UNUSED = 2**31 - 1


@dataclass(eq=False, slots=True)
class Instances:
    """All that one object instances."""

    instancer: Any
    matrix: Floats  # The instancer's, when they were last put in place.
    curves: list[Appearance] = field(default_factory=list)
    solids: list[Appearance] = field(default_factory=list)
    members: set[int] = field(default_factory=set)  # The `session_uid` of each instanced object.
    count: int = 0  # Of those that are no curves, until there are too many.

    @property
    def is_scatter(self) -> bool:
        return self.count > SCATTER

    def follow(self, matrix: Floats) -> list[Appearance] | None:
        """Move them all with their instancer. None if its old matrix does not tell how."""
        if np.array_equal(matrix, self.matrix) or not (self.curves or self.solids):
            return []
        if not (np.isfinite([matrix, self.matrix]).all() and np.linalg.det(self.matrix)):
            return None
        change, self.matrix = matrix @ np.linalg.inv(self.matrix), matrix
        for each in (moved := list(dict.fromkeys(self.curves + self.solids))):
            each.matrix = change @ each.matrix
        return moved

    def drop_solids(self) -> list[Appearance]:
        dropped, self.solids = self.solids, []
        for each in dropped:
            each.is_placed = each.is_curve
        return dropped


class InstanceReader:
    """Blender lists each instance right after the one that makes it, with that one's id at its end.

    Geometry that nodes made comes in the guise of the object whose nodes they are.
    """

    def __init__(self, depsgraph: Any, objects: dict[int, Appearance], with_solids: bool) -> None:
        """It notes on `objects` what their own nodes make. Solids on a track are always listed."""
        self._depsgraph, self._objects, self._with_solids = depsgraph, objects, with_solids
        self._meshes: dict[int, ColliderMesh | None] = {}
        self._boxes: dict[Any, Floats] = {}
        self._shaping_curve = cache(shaping_curve)
        # From the instancer down to the last instance of an object: each id, and its appearance.
        self._makers: list[tuple[Key, Appearance]] = []

    def read(self) -> dict[int, Instances]:
        """By the instancer's `session_uid`."""
        found: dict[int, Instances] = {}
        last, group = None, Instances(None, np.eye(4))
        for instance in self._depsgraph.object_instances:
            if not instance.is_instance:
                continue
            if (parent := instance.parent) != last:
                last, group = parent, self._start(parent)
                found[group.instancer.session_uid] = group
            shown = instance.object
            if (group.count <= SCATTER or shown.type in CURVE_TYPES) and instance.show_self:
                self._add(instance, shown, group)
        return found

    def _start(self, parent: Any) -> Instances:
        instancer, matrix = parent.original, np.array(parent.matrix_world, np.float64)
        root = self._objects.get(instancer.session_uid)
        if root is None:
            root = Appearance(instancer, None, (instancer.session_uid,), matrix)
            root.track = self._track(root, ())
        self._makers = [((), root)]
        return Instances(instancer, matrix)

    def _add(self, instance: Any, shown: Any, group: Instances) -> None:
        original, ids = shown.original, instance.persistent_id[:]
        ids = ids[: ids.index(UNUSED)] if UNUSED in ids else ids
        while len(self._makers) > 1 and not _leads_to(self._makers[-1][0], ids):
            self._makers.pop()
        maker_ids, maker = self._makers[-1]
        is_made = original == maker.object or (
            shown.data is not None and shown.data != original.evaluated_get(self._depsgraph).data
        )
        is_makers_own = original == maker.object and len(ids) == len(maker_ids) + 1
        if is_made and shown.type in CURVE_TYPES:
            if original == maker.object:
                if maker.instancer and not maker.is_curve:
                    group.curves.append(maker)
                maker.is_curve = True
                maker.instances_curves |= not is_makers_own or original.type in CURVE_TYPES
            return
        if is_makers_own and original.type in CURVE_TYPES:
            if original.type == "CURVES" and shown.type == "MESH":
                maker.mesh = self._mesh(shown)
            return

        key = (original.session_uid, group.instancer.session_uid, *ids)
        added = Appearance(original, group.instancer, key, np.array(instance.matrix_world, float))
        if not is_made:
            group.members.add(key[0])
            self._makers.append((ids, added))
            added.track = self._track(added, ids)
        if shown.type in CURVE_TYPES:
            added.is_curve = True
            group.curves.append(added)
            return
        added.track = added.track or (
            maker.key if maker.object.type in CURVE_TYPES else maker.track
        )
        if shown.type in SOLID_TYPES and (added.track or self._with_solids):
            added.mesh = self._mesh(shown) if is_made and shown.type == "MESH" else None
            if added.mesh or not is_made:
                added.box = added.mesh.box if added.mesh else self._box(original, shown)
                group.solids.append(added)
        group.count += 1
        if group.is_scatter:
            group.solids = []

    def _track(self, appearance: Appearance, ids: Key) -> Key | None:
        """The key of the curve that shapes it, less the curve's own number among its siblings."""
        owner = appearance.object
        curve = owner.type in SOLID_TYPES and self._shaping_curve(owner)
        # The mesh on whose faces it stands is not listed if it hides itself.
        if not curve and ids and owner.parent and owner.parent.instance_type in {"VERTS", "FACES"}:
            curve, ids = self._shaping_curve(owner.parent), ids[1:]
            if owner.parent == appearance.instancer:
                return None
        return (curve.session_uid, *appearance.key[1:2], *ids[1:]) if curve else None

    def _mesh(self, shown: Any) -> ColliderMesh | None:
        if (address := shown.data.as_pointer()) not in self._meshes:
            self._meshes[address] = read_mesh(shown.data)
        return self._meshes[address]

    def _box(self, original: Any, shown: Any) -> Floats:
        if original not in self._boxes:
            self._boxes[original] = box_of(shown)
        return self._boxes[original]


def _leads_to(outer: Key, inner: Key) -> bool:
    return len(inner) > len(outer) and inner[len(inner) - len(outer) :] == outer

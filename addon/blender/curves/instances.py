"""Lists a depsgraph's instances, and finds those near a ray.

Each is a curve or a *solid*: a mesh, surface or metaball, which may hide a curve or be shaped by
one.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import cast

import numpy as np
from bpy.types import Depsgraph, DepsgraphObjectInstance, Mesh, Object

from ...core.arrays import Bools, Floats
from ...core.curves.colliders import ColliderMesh
from ...core.geometry.boxes import BoxIndex, BoxProbe, transformed_bounds
from .modifiers import shaping_curve
from .properties import CURVE_TYPES
from .splines import read_mesh

SOLID_TYPES = {"MESH", "SURFACE", "META"}
TREE_WIDTH = 128
# If an object instances more meshes than this, as scattered grass does, picking ignores them.
MAX_INSTANCED_SOLIDS = 10_000
# Blender pads a `persistent_id` with this value.
UNUSED = 2**31 - 1

# For an object: (session_uid,). For an instance: (session_uid, instancer's uid, *persistent_id).
Key = tuple[int, ...]


@dataclass(eq=False, slots=True)
class ObjectInstance:
    """A visible object, or one instance of it. Refers to original objects, not evaluated copies."""

    object: Object
    instancer: Object | None
    key: Key  # Identifies this instance, even after undo.
    matrix: Floats
    box: Floats | None = None  # The (2, 3) local bounding box of a mesh, surface or metaball.
    is_curve: bool = False
    curve_key: Key | None = None  # The `key` of the curve that deforms or instances this mesh.
    mesh: ColliderMesh | None = None  # A mesh that geometry nodes generated, if any.
    instances_curves: bool = False  # Whether its nodes output curves as instances.
    is_matrix_current: bool = True  # False once an animation has made `matrix` out of date.

    @property
    def uid(self) -> int:
        return self.key[0]

    @property
    def owner(self) -> Object:
        """The object that a click on this instance selects."""
        return self.instancer or self.object


def box_of(evaluated: Object) -> Floats:
    corners = evaluated.bound_box
    return np.array([corners[0][:], corners[6][:]])


def original_of(evaluated: Object) -> Object:
    return cast(Object, evaluated.original)


class InstanceIndex:
    """Finds the instances that a ray may hit. `box_for` returns an instance's local bounds."""

    def __init__(
        self, items: Sequence[ObjectInstance], box_for: Callable[[ObjectInstance], Floats | None]
    ) -> None:
        self._items, self._box_for = items, box_for
        self._rows = {item: row for row, item in enumerate(items)}
        self._can_be_hit = [True] * len(items)
        bounds = self._bounds(range(len(items)))
        self._tree = BoxIndex(bounds[:3].T, -bounds[3:].T, TREE_WIDTH)

    def move(self, items: Iterable[ObjectInstance]) -> None:
        if rows := [self._rows[item] for item in items if item in self._rows]:
            self._tree.refit(np.array(rows), self._bounds(rows))

    def reached(self, probe: BoxProbe) -> list[ObjectInstance]:
        return [self._items[row] for row in self._tree.reached(probe) if self._can_be_hit[row]]

    def overlapping(self, box: Floats) -> list[ObjectInstance]:
        """List the instances whose bounds overlap a (2, 3) box."""
        return [self._items[row] for row in self._tree.overlapping(box) if self._can_be_hit[row]]

    def _bounds(self, rows: Sequence[int]) -> Floats:
        items = [self._items[row] for row in rows]
        boxes = np.array([self._box_for(item) for item in items]).reshape(-1, 2, 3)
        matrices = np.array([item.matrix for item in items]).reshape(-1, 4, 4)
        usable = are_valid_transforms(matrices) & np.isfinite(boxes).all(axis=(1, 2))
        boxes[~usable], matrices[~usable] = 0, 0
        for row, item, is_usable in zip(rows, items, usable.tolist(), strict=True):
            self._can_be_hit[row] = is_usable and item.is_matrix_current
        return transformed_bounds(boxes, matrices)


def are_valid_transforms(matrices: Floats) -> Bools:
    """Return a mask of the matrices that are finite and not scaled to a point.

    An object with any other matrix cannot be hit.
    """
    is_finite = np.isfinite(matrices).all(axis=(-2, -1))
    return np.asarray(is_finite & matrices[..., :3, :3].any(axis=(-2, -1)))


@dataclass(eq=False, slots=True)
class InstanceGroup:
    """All the instances that one object makes."""

    instancer: Object
    matrix: Floats  # The instancer's matrix when the instances were last moved.
    curves: list[ObjectInstance] = field(default_factory=list)
    solids: list[ObjectInstance] = field(default_factory=list)
    members: set[int] = field(default_factory=set)  # The `session_uid` of each instanced object.
    count: int = 0  # How many instances are not curves. Counting stops past MAX_INSTANCED_SOLIDS.

    @property
    def is_scatter(self) -> bool:
        return self.count > MAX_INSTANCED_SOLIDS

    def follow(self, matrix: Floats) -> list[ObjectInstance] | None:
        """Move the instances to follow their instancer's new `matrix`, and return those that moved.

        Return None if that is impossible: the old matrix is singular, or either is not finite.
        """
        if np.array_equal(matrix, self.matrix) or not (self.curves or self.solids):
            return []
        if not (np.isfinite([matrix, self.matrix]).all() and np.linalg.det(self.matrix)):
            return None
        change, self.matrix = matrix @ np.linalg.inv(self.matrix), matrix
        for each in (moved := list(dict.fromkeys(self.curves + self.solids))):
            each.matrix = change @ each.matrix
        return moved

    def drop_solids(self) -> list[ObjectInstance]:
        dropped, self.solids = self.solids, []
        for each in dropped:
            each.is_matrix_current = each.is_curve
        return dropped


class InstanceReader:
    """Reads a depsgraph's instances into an `InstanceGroup` for each instancer.

    Blender lists a nested instance right after its parent instance, and ends its `persistent_id`
    with the parent's. Geometry that nodes generate is listed under the object that has the nodes.
    """

    def __init__(
        self, depsgraph: Depsgraph, objects: dict[int, ObjectInstance], with_solids: bool
    ) -> None:
        """Prepare to read `depsgraph`. `read` modifies the entries of `objects` in place.

        With `with_solids`, list all meshes, surfaces and metaballs. Otherwise list only those that
        a curve deforms or instances.
        """
        self._depsgraph, self._objects, self._with_solids = depsgraph, objects, with_solids
        self._meshes: dict[int, ColliderMesh | None] = {}
        self._boxes: dict[Object, Floats] = {}
        self._shaping_curve = cache(shaping_curve)
        # The (`persistent_id`, instance) at each nesting level, from the instancer downwards.
        self._ancestors: list[tuple[Key, ObjectInstance]] = []

    def read(self) -> dict[int, InstanceGroup]:
        """Return the groups, by the instancer's `session_uid`."""
        found: dict[int, InstanceGroup] = {}
        last = None
        for instance in self._depsgraph.object_instances:
            if not instance.is_instance:
                continue
            if (instancer := instance.parent) != last:
                last, group = instancer, self._start(cast(Object, instancer))
                found[group.instancer.session_uid] = group
            shown = cast(Object, instance.object)
            if (
                group.count <= MAX_INSTANCED_SOLIDS or shown.type in CURVE_TYPES
            ) and instance.show_self:
                self._add(instance, shown, group)
        return found

    def _start(self, evaluated: Object) -> InstanceGroup:
        instancer, matrix = original_of(evaluated), np.array(evaluated.matrix_world, np.float64)
        root = self._objects.get(instancer.session_uid)
        if root is None:
            root = ObjectInstance(instancer, None, (instancer.session_uid,), matrix)
            root.curve_key = self._deforming_curve_key(root, ())
        self._ancestors = [((), root)]
        return InstanceGroup(instancer, matrix)

    def _add(self, instance: DepsgraphObjectInstance, shown: Object, group: InstanceGroup) -> None:
        original, ids = original_of(shown), tuple(instance.persistent_id[:])
        ids = ids[: ids.index(UNUSED)] if UNUSED in ids else ids
        while len(self._ancestors) > 1 and not _is_ancestor(self._ancestors[-1][0], ids):
            self._ancestors.pop()
        parent_ids, parent = self._ancestors[-1]
        is_generated = original == parent.object or (
            shown.data is not None and shown.data != original.evaluated_get(self._depsgraph).data
        )
        is_parent_geometry = original == parent.object and len(ids) == len(parent_ids) + 1
        if is_generated and shown.type in CURVE_TYPES:
            if original == parent.object:
                if parent.instancer and not parent.is_curve:
                    group.curves.append(parent)
                parent.is_curve = True
                parent.instances_curves |= not is_parent_geometry or original.type in CURVE_TYPES
            return
        if is_parent_geometry and original.type in CURVE_TYPES:
            if original.type == "CURVES" and shown.type == "MESH":
                parent.mesh = self._mesh(shown)
            return

        key = (original.session_uid, group.instancer.session_uid, *ids)
        matrix = np.array(instance.matrix_world, np.float64)
        added = ObjectInstance(original, group.instancer, key, matrix)
        if not is_generated:
            group.members.add(key[0])
            self._ancestors.append((ids, added))
            added.curve_key = self._deforming_curve_key(added, ids)
        if shown.type in CURVE_TYPES:
            added.is_curve = True
            group.curves.append(added)
            return
        added.curve_key = added.curve_key or (
            parent.key if parent.object.type in CURVE_TYPES else parent.curve_key
        )
        if shown.type in SOLID_TYPES and (added.curve_key or self._with_solids):
            added.mesh = self._mesh(shown) if is_generated and shown.type == "MESH" else None
            if added.mesh or not is_generated:
                added.box = added.mesh.box if added.mesh else self._box(original, shown)
                group.solids.append(added)
        group.count += 1
        if group.is_scatter:
            group.solids = []

    def _deforming_curve_key(self, solid: ObjectInstance, ids: Key) -> Key | None:
        """Return the key of the curve that deforms a mesh, or None.

        The key lacks the first element of the curve's `persistent_id`, because the curve and the
        mesh differ in that element when they are instanced together.
        """
        owner = solid.object
        curve = self._shaping_curve(owner) if owner.type in SOLID_TYPES else None
        # If the object is instanced on a deformed mesh, look for the curve on that parent mesh,
        # because the depsgraph does not list an instancer that hides itself.
        if not curve and ids and owner.parent and owner.parent.instance_type in {"VERTS", "FACES"}:
            curve, ids = self._shaping_curve(owner.parent), ids[1:]
            if owner.parent == solid.instancer:
                return None
        return (curve.session_uid, *solid.key[1:2], *ids[1:]) if curve else None

    def _mesh(self, shown: Object) -> ColliderMesh | None:
        assert isinstance(shown.data, Mesh)
        if (address := shown.data.as_pointer()) not in self._meshes:
            self._meshes[address] = read_mesh(shown.data)
        return self._meshes[address]

    def _box(self, original: Object, shown: Object) -> Floats:
        if original not in self._boxes:
            self._boxes[original] = box_of(shown)
        return self._boxes[original]


def _is_ancestor(outer: Key, inner: Key) -> bool:
    return len(inner) > len(outer) and inner[len(inner) - len(outer) :] == outer

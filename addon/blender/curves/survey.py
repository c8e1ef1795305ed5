"""Lists the objects and instances that a depsgraph shows, and updates only what has changed."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from bpy.types import Depsgraph, Object

from .instances import (
    SOLID_TYPES,
    InstanceGroup,
    InstanceReader,
    ObjectInstance,
    box_of,
    original_of,
)
from .modifiers import node_modifiers, shaping_curve
from .properties import CURVE_TYPES


@dataclass(slots=True)
class SceneChanges:
    """What Blender has evaluated since the last update. Objects are given by `session_uid`."""

    touched: set[int] = field(default_factory=set)  # The objects that were updated at all.
    reshaped: set[int] = field(default_factory=set)  # The objects whose geometry was updated.
    is_edit: bool = False  # False if only the current frame has changed.
    affects_instances: bool = False  # Whether any instance may have changed.


class VisibleObjects:
    """The objects and instances that a depsgraph shows.

    Rereading instances is slow, so a frame change causes a reread only if it affects a curve. Any
    other instances that it affects are dropped, and `is_incomplete` is set until the next reread.
    """

    def __init__(self, with_solids: bool) -> None:
        self._with_solids = with_solids
        self._objects: dict[int, ObjectInstance] = {}
        self._with_nodes: set[int] = set()
        self._instancers: set[int] = set()
        self._instances: dict[int, InstanceGroup] = {}
        self._users: dict[int, set[int]] = {}  # The instancers of each instanced object.
        self.is_incomplete = False

    def instances(self) -> Iterator[ObjectInstance]:
        yield from self._objects.values()
        for instances in self._instances.values():
            yield from dict.fromkeys(instances.curves + instances.solids)

    def update(self, depsgraph: Depsgraph, changes: SceneChanges) -> list[ObjectInstance] | None:
        """Return the instances that moved or changed shape, or None if the list was rebuilt."""
        is_new, rescan = False, changes.affects_instances
        if changes.is_edit:
            objects, instancers = self._objects, self._instancers
            self._list_objects(depsgraph, changes.reshaped)
            is_reshaped = bool(changes.reshaped & objects.keys())
            is_new = is_reshaped or objects.keys() != self._objects.keys()
            rescan |= instancers != self._instancers
        moved = [self._objects[uid] for uid in changes.touched & self._objects.keys()]
        for shown in moved:
            _read_transform(shown, shown.object.evaluated_get(depsgraph))

        followed = None if rescan else self._follow_instancers(depsgraph, changes)
        if followed is None and (self._instancers or self._instances):
            self._read_instances(depsgraph)
            return None
        return None if is_new else moved + (followed or [])

    def _list_objects(self, depsgraph: Depsgraph, edited: set[int]) -> None:
        known, self._objects = self._objects, {}
        for evaluated in depsgraph.objects:
            uid = (original := original_of(evaluated)).session_uid
            if uid in known and uid not in edited:
                self._objects[uid] = known[uid]
                continue
            added = self._objects[uid] = ObjectInstance(original, None, (uid,), np.eye(4))
            added.is_curve = original.type in CURVE_TYPES
            curve = shaping_curve(original) if original.type in SOLID_TYPES else None
            added.curve_key = (curve.session_uid,) if curve else None
            _read_transform(added, evaluated)
            (self._with_nodes.add if node_modifiers(original) else self._with_nodes.discard)(uid)

        # An instancer that hides its own mesh is not among the depsgraph's objects.
        layer = depsgraph.view_layer
        assert layer
        instancers = (each for each in layer.objects if each and each.is_instancer)
        self._instancers = {
            each.session_uid for each in instancers if each.visible_get(view_layer=layer)
        }
        self._instancers |= self._with_nodes & self._objects.keys()

    def _follow_instancers(
        self, depsgraph: Depsgraph, changes: SceneChanges
    ) -> list[ObjectInstance] | None:
        """Return the instances that have moved or been dropped, or None if all must be reread."""
        stale = changes.reshaped & self._instancers
        for uid in changes.touched & self._users.keys():
            stale |= self._users[uid]
        if stale and changes.is_edit:
            return None
        moved: list[ObjectInstance] = []
        for uid in stale:
            instances, own = self._instances.get(uid), self._objects.get(uid)
            curves = instances.curves if instances else []
            if (own and own.mesh) or any(
                uid in changes.reshaped or curve.uid in changes.touched for curve in curves
            ):
                return None
            moved += instances.drop_solids() if instances else []
            self.is_incomplete |= not (instances and instances.is_scatter)
        for instances in (self._instances[uid] for uid in changes.touched & self._instances.keys()):
            matrix = instances.instancer.evaluated_get(depsgraph).matrix_world
            if (followed := instances.follow(np.array(matrix, np.float64))) is None:
                return None
            moved += followed
        return moved

    def _read_instances(self, depsgraph: Depsgraph) -> None:
        for own in (self._objects[uid] for uid in self._with_nodes & self._objects.keys()):
            own.is_curve, own.instances_curves = own.object.type in CURVE_TYPES, False
            own.mesh = None
        self._instances = InstanceReader(depsgraph, self._objects, self._with_solids).read()
        self._users, self.is_incomplete = {}, False
        for uid, instances in self._instances.items():
            for member in instances.members:
                self._users.setdefault(member, set()).add(uid)


def _read_transform(shown: ObjectInstance, evaluated: Object) -> None:
    matrix = np.array(evaluated.matrix_world, np.float64)
    # Keep the same array if nothing has moved, since caches compare matrices by identity.
    if matrix.tobytes() != shown.matrix.tobytes():
        shown.matrix = matrix
    if evaluated.type in SOLID_TYPES:
        shown.box = box_of(evaluated)

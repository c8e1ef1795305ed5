"""Lists what a depsgraph shows, and keeps that list current at the cost of what has changed."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .instances import SOLID_TYPES, Appearance, InstanceReader, Instances, box_of
from .modifiers import node_modifiers, shaping_curve
from .properties import CURVE_TYPES


@dataclass(slots=True)
class SceneChanges:
    """What Blender has evaluated since the last update. Objects are given by `session_uid`."""

    touched: set[int] = field(default_factory=set)
    reshaped: set[int] = field(default_factory=set)
    is_edit: bool = False  # Not only a change of frame.
    of_instances: bool = False  # Any instance may have changed.


class Survey:
    """Going through the instances takes as long as there is grass, so that is done seldom.

    A change of frame has it done only for the sake of a curve. Other instances that it changes are
    dropped, and the survey `is_behind` until it is next done.
    """

    def __init__(self, with_solids: bool) -> None:
        self._with_solids = with_solids
        self._objects: dict[int, Appearance] = {}
        self._with_nodes: set[int] = set()
        self._instancers: set[int] = set()
        self._instances: dict[int, Instances] = {}
        self._users: dict[int, set[int]] = {}  # The instancers of each instanced object.
        self.is_behind = False

    def appearances(self) -> Iterator[Appearance]:
        yield from self._objects.values()
        for instances in self._instances.values():
            yield from dict.fromkeys(instances.curves + instances.solids)

    def update(self, depsgraph: Any, changes: SceneChanges) -> list[Appearance] | None:
        """Returns the appearances that have moved or changed shape, or None if the list is new."""
        is_new, rescan = False, changes.of_instances
        if changes.is_edit:
            objects, instancers = self._objects, self._instancers
            self._list_objects(depsgraph, changes.reshaped)
            is_new = objects.keys() != self._objects.keys() or bool(
                changes.reshaped & objects.keys()
            )
            rescan |= instancers != self._instancers
        moved = [self._objects[uid] for uid in changes.touched & self._objects.keys()]
        for appearance in moved:
            _read_place(appearance, appearance.object.evaluated_get(depsgraph))

        followed = None if rescan else self._follow_instancers(depsgraph, changes)
        if followed is None and (self._instancers or self._instances):
            self._read_instances(depsgraph)
            return None
        return None if is_new else moved + (followed or [])

    def _list_objects(self, depsgraph: Any, edited: set[int]) -> None:
        known, self._objects = self._objects, {}
        for evaluated in depsgraph.objects:
            uid = (original := evaluated.original).session_uid
            if uid in known and uid not in edited:
                self._objects[uid] = known[uid]
                continue
            is_curve = original.type in CURVE_TYPES
            added = self._objects[uid] = Appearance(original, None, (uid,), np.eye(4))
            added.is_curve = is_curve
            curve = original.type in SOLID_TYPES and shaping_curve(original)
            added.track = (curve.session_uid,) if curve else None
            _read_place(added, evaluated)
            (self._with_nodes.add if node_modifiers(original) else self._with_nodes.discard)(uid)

        # An instancer that hides its own mesh is not among the depsgraph's objects.
        layer = depsgraph.view_layer
        instancers = (each for each in layer.objects if each and each.is_instancer)
        self._instancers = {
            each.session_uid for each in instancers if each.visible_get(view_layer=layer)
        }
        self._instancers |= self._with_nodes & self._objects.keys()

    def _follow_instancers(self, depsgraph: Any, changes: SceneChanges) -> list[Appearance] | None:
        """The instances that have moved or been dropped. None if all must be read again."""
        stale = changes.reshaped & self._instancers
        for uid in changes.touched & self._users.keys():
            stale |= self._users[uid]
        if stale and changes.is_edit:
            return None
        moved: list[Appearance] = []
        for uid in stale:
            instances, own = self._instances.get(uid), self._objects.get(uid)
            curves = instances.curves if instances else []
            if (own and own.mesh) or any(
                uid in changes.reshaped or curve.key[0] in changes.touched for curve in curves
            ):
                return None
            moved += instances.drop_solids() if instances else []
            self.is_behind |= not (instances and instances.is_scatter)
        for instances in (self._instances[uid] for uid in changes.touched & self._instances.keys()):
            matrix = instances.instancer.evaluated_get(depsgraph).matrix_world
            if (followed := instances.follow(np.array(matrix, np.float64))) is None:
                return None
            moved += followed
        return moved

    def _read_instances(self, depsgraph: Any) -> None:
        for own in (self._objects[uid] for uid in self._with_nodes & self._objects.keys()):
            own.is_curve, own.instances_curves = own.object.type in CURVE_TYPES, False
            own.mesh = None
        self._instances = InstanceReader(depsgraph, self._objects, self._with_solids).read()
        self._users, self.is_behind = {}, False
        for uid, instances in self._instances.items():
            for member in instances.members:
                self._users.setdefault(member, set()).add(uid)


def _read_place(appearance: Appearance, evaluated: Any) -> None:
    matrix = np.array(evaluated.matrix_world, np.float64)
    # The very same array tells those who hold it that nothing has moved.
    if matrix.tobytes() != appearance.matrix.tobytes():
        appearance.matrix = matrix
    if evaluated.type in SOLID_TYPES:
        appearance.box = box_of(evaluated)

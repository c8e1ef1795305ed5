"""An imported map's objects by entity, with the user's edits as moves and retextured sides."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from bpy.types import Depsgraph, Object

from ...core.arrays import Floats
from ...core.editors import trenchbroom
from ...core.identity import EntityId
from ...core.level.nodes import Node
from ...core.reload.diff import Fate, ObjectEdits
from ...core.reload.manifest import Manifest, ObjectRecord
from ...core.writing.sides import snapped
from ..reload.members import originals
from ..reload.snapshots import Depth, MapObject, SceneReader
from ..stored import StoredMap
from .draft import Draft
from .reading import own_digest


class Move(NamedTuple):
    """How the user has moved an object's geometry."""

    matrix: Floats = np.eye(4)  # In map units.
    is_reshaped: bool = False

    @property
    def is_still(self) -> bool:
        return bool((self.matrix == np.eye(4)).all())


class MapObjects:
    def __init__(
        self,
        stored: StoredMap,
        manifest: Manifest,
        draft: Draft,
        depsgraph: Depsgraph,
        others: Iterable[Object] | None,
    ) -> None:
        """`others` are the objects that may be new. With None, no object is compared."""
        assert draft.level
        self._draft, source = draft, draft.level.source
        found = {n: each for n, each in originals(stored, manifest).items() if each.users}
        records = [record for record in manifest.records if not record.is_aside]
        self.objects = set(found.values())
        self.reader = SceneReader(stored, None, lambda each: own_digest(each, draft, depsgraph))
        depths = {} if others is None else {each.number: Depth.EVERYTHING for each in records}
        added = (each for each in others or () if each not in self.objects)
        self.changes = self.reader.compare(manifest, found, depths, added)

        numbers = {entity: index for index, entity in enumerate(source.entities)}
        indices = {EntityId(e.line, crc): numbers[e] for e, crc in source.checksums.items()}
        self.entity_of = {r.number: indices[r.entity] for r in records if r.entity in indices}
        # The key None has the objects that stand for no entity, such as the camera.
        self.of_entity: dict[int | None, list[MapObject]] = defaultdict(list)
        for record in records:
            edits = self.changes.objects.get(record.number)
            member = MapObject(record, found.get(record.number), edits)
            self.of_entity[self.entity_of.get(record.number)].append(member)
        self._nodes = {
            (numbers[n.entity], n.role, n.primitive): n for n in draft.level.nodes if n.entity
        }

        # Join and Separate reshape a map's mesh, and a reshaped mesh is not written. So brushes
        # that were joined to one must not be deleted, and brushes separated from one must not be
        # added again.
        reshaped = {each.state.name for each in self.changes.objects.values() if each.is_reshaped}
        moved = [each for each in self.changes.sides.values() if each.holders]
        moved = [each for each in moved if each.fate is not Fate.COPIED]
        self.joined = {n for each in moved if each.holders & reshaped for n in each.owners}
        self.separated = {
            name for each in moved if each.owners - self.changes.deleted for name in each.holders
        }

    def node_of(self, record: ObjectRecord) -> Node | None:
        role = record.state.role
        (primitive,) = self.primitives_of(record) or [-1] if role.is_primitive else [-1]
        return self._nodes.get((self.entity_of[record.number], role, primitive))

    def is_container(self, record: ObjectRecord) -> bool:
        """Whether an object stands for the world, a layer or a group."""
        entity = self._draft.game_map.entities[self.entity_of[record.number]]
        return entity.classname == "worldspawn" or bool(trenchbroom.container_id(entity.get))

    def primitives_of(self, record: ObjectRecord) -> list[int]:
        """List the brushes and patches that go with an object, buried and undrawn ones too."""
        draft, entity = self._draft, self.entity_of[record.number]
        if record.state.role.is_primitive:
            return list(np.frombuffer(record.primitives, "<i4")[:1].tolist())
        if draft.options.split == "WORLD":
            return draft.primitives_of(np.flatnonzero(draft.game_map.layers.bodies == entity))
        return draft.primitives_of(entity)

    def move_of(self, edits: ObjectEdits) -> Move:
        """Convert an object's move in the scene to one in the map, snapped to round numbers."""
        draft, rest, matrix = self._draft, edits.rest, edits.state.matrix
        if edits.state.is_animated or not edits.is_moved:
            return Move(is_reshaped=edits.is_reshaped)
        if abs(np.linalg.det(matrix)) < 1e-9:
            return Move(is_reshaped=True)
        change = draft.in_map(matrix @ np.linalg.inv(rest))
        return Move(snapped(change, draft.in_map(rest)[:3, 3]), edits.is_reshaped)

"""An imported map's objects, by the entity that each was made for."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Floats
from ...core.level.nodes import Node
from ...core.reload.anchors import rest_matrix
from ...core.reload.manifest import Manifest, ObjectRecord
from ...core.writing.sides import steadied
from ..importer.keyframes import has_own_keyframes
from ..reload.members import originals
from ..reload.shapes import inspect_shape
from ..reload.transforms import editor_matrix, map_pose, matrix_of
from ..stored import COLLISION, StoredMap
from .draft import Draft
from .reading import OWN, mesh_digest, triangles_of


class Member(NamedTuple):
    record: ObjectRecord
    target: Any  # None once the user has deleted it.

    @property
    def kind(self) -> str:
        return self.record.state.kind

    @property
    def has_brushes(self) -> bool:
        return bool(self.record.slots) and COLLISION not in self.record.state.settings

    @property
    def is_own(self) -> bool:
        return self.record.written.startswith(OWN) and not self.record.sources


class Move(NamedTuple):
    """What the user has done to an object's geometry."""

    matrix: Floats  # (4, 4) in map units.
    rest: Floats  # Its matrix in the scene before that.
    is_reshaped: bool = False

    @property
    def is_still(self) -> bool:
        return bool((self.matrix == np.eye(4)).all())


def is_single_primitive(record: ObjectRecord) -> bool:
    """Whether its object is one brush or patch, and not a whole entity."""
    return record.state.kind.startswith(("brush", "patch"))


class MapMembers:
    def __init__(self, stored: StoredMap, manifest: Manifest, draft: Draft) -> None:
        assert draft.level
        self._draft, source = draft, draft.source
        found = {n: each for n, each in originals(stored, manifest).items() if each.users}
        numbers = {entity: index for index, entity in enumerate(source.entities)}
        indices = {(e.line, checksum): numbers[e] for e, checksum in source.checksums().items()}
        self.objects, self.entity_of = set(found.values()), dict[int, int]()
        self.of_entity: dict[int | None, list[Member]] = defaultdict(list)
        for record in (record for record in manifest.records if not record.is_aside):
            index = indices.get((record.line, record.checksum or 0))
            self.of_entity[index].append(Member(record, found.get(record.number)))
            self.entity_of |= {} if index is None else {record.number: index}
        self._nodes = {(numbers[n.entity], n.role): n for n in draft.level.nodes if n.entity}

    def node_of(self, record: ObjectRecord) -> Node | None:
        role = record.state.kind
        if is_single_primitive(record):
            (primitive,), word = self.primitives_of(record) or [-1], role[:5]
            number = primitive - len(self._draft.source.brushes.lines) * (word == "patch")
            role = role.replace(word, f"{word} {number}")
        return self._nodes.get((self.entity_of[record.number], role))

    def is_container(self, record: ObjectRecord) -> bool:
        """Whether it is for the world, a layer or a group."""
        entity = self._draft.game_map.entities[self.entity_of[record.number]]
        return entity.classname == "worldspawn" or bool(entity.get("_tb_type"))

    def primitives_of(self, record: ObjectRecord) -> list[int]:
        """All that go with an object: those that are buried or not drawn too."""
        draft, entity = self._draft, self.entity_of[record.number]
        if is_single_primitive(record):
            return list(np.frombuffer(record.primitives, "<i4")[:1].tolist())
        if draft.options.split == "WORLD":
            return draft.primitives_of(np.flatnonzero(draft.game_map.layers.bodies == entity))
        return draft.primitives_of(entity)

    def move_of(self, member: Member, depsgraph: Any) -> Move:
        record, target, draft = member.record, member.target, self._draft
        state, matrix = record.state, editor_matrix(target)
        if member.is_own and record.anchor and target.type == "MESH":
            own = triangles_of(target.evaluated_get(depsgraph), np.eye(4), draft)
            rest, is_reshaped = rest_matrix(record.anchor), mesh_digest(own) != record.written
        elif state.shape:
            anchor, is_reshaped = inspect_shape(target, record)
            rest = rest_matrix(anchor)
        else:
            rest, is_reshaped = matrix_of(map_pose(state)), False
        if has_own_keyframes(target) or np.allclose(matrix, rest, rtol=1e-6, atol=1e-5):
            return Move(np.eye(4), rest, is_reshaped)
        if abs(np.linalg.det(matrix)) < 1e-9:
            return Move(np.eye(4), rest, is_reshaped=True)
        change = draft.in_map(matrix @ np.linalg.inv(rest))
        return Move(steadied(change, draft.in_map(rest)[:3, 3]), rest, is_reshaped)

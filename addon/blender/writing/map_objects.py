"""Groups a map's imported objects by entity, with what the user has done to each."""

from collections import defaultdict
from collections.abc import Container, Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np
from bpy.types import Depsgraph, Object

from ...core.arrays import Floats
from ...core.editors import trenchbroom
from ...core.identity import Faces
from ...core.level.nodes import Node
from ...core.reload.baseline import is_near, matrix_of
from ...core.reload.manifest import Manifest, ObjectRecord
from ...core.writing.side_numbers import snapped
from ..reload.members import originals
from ..reload.scene_reader import Depth, MapObject, SceneReader
from ..stored import StoredMap
from .draft import Draft
from .object_data import own_digest


class MapObjects:
    def __init__(
        self,
        stored: StoredMap,
        manifest: Manifest,
        draft: Draft,
        depths: Mapping[int, Depth],
        depsgraph: Depsgraph | None = None,
        cutters: Container[Object] = (),
    ) -> None:
        """`depths` says which objects to compare with their records, and how closely.

        An object in `cutters` counts as deleted if the user modelled it, or hid it from renders.
        """
        assert draft.level
        self._draft = draft
        self.token = stored.token
        source = draft.level.source
        found = {n: each for n, each in originals(stored, manifest).items() if each.users}
        self.records = {record.number: record for record in manifest.records if not record.is_aside}
        self.objects = set(found.values())
        self.rewritten: set[int] = set()  # The lamps without an entity whose light was written.
        for number in [n for n, each in found.items() if each in cutters and n in self.records]:
            if self.records[number].has_own_geometry or found[number].hide_render:
                del found[number]
        digest = (lambda each: own_digest(each, depsgraph)) if depsgraph else None
        self.reader = SceneReader(stored, None, digest)
        changes = self.reader.compare(manifest, found, depths)

        self._numbers = {entity: index for index, entity in enumerate(source.entities)}
        indices = {name: self._numbers[entity] for entity, name in source.entity_ids().items()}
        self.entity_of = {
            n: indices[r.entity] for n, r in self.records.items() if r.entity in indices
        }
        # Objects without an entity, such as the camera, are listed under None.
        self.of_entity: dict[int | None, list[MapObject]] = defaultdict(list)
        for number, record in self.records.items():
            member = MapObject(record, found.get(number), changes.objects.get(number))
            self.of_entity[self.entity_of.get(number)].append(member)

    def all(self) -> list[MapObject]:
        return [member for members in self.of_entity.values() for member in members]

    def place(self, member: MapObject, matrix: Floats) -> None:
        """Have an object written at the world matrix `matrix`, and moved there after the write."""
        assert member.edits
        parent_matrix = matrix @ np.linalg.inv(matrix_of(member.edits.state.pose))
        state = replace(member.edits.state, parent_matrix=parent_matrix)
        edits = replace(member.edits, state=state, is_moved=not is_near(matrix, member.edits.rest))
        members = self.of_entity[self.entity_of.get(member.record.number)]
        position = [each.record.number for each in members].index(member.record.number)
        members[position] = member._replace(edits=edits)
        self._draft.placed[member.target] = matrix

    def node_of(self, record: ObjectRecord) -> Node | None:
        role = record.state.role
        primitives = self.primitives_of(record) if role.is_primitive else []
        primitive = primitives[0] if primitives else -1
        return self._nodes.get((self.entity_of[record.number], role, primitive))

    def leader_of(self, record: ObjectRecord) -> MapObject:
        """Return the mesh with the drawn faces of an object's brushes, or else that object."""
        members = self.of_entity[self.entity_of[record.number]]
        meshes = [each for each in members if each.record.has_brushes]
        if record.state.role.is_primitive:
            brush = record.primitives[:4]  # The first int32 is the index of the object's brush.
            meshes = [each for each in meshes if each.record.primitives[:4] == brush]
        return min(meshes, key=lambda each: each.record.state.role.faces is Faces.TOOLS)

    def is_container(self, record: ObjectRecord) -> bool:
        """Whether the object's entity is worldspawn, a layer or a group."""
        entity = self._draft.game_map.entities[self.entity_of[record.number]]
        return entity.classname == "worldspawn" or bool(trenchbroom.container_id(entity.get))

    def primitives_of(self, record: ObjectRecord) -> list[int]:
        """List an object's brushes and patches, including those with no visible faces."""
        draft, entity = self._draft, self.entity_of[record.number]
        if record.state.role.is_primitive:
            return list(np.frombuffer(record.primitives, "<i4")[:1].tolist())
        if draft.options.split == "WORLD":
            merged = np.flatnonzero(draft.game_map.layers.bodies == entity).tolist()
            return [each for index in merged for each in draft.editor.primitives_of(index)]
        return draft.editor.primitives_of(entity)

    def move_between(self, rest: Floats, matrix: Floats) -> Floats:
        """Return the move from `rest` to `matrix` in map units, with rounding errors removed."""
        if is_near(matrix, rest):
            return np.eye(4)
        change = self._draft.in_map(matrix @ np.linalg.inv(rest))
        return snapped(change, self._draft.in_map(rest)[:3, 3])

    @cached_property
    def _nodes(self) -> dict[tuple[object, ...], Node]:
        assert self._draft.level
        nodes = self._draft.level.nodes
        return {(self._numbers[n.entity], n.role, n.primitive): n for n in nodes if n.entity}

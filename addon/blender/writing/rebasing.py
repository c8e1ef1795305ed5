"""Brings the scene to the file that has just been written from it.

The user's edits are now the map's. So they are taken back, and a reload makes them again, as if
they had been made in the editor. New objects become the map's own on the way.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import bpy
import numpy as np
from mathutils import Euler, Matrix

from ...core.arrays import Floats
from ...core.identity import GroupId, Part, Role, path_from_text
from ...core.level.level import Level
from ...core.level.nodes import Curve, Lamp, Mesh
from ...core.reload.anchors import anchor_of, is_near, resting_at, to_pivot
from ...core.reload.baseline import Baseline
from ...core.reload.manifest import ALL_PAIRS, Manifest, MapState, ObjectRecord
from ...core.reload.matching import match
from ...core.reload.merging import is_same
from ..importer.collections import SET_ASIDE, MapCollections
from ..importer.meshes import MeshData, read_arrays
from ..importer.models import model_of
from ..importer.object_settings import has_setting, write_setting
from ..importer.object_specs import ObjectSpec
from ..importer.objects import entity_keys, refresh_matrix
from ..reload.families import depth_of, parent_frame
from ..reload.migration import read_manifest
from ..reload.slots import slot_places
from ..reload.transforms import editor_matrix, pose_of
from ..stored import TAG, StoredMap, read_tag
from .draft import Draft, Written
from .map_objects import MapObjects
from .points import LIGHT_SETTINGS

_STALE = "written"  # In place of a shape's digest, so that the reload makes the mesh anew.


class Rebase:
    def __init__(
        self,
        stored: StoredMap,
        manifest: Manifest,
        members: MapObjects,
        draft: Draft,
        places: dict[int, int],
    ) -> None:
        """`places` has each entity's index in the new file."""
        self._stored, self._manifest, self._draft, self._places = stored, manifest, draft, places
        self._members, self._keys = members, entity_keys()
        every = (member for found in members.of_entity.values() for member in found)
        self._objects = {record.number: target for record, target, _ in every if target}
        self._pairs: list[tuple[ObjectRecord, ObjectSpec]] = []
        self._own: dict[int, str] = {}  # The digests of the geometry that is kept, by number.
        self._unmatched: list[Any] = []

    def match(self, level: Level, specs: Sequence[ObjectSpec]) -> list[ObjectRecord | None]:
        """For each spec, the record that it continues. It is known which entity is which."""
        indices = {entity: index for index, entity in enumerate(level.source.entities)}
        new: dict[int | None, list[ObjectSpec]] = defaultdict(list)
        old: dict[int | None, list[ObjectRecord]] = defaultdict(list)
        for spec in specs:
            new[indices[spec.node.entity] if spec.node.entity else None].append(spec)
        for index, members in self._members.of_entity.items():
            if index is None or index in self._places:
                old[index if index is None else self._places[index]] += [m.record for m in members]
        numbers = {target: number for number, target in self._objects.items()}
        for written in self._draft.written:
            place = self._places.get(written.entity, -1)
            if written.target in numbers:
                self._own[numbers[written.target]] = written.digest
            elif record := self._record_for(written, new[place]):
                old[place].append(record)
        found = {}
        for index, group in new.items():
            states = [spec.record.state for spec in group]
            for spec, record in zip(group, _paired(old[index], states), strict=True):
                if record:
                    found[id(spec)] = record
                    self._pairs.append((record, spec))
        paired = {record.number for record, _ in self._pairs}
        added = {n: target for n, target in self._objects.items() if target not in numbers}
        for number in added.keys() - paired:
            self._unmatched.append(self._objects.pop(number))
        self._manifest.records += [record for record, _ in self._pairs if record.number in added]
        return [found.get(id(spec)) for spec in specs]

    @contextmanager
    def committing(self) -> Iterator[None]:
        """Round the reload's commit."""
        with _unparented(set(self._objects.values())):
            for record, spec in self._pairs:
                if record.number in self._objects and spec.node.entity:
                    self._take_back(self._objects[record.number], record, spec)
            yield
        self._set_aside()

    def _record_for(self, written: Written, specs: list[ObjectSpec]) -> ObjectRecord | None:
        """As if the map had made the object as it is now."""
        target, number = written.target, self._manifest.next_number
        self._manifest.next_number += 1
        self._objects[number] = target
        if template := written.template:
            return replace(template, number=number, name=target.name, primitives=b"", shares=False)
        wanted = {"LIGHT": Lamp, "MESH": Mesh, "CURVE": Curve}.get(target.type)
        own = [
            s
            for s in specs
            if isinstance(s.node.content, wanted or object) and not s.node.collision
        ]
        if wanted in (Mesh, Curve):
            own = [s for s in own if s.node.role in (Role(Part.MESH), Role(Part.PATH))] or own
            own = own * bool(written.digest) * (len(own) == 1)
            self._own[number] = written.digest
        elif wanted is None:
            own = [
                s
                for s in own
                if s.node.role.part in (Part.EMPTY, Part.MODEL) and target.type == "EMPTY"
            ]
        if not own:
            return None
        state = own[0].record.state._replace(pairs=(), settings={}, model=model_of(target))
        return ObjectRecord(state, 0, number=number, name=target.name)

    def _take_back(self, target: Any, record: ObjectRecord, spec: ObjectSpec) -> None:
        old, new = record.state, spec.record.state
        if record.line == 0 or read_tag(target) != (self._stored.token, str(record.number)):
            self._adopt(target, record, new.collection, new.label)
        if _containers(old.collection) != _containers(new.collection):
            record.state = record.state._replace(collection=new.collection)
        before, after = (self._keys.properties(state.pairs) for state in (old, new))
        for key in (key for key in {*before, *after} if before.get(key) != after.get(key)):
            target.pop(key, None)
            target.id_properties_ensure().update({key: before[key]} if key in before else {})
        if record.number in self._own:
            _keep(target, record, spec, self._own[record.number])
        elif not new.shape:
            _take_back_point(target, record, spec)
        else:
            if target in self._draft.renamed or target in self._draft.realigned:
                _take_back_faces(target, record, self._draft)
            if target in self._draft.moved:
                _take_over_move(target, record, new, self._draft.moved[target])

    def _adopt(self, target: Any, record: ObjectRecord, collection: str, label: str) -> None:
        self._stored.tag(target, record.number)
        record.state = record.state._replace(collection=collection, label=label)
        target[ALL_PAIRS] = self._keys.properties(record.state.pairs)[ALL_PAIRS]
        if target.data and target.data.users > 1 and record.number not in self._own:
            target.data = target.data.copy()
            self._draft.note(target, "has data of its own now, as each entity has")
        if record.line == 0 and not record.state.shape:
            location, rotation, scale = pose_of(target)
            record.state = record.state._replace(
                location=location, rotation=rotation[:], scale=scale
            )

    def _set_aside(self) -> None:
        if not self._unmatched:
            return
        manifest = read_manifest(self._stored)
        found = {path: each[0] for path, each in self._stored.tagged(bpy.data.collections).items()}
        collections = MapCollections(self._stored, manifest.collections, found)
        aside = collections.collection(SET_ASIDE)
        for target in self._unmatched:
            for home in target.users_collection:
                home.objects.unlink(target)
            aside.objects.link(target)
            target.pop(TAG, None)
            self._draft.note(target, "is in Set Aside: the map's own objects stand for it now")
        manifest.collections = collections.finish()
        self._stored.store_manifest(manifest)


def _containers(path: str) -> list[GroupId]:
    return [each for each in path_from_text(path) if each.is_editors and each.key]


def _paired(records: list[ObjectRecord], states: list[Any]) -> list[ObjectRecord | None]:
    """Within one entity. Where only one is of a kind before and after, it is the same."""
    found = match(records, states)
    free = [record for record in records if all(record is not each for each in found)]
    for row, state in enumerate(states):
        alike = [record for record in free if record.state.role == state.role]
        if found[row] is None and alike and state.pairs is not None:
            found[row] = alike[0]
            free = [record for record in free if record is not alike[0]]
    return found


def _keep(target: Any, record: ObjectRecord, spec: ObjectSpec, digest: str) -> None:
    """As when the user has settled a conflict for their own shape."""
    new = spec.record
    record.state = new.state._replace(pairs=record.state.pairs, settings=record.state.settings)
    record.slots, record.sources, record.written = new.slots, "", digest
    record.anchor = resting_at(anchor_of(new.state), editor_matrix(target))
    if isinstance(spec.geometry, MeshData):
        record.baseline = spec.geometry.arrays.to_bytes()


def _take_back_point(target: Any, record: ObjectRecord, spec: ObjectSpec) -> None:
    old, new = record.state, spec.record.state
    if not is_near(old.location, new.location):
        target.location = old.location
    if not (is_near(old.rotation, new.rotation) and is_near(old.scale, new.scale)):
        target.rotation_mode, target.rotation_euler = "XYZ", old.rotation
    if not is_near(old.scale, new.scale):
        target.scale = old.scale
    names = [name for name in LIGHT_SETTINGS if name in old.settings]
    if target.type == "LIGHT" and not all(
        is_same(old.settings[n], new.settings.get(n)) for n in names
    ):
        target.data = target.data.copy() if target.data.users > 1 else target.data
        for name in (name for name in names if has_setting(target.data, name)):
            write_setting(target.data, name, old.settings[name])


def _take_back_faces(target: Any, record: ObjectRecord, draft: Draft) -> None:
    """Or the reload would carry them over as the user's, on top of what the map now says."""
    base, now = Baseline.from_bytes(record.baseline), read_arrays(target.data)
    faces, corners = draft.renamed.get(target, []), draft.realigned.get(target, [])
    given = np.array(slot_places(target, record.slots))[base.face_slots[faces]]
    now.face_slots[faces] = np.where(given < 0, now.face_slots[faces], given)
    target.data.polygons.foreach_set("material_index", now.face_slots)
    uvs = base.uvs.copy()
    uvs[corners] = now.uvs[corners]
    record.baseline = base._replace(uvs=uvs).to_bytes()
    record.state = record.state._replace(shape=_STALE)


def _take_over_move(target: Any, record: ObjectRecord, new: MapState, rest: Floats) -> None:
    """The map has it where the user put it. It keeps its own axes, as after Set Origin."""
    matrix = editor_matrix(target)
    if np.linalg.det(matrix) < 0:  # A mirrored mesh has to be made anew, right side out.
        _place(target, rest)
        return
    record.anchor, record.primitives = resting_at(anchor_of(new), matrix), b""
    if record.baseline:
        positions = to_pivot(record.anchor, read_arrays(target.data).positions).astype(np.float32)
        record.baseline = (
            Baseline.from_bytes(record.baseline)._replace(positions=positions).to_bytes()
        )
    record.state = record.state._replace(
        location=new.location,
        rotation=new.rotation,
        box=new.box,
        has_origin=new.has_origin,
        shape=_STALE,
    )


def _place(target: Any, matrix: Any) -> None:
    """Without touching its delta transform."""
    location, rotation, scale = Matrix(np.asarray(matrix).tolist()).decompose()
    target.location, target.scale = location, scale
    if not is_near(Euler(pose_of(target).rotation).to_matrix(), rotation.to_matrix()):
        target.rotation_mode, target.rotation_euler = "XYZ", rotation.to_euler()
    refresh_matrix(target)


@contextmanager
def _unparented(members: set[Any]) -> Iterator[None]:
    """Meanwhile each of them, and each child of theirs, stands in the world by itself."""
    children = [each for each in bpy.data.objects if each.parent and each.parent_type == "OBJECT"]
    children = [each for each in children if each in members or each.parent in members]
    before = [
        (each, each.parent, each.matrix_parent_inverse.copy(), editor_matrix(each))
        for each in children
    ]
    for each, _, _, matrix in before:
        each.parent = None
        _place(each, matrix)
    try:
        yield
    finally:
        present = set(bpy.data.objects)
        places = {each: editor_matrix(each) for each, *_ in before if each in present}
        for each, parent, inverse, _ in before:
            if each in present and parent in present:
                each.parent, each.matrix_parent_inverse = parent, inverse
        for each in sorted(places, key=depth_of):
            _place(each, np.linalg.solve(np.array(parent_frame(each)), places[each]))

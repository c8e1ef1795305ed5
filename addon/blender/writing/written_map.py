"""Prepares the reload that follows Write Back.

For each edit that was written, the reload takes the value from the new file. Edits that were not
written are kept in the scene. New objects are from then on treated as imported objects.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace

import numpy as np
from bpy.types import Light, Object

from ...core.identity import GroupId, Part, Role, path_from_text
from ...core.level.level import Level
from ...core.level.nodes import Curve, Lamp, Mesh
from ...core.reload.baseline import Baseline, anchor_of, is_near, resting_at, to_pivot
from ...core.reload.conflicts import KEY_PREFIX, POSE_PROPERTIES, is_same
from ...core.reload.diff import WrittenEdits, diff_keys
from ...core.reload.manifest import Manifest, MapState, ObjectRecord
from ...core.reload.object_matcher import match
from ..importer.meshes import MeshData, read_arrays
from ..importer.models import model_of
from ..importer.object_specs import ObjectSpec
from ..reload.mesh_layers import mesh_of
from ..reload.poses import editor_matrix, unparented
from ..reload.transaction import Matches
from ..stored import TAG, StoredMap
from .draft import Draft, Written
from .map_objects import MapObjects
from .object_data import LIGHT_SETTINGS

_STALE = "written"  # A dummy geometry hash, which forces the reload to rebuild the mesh.


class WrittenMap:
    """Matches the scene's objects with the entities of the file that was written from them."""

    def __init__(
        self,
        stored: StoredMap,
        manifest: Manifest,
        members: MapObjects,
        draft: Draft,
        places: dict[int, int],
    ) -> None:
        """`places` maps each entity's index in the draft to its index in the new file."""
        self._stored, self._manifest, self._members = stored, manifest, members
        self._draft, self._places = draft, places
        every = (member for found in members.of_entity.values() for member in found)
        self._objects = {record.number: target for record, target, _ in every if target}

    def match(self, level: Level, specs: Sequence[ObjectSpec]) -> Matches:
        """Match each object of the reloaded map (`specs`) to a manifest record, and update it."""
        draft, first_new = self._draft, self._manifest.next_number
        additions = [each for each in draft.written if each.target not in self._members.objects]
        records = self._pair(level, specs, additions)
        digests, written = {each.target: each.digest for each in draft.written}, {}
        for record, spec in zip(records, specs, strict=True):
            if record and record.number in self._objects and spec.node.entity:
                target, is_new = self._objects[record.number], record.number >= first_new
                digest = digests.get(target, "")
                if is_new:
                    self._adopt(target, record, spec.record.state, is_own_geometry=bool(digest))
                names = self._follow(target, record, spec, digest)
                names += POSE_PROPERTIES if is_new and not spec.geometry else ()
                written[record.number] = WrittenEdits(names, draft.retextured.get(target, {}))

        unmatched = (n for n in range(first_new, self._manifest.next_number) if n not in written)
        superseded = [self._objects.pop(number) for number in unmatched]
        for target in superseded:
            target.pop(TAG, None)
            draft.note(target, "is in Set Aside: the map's own objects stand for it now")
        return Matches(records, written, superseded)

    def committing(self) -> AbstractContextManager[None]:
        """Return a context that unparents the objects while the reload sets their world poses."""
        return unparented(set(self._objects.values()))

    def _pair(
        self, level: Level, specs: Sequence[ObjectSpec], additions: list[Written]
    ) -> list[ObjectRecord | None]:
        """Return each spec's matching record, or None. Records for new objects are made here."""
        indices = {entity: index for index, entity in enumerate(level.source.entities)}
        new: dict[int | None, list[ObjectSpec]] = defaultdict(list)
        old: dict[int | None, list[ObjectRecord]] = defaultdict(list)
        for spec in specs:
            new[indices[spec.node.entity] if spec.node.entity else None].append(spec)
        for index, members in self._members.of_entity.items():
            if index is None or index in self._places:
                old[index if index is None else self._places[index]] += [m.record for m in members]
        for number, added in enumerate(additions, self._manifest.next_number):
            self._objects[number], place = added.target, self._places.get(added.entity, -1)
            if record := _record_for(added, new[place]):
                old[place].append(replace(record, number=number, name=added.target.name))
        self._manifest.next_number += len(additions)
        found = {id(s): r for index, own in new.items() for s, r in _paired(own, old[index])}
        return [found.get(id(spec)) for spec in specs]

    def _adopt(
        self, target: Object, record: ObjectRecord, new: MapState, *, is_own_geometry: bool
    ) -> None:
        """Register a new object as part of the imported map. It keeps its name and collection."""
        self._manifest.records.append(record)
        self._stored.tag(target, record.number)
        record.state = record.state._replace(collection=new.collection, label=new.label)
        if target.data and target.data.users > 1 and not is_own_geometry:
            target.data = target.data.copy()
            self._draft.note(target, "has data of its own now, as each entity has")

    def _follow(
        self, target: Object, record: ObjectRecord, spec: ObjectSpec, digest: str
    ) -> list[str]:
        """Update an object's record after the write. Returns the names of written properties."""
        old, new, keys = record.state, spec.record.state, self._members.reader.keys
        if _containers(old.collection) != _containers(new.collection):
            record.state = record.state._replace(collection=new.collection)
        before, after = keys.properties(old.pairs), keys.properties(new.pairs)
        names = [KEY_PREFIX + key for key in diff_keys(before, after)]
        if digest:
            _keep_own_geometry(target, record, spec, digest)
        elif not new.shape:
            names += _written_point(target, old, new)
        elif target in self._draft.moved or target in self._draft.retextured:
            record.state = record.state._replace(shape=_STALE)
            if target in self._draft.moved and np.linalg.det(editor_matrix(target)) < 0:
                # A mirrored mesh is rebuilt, so that its faces point outwards.
                names += POSE_PROPERTIES
            elif target in self._draft.moved:
                _rest_where_moved(target, record, new)
        return names


def _containers(path: str) -> list[GroupId]:
    return [each for each in path_from_text(path) if each.is_from_editor and each.key]


def _record_for(added: Written, specs: list[ObjectSpec]) -> ObjectRecord | None:
    """Make a record for a new object. Returns None if it does not match one of `specs`."""
    if added.template:
        return replace(added.template, primitives=b"", shares=False)
    kind = added.target.type
    content = {"LIGHT": Lamp, "MESH": Mesh, "CURVE": Curve}.get(kind, object)
    fitting = [s for s in specs if isinstance(s.node.content, content) and not s.node.collision]
    if kind in ("MESH", "CURVE"):
        whole = [s for s in fitting if s.node.role in (Role(Part.MESH), Role(Part.PATH))] or fitting
        fitting = whole if added.digest and len(whole) == 1 else []
    elif kind != "LIGHT":
        parts = (Part.EMPTY, Part.MODEL) if kind == "EMPTY" else ()
        fitting = [spec for spec in fitting if spec.node.role.part in parts]
    if not fitting:
        return None
    state = fitting[0].record.state
    return ObjectRecord(state._replace(pairs=(), settings={}, model=model_of(added.target)), 0)


def _paired(
    specs: list[ObjectSpec], records: list[ObjectRecord]
) -> Iterator[tuple[ObjectSpec, ObjectRecord | None]]:
    """Match one entity's specs and records. Leftovers are paired if they have the same role."""
    found = match(records, [spec.record.state for spec in specs])
    taken = {record.number for record in found if record}
    for spec, record in zip(specs, found, strict=True):
        if record is None and spec.node.entity:
            free = (r for r in records if r.number not in taken and r.state.role == spec.node.role)
            if record := next(free, None):
                taken.add(record.number)
        yield spec, record


def _written_point(target: Object, old: MapState, new: MapState) -> list[str]:
    """List the properties of an empty or a lamp that the write has changed in the map."""
    names = [] if is_near(old.location, new.location) else ["location"]
    if not is_near(old.scale, new.scale):
        names += ["rotation", "scale"]
    elif not is_near(old.rotation, new.rotation):
        names.append("rotation")
    before, after = ([state.settings.get(name) for name in LIGHT_SETTINGS] for state in (old, new))
    if isinstance(target.data, Light) and not is_same(before, after):
        names += LIGHT_SETTINGS
        if target.data.users > 1:
            target.data = target.data.copy()
    return names


def _keep_own_geometry(target: Object, record: ObjectRecord, spec: ObjectSpec, digest: str) -> None:
    """Keep the user's mesh or curve instead of the geometry from the map, as Keep Mine does."""
    new = spec.record
    record.state = new.state._replace(pairs=record.state.pairs, settings=record.state.settings)
    record.slots, record.sources, record.written = new.slots, "", digest
    record.anchor = resting_at(anchor_of(new.state), editor_matrix(target))
    if isinstance(spec.geometry, MeshData):
        record.baseline = spec.geometry.arrays.to_bytes()


def _rest_where_moved(target: Object, record: ObjectRecord, new: MapState) -> None:
    """Record a mesh's current pose as unmoved. Its local axes are kept, as after Set Origin."""
    record.anchor, record.primitives = resting_at(anchor_of(new), editor_matrix(target)), b""
    if record.baseline:
        positions = to_pivot(record.anchor, read_arrays(mesh_of(target)).positions)
        baseline = Baseline.from_bytes(record.baseline)
        record.baseline = baseline._replace(positions=positions.astype(np.float32)).to_bytes()
    record.state = record.state._replace(
        location=new.location, rotation=new.rotation, box=new.box, has_origin=new.has_origin
    )

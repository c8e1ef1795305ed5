"""Prepares the reload that follows Write Back or Edit Brushes.

For each edit that was written, the reload takes the value from the new text. Edits that were not
written are kept in the scene. New objects are from then on treated as imported objects.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import bpy
import numpy as np
from bpy.types import Light, Object

from ...core.arrays import Floats
from ...core.geometry.rotations import transformed
from ...core.identity import Faces, GroupId, GroupPath, Part, Role, path_from_text, path_to_text
from ...core.level.level import Level
from ...core.level.nodes import Curve, Lamp, Mesh
from ...core.reload.baseline import anchor_of, is_near, resting_at
from ...core.reload.conflicts import KEY_PREFIX, POSE_PROPERTIES, SHAPE, is_same
from ...core.reload.diff import ObjectEdits, diff_keys
from ...core.reload.manifest import Manifest, MapState, ObjectRecord
from ...core.reload.object_matcher import match
from ..importer.collections import collection_ids
from ..importer.meshes import MeshData, read_arrays
from ..importer.models import model_of
from ..importer.object_specs import ObjectSpec
from ..reload.geometry_update import kept_faces
from ..reload.mesh_layers import mesh_of
from ..reload.object_update import Matches
from ..reload.own_geometry import evaluated_anyway
from ..reload.paint_transfer import Refill
from ..reload.poses import editor_matrix, set_world_matrix, unparented
from ..stored import RIDE_KEYS, TAG, StoredMap, read_tag
from .draft import Draft, Written
from .map_objects import MapObjects
from .modifiers import apply_modifiers
from .object_data import LIGHT_SETTINGS

_Pair = tuple[ObjectSpec, ObjectRecord]


class WrittenMap:
    """Matches the scene's objects with the entities of the text that was written from them."""

    def __init__(
        self,
        stored: StoredMap,
        manifest: Manifest,
        members: MapObjects,
        draft: Draft,
        places: dict[int, int],
        *,
        is_complete: bool = True,
    ) -> None:
        """`places` maps each entity's index in the draft to its index in the new text.

        Without `is_complete`, only those entities are known to be written, and a level editor may
        have changed the text too.
        """
        self._stored, self._manifest, self._members = stored, manifest, members
        self._draft, self._places, self._is_complete = draft, places, is_complete
        self._objects = {record.number: target for record, target, _ in members.all() if target}
        self._edits = {record.number: edits for record, _, edits in members.all() if edits}
        self._written = {each.target: each for each in draft.written}
        self._first_new = manifest.next_number

    def match(self, level: Level, specs: Sequence[ObjectSpec]) -> Matches:
        """Find the record of each object in the new text. The scene only changes on commit."""
        draft, records = self._draft, self._pair(level, specs)
        pairs = [
            (s, r)
            for s, r in zip(specs, records, strict=True)
            if r and r.number in self._objects and s.node.entity
        ]
        taken = {record.number for record in records if record}
        if not self._is_complete:
            left = [index for index, record in enumerate(records) if record is None]
            others = [each for each in self._manifest.records if each.number not in taken]
            for index, record in zip(
                left, match(others, [specs[i].record.state for i in left]), strict=True
            ):
                records[index] = record
        wanted = draft.refills | self._moved_collision()
        refills = {
            r.number: wanted[self._objects[r.number]]
            for _, r in pairs
            if self._objects[r.number] in wanted
        }
        written = {
            r.number: self._written_properties(r, spec, is_refilled=r.number in refills)
            for spec, r in pairs
        }

        superseded = [
            each
            for number, each in self._objects.items()
            if number >= self._first_new and number not in taken
        ]
        # A refilled mesh has all its brushes' faces again, including any that were separated.
        superseded += [each for each, original in draft.fragments if original.number in refills]
        for target in superseded:
            draft.note(target, "is in Set Aside: the map's own objects stand for it now")
        return Matches(
            records,
            written,
            refills,
            superseded,
            self._is_complete,
            lambda: self._committing(pairs, superseded),
        )

    def _moved_collision(self) -> dict[Object, Refill]:
        """Find the collision meshes that the user has moved together with their brushes."""
        found = {}
        for members in (
            self._members.of_entity.values() if self._draft.options.collision != "NONE" else ()
        ):
            moved = {
                m.target: m.edits
                for m in members
                if m.edits and m.edits.is_moved and m.record.slots
            }
            moves = {
                each: edits.state.matrix @ np.linalg.inv(edits.rest)
                for each, edits in moved.items()
            }
            written = [
                self._draft.in_scene(self._draft.level_move),
                *(moves[e] for e in moves if e in self._draft.refills),
            ]
            for target, edits in moved.items():
                is_alike = any(np.allclose(moves[target], each, atol=1e-3) for each in written)
                if (
                    edits.record.state.role.faces is Faces.COLLISION
                    and is_alike
                    and not edits.is_reshaped
                ):
                    found[target] = Refill(edits.state.matrix)
        return found

    def _pair(self, level: Level, specs: Sequence[ObjectSpec]) -> list[ObjectRecord | None]:
        """Return each spec's matching record, or None. Records for new objects are made here."""
        indices = {entity: index for index, entity in enumerate(level.source.entities)}
        new: dict[int | None, list[ObjectSpec]] = defaultdict(list)
        old: dict[int | None, list[ObjectRecord]] = defaultdict(list)
        for spec in specs:
            new[indices[spec.node.entity] if spec.node.entity else None].append(spec)
        for index, members in self._members.of_entity.items():
            if index is None or index in self._places:
                old[index if index is None else self._places[index]] += [m.record for m in members]
        additions = [
            each for each in self._draft.written if each.target not in self._members.objects
        ]
        additions = [each for each in additions if self._is_complete or each.entity in self._places]
        for number, added in enumerate(additions, self._first_new):
            self._objects[number], place = added.target, self._places.get(added.entity, -1)
            if record := _record_for(added, new[place]):
                old[place].append(replace(record, number=number, name=added.target.name))
        self._manifest.next_number += len(additions)
        found = {id(s): r for index, own in new.items() for s, r in self._paired(own, old[index])}
        return [found.get(id(spec)) for spec in specs]

    def _paired(self, specs: list[ObjectSpec], records: list[ObjectRecord]) -> Iterator[_Pair]:
        """Match one entity's specs and records. Leftovers are paired if they have the same role."""
        free = {record.number: record for record in records}
        found: list[ObjectRecord | None] = [None] * len(specs)
        if len({each.state.role for each in records}) < len(records) or len(
            {s.node.role for s in specs}
        ) < len(specs):
            found = match(
                list(map(self._as_written, records)), [spec.record.state for spec in specs]
            )
        found = [record and free.pop(record.number) for record in found]
        for spec, record in zip(specs, found, strict=True):
            record = record or next(
                (r for r in free.values() if r.state.role == spec.node.role), None
            )
            if record:
                free.pop(record.number, None)
                yield spec, record

    def _as_written(self, record: ObjectRecord) -> ObjectRecord:
        """Return a copy of a single brush's record with the bounds that the brush has now."""
        target = self._objects.get(record.number)
        if not (target and target in self._draft.refills and mesh_of(target).vertices):
            return record
        matrix = self._draft.to_map @ self._draft.refills[target].matrix
        points = transformed(matrix, read_arrays(mesh_of(target)).positions).round(2)
        centre, reach = (
            (points.min(axis=0) + points.max(axis=0)) / 2,
            np.ptp(points, axis=0).max() / 2,
        )
        return replace(
            record, state=record.state._replace(centre=tuple(centre.tolist()), reach=float(reach))
        )

    def _written_properties(
        self, record: ObjectRecord, spec: ObjectSpec, *, is_refilled: bool
    ) -> list[str]:
        old, new, keys = record.state, spec.record.state, self._members.reader.keys
        names = [SHAPE] * is_refilled
        edits = self._edits.get(record.number)
        if record.number >= self._first_new and self._is_regrouped(record, new):
            names.append("collection")
        if not new.shape and (
            record.number >= self._first_new or (edits and self._is_placed(edits))
        ):
            names += POSE_PROPERTIES
        if old.pairs != new.pairs and (self._is_complete or record.number >= self._first_new):
            names += [
                KEY_PREFIX + key for key in diff_keys(*map(keys.properties, (old.pairs, new.pairs)))
            ]
        return names if new.shape or old == new else names + _written_point(old, new)

    def _is_regrouped(self, record: ObjectRecord, new: MapState) -> bool:
        """Whether a new object belongs in another group's collection than the one it is in."""
        paths = (collection_ids(each) for each in self._objects[record.number].users_collection)
        wanted = _containers(path_from_text(new.collection))
        return bool(wanted) and any(path and _containers(path) != wanted for path in paths)

    def _is_placed(self, edits: ObjectEdits) -> bool:
        """Whether the whole move of a lamp or an empty is in the map, though no key has a rotation.

        That is so for the empty that stands for buried brushes, and for what moved with the level.
        """
        if not (self._is_complete and edits.is_moved) or edits.state.is_animated:
            return False
        followed = self._draft.in_scene(self._draft.level_move) @ edits.rest
        is_with_level = np.allclose(edits.state.matrix, followed, atol=1e-3)
        return is_with_level or self._objects[edits.record.number] in self._draft.moved_empties

    @contextmanager
    def _committing(self, pairs: list[_Pair], superseded: list[Object]) -> Iterator[None]:
        """Update the objects and records. Parents are off while the reload sets world poses."""
        draft = self._draft
        for target in superseded:
            target.pop(TAG, None)
        refilled = (self._objects[record.number] for _, record in pairs)
        if baked := [e for e in refilled if e in draft.refills and draft.refills[e].is_evaluated]:
            with evaluated_anyway(baked) as depsgraph:
                for target in baked:
                    apply_modifiers(target, depsgraph)
        with unparented(set(self._objects.values())):
            if self._is_complete:
                finish_scene(self._stored, self._manifest, draft)
            for spec, record in pairs:
                self._follow(self._objects[record.number], record, spec)
            yield

    def _follow(self, target: Object, record: ObjectRecord, spec: ObjectSpec) -> None:
        """Bring an object's record up to date, so that the reload leaves what was written alone."""
        draft, new, written = self._draft, spec.record.state, self._written.get(target)
        is_new, digest = record.number >= self._first_new, written.digest if written else ""
        edits = self._edits.get(record.number)
        if is_new:
            self._manifest.records.append(record)
            self._stored.tag(target, record.number)
            record.state = record.state._replace(collection=new.collection, label=new.label)
        elif (
            edits
            and edits.is_relinked
            and _containers(path_from_text(record.state.collection))
            != _containers(path_from_text(new.collection))
        ):
            record.state = record.state._replace(collection=new.collection)
        if target.data and target.data.users > 1 and not digest:
            has_new_light = target.type == "LIGHT" and "energy" in _written_point(record.state, new)
            if has_new_light or (is_new and (spec.geometry or isinstance(target.data, Light))):
                target.data = target.data.copy()
                if is_new:
                    draft.note(target, "has data of its own now, as each entity has")
        if written and digest:
            _keep_geometry(
                record, spec, editor_matrix(target) if written.matrix is None else written.matrix
            )
            record.written, record.kept = digest, None
        elif target in draft.kept:
            anchor = (edits and edits.anchor) or record.anchor or anchor_of(record.state)
            record.kept = kept_faces(record, anchor, draft.options.scale)
            slots = record.slots
            _keep_geometry(record, spec, draft.kept[target])
            record.slots = slots
        if target in draft.rides:
            # The train's constraint moves it, so it must not get the map's animation as well.
            record.state = record.state._replace(settings=new.settings)


def finish_scene(stored: StoredMap, manifest: Manifest, draft: Draft) -> None:
    """Make the changes to the scene that go with a written draft, even if its text is unchanged."""
    for target, offset in draft.offsets.items():
        target.delta_location = offset
    for target, matrix in draft.placed.items():
        set_world_matrix(target, matrix)
    for target, keys in draft.rides.items():
        target[RIDE_KEYS] = keys
    # A collection's id is its path, so a moved group needs new ids for all that is in it.
    for collection, path in draft.collections.items():
        old, new = read_tag(collection)[1], path_to_text(path)
        manifest.collections[old] = manifest.collections[old]._replace(name=collection.name)
        if new in manifest.collections:
            continue
        for text, blocks in stored.tagged(bpy.data.collections).items():
            if f"{text}/".startswith(f"{old}/") and text in manifest.collections:
                manifest.collections[new + text[len(old) :]] = manifest.collections.pop(text)
                for block in blocks:
                    stored.tag(block, new + text[len(old) :])
        for record in (
            r for r in manifest.records if f"{r.state.collection}/".startswith(f"{old}/")
        ):
            record.state = record.state._replace(
                collection=new + record.state.collection[len(old) :]
            )


def _containers(path: GroupPath) -> list[GroupId]:
    return [each for each in path if each.is_from_editor and each.key]


def _record_for(added: Written, specs: list[ObjectSpec]) -> ObjectRecord | None:
    """Make a record for a new object. Returns None if it does not match one of `specs`."""
    if added.template:
        return replace(added.template, primitives=b"", shares=False, conflict_base={})
    kind = added.target.type
    is_prop = kind == "MESH" and not added.digest
    content = object if is_prop else {"LIGHT": Lamp, "MESH": Mesh, "CURVE": Curve}.get(kind, object)
    fitting = [s for s in specs if isinstance(s.node.content, content) and not s.node.collision]
    if kind in ("MESH", "CURVE") and not is_prop:
        whole = [s for s in fitting if s.node.role in (Role(Part.MESH), Role(Part.PATH))] or fitting
        fitting = whole if added.digest and len(whole) == 1 else []
    elif kind != "LIGHT":
        parts = (Part.EMPTY, Part.MODEL) if kind in ("EMPTY", "MESH") else ()
        fitting = [spec for spec in fitting if spec.node.role.part in parts]
    if not fitting:
        return None
    state = fitting[0].record.state
    return ObjectRecord(state._replace(pairs=(), settings={}, model=model_of(added.target)), 0)


def _written_point(old: MapState, new: MapState) -> list[str]:
    """List the properties of an empty or a lamp that the write has changed in the map."""
    names = [] if is_near(old.location, new.location) else ["location"]
    if not (is_near(old.scale, new.scale) and is_near(old.rotation, new.rotation)):
        names += ["rotation", "scale"]
    before, after = ([state.settings.get(name) for name in LIGHT_SETTINGS] for state in (old, new))
    return names if is_same(before, after) else [*names, *LIGHT_SETTINGS]


def _keep_geometry(record: ObjectRecord, spec: ObjectSpec, matrix: Floats) -> None:
    """Keep the user's mesh or curve instead of the geometry from the map, as Keep Mine does."""
    new = spec.record
    record.state = new.state._replace(pairs=record.state.pairs, settings=record.state.settings)
    record.slots, record.sources = new.slots, ""
    record.anchor = resting_at(anchor_of(new.state), matrix)
    if isinstance(spec.geometry, MeshData):
        record.baseline = spec.geometry.arrays.to_bytes()

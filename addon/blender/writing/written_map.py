"""Prepares the reload that follows Write Back or Edit Brushes.

For each edit that was written, the reload takes the value from the new text. Edits that were not
written are kept in the scene. New objects are from then on treated as imported objects.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import bpy
import numpy as np
from bpy.types import Light, Material, Object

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
from ..faces import align_to_world
from ..importer.collections import collection_ids
from ..importer.meshes import MeshData, read_arrays
from ..importer.models import model_of
from ..importer.object_specs import ObjectSpec
from ..reload.geometry_update import kept_faces
from ..reload.mesh_layers import mesh_of
from ..reload.object_update import Matches
from ..reload.own_geometry import evaluated_anyway, mesh_digest
from ..reload.paint_transfer import Refill
from ..reload.poses import editor_matrix, set_world_matrix, unparented
from ..stored import RIDE_KEYS, TAG, StoredMap, read_tag
from .draft import SAME_MATRIX, Draft, Written
from .map_objects import MapObjects
from .modifiers import apply_modifiers, unmerged
from .object_data import LIGHT_SETTINGS, texture_for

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

        If `is_complete` is False, only the entities in `places` are known to be in the new text,
        and a level editor may have changed that text too.
        """
        self._stored, self._manifest, self._members = stored, manifest, members
        self._draft, self._places, self._is_complete = draft, places, is_complete
        self._objects = {record.number: target for record, target, _ in members.all() if target}
        self._edits = {record.number: edits for record, _, edits in members.all() if edits}
        self._written = {each.target: each for each in draft.written}
        self._first_new = manifest.next_number

    def match(self, level: Level, specs: Sequence[ObjectSpec]) -> Matches:
        """Find the record of each object in the new text. The scene only changes on commit."""
        records = self._pair(level, specs)
        pairs = [
            (spec, record)
            for spec, record in zip(specs, records, strict=True)
            if record and record.number in self._objects
            if spec.node.entity or record.number in self._members.rewritten
        ]
        taken = {record.number for record in records if record}
        if not self._is_complete:
            unmatched = [index for index, record in enumerate(records) if record is None]
            free = [each for each in self._manifest.records if each.number not in taken]
            states = [specs[index].record.state for index in unmatched]
            for index, record in zip(unmatched, match(free, states), strict=True):
                records[index] = record
        wanted = self._draft.refills | self._moved_collision()
        refills, written = {}, {}
        for spec, record in pairs:
            written[record.number] = self._written_properties(record, spec)
            if refill := wanted.get(self._objects[record.number]):
                refills[record.number] = refill
                written[record.number].append(SHAPE)

        superseded = [
            each
            for number, each in self._objects.items()
            if number >= self._first_new and number not in taken
        ]
        # A mesh that is replaced with the map's regains the faces that were separated from it.
        fragments = self._draft.fragments
        superseded += [each for each, original in fragments if original.number in refills]
        for target in superseded:
            self._draft.note(target, "is in Set Aside: the map's own objects stand for it now")
        committing = partial(self._committing, pairs, superseded)
        return Matches(records, written, refills, superseded, self._is_complete, committing)

    def _moved_collision(self) -> dict[Object, Refill]:
        """Find the collision meshes that the user has moved together with their brushes."""
        draft = self._draft
        if draft.options.collision == "NONE":
            return {}
        found = {}
        for members in self._members.of_entity.values():
            moved = {
                target: edits
                for record, target, edits in members
                if edits and edits.is_moved and record.slots
            }
            moves = {
                target: edits.state.matrix @ np.linalg.inv(edits.rest)
                for target, edits in moved.items()
            }
            written = [move for target, move in moves.items() if target in draft.refills]
            written.append(draft.in_scene(draft.level_move))
            for target, edits in moved.items():
                if edits.record.state.role.faces is not Faces.COLLISION or edits.is_reshaped:
                    continue
                if any(np.allclose(moves[target], each, atol=SAME_MATRIX) for each in written):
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
                place = None if index is None else self._places[index]
                old[place] += [each.record for each in members]
        imported = self._members.objects
        additions = [each for each in self._draft.written if each.target not in imported]
        additions = [each for each in additions if self._is_complete or each.entity in self._places]
        for number, added in enumerate(additions, self._first_new):
            self._objects[number] = added.target
            place = self._places.get(added.entity, -1)
            if record := _record_for(added, new[place]):
                old[place].append(replace(record, number=number, name=added.target.name))
        self._manifest.next_number += len(additions)
        pairs = (pair for place in new for pair in self._paired(new[place], old[place]))
        found = {id(spec): record for spec, record in pairs}
        return [found.get(id(spec)) for spec in specs]

    def _paired(self, specs: list[ObjectSpec], records: list[ObjectRecord]) -> Iterator[_Pair]:
        """Match one entity's specs and records. Leftovers are paired if they have the same role."""
        free = {record.number: record for record in records}
        found: list[ObjectRecord | None] = [None] * len(specs)
        record_roles = {each.state.role for each in records}
        spec_roles = {each.node.role for each in specs}
        if len(record_roles) < len(records) or len(spec_roles) < len(specs):
            states = [spec.record.state for spec in specs]
            found = match([self._as_written(each) for each in records], states)
        found = [record and free.pop(record.number) for record in found]
        for spec, record in zip(specs, found, strict=True):
            same_role = (each for each in free.values() if each.state.role == spec.node.role)
            record = record or next(same_role, None)
            # An entity's only mesh stays the same object, even if it has become a trigger.
            if (
                len(specs) == len(records) == 1
                and records[0].state.role.part is spec.node.role.part
            ):
                record = records[0]
            if record:
                free.pop(record.number, None)
                yield spec, record

    def _as_written(self, record: ObjectRecord) -> ObjectRecord:
        """Return the record with its mesh's present bounds, if that mesh's edits were written."""
        target = self._objects.get(record.number)
        if not (target and target in self._draft.refills and mesh_of(target).vertices):
            return record
        matrix = self._draft.to_map @ self._draft.refills[target].matrix
        points = transformed(matrix, read_arrays(mesh_of(target)).positions).round(2)
        centre = tuple(((points.min(axis=0) + points.max(axis=0)) / 2).tolist())
        reach = float(np.ptp(points, axis=0).max() / 2)
        return replace(record, state=record.state._replace(centre=centre, reach=reach))

    def _written_properties(self, record: ObjectRecord, spec: ObjectSpec) -> list[str]:
        """List an object's properties, other than its shape, that were written to the map."""
        old, new = record.state, spec.record.state
        is_new = record.number >= self._first_new
        edits = self._edits.get(record.number)
        names = []
        if is_new and self._is_regrouped(record, new):
            names.append("collection")
        if not new.shape and (is_new or (edits and self._is_placed(edits))):
            names += POSE_PROPERTIES
        if old.pairs != new.pairs and (self._is_complete or is_new):
            keys = self._members.reader.keys
            changed = diff_keys(keys.properties(old.pairs), keys.properties(new.pairs))
            names += [KEY_PREFIX + key for key in changed]
        if not new.shape and old != new:
            names += _written_point(old, new)
        return names

    def _is_regrouped(self, record: ObjectRecord, new: MapState) -> bool:
        """Whether a new object belongs in another group's collection than the one it is in."""
        paths = (collection_ids(each) for each in self._objects[record.number].users_collection)
        wanted = _containers_of(new)
        return bool(wanted) and any(path and _containers(path) != wanted for path in paths)

    def _is_placed(self, edits: ObjectEdits) -> bool:
        """Whether a lamp's or an empty's move counts as written, even if no key holds its rotation.

        It does if the object moved with the whole level, or is an empty whose brushes were moved.
        """
        if not (self._is_complete and edits.is_moved) or edits.state.is_animated:
            return False
        is_with_level = self._draft.is_moved_with_level(edits)
        return is_with_level or self._objects[edits.record.number] in self._draft.moved_empties

    @contextmanager
    def _committing(self, pairs: list[_Pair], superseded: list[Object]) -> Iterator[None]:
        """Update the objects and records, and unparent the objects while the reload places them."""
        draft = self._draft
        for target in superseded:
            target.pop(TAG, None)
        matched = [self._objects[record.number] for _, record in pairs]
        refilled = [each for each in matched if each in draft.refills]
        if baked := [each for each in refilled if draft.refills[each].is_evaluated]:
            with unmerged(baked), evaluated_anyway(baked) as depsgraph:
                for target in baked:
                    apply_modifiers(target, depsgraph)
        for target in matched if self._is_complete else ():
            if target in draft.modelled and target in self._written and target.type == "MESH":
                self._show_as_written(target)
        with unparented(set(self._objects.values())):
            if self._is_complete:
                finish_scene(self._stored, self._manifest, draft)
            for spec, record in pairs:
                self._update_record(self._objects[record.number], record, spec)
            yield

    def _show_as_written(self, target: Object) -> None:
        """Give a mesh of the user's the projection that its brushes got, and hide a new trigger."""
        draft = self._draft

        def size_of(material: Material | None) -> tuple[int, int]:
            return draft.context.size_of(texture_for(material, draft))

        if draft.modelled[target] and target not in self._members.objects:
            target.hide_render = True
        game, scale = draft.context.game, draft.options.scale
        if align_to_world(target, game, scale, size_of, finds_defaults=True):
            with evaluated_anyway([target]) as depsgraph:
                digest = mesh_digest(target, depsgraph)
            self._written[target] = self._written[target]._replace(digest=digest)

    def _update_record(self, target: Object, record: ObjectRecord, spec: ObjectSpec) -> None:
        """Bring an object's record up to date, so that the reload leaves what was written alone."""
        draft, new = self._draft, spec.record.state
        is_new = record.number >= self._first_new
        written = self._written.get(target)
        digest = written.digest if written else ""
        edits = self._edits.get(record.number)
        if is_new:
            self._manifest.records.append(record)
            self._stored.tag(target, record.number)
            record.state = record.state._replace(collection=new.collection, label=new.label)
        elif edits and edits.is_relinked and _containers_of(record.state) != _containers_of(new):
            record.state = record.state._replace(collection=new.collection)
        if target.data and target.data.users > 1 and not digest:
            has_new_light = target.type == "LIGHT" and "energy" in _written_point(record.state, new)
            has_new_light = has_new_light and not spec.record.shares
            if has_new_light or (is_new and (spec.geometry or isinstance(target.data, Light))):
                target.data = target.data.copy()
                if is_new:
                    draft.note(target, "has data of its own now, as each entity has")
        if written and digest:
            matrix = editor_matrix(target) if written.matrix is None else written.matrix
            _keep_geometry(record, spec, matrix)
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
    for collection, path in draft.collections.items():
        old, new = read_tag(collection)[1], path_to_text(path)
        manifest.collections[old] = manifest.collections[old]._replace(name=collection.name)
        if new not in manifest.collections:
            _move_collection(stored, manifest, old, new)


def _move_collection(stored: StoredMap, manifest: Manifest, old: str, new: str) -> None:
    """Change a collection's path from `old` to `new`, and the paths of everything inside it."""
    for path, collections in stored.tagged(bpy.data.collections).items():
        if f"{path}/".startswith(f"{old}/") and path in manifest.collections:
            moved = new + path.removeprefix(old)
            manifest.collections[moved] = manifest.collections.pop(path)
            for collection in collections:
                stored.tag(collection, moved)
    for record in manifest.records:
        path = record.state.collection
        if f"{path}/".startswith(f"{old}/"):
            record.state = record.state._replace(collection=new + path.removeprefix(old))


def _containers(path: GroupPath) -> list[GroupId]:
    """List the level editor's layers and groups in a path, except the default layer."""
    return [each for each in path if each.is_from_editor and each.key]


def _containers_of(state: MapState) -> list[GroupId]:
    return _containers(path_from_text(state.collection))


def _record_for(added: Written, specs: list[ObjectSpec]) -> ObjectRecord | None:
    """Make a record for a new object. Returns None if it does not match one of `specs`."""
    if added.template:
        return replace(added.template, primitives=b"", shares=False, conflict_base={})
    fitting = _fitting_specs(added, [each for each in specs if not each.node.collision])
    if not fitting:
        return None
    state = fitting[0].record.state
    return ObjectRecord(state._replace(pairs=(), settings={}, model=model_of(added.target)), 0)


def _fitting_specs(added: Written, specs: list[ObjectSpec]) -> list[ObjectSpec]:
    """Return those of an entity's `specs` that the new object can stand for."""
    kind = added.target.type
    if kind == "LIGHT":
        return [each for each in specs if isinstance(each.node.content, Lamp)]
    is_prop = kind == "MESH" and not added.digest
    if kind == "EMPTY" or is_prop:
        return [each for each in specs if each.node.role.part in (Part.EMPTY, Part.MODEL)]
    if kind not in ("MESH", "CURVE") or not added.digest:
        return []
    content = Mesh if kind == "MESH" else Curve
    alike = [each for each in specs if isinstance(each.node.content, content)]
    main = [each for each in alike if each.node.role in (Role(Part.MESH), Role(Part.PATH))] or alike
    return main if len(main) == 1 else []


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

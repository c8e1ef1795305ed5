"""Merges the map's changes into each existing object, and removes the obsolete objects."""

from collections import Counter
from collections.abc import Callable, Container, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict, replace
from functools import partial
from typing import Any, NamedTuple

import bpy
from bpy.types import ID, Object

from ...core.level.level import Level
from ...core.reload.baseline import map_pose
from ...core.reload.conflicts import DELETED, KEY_PREFIX, SHAPE, Merge, Preference, is_same
from ...core.reload.diff import ObjectEdits
from ...core.reload.entity_data import EntityKeys
from ...core.reload.manifest import Manifest, ObjectRecord
from ..importer.collections import SET_ASIDE, MapCollections
from ..importer.meshes import MeshData
from ..importer.models import BOX, ModelCollections
from ..importer.object_settings import (
    DEFAULT_SETTINGS,
    has_setting,
    has_value,
    owner_of,
    write_setting,
)
from ..importer.object_specs import ObjectSpec
from ..importer.objects import refresh_matrix
from ..materials.edits import OWN
from ..removal import remove_blocks
from ..rna import animated_paths, name_stem
from ..stored import TAG
from .geometry_update import GeometryUpdater, has_same_geometry
from .paint_transfer import PaintTransfer, Refill
from .poses import ParentedObjects, merge_pose, rescale
from .report import ReloadReport
from .scene_reader import Depth, SceneReader
from .slots import own_materials


def _remove_or_set_aside(
    gone: Sequence[tuple[ObjectEdits, Object]],
    geometry: GeometryUpdater,
    transfer: PaintTransfer,
    collections: MapCollections,
) -> list[tuple[ObjectRecord, Object]]:
    """Remove the objects that the map no longer has, but set aside those that are edited or in use.

    Returns the objects that were set aside, with their records.
    """
    kept = {
        target
        for edits, target in gone
        if edits.record.conflict_base
        or edits.record.has_own_geometry
        or edits.is_worked_on
        or geometry.is_reshaped(target, edits)
        # Keep a painted object only if its paint cannot follow its brushes into other objects.
        or (edits.is_painted and not transfer.has_successors(edits.record))
    }
    idle = [target for _, target in gone if target not in kept]
    for target in idle:
        collections.unlink(target)
    kept |= _in_use(idle)
    for edits, target in gone:
        if transfer.has_successors(edits.record) and target not in kept:
            transfer.collect(target, edits, None)
            geometry.displaced += own_materials(target, edits)
        elif target in kept and edits.record.slots and not geometry.is_reshaped(target, edits):
            transfer.collect(target, edits, None, stays=True)

    unwanted = [target for target in idle if target not in kept]
    users = Counter(target.data for target in unwanted if target.data)
    data = [each for each, count in users.items() if each.users == count]
    aside = [(edits.record, target) for edits, target in gone if target in kept]
    for _, target in aside:
        collections.move(target, SET_ASIDE)
    remove_blocks([*unwanted, *data])
    return aside


def set_copy_aside(target: Object, collections: MapCollections) -> Object:
    """Put a copy of an object in Set Aside. Later reloads leave the copy alone."""
    copy = target.copy()
    copy.name = f"{target.name} (mine)"
    if target.data and not target.data.library:
        copy.data = target.data.copy()
        copy.data.name = copy.name
    copy.pop(TAG, None)
    collections.collection(SET_ASIDE).objects.link(copy)
    return copy


def _in_use(unlinked: list[Object]) -> set[Object]:
    """Find the objects that a child, constraint, driver, marker or anything else refers to."""
    if not unlinked:
        return set()
    # The import itself sets the scene's camera, so that reference is not the user's work.
    candidates = set(unlinked)
    cameras = {scene: scene.camera for scene in bpy.data.scenes if scene.camera in candidates}
    for scene in cameras:
        scene.camera = None
    for layer in (layer for scene in bpy.data.scenes for layer in scene.view_layers):
        # Reading the active object makes a view layer drop its references to unlinked objects.
        _ = layer.objects.active
    users = bpy.data.user_map(subset=unlinked)
    for scene, camera in cameras.items():
        scene.camera = camera
    return {each for each in unlinked if users.get(each)}


class ObjectUpdater:
    """Merges one object's geometry, transform, keys, settings, model, name and collection."""

    def __init__(
        self,
        geometry: GeometryUpdater,
        models: ModelCollections,
        keys: EntityKeys,
        collections: MapCollections,
    ) -> None:
        self._geometry, self._models = geometry, models
        self._keys, self._collections = keys, collections

    def update(
        self,
        target: Object,
        old: ObjectRecord,
        spec: ObjectSpec,
        edits: ObjectEdits | None,
        merge: Merge,
        refill: Refill | None,
    ) -> None:
        """Merge an object, and record the result in `spec.record`.

        `edits` is None if the map has not changed the object.
        """
        new = spec.record
        if refill and edits:
            self._geometry.refill(target, edits, spec, refill, merge)
        elif spec.geometry:
            self._geometry.update(target, old, spec, edits, merge)
        if old.is_aside:
            self._collections.move(target, spec.node.group)
            merge.has_updated = True
        if edits is None or (old.state == new.state and not (old.conflict_base or merge.written)):
            return
        if not spec.geometry:
            merge_pose(target, map_pose(old.state), map_pose(new.state), edits.state.pose, merge)
        self._update_keys(target, edits, new, merge)
        self._update_settings(target, edits, new, merge)
        self._update_model(target, edits, spec, merge)
        self._update_name_and_collection(target, edits, spec, merge)

    def _update_name_and_collection(
        self, target: Object, edits: ObjectEdits, spec: ObjectSpec, merge: Merge
    ) -> None:
        old, new, name = edits.record, spec.record, spec.node.name

        def takes(which: str, before: str, after: str, is_edited: Callable[[str], bool]) -> bool:
            # An object's name and collection also depend on textures and on other entities. If its
            # own keys are unchanged, keep the user's choice without reporting a conflict.
            is_same_entity = old.state.pairs == new.state.pairs and which not in old.conflict_base
            if before != after and is_same_entity and is_edited(before):
                return False
            return merge.takes_unless(which, before, after, is_edited)

        def is_elsewhere(base: str) -> bool:
            return {base, new.state.collection}.isdisjoint(edits.state.collections)

        labels = old.state.label, new.state.label
        # A mesh that the user made keeps the name that they gave it.
        is_named = old.has_own_geometry and name_stem(old.name) != old.state.label
        if not is_named and takes(
            "name", *labels, lambda _: edits.is_renamed and edits.state.name != name
        ):
            target.name = name
            new.name = target.name
            if target.data and target.data.name == old.name and not target.data.library:
                target.data.name = name
        paths = old.state.collection, new.state.collection
        if not old.is_aside and takes("collection", *paths, is_elsewhere):
            self._collections.move(target, spec.node.group)

    def _update_model(
        self, target: Object, edits: ObjectEdits, spec: ObjectSpec, merge: Merge
    ) -> None:
        before, after = edits.record.state.model, spec.record.state.model
        current = edits.state.model
        if target.type != "EMPTY":
            return
        if before.startswith(OWN) and target.instance_type == "COLLECTION" and not current:
            # The user deleted the instanced collection, which is not an edit of this object.
            current = before
        # A placeholder box never conflicts with a model that the user has chosen.
        is_stand_in = after.startswith(BOX) and current not in ("", before)
        if not is_stand_in and merge.takes("model", before, after, current):
            self._models.show(target, spec.node)

    def _update_keys(
        self, target: Object, edits: ObjectEdits, new: ObjectRecord, merge: Merge
    ) -> None:
        old = edits.record
        before, after = (self._keys.properties(record.state.pairs) for record in (old, new))
        conflicts = (name for name in old.conflict_base if name.startswith(KEY_PREFIX))
        for key in dict.fromkeys([*before, *after, *(n[len(KEY_PREFIX) :] for n in conflicts)]):
            current = edits.keys.get(key, before.get(key))
            if merge.takes(KEY_PREFIX + key, before.get(key), after.get(key), current):
                # Delete a non-string property first, or Blender converts the new value to its type.
                if key not in after or not isinstance(target.get(key), str):
                    target.pop(key, None)
                if key in after:
                    target[key] = after[key]
                target.update_tag()

    def _update_settings(
        self, target: Object, edits: ObjectEdits, new: ObjectRecord, merge: Merge
    ) -> None:
        old = edits.record
        before, after = old.state.settings, new.state.settings
        dropped = {k: v for k, v in DEFAULT_SETTINGS.items() if k in before and k not in after}
        for name, value in {**dropped, **after}.items():
            # Look up the data-block each time: changing a light's type changes its attributes.
            owner = owner_of(target, name)
            base = before.get(name, DEFAULT_SETTINGS.get(name))
            if owner.library or not has_setting(owner, name) or has_value(owner, name, value):
                continue
            is_shared = owner != target and not (old.shares or self._geometry.is_own(owner))
            is_edited = partial(_is_setting_edited, edits, owner, name, is_shared=is_shared)
            if merge.takes_unless(name, base, value, is_edited):
                if is_shared:
                    copy: Any = owner.copy()
                    owner = target.data = copy
                write_setting(owner, name, value)
                if name in animated_paths(owner) and not after.get("flicker"):
                    merge.hidden.append(name)
                if name in ("delta_location", "travel"):
                    refresh_matrix(target)


def _is_setting_edited(
    edits: ObjectEdits, owner: ID, name: str, base: object, *, is_shared: bool
) -> bool:
    """Whether the user has changed a setting from `base`, or shared the data-block that has it."""
    if name == "delta_location":
        # Read the live value, which this reload may have changed. A door's keyframes are no edit.
        return "travel" not in edits.record.state.settings and not has_value(owner, name, base)
    if name == "flicker" and not base:
        return is_shared or "energy" in animated_paths(owner)
    current = edits.state.settings.get(name)
    return is_shared or (base is not None and current is not None and not current.equals(base))


class Decision(NamedTuple):
    """Which side wins conflicts, and for which objects."""

    preference: Preference = Preference.UNDECIDED
    only: str = ""  # The name of the one object whose conflicts to settle, or empty for all.

    def preference_for(self, name: str) -> Preference:
        return self.preference if self.only in ("", name) else Preference.UNDECIDED


class Matches(NamedTuple):
    """How a new level's objects correspond to those in the scene.

    An ordinary reload sets only `records`. The other fields are for the reload after Write Back.
    """

    # For each `ObjectSpec` of the new level, its old record, or None if the object is new.
    records: Sequence[ObjectRecord | None] = ()
    # The names of the properties that have just been written to the map, by record number.
    written: Mapping[int, Container[str]] = {}
    refills: Mapping[int, Refill] = {}  # The meshes to rebuild from the map, by record number.
    # Objects that the user made, now replaced by objects imported from the map.
    superseded: Sequence[Object] = ()
    # True if the map's text came from Write Back and not the level editor, so nothing conflicts.
    is_own_write: bool = False
    # Makes the context manager inside which `ImportTransaction.commit` changes the scene.
    committing: Callable[[], AbstractContextManager[None]] = nullcontext


class Reconciler:
    """Finds the user's edits on a map's existing objects, then updates or removes each object."""

    def __init__(
        self,
        level: Level,
        manifest: Manifest,
        kept: Sequence[tuple[ObjectSpec, ObjectRecord]],
        objects: dict[int, Object],
        collections: MapCollections,
        report: ReloadReport,
    ) -> None:
        """`kept` pairs new specs with their old records. `objects` is by record number."""
        self._level, self._manifest, self._objects = level, manifest, objects
        self._kept, self._collections, self._report = kept, collections, report
        self._edits: Mapping[int, ObjectEdits] = {}
        before, after = manifest.options, asdict(level.options)
        self._has_new_options = not all(is_same(before.get(k), v) for k, v in after.items())
        self._parented = ParentedObjects(objects.values())

    def apply_scale(self) -> None:
        """Rescale the records and their objects if the `scale` import option has changed."""
        records, options = self._manifest.records, self._level.options
        scale = self._manifest.options.get("scale", options.scale)
        if not is_same(options.scale / scale, 1):
            done: set[ID] = set()
            for record in records:
                rescale(self._objects.get(record.number), record, options.scale / scale, done)

    def find_edits(self, reader: SceneReader, matches: Matches) -> None:
        """Find the user's edits, but only on the objects that the map has changed or removed."""
        depths = {r.number: Depth.EVERYTHING for r in self._manifest.records if not r.is_aside}
        for spec, old in self._kept:
            depths.pop(old.number, None)
            if old.number in matches.refills or not has_same_geometry(old, spec.record):
                depths[old.number] = Depth.PAINT
            elif old.state != spec.record.state or matches.written.get(old.number):
                depths[old.number] = Depth.OBJECT
        self._edits = reader.compare(self._manifest, self._objects, depths).objects

    def update(
        self, updater: ObjectUpdater, decision: Decision, matches: Matches, outdated: Container[int]
    ) -> list[ObjectSpec]:
        """Update each object that the map still has. Returns the specs that need a new object.

        `outdated` has the record numbers of objects whose faces the user has moved to other meshes,
        and which the map has since moved or reshaped.
        """
        returning = []
        for spec, old in self._kept:
            new, target = spec.record, self._objects.get(old.number)
            new.number, new.name = old.number, old.name
            edits, refill = self._edits.get(old.number), matches.refills.get(old.number)
            name = target.name if target else old.name
            preference = decision.preference_for(name)
            are_only_options_new = self._has_new_options and old.checksum == new.checksum
            merge = Merge(
                old.conflict_base,
                preference,
                partial(self.copy_aside, target),
                keeps_users=matches.is_own_write or are_only_options_new,
                written=matches.written.get(old.number, ()),
            )
            if target is None:
                # The user may have joined this mesh to another, so Write Back needs its baseline.
                if isinstance(spec.geometry, MeshData):
                    new.baseline = spec.geometry.arrays.to_bytes()
                before, after = _summary(old), _summary(new)
                if old.number in outdated and old.checksum != new.checksum:
                    before.append(old.state.shape)  # Force a conflict by making the lists differ.
                if old.is_aside or merge.takes_unless(DELETED, before, after, lambda _: True):
                    returning.append(spec)
            elif preference is Preference.MAP and edits and _needs_replacing(edits, new, merge):
                merge.winners[SHAPE] = Preference.MAP
                self._collections.move(target, SET_ASIDE)
                del target[TAG]
                returning.append(spec)
            else:
                updater.update(target, old, spec, edits, merge, refill)
                self._report.updated += merge.has_updated
            new.conflict_base = merge.conflict_base
            if (merge.winners or merge.hidden) and not matches.is_own_write:
                self._report.note_conflicts(new, name, merge)
        self._parented.count_moves_once()
        return returning

    def retire(self, geometry: GeometryUpdater, transfer: PaintTransfer) -> list[ObjectRecord]:
        """Remove the objects that the map no longer has. Returns the records now in Set Aside."""
        continued = {old.number for _, old in self._kept}
        gone = self._objects.keys() - continued
        left = [record for record in self._manifest.records if record.number in gone]
        numbers = [record.number for record in left if not record.is_aside]
        dropped = [(self._edits[n], self._objects[n]) for n in numbers]
        # An object in no collection was deleted by the user, and survives only through a reference.
        dropped = [(edits, target) for edits, target in dropped if edits.state.collections]
        aside = _remove_or_set_aside(dropped, geometry, transfer, self._collections)
        self._report.removed, self._report.set_aside = len(dropped) - len(aside), len(aside)
        records = [record for record in left if record.is_aside]
        for record, target in aside:
            records.append(replace(record, is_aside=True, line=0, primitives=b""))
            message = f'"{target.name}" is gone from the map: set aside, as you worked on it'
            self._report.note(message, records[-1])
        return records

    def copy_aside(self, target: Object | None) -> None:
        if target:
            set_copy_aside(target, self._collections)
            self._report.set_aside += 1


def _needs_replacing(edits: ObjectEdits, new: ObjectRecord, merge: Merge) -> bool:
    """Whether the map has a new shape for an object that the user converted to another type."""
    return edits.is_converted and merge.base(SHAPE, edits.record.state.shape) != new.state.shape


def _summary(record: ObjectRecord) -> list[object]:
    """Return the values that show whether an object was edited in the map file."""
    return [record.state.pairs, record.state.centre, record.state.points, record.state.reach]

"""Merges the map's changes into each existing object, and removes those that the map dropped."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import NamedTuple

from bpy.types import ID, Object

from ...core.level.level import Level
from ...core.reload.diff import ObjectEdits, WrittenEdits
from ...core.reload.manifest import Manifest, ObjectRecord
from ...core.reload.merging import DELETED, SHAPE, Merge, Preference, is_same
from ..importer.collections import SET_ASIDE, MapCollections
from ..importer.object_specs import ObjectSpec
from ..stored import TAG
from .changes import ReloadReport
from .families import ParentedObjects
from .geometry import GeometryUpdater, has_same_geometry
from .retiring import _remove_or_set_aside, _set_copy_aside
from .snapshots import Depth, SceneReader
from .transfer import PaintTransfer
from .transforms import rescale
from .updating import ObjectUpdater

# The pass over all of a map's objects.


class Decision(NamedTuple):
    """How conflicts are to be settled."""

    preference: Preference = Preference.UNDECIDED
    only: str = ""  # The name of the only object to settle, or empty for all.


class Reconciler:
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
        """Bring the records and their objects to the level's scale, if that option has changed."""
        records, options = self._manifest.records, self._level.options
        scale = self._manifest.options.get("scale", options.scale)
        if not is_same(options.scale / scale, 1):
            done: set[ID] = set()
            for record in records:
                rescale(self._objects.get(record.number), record, options.scale / scale, done)

    def find_edits(self, reader: SceneReader) -> None:
        """Compare the objects that the map has changed or dropped. The others need no update."""
        depths = {r.number: Depth.EVERYTHING for r in self._manifest.records if not r.is_aside}
        for spec, old in self._kept:
            depths.pop(old.number, None)
            if not has_same_geometry(old, spec.record):
                depths[old.number] = Depth.PAINT
            elif old.state != spec.record.state:
                depths[old.number] = Depth.OBJECT
        self._edits = reader.compare(self._manifest, self._objects, depths).objects

    def update(
        self, updater: ObjectUpdater, decision: Decision, written: Mapping[int, WrittenEdits]
    ) -> list[ObjectSpec]:
        """Update each object that the map still has. Returns the specs that need a new object."""
        returning = []
        for spec, old in self._kept:
            new, target = spec.record, self._objects.get(old.number)
            new.number, new.name = old.number, old.name
            edits, just_written = (
                self._edits.get(old.number),
                written.get(old.number, WrittenEdits()),
            )
            name = target.name if target else old.name
            is_chosen = decision.only in ("", name)
            preference = decision.preference if is_chosen else Preference.UNDECIDED
            merge = Merge(
                old.conflict_base,
                preference,
                partial(self._copy_aside, target),
                by_options=self._has_new_options and old.checksum == new.checksum,
                written=just_written.properties,
            )
            if target is None:
                summaries = _summary(old), _summary(new)
                if old.is_aside or merge.takes_unless(DELETED, *summaries, lambda _: True):
                    returning.append(spec)
            elif preference is Preference.MAP and edits and _needs_replacing(edits, new, merge):
                merge.winners[SHAPE] = Preference.MAP
                self._collections.move(target, SET_ASIDE)
                del target[TAG]
                returning.append(spec)
            else:
                edits = edits and edits.without_paint(just_written.corners)
                updater.update(target, old, spec, edits, merge)
                self._report.updated += merge.has_updated
            new.conflict_base = merge.conflict_base
            if merge.winners or merge.hidden:
                self._report.note_conflicts(new, name, merge)
        self._parented.count_moves_once()
        return returning

    def retire(self, geometry: GeometryUpdater, transfer: PaintTransfer) -> list[ObjectRecord]:
        """Remove the objects that the map has dropped. Returns the records of those set aside."""
        continued = {old.number for _, old in self._kept}
        gone = self._objects.keys() - continued
        left = [record for record in self._manifest.records if record.number in gone]
        numbers = [record.number for record in left if not record.is_aside]
        dropped = [(self._edits[n], self._objects[n]) for n in numbers]
        # An object in no collection was deleted by the user, though something still refers to it.
        dropped = [(edits, target) for edits, target in dropped if edits.state.collections]
        aside = _remove_or_set_aside(dropped, geometry, transfer, self._collections)
        self._report.removed, self._report.set_aside = len(dropped) - len(aside), len(aside)
        records = [record for record in left if record.is_aside]
        for record, target in aside:
            records.append(replace(record, is_aside=True, line=0, primitives=b""))
            message = f'"{target.name}" is gone from the map: set aside, as you worked on it'
            self._report.note(message, records[-1])
        return records

    def _copy_aside(self, target: Object | None) -> None:
        if target:
            _set_copy_aside(target, self._collections)
            self._report.set_aside += 1


def _needs_replacing(edits: ObjectEdits, new: ObjectRecord, merge: Merge) -> bool:
    """Whether the map has a new shape for an object that the user converted to another type."""
    return edits.is_converted and merge.base(SHAPE, edits.record.state.shape) != new.state.shape


def _summary(record: ObjectRecord) -> list[object]:
    """List what the map's author can change about an object, to tell whether they have."""
    return [record.state.pairs, record.state.centre, record.state.points, record.state.reach]

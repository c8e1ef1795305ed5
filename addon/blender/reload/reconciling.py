"""Decides, object by object, what a reload does about those that the map made before."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from ...core.level.level import Level
from ...core.options import EARLIER_OPTIONS
from ...core.reload.manifest import Manifest, ObjectRecord
from ...core.reload.merging import Merge, Preference, is_same
from ..importer.collections import SET_ASIDE, MapCollections
from ..importer.specs import ObjectSpec
from ..stored import TAG
from .changes import DELETED, Changes
from .edits import EditFinder
from .families import Families
from .geometry import SHAPE, GeometryUpdater
from .migration import stored_scale, upgrade
from .retiring import retire, set_copy_aside
from .shapes import can_fill
from .transfer import DetailTransfer
from .transforms import rescale
from .updating import ObjectUpdater

Kept = Sequence[tuple[ObjectSpec, ObjectRecord]]


class Decision(NamedTuple):
    """How conflicts are to be settled."""

    preference: Preference = Preference.UNDECIDED
    only: str = ""  # The name of the one object that this is about. Empty for all.


class Reconciler:
    def __init__(
        self,
        level: Level,
        manifest: Manifest,
        objects: dict[int, Any],
        collections: MapCollections,
        changes: Changes,
    ) -> None:
        """`objects` has those that still exist, by their record's number."""
        self._level, self._manifest, self._objects = level, manifest, objects
        self._collections, self._changes = collections, changes
        self._has_new_options = False
        self._families = Families(objects.values())

    def bring_up_to_date(self, kept: Kept, *, is_same_file: bool) -> None:
        """Take the records to today's format, and them and their objects to today's scale."""
        records, options, before = (
            self._manifest.records,
            self._level.options,
            self._manifest.options,
        )
        if before is None:
            # If the file is the same, whatever differs is the options' doing.
            self._has_new_options, scale = is_same_file, stored_scale(records, options.scale)
            specs = {old.number: spec for spec, old in kept}
            for record in (record for record in records if record.number in self._objects):
                upgrade(record, self._objects[record.number], specs.get(record.number), scale)
        else:
            self._has_new_options = not all(
                is_same(v, getattr(options, k)) for k, v in {**EARLIER_OPTIONS, **before}.items()
            )
            scale = before["scale"]
        if not is_same(options.scale / scale, 1):
            done: set[Any] = set()
            for record in records:
                rescale(self._objects.get(record.number), record, options.scale / scale, done)

    def update(self, kept: Kept, updater: ObjectUpdater, decision: Decision) -> list[ObjectSpec]:
        """Returns the specs that need their object made anew."""
        returning = []
        for spec, old in kept:
            new, target = spec.record, self._objects.get(old.number)
            new.number, new.name = old.number, old.name
            name = target.name if target else old.name
            preference = (
                decision.preference if decision.only in ("", name) else Preference.UNDECIDED
            )
            merge = Merge(
                old.conflict_base,
                preference,
                partial(self._copy_aside, target),
                by_options=self._has_new_options and old.checksum in (None, new.checksum),
            )
            if target is None:
                summaries = _summary(old), _summary(new)
                if old.is_aside or merge.takes_unless(DELETED, *summaries, lambda _: True):
                    returning.append(spec)
            elif preference is Preference.MAP and _needs_replacing(target, old, new, merge):
                merge.disputed[SHAPE] = Preference.MAP
                self._collections.move(target, SET_ASIDE)
                del target[TAG]
                returning.append(spec)
            else:
                updater.update(target, old, spec, merge)
                self._changes.updated += merge.has_written
            new.conflict_base = merge.conflict_base
            if merge.disputed or merge.hidden:
                self._changes.note_disputes(
                    new, name, merge, was_asked=preference is Preference.USER
                )
        self._families.count_moves_once()
        return returning

    def retire(
        self, kept: Kept, geometry: GeometryUpdater, transfer: DetailTransfer, edits: EditFinder
    ) -> list[ObjectRecord]:
        """Remove the objects that the map no longer has. Returns the records of those aside."""
        continued = {old.number for _, old in kept}
        left = [
            r
            for r in self._manifest.records
            if r.number not in continued and r.number in self._objects
        ]
        dropped = [(r, self._objects[r.number]) for r in left if not r.is_aside]
        # One that is in no collection was deleted by the user, and something still holds on to it.
        dropped = [
            (record, target) for record, target in dropped if self._collections.homes(target)
        ]
        aside = retire(dropped, geometry, transfer, edits, self._collections)
        self._changes.removed, self._changes.set_aside = len(dropped) - len(aside), len(aside)
        records = [record for record in left if record.is_aside]
        for record, target in aside:
            records.append(replace(record, is_aside=True, line=0, primitives=b""))
            message = f'"{target.name}" is gone from the map: set aside, as you worked on it'
            self._changes.note(message, records[-1])
        return records

    def _copy_aside(self, target: Any) -> None:
        if target:
            set_copy_aside(target, self._collections)
            self._changes.set_aside += 1


def _needs_replacing(target: Any, old: ObjectRecord, new: ObjectRecord, merge: Merge) -> bool:
    """Whether the map has a new shape for an object that the user converted to another type."""
    return merge.base(SHAPE, old.state.shape) != new.state.shape and not can_fill(target, old)


def _summary(record: ObjectRecord) -> list[Any]:
    """What the map's author can change about an object."""
    return [record.state.pairs, record.state.centre, record.state.points, record.state.reach]

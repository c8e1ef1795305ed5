"""Brings a map's collection to the state of a level. An import does so from nothing."""

from collections.abc import Generator
from dataclasses import dataclass, field, replace
from typing import Any

import bpy

from ...core.level.level import Level
from ...core.level.nodes import Camera
from ...core.problems import Problem, ProblemKind
from ...core.reload.manifest import Manifest, ObjectRecord, encode
from ...core.reload.matching import match
from ...core.reload.merging import Merge
from ..importer.collections import SET_ASIDE, MapCollections
from ..importer.entity_keys import EntityKeys
from ..importer.materials import LevelMaterials
from ..importer.models import ModelCollections
from ..importer.objects import OBJECTS_PER_STEP, ObjectBuilder
from ..importer.specs import ObjectSpec, object_spec
from ..materials.library import remove_materials
from ..stored import StoredMap
from .members import Members, claim_members
from .updating import SHAPE, Updater

_DELETED = "deleted"


@dataclass(slots=True)
class Changes:
    """What became of a map's objects."""

    added: int = 0
    updated: int = 0
    removed: int = 0
    set_aside: int = 0
    conflicts: int = 0  # Objects on which the user's change has stayed against the map's.
    notes: list[Problem] = field(default_factory=list)

    def describe(self) -> str:
        counts = {
            "added": self.added,
            "updated": self.updated,
            "removed": self.removed,
            "set aside": self.set_aside,
            "kept as you changed them": self.conflicts,
        }
        return ", ".join(f"{n} {what}" for what, n in counts.items() if n) or "no object changed"


class ImportTransaction:
    """`prepare` does the slow work and touches nothing that exists. `discard` undoes it."""

    def __init__(self, level: Level, manifest: Manifest) -> None:
        self.level, self._manifest = level, manifest
        self._materials, self._keys = LevelMaterials(level), EntityKeys()
        self._models = ModelCollections(self._materials, level.options)
        self._builder = ObjectBuilder(
            self._materials, self._models, self._keys, level.options.scale
        )
        self._kept: list[tuple[ObjectSpec, ObjectRecord]] = []
        self._new: list[tuple[ObjectSpec, Any]] = []
        self._specs: list[ObjectSpec] = []
        self.changes = Changes()

    def prepare(self) -> Generator[float, None, None]:
        """Now and then it pauses, to say what share is done."""
        nodes, specs = self.level.nodes, self._specs
        for count, node in enumerate(nodes):
            if count % (4 * OBJECTS_PER_STEP) == 0:
                yield 0.2 * count / len(nodes)
            specs.append(object_spec(node, self._materials, self._models, self.level.options))
        earlier = match(self._manifest.records, [each.record.state for each in specs])
        self._kept = [(each, old) for each, old in zip(specs, earlier, strict=True) if old]
        fresh = [each for each, old in zip(specs, earlier, strict=True) if not old]
        for share in self._builder.build(fresh, self._new):
            yield 0.2 + 0.8 * share

    def discard(self) -> None:
        self._builder.discard()
        remove_materials(self._materials.added)

    def commit(self, stored: StoredMap, scene: Any, *, prefer_map: bool) -> Members:
        manifest = self._manifest
        members = claim_members(stored, manifest)
        collections = MapCollections(stored, manifest.collections, members.collections)
        updater = Updater(
            members.objects.values(), self._materials, self._models, self._keys, collections
        )
        for spec in self._specs:
            collections.follow(spec.node.group)
        for spec, old in self._kept:
            merge = Merge(old.conflict_base, prefer_map=prefer_map)
            self._carry_on(members.objects.get(old.number), old, spec, merge, updater)
            self._note_conflicts(spec.record, members, merge, prefer_map)
        aside = self._retire(members, updater, collections)

        next_number = manifest.next_number + len(self._new)
        for number, (spec, added) in enumerate(self._new, manifest.next_number):
            spec.record.number = number
            stored.tag(added, number)
            collections.collection(spec.node.group).objects.link(added)
            if isinstance(spec.node.content, Camera) and scene.camera is None:
                scene.camera = added
        self.changes.added = len(self._new)
        # Linked last, the scene is brought up to date once and not for every object.
        if not stored.root.users:
            scene.collection.children.link(stored.root)

        records = [spec.record for spec in self._specs] + aside
        stored.values["record"] = encode(Manifest(records, collections.finish(), next_number))
        return members

    def clean_up(self) -> None:
        """Comes after every commit, since two transactions may count on one material."""
        self._materials.discard_unused({record.slots for record in self._manifest.records})

    def _carry_on(
        self, target: Any, old: ObjectRecord, spec: ObjectSpec, merge: Merge, updater: Updater
    ) -> None:
        new = spec.record
        new.number, new.name = old.number, old.name
        if target:
            updater.update(target, old, spec, merge)
            self.changes.updated += merge.has_written
        elif old.is_aside or merge.takes_unless(
            _DELETED, _summary(old), _summary(new), lambda _: True
        ):
            self._new.append((spec, self._builder.build_one(spec)))
        new.conflict_base = merge.conflict_base

    def _note_conflicts(
        self, record: ObjectRecord, members: Members, merge: Merge, is_lost: bool
    ) -> None:
        if not merge.conflicts:
            return
        target = members.objects.get(record.number)
        name = target.name if target else record.name
        geometry = "mesh" if record.slots else "curve"
        aspects = ", ".join(geometry if aspect == SHAPE else aspect for aspect in merge.conflicts)
        if _DELETED in merge.conflicts:
            outcome = "it is back" if is_lost else "it stays deleted"
            message = f'you deleted "{name}" and the map changed it: {outcome}'
        else:
            outcome = "took the map's" if is_lost else "kept yours"
            message = f'you and the map both changed "{name}" ({aspects}): {outcome}'
        self.changes.notes.append(
            Problem(record.line, message, record.state.centre, kind=ProblemKind.RELOAD)
        )
        self.changes.conflicts += not is_lost

    def _retire(
        self, members: Members, updater: Updater, collections: MapCollections
    ) -> list[ObjectRecord]:
        """Remove the objects that the map no longer has. Returns those that are set aside."""
        continued = {old.number for _, old in self._kept}
        gone = [
            (record, members.objects[record.number])
            for record in self._manifest.records
            if record.number not in continued and record.number in members.objects
        ]
        aside = [record for record, _ in gone if record.is_aside]
        gone = [(record, target) for record, target in gone if not record.is_aside]
        users = bpy.data.user_map(subset=[target for _, target in gone]) if gone else {}
        unwanted = []
        for record, target in gone:
            # A child, a constraint or a driver may point at it.
            is_needed = any(user.id_type not in ("COLLECTION", "SCENE") for user in users[target])
            if not collections.homes(target):
                continue  # The user has deleted it, and something still holds on to it.
            if is_needed or updater.is_worked_on(target, record):
                collections.move(target, SET_ASIDE)
                aside.append(replace(record, is_aside=True, line=0))
                message = f'"{target.name}" is gone from the map: set aside, as you worked on it'
                self.changes.notes.append(
                    Problem(0, message, record.state.centre, kind=ProblemKind.RELOAD)
                )
                self.changes.set_aside += 1
            else:
                unwanted.append(target)
        if unwanted:
            data = [target.data for target in unwanted if target.data and target.data.users == 1]
            bpy.data.batch_remove(unwanted + data)
        self.changes.removed = len(unwanted)
        return aside


def _summary(record: ObjectRecord) -> list[Any]:
    """What the map's author can change about an object."""
    return [record.state.pairs, record.state.centre, record.state.points, record.state.reach]

"""Brings one object up to date with its map, around whatever the user has done to it."""

from typing import Any

from ...core.reload.manifest import ObjectRecord
from ...core.reload.merging import Merge, is_same
from ..importer.collections import MapCollections
from ..importer.entity_keys import EntityKeys
from ..importer.models import BOX, ModelCollections, model_of
from ..importer.specs import ObjectSpec
from ..materials.edits import OWN
from ..rna import animated_paths
from .geometry import GeometryUpdater
from .transforms import Pose, merge_pose

KEY = "key "  # Before a key's name, as an aspect.


class ObjectUpdater:
    def __init__(
        self,
        geometry: GeometryUpdater,
        models: ModelCollections,
        keys: EntityKeys,
        collections: MapCollections,
    ) -> None:
        self._geometry, self._models = geometry, models
        self._keys, self._collections = keys, collections

    def update(self, target: Any, old: ObjectRecord, spec: ObjectSpec, merge: Merge) -> None:
        """Leaves in the spec's record what the object then has."""
        new = spec.record
        if spec.geometry:
            self._geometry.update(target, old, spec, merge)
        if old.is_aside:
            self._collections.move(target, spec.node.group)
            merge.has_written = True
        if old.state == new.state and not old.conflict_base:
            return
        if not spec.geometry:
            before, after = (Pose(s.location, s.rotation, s.scale) for s in (old.state, new.state))
            merge_pose(target, before, after, merge)
        self._update_keys(target, old, new, merge)
        self._update_settings(target, old, new, merge)
        self._update_model(target, old, spec, merge)

        collections, name = self._collections, spec.node.name
        if merge.takes_unless(
            "name", old.state.label, new.state.label, lambda _: target.name not in (old.name, name)
        ):
            target.name = name
            new.name = target.name
            if target.data and target.data.name == old.name and not target.data.library:
                target.data.name = name

        def is_elsewhere(base: str) -> bool:
            return not any(
                collections.is_in_place(target, at) for at in (base, new.state.collection)
            )

        paths = old.state.collection, new.state.collection
        if not old.is_aside and merge.takes_unless("collection", *paths, is_elsewhere):
            collections.move(target, spec.node.group)

    def _update_model(self, target: Any, old: ObjectRecord, spec: ObjectSpec, merge: Merge) -> None:
        before, after, current = old.state.model, spec.record.state.model, model_of(target)
        if before.startswith(OWN) and target.instance_type == "COLLECTION" and not current:
            current = before  # It is the collection that the user has deleted.
        # A box only stands in for a model, and so never disputes the user's.
        is_stand_in = after.startswith(BOX) and current not in ("", before)
        if not is_stand_in and merge.takes("model", before, after, current):
            self._models.show(target, spec.node)

    def _update_keys(self, target: Any, old: ObjectRecord, new: ObjectRecord, merge: Merge) -> None:
        before, after = (self._keys.properties(record.state.pairs) for record in (old, new))
        disputed = (
            aspect.removeprefix(KEY) for aspect in old.conflict_base if aspect.startswith(KEY)
        )
        for key in dict.fromkeys([*before, *after, *disputed]):
            if merge.takes(KEY + key, before.get(key), after.get(key), target.get(key)):
                # An assignment would have to fit the type of what the user has put there.
                if key not in after or not isinstance(target.get(key), str):
                    target.pop(key, None)
                if key in after:
                    target[key] = after[key]
                target.update_tag()

    def _update_settings(
        self, target: Any, old: ObjectRecord, new: ObjectRecord, merge: Merge
    ) -> None:
        for name, value in new.state.settings.items():
            # Looked up each time, since a light's type decides which attributes it has.
            owner = target.data or target
            if owner.library or not hasattr(owner, name) or has_value(owner, name, value):
                continue

            def is_tuned(base: Any, owner: Any = owner, name: str = name) -> bool:
                is_shared = owner != target and not self._geometry.is_own(owner)
                return is_shared or (base is not None and not has_value(owner, name, base))

            if merge.takes_unless(name, old.state.settings.get(name), value, is_tuned):
                if owner != target and not self._geometry.is_own(owner):
                    owner = target.data = owner.copy()
                setattr(owner, name, value)
                if name in animated_paths(owner):
                    merge.hidden.append(name)


def has_value(owner: Any, name: str, value: Any) -> bool:
    """Whether an attribute has a value, as far as Blender's limits let it."""
    if not hasattr(owner, name):
        return False
    current = getattr(owner, name)
    if isinstance(current, float) and not is_same(current, value):
        limits = owner.bl_rna.properties[name]
        value = min(max(value, limits.hard_min), limits.hard_max)
    return is_same(current[:] if isinstance(value, list | tuple) else current, value)

"""Brings one object up to date with its map, around whatever the user has done to it."""

from collections.abc import Callable
from typing import Any

from ...core.reload.anchors import map_pose
from ...core.reload.diff import ObjectEdits
from ...core.reload.entity_keys import EntityKeys
from ...core.reload.manifest import ObjectRecord
from ...core.reload.merging import KEY_PREFIX, Merge
from ..importer.collections import MapCollections
from ..importer.models import BOX, ModelCollections
from ..importer.object_settings import (
    USUAL_SETTINGS,
    has_setting,
    has_value,
    owner_of,
    write_setting,
)
from ..importer.object_specs import ObjectSpec
from ..importer.objects import refresh_matrix
from ..materials.edits import OWN
from ..rna import animated_paths
from .geometry import GeometryUpdater
from .transforms import merge_pose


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

    def update(
        self,
        target: Any,
        old: ObjectRecord,
        spec: ObjectSpec,
        edits: ObjectEdits | None,
        merge: Merge,
    ) -> None:
        """Leave in the spec's record what the object then has. Unchanged ones have no `edits`."""
        new = spec.record
        if spec.geometry:
            self._geometry.update(target, old, spec, edits, merge)
        if old.is_aside:
            self._collections.move(target, spec.node.group)
            merge.has_updated = True
        if edits is None or (old.state == new.state and not old.conflict_base):
            return
        if not spec.geometry:
            merge_pose(target, map_pose(old.state), map_pose(new.state), edits.state.pose, merge)
        self._update_keys(target, edits, new, merge)
        self._update_settings(target, edits, new, merge)
        self._update_model(target, edits, spec, merge)
        self._update_place(target, edits, spec, merge)

    def _update_place(
        self, target: Any, edits: ObjectEdits, spec: ObjectSpec, merge: Merge
    ) -> None:
        """Its name and its collection."""
        old, new, name = edits.record, spec.record, spec.node.name

        def takes(aspect: str, before: str, after: str, is_users: Callable[[str], bool]) -> bool:
            # Its textures and its neighbours have a say in both. That disputes nothing.
            is_same_entity = old.state.pairs == new.state.pairs and aspect not in old.conflict_base
            if before != after and is_same_entity and is_users(before):
                return False
            return merge.takes_unless(aspect, before, after, is_users)

        def is_elsewhere(base: str) -> bool:
            return {base, new.state.collection}.isdisjoint(edits.state.collections)

        labels = old.state.label, new.state.label
        if takes("name", *labels, lambda _: edits.is_renamed and edits.state.name != name):
            target.name = name
            new.name = target.name
            if target.data and target.data.name == old.name and not target.data.library:
                target.data.name = name
        paths = old.state.collection, new.state.collection
        if not old.is_aside and takes("collection", *paths, is_elsewhere):
            self._collections.move(target, spec.node.group)

    def _update_model(
        self, target: Any, edits: ObjectEdits, spec: ObjectSpec, merge: Merge
    ) -> None:
        before, after, current = (
            edits.record.state.model,
            spec.record.state.model,
            edits.state.model,
        )
        if before.startswith(OWN) and target.instance_type == "COLLECTION" and not current:
            current = before  # It is the collection that the user has deleted.
        # A box only stands in for a model, and so never disputes the user's.
        is_stand_in = after.startswith(BOX) and current not in ("", before)
        if not is_stand_in and merge.takes("model", before, after, current):
            self._models.show(target, spec.node)

    def _update_keys(
        self, target: Any, edits: ObjectEdits, new: ObjectRecord, merge: Merge
    ) -> None:
        old = edits.record
        before, after = (self._keys.properties(record.state.pairs) for record in (old, new))
        disputed = (
            aspect.removeprefix(KEY_PREFIX)
            for aspect in old.conflict_base
            if aspect.startswith(KEY_PREFIX)
        )
        for key in dict.fromkeys([*before, *after, *disputed]):
            current = edits.keys.get(key, before.get(key))
            if merge.takes(KEY_PREFIX + key, before.get(key), after.get(key), current):
                # An assignment would have to fit the type of what the user has put there.
                if key not in after or not isinstance(target.get(key), str):
                    target.pop(key, None)
                if key in after:
                    target[key] = after[key]
                target.update_tag()

    def _update_settings(
        self, target: Any, edits: ObjectEdits, new: ObjectRecord, merge: Merge
    ) -> None:
        old, current = edits.record, edits.state.settings
        before, after = old.state.settings, new.state.settings
        dropped = {name: value for name, value in USUAL_SETTINGS.items() if name in before}
        for name, value in ({k: v for k, v in dropped.items() if k not in after} | after).items():
            # Looked up each time, since a light's type decides which attributes it has.
            owner, base = owner_of(target, name), before.get(name, USUAL_SETTINGS.get(name))
            if owner.library or not has_setting(owner, name) or has_value(owner, name, value):
                continue
            is_shared = owner != target and not (old.shares or self._geometry.is_own(owner))

            def is_tuned(base: Any, owner: Any = owner, name: str = name) -> bool:
                if name == "flicker" and not base:
                    return "energy" in animated_paths(owner)
                if name == "delta_location":
                    # The map's keyframes may have set it, or a move may just have been added.
                    return "travel" not in before and not has_value(owner, name, base)
                return base is not None and name in current and not current[name].equals(base)

            if merge.takes_unless(name, base, value, lambda b, s=is_shared: s or is_tuned(b)):  # type: ignore[misc]
                if is_shared:
                    owner = target.data = owner.copy()
                write_setting(owner, name, value)
                if name in animated_paths(owner) and not after.get("flicker"):
                    merge.hidden.append(name)
                if name in ("delta_location", "travel"):
                    refresh_matrix(target)

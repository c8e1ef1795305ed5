"""The merge of one object's properties."""

from collections.abc import Callable
from functools import partial

from bpy.types import ID, Object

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
        target: Object,
        old: ObjectRecord,
        spec: ObjectSpec,
        edits: ObjectEdits | None,
        merge: Merge,
    ) -> None:
        """Merge an object, and record the result in `spec.record`.

        `edits` is None if the map has not changed the object.
        """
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
        self._update_name_and_collection(target, edits, spec, merge)

    def _update_name_and_collection(
        self, target: Object, edits: ObjectEdits, spec: ObjectSpec, merge: Merge
    ) -> None:
        old, new, name = edits.record, spec.record, spec.node.name

        def takes(which: str, before: str, after: str, is_edited: Callable[[str], bool]) -> bool:
            # Textures and neighbours also affect the name and the collection. While the entity's
            # keys are the same, the user's choice stays and is no conflict.
            is_same_entity = old.state.pairs == new.state.pairs and which not in old.conflict_base
            if before != after and is_same_entity and is_edited(before):
                return False
            return merge.takes_unless(which, before, after, is_edited)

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
        self, target: Object, edits: ObjectEdits, spec: ObjectSpec, merge: Merge
    ) -> None:
        before, after = edits.record.state.model, spec.record.state.model
        current = edits.state.model
        if before.startswith(OWN) and target.instance_type == "COLLECTION" and not current:
            # The user has deleted the instanced collection, which is no edit here.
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
                # Remove a value of another type first, or Blender would convert the string to that
                # type.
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
        dropped = {k: v for k, v in USUAL_SETTINGS.items() if k in before and k not in after}
        for name, value in (dropped | after).items():
            # The owner is looked up each time, since a light's type decides which attributes it
            # has.
            owner, base = owner_of(target, name), before.get(name, USUAL_SETTINGS.get(name))
            if owner.library or not has_setting(owner, name) or has_value(owner, name, value):
                continue
            is_shared = owner != target and not (old.shares or self._geometry.is_own(owner))
            is_edited = partial(_is_setting_edited, edits, owner, name, is_shared=is_shared)
            if merge.takes_unless(name, base, value, is_edited):
                if is_shared:
                    owner = target.data = owner.copy()
                write_setting(owner, name, value)
                if name in animated_paths(owner) and not after.get("flicker"):
                    merge.hidden.append(name)
                if name in ("delta_location", "travel"):
                    refresh_matrix(target)


def _is_setting_edited(
    edits: ObjectEdits, owner: ID, name: str, base: object, *, is_shared: bool
) -> bool:
    """Whether the user has changed a setting from `base`. Sharing its data counts as a change."""
    if name == "delta_location":
        # The map's keyframes may have set the delta, or a move may just have been added to it.
        return "travel" not in edits.record.state.settings and not has_value(owner, name, base)
    if name == "flicker" and not base:
        return is_shared or "energy" in animated_paths(owner)
    current = edits.state.settings.get(name)
    return is_shared or (base is not None and current is not None and not current.equals(base))

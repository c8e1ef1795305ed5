"""Brings one object up to date with its map, around whatever the user has done to it."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from ...core.level.nodes import Model
from ...core.reload.manifest import ObjectRecord
from ...core.reload.merging import Merge, is_same
from ..importer.collections import MapCollections
from ..importer.curves import is_curve_edited
from ..importer.entity_keys import EntityKeys
from ..importer.materials import LevelMaterials
from ..importer.meshes import MeshData, is_mesh_edited, renumber_faces
from ..importer.models import ModelCollections, model_of, show_model
from ..importer.objects import refresh_matrix
from ..importer.specs import ObjectSpec
from .slots import has_swapped_materials, update_slots

# Aspects, as the report and the manifest name them.
SHAPE, KEY = "shape", "key "

# Attributes that no map sets, and their values until a user does.
_UNTOUCHED = {"hide_render": False, "hide_viewport": False}
_UNTOUCHED_DATA: dict[str, dict[str, Any]] = {
    "LIGHT": {"diffuse_factor": 1, "specular_factor": 1, "volume_factor": 1},
    "CURVE": {"bevel_depth": 0, "extrude": 0, "bevel_object": None},
}


class Updater:
    def __init__(
        self,
        members: Iterable[Any],
        materials: LevelMaterials,
        models: ModelCollections,
        keys: EntityKeys,
        collections: MapCollections,
    ) -> None:
        self._members, self._materials, self._models = members, materials, models
        self._keys, self._collections = keys, collections

    def update(self, target: Any, old: ObjectRecord, spec: ObjectSpec, merge: Merge) -> None:
        """Leaves in the spec's record what the object then has."""
        new = spec.record
        new.name, new.written = old.name, old.written
        if spec.geometry:
            self._update_geometry(target, old, spec, merge)
        if old.is_aside:
            self._collections.move(target, spec.node.group)
            merge.has_written = True
        if old.state == new.state and not old.conflict_base:
            return
        self._update_placement(target, old, new, merge)
        self._update_keys(target, old, new, merge)
        self._update_settings(target, old, new, merge)
        if merge.takes("model", old.state.model, new.state.model, model_of(target)):
            model = spec.node.content
            show_model(target, self._models.collection(model) if isinstance(model, Model) else None)

        collections, name = self._collections, spec.node.name
        if merge.takes_unless(
            "name", old.state.label, new.state.label, lambda _: target.name not in (old.name, name)
        ):
            target.name = name
            new.name = target.name
            if target.data and target.data.name == old.name and not target.data.library:
                target.data.name = name
        if not old.is_aside and merge.takes_unless(
            "collection",
            old.state.collection,
            new.state.collection,
            lambda base: (
                not any(collections.is_in_place(target, at) for at in (base, new.state.collection))
            ),
        ):
            collections.move(target, spec.node.group)

    def is_worked_on(self, target: Any, record: ObjectRecord) -> bool:
        """Whether removing an object would lose something of the user's."""
        state, data = record.state, target.data
        keys = self._keys.properties(state.pairs)
        untouched = [
            (
                target,
                _UNTOUCHED
                | {"name": record.name, "location": state.location, "scale": state.scale},
            ),
            (data or target, state.settings | _UNTOUCHED_DATA.get(target.type, {})),
        ]
        return bool(
            record.conflict_base
            or target.modifiers
            or target.constraints
            or target.parent
            or target.animation_data
            or (data and (data.animation_data or set(data.keys()) - self._keys.taken))
            or not is_same(_rotation(target), state.rotation)
            or any(not _has(owner, *pair) for owner, pairs in untouched for pair in pairs.items())
            or set(target.keys()) - self._keys.taken - keys.keys()
            or any(target.get(key) != value for key, value in keys.items())
            or len(self._collections.homes(target)) > 1
            or not self._collections.is_in_place(target, state.collection)
            or (state.shape and self._is_edited(target, record, state.shape))
            or model_of(target) != state.model
            or has_swapped_materials(target, record.slots)
        )

    def _update_geometry(
        self, target: Any, old: ObjectRecord, spec: ObjectSpec, merge: Merge
    ) -> None:
        new, geometry = spec.record, spec.geometry
        assert geometry is not None
        is_taken = merge.takes_unless(
            SHAPE, old.state.shape, new.state.shape, lambda base: self._is_edited(target, old, base)
        )
        if is_taken and not _can_fill(target, old):
            merge.postpone(SHAPE, old.state.shape)
        elif is_taken:
            if self._is_shared(target.data) or target.data.library:
                target.data = target.data.copy()
            if target.data.shape_keys:
                target.shape_key_clear()
            if isinstance(geometry, MeshData):
                target.data.clear_geometry()
                new.slots = update_slots(target, old.slots, new.slots, self._materials, merge)
            else:
                target.data.splines.clear()
            new.written = geometry.fill(target.data)
            return

        if SHAPE in merge.conflict_base or (old.slots, old.sources) == (new.slots, new.sources):
            new.slots, new.sources = old.slots, old.sources
        elif _can_fill(target, old) and not (target.data.library or self._is_shared(target.data)):
            if old.slots != new.slots:
                new.slots = update_slots(target, old.slots, new.slots, self._materials, merge)
            if old.sources != new.sources:
                renumber_faces(target.data, old.sources, new.sources)

    def _update_placement(
        self, target: Any, old: ObjectRecord, new: ObjectRecord, merge: Merge
    ) -> None:
        before, after = old.state, new.state
        if SHAPE in merge.conflict_base:
            # The map's new pivot is that of its new geometry.
            merge.postpone("location", before.location)
            merge.postpone("rotation", before.rotation)
            return
        moves = merge.takes("location", before.location, after.location, target.location[:])
        turns = merge.takes("rotation", before.rotation, after.rotation, _rotation(target))
        if moves:
            target.location = after.location
        if turns:
            target.rotation_mode, target.rotation_euler = "XYZ", after.rotation
        if grows := merge.takes("scale", before.scale, after.scale, target.scale[:]):
            target.scale = after.scale
        if moves or turns or grows:
            refresh_matrix(target)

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
            if owner.library or not hasattr(owner, name) or _has(owner, name, value):
                continue

            def is_tuned(base: Any, owner: Any = owner, name: str = name) -> bool:
                return base is not None and not _has(owner, name, base)

            if merge.takes_unless(name, old.state.settings.get(name), value, is_tuned):
                setattr(owner, name, value)

    def _is_edited(self, target: Any, record: ObjectRecord, shape: str) -> bool:
        if not _can_fill(target, record) or target.data.library or self._is_shared(target.data):
            return True
        if target.type == "CURVE":
            return is_curve_edited(target.data, record.written)
        return bool(target.vertex_groups) or is_mesh_edited(target.data, shape, record.written)

    def _is_shared(self, data: Any) -> bool:
        """With another of the map's objects. A user's linked duplicates follow the map."""
        return bool(data.users > 1 and self._data_users[data] > 1)

    @cached_property
    def _data_users(self) -> Counter[Any]:
        return Counter(member.data for member in self._members)


def _can_fill(target: Any, record: ObjectRecord) -> bool:
    """False once the user has converted it to another type of object."""
    return bool(target.type == ("MESH" if record.slots else "CURVE"))


def _rotation(target: Any) -> Any:
    is_plain = target.rotation_mode == "XYZ"
    return (target.rotation_euler if is_plain else target.matrix_basis.to_euler())[:]


def _has(owner: Any, name: str, value: Any) -> bool:
    """Whether an attribute has a value, as far as Blender's limits let it."""
    if not hasattr(owner, name):
        return False
    current = getattr(owner, name)
    if isinstance(current, float):
        limits = owner.bl_rna.properties[name]
        value = min(max(value, limits.hard_min), limits.hard_max)
    return is_same(current[:] if isinstance(value, list | tuple) else current, value)

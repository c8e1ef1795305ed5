"""Tells whether the user has done anything at all to an object that the map has dropped."""

from typing import Any

from ...core.reload.anchors import anchor_of, is_near, rest_matrix
from ...core.reload.manifest import ObjectRecord
from ...core.reload.merging import is_same
from ..importer.collections import MapCollections
from ..importer.entity_keys import EntityKeys
from ..importer.lights import FLICKER, POWER
from ..importer.models import model_of
from ..importer.settings import has_value, owner_of
from ..rna import name_stem
from ..stored import COLLISION, TEXTURE_NAME
from .geometry import GeometryUpdater
from .layers import Palette
from .slots import has_other_slots, swapped_materials
from .transforms import matrix_of, pose_of
from .untouched import UntouchedObjects
from .user_layers import user_layers

_MARKS = {COLLISION, TEXTURE_NAME}


class EditFinder:
    def __init__(
        self, geometry: GeometryUpdater, keys: EntityKeys, collections: MapCollections
    ) -> None:
        self._geometry, self._keys, self._collections = geometry, keys, collections
        self._untouched = UntouchedObjects()
        self.made = self._untouched.made  # The caller removes them.

    def is_worked_on(self, target: Any, record: ObjectRecord, *, but_for_detail: bool) -> bool:
        """`but_for_detail` says that its mesh's detail goes on in other objects."""
        state, data = record.state, target.data
        keys = self._keys.properties(state.pairs)
        return bool(
            record.conflict_base
            or target.name != record.name
            or (data and name_stem(data.name) != name_stem(record.name) and not record.shares)
            or len(self._collections.homes(target)) > 1
            or not self._collections.is_in_place(target, state.collection)
            or set(target.keys())
            - self._keys.taken
            - keys.keys()
            - (state.settings.keys() & _MARKS)
            or any(target.get(key) != value for key, value in keys.items())
            or (data and set(data.keys()) - self._keys.taken - {POWER, FLICKER})
            or not all(has_value(owner_of(target, k), k, v) for k, v in state.settings.items())
            or model_of(target) != state.model
            or swapped_materials(target, record.slots)
            or self._is_moved_or_reshaped(target, record)
            or (record.slots and not but_for_detail and _has_detail(target, record))
            or self._untouched.has_other_settings(target, record)
        )

    def _is_moved_or_reshaped(self, target: Any, record: ObjectRecord) -> bool:
        state, pose = record.state, pose_of(target)
        if not state.shape:
            return not is_same(pose, (state.location, state.rotation, state.scale))
        rest = rest_matrix(record.anchor or anchor_of(state))
        return not is_near(matrix_of(pose), rest) or self._geometry.inspect(target, record)[1]


def _has_detail(target: Any, record: ObjectRecord) -> bool:
    return has_other_slots(target, record.slots) or bool(user_layers(target, record, Palette()))

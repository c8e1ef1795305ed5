"""Tells whether the user has done anything at all to an object that the map has dropped.

It is compared with a new one of its kind in every setting that Blender has, so no list of the
things that a user might change can fall short.
"""

from collections.abc import Hashable
from typing import Any

import bpy

from ...core.reload.anchors import anchor_of, is_near, rest_matrix
from ...core.reload.manifest import ObjectRecord
from ...core.reload.merging import is_same
from ..importer.collections import MapCollections
from ..importer.curves import new_curve
from ..importer.entity_keys import EntityKeys
from ..importer.flicker import FLICKER, POWER
from ..importer.models import model_of
from ..importer.settings import has_value, owner_of, write_setting
from ..rna import action_of, name_stem
from ..rna_settings import SettingsReader
from ..stored import COLLISION, TEXTURE_NAME
from .geometry import GeometryUpdater
from .layers import Palette
from .slots import has_other_slots, swapped_materials
from .transforms import matrix_of, pose_of
from .user_layers import user_layers

# These are compared with the record, or follow from those that are.
_COMPARED_OTHERWISE = {
    *("name", "data", "location", "rotation_euler", "scale", "dimensions"),
    *("matrix_world", "matrix_local", "matrix_basis", "instance_type", "instance_collection"),
    *("material_slots", "materials", "active_material", "active_material_index"),
    *("texspace_location", "texspace_size", "points", "bezier_points", "use_cyclic_u", "order_u"),
}
# A mesh's elements and layers are compared with its baseline.
_MESH_CONTENTS = {
    each.identifier for each in bpy.types.Mesh.bl_rna.properties if each.type == "COLLECTION"
} | {"uv_layer_clone", "uv_layer_stencil", "uv_layer_clone_index", "uv_layer_stencil_index"}

_MARKS = {COLLISION, TEXTURE_NAME}


class EditFinder:
    def __init__(
        self, geometry: GeometryUpdater, keys: EntityKeys, collections: MapCollections
    ) -> None:
        self._geometry, self._keys, self._collections = geometry, keys, collections
        self._untouched: dict[Hashable, tuple[SettingsReader, list[Any]]] = {}
        self.made: list[Any] = []  # To compare with. The caller removes them.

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
            or self._has_other_settings(target, record)
        )

    def _is_moved_or_reshaped(self, target: Any, record: ObjectRecord) -> bool:
        state, pose = record.state, pose_of(target)
        if not state.shape:
            return not is_same(pose, (state.location, state.rotation, state.scale))
        rest = rest_matrix(record.anchor or anchor_of(state))
        return not is_near(matrix_of(pose), rest) or self._geometry.inspect(target, record)[1]

    def _has_other_settings(self, target: Any, record: ObjectRecord) -> bool:
        data, settings = target.data, record.state.settings
        splines = tuple(spline.type for spline in data.splines) if target.type == "CURVE" else ()
        nodes = tuple(settings.get("falloff", ())), bool(settings.get("flicker"))
        # Each has an action of its own, whose keyframes are compared with the record.
        ignored = ["action", "action_slot", "action_slot_handle", "last_slot_identifier"]
        ignored = [*ignored, "delta_location", "delta_rotation_euler"] * ("travel" in settings)
        kind = target.type, settings.get("type"), splines, nodes, *settings
        if kind not in self._untouched:
            reader = SettingsReader({*_COMPARED_OTHERWISE, *_MESH_CONTENTS, *settings, *ignored})
            self._untouched[kind] = (
                reader,
                _read(reader, self._new_object(target.type, splines, settings)),
            )
        reader, untouched = self._untouched[kind]
        return _read(reader, target) != untouched

    def _new_object(self, kind: str, splines: tuple[str, ...], settings: dict[str, Any]) -> Any:
        blocks: Any = bpy.data
        data = None
        if kind == "CURVE":
            data = new_curve("")
            for spline in splines:
                data.splines.new(spline)
        elif kind == "LIGHT":
            data = blocks.lights.new("", settings["type"])
        elif kind in ("MESH", "CAMERA"):
            data = (blocks.meshes if kind == "MESH" else blocks.cameras).new("")
        added = blocks.objects.new("", data)
        for name, value in settings.items():
            write_setting(owner_of(added, name), name, value)
        self.made += filter(None, (added, data, action_of(added)))
        return added


def _has_detail(target: Any, record: ObjectRecord) -> bool:
    return has_other_slots(target, record.slots) or bool(user_layers(target, record, Palette()))


def _read(reader: SettingsReader, target: Any) -> list[Any]:
    return [reader.read(each) for each in (target, target.data) if each]

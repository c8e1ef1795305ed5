"""Helpers for the transfer of paint to a new mesh."""

from collections.abc import Iterable

import numpy as np
from bpy.types import Object

from ...core.arrays import Bools, Floats
from ...core.reload.baseline import Baseline
from ...core.reload.details import Layer
from ...core.reload.diff import ObjectEdits
from ...core.reload.snapshot import MATERIALS, SHARP, SMOOTH
from ..importer.meshes import UV_MAP
from .layers import SWAPS, LookupTable, add_layer, corner_elements, mesh_of


def numbered_materials(target: Object, slots: Floats, table: LookupTable) -> Floats:
    """Replace each slot's index by its material's number in the table. NaN stays."""
    numbers = [table.number(slot.material) for slot in target.material_slots] or [0]
    found = np.take(numbers, np.nan_to_num(slots).astype(np.int64), mode="clip")
    return np.where(np.isnan(slots), np.nan, found)


def swapped_faces(
    target: Object, edits: ObjectEdits, wanted: Bools, table: LookupTable
) -> dict[Layer, Floats]:
    """Make the `SWAPS` layer for the `wanted` faces whose slot holds another material."""
    record = edits.record
    rows = np.full((len(record.slots), 2), np.nan)
    for index in edits.swapped_slots:
        material = target.material_slots[edits.slot_places[index]].material
        rows[index] = table.number(material), table.number(record.slots[index][0])
    values = rows[Baseline.from_bytes(record.baseline).face_slots]
    values[~wanted] = np.nan
    faces = corner_elements(mesh_of(target))["FACE"]
    return {} if np.isnan(values).all() else {SWAPS: values[faces]}


def is_default(layer: Layer, values: Floats) -> Bools:
    """Mark the values that are unpainted, or that equal those of a newly added layer."""
    default: Bools = np.isnan(values[..., 0])
    if layer not in (MATERIALS, SWAPS, SMOOTH, SHARP):
        default |= ~values.any(axis=-1) | ("COLOR" in layer.data_type) & (values == 1).all(axis=-1)
    return default


class LayerSetup:
    """Remembers a mesh's layers and which are active or locked, since emptying it loses that."""

    def __init__(self, target: Object, layers: Iterable[Layer]) -> None:
        mesh, groups = mesh_of(target), target.vertex_groups
        self._layers = list(layers)
        self._has_uv_map = UV_MAP in mesh.uv_layers or not mesh.uv_layers
        self._uv_maps = {each.name: (each.active, each.active_render) for each in mesh.uv_layers}
        self._colours = mesh.attributes.active_color_name, mesh.attributes.default_color_name
        self._locked = [group.name for group in groups if group.lock_weight]
        self._active_group = groups.active_index

    def add_layers(self, target: Object) -> None:
        for layer in self._layers:
            add_layer(target, layer)

    def restore(self, target: Object) -> None:
        mesh, groups = mesh_of(target), target.vertex_groups
        if not self._has_uv_map:
            mesh.uv_layers.remove(mesh.uv_layers[UV_MAP])
        for each in mesh.uv_layers:
            is_active, is_rendered = self._uv_maps.get(each.name, (False, False))
            if is_active:
                each.active = True
            if is_rendered:
                each.active_render = True
        if any(self._colours):
            mesh.attributes.active_color_name, mesh.attributes.default_color_name = self._colours
        for name in self._locked:
            groups[name].lock_weight = True
        if groups:
            groups.active_index = self._active_group

"""Prepares what the user has painted on a mesh for its transfer to a new mesh."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ...core.arrays import Bools, Floats
from ...core.reload.baseline import Baseline
from ...core.reload.details import Layer
from ...core.reload.diff import ObjectEdits
from ...core.reload.snapshot import MATERIALS, SHARP, SMOOTH
from ..importer.meshes import UV_MAP
from .layers import (
    SWAPS,
    LookupTable,
    add_layer,
    corner_elements,
)


def numbered_materials(target: Any, slots: Floats, table: LookupTable) -> Floats:
    """Replace each slot's index by its material's number in the table. NaN stays."""
    numbers = [table.number(slot.material) for slot in target.material_slots] or [0]
    found = np.take(numbers, np.nan_to_num(slots).astype(np.int64), mode="clip")
    return np.where(np.isnan(slots), np.nan, found)


def swapped_faces(
    target: Any, edits: ObjectEdits, wanted: Bools, table: LookupTable
) -> dict[Layer, Floats]:
    """Make a layer for those of the `wanted` faces whose slot has another material."""
    record = edits.record
    rows = np.full((len(record.slots), 2), np.nan)
    for index in edits.swapped_slots:
        material = target.material_slots[edits.slot_places[index]].material
        rows[index] = table.number(material), table.number(record.slots[index][0])
    values = np.where(
        wanted[:, np.newaxis], rows[Baseline.from_bytes(record.baseline).face_slots], np.nan
    )
    return {} if np.isnan(values).all() else {SWAPS: values[corner_elements(target.data)["FACE"]]}


def is_plain(layer: Layer, values: Floats) -> Bools:
    """Which rows say nothing: the map decides, or they are as a new layer has them."""
    plain: Bools = np.isnan(values[..., 0])
    if layer not in (MATERIALS, SWAPS, SMOOTH, SHARP):
        plain |= ~values.any(axis=-1) | ("COLOR" in layer.data_type) & (values == 1).all(axis=-1)
    return plain


class LayerSetup:
    """Which layers an object has, and which are active. Emptying its mesh loses that."""

    def __init__(self, target: Any, layers: Iterable[Layer]) -> None:
        mesh, groups = target.data, target.vertex_groups
        self._layers = list(layers)
        self._has_uv_map = UV_MAP in mesh.uv_layers or not mesh.uv_layers
        self._uv_maps = {each.name: (each.active, each.active_render) for each in mesh.uv_layers}
        self._colours = mesh.attributes.active_color_name, mesh.attributes.default_color_name
        self._locked = [group.name for group in groups if group.lock_weight]
        self._active_group = groups.active_index

    def add_layers(self, target: Any) -> None:
        for layer in self._layers:
            add_layer(target, layer)

    def restore(self, target: Any) -> None:
        mesh, groups = target.data, target.vertex_groups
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

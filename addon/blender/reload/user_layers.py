"""Tells what the user has set on a mesh from what the map has, and keeps the layers' set-up."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ...core.arrays import Bools, Floats, marked
from ...core.reload.baseline import Baseline
from ...core.reload.details import Layer
from ...core.reload.manifest import ObjectRecord
from ..importer.meshes import UV_MAP
from ..materials.light_maps import LIGHTMAP
from .layers import (
    MATERIALS,
    NORMALS,
    SHARP,
    SMOOTH,
    SWAPS,
    Palette,
    add_layer,
    corner_elements,
    list_layers,
    list_marks,
    read_layer,
)
from .slots import slot_places, swapped_materials

# Blender's rounding moves a custom normal by less than this.
_SAME_NORMAL = 0.01


def user_layers(target: Any, record: ObjectRecord, palette: Palette) -> dict[Layer, Floats]:
    """(corners, channels) for each layer that the user has added or changed, with NaN elsewhere.

    The mesh has the shape of its baseline.
    """
    mesh, base = target.data, Baseline.from_bytes(record.baseline)
    elements = corner_elements(mesh)
    faces = elements["FACE"]
    # A slot of -1, in a baseline that was recovered, is none that a face can have.
    places = np.array([*slot_places(target, record.slots), -1])
    given = {
        MATERIALS: places[base.face_slots][faces],
        SMOOTH: base.smooth[faces],
        **dict.fromkeys(list_marks(mesh), np.zeros(len(faces))),
    }
    for layer, values in (
        (Layer(UV_MAP, "CORNER", "FLOAT2"), base.uvs),
        (Layer(LIGHTMAP, "CORNER", "FLOAT2"), base.lightmap_uvs),
        (SHARP, base.sharp_edges),
        (NORMALS, base.normals),
    ):
        if len(values):
            given[layer] = values

    found = {}
    shading = [NORMALS] if mesh.has_custom_normals or NORMALS in given else []
    for layer in (MATERIALS, SMOOTH, *list_marks(mesh), *list_layers(target), *shading):
        values = read_layer(target, layer, palette)[elements[layer.domain]]
        if layer in given:
            gaps = np.abs(values - given[layer].reshape(values.shape)).max(axis=1)
            is_set = ~(gaps <= (_SAME_NORMAL if layer == NORMALS else 0))
            if not is_set.any():
                continue
            if layer.domain == "CORNER":
                is_set = marked(faces[is_set], len(base.smooth))[faces]
            if layer == MATERIALS:
                numbers = [palette.number(slot.material) for slot in target.material_slots]
                values = np.take(
                    numbers or [palette.number(None)], values.astype(np.int64), mode="clip"
                )
            values = np.where(is_set[:, np.newaxis], values, np.nan)
        elif layer.domain == "EDGE":
            values[~values.any(axis=1)] = np.nan
        found[layer] = values
    return found


def swapped_faces(
    target: Any, record: ObjectRecord, wanted: Bools, palette: Palette
) -> dict[Layer, Floats]:
    """As `user_layers`, for those of the `wanted` faces whose slot has another material."""
    rows = np.full((len(record.slots), 2), np.nan)
    for index, material in swapped_materials(target, record.slots).items():
        rows[index] = palette.number(material), palette.number(record.slots[index][0])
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

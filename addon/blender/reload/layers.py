"""Reads and writes all that a mesh holds for its faces, corners, edges and vertices."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ...core.arrays import Floats, Ints, owners_of, unit
from ...core.reload.details import Layer
from ...core.reload.snapshot import MARKS, MATERIALS, NORMALS, SMOOTH
from ..importer.meshes import BRUSH_ATTRIBUTE, LINE_ATTRIBUTE
from ..materials.layers import FADE_ATTRIBUTE
from ..rna import read_array

# The material that the user has put in the slot of a face, and the texture that the slot is for.
SWAPS = Layer("slot", "FACE", "INT_PAIR")
VERTEX_GROUP = "VERTEX_GROUP"  # As a data type. Its channels are the weight, and membership.

_READ_OTHERWISE = {
    *("position", "material_index", "custom_normal", "sharp_face", "sharp_edge", "uv_seam"),
    *(BRUSH_ATTRIBUTE, LINE_ATTRIBUTE, FADE_ATTRIBUTE),
}
# Of Blender's hidden attributes, these are the user's work: pinned UVs and sculpting's masks.
_HIDDEN_WORK = (".pn.", ".sculpt_mask", ".sculpt_face_set")
_ELEMENTS = {"POINT": "vertices", "EDGE": "edges", "FACE": "polygons", "CORNER": "loops"}
# For each data type: the property of its values, their channels and their number type.
_FIELDS: dict[str, tuple[str, int, type]] = {
    "BOOLEAN": ("value", 1, np.bool_),
    "INT": ("value", 1, np.int32),
    "INT8": ("value", 1, np.int32),
    "INT16_2D": ("value", 2, np.int32),
    "INT32_2D": ("value", 2, np.int32),
    "FLOAT": ("value", 1, np.float32),
    "FLOAT2": ("vector", 2, np.float32),
    "FLOAT_VECTOR": ("vector", 3, np.float32),
    "FLOAT4": ("vector", 4, np.float32),
    "FLOAT_COLOR": ("color", 4, np.float32),
    "BYTE_COLOR": ("color_srgb", 4, np.float32),
    "QUATERNION": ("value", 4, np.float32),
    "FLOAT4X4": ("value", 16, np.float32),
}


class LookupTable:
    """Numbers for the values that are none: materials and texts. 0 stands for nothing."""

    def __init__(self, items: Iterable[Any] = ()) -> None:
        self.items = list(items) or [None]

    def number(self, item: Any) -> int:
        if item not in self.items:
            self.items.append(item)
        return self.items.index(item)


def uses_table(layer: Layer) -> bool:
    return layer in (MATERIALS, SWAPS) or layer.data_type == "STRING"


def has_unknown_layers(mesh: Any) -> bool:
    """Such as a later Blender may have. Filling the mesh anew would lose them."""
    return any(each.data_type not in (*_FIELDS, "STRING") for each in _attributes(mesh))


def list_layers(target: Any) -> list[Layer]:
    """Those that an object has, beside its materials, its shading and its marks."""
    groups = [Layer(group.name, "POINT", VERTEX_GROUP) for group in target.vertex_groups]
    mesh = target.data
    # The order of the UV maps matters to exporters.
    order = {each.name: index for index, each in enumerate(mesh.uv_layers)}
    return sorted(_attributes(mesh), key=lambda each: order.get(each.name, len(order))) + groups


def list_marks(mesh: Any) -> list[Layer]:
    return [each for each in MARKS if hasattr(getattr(mesh, _ELEMENTS[each.domain])[0], each.name)]


def add_layer(target: Any, layer: Layer) -> None:
    """Unless it is there. A new UV map starts as a copy of the map's own."""
    mesh = target.data
    if layer.data_type == VERTEX_GROUP:
        if layer.name not in target.vertex_groups:
            target.vertex_groups.new(name=layer.name)
    elif layer in (MATERIALS, NORMALS, SMOOTH, *MARKS) or layer.name in mesh.attributes:
        return
    elif layer[1:] == ("CORNER", "FLOAT2"):
        mesh.uv_layers.new(name=layer.name)
    else:
        mesh.attributes.new(layer.name, layer.data_type, layer.domain)


def read_layer(target: Any, layer: Layer, table: LookupTable) -> Floats:
    """(elements, channels)."""
    mesh = target.data
    if layer.data_type == VERTEX_GROUP:
        index, values = target.vertex_groups[layer.name].index, np.zeros((len(mesh.vertices), 2))
        for vertex in mesh.vertices:
            for entry in vertex.groups:
                if entry.group == index:
                    values[vertex.index] = entry.weight, 1
        return values
    if layer.data_type == "STRING":
        texts = [[table.number(each.value or None)] for each in mesh.attributes[layer.name].data]
        return np.array(texts, dtype=np.float64)
    items, name, width, dtype = _access(mesh, layer)
    return read_array(items, name, width, dtype).reshape(-1, width).astype(np.float64)


def read_corner_layers(
    target: Any, table: LookupTable, *, with_normals: bool
) -> dict[Layer, Floats]:
    """Read each of a mesh's layers as (corners, channels)."""
    mesh, elements = target.data, corner_elements(target.data)
    normals = [NORMALS] if mesh.has_custom_normals or with_normals else []
    layers = (MATERIALS, SMOOTH, *list_marks(mesh), *list_layers(target), *normals)
    return {each: read_layer(target, each, table)[elements[each.domain]] for each in layers}


def write_layer(target: Any, layer: Layer, values: Floats, table: LookupTable) -> None:
    mesh = target.data
    if layer.data_type == VERTEX_GROUP:
        group = target.vertex_groups[layer.name]
        for vertex in np.flatnonzero((values[:, 0] > 0) | (values[:, 1] > 0.5)).tolist():
            group.add([vertex], values[vertex, 0], "REPLACE")
    elif layer.data_type == "STRING":
        for item, number in zip(mesh.attributes[layer.name].data, values[:, 0], strict=True):
            if number:
                item.value = table.items[int(number)]
    elif layer == NORMALS:
        mesh.normals_split_custom_set(unit(values).tolist())
    else:
        items, name, _, dtype = _access(mesh, layer)
        items.foreach_set(name, values.astype(dtype).ravel())


def corner_elements(mesh: Any) -> dict[str, Ints]:
    """For each domain, the element at each corner. Its edge is the one that leaves it."""
    return {
        "POINT": read_array(mesh.loops, "vertex_index", dtype=np.int32),
        "EDGE": read_array(mesh.loops, "edge_index", dtype=np.int32),
        "FACE": owners_of(read_array(mesh.polygons, "loop_total", dtype=np.int32)),
        "CORNER": np.arange(len(mesh.loops)),
    }


def _attributes(mesh: Any) -> list[Layer]:
    return [
        Layer(each.name, each.domain, each.data_type)
        for each in mesh.attributes
        if each.name not in _READ_OTHERWISE
        and (not each.name.startswith(".") or each.name.startswith(_HIDDEN_WORK))
    ]


def _access(mesh: Any, layer: Layer) -> tuple[Any, str, int, type]:
    name, width, dtype = _FIELDS[layer.data_type]
    if layer == NORMALS:
        return mesh.corner_normals, name, width, dtype
    if layer in (MATERIALS, SMOOTH, *MARKS):
        return getattr(mesh, _ELEMENTS[layer.domain]), layer.name, width, dtype
    return mesh.attributes[layer.name].data, name, width, dtype

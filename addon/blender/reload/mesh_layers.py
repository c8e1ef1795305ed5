"""Reads and writes a mesh's layers: the data stored per face, corner, edge or vertex."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from bpy.types import Mesh, Object
from numpy.typing import NDArray

from ...core.arrays import Bools, Floats, Ints, owners_of, unit
from ...core.reload.baseline import Baseline
from ...core.reload.diff import ObjectEdits
from ...core.reload.paint import Layer
from ...core.reload.snapshot import MARKS, MATERIALS, NORMALS, SHARP, SMOOTH
from ..importer.meshes import BRUSH_ATTRIBUTE, LINE_ATTRIBUTE, UV_MAP
from ..materials.deforms import SPRITE_ATTRIBUTES
from ..materials.stages import FADE_ATTRIBUTE
from ..rna import read_array

# A pseudo-layer for faces whose slot the user has filled with another material. Its channels are
# that material and the slot's texture.
SWAPS = Layer("slot", "FACE", "INT_PAIR")
VERTEX_GROUP = "VERTEX_GROUP"  # Used as a `Layer.data_type`. Its channels: weight, is member.

# Attributes that `list_layers` omits, because other code reads them.
_READ_OTHERWISE = {
    *("position", "material_index", "custom_normal", "sharp_face", "sharp_edge", "uv_seam"),
    *(BRUSH_ATTRIBUTE, LINE_ATTRIBUTE, FADE_ATTRIBUTE, *SPRITE_ATTRIBUTES),
}
# Hidden attributes that the user can edit: UV pins, sculpt masks and face sets.
_HIDDEN_WORK = (".pn.", ".sculpt_mask", ".sculpt_face_set")
_ELEMENTS = {"POINT": "vertices", "EDGE": "edges", "FACE": "polygons", "CORNER": "loops"}
# For each data type: the property that holds a value, its channel count and its number type.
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
    """Assigns numbers to materials and strings, so that they can go in arrays. None is 0."""

    def __init__(self, items: Iterable[Any] = ()) -> None:
        self.items = list(items) or [None]

    def number(self, item: Any) -> int:
        if item not in self.items:
            self.items.append(item)
        return self.items.index(item)


def mesh_of(target: Object) -> Mesh:
    assert isinstance(target.data, Mesh)
    return target.data


def write_uvs(mesh: Mesh, name: str, uvs: NDArray[np.float32]) -> None:
    """Write a UV map as an attribute. Blender's undo misses writes through `uv_layers`."""
    _items(mesh, name).foreach_set("vector", uvs.ravel())


def uses_table(layer: Layer) -> bool:
    return layer in (MATERIALS, SWAPS) or layer.data_type == "STRING"


def has_unknown_layers(mesh: Mesh) -> bool:
    """Whether a mesh has attributes of an unknown type, which rebuilding the mesh would lose."""
    return any(each.data_type not in (*_FIELDS, "STRING") for each in _attributes(mesh))


def list_layers(target: Object) -> list[Layer]:
    """List an object's attributes and vertex groups, except materials, shading and `MARKS`."""
    groups = [Layer(group.name, "POINT", VERTEX_GROUP) for group in target.vertex_groups]
    mesh = mesh_of(target)
    # The order of the UV maps matters to exporters.
    order = {each.name: index for index, each in enumerate(mesh.uv_layers)}
    return sorted(_attributes(mesh), key=lambda each: order.get(each.name, len(order))) + groups


def list_marks(mesh: Mesh) -> list[Layer]:
    return [each for each in MARKS if hasattr(getattr(mesh, _ELEMENTS[each.domain])[0], each.name)]


def add_layer(target: Object, layer: Layer) -> None:
    """Add a layer unless it exists. A new UV map starts as a copy of the imported UV map."""
    mesh = mesh_of(target)
    if layer.data_type == VERTEX_GROUP:
        if layer.name not in target.vertex_groups:
            target.vertex_groups.new(name=layer.name)
    elif layer in (MATERIALS, NORMALS, SMOOTH, *MARKS) or layer.name in mesh.attributes:
        return
    elif layer[1:] == ("CORNER", "FLOAT2"):
        mesh.uv_layers.new(name=layer.name)
    else:
        mesh.attributes.new(layer.name, layer.data_type, layer.domain)  # type: ignore[arg-type]


def read_layer(target: Object, layer: Layer, table: LookupTable) -> Floats:
    """Read an attribute or a vertex group into an array of shape (elements, channels)."""
    mesh = mesh_of(target)
    if layer.data_type == VERTEX_GROUP:
        index, values = target.vertex_groups[layer.name].index, np.zeros((len(mesh.vertices), 2))
        for vertex in mesh.vertices:
            for entry in vertex.groups:
                if entry.group == index:
                    values[vertex.index] = entry.weight, 1
        return values
    if layer.data_type == "STRING":
        texts = [[table.number(each.value or None)] for each in _items(mesh, layer.name)]
        return np.array(texts, dtype=np.float64)
    items, name, width, dtype = _access(mesh, layer)
    return read_array(items, name, width, dtype).reshape(-1, width).astype(np.float64)


def read_corner_layers(
    target: Object, table: LookupTable, *, with_normals: bool
) -> dict[Layer, Floats]:
    """Read each of a mesh's layers into an array of shape (corners, channels)."""
    mesh = mesh_of(target)
    elements = corner_elements(mesh)
    normals = [NORMALS] if mesh.has_custom_normals or with_normals else []
    layers = (MATERIALS, SMOOTH, *list_marks(mesh), *list_layers(target), *normals)
    return {each: read_layer(target, each, table)[elements[each.domain]] for each in layers}


def write_layer(target: Object, layer: Layer, values: Floats, table: LookupTable) -> None:
    mesh = mesh_of(target)
    if layer.data_type == VERTEX_GROUP:
        group = target.vertex_groups[layer.name]
        for vertex in np.flatnonzero((values[:, 0] > 0) | (values[:, 1] > 0.5)).tolist():
            group.add([vertex], values[vertex, 0], "REPLACE")
    elif layer.data_type == "STRING":
        for item, number in zip(_items(mesh, layer.name), values[:, 0], strict=True):
            if number:
                item.value = table.items[int(number)]
    elif layer == NORMALS:
        mesh.normals_split_custom_set(unit(values).tolist())
    else:
        items, name, _, dtype = _access(mesh, layer)
        items.foreach_set(name, values.astype(dtype).ravel())


def corner_elements(mesh: Mesh) -> dict[str, Ints]:
    """For each domain, return the index of the element that each corner belongs to.

    A corner belongs to the edge that starts at it.
    """
    return {
        "POINT": read_array(mesh.loops, "vertex_index", dtype=np.int32),
        "EDGE": read_array(mesh.loops, "edge_index", dtype=np.int32),
        "FACE": owners_of(read_array(mesh.polygons, "loop_total", dtype=np.int32)),
        "CORNER": np.arange(len(mesh.loops)),
    }


def _attributes(mesh: Mesh) -> list[Layer]:
    return [
        Layer(each.name, each.domain, each.data_type)
        for each in mesh.attributes
        if each.name not in _READ_OTHERWISE
        and (not each.name.startswith(".") or each.name.startswith(_HIDDEN_WORK))
    ]


def _access(mesh: Mesh, layer: Layer) -> tuple[Any, str, int, type]:
    name, width, dtype = _FIELDS[layer.data_type]
    if layer == NORMALS:
        return mesh.corner_normals, name, width, dtype
    if layer in (MATERIALS, SMOOTH, *MARKS):
        return getattr(mesh, _ELEMENTS[layer.domain]), layer.name, width, dtype
    return _items(mesh, layer.name), name, width, dtype


def _items(mesh: Mesh, name: str) -> Any:
    attribute: Any = mesh.attributes[name]
    return attribute.data


def numbered_materials(target: Object, slots: Floats, table: LookupTable) -> Floats:
    """Convert slot indices to their materials' numbers in `table`. NaN values are preserved."""
    numbers = [table.number(slot.material) for slot in target.material_slots] or [0]
    found = np.take(numbers, np.nan_to_num(slots).astype(np.int64), mode="clip")
    return np.where(np.isnan(slots), np.nan, found)


def swapped_faces(
    target: Object, edits: ObjectEdits, wanted: Bools, table: LookupTable
) -> dict[Layer, Floats]:
    """Make the `SWAPS` layer for the `wanted` faces whose slot's material the user has replaced."""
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
    """Mark the values that are NaN (not set by the user) or the default of a newly added layer."""
    default: Bools = np.isnan(values[..., 0])
    if layer not in (MATERIALS, SWAPS, SMOOTH, SHARP):
        default |= ~values.any(axis=-1) | ("COLOR" in layer.data_type) & (values == 1).all(axis=-1)
    return default


class LayerSetup:
    """Saves a mesh's layers and which are active or locked, as `clear_geometry` loses both."""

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

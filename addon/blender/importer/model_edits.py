"""Tells whether a model's collection is still as it was made."""

from typing import Any

import numpy as np

from ...core.digests import digest
from ..rna import name_stem, read_array
from ..rna_settings import SettingsReader
from ..stored import AS_MADE, IDENTITY

# These follow from others, or change as it is used.
_READER = SettingsReader({"name", "use_fake_user", "active_material_index"})


def stamp_model(collection: Any) -> None:
    collection[AS_MADE] = _state(collection)


def is_untouched(collection: Any) -> bool:
    return bool(collection.get(AS_MADE) == _state(collection))


def _state(collection: Any) -> bytes:
    found: list[Any] = [name_stem(collection.name), _READER.unusual(collection)]
    found += [len(collection.children), collection.instance_offset[:]]
    for each in collection.objects:
        found += [name_stem(each.name), _READER.unusual(each), list(each.keys())]
        found += [row[:] for row in each.matrix_basis]
        found += map(len, (each.modifiers, each.constraints, each.vertex_groups))
        found += [bool(each.animation_data), *map(_slot, each.material_slots)]
        found += _mesh(each.data) if each.type == "MESH" else []
    return digest(repr(found).encode()).encode()


def _slot(slot: Any) -> str:
    material = slot.material
    return material.get(IDENTITY) or name_stem(material.name) if material else ""


def _mesh(mesh: Any) -> list[Any]:
    layers = [(mesh.vertices, "co", 3), *((uv.uv, "vector", 2) for uv in mesh.uv_layers)]
    arrays = [read_array(*layer) for layer in layers]
    for name, dtype in (("material_index", np.int32), ("sharp_face", bool), ("sharp_edge", bool)):
        if attribute := mesh.attributes.get(name):
            arrays.append(read_array(attribute.data, "value", dtype=dtype))
    arrays.append(read_array(mesh.edges, "use_seam", dtype=np.bool_))
    names = sorted(each.name for each in mesh.attributes if not each.name.startswith("."))
    return [digest(*arrays), names, len(mesh.loops), bool(mesh.shape_keys)]

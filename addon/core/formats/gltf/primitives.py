"""A glTF mesh's triangles, as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...arrays import Floats, Ints
from .document import INDICES, VERTICES, Gltf, Json

_TRIANGLES = 4


@dataclass(frozen=True, slots=True)
class Primitive:
    """The triangles that have one material."""

    attributes: dict[str, NDArray[Any]]  # A row for each vertex.
    triangles: Ints  # (n, 3)
    material: int | None = None

    @property
    def corners(self) -> Floats:
        """(n, 3, 3)"""
        return self.attributes["POSITION"][self.triangles].astype(np.float64)

    def take(self, rows: Ints, **added: NDArray[Any]) -> "Primitive":
        """These triangles, with only their vertices. `added` attributes have a row a corner."""
        keys = np.column_stack([self.triangles[rows].ravel(), *added.values()])
        _, firsts, labels = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        vertices = self.triangles[rows].ravel()[firsts]
        attributes = {name: values[vertices] for name, values in self.attributes.items()}
        attributes |= {name: values[firsts] for name, values in added.items()}
        return replace(self, attributes=attributes, triangles=labels.reshape(-1, 3))


def is_rigid(mesh: Json) -> bool:
    """Whether it is only triangles, which no bone or shape key moves."""
    return all(
        each.get("mode", _TRIANGLES) == _TRIANGLES
        and "targets" not in each
        and "JOINTS_0" not in each["attributes"]
        for each in mesh["primitives"]
    )


def read_primitives(gltf: Gltf, mesh: Json) -> list[Primitive]:
    return [
        Primitive(
            {name: gltf.array(accessor) for name, accessor in each["attributes"].items()},
            gltf.array(each["indices"]).astype(np.int64).reshape(-1, 3),
            each.get("material"),
        )
        for each in mesh["primitives"]
        if each.get("mode", _TRIANGLES) == _TRIANGLES
    ]


def add_mesh(gltf: Gltf, name: str, primitives: Sequence[Primitive]) -> int:
    return gltf.add("meshes", {"name": name, "primitives": [_add(gltf, e) for e in primitives]})


def _add(gltf: Gltf, primitive: Primitive) -> Json:
    dtype = "<u2" if len(primitive.attributes["POSITION"]) < 0xFFFF else "<u4"
    item: Json = {
        "attributes": {
            name: gltf.add_array(values, VERTICES, has_bounds=name == "POSITION")
            for name, values in primitive.attributes.items()
        },
        "indices": gltf.add_array(primitive.triangles.astype(dtype).reshape(-1, 1), INDICES),
    }
    return item if primitive.material is None else item | {"material": primitive.material}

"""Reads, edits and writes a .glb: its JSON and buffers, node transforms, meshes and lights."""

import json
import math
import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Ints, cross, lengths, unit

Json = dict[str, Any]
# The location of an index in the JSON: an object and a key, or a list and a position.
_Reference = tuple[Any, Any]

_COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4}
_VERTICES, _INDICES = 34962, 34963  # The `target` values of a buffer view.
_HEADER = struct.Struct("<4sIII4s")
_TRIANGLES = 4
LIGHTS = "KHR_lights_punctual"

# Converts Blender's axes, with Z up, to glTF's, with Y up.
Y_UP = np.array([[1.0, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1]])


class Gltf:
    """A parsed .glb. Each buffer view in `json` stores its binary data under the key "bytes"."""

    def __init__(self, data: bytes) -> None:
        end = _HEADER.size + _HEADER.unpack_from(data)[3]
        self.json: Json = json.loads(data[_HEADER.size : end])
        buffer = memoryview(data)[end + 8 :]
        for view in self.items("bufferViews"):
            view["bytes"] = buffer[view.pop("byteOffset", 0) :][: view["byteLength"]]

    def items(self, kind: str) -> list[Json]:
        """Return a top-level list, such as "nodes" or "meshes", creating it if needed."""
        items: list[Json] = self.json.setdefault(kind, [])
        return items

    def add(self, kind: str, item: Json) -> int:
        self.items(kind).append(item)
        return len(self.json[kind]) - 1

    def extend(self, owner: Json, extension: str) -> Json:
        """Return `owner["extensions"][extension]`. Create it and list it as used if necessary."""
        if extension not in self.json.setdefault("extensionsUsed", []):
            self.json["extensionsUsed"].append(extension)
        content: Json = owner.setdefault("extensions", {}).setdefault(extension, {})
        return content

    def array(self, accessor: int) -> NDArray[Any]:
        """Return an accessor's (count, width) values. Interleaved or sparse data is unsupported."""
        item = self.items("accessors")[accessor]
        data, width = self.items("bufferViews")[item["bufferView"]]["bytes"], _WIDTHS[item["type"]]
        dtype, offset = _COMPONENTS[item["componentType"]], item.get("byteOffset", 0)
        return np.frombuffer(data, dtype, item["count"] * width, offset).reshape(-1, width)

    def add_array(self, values: NDArray[Any], target: int = 0, *, has_bounds: bool = False) -> int:
        """Add an accessor for (count, width) values. Integer vertex data is normalized."""
        values = values.astype("<f4") if values.dtype.kind == "f" else values
        accessor = {
            "bufferView": self.add_view(values.tobytes(), target),
            "componentType": next(n for n, dtype in _COMPONENTS.items() if values.dtype == dtype),
            "count": len(values),
            "type": list(_WIDTHS)[values.shape[1] - 1],
        }
        if has_bounds:
            accessor |= {"min": values.min(axis=0).tolist(), "max": values.max(axis=0).tolist()}
        if target == _VERTICES and values.dtype.kind != "f":
            accessor["normalized"] = True
        return self.add("accessors", accessor)

    def add_view(self, data: bytes, target: int = 0) -> int:
        view = {"buffer": 0, "byteLength": len(data), "bytes": data}
        return self.add("bufferViews", view | ({"target": target} if target else {}))

    def add_texture(self, name: str, png: bytes) -> int:
        image = {"name": name, "mimeType": "image/png", "bufferView": self.add_view(png)}
        return self.add("textures", {"source": self.add("images", image)})

    def to_bytes(self) -> bytes:
        """Drop unused items and return the .glb. This object cannot be used afterwards."""
        for kind, references in _REFERENCES.items():
            self._keep_used(kind, list(references(self)))
        parts, size = [], 0
        for view in self.items("bufferViews"):
            parts += [view.pop("bytes"), bytes(-view["byteLength"] % 4)]
            view["byteOffset"], size = size, size + view["byteLength"] + len(parts[-1])
        self.json["buffers"] = [{"byteLength": size}] if size else []
        for each in (*self.items("nodes"), *self.items("scenes"), self.json):
            for key in [key for key, value in each.items() if value == []]:
                del each[key]
        text = json.dumps(self.json, separators=(",", ":"), allow_nan=False).encode()
        text += b" " * (-len(text) % 4)
        rest = b"".join([text, *([struct.pack("<I4s", size, b"BIN"), *parts] if size else [])])
        return _HEADER.pack(b"glTF", 2, _HEADER.size + len(rest), len(text), b"JSON") + rest

    def _keep_used(self, kind: str, references: list[_Reference]) -> None:
        distinct = {(id(owner), key): (owner, key) for owner, key in references}.values()
        used = sorted({owner[key] for owner, key in distinct})
        self.json[kind] = [self.items(kind)[index] for index in used]
        numbers = {old: new for new, old in enumerate(used)}
        for owner, key in distinct:
            owner[key] = numbers[owner[key]]


def _under(value: Any, *keys: str) -> Iterator[_Reference]:
    """Find these keys at any depth of some JSON, except in "extras". Yield (object, key) pairs."""
    if isinstance(value, dict):
        yield from ((value, key) for key in keys if key in value)
        value = [inner for key, inner in value.items() if key != "extras"]
    for inner in value if isinstance(value, list) else ():
        if isinstance(inner, dict | list):
            yield from _under(inner, *keys)


def _node_references(gltf: Gltf) -> Iterator[_Reference]:
    lists = [scene.get("nodes", []) for scene in gltf.items("scenes")]
    for nodes in lists:
        lists += [gltf.items("nodes")[index].get("children", []) for index in nodes]
    for nodes in (*lists, *(skin["joints"] for skin in gltf.items("skins"))):
        yield from ((nodes, position) for position in range(len(nodes)))
    yield from _under([gltf.items("animations"), gltf.items("skins")], "node", "skeleton")


def _accessor_references(gltf: Gltf) -> Iterator[_Reference]:
    for primitive in (each for mesh in gltf.items("meshes") for each in mesh["primitives"]):
        for attributes in (primitive["attributes"], *primitive.get("targets", ())):
            yield from ((attributes, name) for name in attributes)
    users = [gltf.items(kind) for kind in ("meshes", "animations", "skins")]
    yield from _under(users, "indices", "input", "output", "inverseBindMatrices")


# Functions that find the references to each kind of item. Unused items are dropped in this order,
# so each kind must come after the kinds that refer to it.
_REFERENCES: dict[str, Callable[[Gltf], Iterator[_Reference]]] = {
    "nodes": _node_references,
    "meshes": lambda gltf: _under([gltf.items("nodes"), gltf.json.get("extensions")], "mesh"),
    "materials": lambda gltf: _under(gltf.items("meshes"), "material"),
    "textures": lambda gltf: _under(gltf.items("materials"), "index"),
    "images": lambda gltf: _under(gltf.items("textures"), "source"),
    "accessors": _accessor_references,
    "bufferViews": lambda gltf: _under(
        [gltf.items("accessors"), gltf.items("images")], "bufferView"
    ),
}


def to_y_up(matrix: Floats) -> Floats:
    """Convert a (4, 4) transform from Blender's axes to glTF's."""
    return np.asarray(Y_UP @ matrix @ Y_UP.T)


def node_matrix(node: Json) -> Floats:
    *axis, w = node.get("rotation", (0, 0, 0, 1))
    rotation, matrix = cross(np.eye(3), np.array(axis, dtype=np.float64)), np.eye(4)
    matrix[:3, :3] = (np.eye(3) + 2 * w * rotation + 2 * rotation @ rotation) * node.get("scale", 1)
    matrix[:3, 3] = node.get("translation", 0)
    return matrix


def set_matrix(node: Json, matrix: Floats) -> None:
    """Set a node's translation, rotation and scale from a matrix that has no shear."""
    rigid = without_scale(matrix)
    parts = {
        "translation": (matrix[:3, 3], 0),
        "rotation": (quaternion_of(rigid), [0, 0, 0, 1]),
        "scale": ((rigid[:3, :3] * matrix[:3, :3]).sum(axis=0), 1),
    }
    for name, (values, usual) in parts.items():
        node.pop(name, None)
        if np.abs(values - usual).max() > 1e-6:
            node[name] = values.round(7).tolist()


def without_scale(matrix: Floats) -> Floats:
    rigid, axes = matrix.copy(), matrix[:3, :3].T
    if lengths(axes).min() == 0:
        axes = np.eye(3)
    x = unit(axes[0]) * np.sign(np.linalg.det(axes))
    z = unit(cross(x, axes[1]))
    rigid[:3, :3] = np.column_stack([x, cross(z, x), z])
    return rigid


def quaternion_of(rigid: Floats) -> Floats:
    """Return a rotation's quaternion as (x, y, z, w), with w never negative."""
    rotation = rigid[:3, :3]
    axis, trace = (rotation - rotation.T)[[2, 0, 1], [1, 2, 0]], rotation.trace()
    # Each row of this 4 x 4 matrix is the quaternion times one of its own components. Normalizing
    # the largest row loses the least precision.
    rows = np.block(
        [[rotation + rotation.T + (1 - trace) * np.eye(3), axis[:, None]], [axis, 1 + trace]]
    )
    best = unit(rows[rows.diagonal().argmax()])
    return -best if best[3] < 0 else best


@dataclass(frozen=True, slots=True)
class Primitive:
    """The triangles of a mesh that share one material."""

    attributes: dict[str, NDArray[Any]]  # Per-vertex arrays, by glTF name, such as "POSITION".
    triangles: Ints  # (n, 3)
    material: int | None = None

    @property
    def corners(self) -> Floats:
        """The (n, 3, 3) positions of the triangles' corners."""
        return self.attributes["POSITION"][self.triangles].astype(np.float64)

    def take(self, rows: Ints, **added: NDArray[Any]) -> "Primitive":
        """Return a copy with only the triangles at the indices `rows`, and no unused vertices.

        `added` is extra attributes, with one value per corner of the selected triangles.
        """
        keys = np.column_stack([self.triangles[rows].ravel(), *added.values()])
        _, firsts, labels = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        vertices = self.triangles[rows].ravel()[firsts]
        attributes = {name: values[vertices] for name, values in self.attributes.items()}
        attributes |= {name: values[firsts] for name, values in added.items()}
        return replace(self, attributes=attributes, triangles=labels.reshape(-1, 3))


def is_rigid(mesh: Json) -> bool:
    """Tell whether a mesh has only triangles, and no bones or shape keys."""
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
            name: gltf.add_array(values, _VERTICES, has_bounds=name == "POSITION")
            for name, values in primitive.attributes.items()
        },
        "indices": gltf.add_array(primitive.triangles.astype(dtype).reshape(-1, 1), _INDICES),
    }
    return item if primitive.material is None else item | {"material": primitive.material}


def clamp_lights(lights: Iterable[Json]) -> None:
    """Clamp exported lights to the ranges that glTF allows. A negative light is switched off."""
    for light in lights:
        light["intensity"] = max(light.get("intensity", 1), 0)
        light["color"] = [min(max(value, 0), 1) for value in light.get("color", (1, 1, 1))]
        if light.get("range", 1) <= 0:
            light["range"] = 1e-6
        if spot := light.get("spot"):
            spot["outerConeAngle"] = min(spot["outerConeAngle"], math.pi / 2 - 1e-6)
            spot["innerConeAngle"] = min(spot["innerConeAngle"], 0.999 * spot["outerConeAngle"])

"""A .glb as its JSON and its buffer views, to be changed and written again."""

import json
import struct
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Json = dict[str, Any]
# Where an index is kept: an object and a key, or a list and a position.
_Reference = tuple[Any, Any]

_COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4}
VERTICES, INDICES = 34962, 34963  # What a buffer view is for.
_HEADER = struct.Struct("<4sIII4s")


class Gltf:
    def __init__(self, data: bytes) -> None:
        end = _HEADER.size + _HEADER.unpack_from(data)[3]
        self.json: Json = json.loads(data[_HEADER.size : end])
        buffer = memoryview(data)[end + 8 :]
        for view in self.items("bufferViews"):
            view["bytes"] = buffer[view.pop("byteOffset", 0) :][: view["byteLength"]]

    def items(self, kind: str) -> list[Json]:
        """Its "nodes", its "meshes" and so on."""
        items: list[Json] = self.json.setdefault(kind, [])
        return items

    def add(self, kind: str, item: Json) -> int:
        self.items(kind).append(item)
        return len(self.json[kind]) - 1

    def extend(self, owner: Json, extension: str) -> Json:
        """What an extension says of `owner`, which may be the whole file's JSON."""
        if extension not in self.json.setdefault("extensionsUsed", []):
            self.json["extensionsUsed"].append(extension)
        said: Json = owner.setdefault("extensions", {}).setdefault(extension, {})
        return said

    def array(self, accessor: int) -> NDArray[Any]:
        """(count, width). Blender interleaves nothing, and only its morph targets are sparse."""
        item = self.items("accessors")[accessor]
        data, width = self.items("bufferViews")[item["bufferView"]]["bytes"], _WIDTHS[item["type"]]
        dtype, offset = _COMPONENTS[item["componentType"]], item.get("byteOffset", 0)
        return np.frombuffer(data, dtype, item["count"] * width, offset).reshape(-1, width)

    def add_array(self, values: NDArray[Any], target: int = 0, *, has_bounds: bool = False) -> int:
        """The accessor for (count, width) values. Whole numbers for vertices are fractions."""
        values = values.astype("<f4") if values.dtype.kind == "f" else values
        accessor = {
            "bufferView": self.add_view(values.tobytes(), target),
            "componentType": next(n for n, dtype in _COMPONENTS.items() if values.dtype == dtype),
            "count": len(values),
            "type": list(_WIDTHS)[values.shape[1] - 1],
        }
        if has_bounds:
            accessor |= {"min": values.min(axis=0).tolist(), "max": values.max(axis=0).tolist()}
        if target == VERTICES and values.dtype.kind != "f":
            accessor["normalized"] = True
        return self.add("accessors", accessor)

    def add_view(self, data: bytes, target: int = 0) -> int:
        view = {"buffer": 0, "byteLength": len(data), "bytes": data}
        return self.add("bufferViews", view | ({"target": target} if target else {}))

    def add_texture(self, name: str, png: bytes) -> int:
        image = {"name": name, "mimeType": "image/png", "bufferView": self.add_view(png)}
        return self.add("textures", {"source": self.add("images", image)})

    def to_bytes(self) -> bytes:
        """Without what nothing uses any longer. After this it is of no more use."""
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
    """Each index that has one of these keys, at any depth but in the user's extras."""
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


# Each comes after all that can use it.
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

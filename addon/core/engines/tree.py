"""Arranges a glTF's nodes in a tree, with a folder node for each of the scene's collections."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ..arrays import Floats
from ..formats.gltf import Gltf, Json, node_matrix, set_matrix
from ..identity import GroupKind
from .scene import Body, Folder, SceneObject

_CONTENTS = ("mesh", "skin", "weights", "camera", "children")


class NodeTree:
    """Edits a glTF's node hierarchy in place. Nodes are given by index, and None is the root."""

    def __init__(self, gltf: Gltf, objects: Mapping[str, SceneObject]) -> None:
        self._gltf, self.nodes = gltf, gltf.items("nodes")
        self._top: Json = {"children": []}
        self.folders: dict[Folder, int] = {}
        self._parents: dict[int, int] = {}
        self._rebase_matrices: dict[int, Floats] = {}
        # The node index of each Blender object, by object name. Objects that appear only inside
        # collection instances are left out.
        self.of_object: dict[str, int] = {}
        # The body of each node that has one. A body's sky or liquid has a node of its own, and that
        # node's second value is its kind of collision. For the body's main node it is "".
        self.of_body: dict[int, tuple[Body, str]] = {}
        roots = gltf.items("scenes")[0].get("nodes", [])
        gltf.items("scenes")[0]["nodes"] = self._top["children"]
        for index in roots:
            self._find_objects(index, None, objects)
            found = objects.get(self.nodes[index].get("name", ""))
            self.attach(index, self.folder(found.folder if found else ()))

    def folder(self, folder: Folder) -> int | None:
        """Return a folder's node, adding it if needed. Returns None, the root, for `()`."""
        if folder and folder not in self.folders:
            (key, name), outer = folder[-1], folder[:-1]
            # Name a subfolder after its editor layer, such as "Cellar Lights". Otherwise every
            # layer would have a "Lights" node, and the engine would number them to make them
            # unique.
            if outer and outer[-1][0].kind is GroupKind.LAYER and key.kind is not GroupKind.GROUP:
                name = f"{outer[-1][1]} {name}"
            self.folders[folder] = self.add({"name": name}, self.folder(outer))
        return self.folders.get(folder)

    def add(self, node: Json, parent: int | None, matrix: Floats | None = None) -> int:
        if matrix is not None:
            set_matrix(node, matrix)
        self.attach(index := self._gltf.add("nodes", node), parent)
        return index

    def attach(self, index: int, parent: int | None) -> None:
        self.children(parent).append(index)
        if parent is not None:
            self._parents[index] = parent

    def detach(self, index: int) -> None:
        self.children(self._parents.pop(index, None)).remove(index)

    def move(self, index: int, parent: int | None) -> None:
        """Give a node another parent, and keep its world transform."""
        matrix = np.linalg.pinv(self.world(parent)) @ self.world(index)
        self.detach(index)
        self.attach(index, parent)
        set_matrix(self.nodes[index], matrix)

    def parent(self, index: int) -> int | None:
        return self._parents.get(index)

    def children(self, parent: int | None) -> Any:
        return (self._top if parent is None else self.nodes[parent]).setdefault("children", [])

    def attached(self) -> list[int]:
        """List the nodes that are in the scene, each after its parent."""
        found = list(self._top["children"])
        for index in found:
            found += self.nodes[index].get("children", ())
        return found

    def world(self, index: int | None) -> Floats:
        if index is None:
            return np.eye(4)
        return self.world(self.parent(index)) @ node_matrix(self.nodes[index])

    def rebase(self, index: int, matrix: Floats, name: str) -> None:
        """Give a node a new transform without moving its contents.

        The contents go into a new child node with the compensating transform. The child is named
        after the node, with `name` appended.
        """
        node = self.nodes[index]
        compensation = np.linalg.pinv(matrix) @ node_matrix(node)
        set_matrix(node, matrix)
        self._rebase_matrices[index] = compensation @ self.rebase_matrix(index)
        if not np.allclose(compensation, np.eye(4), atol=1e-5) and (
            contents := self.take_contents(index)
        ):
            child = self.add(contents | {"name": f"{node['name']} {name}"}, index, compensation)
            self._parents |= dict.fromkeys(contents.get("children", ()), child)

    def rebase_matrix(self, index: int) -> Floats:
        """Return the matrix from a node's original local space to its space after `rebase`."""
        return self._rebase_matrices.get(index, np.eye(4))

    def take_contents(self, index: int, keys: tuple[str, ...] = _CONTENTS) -> Json:
        node = self.nodes[index]
        return {key: node.pop(key) for key in keys if node.get(key, []) != []}

    def object_nodes(self, index: int) -> Iterator[int]:
        """Yield an object's node and the nodes of its collection instance, but no child objects."""
        yield index
        for child in list(self.nodes[index].get("children", ())):
            if self.of_object.get(self.nodes[child].get("name", "")) != child:
                yield from self.object_nodes(child)

    def rename_folder_clashes(self) -> None:
        """Append " object" to a node that has the same name as a folder (a collection's node).

        Otherwise the engine would add a number to one of the two names.
        """
        folders = set(self.folders.values())
        names = {self.nodes[index]["name"] for index in folders}
        for index, node in enumerate(self.nodes):
            if node.get("name") in names and index not in folders:
                node["name"] += " object"

    def remove_empty_folders(self) -> None:
        for index in reversed(self.folders.values()):
            if not self.nodes[index].get("children") and "extras" not in self.nodes[index]:
                self.detach(index)

    def _find_objects(
        self, index: int, parent: str | None, objects: Mapping[str, SceneObject]
    ) -> None:
        name = self.nodes[index].get("name", "")
        is_object = name in objects and (parent is None or objects[name].parent == parent)
        if is_object:
            self.of_object.setdefault(name, index)
        for child in self.nodes[index].get("children", ()):
            self._parents[child] = index
            self._find_objects(child, name if is_object else "", objects)

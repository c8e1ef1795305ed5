"""Writes shader node trees as expressions."""

from typing import Any

import bpy

from ..rna import set_attributes

Socket = bpy.types.NodeSocket
# What an input takes: another node's output, or a constant.
Value = Socket | float | tuple[float, ...]

_COLUMN, _ROW = 300, 280


class NodeGraph:
    def __init__(self, tree: bpy.types.NodeTree) -> None:
        self._tree = tree
        self._links: list[tuple[Any, Any]] = []

    def add(self, kind: str, *inputs: Value, **settings: object) -> Any:
        """A new `ShaderNode<kind>`, with values for its first inputs."""
        node = self._tree.nodes.new(f"ShaderNode{kind}")
        set_attributes(node, settings)
        for index, value in enumerate(inputs):
            self.feed(node.inputs[index], value)
        return node

    def output(self, kind: str, *inputs: Value, **settings: object) -> Socket:
        """The first output of a new node."""
        socket: Socket = self.add(kind, *inputs, **settings).outputs[0]
        return socket

    def math(self, operation: str, *inputs: Value) -> Socket:
        return self.output("Math", *inputs, operation=operation)

    def vector(self, operation: str, *inputs: Value) -> Socket:
        node = self.add("VectorMath", *inputs, operation=operation)
        socket: Socket = node.outputs["Value" if operation == "DOT_PRODUCT" else "Vector"]
        return socket

    def feed(self, socket: Any, value: Value) -> None:
        if isinstance(value, Socket):
            self._tree.links.new(value, socket)
            self._links.append((value.node, socket.node))
        elif isinstance(value, tuple) and socket.type in ("RGBA", "VALUE"):
            socket.default_value = (*value, 1.0)[:4] if socket.type == "RGBA" else value[0]
        else:
            socket.default_value = value

    def arrange(self, last: bpy.types.Node) -> None:
        """Put the nodes that lead to `last` in columns to its left, for whoever edits them."""
        depths = {last: 0}
        # Every link into a node is made before any link out of it.
        for source, user in reversed(self._links):
            if user in depths:
                depths[source] = max(depths.get(source, 0), depths[user] + 1)
        rows = [0] * (max(depths.values()) + 1)
        x, y = last.location.x, last.location.y
        for node, depth in depths.items():
            if depth:
                node.location = (x - depth * _COLUMN, y - rows[depth] * _ROW)
                rows[depth] += 2 if node.type == "BSDF_PRINCIPLED" else 1

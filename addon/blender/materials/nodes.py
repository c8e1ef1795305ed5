"""Builds shader node trees from Python expressions, with arithmetic on colours."""

from typing import Any

from bpy.types import Node, NodeSocket, NodeTree

from ...core.formats.images.image import GAMMA
from ..rna import set_attributes

Socket = NodeSocket
# The value of a node's input: another node's output, or a constant.
Value = Socket | float | tuple[float, ...]

_COLUMN, _ROW = 300, 280
Colour = Socket | tuple[float, ...]
BLACK, WHITE = (0.0, 0.0, 0.0), (1.0, 1.0, 1.0)


class NodeGraph:
    def __init__(self, tree: NodeTree) -> None:
        self._tree = tree
        self._links: list[tuple[Any, Any]] = []

    def add(self, kind: str, *inputs: Value, **settings: object) -> Node:
        """Add a `ShaderNode<kind>`, and feed `inputs` to its first sockets."""
        node = self._tree.nodes.new(f"ShaderNode{kind}")
        set_attributes(node, settings)
        for index, value in enumerate(inputs):
            self.feed(node.inputs[index], value)
        return node

    def output(self, kind: str, *inputs: Value, **settings: object) -> Socket:
        """Add a node and return its first output."""
        return self.add(kind, *inputs, **settings).outputs[0]

    def math(self, operation: str, *inputs: Value) -> Socket:
        return self.output("Math", *inputs, operation=operation)

    def vector(self, operation: str, *inputs: Value) -> Socket:
        node = self.add("VectorMath", *inputs, operation=operation)
        return node.outputs["Value" if operation in ("DOT_PRODUCT", "DISTANCE") else "Vector"]

    def feed(self, socket: Any, value: Value) -> None:
        if isinstance(value, Socket):
            self._tree.links.new(value, socket)
            self._links.append((value.node, socket.node))
        elif isinstance(value, tuple) and socket.type in ("RGBA", "VALUE"):
            socket.default_value = (*value, 1.0)[:4] if socket.type == "RGBA" else value[0]
        else:
            socket.default_value = value

    def arrange(self, last: Node) -> None:
        """Lay out the nodes that lead to `last` in columns to its left."""
        depths = {last: 0}
        # One pass is enough, because links into a node are made before links out of it.
        for source, user in reversed(self._links):
            if user in depths:
                depths[source] = max(depths.get(source, 0), depths[user] + 1)
        rows = [0] * (max(depths.values()) + 1)
        nodes = self._tree.nodes
        places = {node: node.location[:] for node in nodes}
        x, y = places[last]
        for node, depth in depths.items():
            if depth:
                places[node] = (x - depth * _COLUMN, y - rows[depth] * _ROW)
                rows[depth] += 2 if node.type == "BSDF_PRINCIPLED" else 1
        # Setting each node's location by itself would update the whole tree each time.
        nodes.foreach_set("location", [number for place in places.values() for number in place])


class Colours:
    """Arithmetic on colours, each a constant or a socket. Adds nodes only where they are needed."""

    def __init__(self, graph: NodeGraph) -> None:
        self._graph = graph
        self._linear: dict[Colour, Colour] = {}
        self._leading: set[Colour] = set()

    def keep_first(self, colour: Colour) -> None:
        """Put this colour, and results computed from it, in the first input of later math nodes.

        Exporters use the first image that they find, so the main texture must come first.
        """
        self._leading.add(colour)

    def times(self, a: Colour, b: Colour) -> Colour:
        if BLACK in (a, b):
            return BLACK
        if isinstance(a, tuple) and isinstance(b, tuple):
            return tuple(x * y for x, y in zip(a, b, strict=True))
        return a if b == WHITE else b if a == WHITE else self._node("MULTIPLY", a, b)

    def plus(self, a: Colour, b: Colour) -> Colour:
        if isinstance(a, tuple) and isinstance(b, tuple):
            return tuple(x + y for x, y in zip(a, b, strict=True))
        return a if b == BLACK else b if a == BLACK else self._node("ADD", a, b)

    def minus(self, a: Colour, b: Colour) -> Colour:
        if isinstance(a, tuple) and isinstance(b, tuple):
            return tuple(max(x - y, 0.0) for x, y in zip(a, b, strict=True))
        return a if b == BLACK else self._graph.vector("SUBTRACT", a, b)

    def divided(self, a: Colour, b: Colour) -> Colour:
        return a if a == BLACK or b == WHITE else self._graph.vector("DIVIDE", a, b)

    def at_most_white(self, a: Colour) -> Colour:
        if isinstance(a, tuple):
            return tuple(min(x, 1.0) for x in a)
        return a if a in self._linear else self._node("MINIMUM", a, WHITE)

    def encoded(self, linear: Colour) -> Colour:
        """Gamma-encode a linear colour, because the games blend encoded colours."""
        encoded = self._gamma(linear, 1 / GAMMA)
        self._linear[encoded] = linear
        return encoded

    def linear(self, encoded: Colour) -> Colour:
        return self._linear.get(encoded) or self._gamma(encoded, GAMMA)

    def _gamma(self, colour: Colour, power: float) -> Colour:
        if isinstance(colour, tuple):
            return tuple(x**power for x in colour)
        return self._following(self._graph.output("Gamma", colour, power), colour)

    def _node(self, operation: str, a: Colour, b: Colour) -> Socket:
        a, b = (b, a) if b in self._leading and a not in self._leading else (a, b)
        return self._following(self._graph.vector(operation, a, b), a)

    def _following(self, result: Socket, first: Colour) -> Socket:
        if first in self._leading:
            self._leading.add(result)
        return result

"""The nodes that give a lamp its game's falloff in Cycles. Its power and colour still count.

They are in no group, on which Blender's glTF exporter fails. They have no Emission node, whose
white that exporter would take for the lamp's colour.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import bpy

from ..materials.nodes import NodeGraph

# The node and the input for each field of `LampFalloff`.
_SOCKETS = (
    ("Falloff Line", 1),
    ("Falloff Line", 2),
    ("Falloff Power", 1),
    ("Falloff Peak", 1),
    ("Falloff Distance", 1),
)
_PREFIX = "Falloff "


def read_falloff(light: Any) -> list[float]:
    return [socket.default_value for socket in _sockets(light)]


def write_falloff(light: Any, values: Sequence[float]) -> None:
    if bool(values) != bool(_sockets(light)):
        _rebuild(light, has_falloff=bool(values))
    for socket, value in zip(_sockets(light), values, strict=True):
        socket.default_value = value


@contextmanager
def falloff_unlinked() -> Iterator[None]:
    """For Blender's glTF exporter, which before 5.2 loses 2 MB of memory on each lamp's nodes."""
    trees = [light.node_tree for light in bpy.data.lights if _sockets(light) and not light.library]
    ends: list[Any] = [tree.nodes.get(f"{_PREFIX}Result") for tree in trees if tree]
    links = [link for node in ends if node for link in node.outputs[0].links]
    sockets = [(link.from_socket, link.to_socket) for link in links]
    for link in links:
        link.id_data.links.remove(link)
    try:
        yield
    finally:
        for start, end in sockets:
            start.id_data.links.new(start, end)


def _sockets(light: Any) -> list[Any]:
    nodes = light.node_tree.nodes if light.node_tree else {}
    found = [nodes[name].inputs[index] for name, index in _SOCKETS if name in nodes]
    return found if len(found) == len(_SOCKETS) else []


def _rebuild(light: Any, *, has_falloff: bool) -> None:
    """Nodes that the user has added stay in the tree."""
    if bpy.app.version < (5, 1):  # From then on every light has nodes.
        light.use_nodes = True
    graph, nodes = NodeGraph(light.node_tree), light.node_tree.nodes
    for node in list(nodes):
        is_plain = node.type == "EMISSION" and not any(each.links for each in node.inputs)
        if is_plain or node.name.startswith(_PREFIX):
            nodes.remove(node)
    output = light.node_tree.get_output_node("CYCLES") or graph.add("OutputLight")
    if not has_falloff:
        graph.feed(output.inputs[0], graph.output("Emission"))
        return

    def named(name: str, socket: Any) -> Any:
        socket.node.name = socket.node.label = _PREFIX + name
        return socket

    distance = named("Ray", graph.add("LightPath").outputs["Ray Length"])
    share = named("Line", graph.math("MULTIPLY_ADD", distance, 0.0, 1.0))
    for name, operation in (("End", "MAXIMUM"), ("Power", "POWER"), ("Peak", "MINIMUM")):
        share = named(name, graph.math(operation, share, 0.0))
    # Cycles goes on to divide by the square of the distance.
    ratio = named("Distance", graph.math("DIVIDE", distance, 1.0))
    square = named("Square", graph.math("POWER", ratio, 2.0))
    graph.feed(output.inputs[0], named("Result", graph.math("MULTIPLY", share, square)))
    graph.arrange(output)

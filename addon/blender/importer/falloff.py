"""The nodes that give a lamp its game's falloff in Cycles. Its power and colour still count."""

from collections.abc import Sequence
from typing import Any

import bpy

from ..materials.nodes import NodeGraph, Socket

_GROUP, _MARK = "Map Light Falloff", "brushwork_falloff"
# In the order of `LampFalloff`.
_INPUTS = {
    "Distance": "Where it is as bright as a lamp without these nodes",
    "Reach": "Where it has faded to nothing, in a straight line. 0 for no such end",
    "Offset": "Is added to every distance",
    "Power": "It fades as the distance to this power",
    "Peak": "It is never more than this many times as bright as at Distance",
    "Gamma": "From a light map's values to light",
}


def read_falloff(light: Any) -> list[float]:
    node = _falloff_node(light)
    return [each.default_value for each in node.inputs] if node else []


def write_falloff(light: Any, values: Sequence[float]) -> None:
    node = _falloff_node(light)
    if node is None and values:
        if bpy.app.version < (5, 1):  # From then on every light has nodes.
            light.use_nodes = True
        nodes = light.node_tree.nodes
        output = next(each for each in nodes if each.type == "OUTPUT_LIGHT")
        # With an Emission node, the glTF exporter would take its white for the lamp's colour.
        for each in [each for each in nodes if each.type == "EMISSION"]:
            nodes.remove(each)
        node = nodes.new("ShaderNodeGroup")
        node.node_tree, node.width = _group(), 200
        light.node_tree.links.new(node.outputs[0], output.inputs[0])
    elif node and not values:
        tree, (link,) = light.node_tree, node.outputs[0].links[:1] or [None]
        if link:
            tree.links.new(tree.nodes.new("ShaderNodeEmission").outputs[0], link.to_socket)
        tree.nodes.remove(node)
    for socket, value in zip(node.inputs if values else (), values, strict=False):
        socket.default_value = value


def _falloff_node(light: Any) -> Any:
    nodes = light.node_tree.nodes if light.node_tree else ()
    return next(
        (n for n in nodes if n.type == "GROUP" and n.node_tree and _MARK in n.node_tree), None
    )


def _group() -> Any:
    groups: Any = bpy.data.node_groups
    if found := next((each for each in groups if _MARK in each and not each.library), None):
        return found
    group = groups.new(_GROUP, "ShaderNodeTree")
    group[_MARK] = b"1"
    for name, description in _INPUTS.items():
        group.interface.new_socket(name, description=description, socket_type="NodeSocketFloat")
    group.interface.new_socket("Light", in_out="OUTPUT", socket_type="NodeSocketColor")
    graph, output = NodeGraph(group), group.nodes.new("NodeGroupOutput")
    usual, reach, offset, power, peak, gamma = group.nodes.new("NodeGroupInput").outputs[:6]
    distance = graph.add("LightPath").outputs["Ray Length"]

    def at(length: Socket) -> Socket:
        # To Blender, a division by 0 gives 0.
        left = graph.math("SUBTRACT", 1.0, graph.math("DIVIDE", length, reach))
        spread = graph.math("POWER", graph.math("ADD", length, offset), power)
        return graph.math("DIVIDE", graph.math("MAXIMUM", left, 0.0), spread)

    share = graph.math("MINIMUM", graph.math("DIVIDE", at(distance), at(usual)), peak)
    light = graph.math(
        "POWER", graph.math("DIVIDE", share, graph.math("MINIMUM", peak, 1.0)), gamma
    )
    # Cycles goes on to divide by the square of the distance.
    square = graph.math("POWER", graph.math("DIVIDE", distance, usual), 2.0)
    graph.feed(output.inputs[0], graph.math("MULTIPLY", light, square))
    graph.arrange(output)
    return group

"""Node groups that all materials share, for arithmetic on colours in the games' gamma space.

The games multiply and add the bytes of their images. Blender decodes those bytes by the sRGB curve,
so matching a game means encoding them again. A plain power would be far too dark in the shadows.

A colour is linked straight to a shader socket, where it emits. The glTF exporter would take an
Emission node for the material's glow.
"""

from collections.abc import Callable, Sequence
from typing import Any

import bpy

from .nodes import BLACK, WHITE, NodeGraph, Socket, Value

# Name of the custom property that identifies a shared group, even if the user has renamed it.
_ROLE = "brushwork_group"
# The sRGB curve is a line of this slope up to the knee, and then a power with an offset.
_SLOPE, _KNEE, _OFFSET, _POWER = 12.92, 0.04045, 0.055, 2.4
# The gamma-encoded brightness of a typical wall. A blend is exact over a background this bright.
_BACKGROUND = 0.25


def encoded(graph: NodeGraph, linear: Value) -> Socket:
    """Convert a linear colour to gamma space."""
    return _use(graph, "Linear to Game", _encode, Colour=linear)


def decoded(graph: NodeGraph, colour: Value, limit: float) -> Socket:
    """Convert a colour from gamma space to linear, after clamping it to `limit`."""
    return _use(graph, "Game to Linear", _decode, Colour=colour, Limit=(limit,) * 3)


def front_only(graph: NodeGraph, colour: Value, limit: float) -> Socket:
    """Return a shader that shows a gamma-encoded colour, and that a camera behind it sees through.

    Cycles needs this because it ignores a material's Backface Culling.
    """
    inputs = {"Colour": colour, "Limit": (limit,) * 3}
    return _use(graph, "Game Front Face", _front_only, "NodeSocketShader", **inputs)


def is_seen_from_behind(graph: NodeGraph) -> Socket:
    is_back = graph.add("NewGeometry").outputs["Backfacing"]
    return graph.math("MULTIPLY", is_back, graph.add("LightPath").outputs["Is Camera Ray"])


def scaled_light(graph: NodeGraph, values: Value, gain: Value, peak: float) -> Socket:
    """Multiply a light by `gain`. If a channel passes `peak`, dim all three, to keep the hue."""
    gains = (gain,) * 3 if isinstance(gain, float) else gain
    return _use(graph, "Overbright Light", _scale_light, Light=values, Gain=gains, Peak=(peak,) * 3)


def blended(
    graph: NodeGraph, colour: Value, transmitted: Value, limit: float, *, can_brighten: bool
) -> Socket:
    """Return a shader that shows about `colour + transmitted * background`, in gamma space.

    `can_brighten` lets more light through than there is, which needs the Blended render method.
    """
    most = (100.0,) * 3 if can_brighten else transmitted
    inputs = {"Colour": colour, "Transmitted": transmitted, "Limit": (limit,) * 3, "Most": most}
    return _use(graph, "Game Blend", _blend, "NodeSocketShader", **inputs)


def _encode(graph: NodeGraph, linear: Socket) -> Socket:
    knee = (_KNEE / _SLOPE,) * 3
    power = graph.output("Gamma", graph.vector("MAXIMUM", linear, knee), 1 / _POWER)
    above = graph.vector("MULTIPLY_ADD", power, (1 + _OFFSET,) * 3, (-_OFFSET - _KNEE,) * 3)
    return graph.vector("MULTIPLY_ADD", graph.vector("MINIMUM", linear, knee), (_SLOPE,) * 3, above)


def _decode(graph: NodeGraph, colour: Socket, limit: Socket) -> Socket:
    knee, scale = (_KNEE,) * 3, 1 / (1 + _OFFSET)
    clamped = graph.vector("MINIMUM", graph.vector("MAXIMUM", colour, knee), limit)
    base = graph.vector("MULTIPLY_ADD", clamped, (scale,) * 3, (_OFFSET * scale,) * 3)
    below = graph.vector("MINIMUM", graph.vector("SUBTRACT", colour, knee), BLACK)
    return graph.vector(
        "MULTIPLY_ADD", below, (1 / _SLOPE,) * 3, graph.output("Gamma", base, _POWER)
    )


def _front_only(graph: NodeGraph, colour: Socket, limit: Socket) -> Socket:
    front, back = _decode(graph, colour, limit), graph.output("BsdfTransparent")
    return graph.output("MixShader", is_seen_from_behind(graph), front, back)


def _scale_light(graph: NodeGraph, values: Socket, gain: Socket, peak: Socket) -> Socket:
    light = graph.vector("MULTIPLY", values, gain)
    red, green, blue = graph.add("SeparateXYZ", light).outputs
    brightest = graph.math("MAXIMUM", graph.math("MAXIMUM", red, green), blue)
    fraction = graph.vector("MINIMUM", graph.vector("DIVIDE", peak, brightest), WHITE)
    return graph.vector("MULTIPLY", light, fraction)


def _blend(
    graph: NodeGraph, colour: Socket, transmitted: Socket, limit: Socket, most: Socket
) -> Socket:
    """Blender can only add a multiple of the linear background. Choose the multiple that gives the
    game's result over both black and `_BACKGROUND`, or if that is above `most`, over the latter.
    """
    background = (((_BACKGROUND + _OFFSET) / (1 + _OFFSET)) ** _POWER,) * 3
    mixed = graph.vector("MULTIPLY_ADD", transmitted, (_BACKGROUND,) * 3, colour)
    over_black, over_grey = (_decode(graph, each, limit) for each in (colour, mixed))
    multiple = graph.vector("DIVIDE", graph.vector("SUBTRACT", over_grey, over_black), background)
    multiple = graph.vector("MINIMUM", multiple, most)
    emitted = graph.vector("SUBTRACT", over_grey, graph.vector("MULTIPLY", multiple, background))
    return graph.output("AddShader", graph.output("BsdfTransparent", multiple), emitted)


def _use(
    graph: NodeGraph,
    role: str,
    build: Callable[..., Socket],
    output_type: str = "NodeSocketVector",
    /,
    **inputs: Value,
) -> Socket:
    """Add a node for the group `role`. If the file has no such group, `build` fills a new one."""
    found = (e for e in bpy.data.node_groups if e.get(_ROLE) == role and not e.library)
    group = next(found, None) or _new_group(role, build, list(inputs), output_type)
    return graph.output("Group", *inputs.values(), node_tree=group)


def _new_group(
    role: str, build: Callable[..., Socket], inputs: Sequence[str], output_type: str
) -> Any:
    group: Any = bpy.data.node_groups.new(role, "ShaderNodeTree")
    group[_ROLE] = role
    for name in inputs:
        group.interface.new_socket(name, socket_type="NodeSocketVector")
    group.interface.new_socket("Result", in_out="OUTPUT", socket_type=output_type)
    graph, first = NodeGraph(group), group.nodes.new("NodeGroupInput")
    result, last = build(graph, *first.outputs[: len(inputs)]), group.nodes.new("NodeGroupOutput")
    graph.feed(last.inputs[0], result)
    graph.arrange(last)
    return group

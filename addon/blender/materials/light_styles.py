"""Plays a light map's styles with the timeline, in a node group that all its materials share.

The group gives how much the light differs now from the level's start. Each switched light has a
Value node in it, which the user can set or keyframe, and which a reload keeps.
"""

from collections.abc import Iterable, Sequence
from typing import Any

from bpy.types import Image

from ...core.games.lights import BRIGHTEST
from ...core.level.light_styles import LightStyle, StyleLayer
from ..stored import AS_MADE
from .animation import add_seconds
from .light_maps import LIGHTMAP
from .nodes import BLACK, Colour, NodeGraph, Socket, Value

_STEPS_PER_SECOND = 10
_SWITCH = "Switch "  # A switch's node is named with this and the `targetname` of its lights.


def play_light_style(curve: Any, levels: Sequence[float]) -> None:
    """Make a driver's F-curve step through a light style's levels, over and over."""
    # Add 0.001, or rounding would make some steps of the flicker start one frame late.
    steps = f"{add_seconds(curve.driver)} * {_STEPS_PER_SECOND} + 0.001"
    curve.driver.expression = f"fmod(abs({steps}), {len(levels)})"
    for modifier in list(curve.modifiers):
        curve.modifiers.remove(modifier)
    curve.keyframe_points.clear()
    curve.extrapolation = "CONSTANT"
    for step, level in enumerate(levels):
        curve.keyframe_points.insert(step, level).interpolation = "CONSTANT"


def switches_of(group: Any) -> list[Any]:
    """List the Value nodes of a map's switched lights. 1 is on, and 0 is off."""
    return sorted((n for n in group.nodes if AS_MADE in n), key=lambda node: node.label)


def keep_users_switches(groups: Iterable[Any]) -> None:
    """Give a fake user to each unused group in which the user has set or keyframed a switch.

    A level is without its styles between two steps of a compile, and while it is lit by lamps.
    """
    for group in groups:
        is_set = any(node[AS_MADE] != node.outputs[0].default_value for node in switches_of(group))
        if not group.users and (is_set or (group.animation_data and group.animation_data.action)):
            group.use_fake_user = True


def build_styles(
    group: Any, name: str, layers: Sequence[StyleLayer], images: Sequence[Image]
) -> None:
    """Fill the node group for a light map's layers, unless it already plays the same styles."""
    group.use_fake_user = False
    content = repr([layer.styles for layer in layers]).encode()
    if group.get(AS_MADE) == content:
        return
    if AS_MADE not in group:
        group.name = name
    group[AS_MADE] = content
    switches = {node.label: node for node in switches_of(group)}
    for node in [each for each in group.nodes if AS_MADE not in each]:
        if node.type == "VALUE":
            node.outputs[0].driver_remove("default_value")
        group.nodes.remove(node)

    graph = NodeGraph(group)
    uvs = graph.output("UVMap", uv_map=LIGHTMAP)
    change: Colour = BLACK
    for layer, image in zip(layers, images, strict=True):
        light, number = graph.add("TexImage", uvs, image=image, extension="EXTEND").outputs
        factor: Value = 0.0
        for style in layer.styles:
            is_here = graph.math("COMPARE", number, style.number / BRIGHTEST, 0.4 / BRIGHTEST)
            switch = _switch(graph, style, switches) if style.switch else 1.0
            difference = graph.math("MULTIPLY_ADD", _level(graph, style), switch, -style.start)
            factor = graph.math("MULTIPLY_ADD", is_here, difference, factor)
        change = graph.vector("MULTIPLY_ADD", light, factor, change)
    output = group.nodes.new("NodeGroupOutput")
    graph.feed(output.inputs[0], change)
    graph.arrange(output)


def _level(graph: NodeGraph, style: LightStyle) -> Value:
    if len(style.levels) == 1:
        return style.levels[0]
    socket: Any = graph.output("Value", label=f"Style {style.number}")
    socket.default_value = style.levels[0]
    play_light_style(socket.driver_add("default_value"), style.levels)
    return socket  # type: ignore[no-any-return]


def _switch(graph: NodeGraph, style: LightStyle, switches: dict[str, Any]) -> Socket:
    """Find or add a style's switch. It follows the level, unless the user has changed it."""
    # Blender cuts a label short, so look the node up by as much as a label holds.
    label = style.switch.encode()[:50].decode(errors="ignore")
    if label not in switches:
        switches[label] = graph.add("Value", name=_SWITCH + label, label=label)
    node = switches[label]
    socket: Any = node.outputs[0]
    if node.get(AS_MADE, socket.default_value) == socket.default_value:
        socket.default_value = float(style.is_on)
    node[AS_MADE] = float(style.is_on)
    return socket  # type: ignore[no-any-return]

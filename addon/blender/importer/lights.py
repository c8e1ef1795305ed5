"""Turns a level's lamps into Blender lights, with nodes for falloff and drivers for flicker.

The falloff nodes reproduce the game's falloff in Cycles. The light's power and colour still apply.
The nodes are not in a node group, because Blender's glTF exporter fails on one. There is no
Emission node, because the exporter would take that node's white as the light's colour.

A flickering light's power is the product of its custom properties `power` and `flicker`. The
drivers need neither this add-on nor Python.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import bpy
from bpy.types import Light

from ...core.games.lights import LightKind
from ...core.level.nodes import Lamp
from ..materials.light_styles import play_light_style
from ..materials.nodes import NodeGraph

# Where a light's nodes store its falloff: (node name, input index) for the slope, intercept, power,
# peak and distance of `LampFalloff`.
_SOCKETS = (
    ("Falloff Line", 1),
    ("Falloff Line", 2),
    ("Falloff Power", 1),
    ("Falloff Peak", 1),
    ("Falloff Distance", 1),
)
_PREFIX = "Falloff "
POWER, FLICKER = "power", "flicker"
_FLICKER_PATH = f'["{FLICKER}"]'
# The finest shadow resolution for EEVEE, in map units per pixel (a Quake light map texel is 16). At
# EEVEE's default resolution, a level's lights overflow its shadow memory.
_POINT_SHADOW_PIXEL, _SUN_SHADOW_PIXEL = 4.0, 1.0


def read_falloff(light: Light) -> list[float]:
    return [socket.default_value for socket in _sockets(light)]


def write_falloff(light: Light, values: Sequence[float]) -> None:
    if bool(values) != bool(_sockets(light)):
        _rebuild(light, has_falloff=bool(values))
    for socket, value in zip(_sockets(light), values, strict=True):
        # Each change makes Blender visit every light, so leave alone what a copy has already.
        if not math.isclose(socket.default_value, value, rel_tol=1e-7):
            socket.default_value = value


@contextmanager
def falloff_unlinked() -> Iterator[None]:
    """Temporarily unlink the falloff nodes of every light.

    Before Blender 5.2, the glTF exporter leaks 2 MB for each light that has them linked.
    """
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


def _sockets(light: Light) -> list[Any]:
    nodes: Any = light.node_tree.nodes if light.node_tree else {}
    found = [nodes[name].inputs[index] for name, index in _SOCKETS if name in nodes]
    return found if len(found) == len(_SOCKETS) else []


def _rebuild(light: Any, *, has_falloff: bool) -> None:
    """Add or remove a light's falloff nodes. Nodes that the user has added stay."""
    if bpy.app.version < (5, 1):  # From Blender 5.1 on, every light has nodes.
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
    fraction = named("Line", graph.math("MULTIPLY_ADD", distance, 0.0, 1.0))
    for name, operation in (("End", "MAXIMUM"), ("Power", "POWER"), ("Peak", "MINIMUM")):
        fraction = named(name, graph.math(operation, fraction, 0.0))
    # Multiply by the squared distance, to cancel Cycles' own inverse-square falloff.
    ratio = named("Distance", graph.math("DIVIDE", distance, 1.0))
    square = named("Square", graph.math("POWER", ratio, 2.0))
    graph.feed(output.inputs[0], named("Result", graph.math("MULTIPLY", fraction, square)))
    graph.arrange(output)


def read_flicker(light: Any) -> list[float]:
    curve = light.animation_data and light.animation_data.drivers.find(_FLICKER_PATH)
    return [point.co.y for point in curve.keyframe_points] if curve else []


def write_flicker(light: Any, factors: Sequence[float]) -> None:
    if read_flicker(light):
        for path in (_FLICKER_PATH, "energy"):
            light.driver_remove(path)
        light.energy = light.pop(POWER, light.energy)
        light.pop(FLICKER, None)
        if not (light.animation_data.drivers or light.animation_data.action):
            light.animation_data_clear()
    if not factors:
        return
    light[POWER], light[FLICKER] = light.energy, factors[0]
    play_light_style(light.driver_add(_FLICKER_PATH), factors)
    driver = light.driver_add("energy").driver
    for name in (POWER, FLICKER):
        variable = driver.variables.new()
        variable.name, variable.targets[0].id_type = name, "LIGHT"
        variable.targets[0].id, variable.targets[0].data_path = light, f'["{name}"]'
    driver.expression = f"{POWER} * {FLICKER}"


def read_power(light: Any) -> float:
    return float(light.get(POWER, light.energy) if FLICKER in light else light.energy)


def write_power(light: Any, watts: float) -> None:
    light.energy = watts
    if FLICKER in light:
        light[POWER] = watts


def light_settings(lamp: Lamp, scale: float) -> dict[str, object]:
    """Return the Blender light settings for a lamp, by name.

    `type` comes first, because it decides which other attributes a light has.
    """
    settings: dict[str, object] = {
        "type": lamp.kind.name,
        "color": lamp.colour,
        "use_shadow": lamp.shadows,
        "falloff": [],
        "flicker": lamp.flicker,
    }
    if not lamp.bounces:
        settings["bounces"] = False
    if lamp.kind is LightKind.SUN:
        return settings | {
            "energy": math.pi * lamp.intensity,
            "angle": math.radians(lamp.angle),
            "shadow_maximum_resolution": _SUN_SHADOW_PIXEL * scale,
        }
    settings |= {
        # In Cycles, a point light of P watts gives a white wall at distance r a brightness of P /
        # (2 pi r)^2. Solve for P, with r as one map unit.
        "energy": lamp.intensity * (2 * math.pi * scale) ** 2,
        # With EEVEE's default cut-off, hundreds of lights overlap and exhaust its shadow memory.
        "use_custom_distance": True,
        "cutoff_distance": lamp.range * scale,
        "shadow_maximum_resolution": _POINT_SHADOW_PIXEL * scale,
    }
    if lamp.kind is LightKind.AREA:
        return settings | {
            "energy": lamp.intensity * (math.pi * scale) ** 2,
            "shape": "RECTANGLE",
            "size": lamp.size[0] * scale,
            "size_y": lamp.size[1] * scale,
        }
    settings["shadow_soft_size"] = lamp.size[0] * scale
    if falloff := lamp.falloff:
        settings["falloff"] = [falloff.slope / scale, *falloff[1:4], falloff.distance * scale]
    if lamp.kind is LightKind.SPOT:
        settings |= {"spot_size": math.radians(lamp.angle), "spot_blend": lamp.softness}
    return settings

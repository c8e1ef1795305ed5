"""Builds the nodes for Quake 3's fog: a volume for lamps, and the game's own rule for baked light.

The game has no volumes. It covers each surface that is inside a fog with the fog's colour. So under
baked light, all of a map's materials share a node group that knows where its fogs are.
"""

from collections.abc import Sequence
from typing import Any

from ...core.level.fogs import FOG_MARGIN, FogBox
from ...core.materials.specs import MaterialSpec
from ..stored import AS_MADE
from .light_maps import map_group
from .nodes import BLACK, WHITE, Colour, Colours, NodeGraph, Socket

FOG = "fog"  # The role of a map's node group.
# Added to a direction before dividing by it, because Blender makes a division by 0 give 0.
_TINY = (1e-7,) * 3


def fog_volume(graph: NodeGraph, spec: MaterialSpec) -> Socket:
    """Build a volume that fades the view to the fog's colour, and is unaffected by lights."""
    colours, most = Colours(graph), max(spec.fog_factors)
    direct = graph.add("LightPath").outputs["Is Camera Ray"]
    density = graph.math("MULTIPLY", direct, spec.fog_density * most)
    absorbed = tuple(each / most for each in spec.fog_factors)
    hiding = graph.output("VolumeAbsorption", colours.minus(WHITE, absorbed), density)
    glow = graph.output("Emission", colours.times(spec.colour, absorbed), density)
    return graph.output("AddShader", hiding, glow)


def fog_group(token: str) -> Any:
    """Find or make the group that gives a fog's gamma-encoded colour, and how much of it shows."""
    return map_group(token, FOG, Colour="NodeSocketVector", Cover="NodeSocketFloat")


def build_fogs(group: Any, name: str, boxes: Sequence[FogBox], scale: float) -> None:
    """Fill a map's node group, unless it already has the same fogs."""
    content = repr([(e.fog, (e.bounds * scale).round(4).tolist()) for e in boxes]).encode()
    if group.get(AS_MADE) == content:
        return
    if AS_MADE not in group:
        group.name = name
    group[AS_MADE] = content
    group.nodes.clear()
    graph = NodeGraph(group)
    geometry = graph.add("NewGeometry").outputs

    # The fog's colour, 1 over its depth, and its body's corners. Outside any fog, all are 0.
    chosen: list[Colour] = [BLACK] * 4
    for box in reversed(boxes):
        low, high = (box.bounds[0] - FOG_MARGIN) * scale, (box.bounds[1] + FOG_MARGIN) * scale
        nearest = graph.vector("MAXIMUM", geometry["Position"], tuple(low))
        nearest = graph.vector("MINIMUM", nearest, tuple(high))
        gap = graph.vector("DISTANCE", nearest, geometry["Position"])
        is_inside = graph.math("LESS_THAN", gap, 1e-9)
        per_unit = (1 / (box.fog.depth * scale),) * 3
        own = box.fog.colour, per_unit, *map(tuple, (box.body * scale).tolist())
        chosen = [
            graph.vector("MULTIPLY_ADD", graph.vector("SUBTRACT", new, old), is_inside, old)
            for old, new in zip(chosen, own, strict=True)
        ]

    colour, per_depth, *corners = chosen
    depth = _depth_in_box(graph, geometry["Position"], geometry["Incoming"], corners)
    fraction = graph.output("Clamp", graph.math("MULTIPLY", depth, per_depth))
    cover, output = graph.math("SQRT", fraction), group.nodes.new("NodeGroupOutput")
    graph.feed(output.inputs["Colour"], colour)
    graph.feed(output.inputs["Cover"], cover)
    graph.arrange(output)


def _depth_in_box(
    graph: NodeGraph, position: Socket, to_eye: Socket, corners: Sequence[Colour]
) -> Socket:
    """Measure the part of the sight line that is in a box. As in the game, this is measured along
    the camera's axis.
    """
    direction = graph.vector("ADD", to_eye, _TINY)
    ends = (
        graph.vector("DIVIDE", graph.vector("SUBTRACT", c, position), direction) for c in corners
    )
    x, y, z = graph.add("SeparateXYZ", graph.vector("MAXIMUM", *ends)).outputs
    to_exit = graph.math("MINIMUM", graph.math("MINIMUM", x, y), z)
    in_view = graph.output("VectorTransform", to_eye, convert_from="WORLD", convert_to="CAMERA")
    cosine = graph.math("ABSOLUTE", graph.vector("DOT_PRODUCT", in_view, (0, 0, 1)))
    to_camera = graph.math("ABSOLUTE", graph.add("CameraData").outputs["View Z Depth"])
    return graph.math("MINIMUM", graph.math("MULTIPLY", to_exit, cosine), to_camera)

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
from .nodes import BLACK, WHITE, Colour, Colours, NodeGraph, Socket, Value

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
    """Find or make a map's group. It gives a fog's gamma-encoded colour, the fraction of a surface
    that the colour covers, and whether the surface itself is in the fog.
    """
    numbers = dict.fromkeys(("Cover", "Is Inside"), "NodeSocketFloat")
    return map_group(token, FOG, Colour="NodeSocketVector", **numbers)


def build_fogs(group: Any, name: str, boxes: Sequence[FogBox], scale: float) -> None:
    """Fill a map's node group, unless it already has the same fogs."""
    content = repr(
        [(e.fog, e.is_liquid, (e.bounds * scale).round(4).tolist()) for e in boxes]
    ).encode()
    if group.get(AS_MADE) == content:
        return
    if AS_MADE not in group:
        group.name = name
    group[AS_MADE] = content
    group.nodes.clear()
    graph = NodeGraph(group)
    geometry = graph.add("NewGeometry").outputs
    position = geometry["Position"]
    eye = graph.output(
        "VectorTransform", BLACK, vector_type="POINT", convert_from="CAMERA", convert_to="WORLD"
    )

    # Choose the fog that the surface is in, or else the eye's: the compiler gives a fog a face on
    # the inside, which covers everything beyond. A liquid has no such face.
    choices = [(box, eye) for box in boxes if not box.is_liquid] + [
        (box, position) for box in boxes
    ]
    # The fog's colour; 1 over its depth, and whether it has the surface; and its body's corners.
    chosen: list[Colour] = [BLACK] * 4
    for box, point in choices:
        low, high = (box.bounds[0] - FOG_MARGIN) * scale, (box.bounds[1] + FOG_MARGIN) * scale
        nearest = graph.vector("MINIMUM", graph.vector("MAXIMUM", point, tuple(low)), tuple(high))
        is_inside = graph.math("LESS_THAN", graph.vector("DISTANCE", nearest, point), 1e-9)
        numbers = 1 / (box.fog.depth * scale), float(point == position), 0.0
        own = box.fog.colour, numbers, *map(tuple, (box.body * scale).tolist())
        chosen = [
            graph.vector("MULTIPLY_ADD", graph.vector("SUBTRACT", new, old), is_inside, old)
            for old, new in zip(chosen, own, strict=True)
        ]

    per_depth, has_surface, _ = graph.add("SeparateXYZ", chosen[1]).outputs
    depth = _depth_in_box(graph, position, geometry["Incoming"], chosen[2:])
    cover = graph.math("SQRT", graph.output("Clamp", graph.math("MULTIPLY", depth, per_depth)))
    output = group.nodes.new("NodeGroupOutput")
    for socket, value in zip(output.inputs, (chosen[0], cover, has_surface), strict=False):
        graph.feed(socket, value)
    graph.arrange(output)


def _depth_in_box(
    graph: NodeGraph, position: Socket, to_eye: Socket, corners: Sequence[Colour]
) -> Socket:
    """Measure how much of the sight line is in a box: along the camera's axis, as the game does."""
    in_view = graph.output("VectorTransform", to_eye, convert_from="WORLD", convert_to="CAMERA")
    cosine = graph.math("ABSOLUTE", graph.vector("DOT_PRODUCT", in_view, (0, 0, 1)))
    step = graph.vector("ADD", graph.vector("DIVIDE", to_eye, cosine), _TINY)
    # Going from the surface to the eye, the depths at which the line crosses the box's planes.
    ends = [graph.vector("DIVIDE", graph.vector("SUBTRACT", c, position), step) for c in corners]
    start: Value = 0.0
    end: Value = graph.math("ABSOLUTE", graph.add("CameraData").outputs["View Z Depth"])
    for each in graph.add("SeparateXYZ", graph.vector("MINIMUM", *ends)).outputs:
        start = graph.math("MAXIMUM", start, each)
    for each in graph.add("SeparateXYZ", graph.vector("MAXIMUM", *ends)).outputs:
        end = graph.math("MINIMUM", end, each)
    return graph.math("SUBTRACT", end, start)

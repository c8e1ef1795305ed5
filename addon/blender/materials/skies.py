"""The colour of a sky in the direction in which it is looked at."""

from collections.abc import Callable
from typing import Any

from ...core.materials.specs import MaterialSpec
from .colours import BLACK, Colour
from .layers import LayerStack
from .nodes import NodeGraph, Socket

# For each face of a sky box: the way to it, and the directions of its image's right and top.
_SKY_BOX_AXES = (
    ((1, 0, 0), (0, -1, 0), (0, 0, 1)),
    ((-1, 0, 0), (0, 1, 0), (0, 0, 1)),
    ((0, 1, 0), (1, 0, 0), (0, 0, 1)),
    ((0, -1, 0), (-1, 0, 0), (0, 0, 1)),
    ((0, 0, 1), (0, -1, 0), (-1, 0, 0)),
    ((0, 0, -1), (0, -1, 0), (1, 0, 0)),
)
# Quake draws its sky on a dome a third as high as it is wide, about three tiles in radius.
_DOME_FLATNESS = 3.0
_DOME_TILES = 378 / 128
# Quake 3 lays its clouds on a sphere round a world of this radius.
_WORLD_RADIUS = 4096.0


def sky_colour(graph: NodeGraph, spec: MaterialSpec, image: Callable[..., Any]) -> Colour:
    """`image` makes the node for an image, and for where on it to look."""
    if not (spec.sky_box or spec.image):
        return spec.colour
    view = graph.vector("MULTIPLY", graph.add("NewGeometry").outputs["Incoming"], (-1,) * 3)
    if spec.image and not spec.layers:
        flat = graph.vector("NORMALIZE", graph.vector("MULTIPLY", view, (1, 1, _DOME_FLATNESS)))
        place = graph.vector("MULTIPLY", flat, (_DOME_TILES, -_DOME_TILES, 0))
        dome: Socket = image(spec.image, place).outputs["Color"]
        return dome
    box = _box(graph, spec, image, view) if spec.sky_box else BLACK
    if not spec.layers:
        return box
    layers = LayerStack(graph, spec, image)
    clouds = layers.blend(_cloud_place(graph, spec.cloud_height, view), box)
    return layers.colours.plus(clouds.emitted, clouds.lit)


def _cloud_place(graph: NodeGraph, height: float, view: Socket) -> Socket:
    """The angles, from X and from Y, of the point where the view meets the clouds' sphere."""
    lift = height / _WORLD_RADIUS
    up = graph.vector("DOT_PRODUCT", view, (0, 0, 1))
    root = graph.math("SQRT", graph.math("MULTIPLY_ADD", up, up, lift * (2 + lift)))
    point = graph.vector("MULTIPLY_ADD", view, graph.math("SUBTRACT", root, up), (0, 0, 1))
    x, y, _ = graph.add("SeparateXYZ", graph.vector("NORMALIZE", point)).outputs
    down = graph.math("ARCCOSINE", y)
    return graph.output("CombineXYZ", graph.math("ARCCOSINE", x), graph.math("SUBTRACT", 1.0, down))


def _box(graph: NodeGraph, spec: MaterialSpec, image: Callable[..., Any], view: Socket) -> Colour:
    x, y, z = graph.add("SeparateXYZ", graph.vector("ABSOLUTE", view)).outputs
    largest = graph.math("MAXIMUM", graph.math("MAXIMUM", x, y), z)
    on_cube = graph.vector("DIVIDE", view, largest)
    colour: Colour = BLACK
    for face, (ahead, right, top) in zip(spec.sky_box, _SKY_BOX_AXES, strict=True):
        across, up = (graph.vector("DOT_PRODUCT", on_cube, axis) for axis in (right, top))
        centred = graph.output("CombineXYZ", across, up)
        node = image(face, graph.vector("MULTIPLY_ADD", centred, (0.5,) * 3, (0.5,) * 3))
        node.extension = "EXTEND"
        # On the cube, only the face that is looked at has this coordinate at 1.
        seen = graph.math("GREATER_THAN", graph.vector("DOT_PRODUCT", on_cube, ahead), 0.9999)
        colour = graph.output("MixRGB", seen, colour, node.outputs["Color"])
    return colour

"""Builds the nodes that give a sky's colour: a sky box, Quake's two layers, or Quake 3's clouds."""

from ...core.materials.specs import MaterialSpec
from .game_picture import PictureBuilder
from .layers import StageStack
from .nodes import BLACK, Colour, NodeGraph, Socket
from .stages import ImageNodeMaker, StageSampler

# For each face of a sky box: the direction to the face, then its image's right and up vectors.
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
_BACKDROP_SPEED, _CLOUD_SPEED = 8 / 128, 16 / 128  # In tiles a second, along both axes.
# Quake 3 projects its clouds onto a sphere around a planet of this radius, in map units.
_WORLD_RADIUS = 4096.0


def sky_colour(sampler: StageSampler, spec: MaterialSpec) -> Colour:
    """Build the colour of a sky in the view direction."""
    graph, image = sampler.graph, sampler.image
    picture = spec.game_picture
    if picture and picture.stages and not (spec.cloud_height or spec.sky_box):
        # Without `skyParms`, only the compiler takes the shader for a sky. The game draws a wall.
        return PictureBuilder(sampler, spec, picture).over_sky_box(None, BLACK)
    if not (spec.sky_box or spec.image):
        return spec.colour
    view = graph.vector("MULTIPLY", graph.add("NewGeometry").outputs["Incoming"], (-1,) * 3)
    if spec.image and not spec.stages:
        flat = graph.vector("NORMALIZE", graph.vector("MULTIPLY", view, (1, 1, _DOME_FLATNESS)))
        uvs = graph.vector("MULTIPLY", flat, (_DOME_TILES, -_DOME_TILES, 0))
        still = image(spec.image, uvs).outputs["Color"]  # Solid view shows this node's image.
        if not spec.sky_layers:
            return still
        speeds, seconds = (_BACKDROP_SPEED, _CLOUD_SPEED), sampler.animator.seconds
        backdrop, clouds = (
            image(layer, graph.vector("MULTIPLY_ADD", seconds, (speed, -speed, 0), uvs)).outputs
            for layer, speed in zip(spec.sky_layers, speeds, strict=True)
        )
        return graph.output("MixRGB", clouds["Alpha"], backdrop["Color"], clouds["Color"])
    box = _sky_box_colour(graph, spec, image, view) if spec.sky_box else BLACK
    cloud_uvs = _cloud_uvs(graph, spec.cloud_height, view) if spec.stages else None
    if picture and (picture.stages or picture.fog):
        return PictureBuilder(sampler, spec, picture).over_sky_box(cloud_uvs, box)
    if not spec.stages:
        return box
    buffer = StageStack(sampler, spec).blend(cloud_uvs, box)
    return sampler.colours.plus(buffer.emitted, buffer.lit)


def _cloud_uvs(graph: NodeGraph, height: float, view: Socket) -> Socket:
    """Return the UVs of a Quake 3 sky's clouds.

    The view ray is intersected with the cloud sphere. The texture coordinates are the angles
    between that point's direction and the X and Y axes.
    """
    lift = height / _WORLD_RADIUS
    up = graph.vector("DOT_PRODUCT", view, (0, 0, 1))
    root = graph.math("SQRT", graph.math("MULTIPLY_ADD", up, up, lift * (2 + lift)))
    point = graph.vector("MULTIPLY_ADD", view, graph.math("SUBTRACT", root, up), (0, 0, 1))
    x, y, _ = graph.add("SeparateXYZ", graph.vector("NORMALIZE", point)).outputs
    down = graph.math("ARCCOSINE", y)
    return graph.output("CombineXYZ", graph.math("ARCCOSINE", x), graph.math("SUBTRACT", 1.0, down))


def _sky_box_colour(
    graph: NodeGraph, spec: MaterialSpec, image: ImageNodeMaker, view: Socket
) -> Colour:
    x, y, z = graph.add("SeparateXYZ", graph.vector("ABSOLUTE", view)).outputs
    largest = graph.math("MAXIMUM", graph.math("MAXIMUM", x, y), z)
    on_cube = graph.vector("DIVIDE", view, largest)
    colour: Colour = BLACK
    for face, (ahead, right, top) in zip(spec.sky_box, _SKY_BOX_AXES, strict=True):
        across, up = (graph.vector("DOT_PRODUCT", on_cube, axis) for axis in (right, top))
        centred = graph.output("CombineXYZ", across, up)
        uvs = graph.vector("MULTIPLY_ADD", centred, (0.5,) * 3, (0.5,) * 3)
        node = image(face, uvs, extension="EXTEND")
        # `on_cube` dot `ahead` is 1 only for the face that the view ray hits.
        seen = graph.math("GREATER_THAN", graph.vector("DOT_PRODUCT", on_cube, ahead), 0.9999)
        colour = graph.output("MixRGB", seen, colour, node.outputs["Color"])
    return colour

"""The images of a map's baked light, and the nodes that multiply it into a material."""

from typing import Any

import bpy
from bpy.types import Image

from ...core.formats.images.image import GAMMA
from ...core.materials.specs import BakedLight
from .groups import scaled_light
from .nodes import BLACK, NodeGraph, Socket, Value

LIGHTMAP = "Lightmap"  # The name of the light map's UV map.
# Name of the custom property that identifies a light map image. Its value is b"TOKEN:ROLE", where
# TOKEN is the id of the imported map.
LIGHT_MAP_OF = "brushwork_light"
# The two images that a map has (ROLE above): the baked light, and a greyscale copy of it for glTF's
# occlusion texture.
VALUES, OCCLUSION = "light map", "occlusion"
STYLES = "light styles"  # The role of a map's node group, and with a number, of the group's images.


def find_image(token: str, role: str) -> Image | None:
    wanted = f"{token}:{role}".encode()
    return next(
        (e for e in bpy.data.images if e.get(LIGHT_MAP_OF) == wanted and not e.library), None
    )


def new_image(token: str, role: str) -> Any:
    image = bpy.data.images.new(role, 1, 1, is_data=True)
    image[LIGHT_MAP_OF] = f"{token}:{role}".encode()
    return image


def find_group(token: str, role: str) -> Any:
    wanted, groups = f"{token}:{role}".encode(), bpy.data.node_groups
    return next((e for e in groups if e.get(LIGHT_MAP_OF) == wanted and not e.library), None)


def map_group(token: str, role: str, **outputs: str) -> Any:
    """Find a node group of a map's materials, or make an empty one with these output types."""
    group: Any = find_group(token, role)
    if group is None:
        group = bpy.data.node_groups.new(role, "ShaderNodeTree")
        group[LIGHT_MAP_OF] = f"{token}:{role}".encode()
        for name, socket_type in outputs.items():
            group.interface.new_socket(name, in_out="OUTPUT", socket_type=socket_type)
    return group


def find_styles_group(token: str) -> Any:
    return find_group(token, STYLES)


def styles_group(token: str) -> Any:
    """Find or make the node group that gives how a map's light styles change its light map now."""
    return map_group(token, STYLES, Change="NodeSocketVector")


def image_node(graph: NodeGraph, token: str, role: str) -> Socket:
    """Add nodes that sample a map's light map. Before the bake, they use a blank image."""
    image = find_image(token, role) or new_image(token, role)
    uvs = graph.output("UVMap", uv_map=LIGHTMAP)
    return graph.output("TexImage", uvs, image=image, extension="EXTEND")


def baked_light(
    graph: NodeGraph, baked: BakedLight, *, has_styles: bool = False, fraction: float = 1.0
) -> Socket:
    """Build `fraction` of the factor by which baked light multiplies a colour, in gamma space."""
    full, peak = (fraction * each ** (1 / GAMMA) for each in (baked.gain, baked.peak))
    gain: Value = full
    if baked.light_map:
        values = image_node(graph, baked.light_map, VALUES)
        if has_styles:
            change = graph.output("Group", node_tree=styles_group(baked.light_map))
            values = graph.vector("MAXIMUM", graph.vector("ADD", values, change), BLACK)
    else:
        # A model has no light map, only one light colour, stored as the object's colour. Brighten
        # the faces that point up, so that the model does not look flat.
        normal = graph.add("NewGeometry").outputs["Normal"]
        height = graph.vector("DOT_PRODUCT", normal, (0.2, 0.1, 0.97))
        gain = graph.math("MULTIPLY_ADD", height, 0.24 * full, 0.88 * full)
        values = graph.add("ObjectInfo").outputs["Color"]
    return scaled_light(graph, values, gain, peak)

"""The images of a map's baked light, and the nodes that multiply it into a material."""

from typing import Any

import bpy

from ...core.formats.images.image import GAMMA
from ...core.materials.specs import BakedLight
from .nodes import NodeGraph, Socket, Value

LIGHTMAP = "Lightmap"  # The UV map.
# On an image: b"TOKEN:ROLE", of the map whose light it has.
LIGHT_MAP_OF = "brushwork_light"
# The compiler's values; and a grey from them that glTF can hold.
VALUES, OCCLUSION = "light map", "occlusion"


def find_image(token: str, role: str) -> Any:
    mark = f"{token}:{role}".encode()
    return next((e for e in bpy.data.images if e.get(LIGHT_MAP_OF) == mark and not e.library), None)


def new_image(token: str, role: str) -> Any:
    image: Any = bpy.data.images.new(role, 1, 1, is_data=True)
    image[LIGHT_MAP_OF] = f"{token}:{role}".encode()
    return image


def image_node(graph: NodeGraph, token: str, role: str) -> Socket:
    """A map's first materials come before its light, and have a blank image until then."""
    image = find_image(token, role) or new_image(token, role)
    return graph.output(
        "TexImage", graph.output("UVMap", uv_map=LIGHTMAP), image=image, extension="EXTEND"
    )


def baked_light(graph: NodeGraph, baked: BakedLight) -> Socket:
    """How bright it shows a texture."""
    gain: Value
    if baked.light_map:
        values, gain = image_node(graph, baked.light_map, VALUES), (baked.gain,) * 3
    else:
        # A model has one light for all of it, and shows its shape as if that came from above.
        normal = graph.add("NewGeometry").outputs["Normal"]
        height = graph.vector("DOT_PRODUCT", normal, (0.2, 0.1, 0.97))
        gain = graph.math("MULTIPLY_ADD", height, 0.45 * baked.gain, 0.8 * baked.gain)
        values = graph.add("ObjectInfo").outputs["Color"]
    light = graph.vector("MULTIPLY", graph.output("Gamma", values, GAMMA), gain)
    return graph.vector("MINIMUM", light, (baked.peak,) * 3)

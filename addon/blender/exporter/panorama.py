"""What a sky's material shows in every direction, as one image."""

from contextlib import ExitStack
from typing import Any

import bpy
import numpy as np

from ...core.formats.images.png import png_of_colours
from ..rna import read_pixels

_WIDTH, _HEIGHT = 2048, 1024
_SEGMENTS, _RINGS = 64, 32


def bake_panorama(material: Any) -> bytes | None:
    """A PNG whose left edge is toward +Y, and which runs clockwise. It needs Cycles.

    It is baked, since a render would take the place of the user's last.
    """
    if not hasattr(material, "cycles"):
        return None
    data: Any = bpy.data
    with ExitStack() as stack:

        def made(blocks: Any, block: Any) -> Any:
            stack.callback(blocks.remove, block)
            return block

        image = made(data.images, data.images.new("Panorama", _WIDTH, _HEIGHT))
        copy, mesh = made(data.materials, material.copy()), made(data.meshes, _sphere())
        nodes = copy.node_tree.nodes
        for node in nodes:
            node.select = False
        nodes.active = nodes.new("ShaderNodeTexImage")
        nodes.active.image, nodes.active.select = image, True
        mesh.materials.append(copy)
        sphere = made(data.objects, data.objects.new("Panorama", mesh))
        scene = made(data.scenes, data.scenes.new("Panorama"))
        scene.render.engine, scene.cycles.samples = "CYCLES", 1
        scene.collection.objects.link(sphere)
        chosen: Any = {"selected_objects": [sphere], "selected_editable_objects": [sphere]}
        with bpy.context.temp_override(
            scene=scene, view_layer=scene.view_layers[0], active_object=sphere, **chosen
        ):
            bpy.ops.object.bake(type="EMIT", margin=0)
        colours = read_pixels(image)[::-1, :, :3]
    return png_of_colours((255 * colours).round().astype(np.uint8))


def _sphere() -> Any:
    """A bake looks at each point against its normal, so the faces are turned inward."""
    u, v = np.meshgrid(np.linspace(0, 1, _SEGMENTS + 1), np.linspace(0, 1, _RINGS + 1))
    around, up = 2 * np.pi * u.ravel(), np.pi * (v.ravel() - 0.5)
    points = np.column_stack([np.sin(around) * np.cos(up), np.cos(around) * np.cos(up), np.sin(up)])
    firsts = np.arange(u.size).reshape(u.shape)[:-1, :-1].reshape(-1, 1)
    quads = firsts + np.array([0, 1, _SEGMENTS + 2, _SEGMENTS + 1])
    mesh: Any = bpy.data.meshes.new("Panorama")
    mesh.from_pydata(points.tolist(), [], quads.tolist(), shade_flat=False)
    uvs = np.column_stack([u.ravel(), v.ravel()])[quads]
    mesh.uv_layers.new().uv.foreach_set("vector", uvs.ravel())
    mesh.normals_split_custom_set_from_vertices((-points).tolist())
    return mesh

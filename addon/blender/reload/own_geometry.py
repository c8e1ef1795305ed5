"""Evaluates the meshes that the user has modelled, and hashes them to detect edits.

Write Back converts such a mesh to brushes, but the scene keeps showing the user's mesh.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import bpy
import numpy as np
from bpy.types import Depsgraph, Material, Object

from ...core.arrays import Floats
from ...core.digests import digest
from ...core.formats.map.formatter import NO_TEXTURE, plain_name
from ...core.geometry.rotations import transformed
from ...core.reload.manifest import OWN_GEOMETRY
from ...core.writing.mesh_brushes import TriangleMesh
from ...core.writing.side_numbers import SAME_UV
from ..faces import texture_layer
from ..rna import name_stem, read_array
from ..stored import TEXTURE_NAME

_SAME_POINT = 1e-4  # Positions are rounded to this step, in Blender units, before hashing.


@contextmanager
def evaluated_anyway(objects: Iterable[Object]) -> Iterator[Depsgraph]:
    """Yield a depsgraph that evaluates these objects even if they are excluded or disabled."""
    depsgraph, scene = bpy.context.evaluated_depsgraph_get(), bpy.context.scene
    hidden = [each for each in dict.fromkeys(objects) if not each.visible_get()]
    if not hidden:
        yield depsgraph
        return
    assert scene
    disabled = [each for each in hidden if each.hide_viewport and not each.library]
    shown = bpy.data.collections.new("Evaluated")
    scene.collection.children.link(shown)
    try:
        for each in hidden:
            shown.objects.link(each)
        for each in disabled:
            each.hide_viewport = False
        yield bpy.context.evaluated_depsgraph_get()
    finally:
        for each in disabled:
            each.hide_viewport = True
        for each in list(shown.objects):
            shown.objects.unlink(each)
        bpy.data.collections.remove(shown)


def texture_name(material: Material | None) -> str:
    """Return a material's texture name: its `map_texture` property, or else its own name."""
    return str(material.get(TEXTURE_NAME) or name_stem(material.name)) if material else NO_TEXTURE


def image_size(material: Material | None) -> tuple[int, int] | None:
    """Return the size of a material's first image, which stands for a texture of the user's own."""
    nodes = material.node_tree.nodes if material and material.node_tree else ()
    image = next(filter(None, (getattr(node, "image", None) for node in nodes)), None)
    return (image.size[0], image.size[1]) if image and all(image.size) else None


def triangles_of(
    evaluated: Object, matrix: Floats, name_of: Callable[[Material | None], str]
) -> TriangleMesh:
    """Triangulate an evaluated object, and transform it. `name_of` gives a material's texture."""
    mesh = evaluated.to_mesh()
    try:
        if not (mesh and (triangles := mesh.loop_triangles)):
            indices = np.empty((0, 3), np.int64)
            corners, uvs = np.empty((0, 3, 3)), np.empty((0, 3, 2))
            return TriangleMesh(corners, indices, uvs, indices[:, 0], np.empty(0, object))
        winding = 1 if np.linalg.det(matrix) > 0 else -1  # Mirroring turns faces inside out.
        loops = read_array(triangles, "loops", 3, np.int32)[:, ::winding]
        vertices = read_array(mesh.loops, "vertex_index", dtype=np.int32)[loops]
        layer = texture_layer(mesh)
        uvs = read_array(layer.uv, "vector", 2) if layer else np.full((len(mesh.loops), 2), np.nan)
        materials = [slot.material and slot.material.original for slot in evaluated.material_slots]
        names = np.array([name_of(each) for each in materials or [None]], dtype=object)
        return TriangleMesh(
            transformed(matrix, read_array(mesh.vertices, "co", 3))[vertices],
            vertices.astype(np.int64),
            uvs[loops].astype(np.float64),
            read_array(triangles, "polygon_index", dtype=np.int32).astype(np.int64),
            names.take(read_array(triangles, "material_index", dtype=np.int32), mode="clip"),
        )
    finally:
        evaluated.to_mesh_clear()


def mesh_digest(target: Object, depsgraph: Depsgraph) -> str:
    """Hash an object's faces after its modifiers, so that later edits to it can be detected."""
    evaluated = target.evaluated_get(depsgraph)
    mesh = triangles_of(evaluated, np.eye(4), lambda material: plain_name(texture_name(material)))
    # Round positions and UVs, since the output of modifiers such as Bevel varies between runs.
    # Adding 0.37 keeps round numbers away from the boundaries at which `floor` jumps.
    steps = [np.floor(each + 0.37) for each in (mesh.corners / _SAME_POINT, mesh.uvs / SAME_UV)]
    textures = repr(mesh.textures.tolist()).encode()
    return OWN_GEOMETRY + digest(*map(np.ascontiguousarray, steps), textures)


def switch_off_modifiers(target: Object) -> None:
    """Disable an object's modifiers once their result is in the map, or they would act twice."""
    for modifier in (each for each in target.modifiers if each.show_viewport):
        modifier.show_viewport = modifier.show_render = False

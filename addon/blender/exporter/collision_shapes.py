"""Makes collision shapes from Blender objects, or from the meshes of a loaded `Level`."""

from collections.abc import Iterator, Sequence

import bpy
import numpy as np
from bpy.types import Material, Object

from ...core.arrays import Floats, Ints, owners_of, successors
from ...core.engines.scene import (
    SKY,
    SOLID,
    Shape,
)
from ...core.geometry.rotations import transformed
from ...core.identity import Part
from ...core.level.level import Level
from ...core.level.nodes import Mesh, Node
from ..rna import read_array
from ..stored import TEXTURE_NAME

# Maps a lower-case texture name to its flags, such as "sky" or "liquid".
SurfaceFlags = dict[str, list[str]]


def shapes_of_object(
    target: Object, kind: str, matrix: Floats, flags: SurfaceFlags, *, is_convex: bool
) -> Iterator[Shape]:
    """Yield a mesh object's collision shapes. `matrix` maps object space to body space."""
    mesh = target.data
    assert isinstance(mesh, bpy.types.Mesh)
    points = transformed(matrix, read_array(mesh.vertices, "co", 3))
    triangles = read_array(mesh.loop_triangles, "vertices", 3, np.int32).astype(np.int64)
    triangles = triangles[:, :: 1 if np.linalg.det(matrix) > 0 else -1]
    textures = [texture_of(slot.material) for slot in target.material_slots] or [""]
    if is_convex and len(triangles):
        yield Shape(
            target.name, kind, target.get(TEXTURE_NAME, textures[0]), points, triangles, True
        )
    elif not is_convex:
        slots = read_array(mesh.loop_triangles, "material_index", dtype=np.int32)
        whole = Shape(target.name, kind, "", points, triangles, False)
        yield from _by_texture(whole, slots.clip(0, len(textures) - 1), textures, flags)


def shapes_of_node(
    node: Node, level: Level, matrix: Floats, flags: SurfaceFlags
) -> Iterator[Shape]:
    """Yield collision shapes for a mesh of a loaded map that has no Blender object.

    `matrix` maps world space to the physics body's space.
    """
    mesh, scale = node.content, level.options.scale
    assert isinstance(mesh, Mesh)
    assert node.collision
    points = transformed(matrix, transformed(node.matrix, mesh.positions) * scale)
    # A level's faces are all convex, so each is cut into a triangle fan.
    faces = owners_of(np.diff(mesh.face_starts))
    fans = np.column_stack(
        [mesh.face_starts[faces], np.arange(len(faces)), successors(mesh.face_starts)]
    )
    is_triangle = (fans[:, 1:] != fans[:, :1]).all(axis=1)
    kind, texture = node.collision.content.name.lower(), node.collision.texture
    triangles = mesh.corner_vertices[fans[is_triangle]]
    whole = Shape(node.name, kind, texture, points, triangles, node.role.part is Part.BRUSH)
    if whole.is_convex:
        yield whole
    else:
        textures = [level.surface_types[index].texture.name for index in mesh.surface_types]
        yield from _by_texture(whole, mesh.face_slots[faces[is_triangle]], textures, flags)


def texture_of(material: Material | None) -> str:
    """Return a material's game texture name, or the material's own name if it has none."""
    return str(material.get(TEXTURE_NAME, material.name)) if material else ""


def _by_texture(
    whole: Shape, slots: Ints, textures: Sequence[str], flags: SurfaceFlags
) -> Iterator[Shape]:
    """Split a shape by texture, so that a game can tell what the player is standing on."""
    for slot in np.unique(slots).tolist():
        texture = textures[slot]
        used, triangles = np.unique(whole.triangles[slots == slot], return_inverse=True)
        is_sky = whole.kind == SOLID and SKY in flags.get(texture.lower(), ())
        yield whole._replace(
            name=f"{whole.name} {texture}",
            kind=SKY if is_sky else whole.kind,
            texture=texture,
            points=whole.points[used],
            triangles=triangles.reshape(-1, 3),
        )

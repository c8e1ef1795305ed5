"""Turns colliders into mesh objects."""

import bmesh
import bpy
import numpy as np

from ...core.arrays import Floats
from ...core.curves.meshes import ColliderMesh
from ..rna import read_array
from .picker import CurveInstance

# Vertices closer than this are one: a ribbon repeats them at every bend.
SAME_VERTEX = 1e-5


def add_collider_mesh(
    instance: CurveInstance, collection: bpy.types.Collection
) -> bpy.types.Object | None:
    """Add an object with the triangles of a curve's collider. A bare line has none."""
    mesh = instance.collider.mesh
    if not (mesh.faces.sizes > 2).any():
        return None
    name = f"{instance.curve.name}_collider"
    collider = bpy.data.objects.new(name, _welded_mesh(name, mesh, instance.matrix))
    collider.location = instance.matrix[:3, 3].tolist()
    # As a wire it neither hides the curve nor keeps clicks from it.
    collider.display_type = "WIRE"
    collider.hide_render = True
    collection.objects.link(collider)
    return collider


def _welded_mesh(name: str, collider: ColliderMesh, matrix: Floats) -> bpy.types.Mesh:
    """With the rotation and scale applied: physics engines mishandle a stretched collider."""
    vertices = collider.vertices @ matrix[:3, :3].T
    winding = -1 if np.linalg.det(matrix[:3, :3]) < 0 else 1
    rings = np.split(collider.faces.corners, collider.faces.starts[1:-1])
    faces = [ring[::winding].tolist() for ring in rings if len(ring) > 2]
    mesh = bpy.data.meshes.new(name)
    mesh.from_pydata(vertices.tolist(), [], faces)
    # The triangles that Blender draws, which its Triangulate tool does not always choose.
    triangles = read_array(mesh.loop_triangles, "vertices", 3, np.int32).tolist()
    mesh.clear_geometry()
    mesh.from_pydata(vertices.tolist(), [], triangles)

    editable = bmesh.new()
    editable.from_mesh(mesh)
    bmesh.ops.remove_doubles(editable, verts=editable.verts[:], dist=SAME_VERTEX)
    loose = [vertex for vertex in editable.verts if not vertex.link_faces]
    bmesh.ops.delete(editable, geom=loose, context="VERTS")
    editable.to_mesh(mesh)
    editable.free()
    return mesh

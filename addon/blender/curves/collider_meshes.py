"""Turns colliders into mesh objects, and brings those up to date."""

import json
from typing import Any

import bmesh
import bpy
import numpy as np
from mathutils import Matrix

from ...core.arrays import Floats
from ...core.curves.colliders import ColliderMesh
from ...core.digests import digest
from ..rna import read_array
from .hits import CurveInstance
from .instances import are_placed
from .properties import COLLIDER
from .splines import read_positions

# Vertices closer than this are one: a ribbon repeats them at every bend.
SAME_VERTEX = 1e-5

Source = list[Any]  # The names of a curve and of its instancer, and which instance it is.


def source_of(instance: CurveInstance) -> Source:
    return [instance.curve.name, instance.instancer and instance.instancer.name, *instance.key[2:]]


def made_from(collider: Any) -> tuple[Source, str]:
    """What a collider object was made from, and a digest of its mesh as it was then."""
    tag = collider.get(COLLIDER)
    is_tagged = isinstance(tag, bytes) and collider.type == "MESH"
    return tuple(json.loads(tag)) if is_tagged else ([], "")


class ColliderMeshes:
    """Those of a scene."""

    def __init__(self, scene: bpy.types.Scene, collection: bpy.types.Collection) -> None:
        self._scene, self._collection = scene, collection
        tagged: list[Any] = [
            each for each in scene.objects if each.get(COLLIDER) and each.is_editable
        ]
        # Of a collider and the user's duplicates of it, the first by name is the one.
        tagged.sort(key=lambda each: each.name, reverse=True)
        self._known = {tuple(made_from(each)[0]): each for each in tagged}
        self.kept: list[str] = []  # The names of the meshes that were replaced, but kept.

    def make(self, instance: CurveInstance, thickness: float) -> Any:
        """The object with the triangles of a curve's collider. A bare line has none."""
        if not (are_placed(instance.matrix) and (instance.collider.mesh.faces.sizes > 2).any()):
            return None
        name, source = f"{instance.curve.name}_collider", source_of(instance)
        collider = self._known.get(tuple(source)) or self._untagged(name) or self._new(name)
        if collider.data.vertices and made_from(collider)[1] != _digest(collider.data):
            self._keep_mesh(collider)
        elif collider.data.users > 1:
            collider.data = collider.data.copy()
        _fill(collider.data, instance.collider.mesh, instance.matrix, thickness)
        collider.matrix_world = Matrix.Translation(instance.matrix[:3, 3].tolist())
        collider[COLLIDER] = json.dumps([source, _digest(collider.data)]).encode()
        return collider

    def _untagged(self, name: str) -> Any:
        """A collider from before they were tagged is known by its name and its looks."""
        found: Any = self._scene.objects.get(name)
        is_alike = found and found.type == "MESH" and found.display_type == "WIRE"
        is_free = is_alike and found.hide_render and found.is_editable and COLLIDER not in found
        return found if is_free else None

    def _new(self, name: str) -> Any:
        collider = bpy.data.objects.new(name, bpy.data.meshes.new(name))
        # As a wire it neither hides the curve nor keeps clicks from it.
        collider.display_type, collider.hide_render = "WIRE", True
        self._collection.objects.link(collider)
        return collider

    def _keep_mesh(self, collider: Any) -> None:
        """It may hold the user's work."""
        old, name = collider.data, collider.data.name
        old.name, old.use_fake_user = f"{name} edited", True
        collider.data = bpy.data.meshes.new(name)
        for material in old.materials:
            collider.data.materials.append(material)
        self.kept.append(old.name)


def _fill(mesh: Any, collider: ColliderMesh, matrix: Floats, thickness: float) -> None:
    """With the rotation and scale applied: physics engines mishandle a stretched collider."""
    vertices = collider.vertices @ matrix[:3, :3].T
    winding = -1 if np.linalg.det(matrix[:3, :3]) < 0 else 1
    rings = np.split(collider.faces.corners, collider.faces.starts[1:-1])
    faces = [ring[::winding].tolist() for ring in rings if len(ring) > 2]
    mesh.clear_geometry()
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
    if thickness:
        _thicken(editable, thickness)
    editable.to_mesh(mesh)
    editable.free()


def _thicken(editable: Any, thickness: float) -> None:
    """Put a second skin behind a surface that is not closed, and walls round its rims."""
    rims = [edge for edge in editable.edges if not edge.is_contiguous]
    if not rims:
        return
    # Where a ribbon folds or touches itself, each side gets a rim of its own.
    bmesh.ops.split_edges(editable, edges=rims)
    editable.normal_update()
    faces, walls = editable.faces[:], []
    backs = {
        each: editable.verts.new(each.co - each.normal * thickness) for each in editable.verts[:]
    }
    for face in faces:
        ends = [
            (loop.link_loop_next.vert, loop.vert) for loop in face.loops if loop.edge.is_boundary
        ]
        walls += [(a, b, backs[b]) for a, b in ends] + [(a, backs[b], backs[a]) for a, b in ends]
    for corners in walls + [[backs[each] for each in face.verts][::-1] for face in faces]:
        editable.faces.new(corners)


def _digest(mesh: Any) -> str:
    corners = read_array(mesh.loops, "vertex_index", dtype=np.int32)
    return digest(read_positions(mesh), corners)

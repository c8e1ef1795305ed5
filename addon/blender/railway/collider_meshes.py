"""Creates and updates the mesh objects that Create Collider Mesh makes for game engines."""

import json
from collections.abc import Iterable

import bmesh
import bpy
import numpy as np
from bmesh.types import BMesh
from bpy.types import Collection, Mesh, Object, Scene
from mathutils import Matrix

from ...core.arrays import Floats
from ...core.curves.colliders import ColliderMesh
from ...core.digests import digest
from ..curves.hits import CurveInstance
from ..curves.instances import are_valid_transforms
from ..curves.properties import COLLIDER
from ..curves.splines import read_positions
from ..rna import read_array
from .records import Record, TrackReader, id_of, records_among, write_record

KIND = "collider"
# Vertices closer than this are merged, since a ribbon repeats them at every bend.
SAME_VERTEX = 1e-5

Source = list[str | int | None]  # A curve's name, its instancer's name, and its `persistent_id`.


def source_of(instance: CurveInstance) -> Source:
    instancer = instance.instancer.name if instance.instancer else None
    return [instance.curve.name, instancer, *instance.key[2:]]


def made_from(collider: Object) -> tuple[Source, str]:
    """Return a collider object's source curve, and the hash of its mesh when it was generated."""
    tag = collider.get(COLLIDER)
    is_tagged = isinstance(tag, bytes) and collider.type == "MESH"
    return tuple(json.loads(tag)) if is_tagged else ([], "")


class ColliderMeshes:
    """The collider mesh objects of one scene."""

    def __init__(self, scene: Scene, collection: Collection) -> None:
        self._scene, self._collection = scene, collection
        tagged = [each for each in scene.objects if each.get(COLLIDER) and each.is_editable]
        # If the user has duplicated a collider, the first by name is updated.
        tagged.sort(key=lambda each: each.name, reverse=True)
        self._known = {tuple(made_from(each)[0]): each for each in tagged}
        self.kept: list[str] = []  # The names of user-edited meshes, kept as backups.

    def make(self, instance: CurveInstance, thickness: float) -> Object | None:
        """Create or update a curve's collider object. Return None if the collider has no faces."""
        if not (
            are_valid_transforms(instance.matrix) and (instance.collider.mesh.faces.sizes > 2).any()
        ):
            return None
        name, source = f"{instance.curve.name}_collider", source_of(instance)
        collider = self._known.get(tuple(source)) or self._legacy_collider(name) or self._new(name)
        mesh = collider.data
        assert isinstance(mesh, Mesh)
        if mesh.vertices and made_from(collider)[1] != _digest(mesh):
            mesh = collider.data = self._back_up(mesh)
        elif mesh.users > 1:
            mesh = collider.data = mesh.copy()
        _fill(mesh, instance.collider.mesh, instance.matrix, thickness)
        _place(collider, instance, thickness, Matrix())
        return collider

    def _legacy_collider(self, name: str) -> Object | None:
        """Find a collider from an older file, which lacks the COLLIDER property.

        It is recognised by its name, and by being shown as a wire and hidden in renders.
        """
        found = self._scene.objects.get(name)
        if not (found and found.type == "MESH" and found.display_type == "WIRE"):
            return None
        return found if found.hide_render and found.is_editable and COLLIDER not in found else None

    def _new(self, name: str) -> Object:
        collider = bpy.data.objects.new(name, bpy.data.meshes.new(name))
        # Shown as a wire, the collider neither hides the curve nor blocks clicks on it.
        collider.display_type, collider.hide_render = "WIRE", True
        self._collection.objects.link(collider)
        return collider

    def _back_up(self, old: Mesh) -> Mesh:
        """Keep a mesh that the user may have edited, and return an empty one to replace it."""
        name = old.name
        old.name, old.use_fake_user = f"{name} edited", True
        new = bpy.data.meshes.new(name)
        for material in old.materials:
            new.materials.append(material)
        self.kept.append(old.name)
        return new


def _place(collider: Object, instance: CurveInstance, thickness: float, moved: Matrix) -> None:
    """Put a filled collider at its curve, but for how the user has `moved` it, and tag it."""
    origin = instance.matrix[:3, 3].tolist()
    collider.matrix_world = Matrix.Translation(origin) @ moved
    assert isinstance(collider.data, Mesh)
    collider[COLLIDER] = json.dumps([source_of(instance), _digest(collider.data)]).encode()
    values = [thickness, origin, np.array(moved).tolist()]
    write_record(collider, KIND, Record([id_of(instance)], values))


def follow_colliders(objects: Iterable[Object], reader: TrackReader) -> None:
    """Make colliders again from their changed curves, unless the user has edited them."""
    for collider, ((track,), (thickness, _, moved)) in records_among(objects, KIND).items():
        instance, mesh = reader.instance(track), collider.data
        if not (instance and isinstance(mesh, Mesh)) or mesh.users > 1 or mesh.is_editmode:
            continue
        if made_from(collider)[1] == _digest(mesh):
            _fill(mesh, instance.collider.mesh, instance.matrix, thickness)
            _place(collider, instance, thickness, Matrix(moved))


def note_moves(objects: Iterable[Object], _: TrackReader) -> None:
    for collider, (tracks, (thickness, origin, _moved)) in records_among(objects, KIND).items():
        moved = np.array(Matrix.Translation(origin).inverted() @ collider.matrix_world)
        write_record(collider, KIND, Record(tracks, [thickness, origin, moved.tolist()]))


def _fill(mesh: Mesh, collider: ColliderMesh, matrix: Floats, thickness: float) -> None:
    """Write a collider's triangles into `mesh`.

    Rotation and scale are applied to the vertices, as physics engines mishandle scaled shapes.
    """
    vertices = collider.vertices @ matrix[:3, :3].T
    winding = -1 if np.linalg.det(matrix[:3, :3]) < 0 else 1
    faces = [ring[::winding] for ring in collider.faces.lists() if len(ring) > 2]
    mesh.clear_geometry()
    mesh.from_pydata(vertices.tolist(), [], faces)
    if len(mesh.loops) > 3 * len(faces):
        # Use the triangles that Blender draws, which its Triangulate tool does not always choose.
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


def _thicken(editable: BMesh, thickness: float) -> None:
    """Make an open surface solid: add an offset copy behind it, and join their boundaries."""
    rims = [edge for edge in editable.edges if not edge.is_contiguous]
    if not rims:
        return
    # Where a ribbon folds or touches itself, split the edge so that each side has a boundary.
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


def _digest(mesh: Mesh) -> str:
    corners = read_array(mesh.loops, "vertex_index", dtype=np.int32)
    return digest(read_positions(mesh), corners)

"""Swaps an object's mesh for one that shows its brushes whole, and back, for Edit Brushes."""

import json
from collections.abc import Sequence
from typing import NamedTuple

import bmesh
import bpy
import numpy as np
from bpy.types import Mesh, Object

from ...core.arrays import Floats
from ...core.geometry.rotations import transformed
from ...core.level.brushes.whole import whole_faces
from ...core.reload.baseline import Baseline
from ...core.reload.diff import ObjectEdits
from ...core.reload.manifest import Slots
from ..importer.materials import LevelMaterials
from ..importer.meshes import read_side_ids, write_arrays
from ..reload.mesh_layers import mesh_of
from ..rna import read_array
from ..stored import WHOLE_BRUSHES, read_tag
from .draft import Draft
from .mesh_reader import Imported

# A hole is flat if its depth is less than this fraction of its perimeter.
_FLAT = 1e-4


class WholeMesh(NamedTuple):
    """The details that Edit Brushes stores in a custom property on a mesh of whole brushes."""

    token: str  # Identifies the imported map that the brushes belong to.
    number: int  # The number of the object's record.
    rest: Floats  # The world matrix with which the object does not count as moved.
    slots: Slots
    is_reshaped: bool  # True if the object's own mesh has edits that a map cannot hold.


def faces_of(primitives: Sequence[int], draft: Draft) -> tuple[Imported, list[int]]:
    """Return the faces of whole brushes, and the level's surface type for each material slot."""
    assert draft.level
    brushes = draft.level.source.brushes
    assert brushes
    rows = np.array(primitives, np.int64)
    surface, uvs = whole_faces(draft.game_map, brushes.hulls, draft.primitives.mappings, rows)
    types, face_slots = np.unique(brushes.surface_types[surface.sources], return_inverse=True)
    return Imported(surface, uvs, (), face_slots, brushes.ids_of(surface.sources)), types.tolist()


def swap_in(
    target: Object, edits: ObjectEdits, faces: Imported, materials: LevelMaterials, draft: Draft
) -> None:
    """Give an object a new mesh made of `faces`, and remember its own mesh for `swap_out`."""
    mesh = materials.new_mesh(f"{target.name} brushes", faces.slots)
    surface = faces.surface
    vertices = transformed(np.linalg.inv(draft.to_map @ edits.rest), surface.vertices)
    arrays = Baseline(
        vertices.astype(np.float32),
        surface.corners.astype(np.int32),
        surface.starts[:-1].astype(np.int32),
        faces.face_slots.astype(np.int32),
        np.zeros(len(surface), np.bool_),
        faces.uvs.astype(np.float32),
    )
    write_arrays(mesh, arrays, faces.ids)
    mesh.update(calc_edges=True)
    for name in [each.name for each in mesh.attributes if each.name.startswith(".select_")]:
        mesh.attributes.remove(mesh.attributes[name])
    linked = [slot.material if slot.link == "OBJECT" else None for slot in target.material_slots]
    mesh[WHOLE_BRUSHES] = {
        "mesh": target.data,
        "token": read_tag(target)[0],
        "number": edits.record.number,
        "rest": edits.rest.ravel().tolist(),
        "slots": json.dumps(faces.slots).encode(),
        "is_reshaped": edits.is_reshaped,
        "linked": {str(index): each for index, each in enumerate(linked) if each},
    }
    for slot in target.material_slots:
        slot.link = "DATA"
    target.data = mesh


def whole_mesh_of(target: Object) -> WholeMesh:
    values = mesh_of(target)[WHOLE_BRUSHES].to_dict()
    slots = tuple(map(tuple, json.loads(values["slots"])))
    rest = np.reshape(values["rest"], (4, 4))
    return WholeMesh(values["token"], values["number"], rest, slots, bool(values["is_reshaped"]))


def swap_out(target: Object, copy: Object | None = None) -> None:
    """Give an object its own mesh back. A `copy` of the object keeps the whole brushes."""
    whole = mesh_of(target)
    values = whole[WHOLE_BRUSHES].to_dict()
    for each in filter(None, (target, copy)):
        del mesh_of(each)[WHOLE_BRUSHES]
    target.data = values["mesh"]
    for index, material in values["linked"].items():
        target.material_slots[int(index)].link = "OBJECT"
        target.material_slots[int(index)].material = material
    if not whole.users:
        bpy.data.meshes.remove(whole)


def fill_flat_holes(mesh: Mesh) -> None:
    """Close the brushes that have been cut open, as by Bisect without Fill. Patches stay open."""
    corner_edges = read_array(mesh.loops, "edge_index", dtype=np.int32)
    sizes = read_array(mesh.polygons, "loop_total", dtype=np.int32)
    is_brush = read_side_ids(mesh)[0].repeat(sizes) >= 0
    rim = np.flatnonzero(np.bincount(corner_edges[is_brush]) == 1)  # The edges with only one face.
    if not len(rim):
        return
    edited = bmesh.new()
    edited.from_mesh(mesh)
    edited.edges.ensure_lookup_table()
    edges = [edited.edges[each] for each in rim.tolist()]
    for face in bmesh.ops.holes_fill(edited, edges=edges)["faces"]:
        face.normal_update()
        heights = [face.normal.dot(each.co) for each in face.verts]
        if np.ptp(heights) > _FLAT * face.calc_perimeter():
            edited.faces.remove(face)
    edited.to_mesh(mesh)
    edited.free()

"""A mesh that the user has reshaped still takes the map's new textures, UVs and face ids."""

import numpy as np
from bpy.types import Mesh, Object

from ...core.arrays import Ints, owners_of
from ...core.reload.baseline import Baseline, side_ids
from ...core.reload.diff import ObjectEdits
from ...core.reload.snapshot import MeshState
from ..importer.materials import LevelMaterials
from ..importer.meshes import UV_MAP, id_attributes, read_side_ids
from ..rna import read_array
from .layers import corner_elements, mesh_of, write_uvs
from .slots import SlotPlan, apply_slots, slot_for


def _original_faces(current: Ints, sources: str) -> Ints:
    """Find for each face's id a face of the map's mesh on the same side, or -1."""
    given = side_ids(sources)
    if np.array_equal(current, given):
        return np.arange(given.shape[1], dtype=np.int64)
    faces = {tuple(pair): face for face, pair in enumerate(given.T.tolist())}
    return np.array([faces.get(tuple(pair), -1) for pair in current.T.tolist()], dtype=np.int64)


def _renumber_faces(mesh: Mesh, before: str, after: str) -> None:
    """Update the faces' brush indices and lines, from the old and new `sources` of one shape."""
    faces = _original_faces(read_side_ids(mesh), before)
    for layer, numbers in zip(id_attributes(mesh), side_ids(after), strict=False):
        current = read_array(layer.data, "value", dtype=np.int32)
        layer.data.foreach_set("value", np.where(faces < 0, current, numbers[faces]))
    mesh.update_tag()


def _retexture_reshaped(
    target: Object, edits: ObjectEdits, new: Baseline, plan: SlotPlan, materials: LevelMaterials
) -> None:
    """Give a reshaped mesh the materials and UVs of `new`, which has the old baseline's shape."""
    old, state = edits.record, edits.state.geometry
    assert isinstance(state, MeshState)
    mesh, base, current = mesh_of(target), Baseline.from_bytes(old.baseline), state.arrays
    faces = _original_faces(state.side_ids, old.sources)
    given = np.array(edits.slot_places)[base.face_slots[faces]]
    is_mine = (faces < 0) | (current.face_slots != given)
    shown = [slot.material for slot in target.material_slots] or [None]
    apply_slots(target, plan, materials)
    slots = new.face_slots[faces]
    for index in np.unique(current.face_slots[is_mine]).tolist():
        material = shown[min(index, len(shown) - 1)]
        slots[is_mine & (current.face_slots == index)] = slot_for(target, material, plan.slots)
    mesh.polygons.foreach_set("material_index", slots)

    surface, corner_faces = base.surface(), faces[corner_elements(mesh)["FACE"]]
    realigned = np.unique(owners_of(surface.sizes)[(np.abs(base.uvs - new.uvs) > 0).any(axis=1)])
    if len(realigned) and UV_MAP in mesh.uv_layers:
        uvs, before = current.uvs.copy(), np.column_stack([current.uvs, np.ones(len(current.uvs))])
        for face in realigned.tolist():
            corners = surface.corners_of(np.array([face]))
            start = np.column_stack([base.uvs[corners], np.ones(len(corners))])
            change = np.linalg.lstsq(start, new.uvs[corners], rcond=None)[0]
            uvs[corner_faces == face] = before[corner_faces == face] @ change
        write_uvs(mesh, UV_MAP, uvs)
    mesh.update()

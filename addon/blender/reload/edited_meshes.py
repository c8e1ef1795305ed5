"""Brings to a mesh that the user has reshaped those changes of the map's that are none of shape.

Its faces still name the brush and the line that they came from.
"""

from typing import Any

import numpy as np

from ...core.arrays import Ints, owners_of
from ...core.reload.baseline import Baseline, side_ids
from ...core.reload.diff import ObjectEdits
from ...core.reload.snapshot import MeshState
from ..importer.materials import LevelMaterials
from ..importer.meshes import (
    UV_MAP,
    id_attributes,
    read_side_ids,
)
from ..rna import read_array
from .layers import corner_elements
from .slots import SlotPlan, apply_slots, slot_for


def original_faces(current: Ints, sources: str) -> Ints:
    """For each face, one of the map's mesh that is on the same side, or -1."""
    given = side_ids(sources)
    if np.array_equal(current, given):
        return np.arange(given.shape[1], dtype=np.int64)
    faces = {tuple(pair): face for face, pair in enumerate(given.T.tolist())}
    return np.array([faces.get(tuple(pair), -1) for pair in current.T.tolist()], dtype=np.int64)


def renumber_faces(mesh: Any, before: str, after: str) -> None:
    """Bring brush indices and lines up to date, given two `sources` of one shape."""
    faces = original_faces(read_side_ids(mesh), before)
    for layer, numbers in zip(id_attributes(mesh), side_ids(after), strict=False):
        current = read_array(layer.data, "value", dtype=np.int32)
        layer.data.foreach_set("value", np.where(faces < 0, current, numbers[faces]))
    mesh.update_tag()


def retexture(
    target: Any, edits: ObjectEdits, new: Baseline, plan: SlotPlan, materials: LevelMaterials
) -> None:
    """`new` has the shape of the old baseline, and perhaps other slots and UVs."""
    old, state = edits.record, edits.state.geometry
    assert isinstance(state, MeshState)
    mesh, base, current = target.data, Baseline.from_bytes(old.baseline), state.arrays
    faces = original_faces(state.side_ids, old.sources)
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
        # What is written through `uv_layers` escapes undo.
        mesh.attributes[UV_MAP].data.foreach_set("vector", uvs.ravel())
    mesh.update()

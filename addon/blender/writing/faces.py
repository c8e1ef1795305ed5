"""The sides of a map's mesh to which the user has given another texture, or other UVs."""

from collections import defaultdict
from typing import Any

import numpy as np

from ...core.geometry.rotations import transformed
from ...core.level.nodes import Mesh, Node
from ...core.reload.baseline import Baseline
from ...core.reload.details import Layer
from ...core.reload.diff import ObjectEdits
from ...core.reload.snapshot import MATERIALS, UVS, MeshState
from ...core.writing.primitives import Retexture
from ...core.writing.sides import fit_mapping
from ..materials.edits import identity_of
from ..stored import TEXTURE_NAME
from .draft import Draft
from .reading import texture_for


def retextured(
    target: Any, edits: ObjectEdits, node: Node | None, draft: Draft
) -> dict[int, Retexture]:
    """By the row of the map's sides. Its mesh has the shape of its baseline."""
    record, current = edits.record, edits.state.geometry
    assert isinstance(current, MeshState)
    base, now = Baseline.from_bytes(record.baseline), current.arrays
    given = np.array([texture for texture, _ in record.slots], dtype=object)[base.face_slots]
    textures = _textures(target, edits, draft).take(now.face_slots, mode="clip")
    textures = np.where(textures == "", given, textures)
    is_renamed = np.array([a.lower() != b.lower() for a, b in zip(given, textures, strict=True)])
    uvs, is_shifted = now.uvs, edits.realigned_faces()
    if not (is_renamed | is_shifted).any():
        return {}
    mesh = node and node.content
    if not (
        node
        and isinstance(mesh, Mesh)
        and mesh.sources
        and np.array_equal(mesh.corner_vertices, base.corner_vertices)
    ):
        draft.note(target, "has other textures, which are not written: reload it first")
        return {}
    points, changes = transformed(node.matrix, mesh.positions)[mesh.corner_vertices], {}
    surface, written = base.surface(), defaultdict[Layer, list[int]](list)
    for side in np.unique(mesh.sources.sides[is_renamed | is_shifted]).tolist():
        faces = np.flatnonzero(mesh.sources.sides == side)
        corners = surface.corners_of(faces)
        texture, mapping = textures[faces[0]] if is_renamed[faces].any() else None, None
        if texture and len(set(textures[faces])) > 1:
            draft.note(
                target, "has a texture on only a part of a side or patch, which is not written"
            )
            texture = None
        elif texture:
            written[MATERIALS] += corners.tolist()
        if is_shifted[faces].any():
            mapping, is_exact = fit_mapping(points[corners], uvs[corners].astype(np.float64))
            if not is_exact or mesh.sources.brushes[faces[0]] < 0:
                draft.note(target, "has UVs that no projection gives, which are not written")
                mapping = None
            else:
                written[UVS] += corners.tolist()
        if texture or mapping is not None:
            changes[side] = Retexture(texture, mapping)
    if written:
        draft.retextured[target] = written
    return changes


def _textures(target: Any, edits: ObjectEdits, draft: Draft) -> Any:
    """For each slot. It is empty where each face is to keep the texture that the map gave it."""
    record, names = edits.record, []
    swapped = [edits.slot_places[index] for index in edits.swapped_slots]
    given = {identity: texture for texture, identity in record.slots}
    identities = [identity for _, identity in record.slots]
    for index, slot in enumerate(target.material_slots):
        material = slot.material
        identity = material and identity_of(material)
        if material is None or identities[index : index + 1] == [identity]:
            # One material of the user's may stand for several textures.
            names.append(record.slots[index][0] if material else "")
            continue
        name = given.get(identity) or texture_for(material, draft)
        if index in swapped and TEXTURE_NAME not in material and not draft.known_texture(name):
            draft.note(
                target, f'shows "{material.name}", which names no texture and is not written'
            )
            name = ""
        names.append(name)
    return np.array(names or [""], dtype=object)

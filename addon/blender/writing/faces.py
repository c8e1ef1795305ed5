"""The sides to which the user has given another texture, or other UVs."""

from collections import defaultdict

import numpy as np
from bpy.types import Object
from numpy.typing import NDArray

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


def retextured_sides(
    target: Object, edits: ObjectEdits, node: Node | None, draft: Draft
) -> dict[int, Retexture]:
    """Find the changed sides of a mesh that has the map's shape, by their row in the map."""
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
    is_same = isinstance(mesh, Mesh) and np.array_equal(mesh.corner_vertices, base.corner_vertices)
    if not (node and is_same and isinstance(mesh, Mesh) and mesh.sources):
        draft.note(target, "has other textures, which are not written: reload it first")
        return {}
    points, changes = transformed(node.matrix, mesh.positions)[mesh.corner_vertices], {}
    surface, written = base.surface(), defaultdict[Layer, list[int]](list)
    for side in np.unique(mesh.sources.sides[is_renamed | is_shifted]).tolist():
        faces = np.flatnonzero(mesh.sources.sides == side)
        corners = surface.corners_of(faces)
        texture, mapping = textures[faces[0]] if is_renamed[faces].any() else None, None
        if texture and len(set(textures[faces])) > 1:
            draft.note(target, "has a texture on part of a side or patch, which is not written")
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


def _textures(target: Object, edits: ObjectEdits, draft: Draft) -> NDArray[np.object_]:
    """Name the texture of each slot, or "" where the faces keep their textures from the map."""
    record, names = edits.record, []
    swapped = [edits.slot_places[index] for index in edits.swapped_slots]
    given = {identity: texture for texture, identity in record.slots}
    identities = [identity for _, identity in record.slots]
    for index, slot in enumerate(target.material_slots):
        material = slot.material
        identity = identity_of(material) if material else ""
        if material is None or identities[index : index + 1] == [identity]:
            # Go by the slot, since one material of the user's may replace several textures.
            names.append(record.slots[index][0] if material else "")
            continue
        name = given.get(identity) or texture_for(material, draft)
        if index in swapped and not (material.get(TEXTURE_NAME) or draft.known_texture(name)):
            draft.note(target, f'keeps its texture: "{material.name}" names no texture')
            name = ""
        names.append(name)
    return np.array(names or [""], dtype=object)

"""The sides of a map's mesh to which the user has given another texture, or other UVs."""

from typing import Any

import numpy as np

from ...core.geometry.rotations import transformed
from ...core.level.nodes import Mesh, Node
from ...core.reload.baseline import Baseline
from ...core.reload.manifest import ObjectRecord
from ...core.writing.primitives import Retexture
from ...core.writing.sides import fit_mapping
from ..importer.meshes import UV_MAP, read_arrays
from ..materials.edits import identity_of
from ..reload.slots import swapped_materials
from ..stored import TEXTURE_NAME
from .draft import Draft
from .reading import texture_for

_SAME_UV = 1e-5


def retextured(
    target: Any, record: ObjectRecord, node: Node | None, draft: Draft
) -> dict[int, Retexture]:
    """By the row of the map's sides. Its mesh has the shape of its baseline."""
    base, now = Baseline.from_bytes(record.baseline), read_arrays(target.data)
    given = np.array([texture for texture, _ in record.slots], dtype=object)[base.face_slots]
    textures = _textures(target, record, draft).take(now.face_slots, mode="clip")
    textures = np.where(textures == "", given, textures)
    is_renamed = np.array([a.lower() != b.lower() for a, b in zip(given, textures, strict=True)])
    uvs = now.uvs if UV_MAP in target.data.uv_layers else base.uvs
    is_shifted = np.logical_or.reduceat(
        (np.abs(uvs - base.uvs) > _SAME_UV).any(axis=1), base.face_starts
    )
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
    for side in np.unique(mesh.sources.sides[is_renamed | is_shifted]).tolist():
        faces = np.flatnonzero(mesh.sources.sides == side)
        texture, mapping = textures[faces[0]] if is_renamed[faces].any() else None, None
        if texture and len(set(textures[faces])) > 1:
            draft.note(
                target, "has a texture on only a part of a side or patch, which is not written"
            )
            texture = None
        elif texture:
            draft.renamed.setdefault(target, []).extend(faces.tolist())
        if is_shifted[faces].any():
            corners = base.surface().corners_of(faces)
            mapping, is_exact = fit_mapping(points[corners], uvs[corners].astype(np.float64))
            if not is_exact or mesh.sources.brushes[faces[0]] < 0:
                draft.note(target, "has UVs that no projection gives, which are not written")
                mapping = None
            else:
                draft.realigned.setdefault(target, []).extend(corners.tolist())
        if texture or mapping is not None:
            changes[side] = Retexture(texture, mapping)
    return changes


def _textures(target: Any, record: ObjectRecord, draft: Draft) -> Any:
    """For each slot. It is empty where each face is to keep the texture that the map gave it."""
    swapped, names = swapped_materials(target, record.slots).values(), []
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
        if material in swapped and TEXTURE_NAME not in material and not draft.known_texture(name):
            draft.note(
                target, f'shows "{material.name}", which names no texture and is not written'
            )
            name = ""
        names.append(name)
    return np.array(names or [""], dtype=object)

"""The brushes of the user's own objects."""

import numpy as np
from bpy.types import Depsgraph, Object

from ...core.arrays import Floats
from ...core.writing.brushes import mesh_brushes
from ...core.writing.sides import EntitySpace
from ..rna import HAVE_FACES
from .draft import Draft
from .reading import _mesh_digest, _triangles_of

_MAX_INSTANCES = 1000


def object_brushes(
    target: Object, matrix: Floats, space: EntitySpace, draft: Draft, depsgraph: Depsgraph
) -> tuple[list[str], str]:
    """Return the brushes of an object and its instances as text, and its own mesh's digest.

    `matrix` is the object's world matrix, in the scene's units.
    """
    to_map = draft.to_map
    evaluated, meshes, digest = target.evaluated_get(depsgraph), [], ""
    if target.type in HAVE_FACES:
        meshes.append(_triangles_of(evaluated, to_map @ matrix, draft))
        digest = _mesh_digest(_triangles_of(evaluated, np.eye(4), draft))
    can_instance = any(each.type in ("NODES", "PARTICLE_SYSTEM") for each in target.modifiers)
    if target.is_instancer or can_instance:
        for each in depsgraph.object_instances:
            is_own = each.is_instance and each.parent and each.parent.original == target
            if is_own and each.object and each.object.type == "MESH":
                if len(meshes) > _MAX_INSTANCES:
                    draft.note(target, f"has over {_MAX_INSTANCES:,} instances, and is not written")
                    return [], ""
                placement = to_map @ np.array(each.matrix_world)
                meshes.append(_triangles_of(each.object, placement, draft))
    meshes = [each for each in meshes if len(each.faces)]
    if not meshes:
        draft.note(target, "has no faces, and is not written")
    brushes = (mesh_brushes(each, target.name, space, draft.context) for each in meshes)
    return [text for texts in brushes for text in texts], digest

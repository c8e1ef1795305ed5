"""The brushes of an object of the user's, with all that it instances."""

from typing import Any

import numpy as np

from ...core.arrays import Floats
from ...core.writing.brushes import mesh_brushes
from ...core.writing.sides import EntitySpace
from ..rna import HAVE_FACES
from .draft import Draft
from .reading import mesh_digest, triangles_of

MAX_INSTANCES = 1000


def object_brushes(
    target: Any, matrix: Floats, space: EntitySpace, draft: Draft, depsgraph: Any
) -> tuple[list[str], str]:
    """Their texts, and a digest of its own mesh. `matrix` is the scene's."""
    to_map = draft.to_map
    evaluated, meshes, digest = target.evaluated_get(depsgraph), [], ""
    if target.type in HAVE_FACES:
        meshes.append(triangles_of(evaluated, to_map @ matrix, draft))
        digest = mesh_digest(triangles_of(evaluated, np.eye(4), draft))
    if target.is_instancer or any(
        each.type in ("NODES", "PARTICLE_SYSTEM") for each in target.modifiers
    ):
        for each in depsgraph.object_instances:
            if each.is_instance and each.parent.original == target and each.object.type == "MESH":
                if len(meshes) > MAX_INSTANCES:
                    draft.note(target, f"has over {MAX_INSTANCES:,} instances, and is not written")
                    return [], ""
                meshes.append(
                    triangles_of(each.object, to_map @ np.array(each.matrix_world), draft)
                )
    meshes = [each for each in meshes if len(each.faces)]
    if not meshes:
        draft.note(target, "has no faces, and is not written")
    texts = [
        text for each in meshes for text in mesh_brushes(each, target.name, space, draft.context)
    ]
    return texts, digest

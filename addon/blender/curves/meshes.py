"""Reads a mesh's faces into arrays."""

from typing import Any
from weakref import WeakValueDictionary

import bpy
import numpy as np
from numpy.typing import NDArray

from ...core.curves.meshes import ColliderMesh, FaceLoops
from ..rna import read_array

_LAYOUTS: WeakValueDictionary[tuple[int, bytes], FaceLoops] = WeakValueDictionary()


def read_positions(mesh: bpy.types.Mesh) -> NDArray[np.float32]:
    attribute: Any = mesh.attributes["position"]
    return read_array(attribute.data, "vector", 3)


def read_mesh(mesh: bpy.types.Mesh | None) -> ColliderMesh | None:
    """None if it has no faces that could be hit."""
    if mesh is None or not mesh.polygons:
        return None
    vertices = read_positions(mesh)
    if not np.isfinite(vertices).all():
        return None
    return ColliderMesh.of_mesh(vertices, _faces(mesh))


def _faces(mesh: bpy.types.Mesh) -> FaceLoops:
    """Bevelled curves repeat a few layouts, and Blender is slow to tell where faces start."""
    attribute: Any = mesh.attributes[".corner_vert"]
    corners = read_array(attribute.data, "value", dtype=np.int32)
    layout = len(mesh.polygons), corners.tobytes()
    faces = _LAYOUTS.get(layout)
    if faces is None:
        firsts = read_array(mesh.polygons, "loop_start", dtype=np.int32)
        starts = np.append(firsts, [len(corners)]).astype(np.int64)
        faces = _LAYOUTS[layout] = FaceLoops(corners.astype(np.int64), starts)
    return faces

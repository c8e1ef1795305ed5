"""Tells which modifiers shape a mesh for the map, and which objects only serve other objects."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

import bmesh
import numpy as np
from bpy.types import Depsgraph, Object
from mathutils.bvhtree import BVHTree

from ...core.geometry.polygons import Polygons
from ...core.geometry.rotations import transformed
from ..importer.meshes import id_attributes, read_arrays
from ..reload.mesh_layers import mesh_of
from ..reload.poses import editor_matrix

SWITCHED_OFF = "has its modifiers switched off, since the map now has their result"
# These modifiers leave the shape as it is.
_SHADING = {
    *("WEIGHTED_NORMAL", "NORMAL_EDIT", "DATA_TRANSFER", "EDGE_SPLIT", "TRIANGULATE", "COLLISION"),
    *("VERTEX_WEIGHT_EDIT", "VERTEX_WEIGHT_MIX", "VERTEX_WEIGHT_PROXIMITY", "PARTICLE_SYSTEM"),
}
# These modifiers animate or sculpt a mesh, so their result on one frame does not belong in the map.
_ANIMATING = {
    *("ARMATURE", "BUILD", "CLOTH", "DYNAMIC_PAINT", "EXPLODE", "FLUID", "HOOK", "MESH_CACHE"),
    *("MESH_SEQUENCE_CACHE", "MULTIRES", "OCEAN", "SOFT_BODY", "WAVE"),
}
# Only these modifiers may carve the map's brushes. A Bevel, say, would cut them into slivers.
_CARVING = {"BOOLEAN", "ARRAY", "MIRROR"}
# The settings by which a modifier can refer to an empty.
_OBJECT_SETTINGS = ("mirror_object", "offset_object", "origin", "object")
_MERGE = {"MIRROR": "use_mirror_merge", "ARRAY": "use_merge_vertices"}  # Each one's Merge setting.
_ON_SURFACE = 1e-3  # A face this near to a mesh lies on it, in the scene's units.


def shaping_modifiers(target: Object) -> list[Any]:
    """List the modifiers whose result is written. Returns [] if any modifier animates the mesh."""
    active = [each for each in target.modifiers if each.show_viewport and each.type not in _SHADING]
    return [] if any(each.type in _ANIMATING for each in active) else active


def can_carve(target: Object) -> bool:
    return any(each.type in _CARVING for each in shaping_modifiers(target))


def boolean_cutters(target: Object) -> list[tuple[Object, bool]]:
    """List the objects that Booleans cut with, and for each whether its inside is what stays.

    Returns [] if any other modifier, or a Boolean Union, shapes the mesh.
    """
    modifiers = shaping_modifiers(target)
    if not all(each.type == "BOOLEAN" and each.operation != "UNION" for each in modifiers):
        return []
    cutters = [(each, m.operation == "INTERSECT") for m in modifiers for each in _operands(m)]
    return [each for each in cutters if each[0] != target]


def fills_a_hole(target: Object, others: Iterable[Object]) -> bool:
    """Whether a mesh fits a hole in another, as a cutter does once its Boolean has been applied.

    That is so if whole faces of the other mesh, which face two or more ways, lie on its surface.
    """
    own = _world_faces(target)
    if not len(own):
        return False
    rings = [list(range(*span)) for span in pairwise(own.starts.tolist())]
    tree: Any = BVHTree.FromPolygons(own.corners.tolist(), rings)
    low, high = own.corners.min(axis=0) - _ON_SURFACE, own.corners.max(axis=0) + _ON_SURFACE
    directions = set()
    for faces in (_world_faces(each) for each in others if each.type == "MESH" and each != target):
        lows, highs = faces.bounds()
        near = faces.take(np.flatnonzero((lows >= low).all(axis=1) & (highs <= high).all(axis=1)))
        for centre, normal in zip(near.centres(), near.planes().normals, strict=True):
            found = tree.find_nearest(centre, _ON_SURFACE)[1]
            if found and np.dot(found, normal) < -0.99:
                directions.add(tuple(normal.round(2)))
    return len(directions) > 1


def _world_faces(target: Object) -> Polygons:
    faces = read_arrays(mesh_of(target)).surface().polygons()
    return Polygons(transformed(editor_matrix(target), faces.corners), faces.starts)


@contextmanager
def unmerged(objects: Iterable[Object]) -> Iterator[None]:
    """Turn off Merge in the Mirror and Array modifiers of the map's meshes for a while.

    Each copy is then a loose part, in which the copied brushes can be recognised.
    """
    meshes = (
        each for each in objects if each.modifiers and each.type == "MESH" and not each.library
    )
    modifiers = [m for each in meshes if id_attributes(mesh_of(each)) for m in each.modifiers]
    merging = [m for m in modifiers if m.type in _MERGE and getattr(m, _MERGE[m.type])]
    try:
        for each in merging:
            setattr(each, _MERGE[each.type], False)
        yield
    finally:
        for each in merging:
            setattr(each, _MERGE[each.type], True)


def _operands(boolean: Any) -> list[Object]:
    if boolean.operand_type == "COLLECTION":
        found = boolean.collection.all_objects if boolean.collection else ()
    else:
        found = [boolean.object]
    return [each for each in found if each and each.type == "MESH"]


def helper_objects(objects: Iterable[Object]) -> set[Object]:
    """Find the objects that only shape others: cutters, curve profiles and modifiers' empties."""
    helpers = set[Object]()
    for target in objects:
        if target.type == "CURVE":
            profiles = (getattr(target.data, name) for name in ("bevel_object", "taper_object"))
            helpers.update(filter(None, profiles))
        for modifier in target.modifiers:
            if modifier.type == "BOOLEAN":
                helpers.update(each for each in _operands(modifier) if each != target)
            used = (getattr(modifier, name, None) for name in _OBJECT_SETTINGS)
            helpers.update(e for e in used if e and e.type == "EMPTY" and "classname" not in e)
    return helpers


def apply_modifiers(target: Object, depsgraph: Depsgraph) -> None:
    """Put the result of an object's modifiers into its mesh, without removing the modifiers."""
    result = bmesh.new()
    result.from_object(target, depsgraph)
    slots = target.evaluated_get(depsgraph).material_slots
    materials = [slot.material and slot.material.original for slot in slots]
    if mesh_of(target).users > 1:
        target.data = mesh_of(target).copy()
    result.to_mesh(mesh_of(target))
    result.free()
    for material in materials[len(target.material_slots) :]:
        mesh_of(target).materials.append(material)

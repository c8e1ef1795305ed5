"""Tells which modifiers shape a mesh for the map, and which objects only serve other objects."""

from collections.abc import Iterable
from typing import Any

import bmesh
from bpy.types import Depsgraph, Object

from ..reload.mesh_layers import mesh_of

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


def shaping_modifiers(target: Object) -> list[Any]:
    """List the modifiers whose result is written. Returns [] if any modifier animates the mesh."""
    active = [each for each in target.modifiers if each.show_viewport and each.type not in _SHADING]
    return [] if any(each.type in _ANIMATING for each in active) else active


def can_carve(target: Object) -> bool:
    return any(each.type in _CARVING for each in shaping_modifiers(target))


def boolean_cutters(target: Object) -> list[Object]:
    """List the objects that Booleans subtract. Returns [] if other modifiers shape the mesh."""
    modifiers = shaping_modifiers(target)
    if not all(each.type == "BOOLEAN" and each.operation == "DIFFERENCE" for each in modifiers):
        return []
    return [each for modifier in modifiers for each in _operands(modifier) if each != target]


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

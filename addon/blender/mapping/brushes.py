"""Adds, hollows and carves brushes, and moves them between entities."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import bpy
import numpy as np
from bpy.types import Object

from ...core.arrays import Floats, starts_of
from ...core.editors import trenchbroom
from ...core.geometry.polygons import Polygons
from ...core.geometry.rotations import transformed
from ...core.geometry.surfaces import fan_triangles, signed_volume, weld
from ...core.mapping import SHAPES
from ...core.mapping.shapes import Dimensions, cavity_of, shape_solids
from ...core.problems import BrushworkError
from ...core.writing.side_numbers import NOISE
from ..entities import classname_of, keys_of, set_key
from ..faces import bmesh_of, side_id, store
from ..importer.meshes import LINE_ATTRIBUTE, read_arrays
from ..reload.mesh_layers import mesh_of
from ..rna import name_stem
from ..stored import COLLISION, WHOLE_BRUSHES, StoredMap
from ..writing.modifiers import helper_objects, shaping_modifiers
from .active_map import add_to_map, catalogue_of, select_only, world_objects
from .texturing import keep_world_aligned, projector_for, put_texture

# A Boolean has cut a mesh if it changes its area or volume by this fraction of the cutter's.
_MIN_CUT = 1e-3
# The names that new brushes have.
_OWN_NAMES = ("Brush", "Cube", *(each[0] for each in SHAPES.values()))


def add_brush(
    stored: StoredMap, shape: str, wanted: Dimensions, corner: Sequence[float], texture: str
) -> Object:
    """Add a shape whose lowest corner is at `corner`, in map units."""
    scale, solids = stored.options.scale, shape_solids(shape, wanted)
    middle = np.multiply(wanted.size, (0.5, 0.5, 0)).round()
    mesh = bpy.data.meshes.new(shape.title())
    added = bpy.data.objects.new(shape.title(), mesh)
    added.location = ((middle + corner) * scale).tolist()
    with bmesh_of(added) as edited:
        for solid in solids:
            _add_solid(edited, Polygons((solid.corners - middle) * scale, solid.starts), scale)
        for elements in (edited.verts, edited.edges, edited.faces):
            for each in elements:
                each.select = True
        store(added, edited)
    add_to_map(added, stored)
    put_texture([added], stored, texture)
    return added


def _add_solid(
    edited: Any, solid: Polygons, scale: float, *, is_inverted: bool = False
) -> list[Any]:
    labels, firsts = weld(solid.corners, np.zeros(len(solid.corners), np.int64), NOISE * scale)
    vertices = [edited.verts.new(each) for each in solid.corners[firsts].tolist()]
    rings = (labels[first:last].tolist() for first, last in pairwise(solid.starts))
    step = -1 if is_inverted else 1
    faces = [edited.faces.new([vertices[each] for each in ring[::step]]) for ring in rings]
    edited.normal_update()
    return faces


def hollow(objects: Sequence[Object], stored: StoredMap, thickness: float) -> None:
    """Put a cavity into each selected brush. If any brush cannot have one, none is changed."""
    scale = stored.options.scale
    cavities = {each: _cavities(each, scale, thickness) for each in objects}
    for target, found in cavities.items():
        to_object = np.linalg.inv(np.array(target.matrix_world) / np.c_[[*[scale] * 3, 1]])
        is_inverted = bool(np.linalg.det(to_object) > 0)
        with bmesh_of(target) as edited:
            projector = projector_for(target, edited, stored)
            projector.add_layers()
            projector.project(projector.world_aligned(finds_defaults=True))
            for brush, cavity in zip(_selected_brushes(edited), found, strict=True):
                solid = Polygons(transformed(to_object, cavity.corners), cavity.starts)
                inner = _add_solid(edited, solid, scale, is_inverted=is_inverted)
                for face in inner:
                    facing = [each.normal.dot(face.normal) for each in brush]
                    face.material_index = brush[np.argmin(facing)].material_index
                projector.project(inner)
            store(target, edited, is_reshaped=True)


def _cavities(target: Object, scale: float, thickness: float) -> list[Polygons]:
    cavities = []
    with bmesh_of(target) as edited:
        for brush in _selected_brushes(edited):
            step = -1 if target.matrix_world.is_negative else 1
            rings = [list(face.verts)[::step] for face in brush]
            points = [(target.matrix_world @ each.co)[:] for ring in rings for each in ring]
            solid = Polygons(np.array(points) / scale, starts_of(np.array(list(map(len, rings)))))
            try:
                if not all(edge.is_manifold for face in brush for edge in face.edges):
                    raise BrushworkError("is open. Edit Brushes shows the map's brushes whole")
                cavities.append(cavity_of(solid, thickness).polygons)
            except BrushworkError as error:
                raise BrushworkError(f'"{target.name}" {error}') from error
    return cavities


def _selected_brushes(edited: Any) -> list[list[Any]]:
    """List the faces of each loose part that has a selected face, or of all in Object Mode."""
    parts, seen = [], set()
    for first in edited.faces:
        if first not in seen and (first.select or not edited.is_wrapped):
            seen.add(first)
            parts.append(part := [first])
            for face in part:
                beside = {each for edge in face.edges for each in edge.link_faces} - seen
                seen |= beside
                part += beside
    return parts


def carve(cutters: Sequence[Object], stored: StoredMap) -> list[Object]:
    """Give a Boolean modifier to each of the world's meshes that a cutter cuts into."""
    if not all(map(_can_be_cutter, cutters)):
        raise BrushworkError("the map's own meshes cannot carve: add a brush to carve with")
    world_classes = ("", *catalogue_of(stored).game.contents.world_classes)
    members = [each for each in stored.root.all_objects if each.type == "MESH"]
    others = set(members) - set(cutters) - helper_objects(members)
    walls = [each for each in members if each in others and each.visible_get()]
    walls = [e for e in walls if classname_of(e) in world_classes and not e.get(COLLISION)]
    carved = []
    for cutter in cutters:
        for wall in (each for each in walls if _boxes_overlap(each, cutter)):
            if cutter in helper_objects([wall]):
                continue
            before = _measure(wall)
            boolean: Any = wall.modifiers.new("Carve", "BOOLEAN")
            boolean.object, boolean.material_mode, boolean.use_self = cutter, "TRANSFER", True
            if (np.abs(_measure(wall) - before) < _MIN_CUT * np.abs(_measure(cutter))).all():
                wall.modifiers.remove(boolean)
                continue
            cutter.display_type, cutter.hide_render = "WIRE", True
            _rename_if_new(cutter, stored, "Cutter")
            carved.append(wall)
    return list(dict.fromkeys(carved))


def _can_be_cutter(target: Object) -> bool:
    return LINE_ATTRIBUTE not in mesh_of(target).attributes


def _boxes_overlap(*pair: Object) -> bool:
    boxes = [transformed(np.array(each.matrix_world), np.array(each.bound_box)) for each in pair]
    lows, highs = np.min(boxes, axis=1), np.max(boxes, axis=1)
    return bool((lows.max(axis=0) < highs.min(axis=0)).all())


def _measure(target: Object) -> Floats:
    """Return a mesh's area and volume after its modifiers."""
    mesh = mesh_of(target.evaluated_get(bpy.context.evaluated_depsgraph_get()))
    corners = fan_triangles(read_arrays(mesh).surface().polygons()).reshape(-1, 3)
    triangles = transformed(np.array(target.matrix_world), corners).reshape(-1, 3, 3)
    return np.array([Polygons.uniform(triangles).areas().sum(), signed_volume(triangles)])


def separate_selected(objects: Sequence[Object], stored: StoredMap) -> list[Object]:
    """In Edit Mode, make objects of the brushes that have a selected face, and return those."""
    whole, has_part = [], False
    for target in objects:
        with bmesh_of(target) as edited:
            chosen = {face for part in _selected_brushes(edited) for face in part}
            if not mesh_of(target).get(WHOLE_BRUSHES):
                # The union joins the map's brushes, so their faces are told apart by their ids.
                brushes = {_brush_of(edited, each) for each in edited.faces if each.select}
                chosen = {each for each in chosen if not side_id(edited, each)}
                chosen |= {
                    each for each in edited.faces if _brush_of(edited, each) in brushes - {0}
                }
            is_whole = len(chosen) == len(edited.faces) and classname_of(target) != "worldspawn"
            for face in sorted(edited.faces, key=lambda each: each in chosen):
                face.select_set(face in chosen and not is_whole)
            whole += [target] * is_whole
            has_part |= bool(chosen) and not is_whole
    before = set(bpy.data.objects)
    if has_part:
        bpy.ops.mesh.separate(type="SELECTED")
    parts = [each for each in bpy.data.objects if each not in before]
    for part in parts:
        part.name = _OWN_NAMES[0]
        _remove_keys(part)
        set_key(part, "classname", catalogue_of(stored).game.writing.brush_class)
    return [*whole, *parts]


def _brush_of(edited: Any, face: Any) -> object:
    """Return a value that is equal for the faces of one brush or patch, or 0 for a new face."""
    side = side_id(edited, face)
    return 0 if side is None else side if side[0] < 0 else (side[0],)


def set_class(target: Object, stored: StoredMap, classname: str) -> None:
    """Make a mesh an entity of this class. A trigger gets its texture, and is not rendered."""
    catalogue = catalogue_of(stored)
    was_trigger = catalogue.is_trigger(classname_of(target))
    set_key(target, "classname", classname)
    if flags := catalogue.entity_class(classname).default_flags:
        set_key(target, "spawnflags", str(target.get("spawnflags", flags)))
    if catalogue.is_trigger(classname):
        target.hide_render, target.display_type = True, "WIRE"
    elif was_trigger:
        target.hide_render, target.display_type = False, "TEXTURED"


def join_as_entity(objects: Sequence[Object], stored: StoredMap, classname: str) -> Object:
    """Join meshes into the first of them, as one entity."""
    first, *others = objects
    if any(classname_of(each) == "worldspawn" for each in objects):
        raise BrushworkError("select some of the world's brushes in Edit Brushes first")
    if others and (modified := [each for each in objects if shaping_modifiers(each)]):
        raise BrushworkError(f'apply the modifiers of "{modified[0].name}" first')
    _rename_if_new(first, stored, classname)
    set_class(first, stored, classname)
    _join(first, others, stored)
    catalogue = catalogue_of(stored)
    if catalogue.is_trigger(classname):
        put_texture([first], stored, catalogue.game.writing.trigger_texture)
    return first


def move_to_world(objects: Sequence[Object], stored: StoredMap) -> None:
    """Join meshes to worldspawn. One with modifiers becomes a group, which compiles the same."""
    worlds = [each for each in world_objects(stored) if each.type == "MESH" and each.visible_get()]
    objects = [each for each in objects if classname_of(each) != "worldspawn"]
    can_join = bool(worlds) and not shaping_modifiers(worlds[0])
    joined = [each for each in objects if can_join and not shaping_modifiers(each)]
    for target in set(objects) - set(joined):
        set_class(target, stored, catalogue_of(stored).game.writing.brush_class)
        _remove_keys(target, but="classname")
    if joined:
        _join(worlds[0], joined, stored)


def _join(first: Object, others: Sequence[Object], stored: StoredMap) -> None:
    for each in (first, *others):
        keep_world_aligned(each, stored, finds_defaults=True)
    select_only(first)
    for each in others:
        each.select_set(True)
    if others:
        bpy.ops.object.join()


def _rename_if_new(target: Object, stored: StoredMap, name: str) -> None:
    """Replace a name such as "Box", unless the map knows the object by it."""
    if name_stem(target.name) in _OWN_NAMES:
        records = stored.read_manifest().records
        target.name = target.name if any(each.name == target.name for each in records) else name


def _remove_keys(target: Object, but: str = "") -> None:
    """Remove an object's keys, except for those that say which layer or group it is in."""
    for key in keys_of(target).keys() - {but, *trenchbroom.PARENT_KEYS}:
        set_key(target, key, "")

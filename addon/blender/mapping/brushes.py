"""Adds, hollows and carves brushes, and moves them between entities."""

from collections.abc import Iterable, Sequence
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
from ..reload.poses import editor_matrix, set_world_matrix
from ..rna import name_stem
from ..stored import COLLISION, WHOLE_BRUSHES, StoredMap
from ..writing.modifiers import boolean_cutters, helper_objects, shaping_modifiers
from .active_map import add_to_map, catalogue_of, select_only, world_objects
from .texturing import keep_world_aligned, projector_for, put_texture

# A Boolean has cut a mesh if it changes its area or volume by this fraction of the cutter's.
_MIN_CUT = 1e-3
_MANY_FACES = 500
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
    return _loose_parts(each for each in edited.faces if each.select or not edited.is_wrapped)


def _loose_parts(faces: Iterable[Any]) -> list[list[Any]]:
    parts, seen = [], set()
    for first in faces:
        if first not in seen:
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
            if cutter in dict(boolean_cutters(wall)):
                continue
            before = _measure(wall)
            boolean: Any = wall.modifiers.new("Carve", "BOOLEAN")
            boolean.object, boolean.material_mode = cutter, "TRANSFER"
            # Self Intersection takes many seconds on a level's mesh, where the union has left none.
            boolean.use_self = not _is_united(wall, stored)
            if (np.abs(_measure(wall) - before) < _MIN_CUT * np.abs(_measure(cutter))).all():
                wall.modifiers.remove(boolean)
                continue
            cutter.display_type, cutter.hide_render = "WIRE", True
            _rename_if_new(cutter, stored, "Cutter")
            carved.append(wall)
    return list(dict.fromkeys(carved))


def _is_united(wall: Object, stored: StoredMap) -> bool:
    is_large = len(mesh_of(wall).polygons) > _MANY_FACES
    return is_large and stored.options.surfaces != "BRUSHES" and not _can_be_cutter(wall)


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
                _refuse_half_a_room(target, edited, chosen)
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
        _remove_copied_settings(part)
    return [*whole, *parts]


def _refuse_half_a_room(target: Object, edited: Any, chosen: set[Any]) -> None:
    """A cavity and the shell around it are separate loose parts, but only together a solid."""
    parts = _loose_parts(each for each in edited.faces if not side_id(edited, each))
    boxes = [np.array([each.co[:] for face in part for each in face.verts]) for part in parts]
    lows, highs = np.array([e.min(axis=0) for e in boxes]), np.array([e.max(axis=0) for e in boxes])
    for part, low, high in zip(parts, lows, highs, strict=True):
        if sum(f.calc_center_median().dot(f.normal) * f.calc_area() for f in part) < 0:
            shells = np.flatnonzero((lows < low).all(axis=1) & (highs > high).all(axis=1))
            if any((parts[each][0] in chosen) != (part[0] in chosen) for each in shells):
                raise BrushworkError(
                    f'the walls of "{target.name}" are one piece: select all of it, or carve a '
                    "hole and put a new brush in that"
                )


def _remove_copied_settings(part: Object) -> None:
    """Separate copies a door's offset and animation, and Booleans that do not reach the part."""
    part.animation_data_clear()
    part.delta_location = part.delta_rotation_euler = (0, 0, 0)
    bpy.context.evaluated_depsgraph_get()
    for modifier in [each for each in part.modifiers if each.type == "BOOLEAN"]:
        cutter = modifier.object  # type: ignore[attr-defined]
        if not modifier.show_viewport or (cutter and not _boxes_overlap(part, cutter)):
            part.modifiers.remove(modifier)


def _brush_of(edited: Any, face: Any) -> object:
    """Return a value that is equal for the faces of one brush or patch, or 0 for a new face."""
    side = side_id(edited, face)
    return 0 if side is None else side if side[0] < 0 else (side[0],)


def _set_class(target: Object, stored: StoredMap, classname: str, texture: str) -> None:
    """Make a mesh an entity of this class. A trigger gets its own texture, and is not rendered.

    A mesh that stops being a trigger gets `texture`.
    """
    catalogue = catalogue_of(stored)
    was_trigger = catalogue.is_trigger(classname_of(target))
    set_key(target, "classname", classname)
    if flags := catalogue.entity_class(classname).default_flags:
        set_key(target, "spawnflags", str(target.get("spawnflags", flags)))
    if catalogue.is_trigger(classname):
        target.hide_render, target.display_type = True, "WIRE"
    elif was_trigger or (target.hide_render and target.display_type == "WIRE"):  # A cutter's copy.
        target.hide_render, target.display_type = False, "TEXTURED"
    if was_trigger and not catalogue.is_trigger(classname):
        put_texture([target], stored, texture)


def _refuse_cutters(objects: Sequence[Object], stored: StoredMap) -> None:
    helpers = helper_objects(stored.root.all_objects)
    if cutter := next((each for each in objects if each in helpers), None):
        raise BrushworkError(f'"{cutter.name}" is a cutter: use a duplicate of it')


def join_as_entity(
    objects: Sequence[Object], stored: StoredMap, classname: str, texture: str
) -> Object:
    """Join meshes as one entity. Those that are entities already bring their keys."""
    catalogue = catalogue_of(stored)
    plain = ("", *catalogue.game.contents.world_classes, catalogue.game.writing.brush_class)
    first, *others = sorted(
        objects, key=lambda e: (classname_of(e) != classname.lower(), classname_of(e) in plain)
    )
    if any(classname_of(each) == "worldspawn" for each in objects):
        raise BrushworkError("select some of the world's brushes in Edit Brushes first")
    if others and (modified := [each for each in objects if shaping_modifiers(each)]):
        raise BrushworkError(f'apply the modifiers of "{modified[0].name}" first')
    _refuse_cutters(objects, stored)
    for other in (each for each in others if classname_of(each) not in plain):
        for key, value in keys_of(other).items():
            if key not in (*keys_of(first), "origin", *trenchbroom.PARENT_KEYS):
                set_key(first, key, value)
    _rename_if_new(first, stored, classname)
    for each in objects:
        _set_class(each, stored, classname, texture)
    _join(first, others, stored)
    if catalogue.is_trigger(classname):
        put_texture([first], stored, catalogue.game.writing.trigger_texture)
    return first


def move_to_world(objects: Sequence[Object], stored: StoredMap, texture: str) -> None:
    """Join meshes to worldspawn. One with modifiers becomes a group, which compiles the same."""
    worlds = [each for each in world_objects(stored) if each.type == "MESH" and each.visible_get()]
    objects = [each for each in objects if classname_of(each) != "worldspawn"]
    _refuse_cutters(objects, stored)
    for target in objects:
        _set_class(target, stored, catalogue_of(stored).game.writing.brush_class, texture)
        _remove_keys(target, but="classname")
    can_join = bool(worlds) and not shaping_modifiers(worlds[0])
    if joined := [each for each in objects if can_join and not shaping_modifiers(each)]:
        _join(worlds[0], joined, stored)


def _join(first: Object, others: Sequence[Object], stored: StoredMap) -> None:
    for each in (first, *others):
        keep_world_aligned(each, stored, finds_defaults=True)
    select_only(first)
    if not others:
        return
    bpy.context.evaluated_depsgraph_get()
    # Join goes by where objects are shown, but a door is written where it stands in the editor.
    shown = np.array(first.matrix_world) @ np.linalg.inv(editor_matrix(first))
    for each in others:
        matrix = shown @ editor_matrix(each)
        each.animation_data_clear()
        each.delta_location = each.delta_rotation_euler = (0, 0, 0)
        set_world_matrix(each, matrix)
        each.select_set(True)
    bpy.context.evaluated_depsgraph_get()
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

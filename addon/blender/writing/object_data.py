"""Converts Blender objects to map data: entity keys, brushes, polylines and light settings."""

import json
import math
import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import bpy
import numpy as np
from bpy.types import Curve, Depsgraph, Light, Material, Mesh, Object, SpotLight

from ...core.arrays import Floats, cross, dot, lengths, unit
from ...core.curves.polylines import polylines_of
from ...core.curves.segments import POSITION, RADIUS, TILT
from ...core.digests import digest
from ...core.formats.map.formatter import NO_TEXTURE, numbers, plain_key, plain_name, plain_text
from ...core.formats.map.records import Pairs
from ...core.games.contents import Content
from ...core.games.lights import LightKind
from ...core.games.profile import AIM_DISTANCE
from ...core.geometry.corners import MAX_COORDINATE
from ...core.geometry.rotations import facing_frame, is_identity, spiral, transformed
from ...core.reload.diff import ObjectEdits
from ...core.reload.manifest import ALL_PAIRS, OWN_GEOMETRY
from ...core.writing.context import read_entity, with_keys
from ...core.writing.entity_edits import (
    Placement,
    WantedLamp,
    aim_keys,
    with_origin,
    with_placement,
)
from ...core.writing.mesh_brushes import TriangleMesh, mesh_brushes, origin_brush
from ...core.writing.path_tracks import Line
from ...core.writing.side_numbers import EntitySpace
from ..curves.properties import TRACK_WIDTH, track_width
from ..curves.splines import read_splines
from ..faces import world_aligned_faces
from ..importer.curves import curve_digest
from ..importer.lights import read_falloff, read_power
from ..importer.models import BOX, model_of
from ..reload.own_geometry import image_size, mesh_digest, texture_name, triangles_of
from ..rna import HAVE_FACES
from ..stored import COLLISION, TEXTURE_NAME
from .draft import Draft
from .modifiers import helper_objects

# These custom properties are Brushwork's own, and are not entity keys.
_MARKS = (COLLISION, TEXTURE_NAME, TRACK_WIDTH)
# The classes that the game turns about their origin.
_ROTATING = re.compile(
    r"func_(rotating|door_rotating|rot_button|pendulum|platrot|tracktrain|tank(laser|rocket|mortar)?)"
    r"|momentary_rot_button|rotate_.*"
)
# The lamp settings that are written to the map.
LIGHT_SETTINGS = ("type", "energy", "color", "spot_size")
# An object with more instances than this, such as scattered grass, is not written as brushes.
_MAX_INSTANCES = 1000
# At a sharp bend, a track's mitre is limited to this many times the track's width.
_MITRE_LIMIT = 4
_WALL_RAYS, _NEAREST_WALL = 64, 32.0


def pairs_of(target: Object) -> Pairs:
    """Read the key-value pairs stored on an object at import. Duplicates inherit them."""
    try:
        return tuple((str(key), str(value)) for key, value in json.loads(target[ALL_PAIRS]))
    except (KeyError, TypeError, ValueError):
        return ()


def key_changes(
    target: Object, edited: Mapping[str, object], before: Mapping[str, str], draft: Draft
) -> dict[str, str | None]:
    """Convert edited custom properties to entity key values. A value of None removes the key."""
    changes = dict[str, str | None]()
    for key, value in edited.items():
        text = _as_text(value)
        if key in (ALL_PAIRS, *_MARKS) or isinstance(value, bytes):
            continue
        if value is None:
            changes[key] = None
            continue
        if text is not None and text == before.get(key):
            continue
        if text is None or not plain_key(key):
            draft.note(target, f'has a property "{key}" that a map cannot hold as a key')
            continue
        name = key if key in before else plain_key(key)
        rules = draft.context.game.writing
        if len(name.encode()) > rules.max_key and key not in before:
            limit = f"the {rules.max_key} bytes that compilers read"
            draft.note(target, f'has a property "{key}" whose name is over {limit}')
            continue
        if len(plain_text(text).encode()) > max(rules.max_value, len(before.get(key, "").encode())):
            limit = f"the {rules.max_value:,} bytes that compilers read"
            draft.note(target, f'has a value of "{key}" that is over {limit}')
            continue
        changes[name] = plain_text(text)
        if (name, changes[name]) != (key, text):
            message = f'has quotes or line breaks in "{name}": they are written as \' and \\n'
            draft.note(target, message)
    return changes


def _as_text(value: object) -> str | None:
    if isinstance(value, str):
        return value
    values = value if isinstance(value, list) else [value]
    if all(isinstance(each, int | float) and math.isfinite(each) for each in values):
        return numbers(each if isinstance(each, int) else float(f"{each:.7g}") for each in values)
    return None


def texture_for(material: Material | None, draft: Draft) -> str:
    """Return a material's texture name: as the map spells it, or else as compilers accept it."""
    if material is None:
        return NO_TEXTURE
    name = wanted = texture_name(material)
    if draft.context.game.has_shaders and draft.source.version is None:
        name = wanted = name.removeprefix("textures/")
    is_in_map = name.lower() in map(str.lower, draft.source.textures)
    name = draft.known_texture(name) if is_in_map else plain_name(name)
    if not draft.known_texture(name):
        name = name[: draft.context.game.writing.max_texture]
        if name != wanted.replace(" ", "_"):
            message = f'is a material whose name compilers refuse: its texture is "{name}"'
            draft.note(material, message)
        if size := image_size(material):
            draft.image_sizes.setdefault(name, size)
    return name


def own_digest(target: Object, depsgraph: Depsgraph) -> str:
    """Hash a mesh or a curve that the user made, so that later edits to it can be detected."""
    return mesh_digest(target, depsgraph) if target.type == "MESH" else own_curve_digest(target)


def own_curve_digest(target: Object) -> str:
    materials = [slot.name for slot in target.material_slots]
    described = curve_digest(_curve_of(target)), track_width(target), materials
    return OWN_GEOMETRY + digest(repr(described).encode())


def _curve_of(target: Object) -> Curve:
    assert isinstance(target.data, Curve)
    return target.data


def lines_of(target: Object, matrix: Floats) -> Iterator[Line]:
    """Yield each spline that has a length. `matrix` goes from the object's space to the map's."""
    lines = polylines_of(read_splines(_curve_of(target)))
    for index, spline in enumerate(_curve_of(target).splines):
        pieces = np.arange(*lines.starts[index : index + 2])
        closed = spline.use_cyclic_u
        if not len(pieces):
            continue
        ends = np.vstack([lines.ends[pieces, 0], lines.ends[pieces[-1:], 1]])
        ends = ends[:-1] if closed else ends
        # The straight piece that arrives at each point, and the one that leaves it.
        arriving = np.r_[pieces[-1 if closed else 0], pieces][: len(ends)]
        leaving = np.r_[pieces, pieces[-1]][: len(ends)]
        tilts = ends[:, TILT, np.newaxis]
        before, after = (
            lines.lefts[rows] * np.cos(tilts)
            + cross(lines.directions[rows], lines.lefts[rows]) * np.sin(tilts)
            for rows in (arriving, leaving)
        )
        # The corners are mitred, so that the track keeps its width round a bend.
        middle = unit(before + after)
        lefts = middle / dot(middle, after).clip(min=1 / _MITRE_LIMIT)[:, np.newaxis]
        lefts *= np.abs(ends[:, RADIUS, np.newaxis]) * track_width(target) / 2
        lefts = lefts @ matrix[:3, :3].T * np.sign(np.linalg.det(matrix))
        yield Line(transformed(matrix, ends[:, POSITION]), lefts, closed, spline.type != "POLY")


def _wanted_lamp(light: Light, matrix: Floats, scale: float) -> WantedLamp:
    """Describe a Blender light for `LightKeys`. An area light counts as a point light."""
    kind = LightKind[light.type.replace("AREA", "POINT")]
    red, green, blue = light.color[:]
    watts = read_power(light) * max(red, green, blue)
    area = math.pi if kind is LightKind.SUN else (2 * math.pi * scale) ** 2
    cone = math.degrees(light.spot_size) if isinstance(light, SpotLight) else None
    # Blender's lamps shine along -Z, and a map's along +X.
    axes = facing_frame(np.column_stack([-matrix[:3, 2], -matrix[:3, 0], matrix[:3, 1]]))
    return WantedLamp(kind, (red, green, blue), watts / area, cone, axes)


def _wall_distance(matrix: Floats, lamp: WantedLamp, scale: float) -> float:
    """Return the median distance, in map units, to the faces that a lamp shines on."""
    steps = np.arange(_WALL_RAYS)
    cosines = 1 - (steps + 0.5) / _WALL_RAYS * (1 - math.cos(math.radians(lamp.cone or 360) / 2))
    rays = spiral(cosines)[:, [2, 0, 1]]
    assert bpy.context.scene
    assert lamp.rotation is not None
    cast = partial(
        bpy.context.scene.ray_cast, bpy.context.evaluated_depsgraph_get(), matrix[:3, 3].tolist()
    )
    hits: list[Any] = [cast(direction) for direction in (rays @ lamp.rotation.T).tolist()]
    points = np.reshape([hit[1][:] for hit in hits if hit[0]], (-1, 3))
    distances = lengths(points - matrix[:3, 3]) / scale
    return max(float(np.median(distances)), _NEAREST_WALL) if len(points) else AIM_DISTANCE


def is_prop(pairs: Pairs, draft: Draft) -> bool:
    """Whether these keys name a class and a model file, so that a mesh only previews the model."""
    entity = read_entity(pairs, draft.context)
    model = next(filter(None, map(entity.get, draft.context.game.models.model_keys)), "*")
    # A brush entity's `model` is "*1" in a decompiled map, and an entity's name in Doom 3.
    is_file = not model.startswith("*") and model not in (entity.link_name, *draft.context.named)
    return is_file and entity.classname not in ("", "worldspawn")


def object_brushes(
    target: Object,
    matrix: Floats,
    pairs: Pairs,
    space: EntitySpace,
    draft: Draft,
    depsgraph: Depsgraph,
) -> tuple[list[str], str]:
    """Return the brushes of an object and its instances as text, and a hash of its mesh.

    `matrix` is the object's world matrix, in the scene's units, and `pairs` are its entity keys.
    """
    game = draft.context.game
    is_trigger = game.collision.content_of(read_entity(pairs, draft.context)) is Content.TRIGGER

    def name_of(material: Material | None) -> str:
        is_bare = is_trigger and material is None
        return game.writing.trigger_texture if is_bare else texture_for(material, draft)

    meshes, digest = [], ""
    if target.type in HAVE_FACES:
        evaluated = target.evaluated_get(depsgraph)
        meshes.append(_brush_triangles(evaluated, draft.to_map @ matrix, name_of))
        digest = mesh_digest(target, depsgraph)
        draft.modelled[target] = is_trigger
    for instance, placed in _mesh_instances(target, depsgraph):
        if len(meshes) > _MAX_INSTANCES:
            draft.note(target, f"has over {_MAX_INSTANCES:,} instances, and is not written")
            return [], ""
        meshes.append(_brush_triangles(instance, draft.to_map @ placed, name_of))
    meshes = [each for each in meshes if len(each.faces)]
    if not meshes:
        draft.note(target, "has no faces, and is not written")
    texts = []
    for mesh in meshes:
        texts += mesh_brushes(mesh, target.name, space, draft.context)
    origin = draft.context.game.writing.origin_texture
    textures = {name for mesh in meshes for name in mesh.textures}
    has_origin = any(name.lower().endswith("origin") for name in textures)
    if texts and origin and rotates(pairs, draft) and not has_origin:
        texts.append(origin_brush(draft.in_map(matrix)[:3, 3], draft.context))
    return texts, digest


def _brush_triangles(
    evaluated: Object, matrix: Floats, name_of: Callable[[Material | None], str]
) -> TriangleMesh:
    """Triangulate an object. A face that the user has not unwrapped gets UVs of NaN."""
    triangles, original = triangles_of(evaluated, matrix, name_of), evaluated.original
    assert original
    # A modifier such as Bevel or Boolean may leave too little of Blender's UVs to recognise.
    sources = [original, *helper_objects([original])]
    meshes = [each.data for each in sources if isinstance(each.data, Mesh)]
    kinds, mesh = {each.type for each in original.modifiers}, evaluated.to_mesh()
    if len(triangles.faces):
        is_aligned = world_aligned_faces(mesh)
        is_aligned |= "NODES" not in kinds and all(world_aligned_faces(m).all() for m in meshes)
        if kinds & {"ARRAY", "MIRROR"}:
            # The copies of a face show the UVs of the original, and are written as they are shown.
            is_aligned &= ~world_aligned_faces(mesh, among=np.zeros_like(is_aligned))
        triangles.uvs[is_aligned[triangles.faces]] = np.nan
    evaluated.to_mesh_clear()
    return triangles


def _mesh_instances(target: Object, depsgraph: Depsgraph) -> Iterator[tuple[Object, Floats]]:
    """Yield each mesh that an object instances, with its world matrix."""
    can_instance = any(each.type in ("NODES", "PARTICLE_SYSTEM") for each in target.modifiers)
    if not (target.is_instancer or can_instance):
        return
    for each in depsgraph.object_instances:
        is_own = each.is_instance and each.parent and each.parent.original == target
        if is_own and each.object and each.object.type == "MESH":
            yield each.object, np.array(each.matrix_world)


def rotates(pairs: Pairs, draft: Draft) -> bool:
    """Whether the game turns an entity of this class about its origin."""
    return bool(_ROTATING.fullmatch(read_entity(pairs, draft.context).classname))


def point_pairs(
    target: Object, matrix: Floats, pairs: Pairs, edits: ObjectEdits | None, draft: Draft
) -> Pairs:
    """Return `pairs` updated for an empty or a lamp with the world matrix `matrix`.

    If `edits` is given, only the values that the user edited are changed.
    """
    if not (np.abs(draft.in_map(matrix)) < MAX_COORDINATE).all():
        draft.note(target, "is outside any game's world, so its place is not written")
        return pairs
    origin = draft.in_map(matrix)[:3, 3]
    rotation, scale = _rotation_and_scale(matrix)
    wanted = Placement(origin, rotation, scale, _model_name(target, pairs, draft))
    if edits:
        state = edits.record.state
        has_new_location, has_new_axes = edits.moves_to(matrix)
        if not has_new_location:
            wanted = wanted._replace(origin=None)
        if not has_new_axes:
            wanted = wanted._replace(rotation=None, scale=None)
        # Don't write an unchanged scale, which may come from the entity's class. Doom 3 is the
        # exception, because its rotation key includes the scale.
        elif np.allclose(scale, state.scale) and not draft.context.game.entities.has_rotation_key:
            wanted = wanted._replace(scale=None)
    if target.type == "LIGHT":
        return _light_pairs(target, matrix, wanted, pairs, edits, draft)
    if wanted.origin is None and wanted.rotation is None:
        return pairs
    return with_placement(pairs, wanted, target.name, draft.context)


def _rotation_and_scale(matrix: Floats) -> tuple[Floats, Floats]:
    """Split a matrix into rotation and scale. In a mirrored one, +X keeps its direction."""
    rotation = facing_frame(matrix[:3, :3])
    return rotation, (rotation * matrix[:3, :3]).sum(axis=0)


def _model_name(target: Object, pairs: Pairs, draft: Draft) -> str | None:
    """Return the entity's model name, even if the import did not find the model's file."""
    entity, shown = read_entity(pairs, draft.context), model_of(target)
    named = next(filter(None, map(entity.get, draft.context.game.models.model_keys)), None)
    if target.instance_collection and shown and not shown.startswith(BOX):
        return named or target.instance_collection.name
    return named


def _light_pairs(
    target: Object,
    matrix: Floats,
    place: Placement,
    pairs: Pairs,
    edits: ObjectEdits | None,
    draft: Draft,
) -> Pairs:
    light, context = target.data, draft.context
    assert isinstance(light, Light)
    wanted = _wanted_lamp(light, matrix, draft.options.scale)
    if not edits and not read_falloff(light):
        wanted = wanted._replace(wall_distance=_wall_distance(matrix, wanted, draft.options.scale))
    wanted = wanted._replace(keeps_falloff=bool(read_falloff(light)))
    if edits:
        given = edits.record.state.settings
        is_same = {name: name in given and name not in edits.settings for name in LIGHT_SETTINGS}
        wanted = wanted._replace(
            colour=None if is_same["color"] else wanted.colour,
            intensity=None if is_same["energy"] and is_same["color"] else wanted.intensity,
            cone=None if is_same["spot_size"] and is_same["type"] else wanted.cone,
            rotation=None if place.rotation is None and is_same["type"] else wanted.rotation,
        )
        if is_same["type"]:
            wanted = wanted._replace(kind=draft.lights.lamp_of(pairs).kind)
    if edits and not is_identity(draft.level_move) and read_entity(pairs, context).target:
        # The lamp is aimed by its target entity, which has moved with the level.
        wanted = wanted._replace(rotation=None)
    if light.type == "AREA":
        draft.note(target, "is an area lamp, and is written as a point")
    if place.origin is not None:
        pairs = with_origin(pairs, place.origin, context)
    if edits and is_same["type"] and all(each is None for each in wanted[1:5]):
        return pairs
    entity = read_entity(pairs, context)
    needs_target = context.game.writing.aims_by_target and wanted.kind is not LightKind.POINT
    if needs_target and not entity.target:
        assert wanted.rotation is not None
        name = draft.editor.unused("aim")
        key = context.game.entities.name_key
        aim = (*aim_keys(entity.origin, wanted.rotation, AIM_DISTANCE).items(), (key, name))
        draft.editor.add_entity(aim)
        context.named[name] = read_entity(aim, context)
        pairs = with_keys(pairs, {"target": name})
    return draft.lights.with_lamp(pairs, wanted, target.name)

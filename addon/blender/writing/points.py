"""The keys of empties and lamps."""

import numpy as np
from bpy.types import Light, Object

from ...core.arrays import Floats
from ...core.formats.gltf import without_scale
from ...core.formats.map.records import Pairs
from ...core.games.lights import LightKind
from ...core.games.profile import AIM_DISTANCE
from ...core.reload.diff import ObjectEdits
from ...core.writing.context import read_entity, with_keys
from ...core.writing.lights import aim_keys
from ...core.writing.placement import Placement, with_origin, with_placement
from ..importer.models import BOX, model_of
from .draft import Draft
from .reading import _wanted_lamp

# The lamp settings that are written to the map.
LIGHT_SETTINGS = ("type", "energy", "color", "spot_size")


def point_pairs(
    target: Object, matrix: Floats, pairs: Pairs, edits: ObjectEdits | None, draft: Draft
) -> Pairs:
    """Update pairs for an object at this world matrix. With `edits`, only edited values change."""
    origin, (rotation, scale) = draft.in_map(matrix)[:3, 3], _rotation_and_scale(matrix)
    wanted = Placement(origin, rotation, scale, _model_name(target, pairs, draft))
    if edits:
        state, (has_new_location, has_new_axes) = edits.record.state, edits.moves_to(matrix)
        if not has_new_location:
            wanted = wanted._replace(origin=None)
        if not has_new_axes:
            wanted = wanted._replace(rotation=None, scale=None)
        # An unchanged scale may come from the class, so it needs no key. But Doom 3's rotation key
        # includes the scale.
        elif np.allclose(scale, state.scale) and not draft.context.game.entities.has_rotation_key:
            wanted = wanted._replace(scale=None)
    if target.type == "LIGHT":
        return _light_pairs(target, wanted, pairs, edits, draft)
    if wanted.origin is None and wanted.rotation is None:
        return pairs
    return with_placement(pairs, wanted, target.name, draft.context)


def _rotation_and_scale(matrix: Floats) -> tuple[Floats, Floats]:
    rotation = without_scale(matrix)[:3, :3]
    return rotation, (rotation * matrix[:3, :3]).sum(axis=0)


def _model_name(target: Object, pairs: Pairs, draft: Draft) -> str | None:
    """Name the entity's model. A model that was not found on import still exists in the game."""
    entity, shown = read_entity(pairs, draft.context), model_of(target)
    named = next(filter(None, map(entity.get, draft.context.game.models.model_keys)), None)
    if target.instance_collection and shown and not shown.startswith(BOX):
        return named or target.instance_collection.name
    return named


def _light_pairs(
    target: Object, place: Placement, pairs: Pairs, edits: ObjectEdits | None, draft: Draft
) -> Pairs:
    light, context = target.data, draft.context
    assert isinstance(light, Light)
    rotation = np.eye(3) if place.rotation is None else place.rotation
    wanted = _wanted_lamp(light, rotation, draft.options.scale)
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
    if light.type == "AREA":
        draft.note(target, "is an area lamp, and is written as a point")
    if place.origin is not None:
        pairs = with_origin(pairs, place.origin, context)
    if edits and is_same["type"] and all(each is None for each in wanted[1:]):
        return pairs
    entity = read_entity(pairs, context)
    needs_target = context.game.writing.aims_by_target and wanted.kind is not LightKind.POINT
    if needs_target and not entity.target:
        assert wanted.rotation is not None
        name, key = draft.editor.unused("aim"), context.game.entities.name_key
        aim = (*aim_keys(entity.origin, wanted.rotation, AIM_DISTANCE).items(), (key, name))
        draft.editor.add_entity(aim)
        context.named[name] = read_entity(aim, context)
        pairs = with_keys(pairs, {"target": name})
    return draft.lights.with_lamp(pairs, wanted, target.name)

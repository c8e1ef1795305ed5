"""The keys for an empty or a lamp, as the user has it now."""

from typing import Any

import numpy as np

from ...core.arrays import Floats
from ...core.formats.gltf import without_scale
from ...core.formats.map.records import Pairs
from ...core.games.lights import LightKind
from ...core.games.profile import AIM_DISTANCE
from ...core.reload.diff import ObjectEdits
from ...core.writing.context import read_entity, with_keys
from ...core.writing.lights import aim_keys
from ...core.writing.placement import Placement, moved, placed
from ..importer.models import BOX, model_of
from .draft import Draft
from .reading import lamp_wish

# Those that are written. The type is first: it decides which others a light has.
LIGHT_SETTINGS = ("type", "energy", "color", "spot_size")


def point_pairs(
    target: Any, matrix: Floats, pairs: Pairs, edits: ObjectEdits | None, draft: Draft
) -> Pairs:
    """`matrix` is the scene's. With `edits`, only what they have changed is written."""
    origin, (rotation, scale) = draft.in_map(matrix)[:3, 3], _taken_apart(matrix)
    wish = Placement(origin, rotation, scale, _model_name(target, pairs, draft))
    if edits:
        state, (has_new_location, has_new_axes) = edits.record.state, edits.moves_to(matrix)
        if not has_new_location:
            wish = wish._replace(origin=None)
        if not has_new_axes:
            wish = wish._replace(rotation=None, scale=None)
        # The scale may be the class's, which no key of the entity says. Doom 3's is in its matrix.
        elif np.allclose(scale, state.scale) and not draft.context.game.entities.has_rotation_key:
            wish = wish._replace(scale=None)
    if target.type == "LIGHT":
        return _light_pairs(target, wish, pairs, edits, draft)
    if wish.origin is None and wish.rotation is None:
        return pairs
    return placed(pairs, wish, target.name, draft.context)


def _taken_apart(matrix: Floats) -> tuple[Floats, Floats]:
    rotation = without_scale(matrix)[:3, :3]
    return rotation, (rotation * matrix[:3, :3]).sum(axis=0)


def _model_name(target: Any, pairs: Pairs, draft: Draft) -> str | None:
    """A model that was not found is still there in the game."""
    entity, shown = read_entity(pairs, draft.context), model_of(target)
    named = next(filter(None, map(entity.get, draft.context.game.models.model_keys)), None)
    if shown and not shown.startswith(BOX):
        return named or str(target.instance_collection.name)
    return named


def _light_pairs(
    target: Any, place: Placement, pairs: Pairs, edits: ObjectEdits | None, draft: Draft
) -> Pairs:
    light, context = target.data, draft.context
    turn = np.eye(3) if place.rotation is None else place.rotation
    wish = lamp_wish(light, turn, draft.options.scale)
    if edits:
        given = edits.record.state.settings
        is_same = {name: name in given and name not in edits.settings for name in LIGHT_SETTINGS}
        wish = wish._replace(
            colour=None if is_same["color"] else wish.colour,
            intensity=None if is_same["energy"] and is_same["color"] else wish.intensity,
            cone=None if is_same["spot_size"] and is_same["type"] else wish.cone,
            rotation=None if place.rotation is None and is_same["type"] else wish.rotation,
        )
        if is_same["type"]:
            wish = wish._replace(kind=draft.lights.lamp_of(pairs).kind)
    if light.type == "AREA":
        draft.note(target, "is an area lamp, and is written as a point")
    if place.origin is not None:
        pairs = moved(pairs, place.origin, context)
    if edits and is_same["type"] and all(each is None for each in wish[1:]):
        return pairs
    entity = read_entity(pairs, context)
    if (
        context.game.writing.aims_by_target
        and wish.kind is not LightKind.POINT
        and not entity.target
    ):
        assert wish.rotation is not None
        name, key = draft.editor.unused("aim"), context.game.entities.name_key
        aim = (*aim_keys(entity.origin, wish.rotation, AIM_DISTANCE).items(), (key, name))
        draft.editor.add_entity(aim)
        context.named[name] = read_entity(aim, context)
        pairs = with_keys(pairs, {"target": name})
    return draft.lights.lit(pairs, wish, target.name)

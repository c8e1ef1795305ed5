"""Finds the keys that give an entity its origin, rotation, scale and light.

Games differ in how they read angles and light strengths. So candidate keys are tried, and the
game's own rules say which candidate gives what the user has.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from ..editors import trenchbroom
from ..formats.map.records import Pairs
from ..games.entities import GameEntity
from ..games.models import model_axes, model_scale
from ..games.profile import Keys
from ..geometry.rotations import transformed
from ..level.models.external_maps import EXTERNAL_CLASS, external_pose
from .context import WritingContext, read_entity, rounded, with_keys
from .sides import EntitySpace, noise_at

_ANGLE_KEYS = ("angle", "angles", "mangle", "pitch", "rotation", "light_rotation")
_SAME_AXES, _ANGLE_NOISE = 2e-5, 5e-5


class Placement(NamedTuple):
    """Where an entity should be. A field that is None stays as the keys have it."""

    origin: Floats | None = None
    rotation: Floats | None = None  # (3, 3)
    scale: Floats | None = None
    model: str | None = None  # The name of the model that the entity shows, if any.


def with_origin(pairs: Pairs, origin: Floats, context: WritingContext) -> Pairs:
    """Move an entity so that its object is at `origin`. A lamp may be offset from its entity."""
    entity, lights = read_entity(pairs, context), context.game.lights
    shown = lights.read(entity, context.world).origin if lights.is_light(entity) else None
    shift = origin - (entity.origin if shown is None else shown)
    if np.abs(shift).max() <= noise_at(origin) and entity.get("origin"):
        return pairs
    places = {"origin": entity.origin, "light_origin": entity.vector("light_origin")}
    keys = {k: rounded(at + shift, noise_at(origin)) for k, at in places.items() if at is not None}
    return with_keys(pairs, keys)


def with_placement(pairs: Pairs, place: Placement, name: str, context: WritingContext) -> Pairs:
    """Set the origin, rotation and scale of any point entity but a light."""
    rules, has_matrix = context.game.models, context.game.entities.has_rotation_key

    def pose(entity: GameEntity) -> tuple[Floats, Floats]:
        if entity.classname == EXTERNAL_CLASS:
            return external_pose(entity)
        if place.model is None:
            return entity.rotation, np.ones(3)
        axes = model_axes(entity, place.model, rules, has_matrix=has_matrix)
        return axes, model_scale(entity, rules)

    axes, scale = pose(read_entity(pairs, context))
    rotation = place.rotation
    if place.scale is not None and has_matrix and place.model is not None:
        unscaled = axes / np.linalg.norm(axes, axis=0) if rotation is None else rotation
        rotation = unscaled * place.scale
    elif place.scale is not None and not np.allclose(scale, place.scale, rtol=_SAME_AXES):
        tried = _scales(place.scale, context)
        found = _first_that_fits(pairs, tried, lambda e: pose(e)[1], place.scale, context)
        if found is None:
            context.note(name, "is scaled, which its class cannot be")
        pairs = found or pairs
    if rotation is not None:
        found = _with_rotation(pairs, rotation, lambda entity: pose(entity)[0], context)
        if found is None:
            context.note(name, "has a rotation that its keys cannot express")
        pairs = found or pairs
    return pairs if place.origin is None else with_origin(pairs, place.origin, context)


def _with_rotation(
    pairs: Pairs, rotation: Floats, read: Callable[[GameEntity], Floats], context: WritingContext
) -> Pairs | None:
    """Find keys that give the rotation, or None. `read` returns the entity's axes that matter."""
    entity = read_entity(pairs, context)
    spellings = list(_angles(rotation, entity, context))
    spellings.sort(key=lambda spelling: not any(map(entity.get, spelling)))
    # A light's `angle` may be its cone.
    is_cone = context.game.entities.light_angle_is_cone and entity.classname.startswith("light")
    others = dict.fromkeys(_ANGLE_KEYS[is_cone:])
    tried = [{}, *(each for spelling in spellings for each in (spelling, others | spelling))]
    return _first_that_fits(pairs, tried, read, rotation[:, : read(entity).shape[1]], context)


def _first_that_fits(
    pairs: Pairs,
    tried: Iterable[Keys],
    read: Callable[[GameEntity], Floats],
    wanted: Floats,
    context: WritingContext,
) -> Pairs | None:
    """Apply each change of keys in turn, and return the first result that reads as `wanted`."""
    for each in (with_keys(pairs, changes) for changes in tried):
        if np.allclose(read(read_entity(each, context)), wanted, _SAME_AXES, _SAME_AXES):
            return each
    return None


def _scales(scale: Floats, context: WritingContext) -> Iterator[Keys]:
    keys = context.game.models.scale_keys
    for values in (scale[:1], scale):
        text = rounded(values, 1e-6)
        for key in (key for key in keys if key.endswith("_vec") == (len(values) > 1)):
            yield dict.fromkeys(keys) | {key: text}
        yield {"_external_map_scale": text}


def _angles(
    rotation: Floats, entity: GameEntity, context: WritingContext
) -> Iterator[dict[str, str]]:
    """Yield each set of keys by which some game might express a rotation."""
    x, y, z = rotation[:, 0].tolist()
    is_upright = math.hypot(x, y) < _SAME_AXES
    yaw = math.atan2(-rotation[0, 1], rotation[1, 1]) if is_upright else math.atan2(y, x)
    roll = 0.0 if is_upright else math.atan2(rotation[2, 1], rotation[2, 2])
    pitch, yaw, roll = np.degrees([-math.atan2(z, math.hypot(x, y)), yaw, roll]).tolist()
    yaw = (yaw + _ANGLE_NOISE) % 360 - _ANGLE_NOISE

    def text(*angles: float) -> str:
        return rounded(angles, _ANGLE_NOISE)

    is_light = entity.classname.startswith("light")
    if entity.classname == EXTERNAL_CLASS:
        yield {"_external_map_angles": text(pitch, yaw, roll)}
    if not is_light:
        yield {"angle": text(-1 if z > 0 else -2) if is_upright else text(yaw)}
    if context.game.entities.has_rotation_key:
        keys = ["rotation", "light_rotation"] if entity.get("light_rotation") else ["rotation"]
        yield dict.fromkeys(keys, rounded(rotation.T.ravel(), 5e-7))
    if is_light:
        yield {"mangle": text(yaw or 360 * (not pitch), -pitch, 0)}
        yield {"angles": text(0, yaw, 0), "pitch": text(-pitch)}
    for key in ("angles", "mangle"):
        for angles in ((pitch, yaw, roll), (-pitch, yaw, roll), (pitch, yaw, -roll)):
            yield {key: text(*angles)}


def keys_after_move(
    entity: GameEntity, space: EntitySpace, move: Floats, context: WritingContext
) -> tuple[dict[str, str], EntitySpace]:
    """Return the keys that change when all of an entity's brushes move, and its new space.

    A rotation goes into the brushes, and not into the keys.
    """
    keys: dict[str, str] = {}
    if (move == np.eye(4)).all() or entity.classname == "worldspawn":
        return keys, space
    # Hammer writes an origin of 0 0 0 where none was set.
    if entity.origin.any() or (entity.get("origin") and context.game.pivots_at_zero):
        origin = transformed(move, entity.origin).round(6)
        keys["origin"] = rounded(origin, 1e-9)
        if space.origin.any() or context.dialect.version:
            space = space._replace(origin=origin)
    if entity.get(trenchbroom.LINK_KEY):
        numbers = entity.numbers(trenchbroom.LINK_MATRIX_KEY)
        before = np.reshape(numbers, (4, 4)) if len(numbers) == 16 else np.eye(4)
        keys[trenchbroom.LINK_MATRIX_KEY] = rounded((move @ before).ravel(), 1e-9)
    return keys, space

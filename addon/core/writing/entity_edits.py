"""Finds the keys that give an entity its origin, rotation, scale and light.

Games differ in how they read angles and light strengths. So candidate keys are tried, and the
game's rules for reading keys decide which candidate reproduces the object in Blender.
"""

import math
import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from ..arrays import Colour, Floats, unit
from ..formats.images.image import GAMMA
from ..formats.map.records import Pairs
from ..games.entities import GameEntity
from ..games.lights import LAMP_DISTANCE, Light, LightKind, find_key, ratios
from ..games.models import model_axes, model_scale
from ..games.movers import direction_of, game_angles
from ..games.profile import Keys
from ..geometry.rotations import is_identity, transformed
from ..level.lighting.lamps import Lamps
from ..level.lighting.lights import Lighting
from ..level.models.external_maps import EXTERNAL_CLASS, external_pose
from ..level.nodes import Lamp
from .context import WritingContext, read_entity, rounded, with_keys
from .side_numbers import EntitySpace, noise_at

ANGLE_KEYS = ("angle", "angles", "mangle", "pitch", "rotation", "light_rotation")
# Blender's rounding error in a rotation matrix or a scale, and in an angle in degrees.
_SAME_AXES, _ANGLE_NOISE = 2e-5, 5e-5


class Placement(NamedTuple):
    """Where an entity should be. For a field that is None, the keys are left unchanged."""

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
        # Mirroring alone is not reported: a mirrored monster only has to face the right way.
        if found is None and not np.allclose(scale, np.abs(place.scale), rtol=_SAME_AXES):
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
    """Return `pairs` with keys that produce `rotation`, or None if no keys can.

    `read` returns the axes of an entity to compare: all three, or only the forward axis.
    """
    entity = read_entity(pairs, context)
    spellings = list(_angles(rotation, entity, context))
    spellings.sort(key=lambda spelling: not any(map(entity.get, spelling)))
    # In some games a light's `angle` is its cone angle, which must not be removed.
    is_cone = context.game.entities.light_angle_is_cone and entity.classname.startswith("light")
    removed = {key: None for key in ANGLE_KEYS if not (is_cone and key == "angle")}
    # Try no change first, and then each spelling with and without the entity's other angle keys.
    tried = [{}, *(each for spelling in spellings for each in (spelling, removed | spelling))]
    return _first_that_fits(pairs, tried, read, rotation[:, : read(entity).shape[1]], context)


def _first_that_fits(
    pairs: Pairs,
    tried: Iterable[Keys],
    read: Callable[[GameEntity], Floats],
    wanted: Floats,
    context: WritingContext,
) -> Pairs | None:
    """Try each key change on `pairs`. Return the first result for which `read` gives `wanted`."""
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
        # A `mangle` of all zeros would mean no direction, so write a yaw of 360 instead.
        yield {"mangle": text(yaw if yaw or pitch else 360, -pitch, 0)}
        yield {"angles": text(0, yaw, 0), "pitch": text(-pitch)}
    for key in ("angles", "mangle"):
        for angles in ((pitch, yaw, roll), (-pitch, yaw, roll), (pitch, yaw, -roll)):
            yield {key: text(*angles)}


def keys_after_move(
    entity: GameEntity, space: EntitySpace, move: Floats, context: WritingContext
) -> tuple[dict[str, str], EntitySpace]:
    """Return an entity's changed keys and new `EntitySpace` after all its brushes move.

    A rotation is applied to the brushes. Only the direction in which a door slides is a key.
    """
    if is_identity(move) or entity.classname == "worldspawn":
        return {}, space
    keys, game = _turned_direction(entity, move[:3, :3], context), context.game
    is_offset = game.writing.origin_is_offset and not entity.classname.startswith("rotate_")
    # Hammer writes an origin of 0 0 0 where none was set.
    if not is_offset and (entity.origin.any() or (entity.get("origin") and game.pivots_at_zero)):
        origin = transformed(move, entity.origin).round(6)
        keys["origin"] = rounded(origin, 1e-9)
        if space.origin.any() or context.dialect.version:
            space = space._replace(origin=origin)
    return keys, space


def _turned_direction(entity: GameEntity, axes: Floats, context: WritingContext) -> dict[str, str]:
    """Return the key that turns a door's or a trigger's direction along with its brushes."""
    angles, movedir = game_angles(entity), entity.numbers("movedir")
    is_trigger = entity.classname.startswith("trigger_")
    # A trigger whose angles are all zero has no direction, except for Half-Life's `trigger_push`.
    has_angles = angles.any() or (entity.classname == "trigger_push" and entity.get("angles"))
    if not re.fullmatch(context.game.writing.directed_classes, entity.classname):
        return {}
    if is_trigger and not has_angles:
        return {}
    if len(movedir) == 3:
        return {"movedir": rounded(axes @ movedir, 1e-6)}
    before = direction_of(0, movedir[0], 0) if movedir else direction_of(*angles)
    x, y, z = after = unit(axes @ before)
    if np.allclose(before, after, atol=_SAME_AXES):
        return {}
    pitch, yaw = -math.degrees(math.asin(np.clip(z, -1, 1))), math.degrees(math.atan2(y, x))
    yaw = round(yaw, 4) % 360
    if is_trigger and not yaw:
        yaw = 360
    if math.hypot(x, y) < _SAME_AXES:
        pitch, yaw = 0, -1 if z > 0 else -2
    if not movedir and (abs(pitch) > _ANGLE_NOISE or entity.get("angles")):
        return {"angles": rounded([pitch, yaw, 0], _ANGLE_NOISE)}
    return {"movedir" if movedir else "angle": rounded([yaw], _ANGLE_NOISE)}


# The bounds of the search for a light's strength, and the significant digits to write.
_WEAKEST, _STRONGEST, _DIGITS = 1e-3, 1e7, 4
# A light is reported if its keys miss the wanted intensity by more than this fraction.
_SAME_BRIGHTNESS = 0.02
# A falloff whose power is within this of the inverse square's needs no `LAMP_DISTANCE`.
_NEARLY_SQUARE = 0.3
_FALLOFF_KEYS = ("delay", "wait", "falloff", "fade", "light_radius")


class WantedLamp(NamedTuple):
    """The lamp that an entity's keys should produce. Fields that are None stay unchanged."""

    kind: LightKind
    colour: Colour | None = None  # Linear.
    intensity: float | None = None  # As in `Lamp`, for a colour whose largest channel is 1.
    cone: float | None = None  # A spot's whole angle, in degrees.
    rotation: Floats | None = None
    # For a new lamp, which lacks the game's falloff: the typical distance to the walls round it.
    wall_distance: float | None = None
    keeps_falloff: bool = False  # True if the lamp has the falloff nodes of its light as it is.


class LightKeys:
    def __init__(self, context: WritingContext, light_strength: float) -> None:
        self._context, self._rules = context, context.game.lights
        world = self._rules.read_world(context.world)
        self._lamps = Lamps(Lighting(self._rules, world, (), ()), light_strength)
        self._gamma = GAMMA * world.tone.gamma

    def lamp_of(self, pairs: Pairs) -> Lamp:
        return self._lamps.of(self._light_of(pairs))

    def _light_of(self, pairs: Pairs) -> Light:
        return self._rules.read(read_entity(pairs, self._context), self._context.world).light

    def with_lamp(self, pairs: Pairs, wanted: WantedLamp, name: str) -> Pairs:
        context, writing = self._context, self._context.game.writing
        lamp = self.lamp_of(pairs)
        has_new_cone = wanted.cone is not None and abs(wanted.cone - lamp.angle) > 1e-2
        if wanted.kind is not lamp.kind or (wanted.kind is LightKind.SPOT and has_new_cone):
            entity, cone = read_entity(pairs, context), wanted.cone or lamp.angle
            pairs = with_keys(pairs, writing.light_shape(entity, wanted.kind, cone))
        if wanted.rotation is not None and wanted.kind is not LightKind.POINT:
            found = _with_rotation(pairs, wanted.rotation, self._forward, context)
            if found is None:
                context.note(name, "is rotated, but it is aimed by its target")
            pairs = found or pairs
        if self.lamp_of(pairs).kind is not wanted.kind:
            context.note(name, "is a kind of light that its keys cannot make it")
        return self._with_brightness(pairs, wanted, lamp, name)

    def _falloff_keys(self, pairs: Pairs, wanted: WantedLamp, before: Lamp) -> Keys:
        """Return the keys by which a light goes on fading as its lamp does now."""
        if wanted.kind is LightKind.SUN:
            return {}
        if wanted.wall_distance:
            # A falloff that the user has chosen with a key stays.
            has_own = any(key.lower().lstrip("_") in _FALLOFF_KEYS for key, _ in pairs)
            return {} if has_own else self._rules.plain_falloff(wanted.wall_distance)
        if wanted.keeps_falloff and before.falloff and before.falloff.power < -2 - _NEARLY_SQUARE:
            return {LAMP_DISTANCE: f"{before.falloff.distance:.{_DIGITS}g}"}
        return {}

    def _forward(self, entity: GameEntity) -> Floats:
        return self._rules.read(entity, self._context.world).rotation[:, :1]

    def _with_brightness(self, pairs: Pairs, wanted: WantedLamp, before: Lamp, name: str) -> Pairs:
        """Set the colour, and the strength that gives the wanted intensity."""
        lamp, hue = self.lamp_of(pairs), None
        intensity = before.intensity if wanted.intensity is None else wanted.intensity
        if wanted.colour and not np.allclose(ratios(wanted.colour), lamp.colour, atol=1e-4):
            red, green, blue = (value ** (1 / self._gamma) for value in ratios(wanted.colour))
            hue = red, green, blue
        is_as_bright = (
            math.isclose(intensity, lamp.intensity, rel_tol=1e-4) and not wanted.wall_distance
        )
        if hue is None and is_as_bright:
            return pairs
        # A lamp's power does not change how it fades, so try first to keep that as it is.
        kept = (
            pairs if is_as_bright else with_keys(pairs, self._falloff_keys(pairs, wanted, before))
        )
        keeps_range = self._rules.fade_key and intensity and wanted.keeps_falloff
        old_range = self._light_of(pairs).falloff.range if keeps_range else math.inf
        free = with_keys(pairs, {LAMP_DISTANCE: None})
        for start, light_range in ((kept, old_range), (free, math.inf)):
            found = self._with_intensity(start, intensity, hue, light_range)
            result = self.lamp_of(found).intensity
            if math.isclose(result, intensity, rel_tol=_SAME_BRIGHTNESS, abs_tol=1e-6):
                return found
        self._context.note(name, "has a strength that its game cannot give it")
        return found

    def _with_intensity(
        self, pairs: Pairs, intensity: float, hue: Colour | None, light_range: float
    ) -> Pairs:
        """Bisect for the strength. If `light_range` is finite, a linear light keeps that range."""
        entity = read_entity(pairs, self._context)

        def with_strength(strength: float) -> Pairs:
            digits = float(f"{math.copysign(strength, intensity):.{_DIGITS}g}")
            found = with_keys(pairs, self._context.game.writing.light_strength(entity, digits, hue))
            if math.isinf(light_range):
                return found
            growth, key = (
                self._light_of(found).falloff.range / light_range,
                find_key(entity, self._rules.fade_key),
            )
            fade = f"{(entity.number(key) or 1) * growth:.{_DIGITS}g}"
            return found if math.isclose(growth, 1, rel_tol=1e-3) else with_keys(found, {key: fade})

        low, high = _WEAKEST, _STRONGEST
        while high > low * (1 + 0.1**_DIGITS):
            middle = math.sqrt(low * high)
            result = self.lamp_of(with_strength(middle)).intensity
            is_dim = abs(result) < abs(intensity) * (1 - 1e-5)
            low, high = (middle, high) if is_dim else (low, middle)
        return with_strength(high if high < _STRONGEST else 10**_DIGITS)


def aim_keys(origin: Floats, rotation: Floats, distance: float) -> dict[str, str]:
    """Return the keys of a new `info_null` for a light to aim at."""
    return {"classname": "info_null", "origin": rounded(origin + distance * rotation[:, 0], 1e-3)}

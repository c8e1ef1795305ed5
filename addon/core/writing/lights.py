"""A light's keys, from the settings that the user has given its lamp."""

import math
from typing import NamedTuple

import numpy as np

from ..arrays import Colour, Floats
from ..formats.images.image import GAMMA
from ..formats.map.records import Pairs
from ..games.entities import GameEntity
from ..games.lights import LightKind, ratios
from ..level.lighting.lamps import Lamps
from ..level.lighting.lights import Lighting
from ..level.nodes import Lamp
from .context import WritingContext, read_entity, rounded, with_keys
from .placement import _with_rotation

# The range in which a light's strength is searched for, and its significant digits.
_WEAKEST, _STRONGEST, _DIGITS = 1e-3, 1e7, 4
_SAME_BRIGHTNESS = 0.02


class WantedLamp(NamedTuple):
    """The lamp that the keys should produce. A field that is None stays as the keys have it."""

    kind: LightKind
    colour: Colour | None = None  # Linear.
    intensity: float | None = None  # As in `Lamp`, for a colour whose largest channel is 1.
    cone: float | None = None  # A spot's whole angle, in degrees.
    rotation: Floats | None = None


class LightKeys:
    def __init__(self, context: WritingContext, light_strength: float) -> None:
        self._context, self._rules = context, context.game.lights
        world = self._rules.read_world(context.world)
        self._lamps = Lamps(Lighting(self._rules, world, (), ()), light_strength)
        self._gamma = GAMMA * world.tone.gamma

    def lamp_of(self, pairs: Pairs) -> Lamp:
        entity = read_entity(pairs, self._context)
        return self._lamps.of(self._rules.read(entity, self._context.world).light)

    def with_lamp(self, pairs: Pairs, wanted: WantedLamp, name: str) -> Pairs:
        context, writing, lamp = self._context, self._context.game.writing, self.lamp_of(pairs)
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

    def _forward(self, entity: GameEntity) -> Floats:
        return self._rules.read(entity, self._context.world).rotation[:, :1]

    def _with_brightness(self, pairs: Pairs, wanted: WantedLamp, before: Lamp, name: str) -> Pairs:
        """Set the colour, and bisect for the strength that gives the wanted intensity."""
        lamp, hue = self.lamp_of(pairs), None
        intensity = before.intensity if wanted.intensity is None else wanted.intensity
        if wanted.colour and not np.allclose(ratios(wanted.colour), lamp.colour, atol=1e-4):
            red, green, blue = (value ** (1 / self._gamma) for value in ratios(wanted.colour))
            hue = red, green, blue
        if hue is None and math.isclose(intensity, lamp.intensity, rel_tol=1e-4):
            return pairs
        entity = read_entity(pairs, self._context)

        def with_strength(strength: float) -> Pairs:
            digits = float(f"{math.copysign(strength, intensity):.{_DIGITS}g}")
            return with_keys(pairs, self._context.game.writing.light_strength(entity, digits, hue))

        low, high = _WEAKEST, _STRONGEST
        while high > low * (1 + 0.1**_DIGITS):
            middle = math.sqrt(low * high)
            result = self.lamp_of(with_strength(middle)).intensity
            is_dim = abs(result) < abs(intensity) * (1 - 1e-5)
            low, high = (middle, high) if is_dim else (low, middle)
        found = with_strength(high if high < _STRONGEST else 10**_DIGITS)
        result = self.lamp_of(found).intensity
        if not math.isclose(result, intensity, rel_tol=_SAME_BRIGHTNESS, abs_tol=1e-6):
            self._context.note(name, "has a strength that its game cannot give it")
        return found


def aim_keys(origin: Floats, rotation: Floats, distance: float) -> dict[str, str]:
    """Return the keys of a new `info_null` for a light to aim at."""
    return {"classname": "info_null", "origin": rounded(origin + distance * rotation[:, 0], 1e-3)}

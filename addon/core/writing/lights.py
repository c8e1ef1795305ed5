"""The keys that make a light what the user has made of its lamp."""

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
from .placement import turned

# A strength is looked for between these, and written with this many digits.
_WEAKEST, _STRONGEST, _DIGITS = 1e-3, 1e7, 4
_SAME_BRIGHTNESS = 0.02


class LampWish(NamedTuple):
    """None leaves a thing as the keys have it."""

    kind: LightKind
    colour: Colour | None = None  # Linear.
    intensity: float | None = None  # As a `Lamp`'s, for a colour whose peak is 1.
    cone: float | None = None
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

    def lit(self, pairs: Pairs, wish: LampWish, name: str) -> Pairs:
        context, writing, lamp = self._context, self._context.game.writing, self.lamp_of(pairs)
        is_wider = wish.cone is not None and abs(wish.cone - lamp.angle) > 1e-2
        if wish.kind is not lamp.kind or (wish.kind is LightKind.SPOT and is_wider):
            entity = read_entity(pairs, context)
            pairs = with_keys(
                pairs, writing.light_shape(entity, wish.kind, wish.cone or lamp.angle)
            )
        if wish.rotation is not None and wish.kind is not LightKind.POINT:
            found = turned(pairs, wish.rotation, self._forward, context)
            if found is None:
                context.note(name, "is turned, but it is aimed by its target")
            pairs = found or pairs
        if self.lamp_of(pairs).kind is not wish.kind:
            context.note(name, "is a kind of light that its keys cannot make it")
        return self._as_bright(pairs, wish, lamp, name)

    def _forward(self, entity: GameEntity) -> Floats:
        return self._rules.read(entity, self._context.world).rotation[:, :1]

    def _as_bright(self, pairs: Pairs, wish: LampWish, before: Lamp, name: str) -> Pairs:
        lamp, hue = self.lamp_of(pairs), None
        wanted = before.intensity if wish.intensity is None else wish.intensity
        if wish.colour and not np.allclose(ratios(wish.colour), lamp.colour, atol=1e-4):
            red, green, blue = (value ** (1 / self._gamma) for value in ratios(wish.colour))
            hue = red, green, blue
        if hue is None and math.isclose(wanted, lamp.intensity, rel_tol=1e-4):
            return pairs
        entity = read_entity(pairs, self._context)

        def with_strength(strength: float) -> Pairs:
            digits = float(f"{math.copysign(strength, wanted):.{_DIGITS}g}")
            return with_keys(pairs, self._context.game.writing.light_strength(entity, digits, hue))

        low, high = _WEAKEST, _STRONGEST
        while high > low * (1 + 0.1**_DIGITS):
            middle = math.sqrt(low * high)
            is_dim = abs(self.lamp_of(with_strength(middle)).intensity) < abs(wanted) * (1 - 1e-5)
            low, high = (middle, high) if is_dim else (low, middle)
        found = with_strength(high if high < _STRONGEST else 10**_DIGITS)
        if not math.isclose(
            self.lamp_of(found).intensity, wanted, rel_tol=_SAME_BRIGHTNESS, abs_tol=1e-6
        ):
            self._context.note(name, "has a strength that its game cannot give it")
        return found


def aim_keys(origin: Floats, rotation: Floats, distance: float) -> dict[str, str]:
    """For the entity that a new light is aimed at."""
    return {"classname": "info_null", "origin": rounded(origin + distance * rotation[:, 0], 1e-3)}

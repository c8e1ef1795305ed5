"""A light, and the parts that each game's rules for reading one are made of.

Both of Blender's engines draw inverse-square lights. A game's own falloff is matched at the
distance where the light does most of its work.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from ..arrays import Colour, Floats
from ..geometry.rotations import euler
from .entities import VERTICAL_ANGLES, GameEntity
from .keys import KeyValues

WHITE = (1.0, 1.0, 1.0)
DEFAULT_STRENGTH = 300.0
LEAST_FADE = 1e-3
DOWN = euler(90, 0, 0)

_SUN_WIDTH = 0.526  # The real sun's, in degrees.
_HARD_EDGE = 0.15  # Blender's own default softness: a wholly hard edge is jagged.
# A light adds nothing that can be seen where it is dimmer than this.
_DARK = 0.01
# Mappers put lights this near to walls. A source as wide softens the hot spot that the games do
# not have, and a wider one would shine through a thin wall.
_MAX_RADIUS = 16.0
# Far above any real light, and finite in a 32-bit float at every scale and strength.
_MAX_INTENSITY = 1e15


class LightKind(Enum):
    POINT = auto()
    SPOT = auto()
    SUN = auto()


@dataclass(frozen=True, slots=True)
class Light:
    """Shines along its node's +X."""

    kind: LightKind
    colour: Colour = WHITE
    # How bright it makes a white wall that faces it one map unit away; a sun, at any distance.
    intensity: float = 1.0
    reach: float = 0.0  # The distance beyond which it adds nothing worth drawing.
    radius: float = 0.0  # Of the source.
    angle: float = 0.0  # A spot's whole cone, or a sun's apparent width, in degrees.
    softness: float = 0.0  # The share of a spot's cone over which it fades.
    shadows: bool = True


class PlacedLight(NamedTuple):
    light: Light  # Its `_color` key is yet to be applied.
    rotation: Floats  # (3, 3)
    origin: Floats | None = None  # Where that is not its entity's.


def is_light_class(entity: GameEntity) -> bool:
    # One with `_surface` is a pattern for the light of a texture's faces.
    return entity.classname.startswith("light") and not (entity.get("_surface") or dome_of(entity))


def dome_of(entity: GameEntity) -> str:
    """The worldspawn key of the half of the sky that a light stands for, if any."""
    return next((key for key in ("_sunlight2", "_sunlight3") if entity.number(key)), "")


def bytes_or_shares(peak: float) -> float:
    """A colour goes up to 255, or up to 1 if no channel is above that."""
    return max(peak, 255) if peak > 1 else 1.0


def brightest_channel(peak: float) -> float:
    """A colour gives only the ratio of its channels."""
    return peak


@dataclass(frozen=True, slots=True, kw_only=True)
class LightRules:
    # That of a white wall, for each unit of the compiler's light. A profile gives it as a factor
    # over the units that show a texture as it is painted. The games also light walls at a grazing
    # angle, add lights in gamma space, and are played with the gamma raised: the factor makes up
    # for that, by comparing renders of whole levels.
    brightness: float
    read: Callable[[GameEntity, float], PlacedLight]  # Given an entity and that brightness.
    is_light: Callable[[GameEntity], bool] = is_light_class
    # From a colour's largest number to the number that stands for 1.
    full_colour: Callable[[float], float] = bytes_or_shares
    least_light_is_share: bool = False  # Up to 2, it is a share of full brightness.

    def colour(self, entity: KeyValues, key: str, default: Colour) -> Colour:
        values = entity.vector(key)
        return default if values is None else scaled_colour(values.tolist(), self.full_colour)


def scaled_colour(values: Sequence[float], full_colour: Callable[[float], float]) -> Colour:
    full = full_colour(max(values))
    if full <= 0:
        return WHITE
    red, green, blue = (max(value, 0.0) / full for value in values)
    return red, green, blue


def strength_and_colour(entity: GameEntity, *keys: str) -> tuple[float, Colour]:
    """From the first of these keys that is there: `L`, `r g b` or `r g b L`."""
    values = next(filter(None, map(entity.numbers, keys)), [0.0])
    if len(values) < 3:
        return values[0], WHITE
    channels = (np.clip(values[:3], 0, 255) / 255).tolist()
    strength = values[3] if len(values) > 3 else 255.0
    return strength * max(channels), scaled_colour(channels, brightest_channel)


def pitched_rotation(entity: GameEntity) -> Floats:
    """Of a light that is aimed by `pitch`, which is positive upward."""
    angle = entity.number("angle")
    if angle in VERTICAL_ANGLES:
        return euler(VERTICAL_ANGLES[angle], 0, 0)
    pitch, yaw, *_ = [*entity.numbers("angles"), 0.0, 0.0]
    return euler(-(entity.number("pitch") or pitch), angle or yaw, 0)


def linear_light(brightness: float, strength: float, fade: float) -> Light:
    """A light that loses `fade` of its `strength` with each unit of distance."""
    reach = abs(strength) / fade
    return point_light(brightness * strength / 2 * (reach / 2) ** 2, reach)


def inverse_square_light(brightness: float, units: float) -> Light:
    """`units` is the compiler's light at distance 1."""
    intensity = brightness * units
    return point_light(intensity, math.sqrt(abs(intensity) / _DARK))


def point_light(intensity: float, reach: float) -> Light:
    intensity = max(-_MAX_INTENSITY, min(intensity, _MAX_INTENSITY))
    reach = min(reach, math.sqrt(_MAX_INTENSITY))
    radius = min(reach / 8, _MAX_RADIUS)
    return Light(LightKind.POINT, intensity=intensity, reach=reach, radius=radius)


def spot_light(light: Light, cone: float, inner_cone: float = 0) -> Light:
    cone = min(max(cone, 1), 180)  # What Blender allows.
    softness = max(1 - inner_cone / cone, _HARD_EDGE) if inner_cone > 0 else _HARD_EDGE
    # A spot makes no hot spot on the wall behind it, and a wide source would blur its cone.
    radius = light.radius / 4
    return replace(light, kind=LightKind.SPOT, angle=cone, softness=softness, radius=radius)


def sun_light(brightness: float, spread: float = 0.0) -> Light:
    """`spread` is the half angle of its penumbra."""
    return Light(LightKind.SUN, intensity=brightness, angle=min(max(2 * spread, _SUN_WIDTH), 180))

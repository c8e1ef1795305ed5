"""A light as its compiler understands it, and the parts that each game's rules are made of.

A point gets `strength * falloff * angle * cone` from each light that it sees. The sum is raised to
the least light, and the level's `Tone` makes a light map's value of it.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from ..arrays import Colour, Floats
from ..formats.shaders.records import Floodlight
from ..geometry.rotations import euler
from .entities import MAX_VALUE, VERTICAL_ANGLES, GameEntity, KeyValues

WHITE, BLACK = (1.0, 1.0, 1.0), (0.0, 0.0, 0.0)
DEFAULT_STRENGTH = 300.0
LEAST_FADE = 1e-3
DOWN, UP = euler(90, 0, 0), euler(-90, 0, 0)
BRIGHTEST = 255.0  # In a light map.
OVERBRIGHT = 2.0  # No game shows a texture more than this many times as bright as it is painted.

# The games' light styles: ten letters a second, from a for dark through m for steady to z.
STYLES = (
    "",
    "mmnmmommommnonmmonqnmmo",
    "abcdefghijklmnopqrstuvwxyzyxwvutsrqponmlkjihgfedcba",
    "mmmmmaaaaammmmmaaaaaabcdefgabcdefg",
    "mamamamamama",
    "jklmnopqrstuvwxyzyxwvutsrqponmlkj",
    "nmonqnmomnmomomno",
    "mmmaaaabcdefgmmmmaaaammmaamm",
    "mmmaaammmaaammmabcdefaaaammmmabcdefmmmaaaa",
    "aaaaaaaazzzzzzzz",
    "mmamammmmammamamaaamammma",
    "abcdefghijklmnopqrrqponmlkjihgfedcba",
)
_MAX_PATTERN = 64


class LightKind(Enum):
    POINT = auto()
    SPOT = auto()
    SUN = auto()
    DOME = auto()  # Half of the sky.
    AREA = auto()  # A piece of a surface that gives light.


@dataclass(frozen=True, slots=True)
class Falloff:
    """`(1 - distance / reach) * (unit / (distance + offset)) ** power`. By default it is 1."""

    reach: float = math.inf
    power: int = 0
    unit: float = 1.0
    offset: float = 0.0
    envelope: float = math.inf  # The compiler does not trace it any further.

    def at(self, distances: Floats) -> Floats:
        shares: Floats = np.maximum(1 - distances / self.reach, 0) * (distances < self.envelope)
        if self.power:
            shares *= (self.unit / (np.maximum(distances, 1) + self.offset)) ** self.power
        return shares

    def distance_to(self, share: float) -> float:
        """Beyond this it is less than `share`."""
        if self.power:
            distance = self.unit * float(share ** (-1 / self.power)) - self.offset
            return min(max(distance, 0), self.envelope)
        return self.reach * (1 - share) if share < 1 else 0.0


@dataclass(frozen=True, slots=True)
class Light:
    """Shines along its node's +X."""

    kind: LightKind
    strength: float  # A dome's is what its suns have together, and an area's is for all of it.
    colour: Colour = WHITE
    falloff: Falloff = Falloff()
    # The share of it that follows the cosine at a surface. The rest lights any angle alike.
    angle_scale: float = 1.0
    cone: float = 0.0  # A spot's whole angle, or the width of a sun's penumbra, in degrees.
    inner_cone: float = 0.0  # A spot is at full strength within this. 0 is all of its cone.
    size: tuple[float, float] = (0.0, 0.0)  # An area's, along +Y and +Z.
    # An area also has a point light: its share of the strength, and how far in front it is.
    backsplash: tuple[float, float] = (0.0, 0.0)
    shadows: bool = True
    is_least: bool = False  # It is a floor under the light of all that it sees.
    is_on: bool = True  # As the level starts.
    style: str = ""


class PlacedLight(NamedTuple):
    light: Light
    rotation: Floats  # (3, 3)
    origin: Floats | None = None  # Where that is not its entity's.


class Tone(NamedTuple):
    """A light map has `BRIGHTEST * (scale * light / BRIGHTEST) ** gamma`, up to `peak`."""

    scale: float = 1.0
    gamma: float = 1.0
    peak: float = BRIGHTEST


class WorldLight(NamedTuple):
    """What worldspawn's keys say."""

    tone: Tone = Tone()
    lights: tuple[tuple[str, PlacedLight], ...] = ()  # Suns and domes, each with a name.
    least: Colour = BLACK
    ambient: Colour = BLACK  # It is added everywhere.
    has_shader_suns: bool = True
    floodlight: Floodlight | None = None


class SurfaceLights(NamedTuple):
    """How a compiler makes light of a surface that has a strength."""

    gain: float = 1 / math.pi  # At distance 1, for each unit of strength and of area.
    angle_scale: float = 1.0  # At both ends of a ray.
    # From the mean of its image, as painted, to the colour of its light.
    tint: Callable[[Colour], Colour] = lambda mean: mean
    backsplash: float = 0.0  # The share of it that a point light just before it adds.
    sky_gain: float = 1.0  # What a floor under such a sky gets, for each unit of strength.
    radiates: bool = False  # A light with `_surface` makes it such a surface, and is not copied.
    reads_rad_files: bool = False  # .rad files name such surfaces too.


def is_light_class(entity: GameEntity) -> bool:
    # One with `_surface` is a pattern for the light of a texture's faces.
    return entity.classname.startswith("light") and not (entity.get("_surface") or dome_of(entity))


def dome_of(entity: GameEntity) -> str:
    """The worldspawn key of the half of the sky that a light stands for, if any."""
    return next((key for key in ("_sunlight2", "_sunlight3") if entity.number(key)), "")


@dataclass(frozen=True, slots=True, kw_only=True)
class LightRules:
    read: Callable[[GameEntity, KeyValues], PlacedLight]  # Given an entity and worldspawn.
    read_world: Callable[[KeyValues], WorldLight] = lambda _: WorldLight()
    is_light: Callable[[GameEntity], bool] = is_light_class
    # Whether an entity's brushes or its model do, given whether it is a part of the world.
    casts_shadows: Callable[[GameEntity, bool], bool]
    # Without its texture, the compiler takes the face of a liquid for a wall.
    liquids_need_textures: bool = False
    least_of: Callable[[GameEntity], Colour] = lambda _: BLACK  # On a brush entity's own faces.
    surfaces: SurfaceLights = SurfaceLights()  # noqa: RUF009
    static_classes: tuple[str, ...] = ()  # Their models give light and cast shadows.
    full: float = 128.0  # The light map's value at which the game shows a texture as painted.
    # Lamps make a white wall this bright where the light map is `full`. docs/lighting.md says how
    # it is measured.
    exposure: float
    # Off where textures may be pale: in Cycles, such walls would pass on several times the light.
    lamps_bounce: bool = True


def spelled(entity: KeyValues, *names: str) -> str:
    """The first of these keys that it has, with a leading underscore or without."""
    keys = (key for name in names for key in (f"_{name}", name) if entity.get(key))
    return next(keys, names[0])


def bytes_or_shares(values: Sequence[float]) -> Colour:
    """A colour goes up to 255, or up to 1 if no channel is above that."""
    return _divided(values, max(*values, 255) if max(values) > 1 else 1.0)


def ratios(values: Sequence[float]) -> Colour:
    """A colour gives only the ratio of its channels."""
    return _divided(values, max(values))


def _divided(values: Sequence[float], full: float) -> Colour:
    red, green, blue = (max(value, 0.0) / full for value in values) if full > 0 else WHITE
    return red, green, blue


def colour_of(
    entity: KeyValues, key: str, read: Callable[[Sequence[float]], Colour], default: Colour = WHITE
) -> Colour:
    values = entity.vector(key)
    return default if values is None else read(values.tolist())


def times(colour: Colour, factor: float) -> Colour:
    return colour[0] * factor, colour[1] * factor, colour[2] * factor


def strength_and_colour(numbers: Sequence[float], default: float) -> tuple[float, Colour]:
    """From `L`, `r g b` or `r g b L`."""
    if len(numbers) < 3:
        return numbers[0] if numbers else default, WHITE
    scale = numbers[3] / 255 if len(numbers) > 3 else 1.0
    return min(max(*numbers[:3], 0) * scale, MAX_VALUE), ratios(numbers[:3])


def pitched_rotation(entity: GameEntity) -> Floats:
    """Of a light that is aimed by `pitch`, which is positive upward."""
    angle = entity.number("angle")
    if angle in VERTICAL_ANGLES:
        return euler(VERTICAL_ANGLES[angle], 0, 0)
    pitch, yaw, *_ = [*entity.numbers("angles"), 0.0, 0.0]
    return euler(-(entity.number("pitch") or pitch), angle or yaw, 0)


def linear(strength: float, fade: float) -> Falloff:
    """It loses `fade` of its strength with each unit of distance."""
    return Falloff(max(abs(strength) / max(fade, LEAST_FADE), 1.0))


def as_spot(light: Light, cone: float, inner_cone: float = 0) -> Light:
    cone = min(max(cone, 1), 360)
    inner_cone = inner_cone if 0 < inner_cone < cone else 0
    return replace(light, kind=LightKind.SPOT, cone=cone, inner_cone=inner_cone)


def as_sun(light: Light, spread: float = 0.0) -> Light:
    """`spread` is the half angle of its penumbra."""
    return replace(light, kind=LightKind.SUN, falloff=Falloff(), cone=min(max(2 * spread, 0), 180))


def switched(light: Light, entity: GameEntity) -> Light:
    """One that has a name is steady, and may start off. Any other may have a style."""
    if entity.link_name and entity.classname in ("light", "light_fluoro", "light_spot"):
        light = replace(light, is_on=not int(entity.number("spawnflags")) & 1)
    number = 0 if entity.link_name else int(entity.number(spelled(entity, "style")))
    number = number or 10 * (entity.classname == "light_fluorospark")
    pattern = entity.get("pattern")[:_MAX_PATTERN]
    if pattern.isascii() and pattern.isalpha():
        return replace(light, style=pattern.lower())
    return replace(light, style=STYLES[number]) if 0 < number < len(STYLES) else light

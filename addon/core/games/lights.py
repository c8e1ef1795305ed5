"""Describes lights as the games' light compilers see them, with helpers for reading light keys.

Each light that reaches a point adds `strength * falloff * angle factor * cone factor` to it. The
sum is raised to at least the minlight, and then `Tone` converts it to a light map value.
"""

import math
from collections.abc import Callable, Mapping, Sequence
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
MIN_FADE = 1e-3
# Write Back's key for the distance at which a light is as bright as an inverse-square lamp of the
# same power. Compilers ignore it.
LAMP_DISTANCE = "_lamp_distance"
DOWN, UP = euler(90, 0, 0), euler(-90, 0, 0)
BRIGHTEST = 255.0  # The largest value in a light map.
OVERBRIGHT = 2.0  # No game shows a texture at more than this many times its own brightness.

# The games' light styles, played at ten letters a second. "a" is dark, "m" normal, "z" brightest.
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
    DOME = auto()  # Even light from the upper or lower half of the sky.
    AREA = auto()  # Part of a light-emitting surface.


@dataclass(frozen=True, slots=True)
class Falloff:
    """How a light fades with distance. With the defaults, it does not fade.

    The light is multiplied by `(1 - distance / range) * (unit / (distance + offset)) ** power`.
    """

    range: float = math.inf
    power: int = 0
    unit: float = 1.0
    offset: float = 0.0
    envelope: float = math.inf  # The compiler cuts the light off at this distance.
    lamp_distance: float = 0.0  # If set, a lamp's power is measured at this distance.
    nearest: float = 1.0  # The light grows no brighter within this distance.

    def at(self, distances: Floats) -> Floats:
        fractions: Floats = np.maximum(1 - distances / self.range, 0) * (distances < self.envelope)
        if self.power:
            fractions *= (
                self.unit / (np.maximum(distances, self.nearest) + self.offset)
            ) ** self.power
        return fractions

    def distance_to(self, fraction: float) -> float:
        """Return the distance beyond which the falloff is less than `fraction`."""
        if self.power:
            distance = self.unit * float(fraction ** (-1 / self.power)) - self.offset
            return min(max(distance, 0), self.envelope)
        return self.range * (1 - fraction) if fraction < 1 else 0.0


class Dirt(NamedTuple):
    """How ambient occlusion darkens a light: by the fraction `scale * occlusion ** gain`.

    A light takes worldspawn's value for each field that is None or 0.
    """

    is_on: bool | None = None
    scale: float = 0.0
    gain: float = 0.0
    # The dirt fades in between these two distances from the light.
    ramp: tuple[float, float] | None = None


class WorldDirt(NamedTuple):
    """A level's dirt, which is the compilers' word for ambient occlusion."""

    is_on: bool = False
    scale: float = 1.0
    gain: float = 1.0
    depth: float = 128.0  # Walls within this distance occlude a point.
    angle: float = 88.0  # The largest angle between a ray and the surface's normal, in degrees.
    on_minlight: bool | None = False  # None follows `is_on`.


class Bounce(NamedTuple):
    """How a compiler passes on the light that falls on a face."""

    is_on: bool = False
    passes: int = 1  # The number of bounces.
    # The light on a point that sees only white faces, as a fraction of the light on those faces.
    gain: float = 1.0
    # Converts the mean colour of a texture, in gamma space, to the fraction that it reflects.
    reflectivity: Callable[[Colour], Colour] = lambda mean: mean
    colour_scale: float = 1.0  # At 0 every texture reflects as a middle grey does.
    nearest: float = 0.0  # A face that is nearer than this gives only as much as at this distance.
    has_styles: bool = True  # Whether flickering and switched light bounces too.
    liquid_gain: float = 1.0  # Multiplies the bounced light on a liquid.
    off_lights: bool = True  # Whether light bounces off a surface that emits light.


class EntityLight(NamedTuple):
    """How a brush entity's keys change the light on its own faces."""

    minlight: Colour = BLACK
    takes_light: bool = True  # If False, the faces have only the minlight.
    takes_dirt: bool = True
    bounces: bool = True


@dataclass(frozen=True, slots=True)
class Light:
    """A light, in the light compiler's units. A spot, sun or area light shines along local +X."""

    kind: LightKind
    strength: float  # For a dome or an area light, this is the total over the whole dome or area.
    colour: Colour = WHITE
    falloff: Falloff = Falloff()
    # The fraction of the light that depends on the angle of incidence, as `_anglescale` sets it.
    angle_scale: float = 1.0
    cone: float = 0.0  # A spot's whole angle, or the width of a sun's penumbra, in degrees.
    inner_cone: float = 0.0  # A spot is at full strength within this angle. 0 means the whole cone.
    size: tuple[float, float] = (0.0, 0.0)  # An area light's size along +Y and +Z.
    # q3map2's backsplash: a point light in front of an area light, which lights the emitting
    # surface itself. The values are its fraction of `strength` and its distance.
    backsplash: tuple[float, float] = (0.0, 0.0)
    aim_scale: float = 1.0  # As `angle_scale`, for the angle at which light leaves an area light.
    is_two_sided: bool = False  # Whether an area light shines backwards too.
    shadows: bool = True
    # If True, the light raises the points that it reaches to a minimum level, instead of adding.
    is_minlight: bool = False
    is_on: bool = True  # Whether the light is on when the level starts.
    style: str = ""
    switch: str = ""  # The name by which the game switches the light, if it can.
    dirt: Dirt = Dirt()  # noqa: RUF009
    # The compiler ignores the light wherever less than this fraction of its strength arrives.
    gate: float = 0.0
    openness: float = 1.0  # A dome's lamp matches the game where this fraction of it is in sight.


class PlacedLight(NamedTuple):
    light: Light
    rotation: Floats  # (3, 3)
    origin: Floats | None = None  # If None, the light is at its entity's origin.


class Tone(NamedTuple):
    """A compiler's tone mapping, from summed light to a light map value.

    The value is `255 * (scale * light / 255) ** gamma`, clamped to `peak`.
    """

    scale: float = 1.0
    gamma: float = 1.0
    peak: float = BRIGHTEST


class WorldLight(NamedTuple):
    """The lighting that worldspawn's keys set for the whole level."""

    tone: Tone = Tone()
    lights: tuple[tuple[str, PlacedLight], ...] = ()  # Suns and domes, each with a name.
    minlight: Colour = BLACK
    ambient: Colour = BLACK  # Light that is added everywhere.
    has_shader_suns: bool = True
    floodlight: Floodlight | None = None
    dirt: WorldDirt = WorldDirt()
    bounce: Bounce = Bounce()


class SurfaceLights(NamedTuple):
    """How a compiler turns an emissive surface into light."""

    gain: float = 1 / math.pi  # The light at distance 1, for each unit of strength and of area.
    # As `Light.angle_scale`, but applied at both the emitting surface and the lit surface.
    angle_scale: float = 1.0
    # Converts the mean colour of the texture, in gamma space, to the colour of its light.
    tint: Callable[[Colour], Colour] = lambda mean: mean
    # The default backsplash: a point light in front of the surface, with this fraction of its
    # strength.
    backsplash: float = 0.0
    sky_gain: float = 1.0  # The light on a floor under an emissive sky, for each unit of strength.
    # If True, a sky face shines equally in all directions, with half the strength of another face.
    sky_shines_evenly: bool = False
    # What a light entity with a `_surface` key does by default. If True, it makes the named texture
    # emit light. If False, copies of the light are spread over the faces with that texture.
    radiates: bool = False
    reads_rad_files: bool = False  # If True, Half-Life's .rad files list emissive textures too.
    # The compiler makes a light of each triangle, and ignores one that adds less than this.
    gate: float = 0.0
    # If True, a liquid, a fog or a shader without culling shines from both sides.
    two_sided: bool = False
    # If not 0, each face of the compiled level shines from one point, and its light grows no
    # brighter within this distance. A liquid takes that light at any angle.
    nearest: float = 0.0


def is_light_class(entity: GameEntity) -> bool:
    # A light with `_surface` is only a template for the lights on a texture's faces.
    return entity.classname.startswith("light") and not (entity.get("_surface") or dome_key(entity))


def dome_key(entity: GameEntity) -> str:
    """Return `_sunlight2` or `_sunlight3` if the light defines that half of the sky, else ""."""
    return next((key for key in ("_sunlight2", "_sunlight3") if entity.number(key)), "")


@dataclass(frozen=True, slots=True, kw_only=True)
class LightRules:
    # Reads a light entity. The second argument is worldspawn.
    read: Callable[[GameEntity, KeyValues], PlacedLight]
    read_world: Callable[[KeyValues], WorldLight] = lambda _: WorldLight()
    # The keys that give one of worldspawn's lights, by its name, a strength, and perhaps a colour
    # and a direction. The minlight's name is "Ambient".
    world_keys: Callable[
        [KeyValues, str, float, Colour | None, Floats | None], Mapping[str, str | None]
    ] = lambda *_: {}
    # The keys that make a new light fade most like Blender's lamps, given how far its walls are.
    plain_falloff: Callable[[float], Mapping[str, str]] = lambda _: {}
    fade_key: str = ""  # The key that multiplies how fast a linear light fades.
    is_light: Callable[[GameEntity], bool] = is_light_class
    # Whether an entity's brushes or model cast shadows, given whether it is part of the world.
    casts_shadows: Callable[[GameEntity, bool], bool]
    # The compiler treats a liquid whose texture is missing as opaque.
    liquids_need_textures: bool = False
    # If True, a shader casts a shadow unless it is `trans`, and a shader with `alphashadow` casts
    # its image's. If False, whatever looks solid casts a shadow, and so does a fence's image.
    shadows_by_parms: bool = False
    glass_tints: bool = False  # If True, a translucent face colours the light that crosses it.
    smooths_by_area: bool = False  # If True, a smooth normal leans to its larger faces.
    # If True, negative lights are subtracted after the minlight, and so can darken it.
    subtracts_last: bool = False
    read_brush_entity: Callable[[GameEntity], EntityLight] = lambda _: EntityLight()
    surfaces: SurfaceLights = SurfaceLights()  # noqa: RUF009
    # The classes whose models count as level geometry when lighting, so they can emit light and
    # cast shadows.
    static_classes: tuple[str, ...] = ()
    full: float = 128.0  # The light map value that neither darkens nor brightens a texture.
    # Scales Blender's lamps: how bright a white wall should render where the game's light map value
    # is `full`. docs/lighting.md says how each game's value was measured.
    exposure: float
    # False for games with pale textures, where bounced light would make Cycles renders too bright.
    lamps_bounce: bool = True


def find_key(entity: KeyValues, *names: str) -> str:
    """Return the first of `names` that the entity has, with or without a leading underscore.

    For "color", this returns "_color" or "color". If the entity has none, it returns `names[0]`.
    """
    keys = (key for name in names for key in (f"_{name}", name) if entity.get(key))
    return next(keys, names[0])


def bytes_or_fractions(values: Sequence[float]) -> Colour:
    """Read a colour from 0 to 255, or from 0 to 1 if no channel is above 1."""
    return _divided(values, max(*values, 255) if max(values) > 1 else 1.0)


def ratios(values: Sequence[float]) -> Colour:
    """Normalise a colour so that its largest channel is 1."""
    return _divided(values, max(values))


def _divided(values: Sequence[float], full: float) -> Colour:
    red, green, blue = (max(value, 0.0) / full for value in values) if full > 0 else WHITE
    return red, green, blue


def colour_of(
    entity: KeyValues, key: str, read: Callable[[Sequence[float]], Colour], default: Colour = WHITE
) -> Colour:
    values = entity.vector(key)
    return default if values is None else read(values.tolist())


def scale_colour(colour: Colour, factor: float) -> Colour:
    return colour[0] * factor, colour[1] * factor, colour[2] * factor


def strength_and_colour(numbers: Sequence[float], default: float) -> tuple[float, Colour]:
    """Parse a light's value, which is `strength`, `r g b` or `r g b strength`."""
    if len(numbers) < 3:
        return numbers[0] if numbers else default, WHITE
    scale = numbers[3] / 255 if len(numbers) > 3 else 1.0
    return min(max(*numbers[:3], 0) * scale, MAX_VALUE), ratios(numbers[:3])


def pitched_rotation(entity: GameEntity) -> Floats:
    """Return the rotation of a light that is aimed by `pitch`, which is positive upward."""
    angle = entity.number("angle")
    if angle in VERTICAL_ANGLES:
        return euler(VERTICAL_ANGLES[angle], 0, 0)
    pitch, yaw, *_ = [*entity.numbers("angles"), 0.0, 0.0]
    return euler(-(entity.number("pitch") or pitch), angle or yaw, 0)


def linear(strength: float, fade: float) -> Falloff:
    """Make a linear falloff, in which the strength drops by `fade` with each unit of distance."""
    return Falloff(max(abs(strength) / max(fade, MIN_FADE), 1.0))


def lamp_distance_keys(distance: float) -> Mapping[str, str]:
    return {LAMP_DISTANCE: str(round(distance))}


def as_spot(light: Light, cone: float, inner_cone: float = 0) -> Light:
    cone = min(max(cone, 1), 360)
    inner_cone = inner_cone if 0 < inner_cone < cone else 0
    return replace(light, kind=LightKind.SPOT, cone=cone, inner_cone=inner_cone)


def as_sun(light: Light, spread: float = 0.0) -> Light:
    """Make a light a sun. `spread` is the half angle of its penumbra."""
    cone = min(max(2 * spread, 0), 180)
    return replace(light, kind=LightKind.SUN, falloff=Falloff(), cone=cone, gate=0.0)


def with_switch_and_style(light: Light, entity: GameEntity) -> Light:
    """Set a light's `is_on`, `switch` and `style`.

    A light with a `targetname` may start switched off, and ignores its `style` key.
    """
    if entity.link_name and entity.classname in ("light", "light_fluoro", "light_spot"):
        is_on = not int(entity.number("spawnflags")) & 1
        light = replace(light, is_on=is_on, switch=entity.link_name)
    number = 0 if entity.link_name else int(entity.number(find_key(entity, "style")))
    pattern = entity.get("pattern")[:_MAX_PATTERN]
    if pattern.isascii() and pattern.isalpha():
        return replace(light, style=pattern.lower())
    return replace(light, style=STYLES[number]) if 0 < number < len(STYLES) else light


def style_levels(pattern: str) -> tuple[float, ...]:
    """Convert a light style's letters, such as "mmamam", to factors on the light."""
    return tuple((ord(letter) - ord("a")) / 12 for letter in pattern)

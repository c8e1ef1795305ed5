"""Gathers all the lights of a level, with the units and falloffs that its compiler uses."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from ...arrays import Colour, Floats
from ...formats.images.image import GAMMA, Image
from ...formats.map.records import Entity
from ...games.entities import GameEntity, KeyValues, cached_by_keys
from ...games.lights import (
    BLACK,
    BRIGHTEST,
    DOWN,
    UP,
    WHITE,
    Bounce,
    Dirt,
    Light,
    LightKind,
    LightRules,
    PlacedLight,
    SurfaceLights,
    WorldDirt,
    WorldLight,
    as_sun,
    dome_key,
    ratios,
    scale_colour,
    strength_and_colour,
)
from ...geometry.rotations import euler, transform
from ...materials.pixels import Decoder, no_decoder
from ...materials.surface_types import SurfaceType
from ...materials.textures import Texture
from ...options import ImportOptions
from ..entities.camera import viewpoint

_UNKNOWN = (0.4, 0.4, 0.4)  # The mean colour to assume for a missing image.
_GREY = 0.5

# The compilers make sky light from a dome of many suns. A floor receives this fraction of the
# dome's strength, which is the mean sine of the suns' elevations.
DOME_ON_FLOOR = 0.64
# The sky light that a `light_environment` casts on a floor in shadow, as a fraction of its sun's
# strength.
_ENVIRONMENT_SKY = 0.5


def _mean_colour(decode: Decoder, image: Image) -> Colour:
    """Return the mean of an image's pixels, in gamma space."""
    if image.paletted:
        red, green, blue = (value ** (1 / GAMMA) for value in image.colour)
    elif (pixels := decode(image)) is not None:
        red, green, blue = pixels.reshape(-1, 4).mean(axis=0)[:3].tolist()
    else:
        return WHITE
    return red, green, blue


class LightColours:
    """Finds the colour of the light that a texture emits, and caches each image's mean."""

    def __init__(self, decode: Decoder = no_decoder) -> None:
        self.mean = cache(partial(_mean_colour, decode))

    def reflected(self, texture: Texture, bounce: Bounce) -> Colour:
        """Return the fraction of each channel of light that bounces off a texture."""
        image = (texture.light_image or texture.image) if bounce.colour_scale else None
        own = bounce.reflectivity(self.mean(image) if image else _UNKNOWN)
        red, green, blue = (_GREY + bounce.colour_scale * (each - _GREY) for each in own)
        return red, green, blue

    def of(self, texture: Texture, rules: SurfaceLights) -> Colour:
        if texture.shader.light_colour:
            return ratios(texture.shader.light_colour)
        image = texture.light_image or texture.image
        tint = rules.tint(self.mean(image) if image else _UNKNOWN)
        own = texture.light_colour or WHITE
        return tint[0] * own[0], tint[1] * own[1], tint[2] * own[2]


class LevelLight(NamedTuple):
    name: str
    light: Light
    matrix: Floats  # (4, 4)
    entity: Entity | None = None  # The light's entity, if it has one.
    # True if the light approximates part of a light-emitting surface. `name` is then the texture's
    # name.
    is_surface: bool = False


class Skies(NamedTuple):
    areas: Mapping[SurfaceType, float]
    openness: float = 1.0  # The fraction of a typical wall's view that is sky.


NO_SKIES = Skies({})


@dataclass(frozen=True, slots=True)
class Lighting:
    rules: LightRules
    world: WorldLight
    lights: tuple[LevelLight, ...]
    # Lights in TrenchBroom layers that are omitted from export. They light nothing.
    omitted: tuple[LevelLight, ...]
    # True if the level has no light of any kind. The games then draw its textures unshaded.
    is_fullbright: bool = False
    # Light that reaches every wall equally. When a level is lit by lamps, it imitates fullbright
    # rendering or q3map2's floodlight.
    uniform_light: Colour = BLACK


def find_lighting(
    entities: Sequence[GameEntity],
    rules: LightRules,
    skies: Skies = NO_SKIES,
    colours: LightColours | None = None,
    surface_lights: Sequence[LevelLight] = (),
    omitted: Sequence[GameEntity] = (),
) -> Lighting:
    keys = world_of(entities)
    world = rules.read_world(keys)
    lights = list(_entity_lights(entities, rules, keys))
    daylight = [*world.lights, *(each[:2] for each in entity_domes(entities, rules, keys))]
    daylight += _sky_lights(skies, rules, colours or LightColours(), world)
    counts = Counter[str]()
    for name, placed in daylight:
        counts[name] += 1
        name = name if counts[name] == 1 else f"{name} {counts[name]}"
        lights.append(LevelLight(name, placed.light, transform(placed.rotation, np.zeros(3))))
    lights += surface_lights
    found = Lighting(rules, world, tuple(lights), tuple(_entity_lights(omitted, rules, keys)))
    if lights or world.floodlight or not world.minlight == world.ambient == BLACK:
        return found
    full = BRIGHTEST * (rules.full / BRIGHTEST) ** (1 / world.tone.gamma) / (world.tone.scale or 1)
    # Treat a map with no player start as a prefab, which should add no lamps to the scene.
    uniform_light = scale_colour(WHITE, full) if viewpoint(entities) else BLACK
    return replace(found, is_fullbright=True, uniform_light=uniform_light)


def with_options(lighting: Lighting, options: ImportOptions) -> Lighting:
    """Turn bounce and dirt on or off, as a compiler's command line would."""
    bounce, dirt, lights = lighting.world.bounce, lighting.world.dirt, lighting.lights
    if options.bounce != "AUTO":
        bounce = bounce._replace(is_on=options.bounce == "ON")
    if options.dirt == "ON":
        dirt = dirt._replace(is_on=True)
    elif options.dirt == "OFF":
        dirt = WorldDirt()
        lights = tuple(each._replace(light=replace(each.light, dirt=Dirt())) for each in lights)
    return replace(lighting, world=lighting.world._replace(bounce=bounce, dirt=dirt), lights=lights)


def world_of(entities: Sequence[GameEntity]) -> KeyValues:
    worlds = (entity for entity in entities if entity.classname == "worldspawn")
    return next(worlds, KeyValues(Entity(0, ())))


def _entity_lights(
    entities: Sequence[GameEntity], rules: LightRules, world: KeyValues
) -> Iterator[LevelLight]:
    read = cached_by_keys(lambda entity: rules.read(entity, world))
    for entity in filter(rules.is_light, entities):
        own_origin, placed = entity.origin, read(entity)
        # The cache is shared by entities at different positions. If the game's rules moved the
        # light, the result may depend on the position, so read the entity again without the cache.
        light, rotation, origin = placed if placed.origin is None else rules.read(entity, world)
        matrix = transform(rotation, own_origin if origin is None else origin)
        yield LevelLight(entity.name, light, matrix, entity.record)


def entity_domes(
    entities: Sequence[GameEntity], rules: LightRules, world: KeyValues
) -> Iterator[tuple[str, PlacedLight, GameEntity]]:
    """Yield the sky lights that come from entities: the name, the light and the entity of each."""
    environments = [each for each in entities if each.classname == "light_environment"]
    for entity in environments[-1:]:
        sun = rules.read(entity, world).light
        strength, colour = sun.strength, sun.colour
        if numbers := entity.numbers("_diffuse_light"):
            strength, colour = strength_and_colour(numbers, 0)
        if sun.kind is LightKind.SUN:
            yield "Sky", PlacedLight(_dome(strength * _ENVIRONMENT_SKY, colour), DOWN), entity
    for entity in entities:
        if entity.classname.startswith("light") and dome_key(entity):
            placed = rules.read(entity, world)
            if placed.light.kind is LightKind.DOME:
                yield "Sky" if placed.rotation is DOWN else "Lower Sky", placed, entity


def _sky_lights(
    skies: Skies, rules: LightRules, colours: LightColours, world: WorldLight
) -> Iterator[tuple[str, PlacedLight]]:
    """Make the suns and the sky light ("domes") that sky textures emit.

    Skies that are surface lights make one dome, of their mean strength.
    """
    powers = {each: (each.light or each.texture.light) * area for each, area in skies.areas.items()}
    if power := sum(powers.values()) * rules.surfaces.sky_gain:
        area, sky = sum(skies.areas.values()), max(powers, key=powers.__getitem__)
        dome = _dome(round(power / area, 1), colours.of(sky.texture, rules.surfaces))
        dome = replace(dome, openness=skies.openness)
        yield from (("Sky", PlacedLight(dome, DOWN)), ("Lower Sky", PlacedLight(dome, UP)))
    for texture in dict.fromkeys(each.texture for each in skies.areas if world.has_shader_suns):
        if strength := texture.shader.sky_light:
            dome = Light(LightKind.DOME, strength, colours.of(texture, rules.surfaces))
            yield "Sky", PlacedLight(dome, DOWN)
        for sun in texture.shader.suns:
            light = as_sun(Light(LightKind.SUN, sun.strength, ratios(sun.colour)), sun.spread)
            yield "Sun", PlacedLight(light, euler(sun.elevation, sun.azimuth + 180, 0))


def _dome(on_floor: float, colour: Colour) -> Light:
    return Light(LightKind.DOME, on_floor / DOME_ON_FLOOR, colour)

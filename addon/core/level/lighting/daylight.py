"""The light that a whole level gets: its sun, the dome of its sky, and its least brightness."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ...arrays import Colour, Floats
from ...formats.map.records import Entity
from ...games.entities import GameEntity
from ...games.keys import KeyValues
from ...games.lights import (
    DEFAULT_STRENGTH,
    DOWN,
    WHITE,
    Light,
    LightRules,
    brightest_channel,
    dome_of,
    scaled_colour,
    sun_light,
)
from ...geometry.rotations import euler, transform
from ...materials.surface_types import SurfaceType
from ..nodes import Node

# A sun this wide stands in for half of the sky. Unlike a world, it stays out of closed rooms in
# EEVEE too, and it leaves the user's world alone.
_DOME_WIDTH = 140.0
_DOMES = {"_sunlight2": ("Sky", DOWN), "_sunlight3": ("Lower Sky", euler(-90, 0, 0))}
# Four directions, as evenly spread as they can be, and tilted so that no two walls look alike.
_FILL_DIRECTIONS = ((75, 20), (-5, 35), (-25, 150), (-25, 270))
# The share of its sun's strength that a `light_environment` gives to a floor in the shade.
_ENVIRONMENT_SKY = 0.5


def daylight_nodes(
    entities: Sequence[GameEntity],
    lights: Sequence[Node],
    rules: LightRules,
    surface_types: Sequence[SurfaceType],
) -> list[Node]:
    """`lights` are the nodes of the light entities."""
    worlds = (entity for entity in entities if entity.classname == "worldspawn")
    world = next(worlds, KeyValues(Entity(0, ())))
    # Each role is one object, so the map's own keys win over a shader.
    found = [*_sky_nodes(surface_types, rules), *_dome_nodes(lights)]
    found += [*_dome_entity_nodes(entities, rules), *_key_nodes(world, rules)]
    nodes = {node.role: node for node in found}
    names = ("_minlight", "light", "_ambient", "ambient")
    least = max(world.number(name) for name in names)
    if rules.least_light_is_share and least <= 2:
        least *= 128
    colour = rules.colour(world, "_color", WHITE)
    colour = rules.colour(world, "_minlight_color", colour)
    # In the games this is a floor, which adds nothing where there is other light.
    fill = fill_nodes(rules.brightness * least / 2, colour) if least > 0 else []
    return [*nodes.values(), *fill]


def fill_nodes(brightness: float, colour: Colour) -> list[Node]:
    """Suns that cast no shadows, and so reach into every room in both engines."""
    light = replace(sun_light(brightness), colour=colour, shadows=False)
    return [
        _node(f"Ambient {number}", light, euler(pitch, yaw, 0))
        for number, (pitch, yaw) in enumerate(_FILL_DIRECTIONS, 1)
    ]


def _key_nodes(world: KeyValues, rules: LightRules) -> Iterator[Node]:
    def light(key: str, colour_key: str, spread: float) -> Light | None:
        strength = world.number(key)
        colour = rules.colour(world, colour_key, WHITE)
        colour = rules.colour(world, f"{key}_color", colour)
        return (
            replace(sun_light(rules.brightness * strength, spread), colour=colour)
            if strength
            else None
        )

    if main := light("_sunlight", "_sun_color", world.number("_sunlight_penumbra")):
        mangle = world.numbers("_sunlight_mangle") or world.numbers("_sun_mangle")
        yaw, pitch, *_ = [*(mangle or [0.0, -90.0]), 0.0]
        yield _node("Sun", main, euler(-pitch, yaw, 0))
    for key, (name, rotation) in _DOMES.items():
        if dome := light(key, f"_sunlight_color{key[-1]}", _DOME_WIDTH / 2):
            yield _node(name, dome, rotation)


def _dome_nodes(lights: Sequence[Node]) -> Iterator[Node]:
    for node in lights:
        light = node.content
        if (
            node.entity
            and node.entity.classname == "light_environment"
            and isinstance(light, Light)
        ):
            dome = replace(light, intensity=light.intensity * _ENVIRONMENT_SKY, angle=_DOME_WIDTH)
            yield _node("Sky", dome, DOWN)


def _dome_entity_nodes(entities: Sequence[GameEntity], rules: LightRules) -> Iterator[Node]:
    for entity in entities:
        if entity.classname.startswith("light") and (key := dome_of(entity)):
            strength = entity.number("light", DEFAULT_STRENGTH)
            dome = sun_light(rules.brightness * strength, _DOME_WIDTH / 2)
            name, rotation = _DOMES[key]
            yield _node(name, replace(dome, colour=rules.colour(entity, "_color", WHITE)), rotation)


def _sky_nodes(surface_types: Sequence[SurfaceType], rules: LightRules) -> Iterator[Node]:
    skies = [surface for surface in surface_types if surface.sky]
    if strength := max((surface.light or surface.texture.light for surface in skies), default=0.0):
        # The compilers scale a surface's light down by about this much.
        dome = sun_light(rules.brightness * strength / 2, _DOME_WIDTH / 2)
        yield _node("Sky", dome, DOWN)
    if found := next(filter(None, (surface.texture.shader.sun for surface in surface_types)), None):
        colour = scaled_colour(found.colour, brightest_channel)
        light = replace(sun_light(rules.brightness * found.strength), colour=colour)
        yield _node("Sun", light, euler(found.elevation, found.azimuth + 180, 0))


def _node(name: str, light: Light, rotation: Floats) -> Node:
    return Node(name, None, name.lower(), transform(rotation, np.zeros(3)), light)

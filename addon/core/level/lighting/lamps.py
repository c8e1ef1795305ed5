"""Converts a level's lights to Blender lamps.

A compiler adds lights in gamma space, and Blender adds them in linear space. Each lamp therefore
emits the compiler's light value raised to the power of the screen's gamma. The result is exact
where one light dominates, and a little dark where several overlap.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...arrays import Colour
from ...formats.images.image import GAMMA
from ...games.lights import (
    BRIGHTEST,
    OVERBRIGHT,
    Falloff,
    Light,
    LightKind,
    ratios,
    scale_colour,
    style_levels,
)
from ...geometry.rotations import euler, transform
from ...identity import Part, Role
from ..entities.outliner import BAKED_LIGHTS, LIGHTS_OFF
from ..nodes import Lamp, LampFalloff, Node
from .lights import DOME_ON_FLOOR, LevelLight, Lighting
from .surface_lamps import MAX_SURFACE_LAMPS, surface_lamps

# Two brightnesses on the light map's scale of 0 to 255. A lamp is calibrated to match the game
# where its light is `_TYPICAL`. Its range is based on the distance at which it fades to `_DIM`.
_TYPICAL, _DIM = 48.0, 6.0
_USUAL_FULL = 128.0  # A game whose `full` is lower has darker light maps.
_ENDLESS_DISTANCE, _MAX_DISTANCE = 512.0, 1e6
# The largest lamp radius, which is about how close mappers put lights to walls. It softens the hot
# spot that EEVEE would draw on the wall. A larger lamp would shine through thin walls.
_MAX_RADIUS = 8.0
_SUN_WIDTH = 0.526  # The real sun's angular diameter, in degrees.
_HARD_EDGE = 0.05  # The minimum spot blend, since a perfectly hard edge looks jagged.
# A sky dome is approximated by a sun this many degrees wide. Unlike world lighting, a sun stays out
# of closed rooms even in EEVEE, and needs no change to the scene's World.
_DOME_WIDTH = 160.0
# Ambient light is made of four suns. These are their pitches and yaws: evenly spread, but tilted so
# that walls facing different ways differ in brightness.
_FILL_DIRECTIONS = ((75, 20), (-5, 35), (-25, 150), (-25, 270))
# For uniform light, the four suns are at the corners of a tetrahedron. Every axis-aligned face then
# gets the same light: the cosines of the suns that reach it add up to `_EVEN_SUM`.
_EVEN_DIRECTIONS = ((35.264, 45), (35.264, 225), (-35.264, 135), (-35.264, 315))
_EVEN_SUM = 2 / 3**0.5
# Cap on a lamp's intensity. It is far above any real light, but low enough to stay finite in a
# 32-bit float at every import scale and strength.
_MAX_INTENSITY = 1e15


def lamp_nodes(lighting: Lighting, strength: float, *, are_baked: bool = False) -> list[Node]:
    lamps, nodes = Lamps(lighting, strength), []
    lights = [each for each in lighting.lights if not each.is_surface]
    surfaces = [each for each in lighting.lights if each.is_surface]
    surfaces = surface_lamps(surfaces, lamps.gamma, lamps.peak)
    lights += sorted(surfaces, key=lambda each: -lamps.intensity(each.light))[:MAX_SURFACE_LAMPS]
    alike: dict[tuple[str, Light], int] = {}
    ambient = list(_ambient_suns(lighting))
    for each in [*lights, *ambient, *lighting.omitted]:
        kind = "light" if each.entity else each.name.lower()
        name = f"{each.name.rpartition('/')[2]} light" if each.is_surface else each.name
        group = BAKED_LIGHTS if are_baked else None if each.light.is_on else LIGHTS_OFF
        role = Role(Part.DERIVED_LIGHT, name=f"surface {kind}" if each.is_surface else kind)
        role = Role(Part.LIGHT) if each.entity and not each.is_surface else role
        data_id = alike.setdefault((name, each.light), len(alike) + 1) if each.is_surface else 0
        lamp = lamps.of(each.light)
        is_even = any(lighting.uniform_light) and any(each is other for other in ambient)
        if is_even or not lighting.rules.lamps_bounce:
            lamp = replace(lamp, bounces=False)
        nodes.append(Node(name, each.entity, role, each.matrix, lamp, group, data_id=data_id))
    return nodes


def _ambient_suns(lighting: Lighting) -> Iterator[LevelLight]:
    """Make ambient light from suns without shadows, which reach every room in Cycles and EEVEE."""
    world, is_even = lighting.world, any(lighting.uniform_light)
    # Every lamp is multiplied by `rules.exposure`, to make up for overlapping lamps being darker
    # than in the game. The uniform light needs no such boost, so divide it out in advance.
    dimming = (lighting.rules.exposure * _EVEN_SUM) ** (-1 / (GAMMA * world.tone.gamma))
    added = np.add(world.ambient, scale_colour(lighting.uniform_light, dimming))
    levels = np.maximum(world.minlight, added).tolist()
    directions = _EVEN_DIRECTIONS if is_even else _FILL_DIRECTIONS
    light = Light(LightKind.SUN, max(levels), ratios(levels), shadows=False)
    for number, (pitch, yaw) in enumerate(directions if light.strength else (), 1):
        yield LevelLight(f"Ambient {number}", light, transform(euler(pitch, yaw, 0), np.zeros(3)))


class Lamps:
    def __init__(self, lighting: Lighting, strength: float) -> None:
        self._tone, rules = lighting.world.tone, lighting.rules
        self.gamma = GAMMA * self._tone.gamma
        self._gain = strength * rules.exposure * (BRIGHTEST / rules.full) ** GAMMA
        # Convert three brightnesses from the light map's scale to the units of the lights'
        # strengths, by undoing the compiler's gamma and scale.
        self._typical, self._dim, self.peak = (
            BRIGHTEST * (value / BRIGHTEST) ** (1 / self._tone.gamma) / (self._tone.scale or 1)
            for value in (_TYPICAL, _DIM, min(self._tone.peak, OVERBRIGHT * rules.full))
        )
        self._on_areas = self._typical * rules.full / _USUAL_FULL
        self._known: dict[Light, Lamp] = {}

    def intensity(self, light: Light) -> float:
        return abs(self.of(light).intensity) * max(light.colour)

    def of(self, light: Light) -> Lamp:
        if (known := self._known.get(light)) is None:
            lamp = self._lamp(light)
            intensity = max(-_MAX_INTENSITY, min(lamp.intensity, _MAX_INTENSITY))
            known = self._known[light] = replace(lamp, intensity=intensity)
        return known

    def _brightness(self, value: float) -> float:
        """Return the linear brightness of a white wall under this much of the game's light."""
        fraction = min(abs(value), self.peak) * self._tone.scale / BRIGHTEST
        return math.copysign(self._gain * fraction**self.gamma, value)

    def _lamp(self, light: Light) -> Lamp:
        # Normalise the colour, and move its brightness into the strength.
        strength, hue = light.strength * max(light.colour), ratios(light.colour)
        colour: Colour = hue[0] ** self.gamma, hue[1] ** self.gamma, hue[2] ** self.gamma
        lamp = Lamp(light.kind, colour, 0.0, shadows=light.shadows, flicker=self._flicker(light))
        if light.kind is LightKind.SUN:
            angle = light.cone or _SUN_WIDTH
            return replace(lamp, intensity=self._brightness(strength), angle=angle)
        if light.kind is LightKind.DOME:
            on_floor = strength * (1 - light.angle_scale * (1 - DOME_ON_FLOOR))
            intensity = self._brightness(on_floor * light.openness) / light.openness
            return replace(lamp, kind=LightKind.SUN, intensity=intensity, angle=_DOME_WIDTH)
        size = abs(strength) or 1.0
        max_range = min(light.falloff.distance_to(self._dim / size), _MAX_DISTANCE)
        if light.kind is LightKind.AREA:
            # The area lights of one surface must add up correctly, so scale them linearly instead
            # of applying gamma. The factor makes them match the game on a typical wall.
            intensity = strength * self._brightness(self._on_areas) / self._on_areas
            return replace(lamp, intensity=intensity, range=3 * max_range, size=light.size)
        return self._point_lamp(lamp, light, strength, max_range)

    def _point_lamp(self, lamp: Lamp, light: Light, strength: float, max_range: float) -> Lamp:
        falloff, size = light.falloff, abs(strength) or 1.0
        is_linear = math.isfinite(falloff.range)
        distance = _ENDLESS_DISTANCE
        if is_linear:
            distance, max_range = falloff.range / 2, falloff.range
        elif falloff.lamp_distance > 0:
            distance = max(min(falloff.lamp_distance, 0.9 * falloff.envelope), 1.0)
        elif falloff.power:
            distance = max(falloff.distance_to(self._typical / size), falloff.offset, 1.0)
        else:
            max_range = _MAX_DISTANCE
        distance = min(distance, _MAX_DISTANCE)
        value = strength * float(falloff.at(np.array(distance)))
        lamp = replace(
            lamp,
            intensity=self._brightness(value) * distance**2,
            range=min(max(max_range, distance), _MAX_DISTANCE),
            size=(min(distance / 8, _MAX_RADIUS),) * 2,
            falloff=self._falloff(falloff, distance, self.peak / max(abs(value), 1e-6)),
        )
        if light.kind is LightKind.POINT:
            return lamp
        cone = min(light.cone, 180)  # Blender's widest spot.
        inner, outer = (
            math.cos(math.radians(each / 2)) for each in (light.inner_cone or cone, cone)
        )
        # A spot gets a smaller radius, since a large one would blur its cone.
        softness, radius = min(max((inner - outer) / (1 - outer), _HARD_EDGE), 1), lamp.size[0] / 4
        return replace(lamp, angle=cone, softness=softness, size=(radius, radius))

    def _falloff(self, falloff: Falloff, distance: float, peak: float) -> LampFalloff:
        """Convert the compiler's falloff to a lamp's.

        `peak` is the light's maximum brightness, relative to its brightness at `distance`.
        """
        # `cut` is the fraction of the brightness at `distance` that the light's maximum allows.
        cut = min(max(peak, 1e-6), 1)
        slope, intercept, power = 0.0, 1.0, 1
        if falloff.power:
            slope, power = cut ** (1 / falloff.power) / (distance + falloff.offset), -falloff.power
            intercept = slope * falloff.offset
        elif math.isfinite(falloff.range):
            slope = -1 / (cut * (falloff.range - distance))
            intercept = -slope * falloff.range
        limit = min(min(max(peak, 1), 100) ** self.gamma, 1e6)
        return LampFalloff(slope, intercept, power * self.gamma, limit, distance)

    def _flicker(self, light: Light) -> tuple[float, ...]:
        """Convert a light style, such as "mmamam", to a cycle of brightness factors.

        The cycle is rotated to start at the factor nearest 1, so that a still render is lit.
        """
        levels = style_levels(light.style)
        first = min(
            range(len(levels)), key=lambda i: abs(levels[i] - 1) + (not levels[i]), default=0
        )
        return tuple(round(level**GAMMA, 4) for level in levels[first:] + levels[:first])

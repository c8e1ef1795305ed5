"""Blender's lamps for a level's lights.

A light map is added up as it is painted, and Blender adds linear light. So each lamp gives its own
light's value raised to the screen's gamma: exact where one light rules, and a little dark where
several meet.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...arrays import Colour
from ...formats.images.image import GAMMA
from ...games.lights import BRIGHTEST, OVERBRIGHT, Falloff, Light, LightKind, ratios, times
from ...geometry.rotations import euler, transform
from ...identity import Part, Role
from ..entities.outliner import BAKED_LIGHTS, LIGHTS_OFF
from ..nodes import Lamp, LampFalloff, Node
from .lights import DOME_ON_FLOOR, LevelLight, Lighting

# Of the lights that surfaces give, the strongest. EEVEE has room for only so many shadows.
MAX_SURFACE_LAMPS = 400
# Values of a light map: that at which a lamp is matched to its light, and one too dim to miss.
_TYPICAL, _DIM = 48.0, 6.0
_ENDLESS_DISTANCE, _MAX_DISTANCE = 512.0, 1e6
# Mappers put lights this near to walls. A source as wide softens the hot spot that EEVEE would
# draw there, and a wider one would shine through a thin wall.
_MAX_RADIUS = 8.0
_SUN_WIDTH = 0.526  # The real sun's, in degrees.
_HARD_EDGE = 0.05  # A wholly hard edge is jagged.
# A sun this wide stands in for half of the sky. Unlike a world, it stays out of closed rooms in
# EEVEE too, and it leaves the user's world alone.
_DOME_WIDTH = 160.0
# Four directions, as evenly spread as they can be, and tilted so that no two walls look alike.
_FILL_DIRECTIONS = ((75, 20), (-5, 35), (-25, 150), (-25, 270))
# A tetrahedron's corners. Together they give each floor, ceiling and square wall `_EVEN_SUM`.
_EVEN_DIRECTIONS = ((35.264, 45), (35.264, 225), (-35.264, 135), (-35.264, 315))
_EVEN_SUM = 2 / 3**0.5
# Far above any real light, and finite in a 32-bit float at every scale and strength.
_MAX_INTENSITY = 1e15


def lamp_nodes(lighting: Lighting, strength: float, *, are_baked: bool = False) -> list[Node]:
    lamps, nodes = Lamps(lighting, strength), []
    lights = [each for each in lighting.lights if not each.is_surface]
    surfaces = [each for each in lighting.lights if each.is_surface]
    lights += sorted(surfaces, key=lambda each: -lamps.intensity(each.light))[:MAX_SURFACE_LAMPS]
    alike: dict[tuple[str, Light], int] = {}
    fill = list(_fill(lighting))
    for each in [*lights, *fill, *lighting.omitted]:
        kind = "light" if each.entity else each.name.lower()
        name = f"{each.name.rpartition('/')[2]} light" if each.is_surface else each.name
        group = BAKED_LIGHTS if are_baked else None if each.light.is_on else LIGHTS_OFF
        role = Role(Part.DERIVED_LIGHT, name=f"surface {kind}" if each.is_surface else kind)
        role = Role(Part.LIGHT) if each.entity and not each.is_surface else role
        shares = alike.setdefault((name, each.light), len(alike) + 1) if each.is_surface else 0
        lamp = lamps.of(each.light)
        is_even = any(lighting.even_light) and any(each is other for other in fill)
        if is_even or not lighting.rules.lamps_bounce:
            lamp = replace(lamp, bounces=False)
        nodes.append(Node(name, each.entity, role, each.matrix, lamp, group, shares=shares))
    return nodes


def _fill(lighting: Lighting) -> Iterator[LevelLight]:
    """Suns that cast no shadows, and so reach into every room in both engines."""
    world, is_even = lighting.world, any(lighting.even_light)
    # The game's exposure is for lamps that overlap. Even light is right without it.
    dimming = (lighting.rules.exposure * _EVEN_SUM) ** (-1 / (GAMMA * world.tone.gamma))
    added = np.add(world.ambient, times(lighting.even_light, dimming))
    levels = np.maximum(world.least, added).tolist()
    directions = _EVEN_DIRECTIONS if is_even else _FILL_DIRECTIONS
    light = Light(LightKind.SUN, max(levels), ratios(levels), shadows=False)
    for number, (pitch, yaw) in enumerate(directions if light.strength else (), 1):
        yield LevelLight(f"Ambient {number}", light, transform(euler(pitch, yaw, 0), np.zeros(3)))


class Lamps:
    def __init__(self, lighting: Lighting, strength: float) -> None:
        self._tone, rules = lighting.world.tone, lighting.rules
        self._gamma = GAMMA * self._tone.gamma
        self._gain = strength * rules.exposure * (BRIGHTEST / rules.full) ** GAMMA
        # In the lights' own units:
        self._typical, self._dim, self._peak = (
            BRIGHTEST * (value / BRIGHTEST) ** (1 / self._tone.gamma) / (self._tone.scale or 1)
            for value in (_TYPICAL, _DIM, min(self._tone.peak, OVERBRIGHT * rules.full))
        )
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
        """Of a white wall that gets this much."""
        share = min(abs(value), self._peak) * self._tone.scale / BRIGHTEST
        return math.copysign(self._gain * share**self._gamma, value)

    def _lamp(self, light: Light) -> Lamp:
        # Its hue, with the brightness in its strength.
        strength, hue = light.strength * max(light.colour), ratios(light.colour)
        colour: Colour = hue[0] ** self._gamma, hue[1] ** self._gamma, hue[2] ** self._gamma
        lamp = Lamp(light.kind, colour, 0.0, shadows=light.shadows, flicker=self._flicker(light))
        if light.kind is LightKind.SUN:
            return replace(
                lamp, intensity=self._brightness(strength), angle=light.cone or _SUN_WIDTH
            )
        if light.kind is LightKind.DOME:
            on_floor = strength * (1 - light.angle_scale * (1 - DOME_ON_FLOOR))
            intensity = self._brightness(on_floor)
            return replace(lamp, kind=LightKind.SUN, intensity=intensity, angle=_DOME_WIDTH)
        size = abs(strength) or 1.0
        reach = min(light.falloff.distance_to(self._dim / size), _MAX_DISTANCE)
        if light.kind is LightKind.AREA:
            # Its pieces have to add up, so it is linear, and right at a typical value.
            intensity = strength * self._brightness(self._typical) / self._typical
            return replace(lamp, intensity=intensity, reach=3 * reach, size=light.size)
        return self._point_lamp(lamp, light, strength, reach)

    def _point_lamp(self, lamp: Lamp, light: Light, strength: float, reach: float) -> Lamp:
        falloff, size = light.falloff, abs(strength) or 1.0
        is_linear = math.isfinite(falloff.reach)
        distance = _ENDLESS_DISTANCE
        if is_linear:
            distance, reach = falloff.reach / 2, falloff.reach
        elif falloff.power:
            distance = max(falloff.distance_to(self._typical / size), falloff.offset, 1.0)
        else:
            reach = _MAX_DISTANCE
        distance = min(distance, _MAX_DISTANCE)
        value = strength * float(falloff.at(np.array(distance)))
        lamp = replace(
            lamp,
            intensity=self._brightness(value) * distance**2,
            reach=min(max(reach, distance), _MAX_DISTANCE),
            size=(min(distance / 8, _MAX_RADIUS),) * 2,
            falloff=self._falloff(falloff, distance, self._peak / max(abs(value), 1e-6)),
        )
        if light.kind is LightKind.POINT:
            return lamp
        cone = min(light.cone, 180)  # What Blender allows.
        inner, outer = (
            math.cos(math.radians(each / 2)) for each in (light.inner_cone or cone, cone)
        )
        # A wide source would blur its cone.
        softness, radius = min(max((inner - outer) / (1 - outer), _HARD_EDGE), 1), lamp.size[0] / 4
        return replace(lamp, angle=cone, softness=softness, size=(radius, radius))

    def _falloff(self, falloff: Falloff, distance: float, peak: float) -> LampFalloff:
        """`peak` is its most, against its value at `distance`."""
        cut = min(max(peak, 1e-6), 1)  # It may be at its peak there already.
        slope, intercept, power = 0.0, 1.0, 1
        if falloff.power:
            slope, power = cut ** (1 / falloff.power) / (distance + falloff.offset), -falloff.power
            intercept = slope * falloff.offset
        elif math.isfinite(falloff.reach):
            slope = -1 / (cut * (falloff.reach - distance))
            intercept = -slope * falloff.reach
        most = min(min(max(peak, 1), 100) ** self._gamma, 1e6)
        return LampFalloff(slope, intercept, power * self._gamma, most, distance)

    def _flicker(self, light: Light) -> tuple[float, ...]:
        """It starts at its steadiest, so that a still picture has the light."""
        levels = [(ord(letter) - ord("a")) / 12 for letter in light.style]
        first = min(
            range(len(levels)), key=lambda i: abs(levels[i] - 1) + (not levels[i]), default=0
        )
        return tuple(round(level**GAMMA, 4) for level in levels[first:] + levels[:first])

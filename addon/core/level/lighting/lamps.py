"""Converts a level's lights to Blender lamps.

A compiler adds lights in gamma space, and Blender adds them in linear space. Each lamp therefore
emits the compiler's light value raised to the power of the screen's gamma. The result is exact
where one light dominates, and a little dark where several overlap.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...arrays import Colour, group_sums, lengths, run_heads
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

# Surfaces get no more lamps than this, because EEVEE limits shadows.
MAX_SURFACE_LAMPS = 400
# The widths of the cubes, tried in turn, in each of which a texture's lights merge into one lamp.
_MERGE_CELLS = (96.0, 128.0, 192.0, 256.0, 384.0, 512.0)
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
    lights += sorted(_thinned(surfaces), key=lambda each: -lamps.intensity(each.light))[
        :MAX_SURFACE_LAMPS
    ]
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


def _thinned(lights: list[LevelLight]) -> list[LevelLight]:
    """Merge neighbouring surface lights until there are few enough, or they are too far apart."""
    if len(lights) <= MAX_SURFACE_LAMPS:
        return lights
    matrices, kinds = np.array([each.matrix for each in lights]), dict[object, int]()
    labels = [
        kinds.setdefault((e.name, e.light.colour, e.light.falloff), len(kinds)) for e in lights
    ]
    origins, facings = matrices[:, :3, 3], matrices[:, :3, 0].round()
    for cell in _MERGE_CELLS:
        keys = np.column_stack([labels, origins // cell, facings])
        groups = np.unique(keys, axis=0, return_inverse=True)[1].ravel()
        if groups.max() < MAX_SURFACE_LAMPS:
            break
    counts = np.bincount(groups)
    gaps = lengths(origins - (group_sums(groups, origins) / counts[:, np.newaxis])[groups])
    spreads = np.sqrt(np.bincount(groups, gaps**2) / counts).round(-1).tolist()
    strengths = np.bincount(groups, [each.light.strength for each in lights]).tolist()
    # The lamp takes the place of the light nearest the middle, which itself may be in a wall.
    order = np.lexsort((gaps, groups))
    merged = []
    for index, strength, spread in zip(
        order[run_heads(groups[order])].tolist(), strengths, spreads, strict=True
    ):
        light = lights[index].light
        if light.kind is LightKind.AREA:
            light = replace(light, strength=strength)
        elif not light.is_minlight:
            # The same light is spread over a wider circle.
            falloff = replace(light.falloff, range=light.falloff.range + spread)
            dilution = (
                (light.falloff.range / falloff.range) ** 2 if math.isfinite(falloff.range) else 1
            )
            light = replace(light, strength=strength * dilution, falloff=falloff)
        merged.append(lights[index]._replace(light=light))
    return merged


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
        self._gamma = GAMMA * self._tone.gamma
        self._gain = strength * rules.exposure * (BRIGHTEST / rules.full) ** GAMMA
        # Convert three brightnesses from the light map's scale to the units of the lights'
        # strengths, by undoing the compiler's gamma and scale.
        self._typical, self._dim, self._peak = (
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
        fraction = min(abs(value), self._peak) * self._tone.scale / BRIGHTEST
        return math.copysign(self._gain * fraction**self._gamma, value)

    def _lamp(self, light: Light) -> Lamp:
        # Normalise the colour, and move its brightness into the strength.
        strength, hue = light.strength * max(light.colour), ratios(light.colour)
        colour: Colour = hue[0] ** self._gamma, hue[1] ** self._gamma, hue[2] ** self._gamma
        lamp = Lamp(light.kind, colour, 0.0, shadows=light.shadows, flicker=self._flicker(light))
        if light.kind is LightKind.SUN:
            angle = light.cone or _SUN_WIDTH
            return replace(lamp, intensity=self._brightness(strength), angle=angle)
        if light.kind is LightKind.DOME:
            on_floor = strength * (1 - light.angle_scale * (1 - DOME_ON_FLOOR))
            intensity = self._brightness(on_floor)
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
            falloff=self._falloff(falloff, distance, self._peak / max(abs(value), 1e-6)),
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
        limit = min(min(max(peak, 1), 100) ** self._gamma, 1e6)
        return LampFalloff(slope, intercept, power * self._gamma, limit, distance)

    def _flicker(self, light: Light) -> tuple[float, ...]:
        """Convert a light style, such as "mmamam", to a cycle of brightness factors.

        The cycle is rotated to start at the factor nearest 1, so that a still render is lit.
        """
        levels = style_levels(light.style)
        first = min(
            range(len(levels)), key=lambda i: abs(levels[i] - 1) + (not levels[i]), default=0
        )
        return tuple(round(level**GAMMA, 4) for level in levels[first:] + levels[:first])

"""Splits a level's lights into the points and suns that rays are cast to, as the compilers do."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...arrays import Floats, lengths
from ...games.lights import Falloff, Light, LightKind
from ...geometry.rotations import spiral
from .lights import LevelLight
from .shadows import FAR

_PENUMBRA_SUNS = 12
# A light-emitting surface is made of many area lights. Beyond `_MERGE_DISTANCE`, those in the same
# grid cell of size `_CELL` are traced as a single light.
_MERGE_DISTANCE, _CELL = 768.0, 256.0
_THROUGH_SURFACE = 2.0  # An area light is one unit before its surface.
_IN_PLANE = 0.01  # An area light reaches points that are behind its plane by this cosine.
_BACKSPLASH = Falloff(power=2, nearest=16.0)


class Emitters(NamedTuple):
    """Suns, points, spots and area lights, each of which takes one shadow ray per sample.

    Every field is an array whose last axis goes over the emitters.
    """

    origin: Any  # (3, n) For a sun, this is the offset from any sample to a far point in the sky.
    direction: Any  # (3, n)
    colour: Any  # (3, n) Multiplied by the strength.
    centre: Any  # (3, n)
    is_sun: Any
    shadows: Any
    max_range: Any  # Beyond this distance the emitter adds nothing that shows.
    angle_scale: Any
    aim_scale: Any
    gate: Any
    # The fields of a `Falloff`.
    range: Any
    power: Any
    unit: Any
    offset: Any
    envelope: Any
    nearest: Any
    disc: Any  # The squared radius of a disc as large as an area light. It is -1 for other lights.
    # The cosines of a spot's outer and inner half angles.
    outer_cosine: Any
    inner_cosine: Any
    # Only blocks of samples between these two distances from `centre` are lit.
    inner: Any
    outer: Any

    def take(self, rows: NDArray[Any] | slice) -> "Emitters":
        return Emitters(*(column[..., rows] for column in self))

    def fractions(self, distances: Floats, cosines: Floats, aims: Floats) -> Floats:
        """Return the fraction of each emitter's strength that reaches (k, n) points.

        `cosines` has the cosine between each ray and the surface's normal. `aims` has the cosine
        between each ray and the emitter's direction.
        """
        fractions: Floats = (cosines * self.angle_scale + (1 - self.angle_scale)) * (
            cosines > -1e-6
        )
        is_area = self.disc >= 0
        if is_area.all():
            fractions *= np.maximum(aims * self.aim_scale + (1 - self.aim_scale), 0)
            fractions *= aims > -_IN_PLANE
            # A disc's form factor stays finite near the light.
            fractions /= np.maximum(distances, self.nearest) ** 2 + self.disc
        else:
            fractions *= np.maximum(1 - distances / self.range, 0) * (distances < self.envelope)
            if self.power.any():
                ratios = self.unit / (np.maximum(distances, self.nearest) + self.offset)
                fractions *= np.where(self.power > 0, ratios, 1) * np.where(
                    self.power > 1, ratios, 1
                )
            if (self.outer_cosine > -2).any():
                width = np.maximum(self.inner_cosine - self.outer_cosine, 1e-6)
                fractions *= ((aims - self.outer_cosine) / width).clip(0, 1)
        if self.gate.any():
            fractions *= fractions > self.gate
        return fractions


class _Emitter(NamedTuple):
    light: Light
    direction: Floats
    origin: Floats
    shell: tuple[Floats, float, float] | None = None  # `centre`, `inner` and `outer`.


def emitters_of(lights: Sequence[LevelLight], unseen: float) -> list[Emitters]:
    """Return one table of area lights and one of the others, leaving out an empty one.

    `unseen` is the amount of light that is too faint to trace.
    """
    tables: dict[bool, list[list[float]]] = {}
    for each in _merged_far_away(lights):
        if each.light.strength * max(each.light.colour):
            tables.setdefault(each.light.kind is LightKind.AREA, []).append(_row(each, unseen))
    found = []
    for rows in tables.values():
        columns = np.array(rows).T.clip(-1e30, 1e30).astype(np.float32)
        vectors, numbers = np.split(columns[:12], 4), list(columns[12:])
        found.append(Emitters._make([*vectors, *numbers]))
    return found


def _row(emitter: _Emitter, unseen: float) -> list[float]:
    light, direction, origin, shell = emitter
    falloff, is_area = light.falloff, light.kind is LightKind.AREA
    # A surface has many faint lights that add up, so its threshold is lower.
    faintest = unseen / (4 if is_area else 1) / (abs(light.strength) * max(light.colour))
    halves = light.cone / 2, (light.inner_cone or light.cone) / 2
    cosines = [math.cos(math.radians(each)) for each in halves]
    centre, inner, outer = shell or (origin, 0.0, math.inf)
    is_sun = light.kind is LightKind.SUN
    return [
        *(-FAR * direction if is_sun else origin).tolist(),
        *direction.tolist(),
        *(light.strength * each for each in light.colour),
        *centre.tolist(),
        is_sun,
        light.shadows,
        math.inf if is_sun else falloff.distance_to(max(faintest, light.gate)),
        light.angle_scale,
        light.aim_scale,
        light.gate,
        falloff.range,
        falloff.power,
        falloff.unit,
        falloff.offset,
        falloff.envelope,
        falloff.nearest,
        math.prod(light.size) / math.pi if is_area else -1,
        *(cosines if light.kind is LightKind.SPOT else (-3, -2)),
        inner,
        outer,
    ]


def _merged_far_away(lights: Sequence[LevelLight]) -> Iterator[_Emitter]:
    cells: dict[object, list[LevelLight]] = {}
    for each in lights:
        is_area = each.light.kind is LightKind.AREA
        if is_area and each.light.gate * _MERGE_DISTANCE**2 < 1:
            cell = *(each.matrix[:3, 3] // _CELL), *each.matrix[:3, 0].round()
            cells.setdefault((each.name, each.light.gate, *cell), []).append(each)
        else:
            yield from _split(each)
    for area_lights in cells.values():
        if len(area_lights) == 1:
            yield from _split(area_lights[0])
            continue
        origins = np.array([each.matrix[:3, 3] for each in area_lights])
        # Put the merged light at the area light nearest the centre, since the centre itself may be
        # inside a wall.
        index = lengths(origins - origins.mean(axis=0)).argmin()
        strength = sum(each.light.strength for each in area_lights)
        middle = area_lights[index]
        whole = middle._replace(light=replace(middle.light, strength=strength))
        yield from _split(whole, (origins[index], _MERGE_DISTANCE, math.inf))
        for area_light in area_lights:
            yield from _split(area_light, (origins[index], 0.0, _MERGE_DISTANCE))


def _split(
    placed: LevelLight, shell: tuple[Floats, float, float] | None = None
) -> Iterator[_Emitter]:
    """Split a soft sun into many suns, and give an area light its backsplash.

    A backsplash is a point light in front of a surface, which lights the surface itself.
    """
    light, axes, origin = placed.light, placed.matrix[:3, :3], placed.matrix[:3, 3]
    if light.kind is LightKind.SUN and light.cone:
        steps = np.arange(_PENUMBRA_SUNS)
        tilts = math.radians(light.cone / 2) * np.sqrt((steps + 0.5) / _PENUMBRA_SUNS)
        sun = replace(light, strength=light.strength / _PENUMBRA_SUNS)
        for direction in spiral(np.cos(tilts)) @ axes.T[[1, 2, 0]]:
            yield _Emitter(sun, direction, origin)
        return
    yield _Emitter(light, axes[:, 0], origin, shell)
    if light.is_two_sided:
        yield _Emitter(light, -axes[:, 0], origin - axes[:, 0] * _THROUGH_SURFACE, shell)
    fraction, distance = light.backsplash
    if fraction:
        strength, gate = light.strength * fraction, light.gate / fraction
        point = Light(LightKind.POINT, strength, light.colour, _BACKSPLASH, gate=gate)
        yield _Emitter(point, axes[:, 0], origin + axes[:, 0] * distance, shell)

"""Adds up the light at many points, with few shadow rays.

The points are grouped in small blocks. If a light adds little to a block, shadow rays are cast from
the block's corners only. The other points are tested if only some corners are in shadow.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ...arrays import Bools, Floats, Ints, dot, lengths, unit
from ...games.lights import Falloff, Light, LightKind
from ...geometry.boxes import BoxIndex
from ...progress import report_progress
from .lights import LevelLight
from .shadows import SHORT_OF_LIGHT, ShadowCasters

_DOME_RINGS, _DOME_SPOKES, _PENUMBRA_SUNS = 4, 16, 12
# A light-emitting surface is made of many area lights. Beyond `_MERGE_DISTANCE`, those in the same
# grid cell of size `_CELL` are traced as a single light.
_MERGE_DISTANCE, _CELL = 768.0, 512.0

# Thresholds for a light's contribution, in light map values. Below `_UNSEEN` the light is ignored.
# Below `_FAINT` shadow rays are cast from two corners of a block, and below `_WEAK` from four.
_UNSEEN, _FAINT, _WEAK = 0.25, 3.0, 16.0
_BLOCKS_PER_BATCH = 2048
# Two searches, one coarse and one fine, skip the blocks of samples that are wholly in shadow. These
# are their resolutions, in rays per radian.
_CELLS = (4, 9)
_FAR = 1e7
_TREE_WIDTH = 32


class Shell(NamedTuple):
    """The space between two spheres."""

    centre: Floats
    inner: float = 0.0
    outer: float = math.inf


class Emitter(NamedTuple):
    """A single sun, point, spot or area light, which takes one shadow ray per sample point."""

    light: Light  # Never a sky dome or a soft sun, which are split into many sharp suns.
    direction: Floats
    origin: Floats
    # If set, only samples within this shell are lit. Distant area lights are merged by this means.
    shell: Shell | None = None
    # True for one of the many suns of a sky dome. Their errors average out, so fewer rays will do.
    is_sample: bool = False


def _emitters_of(lights: Sequence[LevelLight]) -> Iterator[Emitter]:
    cells: dict[object, list[LevelLight]] = {}
    for each in (each for each in lights if each.light.is_on):
        if each.light.kind is LightKind.AREA:
            cell = *(each.matrix[:3, 3] // _CELL), *each.matrix[:3, 0].round()
            cells.setdefault((each.name, *cell), []).append(each)
        else:
            yield from _split_light(each)
    for area_lights in cells.values():
        origins = np.array([each.matrix[:3, 3] for each in area_lights])
        # Put the merged light at the area light nearest the centre, since the centre itself may be
        # inside a wall.
        index = lengths(origins - origins.mean(axis=0)).argmin()
        strength = sum(each.light.strength for each in area_lights)
        whole = area_lights[index]._replace(
            light=replace(area_lights[index].light, strength=strength)
        )
        yield from _split_light(whole, Shell(origins[index], inner=_MERGE_DISTANCE))
        for area_light in area_lights:
            yield from _split_light(area_light, Shell(origins[index], outer=_MERGE_DISTANCE))


def _split_light(placed: LevelLight, shell: Shell | None = None) -> Iterator[Emitter]:
    """Split a light into simple emitters, as the compilers do.

    A sky dome or a soft sun becomes many suns. An area light may get a "backsplash": a point light
    in front of it that lights its own surface.
    """
    light, axes, origin = placed.light, placed.matrix[:3, :3], placed.matrix[:3, 3]
    if light.kind is LightKind.DOME:
        rings, spokes = np.divmod(np.arange(_DOME_RINGS * _DOME_SPOKES), _DOME_SPOKES)
        tilts = np.append(np.pi / 2 * (1 - (rings + 0.5) / (_DOME_RINGS + 1)), 0)
        azimuths = np.append(2 * np.pi * (spokes + rings / _DOME_RINGS) / _DOME_SPOKES, 0)
    elif light.kind is LightKind.SUN and light.cone:
        steps = np.arange(_PENUMBRA_SUNS)
        tilts = math.radians(light.cone / 2) * np.sqrt((steps + 0.5) / _PENUMBRA_SUNS)
        azimuths = steps * np.pi * (3 - 5**0.5)
    else:
        yield Emitter(light, axes[:, 0], origin, shell)
        fraction, distance = light.backsplash
        if fraction:
            strength = light.strength * fraction
            point = Light(LightKind.POINT, strength, light.colour, Falloff(power=2))
            yield Emitter(point, axes[:, 0], origin + axes[:, 0] * distance, shell)
        return
    sun = replace(light, kind=LightKind.SUN, strength=light.strength / len(tilts))
    across = np.sin(tilts) * np.cos(azimuths), np.sin(tilts) * np.sin(azimuths)
    for direction in np.column_stack([np.cos(tilts), *across]) @ axes.T:
        yield Emitter(sun, direction, origin, is_sample=light.kind is LightKind.DOME)


@dataclass(frozen=True, slots=True)
class Blocks:
    """Equal-sized blocks of sample points.

    A block's first four points are its corners, as two diagonally opposite pairs.
    """

    points: Floats  # (blocks, n, 3)
    normals: Floats
    is_used: Bools  # (blocks, n) False where a point only repeats another, as padding.
    two_sided: Bools  # (blocks,)


class LightTracer:
    def __init__(
        self, blocks: Blocks, casters: ShadowCasters, is_sky: Bools, unit_value: float
    ) -> None:
        """Prepare to light the sample points in `blocks`.

        `is_sky` has one entry per shadow-casting face. `unit_value` is the amount of light that
        raises a texel's value by 1 in 255.
        """
        self._blocks, self._casters, self._unit = blocks, casters, unit_value
        # A ray that hits nothing (-1) also reaches the sun.
        self._lets_sun = np.append(is_sky, True)
        self._centres = blocks.points.mean(axis=1)
        self._radii = lengths(blocks.points - self._centres[:, np.newaxis]).max(axis=1)
        spans = self._radii[:, np.newaxis]
        self._index = BoxIndex(self._centres - spans, self._centres + spans, _TREE_WIDTH)
        self._normals = unit(blocks.normals.mean(axis=1))
        bends = lengths(blocks.normals - self._normals[:, np.newaxis]).max(axis=1)
        self._bends = np.where(blocks.two_sided, 2.0, bends)
        self.sums, self.minlight = np.zeros(blocks.points.shape), np.zeros(blocks.points.shape)

    def add(self, lights: Sequence[LevelLight]) -> None:
        sources = list(_emitters_of(lights))
        for count, source in enumerate(sources):
            rows = self._in_range(source)
            for first in range(0, len(rows), _BLOCKS_PER_BATCH):
                self._add_emitter(source, rows[first : first + _BLOCKS_PER_BATCH])
                report_progress(count / len(sources))

    def _in_range(self, source: Emitter) -> Ints:
        """Find the blocks that may receive light from an emitter."""
        light, direction, origin, shell, _ = source
        if not (strength := abs(light.strength) * max(light.colour)):
            return np.empty(0, np.int64)
        if light.kind is LightKind.SUN:
            return np.flatnonzero(self._bends - self._normals @ direction > 0)
        # Use a lower threshold for area lights, since a surface has many faint lights that add up.
        threshold = self._unit * _UNSEEN / (4 if light.kind is LightKind.AREA else 1)
        max_range = light.falloff.distance_to(threshold / strength)
        if shell and shell.outer < max_range:
            rows = self._near(shell.centre, shell.outer)
        else:
            rows = self._near(origin, max_range)
        offsets, radii = origin - self._centres.take(rows, axis=0), self._radii[rows]
        distances, normals = lengths(offsets), self._normals.take(rows, axis=0)
        is_near = distances - radii < max_range
        is_near &= dot(offsets, normals) + self._bends[rows] * (distances + radii) > -1e-3
        if light.kind is LightKind.AREA:
            is_near &= offsets @ direction < radii
        rows = rows[is_near]
        if shell:
            gaps = lengths(self._centres[rows] - shell.centre)
            rows = rows[(shell.inner <= gaps) & (gaps < shell.outer)]
        for cells in _CELLS if light.shadows else ():
            if len(rows) > 12 * cells**2:
                spheres = self._centres[rows], self._radii[rows]
                rows = rows[~self._casters.in_full_shadow(origin, *spheres, cells)]
        return np.asarray(rows)

    def _near(self, point: Floats, distance: float) -> Ints:
        """Find the blocks within `distance` of a point along each axis, in ascending order."""
        span = min(distance, _FAR)
        found = self._index.overlaps(point[np.newaxis] - span, point[np.newaxis] + span)
        near: Ints = np.sort(np.concatenate([rows for _, rows in found]))
        return near

    def _add_emitter(self, source: Emitter, rows: Ints) -> None:
        blocks, (light, direction, origin, *_) = self._blocks, source
        points, is_sun = blocks.points[rows], light.kind is LightKind.SUN
        offsets = np.broadcast_to(-direction * _FAR, points.shape) if is_sun else origin - points
        distances = np.maximum(lengths(offsets), 1e-6)
        towards = offsets / distances[..., np.newaxis]
        cosines = dot(towards, blocks.normals[rows])
        cosines = np.where(blocks.two_sided[rows, np.newaxis], np.abs(cosines), cosines)
        values = light.strength * _attenuation(light, distances, cosines, -towards @ direction)
        values *= blocks.is_used[rows]

        def are_lit(chosen: Bools) -> Bools:
            ray_lengths = np.maximum(distances[chosen] - SHORT_OF_LIGHT, 0)
            hits = self._casters.cast(points[chosen], towards[chosen], ray_lengths)
            return self._lets_sun[hits] if is_sun else hits < 0

        if light.shadows:
            cap = _FAINT if source.is_sample else _WEAK if source.shell else math.inf
            contributions = np.abs(values) * max(light.colour) / self._unit
            values *= self._unshadowed(np.minimum(contributions, cap), are_lit)
        colours = values[..., np.newaxis] * light.colour
        if light.is_minlight:
            self.minlight[rows] = np.maximum(self.minlight[rows], colours)
        else:
            self.sums[rows] += colours

    def _unshadowed(self, contributions: Floats, are_lit: Callable[[Bools], Bools]) -> Bools:
        """Return True for each sample point that is not in shadow.

        Where the light adds little to a block, only the block's corners are tested at first. If
        they agree, the other points get the same answer.
        """
        brightest = contributions.max(axis=1, keepdims=True)
        corners = np.where(
            brightest <= _FAINT, 2, np.where(brightest <= _WEAK, 4, contributions.shape[1])
        )
        is_wanted = contributions > 0
        is_tested = is_wanted & (np.arange(contributions.shape[1]) < corners)
        is_lit = np.zeros(contributions.shape, dtype=np.bool_)
        is_lit[is_tested] = are_lit(is_tested)
        lit, tested = (each.sum(axis=1, keepdims=True) for each in (is_lit, is_tested))
        is_sure = (tested > 0) & ((lit == 0) | (lit == tested))
        is_left = is_wanted & ~is_tested & ~is_sure
        is_lit[is_left] = are_lit(is_left)
        seen: Bools = np.where(is_sure, lit > 0, is_lit)
        return seen


def _attenuation(light: Light, distances: Floats, cosines: Floats, aims: Floats) -> Floats:
    """Return the fraction of a light's strength that reaches each point.

    `cosines` has the cosine between each ray and the surface's normal. `aims` has the cosine
    between each ray and the light's direction.
    """

    def by_angle(cosines: Floats, min_cosine: float = -1e-6) -> Floats:
        return np.where(cosines > min_cosine, 1 - light.angle_scale * (1 - cosines), 0.0)

    if light.kind is LightKind.AREA:
        # Use a disc's form factor, which stays finite near the light. Points in the light's own
        # plane receive no light.
        spread: Floats = distances**2 + math.prod(light.size) / math.pi
        return by_angle(cosines) * by_angle(aims, 1e-6) / spread
    fractions = by_angle(cosines) * light.falloff.at(distances)
    if light.kind is LightKind.SPOT:
        outer, inner = np.cos(np.radians([light.cone, light.inner_cone or light.cone]) / 2)
        fractions *= ((aims - outer) / max(inner - outer, 1e-9)).clip(0, 1)
    return fractions

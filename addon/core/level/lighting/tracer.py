"""Adds up the light at many points, with few shadow rays.

The points come in small blocks. A light that adds little to a block is tested at its corners only,
unless those disagree.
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

# The simple sources that a level's lights are traced as.

_DOME_RINGS, _DOME_SPOKES, _PENUMBRA_SUNS = 4, 16, 12
# From this far away, the pieces of a surface in a cell this wide count as one.
_MERGE_DISTANCE, _CELL = 768.0, 512.0


class Shell(NamedTuple):
    """The space between two spheres."""

    centre: Floats
    inner: float = 0.0
    outer: float = math.inf


class Emitter(NamedTuple):
    light: Light  # No dome, and no sun with a penumbra.
    way: Floats
    origin: Floats
    shell: Shell | None = None  # It lights only this.
    is_sample: bool = False  # One of many suns, whose errors even out.


def sources_of(lights: Sequence[LevelLight]) -> Iterator[Emitter]:
    cells: dict[object, list[LevelLight]] = {}
    for each in (each for each in lights if each.light.is_on):
        if each.light.kind is LightKind.AREA:
            cell = *(each.matrix[:3, 3] // _CELL), *each.matrix[:3, 0].round()
            cells.setdefault((each.name, *cell), []).append(each)
        else:
            yield from _parts(each)
    for pieces in cells.values():
        origins = np.array([each.matrix[:3, 3] for each in pieces])
        # Their very middle may be in a wall.
        index = lengths(origins - origins.mean(axis=0)).argmin()
        strength = sum(each.light.strength for each in pieces)
        whole = pieces[index]._replace(light=replace(pieces[index].light, strength=strength))
        yield from _parts(whole, Shell(origins[index], inner=_MERGE_DISTANCE))
        for piece in pieces:
            yield from _parts(piece, Shell(origins[index], outer=_MERGE_DISTANCE))


def _parts(placed: LevelLight, shell: Shell | None = None) -> Iterator[Emitter]:
    """As the compilers take it apart."""
    light, axes, origin = placed.light, placed.matrix[:3, :3], placed.matrix[:3, 3]
    if light.kind is LightKind.DOME:
        rings, spokes = np.divmod(np.arange(_DOME_RINGS * _DOME_SPOKES), _DOME_SPOKES)
        tilts = np.append(np.pi / 2 * (1 - (rings + 0.5) / (_DOME_RINGS + 1)), 0)
        turns = np.append(2 * np.pi * (spokes + rings / _DOME_RINGS) / _DOME_SPOKES, 0)
    elif light.kind is LightKind.SUN and light.cone:
        steps = np.arange(_PENUMBRA_SUNS)
        tilts = math.radians(light.cone / 2) * np.sqrt((steps + 0.5) / _PENUMBRA_SUNS)
        turns = steps * np.pi * (3 - 5**0.5)
    else:
        yield Emitter(light, axes[:, 0], origin, shell)
        share, distance = light.backsplash
        if share:
            point = Light(LightKind.POINT, light.strength * share, light.colour, Falloff(power=2))
            yield Emitter(point, axes[:, 0], origin + axes[:, 0] * distance, shell)
        return
    sun = replace(light, kind=LightKind.SUN, strength=light.strength / len(tilts))
    ways = np.column_stack([np.cos(tilts), *(np.sin(tilts) * f(turns) for f in (np.cos, np.sin))])
    is_dome = light.kind is LightKind.DOME
    yield from (Emitter(sun, way, origin, is_sample=is_dome) for way in ways @ axes.T)


# In the light map's values: a light adds nothing below the first, is tested at two corners of a
# block below the second, and at four below the third.
_UNSEEN, _FAINT, _WEAK = 0.25, 3.0, 16.0
_BLOCKS_PER_TURN = 2048
# The search for blocks in shadow is coarse, then fine, where there are many.
_CELLS = (4, 9)
_FAR = 1e7
_TREE_WIDTH = 32


@dataclass(frozen=True, slots=True)
class Blocks:
    """Each has equally many points: its corners first, the opposite ones next to each other."""

    points: Floats  # (blocks, n, 3)
    normals: Floats
    is_used: Bools  # (blocks, n). The others repeat a point.
    two_sided: Bools  # (blocks,)


class LightTracer:
    def __init__(
        self, blocks: Blocks, casters: ShadowCasters, is_sky: Bools, unit_value: float
    ) -> None:
        """`is_sky` is for the casters. `unit_value` is the light for a light map's 1."""
        self._blocks, self._casters, self._unit = blocks, casters, unit_value
        self._lets_sun = np.append(is_sky, True)  # An open level has no sky to hit.
        self._centres = blocks.points.mean(axis=1)
        self._radii = lengths(blocks.points - self._centres[:, np.newaxis]).max(axis=1)
        spans = self._radii[:, np.newaxis]
        self._index = BoxIndex(self._centres - spans, self._centres + spans, _TREE_WIDTH)
        self._ways = unit(blocks.normals.mean(axis=1))
        bends = lengths(blocks.normals - self._ways[:, np.newaxis]).max(axis=1)
        self._bends = np.where(blocks.two_sided, 2.0, bends)
        self.sums, self.least = np.zeros(blocks.points.shape), np.zeros(blocks.points.shape)

    def add(self, lights: Sequence[LevelLight]) -> None:
        sources = list(sources_of(lights))
        for count, source in enumerate(sources):
            rows = self._in_reach(source)
            for first in range(0, len(rows), _BLOCKS_PER_TURN):
                self._shine(source, rows[first : first + _BLOCKS_PER_TURN])
                report_progress(count / len(sources))

    def _in_reach(self, source: Emitter) -> Ints:
        """The blocks that may get some of it."""
        light, way, origin, shell, _ = source
        if not (strength := abs(light.strength) * max(light.colour)):
            return np.empty(0, np.int64)
        if light.kind is LightKind.SUN:
            return np.flatnonzero(self._bends - self._ways @ way > 0)
        # A surface is in many pieces, whose faint lights add up.
        least = self._unit * _UNSEEN / (4 if light.kind is LightKind.AREA else 1)
        reach = light.falloff.distance_to(least / strength)
        sphere = (shell.centre, shell.outer) if shell and shell.outer < reach else (origin, reach)
        rows = self._near(*sphere)
        offsets, radii = origin - self._centres.take(rows, axis=0), self._radii[rows]
        distances, ways = lengths(offsets), self._ways.take(rows, axis=0)
        is_near = distances - radii < reach
        is_near &= dot(offsets, ways) + self._bends[rows] * (distances + radii) > -1e-3
        if light.kind is LightKind.AREA:
            is_near &= offsets @ way < radii
        rows = rows[is_near]
        if shell:
            gaps = lengths(self._centres[rows] - shell.centre)
            rows = rows[(shell.inner <= gaps) & (gaps < shell.outer)]
        for cells in _CELLS if light.shadows else ():
            if len(rows) > 12 * cells**2:
                spheres = self._centres[rows], self._radii[rows]
                rows = rows[~self._casters.hide(origin, *spheres, cells)]
        return np.asarray(rows)

    def _near(self, point: Floats, distance: float) -> Ints:
        """Ascending, the blocks that are within it along each axis."""
        span = min(distance, _FAR)
        found = self._index.overlaps(point[np.newaxis] - span, point[np.newaxis] + span)
        near: Ints = np.sort(np.concatenate([rows for _, rows in found]))
        return near

    def _shine(self, source: Emitter, rows: Ints) -> None:
        blocks, (light, way, origin, *_) = self._blocks, source
        points, is_sun = blocks.points[rows], light.kind is LightKind.SUN
        offsets = np.broadcast_to(-way * _FAR, points.shape) if is_sun else origin - points
        distances = np.maximum(lengths(offsets), 1e-6)
        towards = offsets / distances[..., np.newaxis]
        cosines = dot(towards, blocks.normals[rows])
        cosines = np.where(blocks.two_sided[rows, np.newaxis], np.abs(cosines), cosines)
        values = light.strength * _shares(light, distances, cosines, -towards @ way)
        values *= blocks.is_used[rows]

        def are_lit(chosen: Bools) -> Bools:
            reach = np.maximum(distances[chosen] - SHORT_OF_LIGHT, 0)
            hits = self._casters.cast(points[chosen], towards[chosen], reach)
            return self._lets_sun[hits] if is_sun else hits < 0

        if light.shadows:
            most = _FAINT if source.is_sample else _WEAK if source.shell else math.inf
            sizes = np.abs(values) * max(light.colour) / self._unit
            values *= self._seen(np.minimum(sizes, most), are_lit)
        colours = values[..., np.newaxis] * light.colour
        if light.is_least:
            self.least[rows] = np.maximum(self.least[rows], colours)
        else:
            self.sums[rows] += colours

    def _seen(self, sizes: Floats, are_lit: Callable[[Bools], Bools]) -> Bools:
        most = sizes.max(axis=1, keepdims=True)
        corners = np.where(most <= _FAINT, 2, np.where(most <= _WEAK, 4, sizes.shape[1]))
        is_wanted = sizes > 0
        is_tested = is_wanted & (np.arange(sizes.shape[1]) < corners)
        is_lit = np.zeros(sizes.shape, dtype=np.bool_)
        is_lit[is_tested] = are_lit(is_tested)
        lit, tested = (each.sum(axis=1, keepdims=True) for each in (is_lit, is_tested))
        is_sure = (tested > 0) & ((lit == 0) | (lit == tested))
        is_left = is_wanted & ~is_tested & ~is_sure
        is_lit[is_left] = are_lit(is_left)
        seen: Bools = np.where(is_sure, lit > 0, is_lit)
        return seen


def _shares(light: Light, distances: Floats, cosines: Floats, aims: Floats) -> Floats:
    """Of its strength. `aims` are the cosines at the light, and `cosines` those at the surface."""

    def by_angle(cosines: Floats, least: float = -1e-6) -> Floats:
        return np.where(cosines > least, 1 - light.angle_scale * (1 - cosines), 0.0)

    if light.kind is LightKind.AREA:
        # That of a disc, which stays finite close by. The wall that it is set in gets none.
        spread: Floats = distances**2 + math.prod(light.size) / math.pi
        return by_angle(cosines) * by_angle(aims, 1e-6) / spread
    shares = by_angle(cosines) * light.falloff.at(distances)
    if light.kind is LightKind.SPOT:
        outer, inner = np.cos(np.radians([light.cone, light.inner_cone or light.cone]) / 2)
        shares *= ((aims - outer) / max(inner - outer, 1e-9)).clip(0, 1)
    return shares

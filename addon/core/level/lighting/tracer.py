"""Adds up the direct light of points, spots, surfaces and suns, with few shadow rays.

The samples are grouped in blocks, and all the work is done on *pairs* of an emitter and a block.
Rays are cast from only a few of a block's samples, fewer the fainter the light is there. The other
samples are tested if some of those are in shadow and some are not.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ...arrays import (
    Bools,
    Floats,
    Ints,
    batches,
    dot,
    lengths,
    order_by,
    run_bounds,
    run_heads,
    unit,
)
from ...geometry.rotations import spiral
from ...progress import report_progress
from .emitters import Emitters, emitters_of
from .lights import LevelLight
from .samples import Samples
from .shadows import FAR, SHORT_OF_LIGHT

# A light is ignored where it adds less than this to a light map's value.
_UNSEEN = 0.25
# The rays that are cast first from a block, by the most that the light adds to a value there.
_LEVELS, _FIRST_RAYS = np.array([1.0, 3.0, 12.0, 48.0]), np.array([1, 2, 4, 6, 8])
# Two searches, one coarse and one fine, skip the blocks that are wholly in shadow. These are their
# resolutions, in rays per radian.
_CELLS = (4, 9)
_GRAZING = 1e-5  # A light in a face's plane lights it. This cosine allows for rounding.
_REGION = 768.0  # The blocks are sorted into cubes this wide, to find those near an emitter.
_PAIRS_PER_SEARCH, _PAIRS_PER_BATCH = 1 << 19, 1 << 13
_EMITTERS_PER_SEARCH = 256
# An emitter's range is never shortened to less than this, since it may shine through a small hole.
_ALWAYS_IN_SIGHT = 2048.0
_SIGHT_LINES = spiral(1 - (np.arange(192) + 0.5) / 96)


class LightTracer:
    def __init__(self, samples: Samples, unit_value: float) -> None:
        """`unit_value` is the amount of light that raises a texel's value by 1 in 255."""
        self._casters, self._unit = samples.casters, unit_value
        members, is_used = samples.blocks
        regions = _regions_of(samples.points[members[0]])
        order = order_by(regions)
        self._members, self._is_used = members.take(order, axis=1), is_used.take(order, axis=1)
        # (3, 16, blocks). Single precision is twice as fast, and is all that Blender's rays have.
        self._points, self._normals = (
            np.ascontiguousarray(each.T, np.float32).take(self._members, axis=1)
            for each in (samples.points, samples.normals)
        )
        self._two_sided = samples.two_sided[self._members[0]]
        self._is_in_air = samples.is_in_air[self._members[0]]
        centres = (self._points.min(axis=1) + self._points.max(axis=1)) / 2
        self._radii = _lengths(self._points - centres[:, np.newaxis]).max(axis=0)
        self._centres = centres.T.astype(np.float64)
        self._facings = unit(self._normals.mean(axis=1).T)
        bends = _lengths(self._normals - self._facings.T[:, np.newaxis]).max(axis=0)
        self._bends = np.where(self._two_sided, 2.0, bends)
        self._starts = np.append(np.flatnonzero(run_heads(regions[order])), len(order))
        spans = self._radii[:, np.newaxis]
        self._lows = run_bounds(self._centres - spans, self._starts)[0]
        self._highs = run_bounds(self._centres + spans, self._starts)[1]

    def light_of(self, lights: Sequence[LevelLight]) -> tuple[Ints, Floats]:
        """Return the samples that the lights reach, and the (n, 3) light on them.

        Lights add up, but of minlights the brightest counts. The two kinds must not be mixed.
        """
        combine = np.maximum if lights[0].light.is_minlight else np.add
        sums = np.zeros((len(self._radii), 3, len(self._members)), np.float32)
        is_reached = np.zeros(len(self._radii), np.bool_)
        tables = emitters_of(lights, _UNSEEN * self._unit)
        done, total = 0, sum(len(each.gate) for each in tables)
        for emitters in (each for table in tables for each in self._in_groups(table)):
            sources, blocks = self._pairs(emitters)
            for first in range(0, len(blocks), _PAIRS_PER_BATCH):
                part = slice(first, first + _PAIRS_PER_BATCH)
                own, rows = emitters.take(sources[part]), blocks[part]
                values = self._fractions(own, rows)
                lit = np.flatnonzero(values.any(axis=(0, 1)))
                colours = own.colour.T[lit, :, np.newaxis] * values.transpose(2, 0, 1)[lit]
                heads = np.flatnonzero(run_heads(rows[lit]))
                rows = rows[lit[heads]]
                sums[rows] = combine(sums[rows], combine.reduceat(colours, heads))
                is_reached[rows] = True
                report_progress((done + len(emitters.gate) * first / len(blocks)) / total)
            report_progress((done := done + len(emitters.gate)) / total)
        rows = np.flatnonzero(is_reached)
        is_used = self._is_used.T[rows]
        light = sums[rows].transpose(0, 2, 1)[is_used].astype(np.float64)
        return self._members.T[rows][is_used], light

    def _regions_in_range(self, emitters: Emitters) -> Bools:
        """Return an (emitters, regions) table of whether an emitter may reach a region."""

        origins, ranges = emitters.origin.T, emitters.max_range[:, np.newaxis]
        low, high = (origins - ranges).min(axis=0), (origins + ranges).max(axis=0)
        # In a large level, most regions are out of reach of all the emitters.
        regions = np.flatnonzero(((self._highs >= low) & (self._lows <= high)).all(axis=1))
        lows, highs = self._lows[regions], self._highs[regions]

        def gaps(points: Floats) -> Floats:
            return lengths(points[:, np.newaxis] - points[:, np.newaxis].clip(lows, highs))

        is_near = gaps(origins) < ranges
        if emitters.outer.min() < FAR:
            is_near &= gaps(emitters.centre.T) < emitters.outer[:, np.newaxis]
        if emitters.disc[0] >= 0:  # An area light reaches no region that is wholly behind it.
            directions = emitters.direction.T
            farthest = directions.clip(min=0) @ highs.T + directions.clip(max=0) @ lows.T
            is_near &= farthest > dot(directions, origins)[:, np.newaxis]
        table = np.zeros((len(origins), len(self._lows)), np.bool_)
        table[:, regions] = is_near
        return table

    def _bounded(self, emitters: Emitters) -> Emitters:
        """Shorten a long range by the farthest wall that the emitter sees, as ericw-tools does.

        Without this, every light of a large level would be tested against all of the level.
        """
        near = emitters._replace(max_range=np.minimum(emitters.max_range, _ALWAYS_IN_SIGHT))
        is_far = self._regions_in_range(emitters) & ~self._regions_in_range(near)
        is_worth = is_far.astype(np.int64) @ np.diff(self._starts) > 16 * len(_SIGHT_LINES)
        rows = np.flatnonzero(is_worth & (emitters.shadows > 0) & (emitters.is_sun == 0))
        directions = np.tile(_SIGHT_LINES, (len(rows), 1))
        origins = emitters.origin.T[rows].repeat(len(_SIGHT_LINES), axis=0)
        distances = self._casters.trace(origins + SHORT_OF_LIGHT * directions, directions, FAR)[1]
        sights = np.maximum(
            2 * distances.reshape(-1, len(_SIGHT_LINES)).max(axis=1), _ALWAYS_IN_SIGHT
        )
        ranges = emitters.max_range.copy()
        ranges[rows] = np.minimum(ranges[rows], sights)
        return emitters._replace(max_range=ranges)

    def _in_groups(self, table: Emitters) -> Iterator[Emitters]:
        """Divide the emitters into groups whose pairs fit in a modest amount of memory."""
        # Emitters that are near each other reach the same few regions.
        table = table.take(order_by(_regions_of(table.origin.T, 4 * _REGION)))
        for first in range(0, len(table.gate), _EMITTERS_PER_SEARCH):
            emitters = self._bounded(table.take(slice(first, first + _EMITTERS_PER_SEARCH)))
            costs = self._regions_in_range(emitters).astype(np.int64) @ np.diff(self._starts)
            yield from map(emitters.take, batches(costs, _PAIRS_PER_SEARCH))

    def _pairs(self, emitters: Emitters) -> tuple[Ints, Ints]:
        """Find the emitters and the blocks that they may light, in the order of the blocks."""
        is_near, found = self._regions_in_range(emitters), [np.empty((2, 0), np.int64)]
        for region in np.flatnonzero(is_near.any(axis=0)).tolist():
            near, rows = np.flatnonzero(is_near[:, region]), slice(*self._starts[region:][:2])
            blocks, sources = np.nonzero(self._may_light(emitters, near, rows))
            found.append(np.array([near[sources], blocks + rows.start]))
        sources, blocks = np.hstack(found)
        for cells in _CELLS:
            # The search pays only for an emitter that has many more blocks than it takes rays.
            is_searched = np.bincount(sources, minlength=len(emitters.gate)) > 6 * cells**2
            is_searched &= (emitters.shadows > 0) & (emitters.is_sun == 0)
            pairs = np.flatnonzero(is_searched[sources])
            spheres = self._centres.take(blocks[pairs], axis=0), self._radii[blocks[pairs]]
            is_kept = np.ones(len(blocks), np.bool_)
            lights = emitters.origin.T.astype(np.float64)
            is_kept[pairs] = ~self._casters.in_full_shadow(lights, sources[pairs], *spheres, cells)
            sources, blocks = sources[is_kept], blocks[is_kept]
        return sources, blocks

    def _may_light(self, emitters: Emitters, near: Ints, rows: slice) -> Bools:
        """Return a table of whether each block of `rows` faces each emitter, and is in range."""
        # Measured from the region, single precision is enough.
        middle, radii = self._centres[rows.start], self._radii[rows, np.newaxis]
        shifts = np.outer(middle, 1 - emitters.is_sun[near])
        centres, facings, origins, shells = (
            _single(each)
            for each in (
                self._centres[rows] - middle,
                self._facings[rows],
                emitters.origin[:, near] - shifts,
                emitters.centre[:, near] - shifts,
            )
        )
        distances = _distances(centres, origins)
        heights = facings @ origins - np.outer(dot(facings, centres), 1 - emitters.is_sun[near])
        slack = (self._bends[rows, np.newaxis] + _GRAZING) * (distances + radii)
        may_light: Bools = (heights + slack > 0) & (distances - radii < emitters.max_range[near])
        if emitters.disc[0] >= 0:
            directions = emitters.direction[:, near]
            may_light &= (origins * directions).sum(axis=0) - centres @ directions < radii
        inner, outer = emitters.inner[near], emitters.outer[near]
        if inner.any() or outer.min() < FAR:
            gaps = _distances(centres, shells)
            may_light &= (inner <= gaps) & (gaps < outer)
        return may_light

    def _fractions(self, emitters: Emitters, rows: Ints) -> Floats:
        """Return the (channels, 16, n) fraction of each emitter's light on its block's samples.

        There are three channels in a level with glass, and otherwise one.
        """
        points: Any = self._points.take(rows, axis=2)
        towards = emitters.origin[:, np.newaxis] - points * (1 - emitters.is_sun)
        distances = np.maximum(_lengths(towards), 1e-6)
        towards /= distances
        cosines = np.einsum("ckn,ckn->kn", towards, self._normals.take(rows, axis=2))
        cosines = np.where(self._two_sided[rows], np.abs(cosines), cosines)
        # ericw-tools' surface lights, which have no disc, light a liquid at any angle.
        cosines[:, self._is_in_air[rows] | (self._two_sided[rows] & (emitters.disc == 0))] = 1
        aims = np.einsum("ckn,cn->kn", towards, -emitters.direction)
        fractions = emitters.fractions(distances, cosines, aims) * self._is_used.take(rows, axis=1)

        def passed_to(is_chosen: Bools) -> Any:
            """Return the fraction of the light that gets past the faces to each chosen sample."""
            # The rays of one block go together, since they visit the same part of the level.
            pairs, places = np.nonzero(is_chosen.T)
            cells = places * len(rows) + pairs
            starts, directions = (e.reshape(3, -1).take(cells, axis=1).T for e in (points, towards))
            limits = np.maximum(distances.take(cells) - SHORT_OF_LIGHT, 0)
            tints = np.ones((len(cells), 3)) if self._casters.has_glass else None
            hits = self._casters.cast(starts, directions, limits, tints)
            is_lit = np.where(emitters.is_sun[pairs], self._casters.is_open[hits], hits < 0)
            passed = np.zeros((1 if tints is None else 3, is_chosen.size), np.float32)
            passed[:, cells[is_lit]] = 1 if tints is None else tints[is_lit].T
            return passed.reshape(-1, *is_chosen.shape)

        levels = fractions.max(axis=0) * np.abs(emitters.colour).max(axis=0) / self._unit
        is_wanted = (fractions > 0) & (emitters.shadows > 0)
        ranks = is_wanted.cumsum(axis=0, dtype=np.int8)
        is_tested = is_wanted & (ranks <= _FIRST_RAYS[np.searchsorted(_LEVELS, levels)])
        passed = passed_to(is_tested)
        most = passed.max(axis=1, keepdims=True)
        is_mixed = (is_tested & (passed < most)).any(axis=(0, 1))
        passed = np.where(is_mixed, passed + passed_to(is_wanted & ~is_tested & is_mixed), most)
        shaded: Floats = fractions * np.maximum(passed, emitters.shadows == 0)
        return shaded


def _single(values: Floats) -> Any:
    return values.astype(np.float32)


def _regions_of(points: Floats, size: float = _REGION) -> Ints:
    """Number the cubes of a grid that hold any of the points, and return each point's number."""
    return np.unique(np.floor(points / size) @ [1, 1 << 12, 1 << 24], return_inverse=True)[1]


def _lengths(vectors: Floats) -> Floats:
    """Return the lengths of vectors whose coordinates are along the first axis."""
    found: Floats = np.sqrt(np.einsum("c...,c...->...", vectors, vectors))
    return found


def _distances(rows: Floats, columns: Floats) -> Floats:
    """Return the table of distances between (n, 3) points and (3, k) points."""
    squares = (rows**2).sum(axis=1, keepdims=True) + (columns**2).sum(axis=0) - 2 * rows @ columns
    found: Floats = np.sqrt(np.maximum(squares, 0))
    return found

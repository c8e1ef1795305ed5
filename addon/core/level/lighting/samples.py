"""The points at which light is measured, and two ways for neighbouring points to share rays.

Light from a point or a sun has sharp shadows, and is traced in `Blocks` of 4 by 4 texels. Light
from a whole hemisphere changes slowly. For that, each texel traces only some of the directions, its
neighbours trace the others, and a filter adds them up. This is called interleaved sampling.
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...arrays import (
    Bools,
    Floats,
    Ints,
    dot,
    lengths,
    marked,
    order_by,
    owners_of,
    pack_pairs,
    run_heads,
)
from ...progress import report_progress
from .shadows import ShadowCasters
from .texels import Texels

LIFT = 1.0  # Samples are taken this far in front of their face, as in the compilers.
BLOCK = 4
# The order of a block's texels, which are numbered row by row. The corners come first, in two
# diagonal pairs. With the next two, every row and every column has a texel.
_TESTING_ORDER = np.array([0, 15, 3, 12, 6, 9, 1, 14, 7, 8, 5, 10, 2, 13, 4, 11])
_RAYS_PER_BATCH = 1 << 16
# One ray tests this many steps between neighbours for a wall.
_STEPS_PER_RAY = 8


class Blocks(NamedTuple):
    members: Ints  # (16, blocks) indices of samples, in the order in which shadows are tested.
    is_used: Bools  # (16, blocks) False where a sample only repeats another, as padding.


class Subset(NamedTuple):
    """Samples that trace the same directions."""

    rows: Ints
    directions: Ints  # Indices into the whole list of directions.
    weight: int  # Each direction stands for this many.


class _Runs(NamedTuple):
    """The unbroken lines of neighbours along one axis of the atlas."""

    order: Ints  # The samples, line after line.
    starts: Ints  # For each entry of `order`, where its line starts and ends in `order`.
    ends: Ints


class Samples:
    def __init__(
        self, texels: Texels, corners: Ints, two_sided: Bools, casters: ShadowCasters
    ) -> None:
        """`corners` has the (n, 2) place in the atlas at which each texel's chart starts.

        A sample whose normal is zero is a point in the air, which takes light from any direction.
        """
        self.points, self.normals = texels.points + LIFT * texels.normals, texels.normals
        self.places, self._corners = texels.places, corners
        self.two_sided, self.casters = two_sided, casters

    def __len__(self) -> int:
        return len(self.points)

    @cached_property
    def is_in_air(self) -> Bools:
        return ~(dot(self.normals, self.normals) > 0)

    @cached_property
    def facings(self) -> Floats:
        """The normals, with straight up for the points in the air."""
        return np.where(self.is_in_air[:, np.newaxis], [0.0, 0.0, 1.0], self.normals)

    @cached_property
    def blocks(self) -> Blocks:
        inner = (self.places - self._corners) & (BLOCK - 1)
        xs, ys = (self.places - inner).T
        cells = pack_pairs(ys, xs, int(xs.max()) + 1)
        numbers = marked(cells, int(cells.max()) + 1).cumsum() - 1
        members = np.full((int(numbers[-1]) + 1, BLOCK**2), -1)
        members[numbers[cells], inner[:, 0] + inner[:, 1] * BLOCK] = np.arange(len(self))
        # A partly full block fills each place in the order with its nearest texel that is left.
        shapes, kinds = np.unique((members >= 0) @ (1 << np.arange(BLOCK**2)), return_inverse=True)
        is_left = (shapes[:, np.newaxis] >> np.arange(BLOCK**2)) & 1 == 1
        ups, rights = np.divmod(np.arange(BLOCK**2), BLOCK)
        picks = []
        for texel in _TESTING_ORDER:
            distances = np.abs(rights - rights[texel]) + np.abs(ups - ups[texel])
            picks.append(np.where(is_left, distances, 2 * BLOCK).argmin(axis=1))
            is_left[np.arange(len(shapes)), picks[-1]] = False
        ordered = members[np.arange(len(members)), np.array(picks)[:, kinds]]
        is_used = np.arange(BLOCK**2)[:, np.newaxis] < (members >= 0).sum(axis=1)
        return Blocks(np.where(is_used, ordered, ordered[:1]), is_used)

    def subsets(self, count: int, period: int, is_wanted: Bools | None = None) -> Iterator[Subset]:
        """Share `count` directions out, so that any `period` by `period` texels have them all.

        `period` is 2 or 4. Where a surface is narrower than that, its texels trace more each.
        """
        masks, phases = np.zeros((2, len(self)), np.int64)
        for axis, runs in enumerate(self._runs):
            # The two low bits of X choose bits 0 and 2 of a direction's index, and Y's 1 and 3.
            spans, along = np.minimum(runs.ends - runs.starts, period), self.places[:, axis]
            masks[runs.order] |= ((spans >= 2) + 4 * (spans >= 4)) << axis
            phases |= ((along & 1) + 2 * (along & 2)) << axis
        keys = masks * 16 + (phases & masks)
        order = order_by(keys)
        order = order if is_wanted is None else order[is_wanted[order]]
        done = 0
        for rows in np.split(order, np.flatnonzero(run_heads(keys[order])))[1:]:
            mask, phase = divmod(int(keys[rows[0]]), 16)
            directions = np.flatnonzero(np.arange(count) & mask == phase)
            for part in np.array_split(rows, len(rows) * len(directions) // _RAYS_PER_BATCH + 1):
                yield Subset(part, directions, 1 << mask.bit_count())
                report_progress((done := done + len(part)) / len(order))

    def gather(
        self,
        count: int,
        period: int,
        measure: Callable[[Ints, Ints], Floats],
        is_wanted: Bools | None = None,
    ) -> Floats:
        """Return for each sample the sum of a measure over `count` directions.

        `measure` takes the indices of samples and of directions, and returns a table of values.
        """
        sums = np.zeros((len(self), 1))
        for rows, directions, weight in self.subsets(count, period, is_wanted):
            sums[rows, 0] = weight * measure(rows, directions).sum(axis=1)
        return self.smoothed(sums, period)[:, 0]

    def smoothed(self, values: Floats, width: int) -> Floats:
        """Average (n, k) values over `width` by `width` texels, but never across a wall."""
        for order, starts, ends in self._runs:
            sums = np.zeros((len(self) + 1, values.shape[1]))
            values.take(order, axis=0).cumsum(axis=0, out=sums[1:])
            spans = np.minimum(ends - starts, width)
            spans -= spans == 3  # A line of three has a period of two.
            values = np.zeros((len(self), values.shape[1]))
            # An even width has no middle texel, so take two windows, one texel apart.
            for shift in (width // 2, width // 2 - 1):
                firsts = (np.arange(len(self)) - np.minimum(shift, spans - 1)).clip(
                    starts, ends - spans
                )
                values += sums.take(firsts + spans, axis=0) - sums.take(firsts, axis=0)
            values[order] = values / (2 * spans[:, np.newaxis])
        return values

    @cached_property
    def _runs(self) -> tuple[_Runs, _Runs]:
        xs, ys = self.places.T
        return self._runs_along(xs, ys), self._runs_along(ys, xs)

    def _runs_along(self, along: Ints, across: Ints) -> _Runs:
        keys = pack_pairs(across, along, int(along.max(initial=0)) + 2)
        order = np.argsort(keys)
        is_head = run_heads(keys[order] - np.arange(len(keys)))
        # Test long stretches of each line for walls first, and then the steps of the blocked ones.
        firsts = np.flatnonzero(is_head | (np.arange(len(keys)) % _STEPS_PER_RAY == 0))
        counts = np.diff(firsts, append=len(keys))
        lasts = firsts + counts - np.append(is_head, True)[firsts + counts]
        steps = np.flatnonzero(self._are_parted(order[firsts], order[lasts]).repeat(counts)[:-1])
        steps = steps[~is_head[steps + 1]]
        is_head[steps + 1] = self._are_parted(order[steps], order[steps + 1])
        bounds = np.append(np.flatnonzero(is_head), len(keys))
        lines = owners_of(np.diff(bounds))
        return _Runs(order, bounds[lines], bounds[lines + 1])

    def _are_parted(self, firsts: Ints, seconds: Ints) -> Bools:
        offsets = self.points[seconds] - self.points[firsts]
        distances = lengths(offsets)
        rows, is_parted = np.flatnonzero(distances > 1e-3), np.zeros(len(firsts), np.bool_)
        directions = offsets[rows] / distances[rows, np.newaxis]
        is_parted[rows] = (
            self.casters.cast(self.points[firsts[rows]], directions, distances[rows]) >= 0
        )
        return is_parted

"""Axis-aligned boxes, and a bounding volume hierarchy for finding overlaps and ray hits."""

from collections.abc import Iterator
from functools import cached_property, reduce

import numpy as np

from ..arrays import Floats, Ints
from .rays import ON_EDGE, Ray

# How many (query, node) pairs are tested in one step: few enough to stay in the CPU cache.
PAIRS_PER_STEP = 1 << 13
# The offset along X between groups of points that must never overlap (see `set_apart`). It is wider
# than any map, yet coordinates are still exact to 0.001 with a million groups.
GROUP_SPACING = float(1 << 22)
# Rays end at this distance, which is beyond any scene.
RAY_LENGTH = 1e20
# Replaces a zero component of a ray's direction, to avoid dividing by zero.
MIN_RATE = 1e-40


def box_bounds(lows: Floats, highs: Floats) -> Floats:
    """Pack (n, 3) low and high corners into (6, n) bounds.

    With highs negated, one minimum merges boxes and one comparison tests for overlap.
    """
    return np.concatenate([lows, -highs], axis=1).T


def transformed_bounds(boxes: Floats, matrices: Floats) -> Floats:
    """Return the (6, n) bounds of (n, 2, 3) boxes after a shared or per-box (4, 4) transform."""
    linear, shift = matrices[..., :3, :3], matrices[..., :3, 3]
    centres = np.einsum("...ij,...j->...i", linear, (boxes[:, 0] + boxes[:, 1]) / 2) + shift
    halves = np.einsum("...ij,...j->...i", np.abs(linear), (boxes[:, 1] - boxes[:, 0]) / 2)
    return np.ascontiguousarray(box_bounds(centres - halves, centres + halves))


class BoxProbe:
    """A ray, prepared for slab tests against many boxes. `widening` is added to its radius."""

    def __init__(self, ray: Ray, widening: float = 0.0) -> None:
        # At distance t, the ray touches a box if each of the box's bounds <= start + rate * t.
        origin, direction = ray.origin.tolist(), ray.direction.tolist()
        margin = ray.radius + widening + ON_EDGE
        starts = [sign * place + margin for sign in (1, -1) for place in origin]
        rates = [sign * rate + ray.spread for sign in (1, -1) for rate in direction]
        rates = [rate if abs(rate) > MIN_RATE else MIN_RATE for rate in rates]
        # The bounds are put in order: first those where the ray enters a box, then where it leaves.
        entering = [row for row in range(6) if rates[row] > 0]
        self._order = np.array(entering + [row for row in range(6) if rates[row] < 0])
        ordered = np.array([starts, rates]).take(self._order, axis=1)[..., np.newaxis]
        self._starts, self._rates, self._entering = ordered[0], ordered[1], len(entering)

    def reached(self, bounds: Floats) -> tuple[Ints, Floats]:
        """Return the indices of the (6, n) `bounds` that the ray touches, and where it enters."""
        distances = bounds.take(self._order, axis=0)
        distances -= self._starts
        distances /= self._rates
        entries = np.maximum.reduce(distances[: self._entering], initial=0.0)
        exits = np.minimum.reduce(distances[self._entering :], initial=RAY_LENGTH)
        (boxes,) = (entries <= exits).nonzero()
        return boxes, entries[boxes]


class BoxIndex:
    """A bounding volume hierarchy over the boxes with (n, 3) corners `lows` and `highs`.

    Each node has `width` children: 4, 8, 16... A wide tree suits single queries, because each level
    costs the same few NumPy calls whatever its size. A narrow tree suits many queries at once.
    """

    def __init__(self, lows: Floats, highs: Floats, width: int = 4) -> None:
        self._width = width
        self._items = _packing_order((lows + highs) / 2, width)
        boxes = box_bounds(lows, highs)[:, self._items]
        # Each level's (6, nodes, width) bounds, root first. Empty boxes pad the last node.
        self._levels: list[Floats] = []
        self._rows: list[Floats] = []  # `_levels` reshaped to (nodes, 6 * width), for `overlaps`.
        while not self._levels or boxes.shape[1] > 1:
            spare = np.full((6, -boxes.shape[1] % width if boxes.size else width), np.inf)
            level = np.concatenate([boxes, spare], axis=1).reshape(6, -1, width)
            self._levels.insert(0, np.ascontiguousarray(level))
            boxes = level.min(axis=2)

    def refit(self, items: Ints, bounds: Floats) -> None:
        """Give some items new (6, n) bounds, and update their ancestors without rebuilding."""
        places, self._rows = self._places[items], []
        for level in reversed(self._levels):
            level.reshape(6, -1)[:, places] = bounds
            places = np.unique(places // self._width)
            bounds = level.take(places, axis=1).min(axis=2)

    @cached_property
    def _places(self) -> Ints:
        return np.argsort(self._items)

    def overlaps(self, lows: Floats, highs: Floats) -> Iterator[tuple[Ints, Ints]]:
        """Find the tree's boxes that overlap or touch each query box, given by `lows` and `highs`.

        Yields the pairs in batches of (query indices, item indices), in query order.
        """
        # Lay out each query's bounds like those of a node's children, so that one elementwise
        # comparison tests the query against all the children.
        width, limits = self._width, np.concatenate([highs, -lows], axis=1)
        levels = self._rows = self._rows or [
            level.transpose(1, 0, 2).reshape(-1, 6 * width) for level in self._levels
        ]
        for first in range(0, len(lows), PAIRS_PER_STEP):
            wide = limits[first : first + PAIRS_PER_STEP].repeat(width, axis=1)
            pending = [(0, np.arange(len(wide), dtype=np.int64), np.zeros(len(wide), np.int64))]
            while pending:
                depth, queries, nodes = pending.pop()
                if depth == len(levels):
                    yield first + queries, self._items[nodes]
                elif len(queries) > PAIRS_PER_STEP:
                    half = len(queries) // 2
                    pending.append((depth, queries[half:], nodes[half:]))
                    pending.append((depth, queries[:half], nodes[:half]))
                else:
                    passes = levels[depth].take(nodes, axis=0) <= wide.take(queries, axis=0)
                    # AND the six bounds' results, four booleans at a time as one uint32.
                    words = passes.view(np.uint32).reshape(len(nodes), 6, width // 4)
                    meets = reduce(np.bitwise_and, words.transpose(1, 0, 2)).view(np.bool_)
                    places = np.flatnonzero(meets)
                    rows = places // width
                    children = (nodes[rows] - rows) * width + places
                    pending.append((depth + 1, queries[rows], children))

    def overlapping(self, box: Floats) -> list[int]:
        """List the items whose boxes overlap one (2, 3) box, in order."""
        return sorted(row for _, rows in self.overlaps(box[:1], box[1:]) for row in rows.tolist())

    def reached(self, probe: BoxProbe) -> list[int]:
        """List the items whose boxes a ray touches."""
        width, nodes = self._width, probe.reached(self._levels[0][:, 0])[0].tolist()
        for level in self._levels[1:]:
            children, _ = probe.reached(level.take(nodes, axis=1).reshape(6, -1))
            nodes = [nodes[each // width] * width + each % width for each in children.tolist()]
        return list(map(self._items.item, nodes))


def _packing_order(centres: Floats, width: int) -> Ints:
    """Order the boxes so that each aligned block of `width ** k` boxes lies close together.

    Every block is sorted along its own longest axis and then halved, as in a k-d tree.
    `width` is a power of two.
    """
    count, columns = len(centres), np.ascontiguousarray(centres.T)
    places = order = np.arange(count, dtype=np.int64)
    size = 1 << max(count - 1, 0).bit_length()
    while size > width:
        firsts, blocks = np.arange(0, count, size), places // size
        points = columns.take(order, axis=1)
        lows = np.minimum.reduceat(points, firsts, axis=1)
        spans = np.maximum.reduceat(points, firsts, axis=1) - lows
        axes = spans.argmax(axis=0)
        low, span = (each[axes, np.arange(len(firsts))][blocks] for each in (lows, spans))
        fractions = (points.take(axes[blocks] * count + places) - low) / (2 * span + 1)
        order = order[np.argsort(blocks + fractions)]
        size //= 2
    return order


def set_apart(points: Floats, groups: Ints) -> Floats:
    """Shift each group of points far along X, so that a `BoxIndex` never pairs two groups."""
    moved = points.copy()
    moved[:, 0] += groups * GROUP_SPACING
    return moved

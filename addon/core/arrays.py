"""Array types, batched vector maths, and index arithmetic for lists of lists.

A list of lists is stored as one flat array and its `starts`. Inner list `i`, a *run*, is
`flat[starts[i]:starts[i + 1]]`. So [[7, 8], [9]] is stored as [7, 8, 9], with starts [0, 2, 3].
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Colour = tuple[float, float, float]

_FOUR = np.arange(4, dtype=np.int64)[:, np.newaxis]


def starts_of(counts: Ints | Bools) -> Ints:
    """Return where each list starts in a flat array, then the end: [2, 1] gives [0, 2, 3]."""
    starts = np.zeros(len(counts) + 1, dtype=np.int64)
    counts.cumsum(dtype=np.int64, out=starts[1:])
    return starts


def owners_of(counts: Ints) -> Ints:
    """Return the index of the list that each item is in: lengths [2, 1] give [0, 0, 1]."""
    return np.arange(len(counts), dtype=np.int64).repeat(counts)


def ranges(firsts: Ints, counts: Ints) -> Ints:
    """Concatenate `range(first, first + count)` for each first and count."""
    starts = starts_of(counts)
    items: Ints = (firsts - starts[:-1]).repeat(counts)
    items += np.arange(len(items))
    return items


def successors(starts: Ints) -> Ints:
    """Return the index of each item's next item, treating every list as a ring.

    `starts` has the lists' offsets in the flat array: [0, 3, 5] gives [1, 2, 0, 4, 3]. No list may
    be empty.
    """
    following = np.arange(1, starts[-1] + 1, dtype=np.int64)
    following[starts[1:] - 1] = starts[:-1]
    return following


def pack_pairs(firsts: Ints, seconds: Ints, count: int) -> Ints:
    """Pack each pair into one number that sorts as the pair does. `seconds` must be below `count`.

    Always pack pairs with this. On Windows, NumPy 1 counts in 32 bits, and the product overflows.
    """
    packed: Ints = firsts.astype(np.int64, copy=False) * count + seconds
    return packed


def run_heads(values: Ints) -> Bools:
    """Return a mask of the first value, and of each value that differs from the one before."""
    heads = np.ones(len(values), dtype=np.bool_)
    heads[1:] = values[1:] != values[:-1]
    return heads


def marked(indices: Ints, count: int) -> Bools:
    """Return a mask of `count` items that is True at `indices`."""
    mask = np.zeros(count, dtype=np.bool_)
    mask[indices] = True
    return mask


def group_sums(groups: Ints, rows: Floats, count: int = 0) -> Floats:
    """Sum the `rows` that have the same number in `groups`, into at least `count` rows."""
    return np.column_stack([np.bincount(groups, column, count) for column in rows.T])


def run_argmax(values: Floats, counts: Ints) -> Ints:
    """Return the index of the first maximum in each list of `counts` values. None may be empty."""
    firsts = starts_of(counts)[:-1]
    winners = np.flatnonzero(values == np.maximum.reduceat(values, firsts).repeat(counts))
    return winners[np.searchsorted(winners, firsts)]


def order_by(groups: Ints) -> Ints:
    """Do a stable `argsort` of non-negative integers, several times as fast as NumPy's own."""
    count = max(len(groups), 1)
    return np.sort(pack_pairs(groups, np.arange(len(groups)), count)) % count


def run_bounds(values: Floats, starts: Ints) -> tuple[Floats, Floats]:
    """Return the minimum and maximum of each slice `starts[i]:starts[i + 1]` of `values`.

    No slice may be empty.
    """
    firsts, counts = starts[:-1], np.diff(starts)
    samples = values.take(first_four(firsts, counts), axis=0)
    lows, highs = samples.min(axis=0), samples.max(axis=0)
    if len(long := np.flatnonzero(counts > 4)):
        rest = values.take(ranges(firsts[long], counts[long]), axis=0)
        heads = starts_of(counts[long])[:-1]
        lows[long], highs[long] = np.minimum.reduceat(rest, heads), np.maximum.reduceat(rest, heads)
    return lows, highs


def first_four(firsts: Ints, counts: Ints) -> Ints:
    """Return the (4, n) indices of each list's first four items. A short list repeats its last.

    Nearly every polygon has three or four corners. Reducing over these indices is then faster than
    `reduceat`, which is slow on many short lists.
    """
    items: Ints = np.minimum(_FOUR, counts - 1)
    items += firsts
    return items


def connected_sets(count: int, firsts: Ints, seconds: Ints) -> Ints:
    """Label each of `count` items with its connected component, given the pairs that are linked."""
    labels = np.arange(count, dtype=np.int64)
    while (labels[firsts] != labels[seconds]).any():
        np.minimum.at(labels, labels[firsts], labels[seconds])
        np.minimum.at(labels, labels[seconds], labels[firsts])
        while ((roots := labels[labels]) != labels).any():
            labels = roots
    return np.unique(labels, return_inverse=True)[1].astype(np.int64)


def batches(costs: Ints, budget: int) -> Iterator[slice]:
    """Cut a list into slices that each cost about `budget`, to bound the memory of a step."""
    heads = np.flatnonzero(run_heads(starts_of(costs)[:-1] // budget))
    return (slice(first, last) for first, last in pairwise([*heads.tolist(), len(costs)]))


def are_within(rows: Floats, limit: float) -> Bools:
    """Return a mask of the rows whose values are all within ±`limit`. NaN is not within it."""
    beyond = np.flatnonzero(~(np.abs(rows) <= limit))
    return ~marked(beyond // rows.shape[1], len(rows))


def dot(a: Floats, b: Floats) -> Floats:
    """Take dot products along the last axis."""
    products: Floats = np.einsum("...i,...i->...", a, b)
    return products


def cross(a: Floats, b: Floats) -> Floats:
    """Take cross products along the last axis, without the copies that `np.cross` makes."""
    ax, ay, az = a[..., 0], a[..., 1], a[..., 2]
    bx, by, bz = b[..., 0], b[..., 1], b[..., 2]
    x = ay * bz - az * by
    products = np.empty((*x.shape, 3))
    products[..., 0], products[..., 1], products[..., 2] = x, az * bx - ax * bz, ax * by - ay * bx
    return products


def lengths(vectors: Floats) -> Floats:
    """Return the length of each vector along the last axis."""
    return np.sqrt(dot(vectors, vectors))


def unit(vectors: Floats) -> Floats:
    """Normalize the vectors. A zero vector stays zero."""
    sizes = lengths(vectors)[..., np.newaxis]
    return vectors / np.where(sizes > 0, sizes, 1.0)

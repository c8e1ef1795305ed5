"""Finds the corners and faces that a mesh must not have."""

import numpy as np

from ..arrays import Bools, Ints, lengths, marked, owners_of, pack_pairs, run_heads
from .polygons import Polygons
from .surfaces import Surface

# A face thinner than this has no area worth the name.
MIN_FACE_WIDTH = 1e-7


def have_area(polygons: Polygons) -> Bools:
    lows, highs = polygons.bounds()
    return polygons.areas() > MIN_FACE_WIDTH * lengths(highs - lows)


def have_repeats(surface: Surface) -> Bools:
    """Which faces visit a vertex twice."""
    keys = np.sort(pack_pairs(owners_of(surface.sizes), surface.corners, len(surface.vertices)))
    return marked(keys[~run_heads(keys)] // max(len(surface.vertices), 1), len(surface))


def first_of_doubles(surface: Surface) -> Ints:
    """For each face, the first face that has the very same vertices: usually itself."""
    # A sum of random 64-bit numbers tells sets apart, whatever their order.
    codes = np.random.default_rng(0).integers(2**64, size=len(surface.vertices), dtype=np.uint64)
    sums = np.add.reduceat(codes[surface.corners], surface.starts[:-1])
    _, firsts, labels = np.unique(sums, return_index=True, return_inverse=True)
    return firsts[labels]

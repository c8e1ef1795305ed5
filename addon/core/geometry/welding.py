"""Finds the points that are the same point, give or take a tolerance."""

import numpy as np

from ..arrays import Floats, Ints, pack_pairs

# Coordinates are compared as whole numbers of this share of the tolerance.
STEPS_PER_TOLERANCE = 4


def weld(points: Floats, groups: Ints, tolerance: float) -> tuple[Ints, Ints]:
    """Number the distinct points of (n, 3) `points`. Points of different groups stay apart.

    Returns each point's vertex, and the first point of each vertex. Vertices are numbered in
    the order of their groups.

    The points are sorted along one axis after another, and parted wherever there is a gap.
    Unlike rounding to a grid, this never parts two close points that straddle a grid line.
    """
    if not len(points):
        return groups, groups
    labels = groups
    # From the origin, so that a point's steps do not depend on which others there are.
    steps = np.floor(points.T * (STEPS_PER_TOLERANCE / tolerance)).astype(np.int64, order="C")
    steps -= steps.min(axis=1, keepdims=True)
    stride = int(steps.max()) + 2 * STEPS_PER_TOLERANCE
    # The first axes come again: points that bridged a gap there may since have been parted.
    for axis in (0, 1, 2, 0, 1):
        keys = pack_pairs(labels, steps[axis], stride)
        order = np.argsort(keys)
        ordered = keys[order]
        labels = np.zeros(len(points), dtype=np.int64)
        labels[order[1:]] = np.cumsum(ordered[1:] - ordered[:-1] > STEPS_PER_TOLERANCE)
    firsts = np.empty(int(labels.max()) + 1, dtype=np.int64)
    firsts[labels[::-1]] = np.arange(len(points))[::-1]
    return labels, firsts

"""The loose parts of a mesh of triangles, and which of them are cavities in others."""

import numpy as np

from ..arrays import Floats, Ints, connected_sets, dot, lengths
from .surfaces import edge_keys

# A shell is taken to be inside another if this many of its corners are.
_TRIED_CORNERS = 16


def signed_volume(corners: Floats) -> float:
    """Of (n, 3, 3) triangles that close. It is negative if they face inward."""
    return float(np.linalg.det(corners - corners[0, 0]).sum() / 6)


def loose_parts(triangles: Ints, count: int) -> list[Ints]:
    """The rows of each. An edge joins two triangles if only they have it, so parts may touch."""
    keys = edge_keys(triangles.ravel(), np.roll(triangles, -1, axis=1).ravel(), count)
    order = np.argsort(keys, kind="stable")
    _, firsts, counts = np.unique(keys[order], return_index=True, return_counts=True)
    pairs = order[firsts[counts == 2, np.newaxis] + np.arange(2)] // 3
    parts = connected_sets(len(triangles), pairs[:, 0], pairs[:, 1])
    return [np.flatnonzero(parts == part) for part in np.unique(parts).tolist()]


def with_cavities(corners: Floats, shells: list[Ints]) -> list[Ints]:
    """Joins each closed shell to the nearest round it, if that faces the other way."""
    volumes = np.array([signed_volume(corners[rows]) for rows in shells])
    if (volumes > 0).all() or (volumes < 0).all():
        return shells
    order = np.argsort(np.abs(volumes))
    lows = np.array([corners[rows].min(axis=(0, 1)) for rows in shells])
    highs = np.array([corners[rows].max(axis=(0, 1)) for rows in shells])
    outers = np.arange(len(shells))
    for rank, inner in enumerate(order.tolist()):
        points, larger = corners[shells[inner], 0], order[rank + 1 :]
        points = points[:: -(-len(points) // _TRIED_CORNERS)]
        larger = larger[((lows[larger] < lows[inner]) & (highs[larger] > highs[inner])).all(axis=1)]
        outer = next((each for each in larger if _encloses(corners[shells[each]], points)), inner)
        outers[inner] = outer if volumes[outer] * volumes[inner] < 0 else inner
    solids = connected_sets(len(shells), np.arange(len(shells)), outers)
    return [
        np.concatenate([shells[each] for each in np.flatnonzero(solids == solid)])
        for solid in np.unique(solids).tolist()
    ]


def _encloses(corners: Floats, points: Floats) -> bool:
    """By winding numbers: the triangles' solid angles add up to a sphere, or to nothing."""
    spokes = corners - points[:, np.newaxis, np.newaxis]
    sizes = lengths(spokes)
    opposite = dot(np.roll(spokes, 1, axis=2), np.roll(spokes, 2, axis=2))
    halves = np.arctan2(np.linalg.det(spokes), sizes.prod(axis=2) + (sizes * opposite).sum(axis=2))
    return bool((np.abs(halves.sum(axis=1)) > np.pi).all())

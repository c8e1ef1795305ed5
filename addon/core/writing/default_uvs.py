"""Recognises the UVs that Blender gives to a new cube, cylinder or other primitive.

Those are no choice of the user's, so such faces are written with the game's own projection.
"""

from collections.abc import Sequence

import numpy as np

from ..arrays import Bools, Floats, Ints, run_bounds
from ..geometry.polygons import Polygons

# Points of each primitive's UV layout that an unwrap is unlikely to have, and that modelling keeps.
_CUBE = [
    *((u, v) for u in (0.375, 0.625) for v in (0, 0.25, 0.5, 0.75, 1)),
    *((u, v) for u in (0.125, 0.875) for v in (0.5, 0.75)),
]
_CYLINDER_OR_CONE = [(0.25, 0.49), (0.75, 0.49)]
_ICO_SPHERE = [(2 / 11, 0), (1 / 11, 0.157461), (2 / 11, 0.314921), (1 / 11, 0.472382)]
# The lower left corners of the squares that a cube's sides have, each a quarter wide.
_CUBE_SIDES = [(0.375, 0), (0.375, 0.25), (0.375, 0.5), (0.375, 0.75), (0.125, 0.5), (0.625, 0.5)]
_CAP_CENTRES, _CAP_RADIUS = [(0.25, 0.25), (0.75, 0.25)], 0.24
# The area that a plane, a grid, a UV sphere or a torus covers. Extruding a plane doubles it.
_SQUARE_AREAS = (0.74, 2.001)
_NOISE = 2e-5


def default_faces(uvs: Floats, starts: Ints) -> Bools:
    """Find the faces that still have a primitive's UVs. `uvs` has a row for each corner."""
    if not len(uvs):
        return np.zeros(0, np.bool_)
    lows, highs = run_bounds(uvs, starts)

    def has(points: Sequence[tuple[float, float]]) -> bool:
        found = sum((np.abs(uvs - each) < _NOISE).all(axis=1).any() for each in points)
        return bool(found > 0.7 * len(points))

    def within(low: Sequence[float], size: float | tuple[float, float]) -> Bools:
        is_inside = (lows > np.subtract(low, _NOISE)) & (highs < np.add(low, size) + _NOISE)
        return np.asarray(is_inside.all(axis=1))

    is_cylinder_side = within((0, 0.5), (1, 0.5))
    found = np.zeros(len(lows), np.bool_)
    if has(_CUBE):
        # A Boolean may have added a cylinder's narrow sides, as in an arch.
        found |= is_cylinder_side & (highs[:, 0] - lows[:, 0] < 0.125 + _NOISE)
        found |= np.any([within(each, 0.25) for each in _CUBE_SIDES], axis=0)
    if has(_CYLINDER_OR_CONE):
        in_cap = (
            np.min([np.hypot(*(uvs - each).T) for each in _CAP_CENTRES], 0) < _CAP_RADIUS + _NOISE
        )
        found |= is_cylinder_side | np.logical_and.reduceat(in_cap, starts[:-1])
    if has(_ICO_SPHERE):
        found |= within((0, 0), (1, 0.48))
    if found.any():
        return found
    area = Polygons(np.pad(uvs, [(0, 0), (0, 1)]), starts).areas().sum()
    bounds = np.array([lows.min(axis=0), highs.max(axis=0) - 1])
    return found | bool(
        np.abs(bounds).max() < _NOISE and _SQUARE_AREAS[0] < area < _SQUARE_AREAS[1]
    )

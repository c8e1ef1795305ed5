"""Moves lights out of walls, and drops those outside the level, as the compilers do."""

from collections.abc import Sequence

import numpy as np

from ...arrays import Bools, Floats
from ...games.lights import LightKind
from ...geometry.rotations import spiral, transform
from .lights import LevelLight
from .shadows import ShadowCasters

# The moves that are tried in turn to get a light out of a wall.
_NUDGES = np.vstack([np.zeros(3), np.kron(np.eye(3), [[-2.0], [2.0]])])
_ALL_ROUND = spiral(1 - (np.arange(32) + 0.5) / 16)
_MAX_INSIDES = 64
_OUTSIDE = 0.1  # A point that sees the void in more than this fraction of directions is outside.


def out_of_walls(lights: Sequence[LevelLight], casters: ShadowCasters) -> tuple[LevelLight, ...]:
    """Nudge each point or spot that is on a wall, or just inside one."""
    rows = [i for i, e in enumerate(lights) if e.light.kind in (LightKind.POINT, LightKind.SPOT)]
    origins, moved = np.reshape([lights[i].matrix[:3, 3] for i in rows], (-1, 3)), list(lights)
    stuck = np.flatnonzero(_are_on_walls(origins, casters))
    tried = (origins[stuck, np.newaxis] + _NUDGES).reshape(-1, 3)
    is_free = ~_are_on_walls(tried, casters).reshape(-1, len(_NUDGES))
    for row, nudge in zip(stuck.tolist(), _NUDGES[is_free.argmax(axis=1)], strict=True):
        light = lights[rows[row]]
        moved[rows[row]] = light._replace(matrix=transform(None, nudge) @ light.matrix)
    return tuple(moved)


def _are_on_walls(points: Floats, casters: ShadowCasters) -> Bools:
    """A point on a wall counts as in it, so this tests a hair to either side."""
    return casters.are_in_walls(points - 0.05) | casters.are_in_walls(points + 0.05)


def inside_level(
    lights: Sequence[LevelLight], insides: Floats, casters: ShadowCasters
) -> tuple[LevelLight, ...]:
    """Drop the lights of a sealed level's outer faces, since a compiler removes those faces.

    The level counts as sealed if none of the points `insides` sees the void.
    """
    rows = np.flatnonzero([each.is_surface for each in lights])
    insides = insides[:: len(insides) // _MAX_INSIDES + 1]
    if not (len(rows) and len(insides)) or casters.open_fractions(insides, _ALL_ROUND).any():
        return tuple(lights)
    origins = np.array([lights[row].matrix[:3, 3] for row in rows.tolist()])
    outside = set(rows[casters.open_fractions(origins, _ALL_ROUND) > _OUTSIDE].tolist())
    return tuple(each for index, each in enumerate(lights) if index not in outside)

"""Moves lights out of walls, and drops those outside the level, as the compilers do."""

from collections.abc import Sequence

import numpy as np

from ...arrays import Floats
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
    tried = np.reshape([lights[i].matrix[:3, 3] for i in rows], (-1, 1, 3)) + _NUDGES
    # A point on a wall counts as in it, so test a hair to either side.
    is_free = ~np.logical_or(
        *(casters.are_in_walls(tried.reshape(-1, 3) + e) for e in (-0.05, 0.05))
    )
    moved = list(lights)
    for index, nudge in zip(rows, is_free.reshape(-1, len(_NUDGES)).argmax(axis=1), strict=True):
        if nudge:
            moved[index] = lights[index]._replace(
                matrix=transform(None, _NUDGES[nudge]) @ lights[index].matrix
            )
    return tuple(moved)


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

"""Finds the boxes that a level's fogs fill. A liquid may have a fog under its surface too."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, connected_sets
from ..formats.shaders.records import Fog
from ..geometry.polygons import merge_bounds
from ..materials.surface_types import SurfaceType
from .brushes.hulls import BrushHulls

# Every material tests each box at each pixel, so only this many of the largest are kept.
MAX_FOGS = 32
# A wall is in a fog, and two fogs touch, if they are no further apart than this, in map units.
FOG_MARGIN = 1.0


class FogBox(NamedTuple):
    """A fog brush. As in the game, only its bounding box counts."""

    fog: Fog
    is_liquid: bool
    bounds: Floats  # (2, 3) the low and the high corner.
    # The bounds of this brush and all that touch it with the same fog. Sight passes through those.
    body: Floats


def fog_boxes(
    hulls: BrushHulls, faces: Ints, face_types: Ints, types: Sequence[SurfaceType]
) -> tuple[FogBox, ...]:
    """List the brushes that have a fog on one of `faces`, whose surface types are `face_types`."""
    is_fog = np.array([bool(each.texture.shader.fog) for each in types], np.bool_)[face_types]
    brushes, firsts = np.unique(hulls.brushes[faces[is_fog]], return_index=True)
    if not len(brushes):
        return ()
    volumes = (hulls.highs - hulls.lows)[brushes].prod(axis=1)
    kept = np.argsort(-volumes, kind="stable")[:MAX_FOGS]
    lows, highs = hulls.lows[brushes[kept]], hulls.highs[brushes[kept]]
    shaders = [types[index].texture.shader for index in face_types[is_fog][firsts[kept]]]
    own, are_liquid = [e.fog for e in shaders if e.fog], [not e.is_volume for e in shaders]
    reaches = (lows[:, np.newaxis] <= highs + FOG_MARGIN).all(axis=2)
    are_joined = reaches & reaches.T & np.array([[a == b for b in own] for a in own])
    bodies = connected_sets(len(own), *np.nonzero(are_joined))
    body_bounds = np.stack(merge_bounds(lows, highs, bodies, len(own)), axis=1)[bodies]
    return tuple(map(FogBox, own, are_liquid, np.stack([lows, highs], axis=1), body_bounds))

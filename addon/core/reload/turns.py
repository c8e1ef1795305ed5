"""Finds how a brush was turned, from the faces that it had and the planes that it has."""

import numpy as np

from ..arrays import Floats, cross, unit
from ..geometry.planes import Planes

# Editors round a turned brush's corners, by up to about this many map units.
_ROUNDING = 1.0
_SAME_COSINE = 0.02
# Every pair of sides is tried, so a brush with more is left out.
_MAX_SIDES = 64


def find_turn(triangles: Floats, normals: Floats, planes: Planes) -> Floats | None:
    """The least (3, 3) rotation that lays the triangles on the planes, or None if none does.

    Both are about the brush's middle. `normals` has a row for each triangle.
    """
    other = np.abs(normals @ normals[0]).argmin()
    cosine = float(normals[0] @ normals[other])
    if abs(cosine) > 1 - _SAME_COSINE or len(planes) > _MAX_SIDES:
        return None
    firsts, seconds = np.nonzero(np.abs(planes.normals @ planes.normals.T - cosine) < _SAME_COSINE)
    turns = (
        _frames(planes.normals[firsts], planes.normals[seconds])
        @ _frames(normals[0], normals[other]).T
    )
    for turn in sorted(turns, key=lambda each: -round(np.trace(each), 3)):
        distances = triangles @ turn.T @ planes.normals.T - planes.distances
        is_on_a_plane = (np.abs(distances).max(axis=1) < _ROUNDING).any(axis=1)
        if is_on_a_plane.all() and distances.max() < _ROUNDING:
            return np.asarray(turn)
    return None


def _frames(firsts: Floats, seconds: Floats) -> Floats:
    """Orthonormal columns: the first direction, one square to both, and the third."""
    across = unit(cross(firsts, seconds))
    return np.stack([firsts, across, cross(firsts, across)], axis=-1)

"""The numbers of a side's texture projection, for the UVs that it is to have.

This is the inverse of `level/brushes/uvs.py`. A *mapping* is a (2, 4) matrix from (x, y, z, 1) to
Blender's (u, v).
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, cross, lengths, unit
from ..formats.map.records import FaceFormat
from ..formats.map.sides import DEFAULT_OFFSETS
from ..formats.map.writing import shortest
from ..level.brushes.uvs import QUARK_TEXELS, primitive_axes, standard_axes

# In tiles. UVs that differ by less are the same.
SAME_UV = 1e-3
# What the noise in Blender's numbers makes of a factor, as a share, and of a shift, in tiles.
_FACTOR_NOISE, _SHIFT_NOISE = 2e-6, 2e-5


class Face(NamedTuple):
    """In the space in which the file's projections are evaluated."""

    corners: Floats
    normal: Floats
    size: tuple[int, int]  # Of its texture.


def fit_mapping(points: Floats, uvs: Floats) -> tuple[Floats | None, bool]:
    """For points on one plane: the nearest, if the UVs have an area, and whether it is exact."""
    centre, middle = points.mean(axis=0), uvs.mean(axis=0)
    slopes = np.linalg.lstsq(points - centre, uvs - middle, rcond=1e-4)[0].T
    mapping = np.column_stack([slopes, middle - slopes @ centre])
    if not lengths(cross(*slopes)) > 1e-12:
        return None, False
    return mapping, bool(np.abs(uvs_at(mapping, points) - uvs).max() <= SAME_UV)


def uvs_at(mapping: Floats, points: Floats) -> Floats:
    return np.asarray(points @ mapping[:, :3].T + mapping[:, 3])


def usual_mapping(face: Face, lead: float) -> Floats:
    """A texel to a unit, as an editor gives a new face."""
    axes = standard_axes(face.normal[np.newaxis], lead)[0] / np.c_[[face.size[0], -face.size[1]]]
    return np.column_stack([axes, [0.0, 1.0]])


def projection_numbers(
    face_format: FaceFormat, mapping: Floats, face: Face, lead: float, old: Sequence[float] = ()
) -> tuple[list[float], bool]:
    """And whether they are exact. They stay as near to the `old` ones as they can."""
    in_tiles = face_format in (FaceFormat.BRUSH_DEF, FaceFormat.BRUSH_DEF3)
    size = np.ones(2) if in_tiles else np.array(face.size, dtype=np.float64)
    wanted, centre = _in_texels(mapping, size), face.corners.mean(axis=0)
    if in_tiles:
        basis = primitive_axes(face.normal[np.newaxis])[0]
        factors = np.array([_tidy(row) for row in wanted[:, :3] @ basis.T])
        axes = factors @ basis
    elif face_format is FaceFormat.VALVE:
        factors, scales = _valve(wanted[:, :3], old)
        axes = factors / scales[:, np.newaxis]
    else:
        angle, scales, axes = _standard(wanted[:, :3], face.normal, lead, old)
    gaps = zip(uvs_at(wanted, centre) - axes @ centre, size, strict=True)
    u, v = (shortest(float(gap), _SHIFT_NOISE * side) for gap, side in gaps)
    errors = (face.corners @ axes.T + (u, v) - uvs_at(wanted, face.corners)) / size
    if in_tiles:
        found = [*factors[0], u, *factors[1], v]
    elif face_format is FaceFormat.VALVE:
        found = [*factors[0], u, *factors[1], v, old[8] if old else 0.0, *scales]
    else:
        found = [u, v, angle, *scales]
    return found, bool(np.abs(errors).max() <= SAME_UV)


def quark_side(mapping: Floats, face: Face) -> tuple[Floats, FaceFormat, list[float]]:
    """In QuArK's format it is the three points that carry the mapping."""
    wanted = _in_texels(mapping, np.array(face.size, dtype=np.float64))
    rows, height = np.vstack([wanted[:, :3], face.normal]), face.normal @ face.corners[0]
    places = np.array([[0, 0], [QUARK_TEXELS, 0], [0, -QUARK_TEXELS]]) - wanted[:, 3]
    points = np.linalg.solve(rows, np.column_stack([places, np.full(3, height)]).T).T.round(8)
    if cross(points[0] - points[1], points[2] - points[1]) @ face.normal > 0:
        return points, FaceFormat.QUARK_TX2, DEFAULT_OFFSETS
    return points[[0, 2, 1]], FaceFormat.QUARK_TX1, DEFAULT_OFFSETS


def _in_texels(mapping: Floats, size: Floats) -> Floats:
    return np.asarray((mapping - [[0, 0, 0, 0], [0, 0, 0, 1]]) * np.c_[size * (1, -1)])


def _tidy(vector: Floats) -> list[float]:
    return [shortest(float(each), _FACTOR_NOISE * float(lengths(vector))) for each in vector]


def _valve(axes: Floats, old: Sequence[float]) -> tuple[Floats, Floats]:
    scales = np.array([_tidy(1 / lengths(axis)[np.newaxis])[0] for axis in axes])
    for row in range(2) if old else ():
        length, scale = float(lengths(np.array(old[4 * row :][:3]))), old[9 + row]
        is_same = math.isclose(abs(scale), length * scales[row], rel_tol=1e-5)
        scales[row] = scale if is_same and scale else math.copysign(scales[row], scale)
    return np.array([_tidy(axis) for axis in axes * scales[:, np.newaxis]]), scales


def _standard(
    axes: Floats, normal: Floats, lead: float, old: Sequence[float]
) -> tuple[float, Floats, Floats]:
    """It can turn and scale a texture in the plane of two axes, but not shear it."""
    basis = standard_axes(normal[np.newaxis], lead)[0]
    across = cross(*basis)
    flat = (axes - np.outer(axes @ across / (normal @ across), normal)) @ basis.T
    first, second = unit(flat)
    second = np.array([second[1], -second[0]])
    cos, sin = first + math.copysign(1, first @ second) * second
    angle, before = math.degrees(math.atan2(-sin, cos)), old[2] if old else 0.0
    # Half a turn with both scales negated is the same.
    angle = shortest(before + (angle - before + 90) % 180 - 90, 1e-4)
    cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    turn = np.array([[cos, -sin], [sin, cos]])
    scales = np.array([_tidy(np.array([1 / each]))[0] for each in (flat * turn).sum(axis=1)])
    return angle, scales, turn @ basis / scales[:, np.newaxis]

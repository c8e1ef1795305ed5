"""Converts between faces' UVs and a level editor's numbers: offset, scale and rotation.

The numbers are those of Quake's projection along the nearest axis, whatever the map's format.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, cross, owners_of
from ..geometry.polygons import Polygons
from ..level.brushes.uvs import standard_axes
from ..writing.side_numbers import fit_mapping

_MIN_SCALE = 1e-3


class Alignment(NamedTuple):
    offset_x: float = 0.0  # In texels.
    offset_y: float = 0.0
    scale_x: float = 1.0  # In map units for each texel.
    scale_y: float = 1.0
    rotation: float = 0.0  # In degrees.
    # The further rotation of the texture's Y axis, which only Valve 220 and brush primitives have.
    skew: float = 0.0


def flattened(faces: Polygons, axis_epsilon: float) -> Floats:
    """Return each corner's (2,) position along the axes of its face's standard projection."""
    axes = standard_axes(faces.planes().normals, axis_epsilon)[owners_of(faces.sizes)]
    return np.asarray((axes @ faces.corners[..., np.newaxis])[..., 0])


def uvs_of(flat: Floats, alignment: Alignment, sizes: Floats | Sequence[int]) -> Floats:
    """Project `flattened` corners. `sizes` is the texture's size, or one for each corner."""
    texels = flat @ _matrix(alignment).T + alignment[:2]
    return np.asarray(texels / sizes * (1, -1) + (0, 1))


def alignment_of(flat: Floats, uvs: Floats, size: Sequence[int]) -> Alignment | None:
    """Find the numbers that come nearest to a face's UVs, or None if those have no area."""
    texels = (uvs - (0, 1)) * (1, -1) * size
    mapping, _ = fit_mapping(np.pad(flat, [(0, 0), (0, 1)]), texels)
    if mapping is None:
        return None
    first, second = mapping[:, :3]
    scale_x, scale_y = 1 / np.linalg.norm(first), 1 / np.linalg.norm(second)
    # A mirrored texture has one negative scale. Choose the one that needs the smaller rotation.
    if cross(first, second)[2] < 0:
        scale_x, scale_y = (-scale_x, scale_y) if first[0] < 0 else (scale_x, -scale_y)
    first, second = first * scale_x, second * scale_y
    rotation = np.degrees(np.arctan2(-first[1], first[0]))
    skew = (np.degrees(np.arctan2(second[0], second[1])) - rotation + 180) % 360 - 180
    # Round off the noise of Blender's 32-bit UVs, which grows with the distance from the origin.
    found = Alignment._make(
        [0, 0, *np.round([scale_x, scale_y], 4), *np.round([rotation, skew], 2)]
    )
    offsets = (texels - flat @ _matrix(found).T).mean(axis=0).round(2)
    return Alignment._make(float(each) + 0.0 for each in (*offsets, *found[2:]))


def fitted(
    flat: Floats, alignment: Alignment, size: Sequence[int], repeats: Sequence[float]
) -> Alignment:
    """Scale and shift a texture so that it covers the corners `repeats` times. Its angle stays."""
    signs = np.copysign(1, alignment[2:4])
    places = flat @ _matrix(alignment._replace(scale_x=signs[0], scale_y=signs[1])).T
    scales = np.maximum(np.ptp(places, axis=0) / np.multiply(size, repeats), _MIN_SCALE)
    offsets = -places.min(axis=0) / scales % size
    return Alignment._make([*offsets.tolist(), *(scales * signs).tolist(), *alignment[4:]])


def _matrix(alignment: Alignment) -> Floats:
    first, second = np.radians([alignment.rotation, alignment.rotation + alignment.skew])
    scales = np.copysign(np.maximum(np.abs(alignment[2:4]), _MIN_SCALE), alignment[2:4])
    axes = np.array([[np.cos(first), -np.sin(first)], [np.sin(second), np.cos(second)]])
    return np.asarray(axes / scales[:, np.newaxis])

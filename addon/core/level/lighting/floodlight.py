"""q3map2's floodlight, which lights each point by how much open space is in front of it."""

import numpy as np

from ...arrays import Bools, Floats, Ints, cross, lengths, unit
from ...progress import report_progress
from .shadows import ShadowCasters
from .tracer import Blocks

# Angles of the rays from the normal. q3map2 casts 16 rays per angle, but four are enough here.
_TILTS = np.radians([11, 33, 55, 77]).repeat(4)
_AZIMUTHS = np.radians(90 * np.arange(16) + 22.5 * np.array([0, 2, 1, 3]).repeat(4))
_RAYS = np.column_stack(
    [np.sin(_TILTS) * np.cos(_AZIMUTHS), np.sin(_TILTS) * np.sin(_AZIMUTHS), np.cos(_TILTS)]
)
# Openness is measured at the corners of each 4 by 4 block of texels, and interpolated between them.
# If the corners differ by more than this, every texel of the block is measured.
_SMOOTH_SPREAD = 0.3
_BLOCKS_PER_BATCH, _CORNERS = 256, 4
_VIEWPOINTS, _FAR = 16, 1e5


def openness(
    points: Floats, normals: Floats, distance: float, casters: ShadowCasters, is_sky: Bools
) -> Floats:
    """Measure how much open space is in front of each point, from 0 to 1.

    This is the mean fraction of `distance` that rays from the point travel. A ray that hits sky
    counts as 1.
    """
    is_level = np.abs(normals[:, 2:]) > 0.999
    right = unit(cross(normals, np.where(is_level, [0.0, 1.0, 0.0], [0.0, 0.0, 1.0])))
    directions = (_RAYS @ np.stack([right, cross(right, normals), normals], axis=1)).reshape(-1, 3)
    faces, travelled = casters.trace(points.repeat(len(_RAYS), axis=0), directions, distance)
    fractions = np.where(np.append(is_sky, True)[faces], 1.0, travelled / distance)
    means: Floats = fractions.reshape(-1, len(_RAYS)).mean(axis=1)
    return means


def block_openness(
    blocks: Blocks, rows: Ints, distance: float, casters: ShadowCasters, is_sky: Bools
) -> Floats:
    """Return the `openness` at every sample point of the blocks whose indices are in `rows`.

    Where a block's corners are similar, its other points are interpolated from them.
    """
    values = np.empty((len(rows), blocks.points.shape[1]))

    def measure(points: Floats, normals: Floats) -> Floats:
        found = openness(points.reshape(-1, 3), normals.reshape(-1, 3), distance, casters, is_sky)
        return found.reshape(points.shape[:2])

    for first in range(0, len(rows), _BLOCKS_PER_BATCH):
        part = slice(first, first + _BLOCKS_PER_BATCH)
        points, normals = blocks.points[rows[part]], blocks.normals[rows[part]]
        corners = measure(points[:, :_CORNERS], normals[:, :_CORNERS])
        gaps = lengths(points[:, :, np.newaxis] - points[:, np.newaxis, :_CORNERS])
        weights = 1 / np.maximum(gaps, 1e-3) ** 2
        blended = (weights * corners[:, np.newaxis]).sum(axis=2) / weights.sum(axis=2)
        rough = np.ptp(corners, axis=1) > _SMOOTH_SPREAD
        blended[rough, _CORNERS:] = measure(points[rough, _CORNERS:], normals[rough, _CORNERS:])
        values[part] = blended
        report_progress(first / len(rows))
    return values


def typical_openness(
    origins: Floats, distance: float, casters: ShadowCasters, is_sky: Bools
) -> float:
    """Estimate the level's mean `openness`, from the walls that a few of the `origins` can see."""
    origins = origins[:: len(origins) // _VIEWPOINTS + 1]
    rays = np.vstack([_RAYS, -_RAYS])
    origins, directions = origins.repeat(len(rays), axis=0), np.tile(rays, (len(origins), 1))
    faces, travelled = casters.trace(origins, directions, _FAR)
    is_wall = ~np.append(is_sky, True)[faces]
    if not is_wall.any():
        return 1.0
    normals = casters.planes.normals[faces[is_wall]]
    points = (origins + directions * travelled[:, np.newaxis])[is_wall] + normals
    return float(openness(points, normals, distance, casters, is_sky).mean())

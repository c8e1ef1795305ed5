"""What a point sees of the hemisphere over it: the sky, and open space for dirt and floodlights."""

import numpy as np

from ...arrays import Bools, Floats, Ints, cross, unit
from ...games.lights import WorldDirt
from .samples import Samples
from .shadows import FAR, ShadowCasters

_SPOKES = 16
# The compilers' rings of rays, as angles from the normal. Dirt's are fractions of `_dirtangle`.
_FLOOD_TILTS, _DIRT_TILTS = np.radians([11, 33, 55, 77]), np.array([1, 3, 5]) / 6
_DOME_TILTS = np.radians([81, 63, 45, 27])
_VIEWPOINTS = 16


def rings(tilts: Floats) -> Floats:
    """Return 16 directions round +Z for each tilt. Each ring is turned a little from the last."""
    ring, spoke = np.divmod(np.arange(len(tilts) * _SPOKES), _SPOKES)
    azimuths = 2 * np.pi * (spoke + ring / len(tilts)) / _SPOKES
    # Stagger the rings, so that the few directions of one texel do not all lean the same way.
    azimuths += 2 * np.pi * ring * 5 / _SPOKES
    across = np.sin(tilts[ring])
    return np.column_stack(
        [across * np.cos(azimuths), across * np.sin(azimuths), np.cos(tilts[ring])]
    )


def rays_from(points: Floats, normals: Floats, directions: Floats) -> tuple[Floats, Floats]:
    """Return the origins and directions of rays, for directions whose +Z is each point's normal."""
    is_level = np.abs(normals[:, 2:]) > 0.999
    right = unit(cross(normals, np.where(is_level, [0.0, 1.0, 0.0], [0.0, 0.0, 1.0])))
    turned = directions @ np.stack([right, cross(right, normals), normals], axis=1)
    return points.repeat(len(directions), axis=0), turned.reshape(-1, 3)


def _free_fractions(
    points: Floats, normals: Floats, directions: Floats, distance: float, casters: ShadowCasters
) -> Floats:
    """Return the fraction of `distance` that each point's rays travel. Sky does not stop them."""
    faces, travelled = casters.trace(*rays_from(points, normals, directions), distance)
    return np.where(casters.is_open[faces], 1.0, travelled / distance).reshape(len(points), -1)


def _openness(
    samples: Samples, tilts: Floats, distance: float, period: int, is_wanted: Bools | None
) -> Floats:
    directions = rings(tilts)

    def measure(rows: Ints, chosen: Ints) -> Floats:
        points, normals = samples.points[rows], samples.facings[rows]
        return _free_fractions(points, normals, directions[chosen], distance, samples.casters)

    return samples.gather(len(directions), period, measure, is_wanted) / len(directions)


def occlusion(samples: Samples, dirt: WorldDirt, is_wanted: Bools) -> Floats:
    """Return each sample's ambient occlusion, from 0 in the open to 1."""
    tilts = np.radians(dirt.angle) * _DIRT_TILTS
    return (1 - _openness(samples, tilts, dirt.depth, 2, is_wanted)).clip(0, 1)


def floodlit(samples: Samples, distance: float, is_wanted: Bools | None = None) -> Floats:
    """Return the fraction of q3map2's floodlight that each sample gets from the space before it."""
    return _openness(samples, _FLOOD_TILTS, distance, 4, is_wanted)


def typical_floodlight(origins: Floats, distance: float, casters: ShadowCasters) -> float:
    """Estimate the mean of `floodlit`, from the walls that a few of the `origins` can see."""
    origins, directions = origins[:: len(origins) // _VIEWPOINTS + 1], rings(_FLOOD_TILTS)[::4]
    rays = np.vstack([directions, -directions])
    origins, outward = origins.repeat(len(rays), axis=0), np.tile(rays, (len(origins), 1))
    faces, travelled = casters.trace(origins, outward, FAR)
    is_wall = ~casters.is_open[faces]
    if not is_wall.any():
        return 1.0
    normals = casters.planes.normals[faces[is_wall]]
    points = (origins + outward * travelled[:, np.newaxis])[is_wall] + normals
    return float(_free_fractions(points, normals, directions, distance, casters).mean())


def sky_light(samples: Samples, axes: Floats, angle_scale: float) -> Floats:
    """Return the fraction of a sky dome's light on each sample. The dome shines along `axes`' +X.

    As in the compilers, the dome is made of rings of suns, and one more sun at its top.
    """
    suns = -np.vstack([rings(_DOME_TILTS), [0, 0, 1]]) @ axes.T[[1, 2, 0]]

    def measure(rows: Ints, chosen: Ints) -> Floats:
        cosines = samples.normals[rows] @ suns[chosen].T
        cosines = np.where(samples.two_sided[rows, np.newaxis], np.abs(cosines), cosines)
        cosines[samples.is_in_air[rows]] = 1
        facing, towards = np.nonzero(cosines > -1e-6)
        rays = samples.points[rows[facing]], suns[chosen[towards]], np.full(len(facing), FAR)
        is_lit = np.zeros(cosines.shape, np.bool_)
        is_lit[facing, towards] = samples.casters.is_open[samples.casters.cast(*rays)]
        fractions: Floats = is_lit * (1 - angle_scale * (1 - cosines))
        return fractions

    return samples.gather(len(suns), 4, measure) / len(suns)

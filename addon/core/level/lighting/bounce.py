"""Bounced light. Each sample casts rays once, and then gathers light from the texels they hit."""

import numpy as np

from ...arrays import Bools, Floats, Ints, dot
from ...games.lights import Bounce
from ...geometry.polygons import Polygons
from ...geometry.rotations import spiral
from ..brushes.atlas import Atlas
from .face_maps import FaceMaps
from .hemispheres import rays_from
from .samples import LIFT, Samples
from .scenery import Surfaces
from .shadows import FAR, CasterMaker, ShadowCasters

_DIRECTIONS, _PERIOD = 64, 4
# The rays round +Z are as dense as the light that a surface takes from each direction.
_RAYS = spiral(np.sqrt(1 - (np.arange(_DIRECTIONS) + 0.5) / _DIRECTIONS))
# The compilers give off a face's mean light. This many texels across are about one of their faces.
_PATCH = 12
# Bouncing stops once a bounce adds less light than this to every texel.
_NEGLIGIBLE = 0.25
# Faces that bounce light are moved this far forward, to be hit before a tool face in their plane.
_REFLECTOR_LIFT = 0.1


class Reflectors:
    """The faces that light bounces off, and the texels that lie on them."""

    def __init__(
        self, surfaces: Surfaces, atlas: Atlas, places: Ints, make_caster: CasterMaker
    ) -> None:
        """`places` are those of the texels in the atlas."""
        rows = np.flatnonzero(surfaces.casts_shadows)
        polygons = surfaces.polygons.take(rows)
        lifts = _REFLECTOR_LIFT * polygons.planes().normals.repeat(polygons.sizes, axis=0)
        polygons = Polygons(polygons.corners + lifts, polygons.starts)
        # The faces after the first `_count` only stop light.
        walls = Polygons.join([polygons, surfaces.walls.take(np.flatnonzero(surfaces.is_unlit))])
        is_sky, self._count = np.zeros(len(walls), np.bool_), len(rows)
        self._casters = ShadowCasters(walls, is_sky, make_caster, surfaces.fences)
        in_atlas = Polygons(atlas.places, surfaces.polygons.starts).take(rows)
        self._maps = FaceMaps(polygons, in_atlas.corners)
        self._texels = np.full(places.max(axis=0) + 1, -1, np.int32)
        self._texels[places[:, 0], places[:, 1]] = np.arange(len(places))

    def seen(self, origins: Floats, directions: Floats) -> tuple[Ints, Floats]:
        """Return the texel that each ray hits from the front, or -1, and how far away it is."""
        faces, distances = self._casters.trace(origins, directions, FAR)
        hits = np.flatnonzero((faces >= 0) & (faces < self._count))
        hits = hits[dot(self._casters.planes.normals[faces[hits]], directions[hits]) < 0]
        points = origins[hits] + directions[hits] * distances[hits, np.newaxis]
        places = (
            self._maps.at(faces[hits], points).round().clip(0, np.subtract(self._texels.shape, 1))
        )
        texels = np.full(len(origins), -1)
        texels[hits] = self._texels[tuple(places.astype(np.int64).T)]
        return texels, distances


class Gatherer:
    """The texels that each sample sees, and how much of each one's light reaches the sample."""

    def __init__(
        self, samples: Samples, reflectors: Reflectors, bounce: Bounce, is_taker: Bools
    ) -> None:
        self._samples = samples
        parts = [(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0, np.float32))]
        for side in (1, -1):
            is_wanted = is_taker & samples.two_sided if side < 0 else is_taker
            for rows, chosen, weight in samples.subsets(_DIRECTIONS, _PERIOD, is_wanted):
                normals = side * samples.facings[rows]
                # The far side's rays start as far behind the face as the samples are in front.
                points = samples.points[rows] + (side - 1) * LIFT * samples.normals[rows]
                texels, distances = reflectors.seen(*rays_from(points, normals, _RAYS[chosen]))
                hits = np.flatnonzero(texels >= 0)
                nearness = np.minimum(distances[hits] / max(bounce.nearest, 1e-3), 1) ** 2
                takers = rows[hits // len(chosen)]
                gains = np.where(samples.two_sided[takers], bounce.liquid_gain, 1) * bounce.gain
                fractions = (gains * weight / _DIRECTIONS * nearness).astype(np.float32)
                parts.append((takers.astype(np.int32), texels[hits].astype(np.int32), fractions))
        self._takers, self._givers, self._fractions = map(np.concatenate, zip(*parts, strict=True))

    def sees(self, is_giver: Bools) -> Bools:
        """Return True for each sample that sees one of the marked texels."""
        return np.bincount(self._takers, is_giver[self._givers], len(self._samples)) > 0

    def gathered(self, given: Floats) -> Floats:
        """Return the light on each sample, when the texels give off the (n, 3) light `given`."""
        sums = [
            np.bincount(
                self._takers, channel.take(self._givers) * self._fractions, len(self._samples)
            )
            for channel in np.ascontiguousarray(given.T)
        ]
        # The first pass adds up the interleaved directions, and the second hides their noise.
        smoothed = self._samples.smoothed(np.column_stack(sums), _PERIOD)
        return self._samples.smoothed(smoothed, _PERIOD)

    def bounced(
        self, direct: Floats, reflectivity: Floats, cleanness: Floats, count: int
    ) -> tuple[Floats, Floats]:
        """Bounce the texels' `direct` light. Returns all that they take, and all that they give.

        `cleanness` is the (n, 1) fraction of each bounce that dirt lets through.
        """
        taken, given, light = np.zeros_like(direct), np.zeros_like(direct), direct.clip(min=0)
        for _ in range(count):
            reflected = self._samples.smoothed(light, _PATCH) * reflectivity
            light = self.gathered(reflected) * cleanness
            taken += light
            given += reflected
            if light.max() < _NEGLIGIBLE:
                break
        return taken, given

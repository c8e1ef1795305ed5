"""Gives a level's light to faces that the level does not have, such as those of an edited mesh.

A face that lies on one chart of the light map takes that chart's texels. Any other face gets a
chart of its own, in rows that are added above the image, and the light is copied there.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ...arrays import Bools, Floats, Ints, lengths, owners_of, ranges, unit
from ...formats.images.image import MAX_IMAGE_SIDE
from ...geometry.polygons import Polygons
from ..compiled_light import clamped, filtered
from ..light_styles import LightMap, image_of
from .face_maps import FaceMaps
from .texels import find_texels, lay_out

# Takes (n, 3) points. Returns each one's nearest lit face, and the nearest point on it.
NearestFinder = Callable[[Floats], tuple[Ints, Floats]]

# A corner is tested this many map units inside its face, since on the edge another face is as near.
_INSET = 0.5
_MAX_ERROR = 0.75  # A face fits a chart if it strays from it by no more than this many texels.
_USUAL_TEXEL = 16.0


class Projection:
    def __init__(
        self, lit: Polygons, uvs: Floats, size: tuple[int, int], nearest: NearestFinder
    ) -> None:
        """`uvs` has the places of the `lit` faces' corners in a light map of this `size`."""
        self._size, self._nearest, places = np.array(size), nearest, uvs * size - 0.5
        self._maps = FaceMaps(lit, places)
        flat = Polygons(np.pad(places, ((0, 0), (0, 1))), lit.starts).areas()
        ratios = lit.areas()[flat > 1] / flat[flat > 1]
        self._texel = max(float(np.median(ratios)) ** 0.5, 1) if len(ratios) else _USUAL_TEXEL

    def uvs(self, faces: Polygons) -> tuple[Floats, Bools]:
        """Put each face on the chart nearest its middle. Also returns whether the face fits."""
        owners, centres = owners_of(faces.sizes), faces.centres()
        sources = self._nearest(centres)[0][owners]
        inward = centres[owners] - faces.corners
        insets = faces.corners + unit(inward) * np.minimum(lengths(inward), _INSET)[:, np.newaxis]
        errors = lengths(self._maps.at(sources, insets) - self._places(insets))
        fits = np.maximum.reduceat(errors, faces.starts[:-1]) <= _MAX_ERROR
        # A face that does not fit would reach other charts, so it gets the light of one point.
        places = np.where(
            fits[owners, np.newaxis],
            self._maps.at(sources, faces.corners),
            self._places(centres)[owners],
        )
        return (places + 0.5) / self._size, fits

    def extended(self, faces: Polygons, light_map: LightMap) -> tuple[Floats, LightMap]:
        """Return the faces' UVs, and the light map with room for those that fit no chart.

        The light map's own texels stay where they are, counted from its origin.
        """
        uvs, fits = self.uvs(faces)
        rows = np.flatnonzero(~fits)
        if not len(rows):
            return uvs, light_map
        misfits, (width, height) = faces.take(rows), self._size.tolist()
        atlas = lay_out(misfits, 0 * rows, np.full(len(rows), -1), self._texel)
        size = max(width, atlas.size[0]), height + atlas.size[1]
        if max(size) > MAX_IMAGE_SIDE:
            return uvs, light_map
        normals = misfits.planes().normals.repeat(misfits.sizes, axis=0)
        texels = find_texels(misfits, normals, atlas)
        places = self._places(texels.points)

        def with_copies(image: NDArray[np.uint8]) -> NDArray[np.uint8]:
            xs, ys = clamped(places, image).round().astype(np.int64).T
            pixels = image[ys, xs]  # A layer's fourth channel is a style's number.
            pixels[:, :3] = filtered(image[..., :3], places).round()
            added = image_of((size[0], atlas.size[1]), texels.places, pixels)
            return np.vstack([np.pad(image, ((0, 0), (0, size[0] - width), (0, 0))), added])

        uvs *= self._size
        uvs[ranges(faces.starts[rows], misfits.sizes)] = np.add(atlas.places, (0.5, height + 0.5))
        layers = tuple(each._replace(pixels=with_copies(each.pixels)) for each in light_map.layers)
        return uvs / size, LightMap(with_copies(light_map.values), layers)

    def _places(self, points: Floats) -> Floats:
        """Return the place in the light map of the lit point that is nearest to each point."""
        return self._maps.at(*self._nearest(points))

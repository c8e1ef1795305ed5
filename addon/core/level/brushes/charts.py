"""Lays each face flat at its true size, ready to be packed into a lightmap."""

import numpy as np

from ...arrays import Floats, cross, dot, lengths, owners_of, successors, unit
from ...geometry.polygons import Polygons


def flatten(polygons: Polygons) -> tuple[Floats, Floats]:
    """The (corners, 2) place of each corner in its face's box, and each box's (width, height).

    A face's longest edge runs along its box, which keeps the box tight and the texels square.
    """
    faces, firsts = owners_of(polygons.sizes), polygons.starts[:-1]
    edges = polygons.corners[successors(polygons.starts)] - polygons.corners
    along = unit(edges[np.lexsort((-lengths(edges), faces))[firsts]])
    axes = np.stack([along, unit(cross(polygons.area_vectors(), along))], axis=1)
    places = dot(axes[faces], polygons.corners[:, np.newaxis])
    places -= np.minimum.reduceat(places, firsts)[faces]
    return places, np.maximum.reduceat(places, firsts)

"""The corners of convex solids, by three-plane intersection.

`intersect_planes` and `is_inside_brush` find the corners; the rest chooses which triples to try.
Solids come in batches of equal side count: (solids, sides, 3) normals, (solids, sides) distances.
"""

from functools import cache
from itertools import combinations

import numpy as np

from ..arrays import Bools, Floats, Ints, cross, dot, owners_of, ranges, successors
from .clipping import PolygonPool, squares_on
from .polygons import Planes, Polygons

# The coordinate limit, beyond what any engine allows. A float32 is still accurate to 1/8 here.
MAX_COORDINATE = float(1 << 20)
# Determinant of three unit normals. Below this, rounding can move their corner far off.
MIN_DETERMINANT = 1e-10
# Up to this many sides, trying every triple is quicker than finding neighbours first.
MAX_SIDES_FOR_ALL_TRIPLES = 16
# About the rounding error of a corner that was clipped from a square of MAX_COORDINATE.
CLIP_TOLERANCE = 1e-8


def intersect_planes(first: Planes, second: Planes, third: Planes) -> tuple[Floats, Bools]:
    """Return the point where each triple of planes n . x = d meets, and a mask of those that do.

    (d1 n2 x n3 + d2 n3 x n1 + d3 n1 x n2) / (n1 . n2 x n3)
    """
    n1, n2, n3 = first.normals, second.normals, third.normals
    d1, d2, d3 = (planes.distances[..., np.newaxis] for planes in (first, second, third))
    n2_x_n3 = cross(n2, n3)
    determinants = dot(n1, n2_x_n3)
    meet = np.abs(determinants) > MIN_DETERMINANT
    points = d1 * n2_x_n3 + d2 * cross(n3, n1) + d3 * cross(n1, n2)
    points /= np.where(meet, determinants, 1.0)[..., np.newaxis]
    return points, meet


def is_inside_brush(points: Floats, normals: Floats, distances: Floats, tolerance: float) -> Bools:
    """Return a mask of each brush's (n, 3) points behind all its planes, within `tolerance`."""
    in_front = normals @ points.swapaxes(-1, -2) - distances[..., np.newaxis]
    inside: Bools = in_front.max(axis=-2) <= tolerance
    return inside


def find_corners(normals: Floats, distances: Floats, tolerance: float) -> tuple[Floats, Ints, Ints]:
    """Find the points where three planes meet, at most `tolerance` outside their solid.

    Returns the (n, 3) points, each point's solid, and its (n, 3) sides. A corner where more than
    three planes meet is listed once for each triple.
    """
    count, size = distances.shape
    if size <= MAX_SIDES_FOR_ALL_TRIPLES:
        triples = np.broadcast_to(_all_triples(size), (count, *_all_triples(size).shape))
    else:
        triples = _neighbouring_triples(normals, distances)
    rows = triples + size * np.arange(count)[:, np.newaxis, np.newaxis]
    first, second, third = (
        Planes(normals.reshape(-1, 3).take(sides, axis=0), distances.take(sides))
        for sides in np.moveaxis(rows, -1, 0)
    )
    points, meet = intersect_planes(first, second, third)
    solids, places = np.nonzero(meet & is_inside_brush(points, normals, distances, tolerance))
    return points[solids, places], solids, triples[solids, places]


def work_per_solid(size: int) -> int:
    """Estimate the memory, in array elements, that `find_corners` needs for `size` sides."""
    triples = len(_all_triples(size)) if size <= MAX_SIDES_FOR_ALL_TRIPLES else 6 * size
    return triples * (size + 24)


def clipped_faces(normals: Floats, distances: Floats) -> tuple[Polygons, Ints]:
    """Build each solid's faces by clipping a huge square on each plane by the other planes.

    Return the faces, and the index of each face's plane: `solid * sides + side`. The work grows
    only with the square of the side count, and an open solid still gets faces.
    """
    size = distances.shape[1]
    planes = Planes(normals.reshape(-1, 3), distances.ravel())
    pool = PolygonPool(squares_on(planes, 4 * MAX_COORDINATE))
    faces = rows = np.arange(len(planes), dtype=np.int64)
    # Shuffle the sides: in file order, each side of a cylinder would cut all the later faces.
    for side in np.random.default_rng(0).permutation(size):
        faces, kept = pool.clip(faces, planes[rows - rows % size + side], CLIP_TOLERANCE)
        rows = rows[kept]
    order = np.argsort(rows)
    return pool.take(faces[order]), rows[order]


@cache
def _all_triples(size: int) -> Ints:
    return np.array(list(combinations(range(size), 3)), dtype=np.int64).reshape(-1, 3)


def _neighbouring_triples(normals: Floats, distances: Floats) -> Ints:
    """List the three sides that meet at each corner of each face, as (solids, n, 3) indices.

    Solids with fewer corners are padded with 0.
    """
    count, size = distances.shape
    faces, rows = clipped_faces(normals, distances)
    solids, sides = np.divmod(rows[owners_of(faces.sizes)], size)
    following = successors(faces.starts)
    edge_counts = np.bincount(solids, minlength=count)
    places = ranges(np.zeros(count, np.int64), edge_counts)
    width = int(edge_counts.max())

    # An edge's neighbour is the other plane that passes closest to its middle.
    middles = np.zeros((count, width, 3))
    middles[solids, places] = (faces.corners + faces.corners[following]) / 2
    signed_distances = middles @ normals.transpose(0, 2, 1) - distances[:, np.newaxis]
    signed_distances[solids, places, sides] = -np.inf
    neighbours = signed_distances.argmax(axis=2)[solids, places]

    triples = np.zeros((count, width, 3), dtype=np.int64)
    triples[solids, places] = np.stack([sides, neighbours, neighbours[following]], axis=1)
    return triples

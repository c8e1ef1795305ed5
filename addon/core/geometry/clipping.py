"""Cuts convex polygons with planes, each polygon with a plane of its own."""

import numpy as np

from ..arrays import Bools, Floats, Ints, dot, owners_of, ranges, starts_of, successors
from .planes import Planes, plane_axes
from .polygons import Polygons


def squares_on(planes: Planes, half_size: float) -> Polygons:
    """A square on each plane, about the point nearest the origin, facing as the plane does."""
    first, second = plane_axes(planes.normals)
    spokes = np.stack([first + second, second - first, -first - second, first - second], axis=1)
    centres = planes.normals * planes.distances[:, np.newaxis]
    return Polygons.uniform(centres[:, np.newaxis] + half_size * spokes)


def distance_ranges(polygons: Polygons, rows: Ints, planes: Planes) -> tuple[Floats, Floats]:
    """The least and the greatest signed distance of polygon `rows[i]` from `planes[i]`."""
    firsts = polygons.starts.take(rows)
    sizes = polygons.starts.take(rows + 1) - firsts
    corners = polygons.corners.take(ranges(firsts, sizes), axis=0)
    reaches = dot(corners, np.repeat(planes.normals, sizes, axis=0))
    firsts = starts_of(sizes)[:-1]
    return (
        np.minimum.reduceat(reaches, firsts) - planes.distances,
        np.maximum.reduceat(reaches, firsts) - planes.distances,
    )


def split(polygons: Polygons, planes: Planes, tolerance: float) -> tuple[Polygons, Polygons]:
    """The front and back parts of polygons that reach more than `tolerance` to both sides.

    A corner within `tolerance` of the plane goes to both parts as it is.
    """
    owners = owners_of(polygons.sizes)
    corners = polygons.corners
    signed_distances = planes[owners].signed_distances(corners)
    following = successors(polygons.starts)
    in_front, behind = signed_distances > tolerance, signed_distances < -tolerance
    crosses = (in_front & behind[following]) | (behind & in_front[following])

    tails = np.flatnonzero(crosses)
    heads = following[tails]
    shares = signed_distances[tails] / (signed_distances[tails] - signed_distances[heads])
    # Each corner, and after it a place for the point where its edge crosses the plane.
    points = np.empty((len(corners), 2, 3))
    points[:, 0] = corners
    points[tails, 1] = corners[tails] + shares[:, np.newaxis] * (corners[heads] - corners[tails])

    def part(kept: Bools) -> Polygons:
        places = np.flatnonzero(np.stack([kept, crosses], axis=1))
        starts = np.searchsorted(places, 2 * polygons.starts).astype(np.int64)
        return Polygons(points.reshape(-1, 3).take(places, axis=0), starts)

    return part(~behind), part(~in_front)


def divide(
    polygons: Polygons, planes: Planes, tolerance: float
) -> tuple[Polygons, Ints, Bools, Bools]:
    """Split those polygons that cross their plane, and leave the others whole.

    Returns the parts, the row that each comes from, which are in front, and which lie on their
    plane. The rest are behind.
    """
    low, high = distance_ranges(polygons, np.arange(len(polygons)), planes)
    in_front, behind = high > tolerance, low < -tolerance
    crossing, whole = np.flatnonzero(in_front & behind), np.flatnonzero(~(in_front & behind))
    fronts, backs = split(polygons.take(crossing), planes[crossing], tolerance)
    yes, no = np.ones(len(crossing), np.bool_), np.zeros(len(crossing), np.bool_)
    return (
        Polygons.join([polygons.take(whole), fronts, backs]),
        np.concatenate([whole, crossing, crossing]),
        np.concatenate([in_front[whole], yes, no]),
        np.concatenate([~(in_front | behind)[whole], no, no]),
    )


def clip(polygons: Polygons, planes: Planes, tolerance: float) -> tuple[Polygons, Ints]:
    """What is not in front of each polygon's plane, and the rows of the polygons that remain."""
    parts, rows, in_front, _ = divide(polygons, planes, tolerance)
    kept = np.flatnonzero(~in_front)
    return parts.take(kept), rows[kept]

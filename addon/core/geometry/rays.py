"""Finds where a ray hits polygons, or passes close by them.

`intersect_ray_plane` and `point_in_polygon` do the core test. Polygons are first projected along
the ray, which makes the ray one point. That works for a polygon in any plane, and two polygons
that share an edge get exactly the same projected edge.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from ..arrays import Bools, Floats, Ints, dot, lengths, owners_of, successors
from .polygons import Polygons

# A ray this near an edge hits it, so that it cannot slip through a rounding gap between faces.
ON_EDGE = 1e-6
# A polygon is edge-on if the cosine between its normal and the ray is below this. The point where
# the ray meets its plane is then lost in rounding.
MIN_FACING = 1e-9

Distances = TypeVar("Distances", float, Floats)


@dataclass(frozen=True, slots=True)
class Ray:
    """A half-line that also hits whatever lies within `radius + spread * distance` of it."""

    origin: Floats  # (3,)
    direction: Floats  # (3,), of length 1.
    radius: float = 0.0
    spread: float = 0.0

    def radius_at(self, distances: Distances) -> Distances:
        return self.radius + self.spread * distances

    def axes(self) -> Floats:
        """Return an orthonormal (3, 3) basis whose last column is the ray's direction."""
        # Plain floats are used because `plane_axes` takes ten times as long for one direction.
        x, y, z = self.direction.tolist()
        sign = math.copysign(1.0, z)
        factor = -1 / (sign + z)
        first = (1 + sign * x * x * factor, sign * x * y * factor, -sign * x)
        second = (x * y * factor, sign + y * y * factor, -y)
        return np.array([first, second, (x, y, z)]).T


def checked_ray(
    origin: Iterable[float], direction: Iterable[float], radius: float = 0.0, spread: float = 0.0
) -> Ray:
    """Make a ray from a script's arguments, or raise `ValueError`."""
    start, heading = tuple(origin), tuple(direction)
    size = math.hypot(*heading)
    if len(start) != 3 or not math.isfinite(sum(start)):
        raise ValueError(f"origin must be three finite numbers, not {start}")
    if len(heading) != 3 or not 0 < size < math.inf:
        raise ValueError(f"direction must be three finite numbers, not all 0, not {heading}")
    if not (0 <= radius < math.inf and 0 <= spread < math.inf):
        raise ValueError(f"radius and spread must be 0 or more, not {radius} and {spread}")
    return Ray(np.array(start, np.float64), np.array(heading, np.float64) / size, radius, spread)


@dataclass(frozen=True, slots=True)
class RayHits:
    """The polygons that a ray goes through or passes within its radius of, in no order."""

    polygons: Ints
    points: Floats  # (n, 3) the hit on each polygon, in the ray's axes and from its origin.


# Any ray, after transforming to the basis that `Ray.axes` returns.
_Z_AXIS = Ray(np.zeros(3), np.array([0.0, 0.0, 1.0]))


def intersect_ray_plane(ray: Ray, normals: Floats, points: Floats) -> tuple[Floats, Bools]:
    """Return the distance along the ray to the plane through each point, and whether it meets it.

    t = n . (point - origin) / (n . direction)
    """
    facing = normals @ ray.direction
    meets = np.abs(facing) > MIN_FACING * lengths(normals)
    return dot(normals, points - ray.origin) / np.where(meets, facing, 1.0), meets


def point_in_polygon(point: Floats, polygons: Polygons) -> Bools:
    """Test a point in X and Y by the even-odd rule, counting edge crossings along +X."""
    heads = polygons.corners - point
    tails = heads.take(successors(polygons.starts), axis=0)
    # A corner exactly level with the point counts as below it, so its crossing is counted once.
    rising = tails[:, 1] > 0
    straddles = (heads[:, 1] > 0) != rising
    # Reversing an edge exactly negates this value, so polygons that share the edge always agree.
    crosses = heads[:, 0] * tails[:, 1] - tails[:, 0] * heads[:, 1]
    crossings = straddles & np.where(rising, crosses > 0, crosses < 0)
    odd: Bools = np.logical_xor.reduceat(crossings, polygons.starts[:-1])
    return odd


def polygons_near(ray: Ray, projected: Polygons) -> Ints:
    """Return the polygons whose boxes the ray touches, as a quick filter before `hit_polygons`."""
    lows, highs = projected.bounds()
    outside = np.maximum(lows, -highs)
    misses, depths = np.maximum(outside[:, 0], outside[:, 1]), highs[:, 2]
    return ((misses <= ray.radius_at(depths) + ON_EDGE) & (depths >= 0)).nonzero()[0]


def hit_polygons(ray: Ray, projected: Polygons) -> RayHits:
    """Cast `ray` at polygons whose corners are `(corner - ray.origin) @ ray.axes()`.

    Polygons may be concave, may join their holes by a slit, and are hit from both sides. A polygon
    with two corners is a line.
    """
    edges = projected.corners.take(successors(projected.starts), axis=0) - projected.corners
    depths = _depths(projected, point_in_polygon(_Z_AXIS.origin, projected).nonzero()[0].tolist())
    if not (ray.radius or ray.spread or _touches_an_edge(projected.corners, edges)):
        ahead = {row: (0.0, 0.0, depth) for row, depth in depths.items() if depth >= 0}
        return RayHits(np.array([*ahead], np.int64), np.array([*ahead.values()]).reshape(-1, 3))

    points = _nearest_on_outlines(projected, edges)
    for row, depth in depths.items():
        points[row] = 0.0, 0.0, depth
    gaps, distances = np.hypot(points[:, 0], points[:, 1]), points[:, 2]
    (reached,) = ((gaps <= ray.radius_at(distances) + ON_EDGE) & (distances >= 0)).nonzero()
    return RayHits(reached, points.take(reached, axis=0))


def _depths(projected: Polygons, rows: list[int]) -> dict[int, float]:
    """Find the depth at which the ray meets each polygon in `rows`.

    There are few such polygons, so they are measured in plain Python rather than NumPy.
    """
    if not rows:
        return {}
    starts = projected.starts
    measures = [
        _plane_and_depths(projected.corners[starts[row] : starts[row + 1]].tolist()) for row in rows
    ]
    planes = np.array(measures)
    depths, meets = intersect_ray_plane(_Z_AXIS, planes[:, :3], planes[:, 3:6])
    found = zip(rows, depths.tolist(), meets.tolist(), measures, strict=True)
    # Clamp the depth, so that a polygon that is not quite flat is not hit outside its own box.
    return {row: min(max(z, low), high) for row, z, is_met, (*_, low, high) in found if is_met}


def _plane_and_depths(ring: list[list[float]]) -> tuple[float, ...]:
    """Return a polygon's normal by Newell's method, its centre, and its least and greatest Z."""
    nx = ny = nz = 0.0
    for (ax, ay, az), (bx, by, bz) in zip(ring, ring[1:] + ring[:1], strict=True):
        nx += (ay - by) * (az + bz - 2 * ring[0][2])
        ny += (az - bz) * (ax + bx)
        nz += (ax - bx) * (ay + by)
    xs, ys, zs = zip(*ring, strict=True)
    size = len(ring)
    return nx, ny, nz, sum(xs) / size, sum(ys) / size, sum(zs) / size, min(zs), max(zs)


def _touches_an_edge(heads: Floats, edges: Floats) -> bool:
    """Tell whether the ray passes within `ON_EDGE` of the infinite line through any edge."""
    x, y = edges[:, 0], edges[:, 1]
    crosses = heads[:, 0] * y - heads[:, 1] * x
    return bool(np.count_nonzero(np.abs(crosses) <= ON_EDGE * np.hypot(x, y)))


def _nearest_on_outlines(projected: Polygons, edges: Floats) -> Floats:
    """Return each outline's point nearest the ray. Ties go to the point with the least depth."""
    heads = projected.corners
    points = heads + nearest_fractions(heads[:, :2], edges[:, :2])[:, np.newaxis] * edges
    gaps = np.floor(np.hypot(points[:, 0], points[:, 1]) / ON_EDGE)
    order = np.lexsort((points[:, 2], gaps, owners_of(projected.sizes)))
    return points.take(order[projected.starts[:-1]], axis=0)


def nearest_fractions(heads: Floats, edges: Floats) -> Floats:
    """Return the fraction along each edge, from 0 to 1, at which it is nearest the origin."""
    squares = dot(edges, edges)
    fractions = -dot(heads, edges) / np.where(squares > 0, squares, 1.0)
    return np.minimum(np.maximum(fractions, 0.0), 1.0)

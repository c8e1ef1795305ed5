"""Where a ray meets polygons, or passes close by them.

`intersect_ray_plane` and `point_in_polygon` are the whole idea. Polygons are tested as they look
along the ray, where the ray is one point. That holds for a polygon in any plane, and two polygons
that share an edge see exactly the same edge.
"""

import math
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from ..arrays import (
    Bools,
    Floats,
    Ints,
    dot,
    lengths,
    owners_of,
    successors,
)
from .polygons import Polygons

# A ray this near an edge is on it. It closes seams whose two sides were rounded apart.
ON_EDGE = 1e-6
# A polygon whose normal is more nearly square to the ray than this is seen edge-on: the ray's
# point on its plane is lost in rounding.
MIN_FACING = 1e-9

Distances = TypeVar("Distances", float, Floats)


@dataclass(frozen=True, slots=True)
class Ray:
    """A half-line, which also reaches `radius + spread * distance` to every side."""

    origin: Floats  # (3,)
    direction: Floats  # (3,), of length 1.
    radius: float = 0.0
    spread: float = 0.0

    def reach(self, distances: Distances) -> Distances:
        return self.radius + self.spread * distances

    def axes(self) -> Floats:
        """(3, 3) columns: two directions across the ray, and then its own."""
        # In plain numbers: for one direction, `plane_axes` takes ten times as long.
        x, y, z = self.direction.tolist()
        sign = math.copysign(1.0, z)
        bend = -1 / (sign + z)
        first = (1 + sign * x * x * bend, sign * x * y * bend, -sign * x)
        second = (x * y * bend, sign + y * y * bend, -y)
        return np.array([first, second, (x, y, z)]).T


@dataclass(frozen=True, slots=True)
class RayHits:
    """The polygons that a ray goes through or reaches, in no order."""

    polygons: Ints
    points: Floats  # (n, 3), on each polygon, in the ray's axes and from its origin.


# Any ray, in its own axes.
_Z_AXIS = Ray(np.zeros(3), np.array([0.0, 0.0, 1.0]))


def intersect_ray_plane(ray: Ray, normals: Floats, points: Floats) -> tuple[Floats, Bools]:
    """How far along the ray it meets the plane through each point, and whether it does.

    t = n . (point - origin) / (n . direction)
    """
    facing = normals @ ray.direction
    meets = np.abs(facing) > MIN_FACING * lengths(normals)
    return dot(normals, points - ray.origin) / np.where(meets, facing, 1.0), meets


def point_in_polygon(point: Floats, polygons: Polygons) -> Bools:
    """Even-odd, in x and y: whether a half-line along +x crosses an odd number of edges."""
    heads = polygons.corners - point
    tails = heads.take(successors(polygons.starts), axis=0)
    # A corner on the half-line counts as below it, and so belongs to one of its edges only.
    rising = tails[:, 1] > 0
    straddles = (heads[:, 1] > 0) != rising
    # An edge taken backwards gives exactly the negative, so neighbours never disagree.
    turns = heads[:, 0] * tails[:, 1] - tails[:, 0] * heads[:, 1]
    crossings = straddles & np.where(rising, turns > 0, turns < 0)
    odd: Bools = np.logical_xor.reduceat(crossings, polygons.starts[:-1])
    return odd


def polygons_near(ray: Ray, seen: Polygons) -> Ints:
    """Those whose boxes `ray` reaches: a quick way to spare `hit_polygons` the others."""
    lows, highs = seen.bounds()
    outside = np.maximum(lows, -highs)
    misses, depths = np.maximum(outside[:, 0], outside[:, 1]), highs[:, 2]
    return ((misses <= ray.reach(depths) + ON_EDGE) & (depths >= 0)).nonzero()[0]


def hit_polygons(ray: Ray, seen: Polygons) -> RayHits:
    """Cast `ray` at polygons whose corners are `(corner - ray.origin) @ ray.axes()`.

    They may be concave, may reach their holes by a slit, and are hit from both sides. One of
    two corners is a line.
    """
    edges = seen.corners.take(successors(seen.starts), axis=0) - seen.corners
    depths = _depths(seen, point_in_polygon(_Z_AXIS.origin, seen).nonzero()[0].tolist())
    if not (ray.radius or ray.spread or _touches_an_edge(seen.corners, edges)):
        ahead = {row: (0.0, 0.0, depth) for row, depth in depths.items() if depth >= 0}
        return RayHits(np.array([*ahead], np.int64), np.array([*ahead.values()]).reshape(-1, 3))

    points = _nearest_on_outlines(seen, edges)
    for row, depth in depths.items():
        points[row] = 0.0, 0.0, depth
    gaps, distances = np.hypot(points[:, 0], points[:, 1]), points[:, 2]
    (reached,) = ((gaps <= ray.reach(distances) + ON_EDGE) & (distances >= 0)).nonzero()
    return RayHits(reached, points.take(reached, axis=0))


def _depths(seen: Polygons, rows: list[int]) -> dict[int, float]:
    """Where the ray meets the planes of some polygons: so few, that they are measured singly."""
    if not rows:
        return {}
    starts = seen.starts
    measures = [_measures(seen.corners[starts[row] : starts[row + 1]].tolist()) for row in rows]
    planes = np.array(measures)
    depths, meets = intersect_ray_plane(_Z_AXIS, planes[:, :3], planes[:, 3:6])
    found = zip(rows, depths.tolist(), meets.tolist(), measures, strict=True)
    # A polygon that is not quite flat must not be hit outside itself.
    return {row: min(max(z, low), high) for row, z, is_met, (*_, low, high) in found if is_met}


def _measures(ring: list[list[float]]) -> tuple[float, ...]:
    """A polygon's normal by Newell's method, its centre, and its least and greatest z."""
    nx = ny = nz = 0.0
    for (ax, ay, az), (bx, by, bz) in zip(ring, ring[1:] + ring[:1], strict=True):
        nx += (ay - by) * (az + bz - 2 * ring[0][2])
        ny += (az - bz) * (ax + bx)
        nz += (ax - bx) * (ay + by)
    xs, ys, zs = zip(*ring, strict=True)
    return (
        nx,
        ny,
        nz,
        sum(xs) / len(ring),
        sum(ys) / len(ring),
        sum(zs) / len(ring),
        min(zs),
        max(zs),
    )


def _touches_an_edge(heads: Floats, edges: Floats) -> bool:
    """Whether the ray passes within `ON_EDGE` of the whole line through any edge."""
    x, y = edges[:, 0], edges[:, 1]
    turns = heads[:, 0] * y - heads[:, 1] * x
    return bool(np.count_nonzero(np.abs(turns) <= ON_EDGE * np.hypot(x, y)))


def _nearest_on_outlines(seen: Polygons, edges: Floats) -> Floats:
    """The point of each outline that is nearest the ray; of equals, the first along it."""
    heads = seen.corners
    points = heads + nearest_shares(heads[:, :2], edges[:, :2])[:, np.newaxis] * edges
    gaps = np.floor(np.hypot(points[:, 0], points[:, 1]) / ON_EDGE)
    order = np.lexsort((points[:, 2], gaps, owners_of(seen.sizes)))
    return points.take(order[seen.starts[:-1]], axis=0)


def nearest_shares(heads: Floats, edges: Floats) -> Floats:
    """How far along each edge, from 0 to 1, it comes nearest to the origin."""
    squares = dot(edges, edges)
    shares = -dot(heads, edges) / np.where(squares > 0, squares, 1.0)
    return np.minimum(np.maximum(shares, 0.0), 1.0)

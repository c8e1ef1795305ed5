"""Finds where a ray hits polygons, or passes close by them.

`intersect_ray_plane` and `point_in_polygon` do the core test. Polygons are first projected along
the ray, which makes the ray one point. That works for a polygon in any plane, and two polygons
that share an edge get exactly the same projected edge. A projected ray starts at 0 and runs
along +Z.

A ray goes through few polygons, so `hit_polygon` works on plain numbers, which are much faster than
small arrays. A wide ray can pass close to thousands, so `near_misses` works on arrays.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from ..arrays import Floats, Ints, dot, owners_of, successors
from .polygons import Polygons

# A ray this near an edge hits it, so that it cannot slip through a rounding gap between faces.
ON_EDGE = 1e-6
# A polygon is edge-on if the cosine between its normal and the ray is below this. The point where
# the ray meets its plane is then lost in rounding.
MIN_FACING = 1e-9

# The normals of eight planes round a projected ray, and the ray's direction, as columns.
_SIDES = np.array([(math.cos(i * math.pi / 4), math.sin(i * math.pi / 4), 0) for i in range(8)]).T
_FORWARDS = np.array([[0.0], [0.0], [1.0]])
_ALL_EIGHT = np.ones(8, np.bool_).view(np.int64).item()

Distances = TypeVar("Distances", float, Floats)
Triple = tuple[float, float, float]


@dataclass(frozen=True, slots=True)
class Ray:
    """A half-line that also hits whatever lies within `radius + spread * distance` of it."""

    origin: Floats  # (3,)
    direction: Floats  # (3,), of length 1.
    radius: float = 0.0
    spread: float = 0.0

    def radius_at(self, distances: Distances) -> Distances:
        return self.radius + self.spread * distances

    def axes(self) -> list[Triple]:
        """Return the rows of an orthonormal matrix whose last column is the ray's direction."""
        # Plain floats are used because `plane_axes` takes ten times as long for one direction.
        x, y, z = self.direction.tolist()
        sign = math.copysign(1.0, z)
        factor = -1 / (sign + z)
        return [
            (1 + sign * x * x * factor, x * y * factor, x),
            (sign * x * y * factor, sign + y * y * factor, y),
            (-sign * x, -y, z),
        ]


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


def intersect_ray_plane(normal: Triple, point: Triple) -> float | None:
    """Return the distance along the ray to the plane through a point, or None if they are parallel.

    t = n . (point - origin) / (n . direction), where the origin is 0 and the direction is +Z.
    """
    (nx, ny, nz), (x, y, z) = normal, point
    meets = abs(nz) > MIN_FACING * math.hypot(nx, ny, nz)
    return (nx * x + ny * y + nz * z) / nz if meets else None


def point_in_polygon(ring: Sequence[Triple]) -> bool:
    """Test the point X = Y = 0 by the even-odd rule, counting edge crossings along +X."""
    is_inside = False
    ax, ay, _ = ring[-1]
    for bx, by, _ in ring:
        # A corner exactly level with the point counts as below it, so its crossing is counted once.
        if (ay > 0) != (by > 0):
            # Reversing an edge exactly negates this value, so polygons that share it always agree.
            cross = ax * by - bx * ay
            is_inside ^= cross > 0 if by > 0 else cross < 0
        ax, ay = bx, by
    return is_inside


def hit_polygon(ring: Sequence[Triple]) -> Triple | None:
    """Return where a ray goes through a polygon, or None. The ray's radius is ignored.

    The corners and the result are projected: `(point - ray.origin) @ ray.axes()`. The polygon may
    be concave, may join its holes by a slit, and is hit from both sides. One with two corners is a
    line.
    """
    depth = _depth(ring) if point_in_polygon(ring) else None
    point = _on_outline(ring) if depth is None else (0.0, 0.0, depth)
    return point if point and point[2] >= 0 else None


def _depth(ring: Sequence[Triple]) -> float | None:
    """Find where the ray meets the plane through a polygon's centre, with Newell's normal."""
    nx = ny = nz = x = y = z = 0.0
    ax, ay, az = ring[-1]
    low = high = base = az
    for bx, by, bz in ring:
        nx += (ay - by) * (az + bz - 2 * base)
        ny += (az - bz) * (ax + bx)
        nz += (ax - bx) * (ay + by)
        x, y, z = x + bx, y + by, z + bz
        low, high = bz if bz < low else low, bz if bz > high else high
        ax, ay, az = bx, by, bz
    size = len(ring)
    depth = intersect_ray_plane((nx, ny, nz), (x / size, y / size, z / size))
    # Clamp the depth, so that a polygon that is not quite flat is not hit outside its own box.
    return None if depth is None else min(max(depth, low), high)


def _on_outline(ring: Sequence[Triple]) -> Triple | None:
    """Return the first point at which the ray comes within `ON_EDGE` of an edge, or None."""
    first = None
    ax, ay, az = ring[-1]
    for bx, by, bz in ring:
        dx, dy = bx - ax, by - ay
        square = dx * dx + dy * dy
        if abs(ax * dy - ay * dx) <= ON_EDGE * math.sqrt(square):
            fraction = min(max(-(ax * dx + ay * dy) / (square or 1.0), 0.0), 1.0)
            x, y, z = ax + fraction * dx, ay + fraction * dy, az + fraction * (bz - az)
            if math.hypot(x, y) <= ON_EDGE and (first is None or z < first[2]):
                first = x, y, z
        ax, ay, az = bx, by, bz
    return first


def polygons_near(
    polygons: Polygons,
    linear: Sequence[Triple],
    shift: Triple,
    radius: float = 0.0,
    spread: float = 0.0,
) -> Ints:
    """Return the polygons that a ray may touch, as a filter before `hit_polygon` or `near_misses`.

    `corner @ linear + shift` projects a corner along the ray. Eight planes enclose the ray, and a
    polygon is left out if all its corners are beyond one of them.
    """
    sides = np.array([*linear, shift]).dot(_SIDES - spread * _FORWARDS if spread else _SIDES)
    is_within = polygons.corners.dot(sides[:3]) <= radius + ON_EDGE - sides[3]
    # A corner's eight booleans are read as one number, so that one OR merges them all.
    reached = np.bitwise_or.reduceat(is_within.view(np.int64).ravel(), polygons.starts[:-1])
    near: Ints = (reached == _ALL_EIGHT).nonzero()[0]
    return near


def near_misses(ray: Ray, projected: Polygons) -> tuple[Ints, Floats]:
    """Return the polygons whose outlines are within the ray's radius, and their nearest points."""
    points = _nearest_on_outlines(projected)
    gaps, distances = np.hypot(points[:, 0], points[:, 1]), points[:, 2]
    (reached,) = ((gaps <= ray.radius_at(distances) + ON_EDGE) & (distances >= 0)).nonzero()
    return reached, points.take(reached, axis=0)


def _nearest_on_outlines(projected: Polygons) -> Floats:
    """Return each outline's point nearest the ray. Ties go to the point with the least depth."""
    heads = projected.corners
    edges = heads.take(successors(projected.starts), axis=0) - heads
    points = heads + nearest_fractions(heads[:, :2], edges[:, :2])[:, np.newaxis] * edges
    gaps = np.floor(np.hypot(points[:, 0], points[:, 1]) / ON_EDGE)
    order = np.lexsort((points[:, 2], gaps, owners_of(projected.sizes)))
    return points.take(order[projected.starts[:-1]], axis=0)


def nearest_fractions(heads: Floats, edges: Floats) -> Floats:
    """Return the fraction along each edge, from 0 to 1, at which it is nearest the origin."""
    squares = dot(edges, edges)
    fractions = -dot(heads, edges) / np.where(squares > 0, squares, 1.0)
    return np.minimum(np.maximum(fractions, 0.0), 1.0)

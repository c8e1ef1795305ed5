"""Casts a ray at the surfaces of curves, and ranks the hits by how likely each was intended."""

import math
from bisect import bisect_right, insort
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from operator import attrgetter

import numpy as np

from ..arrays import Floats, Ints, ranges, starts_of
from ..geometry.boxes import BoxProbe, transformed_bounds
from ..geometry.polygons import Polygons
from ..geometry.rays import Ray, hit_polygon, near_misses, polygons_near
from .colliders import ColliderMesh, flat_parts
from .nearest import edges_of_faces, nearest_parameter
from .polynomials import Triple, combined, crossed, difference, inner
from .world_curves import CurveLocation, WorldCurve, location_at

# A near miss ranks like a hit that is further along the ray, by this many times the miss distance.
# So of two parallel curves, the one under the pointer wins even if the other is a bit nearer.
GAP_COST = 4.0
# Faces that a ray hits within this distance of each other count as coplanar and overlapping.
SAME_DISTANCE = 1e-5
# Ribbons also count as overlapping if their heights differ by under this fraction of their width.
SAME_LEVEL = 0.02
# A chunk is a block of faces with one bounding box. A mesh with more than GROUP * FEW_GROUPS chunks
# gets a second level of boxes, each round GROUP chunks, which are tested first.
GROUP, FEW_GROUPS = 64, 8
# A ray with no radius or spread hits a bare line within this many world units.
WIRE_RADIUS = 0.01
# Two curves count as being at the same height if the slope between them is at most this.
LEVEL_SLOPE = 0.05
# Lower limit on the sine of the angle between a ray and a curve's surface. It keeps the search for
# overlapping curves short when the ray only grazes the surface.
MIN_SINE = 0.1
# Two hits count as the same place on a curve if the distance between them along the curve is at
# most this many times the straight distance.
DETOUR = 2.0


class CurveSurface:
    """A mesh that picks a curve when hit: its collider, or a mesh it deforms or instances."""

    def __init__(self, curve: WorldCurve, mesh: ColliderMesh, matrix: Floats) -> None:
        self.curve, self.mesh, self.matrix = curve, mesh, matrix

    @cached_property
    def bounds(self) -> Floats:
        """The (6, chunks) world-space bounding boxes of the mesh's blocks of faces."""
        return transformed_bounds(self.mesh.chunk_boxes, self.matrix)

    @cached_property
    def _group_bounds(self) -> Floats:
        return np.minimum.reduceat(self.bounds, np.arange(0, self.bounds.shape[1], GROUP), axis=1)

    def likely_chunks(self, probe: BoxProbe) -> tuple[Sequence[int], Floats]:
        """Return the indices and bounds of the blocks of faces that a ray may touch."""
        count = self.bounds.shape[1]
        if count <= GROUP * FEW_GROUPS:
            return range(count), self.bounds
        firsts = GROUP * probe.reached(self._group_bounds)[0]
        chunks = ranges(firsts, np.minimum(count - firsts, GROUP))
        return chunks.tolist(), self.bounds.take(chunks, axis=1)


def find_bounds(surfaces: Sequence[CurveSurface]) -> None:
    """Work out the `bounds` of many surfaces at once, which is quicker than one by one."""
    parts = [surface.mesh.chunk_boxes for surface in surfaces]
    counts = np.array([len(part) for part in parts], np.int64)
    matrices = np.array([surface.matrix for surface in surfaces]).reshape(-1, 4, 4)
    boxes = np.concatenate([np.empty((0, 2, 3)), *parts])
    bounds, starts = transformed_bounds(boxes, matrices.repeat(counts, 0)), starts_of(counts)
    for surface, first, last in zip(surfaces, starts[:-1], starts[1:], strict=True):
        surface.bounds = bounds[:, first:last].copy()


@dataclass(eq=False)
class Contact:
    """A ray's hit on one `CurveSurface`."""

    surface: CurveSurface
    faces: list[int]  # The faces hit: several if they overlap or the ray crosses an edge.
    location: Triple
    distance: float
    rank: float  # The distance, plus a penalty for a near miss. The lowest rank wins.

    @cached_property
    def on_curve(self) -> CurveLocation:
        curve = self.surface.curve
        edges = edges_of_faces(curve, self.surface.mesh, self.faces, self.location)
        return location_at(*nearest_parameter(curve, self.location, edges))


# A hit on a face: its rank, the face, and the point in the ray's axes and from its origin.
_FaceHit = tuple[float, int, Triple]


def _hits_through(
    rings: Polygons, faces: Ints, linear: list[Triple], shift: Triple
) -> list[_FaceHit]:
    """Find the faces that a ray goes through. `corner @ linear + shift` projects their `rings`."""
    (ax, ay, az), (bx, by, bz), (cx, cy, cz) = linear
    (dx, dy, dz), found = shift, []
    for row in polygons_near(rings, linear, shift).tolist():
        ring = rings.corners[rings.starts[row] : rings.starts[row + 1]].tolist()
        projected = [
            (
                x * ax + y * bx + z * cx + dx,
                x * ay + y * by + z * cy + dy,
                x * az + y * bz + z * cz + dz,
            )
            for x, y, z in ring
        ]
        for part in flat_parts(ring, projected):
            if point := hit_polygon(part):
                found.append(_ranked(faces.item(row), point))
    return found


def _hits_beside(
    mesh: ColliderMesh, rings: Polygons, faces: Ints, linear: list[Triple], shift: Triple, ray: Ray
) -> list[_FaceHit]:
    """Find the faces that are within a ray's radius. A ray with no radius only finds lines."""
    is_thin = not (ray.radius or ray.spread)
    cast = Ray(ray.origin, ray.direction, WIRE_RADIUS) if is_thin else ray
    faces = faces[polygons_near(rings, linear, shift, cast.radius, cast.spread)]
    faces = faces[mesh.faces.sizes[faces] == 2] if is_thin else faces
    if not len(faces):
        return []
    projected, faces = mesh.polygons(faces, np.array(linear), np.array(shift))
    rows, points = near_misses(cast, projected)
    return list(map(_ranked, faces[rows].tolist(), points.tolist()))


def _ranked(face: int, point: Triple) -> _FaceHit:
    x, y, depth = point
    return depth + GAP_COST * math.hypot(x, y), face, point


def _contacts_on(
    surface: CurveSurface, chunks: list[int], ray: Ray, axes: list[Triple]
) -> list[Contact]:
    """Find where the ray hits the surface, testing only the blocks of faces listed in `chunks`.

    `axes` must be `ray.axes()`.
    """
    mesh, collider, origin = surface.mesh, surface.curve.collider, ray.origin.tolist()
    *columns, place = surface.matrix[:3].T.tolist()
    linear = [combined(column, axes) for column in columns]
    shift = combined(difference(place, origin), axes)
    rings = mesh.rings(faces := mesh.faces_of(chunks))
    found = _hits_through(rings, faces, linear, shift)
    # If the ray goes through a face, ignore the neighbouring faces that it only passes close to.
    if not found and (ray.radius or ray.spread or mesh.faces.has_lines):
        found = _hits_beside(mesh, rings, faces, linear, shift, ray)

    contacts: list[Contact] = []
    width = collider.geometry.track_width if mesh is collider.mesh else 0.0
    slack = SAME_DISTANCE + (width and SAME_LEVEL * width * _scale(surface))
    for rank, face, point in sorted(found):
        if contacts and rank <= contacts[-1].rank + slack:
            contacts[-1].faces.append(face)
        else:
            (x, y, z), (to_x, to_y, to_z) = origin, axes
            location = x + inner(to_x, point), y + inner(to_y, point), z + inner(to_z, point)
            contacts.append(Contact(surface, [face], location, point[2], rank))
    for contact in contacts if mesh is collider.mesh else ():
        # Rank a thin curve ahead of the surface that it lies on, or it could never be picked.
        radius = ray.radius_at(contact.distance)
        if radius and collider.mean_width * _scale(surface) < 2 * radius:
            contact.rank -= GAP_COST * radius
    return contacts


def _scale(surface: CurveSurface) -> float:
    return float(np.abs(surface.matrix[:3, :3]).max())


def contacts_along(
    ray: Ray,
    surfaces_near: Callable[[BoxProbe], Sequence[CurveSurface]],
    is_visible: Callable[[Contact], bool] = lambda _: True,
) -> Iterator[Contact]:
    """Lazily yield one hit for each place where the ray meets a curve, nearest first.

    Where curves overlap at the same height, as where a road forks, the curve whose centre line is
    nearest to the hit comes first.
    """
    queue = _ContactQueue(ray, surfaces_near)
    given: list[Contact] = []

    def is_new(contact: Contact) -> bool:
        return not any(_are_same_place(contact, other) for other in given) and is_visible(contact)

    while first := queue.pop():
        if is_new(first):
            for rival in _nearer_centre_lines(first, queue, ray):
                if is_new(rival):
                    given.append(rival)
                    yield rival
            given.append(first)
            yield first


class _ContactQueue:
    """A priority queue of a ray's hits, lowest `Contact.rank` first.

    A surface's faces are tested only once the search has reached its bounding boxes.
    """

    def __init__(
        self, ray: Ray, surfaces_near: Callable[[BoxProbe], Sequence[CurveSurface]]
    ) -> None:
        self._ray, self._axes = ray, ray.axes()
        is_wide = ray.radius or ray.spread
        probe = BoxProbe(ray, 0.0 if is_wide else WIRE_RADIUS)
        self._untested = _reached(probe, surfaces_near(probe))[::-1]
        self._found: list[Contact] = []

    def pop(self) -> Contact | None:
        while self._test_next(self._found[0].rank if self._found else math.inf):
            pass
        return self._found.pop(0) if self._found else None

    def within(self, distance: float) -> list[Contact]:
        while self._test_next(distance):
            pass
        return [contact for contact in self._found if contact.distance <= distance]

    def _test_next(self, rank: float) -> bool:
        """Test the next surface if a hit on it could rank below `rank`. Return True if tested."""
        if not self._untested:
            return False
        entry, surface, chunks = self._untested[-1]
        if entry - GAP_COST * self._ray.radius_at(entry) > rank:
            return False
        self._untested.pop()
        for contact in _contacts_on(surface, chunks, self._ray, self._axes):
            insort(self._found, contact, key=attrgetter("rank"))
        return True


def _reached(
    probe: BoxProbe, surfaces: Sequence[CurveSurface]
) -> list[tuple[float, CurveSurface, list[int]]]:
    """List (entry distance, surface, chunks) for each surface the ray touches, nearest first."""
    if not surfaces:
        return []
    chunks, bounds = zip(*(surface.likely_chunks(probe) for surface in surfaces), strict=True)
    starts = [0, *accumulate(map(len, chunks))]
    boxes, entries = probe.reached(np.concatenate(bounds, axis=1))
    found: dict[int, tuple[float, CurveSurface, list[int]]] = {}
    for entry, box in sorted(zip(entries.tolist(), boxes.tolist(), strict=True)):
        owner = bisect_right(starts, box) - 1
        row = found.setdefault(owner, (entry, surfaces[owner], []))
        row[2].append(chunks[owner][box - starts[owner]])
    return list(found.values())


def _nearer_centre_lines(first: Contact, queue: _ContactQueue, ray: Ray) -> list[Contact]:
    """Find contacts that overlap `first` at the same height, but have a nearer centre line."""
    curve, here = first.surface.curve, first.on_curve
    up, location = here.up, first.location
    spoke = difference(location, here.point)
    margin = SAME_DISTANCE + SAME_LEVEL * curve.track_width
    first_gap = math.hypot(*spoke)
    depth = margin + LEVEL_SLOPE * first_gap + 2 * abs(inner(spoke, up))
    has_branches = len(curve.collider.geometry.splines) > 1
    sine, rivals = max(abs(inner(ray.direction.tolist(), up)), MIN_SINE), []
    for other in queue.within(first.distance + depth / sine):
        is_line = not other.surface.curve.collider.geometry.filled
        if is_line and (has_branches or other.surface.curve is not curve):
            there = other.on_curve
            across = difference(location, there.point)
            gap = math.hypot(*crossed(across, there.tangent))
            rise = abs(inner(difference(spoke, across), up))
            is_level = rise <= margin + LEVEL_SLOPE * (first_gap + gap)
            if is_level and gap < first_gap - SAME_DISTANCE and not _are_same_place(first, other):
                rivals.append((gap, other))
    return [other for _, other in sorted(rivals, key=lambda rival: rival[0])]


def _are_same_place(first: Contact, second: Contact) -> bool:
    curve = first.surface.curve
    if curve is not second.surface.curve or curve.collider.geometry.filled:
        return curve is second.surface.curve
    here, there = first.on_curve, second.on_curve
    along = abs(here.along - there.along)
    along = min(along, here.length - along) if here.cyclic else along
    direct = math.dist(here.point, there.point)
    return here.spline == there.spline and along <= DETOUR * direct + SAME_DISTANCE

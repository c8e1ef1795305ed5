"""The surfaces on which curves are hit, and where a ray meets one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Floats, Ints, ranges, starts_of
from ..geometry.boxes import BoxProbe, transformed_bounds
from ..geometry.polygons import Polygons
from ..geometry.rays import ON_EDGE, Ray, hit_polygons, polygons_near
from .locations import CurveLocation, location_at
from .meshes import ColliderMesh
from .nearest import nearest_place, pieces_of_faces
from .world import WorldCurve

# Passing a curve by some gap counts as this many times that distance along the ray. Of two
# rails side by side, the one under the pointer then wins, though the other is a little nearer.
GAP_COST = 4.0
# Faces hit within this distance of each other overlap in one plane, as at a level crossing.
SAME_DISTANCE = 1e-5
# So do ribbons within this share of their width: no two are laid at quite one height.
SAME_LEVEL = 0.02
# Chunks to a group. A surface that has more than a few groups tests their boxes first.
GROUP, FEW_GROUPS = 64, 8


class TrackSurface:
    """A mesh in the world that stands for a curve: its collider, or geometry that it shapes."""

    def __init__(self, curve: WorldCurve, mesh: ColliderMesh, matrix: Floats) -> None:
        self.curve, self.mesh, self.matrix = curve, mesh, matrix

    @cached_property
    def bounds(self) -> Floats:
        """(6, chunks)"""
        return transformed_bounds(self.mesh.chunk_boxes, self.matrix)

    @cached_property
    def _group_bounds(self) -> Floats:
        return np.minimum.reduceat(self.bounds, np.arange(0, self.bounds.shape[1], GROUP), axis=1)

    def likely_chunks(self, probe: BoxProbe) -> tuple[Sequence[int], Floats]:
        """The chunks that a ray may reach, and their bounds."""
        count = self.bounds.shape[1]
        if count <= GROUP * FEW_GROUPS:
            return range(count), self.bounds
        firsts = GROUP * probe.reached(self._group_bounds)[0]
        chunks = ranges(firsts, np.minimum(count - firsts, GROUP))
        return chunks.tolist(), self.bounds.take(chunks, axis=1)


def find_bounds(surfaces: Sequence[TrackSurface]) -> None:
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
    """Where a ray meets one surface."""

    surface: TrackSurface
    faces: list[int]  # Several, where faces overlap or the ray goes through an edge.
    location: Floats
    distance: float
    rank: float  # The distance, adjusted for a near miss. The lowest is the one that is meant.

    @cached_property
    def on_curve(self) -> CurveLocation:
        curve = self.surface.curve
        pieces = pieces_of_faces(curve, self.surface.mesh, self.faces, self.location)
        return location_at(*nearest_place(curve, self.location, pieces))


def contacts_on(
    surface: TrackSurface, chunks: Ints, ray: Ray, wide: Ray, axes: Floats
) -> list[Contact]:
    """Every contact with these chunks. `wide` is the ray for lines, and `axes` are its own."""
    mesh, matrix, collider = surface.mesh, surface.matrix, surface.curve.collider
    has_lines = mesh.faces.has_lines
    cast = wide if has_lines else ray
    linear, shift = matrix[:3, :3].T @ axes, (matrix[:3, 3] - ray.origin) @ axes
    rings = mesh.rings(faces := mesh.faces_of(chunks))
    near = polygons_near(cast, Polygons(rings.corners @ linear + shift, rings.starts))
    if not len(near):
        return []
    seen, faces = mesh.polygons(faces[near], linear, shift)
    hits = hit_polygons(cast, seen)
    points = hits.points.tolist()
    gaps = [math.hypot(x, y) for x, y, _ in points]
    rows = zip(faces[hits.polygons].tolist(), points, gaps, strict=True)
    found = [
        (point[2] + GAP_COST * gap, face, point, gap <= ON_EDGE)
        for face, point, gap in rows
        if gap <= ray.reach(point[2]) + ON_EDGE or (has_lines and mesh.faces.sizes[face] == 2)
    ]
    # Beside a face that the ray goes through there are always others that it only nears.
    found = [row for row in found if row[3]] or found

    contacts: list[Contact] = []
    width = collider.geometry.track_width if mesh is collider.mesh else 0.0
    slack = SAME_DISTANCE + (width and SAME_LEVEL * width * _scale(surface))
    for rank, face, point, _ in sorted(found):
        if contacts and rank <= contacts[-1].rank + slack:
            contacts[-1].faces.append(face)
        else:
            contacts.append(Contact(surface, [face], ray.origin + axes @ point, point[2], rank))
    for contact in contacts if mesh is collider.mesh else ():
        # A thin curve comes before the surface that it lies on, or it could never be picked.
        reach = ray.reach(contact.distance)
        if reach and collider.breadth * _scale(surface) < 2 * reach:
            contact.rank -= GAP_COST * reach
    return contacts


def track_width_at(contact: Contact) -> float:
    """In the world's units."""
    curve = contact.surface.curve
    width = curve.collider.geometry.track_width
    return width and width * float(np.abs(curve.linear).max())


def _scale(surface: TrackSurface) -> float:
    return float(np.abs(surface.matrix[:3, :3]).max())

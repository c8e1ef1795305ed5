"""Colliders placed in the world, and the search for those that a ray hits."""

import heapq
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats, Ints, owners_of, ranges, starts_of
from ..geometry.boxes import BoxIndex, BoxProbe, box_bounds
from ..geometry.polygons import Polygons
from ..geometry.rays import ON_EDGE, Ray, hit_polygons, polygons_near
from .colliders import Collider
from .locations import CurveLocation, location_at

TREE_WIDTH = 128
# A ray with no reach of its own hits a bare line within this many world units.
WIRE_RADIUS = 0.01
# Passing a curve by some gap counts as this many times that distance along the ray. Of two
# rails side by side, the one under the pointer then wins, though the other is a little nearer.
GAP_COST = 4.0
# Faces hit within this distance of each other overlap in one plane, as at a level crossing.
SAME_DISTANCE = 1e-5


@dataclass(frozen=True, slots=True)
class Contact:
    """Where a ray hits one collider."""

    index: int  # The collider's.
    faces: Ints  # Several, where faces overlap or the ray goes through an edge.
    location: Floats
    distance: float
    rank: float  # The distance, adjusted for a near miss. The lowest is the one that is meant.


class ColliderIndex:
    """`colliders`, each put in the world by its one of the (n, 4, 4) `matrices`.

    A tree holds a box for each collider. Those that a ray reaches then have the boxes of their
    chunks tested all at once, so moving a curve rebuilds only a small tree.
    """

    def __init__(self, colliders: Sequence[Collider], matrices: Floats) -> None:
        self.colliders, self.matrices = colliders, matrices
        self._arc_lengths: dict[int, dict[int, Floats]] = {}
        parts = [collider.mesh.chunk_boxes for collider in colliders]
        self._chunk_counts = np.array([len(part) for part in parts], np.int64)
        self._chunk_starts = starts_of(self._chunk_counts)
        self._owners = owners_of(self._chunk_counts)

        boxes = np.concatenate([np.empty((0, 2, 3)), *parts])
        linear, shift = matrices[self._owners, :3, :3], matrices[self._owners, :3, 3]
        centres = np.einsum("nij,nj->ni", linear, (boxes[:, 0] + boxes[:, 1]) / 2) + shift
        halves = np.einsum("nij,nj->ni", np.abs(linear), (boxes[:, 1] - boxes[:, 0]) / 2)
        lows, highs = centres - halves, centres + halves
        self._chunk_bounds = np.ascontiguousarray(box_bounds(lows, highs))

        self._indexed = np.flatnonzero(self._chunk_counts)
        firsts = self._chunk_starts[self._indexed]
        self._tree = BoxIndex(
            np.minimum.reduceat(lows, firsts), np.maximum.reduceat(highs, firsts), TREE_WIDTH
        )

    def contacts(self, ray: Ray, accept: Callable[[int], bool]) -> Iterator[Contact]:
        """The first hit on each collider that `accept` allows, nearest first, found as needed."""
        wide = ray if ray.radius or ray.spread else replace(ray, radius=WIRE_RADIUS)
        axes = ray.axes()
        waiting: list[tuple[float, int, Contact]] = []
        for index, chunks, entry in self._candidates(BoxProbe(wide)):
            best_possible = entry - GAP_COST * ray.reach(entry)
            while waiting and waiting[0][0] < best_possible:
                yield heapq.heappop(waiting)[2]
            if accept(index) and (contact := self._contact(index, chunks, ray, wide, axes)):
                heapq.heappush(waiting, (contact.rank, index, contact))
        yield from (contact for _, _, contact in sorted(waiting))

    def location(self, contact: Contact) -> CurveLocation:
        collider, matrix = self.colliders[contact.index], self.matrices[contact.index]
        arc_lengths = self._arc_lengths.setdefault(contact.index, {})
        return location_at(collider, matrix, contact.faces, contact.location, arc_lengths)

    def _candidates(self, probe: BoxProbe) -> Iterator[tuple[int, Ints, float]]:
        """Each collider with its chunks that are reached and the distance to the first, in turn."""
        indices = self._indexed[self._tree.reached(probe)]
        chunks = ranges(self._chunk_starts[indices], self._chunk_counts[indices])
        reached, entries = probe.reached(self._chunk_bounds.take(chunks, axis=1))
        order = entries.argsort()
        chunks = chunks[reached[order]]
        owners = self._owners[chunks]
        seen = set()
        for index, entry in zip(owners.tolist(), entries[order].tolist(), strict=True):
            if index not in seen:
                seen.add(index)
                yield index, chunks[owners == index] - self._chunk_starts[index], entry

    def _contact(
        self, index: int, chunks: Ints, ray: Ray, wide: Ray, axes: Floats
    ) -> Contact | None:
        collider, matrix = self.colliders[index], self.matrices[index]
        mesh = collider.mesh
        linear, shift = matrix[:3, :3].T @ axes, (matrix[:3, 3] - ray.origin) @ axes
        rings = mesh.rings(faces := mesh.faces_of(chunks))
        near = polygons_near(wide, Polygons(rings.corners @ linear + shift, rings.starts))
        if not len(near):
            return None
        seen, faces = mesh.polygons(faces[near], linear, shift)
        hits = hit_polygons(wide, seen)
        if not len(hits.polygons):
            return None
        faces, distances, gaps = faces[hits.polygons], hits.distances, hits.gaps
        reaches = ray.reach(distances)
        is_wire = collider.mesh.faces.sizes[faces] == 2
        counted = is_wire | (gaps <= reaches + ON_EDGE)
        if not counted.any():
            return None
        # Beside a face that the ray goes through there are always others that it only nears.
        through = gaps <= ON_EDGE
        ranks = np.where(through if through.any() else counted, distances + GAP_COST * gaps, np.inf)
        best = ranks.argmin()
        rank, reach = float(ranks[best]), float(reaches[best])
        # A thin curve comes before the surface that it lies on, or it could never be picked.
        if reach and collider.breadth * np.abs(matrix[:3, :3]).max() < 2 * reach:
            rank -= GAP_COST * reach
        return Contact(
            index=index,
            faces=faces[ranks <= ranks[best] + SAME_DISTANCE],
            location=ray.origin + axes @ hits.points[best],
            distance=float(distances[best]),
            rank=rank,
        )

"""Meshes whose polygons share vertices: welding, edge topology, bad faces and loose parts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import (
    Bools,
    Floats,
    Ints,
    connected_sets,
    dot,
    lengths,
    marked,
    owners_of,
    pack_pairs,
    ranges,
    run_heads,
    starts_of,
    successors,
)
from .polygons import Polygons

# A face thinner than this counts as having no area.
MIN_FACE_WIDTH = 1e-7
# `weld` rounds coordinates to a grid whose spacing is the weld distance divided by this.
STEPS_PER_TOLERANCE = 4
# How many corners of a shell are sampled to test whether it lies inside another shell.
_TRIED_CORNERS = 16


@dataclass(frozen=True, slots=True)
class Surface:
    vertices: Floats  # (vertices, 3)
    corners: Ints  # The vertex index at each corner, face after face.
    starts: Ints  # (faces + 1,)
    sources: Ints  # (faces,) the index of what each face was made from, such as its plane.

    @staticmethod
    def join(parts: Sequence["Surface"]) -> "Surface":
        none = np.empty(0, np.int64)
        offsets = starts_of(np.array([len(part.vertices) for part in parts], np.int64))
        return Surface(
            np.concatenate([np.empty((0, 3)), *(part.vertices for part in parts)]),
            np.concatenate([none, *(p.corners + o for p, o in zip(parts, offsets, strict=False))]),
            starts_of(np.concatenate([none, *(part.sizes for part in parts)])),
            np.concatenate([none, *(part.sources for part in parts)]),
        )

    def __len__(self) -> int:
        return len(self.sources)

    @property
    def sizes(self) -> Ints:
        return self.starts[1:] - self.starts[:-1]

    def polygons(self) -> Polygons:
        return Polygons(self.vertices.take(self.corners, axis=0), self.starts)

    def edges(self) -> tuple[Ints, Ints]:
        """Return the start and end vertex of each corner's edge."""
        return self.corners, self.corners[successors(self.starts)]

    def corners_of(self, faces: Ints) -> Ints:
        """Return the indices of these faces' corners, in `corners` or any per-corner array."""
        return ranges(self.starts[faces], self.starts[faces + 1] - self.starts[faces])

    def take(self, faces: Ints) -> "Surface":
        """Select some faces, keeping all the vertices."""
        corners = self.corners[self.corners_of(faces)]
        return Surface(self.vertices, corners, starts_of(self.sizes[faces]), self.sources[faces])

    def with_faces_of(self, other: "Surface") -> "Surface":
        """Append the faces of another surface that has the same vertices."""
        return Surface(
            self.vertices,
            np.append(self.corners, other.corners),
            starts_of(np.append(self.sizes, other.sizes)),
            np.append(self.sources, other.sources),
        )

    def keep_corners(self, kept: Bools) -> "Surface":
        """Keep the corners where `kept` is True, and drop faces left with fewer than three."""
        owners = owners_of(self.sizes)
        sizes = np.bincount(owners[kept], minlength=len(self))
        is_face = sizes >= 3
        corners = self.corners[kept & is_face[owners]]
        return Surface(self.vertices, corners, starts_of(sizes[is_face]), self.sources[is_face])

    def without_loose_vertices(self) -> "Surface":
        used = marked(self.corners, len(self.vertices))
        numbers = np.cumsum(used) - 1
        return Surface(self.vertices[used], numbers[self.corners], self.starts, self.sources)


def edge_keys(tails: Ints, heads: Ints, count: int) -> Ints:
    """Give each edge among `count` vertices a number that does not depend on its direction."""
    return pack_pairs(np.minimum(tails, heads), np.maximum(tails, heads), count)


def twin_edges(tails: Ints, heads: Ints) -> Ints:
    """Find an edge that runs opposite to each directed edge, or -1 if there is none."""
    count = int(tails.max(initial=0)) + 1
    keys, wanted = pack_pairs(tails, heads, count), pack_pairs(heads, tails, count)
    order = np.argsort(keys)
    found = order[np.minimum(np.searchsorted(keys[order], wanted), len(keys) - 1)]
    return np.where(keys[found] == wanted, found, -1)


def have_area(polygons: Polygons) -> Bools:
    lows, highs = polygons.bounds()
    return polygons.areas() > MIN_FACE_WIDTH * lengths(highs - lows)


def have_repeats(surface: Surface) -> Bools:
    """Return a mask of the faces that visit a vertex twice."""
    keys = np.sort(pack_pairs(owners_of(surface.sizes), surface.corners, len(surface.vertices)))
    return marked(keys[~run_heads(keys)] // max(len(surface.vertices), 1), len(surface))


def first_of_duplicates(surface: Surface) -> Ints:
    """Find the first face that has the same set of vertices as each face: usually itself."""
    # Hash each face as a sum of random 64-bit numbers, which ignores the order of its vertices.
    codes = np.random.default_rng(0).integers(2**64, size=len(surface.vertices), dtype=np.uint64)
    sums = np.add.reduceat(codes[surface.corners], surface.starts[:-1])
    _, firsts, labels = np.unique(sums, return_index=True, return_inverse=True)
    return firsts[labels]


def weld(points: Floats, groups: Ints, tolerance: float) -> tuple[Ints, Ints]:
    """Merge (n, 3) `points` that are within `tolerance`. Points of different groups stay apart.

    Returns each point's vertex, and the first point of each vertex. Vertices are numbered in
    the order of their groups.

    The points are sorted along one axis after another, and separated wherever there is a gap.
    Unlike rounding to a grid, this never separates two close points that straddle a grid line.
    """
    if not len(points):
        return groups, groups
    labels = groups
    # Anchor the grid at the origin, so that a point's rounding does not depend on other points.
    steps = np.floor(points.T * (STEPS_PER_TOLERANCE / tolerance)).astype(np.int64, order="C")
    steps -= steps.min(axis=1, keepdims=True)
    stride = int(steps.max()) + 2 * STEPS_PER_TOLERANCE
    # Repeat X and Y: points that bridged a gap there may since have been separated by Z.
    for axis in (0, 1, 2, 0, 1):
        keys = pack_pairs(labels, steps[axis], stride)
        order = np.argsort(keys)
        ordered = keys[order]
        labels = np.zeros(len(points), dtype=np.int64)
        labels[order[1:]] = np.cumsum(ordered[1:] - ordered[:-1] > STEPS_PER_TOLERANCE)
    firsts = np.empty(int(labels.max()) + 1, dtype=np.int64)
    firsts[labels[::-1]] = np.arange(len(points))[::-1]
    return labels, firsts


def signed_volume(corners: Floats) -> float:
    """Return the volume inside closed (n, 3, 3) triangles. It is negative if they face inward."""
    return float(np.linalg.det(corners - corners[0, 0]).sum() / 6)


def loose_parts(triangles: Ints, count: int) -> list[Ints]:
    """List the triangle indices of each loose part of a mesh with `count` vertices.

    Only an edge with exactly two faces connects them, so parts that merely touch stay separate.
    """
    keys = edge_keys(triangles.ravel(), np.roll(triangles, -1, axis=1).ravel(), count)
    order = np.argsort(keys, kind="stable")
    _, firsts, counts = np.unique(keys[order], return_index=True, return_counts=True)
    pairs = order[firsts[counts == 2, np.newaxis] + np.arange(2)] // 3
    parts = connected_sets(len(triangles), pairs[:, 0], pairs[:, 1])
    return [np.flatnonzero(parts == part) for part in np.unique(parts).tolist()]


def with_cavities(corners: Floats, shells: list[Ints]) -> list[Ints]:
    """Merge each of `shells` that is a cavity with the shell of the solid round it.

    A shell is a closed mesh, given as indices into the (n, 3, 3) triangles `corners`. It is a
    cavity if the smallest shell that encloses it has the opposite winding.
    """
    volumes = np.array([signed_volume(corners[rows]) for rows in shells])
    if (volumes > 0).all() or (volumes < 0).all():
        return shells
    order = np.argsort(np.abs(volumes))
    lows = np.array([corners[rows].min(axis=(0, 1)) for rows in shells])
    highs = np.array([corners[rows].max(axis=(0, 1)) for rows in shells])
    outers = np.arange(len(shells))
    for rank, inner in enumerate(order.tolist()):
        points, larger = corners[shells[inner], 0], order[rank + 1 :]
        points = points[:: -(-len(points) // _TRIED_CORNERS)]
        larger = larger[((lows[larger] < lows[inner]) & (highs[larger] > highs[inner])).all(axis=1)]
        outer = next((each for each in larger if _encloses(corners[shells[each]], points)), inner)
        outers[inner] = outer if volumes[outer] * volumes[inner] < 0 else inner
    solids = connected_sets(len(shells), np.arange(len(shells)), outers)
    return [
        np.concatenate([shells[each] for each in np.flatnonzero(solids == solid)])
        for solid in np.unique(solids).tolist()
    ]


def _encloses(corners: Floats, points: Floats) -> bool:
    """Tell whether closed triangles enclose all the points, by summing their solid angles."""
    spokes = corners - points[:, np.newaxis, np.newaxis]
    sizes = lengths(spokes)
    opposite = dot(np.roll(spokes, 1, axis=2), np.roll(spokes, 2, axis=2))
    halves = np.arctan2(np.linalg.det(spokes), sizes.prod(axis=2) + (sizes * opposite).sum(axis=2))
    return bool((np.abs(halves.sum(axis=1)) > np.pi).all())

"""Meshes whose polygons share vertices: welding, edge topology, bad faces and loose parts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import (
    Bools,
    Floats,
    Ints,
    batches,
    connected_sets,
    cross,
    dot,
    lengths,
    marked,
    owners_of,
    pack_pairs,
    ranges,
    run_heads,
    starts_of,
    successors,
    unit,
)
from .polygons import Polygons

# A face thinner than this counts as having no area.
MIN_FACE_WIDTH = 1e-7
# `weld` rounds coordinates to a grid whose spacing is the weld distance divided by this.
STEPS_PER_TOLERANCE = 4
# How many corners of a shell are sampled to test whether it lies inside another shell.
_TRIED_CORNERS = 16
# Limits the memory that `winding_numbers` uses.
_ANGLES_PER_BATCH = 1 << 17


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


def fan_triangles(polygons: Polygons) -> Floats:
    """Return (n, 3, 3) triangles that fan out from each polygon's first corner.

    A concave polygon gives some reversed triangles, which cancel out in volumes and solid angles.
    """
    firsts = polygons.starts[:-1]
    seconds = ranges(firsts + 1, polygons.sizes - 2)
    return polygons.corners[np.c_[firsts.repeat(polygons.sizes - 2), seconds, seconds + 1]]


def part_labels(surface: Surface) -> Ints:
    """Number the loose parts of a mesh, and return each face's part. Any shared vertex connects."""
    firsts = surface.corners[surface.starts[:-1]]
    labels = connected_sets(len(surface.vertices), firsts.repeat(surface.sizes), surface.corners)
    return labels[firsts]


def manifold_labels(surface: Surface) -> Ints:
    """Like `part_labels`, but only an edge with exactly two faces connects them.

    Parts that merely touch therefore stay separate.
    """
    keys = edge_keys(*surface.edges(), len(surface.vertices))
    order = np.argsort(keys, kind="stable")
    _, firsts, counts = np.unique(keys[order], return_index=True, return_counts=True)
    pairs = owners_of(surface.sizes)[order[firsts[counts == 2, np.newaxis] + np.arange(2)]]
    return connected_sets(len(surface), pairs[:, 0], pairs[:, 1])


def is_closed(surface: Surface) -> bool:
    """Whether as many faces run along each edge in one direction as in the other."""
    (tails, heads), count = surface.edges(), len(surface.vertices)
    there, back = pack_pairs(tails, heads, count), pack_pairs(heads, tails, count)
    return np.array_equal(np.sort(there), np.sort(back))


def closed_shell(surface: Surface) -> Ints | None:
    """List the faces that enclose a solid, or return None if the mesh is open.

    Interior faces are left out, such as the walls between an Array's merged copies.
    """
    (tails, heads), faces = surface.edges(), owners_of(surface.sizes)
    keys = edge_keys(tails, heads, len(surface.vertices))
    _, labels, counts = np.unique(keys, return_inverse=True, return_counts=True)
    if (counts == 1).any():
        return None
    if is_closed(surface):
        return np.arange(len(surface))
    normals, interior = surface.polygons().planes().normals, []
    for edge in np.flatnonzero(counts > 2).tolist():
        corners = np.flatnonzero(labels == edge)
        directions = surface.vertices[heads[corners]] - surface.vertices[tails[corners]]
        around, inward = normals[faces[corners]], cross(normals[faces[corners]], directions)
        # Sort the faces round the edge. Two neighbours whose fronts face each other have air
        # between them, and a face with no air on either side is interior.
        across = cross(unit(directions[0]), inward[0])
        order = np.argsort(np.arctan2(inward @ across, inward @ inward[0]))
        faces_onward = dot(cross(directions[0], inward), around)[order] > 0
        has_air_after = faces_onward & ~np.roll(faces_onward, -1)
        interior += faces[corners[order[~has_air_after & ~np.roll(has_air_after, 1)]]].tolist()
    walls = manifold_labels(surface)
    outer = np.flatnonzero(~np.isin(walls, walls[interior]))
    return outer if len(outer) and is_closed(surface.take(outer)) else None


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
    return bool((np.abs(winding_numbers(corners, points)) > 0.5).all())


def winding_numbers(corners: Floats, points: Floats) -> Floats:
    """Count how often (n, 3, 3) triangles enclose each point, by summing their solid angles.

    The result is 1 inside a closed mesh, or -1 if it is inside out. An open mesh gives fractions.
    """
    numbers = np.zeros(len(points))
    for batch in batches(np.full(len(points), len(corners)), _ANGLES_PER_BATCH):
        spokes = corners - points[batch, np.newaxis, np.newaxis]
        sizes = lengths(spokes)
        opposite = dot(np.roll(spokes, 1, axis=2), np.roll(spokes, 2, axis=2))
        volumes = dot(spokes[:, :, 0], cross(spokes[:, :, 1], spokes[:, :, 2]))
        halves = np.arctan2(volumes, sizes.prod(axis=2) + (sizes * opposite).sum(axis=2))
        numbers[batch] = halves.sum(axis=1) / (2 * np.pi)
    return numbers

"""A BSP tree over polygons, built breadth first, and the portals between its leaves."""

from dataclasses import dataclass

import numpy as np

from ..arrays import (
    Floats,
    Ints,
    dot,
    marked,
    order_by,
    owners_of,
    run_argmax,
    run_heads,
    starts_of,
)
from .clipping import PolygonPool, squares_on
from .polygons import Planes, Polygons

# Nodes near the root are halved along an axis until they hold about this many polygons. That
# keeps the tree shallow and the cuts local, however large the level is.
POLYGONS_PER_BLOCK = 16


@dataclass(frozen=True, slots=True)
class Tree:
    """A BSP tree as arrays indexed by node, root first. Each leaf is a convex cell of space."""

    planes: Planes
    fronts: Ints  # The front child, or -1 for a leaf. The back child is the next node.
    parents: Ints  # The parent node, or -1 for the root.
    tolerance: float

    def __len__(self) -> int:
        return len(self.fronts)

    def locate(self, points: Floats) -> Ints:
        """Return the leaf that contains each point."""
        nodes = np.zeros(len(points), dtype=np.int64)
        while len(rows := np.flatnonzero(self.fronts[nodes] >= 0)):
            is_behind = self.planes[nodes[rows]].signed_distances(points[rows]) < 0
            nodes[rows] = self.fronts[nodes[rows]] + is_behind
        return nodes

    def sift(
        self, pool: PolygonPool, polygons: Ints, normals: Floats, nodes: Ints
    ) -> tuple[Ints, Ints, Ints]:
        """Push polygons down the tree, each from its entry in `nodes`, splitting them on the way.

        Return each fragment's index in `pool`, the position in `polygons` that it came from, and
        its leaf. A polygon that lies on a node's plane goes to the side that its normal faces.
        """
        sources = np.arange(len(polygons), dtype=np.int64)
        found = [(sources[:0], sources[:0], sources[:0])]
        while len(polygons):
            is_leaf = self.fronts[nodes] < 0
            arrived, onward = np.flatnonzero(is_leaf), np.flatnonzero(~is_leaf)
            found.append((polygons[arrived], sources[arrived], nodes[arrived]))
            polygons, kept, in_front, on_plane = pool.divide(
                polygons[onward], self.planes[nodes[onward]], self.tolerance
            )
            sources, nodes = sources[onward[kept]], nodes[onward[kept]]
            flat = np.flatnonzero(on_plane)
            own = normals.take(sources[flat], axis=0)
            in_front[flat] = dot(own, self.planes[nodes[flat]].normals) > 0
            nodes = self.fronts[nodes] + ~in_front
        parts, sources, cells = map(np.concatenate, zip(*found, strict=True))
        return parts, sources, cells


@dataclass(frozen=True, slots=True)
class Portals:
    """The polygons through which neighbouring leaves touch."""

    polygons: Polygons
    cells: Ints  # (portals, 2) the leaf in front of each portal, and the leaf behind it.


def build_tree(polygons: Polygons, planes: Planes, tolerance: float) -> Tree:
    """Divide space until every polygon lies on the plane of a node."""
    halvings = (len(polygons) // POLYGONS_PER_BLOCK).bit_length()
    pool, areas, (lows, _) = PolygonPool(polygons), polygons.areas(), polygons.bounds()
    parts = rows = np.arange(len(polygons), dtype=np.int64)
    nodes = np.zeros(len(polygons), dtype=np.int64)
    levels: list[tuple[Ints, Planes]] = []
    first_child = 1
    while len(parts):
        heads = np.flatnonzero(run_heads(nodes))
        inner, counts = nodes[heads], np.diff(heads, append=len(nodes))
        groups = owners_of(counts)
        # Split each node by the plane of its largest polygon.
        chosen = run_argmax(areas[parts], counts)
        normals, distances = planes.normals[rows[chosen]], planes.distances[rows[chosen]]
        if len(levels) <= halvings:
            is_crowded = counts > POLYGONS_PER_BLOCK
            halves = _halving_planes(lows.take(parts, axis=0), groups, counts)[is_crowded]
            normals[is_crowded], distances[is_crowded] = halves.normals, halves.distances
            chosen = chosen[~is_crowded]
        levels.append((inner, Planes(normals, distances)))

        is_used = marked(chosen, len(parts))
        parts, kept, in_front, on_plane = pool.divide(parts, levels[-1][1][groups], tolerance)
        added = pool.take(parts[parts >= len(areas)])
        areas, lows = np.append(areas, added.areas()), np.vstack([lows, added.bounds()[0]])
        nodes = first_child + 2 * groups[kept] + ~in_front
        left = np.flatnonzero(~on_plane & ~is_used[kept])
        left = left[order_by(nodes[left])]
        parts, rows, nodes = parts[left], rows[kept[left]], nodes[left]
        first_child += 2 * len(inner)

    inner = np.concatenate([rows[:0], *(level for level, _ in levels)])
    normals, distances = np.zeros((first_child, 3)), np.zeros(first_child)
    for level, level_planes in levels:
        normals[level], distances[level] = level_planes.normals, level_planes.distances
    fronts = np.full(first_child, -1)
    fronts[inner] = 1 + 2 * np.arange(len(inner))
    return Tree(Planes(normals, distances), fronts, np.append(-1, np.repeat(inner, 2)), tolerance)


def _halving_planes(lows: Floats, groups: Ints, counts: Ints) -> Planes:
    """Choose a plane across each group's longest axis, at the low edge of its median polygon."""
    firsts, columns = starts_of(counts)[:-1], lows.T
    spans = np.maximum.reduceat(columns, firsts, 1) - np.minimum.reduceat(columns, firsts, 1)
    axes = spans.argmax(axis=0)
    places = lows.take(3 * np.arange(len(lows)) + axes[groups])
    order = np.argsort(places)
    return Planes(np.eye(3)[axes], places[order[order_by(groups[order])[firsts + counts // 2]]])


def find_portals(tree: Tree, low: Floats, high: Floats) -> Portals:
    """Find the portals between the tree's leaves, within the box from `low` to `high`."""
    nodes = np.flatnonzero(tree.fronts >= 0)
    pool = PolygonPool(squares_on(tree.planes[nodes], 2 * float(np.abs([low, high]).max())))
    # Start with a huge square on each node's plane, and clip it by the node's ancestors.
    portals, below = np.arange(len(nodes), dtype=np.int64), nodes
    finished = [(portals[:0], nodes[:0])]
    while len(portals):
        at_root, onward = np.flatnonzero(below == 0), np.flatnonzero(below != 0)
        finished.append((portals[at_root], nodes[at_root]))
        above = tree.parents[below[onward]]
        signs = np.where(tree.fronts[above] == below[onward], -1.0, 1.0)
        planes = tree.planes[above]
        outward = Planes(planes.normals * signs[:, np.newaxis], planes.distances * signs)
        portals, rows, in_front, on_plane = pool.divide(portals[onward], outward, tree.tolerance)
        # A node on the same plane as an ancestor has no space on one side, so it gets no portal.
        inside = np.flatnonzero(~in_front & ~on_plane)
        portals, kept = portals[inside], rows[inside]
        nodes, below = nodes[onward[kept]], above[kept]
    portals, nodes = map(np.concatenate, zip(*finished, strict=True))
    for normal, distance in zip([*np.eye(3), *-np.eye(3)], [*high, *-low], strict=True):
        wall = Planes(np.tile(normal, (len(portals), 1)), np.full(len(portals), distance))
        portals, kept = pool.clip(portals, wall, tree.tolerance)
        nodes = nodes[kept]

    portals, rows, fronts = tree.sift(pool, portals, tree.planes[nodes].normals, tree.fronts[nodes])
    nodes = nodes[rows]
    portals, rows, backs = tree.sift(
        pool, portals, -tree.planes[nodes].normals, tree.fronts[nodes] + 1
    )
    return Portals(pool.take(portals), np.stack([fronts[rows], backs], axis=1))

"""A BSP tree over polygons, and the portals between its cells. Built a whole level at a time."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints, dot, marked, run_heads
from .clipping import clip, divide, squares_on
from .planes import Planes
from .polygons import Polygons

# Nodes near the root are halved along an axis until they hold about this many polygons. That
# keeps the tree shallow and the cuts local, however large the level is.
POLYGONS_PER_BLOCK = 16


@dataclass(frozen=True, slots=True)
class Tree:
    """A row for each node, from the root. A leaf is a convex cell that no polygon crosses."""

    planes: Planes
    fronts: Ints  # The front child, or -1 for a leaf. The back child is the next node.
    parents: Ints  # -1 for the root.
    tolerance: float

    def __len__(self) -> int:
        return len(self.fronts)

    def locate(self, points: Floats) -> Ints:
        """The cell of each point."""
        nodes = np.zeros(len(points), dtype=np.int64)
        while len(rows := np.flatnonzero(self.fronts[nodes] >= 0)):
            is_behind = self.planes[nodes[rows]].signed_distances(points[rows]) < 0
            nodes[rows] = self.fronts[nodes[rows]] + is_behind
        return nodes

    def sift(self, polygons: Polygons, normals: Floats, nodes: Ints) -> tuple[Polygons, Ints, Ints]:
        """Push polygons down from `nodes`. Returns their parts, each one's row, and its cell.

        A polygon that lies on a node's plane goes to the side that its normal faces.
        """
        rows = np.arange(len(polygons), dtype=np.int64)
        parts, part_rows, cells = [], [rows[:0]], [rows[:0]]
        while len(polygons):
            is_leaf = self.fronts[nodes] < 0
            arrived, onward = np.flatnonzero(is_leaf), np.flatnonzero(~is_leaf)
            parts.append(polygons.take(arrived))
            part_rows.append(rows[arrived])
            cells.append(nodes[arrived])
            polygons, kept, in_front, on_plane = divide(
                polygons.take(onward), self.planes[nodes[onward]], self.tolerance
            )
            rows, nodes = rows[onward[kept]], nodes[onward[kept]]
            in_front[on_plane] = (
                dot(normals[rows[on_plane]], self.planes.normals[nodes[on_plane]]) > 0
            )
            nodes = self.fronts[nodes] + ~in_front
        return Polygons.join(parts), np.concatenate(part_rows), np.concatenate(cells)


@dataclass(frozen=True, slots=True)
class Portals:
    """The windows between neighbouring cells."""

    polygons: Polygons
    cells: Ints  # (portals, 2)


def build_tree(polygons: Polygons, planes: Planes, tolerance: float) -> Tree:
    """Divide space until every polygon lies on the plane of a node."""
    halvings = (len(polygons) // POLYGONS_PER_BLOCK).bit_length()
    rows, nodes = np.arange(len(polygons)), np.zeros(len(polygons), dtype=np.int64)
    levels: list[tuple[Ints, Planes]] = []
    first_child = 1
    while len(polygons):
        inner, groups, crowds = np.unique(nodes, return_inverse=True, return_counts=True)
        # The largest polygon of each node gives its plane.
        order = np.lexsort((-polygons.areas(), groups))
        chosen = order[run_heads(groups[order])]
        normals, distances = planes.normals[rows[chosen]], planes.distances[rows[chosen]]
        if len(levels) <= halvings:
            is_crowded = crowds > POLYGONS_PER_BLOCK
            halves = _halving_planes(polygons, groups, crowds)[is_crowded]
            normals[is_crowded], distances[is_crowded] = halves.normals, halves.distances
            chosen = chosen[~is_crowded]
        levels.append((inner, Planes(normals, distances)))

        is_used = marked(chosen, len(polygons))
        polygons, kept, in_front, on_plane = divide(polygons, levels[-1][1][groups], tolerance)
        left = np.flatnonzero(~on_plane & ~is_used[kept])
        polygons, rows = polygons.take(left), rows[kept[left]]
        nodes = first_child + 2 * groups[kept[left]] + ~in_front[left]
        first_child += 2 * len(inner)

    inner = np.concatenate([rows[:0], *(level for level, _ in levels)])
    normals, distances = np.zeros((first_child, 3)), np.zeros(first_child)
    for level, level_planes in levels:
        normals[level], distances[level] = level_planes.normals, level_planes.distances
    fronts = np.full(first_child, -1)
    fronts[inner] = 1 + 2 * np.arange(len(inner))
    return Tree(Planes(normals, distances), fronts, np.append(-1, np.repeat(inner, 2)), tolerance)


def _halving_planes(polygons: Polygons, groups: Ints, crowds: Ints) -> Planes:
    """For each group, a plane across its longest axis, at the edge of its middle polygon."""
    lows, _ = polygons.bounds()
    firsts = np.cumsum(crowds) - crowds
    grouped = lows[np.argsort(groups, kind="stable")]
    spans = np.maximum.reduceat(grouped, firsts) - np.minimum.reduceat(grouped, firsts)
    axes = spans.argmax(axis=1)
    places = lows[np.arange(len(lows)), axes[groups]]
    return Planes(np.eye(3)[axes], places[np.lexsort((places, groups))][firsts + crowds // 2])


def find_portals(tree: Tree, low: Floats, high: Floats) -> Portals:
    """The portals within the box from `low` to `high`."""
    nodes = np.flatnonzero(tree.fronts >= 0)
    windows = squares_on(tree.planes[nodes], 2 * float(np.abs([low, high]).max()))
    # A node's window is its plane, cut down to its own share of space by those above it.
    finished, finished_nodes, below = [], [nodes[:0]], nodes
    while len(windows):
        at_root, onward = np.flatnonzero(below == 0), np.flatnonzero(below != 0)
        finished.append(windows.take(at_root))
        finished_nodes.append(nodes[at_root])
        above = tree.parents[below[onward]]
        signs = np.where(tree.fronts[above] == below[onward], -1.0, 1.0)
        planes = tree.planes[above]
        outward = Planes(planes.normals * signs[:, np.newaxis], planes.distances * signs)
        windows, rows, in_front, on_plane = divide(windows.take(onward), outward, tree.tolerance)
        # A node that repeats a plane above it has nothing on one side, and so no window.
        inside = np.flatnonzero(~in_front & ~on_plane)
        windows, kept = windows.take(inside), rows[inside]
        nodes, below = nodes[onward[kept]], above[kept]
    windows, nodes = Polygons.join(finished), np.concatenate(finished_nodes)
    for normal, distance in zip([*np.eye(3), *-np.eye(3)], [*high, *-low], strict=True):
        wall = Planes(np.tile(normal, (len(windows), 1)), np.full(len(windows), distance))
        windows, kept = clip(windows, wall, tree.tolerance)
        nodes = nodes[kept]

    windows, rows, front_cells = tree.sift(windows, tree.planes.normals[nodes], tree.fronts[nodes])
    nodes = nodes[rows]
    windows, rows, back_cells = tree.sift(
        windows, -tree.planes.normals[nodes], tree.fronts[nodes] + 1
    )
    return Portals(windows, np.stack([front_cells[rows], back_cells], axis=1))

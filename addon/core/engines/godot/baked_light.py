"""Lays out a baked level's light probes as Godot's `LightmapGIData` holds them.

Godot blends the four probes of the tetrahedron around an object, which it finds in a BSP tree.
"""

import zlib
from base64 import b64encode
from itertools import permutations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...arrays import Floats, Ints, lengths, pack_pairs
from ...formats.gltf import Gltf, Json, is_rigid, read_primitives
from ...formats.images.image import GAMMA
from ...geometry.rotations import transformed
from ..probes import CELL_CORNERS, LightGrid, LitTriangles, light_grid
from ..scene import SKY, EngineScene
from ..tree import NodeTree

# The factors by which Godot's shaders multiply the constant and the linear spherical harmonics.
_CONSTANT, _LINEAR = 0.886227, 1.023327
# Objects are lit up to this many map units outside the level's probes.
_MARGIN = 4096.0
# A cell is cut into a tetrahedron for each order of a point's three coordinates within the cell.
# The tetrahedron's corners are those of the path that steps along the axes in that order.
_ORDERS = list(permutations(range(3)))
_TETRAHEDRA = np.array([np.cumsum([0, *(4 >> axis for axis in order)]) for order in _ORDERS])
# The BSP nodes within a cell. Each has two axes, then where to go if a point is further along the
# first than along the second, and where to go if not: to another of these nodes, or to an order.
_CELL_NODES: tuple[tuple[int, int, Any, Any], ...] = (
    (0, 1, 1, 2),
    (1, 2, (0, 1, 2), 3),
    (0, 2, (1, 0, 2), 4),
    (0, 2, (0, 2, 1), (2, 0, 1)),
    (1, 2, (1, 2, 0), (2, 1, 0)),
)
_NODE = np.dtype([("normal", "<f4", 3), ("distance", "<f4"), ("over", "<i4"), ("under", "<i4")])


def probe_data(gltf: Gltf, tree: NodeTree, scene: EngineScene) -> Json | None:
    """Return the probes for brushwork_light.gd, or None if the level has no light map."""
    surfaces = _lit_triangles(gltf, tree, scene)
    is_baked = any(each.light is not None for each in surfaces)
    return pack_probes(light_grid(surfaces), scene.scale) if is_baked else None


def pack_probes(grid: LightGrid, scale: float) -> Json:
    """Make the probes' arrays, each compressed and in base64. `scale` is the size of a map unit."""
    size = grid.points.max(axis=0) + 2

    def numbers(points: Ints) -> Ints:
        x, y, z = points.reshape(-1, 3).T + 1
        return pack_pairs(pack_pairs(x, y, size[1]), z, size[2])

    corners = np.searchsorted(
        numbers(grid.points), numbers(grid.cells[:, np.newaxis] + CELL_CORNERS)
    )
    points = grid.origin + grid.points * grid.spacing
    low, high = points.min(axis=0) - _MARGIN, points.max(axis=0) + _MARGIN
    # One more tetrahedron encloses everything, and gives the level's mean light outside the cells.
    outer = low + np.vstack([np.zeros(3), 3 * np.diag(high - low)])
    cubes = np.concatenate([grid.cubes, np.repeat([grid.cubes.mean(axis=0)], 4, axis=0)])
    tetrahedra = np.append(corners.reshape(-1, 8)[:, _TETRAHEDRA], len(points) + np.arange(4))
    tree_nodes = _bsp_tree(grid)
    tree_nodes["distance"] *= scale
    return {
        "bounds": (np.array([low, high - low]) * scale).ravel().tolist(),
        "points": _packed((np.vstack([points, outer]) * scale).astype("<f4")),
        "harmonics": _packed(_harmonics(cubes).astype("<f4")),
        "tetrahedra": _packed(tetrahedra.astype("<i4")),
        "bsp": _packed(tree_nodes),
    }


def _lit_triangles(gltf: Gltf, tree: NodeTree, scene: EngineScene) -> list[LitTriangles]:
    """Gather the triangles that have a light map, and those of the sky, by light map."""
    materials = [scene.materials.get(each.get("name", "")) for each in gltf.items("materials")]
    lights: dict[int, Floats | None] = {}
    found: dict[int, list[tuple[Floats, Floats]]] = {}
    for index in tree.attached() if any(each and each.light_map for each in materials) else ():
        number = tree.nodes[index].get("mesh")
        if number is None or not is_rigid(mesh := gltf.items("meshes")[number]):
            continue
        matrix = tree.world(index)
        for each in read_primitives(gltf, mesh):
            material = None if each.material is None else materials[each.material]
            if material and material.baked and material.light_map:
                if (key := id(material.light_map)) not in lights:
                    light = material.baked.gain * material.light_map.values[::-1] ** GAMMA
                    lights[key] = light.clip(max=material.baked.peak)
            elif material and SKY in material.flags:
                lights[key := 0] = None
            else:
                continue
            points = transformed(matrix, each.attributes["POSITION"]) / scene.scale
            uvs = each.attributes.get("TEXCOORD_1", points[:, :2] * 0)
            triangles = each.triangles[:, :: 1 if np.linalg.det(matrix) > 0 else -1]
            found.setdefault(key, []).append((points[triangles], uvs[triangles]))
    return [
        LitTriangles(
            np.vstack([p for p, _ in parts]), np.vstack([u for _, u in parts]), lights[key]
        )
        for key, parts in found.items()
    ]


def _harmonics(cubes: Floats) -> Floats:
    """Convert the light on six sides to the first four spherical harmonics, as (n, 4, 3)."""
    mean, slopes = cubes.mean(axis=(1, 2)), (cubes[:, :, 0] - cubes[:, :, 1]) / 2
    # Limit the slope, so that no side gets negative light.
    slopes *= np.minimum(mean / (lengths(slopes.transpose(0, 2, 1)) + 1e-9), 1)[:, np.newaxis]
    harmonics = np.hstack([mean[:, np.newaxis] / _CONSTANT, slopes[:, [1, 2, 0]] / _LINEAR])
    # Half precision is enough, and compresses much better.
    return harmonics.astype(np.float16).astype(np.float64)


def _bsp_tree(grid: LightGrid) -> NDArray[Any]:
    """Build the tree, in map units. A child comes after its parent, and leaf `n` is `-1 - n`.

    The upper nodes halve the grid until a box is one cell, or has no cell in it.
    """
    count = len(grid.cells)
    outside, upper = -1 - len(_ORDERS) * count, []
    # Each box has its cells' indices, and its lowest and highest grid points. The first box is
    # larger than the grid, so that the space around the grid is not taken for its outermost cells.
    boxes = [(np.arange(count), grid.cells.min(axis=0) - 1, grid.cells.max(axis=0) + 2)]
    links = []  # For each cell: the upper node and the side that lead to it, and its index.
    for number, (cells, low, high) in enumerate(boxes):
        axis = int((high - low).argmax())
        middle = (low[axis] + high[axis]) // 2
        is_over, at_middle = grid.cells[cells, axis] >= middle, np.arange(3) == axis
        halves = (
            (cells[is_over], np.where(at_middle, middle, low), high),
            (cells[~is_over], low, np.where(at_middle, middle, high)),
        )
        children = [outside, outside]
        for side, half in enumerate(halves):
            if len(half[0]) and (half[2] - half[1]).max() == 1:
                links.append((number, side, half[0][0]))
            elif len(half[0]):
                children[side] = len(boxes)
                boxes.append(half)
        upper.append((at_middle, grid.origin[axis] + middle * grid.spacing, *children))
    nodes, firsts = np.array(upper, _NODE), len(upper) + len(_CELL_NODES) * np.arange(count)
    for number, side, cell in links:
        nodes[("over", "under")[side]][number] = firsts[cell]

    lower = np.zeros((count, len(_CELL_NODES)), _NODE)
    for number, (first, second, *branches) in enumerate(_CELL_NODES):
        normal = (np.eye(3)[first] - np.eye(3)[second]) / np.sqrt(2)
        lower["normal"][:, number] = normal
        lower["distance"][:, number] = (grid.origin + grid.cells * grid.spacing) @ normal
        for name, branch in zip(("over", "under"), branches, strict=True):
            lower[name][:, number] = (
                -1 - len(_ORDERS) * np.arange(count) - _ORDERS.index(branch)
                if branch in _ORDERS
                else firsts + branch
            )
    return np.concatenate([nodes, lower.ravel()])


def _packed(values: NDArray[Any]) -> str:
    return b64encode(zlib.compress(values.tobytes())).decode()

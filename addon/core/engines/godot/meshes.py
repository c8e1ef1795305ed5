"""Cuts large meshes into pieces, and gives each piece UVs for Godot's baker or its baked light."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ...arrays import Bools, Floats, Ints, group_sums, owners_of
from ...formats.gltf import Gltf, Primitive, add_mesh, is_rigid, read_primitives
from ...formats.images.image import GAMMA
from ...geometry.polygons import Polygons
from ...level.brushes.atlas import Charts, find_charts, pack_charts
from ..scene import SKY, EngineScene, SceneMaterial
from ..tree import NodeTree
from .project import hint

# In map units. Godot culls whole meshes, and two of its renderers give each only eight lights.
_PIECE_WIDTH, _LEAST_TRIANGLES = 384.0, 48
# A texel in map units, the texels between two charts, and the most along one.
_TEXEL, _GAP, _MOST_TEXELS = 8.0, 3, 1024
# Where in a triangle its light is looked up, as weights of its corners.
_SAMPLES = np.vstack([np.full(3, 1 / 3), 0.1 + 0.7 * np.eye(3), 0.45 - 0.35 * np.eye(3)])


def adapt_meshes(gltf: Gltf, tree: NodeTree, scene: EngineScene) -> None:
    named = (scene.materials.get(each.get("name", "")) for each in gltf.items("materials"))
    materials: dict[int | None, SceneMaterial | None] = {None: None, **dict(enumerate(named))}
    done: dict[int, list[tuple[int, list[int]]]] = {}
    for index, node in enumerate(list(tree.nodes)):
        if "mesh" not in node or not is_rigid(mesh := gltf.items("meshes")[node["mesh"]]):
            continue
        if node["mesh"] not in done:
            primitives = read_primitives(gltf, mesh)
            pieces = _pieces(primitives, [materials[e.material] for e in primitives], scene.scale)
            done[node["mesh"]] = [
                (add_mesh(gltf, f"{mesh.get('name')} {number}", piece), size)
                for number, (piece, size) in enumerate(pieces, 1)
            ]
        made = done[node.pop("mesh")]
        for number, (piece, size) in enumerate(made, 1):
            holder = (
                tree.nodes[tree.add({"name": f"{node['name']} {number}"}, index)]
                if made[1:]
                else node
            )
            holder["mesh"] = piece
            if size:
                hint(holder, lightmap_size=size)


def _pieces(
    primitives: list[Primitive], materials: Sequence[SceneMaterial | None], scale: float
) -> Iterator[tuple[list[Primitive], list[int]]]:
    """Each with the size of the light map that its UVs are laid out for, if they are."""
    if any(each and each.baked for each in materials):
        yield [_with_baked_colours(*pair) for pair in zip(primitives, materials, strict=True)], []
        return
    if all(each and SKY in each.words for each in materials):
        yield primitives, []
        return
    triangles = Polygons.uniform(np.vstack([each.corners for each in primitives]) / scale)
    if any("TEXCOORD_1" in each.attributes for each in primitives):
        yield primitives, _size_for(primitives, triangles)
        return
    counts = np.array([len(each.triangles) for each in primitives])
    owners = owners_of(counts)
    # Smooth triangles of one material are laid out as a patch is, and need no chart each.
    is_smooth = np.concatenate([_are_smooth(each) for each in primitives])
    charts = find_charts(triangles, np.zeros_like(owners), np.where(is_smooth, owners, -1))
    centres = group_sums(charts.owners, triangles.centres()) / np.bincount(charts.owners)[:, None]
    for rows in _halves(np.arange(len(triangles)), centres[charts.owners]):
        used, numbers = np.unique(charts.owners[rows], return_inverse=True)
        places = charts.places.reshape(-1, 3, 2)[rows].reshape(-1, 2)
        own = Charts(numbers, places, charts.lows[used], charts.highs[used])
        atlas = pack_charts(triangles.take(rows), own, _TEXEL, _GAP, _MOST_TEXELS)
        uvs = ((atlas.places + 0.5) / atlas.size).reshape(-1, 3, 2)
        # Blender's UVs have V upward.
        uvs[..., 1] = 1 - uvs[..., 1]
        piece = []
        for number in np.unique(owners[rows]).tolist():
            is_own, whole = owners[rows] == number, primitives[number]
            added = {"TEXCOORD_1": uvs[is_own].reshape(-1, 2)}
            if "TEXCOORD_0" not in whole.attributes:
                added["TEXCOORD_0"] = 0 * added["TEXCOORD_1"]
            piece.append(whole.take(rows[is_own] - counts[:number].sum(), **added))
        yield piece, list(map(int, atlas.size))


def _halves(rows: Ints, centres: Floats) -> Iterator[Ints]:
    own = centres[rows]
    low, high = own.min(axis=0), own.max(axis=0)
    axis = int((high - low).argmax())
    if high[axis] - low[axis] <= _PIECE_WIDTH or len(rows) <= _LEAST_TRIANGLES:
        yield rows
        return
    is_low = own[:, axis] < (low[axis] + high[axis]) / 2
    yield from _halves(rows[is_low], centres)
    yield from _halves(rows[~is_low], centres)


def _are_smooth(primitive: Primitive) -> Bools:
    normals = primitive.attributes.get("NORMAL", 0 * primitive.attributes["POSITION"])
    return np.asarray(np.ptp(normals[primitive.triangles], axis=1).max(axis=1) > 1e-3)


def _size_for(primitives: list[Primitive], triangles: Polygons) -> list[int]:
    """For UVs that were there already."""
    laid = [
        e.attributes["TEXCOORD_1"][e.triangles] for e in primitives if "TEXCOORD_1" in e.attributes
    ]
    flat = Polygons.uniform(np.pad(np.vstack(laid).astype(np.float64), [(0, 0), (0, 0), (0, 1)]))
    side = np.sqrt(triangles.areas().sum() / max(flat.areas().sum(), 1e-9)) / _TEXEL
    return [int(np.clip(side, 16, 2 * _MOST_TEXELS))] * 2


def _with_baked_colours(primitive: Primitive, material: SceneMaterial | None) -> Primitive:
    """The light near each vertex, which is what is shown without the import script."""
    uvs = primitive.attributes.get("TEXCOORD_1")
    if not (material and material.baked and material.light_map) or uvs is None:
        return primitive
    values = material.light_map.values[::-1]
    places = (_SAMPLES @ uvs[primitive.triangles] * values.shape[1::-1]).astype(np.int64)
    x, y = places.clip(0, np.subtract(values.shape[1::-1], 1)).transpose(2, 0, 1)
    light = (_SAMPLES / _SAMPLES.sum(axis=0)).T @ values[y, x]
    weights = Polygons.uniform(primitive.corners).areas().repeat(3) + 1e-9
    vertices = primitive.triangles.ravel()
    sums = group_sums(vertices, light.reshape(-1, 3) * weights[:, np.newaxis], len(uvs))
    means = sums / np.bincount(vertices, weights, len(uvs)).clip(min=1e-12)[:, np.newaxis]
    colours = (material.baked.gain * means**GAMMA).clip(0, 1)
    return replace(primitive, attributes=primitive.attributes | {"COLOR_0": colours})

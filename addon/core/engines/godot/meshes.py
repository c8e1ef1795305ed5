"""Splits large meshes, and adds UVs for Godot's baker or vertex colours from our light map."""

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

# A mesh is halved until each part is at most `_MAX_PART_WIDTH` map units wide or has at most
# `_MIN_TRIANGLES` triangles. Small meshes help because Godot culls whole meshes, and two of its
# renderers give each mesh only eight lights.
_MAX_PART_WIDTH, _MIN_TRIANGLES = 384.0, 48
# For light map UVs: a texel's size in map units, then the gap between UV islands and an island's
# longest side, both in texels.
_TEXEL, _GAP, _MAX_TEXELS = 8.0, 3, 1024
# The barycentric coordinates at which each triangle samples the light map.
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
            parts = _split_mesh(
                primitives, [materials[e.material] for e in primitives], scene.scale
            )
            done[node["mesh"]] = [
                (add_mesh(gltf, f"{mesh.get('name')} {number}", part), size)
                for number, (part, size) in enumerate(parts, 1)
            ]
        made = done[node.pop("mesh")]
        for number, (part, size) in enumerate(made, 1):
            holder = (
                tree.nodes[tree.add({"name": f"{node['name']} {number}"}, index)]
                if made[1:]
                else node
            )
            holder["mesh"] = part
            if size:
                hint(holder, lightmap_size=size)


def _split_mesh(
    primitives: list[Primitive], materials: Sequence[SceneMaterial | None], scale: float
) -> Iterator[tuple[list[Primitive], list[int]]]:
    """Split a mesh into smaller meshes, and yield (primitives, light map size) for each.

    The size is for Godot's baker. It is [] for a mesh that Godot should not bake.
    """
    if any(each and each.baked for each in materials):
        yield [_with_baked_colours(*pair) for pair in zip(primitives, materials, strict=True)], []
        return
    if all(each and SKY in each.flags for each in materials):
        yield primitives, []
        return
    triangles = Polygons.uniform(np.vstack([each.corners for each in primitives]) / scale)
    if any("TEXCOORD_1" in each.attributes for each in primitives):
        yield primitives, _size_for(primitives, triangles)
        return
    counts = np.array([len(each.triangles) for each in primitives])
    owners = owners_of(counts)
    # Smooth-shaded triangles with the same material, such as a patch's, share a UV island (chart).
    is_smooth = np.concatenate([_are_smooth(each) for each in primitives])
    charts = find_charts(triangles, np.zeros_like(owners), np.where(is_smooth, owners, -1))
    centres = group_sums(charts.owners, triangles.centres()) / np.bincount(charts.owners)[:, None]
    for indices in _halves(np.arange(len(triangles)), centres[charts.owners]):
        used, numbers = np.unique(charts.owners[indices], return_inverse=True)
        places = charts.places.reshape(-1, 3, 2)[indices].reshape(-1, 2)
        part_charts = Charts(numbers, places, charts.lows[used], charts.highs[used])
        atlas = pack_charts(triangles.take(indices), part_charts, _TEXEL, _GAP, _MAX_TEXELS)
        uvs = ((atlas.places + 0.5) / atlas.size).reshape(-1, 3, 2)
        # Flip V, which points up in Blender but down in glTF.
        uvs[..., 1] = 1 - uvs[..., 1]
        part = []
        for number in np.unique(owners[indices]).tolist():
            in_primitive, whole = owners[indices] == number, primitives[number]
            added = {"TEXCOORD_1": uvs[in_primitive].reshape(-1, 2)}
            if "TEXCOORD_0" not in whole.attributes:
                added["TEXCOORD_0"] = 0 * added["TEXCOORD_1"]
            part.append(whole.take(indices[in_primitive] - counts[:number].sum(), **added))
        yield part, list(map(int, atlas.size))


def _halves(indices: Ints, centres: Floats) -> Iterator[Ints]:
    """Split triangles across their longest axis, recursively, until each set is small enough."""
    points = centres[indices]
    low, high = points.min(axis=0), points.max(axis=0)
    axis = int((high - low).argmax())
    if high[axis] - low[axis] <= _MAX_PART_WIDTH or len(indices) <= _MIN_TRIANGLES:
        yield indices
        return
    is_low = points[:, axis] < (low[axis] + high[axis]) / 2
    yield from _halves(indices[is_low], centres)
    yield from _halves(indices[~is_low], centres)


def _are_smooth(primitive: Primitive) -> Bools:
    normals = primitive.attributes.get("NORMAL", 0 * primitive.attributes["POSITION"])
    return np.asarray(np.ptp(normals[primitive.triangles], axis=1).max(axis=1) > 1e-3)


def _size_for(primitives: list[Primitive], triangles: Polygons) -> list[int]:
    """Choose a light map size for a mesh that already has a second UV map."""
    uvs = [
        e.attributes["TEXCOORD_1"][e.triangles] for e in primitives if "TEXCOORD_1" in e.attributes
    ]
    flat = Polygons.uniform(np.pad(np.vstack(uvs).astype(np.float64), [(0, 0), (0, 0), (0, 1)]))
    side = np.sqrt(triangles.areas().sum() / max(flat.areas().sum(), 1e-9)) / _TEXEL
    return [int(np.clip(side, 16, 2 * _MAX_TEXELS))] * 2


def _with_baked_colours(primitive: Primitive, material: SceneMaterial | None) -> Primitive:
    """Add vertex colours from the light map. They are shown if the import script is missing."""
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

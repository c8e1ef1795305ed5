"""Copies a level's vertex, face and UV arrays into a Blender mesh."""

from collections.abc import Iterable, Sequence
from typing import Any

import bpy
import numpy as np

from ...core.arrays import Floats, Ints, unit
from ...core.digests import digest
from ...core.geometry.rotations import transformed
from ...core.level.brushes.atlas import lightmap_uvs
from ...core.level.nodes import Mesh
from ...core.level.sprites import sprite_vertices
from ...core.materials.surface_types import SurfaceType
from ...core.options import ImportOptions
from ...core.reload.baseline import Baseline
from ...core.reload.snapshot import UVS
from ..materials.deforms import SPRITE_ATTRIBUTES
from ..materials.light_maps import LIGHTMAP
from ..materials.stages import FADE_ATTRIBUTE
from ..rna import read_array

BRUSH_ATTRIBUTE, LINE_ATTRIBUTE = "map_brush", "map_line"
UV_MAP = UVS.name
HAS_LIGHTMAP = " lightmap"  # In the `shape` of a mesh that has light map UVs.


class MeshData:
    """A mesh to import, as float32 and int32 arrays. `shape` hashes it, to detect changes."""

    __slots__ = ("_has_lightmap", "_sprites", "_types", "arrays", "mesh", "shape")

    def __init__(
        self,
        mesh: Mesh,
        options: ImportOptions,
        types: Sequence[SurfaceType],
        *,
        is_drawn: bool = True,
    ) -> None:
        """`types` are the level's surface types."""
        self.mesh, self._types = mesh, [types[index] for index in mesh.surface_types]
        kinds = [each.texture.shader.sprite for each in self._types]
        self._sprites = sprite_vertices(mesh, kinds) if is_drawn else None
        if self._sprites:
            self._sprites.pivots[:] *= options.scale
        self._has_lightmap = (options.lightmap_uvs and is_drawn) or mesh.light_map_uvs is not None
        self.arrays = Baseline(
            (mesh.positions * options.scale).astype(np.float32, order="C"),
            mesh.corner_vertices.astype(np.int32),
            mesh.face_starts[:-1].astype(np.int32),
            mesh.face_slots.astype(np.int32),
            mesh.smooth.ravel(),
            mesh.uvs.astype(np.float32, order="C"),
        )
        self.shape = self.arrays.digest()
        if mesh.normals is not None:
            self.shape += f" {digest(mesh.normals.astype(np.float32).ravel())}"
        if self._has_lightmap:
            self.shape += HAS_LIGHTMAP
        if mesh.alphas is not None:
            self.shape += f" fade:{digest(mesh.alphas.astype(np.float32))}"
        if self._sprites:
            self.shape += f" sprites:{digest(np.array(self._sprites, np.float32))}"

    def fill(self, target: bpy.types.Mesh, offset: Floats | None = None) -> Baseline:
        """Write the geometry into `target`. Returns a copy that a reload uses to detect edits."""
        self.write(target, offset)
        return with_derived(self.arrays, target, self.shape)

    def write(self, target: Any, offset: Floats | None = None) -> None:
        """Fill an empty mesh.

        Pass `offset` if the object's origin has been moved. It is the transform from the imported
        origin to the current origin.
        """
        mesh, arrays = self.mesh, self.arrays
        positions, normals = arrays.positions, mesh.normals
        if offset is not None:
            positions = transformed(np.linalg.inv(offset), positions).astype(np.float32)
            normals = None if normals is None else unit(normals @ offset[:3, :3])
        ids = None if mesh.sources is None else (mesh.sources.brushes, mesh.sources.lines)
        write_arrays(target, arrays._replace(positions=positions), ids)
        if mesh.alphas is not None:
            fades = target.attributes.new(FADE_ATTRIBUTE, "FLOAT", "CORNER")
            fades.data.foreach_set("value", (1 - mesh.alphas).astype(np.float32))
        for name, vectors in zip(SPRITE_ATTRIBUTES, self._sprites or (), strict=False):
            attribute = target.attributes.new(name, "FLOAT_VECTOR", "POINT")
            attribute.data.foreach_set("vector", vectors.astype(np.float32).ravel())
        if self._has_lightmap:
            uv_map = target.uv_layers.new(name=LIGHTMAP, do_init=False)
            if (uvs := mesh.light_map_uvs) is None:
                is_lit = np.array([each.is_lit for each in self._types], np.bool_)
                uvs = lightmap_uvs(mesh, is_lit[mesh.face_slots])
            uv_map.uv.foreach_set("vector", uvs.astype(np.float32).ravel())
        target.update(calc_edges=True)
        if normals is not None:
            target.normals_split_custom_set(normals.tolist())


def write_arrays(target: Any, arrays: Baseline, ids: Iterable[Ints] | None) -> None:
    """Fill an empty mesh. The caller must then call `update(calc_edges=True)` on it.

    `ids` has two arrays: each face's `map_brush` and each face's `map_line`.
    """
    attributes, polygons = target.attributes, target.polygons
    target.vertices.add(len(arrays.positions))
    target.loops.add(len(arrays.corner_vertices))
    polygons.add(len(arrays.face_starts))
    attributes["position"].data.foreach_set("vector", arrays.positions.ravel())
    attributes[".corner_vert"].data.foreach_set("value", arrays.corner_vertices)
    polygons.foreach_set("loop_start", arrays.face_starts)
    face_attributes = [("material_index", "INT", arrays.face_slots)]
    if ids is not None:
        for name, values in zip((BRUSH_ATTRIBUTE, LINE_ATTRIBUTE), ids, strict=False):
            face_attributes.append((name, "INT", values.astype(np.int32)))
    for name, kind, values in (*face_attributes, ("sharp_face", "BOOLEAN", ~arrays.smooth)):
        attributes.new(name, kind, "FACE").data.foreach_set("value", values)
    target.uv_layers.new(name=UV_MAP, do_init=False).uv.foreach_set("vector", arrays.uvs.ravel())


def with_derived(arrays: Baseline, mesh: bpy.types.Mesh, shape: str) -> Baseline:
    """Return `arrays` plus the light map UVs and custom normals read back from `mesh`.

    `mesh` must have been built from `arrays`. `shape` is its `MeshData.shape`, whose words say
    which layers the mesh has: "ARRAYS_HASH [NORMALS_HASH] [lightmap] [fade:HASH]
    [sprites:HASH]".
    """
    extras = [word for word in shape.split()[1:] if ":" not in word]
    if "lightmap" in extras:
        extras.remove("lightmap")
        arrays = arrays._replace(lightmap_uvs=read_array(mesh.uv_layers[LIGHTMAP].uv, "vector", 2))
    if extras:
        # Blender rounds custom normals, and marks edges sharp where they differ, so read both back.
        is_sharp = read_array(mesh.edges, "use_edge_sharp", dtype=np.bool_)
        corner_edges = read_array(mesh.loops, "edge_index", dtype=np.int32)
        normals = read_array(mesh.corner_normals, "vector", 3)
        arrays = arrays._replace(normals=normals, sharp_edges=is_sharp[corner_edges])
    return arrays


def read_arrays(mesh: bpy.types.Mesh) -> Baseline:
    """Read a mesh's current geometry as a `Baseline`, for comparison with what was imported."""
    uvs = mesh.uv_layers.get(UV_MAP)
    return Baseline(
        read_array(mesh.vertices, "co", 3),
        read_array(mesh.loops, "vertex_index", dtype=np.int32),
        read_array(mesh.polygons, "loop_start", dtype=np.int32),
        read_array(mesh.polygons, "material_index", dtype=np.int32),
        read_array(mesh.polygons, "use_smooth", dtype=np.bool_),
        read_array(uvs.uv, "vector", 2) if uvs else np.zeros((len(mesh.loops), 2), np.float32),
    )


def id_attributes(mesh: bpy.types.Mesh) -> list[Any]:
    """Return the `map_brush` and `map_line` face attributes, or [] if either is missing."""
    attributes = [mesh.attributes.get(name) for name in (BRUSH_ATTRIBUTE, LINE_ATTRIBUTE)]
    are_valid = all(
        each and (each.domain, each.data_type) == ("FACE", "INT") for each in attributes
    )
    return attributes if are_valid else []


def read_side_ids(mesh: bpy.types.Mesh) -> Ints:
    """Read each face's `map_brush` and `map_line` as a (2, faces) array, or zeros if absent."""
    columns = [read_array(each.data, "value", dtype=np.int32) for each in id_attributes(mesh)]
    return np.array(columns) if columns else np.zeros((2, len(mesh.polygons)), np.int64)

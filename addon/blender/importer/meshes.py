"""Copies a level's finished arrays into a Blender mesh, and tells if it was edited since."""

from base64 import b64decode, b64encode
from typing import Any, NamedTuple

import numpy as np

from ...core.digests import digest
from ...core.level.nodes import Mesh
from ...core.options import ImportOptions
from ..rna import read_array
from .lightmaps import lightmap_uvs

BRUSH_ATTRIBUTE, LINE_ATTRIBUTE = "map_brush", "map_line"
_UVS, _LIGHTMAP = "UVMap", "Lightmap"
# Their values are compared in other ways. Blender 4.2 has no attribute for custom normals.
_ORDINARY = {
    *("position", "material_index", "sharp_face", "custom_normal"),
    *(_UVS, BRUSH_ATTRIBUTE, LINE_ATTRIBUTE),
}


class _Arrays(NamedTuple):
    """Flat and in Blender's own types: with others, foreach_set converts one value at a time."""

    positions: Any
    corner_vertices: Any
    face_starts: Any
    face_slots: Any
    smooth: Any
    uvs: Any


class MeshData:
    """A level's mesh, ready for Blender."""

    __slots__ = ("_arrays", "_has_lightmap", "_mesh", "_sources", "shape", "sources")

    def __init__(self, mesh: Mesh, options: ImportOptions) -> None:
        self._mesh, self._has_lightmap = mesh, options.lightmap_uvs
        self._arrays = _Arrays(
            (mesh.positions * options.scale).astype(np.float32).ravel(),
            mesh.corner_vertices.astype(np.int32),
            mesh.face_starts[:-1].astype(np.int32),
            mesh.face_slots.astype(np.int32),
            mesh.smooth.ravel(),
            mesh.uvs.astype(np.float32).ravel(),
        )
        # Only the first word can be read back from Blender exactly.
        self.shape = digest(*self._arrays)
        if mesh.normals is not None:
            self.shape += f" {digest(mesh.normals.astype(np.float32).ravel())}"
        if self._has_lightmap:
            self.shape += " lightmap"
        known = [] if mesh.face_brushes is None else [mesh.face_brushes, mesh.face_lines]
        self._sources = np.array(known, dtype="<i4")
        self.sources = b64encode(self._sources.tobytes()).decode()

    def fill(self, target: Any) -> str:
        """`target` has no geometry. Returns the `written` that `is_mesh_edited` needs."""
        mesh, arrays, attributes = self._mesh, self._arrays, target.attributes
        polygons = target.polygons
        target.vertices.add(len(mesh.positions))
        target.loops.add(len(arrays.corner_vertices))
        polygons.add(len(arrays.face_starts))
        attributes["position"].data.foreach_set("vector", arrays.positions)
        attributes[".corner_vert"].data.foreach_set("value", arrays.corner_vertices)
        polygons.foreach_set("loop_start", arrays.face_starts)
        for name, kind, values in (
            ("material_index", "INT", arrays.face_slots),
            *zip((BRUSH_ATTRIBUTE, LINE_ATTRIBUTE), ("INT", "INT"), self._sources, strict=False),
            ("sharp_face", "BOOLEAN", ~arrays.smooth),
        ):
            attributes.new(name, kind, "FACE").data.foreach_set("value", values)
        target.uv_layers.new(name=_UVS, do_init=False).uv.foreach_set("vector", arrays.uvs)
        if self._has_lightmap:
            layer = target.uv_layers.new(name=_LIGHTMAP, do_init=False)
            layer.uv.foreach_set("vector", lightmap_uvs(mesh).astype(np.float32).ravel())
        target.update(calc_edges=True)
        if mesh.normals is not None:
            target.normals_split_custom_set(mesh.normals.tolist())
        return _extras(target) if self._has_lightmap or mesh.normals is not None else ""


def is_mesh_edited(target: Any, shape: str, written: str) -> bool:
    """Whether filling it anew would lose anything. Selecting and hiding faces are no edits."""
    if target.shape_keys or _UVS not in target.uv_layers or _extras(target) != written:
        return True
    if read_array(target.edges, "is_loose", dtype=np.bool_).any():
        return True
    arrays = _Arrays(
        read_array(target.attributes["position"].data, "vector", 3),
        read_array(target.loops, "vertex_index", dtype=np.int32),
        read_array(target.polygons, "loop_start", dtype=np.int32),
        read_array(target.polygons, "material_index", dtype=np.int32),
        read_array(target.polygons, "use_smooth", dtype=np.bool_),
        read_array(target.uv_layers[_UVS].uv, "vector", 2),
    )
    return digest(*arrays) != shape.split()[0]


def renumber_faces(target: Any, before: str, after: str) -> None:
    """Bring brush indices and lines up to date, given two `sources` of one shape."""
    layers = [target.attributes.get(name) for name in (BRUSH_ATTRIBUTE, LINE_ATTRIBUTE)]
    if not all(layer and (layer.domain, layer.data_type) == ("FACE", "INT") for layer in layers):
        return
    old, new = (np.frombuffer(b64decode(text), "<i4").reshape(2, -1) for text in (before, after))
    current = np.array([read_array(layer.data, "value", dtype=np.int32) for layer in layers])
    if not np.array_equal(current, old):
        # The user has cut or removed faces. What is left still names the side that it came from.
        moves = dict(zip(map(tuple, old.T.tolist()), new.T.tolist(), strict=True))
        faces = [moves.get(tuple(face), face) for face in current.T.tolist()]
        new = np.array(faces).reshape(-1, 2).T
    for layer, values in zip(layers, new, strict=True):
        layer.data.foreach_set("value", np.ascontiguousarray(values, dtype=np.int32))
    target.update_tag()


def _extras(target: Any) -> str:
    """A digest of all that a plain, flat mesh does not have; empty if there is none."""
    found: list[Any] = [b"normals"] if target.has_custom_normals else []
    for attribute in sorted(target.attributes, key=lambda each: each.name.lstrip(".")):
        name = attribute.name
        if name in ("sharp_edge", "uv_seam", ".uv_seam"):
            # Blender adds and drops these as it likes while no edge is marked.
            if (marks := read_array(attribute.data, "value", dtype=np.bool_)).any():
                found += [name.encode(), marks]
        elif name == _LIGHTMAP and attribute.data_type == "FLOAT2":
            found.append(read_array(attribute.data, "vector", 2))
        elif name not in _ORDINARY and not name.startswith("."):
            found.append(name.encode())
    return digest(*found) if found else ""

"""Reads and changes the textures and UVs of a mesh's faces, in Object Mode and in Edit Mode.

A *world-aligned* face has the game's usual projection, wherever it is moved and however it is
stretched. Its corners keep a copy of their UVs, which Blender carries through every edit. Once the
UVs differ from that copy, the user has changed them, and they are left alone.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import bmesh
import bpy
import numpy as np
from bpy.types import Material, Mesh, Object

from ..core.arrays import Bools, Floats, Ints, marked, ranges, starts_of
from ..core.games.profile import GameProfile
from ..core.geometry.polygons import Polygons
from ..core.geometry.rotations import transformed
from ..core.identity import NO_LINE
from ..core.mapping.alignment import Alignment, flattened, uvs_of
from ..core.writing.default_uvs import default_faces
from .importer.meshes import BRUSH_ATTRIBUTE, LINE_ATTRIBUTE, UV_MAP
from .materials.light_maps import LIGHTMAP
from .rna import read_array
from .stored import TEXTURE_NAME, WORLD_UVS

# Returns the size in texels of a material's texture.
SizeFinder = Callable[[Material | None], tuple[int, int]]

# UVs are the same if they differ by less than this, plus this fraction of their size.
_SAME_UV = 1e-5


def texture_layer(mesh: Mesh) -> Any:
    """Return the UV map that textures use, or None."""
    layer = next((each for each in mesh.uv_layers if each.active_render), None)
    return None if layer and layer.name == LIGHTMAP else layer


def world_aligned_faces(mesh: Mesh, among: Bools | None = None) -> Bools:
    """Find the faces that are world-aligned, or that the user has not unwrapped. Not in Edit Mode.

    `among` leaves faces out of the search for Blender's default UVs.
    """
    if not (layer := texture_layer(mesh)):
        return np.ones(len(mesh.polygons), np.bool_)
    uvs, attribute = read_array(layer.uv, "vector", 2), mesh.attributes.get(WORLD_UVS)
    copies = read_array(attribute.data, "vector", 3) if attribute else None
    sizes = read_array(mesh.polygons, "loop_total", dtype=np.int32).astype(np.int64)
    among = np.full(len(sizes), not _is_picture(mesh, len(sizes))) if among is None else among
    return _world_aligned(uvs.astype(np.float64), copies, sizes, among)


def _is_picture(mesh: Mesh, face_count: int) -> bool:
    """Whether a mesh is one face with an image of the user's own, as from Images as Planes."""
    material = mesh.materials[0] if face_count == 1 and mesh.materials else None
    nodes = material.node_tree.nodes if material and material.node_tree else ()
    return any(each.type == "TEX_IMAGE" for each in nodes) and not material.get(TEXTURE_NAME)  # type: ignore[union-attr]


def _world_aligned(uvs: Floats, copies: Floats | None, sizes: Ints, among: Bools) -> Bools:
    """A corner's copy is (u, v, 1). It is (0, 0, 0) if unset, and (0, 0, -1) if the user's."""
    if not len(sizes):
        return np.zeros(0, np.bool_)
    firsts = starts_of(sizes)[:-1]
    copies = np.zeros((len(uvs), 3)) if copies is None else copies
    is_same = np.isclose(copies, np.c_[uvs, np.ones(len(uvs))], _SAME_UV, _SAME_UV).all(axis=1)
    unset = np.flatnonzero(np.logical_and.reduceat(copies[:, 2] == 0, firsts) & among)
    defaults = default_faces(uvs[ranges(firsts[unset], sizes[unset])], starts_of(sizes[unset]))
    return np.asarray(
        np.logical_and.reduceat(is_same, firsts) | marked(unset[defaults], len(sizes))
    )


@contextmanager
def bmesh_of(target: Any) -> Iterator[Any]:
    """Yield a mesh object's BMesh. Call `store` to keep what was changed in it."""
    if target.data.is_editmode:
        yield bmesh.from_edit_mesh(target.data)
        return
    edited = bmesh.new()
    try:
        edited.from_mesh(target.data)
        yield edited
    finally:
        edited.free()


def store(target: Any, edited: Any, *, is_reshaped: bool = False) -> None:
    if target.data.is_editmode:
        bmesh.update_edit_mesh(target.data, loop_triangles=is_reshaped, destructive=is_reshaped)
    else:
        edited.to_mesh(target.data)
        target.data.update()


def side_id(edited: Any, face: Any) -> tuple[int, int] | None:
    """Return the (brush, line) of the map's side or patch that a BMesh face lies on, if any."""
    brushes, lines = map(edited.faces.layers.int.get, (BRUSH_ATTRIBUTE, LINE_ATTRIBUTE))
    return (face[brushes], face[lines]) if brushes and lines and face[lines] != NO_LINE else None


class FaceProjector:
    """Projects textures onto the faces of one object's BMesh."""

    def __init__(
        self, target: Object, edited: Any, game: GameProfile, scale: float, size_of: SizeFinder
    ) -> None:
        """`scale` is the scene's units for each map unit."""
        self.target, self.edited, self._game, self._size_of = target, edited, game, size_of
        self._to_map = np.diag([*[1 / scale] * 3, 1]) @ np.array(target.matrix_world)
        # A cutter without materials gives its faces to a mesh whose first material they take.
        cut = (each for each in bpy.data.objects if each.modifiers and target in _cutters(each))
        slots = target.material_slots or next(cut, target).material_slots
        self._materials = [slot.material for slot in slots] or [None]
        assert isinstance(target.data, Mesh)
        self._mesh, layer = target.data, texture_layer(target.data)
        self._uv_name = layer.name if layer else UV_MAP
        self._had_uvs = layer is not None
        self.usual = Alignment(0, 0, *[game.writing.texture_scale] * 2)

    def add_layers(self) -> None:
        """Prepare for `project`. Adding a layer makes earlier references to faces invalid."""
        layers = self.edited.loops.layers
        for kind, name in (layers.uv, self._uv_name), (layers.float_vector, WORLD_UVS):
            if name not in kind:
                kind.new(name)

    def material_of(self, face: Any) -> Material | None:
        return self._materials[min(face.material_index, len(self._materials) - 1)]

    def size_of(self, face: Any) -> tuple[int, int]:
        return self._size_of(self.material_of(face))

    def polygons(self, faces: Sequence[Any]) -> Polygons:
        """Return faces in map units."""
        points = np.reshape([vertex.co[:] for face in faces for vertex in face.verts], (-1, 3))
        return Polygons(transformed(self._to_map, points), starts_of(_sizes(faces)))

    def flat(self, faces: Sequence[Any]) -> Floats:
        return flattened(self.polygons(faces), self._game.axis_epsilon)

    def uvs(self, faces: Sequence[Any]) -> Floats:
        layer = self.edited.loops.layers.uv.get(self._uv_name)
        found = [each[layer].uv[:] if layer else (0, 0) for face in faces for each in face.loops]
        return np.reshape(found, (-1, 2)).astype(np.float64)

    def world_aligned(self, *, finds_defaults: bool) -> list[Any]:
        """List the world-aligned faces, and if asked those that still have Blender's own UVs."""
        faces = [each for each in self.edited.faces if not side_id(self.edited, each)]
        if not self._had_uvs:
            return faces if finds_defaults else []
        layer = self.edited.loops.layers.float_vector.get(WORLD_UVS)
        copies = np.array([e[layer][:] for face in faces for e in face.loops]) if layer else None
        among = np.full(len(faces), finds_defaults and not _is_picture(self._mesh, len(faces)))
        is_aligned = _world_aligned(self.uvs(faces), copies, _sizes(faces), among)
        return [faces[index] for index in np.flatnonzero(is_aligned).tolist()]

    def project(self, faces: Sequence[Any], alignment: Alignment | None = None) -> bool:
        """Align faces as given, or else with the world. Returns whether any UV has changed."""
        if not faces:
            return False
        sizes = np.repeat([self.size_of(each) for each in faces], _sizes(faces), axis=0)
        uvs = uvs_of(self.flat(faces), alignment or self.usual, sizes)
        is_changed = not np.allclose(uvs, self.uvs(faces), _SAME_UV, _SAME_UV)
        if is_changed or alignment:
            self.set_uvs(faces, uvs, is_world_aligned=alignment is None)
        return is_changed

    def set_uvs(self, faces: Sequence[Any], uvs: Floats, *, is_world_aligned: bool = False) -> None:
        layers = self.edited.loops.layers
        layer, copies = layers.uv[self._uv_name], layers.float_vector[WORLD_UVS]
        corners = (each for face in faces for each in face.loops)
        for corner, uv in zip(corners, uvs.tolist(), strict=True):
            corner[layer].uv = uv
            corner[copies] = (*uv, 1) if is_world_aligned else (0, 0, -1)


def align_to_world(
    target: Object, game: GameProfile, scale: float, size_of: SizeFinder, *, finds_defaults: bool
) -> bool:
    """Bring the UVs of a mesh's world-aligned faces up to date, and those of its cutters.

    Returns whether any has changed.
    """
    is_changed = _align(target, game, scale, size_of, finds_defaults=finds_defaults)
    for cutter in _cutters(target) if WORLD_UVS in target.data.attributes else ():  # type: ignore[union-attr]
        is_changed |= _align(cutter, game, scale, size_of, finds_defaults=True)
    return is_changed


def _cutters(target: Any) -> list[Object]:
    found = (each.object for each in target.modifiers if each.type == "BOOLEAN")
    return [each for each in found if each and each.type == "MESH"]


def _align(
    target: Object, game: GameProfile, scale: float, size_of: SizeFinder, *, finds_defaults: bool
) -> bool:
    assert target.data
    if target.data.library or target.data.users - target.data.use_fake_user > 1:
        return False  # One set of UVs cannot suit objects in several places.
    with bmesh_of(target) as edited:
        projector = FaceProjector(target, edited, game, scale, size_of)
        if not projector.world_aligned(finds_defaults=finds_defaults):
            return False
        projector.add_layers()
        if is_changed := projector.project(projector.world_aligned(finds_defaults=finds_defaults)):
            store(target, edited)
        return is_changed


def _sizes(faces: Sequence[Any]) -> Ints:
    return np.array([len(each.loops) for each in faces], np.int64)

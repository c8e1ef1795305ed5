"""Finds the materials and UVs that the user has given to faces, and puts them on brush sides.

Moving a vertex stretches the texture on its faces. This does not count as editing the UVs, so the
side keeps its projection.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..arrays import Bools, Floats, Ints, marked, owners_of, starts_of
from ..geometry.polygons import Polygons
from ..geometry.rotations import is_identity, transformed
from ..geometry.surfaces import Surface, weld
from ..level.brushes.uvs import project
from ..reload.face_diff import FaceChanges, ImportedFaces
from .mesh_brushes import TriangleMesh
from .primitives import Primitives, SideEdit
from .side_numbers import SAME_UV, fit_mapping

# Blender's rounding error in a UV coordinate: a fixed part, and a fraction of the coordinate.
_UV_NOISE, _RELATIVE_UV_NOISE = 1e-5, 2e-7


class EditedMesh(NamedTuple):
    """A mesh from the scene, in map units. Each face's `source` is its side's index."""

    surface: Surface
    uvs: Floats  # (corners, 2), or NaN if the mesh has no UV map.
    triangles: Ints  # (triangles, 3) corner indices, as Blender draws the faces.
    # For each face, its material's texture name, or "" if the material is the imported one.
    textures: NDArray[np.object_]
    has_whole_brushes: bool = False  # True for the mesh of Edit Brushes.

    def transformed(self, matrix: Floats) -> "EditedMesh":
        if is_identity(matrix):
            return self
        surface = replace(self.surface, vertices=transformed(matrix, self.surface.vertices))
        step = 1 if np.linalg.det(matrix) > 0 else -1
        return self._replace(surface=surface, triangles=self.triangles[:, ::step])

    def triangles_of(self, faces: Ints) -> TriangleMesh:
        surface = self.surface
        owners = owners_of(surface.sizes)[self.triangles[:, 0]]
        rows = np.flatnonzero(marked(faces, len(surface))[owners])
        corners = self.triangles[rows]
        vertices = surface.corners[corners]
        textures = self.textures[owners[rows]]
        return TriangleMesh(
            surface.vertices[vertices], vertices, self.uvs[corners], owners[rows], textures
        )


class FaceTextures:
    """Transfers the user's materials and UVs from the faces of one mesh to brush sides.

    For each piece of the mesh, call `compare` first, and then `textured` for the piece's sides.
    """

    def __init__(
        self,
        primitives: Primitives,
        imported: ImportedFaces,
        mesh: EditedMesh,
        changes: FaceChanges,
        *,
        is_writing: bool = True,
    ) -> None:
        """If `is_writing` is False, edited materials and UVs are detected but not transferred."""
        self._primitives, self._imported, self._mesh = primitives, imported, mesh
        self._corner_twins, self._is_writing = changes.corner_twins, is_writing
        self._has_twin = changes.face_twins >= 0
        self._is_renamed = mesh.textures != ""
        self._is_realigned = np.zeros(len(mesh.surface), np.bool_)
        # Masks of the faces whose edited material or UVs are not yet transferred to a side.
        self.has_new_material = self._is_renamed & (mesh.surface.sources >= 0)
        self.has_new_uvs = self._is_realigned.copy()
        self.notes: list[str] = []

    def compare(self, mesh: EditedMesh, faces: Ints) -> None:
        """Find the faces whose UVs the user has edited. `mesh` has the piece's move undone."""
        self._mesh = mesh
        surface = mesh.surface
        faces = faces[surface.sources[faces] >= 0]
        corners, owners = surface.corners_of(faces), faces.repeat(surface.sizes[faces])
        uvs, twins, sides = mesh.uvs[corners], self._corner_twins[corners], surface.sources[owners]
        noise = _UV_NOISE + _RELATIVE_UV_NOISE * np.abs(uvs)
        differs = (np.abs(uvs - self._imported.uvs[twins]) > noise).any(axis=1) & (twins >= 0)
        is_original = ~differs
        # On a reshaped face or a patch, a UV also counts as original if another corner of the side
        # was imported with it, or if the side's projection gives it.
        is_on_patch = sides >= self._primitives.side_count
        rows = np.flatnonzero(~self._has_twin[owners] | (differs & is_on_patch))
        if len(rows) and not np.isnan(uvs).any():
            points = surface.vertices[surface.corners[corners[rows]]]
            is_original[rows] = self._are_old_uvs(sides[rows], uvs[rows])
            is_original[rows] |= self._are_projected(sides[rows], points, uvs[rows])
            differs[rows] &= ~is_original[rows]
        has_original_uv = marked(owners[is_original], len(surface))
        is_edited = marked(owners[differs], len(surface)) | ~has_original_uv
        self._is_realigned[faces] = self.has_new_uvs[faces] = is_edited[faces]

    def _are_old_uvs(self, sides: Ints, uvs: Floats) -> Bools:
        """For each UV, whether any imported corner of the same side had it."""
        imported = self._imported
        old_sides = imported.surface.sources.repeat(imported.surface.sizes)
        old = np.flatnonzero(np.isin(old_sides, sides))
        points = np.pad(np.vstack([imported.uvs[old], uvs]), [(0, 0), (0, 1)]).clip(-1e6, 1e6)
        groups = np.append(old_sides[old], sides)
        labels, firsts = weld(np.nan_to_num(points), groups, 10 * _UV_NOISE)
        return np.asarray(firsts[labels[len(old) :]] < len(old))

    def _are_projected(self, sides: Ints, points: Floats, uvs: Floats) -> Bools:
        """For each UV, whether its side's projection gives that UV at its point."""
        is_brush = sides < self._primitives.side_count
        found = np.zeros(len(sides), np.bool_)
        projected = project(self._primitives.mappings[sides[is_brush]], points[is_brush])
        found[is_brush] = (np.abs(projected - uvs[is_brush]) <= SAME_UV).all(axis=1)
        return found

    def edited_sides(self, faces: Ints) -> list[int]:
        """List the sides on which any of `faces` has an edited material or edited UVs."""
        sides = self._mesh.surface.sources[faces[(self.has_new_material | self.has_new_uvs)[faces]]]
        return np.unique(sides).tolist() if self._is_writing else []

    def textured(self, side: SideEdit, faces: Ints) -> SideEdit:
        """Give a side the material and UVs of its own faces among `faces`."""
        return self._textured(side, faces[self._mesh.surface.sources[faces] == side.side])

    def textured_as(self, side: SideEdit, triangles: TriangleMesh) -> SideEdit:
        """Give a side the material and UVs of the triangles that lie on it."""
        faces = np.unique(triangles.faces[triangles.faces >= 0])
        if len(with_ids := faces[self._mesh.surface.sources[faces] >= 0]):
            return self._textured(side, with_ids)
        # Ignore the arbitrary material of a face made by Blender's Fill, whose UVs have no area.
        flat = np.pad(triangles.uvs, [(0, 0), (0, 0), (0, 1)])
        is_filled = len(faces) and not np.nansum(Polygons.uniform(flat).areas())
        names = [name for name in triangles.textures if name and not is_filled]
        return self._renamed(side, names[0]) if names else side

    def _textured(self, side: SideEdit, faces: Ints) -> SideEdit:
        if not self._is_writing:
            return side
        mesh = self._mesh
        if self._is_renamed[faces].any():
            if len(set(mesh.textures[faces])) == 1:
                side = self._renamed(side, mesh.textures[faces[0]])
                self.has_new_material[faces] = False
            else:
                self.notes.append("has a texture on part of a side or patch, which is not written")
        if self._is_realigned[faces].any():
            # Leave extruded faces out of the fit: their UVs lie on a line, and give no projection.
            corners, sizes = mesh.surface.corners_of(faces), mesh.surface.sizes[faces]
            areas = Polygons(np.pad(mesh.uvs[corners], [(0, 0), (0, 1)]), starts_of(sizes)).areas()
            corners = corners[((areas > _UV_NOISE) | (areas.max() <= _UV_NOISE)).repeat(sizes)]
            points = mesh.surface.vertices[mesh.surface.corners[corners]]
            mapping, is_exact = fit_mapping(points, mesh.uvs[corners])
            if is_exact and side.side < self._primitives.side_count:
                side = side._replace(mapping=mapping)
                self.has_new_uvs[faces] = False
            elif self.has_new_uvs[faces].any():
                self.notes.append("has UVs that no projection gives, which are not written")
        return side

    def _renamed(self, side: SideEdit, texture: str) -> SideEdit:
        is_same = texture.lower() == self._primitives.texture_of(side.side).lower()
        return side._replace(texture=None if is_same else texture)

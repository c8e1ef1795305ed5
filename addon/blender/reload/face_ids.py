"""Updates the ids (`map_brush`, `map_line`) and UVs of faces in the meshes that a reload keeps."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import bpy
import numpy as np
from bpy.types import Material, Mesh, Object

from ...core.arrays import Ints, owners_of
from ...core.geometry.polygons import Polygons
from ...core.geometry.rotations import transformed
from ...core.identity import LOST_LINE, NO_LINE
from ...core.level.level import Level
from ...core.reload.baseline import Baseline, anchor_of, is_near, pivot_matrix, side_ids
from ...core.reload.conflicts import SHAPE
from ...core.reload.manifest import Manifest, ObjectRecord
from ...core.reload.successors import follow_sides
from ..importer.meshes import UV_MAP, MeshData, id_attributes, read_side_ids
from ..importer.object_specs import ObjectSpec
from ..rna import read_array
from .mesh_layers import corner_elements, mesh_of, write_uvs
from .slots import slot_for, slot_identities


def original_faces(current: Ints, sources: str) -> Ints:
    """For each `SideId` in `current`, find an imported face on the same brush side, or -1."""
    given = side_ids(sources)
    if np.array_equal(current, given):
        return np.arange(given.shape[1], dtype=np.int64)
    faces = {tuple(pair): face for face, pair in enumerate(given.T.tolist())}
    return np.array([faces.get(tuple(pair), -1) for pair in current.T.tolist()], dtype=np.int64)


def renumber_faces(mesh: Mesh, before: str, after: str) -> None:
    """Update the ids of a mesh's own faces.

    `before` and `after` are the old and new `ObjectRecord.sources`, and must list the same faces.
    """
    faces = original_faces(read_side_ids(mesh), before)
    _write_ids(mesh, np.flatnonzero(faces >= 0), side_ids(after)[:, faces[faces >= 0]])


def _write_ids(mesh: Mesh, faces: Ints, ids: Ints) -> None:
    for layer, numbers in zip(id_attributes(mesh), ids, strict=False):
        current = read_array(layer.data, "value", dtype=np.int32)
        current[faces] = numbers
        layer.data.foreach_set("value", current)
    mesh.update_tag()


def realign_faces(mesh: Mesh, faces: Ints, before: Baseline, after: Baseline) -> None:
    """Change a mesh's UVs as the map has changed them, between two meshes of the same shape.

    `faces` has, for each of the mesh's faces, its original in those two meshes, or -1.
    """
    surface, corner_faces = before.surface(), faces[corner_elements(mesh)["FACE"]]
    realigned = np.unique(
        owners_of(surface.sizes)[(np.abs(before.uvs - after.uvs) > 0).any(axis=1)]
    )
    if len(realigned) and UV_MAP in mesh.uv_layers:
        uvs = read_array(mesh.uv_layers[UV_MAP].uv, "vector", 2)
        current = np.column_stack([uvs, np.ones(len(uvs))])
        for face in realigned.tolist():
            corners = surface.corners_of(np.array([face]))
            start = np.column_stack([before.uvs[corners], np.ones(len(corners))])
            change = np.linalg.lstsq(start, after.uvs[corners], rcond=None)[0]
            uvs[corner_faces == face] = current[corner_faces == face] @ change
        write_uvs(mesh, UV_MAP, uvs)


class _Loan(NamedTuple):
    """Faces of one imported object that are in another object's mesh."""

    borrower: Object
    faces: Ints  # For each face of the borrower, its original among the imported faces, or -1.
    old: ObjectRecord
    new_ids: Ints
    is_copy: bool  # True if the imported object still has these faces too.


class BorrowedFaces:
    """Updates the faces that Join, Separate or Duplicate has put into other meshes.

    Create it before the reload changes anything, and call `update` at the end.
    """

    def __init__(
        self,
        level: Level,
        manifest: Manifest,
        kept: Sequence[tuple[ObjectSpec, ObjectRecord]],
        objects: dict[int, Object],
        others: Iterable[Object],
    ) -> None:
        """`objects` are the imported objects by record number. `others` are the user's."""
        self._level, self._specs = level, {old.number: spec for spec, old in kept}
        self._scale = manifest.options.get("scale", level.options.scale)
        current = [r for r in manifest.records if r.sources and SHAPE not in r.conflict_base]
        sources = {objects[r.number]: r.sources for r in current if r.number in objects}
        sources |= {
            objects[r.number]: ""
            for r in manifest.records
            if r.has_own_geometry and r.number in objects
        }
        seen = {target.data for target in objects.values()}
        sources |= {each: "" for each in {e.data: e for e in others if e.data not in seen}.values()}
        self._borrowed = {
            t: ids for t, own in sources.items() if (ids := _foreign_ids(t, own)) is not None
        }
        self._loans: list[_Loan] = []
        lines = np.unique([line for ids in self._borrowed.values() for line in ids[1].tolist()])
        for old in (r for r in current if len(lines) and r.has_brushes and not r.is_aside):
            if np.isin(side_ids(old.sources)[1], lines).any():
                self._loans += self._loans_of(old, objects.get(old.number))
        # The objects whose faces were moved to other meshes, and which the map has now reshaped.
        moved = (each.old for each in self._loans if not each.is_copy)
        self.outdated = {old.number for old in moved if not self._meshes_of(old)}

    def update(self, refilled: Iterable[Object], materials: Mapping[str, Material]) -> None:
        """Give the faces their new ids, and new textures to those that were moved and not copied."""
        targets = set(bpy.data.objects if self._borrowed else ()) - set(refilled)
        for target, ids in self._borrowed.items():
            if target in targets:
                faces = np.flatnonzero(ids[1] != NO_LINE)
                _write_ids(mesh_of(target), faces, np.array([[0], [LOST_LINE]]))
        for target, originals, old, new_ids, is_copy in self._loans[::-1]:
            if target not in targets:
                continue
            mesh, faces = mesh_of(target), np.flatnonzero(originals >= 0)
            _write_ids(mesh, faces, new_ids[:, originals[faces]])
            if is_copy or not (meshes := self._meshes_of(old)):
                continue
            realign_faces(mesh, originals, *meshes)
            slots = self._specs[old.number].record.slots
            for face, original in zip(faces.tolist(), originals[faces].tolist(), strict=True):
                before, after = (
                    old.slots[meshes[0].face_slots[original]],
                    slots[meshes[1].face_slots[original]],
                )
                polygon = mesh.polygons[face]
                if (
                    before != after
                    and after[1] in materials
                    and before[1] in slot_identities(target)[polygon.material_index :][:1]
                ):
                    polygon.material_index = slot_for(target, materials[after[1]], ())

    def _loans_of(self, old: ObjectRecord, owner: Object | None) -> Iterator[_Loan]:
        new_ids = self._new_ids(old)
        kept = read_side_ids(owner.data)[1] if owner and isinstance(owner.data, Mesh) else []
        for target, ids in self._borrowed.items():
            faces = original_faces(ids, old.sources)
            if (faces >= 0).any():
                yield _Loan(
                    target, faces, old, new_ids, bool(np.isin(ids[1, faces >= 0], kept).all())
                )

    def _meshes_of(self, old: ObjectRecord) -> tuple[Baseline, Baseline] | None:
        """Return an object's old and new mesh in the map, if they have the same shape and place."""
        spec = self._specs.get(old.number)
        if not (spec and isinstance(spec.geometry, MeshData) and old.baseline):
            return None
        before, after = Baseline.from_bytes(old.baseline), spec.geometry.arrays
        is_same = after.has_shape_of(before) and is_near(
            old.state.location, spec.record.state.location
        )
        return (before, after) if is_same else None

    def _new_ids(self, old: ObjectRecord) -> Ints:
        """Return the present `SideId` of each face that an object had at the last import."""
        spec, brushes, ids = (
            self._specs.get(old.number),
            self._level.source.brushes,
            side_ids(old.sources),
        )
        base = Baseline.from_bytes(old.baseline) if old.baseline else None
        if (
            spec
            and isinstance(spec.geometry, MeshData)
            and base
            and spec.geometry.arrays.has_shape_of(base)
        ):
            return side_ids(spec.record.sources)
        found = np.tile([[0], [LOST_LINE]], ids.shape[1])
        if brushes and base:
            faces = base.surface().polygons()
            corners = transformed(pivot_matrix(old.anchor or anchor_of(old.state)), faces.corners)
            sides = follow_sides(Polygons(corners / self._scale, faces.starts), ids, brushes)
            found[:, sides >= 0] = brushes.ids_of(sides[sides >= 0])
        return found


def _foreign_ids(target: Object, sources: str) -> Ints | None:
    """Return a mesh's ids, with zeros on the faces that are its own. Returns None if all are."""
    mesh = target.data
    # Base64 has 32 characters for every three faces.
    if not isinstance(mesh, Mesh) or mesh.library or len(mesh.polygons) == len(sources) * 3 // 32:
        return None
    ids = read_side_ids(mesh)
    ids[:, original_faces(ids, sources) >= 0] = NO_LINE
    return ids if ids[1].any() else None

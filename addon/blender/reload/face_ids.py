"""Updates the ids (`map_brush`, `map_line`) and UVs of faces in the meshes that a reload keeps."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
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
from ...core.reload.successors import (
    WIDTH,
    follow_sides,
    level_primitives,
    link_primitives,
    nearest_sides,
)
from ..importer.meshes import UV_MAP, MeshData, id_attributes, read_side_ids
from ..importer.object_specs import ObjectSpec
from ..rna import read_array
from .mesh_layers import corner_elements, mesh_of, write_uvs
from .slots import slot_for, slot_identities

# The `SideId` of a face whose brush side has left the map, as a (2, 1) column.
_LOST_ID = np.array([[0], [LOST_LINE]])


def original_faces(current: Ints, sources: str) -> Ints:
    """For each `SideId` in `current`, find an imported face on the same brush side, or -1."""
    given = side_ids(sources)
    if np.array_equal(current, given):
        return np.arange(given.shape[1], dtype=np.int64)
    faces = {tuple(pair): face for face, pair in enumerate(given.T.tolist())}
    return np.array([faces.get(tuple(pair), -1) for pair in current.T.tolist()], dtype=np.int64)


def renumber_faces(mesh: Mesh, before: str, after: str) -> None:
    """Update `map_brush` and `map_line` on the faces that were imported into this mesh.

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
    """Apply the map's change of texture alignment to a mesh's UVs.

    `before` and `after` are the map's old and new mesh, and must have the same shape. `faces` has,
    for each face of `mesh`, its index in `before` and `after`, or -1.
    """
    surface = before.surface()
    is_changed = (np.abs(before.uvs - after.uvs) > 0).any(axis=1)
    realigned = np.unique(owners_of(surface.sizes)[is_changed])
    if not len(realigned) or UV_MAP not in mesh.uv_layers:
        return
    corner_faces = faces[corner_elements(mesh)["FACE"]]
    uvs = read_array(mesh.uv_layers[UV_MAP].uv, "vector", 2)
    current = np.column_stack([uvs, np.ones(len(uvs))])
    for face in realigned.tolist():
        # Fit an affine transform from the face's old UVs to its new UVs.
        corners = surface.corners_of(np.array([face]))
        start = np.column_stack([before.uvs[corners], np.ones(len(corners))])
        change = np.linalg.lstsq(start, after.uvs[corners], rcond=None)[0]
        uvs[corner_faces == face] = current[corner_faces == face] @ change
    write_uvs(mesh, UV_MAP, uvs)


class _Loan(NamedTuple):
    """Faces that were imported for one object, the lender, and are now in another's mesh."""

    borrower: Object
    originals: (
        Ints  # For each face of the borrower, its index in the lender's imported mesh, or -1.
    )
    lender: ObjectRecord
    new_ids: Ints  # (2, faces): the new `SideId` of each face in the lender's imported mesh.
    is_copy: bool  # True if the lender still has these faces too.


class BorrowedFaces:
    """Updates the imported faces that Join, Separate or Duplicate has put into other meshes.

    Create an instance before the reload changes any object, and call `update` at the end.
    """

    def __init__(
        self,
        level: Level,
        manifest: Manifest,
        kept: Sequence[tuple[ObjectSpec, ObjectRecord]],
        objects: dict[int, Object],
        added: Iterable[Object],
    ) -> None:
        """`objects` has the imported objects by record number, and `added` the user's objects."""
        self._level = level
        self._specs = {old.number: spec for spec, old in kept}
        self._old_primitives = np.frombuffer(manifest.primitives).reshape(-1, WIDTH)
        self._scale = manifest.options.get("scale", level.options.scale)
        self._borrowed = find_borrowers(manifest, objects, added)
        self._loans: list[_Loan] = []
        lines = np.unique([line for ids in self._borrowed.values() for line in ids[1].tolist()])
        for old in manifest.records:
            can_lend = _has_current_ids(old) and old.has_brushes and not old.is_aside
            if len(lines) and can_lend and np.isin(side_ids(old.sources)[1], lines).any():
                self._loans += self._loans_of(old, objects.get(old.number))
        # Record numbers of objects that lost faces to other meshes, and that the map has now moved
        # or reshaped.
        lenders = (loan.lender for loan in self._loans if not loan.is_copy)
        self.outdated = {old.number for old in lenders if not self._unmoved_meshes(old)}

    def update(self, refilled: Iterable[Object], materials: Mapping[str, Material]) -> None:
        """Update the ids of all borrowed faces, and the textures of those that are not copies.

        Objects in `refilled` are skipped, because the reload has rebuilt their meshes.
        """
        if not self._borrowed:
            return
        targets = set(bpy.data.objects) - set(refilled)
        # Mark every borrowed face as lost. The second loop gives ids to those still in the map.
        for target, ids in self._borrowed.items():
            if target in targets:
                _write_ids(mesh_of(target), np.flatnonzero(ids[1] != NO_LINE), _LOST_ID)
        for loan in reversed(self._loans):
            if loan.borrower in targets:
                faces = np.flatnonzero(loan.originals >= 0)
                _write_ids(mesh_of(loan.borrower), faces, loan.new_ids[:, loan.originals[faces]])
                if not loan.is_copy:
                    self._retexture(loan, materials)

    def _retexture(self, loan: _Loan, materials: Mapping[str, Material]) -> None:
        """Give borrowed faces the map's new UVs and materials, but keep the user's materials."""
        if not (meshes := self._unmoved_meshes(loan.lender)):
            return
        before, after = meshes
        mesh = mesh_of(loan.borrower)
        realign_faces(mesh, loan.originals, before, after)
        new_slots = self._specs[loan.lender.number].record.slots
        for face in np.flatnonzero(loan.originals >= 0).tolist():
            old_slot = loan.lender.slots[before.face_slots[loan.originals[face]]]
            new_slot = new_slots[after.face_slots[loan.originals[face]]]
            if old_slot == new_slot or new_slot[1] not in materials:
                continue
            identities, index = slot_identities(loan.borrower), mesh.polygons[face].material_index
            if index < len(identities) and identities[index] == old_slot[1]:
                index = slot_for(loan.borrower, materials[new_slot[1]], ())
                mesh.polygons[face].material_index = index

    def _loans_of(self, old: ObjectRecord, lender: Object | None) -> Iterator[_Loan]:
        new_ids = self._new_ids(old)
        lines = read_side_ids(lender.data)[1] if lender and isinstance(lender.data, Mesh) else []
        for borrower, ids in self._borrowed.items():
            originals = original_faces(ids, old.sources)
            if (originals >= 0).any():
                is_copy = bool(np.isin(ids[1, originals >= 0], lines).all())
                yield _Loan(borrower, originals, old, new_ids, is_copy)

    def _unmoved_meshes(self, old: ObjectRecord) -> tuple[Baseline, Baseline] | None:
        """Return the map's old and new mesh for an object, or None if shape or location differ."""
        spec = self._specs.get(old.number)
        if not (spec and isinstance(spec.geometry, MeshData) and old.baseline):
            return None
        before, after = Baseline.from_bytes(old.baseline), spec.geometry.arrays
        is_in_place = is_near(old.state.location, spec.record.state.location)
        return (before, after) if is_in_place and after.has_shape_of(before) else None

    @cached_property
    def _successors(self) -> Ints:
        """For each brush and patch of the last import, its index in the map now, or -1."""
        links = link_primitives(self._old_primitives, level_primitives(self._level))
        successors = np.full(len(self._old_primitives), -1)
        successors[links[links >= 0]] = np.flatnonzero(links >= 0)
        return successors

    def _new_ids(self, old: ObjectRecord) -> Ints:
        """Return the new `SideId` of each face that an object had at the last import."""
        spec = self._specs.get(old.number)
        if spec and has_same_shape(spec, old):
            return side_ids(spec.record.sources)
        old_ids, brushes = side_ids(old.sources), self._level.source.brushes
        new_ids = np.tile(_LOST_ID, old_ids.shape[1])
        if brushes and old.baseline:
            faces = Baseline.from_bytes(old.baseline).surface().polygons()
            corners = transformed(pivot_matrix(old.anchor or anchor_of(old.state)), faces.corners)
            sides = follow_sides(Polygons(corners / self._scale, faces.starts), old_ids, brushes)
            if old.primitives and (sides < 0).any():
                # No side lies under these faces now, so look for brushes that have been moved.
                moved = self._successors[np.frombuffer(old.primitives, "<i4")]
                lost = np.flatnonzero((sides < 0) & (moved >= 0))
                sides[lost] = nearest_sides(faces.planes().normals[lost], moved[lost], brushes)
            new_ids[:, sides >= 0] = brushes.ids_of(sides[sides >= 0])
        return new_ids


def has_same_shape(spec: ObjectSpec, old: ObjectRecord) -> bool:
    """Whether the map's old and new meshes have the same shape, ignoring textures and UVs."""
    if not (isinstance(spec.geometry, MeshData) and old.baseline):
        return False
    return spec.geometry.arrays.has_shape_of(Baseline.from_bytes(old.baseline))


def _has_current_ids(record: ObjectRecord) -> bool:
    """Whether an object's face ids refer to the version of the map that was last loaded."""
    return bool(record.sources) and SHAPE not in record.conflict_base


def find_borrowers(
    manifest: Manifest, objects: dict[int, Object], added: Iterable[Object]
) -> dict[Object, Ints]:
    """Find the objects that have faces imported for another object, with their `_foreign_ids`."""
    records = [each for each in manifest.records if each.number in objects]
    sources = {objects[each.number]: each.sources for each in records if _has_current_ids(each)}
    sources |= {objects[each.number]: "" for each in records if each.has_own_geometry}
    # Objects can share a mesh, so take only one of the user's objects for each mesh.
    imported_data = {each.data for each in objects.values()}
    added_by_data = {each.data: each for each in added if each.data not in imported_data}
    sources |= dict.fromkeys(added_by_data.values(), "")
    found = {target: _foreign_ids(target, own) for target, own in sources.items()}
    return {target: ids for target, ids in found.items() if ids is not None}


def _foreign_ids(target: Object, sources: str) -> Ints | None:
    """Return the ids of a mesh's faces, with zeros for the faces that `sources` lists.

    Returns None if the mesh has no face that was imported for another object.
    """
    mesh = target.data
    if not isinstance(mesh, Mesh) or mesh.library:
        return None
    ids = read_side_ids(mesh)
    ids[:, original_faces(ids, sources) >= 0] = NO_LINE
    return ids if ids[1].any() else None

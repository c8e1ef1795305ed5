"""Reads the scene's meshes that have faces from the map, and finds the brushes that each shows."""

from base64 import b64decode
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Depsgraph, Material, Mesh, Object
from numpy.typing import NDArray

from ...core.arrays import Floats, Ints, pack_pairs
from ...core.geometry.rotations import transformed
from ...core.geometry.surfaces import Surface, is_closed
from ...core.identity import NO_LINE, Faces
from ...core.level.nodes import Mesh as LevelMesh
from ...core.reload.baseline import Baseline, anchor_of, pivot_matrix, rest_matrix, side_ids
from ...core.reload.diff import ObjectEdits
from ...core.reload.face_diff import LOST_FACE, NEW_FACE, ImportedFaces, diff_faces
from ...core.reload.manifest import ObjectRecord, Slots
from ...core.reload.snapshot import MATERIALS, UVS, MeshState
from ...core.reload.successors import follow_sides
from ...core.writing.face_textures import EditedMesh, FaceTextures
from ...core.writing.mesh_brushes import TriangleMesh
from ...core.writing.primitives import BrushEdit
from ...core.writing.reshaping import BuriedBrushes, Reshaper
from ...core.writing.side_numbers import NOISE, EntitySpace, noise_at
from ..importer.meshes import UV_MAP, read_arrays, read_side_ids
from ..materials.edits import identity_of
from ..reload.mesh_layers import mesh_of
from ..reload.own_geometry import triangles_of
from ..reload.paint_transfer import Refill
from ..reload.poses import editor_matrix
from ..reload.scene_reader import MapObject
from ..rna import read_array
from ..stored import TEXTURE_NAME, read_tag
from .draft import Draft
from .map_objects import MapObjects
from .modifiers import boolean_cutters, can_carve, shaping_modifiers
from .object_data import pairs_of, texture_for

_EXTRA_SHAPE = "has shape keys, sculpting or loose edges, which a map cannot hold"


class Imported(NamedTuple):
    """The faces that the import gave one object, in map units."""

    surface: Surface  # Each face's `source` is its side's index.
    uvs: Floats
    slots: Slots
    face_slots: Ints
    ids: Ints  # (2, faces): the `SideId` that each face has in the mesh.


class MeshShape(NamedTuple):
    """The brushes that a mesh shows while its object is not moved."""

    brushes: list[BrushEdit]
    new_mesh: TriangleMesh | None  # The faces that come from no brush.
    move: Floats  # The transform that has been applied to the mesh as a whole.
    refusals: list[str]  # A message for each kind of edit that cannot be written.
    refill: Refill  # How to update the mesh once `brushes` are written.
    was_carved: bool = False


class BrushObject(NamedTuple):
    """An object that shows some of the map's brushes."""

    target: Object
    record: ObjectRecord  # For a new object, the record of the object that it was made from.
    is_new: bool
    rest: Floats  # The world matrix with which the object would not count as moved.
    matrix: Floats
    shape: MeshShape | None = None  # None if the mesh is as it was imported.


class MeshReader:
    def __init__(self, members: MapObjects, draft: Draft, depsgraph: Depsgraph | None) -> None:
        """Without a `depsgraph`, only shapes are read: modifiers, materials and UVs are left out."""
        self._members, self._draft, self._depsgraph = members, draft, depsgraph
        self._imported: dict[int, Imported] = {}

    def read(self, added: Iterable[Object]) -> dict[Object, BrushObject]:
        """Read the imported objects that were compared, and those of `added` that have face ids."""
        found = [self._read_member(each) for each in self._members.all() if each.edits]
        found += [self._read_added(each) for each in added if each.type == "MESH"]
        return {each.target: each for each in found if each}

    def read_whole(
        self,
        target: Object,
        record: ObjectRecord,
        rest: Floats,
        imported: Imported,
        *,
        is_new: bool,
    ) -> MeshShape:
        """Read the mesh of Edit Brushes, which was made from `imported`."""
        self._imported[record.number] = imported
        own = -1 if is_new else record.number
        return self._shape(target, mesh_of(target), record, own, rest, is_whole=True)

    def shown_brushes(self, record: ObjectRecord) -> set[int]:
        """Return the brushes and patches that have a face in an imported object's mesh."""
        sides = self.imported(record).surface.sources
        return set(self._draft.primitives.of_side[sides].tolist())

    def imported(self, record: ObjectRecord) -> Imported:
        if record.number not in self._imported:
            self._imported[record.number] = self._read_imported(record)
        return self._imported[record.number]

    def _read_member(self, member: MapObject) -> BrushObject | None:
        record, target, edits = member
        assert edits
        if record.number not in self._members.entity_of or not self._members.primitives_of(record):
            return None
        matrix = edits.rest if edits.state.is_animated else edits.state.matrix
        found = BrushObject(target, record, False, edits.rest, matrix)
        if not record.has_brushes or target.type != "MESH":
            return found
        if record.has_own_geometry:
            is_read = edits.is_reshaped and (read_side_ids(target.data)[1] > NO_LINE).any()
        else:
            is_painted = MATERIALS in edits.painted or UVS in edits.painted or edits.swapped_slots
            is_read = edits.is_reshaped or (
                self._depsgraph and (is_painted or shaping_modifiers(target))
            )
        if not is_read:
            return found
        if not (record.sources or record.kept or record.has_own_geometry):
            self._draft.note(
                target, "was kept in a conflict, and no longer matches the map's brushes"
            )
            return found._replace(matrix=edits.rest)
        shape = self._with_modifiers(target, record, record.number, edits.rest, edits)
        geometry = edits.state.geometry
        if edits.state.has_shape_keys or (
            isinstance(geometry, MeshState) and geometry.has_extra_shape
        ):
            shape.refusals.append(_EXTRA_SHAPE)
        return found._replace(shape=shape)

    def _read_added(self, target: Object) -> BrushObject | None:
        (token, number), ids = read_tag(target), read_side_ids(mesh_of(target))
        if token not in ("", self._members.token) or not (ids[1] > NO_LINE).any():
            return None
        records = self._members.records
        # A duplicate keeps its original's id property until the next reload, and its keys for good.
        record = records.get(int(number)) if number.isdecimal() else None
        if not (record and record.has_brushes and (record.sources or record.kept)):
            sides = self._sides_in_file(ids, np.zeros((ids.shape[1], 3)))
            owners = [
                records[each] for each in np.unique(self._owners[sides[sides >= 0]]) if each >= 0
            ]
            alike = [
                r
                for r in records.values()
                if r.shares and r.sources and r.state.pairs == pairs_of(target)
            ]
            owners.sort(key=lambda each: each.state.pairs != pairs_of(target))
            record = next(iter(alike + owners), None)
        if record is None or record.number not in self._members.entity_of:
            return None
        rest = rest_matrix(record.anchor or anchor_of(record.state))
        shape = self._with_modifiers(target, record, -1, rest, None)
        is_new_mesh = not shape.brushes and not shape.refusals
        return (
            None
            if is_new_mesh
            else BrushObject(target, record, True, rest, editor_matrix(target), shape)
        )

    def _with_modifiers(
        self,
        target: Object,
        record: ObjectRecord,
        own: int,
        rest: Floats,
        edits: ObjectEdits | None,
    ) -> MeshShape:
        """Read a mesh after its modifiers if their result can be written, or else without them."""
        mesh, depsgraph = mesh_of(target), self._depsgraph
        plain = self._shape(target, mesh, record, own, rest, edits)
        if not (depsgraph and shaping_modifiers(target)):
            return plain
        evaluated = target.evaluated_get(depsgraph)
        # Blender's Boolean needs a closed mesh, and a union is open where other objects touch it.
        # So carve the brushes with the cutters themselves.
        if cutters := self._cutters(evaluated, rest, depsgraph):
            shape = self._shape(target, mesh, record, own, rest, edits, cutters)
        else:
            try:
                shape = self._shape(evaluated, evaluated.to_mesh(), record, own, rest, edits)
            finally:
                evaluated.to_mesh_clear()
            shape = shape._replace(refill=shape.refill._replace(is_evaluated=True))
            if set(shape.refusals) - set(plain.refusals) or (
                shape.was_carved and not can_carve(target)
            ):
                return plain
        if self._texts(shape) == self._texts(plain):
            return plain
        return shape._replace(refill=shape.refill._replace(has_modifiers=True))

    def _cutters(self, evaluated: Object, rest: Floats, depsgraph: Depsgraph) -> list[TriangleMesh]:
        """Return the closed meshes that Booleans subtract, or [] if other modifiers shape the mesh."""
        back = self._draft.to_map @ rest @ np.array(evaluated.matrix_world.inverted_safe())
        cutters = []
        for each in (
            each.evaluated_get(depsgraph)
            for each in boolean_cutters(evaluated.original or evaluated)
        ):
            mesh = triangles_of(each, back @ np.array(each.matrix_world), self._cutter_texture)
            mesh = mesh.welded(np.zeros(len(mesh.faces), np.int64))
            if not (len(mesh.faces) and is_closed(mesh.surface())):
                return []
            cutters.append(mesh._replace(faces=np.full_like(mesh.faces, -1)))
        return cutters

    def _cutter_texture(self, material: Material | None) -> str:
        return texture_for(material, self._draft) if material else ""

    def _texts(self, shape: MeshShape) -> list[object]:
        """Describe a shape's brushes, to tell whether two shapes are the same."""
        primitives = self._draft.primitives
        texts: list[object] = [
            t for each in shape.brushes for t in primitives.texts(each, EntitySpace(), "")
        ]
        self._draft.context.notes.pop("", None)
        return [*texts, shape.new_mesh and shape.new_mesh.corners.round(2).tobytes()]

    def _shape(
        self,
        target: Object,
        mesh: Mesh,
        record: ObjectRecord,
        own: int,
        rest: Floats,
        edits: ObjectEdits | None = None,
        cutters: Sequence[TriangleMesh] = (),
        *,
        is_whole: bool = False,
    ) -> MeshShape:
        """`own` is the record's number, or -1 if `target` is not the object of that record."""
        draft, arrays, primitives = self._draft, read_arrays(mesh), self._draft.primitives
        surface = arrays.surface()
        surface = replace(surface, vertices=transformed(draft.to_map @ rest, surface.vertices))
        sides, records = self._sides_of(read_side_ids(mesh), surface, record)
        surface, sources = replace(surface, sources=sides), list(map(self.imported, records))
        imported = ImportedFaces(
            Surface.join([each.surface for each in sources]),
            np.concatenate([each.uvs for each in sources]),
            np.repeat([each.number for each in records], [len(each.surface) for each in sources]),
            primitives.of_side,
            primitives.side_count,
        )
        edited = EditedMesh(
            surface,
            arrays.uvs.astype(np.float64)
            if UV_MAP in mesh.uv_layers
            else np.full(arrays.uvs.shape, np.nan),
            read_array(mesh.loop_triangles, "loops", 3, np.int32).astype(np.int64),
            self._textures(target, arrays.face_slots, sides, sources, edits),
            is_whole,
        )
        in_scene = draft.to_map[0, 0] * np.abs(target.matrix_world.translation[:]).max()
        largest = (np.abs(each.vertices).max(initial=0) for each in (surface, imported.surface))
        tolerance = max(NOISE, noise_at(np.array([in_scene, *largest])))
        changes = diff_faces(imported, surface, own, tolerance, allows_scale=not is_whole)
        is_writing = is_whole or self._depsgraph is not None
        textures = FaceTextures(primitives, imported, edited, changes, is_writing=is_writing)
        buried = {each.number: self._buried(each) for each in records}
        found = Reshaper(primitives, imported, edited, changes, textures, tolerance).run(
            own, buried, cutters
        )
        for note in textures.notes:
            draft.note(target, note)
        new_mesh = edited.triangles_of(found.new_faces) if len(found.new_faces) else None
        if new_mesh:
            names = np.where(new_mesh.textures == "", texture_for(None, draft), new_mesh.textures)
            new_mesh = new_mesh._replace(textures=names)
        is_written = (edited.textures != "") & ~textures.has_new_material
        return MeshShape(
            found.brushes,
            new_mesh,
            changes.moves.get(record.number, np.eye(4)),
            found.refusals,
            Refill(
                rest,
                textures.has_new_material,
                textures.has_new_uvs,
                frozenset(arrays.face_slots[is_written].tolist()),
            ),
            found.was_carved,
        )

    def _buried(self, record: ObjectRecord) -> BuriedBrushes:
        # The drawn mesh takes the buried brushes along, and not the mesh of tool faces beside it.
        if record.has_own_geometry or self._members.leader_of(record).record is not record:
            return BuriedBrushes()
        shown, own = self.shown_brushes(record), self._members.primitives_of(record)
        members = self._members.of_entity[self._members.entity_of[record.number]]
        tools = [
            m.record
            for m in members
            if m.record.state.role.faces is Faces.TOOLS and m.record.sources
        ]
        tools = [each for each in tools if self._members.primitives_of(each) == own]
        unseen = set[int]().union(*map(self.shown_brushes, tools))
        left = [each for each in own if each not in shown]
        return BuriedBrushes([e for e in left if e not in unseen], [e for e in left if e in unseen])

    def _textures(
        self,
        target: Object,
        face_slots: Ints,
        sides: Ints,
        sources: list[Imported],
        edits: ObjectEdits | None,
    ) -> NDArray[np.object_]:
        """Name the texture of each face whose material is not that of its side. Others get ""."""
        slots = [slot for each in sources for slot in each.slots]
        firsts = np.cumsum([0, *(len(each.slots) for each in sources)])
        slot_of_side = np.full(len(self._draft.primitives.of_side) + 2, -1)
        for each, first in zip(sources, firsts, strict=False):
            slot_of_side[each.surface.sources] = np.where(
                each.face_slots < 0, -1, each.face_slots + first
            )
        materials = [
            slot.material and slot.material.original for slot in target.material_slots
        ] or [None]
        pairs = pack_pairs(
            face_slots.clip(0, len(materials) - 1), slot_of_side[sides] + 1, len(slots) + 1
        )
        distinct, rows = np.unique(pairs, return_inverse=True)
        swapped = [edits.slot_places[each] for each in edits.swapped_slots] if edits else []
        names, known = [], {identity: texture for texture, identity in slots}
        for index, slot in zip(*np.divmod(distinct, len(slots) + 1), strict=True):
            material, (texture, identity) = materials[index], slots[slot - 1] if slot else ("", "")
            if material is None or identity_of(material) == identity:
                names.append("")
                continue
            name = known.get(identity_of(material)) or texture_for(material, self._draft)
            if index in swapped and not (
                material.get(TEXTURE_NAME) or self._draft.known_texture(name)
            ):
                self._draft.note(target, f'keeps its texture: "{material.name}" names no texture')
                name = ""
            names.append("" if name.lower() == texture.lower() else name)
        return np.array(names, dtype=object)[rows]

    def _sides_of(
        self, ids: Ints, surface: Surface, record: ObjectRecord
    ) -> tuple[Ints, list[ObjectRecord]]:
        """Find each face's side. Also lists the records of the objects that the faces come from."""
        own = self.imported(record)
        if np.array_equal(ids, own.ids):
            return own.surface.sources, [record]
        normals, keys = surface.polygons().planes().normals, _id_keys(own.ids)
        sides = _look_up(
            _id_keys(ids),
            normals,
            keys,
            own.surface.sources,
            own.surface.polygons().planes().normals,
        )
        # The ids in a mesh that was kept in a conflict are from an older file, so trust no others.
        others = np.flatnonzero((sides < 0) & (ids[1] > NO_LINE) & (not record.kept))
        owners = np.empty(0, np.int64)
        if len(others):
            found = self._sides_in_file(ids[:, others], normals[others])
            owners = np.where(found < 0, -1, self._owners[found])
            sides[others] = np.where(owners < 0, -1, found)
        sides = np.where(sides >= 0, sides, np.where(ids[1] == NO_LINE, NEW_FACE, LOST_FACE))
        numbers = sorted(set(owners.tolist()) - {-1, record.number})
        return sides, [record, *(self._members.records[each] for each in numbers)]

    def _sides_in_file(self, ids: Ints, normals: Floats) -> Ints:
        return _look_up(_id_keys(ids), normals, *self._file_sides)

    @cached_property
    def _file_sides(self) -> tuple[Ints, Ints, Floats]:
        """The id key, the index and the normal of each side that has a face, and of each patch."""
        assert self._draft.level
        brushes, primitives = self._draft.level.source.brushes, self._draft.primitives
        assert brushes
        patches = np.arange(primitives.side_count, len(primitives.of_side))
        sides = np.append(brushes.hulls.sides, patches)
        return (
            _id_keys(brushes.ids_of(sides)),
            sides,
            np.vstack([brushes.hulls.planes.normals, np.zeros((len(patches), 3))]),
        )

    @cached_property
    def _owners(self) -> Ints:
        """For each side, the number of the record whose mesh has its faces, or -1."""
        owners = np.full(len(self._draft.primitives.of_side), -1)
        for record in self._members.records.values():
            if record.has_brushes and record.number in self._members.entity_of:
                owners[self.imported(record).surface.sources] = record.number
        return owners

    def _read_imported(self, record: ObjectRecord) -> Imported:
        anchor, draft, kept = record.anchor or anchor_of(record.state), self._draft, record.kept
        assert draft.level
        if kept:
            base, ids, slots = (
                Baseline.from_bytes(b64decode(kept.baseline)),
                side_ids(kept.sources),
                kept.slots,
            )
            matrix = draft.in_map(rest_matrix(anchor))
        elif record.sources and record.baseline:
            base, ids, slots = (
                Baseline.from_bytes(record.baseline),
                side_ids(record.sources),
                record.slots,
            )
            matrix = draft.to_map @ pivot_matrix(anchor)
        else:
            none = np.empty(0, np.int64)
            return Imported(Surface.join([]), np.empty((0, 2)), (), none, none.reshape(2, 0))
        surface = base.surface()
        surface = replace(surface, vertices=transformed(matrix, surface.vertices))
        normals, node = (
            surface.polygons().planes().normals,
            record.shares and self._members.node_of(record),
        )
        if kept and draft.level.source.brushes:
            sides = follow_sides(surface.polygons(), ids, draft.level.source.brushes)
        elif node and isinstance(node.content, LevelMesh) and (sources := node.content.sources):
            # The copies of a linked group share a mesh, whose ids are those of the first copy.
            keys, table = _id_keys(np.array([sources.brushes, sources.lines])), self._file_sides
            directions = table[2][np.searchsorted(table[1], sources.sides)]
            sides = _look_up(_id_keys(ids), normals, keys, sources.sides, directions)
        else:
            sides = self._sides_in_file(ids, normals)
        rows = np.flatnonzero(sides >= 0)
        uvs = base.uvs[surface.corners_of(rows)].astype(np.float64)
        return Imported(
            replace(surface, sources=sides).take(rows),
            uvs,
            slots,
            base.face_slots[rows],
            ids[:, rows],
        )


def _id_keys(ids: NDArray[Any]) -> Ints:
    return pack_pairs(ids[0], ids[1].astype(np.int64), 1 << 32)


def _look_up(wanted: Ints, normals: Floats, keys: Ints, sides: Ints, side_normals: Floats) -> Ints:
    """Find the side of each `wanted` id key, or -1.

    Sides that are written on one line have the same id, and are told apart by their normals.
    """
    order = np.argsort(keys, kind="stable")
    firsts, lasts = (np.searchsorted(keys[order], wanted, side) for side in ("left", "right"))
    ordered = np.append(sides[order], -1)
    found = np.where(firsts < lasts, ordered[firsts], -1)
    for face in np.flatnonzero((firsts < lasts) & (ordered[lasts - 1] != found)).tolist():
        rows = order[firsts[face] : lasts[face]]
        found[face] = sides[rows[(side_normals[rows] @ normals[face]).argmax()]]
    return found

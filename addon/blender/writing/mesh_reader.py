"""Reads the scene's meshes that have faces from the map, and finds the brushes that each shows."""

from base64 import b64decode
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Final, NamedTuple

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
from ...core.writing.mesh_brushes import MAX_TRIANGLES, TriangleMesh
from ...core.writing.primitives import BrushEdit
from ...core.writing.reshaping import BuriedBrushes, Reshaper
from ...core.writing.side_numbers import NOISE, EntitySpace, noise_at
from ..faces import world_aligned_faces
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

# Edit Brushes passes this in place of a depsgraph, to write only the shapes of brushes. Objects'
# moves, deletions, modifiers and repainted faces then wait for Write Back.
SHAPES_ONLY: Final = None

EXTRA_SHAPE = "has shape keys, sculpting or loose edges, which a map cannot hold"


class Imported(NamedTuple):
    """The faces that the import gave one object, in map units."""

    surface: Surface  # Each face's `source` is its side's index.
    uvs: Floats
    slots: Slots
    face_slots: Ints
    ids: Ints  # (2, faces): the `SideId` that each face has in the mesh.


class MeshShape(NamedTuple):
    """The brushes that a mesh shows, leaving out any move of its object."""

    brushes: list[BrushEdit]
    new_mesh: TriangleMesh | None  # The faces that come from no brush.
    move: Floats  # The transform that has been applied to the mesh as a whole.
    refusals: list[str]  # A message for each kind of edit that cannot be written.
    refill: Refill  # How to update the mesh once `brushes` are written.
    was_carved: bool = False  # True if added faces have carved or filled the union of the brushes.


class BrushObject(NamedTuple):
    """An object that shows some of the map's brushes."""

    target: Object
    record: ObjectRecord  # For a new object, the record of the object that it was made from.
    is_new: bool
    rest: Floats  # The world matrix with which the object would not count as moved.
    matrix: Floats
    shape: MeshShape | None = None  # None if the mesh is as it was imported.

    @property
    def applied_move(self) -> Floats:
        """The transform that has been applied to the mesh as a whole, as by Apply Transforms."""
        return self.shape.move if self.shape else np.eye(4)


class MeshReader:
    def __init__(self, members: MapObjects, draft: Draft, depsgraph: Depsgraph | None) -> None:
        """`depsgraph` evaluates the meshes' modifiers. Edit Brushes passes `SHAPES_ONLY`."""
        self._members, self._draft, self.depsgraph = members, draft, depsgraph
        self.shapes_only = depsgraph is SHAPES_ONLY
        self._imported: dict[int, Imported] = {}

    def read(self, added: Iterable[Object]) -> dict[Object, BrushObject]:
        """Read the imported objects, and the `added` meshes that have faces from the map."""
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
        """Read a mesh of whole brushes, which Edit Brushes made from the faces `imported`."""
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
        if not record.has_brushes or target.type != "MESH" or not self._is_edited(target, edits):
            return found
        if not (record.sources or record.kept or record.has_own_geometry):
            message = "was kept in a conflict, and no longer matches the map's brushes"
            self._draft.note(target, message)
            return found._replace(matrix=edits.rest)
        shape = self._with_modifiers(target, record, record.number, edits.rest, edits)
        geometry = edits.state.geometry
        has_extra_shape = isinstance(geometry, MeshState) and geometry.has_extra_shape
        if edits.state.has_shape_keys or has_extra_shape:
            shape.refusals.append(EXTRA_SHAPE)
        return found._replace(shape=shape)

    def _is_edited(self, target: Object, edits: ObjectEdits) -> bool:
        """Whether a mesh has edits that may change the map's brushes, other than a move."""
        if edits.record.has_own_geometry:
            return edits.is_reshaped and _has_map_faces(read_side_ids(mesh_of(target)))
        if edits.is_reshaped or self.shapes_only:
            return edits.is_reshaped
        is_painted = MATERIALS in edits.painted or UVS in edits.painted or edits.swapped_slots
        return bool(is_painted or shaping_modifiers(target))

    def _read_added(self, target: Object) -> BrushObject | None:
        """Read a mesh that was duplicated or separated from the map's. Others give None."""
        token, number = read_tag(target)
        ids = read_side_ids(mesh_of(target))
        if token not in ("", self._members.token) or not _has_map_faces(ids):
            return None
        # A duplicate carries its original's record number, but only until the next reload.
        record = self._members.records.get(int(number)) if number.isdecimal() else None
        if not (record and record.has_brushes and (record.sources or record.kept)):
            record = self._guess_original(target, ids)
        if record is None or record.number not in self._members.entity_of:
            return None
        rest = rest_matrix(record.anchor or anchor_of(record.state))
        shape = self._with_modifiers(target, record, -1, rest, None)
        if not (shape.brushes or shape.refusals or shape.refill.has_modifiers):
            return None
        return BrushObject(target, record, True, rest, editor_matrix(target), shape)

    def _guess_original(self, target: Object, ids: Ints) -> ObjectRecord | None:
        """Find the record of the mesh that `target` was copied from, by its keys and side `ids`."""
        records, pairs = self._members.records, pairs_of(target)
        sides = self._sides_in_file(ids, np.zeros((ids.shape[1], 3)))
        numbers = np.unique(self._owners[sides[sides >= 0]])
        owners = [records[each] for each in numbers if each >= 0]
        owners.sort(key=lambda each: each.state.pairs != pairs)
        # Objects that share a mesh have the same side ids, so only their keys tell them apart.
        sharing = [each for each in records.values() if each.shares and each.sources]
        alike = [each for each in sharing if each.state.pairs == pairs]
        return next(iter(alike + owners), None)

    def _with_modifiers(
        self,
        target: Object,
        record: ObjectRecord,
        own: int,
        rest: Floats,
        edits: ObjectEdits | None,
    ) -> MeshShape:
        """Read a mesh after its modifiers if their result can be written, or else without them."""
        mesh, depsgraph = mesh_of(target), self.depsgraph
        plain = self._shape(target, mesh, record, own, rest, edits)
        if depsgraph is SHAPES_ONLY or not shaping_modifiers(target):
            return plain
        evaluated = target.evaluated_get(depsgraph)
        # Blender's Boolean needs a closed mesh, but an imported mesh is open where other objects
        # touch it. So ignore the modifier's result, and carve the brushes with its cutters.
        if cutters := self._cutters(evaluated, rest, depsgraph):
            shape = self._shape(target, mesh, record, own, rest, edits, cutters)
        elif any(each.type == "SOLIDIFY" for each in shaping_modifiers(target)):
            shape = self._solidified(evaluated, rest, plain)
        else:
            try:
                shape = self._shape(evaluated, evaluated.to_mesh(), record, own, rest, edits)
            finally:
                evaluated.to_mesh_clear()
            shape = shape._replace(refill=shape.refill._replace(is_evaluated=True))
            has_new_refusals = set(shape.refusals) - set(plain.refusals)
            if has_new_refusals or (shape.was_carved and not can_carve(target)):
                return plain
        if self._fingerprint(shape) == self._fingerprint(plain):
            return plain
        return shape._replace(refill=shape.refill._replace(has_modifiers=True))

    def _solidified(self, evaluated: Object, rest: Floats, plain: MeshShape) -> MeshShape:
        """Replace a single brush by the shell that Solidify makes of it. Others stay `plain`."""
        mesh = triangles_of(
            evaluated, self._draft.to_map @ rest, lambda m: texture_for(m, self._draft)
        )
        is_whole = len(plain.brushes) == 1 and plain.brushes[0].shown == 1
        if not (is_whole and len(mesh.faces) <= MAX_TRIANGLES and is_closed(mesh.surface())):
            return plain
        return MeshShape([], mesh, np.eye(4), [], Refill(rest, is_evaluated=True))

    def _cutters(self, evaluated: Object, rest: Floats, depsgraph: Depsgraph) -> list[TriangleMesh]:
        """Return the solids that Booleans remove, placed as if the object had not been moved.

        Returns [] if a cutter is not closed, or if any other modifier shapes the mesh.
        """
        to_rest = self._draft.to_map @ rest @ np.array(evaluated.matrix_world.inverted_safe())
        cutters = []
        for original, keeps_inside in boolean_cutters(evaluated.original or evaluated):
            cutter = original.evaluated_get(depsgraph)
            matrix = to_rest @ np.array(cutter.matrix_world)
            mesh = triangles_of(cutter, matrix, self._cutter_texture)
            mesh = mesh.welded(np.zeros(len(mesh.faces), np.int64))
            if not (len(mesh.faces) and is_closed(mesh.surface())):
                return []
            mesh = mesh.complement() if keeps_inside else mesh
            cutters.append(mesh._replace(faces=np.full_like(mesh.faces, -1)))
        return cutters

    def _cutter_texture(self, material: Material | None) -> str:
        return texture_for(material, self._draft) if material else ""

    def _fingerprint(self, shape: MeshShape) -> list[object]:
        """Return a value that is equal for two shapes if they give the same brushes."""
        primitives, space = self._draft.primitives, EntitySpace()
        texts = [text for each in shape.brushes for text in primitives.texts(each, space, "")]
        self._draft.context.notes.pop("", None)  # Discard any notes that this trial write made.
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
        """Compare `mesh` with the faces that were imported, and find the brushes that it shows.

        `own` is `record.number`, or -1 if `target` is a new object made from that record's object.
        """
        draft, primitives = self._draft, self._draft.primitives
        arrays = read_arrays(mesh)
        surface = arrays.surface()
        surface = replace(surface, vertices=transformed(draft.to_map @ rest, surface.vertices))
        sides, records = self._sides_of(read_side_ids(mesh), surface, record)
        surface = replace(surface, sources=sides)
        sources = [self.imported(each) for each in records]
        imported = ImportedFaces(
            Surface.join([each.surface for each in sources]),
            np.concatenate([each.uvs for each in sources]),
            np.repeat([each.number for each in records], [len(each.surface) for each in sources]),
            primitives.of_side,
            primitives.side_count,
        )
        uvs = arrays.uvs.astype(np.float64)
        if UV_MAP not in mesh.uv_layers:
            uvs[:] = np.nan
        triangles = read_array(mesh.loop_triangles, "loops", 3, np.int32).astype(np.int64)
        new_textures = self._textures(target, arrays.face_slots, sides, sources, edits)
        edited = EditedMesh(surface, uvs, triangles, new_textures, is_whole)

        # Blender's float32 rounding error grows with the distance from the origin.
        distance = draft.to_map[0, 0] * np.abs(target.matrix_world.translation[:]).max()
        extents = [np.abs(each.vertices).max(initial=0) for each in (surface, imported.surface)]
        tolerance = max(NOISE, noise_at(np.array([distance, *extents])))
        changes = diff_faces(imported, surface, own, tolerance, allows_scale=not is_whole)
        is_writing = is_whole or not self.shapes_only
        textures = FaceTextures(primitives, imported, edited, changes, is_writing=is_writing)
        buried = {each.number: self._buried(each) for each in records}
        reshaper = Reshaper(primitives, imported, edited, changes, textures, tolerance)
        found = reshaper.run(own, buried, cutters)
        for note in textures.notes:
            draft.note(target, note)
        new_mesh = edited.triangles_of(found.new_faces) if len(found.new_faces) else None
        if new_mesh:
            names = np.where(new_mesh.textures == "", texture_for(None, draft), new_mesh.textures)
            new_mesh = new_mesh._replace(textures=names)
            new_mesh.uvs[world_aligned_faces(mesh, sides == NEW_FACE)[new_mesh.faces]] = np.nan
        is_written = (edited.textures != "") & ~textures.has_new_material
        written_slots = frozenset(arrays.face_slots[is_written].tolist())
        refill = Refill(rest, textures.has_new_material, textures.has_new_uvs, written_slots)
        move = changes.moves.get(record.number, np.eye(4))
        return MeshShape(found.brushes, new_mesh, move, found.refusals, refill, found.was_carved)

    def _buried(self, record: ObjectRecord) -> BuriedBrushes:
        """List the brushes that belong to an imported object but have no face in its mesh."""
        # Buried brushes belong to an entity's mesh of drawn faces, not to its mesh of tool faces.
        if record.has_own_geometry or self._members.leader_of(record).record is not record:
            return BuriedBrushes()
        shown, own = self.shown_brushes(record), self._members.primitives_of(record)
        in_tools = set[int]()
        for other, _, _ in self._members.of_entity[self._members.entity_of[record.number]]:
            has_tool_faces = other.state.role.faces is Faces.TOOLS and other.sources
            if has_tool_faces and self._members.primitives_of(other) == own:
                in_tools |= self.shown_brushes(other)
        in_tools |= self._draft.origin_brushes
        faceless = [each for each in own if each not in shown]
        solid = [each for each in faceless if each not in in_tools]
        return BuriedBrushes(solid, [each for each in faceless if each in in_tools])

    def _textures(
        self,
        target: Object,
        face_slots: Ints,
        sides: Ints,
        sources: list[Imported],
        edits: ObjectEdits | None,
    ) -> NDArray[np.object_]:
        """Return each face's new texture, or "" if the face keeps the texture of its side."""
        slots = [slot for each in sources for slot in each.slots]
        firsts = np.cumsum([0, *(len(each.slots) for each in sources)])
        # The two extra rows stay -1, for the negative sides `NEW_FACE` and `LOST_FACE`.
        slot_of_side = np.full(len(self._draft.primitives.of_side) + 2, -1)
        for each, first in zip(sources, firsts, strict=False):
            has_slot = each.face_slots >= 0
            slot_of_side[each.surface.sources] = np.where(has_slot, each.face_slots + first, -1)
        materials = [slot.material and slot.material.original for slot in target.material_slots]
        materials = materials or [None]
        # Name each distinct pair of a face's present slot and its side's imported slot only once.
        present = face_slots.clip(0, len(materials) - 1)
        pairs = pack_pairs(present, slot_of_side[sides] + 1, len(slots) + 1)
        distinct, rows = np.unique(pairs, return_inverse=True)
        swapped = [edits.slot_places[each] for each in edits.swapped_slots] if edits else []
        known = {identity: texture for texture, identity in slots}
        names = []
        for index, slot in zip(*np.divmod(distinct, len(slots) + 1), strict=True):
            material = materials[index]
            texture, identity = slots[slot - 1] if slot else ("", "")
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
        normals = _normals(surface)
        sides = _look_up(ids, normals, own.ids, own.surface.sources, _normals(own.surface))
        # Look for the unmatched faces among the other objects' sides. A mesh that was kept in a
        # conflict is skipped, because its ids refer to an older file.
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
        return _look_up(ids, normals, *self._file_sides)

    @cached_property
    def _file_sides(self) -> tuple[Ints, Ints, Floats]:
        """The ids, indices and normals of the map's patches and of its sides that have a face."""
        assert self._draft.level
        brushes, primitives = self._draft.level.source.brushes, self._draft.primitives
        assert brushes
        patches = np.arange(primitives.side_count, len(primitives.of_side))
        sides = np.append(brushes.hulls.sides, patches)
        normals = np.vstack([brushes.hulls.planes.normals, np.zeros((len(patches), 3))])
        return brushes.ids_of(sides), sides, normals

    @cached_property
    def _owners(self) -> Ints:
        """For each side, the number of the record whose mesh has its faces, or -1."""
        owners = np.full(len(self._draft.primitives.of_side), -1)
        for record in self._members.records.values():
            if record.has_brushes and record.number in self._members.entity_of:
                owners[self.imported(record).surface.sources] = record.number
        return owners

    def _read_imported(self, record: ObjectRecord) -> Imported:
        anchor = record.anchor or anchor_of(record.state)
        if kept := record.kept:
            base = Baseline.from_bytes(b64decode(kept.baseline))
            ids, slots = side_ids(kept.sources), kept.slots
            matrix = self._draft.in_map(rest_matrix(anchor))
        elif record.sources and record.baseline:
            base = Baseline.from_bytes(record.baseline)
            ids, slots = side_ids(record.sources), record.slots
            matrix = self._draft.to_map @ pivot_matrix(anchor)
        else:
            none = np.empty(0, np.int64)
            return Imported(Surface.join([]), np.empty((0, 2)), (), none, none.reshape(2, 0))
        surface = base.surface()
        surface = replace(surface, vertices=transformed(matrix, surface.vertices))
        sides = self._imported_sides(record, surface, ids)
        rows = np.flatnonzero(sides >= 0)
        uvs = base.uvs[surface.corners_of(rows)].astype(np.float64)
        surface = replace(surface, sources=sides).take(rows)
        return Imported(surface, uvs, slots, base.face_slots[rows], ids[:, rows])

    def _imported_sides(self, record: ObjectRecord, surface: Surface, ids: Ints) -> Ints:
        """Find the side in the map of each face that an object was imported with, or -1."""
        assert self._draft.level
        if record.kept and (brushes := self._draft.level.source.brushes):
            return follow_sides(surface.polygons(), ids, brushes)
        node = self._members.node_of(record) if record.shares else None
        if node and isinstance(node.content, LevelMesh) and (sources := node.content.sources):
            # The copies of a linked group share a mesh, whose ids are those of the first copy.
            shared_ids = np.array([sources.brushes, sources.lines])
            _, file_sides, file_normals = self._file_sides
            side_normals = file_normals[np.searchsorted(file_sides, sources.sides)]
            return _look_up(ids, _normals(surface), shared_ids, sources.sides, side_normals)
        return self._sides_in_file(ids, _normals(surface))


def _has_map_faces(ids: Ints) -> bool:
    """Whether any of a mesh's (2, faces) side ids names a side of a map."""
    return bool((ids[1] > NO_LINE).any())


def _normals(surface: Surface) -> Floats:
    return surface.polygons().planes().normals


def _id_keys(ids: NDArray[Any]) -> Ints:
    """Pack (2, n) side ids into n integers that can be sorted and searched."""
    return pack_pairs(ids[0], ids[1].astype(np.int64), 1 << 32)


def _look_up(
    ids: Ints, normals: Floats, known_ids: Ints, sides: Ints, side_normals: Floats
) -> Ints:
    """For each face's id, return the one of `sides` that has that id in `known_ids`, or -1.

    Sides that are written on one line have the same id, and are told apart by their normals.
    """
    wanted, keys = _id_keys(ids), _id_keys(known_ids)
    order = np.argsort(keys, kind="stable")
    firsts = np.searchsorted(keys[order], wanted, "left")
    lasts = np.searchsorted(keys[order], wanted, "right")
    ordered = np.append(sides[order], -1)
    found = np.where(firsts < lasts, ordered[firsts], -1)
    for face in np.flatnonzero((firsts < lasts) & (ordered[lasts - 1] != found)).tolist():
        rows = order[firsts[face] : lasts[face]]
        found[face] = sides[rows[(side_normals[rows] @ normals[face]).argmax()]]
    return found

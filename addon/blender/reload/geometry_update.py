"""Updates an object's mesh or curve from the map, and moves the object as the map does."""

from base64 import b64encode
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from operator import attrgetter

import bpy
import numpy as np
from bpy.types import ID, Curve, HookModifier, Material, Mesh, Object
from mathutils import Matrix, Vector

from ...core.arrays import Floats, lengths
from ...core.geometry.rotations import transformed
from ...core.reload.baseline import (
    Baseline,
    Motion,
    anchor_of,
    follow,
    pivot_matrix,
    rest_matrix,
    resting_at,
)
from ...core.reload.conflicts import POSE_PROPERTIES, SHAPE, Merge, Preference
from ...core.reload.diff import ObjectEdits
from ...core.reload.manifest import Anchor, KeptFaces, ObjectRecord
from ...core.reload.snapshot import MeshState
from ..importer.materials import LevelMaterials
from ..importer.meshes import MeshData
from ..importer.object_specs import ObjectSpec
from ..rna import read_array
from .face_ids import has_same_shape, original_faces, realign_faces, renumber_faces
from .mesh_layers import mesh_of
from .own_geometry import switch_off_modifiers
from .paint_transfer import PaintTransfer, Refill
from .poses import apply_motion, editor_matrix, set_world_matrix
from .slots import SlotPlan, apply_slots, plan_slots, slot_for


def _retexture_reshaped(
    target: Object, edits: ObjectEdits, new: Baseline, plan: SlotPlan, materials: LevelMaterials
) -> None:
    """Apply the materials and UVs of `new` to a mesh that the user has reshaped.

    `new` must have the same shape as the mesh that was last imported.
    """
    old, state = edits.record, edits.state.geometry
    assert isinstance(state, MeshState)
    mesh, base, current = mesh_of(target), Baseline.from_bytes(old.baseline), state.arrays
    faces = original_faces(state.side_ids, old.sources)
    given = np.array(edits.slot_places)[base.face_slots[faces]]
    is_mine = (faces < 0) | (current.face_slots != given)
    shown = [slot.material for slot in target.material_slots] or [None]
    apply_slots(target, plan, materials)
    slots = new.face_slots[faces]
    for index in np.unique(current.face_slots[is_mine]).tolist():
        material = shown[min(index, len(shown) - 1)]
        slots[is_mine & (current.face_slots == index)] = slot_for(target, material, plan.slots)
    mesh.polygons.foreach_set("material_index", slots)
    realign_faces(mesh, faces, base, new)
    mesh.update()


class _VertexUsers:
    """Updates Hook modifiers and vertex parents, because rebuilding a mesh renumbers vertices."""

    def __init__(self) -> None:
        self._children: dict[Object, list[Object]] = {}
        for each in bpy.data.objects:
            if each.parent and each.parent_type.startswith("VERTEX"):
                self._children.setdefault(each.parent, []).append(each)

    def has_any(self, target: Object) -> bool:
        return target in self._children or bool(_hooks(target))

    def renumber(self, target: Object, before: Floats) -> None:
        """Point each hook and vertex parent at the new vertex nearest to its old vertex.

        `before` has the positions of the old vertices.
        """
        after = read_array(mesh_of(target).vertices, "co", 3)

        def nearest(indices: Iterable[int]) -> list[int]:
            points = before.take(list(indices), axis=0, mode="clip")
            return [int(lengths(after - point).argmin()) for point in points]

        for hook in _hooks(target):
            hook.vertex_indices_set(sorted(set(nearest(hook.vertex_indices))))
        for child in self._children.get(target, ()):
            first = min(child.parent_vertices[0], len(before) - 1)
            child.parent_vertices = nearest(child.parent_vertices)
            if child.parent_type == "VERTEX":
                # Keep the child in place, even if its old parent vertex is gone.
                gap = Vector(before[first] - after[child.parent_vertices[0]])
                stay = Matrix.Translation(target.matrix_world.to_3x3() @ gap)
                child.matrix_parent_inverse = stay @ child.matrix_parent_inverse


def _hooks(target: Object) -> list[HookModifier]:
    return [m for m in target.modifiers if isinstance(m, HookModifier) and m.vertex_indices]


class GeometryUpdater:
    """Merges the map's meshes and curves into existing objects, during one reload."""

    def __init__(
        self,
        objects: Iterable[Object],
        materials: LevelMaterials,
        transfer: PaintTransfer,
        scale: float,
    ) -> None:
        self._objects, self._materials = objects, materials
        self._transfer, self._scale = transfer, scale
        self.refilled: list[Object] = []  # The objects whose meshes have been rebuilt.
        self.displaced: list[Material] = []  # The user's materials that lost their slot.

    def update(
        self,
        target: Object,
        old: ObjectRecord,
        spec: ObjectSpec,
        edits: ObjectEdits | None,
        merge: Merge,
    ) -> None:
        """Merge the map's geometry into an object, and record the result in `spec.record`."""
        new = spec.record
        new.written, new.baseline = old.written, old.baseline
        new.anchor, new.kept = old.anchor, old.kept
        if edits is None or has_same_geometry(old, new):
            self._renumber(target, old, new)
            return
        old.anchor = edits.anchor
        base = merge.base(SHAPE, old.state.shape)
        is_unchanged = base == new.state.shape  # The digest covers the UVs as well as the shape.
        is_same_shape = is_unchanged or has_same_shape(spec, old)
        is_edited = self.is_reshaped(target, edits) or bool(spec.node.collision and edits.painted)

        if old.has_own_geometry and isinstance(spec.geometry, MeshData):
            is_same_entity = merge.keeps_users or old.checksum == new.checksum
            if is_same_entity and not (is_same_shape or old.conflict_base):
                # The entity is unchanged, and other brushes now just bury different parts of it.
                self._keep_shape(old, spec, merge, is_settled=True)
                return
            is_as_written = is_unchanged and dict(old.slots).keys() == dict(new.slots).keys()
            if not (is_edited or is_same_entity or is_as_written):
                self._replace_own(target, edits, spec, merge, is_same_shape=is_same_shape)
                return
            is_edited = True
        if is_edited and not is_same_shape:
            winner = merge.resolve(SHAPE, base)
            if winner is not Preference.MAP:
                self._keep_shape(old, spec, merge, is_settled=winner is Preference.USER)
                return
            if old.has_own_geometry:
                switch_off_modifiers(target)

        motion = _follow_map(edits, new, merge, is_same_shape=is_same_shape)
        new.anchor = motion.anchor if motion.anchor.offset else None
        if is_edited and is_same_shape:
            self._retexture(target, edits, spec, merge)
        elif isinstance(spec.geometry, MeshData):
            plan = self._plan(target, edits, new, merge)
            # A mesh that returns from Set Aside is always rebuilt: the user may have edited its
            # brushes' faces while those brushes belonged to other objects.
            if is_unchanged and not old.is_aside and plan.slots == old.slots and not plan.displaced:
                self._renumber(target, old, new)
            else:
                if not is_edited:
                    self._transfer.collect(target, edits, spec)
                self._fill_mesh(target, spec, plan, motion)
                merge.has_updated = True
        elif not is_unchanged:
            self._make_empty(target)
            spec.fill(target.data, _offset(motion))
            merge.has_updated = True
        apply_motion(target, motion, edits.state.pose, merge)

    def refill(
        self, target: Object, edits: ObjectEdits, spec: ObjectSpec, refill: Refill, merge: Merge
    ) -> None:
        """Rebuild a mesh from the map, after the user's edits to it have been written there.

        The transform with which the object was written no longer counts as a move by the user.
        """
        wanted, rest = anchor_of(spec.record.state), refill.matrix
        if not spec.node.collision:
            self._transfer.collect_in_place(target, edits, refill)
        if refill.has_modifiers:
            switch_off_modifiers(target)
        if np.linalg.det(rest) < 0:
            # Remove the object's negative scale, so that the new faces point outwards.
            rest = pivot_matrix(wanted)
            set_world_matrix(target, editor_matrix(target) @ np.linalg.solve(refill.matrix, rest))
        motion = _at_rest(wanted, rest)._replace(moved=refill.matrix)
        spec.record.anchor = motion.anchor if motion.anchor.offset else None
        plan = self._plan(target, _release_written_slots(edits, refill), spec.record, merge)
        self._fill_mesh(target, spec, plan, motion)
        merge.has_updated = True

    def _replace_own(
        self,
        target: Object,
        edits: ObjectEdits,
        spec: ObjectSpec,
        merge: Merge,
        *,
        is_same_shape: bool,
    ) -> None:
        """Replace a mesh that the user modelled, after the level editor has changed its brushes."""
        merge.set_copy_aside()
        merge.written = {SHAPE}
        motion = follow(edits.anchor, anchor_of(spec.record.state), is_same_shape=is_same_shape)
        apply_motion(target, motion, edits.state.pose, merge)
        self.refill(target, edits, spec, Refill(motion.after, has_modifiers=True), merge)

    def is_reshaped(self, target: Object, edits: ObjectEdits) -> bool:
        """Whether the user has changed the shape, or given the object shared or linked data."""
        return edits.is_reshaped or bool(edits.record.state.shape and not self.is_own(target.data))

    def _plan(
        self, target: Object, edits: ObjectEdits, new: ObjectRecord, merge: Merge
    ) -> SlotPlan:
        plan = plan_slots(target, edits, new.slots, self._materials, merge)
        new.slots = plan.slots
        self.displaced += plan.displaced
        return plan

    def _fill_mesh(self, target: Object, spec: ObjectSpec, plan: SlotPlan, motion: Motion) -> None:
        has_users = self._vertex_users.has_any(target)
        before = read_array(mesh_of(target).vertices, "co", 3) if has_users else ()
        self._make_empty(target)
        apply_slots(target, plan, self._materials)
        spec.fill(target.data, _offset(motion))
        spec.record.written, spec.record.kept = "", None
        self._transfer.expect(target, spec)
        self.refilled.append(target)
        if len(before):
            back = np.linalg.solve(motion.after, motion.moved)
            self._vertex_users.renumber(target, transformed(back, np.array(before)))

    def _retexture(
        self, target: Object, edits: ObjectEdits, spec: ObjectSpec, merge: Merge
    ) -> None:
        old, new, geometry = edits.record, spec.record, spec.geometry
        if not isinstance(geometry, MeshData):
            return
        if not (self._follows_map(target, old) and old.baseline):
            if old.checksum != new.checksum and dict(new.slots).keys() - dict(old.slots).keys():
                merge.hidden.append("textures")
            new.slots = old.slots
        elif old.slots != new.slots or old.state.shape != new.state.shape:
            plan = self._plan(target, edits, new, merge)
            _retexture_reshaped(target, edits, geometry.arrays, plan, self._materials)
            # Keep the old light map UVs, normals and sharp edges, which are the last three arrays.
            derived = Baseline.from_bytes(old.baseline)[6:]
            new.baseline = Baseline(*geometry.arrays[:6], *derived).to_bytes()
            merge.has_updated |= old.slots != new.slots or old.baseline != new.baseline
        self._renumber(target, old, new)

    def _keep_shape(
        self, old: ObjectRecord, spec: ObjectSpec, merge: Merge, *, is_settled: bool
    ) -> None:
        """Keep the shape that the user has edited. Unless `is_settled`, the conflict stays open.

        The object is not moved, because the map's new pivot only suits the map's new shape.
        """
        new = spec.record
        new.slots, new.sources, new.anchor = old.slots, old.sources, old.anchor
        new.primitives = b""
        if is_settled:
            assert old.anchor is not None
            new.kept = kept_faces(old, old.anchor, self._scale)
            new.sources = ""
            new.anchor = resting_at(anchor_of(new.state), rest_matrix(old.anchor))
            if isinstance(spec.geometry, MeshData):
                new.baseline = spec.geometry.arrays.to_bytes()
        else:
            for name in POSE_PROPERTIES:
                merge.postpone(name)

    def _renumber(self, target: Object, old: ObjectRecord, new: ObjectRecord) -> None:
        if old.sources == new.sources:
            return
        if self._follows_map(target, old):
            renumber_faces(mesh_of(target), old.sources, new.sources)
        else:
            new.sources = old.sources

    def _make_empty(self, target: Object) -> None:
        if target.data and not self.is_own(target.data):
            target.data = target.data.copy()
        if getattr(target.data, "shape_keys", None):
            target.shape_key_clear()
        if isinstance(target.data, Mesh):
            target.data.clear_geometry()
        elif isinstance(target.data, Curve):
            target.data.splines.clear()

    def _follows_map(self, target: Object, record: ObjectRecord) -> bool:
        is_mesh = target.type == record.object_type
        return bool(record.sources) and is_mesh and self.is_own(target.data)

    def is_own(self, data: ID | None) -> bool:
        """Whether `data` is local, and used by at most one of the map's objects.

        Duplicates that the user has made are not counted.
        """
        return bool(data and not data.library and (data.users < 2 or self._data_users[data] < 2))

    @cached_property
    def _data_users(self) -> Counter[ID | None]:
        return Counter(each.data for each in self._objects)

    @cached_property
    def _vertex_users(self) -> _VertexUsers:
        return _VertexUsers()


def has_same_geometry(old: ObjectRecord, new: ObjectRecord) -> bool:
    """Whether an object's shape, place and textures are the same in both records.

    Always False if the object has an open conflict or is in Set Aside.
    """
    read = attrgetter("state.shape", "state.location", "state.rotation", "slots")
    return read(old) == read(new) and not (old.conflict_base or old.is_aside)


def kept_faces(record: ObjectRecord, anchor: Anchor, scale: float) -> KeptFaces | None:
    """Return the imported mesh that the user's edits started from, for later comparisons."""
    if record.kept or not (record.sources and record.baseline):
        return record.kept
    base = Baseline.from_bytes(record.baseline)
    to_object = np.linalg.solve(rest_matrix(anchor), pivot_matrix(anchor))
    positions = (transformed(to_object, base.positions) / scale).astype(np.float32)
    encoded = b64encode(base._replace(positions=positions).to_bytes()).decode()
    return KeptFaces(encoded, record.sources, record.slots)


def _release_written_slots(edits: ObjectEdits, refill: Refill) -> ObjectEdits:
    """Treat the slots whose materials were written as textures as slots that the user added."""
    places = list(edits.slot_places)
    for slot, place in enumerate(places):
        is_written = place in refill.written_slots and slot in edits.swapped_slots
        if is_written or edits.record.has_own_geometry:
            places[slot] = -1
    return replace(edits, slot_places=places)


def _follow_map(
    edits: ObjectEdits, new: ObjectRecord, merge: Merge, *, is_same_shape: bool
) -> Motion:
    """Work out how an object and its origin must move to follow the map's new geometry."""
    wanted = anchor_of(new.state)
    motion = follow(edits.anchor, wanted, is_same_shape=is_same_shape)
    if merge.keeps_users and edits.is_moved and not is_same_shape:
        # The user's move is kept, so the new shape must not move the object a second time.
        return _at_rest(wanted, motion.before)
    return motion


def _at_rest(anchor: Anchor, rest: Floats) -> Motion:
    """Return a `Motion` that leaves an object's matrix at `rest`, wherever `anchor` has moved."""
    return Motion(rest, rest, rest, resting_at(anchor, rest))


def _offset(motion: Motion) -> Floats | None:
    return None if motion.anchor.offset is None else np.array(motion.anchor.offset)

"""Brings an object's mesh or curve up to date, and with it the object's place."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np

from ...core.arrays import Floats
from ...core.geometry.rotations import transformed
from ...core.reload.anchors import Motion, anchor_of, follow, rest_matrix, resting_at
from ...core.reload.baseline import Baseline
from ...core.reload.diff import ObjectEdits
from ...core.reload.manifest import ObjectRecord
from ...core.reload.merging import POSE_PROPERTIES, SHAPE, Merge, Preference
from ..importer.materials import LevelMaterials
from ..importer.meshes import MeshData
from ..importer.object_specs import ObjectSpec
from ..rna import read_array
from .edited_meshes import renumber_faces, retexture
from .slots import SlotPlan, apply_slots, plan_slots
from .transfer import DetailTransfer
from .transforms import apply_motion
from .vertex_users import VertexUsers


class GeometryUpdater:
    def __init__(
        self, members: Iterable[Any], materials: LevelMaterials, transfer: DetailTransfer
    ) -> None:
        self._members, self._materials, self._transfer = members, materials, transfer
        self.displaced: list[Any] = []  # The user's materials that lost their slot.

    def update(
        self,
        target: Any,
        old: ObjectRecord,
        spec: ObjectSpec,
        edits: ObjectEdits | None,
        merge: Merge,
    ) -> None:
        """Leaves in the spec's record what the object then has."""
        new, wanted = spec.record, anchor_of(spec.record.state)
        new.written, new.baseline, new.anchor = old.written, old.baseline, old.anchor
        base = merge.base(SHAPE, old.state.shape)
        is_unchanged = base == new.state.shape
        # While it was set aside, its brushes may have gained other detail elsewhere.
        is_current = is_unchanged and not old.is_aside
        if edits is None or has_same_geometry(old, new):
            self._renumber(target, old, new)
            return
        old.anchor, is_edited = edits.anchor, self.is_reshaped(target, edits)
        is_edited |= bool(spec.node.collision and edits.painted)
        is_same_shape = is_unchanged or _has_same_shape(spec, old)
        is_disputed = is_edited and not is_same_shape
        if is_disputed and (winner := merge.resolve(SHAPE, base)) is not Preference.MAP:
            _keep_shape(old, spec, merge, is_settled=winner is Preference.USER)
            return

        motion = follow(old.anchor, wanted, is_same_shape=is_same_shape)
        new.anchor = motion.anchor if motion.anchor.offset else None
        if is_edited and is_same_shape:
            self._retexture(target, edits, spec, merge)
        elif isinstance(spec.geometry, MeshData):
            plan = self._plan(target, edits, new, merge)
            if is_current and plan.slots == old.slots and not plan.displaced:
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

    def is_reshaped(self, target: Any, edits: ObjectEdits) -> bool:
        """Giving two of the map's objects one mesh, or linking a mesh, also reshapes them."""
        return edits.is_reshaped or bool(edits.record.state.shape and not self.is_own(target.data))

    def _plan(self, target: Any, edits: ObjectEdits, new: ObjectRecord, merge: Merge) -> SlotPlan:
        plan = plan_slots(target, edits, new.slots, self._materials, merge)
        new.slots = plan.slots
        self.displaced += plan.displaced
        return plan

    def _fill_mesh(self, target: Any, spec: ObjectSpec, plan: SlotPlan, motion: Motion) -> None:
        has_users = self._vertex_users.has_any(target)
        before = read_array(target.data.vertices, "co", 3) if has_users else ()
        self._make_empty(target)
        apply_slots(target, plan, self._materials)
        spec.fill(target.data, _offset(motion))
        self._transfer.expect(target, spec)
        if len(before):
            back = np.linalg.solve(motion.after, motion.moved)
            self._vertex_users.renumber(target, transformed(back, np.array(before)))

    def _retexture(self, target: Any, edits: ObjectEdits, spec: ObjectSpec, merge: Merge) -> None:
        old, new, geometry = edits.record, spec.record, spec.geometry
        if not isinstance(geometry, MeshData):
            return
        if not (self._follows_map(target, old) and old.baseline):
            if old.checksum != new.checksum and dict(new.slots).keys() - dict(old.slots).keys():
                merge.hidden.append("textures")
            new.slots = old.slots
        elif old.slots != new.slots or old.state.shape != new.state.shape:
            retexture(
                target,
                edits,
                geometry.arrays,
                self._plan(target, edits, new, merge),
                self._materials,
            )
            new.baseline = Baseline(
                *geometry.arrays[:6], *Baseline.from_bytes(old.baseline)[6:]
            ).to_bytes()
            merge.has_updated |= old.slots != new.slots or old.baseline != new.baseline
        self._renumber(target, old, new)

    def _renumber(self, target: Any, old: ObjectRecord, new: ObjectRecord) -> None:
        if old.sources == new.sources:
            return
        if self._follows_map(target, old):
            renumber_faces(target.data, old.sources, new.sources)
        else:
            new.sources = old.sources

    def _make_empty(self, target: Any) -> None:
        if not self.is_own(target.data):
            target.data = target.data.copy()
        if target.data.shape_keys:
            target.shape_key_clear()
        if target.type == "MESH":
            target.data.clear_geometry()
        else:
            target.data.splines.clear()

    def _follows_map(self, target: Any, record: ObjectRecord) -> bool:
        is_mesh = target.type == record.object_type
        return bool(record.sources) and is_mesh and self.is_own(target.data)

    def is_own(self, data: Any) -> bool:
        """Not linked, nor shared with another of the map's objects. Linked duplicates follow."""
        return not data.library and not (data.users > 1 and self._data_users[data] > 1)

    @cached_property
    def _data_users(self) -> Counter[Any]:
        return Counter(member.data for member in self._members)

    @cached_property
    def _vertex_users(self) -> VertexUsers:
        return VertexUsers()


def has_same_geometry(old: ObjectRecord, new: ObjectRecord) -> bool:
    """Whether the map gives an object the shape, the place and the textures that it did."""
    before, after = (
        (r.state.shape, r.state.location, r.state.rotation, r.slots) for r in (old, new)
    )
    return before == after and not (old.conflict_base or old.is_aside)


def _has_same_shape(spec: ObjectSpec, old: ObjectRecord) -> bool:
    """Whether only the map's textures differ, if anything."""
    if not (isinstance(spec.geometry, MeshData) and old.baseline):
        return False
    return spec.geometry.arrays.has_shape_of(Baseline.from_bytes(old.baseline))


def _keep_shape(old: ObjectRecord, spec: ObjectSpec, merge: Merge, *, is_settled: bool) -> None:
    """The object stays where it is: the map's new pivot is that of its new geometry."""
    new = spec.record
    new.slots, new.sources, new.anchor, new.primitives = old.slots, old.sources, old.anchor, b""
    if is_settled:
        assert old.anchor is not None
        new.sources, new.anchor = "", resting_at(anchor_of(new.state), rest_matrix(old.anchor))
        if isinstance(spec.geometry, MeshData):
            new.baseline = spec.geometry.arrays.to_bytes()
    else:
        for aspect in POSE_PROPERTIES:
            merge.postpone(aspect)


def _offset(motion: Motion) -> Floats | None:
    return None if motion.anchor.offset is None else np.array(motion.anchor.offset)

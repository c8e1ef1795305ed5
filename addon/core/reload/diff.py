"""Finds what the user has changed in the scene since the last import.

A reload merges these changes with the map's changes, Write Back turns them into text, and an export
uses them to decide which collision shapes are still valid.

Each object is compared with its `ObjectRecord`. For a mesh that is reshaped, `face_diff.py` then
finds what has become of each brush.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Bools, Floats, marked
from .baseline import (
    Baseline,
    anchor_of,
    find_origin,
    is_near,
    map_pose,
    matrix_of,
    rest_matrix,
)
from .entity_data import EntityKeys
from .manifest import Anchor, Manifest, ObjectRecord, Slots
from .paint import Layer
from .snapshot import (
    LIGHTMAP_UVS,
    MARKS,
    MATERIALS,
    NORMALS,
    SHARP,
    SMOOTH,
    UVS,
    CurveState,
    MeshState,
    ObjectState,
    Snapshot,
)

_SAME_NORMAL = 0.01  # Blender rounds custom normals, so a smaller difference is no edit.
_SAME_AXES = 1e-5  # The rounding error in a matrix's rotation and scale.


@dataclass(frozen=True, slots=True, kw_only=True)
class ObjectEdits:
    """How one object differs from what the map made."""

    record: ObjectRecord
    state: ObjectState
    keys: Mapping[str, object]  # The changed and new entity keys. A removed key maps to None.
    settings: tuple[str, ...]  # The names of the settings that the user has changed.
    anchor: Anchor  # The imported pivot and bounds, corrected if the user has moved the origin.
    rest: Floats  # The matrix that the object would have if it had not been moved.
    is_moved: bool
    is_reshaped: bool
    slot_places: Sequence[int]  # The index that each of the map's material slots has now, or -1.
    # The layers that the user has added or changed, as (corners, channels), with NaN for unedited
    # values. Empty for a reshaped mesh, because its corners no longer match the imported corners.
    painted: Mapping[Layer, Floats]

    @property
    def is_renamed(self) -> bool:
        return self.state.name != self.record.name

    @property
    def is_relinked(self) -> bool:
        return self.state.collections != (self.record.state.collection,)

    @property
    def has_other_model(self) -> bool:
        return self.state.model != self.record.state.model

    @property
    def is_converted(self) -> bool:
        """Whether the user has converted a mesh or a curve to another type of object."""
        return bool(self.record.state.shape) and self.state.type != self.record.object_type

    @property
    def swapped_slots(self) -> list[int]:
        """The indices of the map's slots in which the user has put another material."""
        pairs = enumerate(zip(self.slot_places, self.record.slots, strict=True))
        return [i for i, (at, slot) in pairs if at >= 0 and self.state.materials[at] != slot[1]]

    @property
    def is_painted(self) -> bool:
        given = tuple(identity for _, identity in self.record.slots)
        return bool(self.painted) or self.state.materials != given

    @property
    def is_worked_on(self) -> bool:
        """Whether the user has changed anything but per-face materials, UVs and attributes."""
        return bool(
            self.keys
            or self.settings
            or self.is_moved
            or self.is_reshaped
            or self.is_renamed
            or self.is_relinked
            or self.has_other_model
            or self.swapped_slots
            or self.state.has_other_settings
            or self.state.has_edited_data
        )

    def moves_to(self, matrix: Floats) -> tuple[bool, bool]:
        """Compare a world matrix with `rest`. Returns (is moved, is rotated or scaled)."""
        has_same_axes = np.allclose(matrix[:3, :3], self.rest[:3, :3], _SAME_AXES, _SAME_AXES)
        return not is_near(matrix[:3, 3], self.rest[:3, 3]), not has_same_axes


@dataclass(frozen=True, slots=True)
class Changes:
    objects: Mapping[int, ObjectEdits]  # By record number, for each object in the snapshot.
    deleted: frozenset[int]  # The record numbers of the deleted objects.


def diff(manifest: Manifest, snapshot: Snapshot) -> Changes:
    """Compare the objects in the snapshot with their records."""
    records = [record for record in manifest.records if record.number in snapshot.objects]
    objects = {
        record.number: diff_object(record, state, snapshot.keys)
        for record in records
        if (state := snapshot.objects[record.number])
    }
    return Changes(objects, frozenset(snapshot.objects.keys() - objects.keys()))


def diff_object(record: ObjectRecord, state: ObjectState, keys: EntityKeys) -> ObjectEdits:
    """Compare an object, or a duplicate of it, with its record."""
    settings = record.state.settings
    anchor, is_reshaped = _diff_shape(record, state)
    rest = rest_matrix(anchor) if record.state.shape else matrix_of(map_pose(record.state))
    places = find_slots(state.materials, record.slots)
    mesh, painted = state.geometry, {}
    if isinstance(mesh, MeshState) and mesh.layers and record.sources and not is_reshaped:
        painted = diff_layers(mesh.layers, Baseline.from_bytes(record.baseline), places)
    return ObjectEdits(
        record=record,
        state=state,
        keys=diff_keys(keys.properties(record.state.pairs), state.keys),
        settings=tuple(
            name
            for name, value in settings.items()
            if name not in state.settings or not state.settings[name].equals(value)
        ),
        anchor=anchor,
        rest=rest,
        is_moved=not is_near(state.matrix, rest),
        is_reshaped=is_reshaped,
        slot_places=places,
        painted=painted,
    )


def diff_keys(given: Mapping[str, str], current: Mapping[str, object]) -> dict[str, object]:
    """Return the keys that are changed or new, and None for each that is removed."""
    return {k: current.get(k) for k in {**given, **current} if current.get(k) != given.get(k)}


def find_slots(materials: Sequence[str | None], slots: Slots) -> list[int]:
    """Find each of the map's slots among an object's `materials`. A removed slot gets -1."""
    places = []
    for index, (_, identity) in enumerate(slots):
        is_in_place = identity in materials[index : index + 1]
        # A material that the object no longer has gets the index `len(materials)` for now.
        places.append(index if is_in_place else [*materials, identity].index(identity))
    for index, place in enumerate(places):
        if place == len(materials):
            is_swapped = len(materials) >= len(slots) and index not in places
            places[index] = index if is_swapped else -1
    return places


def _diff_shape(record: ObjectRecord, state: ObjectState) -> tuple[Anchor, bool]:
    """Return the object's `Anchor`, and whether the user has changed its shape.

    Set Origin does not count as a change of shape.
    """
    anchor, geometry = record.anchor or anchor_of(record.state), state.geometry
    if not record.state.shape:
        return anchor, False
    if state.type != record.object_type:
        return anchor, True
    if state.own_digest is not None:
        return anchor, state.own_digest != record.written
    is_same, matrix = True, matrix_of(state.pose)
    if isinstance(geometry, CurveState) and geometry.digest != record.written:
        anchor, is_same = find_origin(anchor, matrix, geometry.points, None)
    elif isinstance(geometry, MeshState):
        arrays = geometry.arrays
        base = Baseline.from_bytes(record.baseline) if record.baseline and record.sources else None
        original = base.positions if base and base.has_topology_of(arrays) else None
        anchor, is_same = find_origin(anchor, matrix, arrays.positions, original)
        is_same = is_same and not geometry.has_extra_shape
    return anchor, not is_same or state.has_shape_keys


def diff_layers(
    layers: Mapping[Layer, Floats], base: Baseline, slot_places: Sequence[int]
) -> dict[Layer, Floats]:
    """Mask each layer to the values that the user has set. Unchanged layers are left out."""
    faces = base.corner_faces()
    # A face whose slot in `base` is -1 counts as edited by the user, whatever material it has.
    slots = np.array([*slot_places, -1])[base.face_slots]
    given = {MATERIALS: slots[faces], SMOOTH: base.smooth[faces]}
    given |= dict.fromkeys(MARKS, np.zeros(len(faces)))
    derived = {UVS: base.uvs, LIGHTMAP_UVS: base.lightmap_uvs}
    derived |= {SHARP: base.sharp_edges, NORMALS: base.normals}
    given |= {layer: values for layer, values in derived.items() if len(values)}

    painted = {}
    for layer, values in layers.items():
        # Treat all of a new layer as set by the user, except for edges whose value is zero.
        is_set: Bools = np.asarray(values.any(axis=1) | (layer.domain != "EDGE"))
        if layer in given:
            gaps = np.abs(values - given[layer].reshape(values.shape)).max(axis=1)
            is_set = ~(gaps <= (_SAME_NORMAL if layer == NORMALS else 0))
            if not is_set.any():
                continue
            # If one corner has changed, treat its whole face as edited.
            if layer.domain == "CORNER":
                is_set = marked(faces[is_set], len(base.smooth))[faces]
        painted[layer] = np.where(is_set[:, np.newaxis], values, np.nan)
    return painted

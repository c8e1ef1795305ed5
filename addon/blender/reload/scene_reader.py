"""Reads Blender's objects into a `Snapshot` for `diff`.

Only unevaluated data is read, so hiding an object or excluding its collection changes nothing.
"""

from collections.abc import Callable, Hashable, Iterable, Mapping
from enum import IntEnum
from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.types import ID, Collection, Mesh, Object

from ...core.reload.baseline import Baseline
from ...core.reload.diff import Changes, ObjectEdits, diff, diff_object
from ...core.reload.manifest import ALL_PAIRS, Manifest, ObjectRecord
from ...core.reload.snapshot import CurveState, MeshState, ObjectState, Snapshot
from ..importer.collections import collections_by_object
from ..importer.curves import curve_digest, curve_points, new_curve
from ..importer.lights import FLICKER, POWER
from ..importer.meshes import read_arrays, read_side_ids
from ..importer.models import model_of
from ..importer.object_settings import (
    DEFAULT_SETTINGS,
    has_own_keyframes,
    has_setting,
    owner_of,
    read_setting,
    write_setting,
)
from ..importer.objects import entity_keys
from ..removal import remove_blocks
from ..rna import action_of, name_stem, read_array
from ..rna_settings import SettingsReader
from ..stored import COLLISION, TEXTURE_NAME, StoredMap, read_tag
from .mesh_layers import LookupTable, has_unknown_layers, read_corner_layers
from .poses import parent_frame, pose_of
from .slots import slot_identities

# Settings that `_has_other_settings` skips, because `diff` already compares them, or the settings
# that they are derived from.
_COMPARED_OTHERWISE = {
    *("name", "data", "location", "rotation_euler", "scale", "dimensions"),
    *("matrix_world", "matrix_local", "matrix_basis", "instance_type", "instance_collection"),
    *("material_slots", "materials", "active_material", "active_material_index"),
    *("texspace_location", "texspace_size", "points", "bezier_points", "use_cyclic_u", "order_u"),
    "use_path",  # Blender turns this on for a curve that a constraint follows.
}
# A mesh's elements and layers. `_has_other_settings` skips these too, since `diff` compares them.
_MESH_CONTENTS = {
    each.identifier for each in Mesh.bl_rna.properties if each.type == "COLLECTION"
} | {"uv_layer_clone", "uv_layer_stencil", "uv_layer_clone_index", "uv_layer_stencil_index"}
# Settings not compared on doors and lifts, whose imported keyframes are checked separately.
_MOVER_SETTINGS = (
    *("action", "action_slot", "action_slot_handle", "last_slot_identifier"),
    *("delta_location", "delta_rotation_euler"),
)


class Depth(IntEnum):
    """How much of an object to read. Each depth includes the lower depths, and takes longer."""

    OBJECT = 0  # The transform, keys, materials and imported settings.
    SHAPE = 1  # The mesh or the curve.
    PAINT = 2  # The mesh's layers.
    EVERYTHING = 3  # Every other setting that Blender has.


class MapObject(NamedTuple):
    """An object that a map made, and what the user has done to it."""

    record: ObjectRecord
    target: Any  # The `Object`, or None if the user has deleted it.
    edits: ObjectEdits | None  # None if the object is deleted, or was not compared.


class SceneReader:
    def __init__(
        self,
        stored: StoredMap,
        table: LookupTable | None = None,
        digest_own: Callable[[Object], str | None] | None = None,
    ) -> None:
        """`digest_own` hashes a mesh that the user modelled, and must match Write Back's hash."""
        self._stored, self._table, self._digest_own = stored, table or LookupTable(), digest_own
        self.keys = entity_keys()
        self._reserved = self.keys.reserved - {ALL_PAIRS}
        self._collections: dict[Object, list[Collection]] | None = None
        self._as_new: dict[Hashable, tuple[SettingsReader, list[Any]]] = {}
        self._scratch: list[ID] = []  # Temporary objects that supply default settings to compare.

    def compare(
        self, manifest: Manifest, objects: Mapping[int, Object], depths: Mapping[int, Depth]
    ) -> Changes:
        """Compare the objects whose numbers are in `depths` with their records."""
        states = dict[int, ObjectState | None].fromkeys(depths)
        try:
            for record in manifest.records:
                if (number := record.number) in depths and number in objects:
                    states[number] = self._read(objects[number], record, depths[number])
        finally:
            remove_blocks(self._scratch)
            self._scratch = []
        return diff(manifest, Snapshot(states, self.keys))

    def compare_duplicate(self, target: Object, original: ObjectRecord) -> ObjectEdits:
        return diff_object(original, self._read(target, original, Depth.PAINT), self.keys)

    def _read(self, target: Object, record: ObjectRecord, depth: Depth) -> ObjectState:
        given = record.state.settings
        names = [*given, *DEFAULT_SETTINGS]
        # The collision type and texture name are custom properties, but are not entity keys.
        not_keys = self._reserved | (given.keys() & {COLLISION, TEXTURE_NAME})
        owners = {name: owner_of(target, name) for name in names}
        own_digest = None
        is_modelled = record.has_own_geometry and target.type == record.object_type
        if self._digest_own and is_modelled and depth >= Depth.SHAPE:
            own_digest = self._digest_own(target)
        return ObjectState(
            name=target.name,
            type=target.type,
            pose=pose_of(target),
            parent_matrix=np.array(parent_frame(target)) if target.parent else None,
            collections=self._collection_paths(target),
            keys=read_keys(target, not_keys),
            settings={n: read_setting(at, n) for n, at in owners.items() if has_setting(at, n)},
            model=model_of(target),
            materials=slot_identities(target),
            geometry=self._geometry(target, record, depth) if depth >= Depth.SHAPE else None,
            own_digest=own_digest,
            has_shape_keys=bool(getattr(target.data, "shape_keys", None)),
            has_modifiers=bool(target.modifiers),
            has_rendered_modifiers=any(each.show_render for each in target.modifiers),
            is_animated=has_own_keyframes(target),
            has_other_settings=depth is Depth.EVERYTHING
            and self._has_other_settings(target, record),
            has_edited_data=self._has_edited_data(target, record),
        )

    def _collection_paths(self, target: Object) -> tuple[str | None, ...]:
        if self._collections is None:
            self._collections = collections_by_object()
        root, token = self._stored.root, self._stored.token
        tags = (
            (token, "") if each == root else read_tag(each)
            for each in self._collections.get(target, ())
        )
        return tuple(path if owner == token else None for owner, path in tags)

    def _geometry(
        self, target: Object, record: ObjectRecord, depth: Depth
    ) -> MeshState | CurveState | None:
        data = target.data
        if target.type == "CURVE":
            return CurveState(curve_points(data), curve_digest(data))
        if not isinstance(data, Mesh):
            return None
        is_sculpted = any(getattr(each, "total_levels", 0) for each in target.modifiers)
        has_loose_edges = read_array(data.edges, "is_loose", dtype=np.bool_).any()
        has_extra = is_sculpted or bool(has_loose_edges) or has_unknown_layers(data)
        layers = None
        if record.baseline and depth >= Depth.PAINT and data.polygons and not has_extra:
            has_normals = bool(len(Baseline.from_bytes(record.baseline).normals))
            layers = read_corner_layers(target, self._table, with_normals=has_normals)
        return MeshState(read_arrays(data), read_side_ids(data), has_extra, layers)

    def _has_edited_data(self, target: Object, record: ObjectRecord) -> bool:
        """Whether the user has renamed the object's data, or added custom properties to it."""
        if not (data := target.data):
            return False
        is_renamed = name_stem(data.name) != name_stem(record.name) and not record.shares
        return is_renamed or bool(set(data.keys()) - self.keys.reserved - {POWER, FLICKER})

    def _has_other_settings(self, target: Object, record: ObjectRecord) -> bool:
        """Compare every setting with a new object's, so that no kind of edit is overlooked."""
        data: Any = target.data
        settings = record.state.settings
        if target.type == "MESH" and not record.state.shape:
            # A point entity that the user has turned into a mesh has no imported mesh settings.
            return False
        splines = tuple(spline.type for spline in data.splines) if target.type == "CURVE" else ()
        nodes = tuple(settings.get("falloff", ())), bool(settings.get("flicker"))
        kind = target.type, settings.get("type"), splines, nodes, *settings
        if kind not in self._as_new:
            ignored = _MOVER_SETTINGS if "travel" in settings else ()
            reader = SettingsReader({*_COMPARED_OTHERWISE, *_MESH_CONTENTS, *settings, *ignored})
            blocks = _new_object(target.type, splines, settings)
            self._as_new[kind] = reader, _read_settings(reader, blocks[0])
            self._scratch += blocks
        reader, as_new = self._as_new[kind]
        return _read_settings(reader, target) != as_new


def read_keys(target: Object, reserved: Iterable[str]) -> dict[str, object]:
    """Read an object's custom properties. An array becomes a list."""
    found = ((key, value) for key, value in target.items() if key not in reserved)
    return {key: value.to_list() if hasattr(value, "to_list") else value for key, value in found}


def _new_object(kind: str, splines: tuple[str, ...], settings: Mapping[str, Any]) -> list[Any]:
    """Make an object as an import would. Returns the object, followed by its data and action."""
    data: Any = None
    if kind == "CURVE":
        data = new_curve("")
        for spline in splines:
            data.splines.new(spline)
    elif kind == "LIGHT":
        data = bpy.data.lights.new("", settings.get("type", "POINT"))
    elif kind in ("MESH", "CAMERA"):
        data = bpy.data.meshes.new("") if kind == "MESH" else bpy.data.cameras.new("")
    added = bpy.data.objects.new("", data)
    for name, value in settings.items():
        write_setting(owner_of(added, name), name, value)
    return [each for each in (added, data, action_of(added)) if each]


def _read_settings(reader: SettingsReader, target: Object) -> list[Any]:
    return [reader.read(each) for each in (target, target.data) if each]

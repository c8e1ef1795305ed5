"""Compares an object with a new one of its kind, in every setting that Blender has.

So no list of the things that a user might change can fall short.
"""

from collections.abc import Hashable
from typing import Any

import bpy

from ...core.reload.manifest import ObjectRecord
from ..importer.curves import new_curve
from ..importer.settings import owner_of, write_setting
from ..rna import action_of
from ..rna_settings import SettingsReader

# These are compared with the record, or follow from those that are.
_COMPARED_OTHERWISE = {
    *("name", "data", "location", "rotation_euler", "scale", "dimensions"),
    *("matrix_world", "matrix_local", "matrix_basis", "instance_type", "instance_collection"),
    *("material_slots", "materials", "active_material", "active_material_index"),
    *("texspace_location", "texspace_size", "points", "bezier_points", "use_cyclic_u", "order_u"),
}
# A mesh's elements and layers are compared with its baseline.
_MESH_CONTENTS = {
    each.identifier for each in bpy.types.Mesh.bl_rna.properties if each.type == "COLLECTION"
} | {"uv_layer_clone", "uv_layer_stencil", "uv_layer_clone_index", "uv_layer_stencil_index"}


class UntouchedObjects:
    def __init__(self) -> None:
        self._untouched: dict[Hashable, tuple[SettingsReader, list[Any]]] = {}
        self.made: list[Any] = []  # To compare with. The caller removes them.

    def has_other_settings(self, target: Any, record: ObjectRecord) -> bool:
        data, settings = target.data, record.state.settings
        splines = tuple(spline.type for spline in data.splines) if target.type == "CURVE" else ()
        nodes = tuple(settings.get("falloff", ())), bool(settings.get("flicker"))
        # Each has an action of its own, whose keyframes are compared with the record.
        ignored = ["action", "action_slot", "action_slot_handle", "last_slot_identifier"]
        ignored = [*ignored, "delta_location", "delta_rotation_euler"] * ("travel" in settings)
        kind = target.type, settings.get("type"), splines, nodes, *settings
        if kind not in self._untouched:
            reader = SettingsReader({*_COMPARED_OTHERWISE, *_MESH_CONTENTS, *settings, *ignored})
            self._untouched[kind] = (
                reader,
                _read(reader, self._new_object(target.type, splines, settings)),
            )
        reader, untouched = self._untouched[kind]
        return _read(reader, target) != untouched

    def _new_object(self, kind: str, splines: tuple[str, ...], settings: dict[str, Any]) -> Any:
        blocks: Any = bpy.data
        data = None
        if kind == "CURVE":
            data = new_curve("")
            for spline in splines:
                data.splines.new(spline)
        elif kind == "LIGHT":
            data = blocks.lights.new("", settings["type"])
        elif kind in ("MESH", "CAMERA"):
            data = (blocks.meshes if kind == "MESH" else blocks.cameras).new("")
        added = blocks.objects.new("", data)
        for name, value in settings.items():
            write_setting(owner_of(added, name), name, value)
        self.made += filter(None, (added, data, action_of(added)))
        return added


def _read(reader: SettingsReader, target: Any) -> list[Any]:
    return [reader.read(each) for each in (target, target.data) if each]

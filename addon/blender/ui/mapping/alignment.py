"""The Alignment panel: the selected faces' offset, scale and rotation, Fit, Reset and Copy."""

from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import FloatProperty, FloatVectorProperty

from ....core.problems import BrushworkError
from ...stored import TEXTURE_NAME, WORLD_UVS, StoredMap, editable_maps, map_holding, read_tag
from .base import MappingPanel, MapTool, selected_meshes, shown_map

if TYPE_CHECKING:
    from ....core.mapping.alignment import Alignment

# Each field of an `Alignment` that can be typed: its label, its tooltip and how far a click steps.
_FIELDS = {
    "offset_x": ("X", "The texture's offset, in texels", 1),
    "offset_y": ("Y", "The texture's offset, in texels", 1),
    "scale_x": ("X", "Map units for each texel. A negative scale mirrors the texture", 0.25),
    "scale_y": ("Y", "Map units for each texel. A negative scale mirrors the texture", 0.25),
    "rotation": ("Rotation", "The texture's rotation, in degrees", 15),
}
_PREFIX = "brushwork_"
# Beyond this many faces, a mesh's world-aligned UVs wait until the user leaves Edit Mode.
_MAX_LIVE_FACES = 1000


def _active(context: Any) -> "tuple[str, Alignment] | None":
    if context.mode != "EDIT_MESH" or not (stored := shown_map(context)):
        return None
    from ...mapping.texturing import active_alignment

    target = context.active_object
    return active_alignment(target, stored) if map_holding(target, [stored]) else None


def _field_property(field: str) -> Any:
    def read(mesh: object) -> float:
        active = _active(bpy.context)
        return float(getattr(active[1], field)) if active else 0.0

    def write(mesh: object, value: float) -> None:
        from ...mapping.texturing import realign

        if _active(bpy.context) and (stored := shown_map(bpy.context)):
            objects = selected_meshes(bpy.context, stored)
            realign(objects, stored, lambda old: old._replace(**{field: round(value, 4)}))

    name, description, step = _FIELDS[field]
    limit = 1e5
    return FloatProperty(
        name=name,
        description=description,
        step=min(round(100 * step), 100),
        min=-limit,
        max=limit,
        get=read,
        set=write,
        options=set(),
    )


def mesh_properties() -> dict[str, Any]:
    """Define the fields, which store nothing.

    They belong to meshes, because in Edit Mode Blender makes an undo step only for those.
    """
    return {_PREFIX + field: _field_property(field) for field in _FIELDS}


class FitTexture(MapTool, bpy.types.Operator):
    """Scale and shift the texture so that it covers each flat group of the selected faces"""

    bl_idname = "mesh.fit_map_texture"
    bl_label = "Fit"

    repeats: FloatVectorProperty(name="Repeats", size=2, default=(1, 1), min=0.01, step=100)  # type: ignore[valid-type]

    def run(self, context: Any, stored: StoredMap) -> None:
        from ...mapping.texturing import fit

        fit(selected_meshes(context, stored), stored, self.repeats[:])


class ResetTexture(MapTool, bpy.types.Operator):
    """Align the selected faces' textures with the world, at the game's usual scale"""

    bl_idname = "mesh.reset_map_texture"
    bl_label = "Reset"

    def run(self, context: Any, stored: StoredMap) -> None:
        from ...mapping.texturing import reset

        reset(selected_meshes(context, stored), stored)


class CopyAlignment(MapTool, bpy.types.Operator):
    """Give the selected faces the offset, scale and rotation of the one that you clicked last"""

    bl_idname = "mesh.copy_map_alignment"
    bl_label = "Copy Alignment"

    def run(self, context: Any, stored: StoredMap) -> None:
        from ...mapping.texturing import realign

        if not (active := _active(context)):
            raise BrushworkError("in Edit Mode, select faces, and last the one to copy from")
        realign(selected_meshes(context, stored), stored, lambda _: active[1])


class VIEW3D_PT_brush_alignment(MappingPanel, bpy.types.Panel):
    bl_category = "Textures"
    bl_label = "Alignment"

    @classmethod
    def poll(cls, context: Any) -> bool:
        has_mesh = context.active_object and context.active_object.type == "MESH"
        return bool(has_mesh and MappingPanel.poll(context))

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        if active := _active(context):
            layout.label(text=active[0], icon="TEXTURE", translate=False)
            column = layout.column(align=True)
            for label in ("Offset", "Scale", "Rotation"):
                split = column.split(factor=0.3, align=True)
                split.label(text=label)
                row = split.row(align=True)
                for field in (each for each in _FIELDS if each.startswith(label.lower())):
                    row.prop(context.active_object.data, _PREFIX + field, text="")
        row = layout.row(align=True)
        row.operator(FitTexture.bl_idname)
        row.operator(ResetTexture.bl_idname)
        if active:
            row.operator(CopyAlignment.bl_idname, text="Copy")


def after_update(scene: Any, depsgraph: Any) -> None:
    """Keep the textures of moved and reshaped meshes aligned with the world."""
    if not (depsgraph.id_type_updated("OBJECT") and (maps := editable_maps(scene))):
        return
    changed = (
        e.id.original for e in depsgraph.updates if e.is_updated_geometry or e.is_updated_transform
    )
    meshes = (each for each in changed if each.id_type == "OBJECT" and each.type == "MESH")
    for target in [each for each in meshes if _may_be_world_aligned(each)]:
        if (stored := map_holding(target, maps)) and "game" in stored.values:
            from ...mapping.texturing import keep_world_aligned

            keep_world_aligned(target, stored, finds_defaults=_is_new_brush(target))


def _may_be_world_aligned(target: Any) -> bool:
    mesh = target.data
    if target.mode not in ("OBJECT", "EDIT") or (
        mesh.is_editmode and len(mesh.polygons) > _MAX_LIVE_FACES
    ):
        return False
    # An animated mesh's texture must not swim during playback.
    is_still = not (target.animation_data or target.constraints)
    return is_still and (WORLD_UVS in mesh.attributes or _is_new_brush(target))


def _is_new_brush(target: Any) -> bool:
    """Whether a mesh has never been written, and has only the game's textures."""
    if read_tag(target)[0] or "map_brush" in target.data.attributes:
        return False
    materials = [slot.material for slot in target.material_slots]
    return bool(materials) and all(each and each.get(TEXTURE_NAME) for each in materials)

"""Lets the user replace a texture with a material, or an entity class with a collection."""

from typing import Any

import bpy
from bpy.props import StringProperty
from bpy.types import ID, Context, Event, Operator

from ....core.problems import operator_error
from ....core.reload.manifest import ALL_PAIRS
from ...assets import COLLECTIONS, MATERIALS, choices_in, choose, marked_materials
from ...stored import IDENTITY, TEXTURE_NAME, maps_in, read_tag


def _blocks(kind: str) -> dict[str, Any]:
    """Return materials or collections by `name_full`, which is unique even across libraries."""
    return {block.name_full: block for block in getattr(bpy.data, kind)}


def _textures(operator: object, context: Any, text: str) -> list[str]:
    names = {each[TEXTURE_NAME] for each in bpy.data.materials if each.get(IDENTITY)}
    return sorted(names | choices_in(context.scene, MATERIALS).keys(), key=str.lower)


def _classes(operator: object, context: Any, text: str) -> list[str]:
    return sorted({str(e.get("classname")) for e in context.scene.objects if ALL_PAIRS in e})


def _materials(operator: object, context: Context, text: str) -> list[str]:
    return list(_blocks(MATERIALS))


def _own_collections(operator: object, context: Context, text: str) -> list[str]:
    return [name for name, each in _blocks(COLLECTIONS).items() if not read_tag(each)[0]]


def _apply(operator: Operator, context: Any, kind: str, name: str, block: ID | None) -> Any:
    """Store `block` as the replacement for a texture or class, and reload the maps to apply it."""
    choose(context.scene, kind, name, block)
    try:
        if maps_in(context.scene):
            operators: Any = bpy.ops.import_scene
            operators.brush_map_reload()
    except RuntimeError as error:
        cause = operator_error(error)
        operator.report({"WARNING"}, f"Your choice will show after the next reload. {cause}")
    return {"FINISHED"}


class UseMaterial(bpy.types.Operator):
    """Use your own material for a texture in this scene's maps, now and after every reload"""

    bl_idname = "scene.brush_map_use_material"
    bl_label = "Use Material for Texture"
    bl_options = {"UNDO"}

    material: StringProperty(  # type: ignore[valid-type]
        name="Material", search=_materials, options={"SKIP_SAVE"}
    )
    texture: StringProperty(  # type: ignore[valid-type]
        name="For Texture", search=_textures, options={"SKIP_SAVE"}
    )

    def invoke(self, context: Any, event: Event) -> Any:
        from ...reload.face_sources import texture_in_slot

        if (target := context.active_object) and target.material_slots:
            self.texture = texture_in_slot(target, target.active_material_index)
            material = target.active_material
            if material and (IDENTITY not in material or material.name != self.texture):
                self.material = material.name_full
        return context.window_manager.invoke_props_dialog(self, width=400)

    def execute(self, context: Context) -> Any:
        material = _blocks(MATERIALS).get(self.material) or bpy.data.materials.get(self.material)
        if material is None or not self.texture.strip():
            self.report({"ERROR"}, "Choose a material and a texture")
            return {"CANCELLED"}
        return _apply(self, context, MATERIALS, self.texture.strip(), material)


class UseCollection(bpy.types.Operator):
    """Show a collection of yours for each entity of a class, now and after every reload"""

    bl_idname = "scene.brush_map_use_collection"
    bl_label = "Use Collection for Class"
    bl_options = {"UNDO"}

    collection: StringProperty(  # type: ignore[valid-type]
        name="Collection", search=_own_collections, options={"SKIP_SAVE"}
    )
    classname: StringProperty(  # type: ignore[valid-type]
        name="For Class", search=_classes, options={"SKIP_SAVE"}
    )

    def invoke(self, context: Any, event: Event) -> Any:
        from ...importer.models import MODEL

        if target := context.active_object:
            self.classname, shown = str(target.get("classname", "")), target.instance_collection
            self.collection = shown.name_full if shown and MODEL not in shown else ""
        return context.window_manager.invoke_props_dialog(self, width=400)

    def execute(self, context: Any) -> Any:
        from ...importer.models import holds_a_map

        name = self.collection
        collection = _blocks(COLLECTIONS).get(name) or bpy.data.collections.get(name)
        if collection is None or not self.classname.strip():
            self.report({"ERROR"}, "Choose a collection and a class")
            return {"CANCELLED"}
        classname = self.classname.strip()
        inside = {str(each.get("classname")).lower() for each in collection.all_objects}
        if holds_a_map(collection) or classname.lower() in inside:
            self.report(
                {"ERROR"}, f'"{name}" holds a map or a {classname}, so it would contain itself'
            )
            return {"CANCELLED"}
        _apply(self, context, COLLECTIONS, classname, collection)
        if not any(each.instance_collection == collection for each in context.scene.objects):
            self.report({"WARNING"}, "Not shown yet: this needs a point entity, and Models on")
        return {"FINISHED"}


class ForgetAsset(bpy.types.Operator):
    """Go back to the game's own texture or model"""

    bl_idname = "scene.brush_map_forget_asset"
    bl_label = "Stop Using"
    bl_options = {"UNDO", "INTERNAL"}

    texture: StringProperty(options={"SKIP_SAVE"})  # type: ignore[valid-type]
    classname: StringProperty(options={"SKIP_SAVE"})  # type: ignore[valid-type]

    def execute(self, context: Any) -> Any:
        kind, name = (MATERIALS, self.texture) if self.texture else (COLLECTIONS, self.classname)
        chosen = choices_in(context.scene, kind).get(name)
        block = chosen or marked_materials().get(self.texture)
        if block and not block.library:
            # Add a fake user, because Blender does not save a data-block that has no users.
            block.use_fake_user = True
            if not chosen:
                del block[TEXTURE_NAME]
        return _apply(self, context, kind, name, None)


class VIEW3D_PT_brush_assets(bpy.types.Panel):
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "Brushwork"
    bl_label = "Your Assets"
    bl_options = {"DEFAULT_CLOSED"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        return bool(maps_in(context.scene))

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        scene = context.scene
        materials = marked_materials() | choices_in(scene, MATERIALS)
        for operator, icon, field, choices in (
            (UseMaterial, "MATERIAL", "texture", materials),
            (UseCollection, "OUTLINER_COLLECTION", "classname", choices_in(scene, COLLECTIONS)),
        ):
            column = layout.column(align=True)
            column.operator(operator.bl_idname, text=f"{operator.bl_label}…", icon=icon)
            for name, block in sorted(choices.items()):
                row = column.box().row()
                row.label(text=name, translate=False)
                row.label(text=block.name, icon=icon, translate=False)
                setattr(row.operator(ForgetAsset.bl_idname, text="", icon="X"), field, name)

"""The sidebar's panel of the active entity."""

from collections.abc import Sequence
from typing import Any

import bpy
from bpy.props import StringProperty

from ...stored import ALL_PAIRS
from .text import draw_text, text_width

LINKS_IN_PANEL = 12


class SelectEntity(bpy.types.Operator):
    """Select this entity"""

    bl_idname = "object.brush_map_select_entity"
    bl_label = "Select Entity"
    bl_options = {"UNDO", "INTERNAL"}

    name: StringProperty(options={"SKIP_SAVE"})  # type: ignore[valid-type]

    @classmethod
    def poll(cls, context: Any) -> bool:
        return bool(context.mode == "OBJECT")

    def execute(self, context: Any) -> Any:
        target = context.view_layer.objects.get(self.name)
        if target is None or not target.visible_get():
            self.report({"WARNING"}, f'"{self.name}" is hidden, or in an excluded collection')
            return {"CANCELLED"}
        for each in context.selected_objects:
            each.select_set(False)
        target.select_set(True)
        context.view_layer.objects.active = target
        return {"FINISHED"}


class VIEW3D_PT_brush_entity(bpy.types.Panel):
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "Brushwork"
    bl_label = "Entity"

    @classmethod
    def poll(cls, context: Any) -> bool:
        return bool(context.active_object and ALL_PAIRS in context.active_object)

    def draw(self, context: Any) -> None:
        from ...entities import class_of, classname_of, keys_of, links_of

        layout: Any = self.layout
        target, width = context.active_object, text_width(context)
        entity_class = class_of(target)
        layout.label(text=classname_of(target), icon="OBJECT_DATA", translate=False)
        draw_text(layout, entity_class.description, width).active = False
        for key in keys_of(target, entity_class):
            column = layout.column(align=True)
            row = column.split(factor=0.4)
            row.label(text=key.name, translate=False)
            row.label(text=key.value, translate=False)
            for meaning in key.meanings:
                draw_text(column, meaning, width, icon="CHECKMARK")
            draw_text(column, key.description, width).active = False

        links, sources = links_of(target, context.scene.objects)
        for link in links:
            layout.label(text=f"{link.key}: {link.name}", icon="FORWARD", translate=False)
            if not link.objects:
                draw_text(layout, "No entity has that name", width, icon="ERROR")
            _draw_entities(layout, link.objects)
        if sources:
            layout.label(text="Targeted by", icon="BACK")
            _draw_entities(layout, sources)


def _draw_entities(layout: Any, objects: Sequence[Any]) -> None:
    column = layout.column(align=True)
    for each in objects[:LINKS_IN_PANEL]:
        classname = str(each.get("classname", ""))
        text = each.name if each.name.startswith(classname) else f"{each.name} ({classname})"
        column.operator(SelectEntity.bl_idname, text=text, translate=False).name = each.name
    if more := objects[LINKS_IN_PANEL:]:
        column.label(text=f"{len(more)} more")

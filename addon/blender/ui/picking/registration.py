"""Adds the curve picker's tool, menu entries and panel to Blender."""

from typing import Any

import bpy
from bpy.types import Context, KeyMap, KeyMapItem, Menu

from .measurement import OBJECT_OT_route_to_curve
from .panel import VIEW3D_PT_curve_picker
from .pick_curve import (
    PickCurveEditTool,
    PickCurveTool,
    VIEW3D_OT_pick_curve,
    VIEW3D_OT_pick_curve_hover,
    discard_session,
)
from .settings import SETTINGS, CurvePickerSettings, TrackMark
from .track_operators import (
    OBJECT_OT_add_track_width,
    OBJECT_OT_create_collider_mesh,
    TrackOperator,
)

_keymap_items: list[tuple[KeyMap, KeyMapItem]] = []


def _draw_pick_entry(menu: Menu, _: Context) -> None:
    assert menu.layout
    menu.layout.separator()
    menu.layout.operator_context = "INVOKE_REGION_WIN"
    menu.layout.operator(VIEW3D_OT_pick_curve.bl_idname)


def _draw_collider_entry(menu: Menu, _: Context) -> None:
    assert menu.layout
    menu.layout.separator()
    menu.layout.operator(OBJECT_OT_create_collider_mesh.bl_idname)


_CLASSES: tuple[Any, ...] = (
    TrackMark,
    CurvePickerSettings,
    VIEW3D_OT_pick_curve,
    VIEW3D_OT_pick_curve_hover,
    *TrackOperator.__subclasses__(),
    OBJECT_OT_route_to_curve,
    OBJECT_OT_add_track_width,
    OBJECT_OT_create_collider_mesh,
    VIEW3D_PT_curve_picker,
)


def register() -> None:
    for each in _CLASSES:
        bpy.utils.register_class(each)
    pointer = bpy.props.PointerProperty(type=CurvePickerSettings)  # type: ignore[func-returns-value]
    setattr(bpy.types.WindowManager, SETTINGS, pointer)
    bpy.utils.register_tool(PickCurveTool, separator=True)
    bpy.utils.register_tool(PickCurveEditTool, separator=True)
    manager: Any = bpy.context.window_manager
    if keys := manager.keyconfigs.addon:
        keymap = keys.keymaps.new("3D View", space_type="VIEW_3D")
        hover = VIEW3D_OT_pick_curve_hover.bl_idname
        _keymap_items.append((keymap, keymap.keymap_items.new(hover, "MOUSEMOVE", "ANY", any=True)))
    bpy.types.VIEW3D_MT_select_edit_curve.append(_draw_pick_entry)
    bpy.types.VIEW3D_MT_select_object.append(_draw_pick_entry)
    bpy.types.VIEW3D_MT_object.append(_draw_collider_entry)


def unregister() -> None:
    discard_session()
    bpy.types.VIEW3D_MT_object.remove(_draw_collider_entry)
    bpy.types.VIEW3D_MT_select_object.remove(_draw_pick_entry)
    bpy.types.VIEW3D_MT_select_edit_curve.remove(_draw_pick_entry)
    while _keymap_items:
        keymap, item = _keymap_items.pop()
        keymap.keymap_items.remove(item)
    bpy.utils.unregister_tool(PickCurveEditTool)
    bpy.utils.unregister_tool(PickCurveTool)
    for manager in bpy.data.window_managers:
        manager.property_unset(SETTINGS)
    delattr(bpy.types.WindowManager, SETTINGS)
    for each in reversed(_CLASSES):
        bpy.utils.unregister_class(each)

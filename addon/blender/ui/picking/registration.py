"""Adds the curve picker's tool, menu entries, panels and handlers to Blender."""

from typing import Any

import bpy
from bpy.types import Context, KeyMap, KeyMapItem, Menu

from ...railway.handlers import HANDLERS
from .measurement import OBJECT_OT_route_to_curve
from .network_operators import (
    EXPORT_SCENE_OT_track_network,
    OBJECT_OT_add_track,
    OBJECT_OT_check_tracks,
)
from .panel import VIEW3D_PT_curve_picker, VIEW3D_PT_track_network
from .pick_curve import (
    PickCurveEditTool,
    PickCurveTool,
    VIEW3D_OT_pick_curve,
    VIEW3D_OT_pick_curve_hover,
    discard_session,
)
from .ride_operators import OBJECT_OT_ride_route, RideStop
from .settings import SETTINGS, CurvePickerSettings, TrackMark
from .track_operators import (
    OBJECT_OT_add_track_width,
    OBJECT_OT_create_collider_mesh,
    OBJECT_OT_detach_from_track,
    TrackOperator,
)

_keymap_items: list[tuple[KeyMap, KeyMapItem]] = []


def _draw_pick_entry(menu: Menu, _: Context) -> None:
    assert menu.layout
    menu.layout.separator()
    menu.layout.operator_context = "INVOKE_REGION_WIN"
    menu.layout.operator(VIEW3D_OT_pick_curve.bl_idname)


def _draw_object_entries(menu: Menu, _: Context) -> None:
    assert menu.layout
    menu.layout.separator()
    menu.layout.operator(OBJECT_OT_create_collider_mesh.bl_idname)
    menu.layout.operator(OBJECT_OT_detach_from_track.bl_idname)


def _draw_add_entry(menu: Menu, _: Context) -> None:
    assert menu.layout
    menu.layout.operator(OBJECT_OT_add_track.bl_idname, text="Track", icon="CURVE_PATH")


def _draw_export_entry(menu: Menu, _: Context) -> None:
    assert menu.layout
    menu.layout.operator(EXPORT_SCENE_OT_track_network.bl_idname, text="Track Network (.json)")


_MENU_ENTRIES = (
    (bpy.types.VIEW3D_MT_select_edit_curve, _draw_pick_entry),
    (bpy.types.VIEW3D_MT_select_object, _draw_pick_entry),
    (bpy.types.VIEW3D_MT_object, _draw_object_entries),
    (bpy.types.VIEW3D_MT_curve_add, _draw_add_entry),
    (bpy.types.TOPBAR_MT_file_export, _draw_export_entry),
)


_CLASSES: tuple[Any, ...] = (
    TrackMark,
    RideStop,
    CurvePickerSettings,
    VIEW3D_OT_pick_curve,
    VIEW3D_OT_pick_curve_hover,
    *TrackOperator.__subclasses__(),
    OBJECT_OT_route_to_curve,
    OBJECT_OT_add_track_width,
    OBJECT_OT_create_collider_mesh,
    OBJECT_OT_detach_from_track,
    OBJECT_OT_ride_route,
    OBJECT_OT_add_track,
    OBJECT_OT_check_tracks,
    EXPORT_SCENE_OT_track_network,
    VIEW3D_PT_curve_picker,
    VIEW3D_PT_track_network,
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
    for menu, draw in _MENU_ENTRIES:
        menu.append(draw)
    for event, handler in HANDLERS.items():
        getattr(bpy.app.handlers, event).append(bpy.app.handlers.persistent(handler))


def unregister() -> None:
    discard_session()
    for event, handler in HANDLERS.items():
        getattr(bpy.app.handlers, event).remove(handler)
    for menu, draw in _MENU_ENTRIES:
        menu.remove(draw)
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

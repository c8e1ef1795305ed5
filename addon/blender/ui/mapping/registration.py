"""Registers the mapping tools' operators, panels, menu entries, properties and handlers."""

from typing import Any

import bpy
from bpy.props import PointerProperty
from bpy.types import Context

from . import alignment, build, compiling, entity_panel, links, textures
from .base import SETTINGS, MappingSettings
from .grid import SetMapGrid
from .new_map import NewBrushMap

# The panels are shown in this order.
_CLASSES: tuple[Any, ...] = (
    MappingSettings,
    entity_panel.EntityWidgets,
    NewBrushMap,
    SetMapGrid,
    build.AddBrush,
    build.HollowBrush,
    build.CarveWithBrush,
    build.MakeBrushEntity,
    build.MoveToWorld,
    build.AddMapEntity,
    build.VIEW3D_MT_brush_add,
    links.LinkEntities,
    entity_panel.SetEntityKey,
    entity_panel.SelectEntity,
    textures.PutTexture,
    textures.RefreshTextures,
    alignment.FitTexture,
    alignment.ResetTexture,
    alignment.CopyAlignment,
    compiling.CompileBrushMap,
    compiling.CancelCompile,
    compiling.ShowCompiledLight,
    compiling.VIEW3D_PT_brush_compile,
    build.VIEW3D_PT_brush_build,
    alignment.VIEW3D_PT_brush_alignment,
    textures.VIEW3D_PT_brush_textures,
    entity_panel.VIEW3D_PT_brush_mapping_entity,
    entity_panel.VIEW3D_PT_brush_entity,
)
_HANDLERS = (
    ("depsgraph_update_post", alignment.after_update),
    ("depsgraph_update_post", links.after_update),
    *((event, links.forget_links) for event in ("undo_post", "redo_post", "load_post")),
)
_draw_handlers: list[object] = []


def _draw_new_entry(menu: Any, _: Context) -> None:
    menu.layout.separator()
    menu.layout.operator_context = "INVOKE_DEFAULT"
    menu.layout.operator(NewBrushMap.bl_idname, text="Quake/id Tech Map...", icon="MESH_CUBE")


_MENU_ENTRIES = (
    (bpy.types.VIEW3D_MT_add, build.draw_add_entries),
    (bpy.types.TOPBAR_MT_file_new, _draw_new_entry),
)


def _properties() -> list[tuple[Any, str, Any]]:
    pointer: Any = PointerProperty
    return [
        (bpy.types.WindowManager, SETTINGS, pointer(type=MappingSettings)),
        (bpy.types.Collection, entity_panel.WIDGETS, pointer(type=entity_panel.EntityWidgets)),
        *((bpy.types.Mesh, name, each) for name, each in alignment.mesh_properties().items()),
    ]


def register() -> None:
    for each in _CLASSES:
        bpy.utils.register_class(each)
    for owner, name, definition in _properties():
        setattr(owner, name, definition)
    for menu, draw in _MENU_ENTRIES:
        menu.append(draw)
    for event, handler in _HANDLERS:
        getattr(bpy.app.handlers, event).append(bpy.app.handlers.persistent(handler))
    viewports = bpy.types.SpaceView3D
    _draw_handlers.append(viewports.draw_handler_add(links.draw_links, (), "WINDOW", "POST_VIEW"))


def unregister() -> None:
    compiling.stop_compiling()
    textures.close_browser()
    links.forget_links()
    bpy.types.SpaceView3D.draw_handler_remove(_draw_handlers.pop(), "WINDOW")
    for event, handler in _HANDLERS:
        getattr(bpy.app.handlers, event).remove(handler)
    for menu, draw in _MENU_ENTRIES:
        menu.remove(draw)
    for manager in bpy.data.window_managers:
        manager.property_unset(SETTINGS)
    for collection in bpy.data.collections:
        collection.property_unset(entity_panel.WIDGETS)
    for owner, name, _ in _properties():
        delattr(owner, name)
    for each in reversed(_CLASSES):
        bpy.utils.unregister_class(each)

"""Registers the maps' operators, panels, menu entries and settings."""

from typing import Any

import bpy
from bpy.types import Context

from . import edit_brushes
from .assets import ForgetAsset, UseCollection, UseMaterial, VIEW3D_PT_brush_assets
from .bake_light import BakeMapLight
from .export_operators import CopyAsBrushes, ExportBrushMap, ExportLevel, draw_export_buttons
from .import_map import ImportBrushMap, MapFileHandler
from .inspect_face import InspectMapFace
from .panel import VIEW3D_PT_brush_maps
from .reload_map import ReloadBrushMap
from .settings import SETTINGS, BrushworkMapSettings
from .texture_paths import AddShownFolder, LocateTextures
from .views import ViewFromAbove, ViewFromPlayer, ViewMapProblem

_CLASSES = (
    BrushworkMapSettings,
    ImportBrushMap,
    MapFileHandler,
    ReloadBrushMap,
    ExportLevel,
    ExportBrushMap,
    CopyAsBrushes,
    edit_brushes.EditBrushes,
    BakeMapLight,
    LocateTextures,
    AddShownFolder,
    InspectMapFace,
    ViewMapProblem,
    ViewFromPlayer,
    ViewFromAbove,
    UseMaterial,
    UseCollection,
    ForgetAsset,
    VIEW3D_PT_brush_maps,
    VIEW3D_PT_brush_assets,
)


def _add_to_import_menu(menu: Any, context: Context) -> None:
    menu.layout.operator(ImportBrushMap.bl_idname, text="Quake/id Tech Map (.map, .bsp)")


def _add_to_export_menu(menu: Any, context: Context) -> None:
    menu.layout.operator(ExportBrushMap.bl_idname, text="Quake/id Tech Map (.map)")
    draw_export_buttons(menu.layout, "Level for {} (.glb)")


def _add_to_object_menu(menu: Any, context: Context) -> None:
    menu.layout.operator(edit_brushes.EditBrushes.bl_idname, icon="EDITMODE_HLT")
    menu.layout.operator(BakeMapLight.bl_idname, icon="LIGHT")
    menu.layout.operator(CopyAsBrushes.bl_idname, icon="COPYDOWN")


def register() -> None:
    for each in _CLASSES:
        bpy.utils.register_class(each)
    settings = bpy.props.PointerProperty(type=BrushworkMapSettings)  # type: ignore[func-returns-value]
    setattr(bpy.types.Collection, SETTINGS, settings)
    bpy.types.TOPBAR_MT_file_import.append(_add_to_import_menu)
    bpy.types.TOPBAR_MT_file_export.append(_add_to_export_menu)
    bpy.types.VIEW3D_MT_object.append(_add_to_object_menu)
    for event, handler in edit_brushes.HANDLERS.items():
        getattr(bpy.app.handlers, event).append(bpy.app.handlers.persistent(handler))


def unregister() -> None:
    for event, handler in edit_brushes.HANDLERS.items():
        getattr(bpy.app.handlers, event).remove(handler)
    bpy.types.TOPBAR_MT_file_import.remove(_add_to_import_menu)
    bpy.types.TOPBAR_MT_file_export.remove(_add_to_export_menu)
    bpy.types.VIEW3D_MT_object.remove(_add_to_object_menu)
    for collection in bpy.data.collections:
        collection.property_unset(SETTINGS)
    delattr(bpy.types.Collection, SETTINGS)
    for each in reversed(_CLASSES):
        bpy.utils.unregister_class(each)

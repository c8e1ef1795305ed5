"""Adds a folder or an archive to the texture paths, from a file browser."""

import os
from pathlib import Path
from typing import Any

import bpy
from bpy.props import StringProperty
from bpy.types import Context, Event

from ....core.options import entries, joined
from ....core.paths import GAME_ARCHIVES
from ....core.problems import operator_error
from ...paths import file_path_property
from ...stored import maps_in
from .settings import SETTINGS

_ARCHIVES = ";".join(f"*{suffix}" for suffix in (".wad", *GAME_ARCHIVES))


class LocateTextures(bpy.types.Operator):
    """Add a folder or an archive to Texture Paths, and reload the map"""

    bl_idname = "import_scene.brush_map_locate"
    bl_label = "Locate Textures"
    bl_options = {"UNDO", "INTERNAL"}

    collection: StringProperty(options={"HIDDEN", "SKIP_SAVE"})  # type: ignore[valid-type]
    filepath: file_path_property("SKIP_SAVE")  # type: ignore[valid-type]
    filter_glob: StringProperty(default=_ARCHIVES, options={"HIDDEN"})  # type: ignore[valid-type]

    def draw(self, context: Context) -> None:
        layout: Any = self.layout
        column = layout.column(align=True)
        column.label(text="Choose a WAD or another archive,")
        column.label(text="or go into a folder and choose no file.")

    def invoke(self, context: Any, event: Event) -> Any:
        for stored in maps_in(context.scene):
            if stored.root.name == self.collection:
                self.filepath = f"{stored.path.parent}{os.sep}"
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def execute(self, context: Context) -> Any:
        maps = maps_in(context.scene, self.collection)
        try:
            for stored in maps:
                _add_path(getattr(stored.root, SETTINGS), Path(bpy.path.abspath(self.filepath)))
            operators: Any = bpy.ops.import_scene
            operators.brush_map_reload(collection=self.collection)
        except RuntimeError as error:
            self.report({"ERROR"}, operator_error(error))
            return {"CANCELLED"}
        if any(stored.values.get("lacks_textures") for stored in maps_in(context.scene)):
            self.report({"WARNING"}, "Some textures are still missing")
        return {"FINISHED"}


class AddShownFolder(bpy.types.Operator):
    """Add the folder that this file browser shows to Texture Paths"""

    # This operator exists because Blender cannot open a file browser from inside another.
    bl_idname = "import_scene.brush_map_add_shown_folder"
    bl_label = "Add This Folder"
    bl_options = {"INTERNAL"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        return hasattr(getattr(context.space_data, "active_operator", None), "texture_paths")

    def execute(self, context: Any) -> Any:
        browser = context.space_data
        _add_path(browser.active_operator, Path(os.fsdecode(browser.params.directory)))
        return {"FINISHED"}


def _add_path(owner: Any, path: Path) -> None:
    """Add a path to `owner.texture_paths`. For a file that is not an archive, add its folder."""
    if not path.is_dir() and f"*{path.suffix.lower()}" not in _ARCHIVES.split(";"):
        path = path.parent
    owner.texture_paths = joined(dict.fromkeys([*entries(owner.texture_paths), str(path)]))

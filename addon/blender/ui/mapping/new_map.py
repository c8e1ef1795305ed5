"""The New Map operator."""

from pathlib import Path
from typing import Any

import bpy
from bpy.props import EnumProperty, StringProperty
from bpy.types import Context, Event

from ....core.games import GAME_HELP, GAMES, USUAL_GAME
from ....core.options import ImportOptions
from ....core.problems import BrushworkError, explain, printable
from ...paths import file_path_property
from ...stored import StoredMap
from ..maps.settings import option_property
from .base import MappingPanel, settings_of
from .grid import USUAL_STEP, set_grid


class NewBrushMap(bpy.types.Operator):
    """Make a .map with a sealed room, a start and a light, and open it"""

    bl_idname = "scene.new_brush_map"
    bl_label = "New Map"
    bl_options = {"UNDO"}

    filepath: file_path_property("HIDDEN")  # type: ignore[valid-type]
    filter_glob: StringProperty(default="*.map", options={"HIDDEN"})  # type: ignore[valid-type]
    game: EnumProperty(  # type: ignore[valid-type]
        name="Game",
        items=[(game, label, GAME_HELP[game]) for game, label in GAMES.items()],
        default=USUAL_GAME,
    )
    texture_paths: option_property("texture_paths")  # type: ignore[valid-type]
    scale: option_property("scale")  # type: ignore[valid-type]

    def draw(self, context: Context) -> None:
        layout: Any = self.layout
        layout.use_property_split, layout.use_property_decorate = True, False
        for name in ("game", "texture_paths", "scale"):
            layout.prop(self, name)
        layout.label(text="Save it in your game's maps folder", icon="INFO")

    def invoke(self, context: Any, event: Event) -> Any:
        self.filepath = (
            str(Path(self.filepath).with_name("new.map")) if self.filepath else "new.map"
        )
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def execute(self, context: Any) -> Any:
        from ...mapping.active_map import new_map

        name = bpy.path.abspath(self.filepath)
        if not bpy.path.basename(name):
            self.report({"ERROR"}, "Choose a file for the new map")
            return {"CANCELLED"}
        options = ImportOptions(game=self.game, texture_paths=self.texture_paths, scale=self.scale)
        try:
            stored = new_map(Path(bpy.path.ensure_ext(name, ".map")).absolute(), options)
        except (BrushworkError, OSError) as error:
            self.report({"ERROR"}, explain(error))
            return {"CANCELLED"}
        settings_of(context).texture = ""
        set_grid(context, USUAL_STEP * self.scale)
        context.view_layer.update()
        layers = context.view_layer.layer_collection.children
        context.view_layer.active_layer_collection = layers[stored.root.name]
        if self.options.is_invoke:
            _show(stored, context)
        self._report_on(stored)
        return {"FINISHED"}

    def _report_on(self, stored: StoredMap) -> None:
        from ...mapping.active_map import catalogue_of

        made = printable(f"Made {stored.path.name}")
        if catalogue_of(stored).textures:
            self.report({"INFO"}, made)
        else:
            advice = "add the game's folder to Texture Paths in the map's Options"
            self.report({"WARNING"}, f"{made}, but found no textures: {advice}")


def _show(stored: StoredMap, context: Any) -> None:
    from ..maps.first_view import show_imported

    show_imported([stored.root], context, from_above=True, tab=MappingPanel.bl_category)

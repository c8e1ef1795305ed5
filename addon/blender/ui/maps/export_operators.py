"""The export operators: Level for Godot, Quake/id Tech Map, and Copy as Brushes."""

from pathlib import Path
from typing import Any

import bpy
from bpy.props import EnumProperty, StringProperty
from bpy.types import Context, Event
from bpy_extras.io_utils import ExportHelper

from ....core.engines import ENGINES
from ....core.games import DIALECTS
from ....core.paths import is_compiled
from ....core.problems import BrushworkError, explain, printable
from ...paths import file_path_property
from ...stored import maps_in
from .edit_brushes import finish_editing
from .reload_map import ReloadBrushMap
from .settings import option_property

# The most notes to show in the operator's report. If there are more, a text block lists them all.
_NOTES_IN_REPORT = 10
_NOTES_TEXT = "Not in the map"


class ExportLevel(bpy.types.Operator, ExportHelper):  # type: ignore[misc]
    """Export the scene as a level that can be played: with collision, triggers, doors and light"""

    bl_idname = "export_scene.brush_level"
    bl_label = "Export Level"

    filename_ext = ".glb"
    filepath: file_path_property()  # type: ignore[valid-type]
    filter_glob: StringProperty(default="*.glb", options={"HIDDEN"})  # type: ignore[valid-type]
    engine: EnumProperty(  # type: ignore[valid-type]
        name="Engine",
        description="The game engine to export for",
        items=[(value, label, "") for value, label in ENGINES.items()],
    )

    def invoke(self, context: Context, event: Event) -> Any:
        if not self.properties.filepath and (maps := maps_in(context.scene)):
            self.properties.filepath = str(maps[0].path.with_suffix(self.filename_ext))
        return ExportHelper.invoke(self, context, event)

    def execute(self, context: Context) -> Any:
        from ...exporter.conversion import export_level

        if not self.properties.filepath:
            self.report({"ERROR"}, "Choose a file to write")
            return {"CANCELLED"}
        path = Path(bpy.path.abspath(bpy.path.ensure_ext(self.properties.filepath, ".glb")))
        finish_editing(self)
        try:
            notes = export_level(path, self.engine)
        except (BrushworkError, OSError) as error:
            self.report({"ERROR"}, explain(error))
            return {"CANCELLED"}
        self.report({"INFO"}, f"Exported {path.name} for {ENGINES[self.engine]}")
        for note in notes:
            self.report({"WARNING"}, printable(note))
        return {"FINISHED"}


def draw_export_buttons(layout: Any, text: str, icon: str = "NONE") -> None:
    """Draw an export button for each engine. `{}` in `text` is replaced by the engine's name."""
    for engine, label in ENGINES.items():
        layout.operator(ExportLevel.bl_idname, text=text.format(label), icon=icon).engine = engine


class _MapProperties:
    """The properties and reporting that Export Map and Copy as Brushes share."""

    report: Any
    scale: option_property("scale")  # type: ignore[valid-type]
    dialect: EnumProperty(  # type: ignore[valid-type]
        name="Format",
        description="The format of a new map. An imported map keeps its own format",
        items=[(value, row[0], "") for value, row in DIALECTS.items()],
    )
    tracks: EnumProperty(  # type: ignore[valid-type]
        name="Tracks",
        description="What a curve with a track width becomes, beside its path corners",
        items=[
            ("BRUSHES", "Brushes", "A brush under each piece"),
            ("PATCHES", "Patches", "Curved patches, in the games that have them"),
            ("NONE", "None", "Only the path corners"),
        ],
    )

    def settings(self) -> Any:
        from ...writing.map_export import MapSettings

        return MapSettings(self.scale, self.dialect, self.tracks)

    def report_notes(self, summary: str, notes: list[str]) -> None:
        from ...writing.modifiers import SWITCHED_OFF

        # Nothing has been left out of the map for these notes.
        for note in (each for each in notes if each.endswith(SWITCHED_OFF)):
            self.report({"INFO"}, printable(note))
        notes = [each for each in notes if not each.endswith(SWITCHED_OFF)]
        for note in notes[:_NOTES_IN_REPORT]:
            self.report({"WARNING"}, printable(note))
        if notes[_NOTES_IN_REPORT:]:
            text = bpy.data.texts.new(_NOTES_TEXT)
            text.from_string("\n".join(notes))
            summary += f'. The text "{text.name}" lists the warnings'
        elif notes:
            summary += ". The Info log lists the warnings"
        self.report({"WARNING" if notes else "INFO"}, summary)


class ExportBrushMap(bpy.types.Operator, ExportHelper, _MapProperties):  # type: ignore[misc]
    """Write only your edits into an imported map, or write the scene as a new map"""

    bl_idname = "export_scene.brush_map"
    bl_label = "Export Map"
    bl_options = {"UNDO"}

    filename_ext = ".map"
    filepath: file_path_property()  # type: ignore[valid-type]
    filter_glob: StringProperty(default="*.map", options={"HIDDEN"})  # type: ignore[valid-type]
    collection: StringProperty(  # type: ignore[valid-type]
        name="Map",
        description="The collection of the map to write. May be empty if the scene has only one",
        search=lambda _, context, __: [each.root.name for each in maps_in(context.scene)],
        options={"SKIP_SAVE"},
    )

    def draw(self, context: Context) -> None:
        layout: Any = self.layout
        layout.use_property_split, layout.use_property_decorate = True, False
        for name in ("collection",) if maps_in(context.scene) else ("dialect", "scale"):
            layout.prop(self, name)
        layout.prop(self, "tracks")

    def invoke(self, context: Context, event: Event) -> Any:
        maps = maps_in(context.scene, self.collection)
        if maps := sorted(maps, key=lambda each: is_compiled(each.path)):
            self.collection, self.properties.filepath = maps[0].root.name, str(maps[0].path)
        return ExportHelper.invoke(self, context, event)

    def execute(self, context: Context) -> Any:
        from ...writing.draft import StaleError
        from ...writing.map_export import map_to_write, write_map

        if not self.properties.filepath:
            self.report({"ERROR"}, "Choose a file to write")
            return {"CANCELLED"}
        path = Path(bpy.path.abspath(self.properties.filepath))
        finish_editing(self)
        try:
            stored = map_to_write(context.scene, self.collection)
            self.report_notes(*write_map(path, stored, self.settings()))
        except StaleError as error:
            if bpy.app.background or context.window is None:
                self.report({"ERROR"}, str(error))
            else:
                _offer_reload(context, str(error), self.collection)
            return {"CANCELLED"}
        except (BrushworkError, OSError) as error:
            self.report({"ERROR"}, explain(error))
            return {"CANCELLED"}
        return {"FINISHED"}


class CopyAsBrushes(bpy.types.Operator, _MapProperties):
    """Put the selected objects on the clipboard, to be pasted into a level editor"""

    bl_idname = "object.copy_as_brushes"
    bl_label = "Copy as Brushes"
    bl_options = {"REGISTER"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        return bool(context.selected_objects)

    def execute(self, context: Any) -> Any:
        from ...writing.map_export import selection_text

        try:
            text, notes = selection_text(context.selected_objects, self.settings())
        except (BrushworkError, OSError) as error:
            self.report({"ERROR"}, explain(error))
            return {"CANCELLED"}
        if text:
            context.window_manager.clipboard = text
        self.report_notes("Copied" if text else "Nothing to copy", notes)
        return {"FINISHED" if text else "CANCELLED"}


def _offer_reload(context: Any, message: str, collection: str) -> None:
    def draw(menu: Any, _: Any) -> None:
        menu.layout.label(text=message, translate=False)
        choice = menu.layout.operator(ReloadBrushMap.bl_idname, text="Reload", icon="FILE_REFRESH")
        choice.collection = collection

    context.window_manager.popup_menu(draw, title="Not Written", icon="ERROR")

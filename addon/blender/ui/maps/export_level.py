"""File > Export > Level for Godot, and for any other engine."""

from pathlib import Path
from typing import Any

import bpy
from bpy.props import EnumProperty, StringProperty
from bpy_extras.io_utils import ExportHelper

from ....core.engines import ENGINES
from ....core.problems import BrushworkError, explain, printable
from ...paths import file_path_property
from ...stored import maps_in


class ExportLevel(bpy.types.Operator, ExportHelper):  # type: ignore[misc]
    """Export the scene as a level that can be played: with collision, triggers, doors and light"""

    bl_idname = "export_scene.brush_level"
    bl_label = "Export Level"

    filename_ext = ".glb"
    filepath: file_path_property()  # type: ignore[valid-type]
    filter_glob: StringProperty(default="*.glb", options={"HIDDEN"})  # type: ignore[valid-type]
    engine: EnumProperty(  # type: ignore[valid-type]
        name="Engine",
        description="The game engine that is to open it",
        items=[(value, label, "") for value, label in ENGINES.items()],
    )

    def invoke(self, context: Any, event: Any) -> Any:
        if not self.properties.filepath and (maps := maps_in(context.scene)):
            self.properties.filepath = str(maps[0].path.with_suffix(self.filename_ext))
        return ExportHelper.invoke(self, context, event)

    def execute(self, context: Any) -> Any:
        from ...exporter.converting import export_level

        if not self.properties.filepath:
            self.report({"ERROR"}, "Choose a file to write")
            return {"CANCELLED"}
        path = Path(bpy.path.abspath(bpy.path.ensure_ext(self.properties.filepath, ".glb")))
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
    """`text` has a place for the engine's name."""
    for engine, label in ENGINES.items():
        layout.operator(ExportLevel.bl_idname, text=text.format(label), icon=icon).engine = engine

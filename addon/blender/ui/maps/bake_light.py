"""The operator Bake Light."""

from typing import Any

import bpy
from bpy.props import StringProperty
from bpy.types import Context

from ....core.problems import BrushworkError, explain, printable
from ...stored import StoredMap, maps_in
from .edit_brushes import finish_editing
from .progress_operator import StagedOperator


class BakeMapLight(StagedOperator, bpy.types.Operator):
    """Bake a map's light from the scene as it is now, with your own lamps and meshes"""

    bl_idname = "object.bake_map_light"
    bl_label = "Bake Light"
    bl_options = {"UNDO"}

    collection: StringProperty(  # type: ignore[valid-type]
        name="Collection",
        description="The collection of the map. Empty for the only map, or the active object's",
        options={"SKIP_SAVE"},
    )

    def execute(self, context: Any) -> Any:
        maps = maps_in(context.scene, self.collection)
        if len(maps) > 1:
            maps = [each for each in maps if context.active_object in each.root.all_objects[:]]
            if len(maps) != 1:
                self.report({"ERROR"}, "This scene has several maps: select an object of one")
                return {"CANCELLED"}
        if not maps:
            named = f' named "{self.collection}"' if self.collection else ""
            self.report({"ERROR"}, f"This scene has no imported map{named}")
            return {"CANCELLED"}
        finish_editing(self)
        if context.mode != "OBJECT":
            bpy.ops.object.mode_set(mode="OBJECT")
        return self.start(context, self._steps_for(maps[0]))

    def _steps_for(self, stored: StoredMap) -> Any:
        from ...writing.scene_bake import bake_in_steps

        try:
            notes = yield from bake_in_steps(stored)
        except (BrushworkError, OSError) as error:
            return [], [explain(error)]
        return [(stored.path.name, notes)], []

    def conclude(self, context: Context, results: Any) -> None:
        for name, notes in results[0]:
            for note in notes:
                self.report({"WARNING"}, printable(note))
            self.report({"INFO"}, printable(f"Baked the light of {name}"))
        self.report_failures(results[1], results)


def bake_again(operator: Any, maps: list[StoredMap]) -> None:
    """After a reload, bake those maps again whose light was baked from the scene."""
    maps = [each for each in maps if each.is_baked_from_scene]
    is_modal = operator.options.is_invoke and len(maps) == 1
    objects: Any = bpy.ops.object
    for stored in maps:
        if stored.report.conflicts:
            message = "keeps its old light until the conflicts are settled"
            operator.report({"WARNING"}, printable(f'"{stored.root.name}" {message}'))
        else:
            call = "INVOKE_DEFAULT" if is_modal else "EXEC_DEFAULT"
            objects.bake_map_light(call, collection=stored.root.name)

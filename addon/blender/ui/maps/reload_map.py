"""Reloads the scene's maps in place."""

from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import BoolProperty, StringProperty

from ....core.reload.merging import Preference
from ...stored import StoredMap, maps_in
from .inspect_face import clicked
from .staged import StagedOperator

if TYPE_CHECKING:
    from ...importing import Results

# Why a map's last reload failed, by its collection's `session_uid`. The .blend is left alone.
failures: dict[int, str] = {}


class ReloadBrushMap(StagedOperator, bpy.types.Operator):
    """Update imported maps from their files, and keep what you have changed in Blender"""

    bl_idname = "import_scene.brush_map_reload"
    bl_label = "Reload Maps"
    bl_options = {"UNDO"}

    collection: StringProperty(  # type: ignore[valid-type]
        name="Collection",
        description="The collection of the one map to reload. Empty for all of the scene's maps",
        options={"SKIP_SAVE"},
    )
    prefer_map: BoolProperty(  # type: ignore[valid-type]
        name="Take the Map's Changes",
        description="Where you and the map have changed the same thing, set a copy of yours aside",
        options={"SKIP_SAVE"},
    )
    keep_mine: BoolProperty(  # type: ignore[valid-type]
        name="Keep Mine",
        description="Where you and the map have changed the same thing, settle for your change",
        options={"SKIP_SAVE"},
    )
    object: StringProperty(  # type: ignore[valid-type]
        name="Object",
        description="The one object whose conflict is to be settled. Empty for all",
        options={"SKIP_SAVE"},
    )

    @classmethod
    def description(cls, context: Any, properties: Any) -> str:
        if properties.prefer_map:
            return "Reload, and take the map's change. A copy of yours goes to Set Aside"
        if properties.keep_mine:
            return (
                "Reload, and keep your change. It is a conflict again if the map changes it again"
            )
        return ""

    def execute(self, context: Any) -> Any:
        from ...importing import import_in_steps
        from ...reload.reconciling import Decision

        maps = maps_in(context.scene, self.collection)
        if not maps:
            named = f' named "{self.collection}"' if self.collection else ""
            self.report({"WARNING"}, f"This scene has no imported map{named}")
            return {"CANCELLED"}
        if self.prefer_map and self.keep_mine:
            self.report({"ERROR"}, "Choose either prefer_map or keep_mine")
            return {"CANCELLED"}
        preference = Preference.USER if self.keep_mine else Preference.UNDECIDED
        decision = Decision(Preference.MAP if self.prefer_map else preference, self.object)
        return self.start(context, import_in_steps(maps, decision))

    def conclude(self, context: Any, results: "Results") -> None:
        for outcome in results[0]:
            clicked.clear()  # Its line may have moved.
            failures.pop(outcome.imported.collection.session_uid, None)
            self.report_on(outcome, f"Reloaded {outcome.path.name}: {outcome.changes.describe()}")
        messages = []
        for source, message in results[1]:
            assert isinstance(source, StoredMap)
            failures[source.root.session_uid] = message
            messages.append(f'"{source.root.name}" is left as it was: {message}')
        self.report_failures(messages, results)

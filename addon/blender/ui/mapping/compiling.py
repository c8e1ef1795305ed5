"""The Compile operator, which runs while the user goes on working, and the Compile panel."""

import time
from collections.abc import Generator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import BoolProperty, EnumProperty, StringProperty
from bpy.types import Context, Event

from ....core.games.toolchains import PROFILES, TOOLCHAINS
from ....core.problems import BrushworkError, explain, operator_error, printable
from ...stored import StoredMap, maps_among
from ..maps.export_operators import ExportBrushMap
from ..maps.panel import draw_problems, draw_text, text_width
from ..maps.reload_map import is_user_busy
from ..maps.settings import SETTINGS
from ..maps.views import player_camera
from .base import MappingPanel, redraw_viewports, settings_of, shown_map

if TYPE_CHECKING:
    from ....core.compiling.job import Compiled, CompileStatus

_POLL_SECONDS = 0.1
_LEAK_ADVICE = ". Close the gap on the red Leak Trail, or move the entity at its end indoors"
_MODAL_NAME = "EXPORT_SCENE_OT_brush_map_compile"  # As a window lists the running operator.


@dataclass
class _Job:
    """A compile that is running. It holds no Blender data, which an undo would make invalid."""

    token: str
    steps: "Generator[CompileStatus, None, Compiled]"
    text: str = "Starting"
    fraction: float = 0.0
    is_cancelled: bool = False

    def advance(self) -> "Compiled | None":
        try:
            self.text, self.fraction = next(self.steps)
        except StopIteration as end:
            return end.value  # type: ignore[no-any-return]
        return None

    def stored_map(self) -> StoredMap | None:
        return next((e for e in maps_among(bpy.data.collections) if e.token == self.token), None)


_jobs: list[_Job] = []  # It has at most one item.
# Why each map's last compile failed, by the map's token. It is not saved.
_failures: dict[str, str] = {}


class CompileBrushMap(bpy.types.Operator):
    """Write the map back, and run the game's compilers on it"""

    bl_idname = "export_scene.brush_map_compile"
    bl_label = "Compile"

    play: BoolProperty(name="Play", description="Then start the game", options={"SKIP_SAVE"})  # type: ignore[valid-type]
    profile: EnumProperty(  # type: ignore[valid-type]
        name="Profile",
        items=[(value, *texts) for value, texts in PROFILES.items()],
        options={"SKIP_SAVE"},
    )
    if_changed: BoolProperty(  # type: ignore[valid-type]
        name="Only If Changed",
        description="Keep the .bsp if it is newer than the map",
        options={"SKIP_SAVE"},
    )
    collection: StringProperty(  # type: ignore[valid-type]
        name="Map",
        description="The collection of the map. Empty for the only map, or the active object's",
        options={"SKIP_SAVE"},
    )

    @classmethod
    def description(cls, context: Context, properties: Any) -> str:
        return "Compile the map if it has changed, and start the game" if properties.play else ""

    def execute(self, context: Any) -> Any:
        from ...mapping.active_map import active_map
        from ...mapping.compiling import check_compilers, compile_steps, is_up_to_date

        try:
            if _jobs:
                raise BrushworkError("a compile is running already")
            stored = active_map(context, self.collection)
            check_compilers(stored, self.profile)
            if not self._write_back(stored):
                return {"CANCELLED"}
            if self.if_changed and is_up_to_date(stored):
                return self._play(stored)
            job = _Job(stored.token, compile_steps(stored, self.profile))
            _failures.pop(job.token, None)
            if self.options.is_invoke and context.window and not bpy.app.background:
                return self._start(context, job)
            try:
                while not (compiled := job.advance()):
                    time.sleep(_POLL_SECONDS / 10)
            finally:
                job.steps.close()
            return self._conclude(stored, compiled)
        except (BrushworkError, OSError) as error:
            self.report({"ERROR"}, explain(error))
            return {"CANCELLED"}

    def _write_back(self, stored: StoredMap) -> bool:
        operators: Any = bpy.ops.export_scene
        before = bpy.context.mode, stored.values["stamp"], stored.values["record"]
        try:
            result = operators.brush_map(filepath=str(stored.path), collection=stored.root.name)
        except RuntimeError as error:
            raise BrushworkError(operator_error(error)) from error
        if before != (bpy.context.mode, stored.values["stamp"], stored.values["record"]):
            _push_undo("Write Back")
        return bool(result == {"FINISHED"})

    def _start(self, context: Any, job: _Job) -> set[str]:
        _jobs.append(job)
        self._timer = context.window_manager.event_timer_add(_POLL_SECONDS, window=context.window)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Any, event: Event) -> Any:
        if not _jobs or _jobs[0].is_cancelled or (event.type, event.value) == ("ESC", "PRESS"):
            self.cancel(context)
            self.report({"INFO"}, "Cancelled: the last .bsp is unchanged")
            return {"CANCELLED"}
        if event.type != "TIMER":
            return {"PASS_THROUGH"}
        job = _jobs[0]
        try:
            before = job.text
            if not (compiled := job.advance()):
                if job.text != before:
                    redraw_viewports()
                return {"PASS_THROUGH"}
            self.cancel(context)
            stored = job.stored_map()
            result = self._conclude(stored, compiled) if stored else {"CANCELLED"}
        except (BrushworkError, OSError) as error:
            self.cancel(context)
            self.report({"ERROR"}, explain(error))
            return {"CANCELLED"}
        return result

    def cancel(self, context: Any) -> None:
        stop_compiling()
        if self._timer:
            context.window_manager.event_timer_remove(self._timer)
            self._timer = None
        redraw_viewports()

    def _conclude(self, stored: StoredMap, compiled: "Compiled") -> set[str]:
        from ...mapping.compiling import compiled_path, show_result

        name, is_reloaded = compiled_path(stored).name, False
        # A reload would throw the user out of Edit Mode, or out of a move.
        if not compiled.failure and stored.options.lighting == "COMPILED":
            if self.options.is_invoke and is_user_busy(bpy.context.window_manager, but=_MODAL_NAME):
                self.report({"INFO"}, "Reload the map to see its new light")
            else:
                _reload(self, stored)
                is_reloaded = True
        # An undo step closes the redo panel, so there is one only if objects have changed.
        if show_result(stored, compiled) or is_reloaded:
            _push_undo(self.bl_label)
        for problem in compiled.problems[:10]:
            self.report({"WARNING"}, problem.describe(stored.path.name))
        if compiled.failure:
            advice = _LEAK_ADVICE * (compiled.leak_trail is not None)
            _failures[stored.token] = message = (
                f"{name} was not compiled: {compiled.failure}{advice}"
            )
            self.report({"ERROR"}, printable(message))
            return {"CANCELLED"}
        count = len(compiled.problems)
        self.report(
            {"WARNING" if count else "INFO"},
            printable(f"Compiled {name}" + f". Problems: {count}" * bool(count)),
        )
        return self._play(stored)

    def _play(self, stored: StoredMap) -> set[str]:
        from ...mapping.compiling import start_game

        if self.play:
            self.report({"INFO"}, printable(f"Started {start_game(stored)} on {stored.path.stem}"))
        return {"FINISHED"}


def stop_compiling() -> None:
    while _jobs:
        _jobs.pop().steps.close()


def _push_undo(name: str) -> None:
    if bpy.context.mode == "OBJECT" and not bpy.app.background:
        bpy.ops.ed.undo_push(message=name)


def _reload(operator: bpy.types.Operator, stored: StoredMap) -> None:
    """Reload for the light's sake. After an undo, the file still has the edits that were undone."""
    from ...writing.draft import text_of_scene

    stored.store_edited_text(text_of_scene(stored))
    operators: Any = bpy.ops.import_scene
    try:
        operators.brush_map_reload(collection=stored.root.name)
    except RuntimeError as error:
        operator.report({"WARNING"}, operator_error(error))


class CancelCompile(bpy.types.Operator):
    """Stop the compiler. The last .bsp stays as it is"""

    bl_idname = "export_scene.brush_map_cancel_compile"
    bl_label = "Cancel Compile"
    bl_options = {"INTERNAL"}

    def execute(self, context: Context) -> Any:
        for job in _jobs:
            job.is_cancelled = True
        return {"FINISHED"}


class ShowCompiledLight(bpy.types.Operator):
    """Switch between the light of the last compile and lamps that you can edit"""

    bl_idname = "view3d.brush_map_compiled_light"
    bl_label = "Compiled Light"
    bl_options = {"UNDO", "INTERNAL"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        from ...mapping.compiling import compiled_path

        cls.poll_message_set("Compile the map first")
        stored = shown_map(context)
        return bool(stored and (_shows_compiled(stored) or compiled_path(stored).is_file()))

    def execute(self, context: Any) -> Any:
        stored = shown_map(context)
        assert stored
        is_wanted = not _shows_compiled(stored)
        getattr(stored.root, SETTINGS).lighting = "COMPILED" if is_wanted else "LAMPS"
        _reload(self, stored)
        shading = getattr(context.space_data, "shading", None)
        if is_wanted and shading and shading.type == "SOLID":
            shading.type = "MATERIAL"  # Solid view shows no light map.
            # Only Solid view can cut off the roof, so go inside.
            if context.space_data.region_3d.use_clip_planes and player_camera(stored):
                views: Any = bpy.ops.view3d
                views.brush_map_player_view(collection=stored.root.name)
        return {"FINISHED"}


def _shows_compiled(stored: StoredMap) -> bool:
    return stored.options.lighting == "COMPILED"


class VIEW3D_PT_brush_compile(MappingPanel, bpy.types.Panel):
    bl_label = "Compile"

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        stored, settings, width = shown_map(context), settings_of(context), text_width(context)
        assert stored
        if _jobs:
            row = layout.row(align=True)
            row.progress(factor=_jobs[0].fraction, text=_jobs[0].text, translate=False)
            row.operator(CancelCompile.bl_idname, text="", icon="X")
        elif stored.values["game"] in TOOLCHAINS:
            row = layout.row(align=True)
            row.prop(settings, "profile", text="")
            row.operator(CompileBrushMap.bl_idname).profile = settings.profile
            play = row.operator(CompileBrushMap.bl_idname, text="Play", icon="PLAY")
            play.profile, play.play, play.if_changed = settings.profile, True, True
        row = layout.row(align=True)
        if stored.values["game"] in TOOLCHAINS:
            row.operator(ShowCompiledLight.bl_idname, depress=_shows_compiled(stored))
        row.operator_context = "EXEC_DEFAULT"
        write = row.operator(ExportBrushMap.bl_idname, text="Write Back")
        write.collection, write.filepath = stored.root.name, str(stored.path)
        if failure := _failures.get(stored.token):
            box = layout.box()
            box.alert = True
            draw_text(box, failure, width, icon="ERROR")
        draw_problems(layout, stored, width)

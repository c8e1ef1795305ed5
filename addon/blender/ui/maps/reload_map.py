"""Reloads the scene's maps: the operator, the timer behind Reload on Save, and file handlers."""

import time
from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import BoolProperty, StringProperty
from bpy.types import Context

from ....core.reload.conflicts import Preference
from ....core.reload.map_file import FileWatch, stamp_of
from ...stored import StoredMap, last_loads, maps_among, maps_in, note_paths_from, own_writes
from .bake_light import bake_again
from .edit_brushes import finish_editing
from .inspect_face import clicked
from .progress_operator import StagedOperator

if TYPE_CHECKING:
    from ...map_import import Results

# Why each map's last reload failed, by its collection's `session_uid`. It is not saved.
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
        description="In a conflict, take the map's change and set a copy of yours aside",
        options={"SKIP_SAVE"},
    )
    keep_mine: BoolProperty(  # type: ignore[valid-type]
        name="Keep Mine",
        description="In a conflict, keep your change and clear the conflict",
        options={"SKIP_SAVE"},
    )
    object: StringProperty(  # type: ignore[valid-type]
        name="Object",
        description="The one object whose conflict is to be settled. Empty for all",
        options={"SKIP_SAVE"},
    )

    @classmethod
    def description(cls, context: Context, properties: Any) -> str:
        if properties.prefer_map:
            return "Reload, and take the map's change. A copy of yours goes to Set Aside"
        if properties.keep_mine:
            return "Reload, and keep your change. A later change in the map is a new conflict"
        return ""

    def execute(self, context: Context) -> Any:
        from ...map_import import import_in_steps
        from ...reload.object_update import Decision
        from ...writing.earlier_writes import match_earlier_writes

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
        finish_editing(self)
        return self.start(context, import_in_steps(maps, decision, match_earlier_writes))

    def conclude(self, context: Context, results: "Results") -> None:
        for outcome in results[0]:
            clicked.clear()  # The inspected face's line number may have changed.
            failures.pop(outcome.imported.collection.session_uid, None)
            self.report_on(outcome, f"Reloaded {outcome.path.name}: {outcome.changes.describe()}")
        messages = []
        for source, message in results[1]:
            assert isinstance(source, StoredMap)
            failures[source.root.session_uid] = message
            messages.append(f'"{source.root.name}" is left as it was: {message}')
        self.report_failures(messages, results)
        bake_again(self, [StoredMap(each.imported.collection) for each in results[0]])


# Reload on Save: a timer reloads a map once the level editor has saved it.

_POLL_SECONDS = 0.25
# Maps each background job that delays a reload to its modal operator. The operator keeps running
# after the job ends, until the next input event, so `is_user_busy` checks the job instead.
_JOBS = {"RENDER": "RENDER_OT_render", "OBJECT_BAKE": "OBJECT_OT_bake"}

# Each watched file, by the `session_uid` of its map's collection, which an undo does not change.
_watches: dict[int, FileWatch] = {}


def start_watching() -> None:
    """Start the timer, which stops by itself once no map has Reload on Save."""
    if not bpy.app.background and not bpy.app.timers.is_registered(_poll_files):
        bpy.app.timers.register(_poll_files, first_interval=_POLL_SECONDS)


def _stop_watching() -> None:
    _watches.clear()
    if bpy.app.timers.is_registered(_poll_files):
        bpy.app.timers.unregister(_poll_files)


def _poll_files() -> float | None:
    if not any(map(_is_watched, maps_among(bpy.data.collections))):
        return None
    manager: Any = bpy.context.window_manager
    for window in manager.windows:
        for stored in filter(_is_watched, maps_in(window.scene)):
            watch = _watches.setdefault(stored.root.session_uid, FileWatch())
            is_due = watch.is_due(stamp_of(stored.path), stored.values["stamp"], time.monotonic())
            if is_due and not is_user_busy(manager):
                watch.handled = watch.seen
                operators: Any = bpy.ops.import_scene
                with bpy.context.temp_override(window=window):
                    # The `True` asks for an undo step, which a call from Python otherwise skips.
                    operators.brush_map_reload("INVOKE_DEFAULT", True, collection=stored.root.name)
    return _POLL_SECONDS


def _is_watched(stored: StoredMap) -> bool:
    return stored.is_readable and bool(stored.values["reload_on_save"])


def is_user_busy(manager: Any, but: str = "") -> bool:
    """Whether a reload would interrupt the user. The modal operator `but` does not count."""
    actives = (window.view_layer.objects.active for window in manager.windows)
    tools = (tool for window in manager.windows for tool in window.modal_operators)
    return (
        any(active and active.mode != "OBJECT" for active in actives)
        or any(tool and tool.bl_idname not in (but, *_JOBS.values()) for tool in tools)
        or any(bpy.app.is_job_running(job) for job in _JOBS)  # type: ignore[arg-type, func-returns-value]
    )


# These handlers keep the maps' paths and the timer up to date on save, load and undo.


def _before_saving(target: str, *_: object) -> None:
    note_paths_from(target)


def _after_saving(*_: object) -> None:
    """Make the map paths relative to the open .blend again, in case of Save Copy or a failure."""
    note_paths_from(bpy.data.filepath, trust_absolute=True)


def _after_loading(*_: object) -> None:
    _forget()
    start_watching()


def _after_undoing(*_: object) -> None:
    """Restart the timer, in case the undo turned Reload on Save back on."""
    start_watching()


def _forget() -> None:
    _stop_watching()
    failures.clear()
    own_writes.clear()
    last_loads.clear()
    clicked.clear()


_HANDLERS = {
    "save_pre": _before_saving,
    "save_post": _after_saving,
    "save_post_fail": _after_saving,
    "load_post": _after_loading,
    "undo_post": _after_undoing,
    "redo_post": _after_undoing,
}


def register() -> None:
    for event, handler in _HANDLERS.items():
        getattr(bpy.app.handlers, event).append(bpy.app.handlers.persistent(handler))
    start_watching()


def unregister() -> None:
    _forget()
    for event, handler in _HANDLERS.items():
        getattr(bpy.app.handlers, event).remove(handler)

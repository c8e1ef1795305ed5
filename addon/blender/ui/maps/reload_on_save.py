"""The timer that reloads a map when its editor has saved it."""

import time
from typing import Any

import bpy

from ....core.reload.watching import FileWatch, stamp_of
from ...stored import StoredMap, maps_among, maps_in

SECONDS_BETWEEN_LOOKS = 0.25
# Jobs, and their modal operators. These linger after the job until Blender's next input.
_JOBS = {"RENDER": "RENDER_OT_render", "OBJECT_BAKE": "OBJECT_OT_bake"}

# By the `session_uid` of a map's collection, which an undo does not change.
_watches: dict[int, FileWatch] = {}


def start_watching() -> None:
    """The timer stops by itself once no map asks for it."""
    if not bpy.app.background and not bpy.app.timers.is_registered(_look):
        bpy.app.timers.register(_look, first_interval=SECONDS_BETWEEN_LOOKS)


def stop_watching() -> None:
    _watches.clear()
    if bpy.app.timers.is_registered(_look):
        bpy.app.timers.unregister(_look)


def _look() -> float | None:
    if not any(map(_is_watched, maps_among(bpy.data.collections))):
        return None
    manager: Any = bpy.context.window_manager
    for window in manager.windows:
        for stored in filter(_is_watched, maps_in(window.scene)):
            watch = _watches.setdefault(stored.root.session_uid, FileWatch())
            is_due = watch.is_due(stamp_of(stored.path), stored.values["stamp"], time.monotonic())
            if is_due and not _is_user_busy(manager):
                watch.handled = watch.seen
                operators: Any = bpy.ops.import_scene
                with bpy.context.temp_override(window=window):
                    # Called from Python, an operator makes an undo step only if it is told to.
                    operators.brush_map_reload("INVOKE_DEFAULT", True, collection=stored.root.name)
    return SECONDS_BETWEEN_LOOKS


def _is_watched(stored: StoredMap) -> bool:
    return stored.is_readable and bool(stored.values["reload_on_save"])


def _is_user_busy(manager: Any) -> bool:
    actives = (window.view_layer.objects.active for window in manager.windows)
    tools = (tool for window in manager.windows for tool in window.modal_operators)
    return (
        any(active and active.mode != "OBJECT" for active in actives)
        or any(tool and tool.bl_idname not in _JOBS.values() for tool in tools)
        or any(bpy.app.is_job_running(job) for job in _JOBS)  # type: ignore[arg-type, func-returns-value]
    )

"""Keeps the maps' paths and timers right as files are saved, loaded and undone."""

import bpy

from ...stored import note_paths_from
from .inspect_face import clicked
from .reload_map import failures
from .reload_on_save import start_watching, stop_watching


def _before_saving(target: str, *_: object) -> None:
    note_paths_from(target)


def _after_saving(*_: object) -> None:
    """Saving a copy, or failing to save, leaves the open file where it was."""
    note_paths_from(bpy.data.filepath, trust_absolute=True)


def _after_loading(*_: object) -> None:
    _forget()
    start_watching()


def _after_undoing(*_: object) -> None:
    """It may have turned a map's switch back on."""
    start_watching()


def _forget() -> None:
    stop_watching()
    failures.clear()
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

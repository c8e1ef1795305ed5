"""Keeps the colliders of a scene current while it is edited, played and undone."""

from collections.abc import Callable
from typing import Any

import bpy
from bpy.app import handlers

from .picker import SceneCurves

CHECK_SECONDS = 0.25


class CurveWatcher:
    """Handlers only note what changed. The work waits until the curves are next wanted."""

    def __init__(self) -> None:
        self._curves = SceneCurves()
        self._depsgraph = 0
        self._edited: set[int] | None = None  # None when anything may have changed.
        self._check: Callable[[], float | None] | None = None
        self.is_stale = True

    @property
    def _is_watching(self) -> bool:
        # Loading a file takes handlers away by itself.
        return self._note_everything in handlers.undo_post

    def start(self) -> None:
        self._cancel_check()
        if not self._is_watching:
            self._note_everything()
            for listeners, listener in self._subscriptions():
                listeners.append(listener)

    def stop(self) -> None:
        self._cancel_check()
        if self._is_watching:
            for listeners, listener in self._subscriptions():
                listeners.remove(listener)
        self._curves.release_objects()

    def stop_unless(self, is_wanted: Callable[[], bool]) -> None:
        """Watch on for as long as `is_wanted`: starting again has to read every curve."""

        def check() -> float | None:
            if self._is_watching and is_wanted():
                return CHECK_SECONDS
            self._check = None
            self.stop()
            return None

        self._check = check
        bpy.app.timers.register(check, persistent=True)

    def _cancel_check(self) -> None:
        if self._check:
            bpy.app.timers.unregister(self._check)
            self._check = None

    def curves(self, context: bpy.types.Context) -> SceneCurves:
        depsgraph = context.evaluated_depsgraph_get()
        if depsgraph.as_pointer() != self._depsgraph:
            self._depsgraph = depsgraph.as_pointer()
            self._note_everything()
        if self.is_stale:
            self._curves.update(depsgraph, self._edited)
            self._edited, self.is_stale = set(), False
        return self._curves

    def _subscriptions(self) -> list[tuple[Any, Callable[..., None]]]:
        return [
            (handlers.depsgraph_update_post, self._note_updates),
            (handlers.frame_change_post, self._note_updates),
            (handlers.undo_post, self._note_everything),
            (handlers.redo_post, self._note_everything),
        ]

    def _note_updates(self, _: bpy.types.Scene, depsgraph: Any) -> None:
        self.is_stale = True
        if self._edited is not None:
            reshaped = (update.id for update in depsgraph.updates if update.is_updated_geometry)
            self._edited.update(each.original.session_uid for each in reshaped)

    def _note_everything(self, *_: object) -> None:
        self._edited, self.is_stale = None, True

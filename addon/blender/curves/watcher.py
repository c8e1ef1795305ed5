"""Keeps the colliders of a scene current while it is edited, played and undone."""

import time
from collections.abc import Callable
from typing import Any, cast

import bpy
from bpy.app import handlers
from bpy.types import Collection, Context, Depsgraph, Object, Scene

from .probes import is_probing
from .scene import SceneCurves
from .survey import SceneChanges

CHECK_SECONDS = 0.25
# Playback counts as stopped this long after the last change of frame.
REST_SECONDS = 1.0


class CurveWatcher:
    """Collects scene changes from `bpy.app.handlers`, and applies them when `curves` is called."""

    def __init__(self) -> None:
        self._curves = SceneCurves(live=True)
        self._depsgraph = 0
        self._changes: SceneChanges | None = None  # None when anything may have changed.
        self._has_changed = True
        self._animated: set[tuple[int, bool, bool]] = set()  # What the last frame change updated.
        self._played = 0.0
        self._check: Callable[[], float | None] | None = None

    @property
    def is_stale(self) -> bool:
        return self._has_changed or self._may_reread_instances()

    @property
    def _is_watching(self) -> bool:
        # Loading a file removes the handlers without telling us.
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
        """Keep watching until `is_wanted()` is False, and then stop.

        Stopping at once would be costly if the user comes back, as a restart rereads every curve.
        """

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

    def curves(self, context: Context) -> SceneCurves:
        depsgraph = context.evaluated_depsgraph_get()
        if depsgraph.as_pointer() != self._depsgraph:
            self._depsgraph = depsgraph.as_pointer()
            self._note_everything()
        if self._changes and self._may_reread_instances():
            self._changes.affects_instances = True
        if self.is_stale:
            changes, self._changes, self._has_changed = self._changes, SceneChanges(), False
            try:
                self._curves.update(depsgraph, changes)
            except BaseException:
                self._note_everything()
                raise
        return self._curves

    def _may_reread_instances(self) -> bool:
        return self._curves.visible.is_incomplete and time.monotonic() > self._played + REST_SECONDS

    def _subscriptions(self) -> list[tuple[list[Any], Callable[..., None]]]:
        return [
            (handlers.depsgraph_update_post, self._note_edit),
            (handlers.frame_change_post, self._note_frame),
            (handlers.undo_post, self._note_everything),
            (handlers.redo_post, self._note_everything),
        ]

    def _note_edit(self, _: Scene, depsgraph: Depsgraph) -> None:
        self._note_updates(depsgraph, is_edit=True)

    def _note_frame(self, _: Scene, depsgraph: Depsgraph) -> None:
        self._played = time.monotonic()
        self._note_updates(depsgraph, is_edit=False)

    def _note_updates(self, depsgraph: Depsgraph, is_edit: bool) -> None:
        changes = self._changes
        if changes is None or is_probing() or depsgraph.as_pointer() != self._depsgraph:
            return
        self._has_changed = True
        blocks, has_collections = set(), False
        for update in depsgraph.updates:
            block = cast(Any, update.id).original
            uid, is_object = block.session_uid, isinstance(block, Object)
            blocks.add((uid, is_object and block.hide_viewport, update.is_updated_geometry))
            has_collections |= isinstance(block, Collection)
            if is_object:
                changes.touched.add(uid)
                if update.is_updated_geometry:
                    changes.reshaped.add(uid)
        # Playback updates the same data-blocks on every frame. If another one appears, it was
        # edited or unhidden by a keyframe, so treat the update as an edit.
        if not is_edit:
            is_edit, self._animated = not blocks <= self._animated, blocks
        changes.is_edit |= is_edit
        changes.affects_instances |= is_edit and has_collections

    def _note_everything(self, *_: object) -> None:
        self._changes, self._has_changed = None, True


def current_curves(context: Context) -> SceneCurves:
    """Return the curves of a running watcher, or else read the scene afresh."""
    for listener in handlers.undo_post:
        if isinstance(watcher := getattr(listener, "__self__", None), CurveWatcher):
            return watcher.curves(context)
    curves = SceneCurves(live=True)
    curves.update(context.evaluated_depsgraph_get())
    return curves

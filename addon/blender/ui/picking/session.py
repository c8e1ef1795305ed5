"""What the picker does with the pointer: it shows the hover, and hands clicks to an action."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

import bpy

from ....core.curves.clicks import Click
from ....core.problems import BrushworkError
from ...curves.view import hits_under
from ...curves.watcher import CurveWatcher
from .actions.base import Pick, PickAction, Report
from .overlay import Highlight, Overlay
from .settings import ACTIONS, length_text, picker_settings

# With the pointer at rest, the hover follows the view and the scene this often.
REFRESH_SECONDS = 0.1

Pixel = tuple[int, int]


class Session:
    """It can be started and stopped many times. While stopped, it holds nothing of Blender's.

    `hover` and `click` need the context of the region that the pointer is in.
    """

    def __init__(self) -> None:
        self._watcher, self._overlay = CurveWatcher(), Overlay()
        self._timer: bpy.types.Timer | None = None
        self._identifier: str | None = None
        self._action = PickAction("")
        self._last_click: Click | None = None
        self._hovered_view: object = None

    @property
    def is_running(self) -> bool:
        return self._timer is not None

    def start(self, context: Any) -> None:
        self._timer = context.window_manager.event_timer_add(REFRESH_SECONDS, window=context.window)
        self._watcher.start()
        self._overlay.start()
        self.follow_action(context)

    def follow_action(self, context: Any) -> None:
        """Start afresh if the tool setting has changed."""
        identifier = picker_settings(context).action
        if identifier != self._identifier:
            self._identifier, self._action = identifier, _new_action(identifier)
            self._overlay.marks = []
            self._last_click = self._hovered_view = None
            context.workspace.status_text_set(_draw_keys)

    def pause(self, may_resume: Callable[[], bool]) -> None:
        """Leave the screen, but keep the colliders current for as long as `may_resume`."""
        self._leave_screen()
        self._watcher.stop_unless(may_resume)

    def stop(self) -> None:
        self._leave_screen()
        self._watcher.stop()

    def _leave_screen(self) -> None:
        if self._timer is None:
            return
        manager: Any = bpy.context.window_manager
        manager.event_timer_remove(self._timer)
        self._timer = self._identifier = None
        self._overlay.stop()
        for workspace in bpy.data.workspaces:
            workspace.status_text_set(None)

    def look_away(self) -> None:
        self._hovered_view = None
        self._overlay.show(None)

    def hover(self, context: Any, pixel: Pixel) -> None:
        view = (pixel, context.region_data.perspective_matrix.copy())
        if view == self._hovered_view and not self._watcher.is_stale:
            return
        self._hovered_view = view
        pick = self._pick(context, pixel, step=False)
        self._overlay.show(pick and self._highlight(context, pick))

    def click(self, context: Any, pixel: Pixel, shift: bool) -> Report | None:
        pick = self._pick(context, pixel, step=self._action.steps and not shift)
        self._last_click = pick and Click(pixel, pick.instance.key)
        try:
            if pick is None:
                self._action.click_nothing(context, shift)
                return None
            picker_settings(context).remember(pick.hit)
            return self._action.click(context, pick, shift)
        except BrushworkError as error:
            return "WARNING", str(error)
        finally:
            self._hovered_view, self._overlay.marks = None, self._action.marks
            self.hover(context, pixel)
            context.area.tag_redraw()

    def _pick(self, context: Any, pixel: Pixel, step: bool) -> Pick | None:
        curves, ignored = self._watcher.curves(context), self._action.ignored(context)
        picks = map(Pick._make, hits_under(context, curves, pixel, ignored))
        if not (self._last_click and self._last_click.is_near(pixel)):
            return next(picks, None)
        stack = list(picks)
        keys = [pick.instance.key for pick in stack]
        return stack[self._last_click.place_in(keys, step)] if stack else None

    def _highlight(self, context: Any, pick: Pick) -> Highlight:
        (instance, hit), scene = pick, context.scene
        along, length = length_text(scene, hit.along), length_text(scene, hit.length)
        lines = [hit.object.name, f"{along} of {length}", *self._action.describe(context, pick)]
        region = context.region.as_pointer()
        return Highlight(instance.collider, instance.matrix, hit.point, lines, region)


def _new_action(identifier: str) -> PickAction:
    label = next(label for each, label, *_ in ACTIONS if each == identifier)
    action: PickAction = import_module(f".actions.{identifier.lower()}", __package__).ACTION(label)
    return action


def _draw_keys(header: Any, context: Any) -> None:
    layout, action = header.layout, _new_action(picker_settings(context).action)
    layout.label(text=action.label, icon="MOUSE_LMB")
    if action.shift_hint:
        layout.label(text="", icon="EVENT_SHIFT")
        layout.label(text=action.shift_hint, icon="MOUSE_LMB")
    if action.steps:
        layout.label(text="Again: Next Curve Under Pointer", icon="MOUSE_LMB")
    layout.label(text="Navigate", icon="MOUSE_MMB")
    layout.label(text="", icon="EVENT_ESC")
    layout.label(text="Done", icon="MOUSE_RMB")
    layout.separator_spacer()
    layout.template_reports_banner()
    layout.separator_spacer()

"""What the picker does with the pointer: it shows the hover, and hands clicks to an action."""

from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

import bpy

from ....core.curves.clicks import Click
from ....core.curves.world_curves import snapped
from ....core.problems import BrushworkError
from ...curves.scene import Pick
from ...curves.view import hits_under, view_ray
from ...curves.watcher import CurveWatcher
from .actions import current_action
from .actions.base import PickAction, Report
from .overlay import Overlay, highlight_of
from .readouts import typed_length, unit_length
from .settings import picker_settings

# A distance that is being typed.

# The keypad moves the view, and serves only once typing has begun.
DIGIT_KEYS = ("ZERO", "ONE", "TWO", "THREE", "FOUR", "FIVE", "SIX", "SEVEN", "EIGHT", "NINE")
KEY_TEXTS = {key: str(digit) for digit, key in enumerate(DIGIT_KEYS)} | {
    "MINUS": "-",
    "PERIOD": ".",
}


def edited(text: str, event: bpy.types.Event) -> str | None:
    """The text after a key is pressed, or None if the key has nothing to do with it."""
    if event.value != "PRESS" or event.ctrl or event.alt or event.oskey:
        return None
    letter = event.unicode or KEY_TEXTS.get(event.type, "")
    if not text:
        starts = letter and letter in "-0123456789" and not event.type.startswith("NUMPAD")
        return letter if starts else None
    if event.type in {"BACK_SPACE", "ESC", "RIGHTMOUSE"}:
        return text[:-1] if event.type == "BACK_SPACE" else ""
    return text + letter if letter and letter.isprintable() else None


# The picker's keys, in the status bar.


def draw_keys(header: Any, context: Any) -> None:
    layout, action = header.layout, current_action(context)
    layout.label(text=action.label, icon="MOUSE_LMB")
    if action.shift_hint:
        layout.label(text="", icon="EVENT_SHIFT")
        layout.label(text=action.shift_hint, icon="MOUSE_LMB")
    if action.steps:
        layout.label(text="Again: Next Track", icon="MOUSE_LMB")
    for icon, hint in action.keys.values():
        layout.label(text=hint, icon=icon)
    layout.label(text="Ctrl: Snap")
    layout.label(text="0-9: Distance")
    layout.label(text="Done", icon="MOUSE_RMB")
    layout.separator_spacer()
    layout.template_reports_banner()
    layout.separator_spacer()


# With the pointer at rest, the hover follows the view and the scene this often.
REFRESH_SECONDS = 0.1
# Control points and ends draw a snapping pointer from this many times its own reach.
SNAP_REACH = 2


class Pointer(NamedTuple):
    pixel: tuple[int, int]
    shift: bool = False
    snaps: bool = False


class Session:
    """It can be started and stopped many times. While stopped, it holds nothing of Blender's.

    What takes a `Pointer` needs the context of the region that the pointer is in.
    """

    def __init__(self) -> None:
        self._watcher, self._overlay = CurveWatcher(), Overlay()
        self._timer: bpy.types.Timer | None = None
        self._identifier: str | None = None
        self._action = PickAction("")
        self._last_click: Click | None = None
        self._hovered_view: object = None
        self._hovered: tuple[tuple[int, ...], int] | None = None  # An appearance, and its spline.
        self.typed = ""  # A distance along the hovered spline.
        self.is_over_scene = False  # Whether Blender gave the scene the pointer's last move.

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
            self._identifier, self._action = identifier, current_action(context)
            self._last_click = self._hovered_view = None
            self._overlay.show(None, None)
            context.workspace.status_text_set(draw_keys)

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
        self._timer = self._identifier = self._hovered = None
        self.typed = ""
        self._overlay.stop()
        for workspace in bpy.data.workspaces:
            workspace.status_text_set(None)

    def look_away(self) -> None:
        if not self.typed:
            self._hovered_view = self._hovered = None
            self._overlay.show(None, self._overlay.sketch)

    def hover(self, context: Any, pointer: Pointer) -> None:
        view = (pointer, self.typed, context.region_data.perspective_matrix.copy())
        if view == self._hovered_view and not self._watcher.is_stale:
            return
        self._hovered_view = view
        curves, (pick, _) = self._watcher.curves(context), self._pick(context, pointer, step=False)
        self._hovered = pick and (pick.instance.key, pick.hit.spline)
        sketch = self._action.sketch(context, curves, pick)
        self._overlay.show(pick and highlight_of(context, curves, pick, sketch, self.typed), sketch)

    def press(self, context: Any, pointer: Pointer, event: bpy.types.Event) -> bool:
        """Returns whether the key was the picker's."""
        if self._hovered and (typed := edited(self.typed, event)) is not None:
            self.typed = typed
        elif event.type in self._action.keys and not (event.ctrl or event.alt or event.shift):
            self._action.press(context, event.type)
        else:
            return False
        self._refresh(context, pointer)
        return True

    def click(self, context: Any, pointer: Pointer) -> Report | None:
        action, shift = self._action, pointer.shift
        try:
            if self.typed and typed_length(context.scene, self.typed) is None:
                raise BrushworkError(f"{self.typed} is no distance")
            if action.takes(context, pointer.pixel, shift):
                return None
            pick, self._last_click = self._pick(context, pointer, step=action.steps and not shift)
            if pick is None:
                action.click_nothing(context, shift)
                return None
            picker_settings(context).remember(context.scene, pick.hit)
            return action.click(context, self._watcher.curves(context), pick, shift)
        except BrushworkError as error:
            return "WARNING", str(error)
        finally:
            self.typed = ""
            self._refresh(context, pointer)

    def _refresh(self, context: Any, pointer: Pointer) -> None:
        self._hovered_view = None
        self.hover(context, pointer)
        context.area.tag_redraw()

    def _pick(self, context: Any, pointer: Pointer, step: bool) -> tuple[Pick | None, Click | None]:
        """The place that is meant, and what to remember of a click on it."""
        if self.typed and (typed := self._typed_pick(context)):
            return typed, None
        self.typed, pixel = "", pointer.pixel
        curves, last = self._watcher.curves(context), self._last_click
        picks = hits_under(context, curves, pixel, self._action.ignored(context, curves))
        # One curve may come under the pointer several times, as a figure of eight does.
        stack, counts = {}, Counter[tuple[int, ...]]()
        for pick in picks:
            counts[pick.instance.key] += 1
            stack[pick.instance.key, counts[pick.instance.key]] = pick
            if not (last and last.is_near(pixel)):
                break
        if not stack:
            return None, None
        keys = list(stack)
        key = keys[last.place_in(keys, step) if last and last.is_near(pixel) else 0]
        pick = _snapped(context, stack[key], pixel) if pointer.snaps else stack[key]
        return pick, Click(pixel, key)

    def _typed_pick(self, context: Any) -> Pick | None:
        """A negative distance counts from the spline's end."""
        assert self._hovered
        key, spline = self._hovered
        instance = self._watcher.curves(context).instance(key)
        if instance is None or spline not in instance.world.drawn_splines:
            return None
        along = typed_length(context.scene, self.typed) or 0.0
        along += instance.spline(spline).length * self.typed.startswith("-")
        return Pick(instance, instance.at(along, spline))


def _snapped(context: Any, pick: Pick, pixel: tuple[int, int]) -> Pick:
    (instance, hit), (ray, _) = pick, view_ray(context, pixel)
    reach, unit = SNAP_REACH * ray.reach(hit.distance), unit_length(context.scene)
    along = snapped(instance.spline(hit.spline), hit.along, reach, unit)
    return Pick(instance, instance.at(along, hit.spline))

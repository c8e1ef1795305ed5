"""The running picker: highlights the hovered curve, reads typed distances, and handles clicks."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import bpy
from bpy.types import Context, Event, Header

from ....core.curves.clicks import Click
from ....core.curves.world_curves import snapped
from ....core.problems import BrushworkError
from ...curves.scene import Pick, SceneCurves
from ...curves.view import ViewportContext, hits_under, view_ray
from ...curves.watcher import CurveWatcher
from .actions import current_action
from .actions.base import JunctionDot, PickAction, Pointer, Report
from .overlay import Overlay, highlight_of
from .readouts import typed_length, unit_length
from .settings import picker_settings

# The number row's keys. The numpad moves the view, so it types digits only after typing has begun.
DIGIT_KEYS = ("ZERO", "ONE", "TWO", "THREE", "FOUR", "FIVE", "SIX", "SEVEN", "EIGHT", "NINE")
KEY_TEXTS = dict(zip((*DIGIT_KEYS, "MINUS", "PERIOD"), "0123456789-.", strict=True))
# While the pointer is still, the hover is refreshed this often, to follow the view and the scene.
REFRESH_SECONDS = 0.1
# Ctrl snaps to control points and ends within this many times the pick radius.
SNAP_RADIUS = 2
# Among more splines than this, finding all the junctions after each edit would be slow.
MAX_JUNCTION_SPLINES = 300


def _edited(text: str, event: Event) -> str | None:
    """Return the typed text after a key press, or None if the key does not edit it."""
    if event.value != "PRESS" or event.ctrl or event.alt or event.oskey:
        return None
    letter = event.unicode or KEY_TEXTS.get(event.type, "")
    if not text:
        starts = letter and letter in "-0123456789" and not event.type.startswith("NUMPAD")
        return letter if starts else None
    if event.type in {"BACK_SPACE", "ESC", "RIGHTMOUSE"}:
        return text[:-1] if event.type == "BACK_SPACE" else ""
    return text + letter if letter and letter.isprintable() else None


def _draw_keys(header: Header, context: Context) -> None:
    """Show the picker's keys in the status bar."""
    layout, action = header.layout, current_action(context)
    assert layout
    layout.label(text=action.label, icon="MOUSE_LMB")
    if action.shift_hint:
        layout.label(text="", icon="EVENT_SHIFT")
        layout.label(text=action.shift_hint, icon="MOUSE_LMB")
    if action.cycles:
        layout.label(text="Again: Next Track", icon="MOUSE_LMB")
    for icon, hint in action.keys.values():
        layout.label(text=hint, icon=icon)
    layout.label(text=f"Ctrl: {action.ctrl_hint}")
    layout.label(text="0-9: Distance")
    layout.label(text="Done", icon="MOUSE_RMB")
    layout.separator_spacer()
    layout.template_reports_banner()
    layout.separator_spacer()


class Session:
    """The picker's state. It can be restarted, and holds no Blender data while it is stopped.

    Methods that take a `Pointer` need the context of the region that the pointer is in.
    """

    def __init__(self) -> None:
        self._watcher, self._overlay = CurveWatcher(), Overlay()
        self._timer: bpy.types.Timer | None = None
        self._identifier: str | None = None
        self._action = PickAction("")
        self._last_click: Click | None = None
        self._hovered_view: object = None
        self._hovered: tuple[tuple[int, ...], int] | None = None  # An instance's key and spline.
        # A cache of the junctions that were last shown: its key, and the dots.
        self._dots: tuple[object, tuple[JunctionDot, ...]] | None = None
        self.typed = ""  # The text typed so far: a distance along the hovered spline.
        self.is_over_scene = False  # True if the pointer last moved over the scene, not a panel.

    @property
    def is_running(self) -> bool:
        return self._timer is not None

    def start(self, context: ViewportContext) -> None:
        self._timer = context.window_manager.event_timer_add(REFRESH_SECONDS, window=context.window)
        self._watcher.start()
        self._overlay.start()
        self.follow_action(context)

    def follow_action(self, context: ViewportContext) -> None:
        """Switch to the action that the tool setting names, if that has changed."""
        identifier = picker_settings(context).action
        if identifier != self._identifier:
            self._identifier, self._action = identifier, current_action(context)
            self._last_click = self._hovered_view = None
            self._overlay.show(None, None)
            context.workspace.status_text_set(_draw_keys)

    def pause(self, may_resume: Callable[[], bool]) -> None:
        """Remove the overlay, but keep updating the colliders while `may_resume()` is True."""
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
        self._timer = self._identifier = self._hovered = self._dots = None
        self.typed = ""
        self._overlay.stop()
        for workspace in bpy.data.workspaces:
            workspace.status_text_set(None)

    def clear_hover(self) -> None:
        if not self.typed:
            self._hovered_view = self._hovered = None
            self._overlay.show(None, self._overlay.preview)

    def hover(self, context: ViewportContext, pointer: Pointer) -> None:
        view = (pointer, self.typed, context.region_data.perspective_matrix.copy())
        if view == self._hovered_view and not self._watcher.is_stale:
            return
        self._hovered_view = view
        curves, (pick, _) = self._watcher.curves(context), self._pick(context, pointer, step=False)
        self._hovered = pick and (pick.instance.key, pick.hit.spline)
        preview = self._action.preview(context, curves, pick, pointer)
        preview = preview._replace(junctions=self._junction_dots(curves, pick))
        self._overlay.show(
            pick and highlight_of(context, curves, pick, preview, self.typed), preview
        )

    def _junction_dots(self, curves: SceneCurves, pick: Pick | None) -> tuple[JunctionDot, ...]:
        """Return the junctions of the hovered spline, or all if the action shows them."""
        finder, hovered = curves.junctions(), pick.stop.spline if pick else None
        is_whole = self._action.shows_junctions and curves.has_few_splines(MAX_JUNCTION_SPLINES)
        key = (finder, is_whole or hovered)
        if self._dots is None or self._dots[0] != key:
            if is_whole:
                found = [each for track in curves.tracks() for each in finder.at_ends(track)]
            else:
                found = finder.on(hovered) if hovered else []
            self._dots = (
                key,
                tuple(JunctionDot(j.end.point, j.onto.point, j.is_joined) for j in found),
            )
        return self._dots[1]

    def press(self, context: ViewportContext, pointer: Pointer, event: Event) -> bool:
        """Handle a key press. Return whether the picker used it."""
        if self._hovered and (typed := _edited(self.typed, event)) is not None:
            self.typed = typed
        elif event.type in self._action.keys and not (event.ctrl or event.alt or event.shift):
            self._action.press(context, event.type)
        else:
            return False
        self._refresh(context, pointer)
        return True

    def click(self, context: ViewportContext, pointer: Pointer) -> Report | None:
        action = self._action
        try:
            if self.typed and typed_length(context.scene, self.typed) is None:
                raise BrushworkError(f"{self.typed} is not a distance")
            if action.intercept_click(context, pointer):
                return None
            pick, self._last_click = self._pick(
                context, pointer, step=action.cycles and not pointer.shift
            )
            if pick is None:
                return action.click_nothing(context, self._watcher.curves(context), pointer)
            picker_settings(context).remember(context.scene, pick.hit)
            return action.click(context, self._watcher.curves(context), pick, pointer)
        except BrushworkError as error:
            return "WARNING", str(error)
        finally:
            self.typed = ""
            self._refresh(context, pointer)

    def _refresh(self, context: ViewportContext, pointer: Pointer) -> None:
        self._hovered_view = None
        self.hover(context, pointer)
        context.area.tag_redraw()

    def _pick(
        self, context: ViewportContext, pointer: Pointer, step: bool
    ) -> tuple[Pick | None, Click | None]:
        """Return the point under the pointer or at the typed distance, and a `Click` for it.

        With `step`, a repeated click on one spot picks the next curve behind the last one picked.
        """
        if self.typed and (typed := self._typed_pick(context)):
            return typed, None
        self.typed, pixel = "", pointer.pixel
        curves, last = self._watcher.curves(context), self._last_click
        picks = hits_under(context, curves, pixel, self._action.ignored(context, curves))
        # Number the hits on each curve, because a figure of eight passes under the pointer twice.
        stack, counts = {}, Counter[tuple[int, ...]]()
        repeated = last if last and last.is_near(pixel) else None
        for pick in picks:
            counts[pick.instance.key] += 1
            stack[pick.instance.key, counts[pick.instance.key]] = pick
            if not repeated:
                break
        if not stack:
            return None, None
        keys = list(stack)
        key = keys[repeated.index_in(keys, step) if repeated else 0]
        pick = _snapped(context, stack[key], pixel) if pointer.ctrl else stack[key]
        return pick, Click(pixel, key)

    def _typed_pick(self, context: ViewportContext) -> Pick | None:
        """Return the point at the typed distance. A negative one counts from the spline's end."""
        assert self._hovered
        key, spline = self._hovered
        instance = self._watcher.curves(context).instance(key)
        if instance is None or spline not in instance.world.drawn_splines:
            return None
        along = typed_length(context.scene, self.typed) or 0.0
        along += instance.spline(spline).length * self.typed.startswith("-")
        return Pick(instance, instance.at(along, spline))


def _snapped(context: ViewportContext, pick: Pick, pixel: tuple[int, int]) -> Pick:
    (instance, hit), (ray, _) = pick, view_ray(context, pixel)
    max_gap, unit = SNAP_RADIUS * ray.radius_at(hit.distance), unit_length(context.scene)
    along = snapped(instance.spline(hit.spline), hit.along, max_gap, unit)
    return Pick(instance, instance.at(along, hit.spline))

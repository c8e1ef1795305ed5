"""The modal Pick Curve operator, which passes events to a `Session`, and its toolbar tool."""

from typing import TYPE_CHECKING, Any, cast

import bpy
from bpy.types import Context, Event

from ..regions import is_over, viewport_under
from .actions import current_action
from .settings import MODES, TOOL, picker_settings

if TYPE_CHECKING:
    from bpy.stub_internal.rna_enums import OperatorReturnItems

    from ...curves.view import ViewportContext
    from .actions.base import Pointer
    from .session import Session

# Created at the first pick and kept, so that the next pick can reuse its colliders.
_session: "Session | None" = None


def discard_session() -> None:
    """Stop and forget the session. Blender does not cancel a disabled add-on's modal operator."""
    global _session
    if _session:
        _session.stop()
    _session = None


class VIEW3D_OT_pick_curve(bpy.types.Operator):
    """Point at a curve to see where on it you are, and click to use that place"""

    bl_idname = "view3d.pick_curve"
    bl_label = "Pick Curve"

    @classmethod
    def poll(cls, context: Context) -> bool:
        cls.poll_message_set(
            "Curves are picked in a 3D viewport, in Object Mode or a curve's Edit Mode"
        )
        in_viewport = context.area is not None and context.area.type == "VIEW_3D"
        return in_viewport and context.mode in MODES

    def invoke(self, context: Context, event: Event) -> "set[OperatorReturnItems]":
        from .session import Session

        global _session
        self._picking = _session = _session or Session()
        if self._picking.is_running:
            return {"PASS_THROUGH"}
        view = cast("ViewportContext", context)
        self._area, self._mode, self._snaps = view.area.as_pointer(), view.mode, False
        # The toolbar's tool starts the operator whenever the pointer enters the viewport.
        self._is_tool = _tool_is_active()
        self._picking.start(view)
        view.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Context, event: Event) -> "set[OperatorReturnItems]":
        try:
            return self._handle(cast("ViewportContext", context), event)
        except BaseException:
            self.cancel(context)
            raise

    def cancel(self, context: Context) -> None:
        self._picking.stop()

    def _handle(self, context: "ViewportContext", event: Event) -> "set[OperatorReturnItems]":
        pixel, picking = (event.mouse_x, event.mouse_y), self._picking
        area = next((a for a in context.screen.areas if a.as_pointer() == self._area), None)
        in_place = area is not None and area.type == "VIEW_3D" and context.mode == self._mode
        if not in_place or (self._is_tool and not _tool_is_active()):
            self.cancel(context)
            return {"CANCELLED", "PASS_THROUGH"}
        has_left = event.type == "WINDOW_DEACTIVATE" or not (area and is_over(area, pixel))
        if self._is_tool and has_left:
            # End the operator, because Blender does not autosave while a modal one runs.
            picking.pause(_tool_is_active)
            return {"CANCELLED", "PASS_THROUGH"}

        picking.follow_action(context)
        if event.type == "MOUSEMOVE":
            picking.is_over_scene = False
        if event.type != "TIMER":
            self._snaps = event.ctrl
        viewport = viewport_under(context, pixel, picking.is_over_scene)
        # Some keymaps navigate with Alt and a button.
        pressed = event.type if event.value == "PRESS" and not event.alt else None
        is_ending = pressed == "ESC" or (pressed == "RIGHTMOUSE" and viewport)
        if is_ending and not (picking.typed and viewport):
            return self._finish(context)
        if viewport is None:
            picking.clear_hover()
            return {"PASS_THROUGH"}
        with context.temp_override(area=viewport[0], region=viewport[1]):
            is_used = self._handle_in_viewport(context, event, pressed)
        return {"RUNNING_MODAL"} if is_used else {"PASS_THROUGH"}

    def _handle_in_viewport(
        self, context: "ViewportContext", event: Event, pressed: str | None
    ) -> bool:
        picking, pointer = self._picking, _pointer(event, self._snaps)
        if pressed == "LEFTMOUSE" or (picking.typed and pressed in {"RET", "NUMPAD_ENTER"}):
            if report := picking.click(context, pointer):
                self.report({report[0]}, report[1])
            return True
        if event.type in {"MOUSEMOVE", "TIMER"} or event.type.endswith("CTRL"):
            picking.hover(context, pointer)
        elif pressed and picking.press(context, pointer, event):
            return True
        elif event.value == "PRESS" and not event.type.endswith("SHIFT"):
            # Clear the hover: this press may start a move or an orbit, which blocks our events.
            picking.clear_hover()
        return False

    def _finish(self, context: Context) -> "set[OperatorReturnItems]":
        self.cancel(context)
        settings = picker_settings(context)
        settings.lay_from.name = ""
        if settings.is_measuring:
            settings.is_measuring = False
            settings.marks.clear()
        if self._is_tool:
            bpy.ops.wm.tool_set_by_id(name="builtin.select_box", space_type="VIEW_3D")
        return {"FINISHED"}


class VIEW3D_OT_pick_curve_hover(bpy.types.Operator):
    """Tell the curve picker that the pointer is over the scene, and not over a panel"""

    bl_idname = "view3d.pick_curve_hover"
    bl_label = "Pick Curve Hover"
    bl_options = {"INTERNAL"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        return _session is not None and _session.is_running

    def invoke(self, context: Context, event: Event) -> "set[OperatorReturnItems]":
        assert _session
        _session.is_over_scene = True
        if context.mode in MODES and viewport_under(context, (event.mouse_x, event.mouse_y), True):
            _session.hover(cast("ViewportContext", context), _pointer(event, event.ctrl))
        return {"PASS_THROUGH"}


def _pointer(event: Event, snaps: bool) -> "Pointer":
    from .actions.base import Pointer

    return Pointer((event.mouse_x, event.mouse_y), event.shift, snaps)


def _tool_is_active() -> bool:
    context: Any = bpy.context
    windows = context.window_manager.windows if context.mode in MODES else ()
    tools = (window.workspace.tools.from_space_view3d_mode(context.mode) for window in windows)
    return any(tool and tool.idname == TOOL for tool in tools)


_KEYMAP = (
    (VIEW3D_OT_pick_curve.bl_idname, {"type": "MOUSEMOVE", "value": "ANY", "any": True}, None),
)


class PickCurveTool(bpy.types.WorkSpaceTool):
    bl_space_type = "VIEW_3D"
    bl_context_mode = "OBJECT"
    bl_idname = TOOL
    bl_label = VIEW3D_OT_pick_curve.bl_label
    bl_description = VIEW3D_OT_pick_curve.__doc__
    bl_icon = "ops.curve.pen"
    bl_keymap = _KEYMAP

    @staticmethod
    def draw_settings(context: Context, layout: bpy.types.UILayout, _: object) -> None:
        layout.prop(picker_settings(context), "action")
        current_action(context).draw_options(context, layout)


class PickCurveEditTool(PickCurveTool):
    bl_context_mode = "EDIT_CURVE"
    bl_keymap = _KEYMAP

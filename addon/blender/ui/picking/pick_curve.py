"""The modal picker: it routes events to a `Session`."""

from typing import TYPE_CHECKING, Any

import bpy

from ..picking.settings import TOOL
from ..regions import is_over, viewport_under

if TYPE_CHECKING:
    from bpy.stub_internal.rna_enums import OperatorReturnItems

    from ..picking.session import Session

# Made at the first pick and kept, so that its colliders serve the next.
_session: "Session | None" = None


def discard_session() -> None:
    """Blender drops the operator of a disabled add-on without cancelling it."""
    global _session
    if _session:
        _session.stop()
    _session = None


class VIEW3D_OT_pick_curve(bpy.types.Operator):
    """Point at a curve to see where on it you are, and click to use that place"""

    bl_idname = "view3d.pick_curve"
    bl_label = "Pick Curve"

    @classmethod
    def poll(cls, context: Any) -> bool:
        cls.poll_message_set("Curves are picked in a 3D viewport, in Object Mode")
        in_viewport = context.area is not None and context.area.type == "VIEW_3D"
        return in_viewport and context.mode == "OBJECT"

    def invoke(self, context: Any, event: bpy.types.Event) -> "set[OperatorReturnItems]":
        from ..picking.session import Session

        global _session
        self._picking = _session = _session or Session()
        if self._picking.is_running:
            return {"PASS_THROUGH"}
        self._area = context.area.as_pointer()
        # The toolbar's tool starts the operator whenever the pointer enters the viewport.
        self._is_tool = _tool_is_active()
        self._picking.start(context)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Any, event: bpy.types.Event) -> "set[OperatorReturnItems]":
        try:
            return self._handle(context, event)
        except BaseException:
            self.cancel(context)
            raise

    def cancel(self, context: Any) -> None:
        self._picking.stop()

    def _handle(self, context: Any, event: bpy.types.Event) -> "set[OperatorReturnItems]":
        pixel = (event.mouse_x, event.mouse_y)
        area = next((a for a in context.screen.areas if a.as_pointer() == self._area), None)
        in_place = area is not None and area.type == "VIEW_3D" and context.mode == "OBJECT"
        if not in_place or (self._is_tool and not _tool_is_active()):
            self.cancel(context)
            return {"CANCELLED", "PASS_THROUGH"}
        if (
            self._is_tool
            and area
            and (event.type == "WINDOW_DEACTIVATE" or not is_over(area, pixel))
        ):
            # Blender does not autosave while a modal operator runs, so the tool's does not linger.
            self._picking.pause(_tool_is_active)
            return {"CANCELLED", "PASS_THROUGH"}

        self._picking.follow_action(context)
        viewport = viewport_under(context, pixel)
        # Some keymaps navigate with Alt and a button.
        pressed = event.type if event.value == "PRESS" and not event.alt else None
        if pressed == "ESC" or (pressed == "RIGHTMOUSE" and viewport):
            self.cancel(context)
            if self._is_tool:
                bpy.ops.wm.tool_set_by_id(name="builtin.select_box", space_type="VIEW_3D")
            return {"FINISHED"}
        if viewport is None:
            self._picking.look_away()
            return {"PASS_THROUGH"}

        with context.temp_override(area=viewport[0], region=viewport[1]):
            if pressed == "LEFTMOUSE":
                if report := self._picking.click(context, pixel, event.shift):
                    self.report({report[0]}, report[1])
                return {"RUNNING_MODAL"}
            if event.type in {"MOUSEMOVE", "TIMER"}:
                self._picking.hover(context, pixel)
            elif event.value == "PRESS" and not event.type.endswith("SHIFT"):
                # This may start a move or an orbit, which keeps events from us until it ends.
                self._picking.look_away()
        return {"PASS_THROUGH"}


def _tool_is_active() -> bool:
    manager: Any = bpy.context.window_manager
    tools = (window.workspace.tools.from_space_view3d_mode("OBJECT") for window in manager.windows)
    return any(tool and tool.idname == TOOL for tool in tools)

"""Selects the curve or its instancer, and in Edit Mode the nearest control point."""

import bpy

from ....curves.control_points import select_nearest_point
from ....curves.scene import Pick, SceneCurves
from ....curves.view import ViewportContext
from ..settings import picker_settings
from .base import PickAction, Pointer


class SelectAction(PickAction):
    cycles = True
    shift_hint = "Toggle"

    def click(
        self, context: ViewportContext, curves: SceneCurves, pick: Pick, pointer: Pointer
    ) -> None:
        if context.mode == "EDIT_CURVE":
            select_nearest_point(*pick, toggle=pointer.shift)
            self._push_undo()
            return
        picker_settings(context).selected = pick.instance.selectable.name
        if _select(context, pick.instance.selectable, toggle=pointer.shift):
            self._push_undo()

    def click_nothing(
        self, context: ViewportContext, curves: SceneCurves, pointer: Pointer
    ) -> None:
        if context.mode == "EDIT_CURVE":
            if not pointer.shift:
                bpy.ops.curve.select_all("EXEC_DEFAULT", True, action="DESELECT")
        elif _select(context, None, toggle=pointer.shift):
            self._push_undo()

    def _push_undo(self) -> None:
        bpy.ops.ed.undo_push(message=f"Pick Curve: {self.label}")


ACTION = SelectAction


def _select(context: ViewportContext, target: bpy.types.Object | None, toggle: bool) -> bool:
    """Select `target` alone, or toggle it. Return whether anything changed."""
    objects = context.view_layer.objects
    before = (list(context.selected_objects), objects.active)
    if not toggle:
        for other in context.selected_objects:
            other.select_set(False)
    if target:
        target.select_set(not target.select_get())
        if target.select_get():
            objects.active = target
    return before != (list(context.selected_objects), objects.active)

"""Selects the curve, or its instancer."""

from typing import Any

import bpy

from .base import Pick, PickAction


class SelectAction(PickAction):
    steps = True
    shift_hint = "Toggle"

    def click(self, context: Any, pick: Pick, shift: bool) -> None:
        if _select(context, pick.instance.selectable, toggle=shift):
            self.push_undo()

    def click_nothing(self, context: Any, shift: bool) -> None:
        if _select(context, None, toggle=shift):
            self.push_undo()


ACTION = SelectAction


def _select(context: Any, target: bpy.types.Object | None, toggle: bool) -> bool:
    """Select `target` alone, or toggle it. Returns whether anything changed."""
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

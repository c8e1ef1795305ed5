"""Puts the active object on the curve."""

from typing import Any

import bpy

from ....curves.placing import place
from .base import Pick, PickAction


class PlaceAction(PickAction):
    steps = True

    def ignored(self, context: Any) -> set[bpy.types.Object]:
        active = context.active_object
        return {active, *active.children_recursive} if active else set()

    def click(self, context: Any, pick: Pick, shift: bool) -> None:
        place(context.active_object, pick.hit)
        self.push_undo()


ACTION = PlaceAction

"""Puts the 3D cursor on the curve."""

from typing import Any

from ....curves.placing import move_cursor
from .base import Pick, PickAction


class CursorAction(PickAction):
    steps = True

    def click(self, context: Any, pick: Pick, shift: bool) -> None:
        move_cursor(context.scene, pick.hit)  # Blender keeps the 3D cursor out of undo.


ACTION = CursorAction

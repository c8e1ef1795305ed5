"""Puts the 3D cursor on the curve."""

from .base import PickAction


class CursorAction(PickAction):
    cycles = True
    operator = "view3d.cursor_to_curve"


ACTION = CursorAction

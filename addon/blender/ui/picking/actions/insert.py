"""Adds a control point to the curve."""

from typing import Any

from ....curves.insertion import insert_point
from .base import Pick, PickAction


class InsertAction(PickAction):
    def click(self, context: Any, pick: Pick, shift: bool) -> None:
        insert_point(*pick)
        self.push_undo()


ACTION = InsertAction

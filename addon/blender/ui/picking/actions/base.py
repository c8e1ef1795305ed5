"""What every action of a click can say and do."""

from typing import Any, Literal, NamedTuple

import bpy

from ....curves.picker import CurveHit, CurveInstance

Report = tuple[Literal["INFO", "WARNING"], str]


class Pick(NamedTuple):
    instance: CurveInstance
    hit: CurveHit


class PickAction:
    """One is made whenever the tool starts or its action changes, and may remember clicks."""

    steps = False  # A second click in one place means the next curve under it.
    shift_hint = ""  # What the status bar says of a click with Shift.

    def __init__(self, label: str) -> None:
        self.label = label
        self.marks: list[tuple[float, ...]] = []  # Points for the overlay to draw.

    def ignored(self, context: Any) -> set[bpy.types.Object]:
        """The objects that are neither hit nor in the way."""
        return set()

    def describe(self, context: Any, pick: Pick) -> list[str]:
        """More lines for the label beside the pointer."""
        return []

    def click(self, context: Any, pick: Pick, shift: bool) -> Report | None:
        """Raises `BrushworkError`, having changed nothing, if it cannot be done."""
        raise NotImplementedError

    def click_nothing(self, context: Any, shift: bool) -> None:
        """A click where there is no curve."""

    def push_undo(self) -> None:
        bpy.ops.ed.undo_push(message=f"Pick Curve: {self.label}")

"""What every action of a click can say and do."""

from typing import Any, Literal, NamedTuple

import bpy

from .....core.arrays import Floats
from .....core.problems import BrushworkError
from ....curves.scene import Pick, SceneCurves
from ..settings import key_text, picker_settings

Report = tuple[Literal["INFO", "WARNING"], str]


class Sketch(NamedTuple):
    """What an action adds to the overlay."""

    lines: tuple[str, ...] = ()  # For the label beside the pointer.
    marks: tuple[tuple[float, ...], ...] = ()
    paths: tuple[Floats, ...] = ()  # Each (n, 3).
    is_reversed: bool = False  # Whether the arrow points to the spline's start.


class PickAction:
    """What it must remember, it keeps in the picker's settings or its operator's."""

    steps = False  # A second click in one place means the next curve under it.
    shift_hint = ""  # What the status bar says of a click with Shift.
    keys: dict[str, tuple[str, str]] = {}  # For each key that it takes: an icon, and a hint.
    operator = ""  # What a click calls, with the place and its `options`.
    options: tuple[str, ...] = ()  # They stay as they were last used, as in the redo panel.

    def __init__(self, label: str) -> None:
        self.label = label

    def ignored(self, context: Any, curves: SceneCurves) -> set[bpy.types.Object]:
        """The objects that are neither hit nor in the way."""
        return set()

    def sketch(self, context: Any, curves: SceneCurves, pick: Pick | None) -> Sketch:
        return Sketch()

    def takes(self, context: Any, pixel: tuple[int, int], shift: bool) -> bool:
        """Whether it has dealt with a click, whatever curve is there."""
        return False

    def click(self, context: Any, curves: SceneCurves, pick: Pick, shift: bool) -> Report | None:
        """Raises `BrushworkError`, having changed nothing, if it cannot be done."""
        hit, settings = pick.hit, picker_settings(context)
        place = {"curve": hit.object.name, "spline": hit.spline, "along": hit.along}
        options = {name: getattr(self.properties(context), name) for name in self.options}
        group, name = self.operator.split(".")
        operator, settings.message = getattr(getattr(bpy.ops, group), name), ""
        if not operator.poll():
            raise BrushworkError(f"{self.label} works in Object Mode")
        try:
            operator("EXEC_DEFAULT", True, instance=key_text(hit.key), **place, **options)
        except RuntimeError:
            if not settings.message:
                raise
        return ("WARNING", settings.message) if settings.message else None

    def click_nothing(self, context: Any, shift: bool) -> None:
        """A click where there is no curve."""

    def press(self, context: Any, key: str) -> None:
        """One of its `keys`."""

    def properties(self, context: Any) -> Any:
        return context.window_manager.operator_properties_last(self.operator)

    def draw_options(self, context: Any, layout: bpy.types.UILayout) -> None:
        for name in self.options:
            layout.prop(self.properties(context), name)

"""The base class of the picker's actions, and what they can add to the overlay."""

from typing import Any, Literal, NamedTuple

import bpy
from bpy.types import Context, Object, UILayout

from .....core.arrays import Floats
from .....core.problems import BrushworkError
from ....curves.hits import CurveHit
from ....curves.scene import Pick, SceneCurves
from ....curves.view import ViewportContext
from ..settings import key_text, picker_settings

Report = tuple[Literal["INFO", "WARNING"], str]


class Pointer(NamedTuple):
    pixel: tuple[int, int]
    shift: bool = False
    ctrl: bool = False


class JunctionDot(NamedTuple):
    end: Floats
    onto: Floats  # The point of the other track that the end is on or near.
    is_joined: bool


class Preview(NamedTuple):
    """What an action draws in the viewport, besides the highlight on the hovered curve."""

    lines: tuple[str, ...] = ()  # Extra lines for the label beside the pointer.
    dots: tuple[tuple[float, ...], ...] = ()  # World points to draw as dots.
    paths: tuple[Floats, ...] = ()  # Polylines of (n, 3) world points.
    is_reversed: bool = False  # Whether the arrow points to the spline's start.
    junctions: tuple[JunctionDot, ...] = ()
    point: Floats | None = None  # Where to put the label if no curve is hovered.


class PickAction:
    """What a click does. Its state lives in the picker's settings or the operator's properties."""

    cycles = False  # Whether clicking the same spot again picks the next curve behind.
    shift_hint = ""  # The status bar's hint for Shift-click.
    ctrl_hint = "Snap"
    keys: dict[str, tuple[Any, str]] = {}  # The status bar's icon and hint for each key it uses.
    shows_junctions = False  # Whether to show all junctions, and not only the hovered track's.
    operator = ""  # The operator that a click calls, with the hit's position and `options`.
    options: tuple[str, ...] = ()  # Operator properties that keep their last-used values.

    def __init__(self, label: str) -> None:
        self.label = label

    def ignored(self, context: ViewportContext, curves: SceneCurves) -> set[Object]:
        """Return the objects that picking ignores: they cannot be hit, and do not hide curves."""
        return set()

    def preview(
        self, context: ViewportContext, curves: SceneCurves, pick: Pick | None, pointer: Pointer
    ) -> Preview:
        return Preview()

    def intercept_click(self, context: ViewportContext, pointer: Pointer) -> bool:
        """Handle a click before any curve is picked. Return True to consume the click."""
        return False

    def click(
        self, context: ViewportContext, curves: SceneCurves, pick: Pick, pointer: Pointer
    ) -> Report | None:
        """Act on a picked curve, or raise `BrushworkError` and change nothing."""
        return self.call(context, pick.hit)

    def call(self, context: ViewportContext, hit: CurveHit, **given: object) -> Report | None:
        """Call the action's operator at a hit, with its `options` and any properties `given`."""
        settings = picker_settings(context)
        place = {"curve": hit.object.name, "spline": hit.spline, "along": hit.along}
        options = {name: getattr(self.properties(context), name) for name in self.options} | given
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

    def click_nothing(
        self, context: ViewportContext, curves: SceneCurves, pointer: Pointer
    ) -> Report | None:
        """Handle a click where there is no curve."""
        return None

    def press(self, context: ViewportContext, key: str) -> None:
        """Handle a press of one of the action's `keys`."""

    def properties(self, context: Context) -> Any:
        assert context.window_manager
        return context.window_manager.operator_properties_last(self.operator)

    def draw_options(self, context: Context, layout: UILayout) -> None:
        for name in self.options:
            layout.prop(self.properties(context), name)

"""Puts the active object on the curve."""

import bpy

from .....core.problems import BrushworkError
from ....curves.scene import Pick, SceneCurves
from ....curves.view import ViewportContext
from ....railway.placement import TrackPlacement, track_frame
from ..settings import picker_settings
from .base import PickAction, Pointer, Preview, Report


class PlaceAction(PickAction):
    cycles = True
    shift_hint = "Choose Object"
    keys = {"F": ("EVENT_F", "Reverse")}
    operator = "object.place_on_curve"
    options: tuple[str, ...] = (
        "offset",
        "height",
        "upright",
        "reverse",
        "on_ground",
        "spacing",
        "until",
        "count",
    )

    def ignored(self, context: ViewportContext, curves: SceneCurves) -> set[bpy.types.Object]:
        active = context.active_object
        return set() if active is None or _is_track(context, curves) else curves.family_of(active)

    def preview(
        self, context: ViewportContext, curves: SceneCurves, pick: Pick | None, pointer: Pointer
    ) -> Preview:
        active, given = context.active_object, self.properties(context)
        if pick is None:
            return Preview()
        if active is None or _is_track(context, curves):
            return Preview(("Shift-click the object to put here",))
        placement = TrackPlacement(given.offset, given.height, getattr(given, "upright", False))
        foot = track_frame(pick.hit, placement.upright) @ placement.foot
        dots = (foot.to_tuple(),) if placement.foot.length else ()
        return Preview((f"{self.label}: {active.name}",), dots, is_reversed=given.reverse)

    def intercept_click(self, context: ViewportContext, pointer: Pointer) -> bool:
        if pointer.shift:
            active, objects = context.active_object, context.view_layer.objects
            adds = pointer.ctrl and active in context.selected_objects
            location = (pointer.pixel[0] - context.region.x, pointer.pixel[1] - context.region.y)
            bpy.ops.view3d.select("EXEC_DEFAULT", True, location=location, extend=adds)
            objects.active = active if adds else objects.active
            picker_settings(context).selected = ""
        return pointer.shift

    def click(
        self, context: ViewportContext, curves: SceneCurves, pick: Pick, pointer: Pointer
    ) -> Report | None:
        if context.active_object and _is_track(context, curves):
            name = context.active_object.name
            raise BrushworkError(f"{name} is a track: shift-click the object to put on it")
        return super().click(context, curves, pick, pointer)

    def press(self, context: ViewportContext, key: str) -> None:
        self.properties(context).reverse ^= True


ACTION = PlaceAction


def _is_track(context: ViewportContext, curves: SceneCurves) -> bool:
    """Tell whether the active object is a curve to place things on, not the thing to place."""
    active = context.active_object
    if active is None:
        return False
    return active.name == picker_settings(context).selected or curves.counts_as_track(active)

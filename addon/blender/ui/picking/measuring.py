"""The route through a measurement's marks, and the operator that makes it a curve."""

from itertools import pairwise
from typing import TYPE_CHECKING, Any

import bpy

from ...curves.properties import TRACK_WIDTH
from .settings import picker_settings, text_key

if TYPE_CHECKING:
    from bpy.stub_internal.rna_enums import OperatorReturnItems

    from ....core.curves.junctions import Stop
    from ....core.curves.routes import Run
    from ...curves.scene import SceneCurves


def marked_stops(context: Any, curves: "SceneCurves") -> "list[Stop]":
    """None at all, if the track under any mark is gone."""
    from ....core.curves.junctions import Stop

    stops = []
    for mark in picker_settings(context).marks:
        instance = curves.instance(text_key(mark.name))
        if instance is None or mark.spline not in instance.world.drawn_splines:
            return []
        stops.append(Stop(instance.spline(mark.spline), mark.along))
    return stops


def marked_route(context: Any, curves: "SceneCurves") -> "list[Run]":
    marks, runs = picker_settings(context).marks, []
    for (start, goal), mark in zip(
        pairwise(marked_stops(context, curves)), marks[1:], strict=False
    ):
        part = curves.route(start, goal, mark.other_way)
        if part is None:
            return []
        runs += part
    return runs


class OBJECT_OT_route_to_curve(bpy.types.Operator):
    """Make the route that was last measured into one curve"""

    bl_idname = "object.route_to_curve"
    bl_label = "Route to Curve"
    bl_options = {"REGISTER", "UNDO"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        cls.poll_message_set("Measure a route with the curve picker, in Object Mode")
        return context.mode == "OBJECT" and len(picker_settings(context).marks) > 1

    def execute(self, context: Any) -> "set[OperatorReturnItems]":
        from ...curves.route_curves import new_route_curve
        from ...curves.watcher import current_curves

        runs = marked_route(context, current_curves(context))
        if not runs:
            self.report({"ERROR"}, "No track joins the marks: measure the route again")
            return {"CANCELLED"}
        first = runs[0].spline.curve
        width = first.collider.geometry.track_width * float(abs(first.linear).max())
        route = new_route_curve("Route", runs, "Z_UP" if width else "MINIMUM")
        if width:
            route[TRACK_WIDTH] = width
        context.collection.objects.link(route)
        for other in context.selected_objects:
            other.select_set(False)
        if route.name in context.view_layer.objects:
            route.select_set(True)
            context.view_layer.objects.active = route
        return {"FINISHED"}

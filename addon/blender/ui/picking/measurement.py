"""Stores the points clicked with Measure, finds the route through them, and makes it a curve."""

from itertools import pairwise
from typing import TYPE_CHECKING

import bpy
from bpy.types import Context
from mathutils import Matrix, Vector

from ...curves.properties import TRACK_WIDTH
from .settings import TrackMark, key_text, picker_settings, text_key

if TYPE_CHECKING:
    from bpy.stub_internal.rna_enums import OperatorReturnItems

    from ....core.curves.routes import Run, Stop
    from ...curves.hits import CurveHit, CurveInstance
    from ...curves.scene import SceneCurves

# A clicked point's distance is stored as float32, so it may be off by this fraction of the length.
UNMOVED = 1e-5


def add_mark(context: Context, instance: "CurveInstance", hit: "CurveHit") -> TrackMark:
    mark: TrackMark = picker_settings(context).marks.add()
    mark.name, mark.spline, mark.along = key_text(hit.key), hit.spline, hit.along
    mark.point = Matrix(instance.matrix.tolist()).inverted_safe() @ hit.point
    return mark


def marked_stops(context: Context, curves: "SceneCurves") -> "list[Stop]":
    """Return each mark's position on its spline, or [] if the track under any mark is gone."""
    stops = []
    for mark in picker_settings(context).marks:
        instance = curves.instance(text_key(mark.name))
        if instance is None or (stop := _stop_at(instance, mark)) is None:
            return []
        stops.append(stop)
    return stops


def _stop_at(instance: "CurveInstance", mark: TrackMark) -> "Stop | None":
    """Locate a mark by its saved point, or by its saved distance if the curve has moved away."""
    from ....core.curves.routes import Stop
    from ...curves.control_points import place_on

    point, by_distance = Matrix(instance.matrix.tolist()) @ Vector(mark.point), None
    if mark.spline in instance.world.drawn_splines:
        spline = instance.spline(mark.spline)
        there = Vector(spline.point(spline.parameter(mark.along)))
        if (point - there).length <= UNMOVED * spline.length:
            return Stop(spline, mark.along)
        by_distance = Stop(spline, mark.along) if mark.along <= spline.length else None
    if place := place_on(instance.world, point):
        spline, parameter = place
        return Stop(spline, spline.along(parameter))
    return by_distance


def marked_route(context: Context, curves: "SceneCurves") -> "list[Run]":
    marks, stops, runs = picker_settings(context).marks, marked_stops(context, curves), []
    for (start, goal), mark in zip(pairwise(stops), marks[1:], strict=False):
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
    def poll(cls, context: Context) -> bool:
        cls.poll_message_set("Measure a route with the curve picker, in Object Mode")
        return context.mode == "OBJECT" and len(picker_settings(context).marks) > 1

    def execute(self, context: Context) -> "set[OperatorReturnItems]":
        from ...curves.rides import new_route_curve
        from ...curves.watcher import current_curves

        runs = marked_route(context, current_curves(context))
        if not runs:
            self.report({"ERROR"}, "No track joins the marks: measure the route again")
            return {"CANCELLED"}
        assert context.collection
        assert context.view_layer
        width = runs[0].spline.curve.track_width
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

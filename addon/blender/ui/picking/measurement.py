"""Stores the points clicked with Measure, finds the route through them, and makes it a curve."""

from itertools import pairwise
from typing import TYPE_CHECKING

import bpy
from bpy.types import Context
from mathutils import Matrix, Vector

from ...curves.properties import ROUTE, TRACK_WIDTH
from .settings import TrackMark, key_text, picker_settings, text_key
from .track_operators import select_only

if TYPE_CHECKING:
    from bpy.stub_internal.rna_enums import OperatorReturnItems

    from ....core.curves.junctions import Stop
    from ....core.curves.routes import RouteSection
    from ...curves.hits import CurveHit, CurveInstance
    from ...curves.scene import SceneCurves

# A clicked point counts as unmoved within this fraction of the spline's length. Its distance along
# the spline is stored as float32, so it is not exact.
SAME_POSITION = 1e-5


def add_mark(context: Context, instance: "CurveInstance", hit: "CurveHit") -> TrackMark:
    mark: TrackMark = picker_settings(context).marks.add()
    set_mark(mark, instance, hit)
    return mark


def set_mark(mark: TrackMark, instance: "CurveInstance", hit: "CurveHit") -> None:
    mark.name, mark.spline, mark.along = key_text(hit.key), hit.spline, hit.along
    mark.point = Matrix(instance.matrix.tolist()).inverted_safe() @ hit.point


def marked_stops(context: Context, curves: "SceneCurves") -> "list[Stop]":
    """Return where each point clicked with Measure is now, or [] if any is no longer on a curve."""
    stops = [stop_at(curves, mark) for mark in picker_settings(context).marks]
    return [each for each in stops if each] if all(stops) else []


def stop_at(curves: "SceneCurves", mark: TrackMark) -> "Stop | None":
    """Find a clicked point on its curve, which may have been edited since.

    Use its saved position if the curve still passes through it, and otherwise its saved distance.
    """
    from ....core.curves.junctions import Stop
    from ...curves.control_points import parameter_on

    if (instance := curves.instance(text_key(mark.name))) is None:
        return None
    point, by_distance = Matrix(instance.matrix.tolist()) @ Vector(mark.point), None
    if mark.spline in instance.world.drawn_splines:
        spline = instance.spline(mark.spline)
        there = Vector(spline.point(spline.parameter(mark.along)))
        if (point - there).length <= SAME_POSITION * spline.length:
            return Stop(spline, mark.along)
        by_distance = Stop(spline, mark.along) if mark.along <= spline.length else None
    if place := parameter_on(instance.world, point):
        spline, parameter = place
        return Stop(spline, spline.along(parameter))
    return by_distance


def marked_route(context: Context, curves: "SceneCurves") -> "list[RouteSection]":
    marks, stops, sections = picker_settings(context).marks, marked_stops(context, curves), []
    for (start, goal), mark in zip(pairwise(stops), marks[1:], strict=False):
        part = curves.route(start, goal, other_way=mark.other_way)
        if part is None:
            return []
        sections += part
    return sections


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
        from ...curves.control_points import write_route
        from ...curves.watcher import current_curves

        sections = marked_route(context, current_curves(context))
        if not sections:
            self.report({"ERROR"}, "No track joins the marks: measure the route again")
            return {"CANCELLED"}
        assert context.collection
        width = sections[0].spline.curve.track_width
        route = bpy.data.objects.new("Route", bpy.data.curves.new("Route", "CURVE"))
        write_route(route, sections, "Z_UP" if width else "MINIMUM")
        route[ROUTE] = b"1"
        if width:
            route[TRACK_WIDTH] = width
        context.collection.objects.link(route)
        select_only(context, route)
        return {"FINISHED"}

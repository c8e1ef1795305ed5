"""The operators that set objects riding: from a click, or along a route with stops."""

from itertools import chain, pairwise, repeat
from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import CollectionProperty, FloatProperty, IntProperty, StringProperty
from bpy.types import Context, Object

from ....core.problems import BrushworkError
from ...curves.modifiers import shaping_curve
from ...curves.properties import CHECK_MARK, COLLIDER, RIDE_PATH, ROUTE
from .measurement import marked_stops
from .settings import key_text, picker_settings
from .track_operators import OffsetProperties, PlacementProperties, TrackOperator, find_instance

if TYPE_CHECKING:
    from bpy.stub_internal.rna_enums import OperatorReturnItems

    from ....core.curves.junctions import Stop
    from ....core.curves.trains import Halt
    from ...curves.hits import CurveHit
    from ...curves.scene import Pick, SceneCurves


def _rate(name: str, default: float) -> Any:
    description = "How quickly the speed changes. 0 changes it at once"
    return FloatProperty(
        name=name, description=description, unit="ACCELERATION", default=default, min=0
    )


class TrainProperties(OffsetProperties):
    speed: FloatProperty(name="Speed", unit="VELOCITY", default=10, min=0.001)  # type: ignore[valid-type]
    gap: FloatProperty(  # type: ignore[valid-type]
        name="Coupling",
        description="The gap between two vehicles",
        subtype="DISTANCE",
        default=0.5,
        min=0,
    )

    def run(
        self: Any, vehicles: list[Object], curves: "SceneCurves", start: "Stop", halts: "list[Halt]"
    ) -> float:
        from ....core.curves.trains import Driving
        from ...railway.placement import TrackPlacement
        from ...railway.trains import run_train

        placement = TrackPlacement(
            self.offset, self.height, reverse=getattr(self, "reverse", False)
        )
        driving = Driving(self.speed, self.acceleration, self.braking)
        return run_train(vehicles, curves, start, halts, placement, driving, self.gap)


def _vehicles(context: Context, curves: "SceneCurves", hit: "CurveHit") -> list[Object]:
    """Return the active object, and then the other selected ones, nearest to it first."""
    from ...railway.placement import movable

    first = movable(context.active_object, hit)
    selected = set(context.selected_objects) if first.select_get() else set()

    def is_vehicle(each: Object) -> bool:
        parent = each.parent
        while parent and parent not in selected:
            parent = parent.parent
        is_carried = parent and parent != (hit.instancer or hit.object)
        is_ours = any(map(each.get, (CHECK_MARK, COLLIDER, RIDE_PATH, ROUTE)))
        is_scenery = each in (hit.object, hit.instancer) or curves.counts_as_track(each)
        return not (is_carried or is_ours or is_scenery or shaping_curve(each))

    def order(each: Object) -> tuple[float, str]:
        gap = each.matrix_world.translation - first.matrix_world.translation
        return round(gap.length, 3), each.name

    others = sorted(filter(is_vehicle, selected - {first}), key=order)
    return [first, *(movable(each, hit) for each in others)]


class OBJECT_OT_ride_curve(TrainProperties, PlacementProperties, TrackOperator, bpy.types.Operator):
    """Have the active object ride along a curve from this frame on, with selected ones behind"""

    bl_idname = "object.ride_curve"
    bl_label = "Ride from Here"

    acceleration: _rate("Acceleration", 0)  # type: ignore[valid-type]
    braking: _rate("Braking", 0)  # type: ignore[valid-type]

    def act(self, context: Context, curves: "SceneCurves", pick: "Pick") -> str | None:
        from ...railway.placement import TrackPlacement
        from ...railway.rides import ride

        vehicles = _vehicles(context, curves, pick.hit)
        if len(vehicles) > 1 or self.acceleration or self.braking:
            self.run(vehicles, curves, pick.stop, [])
            return None
        placement = TrackPlacement(self.offset, self.height, reverse=self.reverse)
        return ride(vehicles[0], *pick, self.speed, placement)


class RideStop(bpy.types.PropertyGroup):
    """A place on a train's route. Its `name` is that of the curve's object."""

    spline: IntProperty(name="Spline", min=0)  # type: ignore[valid-type]
    along: FloatProperty(name="Along", subtype="DISTANCE")  # type: ignore[valid-type]
    wait: FloatProperty(  # type: ignore[valid-type]
        name="Wait",
        description="How long the train stands here. With 0 it runs through",
        unit="TIME_ABSOLUTE",
        min=0,
    )


class OBJECT_OT_ride_route(TrainProperties, bpy.types.Operator):
    """Run the selected objects as a train along the measured route, with the active one in front"""

    bl_idname = "object.ride_route"
    bl_label = "Ride Route"
    bl_options = {"REGISTER", "UNDO"}

    acceleration: _rate("Acceleration", 1)  # type: ignore[valid-type]
    braking: _rate("Braking", 1)  # type: ignore[valid-type]
    stops: CollectionProperty(type=RideStop, options={"SKIP_SAVE"})  # type: ignore[valid-type]
    # Which instance of its curve each stop is on: their keys as text, with commas between.
    instances: StringProperty(options={"HIDDEN", "SKIP_SAVE"})  # type: ignore[valid-type]

    @classmethod
    def poll(cls, context: Context) -> bool:
        cls.poll_message_set("Select the vehicles, in Object Mode")
        return context.mode == "OBJECT" and context.active_object is not None

    def draw(self, context: Context) -> None:
        layout: Any = self.layout
        layout.use_property_split, layout.use_property_decorate = True, False
        for name in ("speed", "acceleration", "braking", "gap", "offset", "height"):
            layout.prop(self, name)
        for number, stop in enumerate(self.stops[1:], 1):
            layout.prop(stop, "wait", text=f"Wait at Stop {number}")

    def execute(self, context: Context) -> "set[OperatorReturnItems]":
        from ....core.curves.trains import Halt
        from ...curves.watcher import current_curves

        curves, scene = current_curves(context), context.scene
        assert scene
        try:
            if not self.stops:
                self._take_marks(context, curves)
            if len(self.stops) < 2:
                raise BrushworkError("Measure a route with the curve picker first")
            keys = chain(self.instances.split(","), repeat(""))
            instances = [find_instance(curves, each.name, next(keys)) for each in self.stops]
            start, *stops = (
                i.stop(e.along, e.spline) for i, e in zip(instances, self.stops, strict=True)
            )
            halts = [
                Halt(stop, each.wait) for stop, each in zip(stops, self.stops[1:], strict=True)
            ]
            hit = instances[0].at(start.along, start.spline.index)
            vehicles = _vehicles(context, curves, hit)
            if curves.counts_as_track(vehicles[0]):
                raise BrushworkError(f"{vehicles[0].name} is a track: select the vehicles")
            last = self.run(vehicles, curves, start, halts)
        except BrushworkError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        if last > scene.frame_end:
            self.report({"INFO"}, f"The ride lasts until frame {last:.0f}, past the scene's end")
        return {"FINISHED"}

    def _take_marks(self, context: Context, curves: "SceneCurves") -> None:
        """Make a stop of each of Measure's clicks, and one halfway along each Other Way."""
        from ....core.curves.junctions import Stop
        from ....core.curves.routes import length_of
        from ....core.curves.trains import part_of

        stops = marked_stops(context, curves)
        route = stops[:1]
        for (start, goal), mark in zip(
            pairwise(stops), picker_settings(context).marks[1:], strict=False
        ):
            if mark.other_way and (sections := curves.route(start, goal, other_way=True)):
                length = length_of(sections)
                spline, along, _ = part_of(sections, length / 2, length)[0]
                route.append(Stop(spline, along).within())
            route.append(goal)
        for spline, along in route:
            stop, owner = self.stops.add(), curves.owner_of(spline)
            stop.name, stop.spline, stop.along = owner.curve.name, spline.index, along
            self.instances += f"{key_text(owner.key)},"

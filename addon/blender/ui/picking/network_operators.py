"""The operators that build, check and export a network of tracks."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import BoolProperty, FloatProperty, FloatVectorProperty, IntProperty, StringProperty
from bpy.types import Context, Scene
from bpy_extras.io_utils import ExportHelper

from ....core.problems import BrushworkError, explain
from ...paths import file_path_property
from .measurement import set_mark
from .readouts import length_text
from .settings import picker_settings
from .track_operators import TrackOperator, curve_names, find_instance, select_only

if TYPE_CHECKING:
    from bpy.stub_internal.rna_enums import OperatorReturnItems

    from ....core.curves.checks import TrackFault
    from ...curves.scene import Pick, SceneCurves


def _min_radius() -> Any:
    description = "The tightest bend that is allowed. 0 allows any"
    return FloatProperty(
        name="Least Radius", description=description, subtype="DISTANCE", default=20, min=0
    )


class OBJECT_OT_add_track(bpy.types.Operator):
    """Add a straight track at the 3D cursor, to go on from with Lay"""

    bl_idname = "object.add_track"
    bl_label = "Add Track"
    bl_options = {"REGISTER", "UNDO"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        return context.mode == "OBJECT"

    def execute(self, context: Any) -> "set[OperatorReturnItems]":
        from ...railway.laying import new_straight

        track = new_straight("Track")
        track.location = context.scene.cursor.location
        context.collection.objects.link(track)
        select_only(context, track)
        return {"FINISHED"}


class OBJECT_OT_lay_track(TrackOperator, bpy.types.Operator):
    """Extend a track from its end, or branch off it, by arcs that continue its tangent"""

    bl_idname = "object.lay_track"
    bl_label = "Lay Track"

    to: FloatVectorProperty(  # type: ignore[valid-type]
        name="To", description="Where the new track ends", subtype="TRANSLATION"
    )
    min_radius: _min_radius()  # type: ignore[valid-type]
    straight: BoolProperty(name="Straight", description="Go straight on", options={"SKIP_SAVE"})  # type: ignore[valid-type]
    onto: StringProperty(  # type: ignore[valid-type]
        name="Onto",
        description="A curve to join, instead of ending at a point",
        search=curve_names,
        options={"SKIP_SAVE"},
    )
    onto_spline: IntProperty(name="Its Spline", min=0, options={"SKIP_SAVE"})  # type: ignore[valid-type]
    onto_along: FloatProperty(name="Along It", subtype="DISTANCE", options={"SKIP_SAVE"})  # type: ignore[valid-type]
    onto_instance: StringProperty(options={"HIDDEN", "SKIP_SAVE"})  # type: ignore[valid-type]
    # The picker reads this to turn the pointer into the point `to`.
    on_ground: BoolProperty(  # type: ignore[valid-type]
        name="Follow Ground",
        description="End as high above the ground as the track starts, and not at the same level",
        options={"HIDDEN"},
    )

    def act(self, context: Context, curves: "SceneCurves", pick: "Pick") -> str | None:
        import numpy as np

        from ...curves.watcher import current_curves
        from ...railway.laying import lay, plan_track

        goal = np.array(self.to, np.float64)
        start, mark = pick.stop, picker_settings(context).lay_from
        onto = find_instance(curves, self.onto, self.onto_instance) if self.onto else None
        end = onto.stop(self.onto_along, self.onto_spline) if onto else goal
        if not (np.isfinite(goal).all() and math.isfinite(self.onto_along)):
            raise BrushworkError("The end of the new track is not a number")
        plan = plan_track(curves, start, end, self.min_radius, self.straight)
        track, spline, is_end = lay(curves, plan)
        mark.name = ""
        if onto:
            return None
        laid = find_instance(current_curves(context), track.name)
        set_mark(mark, laid, laid.at(laid.spline(spline).length * is_end, spline))
        miss = math.dist(plan.points[-1, 1], goal)
        assert context.scene
        if self.straight or miss < 0.01:
            return None
        return f"The least radius ends the track {length_text(context.scene, miss)} from there"


class OBJECT_OT_add_parallel_track(TrackOperator, bpy.types.Operator):
    """Add a second track beside a spline, with the same rails and sleepers"""

    bl_idname = "object.add_parallel_track"
    bl_label = "Add Parallel Track"

    distance: FloatProperty(  # type: ignore[valid-type]
        name="Distance",
        description="Between the two centre lines",
        subtype="DISTANCE",
        default=4.5,
        min=0.001,
    )
    right: BoolProperty(name="On the Right", options={"SKIP_SAVE"})  # type: ignore[valid-type]

    def act(self, context: Context, curves: "SceneCurves", pick: "Pick") -> None:
        from ...railway.laying import add_parallel

        add_parallel(
            pick.instance, pick.hit.spline, -self.distance if self.right else self.distance
        )


class OBJECT_OT_weld_track(TrackOperator, bpy.types.Operator):
    """Join the nearest end to the track beside it with a matching tangent, and keep it there"""

    bl_idname = "object.weld_track"
    bl_label = "Weld Track"

    def act(self, context: Context, curves: "SceneCurves", pick: "Pick") -> None:
        from ...railway.welds import weld_nearest

        weld_nearest(curves, pick.stop)


class OBJECT_OT_check_tracks(bpy.types.Operator):
    """Mark every stretch of track that is too tight, too steep, underground or too high"""

    bl_idname = "object.check_tracks"
    bl_label = "Check Tracks"
    bl_options = {"REGISTER", "UNDO"}

    min_radius: _min_radius()  # type: ignore[valid-type]
    max_gradient: FloatProperty(  # type: ignore[valid-type]
        name="Steepest Gradient",
        description="0 allows any",
        subtype="PERCENTAGE",
        default=4,
        min=0,
        soft_max=20,
    )
    max_height: FloatProperty(  # type: ignore[valid-type]
        name="Greatest Height",
        description="Above the ground. 0 allows any",
        subtype="DISTANCE",
        default=5,
        min=0,
    )

    @classmethod
    def poll(cls, context: Context) -> bool:
        return context.mode == "OBJECT"

    def execute(self, context: Any) -> "set[OperatorReturnItems]":
        from ....core.curves.checks import Limits, faults_of
        from ...curves.watcher import current_curves
        from ...railway.checks import mark_faults
        from ...railway.ground import Ground

        curves, ground = current_curves(context), Ground(context.evaluated_depsgraph_get())
        limits = Limits(self.min_radius, self.max_gradient / 100, self.max_height)
        tracks = curves.tracks()
        faults = [fault for track in tracks for fault in faults_of(track, limits, ground.heights)]

        def name_of(fault: "TrackFault") -> str:
            track = curves.owner_of(fault.section.spline).curve.name
            return f"{_fault_text(context.scene, fault)}: {track}"

        mark_faults(context.scene, faults, name_of)
        stretches = f"{len(faults)} stretch{'es' * (len(faults) != 1)}"
        if faults:
            self.report({"WARNING"}, f"Marked {stretches}, in the collection Track Check")
        else:
            self.report(
                {"INFO"}, "All tracks keep to the limits" if tracks else "There is no track"
            )
        return {"FINISHED"}


def _fault_text(scene: Scene, fault: "TrackFault") -> str:
    """Describe a fault, as `radius 14.2 m, 120 m to 151 m`."""
    _, start, end = fault.section
    size, first, last = (length_text(scene, round(each, 1)) for each in (fault.worst, start, end))
    worst = f"{fault.worst:.1%}" if fault.kind == "gradient" else size
    return f"{fault.kind.capitalize()} {worst}, {first} to {last}"


class EXPORT_SCENE_OT_track_network(bpy.types.Operator, ExportHelper):  # type: ignore[misc]
    """Export the visible tracks, with their widths, banks and junctions, for a game or a tool"""

    bl_idname = "export_scene.track_network"
    bl_label = "Export Track Network"

    filename_ext = ".json"
    filepath: file_path_property()  # type: ignore[valid-type]
    filter_glob: StringProperty(default="*.json", options={"HIDDEN"})  # type: ignore[valid-type]

    def execute(self, context: Any) -> "set[OperatorReturnItems]":
        from ...exporter.tracks import export_network

        if not self.properties.filepath:
            self.report({"ERROR"}, "Choose a file to write")
            return {"CANCELLED"}
        path = Path(bpy.path.abspath(bpy.path.ensure_ext(self.properties.filepath, ".json")))
        try:
            network = export_network(context.scene, path)
        except (BrushworkError, OSError) as error:
            self.report({"ERROR"}, explain(error))
            return {"CANCELLED"}
        counts = f"{len(network.tracks)} tracks and {len(network.junctions)} junctions"
        self.report({"INFO"}, f"Exported {counts}")
        if bare := [name for name, track in network.tracks.items() if not track.width.any()]:
            self.report(
                {"WARNING"},
                f"A game cannot click these without a track width: {', '.join(bare[:10])}",
            )
        return {"FINISHED"}

"""The operators that act at a point on a curve, and those for track widths and collider meshes."""

import math
from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import BoolProperty, FloatProperty, IntProperty, StringProperty
from bpy.types import Context

from ....core.problems import BrushworkError
from ...curves.properties import COLLIDER, CURVE_TYPES, TRACK_WIDTH
from .readouts import length_text
from .settings import picker_settings, text_key

if TYPE_CHECKING:
    from bpy.stub_internal.rna_enums import OperatorReturnItems

    from ...curves.hits import CurveHit, CurveInstance


def _curve_names(_: object, context: Context, text: str) -> list[str]:
    objects = context.scene.objects if context.scene else ()
    return [each.name for each in objects if each.type in CURVE_TYPES]


class TrackOperator:
    """A base for the operators that clicks call, which act at a point on a curve."""

    bl_options: Any = {"REGISTER", "UNDO"}
    modes: tuple[str, ...] = ("OBJECT",)

    curve: StringProperty(name="Curve", description="The curve's object", search=_curve_names)  # type: ignore[valid-type]
    spline: IntProperty(name="Spline", description="Counted from 0", min=0)  # type: ignore[valid-type]
    along: FloatProperty(  # type: ignore[valid-type]
        name="Along",
        description="From the spline's start",
        subtype="DISTANCE",
        step=10,
        precision=3,
    )
    # Which instance of the curve was clicked: its `ObjectInstance.key`, as text.
    instance: StringProperty(options={"HIDDEN", "SKIP_SAVE"})  # type: ignore[valid-type]

    @classmethod
    def poll(cls: Any, context: Context) -> bool:
        cls.poll_message_set("This works in Object Mode")
        return context.mode in cls.modes

    def act(self, context: Context, instance: "CurveInstance", hit: "CurveHit") -> str | None:
        """Act at the hit and return any warning, or raise `BrushworkError` and change nothing."""
        raise NotImplementedError

    def execute(self: Any, context: Context) -> "set[OperatorReturnItems]":
        from ...curves.hits import PAST_END

        settings = picker_settings(context)
        assert context.scene
        try:
            instance = self._instance(context)
            if not math.isfinite(self.along):
                raise BrushworkError("The distance along the curve is not a number")
            hit = instance.at(self.along, self.spline)
            settings.message = self.act(context, instance, hit) or ""
        except BrushworkError as error:
            settings.message = str(error)
            self.report({"ERROR"}, settings.message)
            return {"CANCELLED"}
        if not hit.cyclic and abs(hit.along - self.along) > PAST_END * hit.length:
            end = length_text(context.scene, hit.along)
            self.report({"WARNING"}, f"{hit.object.name} ends at {end}, so that was used")
        if settings.message:
            self.report({"WARNING"}, settings.message)
        if self.options.is_repeat:
            settings.remember(context.scene, hit)
        return {"FINISHED"}

    def _instance(self, context: Context) -> "CurveInstance":
        from ...curves.watcher import current_curves

        curves = current_curves(context)
        clicked = curves.instance(text_key(self.instance))
        if clicked and clicked.curve.name == self.curve:
            return clicked
        curve = bpy.data.objects.get(self.curve)
        if curve is None:
            raise BrushworkError(f"There is no object named {self.curve!r}")
        if shown := curves.instances_of(curve):
            return shown[0]
        assert context.scene
        if curve.type not in CURVE_TYPES or self.curve not in context.scene.objects:
            raise BrushworkError(f"{self.curve} is not a curve in this scene")
        return curves.hidden_instance(curve)


class PlacementProperties:
    offset: FloatProperty(name="Offset", description="To the left of the track", subtype="DISTANCE")  # type: ignore[valid-type]
    height: FloatProperty(name="Height", description="Above the track", subtype="DISTANCE")  # type: ignore[valid-type]
    reverse: BoolProperty(name="Reverse", description="Face the spline's start")  # type: ignore[valid-type]


class OBJECT_OT_place_on_curve(PlacementProperties, TrackOperator, bpy.types.Operator):
    """Put the active object on a curve, facing along it"""

    bl_idname = "object.place_on_curve"
    bl_label = "Place on Curve"

    upright: BoolProperty(name="Upright", description="Ignore the gradient and the bank")  # type: ignore[valid-type]
    spacing: FloatProperty(  # type: ignore[valid-type]
        name="Spacing",
        description="Add linked copies this far apart, up to the spline's end. 0 adds none",
        subtype="DISTANCE",
        min=0,
    )

    def act(self, context: Context, instance: "CurveInstance", hit: "CurveHit") -> str | None:
        from ...curves.placement import (
            TrackPlacement,
            distances_of_copies,
            movable,
            place,
            place_copies,
        )

        placement = TrackPlacement(self.offset, self.height, self.upright, self.reverse)
        distances = distances_of_copies(hit, self.spacing)
        target = movable(context.active_object, hit)
        warning = place(target, hit, placement)
        if distances:
            place_copies(target, instance, hit.spline, distances, placement)
        return warning


class OBJECT_OT_ride_curve(PlacementProperties, TrackOperator, bpy.types.Operator):
    """Have the active object ride along a curve from this frame on, by a constraint and keys"""

    bl_idname = "object.ride_curve"
    bl_label = "Ride from Here"

    speed: FloatProperty(name="Speed", unit="VELOCITY", default=10, min=0.001)  # type: ignore[valid-type]

    def act(self, context: Context, instance: "CurveInstance", hit: "CurveHit") -> None:
        from ...curves.placement import TrackPlacement
        from ...curves.rides import ride

        placement = TrackPlacement(self.offset, self.height, reverse=self.reverse)
        ride(context, instance, hit, self.speed, placement)


class OBJECT_OT_insert_curve_point(TrackOperator, bpy.types.Operator):
    """Add a control point to a curve. A Bezier or poly spline keeps its shape"""

    bl_idname = "object.insert_curve_point"
    bl_label = "Insert Point"
    modes = ("OBJECT", "EDIT_CURVE")

    def act(self, context: Context, instance: "CurveInstance", hit: "CurveHit") -> None:
        from ...curves.spline_edits import insert_point

        insert_point(instance, hit)


class OBJECT_OT_split_curve(TrackOperator, bpy.types.Operator):
    """Cut a spline in two, or open a closed one, keeping its shape"""

    bl_idname = "object.split_curve"
    bl_label = "Split Curve"

    def act(self, context: Context, instance: "CurveInstance", hit: "CurveHit") -> str | None:
        from ...curves.spline_edits import split_spline

        return split_spline(instance, hit)


class VIEW3D_OT_cursor_to_curve(TrackOperator, bpy.types.Operator):
    """Put the 3D cursor on a curve, along its tangent"""

    bl_idname = "view3d.cursor_to_curve"
    bl_label = "Cursor to Curve"
    modes = ("OBJECT", "EDIT_CURVE")

    def act(self, context: Context, instance: "CurveInstance", hit: "CurveHit") -> None:
        from ...curves.placement import track_frame

        assert context.scene
        context.scene.cursor.matrix = track_frame(hit)


class OBJECT_OT_add_track_width(bpy.types.Operator):
    """Give the active curve a track width, so that it is picked as a ribbon"""

    bl_idname = "object.add_track_width"
    bl_label = "Add Track Width"
    bl_options = {"REGISTER", "UNDO"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        curve = context.active_object
        return curve is not None and curve.type in CURVE_TYPES and curve.is_editable

    def execute(self, context: Context) -> "set[OperatorReturnItems]":
        curve: Any = context.active_object
        curve[TRACK_WIDTH] = 1.0
        curve.id_properties_ui(TRACK_WIDTH).update(
            min=0.0, subtype="DISTANCE", description="The full width of the track, in local units"
        )
        curve.update_tag()
        return {"FINISHED"}


class OBJECT_OT_create_collider_mesh(bpy.types.Operator):
    """Make or update a mesh of each selected curve's collider, for a game engine"""

    bl_idname = "object.create_collider_mesh"
    bl_label = "Create Collider Mesh"
    bl_options = {"REGISTER", "UNDO"}

    thickness: FloatProperty(  # type: ignore[valid-type]
        name="Thickness",
        description="Make the mesh a closed solid of this thickness. 0 leaves it as it is",
        subtype="DISTANCE",
        min=0,
    )

    @classmethod
    def poll(cls, context: Context) -> bool:
        cls.poll_message_set("Select a curve in Object Mode")
        return context.mode == "OBJECT" and any(
            each.type in CURVE_TYPES or each.is_instancer or each.modifiers or each.get(COLLIDER)
            for each in context.selected_objects
        )

    def execute(self, context: Context) -> "set[OperatorReturnItems]":
        from ...curves.collider_meshes import ColliderMeshes, made_from, source_of
        from ...curves.watcher import current_curves

        assert context.scene
        assert context.collection
        assert context.view_layer
        selected = set(context.selected_objects)
        meshes = ColliderMeshes(context.scene, context.collection)
        # Selecting a collider counts as selecting its curve.
        sources = [made_from(each)[0] for each in selected if each.get(COLLIDER)]
        chosen = [
            each
            for each in current_curves(context).instances
            if each.selectable in selected or source_of(each) in sources
        ]
        made = [(each, meshes.make(each, self.thickness)) for each in chosen]
        if bare := ", ".join(sorted({each.curve.name for each, mesh in made if mesh is None})):
            self.report({"WARNING"}, f"No collider for {bare}: add a track width, bevel or fill")
        elif not made:
            self.report({"WARNING"}, "The selection contains no curves")
        if kept := ", ".join(meshes.kept):
            self.report({"WARNING"}, f"Meshes that may have been edited were kept as: {kept}")
        for each, collider in made:
            if collider and collider.visible_get():
                each.selectable.select_set(False)
                collider.select_set(True)
                context.view_layer.objects.active = collider
        return {"FINISHED"} if any(collider for _, collider in made) else {"CANCELLED"}

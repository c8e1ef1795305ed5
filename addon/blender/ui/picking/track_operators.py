"""The operators that act at a point on a curve, and those for track widths and collider meshes."""

import math
from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import BoolProperty, FloatProperty, IntProperty, StringProperty
from bpy.types import Context, Object

from ....core.problems import BrushworkError
from ...curves.properties import COLLIDER, CURVE_TYPES, FOLLOWS, set_track_width
from ...railway.handlers import tie_branches
from .readouts import length_text
from .settings import picker_settings, text_key

if TYPE_CHECKING:
    from bpy.stub_internal.rna_enums import OperatorReturnItems

    from ...curves.hits import CurveInstance
    from ...curves.scene import Pick, SceneCurves


def curve_names(_: object, context: Context, text: str) -> list[str]:
    objects = context.scene.objects if context.scene else ()
    return [each.name for each in objects if each.type in CURVE_TYPES]


class TrackOperator:
    """A base for the operators that clicks call, which act at a point on a curve."""

    bl_options: Any = {"REGISTER", "UNDO"}
    modes: tuple[str, ...] = ("OBJECT",)

    curve: StringProperty(name="Curve", description="The curve's object", search=curve_names)  # type: ignore[valid-type]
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

    def act(self, context: Context, curves: "SceneCurves", pick: "Pick") -> str | None:
        """Act at the hit and return any warning, or raise `BrushworkError` and change nothing."""
        raise NotImplementedError

    def execute(self: Any, context: Context) -> "set[OperatorReturnItems]":
        from ....core.curves.world_curves import PAST_END
        from ...curves.scene import Pick
        from ...curves.watcher import current_curves

        settings = picker_settings(context)
        assert context.scene
        try:
            curves = current_curves(context)
            instance = find_instance(curves, self.curve, self.instance)
            if not math.isfinite(self.along):
                raise BrushworkError("The distance along the curve is not a number")
            hit = instance.at(self.along, self.spline)
            settings.message = self.act(context, curves, Pick(instance, hit)) or ""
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


def find_instance(curves: "SceneCurves", name: str, key: str = "") -> "CurveInstance":
    """Return the curve of that name. `key` chooses one of its instances."""
    clicked = curves.instance(text_key(key))
    if clicked and clicked.curve.name == name:
        return clicked
    curve = bpy.data.objects.get(name)
    if curve is None:
        raise BrushworkError(f"There is no object named {name!r}")
    if shown := curves.instances_of(curve):
        return shown[0]
    assert bpy.context.scene
    if curve.type not in CURVE_TYPES or name not in bpy.context.scene.objects:
        raise BrushworkError(f"{name} is not a curve in this scene")
    return curves.hidden_instance(curve)


def select_only(context: Context, target: Object) -> None:
    assert context.view_layer
    for other in context.selected_objects:
        other.select_set(False)
    if target.name in context.view_layer.objects:
        target.select_set(True)
        context.view_layer.objects.active = target


class OffsetProperties:
    offset: FloatProperty(name="Offset", description="To the left of the track", subtype="DISTANCE")  # type: ignore[valid-type]
    height: FloatProperty(name="Height", description="Above the track", subtype="DISTANCE")  # type: ignore[valid-type]


class PlacementProperties(OffsetProperties):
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
    until: FloatProperty(  # type: ignore[valid-type]
        name="Until",
        description="The distance along the spline at which the row ends. 0 is the spline's end",
        subtype="DISTANCE",
        min=0,
    )
    count: IntProperty(  # type: ignore[valid-type]
        name="Count", description="The most objects in the row. 0 is as many as fit", min=0
    )
    on_ground: BoolProperty(name="On Ground", description="Drop to the ground")  # type: ignore[valid-type]
    instances: BoolProperty(  # type: ignore[valid-type]
        name="Instance Long Rows",
        description="Make a row of more than 250 copies as instances, which keeps Blender quick",
        default=True,
    )

    def act(self, context: Context, curves: "SceneCurves", pick: "Pick") -> str | None:
        from ...railway.placement import TrackPlacement
        from ...railway.rows import RowOptions, place_row

        placement = TrackPlacement(
            self.offset, self.height, self.upright, self.reverse, self.on_ground
        )
        row = RowOptions(self.spacing, self.count, self.until, self.instances)
        return place_row(context.active_object, *pick, placement, row)


class OBJECT_OT_detach_from_track(bpy.types.Operator):
    """Leave the selected objects and their rows as plain objects, which no longer follow a track"""

    bl_idname = "object.detach_from_track"
    bl_label = "Detach from Track"
    bl_options = {"REGISTER", "UNDO"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        cls.poll_message_set("Select an object that follows a track, in Object Mode")
        return context.mode == "OBJECT" and any(
            each.get(FOLLOWS) for each in chosen_objects(context)
        )

    def execute(self, context: Context) -> "set[OperatorReturnItems]":
        from ...railway.following import detach

        self.report({"INFO"}, f"Detached {detach(chosen_objects(context)):,} objects")
        return {"FINISHED"}


def chosen_objects(context: Context) -> list[Object]:
    """Return the selected objects, or else the active one."""
    return [*context.selected_objects] or [*filter(None, [context.active_object])]


class OBJECT_OT_insert_curve_point(TrackOperator, bpy.types.Operator):
    """Add a control point to a curve. A Bezier or poly spline keeps its shape"""

    bl_idname = "object.insert_curve_point"
    bl_label = "Insert Point"
    modes = ("OBJECT", "EDIT_CURVE")

    def act(self, context: Context, curves: "SceneCurves", pick: "Pick") -> None:
        from ...curves.spline_edits import insert_point

        insert_point(*pick)


class OBJECT_OT_split_curve(TrackOperator, bpy.types.Operator):
    """Cut a spline in two, or open a closed one, keeping its shape"""

    bl_idname = "object.split_curve"
    bl_label = "Split Curve"

    def act(self, context: Context, curves: "SceneCurves", pick: "Pick") -> str | None:
        from ...curves.spline_edits import split_spline

        return split_spline(*pick)


class VIEW3D_OT_cursor_to_curve(TrackOperator, bpy.types.Operator):
    """Put the 3D cursor on a curve, along its tangent"""

    bl_idname = "view3d.cursor_to_curve"
    bl_label = "Cursor to Curve"
    modes = ("OBJECT", "EDIT_CURVE")

    def act(self, context: Context, curves: "SceneCurves", pick: "Pick") -> None:
        from ...railway.placement import track_frame

        assert context.scene
        context.scene.cursor.matrix = track_frame(pick.hit)


class OBJECT_OT_add_track_width(bpy.types.Operator):
    """Give the active curve a track width that covers its rails, to pick it as a ribbon"""

    bl_idname = "object.add_track_width"
    bl_label = "Add Track Width"
    bl_options = {"REGISTER", "UNDO"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        curve = context.active_object
        return curve is not None and curve.type in CURVE_TYPES and curve.is_editable

    def execute(self, context: Context) -> "set[OperatorReturnItems]":
        from ...curves.watcher import current_curves

        curve: Any = context.active_object
        curves = current_curves(context)
        drawn = next(map(curves.drawn_width, curves.instances_of(curve)), 0.0)
        set_track_width(curve, math.ceil(round(drawn * 1000, 1)) / 1000 or 1.0)
        tie_branches()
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
        from ...curves.watcher import current_curves
        from ...railway.collider_meshes import ColliderMeshes, made_from, source_of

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

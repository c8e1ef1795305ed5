"""The operators that size a curve's collider and turn it into a mesh."""

from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import FloatProperty

from ...curves.properties import COLLIDER, CURVE_TYPES, TRACK_WIDTH

if TYPE_CHECKING:
    from bpy.stub_internal.rna_enums import OperatorReturnItems


class OBJECT_OT_add_track_width(bpy.types.Operator):
    """Have the active curve picked as a ribbon, whose width can then be set"""

    bl_idname = "object.add_track_width"
    bl_label = "Add Track Width"
    bl_options = {"REGISTER", "UNDO"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        curve = context.active_object
        return curve is not None and curve.type in CURVE_TYPES and curve.is_editable

    def execute(self, context: Any) -> "set[OperatorReturnItems]":
        curve = context.active_object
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
        description="Close the mesh, this far behind its surface. 0 leaves it as it is",
        subtype="DISTANCE",
        min=0,
    )

    @classmethod
    def poll(cls, context: Any) -> bool:
        cls.poll_message_set("Select a curve in Object Mode")
        return context.mode == "OBJECT" and any(
            each.type in CURVE_TYPES or each.is_instancer or each.modifiers or COLLIDER in each
            for each in context.selected_objects
        )

    def execute(self, context: Any) -> "set[OperatorReturnItems]":
        from ...curves.collider_meshes import ColliderMeshes, made_from, source_of
        from ...curves.watcher import current_curves

        selected = set(context.selected_objects)
        meshes = ColliderMeshes(context.scene, context.collection)
        # A selected collider stands for its curve.
        sources = [made_from(each)[0] for each in selected if COLLIDER in each]
        chosen = [
            each
            for each in current_curves(context).instances
            if each.selectable in selected or source_of(each) in sources
        ]
        made = [(each, meshes.make(each, self.thickness)) for each in chosen]
        if bare := ", ".join(sorted({each.curve.name for each, mesh in made if mesh is None})):
            self.report({"WARNING"}, f"No collider for {bare}: add a track width, bevel or fill")
        elif not made:
            self.report({"WARNING"}, "The selection shows no curves")
        if kept := ", ".join(meshes.kept):
            self.report(
                {"WARNING"}, f"What may have been edited by hand is kept as the mesh {kept}"
            )
        for each, collider in made:
            if collider and collider.visible_get():
                each.selectable.select_set(False)
                collider.select_set(True)
                context.view_layer.objects.active = collider
        return {"FINISHED"} if any(collider for _, collider in made) else {"CANCELLED"}

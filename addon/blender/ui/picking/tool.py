"""The curve picker in the toolbar."""

import bpy

from .actions import current_action
from .pick_curve import VIEW3D_OT_pick_curve
from .settings import TOOL, picker_settings

_KEYMAP = (
    (VIEW3D_OT_pick_curve.bl_idname, {"type": "MOUSEMOVE", "value": "ANY", "any": True}, None),
)


class PickCurveTool(bpy.types.WorkSpaceTool):
    bl_space_type = "VIEW_3D"
    bl_context_mode = "OBJECT"
    bl_idname = TOOL
    bl_label = VIEW3D_OT_pick_curve.bl_label
    bl_description = VIEW3D_OT_pick_curve.__doc__
    bl_icon = "ops.curve.pen"
    bl_keymap = _KEYMAP

    @staticmethod
    def draw_settings(context: bpy.types.Context, layout: bpy.types.UILayout, _: object) -> None:
        layout.prop(picker_settings(context), "action")
        current_action(context).draw_options(context, layout)


class PickCurveEditTool(PickCurveTool):
    bl_context_mode = "EDIT_CURVE"
    bl_keymap = _KEYMAP

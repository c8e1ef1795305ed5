"""The curve picker's panel in the sidebar."""

import json

from bpy.types import Context, Object, Panel, Scene, UILayout

from ...curves.properties import CURVE_TYPES, TRACK_WIDTH, track_width
from .actions import current_action
from .measurement import OBJECT_OT_route_to_curve
from .network_operators import EXPORT_SCENE_OT_track_network, OBJECT_OT_check_tracks
from .pick_curve import VIEW3D_OT_pick_curve
from .readouts import length_text
from .ride_operators import OBJECT_OT_ride_route
from .settings import MODES, CurvePickerSettings, picker_settings
from .track_operators import (
    OBJECT_OT_add_track_width,
    OBJECT_OT_create_collider_mesh,
    OBJECT_OT_detach_from_track,
)


class VIEW3D_PT_curve_picker(Panel):
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "Brushwork"
    bl_label = "Curve Picker"

    @classmethod
    def poll(cls, context: Context) -> bool:
        return context.mode in MODES

    def draw(self, context: Context) -> None:
        layout, settings = self.layout, picker_settings(context)
        assert layout
        assert context.scene
        layout.use_property_split, layout.use_property_decorate = True, False
        layout.operator(VIEW3D_OT_pick_curve.bl_idname, icon="EYEDROPPER")
        layout.prop(settings, "action")
        current_action(context).draw_options(context, layout.column())

        if settings.curve:
            _draw_last_hit(layout.box(), context.scene, settings)
        if settings.measured:
            _draw_rows(layout, {"Measured": length_text(context.scene, settings.measured)})
            layout.operator(OBJECT_OT_route_to_curve.bl_idname, icon="CURVE_PATH")
            layout.operator(OBJECT_OT_ride_route.bl_idname, icon="PLAY")

        curve = context.active_object
        if curve and curve.type in CURVE_TYPES:
            _draw_track_width(layout, curve)
        layout.operator(OBJECT_OT_create_collider_mesh.bl_idname, icon="MESH_DATA")
        layout.operator(OBJECT_OT_detach_from_track.bl_idname, icon="UNPINNED")


class VIEW3D_PT_track_network(Panel):
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "Brushwork"
    bl_label = "Track Network"
    bl_parent_id = "VIEW3D_PT_curve_picker"

    def draw(self, context: Context) -> None:
        layout = self.layout
        assert layout
        layout.use_property_split, layout.use_property_decorate = True, False
        layout.prop(picker_settings(context), "junction_tolerance")
        layout.operator(OBJECT_OT_check_tracks.bl_idname, icon="CHECKMARK")
        layout.operator(EXPORT_SCENE_OT_track_network.bl_idname, icon="EXPORT")


def _draw_last_hit(layout: UILayout, scene: Scene, hit: CurvePickerSettings) -> None:
    layout.label(text=hit.curve, icon="OUTLINER_OB_CURVE", translate=False)
    rows = {
        "Spline": str(hit.spline),
        "Segment": f"{hit.segment}, t = {hit.t:.4f}",
        "Along": length_text(scene, hit.along),
        "Length": length_text(scene, hit.length),
        "Offset": length_text(scene, hit.offset),
    }
    _draw_rows(layout, rows | json.loads(hit.readings or "{}"))


def _draw_rows(layout: UILayout, rows: dict[str, str]) -> None:
    column = layout.column(align=True)
    for name, text in rows.items():
        row = column.split(factor=0.4)
        row.label(text=name)
        row.label(text=text, translate=False)


def _draw_track_width(layout: UILayout, curve: Object) -> None:
    if curve.get(TRACK_WIDTH) is None:
        layout.operator(OBJECT_OT_add_track_width.bl_idname, icon="ADD")
        return
    layout.prop(curve, f'["{TRACK_WIDTH}"]', text="Track Width")
    if not track_width(curve):
        layout.label(text="Unused: not a number above 0", icon="ERROR")

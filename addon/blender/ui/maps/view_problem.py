"""The way from a problem in the panel to its place in the scene."""

from typing import Any

import bpy
from bpy.props import FloatProperty, FloatVectorProperty, StringProperty
from mathutils import Vector


class ViewMapProblem(bpy.types.Operator):
    """Move the view to this problem"""

    bl_idname = "view3d.brush_map_problem"
    bl_label = "View Problem"
    bl_options = {"INTERNAL"}

    message: StringProperty()  # type: ignore[valid-type]
    position: FloatVectorProperty()  # type: ignore[valid-type]
    distance: FloatProperty(default=8)  # type: ignore[valid-type]

    @classmethod
    def description(cls, context: Any, properties: Any) -> str:
        return f"{properties.message}\nClick to move the view there"

    @classmethod
    def poll(cls, context: Any) -> bool:
        return bool(context.area and context.area.type == "VIEW_3D")

    def execute(self, context: Any) -> Any:
        space = context.area.spaces.active
        for view in space.region_quadviews or [space.region_3d]:
            if view.view_perspective == "CAMERA":
                view.view_perspective = "PERSP"
            if any(Vector((*self.position, 1)).dot(plane) < 0 for plane in view.clip_planes[:4]):
                view.use_clip_planes = False
            view.view_location, view.view_distance = self.position, self.distance
        context.area.tag_redraw()
        return {"FINISHED"}

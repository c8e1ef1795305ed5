"""Operators that move the view: to the player start, above the map, or to a problem."""

from typing import Any

import bpy
from bpy.props import FloatProperty, FloatVectorProperty, StringProperty
from bpy.types import Context, Object
from mathutils import Vector

from ...stored import StoredMap, maps_in, read_tag


def player_camera(stored: StoredMap) -> Object | None:
    cameras = (each for each in stored.root.all_objects if each.type == "CAMERA")
    return next((each for each in cameras if read_tag(each)[0] == stored.token), None)


class _MapView:
    collection: StringProperty(description="The map's collection")  # type: ignore[valid-type]

    @classmethod
    def poll(cls, context: Context) -> bool:
        return bool(context.area and context.area.type == "VIEW_3D")

    def maps(self, context: Context) -> list[StoredMap]:
        return [each for each in maps_in(context.scene) if each.root.name == self.collection]


class ViewFromPlayer(_MapView, bpy.types.Operator):
    """Look from the player start, and make its camera the scene's active one"""

    bl_idname = "view3d.brush_map_player_view"
    bl_label = "Player View"
    bl_options = {"UNDO", "INTERNAL"}

    def execute(self, context: Any) -> Any:
        from .framing import extent_of, look_through, shown_objects

        maps = self.maps(context)
        if not (camera := maps and player_camera(maps[0])):
            self.report({"WARNING"}, f'"{self.collection}" has no camera at a player start')
            return {"CANCELLED"}
        context.scene.camera = camera
        extent = extent_of(shown_objects([maps[0].root], context))
        look_through(camera, extent, context.area, context)
        return {"FINISHED"}


class ViewFromAbove(_MapView, bpy.types.Operator):
    """Look down into the whole level, without its roof. Alt+B brings the roof back"""

    bl_idname = "view3d.brush_map_from_above"
    bl_label = "From Above"
    bl_options = {"INTERNAL"}

    def execute(self, context: Context) -> Any:
        from .framing import extent_of, look_from_above, roof_cut, shown_objects

        shown = shown_objects([each.root for each in self.maps(context)], context)
        extent = extent_of(shown)
        look_from_above(extent, roof_cut(shown, extent, context), context.area, context)
        return {"FINISHED"}


class ViewMapProblem(bpy.types.Operator):
    """Move the view to this problem"""

    bl_idname = "view3d.brush_map_problem"
    bl_label = "View Problem"
    bl_options = {"INTERNAL"}

    message: StringProperty()  # type: ignore[valid-type]
    position: FloatVectorProperty()  # type: ignore[valid-type]
    distance: FloatProperty(default=8)  # type: ignore[valid-type]

    @classmethod
    def description(cls, context: Context, properties: Any) -> str:
        return f"{properties.message}\nClick to move the view there"

    @classmethod
    def poll(cls, context: Context) -> bool:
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

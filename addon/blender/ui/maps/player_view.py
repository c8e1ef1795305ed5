"""Looks through a map's camera, which an import leaves idle in a scene that has one already."""

from typing import Any

import bpy
from bpy.props import StringProperty

from ...stored import maps_in, read_tag


class ViewFromPlayer(bpy.types.Operator):
    """Look from the player's start, and make that the camera which renders"""

    bl_idname = "view3d.brush_map_player_view"
    bl_label = "Player View"
    bl_options = {"UNDO", "INTERNAL"}

    collection: StringProperty(description="The map's collection")  # type: ignore[valid-type]

    @classmethod
    def poll(cls, context: Any) -> bool:
        return bool(context.area and context.area.type == "VIEW_3D")

    def execute(self, context: Any) -> Any:
        cameras = [
            camera
            for stored in maps_in(context.scene)
            if stored.root.name == self.collection
            for camera in stored.root.all_objects
            if camera.type == "CAMERA" and read_tag(camera)[0] == stored.token
        ]
        if not cameras:
            self.report({"WARNING"}, f'"{self.collection}" has no camera at a player\'s start')
            return {"CANCELLED"}
        space = context.area.spaces.active
        context.scene.camera = space.camera = cameras[0]
        space.region_3d.view_perspective = "CAMERA"
        return {"FINISHED"}

"""The Inspect Face tool, which traces a face in the viewport to its line in the map."""

from typing import TYPE_CHECKING, Any

import bpy
from bpy.types import Area, Context, Event

from ....core.problems import BrushworkError, printable
from ..regions import viewport_under

if TYPE_CHECKING:
    from ...reload.face_sources import FaceSource

# The last face that was clicked, for the panel to show. The list has at most one item.
clicked: "list[FaceSource]" = []


class InspectMapFace(bpy.types.Operator):
    """Click a face to see its entity, brush, texture and line. Hold Shift to click several"""

    bl_idname = "view3d.brush_map_face"
    bl_label = "Inspect Face"

    @classmethod
    def poll(cls, context: Context) -> bool:
        cls.poll_message_set("Faces are inspected in a 3D viewport, in Object Mode")
        return bool(context.area and context.area.type == "VIEW_3D" and context.mode == "OBJECT")

    def invoke(self, context: Any, event: Event) -> Any:
        context.window.cursor_modal_set("EYEDROPPER")
        context.workspace.status_text_set("Click a face of a map. Shift: click several. Esc: stop")
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Any, event: Event) -> Any:
        # Ignore clicks with Alt held, which some keymaps use to navigate the view.
        pressed = event.type if event.value == "PRESS" and not event.alt else None
        if pressed not in ("ESC", "RIGHTMOUSE", "LEFTMOUSE"):
            return {"PASS_THROUGH"}
        viewport = viewport_under(context, (event.mouse_x, event.mouse_y))
        if pressed != "LEFTMOUSE" or viewport is None or context.mode != "OBJECT":
            self.cancel(context)
            return {"CANCELLED"}
        self._inspect(context, *viewport, event)
        if event.shift:
            return {"RUNNING_MODAL"}
        self.cancel(context)
        return {"FINISHED"}

    def cancel(self, context: Any) -> None:
        if context.window:
            context.window.cursor_modal_restore()
            context.workspace.status_text_set(None)

    def _inspect(self, context: Context, area: Area, region: Any, event: Event) -> None:
        from bpy_extras.view3d_utils import region_2d_to_origin_3d, region_2d_to_vector_3d

        from ...reload.face_sources import source_along

        pixel = event.mouse_x - region.x, event.mouse_y - region.y
        origin = region_2d_to_origin_3d(region, region.data, pixel)
        direction = region_2d_to_vector_3d(region, region.data, pixel)
        # Start the ray inside the clipping region, so that it misses a roof that From Above hides.
        planes = region.data.clip_planes[:4] if region.data.use_clip_planes else ()
        for *normal, offset in planes:
            depth, rate = origin.dot(normal) + offset, direction.dot(normal)
            if depth < 0 < rate:
                origin = origin - direction * (depth / rate)
        try:
            face = source_along(context.evaluated_depsgraph_get(), origin, direction)
        except BrushworkError as error:
            self.report({"ERROR"}, f"This map cannot be inspected: {error}")
            return
        clicked[:] = [face] if face else []
        area.tag_redraw()
        if face is None:
            self.report({"WARNING"}, "There is no face of an imported map here")
            return
        piece = "a patch" if face.brush < 0 else f"brush {face.brush}"
        place = f"{face.file}:{face.line}: {face.entity}, {piece}"
        place = f"{face.file}: {face.entity}, face {face.line - 1}" if face.is_compiled else place
        self.report({"INFO"}, printable(f"{place}, {face.texture}"))

"""Map Grid, which sets Blender's grid and snapping to map units, and the selection's size."""

import math
from collections.abc import Sequence
from typing import Any

import bpy
from bpy.props import EnumProperty
from bpy.types import UILayout
from mathutils import Vector

from ...stored import StoredMap
from .base import MapTool

_STEPS = [2**power for power in range(9)]
USUAL_STEP = 16


class SetMapGrid(MapTool, bpy.types.Operator):
    """Set the grid to a number of map units, and make moves snap to it"""

    bl_idname = "view3d.brush_map_grid"
    bl_label = "Map Grid"
    bl_options = {"UNDO"}

    step: EnumProperty(  # type: ignore[valid-type]
        name="Step", items=[(str(each), str(each), "") for each in _STEPS], default=str(USUAL_STEP)
    )

    def run(self, context: Any, stored: StoredMap) -> None:
        set_grid(context, int(self.step) * stored.options.scale)


def set_grid(context: Any, size: float) -> None:
    # With a unit system, or with subdivisions, the step would change as the user zooms.
    context.scene.unit_settings.system = "NONE"
    tools = context.scene.tool_settings
    tools.use_snap, tools.snap_elements = True, {"INCREMENT"}
    areas = (area for screen in bpy.data.screens for area in screen.areas)
    for space in (each for area in areas for each in area.spaces if each.type == "VIEW_3D"):
        overlay = space.overlay  # type: ignore[attr-defined]
        overlay.grid_scale, overlay.grid_subdivisions = size, 1


def grid_step(context: Any, stored: StoredMap) -> int | None:
    """Return the viewport's grid step in map units, or None if it is no map's grid."""
    overlay = getattr(context.space_data, "overlay", None)
    if context.scene.unit_settings.system != "NONE" or not hasattr(overlay, "grid_scale"):
        return None
    step = overlay.grid_scale / stored.options.scale  # type: ignore[union-attr]
    return next((each for each in _STEPS if math.isclose(each, step, rel_tol=1e-4)), None)


def on_grid(context: Any, stored: StoredMap, point: Sequence[float]) -> list[int]:
    """Return the grid point that is nearest to a point. Both are in map units."""
    step = grid_step(context, stored) or USUAL_STEP
    return [round(each / step) * step for each in point]


def selection_size(context: Any) -> Vector | None:
    """Measure the selected vertices, or in Object Mode the selected meshes."""
    import bmesh

    points = []
    for each in (
        context.objects_in_mode if context.mode == "EDIT_MESH" else context.selected_objects
    ):
        if each.type == "MESH" and not each.data.is_editmode:
            points += [each.matrix_world @ Vector(corner) for corner in each.bound_box]
        elif each.type == "MESH" and each.data.total_vert_sel:
            vertices: Any = bmesh.from_edit_mesh(each.data).verts
            points += [each.matrix_world @ vertex.co for vertex in vertices if vertex.select]
    return Vector([max(axis) - min(axis) for axis in zip(*points, strict=True)]) if points else None


def draw_grid(layout: UILayout, context: Any, stored: StoredMap) -> None:
    step = grid_step(context, stored)
    text = f"Map Grid: {step}" if step else "Map Grid"
    layout.operator_menu_enum(SetMapGrid.bl_idname, "step", text=text, icon="SNAP_GRID")
    scale, active = stored.options.scale, context.active_object
    if size := selection_size(context):
        layout.label(text="Size: " + " x ".join(f"{round(each / scale, 2):g}" for each in size[:]))
    elif active and active.select_get() and context.mode == "OBJECT":
        place = (round(each / scale, 2) + 0.0 for each in active.matrix_world.translation)
        layout.label(text="Origin: " + "  ".join(f"{each:g}" for each in place))
    else:
        layout.label(text="Nothing is selected")

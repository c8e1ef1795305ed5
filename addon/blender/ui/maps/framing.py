"""Points the 3D viewports at a level."""

import math
from collections.abc import Sequence
from typing import Any

import bpy
import numpy as np
from mathutils import Vector

# Beyond this ratio of far to near clip distance, faces flicker through each other.
_DEPTH_RANGE = 1e5


def frame_collections(collections: Sequence[bpy.types.Collection], context: Any) -> None:
    """Show all that is visible in them, and let the view see that far."""
    context.view_layer.update()
    shown = [member for c in collections for member in c.all_objects if member.visible_get()]
    meshes = [member for member in shown if member.type == "MESH"]
    # A sky's room is dozens of times the size of its level.
    meshes = [member for member in meshes if member.get("classname") != "_skybox"]
    corners = [(o.matrix_world @ Vector(at))[:] for o in meshes or shown for at in o.bound_box]
    if not corners:
        return
    low, high = np.min(corners, axis=0), np.max(corners, axis=0)
    radius = max(float(np.linalg.norm(high - low)) / 2, 1e-3)
    for area in (a for w in context.window_manager.windows for a in w.screen.areas):
        if area.type != "VIEW_3D":
            continue
        space = area.spaces.active
        # A viewport's lens is for a film 72 mm along its longer side.
        shorter = 36 * min(area.width, area.height) / max(area.width, area.height, 1)
        distance = radius / math.sin(math.atan(max(shorter, 1) / space.lens))
        space.clip_end = max(space.clip_end, 3 * (distance + radius))
        space.clip_start = max(min(space.clip_start, radius / 100), space.clip_end / _DEPTH_RANGE)
        for view in space.region_quadviews or [space.region_3d]:
            view.view_location, view.view_distance = (low + high) / 2, distance
            if view.view_perspective == "CAMERA":
                view.view_perspective = "PERSP"
        if space.shading.type == "SOLID" and space.shading.color_type == "MATERIAL":
            space.shading.color_type = "TEXTURE"
        area.tag_redraw()

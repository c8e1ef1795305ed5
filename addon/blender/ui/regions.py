"""Tells whether the pointer is over a viewport's scene, or over its controls."""

from typing import Any

import bpy

# Blender does not say where its navigation gizmo is. These are its measures at an interface
# scale of 1: the margin round the axes, and the column of buttons beneath them.
AXES_MARGIN = 15
BUTTONS_WIDTH, BUTTONS_HEIGHT = 40, 140


def is_over(part: bpy.types.Area | bpy.types.Region, pixel: tuple[int, int]) -> bool:
    return 0 <= pixel[0] - part.x < part.width and 0 <= pixel[1] - part.y < part.height


def viewport_under(
    context: Any, pixel: tuple[int, int]
) -> tuple[bpy.types.Area, bpy.types.Region] | None:
    """The 3D viewport and its region that show the scene at a pixel of the window."""
    for area in context.screen.areas:
        # Toolbars and headers lie on top of the main region.
        regions = [region for region in area.regions if is_over(region, pixel)]
        if area.type == "VIEW_3D" and [region.type for region in regions] == ["WINDOW"]:
            is_free = not _is_over_navigation(context, area, regions[0], pixel)
            return (area, regions[0]) if is_free else None
    return None


def _is_over_navigation(
    context: Any, area: Any, region: bpy.types.Region, pixel: tuple[int, int]
) -> bool:
    space, view = area.spaces.active, context.preferences.view
    if not (space.show_gizmo and space.show_gizmo_navigate):
        return False
    # The gizmo is in the top right corner of what the sidebar and the headers leave free.
    right, top = region.x + region.width, region.y + region.height
    for other in area.regions:
        if other.type == "UI" and other.alignment == "RIGHT" and other.width > 1:
            right = min(right, other.x)
        elif other.type.endswith("HEADER") and other.alignment == "TOP" and other.height > 1:
            top = min(top, other.y)
    scale = context.preferences.system.ui_scale
    inwards, down = (right - pixel[0]) / scale, (top - pixel[1]) / scale
    axes = view.gizmo_size_navigate_v3d + AXES_MARGIN
    on_axes = view.mini_axis_type == "GIZMO" and max(inwards, down) < axes
    on_buttons = view.show_navigate_ui and inwards < BUTTONS_WIDTH and down < axes + BUTTONS_HEIGHT
    return bool(on_axes or on_buttons)

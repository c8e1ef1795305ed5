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
    context: Any, pixel: tuple[int, int], is_uncovered: bool = False
) -> tuple[bpy.types.Area, bpy.types.Region] | None:
    """The 3D viewport and its region that show the scene at a pixel of the window.

    Toolbars and headers lie on top of that region. Only Blender knows where they leave it
    `is_uncovered`, as below the sidebar's last panel.
    """
    for area in context.screen.areas:
        regions = [region for region in area.regions if is_over(region, pixel)]
        main = next((region for region in regions if region.type == "WINDOW"), None)
        if area.type == "VIEW_3D" and main and (is_uncovered or len(regions) == 1):
            is_free = len(regions) > 1 or not _is_over_navigation(context, area, main, pixel)
            return (area, main) if is_free else None
    return None


def free_rectangle(area: Any, region: bpy.types.Region) -> tuple[int, int, int, int]:
    """The left, bottom, right and top of what toolbars and headers leave, in the window."""
    left, bottom = region.x, region.y
    right, top = left + region.width, bottom + region.height
    for other in (each for each in area.regions if min(each.width, each.height) > 1):
        if other.alignment == "LEFT":
            left = max(left, other.x + other.width)
        elif other.alignment == "RIGHT":
            right = min(right, other.x)
        elif other.alignment == "BOTTOM":
            bottom = max(bottom, other.y + other.height)
        elif other.alignment == "TOP":
            top = min(top, other.y)
    return left, bottom, right, top


def _is_over_navigation(
    context: Any, area: Any, region: bpy.types.Region, pixel: tuple[int, int]
) -> bool:
    space, view = area.spaces.active, context.preferences.view
    if not (space.show_gizmo and space.show_gizmo_navigate):
        return False
    _, _, right, top = free_rectangle(area, region)
    scale = context.preferences.system.ui_scale
    inwards, down = (right - pixel[0]) / scale, (top - pixel[1]) / scale
    axes = view.gizmo_size_navigate_v3d + AXES_MARGIN
    on_axes = view.mini_axis_type == "GIZMO" and max(inwards, down) < axes
    on_buttons = view.show_navigate_ui and inwards < BUTTONS_WIDTH and down < axes + BUTTONS_HEIGHT
    return bool(on_axes or on_buttons)

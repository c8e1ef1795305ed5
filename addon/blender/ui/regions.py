"""Tells whether the pointer is over a viewport's scene, or over its controls."""

from bpy.types import Area, Context, Region, SpaceView3D

# Blender does not say where its navigation gizmo is. These are its sizes in pixels at an interface
# scale of 1: the margin round the axes, and the column of buttons beneath them.
AXES_MARGIN = 15
BUTTONS_WIDTH, BUTTONS_HEIGHT = 40, 140


def is_over(part: Area | Region, pixel: tuple[int, int]) -> bool:
    return 0 <= pixel[0] - part.x < part.width and 0 <= pixel[1] - part.y < part.height


def viewport_under(
    context: Context, pixel: tuple[int, int], is_uncovered: bool = False
) -> tuple[Area, Region] | None:
    """Return the 3D viewport and region that show the scene at a pixel of the window, or None.

    Toolbars and headers lie on top of that region, and normally count as hiding it. But they may be
    transparent at the pixel, as below the sidebar's last panel. Only Blender's event routing can
    tell, so pass `is_uncovered=True` if the event is known to have reached the scene.
    """
    for area in context.screen.areas if context.screen else ():
        regions = [region for region in area.regions if is_over(region, pixel)]
        main = next((region for region in regions if region.type == "WINDOW"), None)
        if area.type == "VIEW_3D" and main and (is_uncovered or len(regions) == 1):
            is_free = len(regions) > 1 or not _is_over_navigation(context, area, main, pixel)
            return (area, main) if is_free else None
    return None


def free_rectangle(area: Area, region: Region) -> tuple[int, int, int, int]:
    """Return the part of a region not under toolbars or headers.

    The result is (left, bottom, right, top), in window pixels.
    """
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
    context: Context, area: Area, region: Region, pixel: tuple[int, int]
) -> bool:
    space = area.spaces.active
    assert isinstance(space, SpaceView3D)
    assert context.preferences
    view = context.preferences.view
    if not (space.show_gizmo and space.show_gizmo_navigate):
        return False
    _, _, right, top = free_rectangle(area, region)
    scale = context.preferences.system.ui_scale
    inwards, down = (right - pixel[0]) / scale, (top - pixel[1]) / scale
    axes = view.gizmo_size_navigate_v3d + AXES_MARGIN
    on_axes = view.mini_axis_type == "GIZMO" and max(inwards, down) < axes
    on_buttons = view.show_navigate_ui and inwards < BUTTONS_WIDTH and down < axes + BUTTONS_HEIGHT
    return bool(on_axes or on_buttons)

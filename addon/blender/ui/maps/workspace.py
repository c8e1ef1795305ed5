"""Folds the Outliner and opens the sidebar, once they have been drawn with a new map in them."""

from contextlib import suppress
from typing import Any

import bpy

from ....core.level.entities.layers import MAX_NESTING
from ...stored import maps_in

# The scene's collection, and each map's.
_OPEN_LEVELS = 2


def arrange_editors(context: Any) -> None:
    """For the scene's first map only. After that, the editors are as the user wants them."""
    if bpy.app.background or not context.screen or len(maps_in(context.scene)) > 1:
        return
    viewports = (area for area in context.screen.areas if area.type == "VIEW_3D")
    if largest := max(viewports, key=lambda area: area.width * area.height, default=None):
        largest.spaces.active.show_region_ui = True
    # Timers run before the redraw of their turn, so the first call only waits for one.
    bpy.app.timers.register(lambda: bpy.app.timers.register(_arrange, first_interval=0.01))


def _arrange() -> None:
    context: Any = bpy.context
    for window in context.window_manager.windows:
        for area in window.screen.areas:
            regions = {region.type: region for region in area.regions}
            if area.type == "OUTLINER" and area.spaces.active.display_mode == "VIEW_LAYER":
                with context.temp_override(window=window, area=area, region=regions["WINDOW"]):
                    for is_open in [False] * (MAX_NESTING + 8) + [True] * _OPEN_LEVELS:
                        bpy.ops.outliner.show_one_level(open=is_open)
            elif area.type == "VIEW_3D" and area.spaces.active.show_region_ui:
                # It has no tabs while it is too small to be drawn.
                with suppress(AttributeError, TypeError):
                    regions["UI"].active_panel_category = "Brushwork"
            area.tag_redraw()

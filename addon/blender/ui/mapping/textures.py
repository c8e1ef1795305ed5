"""The texture browser: a page of the game's textures, with thumbnails that are made on demand."""

import time
from typing import TYPE_CHECKING, Any

import bpy
import bpy.utils.previews
from bpy.props import StringProperty
from bpy.types import Context, UILayout

from ...stored import TEXTURE_NAME, StoredMap
from ..maps.panel import draw_text, text_width
from ..maps.texture_paths import LocateTextures
from .base import MappingPanel, MapTool, redraw_viewports, selected_meshes, settings_of, shown_map

if TYPE_CHECKING:
    from ....core.mapping.catalogue import Catalogue

_ROWS = 6
_TILE_UNITS = 3.6  # A thumbnail's side, in units of a button's height, which is 20 pixels.
_THUMBNAIL_PIXELS = 128
_SECONDS_PER_STEP = 0.03  # How long thumbnails are made for before Blender may redraw.


class _Browser:
    """Reads one catalogue's names and thumbnails from a timer, so that drawing never waits."""

    def __init__(self, catalogue: "Catalogue") -> None:
        self.catalogue = catalogue
        self.names: list[str] | None = None
        self.previews: Any = bpy.utils.previews.new()
        self.wanted: list[str] = []

    def step(self) -> bool:
        """Do a little of the work. Returns whether more is left."""
        self.names = self.catalogue.textures
        until = time.monotonic() + _SECONDS_PER_STEP
        while self.wanted and time.monotonic() < until:
            self._make_thumbnail(self.wanted.pop(0))
        return bool(self.wanted)

    def _make_thumbnail(self, name: str) -> None:
        from ....core.materials.pixels import thumbnail
        from ...tools import decode

        preview, texture = self.previews.new(name), self.catalogue.search.texture(name)
        image = texture.image or next(iter(texture.sky_box), None)
        if image and (pixels := decode(image)) is not None:
            preview.image_size = _THUMBNAIL_PIXELS, _THUMBNAIL_PIXELS
            preview.image_pixels_float.foreach_set(thumbnail(pixels, _THUMBNAIL_PIXELS).ravel())


_browsers: list[_Browser] = []  # It has at most one item.


def _browser_for(catalogue: "Catalogue") -> _Browser:
    if not (_browsers and _browsers[0].catalogue is catalogue):
        close_browser()
        _browsers.append(_Browser(catalogue))
    return _browsers[0]


def close_browser() -> None:
    if bpy.app.timers.is_registered(_work):
        bpy.app.timers.unregister(_work)
    while _browsers:
        bpy.utils.previews.remove(_browsers.pop().previews)


def _work() -> float | None:
    has_more = _browsers[0].step()
    redraw_viewports()
    return 0.01 if has_more else None


class PutTexture(MapTool, bpy.types.Operator):
    """Put this texture on the selected faces, and use it for new brushes"""

    bl_idname = "mesh.put_map_texture"
    bl_label = "Put Texture"
    bl_options = {"UNDO"}

    texture: StringProperty(name="Texture", options={"SKIP_SAVE"})  # type: ignore[valid-type]

    @classmethod
    def description(cls, context: Context, properties: Any) -> str:
        from ...mapping.active_map import catalogue_of

        if not (properties.texture and (stored := shown_map(context))):
            return ""
        width, height = catalogue_of(stored).search.texture(properties.texture).size
        return f"{properties.texture}, {width} x {height}\n{cls.__doc__}"

    def run(self, context: Any, stored: StoredMap) -> None:
        from ...mapping.texturing import put_texture

        settings_of(context).texture = self.texture
        if context.mode == "EDIT_MESH" or any(e.type == "MESH" for e in context.selected_objects):
            put_texture(selected_meshes(context, stored), stored, self.texture)


class RefreshTextures(bpy.types.Operator):
    """Look for the game's textures and entity definitions again"""

    bl_idname = "view3d.brush_map_refresh_textures"
    bl_label = "Refresh"
    bl_options = {"INTERNAL"}

    def execute(self, context: Context) -> Any:
        from ...mapping.active_map import forget_catalogues

        forget_catalogues()
        return {"FINISHED"}


def listed_textures(names: list[str], stored: StoredMap, settings: Any) -> list[str]:
    if settings.in_use:
        meshes = (each for each in stored.root.all_objects if each.type == "MESH")
        materials = {slot.material for each in meshes for slot in each.material_slots}
        names = sorted({str(e.get(TEXTURE_NAME, "")).lower() for e in materials if e} - {""})
    words = settings.search.lower().split()
    return [name for name in names if all(word in name for word in words)] if words else names


class VIEW3D_PT_brush_textures(MappingPanel, bpy.types.Panel):
    bl_category = "Textures"
    bl_label = "Textures"

    def draw(self, context: Any) -> None:
        from ...mapping.active_map import catalogue_of

        layout: Any = self.layout
        stored, settings = shown_map(context), settings_of(context)
        assert stored
        browser = _browser_for(catalogue_of(stored))
        row = layout.row(align=True)
        row.prop(settings, "search", text="", icon="VIEWZOOM")
        row.prop(settings, "in_use", text="", icon="FILTER")
        row.operator(RefreshTextures.bl_idname, text="", icon="FILE_REFRESH")
        if browser.names is None:
            layout.label(text="Looking for textures")
        elif names := listed_textures(browser.names, stored, settings):
            _draw_page(layout, context, names, browser)
        elif browser.names:
            layout.label(text="No texture matches")
        else:
            draw_text(layout, "The game's textures were not found", text_width(context), "ERROR")
            locate = layout.operator(LocateTextures.bl_idname, text="Choose Its Folder")
            locate.collection = stored.root.name
        if (browser.names is None or browser.wanted) and not bpy.app.timers.is_registered(_work):
            bpy.app.timers.register(_work, first_interval=0.01)


def _draw_page(layout: Any, context: Any, names: list[str], browser: _Browser) -> None:
    settings = settings_of(context)
    units = context.region.width / context.preferences.system.ui_scale / 20
    columns = max(int((units - 2) / _TILE_UNITS), 1)
    size = _ROWS * columns
    pages = -(-len(names) // size)
    if settings.page > pages:
        settings.page = pages
    if pages > 1:
        layout.prop(settings, "page", text=f"{len(names):,} textures, {pages} pages")
    shown = names[(settings.page - 1) * size :][:size]
    browser.wanted = [name for name in shown if name not in browser.previews]
    grid = layout.grid_flow(row_major=True, columns=columns, even_columns=True, align=True)
    for name in shown:
        preview = browser.previews.get(name)
        icon = preview.icon_id if preview and preview.image_size[0] else 0
        _draw_tile(grid.column(align=True), name, icon, is_current=name == settings.texture)
    for _ in range(-len(shown) % columns):
        grid.label()


def _draw_tile(column: UILayout, name: str, icon: int, *, is_current: bool) -> None:
    # A button cannot have a large picture. So the button's row claims no height, and the picture
    # and the name are drawn over the button.
    behind = column.row()
    behind.ui_units_y, behind.scale_y = 0.01, _TILE_UNITS + 0.8
    behind.operator(PutTexture.bl_idname, text=" ", depress=is_current).texture = name
    column.template_icon(icon_value=icon, scale=_TILE_UNITS)
    caption = column.row()
    caption.scale_y = 0.8
    caption.label(text=name.rpartition("/")[2], translate=False)

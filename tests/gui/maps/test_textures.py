"""Locating textures, and layered materials in the viewport, in a real window."""

from pathlib import Path

import bpy

from support.archives import tga, write
from support.maps import box, save, world

RED, GREEN, BLUE = (255, 0, 0, 255), (0, 255, 0, 255), (0, 0, 255, 255)


def lost_textures(folder):
    """A map, and a folder of its textures that no search would find."""
    bpy.context.preferences.view.filebrowser_display_type = "SCREEN"
    write(folder, {"art/tech/panel.tga": tga(colour=RED)})
    return save(folder, world(box(texture="panel"), wad="tech.wad")), folder / "art"


def test_locating_a_folder_reloads_the_map_in_one_undo_step(window, tmp_path):
    path, art = lost_textures(Path(tmp_path))
    with window.in_viewport():
        bpy.ops.import_scene.brush_map("EXEC_DEFAULT", True, filepath=str(path))
    yield from window.show_sidebar("Brushwork")
    yield from window.screenshot("textures_missing")
    with window.in_viewport():
        bpy.ops.import_scene.brush_map_locate("INVOKE_DEFAULT", True, collection=path.stem)
    yield from window.browse_to(art)
    yield from window.screenshot("textures_locate")
    yield from window.press("RET")
    yield from window.wait_until(lambda: "panel.tga" in bpy.data.images)
    assert bpy.data.collections[path.stem].brushwork.texture_paths == str(art)
    yield from window.screenshot("textures_found")
    yield from window.press("Z", ctrl=True)
    assert bpy.data.collections[path.stem].brushwork.texture_paths == ""
    assert "panel.tga" not in bpy.data.images


def test_the_import_dialog_adds_the_folder_that_it_shows(window, tmp_path):
    path, art = lost_textures(Path(tmp_path))
    with window.in_viewport():
        bpy.ops.import_scene.brush_map("INVOKE_DEFAULT", True)
    area = yield from window.browse_to(art)
    with bpy.context.temp_override(window=window.window, area=area):
        bpy.ops.import_scene.brush_map_add_shown_folder()
    area.spaces.active.params.filename = path.name
    yield from window.browse_to(path.parent)
    yield from window.screenshot("textures_in_dialog")
    yield from window.press("RET")
    yield from window.wait_until(lambda: "panel.tga" in bpy.data.images)


def test_eevee_layers_the_stages_and_plays_them(window, tmp_path):
    folder = Path(tmp_path)
    stages = "{ animMap 1 x/red x/green } { map x/blue blendFunc add }"
    colours = {"red": RED, "green": GREEN, "blue": BLUE}
    write(folder, {f"textures/x/{name}.tga": tga(colour=rgba) for name, rgba in colours.items()})
    write(folder, {"scripts/x.shader": f"textures/x/it {{ surfaceparm nolightmap {stages} }}"})
    with window.in_viewport():
        bpy.ops.import_scene.brush_map(
            filepath=str(save(folder, world(box(texture="x/it")))), game="QUAKE3"
        )
    bpy.context.scene.view_settings.view_transform = "Standard"
    window.space.shading.type, window.space.overlay.show_overlays = "MATERIAL", False
    middle = bpy.data.objects["worldspawn"].location.copy()
    yield from window.look((middle.x, middle.y - 8, middle.z), middle)

    def shows(*channels):
        return tuple(value > 128 for value in window.colour_at(window.pixel_of(middle))) == channels

    yield from window.wait_until(lambda: shows(True, False, True))
    bpy.context.scene.frame_set(25)
    yield from window.wait_until(lambda: shows(False, True, True))

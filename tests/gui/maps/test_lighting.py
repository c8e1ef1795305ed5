"""Baking light, and both kinds of light in the viewport, in a real window."""

from pathlib import Path

import bpy
import pytest

from support.archives import indices, plain_palette, wad, write
from support.maps import box, entity, room, save, world
from support.scenes import data_counts


def test_escape_cancels_a_bake(window, tmp_path):
    lights = [entity("light", origin=f"{8 + x} 512 512", delay=3, light=40) for x in range(2000)]
    path, before = save(Path(tmp_path), world(*room(2048)), *lights), data_counts()
    with window.in_viewport():
        bpy.ops.import_scene.brush_map("INVOKE_DEFAULT", filepath=str(path), lighting="LIGHTMAP")
    yield from window.settle()
    yield from window.press("RET")
    for _ in range(5):
        yield from window.settle()
    yield from window.screenshot("baking_progress")
    assert window.window.modal_operators
    yield from window.press("ESC")
    assert not window.window.modal_operators
    assert data_counts() == before


@pytest.mark.parametrize(("lighting", "shading"), [("LIGHTMAP", "MATERIAL"), ("LAMPS", "RENDERED")])
def test_a_surface_light_lights_the_floor_in_eevee(window, tmp_path, lighting, shading):
    folder, textures = Path(tmp_path), {"stone": indices(1), "glow": indices(1)}
    grey = wad(textures, palette=plain_palette((200, 200, 200)), version=3)
    write(folder, {"a.wad": grey, "lights.rad": b"glow 255 0 0 2000"})
    brushes = box((-512, -512, -8), (512, 512, 0)), box((-32, -32, 96), (32, 32, 104), "glow")
    with window.in_viewport():
        path = save(folder, world(*brushes, wad="a.wad"))
        bpy.ops.import_scene.brush_map(filepath=str(path), game="HALF_LIFE", lighting=lighting)
    bpy.context.scene.view_settings.view_transform = "Standard"
    window.space.shading.type, window.space.overlay.show_overlays = shading, False
    yield from window.look((0, -6, 2))

    def is_red():
        red, green, _ = window.colour_at(window.pixel_of((0, 0, 0)))
        return red > 128 > 2 * green

    yield from window.wait_until(is_red)

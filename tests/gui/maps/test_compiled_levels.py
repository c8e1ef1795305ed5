"""From a game's archive to a compiled level in the viewport, in a real window."""

from pathlib import Path

import bpy

from support import compiled
from support.archives import GREYS, pak, write
from support.compiled import compiled_files


def test_a_level_is_chosen_from_an_archive_and_its_light_blinks_in_eevee(window, tmp_path):
    levels = compiled_files("bsp29") | compiled_files("unlit") | {"gfx/palette.lmp": GREYS[::-1]}
    write(Path(tmp_path), {"id1/pak0.pak": pak(levels)})
    yield from window.move(window.pixel_of((0, 0, 0)))
    with window.in_viewport():
        bpy.ops.import_scene.brush_map("INVOKE_DEFAULT", True, filepath=f"{tmp_path}/id1/pak0.pak")
    yield from window.settle()
    yield from window.press("RET")
    yield from window.screenshot("archive_levels")
    yield from window.press("ONE")
    yield from window.wait_until(lambda: "bsp29" in bpy.data.collections)
    yield from window.settle()
    assert window.space.shading.type == "MATERIAL"

    scene, spot = bpy.context.scene, [each / 32 for each in (*compiled.BLINKER[:2], 0)]
    scene.render.fps, scene.view_settings.view_transform = 10, "Standard"
    yield from window.show_sidebar("Brushwork")
    yield from window.look((spot[0], spot[1] - 2, 3), spot)
    window.space.overlay.show_overlays = False

    def brightness():
        return max(window.colour_at(window.pixel_of(spot)))

    # The floor is nearly white, and the compiler gives it 62 of the 128 that leave it so.
    yield from window.wait_until(lambda: 95 < brightness() < 130)
    yield from window.screenshot("compiled_level")
    scene.frame_set(2)
    yield from window.wait_until(lambda: brightness() < 20)

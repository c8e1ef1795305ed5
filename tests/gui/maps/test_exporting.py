"""Exporting a level for Godot, in a real window."""

from pathlib import Path

import bpy

from support import SAMPLES
from support.glb import Glb, span
from support.scenes import data_counts


def test_a_level_is_exported_with_an_edit_that_is_still_open(window, tmp_path):
    bpy.context.preferences.view.filebrowser_display_type = "SCREEN"
    with window.in_viewport():
        bpy.ops.import_scene.brush_map("EXEC_DEFAULT", True, filepath=str(SAMPLES / "station.map"))
    yield from window.show_sidebar("Brushwork")
    yield from window.screenshot("export_button")
    door, before = bpy.data.objects["exit"], data_counts()
    bpy.context.view_layer.objects.active = door
    with window.in_viewport():
        bpy.ops.object.mode_set(mode="EDIT")
        bpy.ops.mesh.select_all(action="SELECT")
        bpy.ops.transform.translate(value=(0, 0, 1))
        bpy.ops.export_scene.brush_level("INVOKE_DEFAULT", True)
    yield from window.browse_to(Path(tmp_path))
    yield from window.screenshot("export_dialog")
    yield from window.press("RET")
    yield from window.wait_until((Path(tmp_path) / "station.glb").exists)
    yield from window.screenshot("export_done")
    glb = Glb(Path(tmp_path) / "station.glb")
    assert span(glb["exit"].shapes) == [516, 160, 32, 524, 224, 128]
    assert "occlusionTexture" in glb.materials["sky_day"]
    assert (data_counts(), window.window.scene.name) == (before, "Scene")

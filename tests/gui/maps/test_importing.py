"""Importing as a user does, in a real window."""

import time
from pathlib import Path

import bpy
from mathutils import Vector

from support import SAMPLES
from support.scenes import data_counts


def drop(window, path):
    """What Blender does with a file that is dropped into the viewport; then confirm the options."""
    with window.in_viewport():
        bpy.ops.import_scene.brush_map(
            "INVOKE_DEFAULT",
            True,
            directory=f"{path.parent}/",
            files=[{"name": path.name}],
            filepath=str(path),
        )
    yield from window.screenshot("import_options")
    yield from window.press("RET")
    deadline = time.monotonic() + 120
    while window.window.modal_operators or not bpy.data.objects:
        assert time.monotonic() < deadline
        yield
    yield from window.settle()


def assert_level_is_in_view(window):
    region = window.regions[-1]
    for each in bpy.context.visible_objects:
        for corner in each.bound_box if each.type == "MESH" else ():
            clip = region.data.perspective_matrix @ each.matrix_world @ Vector((*corner, 1))
            assert max(map(abs, clip.xyz)) < clip.w


def test_a_dropped_map_is_framed_and_is_one_undo_step(window):
    with window.in_viewport():
        bpy.ops.ed.undo_push(message="Before")
    before = data_counts()
    yield from drop(window, SAMPLES / "station.map")
    assert_level_is_in_view(window)
    yield from window.screenshot("import_station")
    yield from window.press("Z", ctrl=True)
    assert data_counts() == before, data_counts()
    yield from window.press("Z", ctrl=True, shift=True)
    assert "worldspawn" in bpy.data.objects


def test_player_view_takes_over_from_the_scenes_camera(window):
    with window.in_viewport():
        bpy.ops.object.camera_add()
        bpy.context.scene.camera = own = bpy.context.object
        for name in ("quake", "station"):
            bpy.ops.import_scene.brush_map(filepath=str(SAMPLES / f"{name}.map"))
        assert bpy.context.scene.camera == own
        assert bpy.ops.view3d.brush_map_player_view(collection="station") == {"FINISHED"}
    yield from window.show_sidebar("Brushwork")
    camera = bpy.data.collections["station"].objects["Player View.001"]
    assert bpy.context.scene.camera == camera
    eye = window.regions[-1].data.view_matrix.inverted().translation
    assert (eye - camera.location).length < 1e-3
    yield from window.screenshot("player_view")

    bpy.data.objects.remove(camera)
    with window.in_viewport():
        assert bpy.ops.view3d.brush_map_player_view(collection="station") == {"CANCELLED"}


def test_the_menu_has_the_importer(window):
    # Blender's search lists what is in its menus.
    yield from window.press("F3")
    yield from window.type("Import Quake/id Tech Map")
    yield from window.screenshot("import_menu")
    yield from window.press("RET")
    yield from window.settle()
    areas = [area for each in bpy.context.window_manager.windows for area in each.screen.areas]
    (browser,) = [area.spaces.active for area in areas if area.type == "FILE_BROWSER"]
    assert browser.active_operator.bl_idname == "IMPORT_SCENE_OT_brush_map"
    yield from window.screenshot("import_browser")


def test_a_large_real_level(window, corpus):
    yield from drop(window, Path(corpus, "librequake/lq1/maps/src/e2/e2m4.map"))
    assert len(bpy.data.objects) > 1636
    assert_level_is_in_view(window)
    yield from window.screenshot("import_e2m4")

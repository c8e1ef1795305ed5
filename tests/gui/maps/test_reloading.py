"""Reload on save, the face click and Esc, in a real window."""

import time
from pathlib import Path

import bpy

from brushwork.blender.ui.maps.inspect_face import clicked
from support.reloading import door, hall, identities, import_map


def wait(seconds, until=lambda: False):
    end = time.monotonic() + seconds
    while time.monotonic() < end and not until():
        yield


def test_a_save_is_reloaded_once_the_user_is_free_and_undone_in_one_step(window, tmp_path):
    def gate():
        return bpy.data.objects["gate"]

    with window.in_viewport():
        import_map(hall(Path(tmp_path))).brushwork.reload_on_save = True
        bpy.context.view_layer.objects.active = gate()
        gate().select_set(True)
        bpy.ops.ed.undo_push()
    yield from window.press("TAB")
    hall(Path(tmp_path), gate=door(256))
    yield from wait(1.5)
    assert (gate().mode, gate().location.x) == ("EDIT", 4.25)
    with window.in_viewport():
        bpy.ops.object.mode_set("EXEC_DEFAULT", True, mode="OBJECT")
        bpy.ops.view3d.brush_map_face("INVOKE_DEFAULT")
    yield from wait(1.5)
    assert gate().location.x == 4.25
    yield from window.press("ESC")
    yield from wait(30, lambda: gate().location.x == 8.25)
    assert gate().location.x == 8.25
    yield from window.press("Z", ctrl=True)
    yield from wait(1.5)
    assert (gate().mode, gate().location.x) == ("OBJECT", 4.25)


def test_a_click_names_a_face_and_a_problem_moves_the_view(window, tmp_path):
    import_map(hall(Path(tmp_path), far='{\n"classname" "light"\n"origin" "64 0 0,5"\n}\n'))
    yield from window.show_sidebar("Brushwork")
    yield from window.look((4.25, -6, 9), (4.25, 1, 2))
    with window.in_viewport():
        bpy.ops.view3d.brush_map_face("INVOKE_DEFAULT")
    yield from window.click(window.pixel_of((4.25, 1, 2)))
    yield from window.screenshot("maps_panel")
    assert clicked[0][:6] == ("level.map", 21, 'func_door "gate"', 12, 1, "wood")
    with window.in_viewport():
        bpy.ops.view3d.brush_map_problem(position=(2, 0, 0))
    assert window.space.region_3d.view_location[:] == (2, 0, 0)


def test_escape_cancels_an_import_that_has_begun_to_make_objects(window, tmp_path):
    lamps = '{\n"classname" "light"\n"origin" "0 0 0"\n}\n' * 20_000
    hall(Path(tmp_path), lamps=lamps)
    before = identities()
    with window.in_viewport():
        bpy.ops.import_scene.brush_map("INVOKE_DEFAULT", filepath=f"{tmp_path}/level.map")
    yield from window.settle()
    yield from window.press("RET")
    yield from wait(60, lambda: len(bpy.data.lights) > 0)
    yield from window.screenshot("import_progress")
    assert window.window.modal_operators
    yield from window.press("ESC")
    assert not window.window.modal_operators
    assert identities() == before


def test_a_save_waits_for_a_render(window, tmp_path):
    scene = bpy.context.scene
    import_map(hall(Path(tmp_path))).brushwork.reload_on_save = True
    scene.camera = bpy.data.objects.new("eye", bpy.data.cameras.new("eye"))
    scene.render.engine, scene.render.resolution_percentage = "CYCLES", 10
    scene.cycles.use_denoising = scene.cycles.use_adaptive_sampling = False
    scene.cycles.samples, scene.cycles.time_limit = 1_000_000, 4
    bpy.context.preferences.view.render_display_type = "NONE"
    with window.in_viewport():
        bpy.ops.render.render("INVOKE_DEFAULT")
    hall(Path(tmp_path), gate=door(256))
    yield from wait(2)
    assert bpy.app.is_job_running("RENDER")
    assert bpy.data.objects["gate"].location.x == 4.25
    yield from wait(30, lambda: bpy.data.objects["gate"].location.x == 8.25)
    assert bpy.data.objects["gate"].location.x == 8.25


def test_an_import_from_the_file_browser_is_one_undo_step(window, tmp_path):
    hall(Path(tmp_path))
    bpy.context.preferences.view.filebrowser_display_type = "SCREEN"
    with window.in_viewport():
        bpy.ops.ed.undo_push()
        bpy.ops.import_scene.brush_map("INVOKE_DEFAULT")
    yield from wait(1)
    browser = next(area for area in window.window.screen.areas if area.type == "FILE_BROWSER")
    chosen = browser.spaces.active.params
    chosen.directory, chosen.filename = tmp_path.encode(), "level.map"
    yield from window.settle()
    with bpy.context.temp_override(window=window.window, area=browser):
        bpy.ops.file.execute()
    yield from wait(30, lambda: "level" in bpy.data.collections)
    assert len(bpy.context.scene.objects) == 4
    yield from window.move(window.pixel_of((0, 0, 0)))
    yield from window.press("Z", ctrl=True)
    assert not bpy.data.objects

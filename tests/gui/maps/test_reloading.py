"""Reload on save, the face click and Esc, in a real window."""

import shutil
import time
from pathlib import Path

import bpy
import numpy as np
import pytest
from mathutils import Vector

from brushwork.blender.ui.maps.inspect_face import clicked
from support import SAMPLES
from support.maps import box, entity
from support.reloading import (
    conflicts,
    door,
    hall,
    identities,
    import_map,
    lamp,
    material_areas,
    named,
    reload,
    select_only,
    set_aside,
)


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


def test_each_conflict_is_settled_with_a_click_in_the_panel(window, tmp_path):
    root = import_map(hall(Path(tmp_path)))
    named("gate").data.vertices[0].co.z -= 1
    named("light").data.energy = 7
    hall(Path(tmp_path), gate=door(height=128), lamp=lamp(0, light="300"))
    reload()
    named("gate").name = "Front Door"
    yield from window.show_sidebar("Brushwork")
    yield from window.look((9, -9, 7), (2, 1, 1))
    yield from window.screenshot("maps_conflicts")
    # The first conflict's two buttons. Once it is settled, the second takes its place.
    keep, take = (843, 381), (956, 381)
    yield from window.click(take)
    yield from wait(30, lambda: len(conflicts(root)) == 1)
    assert (conflicts(root), set_aside()) == ([("light", "energy")], ["Front Door (mine)"])
    yield from window.settle()
    yield from window.click(keep)
    yield from wait(30, lambda: not conflicts(root))
    assert (conflicts(root), named("light").data.energy) == ([], 7)
    assert named("Front Door").dimensions.z == 4


def test_a_floor_that_is_painted_in_edit_mode_takes_a_new_pillar_on_save(window, tmp_path):
    for name in ("station.map", "station.wad"):
        shutil.copy(SAMPLES / name, tmp_path)
    path = Path(tmp_path, "station.map")
    root = import_map(path, surfaces="PLAYABLE")
    root.brushwork.reload_on_save = True
    eye = bpy.context.scene.camera.matrix_world
    ahead = eye @ Vector((0, -0.6, -4))
    yield from window.look(eye.translation, ahead)
    depsgraph = bpy.context.evaluated_depsgraph_get()
    platform = eye.to_3x3() @ Vector((-0.45, -0.3, -1))
    _, floor, _, _, level, _ = bpy.context.scene.ray_cast(depsgraph, eye.translation, platform)
    with window.in_viewport():
        select_only(level)
    level.data.materials.append(bpy.data.materials.new("mine"))
    level.data.materials[-1].diffuse_color = (0.9, 0.1, 0.1, 1)
    window.space.shading.color_type = "TEXTURE"
    yield from window.press("TAB")
    yield from window.press("THREE")
    yield from window.click(window.pixel_of(floor))
    level.active_material_index = len(level.data.materials) - 1
    with window.in_viewport():
        bpy.ops.object.material_slot_assign()
        bpy.ops.mesh.mark_seam()
    yield from window.press("TAB")
    painted = material_areas(level)["mine"]

    low = (floor * 32 - Vector((8, 8, 4)))[:]
    pillar = entity("func_detail", box(low, np.add(low, (16, 16, 64)), "pillar"))
    path.write_text(path.read_text() + pillar)
    yield from wait(30, lambda: "pillar" in bpy.data.materials)
    yield from wait(30, lambda: not window.window.modal_operators)
    yield from window.screenshot("maps_detail")
    # It was one of its side's faces, and the pillar has the union cut that side in other places.
    assert material_areas(level)["mine"] == pytest.approx(painted, rel=0.1)
    assert not conflicts(root)
    assert any(edge.use_seam for edge in level.data.edges)

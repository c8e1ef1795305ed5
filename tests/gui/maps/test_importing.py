"""Importing as a user does, in a real window."""

import time
from pathlib import Path

import bpy
from mathutils import Vector

from brushwork.blender.ui.maps import inspect_face
from support import SAMPLES
from support.maps import entity, room, save, world
from support.scenes import data_counts

PLAYER_VIEW, FROM_ABOVE = (850, 590), (960, 590)  # In the sidebar.


def drop(window, path, **options):
    """Do what Blender does when a file is dropped into the viewport, then confirm the options."""
    with window.in_viewport():
        bpy.ops.import_scene.brush_map(
            "INVOKE_DEFAULT",
            True,
            directory=f"{path.parent}/",
            files=[{"name": path.name}],
            filepath=str(path),
            **options,
        )
    yield from window.screenshot("import_options")
    yield from window.press("RET")
    deadline = time.monotonic() + 120
    while window.window.modal_operators or path.stem not in bpy.data.collections:
        assert time.monotonic() < deadline
        yield
    yield from window.settle()


def assert_level_is_in_view(window):
    region = window.regions[-1]
    for each in bpy.context.visible_objects:
        for corner in each.bound_box if each.type == "MESH" else ():
            clip = region.data.perspective_matrix @ each.matrix_world @ Vector((*corner, 1))
            assert max(map(abs, clip.xyz)) < clip.w


def new_file(window):
    bpy.ops.wm.read_homefile(use_factory_startup=True)
    yield from window.settle()
    yield from window.move(window.pixel_of((0, 0, 0)))
    with window.in_viewport():
        bpy.ops.ed.undo_push(message="Before")


def hidden():
    return sorted(each.name for each in bpy.data.objects if each.hide_render)


def eye(window):
    return window.regions[-1].data.view_matrix.inverted().translation


def test_a_new_file_shows_the_level_from_its_start_and_with_a_click_from_above(window):
    yield from new_file(window)
    before = data_counts()
    yield from drop(window, SAMPLES / "station.map")
    yield from window.screenshot("import_station")
    camera, view = bpy.context.scene.camera, window.regions[-1].data
    assert (camera.name, view.view_perspective) == ("Player View", "CAMERA")
    assert hidden() == ["Cube", "Light"]

    yield from window.click(FROM_ABOVE)
    yield from window.screenshot("import_from_above")
    assert_level_is_in_view(window)
    assert view.use_clip_planes
    assert camera.location.z < view.clip_planes[0][3] < bpy.data.objects["Roof"].location.z
    with window.in_viewport():
        bpy.ops.view3d.brush_map_face("INVOKE_DEFAULT")
    yield from window.click(window.pixel_of(bpy.data.objects["engine"].location))
    assert '"engine"' in inspect_face.clicked.pop().entity
    window.area.tag_redraw()
    yield from window.click(PLAYER_VIEW)
    assert (view.view_perspective, view.use_clip_planes) == ("CAMERA", False)

    for _ in ("Player View", "Import"):
        yield from window.press("Z", ctrl=True)
    assert (data_counts(), hidden(), bpy.context.scene.camera.name) == (before, [], "Camera")
    yield from window.press("Z", ctrl=True, shift=True)
    assert "worldspawn" in bpy.data.objects


def test_a_level_with_no_start_or_one_at_a_wall_is_seen_from_above(window, tmp_path):
    lamp, start = (
        entity("light", origin="99 99 99"),
        entity("info_player_start", origin="500 256 24"),
    )
    for extra, camera, sees_cube in ("", "Overview", True), (start, "Player View", False):
        yield from new_file(window)
        yield from drop(window, save(Path(tmp_path), world(*room(512)), lamp, extra))
        assert_level_is_in_view(window)
        assert 99 < 32 * window.regions[-1].data.clip_planes[0][3] < 512
        assert bpy.context.scene.camera.name == camera
        assert ("Cube" in hidden()) == sees_cube
    with window.in_viewport():
        bpy.ops.view3d.brush_map_problem(position=(0, 0, 16))
    assert not window.regions[-1].data.use_clip_planes


def test_the_users_camera_stays_until_player_view_takes_over(window):
    yield from new_file(window)
    (own := bpy.context.scene.camera).location.z += 1
    with window.in_viewport():
        bpy.ops.import_scene.brush_map(filepath=str(SAMPLES / "quake.map"))
    yield from drop(window, SAMPLES / "station.map")
    camera = bpy.data.collections["station"].objects["Player View.001"]
    assert (bpy.context.scene.camera, hidden()) == (own, [])
    assert (eye(window) - camera.location).length < 1e-3
    yield from window.look((9, 9, 9))
    with window.in_viewport():
        assert bpy.ops.view3d.brush_map_player_view(collection="station") == {"FINISHED"}
    yield from window.show_sidebar("Brushwork")
    assert bpy.context.scene.camera == camera
    assert (eye(window) - camera.location).length < 1e-3
    yield from window.screenshot("player_view")

    bpy.data.objects.remove(camera)
    with window.in_viewport():
        assert bpy.ops.view3d.brush_map_player_view(collection="station") == {"CANCELLED"}


def test_the_preset_for_looking_shows_the_baked_light(window, tmp_path):
    start = entity("info_player_start", origin="32 256 24")
    path = save(Path(tmp_path), world(*room(512)), start, entity("light", origin="99 99 99"))
    yield from drop(window, path, preset="LOOK")
    assert bpy.data.collections["level"].brushwork.lighting == "LIGHTMAP"
    assert window.space.shading.type == "MATERIAL"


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

"""Importing into Blender's startup scene, and the options' presets."""

import warnings

import bpy
import pytest

from brushwork.api import import_map
from brushwork.core.options import PRESETS
from support import SAMPLES, reloading

MAP = SAMPLES / "quake.map"


@pytest.fixture
def camera():
    bpy.ops.wm.read_homefile(use_factory_startup=True)
    return bpy.context.scene.camera


def test_the_levels_camera_takes_over_and_a_script_changes_no_object(camera):
    def state():
        own = bpy.data.collections["Collection"].objects
        return [(o.name, o.matrix_world.copy(), o.hide_render, o.visible_get()) for o in own]

    before = state()
    import_map(MAP)
    assert (bpy.context.scene.camera.name, state()) == ("Player View", before)
    bpy.context.scene.camera = camera
    reloading.reload()
    assert bpy.context.scene.camera == camera


@pytest.mark.parametrize("work", ["move", "lens", "key", "constraint", "save"])
def test_a_camera_that_the_user_has_set_up_stays(camera, tmp_path, work):
    {
        "move": lambda: setattr(camera.location, "x", 7),
        "lens": lambda: setattr(camera.data, "lens", 35),
        "key": lambda: camera.keyframe_insert("location"),
        "constraint": lambda: camera.constraints.new("TRACK_TO"),
        "save": lambda: bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend")),
    }[work]()
    import_map(MAP)
    assert bpy.context.scene.camera == camera


def test_invoking_needs_no_window(camera):
    assert bpy.ops.import_scene.brush_map("INVOKE_DEFAULT", filepath=str(MAP)) == {"FINISHED"}
    assert bpy.context.scene.camera.name == "Player View"


def test_a_preset_sets_its_options_and_is_shown_while_they_match():
    settings = reloading.import_map(MAP, preset="ENGINE").brushwork
    assert (settings.preset, settings.collision) == ("ENGINE", "CONVEX")
    settings.scale = 1
    for preset in PRESETS:
        settings.preset = preset
        assert (settings.preset, settings.scale) == (preset, 1)
    settings.surfaces = "BRUSHES"
    assert settings.preset == "CUSTOM"


def test_no_path_that_starts_at_the_blend_is_warned_about(tmp_path):
    reloading.hall(tmp_path)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always", RuntimeWarning)
        bpy.ops.import_scene.brush_map(directory="//", files=[{"name": "level.map"}])
        reloading.import_map("//level.map").brushwork.filepath = "//level.map"
        bpy.ops.import_scene.brush_map_locate(collection="level", filepath="//")
        bpy.ops.export_scene.brush_map(collection="level", filepath="//out.map")
        bpy.ops.export_scene.brush_level(filepath="//out.glb")
    assert [str(each.message) for each in said if each.category is RuntimeWarning] == []
    assert {"out.map", "out.glb"} < {file.name for file in tmp_path.iterdir()}

"""Plays the tutorial of docs/mapping.md in a real window.

`$BRUSHWORK_COMPILERS` may name a folder with ericw-tools. Otherwise stand-ins are used.
"""

import os
import shutil
from pathlib import Path

import bpy
import numpy as np

from brushwork.blender.ui.mapping import compiling, textures
from brushwork.core.formats.map.reader import read_map
from brushwork.core.level.pipeline import load_level
from brushwork.core.options import ImportOptions
from support import SAMPLES
from support.mapping import entities_of, program, select, stand_in_compilers
from support.reloading import contents, named

# The sixth thumbnail, in pixels from the window's lower left corner.
DOOR_TILE = (980, 430)


def state():
    return contents(), [len(each.modifiers) for each in bpy.data.objects]


def run(window, operator, **properties):
    """Run an operator as its button does, and check that it is one step of undo and redo."""
    yield from window.settle()
    before = state()
    with window.in_viewport():
        assert operator("EXEC_DEFAULT", True, **properties) == {"FINISHED"}
    yield from window.settle()
    after = state()
    assert after != before
    yield from window.move(window.pixel_of((0, 0, 0)))
    yield from window.press("Z", ctrl=True)
    assert state() == before
    yield from window.press("Z", ctrl=True, shift=True)
    assert state() == after


def search(window, operator, text):
    with window.in_viewport():
        operator("INVOKE_DEFAULT", True)
    yield from window.settle()
    yield from window.type(text)
    yield from window.press("RET")


def choose(window, *objects):
    with window.in_viewport():
        select(*objects)
        bpy.ops.ed.undo_push(message="Select")
    yield from window.settle()


def add_box(window, corner, size):
    yield from run(window, bpy.ops.mesh.add_map_brush, corner=corner, size=size)


def put_cursor(point):
    bpy.context.scene.cursor.location = np.divide(point, 32)


def test_two_rooms_with_a_door_are_built_compiled_and_played(window, tmp_path):
    folder = Path(tmp_path)
    (maps := folder / "quake/id1/maps").mkdir(parents=True)
    shutil.copy(SAMPLES / "station.wad", maps.parent)
    real = os.environ.get("BRUSHWORK_COMPILERS")
    os.environ["PATH"] = stand_in_compilers(folder / "bin", light="time.sleep(1)")
    os.environ["PATH"] = os.pathsep.join(filter(None, [real, os.environ["PATH"]]))
    program(
        folder / "bin", "ironwail", f"Path({str(folder / 'played')!r}).write_text(sys.argv[-1])"
    )

    bpy.context.preferences.view.filebrowser_display_type = "SCREEN"
    with window.in_viewport():
        bpy.ops.scene.new_brush_map("INVOKE_DEFAULT", True)
    area = yield from window.browse_to(maps)
    area.spaces.active.params.filename = "first.map"
    yield from window.screenshot("mapping_new_map")
    yield from window.press("RET")
    yield from window.screenshot("mapping_room")

    yield from add_box(window, (208, -144, -16), (288, 288, 192))
    yield from run(window, bpy.ops.mesh.put_map_texture, texture="stone")
    yield from run(window, bpy.ops.mesh.hollow_map_brush)
    yield from add_box(window, (176, -32, 0), (64, 64, 112))
    yield from run(window, bpy.ops.object.carve_with_brush)
    yield from window.look((-7, -13, 21), (7, -3, 0))

    yield from add_box(window, (200, -32, 0), (16, 64, 112))
    yield from window.show_sidebar("Textures")
    yield from window.wait_until(lambda: textures._browsers and textures._browsers[0].previews)
    yield from window.wait_until(lambda: not textures._browsers[0].wanted)
    yield from window.click(DOOR_TILE)
    assert bpy.context.view_layer.objects.active.active_material.name == "door"
    yield from run(window, bpy.ops.mesh.fit_map_texture)
    yield from window.screenshot("mapping_textures")
    yield from window.show_sidebar("Mapping")
    yield from search(window, bpy.ops.object.make_map_entity, "func_door")
    yield from run(window, bpy.ops.object.set_map_entity_key, key="angle", value="-1")
    yield from add_box(window, (64, -48, 0), (48, 96, 64))
    yield from search(window, bpy.ops.object.make_map_entity, "trigger_mul")
    yield from choose(window, named("trigger_multiple"), named("func_door"))
    yield from run(window, bpy.ops.object.link_map_entities)
    yield from window.look((-3, -4, 4), (5, 0, 1))
    yield from window.screenshot("mapping_link")

    put_cursor((400, 0, 0))
    yield from search(window, bpy.ops.object.add_map_entity, "monster_army")
    yield from run(window, bpy.ops.object.set_map_entity_key, key="angle", value="180")
    put_cursor((352, 0, 112))
    yield from run(window, bpy.ops.object.add_map_entity, classname="light")
    yield from run(window, bpy.ops.object.set_map_entity_key, key="_color", value="1 0.6 0.3")

    with window.in_viewport():
        result = bpy.ops.export_scene.brush_map_compile("INVOKE_DEFAULT", True, play=True)
    assert result == {"RUNNING_MODAL"}
    yield from window.screenshot("mapping_compiling")
    yield from window.wait_until(lambda: not compiling._jobs and (folder / "played").exists())
    with window.in_viewport():
        bpy.ops.view3d.brush_map_from_above(collection="first")
        assert window.space.region_3d.use_clip_planes
        bpy.ops.view3d.brush_map_compiled_light()
    assert window.space.region_3d.view_perspective == "CAMERA"
    window.space.overlay.show_overlays = False
    bpy.context.scene.view_settings.view_transform = "Standard"
    for _ in range(10):
        yield from window.settle()
    yield from window.screenshot("mapping_compiled")

    file = read_map(maps / "first.map")
    assert entities_of(file, "func_door") == [
        {"classname": "func_door", "angle": "-1", "targetname": "door1"}
    ]
    assert entities_of(file, "trigger_multiple") == [
        {"classname": "trigger_multiple", "target": "door1"}
    ]
    assert entities_of(file, "monster_army") == [
        {"classname": "monster_army", "origin": "400 0 24", "angle": "180"}
    ]
    assert not load_level(maps / "first.map", ImportOptions(surfaces="PLAYABLE")).leaks
    assert ((folder / "played").read_text(), (maps / "first.bsp").is_file()) == ("first", True)

"""A compile runs while the user works, and Esc stops it."""

import os
from pathlib import Path

import bpy

from brushwork.blender.ui.mapping import compiling
from support.mapping import new_map, stand_in_compilers


def start(window, folder):
    """Start a compile whose last step waits for the file `go`. Returns the path of the .bsp."""
    wait = f"while not Path({str(folder / 'go')!r}).exists(): time.sleep(0.05)"
    os.environ["PATH"] = stand_in_compilers(folder / "bin", light=wait)
    with window.in_viewport():
        path = new_map(folder)
        bpy.ops.ed.undo_push(message="New Map")
        assert bpy.ops.export_scene.brush_map_compile("INVOKE_DEFAULT", True) == {"RUNNING_MODAL"}
    return path.with_suffix(".bsp")


def test_escape_stops_a_compile(window, tmp_path):
    level = start(window, Path(tmp_path))
    yield from window.move(window.pixel_of((0, 0, 0)))
    yield from window.press("ESC")
    yield from window.wait_until(lambda: not compiling._jobs)
    assert not level.exists()


def test_a_compile_that_ends_is_no_undo_step(window, tmp_path):
    level = start(window, Path(tmp_path))
    with window.in_viewport():
        bpy.ops.mesh.add_map_brush("EXEC_DEFAULT", True)
    Path(tmp_path, "go").touch()
    yield from window.wait_until(lambda: not compiling._jobs)
    assert (level.exists(), "Box" in bpy.data.objects) == (True, True)
    yield from window.move(window.pixel_of((0, 0, 0)))
    yield from window.press("Z", ctrl=True)
    assert "Box" not in bpy.data.objects

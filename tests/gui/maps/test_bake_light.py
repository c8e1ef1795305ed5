"""Bake Light, in a real window."""

import shutil
from pathlib import Path

import bpy
import numpy as np

from support import SAMPLES
from support.reloading import import_map
from support.scenes import data_counts


def is_baking(window):
    return any(
        each.bl_idname == "OBJECT_OT_bake_map_light" for each in window.window.modal_operators
    )


def start_bake(window):
    with window.in_viewport():
        assert bpy.ops.object.bake_map_light("INVOKE_DEFAULT", True) == {"RUNNING_MODAL"}


def light_map():
    return np.array(bpy.data.objects["worldspawn"]["map_lightmap"].pixels[:])


def test_a_bake_can_be_cancelled_undone_and_reloaded(window, tmp_path):
    path = Path(shutil.copytree(SAMPLES, Path(tmp_path) / "maps")) / "station.map"
    bpy.data.batch_remove(list(bpy.data.objects))
    with window.in_viewport():
        root = import_map(path, surfaces="PLAYABLE")
        root.brushwork.bounce = "ON"
        bpy.ops.object.light_add(location=(2, 2, 3))
        bpy.context.object.data.energy, bpy.context.object.data.color = 9000, (1, 0.2, 0.1)
        bpy.ops.mesh.primitive_monkey_add(location=(4, 3, 1.5))
        bpy.context.object.data.materials.append(bpy.data.objects["exit"].active_material)
        bpy.ops.ed.undo_push(message="Add a lamp and a mesh")
    yield from window.show_sidebar("Brushwork")
    yield from window.look((-2, 0, 3), (4, 3, 2))
    before = data_counts()

    start_bake(window)
    yield from window.wait_until(lambda: len(bpy.data.scenes) > 1)
    yield from window.press("ESC")
    yield from window.wait_until(lambda: not is_baking(window))
    assert (data_counts(), len(bpy.data.scenes)) == (before, 1)

    start_bake(window)
    yield from window.screenshot("bake_progress")
    yield from window.wait_until(lambda: not is_baking(window))
    yield from window.screenshot("bake_done")
    baked = light_map()
    assert "Lightmap" in bpy.data.objects["Suzanne"].data.uv_layers

    yield from window.press("Z", ctrl=True)
    assert bpy.data.collections["station"].brushwork.lighting == "AUTO"
    assert "Lightmap" not in bpy.data.objects["Suzanne"].data.uv_layers
    yield from window.press("Z", ctrl=True, shift=True)
    assert np.array_equal(light_map(), baked)

    path.write_text(path.read_text().replace('"worldspawn"', '"worldspawn"\n"_range" "1"', 1))
    with window.in_viewport():
        bpy.ops.import_scene.brush_map_reload("INVOKE_DEFAULT", True)
    yield from window.wait_until(lambda: not window.window.modal_operators)
    assert light_map()[::4].mean() > 1.3 * baked[::4].mean()

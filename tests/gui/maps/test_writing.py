"""Writing a map back, in a real window."""

import shutil
from pathlib import Path

import bpy

from brushwork.core.formats.map.parser import parse_map
from brushwork.core.formats.map.reader import read_map
from support import SAMPLES
from support.reloading import door, hall, import_map, select_only


def write_back(window, path):
    with window.in_viewport():
        bpy.ops.export_scene.brush_map("INVOKE_DEFAULT", True)
    yield from window.browse_to(path.parent)
    yield from window.screenshot("write_dialog")
    yield from window.press("RET")


def test_a_rock_and_a_lamp_go_into_the_station(window, tmp_path):
    bpy.context.preferences.view.filebrowser_display_type = "SCREEN"
    path = Path(shutil.copytree(SAMPLES, Path(tmp_path) / "maps")) / "station.map"
    before = read_map(path)
    with window.in_viewport():
        root = import_map(path)
        view_layer = bpy.context.view_layer
        view_layer.active_layer_collection = view_layer.layer_collection.children[root.name]
        bpy.ops.object.light_add(location=(2, 2, 3))
        bpy.context.object.data.energy = 900
        bpy.ops.mesh.primitive_ico_sphere_add(subdivisions=1, location=(4, 3, 2))
        bpy.context.object.data.materials.append(bpy.data.objects["exit"].active_material)
    yield from window.show_sidebar("Brushwork")
    yield from window.look((-2, 0, 3), (4, 3, 2))
    yield from window.press("TAB")
    yield from write_back(window, path)
    yield from window.wait_until(path.with_suffix(".map.bak").exists)
    yield from window.screenshot("write_done")
    after = read_map(path)
    assert sorted(e.get("classname") for e in after.entities[len(before.entities) :]) == [
        "func_group",
        "light",
    ]
    assert after.data.startswith(before.data)
    assert len(bpy.data.objects["Icosphere"].data.polygons) == 20


def test_a_changed_file_is_reloaded_from_the_refusal_and_then_written(window, tmp_path):
    bpy.context.preferences.view.filebrowser_display_type = "SCREEN"
    path = hall(Path(tmp_path))
    with window.in_viewport():
        import_map(path)
    bpy.data.objects["gate"]["speed"] = "50"
    changed = hall(Path(tmp_path), gate=door(256)).read_bytes()
    yield from write_back(window, path)
    yield from window.screenshot("write_refused")
    assert path.read_bytes() == changed
    yield from window.press("R")
    yield from window.wait_until(lambda: bpy.data.objects["gate"].location.x == 8.25)
    yield from window.show_sidebar("Brushwork")
    yield from window.click((960, 590))  # Write Back.
    yield from window.wait_until(path.with_suffix(".map.bak").exists)
    assert path.read_bytes().replace(b'"speed" "50"\n', b"") == changed != path.read_bytes()


def test_a_cube_is_copied_as_a_brush(window):
    with window.in_viewport():
        bpy.ops.mesh.primitive_cube_add()
        select_only(bpy.context.object)
        bpy.ops.object.copy_as_brushes("INVOKE_DEFAULT", True)
    yield from window.screenshot("copied")
    assert len(parse_map(bpy.context.window_manager.clipboard.encode()).sides.brushes) == 6

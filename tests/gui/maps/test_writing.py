"""Writing a map back, in a real window."""

import shutil
from pathlib import Path

import bpy

from brushwork.blender.stored import StoredMap
from brushwork.core.formats.map.parser import parse_map
from brushwork.core.formats.map.reader import read_map
from support import SAMPLES
from support.brushes import boxes
from support.maps import box, world
from support.reloading import door, hall, import_map, select_only, span
from support.writing import export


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
    yield from window.click((960, 564))  # Write Back.
    yield from window.wait_until(path.with_suffix(".map.bak").exists)
    assert path.read_bytes().replace(b'"speed" "50"\n', b"") == changed != path.read_bytes()


def test_a_cube_is_copied_as_a_brush(window):
    with window.in_viewport():
        bpy.ops.mesh.primitive_cube_add()
        select_only(bpy.context.object)
        bpy.ops.object.copy_as_brushes("INVOKE_DEFAULT", True)
    yield from window.screenshot("copied")
    assert len(parse_map(bpy.context.window_manager.clipboard.encode()).sides.brushes) == 6


def test_edit_brushes_is_left_with_tab_and_undone_step_by_step(window, tmp_path):
    path = hall(Path(tmp_path), world=world(box(), box((0, 0, -16), (128, 128, 0))))

    def state():
        target = bpy.data.objects["worldspawn"]
        target.update_from_editmode()
        return target.mode, span(target)[5], len(target.data.polygons)

    with window.in_viewport():
        select_only(import_map(path).all_objects["worldspawn"])
        bpy.ops.ed.undo_push()
        start = state()
        bpy.context.tool_settings.mesh_select_mode = (False, False, True)
        bpy.ops.object.edit_brushes("EXEC_DEFAULT", True)
    yield from window.look((6, -5, 7), (1, 1, 1))
    yield from window.click(window.pixel_of((1, 1, 2)))
    for key in ("G", "Z"):
        yield from window.press(key)
    yield from window.type("1")
    yield from window.press("RET")
    assert state() == ("EDIT", 96, 12)
    yield from window.press("TAB")
    done = ("OBJECT", 96, start[2])
    assert state() == done

    states = []
    while state() != start and len(states) < 8:
        yield from window.press("Z", ctrl=True)
        states.append(state())
    assert set(states) == {("EDIT", 96, 12), ("EDIT", 64, 12), start}
    assert not StoredMap(bpy.data.collections["level"]).has_edited_text
    for _ in states:
        yield from window.press("Z", ctrl=True, shift=True)
    assert state() == done
    with window.in_viewport():
        assert [0, 0, 0, 64, 64, 96] in boxes(export(path))

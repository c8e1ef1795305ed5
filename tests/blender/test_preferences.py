import bpy
import pytest

from brushwork.blender.preferences import BrushworkPreferences, game_folders
from support.archives import tga, write
from support.maps import box


@pytest.fixture
def preferences():
    """Add the preferences entry that Blender makes for an installed add-on."""
    add_ons = bpy.context.preferences.addons
    add_on = add_ons.new()
    add_on.module = BrushworkPreferences.bl_idname
    yield add_on.preferences
    add_ons.remove(add_on)


def test_there_are_no_game_folders_under_pip():
    assert game_folders() == []


def test_folders_are_added_and_removed(preferences):
    for path in ("first", "second", ""):
        bpy.ops.preferences.brushwork_game_folder_add()
        preferences.game_folders[-1].path = path
    bpy.ops.preferences.brushwork_game_folder_remove(index=0)
    assert game_folders() == ["second"]


def test_import_finds_textures_in_a_game_folder(preferences, tmp_path):
    level = f'{{\n"classname" "worldspawn"\n{box()}}}'
    write(tmp_path, {"games/Quake/id1/textures/stone.tga": tga(), "work/a.map": level})
    preferences.game_folders.add().path = str(tmp_path / "games/Quake")
    bpy.ops.import_scene.brush_map(filepath=str(tmp_path / "work/a.map"))
    assert [image.name for image in bpy.data.images] == ["stone.tga"]


def test_import_reads_the_preferred_definitions(preferences, tmp_path):
    write(tmp_path, {"editor/a.fgd": "@PointClass size(64 64 64) = thing []"})
    write(tmp_path, {"work/a.map": '{ "classname" "thing" }'})
    preferences.definitions = str(tmp_path / "editor/a.fgd")
    bpy.ops.import_scene.brush_map(filepath=str(tmp_path / "work/a.map"))
    assert bpy.data.objects["thing"].empty_display_size == 1

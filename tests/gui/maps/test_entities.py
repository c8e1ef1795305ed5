"""Models, the entity panel and the user's assets, in a real window."""

from pathlib import Path

import bpy

from support import SAMPLES
from support.archives import pk3, write
from support.maps import box, entity, save, world
from support.reloading import door, named, select_only
from support.scenes import instanced_points


def import_map(window, path):
    with window.in_viewport():
        bpy.ops.import_scene.brush_map("EXEC_DEFAULT", True, filepath=str(path))
    yield from window.settle()


def test_the_sidebar_tells_of_the_entity_that_is_clicked(window, tmp_path):
    folder = Path(tmp_path)
    fgd = """@PointClass size(-8 -8 0, 8 8 28) model("churn.mdl") = item_churn : "Opens a door when
    it is taken" [ spawnflags(flags) = [ 1 : "Full" ] skin(choices) : "Paint" = [ 1 : "Red" ] ]"""
    write(folder, {"a.fgd": fgd, "churn.mdl": (SAMPLES / "churn.mdl").read_bytes()})
    things = [
        world(box((-99, -99, -8), (160, 99, 0), "__TB_empty")),
        door(texture="__TB_empty"),
        entity("item_churn", origin="0 0 0", spawnflags=257, skin=1, target="gate"),
        entity("info_teleport_destination", origin="64 0 8"),
        entity("monster_dog", origin="-64 32 24"),
    ]
    yield from import_map(window, save(folder, *things))
    window.space.shading.color_type = "TEXTURE"
    yield from window.look((-1, -8, 4), (2, 0, 0))
    yield from window.click(window.pixel_of((0, 0, 0.4)))
    assert bpy.context.view_layer.objects.active == named("item_churn")
    yield from window.show_sidebar("Brushwork")
    yield from window.screenshot("entity")
    with window.in_viewport():
        bpy.ops.object.brush_map_select_entity(name="gate")
    assert [each.name for each in bpy.context.view_layer.objects.selected] == ["gate"]
    yield from window.screenshot("entity_targeted")


def test_a_swapped_material_is_offered_for_its_texture_and_is_one_undo_step(window):
    yield from import_map(window, SAMPLES / "station.map")
    with window.in_viewport():
        select_only(named("exit"))
        named("exit").data.materials[0] = bpy.data.materials.new("Oak")
        bpy.ops.ed.undo_push(message="Swap")
    yield from window.show_sidebar("Brushwork")
    with window.in_viewport():
        bpy.ops.scene.brush_map_use_material("INVOKE_DEFAULT", True)
    yield from window.screenshot("assets_dialog")
    x, y = window.pixel_of((0, 0, 0))
    yield from window.move((x, y + 40))  # On a field, Return would start typing.
    yield from window.press("RET")
    yield from window.wait_until(lambda: "brushwork_assets" in bpy.context.scene)
    yield from window.screenshot("assets_chosen")
    (choice,) = bpy.context.scene["brushwork_assets"]["materials"].values()
    assert (choice["name"], choice["block"].name) == (b"door", "Oak")
    yield from window.press("Z", ctrl=True)
    assert "brushwork_assets" not in bpy.context.scene


def test_an_archive_of_several_maps_offers_them_in_a_menu(window, tmp_path):
    maps = {f"maps/{name}.map": world(box()) for name in ("one", "two")}
    write(Path(tmp_path), {"a.pk3": pk3(maps)})
    bpy.context.preferences.view.filebrowser_display_type = "SCREEN"
    with window.in_viewport():
        bpy.ops.import_scene.brush_map("INVOKE_DEFAULT", True, scale=1)
    area = yield from window.browse_to(Path(tmp_path))
    area.spaces.active.params.filename = "a.pk3"
    yield from window.press("RET")
    yield from window.screenshot("archive_menu")
    yield from window.press("TWO")
    yield from window.wait_until(lambda: "two" in bpy.data.collections)
    assert named("worldspawn").dimensions.x == 64


def test_a_rigged_gltf_model_leaves_the_window_as_it_was(window, tmp_path):
    folder, scene = Path(tmp_path), window.window.scene
    with window.in_viewport():
        bpy.ops.mesh.primitive_cube_add()
        cube = bpy.context.object
        bpy.ops.object.armature_add()
        cube.select_set(True)
        bpy.ops.object.parent_set(type="ARMATURE_AUTO")
        bpy.ops.export_scene.gltf(filepath=str(folder / "a.glb"))
    yield from import_map(window, save(folder, entity("prop", model="a.glb", scale=8)))
    assert (window.window.scene, len(bpy.data.scenes), len(scene.objects)) == (scene, 1, 3)
    assert round(instanced_points()["prop"].max(), 3) == 8

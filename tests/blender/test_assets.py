"""The user's own materials and collections, in the place of textures and models."""

import bpy
import pytest

from brushwork.blender.map_import import ImportRequest, import_in_steps
from brushwork.blender.reload.face_sources import texture_in_slot
from brushwork.core.options import ImportOptions
from support import models
from support.archives import write
from support.maps import box, entity, save, world
from support.reloading import (
    conflicts,
    door,
    hall,
    identities,
    import_map,
    named,
    reload,
    reopen,
    said,
    set_aside,
)
from support.scenes import data_counts


def wall(name, x, texture="stone"):
    return entity("func_wall", box((x, 0, 0), (x + 8, 8, 8), texture), targetname=name)


def health(name, x=0, **keys):
    return entity("item_health", targetname=name, origin=f"{x} 0 0", **keys)


def materials_of(*names):
    return [named(name).material_slots[0].material.name for name in names]


def shown_by(*names):
    return [getattr(named(name).instance_collection, "name", None) for name in names]


def new_collection(name):
    collection = bpy.data.collections.new(name)
    collection.objects.link(bpy.data.objects.new(f"in {name}", bpy.data.meshes.new("mesh")))
    return collection


def asset_file(path, materials=(), collections=()):
    blocks = {*map(bpy.data.materials.new, materials), *map(new_collection, collections)}
    bpy.data.libraries.write(str(path), blocks, fake_user=True)
    inner = [b for c in blocks for each in getattr(c, "objects", ()) for b in (each, each.data)]
    bpy.data.batch_remove([*blocks, *inner])
    return str(path)


def use_material(material, texture="stone"):
    assert bpy.ops.scene.brush_map_use_material(material=material, texture=texture) == {"FINISHED"}


def test_an_asset_files_namesakes_are_linked_now_and_on_every_reload(tmp_path):
    assets = asset_file(
        tmp_path / "art.blend", ["Stone", "trim", "idle"], ["Item_Health", "b_bh100"]
    )
    things = [world(box()), wall("a", 99, "base/trim"), health("h")]
    root = import_map(save(tmp_path, *things), assets=assets)
    assert (materials_of("worldspawn", "a"), shown_by("h")) == (["Stone", "trim"], ["Item_Health"])
    assert (all(each.library for each in bpy.data.materials), len(bpy.data.materials)) == (True, 2)
    assert said(root) == ""
    reopen(tmp_path)
    before = identities()
    reload()
    assert identities() == before
    save(tmp_path, *things, wall("b", 200), health("i", 500), health("j", 900, spawnflags=2))
    reload()
    assert (materials_of("b"), shown_by("i", "j")) == (["Stone"], ["Item_Health", "b_bh100"])
    assert (len(bpy.data.libraries), len(bpy.data.materials)) == (1, 2)


def test_a_collection_for_a_model_is_placed_as_that_would_be(tmp_path):
    assets = asset_file(tmp_path / "art.blend", collections=["tree", "misc_model"])
    things = [
        entity("misc_model", targetname=n, model=f"m/{n}.md3", modelscale=2) for n in ("tree", "x")
    ]
    root = import_map(save(tmp_path, world(box(texture="__TB_empty")), *things), assets=assets)
    assert (shown_by("tree", "x"), named("tree").scale.x, said(root)) == (
        ["tree", "misc_model"],
        2,
        "",
    )


def test_assets_come_and_go_with_the_option_and_leave_no_conflict(tmp_path):
    assets, root = asset_file(tmp_path / "art.blend", ["STONE"]), import_map(hall(tmp_path))
    for option, wanted in ((assets, "STONE"), ("", "stone")):
        root.brushwork.assets = option
        reload()
        assert (materials_of("worldspawn"), conflicts(root)) == ([wanted], [])


def test_the_open_file_may_be_its_own_asset_file(tmp_path):
    bpy.data.materials.new("Stone").use_fake_user = True
    reopen(tmp_path)
    import_map(hall(tmp_path), assets="//a.blend")
    assert (materials_of("worldspawn"), len(bpy.data.libraries)) == (["Stone"], 0)


@pytest.mark.parametrize(("data", "says"), [(None, "was not found"), (b"junk", "cannot be read")])
def test_a_bad_asset_file_is_a_warning(tmp_path, data, says):
    write(tmp_path, {"art.blend": data} if data else {})
    root = import_map(hall(tmp_path), assets=str(tmp_path / "art.blend"))
    assert (f"art.blend {says}" in said(root), materials_of("worldspawn")) == (True, ["stone"])


def test_a_cancelled_import_links_nothing(tmp_path):
    options = ImportOptions(assets=asset_file(tmp_path / "art.blend", ["stone"], ["item_health"]))
    before = data_counts()
    steps = import_in_steps([ImportRequest(hall(tmp_path, new=health("h")), options)])
    next(step for step in steps if "Making objects" in step.text)
    assert len(bpy.data.libraries) == 1
    steps.close()
    assert (data_counts(), len(bpy.data.libraries)) == (before, 0)


def test_a_chosen_material_is_for_the_present_and_the_future(tmp_path):
    root = import_map(hall(tmp_path))
    bpy.data.materials.new("mine")
    for texture in ("STONE", "wood"):
        use_material("mine", texture)
    assert (materials_of("worldspawn", "gate"), said(root)) == (["mine"] * 2, "")
    assert texture_in_slot(named("gate"), 0) == "wood"
    bpy.data.materials["mine"].name = "renamed"
    reopen(tmp_path)
    hall(tmp_path, new=wall("new", 300), gate=door(height=99))
    reload()
    assert materials_of("new", "gate") == ["renamed"] * 2
    hall(tmp_path, gate="")
    reload()
    assert (set_aside(), conflicts(bpy.data.collections["level"])) == ([], [])
    bpy.ops.scene.brush_map_forget_asset(texture="STONE")
    reopen(tmp_path)
    assert (materials_of("worldspawn"), "renamed" in bpy.data.materials) == (["stone"], True)


def test_a_material_with_map_texture_counts_as_chosen(tmp_path):
    root = import_map(hall(tmp_path, a=wall("a", 99), b=wall("b", 200)))
    mine, other = bpy.data.materials.new("mine"), bpy.data.materials.new("other")
    mine["map_texture"] = "stone"
    named("a").data.materials[0], named("b").data.materials[0] = mine, other
    hall(tmp_path, a=wall("a", 99), b=wall("b", 200), c=wall("c", 300))
    reload()
    assert materials_of("worldspawn", "a", "b", "c") == ["mine", "mine", "other", "mine"]
    assert conflicts(root) == []
    bpy.ops.scene.brush_map_forget_asset(texture="stone")
    assert materials_of("worldspawn", "b") == ["stone", "other"]


def test_a_copy_of_one_of_ours_counts_only_once_it_is_chosen(tmp_path):
    import_map(hall(tmp_path))
    bpy.data.materials["stone"].copy()
    reload()
    assert materials_of("worldspawn") == ["stone"]
    use_material("stone.001")
    for _ in range(2):
        hall(tmp_path, new=wall("new", 300))
        reload()
        assert materials_of("worldspawn", "new") == ["stone.001"] * 2


def test_a_material_that_was_edited_and_then_replaced_is_kept(tmp_path):
    root = import_map(hall(tmp_path))
    bpy.data.materials["stone"].diffuse_color = (1, 0, 0, 1)
    use_material(bpy.data.materials.new("mine").name)
    assert (bpy.data.materials["stone"].use_fake_user, "fake user" in said(root)) == (True, True)


def test_a_chosen_material_is_on_models_too(tmp_path):
    write(tmp_path, {"a.md3": models.md3("textures/stone")})
    import_map(hall(tmp_path, new=entity("prop", model="a.md3")))
    use_material(bpy.data.materials.new("mine").name)
    assert named("prop").instance_collection.objects[0].active_material.name == "mine"
    assert "stone" not in bpy.data.materials


def test_a_chosen_collection_is_for_the_present_and_the_future(tmp_path):
    write(tmp_path, {"maps/b_bh25.bsp": models.bsp()})
    import_map(hall(tmp_path, a=health("a")))
    new_collection("kit")
    for classname in ("item_health", "light"):
        bpy.ops.scene.brush_map_use_collection(collection="kit", classname=classname)
    reopen(tmp_path)
    hall(tmp_path, a=health("a"), b=health("b", 500))
    reload()
    assert (shown_by("a", "b", "light model"), named("light").type) == (["kit"] * 3, "LIGHT")
    bpy.ops.scene.brush_map_forget_asset(classname="item_health")
    assert shown_by("a", "b") == ["maps/b_bh25.bsp"] * 2


def test_a_map_cannot_be_shown_inside_itself(tmp_path):
    import_map(hall(tmp_path, a=health("a")))
    with pytest.raises(RuntimeError, match="holds a map"):
        bpy.ops.scene.brush_map_use_collection(collection="level", classname="item_health")


@pytest.mark.parametrize("path", ["{}/art.blend", "//art.blend"])
def test_assets_stay_when_the_project_moves_or_is_saved_elsewhere(tmp_path, path):
    (old := tmp_path / "old").mkdir()
    reopen(old)
    asset_file(old / "art.blend", ["STONE"])
    import_map(hall(old), assets=path.format(old))
    (old / "inner").mkdir()
    reopen(old / "inner")
    old.rename(tmp_path / "new")
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "new/inner/a.blend"))
    reload()
    assert (materials_of("worldspawn"), len(bpy.data.libraries)) == (["STONE"], 1)


def test_a_choice_may_be_renamed_or_deleted(tmp_path):
    write(tmp_path, {"maps/b_bh25.bsp": models.bsp()})
    root = import_map(hall(tmp_path, a=health("a"), b=health("b", 500)))
    kit, mine = new_collection("kit"), bpy.data.materials.new("mine")
    bpy.ops.scene.brush_map_use_collection(collection="kit", classname="item_health")
    use_material("mine")
    kit.name = "renamed"
    hall(tmp_path, a=health("a"))
    reload()
    bpy.data.batch_remove([kit, mine])
    reload()
    assert (shown_by("a"), materials_of("worldspawn")) == (["maps/b_bh25.bsp"], ["stone"])
    assert (set_aside(), conflicts(root)) == ([], [])

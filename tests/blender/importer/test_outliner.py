"""The compact tree of collections, and all that has to go on working with it."""

import bpy
import pytest

from brushwork.blender.stored import StoredMap
from brushwork.core.formats.map.reader import read_map
from brushwork.core.level.entities.outliner import MIN_CATEGORY_SIZE
from support.glb import Glb
from support.maps import box, entity, group, layer, save, world
from support.reloading import conflicts, contents, import_map, lamp, named, reload


def torch(number, x=0, **keys):
    """A group with no brushes, which holds a light and a group that holds another."""
    x = x or 64 * number
    return (
        group(number, name="Torch", **keys)
        + lamp(x, _tb_group=number, targetname=f"fire{number}")
        + group(number + 100, name="Glow", _tb_group=number)
        + lamp(x + 8, _tb_group=number + 100, targetname=f"glow{number}")
    )


def detail(x, texture):
    return entity("func_detail", box((x, 0, 0), (x + 8, 8, 8), texture))


def tree(collection):
    return {child.name: tree(child) for child in collection.children}


def parent_collections(*names):
    return [named(name).users_collection[0].name for name in names]


def empty_of(number):
    return next(each for each in bpy.data.objects if each.get("_tb_id") == str(number))


@pytest.fixture
def torches(tmp_path):
    return save(tmp_path, world(box()), torch(1), torch(2), torch(3))


def test_groups_of_one_name_share_a_collection_and_their_empties_stand_among_them(torches):
    assert tree(import_map(torches)) == {"Torch": {"Glow": {}}}
    assert parent_collections("fire1", "fire3", "glow2") == ["Torch", "Torch", "Glow"]
    assert [empty_of(number).location[:] for number in (2, 102)] == [(4.125, 0, 3), (4.25, 0, 3)]


def test_full_gives_each_group_a_collection(torches):
    assert len(import_map(torches, outliner="FULL").children_recursive) == 6


def test_layers_and_groups_in_another_state_or_place_stay_apart(tmp_path):
    layers = layer(7, name="Floor"), layer(8, name="Floor", _tb_layer_omit_from_export=1)
    torches = torch(1), torch(2, _tb_layer_locked=1), torch(3, _tb_layer=7), torch(4, _tb_layer=8)
    root = import_map(save(tmp_path, world(box()), *layers, *torches))
    assert len(root.children_recursive) == 10
    assert [named(f"fire{n}").visible_get() for n in (1, 2, 3, 4)] == [True, True, True, False]


@pytest.mark.parametrize(
    ("count", "collections"),
    [(MIN_CATEGORY_SIZE - 1, MIN_CATEGORY_SIZE - 1), (MIN_CATEGORY_SIZE, 1)],
)
def test_a_crowd_of_small_groups_shares_one_collection(tmp_path, count, collections):
    groups = [group(n, name=f"G{n}") + lamp(n, _tb_group=n) for n in range(1, count + 1)]
    path = save(tmp_path, world(box()), *groups)
    assert len(import_map(path).children_recursive) == collections
    assert bpy.ops.export_scene.brush_map(filepath=str(tmp_path / "out.map")) == {"FINISHED"}
    assert (tmp_path / "out.map").read_bytes() == path.read_bytes()


def test_a_large_group_is_sorted_by_kind_and_that_conflicts_with_no_move(tmp_path):
    def write(count):
        lights = [lamp(n, _tb_group=1, targetname=f"l{n}") for n in range(count)]
        return save(tmp_path, world(box()), group(1, name="Hall"), *lights)

    root = import_map(write(MIN_CATEGORY_SIZE))
    root.children["Hall"].objects.unlink(named("l0"))
    root.objects.link(named("l0"))
    write(2 * MIN_CATEGORY_SIZE)
    reload()
    assert (parent_collections("l0", "l1"), conflicts(root)) == (["level", "Lights (Hall)"], [])


def test_nameless_detail_is_named_for_its_texture_unless_the_user_has_named_it(tmp_path):
    root = import_map(save(tmp_path, world(), detail(0, "a/brick"), detail(64, "wood")))
    assert sorted(root.children["Detail"].objects.keys()) == ["brick detail", "wood detail"]
    named("wood detail").name = "Shelf"
    save(tmp_path, world(), detail(0, "slate"), detail(64, "oak"))
    reload()
    assert sorted(root.children["Detail"].objects.keys()) == ["Shelf", "slate detail"]
    assert conflicts(root) == []


def test_a_groups_empty_follows_its_members_or_stays_deleted(torches, tmp_path):
    root = import_map(torches)
    bpy.data.objects.remove(empty_of(1))
    save(tmp_path, world(box()), torch(1, x=-64), torch(2, x=320), torch(3))
    reload()
    assert (empty_of(2).location.x, conflicts(root), len(root.all_objects)) == (10.125, [], 12)


def test_written_back_each_entity_keeps_its_own_group_and_so_does_a_duplicate(torches):
    root, text = import_map(torches), torches.read_bytes()
    bpy.ops.export_scene.brush_map(filepath=str(torches))
    assert torches.read_bytes() == text
    copy = named("fire3").copy()
    copy["targetname"], copy.location.y, named("fire2").location.y = "copy", 1, 1
    root.children["Torch"].objects.link(copy)
    bpy.data.collections["Glow"].objects.unlink(named("glow2"))
    root.objects.link(named("glow2"))
    bpy.ops.export_scene.brush_map(filepath=str(torches))
    groups = {e.get("targetname"): e.get("_tb_group") for e in read_map(torches).entities}
    assert [groups[name] for name in ("fire2", "copy", "glow2", "glow3")] == ["2", "3", "", "103"]
    assert conflicts(root) == []


def test_an_engine_gets_a_node_for_each_group(torches, tmp_path):
    import_map(torches)
    bpy.ops.export_scene.brush_level(filepath=str(tmp_path / "a.glb"))
    level = Glb(tmp_path / "a.glb")
    # The groups of one name are numbered as Godot would number them.
    for number, nth in ((1, ""), (2, "2"), (3, "3")):
        glow = level[f"glow{number}"]
        assert glow.path == f"Groups/Torch{nth}/Glow{nth}/glow{number}"
        ids = glow.parent.keys["_tb_id"], glow.parent.parent.keys["_tb_id"]
        assert ids == (str(number + 100), str(number))


def test_an_object_that_was_moved_out_of_its_group_is_exported_where_it_is(torches, tmp_path):
    import_map(torches).objects.link(named("glow2"))
    bpy.data.collections["Glow"].objects.unlink(named("glow2"))
    bpy.ops.export_scene.brush_level(filepath=str(tmp_path / "a.glb"))
    assert Glb(tmp_path / "a.glb")["glow2"].path == "glow2"


def test_a_map_from_before_the_option_keeps_its_tree_until_the_user_chooses(torches):
    root = import_map(torches, outliner="FULL")
    stored, before = StoredMap(root), contents()
    manifest = stored.read_manifest()
    del stored.values["options"]["outliner"], manifest.options["outliner"]
    stored.store_manifest(manifest)
    reload()
    assert (contents(), root.brushwork.outliner) == (before, "FULL")
    root.brushwork.outliner, empty_of(3).location.z = "COMPACT", 9
    reload()
    assert (tree(root), empty_of(3).location.z, conflicts(root)) == ({"Torch": {"Glow": {}}}, 9, [])

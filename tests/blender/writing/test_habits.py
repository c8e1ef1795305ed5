"""What Blender's users do every day, such as Join, Apply and Undo, does no damage to a map."""

import math

import bpy
import numpy as np
import pytest
from mathutils import Matrix

from brushwork.core.formats.map.reader import read_map
from support.brushes import boxes, brush_texts, cuboid, depths, editing, grab, select
from support.maps import box, entity, group, layer, linked_group, save, world
from support.reloading import (
    door,
    hall,
    import_map,
    lamp,
    named,
    reload,
    reopen,
    select_only,
    set_aside,
    span,
)
from support.writing import add_to, export, keys, settles, small_level, unwrapped

FLOOR = box((-256, -256, -16), (256, 256, 0), "floor")


def classes(path):
    source = read_map(path)
    counts = np.bincount(source.brushes.entities, minlength=len(source.entities))
    return [(each.classname, count) for each, count in zip(source.entities, counts, strict=True)]


def join(first, second):
    select_only(named(first))
    named(second).select_set(True)
    bpy.ops.object.join()


def test_joined_brushes_keep_their_text_in_the_entity_that_has_them_now(tmp_path):
    root = import_map(path := hall(tmp_path, lamp="", far=""))
    before = brush_texts(path)
    join("worldspawn", "gate")
    settles(root, path)
    assert (classes(path), brush_texts(path)) == ([("worldspawn", 2)], before)


def test_a_joined_brush_takes_the_texture_that_the_editor_gives_it(tmp_path):
    root = import_map(path := hall(tmp_path, lamp="", far=""))
    join("worldspawn", "gate")
    before = brush_texts(hall(tmp_path, new=lamp(9), gate=door(texture="iron"), lamp="", far=""))
    reload()
    settles(root, path)
    assert (classes(path)[0], brush_texts(path)) == (("worldspawn", 2), before)


def test_joining_a_mesh_to_one_that_was_kept_in_a_conflict_deletes_no_brush(tmp_path):
    import_map(path := hall(tmp_path))
    named("worldspawn").data.vertices[0].co.z -= 1
    hall(tmp_path, world=world(box(high=(64, 64, 96))))
    reload(keep_mine=True)
    join("worldspawn", "gate")
    assert [128, 0, 0, 144, 64, 64] in boxes(export(path))


@pytest.mark.parametrize(("kind", "entities"), [("LOOSE", 2), ("MATERIAL", 1)])
def test_separating_a_mesh_doubles_no_brush(tmp_path, kind, entities):
    crates = box((0, 0, 0), (8, 8, 8), [*"aaabbb"]), box((0, 99, 0), (8, 120, 8), [*"aaabbb"])
    root = import_map(path := save(tmp_path, world(*crates)))
    before = brush_texts(path)
    select_only(named("worldspawn"))
    bpy.ops.mesh.separate(type=kind)
    settles(root, path)
    assert (len(classes(path)), sorted(brush_texts(path))) == (entities, sorted(before))


def test_the_editors_texture_on_a_written_mesh_stays(tmp_path):
    root = import_map(path := hall(tmp_path))
    cuboid(root, (0, 0, 200), (32, 32, 232)).data.materials.append(bpy.data.materials.new("rock"))
    path.write_text(export(path).read_text().replace(" rock ", " marble "))
    reload()
    assert (named("Cube").active_material.name, set_aside()) == ("marble", ["Cube (mine)"])
    named("Cube").location.z += 1
    settles(root, path)
    assert path.read_text().count(" marble ") == 6


@pytest.mark.parametrize("moves_again", [False, True])
@pytest.mark.parametrize("way_back", ["undo", "undo and reload", "reopen"])
def test_new_objects_are_written_once_after_going_back(tmp_path, way_back, moves_again):
    root = import_map(path := save(tmp_path, world(FLOOR)))
    cuboid(root, (0, 0, 64), (32, 32, 96))
    bpy.ops.object.light_add(location=(1, 2, 3))
    add_to(root)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
    bpy.ops.ed.undo_push()
    export(path)
    bpy.ops.ed.undo_push()
    if way_back == "reopen":
        bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "a.blend"))
    else:
        bpy.ops.ed.undo()
    for name in ("Cube", "Point"):
        named(name).location.z += moves_again
    if way_back != "undo":
        reload()
    settles(bpy.data.collections["level"], path)
    assert sorted(classes(path)) == [("func_group", 1), ("light", 0), ("worldspawn", 1)]
    assert boxes(path)[1] == [0, 0, 64 + 32 * moves_again, 32, 32, 96 + 32 * moves_again]
    assert f'"32 64 {96 + 32 * moves_again}"' in path.read_text()


def test_writing_after_an_undo_takes_the_undone_edit_out_of_the_map(tmp_path):
    import_map(path := hall(tmp_path))
    before = path.read_bytes()
    bpy.ops.ed.undo_push()
    named("gate").location.z += 1
    assert export(path).read_bytes() != before
    bpy.ops.ed.undo_push()
    bpy.ops.ed.undo()
    assert export(path).read_bytes() == before


def test_a_blend_from_before_a_write_does_not_overwrite_it(tmp_path):
    import_map(path := hall(tmp_path))
    reopen(tmp_path)
    named("gate").location.z += 1
    export(path)
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "a.blend"))
    with pytest.raises(RuntimeError, match="reload it first"):
        export(path)


def test_an_excluded_object_keeps_what_its_modifiers_gave(tmp_path):
    root = import_map(path := save(tmp_path, world(FLOOR)))
    root.children.link(props := bpy.data.collections.new("Props"))
    array = cuboid(props, (0, 0, 64), (32, 32, 96)).modifiers.new("Row", "ARRAY")
    array.count, array.relative_offset_displace.x = 3, 2
    for _ in range(2):
        bpy.context.view_layer.layer_collection.children["level"].children["Props"].exclude = True
        assert len(boxes(export(path))) == 4


def test_a_hidden_cutter_is_not_written_after_its_boolean_is_applied(tmp_path):
    root = import_map(path := save(tmp_path, world(FLOOR)))
    cutter, block = (
        cuboid(root, (16, 16, 56), (40, 40, 104)),
        cuboid(root, (0, 0, 64), (32, 32, 96), "Block"),
    )
    block.modifiers.new("Hole", "BOOLEAN").object = cutter
    cutter.data.materials.append(bpy.data.materials["floor"])
    bpy.ops.object.modifier_apply(modifier="Hole")
    cutter.hide_set(True)
    assert depths(export(path), [(8, 24, 80), (24, 24, 80)]).tolist() == [1, 0]


def test_a_hidden_mesh_that_only_stands_in_a_corner_is_written(tmp_path):
    root = import_map(path := save(tmp_path, world(FLOOR, box())))
    crate = cuboid(root, (64, 0, 0), (96, 32, 32))
    crate.data.materials.append(bpy.data.materials["floor"])
    crate.hide_set(True)
    assert boxes(export(path))[-1] == [64, 0, 0, 96, 32, 32]


@pytest.mark.parametrize("edit", ["array", "join"])
def test_an_origin_brush_stays_the_only_one_of_its_own_entity(tmp_path, edit):
    fan = entity(
        "func_rotating", box(), box((24, 24, 24), (40, 40, 40), "origin"), targetname="fan"
    )
    root = import_map(path := save(tmp_path, world(FLOOR), fan), game="HALF_LIFE")
    if edit == "array":
        named("fan").modifiers.new("Row", "ARRAY")
    else:
        join("worldspawn", "fan")
    settles(root, path)
    assert [path.read_text().count(f" {name} ") for name in ("stone", "origin")] == {
        "array": [12, 6],
        "join": [6, 0],
    }[edit]


def whole_level(tmp_path):
    return save(
        tmp_path,
        world(FLOOR),
        door(angle=90),
        entity("trigger_once", box((64, 0, 0), (96, 16, 64), "trigger")),
        entity("func_plat", box((-64, 0, 0), (-32, 32, 64), "lift")),
        entity("func_detail", box((8, 8, -12), (16, 32, -4), "buried")),
        entity("monster_army", origin="32 64 24", angle=45),
        lamp(48),
    )


@pytest.mark.parametrize("lighting", ["LAMPS", "LIGHTMAP"])
def test_a_level_that_is_turned_takes_its_hidden_objects_and_directions_along(tmp_path, lighting):
    root = import_map(path := whole_level(tmp_path), lighting=lighting)
    before = np.array(boxes(path))
    for each in bpy.context.selectable_objects:
        each.location = -each.location.y, each.location.x, each.location.z
        each.rotation_euler.z += math.pi / 2
    settles(root, path)
    assert boxes(path) == sorted((before[:, [4, 0, 2, 1, 3, 5]] * [-1, 1, 1, -1, 1, 1]).tolist())
    assert (keys(path, 1)["angle"], keys(path, 5)["angle"]) == ("180", "135")
    assert (keys(path, 5)["origin"], keys(path, 6)["origin"]) == ("-64 32 24", "0 48 96")


def test_applying_all_transforms_changes_nothing(tmp_path):
    root = import_map(path := whole_level(tmp_path))
    before, lift = path.read_bytes(), span(named("func_plat"))
    for each in bpy.context.selectable_objects:
        each.select_set(each.type in ("MESH", "EMPTY"))
    bpy.ops.object.transform_apply()
    settles(root, path)
    assert (path.read_bytes(), named("monster_army").location[:]) == (before, (1, 2, 0.75))
    assert span(named("func_plat")) == lift


@pytest.mark.parametrize(("axis", "angle"), [((0, 1, 0), "315"), ((1, 0, 0), "135")])
def test_a_mirrored_monster_faces_as_its_mirror_image(tmp_path, axis, angle):
    root = import_map(path := whole_level(tmp_path))
    named("monster_army").matrix_basis = (
        Matrix.Scale(-1, 4, axis) @ named("monster_army").matrix_basis
    )
    settles(root, path)
    assert keys(path, 5)["angle"] == angle


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (lambda: setattr(named("gate"), "scale", (1, 0, 1)), "scaled to nothing"),
        (lambda: named("worldspawn").pop("classname"), "classname"),
        (lambda: named("gate").id_properties_ensure().update({"message": "x" * 1100}), "message"),
    ],
    ids=["flat", "classless", "long"],
)
def test_an_edit_that_would_make_the_map_invalid_is_refused(tmp_path, capfd, edit, words):
    import_map(path := hall(tmp_path))
    before = path.read_bytes()
    edit()
    capfd.readouterr()
    assert (export(path).read_bytes(), words in capfd.readouterr().out) == (before, True)


def test_a_mesh_that_names_a_model_is_a_point_entity(tmp_path):
    root = import_map(path := save(tmp_path, world(FLOOR)))
    prop = cuboid(root, (0, 0, 0), (32, 32, 32))
    prop["classname"], prop["model"] = "misc_model", "progs/barrel.mdl"
    settles(root, path)
    prop.location.z += 1
    settles(root, path)
    assert (classes(path)[1:], keys(path, 1)["origin"]) == ([("misc_model", 0)], "16 16 48")


def test_a_new_rotating_entity_gets_an_origin_brush(tmp_path):
    root = import_map(path := save(tmp_path, world(FLOOR)), game="HALF_LIFE")
    cuboid(root, (0, 0, 64), (128, 32, 96))["classname"] = "func_rotating"
    settles(root, path)
    assert (boxes(path)[2], path.read_text().count(" origin ")) == ([56, 8, 72, 72, 24, 88], 6)


def test_a_riding_train_gets_a_target_and_a_speed_once(tmp_path):
    root = import_map(path := save(tmp_path, world(FLOOR)))
    bpy.ops.curve.primitive_bezier_circle_add(radius=4)
    curve = add_to(root)
    curve["classname"], curve["wait"] = "path_track", 2
    cuboid(root, (0, 0, 0), (32, 32, 32))["classname"] = "func_train"
    bpy.ops.object.ride_curve(curve=curve.name, along=0.01, speed=5)
    entities = settles(root, path).entities
    (train,) = [each for each in entities if each.classname == "func_train"]
    corners = {each.get("targetname"): each for each in entities if each.classname == "path_track"}
    assert (train.get("target") in corners, float(train.get("speed"))) == (
        True,
        pytest.approx(160, abs=1),
    )
    assert [each.get("wait") for each in corners.values()].count("2") == 1
    path.write_text(
        text := path.read_text().replace(f'"speed" "{train.get("speed")}"', '"speed" "90"')
    )
    reload()
    assert export(path).read_text() == text


def stalls(tmp_path):
    """Two copies of a linked group, 256 units apart. Each has a brush and an item."""
    entities = []
    for number, x in ((1, 0), (2, 256)):
        matrix = Matrix.Translation((x, 0, 0))
        entities.append(linked_group(number, np.array(matrix), box((x, 0, 32), (x + 32, 48, 96))))
        entities.append(entity("item_health", origin=f"{x + 16} 16 128", _tb_group=number))
    return save(tmp_path, world(FLOOR), *entities)


@pytest.mark.parametrize("whole", [False, True])
def test_an_edit_to_one_linked_copy_is_made_in_all(tmp_path, whole):
    root = import_map(path := stalls(tmp_path))
    named("item_health").location.y += 1
    with editing(named("Post"), whole=whole):
        select((0, 0, 96), (32, 48, 96))
        grab(0, 0, 16)
    settles(root, path)
    assert boxes(path)[1:] == [[x, 0, 32, x + 32, 48, 112] for x in (0, 256)]
    assert [keys(path, n)["origin"] for n in (2, 4)] == ["16 48 128", "272 48 128"]
    assert path.read_text().count("{post}") == 2


def test_a_linked_copy_that_is_moved_takes_its_members_and_its_matrix_along(tmp_path):
    root = import_map(path := stalls(tmp_path))
    named("Post").location.y += 2
    settles(root, path)
    assert [keys(path, n)["origin"] for n in (2, 4)] == ["16 80 128", "272 16 128"]
    assert keys(path, 1)["_tb_transformation"] == "1 0 0 0 0 1 0 64 0 0 1 0 0 0 0 1"


def test_a_renamed_layer_and_a_moved_group_are_written(tmp_path):
    parts = layer(1, name="East"), layer(2, name="West"), group(3, box(), name="Hut", _tb_layer=1)
    root = import_map(path := save(tmp_path, world(FLOOR), *parts), outliner="FULL")
    east, west, hut = (bpy.data.collections[name] for name in ("East", "West", "Hut"))
    east.children.unlink(hut)
    west.children.link(hut)
    east.name = "North"
    settles(root, path)
    assert (keys(path, 1)["_tb_name"], keys(path, 3)["_tb_layer"]) == ("North", "2")
    assert (west.children[:], east.name, len(hut.all_objects)) == ([hut], "North", 1)


def test_darkradiants_layers_stay_with_their_nodes(tmp_path):
    def info(*layers):
        return "NodeToLayerMapping\n{\n" + "".join(f"\t\tNode {{ {n} }}\n" for n in layers) + "}\n"

    root = import_map(path := save(tmp_path, world(box(), FLOOR), lamp(0), lamp(64)))
    path.with_suffix(".darkradiant").write_text(info(0, 1, 2, 3, 4))
    with editing(named("worldspawn"), whole=True):
        select((0, 0, 64), (64, 64, 64))
        bpy.ops.mesh.select_linked()
        bpy.ops.mesh.delete()
    bpy.data.objects.remove(named("light"))
    settles(root, path)
    assert path.with_suffix(".darkradiant").read_text() == info(0, 2, 4)


@pytest.mark.parametrize(
    ("name", "wanted"), [("Béton", "Beton"), ("weathered_brick_wall", "weathered_brick")]
)
def test_a_texture_name_is_one_that_the_compiler_reads(tmp_path, name, wanted):
    root = import_map(path := save(tmp_path, world(FLOOR)))
    cuboid(root, (0, 0, 64), (32, 32, 96)).data.materials.append(bpy.data.materials.new(name))
    settles(root, path)
    assert path.read_text().count(f" {wanted} ") == 6


@pytest.mark.parametrize("angle", [0, 0.5])
def test_a_new_quake_3_map_has_trenchbrooms_header_or_brush_primitives(tmp_path, angle):
    bpy.ops.mesh.primitive_cube_add(rotation=(angle, angle, angle))
    unwrapped(bpy.context.object)
    text = export(tmp_path / "new.map", dialect="QUAKE3").read_text()
    assert ("// Format: Quake3 (legacy)" in text, "brushDef" in text) == (not angle, bool(angle))


def test_duplicated_tool_faces_bring_no_drawn_brush_along(tmp_path):
    root = import_map(path := save(tmp_path, world(FLOOR, box(texture="clip"))))
    root.objects.link(copy := named("worldspawn tools").copy())
    copy.location.z += 4
    settles(root, path)
    assert boxes(path)[1:] == [[0, 0, 0, 64, 64, 64], [0, 0, 128, 64, 64, 192]]


def test_a_linked_copy_that_is_joined_to_the_world_leaves_the_others_their_brushes(tmp_path):
    root = import_map(path := stalls(tmp_path))
    before = boxes(path)
    join("worldspawn", "Post")
    settles(root, path)
    assert (boxes(path), classes(path)[0], path.read_text().count("{post}")) == (
        before,
        ("worldspawn", 2),
        1,
    )


def test_a_group_that_is_duplicated_with_its_members_gets_them(tmp_path):
    root = import_map(path := stalls(tmp_path))
    select_only(named("Post"))
    named("item_health").select_set(True)
    bpy.ops.object.duplicate()
    grab(0, 128, 0)
    items = [each for each in settles(root, path).entities if each.classname == "item_health"]
    assert [(each.get("origin"), each.get("_tb_group")) for each in items] == [
        ("16 16 128", "1"),
        ("272 16 128", "2"),
        ("16 144 128", "3"),
    ]


def test_a_duplicate_of_a_layers_mesh_is_in_that_layer(tmp_path):
    root = import_map(path := save(tmp_path, world(FLOOR), layer(7, box(), name="East")))
    select_only(named("East"))
    bpy.ops.object.duplicate()
    grab(0, 128, 0)
    settles(root, path)
    assert keys(path, 2)["_tb_layer"] == "7"


def test_a_path_skips_a_corner_that_is_deleted(tmp_path):
    corners = [
        entity("path_corner", origin=f"{64 * n} 0 32", targetname=f"p{n}", target=f"p{(n + 1) % 4}")
        for n in range(4)
    ]
    root = import_map(path := save(tmp_path, world(FLOOR), *corners))
    bpy.data.batch_remove([named("p1"), named("p2")])
    assert [each.get("target") for each in settles(root, path).entities[1:]] == ["p3", "p0"]


def test_a_renamed_doom_3_entity_keeps_its_brushes(tmp_path):
    root = import_map(path := small_level(tmp_path, "doom3"))
    named("gate")["name"] = "portal"
    settles(root, path)
    assert (keys(path, 1)["name"], keys(path, 1)["model"]) == ("portal", "portal")

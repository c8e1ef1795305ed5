"""A level in a Godot project: its nodes keep their paths, and it uses the project's files."""

import json
import random
import re
import shutil
import struct
import time

import bpy
import pytest

from brushwork.cli import main
from support import SAMPLES, seeds
from support.edited_levels import EditedLevel
from support.glb import Glb
from support.maps import box, entity, group, layer, save, world
from support.reloading import import_map, named


def convert(path, output=None, *flags):
    output = output or path.with_name("out.glb")
    assert main(["convert", str(path), "-o", str(output), "--engine", "godot", *flags]) == 0
    return Glb(output)


def export(folder):
    assert bpy.ops.export_scene.brush_level(filepath=str(folder / "out.glb")) == {"FINISHED"}
    return Glb(folder / "out.glb")


def paths_by_place(glb):
    """Return the paths of each entity's nodes, by its place in the map."""
    names = [re.sub(r'[.:@/"%]', "_", node.name) for node in glb.nodes]
    assert len(names) == len(set(names)), "Godot would number them."
    entities = (node for node in glb.nodes if "entity" in node.keys.get("brushwork", ()))
    return {tuple(node.origin): [each.path for each in node.below()] for node in entities}


def slime(x, **keys):
    return entity("slime", origin=f"{x} 0 0", **keys)


@pytest.mark.parametrize("seed", seeds(2, 40))
def test_every_path_stays_with_its_entity_through_random_edits(tmp_path, seed):
    level, paths, owners = EditedLevel(random.Random(seed)), {}, {}
    for _ in range(5):
        path = level.save(tmp_path)
        if level.random.random() < 0.5:
            found = paths_by_place(convert(path))
        else:
            bpy.ops.wm.read_homefile(use_empty=True)
            import_map(path)
            found = paths_by_place(export(tmp_path))
        for number, thing in level.things.items():
            assert found[thing.place] == paths.setdefault(number, found[thing.place])
            assert {owners.setdefault(each, number) for each in found[thing.place]} == {number}
        level.edit()


def test_a_deleted_entitys_name_waits_for_it_alone(tmp_path):
    def names(*places):
        found = paths_by_place(convert(save(tmp_path, world(), *map(slime, places))))
        return [found[x, 0, 0][0].rpartition("/")[2] for x in places]

    assert names(100, 900) == ["slime", "slime.001"]
    assert names(2000, 100) == ["slime.002", "slime"]
    assert names(2000, 100, 900) == ["slime.002", "slime", "slime.001"]


@pytest.mark.parametrize(
    ("before", "after", "is_kept"),
    [
        ([slime(9, angle=0)], [slime(500, angle=90)], True),
        ([slime(9)], [group(1), slime(500, _tb_group=1)], True),
        ([slime(9, health=1), slime(-900)], [slime(500, health=2), slime(-900)], True),
        # At the file's end, this is what an editor writes for a deleted entity and a new one.
        ([slime(9, health=1)], [slime(500, health=2)], False),
        ([slime(9, targetname="a"), slime(-900)], [slime(500, targetname="b"), slime(-900)], False),
    ],
)
def test_an_entity_is_moved_and_changed_in_one_save(tmp_path, before, after, is_kept):
    old, new = (paths_by_place(convert(save(tmp_path, world(), *each))) for each in (before, after))
    assert (old[9, 0, 0] == new[500, 0, 0]) == is_kept


def test_an_entity_moved_to_a_deleted_ones_place_keeps_its_own_name(tmp_path):
    for places in ((0, 500, 900), (0, 900), (0, 500)):
        glb = convert(save(tmp_path, world(), *map(slime, places)))
    assert glb["slime.002"].origin == [500, 0, 0]


def test_a_shape_keeps_its_name_when_a_brush_is_added_before_it(tmp_path):
    def names(*places):
        brushes = (box((x, 0, 0), (x + 16, 16, 16)) for x in places)
        shapes = convert(save(tmp_path, world(*brushes)))["worldspawn"].shapes
        return {each.origin[0] - 8: each.name for each in shapes}

    before, after = names(0, 200, 700), names(-500, 0, 700)
    assert (after[0], after[700]) == (before[0], before[700])
    assert after[-500] not in before.values()


def test_a_renamed_layer_or_door_keeps_its_path_and_its_animation(tmp_path):
    def level(layer_name, door_name):
        door = entity("func_door", box(), targetname=door_name, _tb_layer=1)
        glb = convert(save(tmp_path, world(), layer(1, name=layer_name), door))
        return paths_by_place(glb)[32, 32, 32], glb.json["animations"][0]["name"]

    assert level("Yard", "gate") == level("Court", "portal")


def test_work_in_blender_moves_no_path(tmp_path):
    import_map(save(tmp_path, world(), slime(100), slime(200), slime(300)))
    bpy.ops.mesh.primitive_cube_add(location=(0, 0, 9))
    before = {node.name: node.path for node in export(tmp_path).nodes}
    named("slime").location.x, named("slime.001").location.x = 200 / 32, 100 / 32
    named("Cube").name = "Crate"
    bpy.data.objects.remove(named("slime.002"))
    named("slime").name = "slime.002"
    glb = export(tmp_path)
    assert (glb["slime"].origin[0], glb["slime.001"].origin[0]) == (200, 100)
    assert {node.path for node in glb.nodes} == set(before.values()) - {before["slime.002"]}


def test_names_are_kept_from_a_file_that_has_no_list_of_them(tmp_path):
    piles = group(1, name="Pile"), slime(300, _tb_group=1)
    before = paths_by_place(
        glb := convert(save(tmp_path, world(box()), slime(100), slime(200), *piles))
    )
    text = json.dumps(glb.json | {"extras": {}, "bufferViews": []}).encode()
    header = struct.pack("<4sIII4s", b"glTF", 2, 20 + len(text), len(text), b"JSON")
    (tmp_path / "out.glb").write_bytes(header + text)
    added = entity("coin", origin="0 900 0"), slime(-700, health=5)
    after = paths_by_place(
        convert(save(tmp_path, world(box()), *added, slime(200), slime(100), *piles))
    )
    assert {place: after[place] for place in before} == before


def test_an_unreadable_earlier_file_is_reported(tmp_path, capfd):
    (tmp_path / "out.glb").write_text("version https://git-lfs.github.com/spec/v1")
    assert convert(save(tmp_path, world(), slime(1)))["slime"]
    assert "names are not kept" in capfd.readouterr().out


def test_no_name_is_an_import_command(tmp_path):
    names = {"Cart_Wheel": "Cart Wheel", "mill.wheel": "mill wheel", "a/noimp": "a noimp"}
    names |= {"b$rigid c": "b rigid c", "d-col.001": "d col.001", "wheel_arch": "wheel_arch"}
    for name in names:
        bpy.ops.mesh.primitive_cube_add()
        bpy.context.object.name = name
    assert {node.name for node in export(tmp_path).nodes if node.kind} == set(names.values())


def test_a_baked_lamp_has_a_node_for_its_scene_unless_its_layer_is_omitted(tmp_path):
    layers = layer(1), layer(2, _tb_layer_omit_from_export=1)
    lamps = (entity("light", origin=f"{n} 0 99", _tb_layer=n) for n in (1, 2))
    glb = convert(save(tmp_path, world(box()), *layers, *lamps), None, "--lighting", "lightmap")
    assert [node.origin for node in glb.nodes if node.keys.get("classname") == "light"] == [
        [1, 0, 99]
    ]
    assert not glb.lights


@pytest.fixture
def game(tmp_path):
    return shutil.copytree(SAMPLES / "game", tmp_path / "my game")


def test_keys_are_typed_from_a_blend_that_has_lost_its_definitions(game, capfd):
    import_map(game / "maps" / "keep.map")
    (game / "keep.fgd").unlink()
    named("yard.001")["health"] = "lots"
    glb = export(game)
    keys = glb["vault.001"].keys["brushwork"]["entity"]["keys"]
    assert (keys["health"], keys["speed"]) == (["integer", "30", [30]], ["float", "2.5", [2.5]])
    assert keys["tint"][2] == pytest.approx([220 / 255, 80 / 255, 60 / 255])
    assert "health" not in glb["vault.001"].keys
    assert glb["yard.001"].keys["brushwork"]["entity"]["keys"]["health"][2] == [30]
    line = (game / "maps" / "keep.map").read_text().splitlines().index('"classname" "slime"')
    assert f'line {line}: in yard.001, "health" is "lots"' in capfd.readouterr().out


def test_only_the_images_that_godot_imports_are_referred_to(game, tmp_path):
    def uris(output):
        images = convert(game / "maps" / "keep.map", output).json["images"]
        return sorted(each.get("uri", "embedded") for each in images)

    files = [f"my%20game/textures/{name}.png" for name in ("floor", "portal", "wall", "wood")]
    assert uris(tmp_path / "keep.glb") == ["embedded"] * 4
    (game / "project.godot").rename(tmp_path / "project.godot")
    assert uris(tmp_path / "levels" / "keep.glb") == [f"../{each}" for each in files]
    (game / "textures" / ".gdignore").touch()
    assert uris(tmp_path / "keep.glb") == ["embedded"] * 4


@pytest.mark.parametrize(("file_format", "name"), [("WEBP", "a.webp"), ("TARGA", "a.tga")])
def test_an_image_in_another_format_is_referred_to(tmp_path, file_format, name):
    (tmp_path / "project.godot").touch()
    image = bpy.data.images.new("a", 8, 8)
    image.file_format = file_format
    image.save(filepath=str(tmp_path / name))
    glb = convert(save(tmp_path, "// Game: Generic\n", world(box(texture="a"))))
    assert [each["uri"] for each in glb.json["images"]] == [name]


def test_each_texture_names_its_own_image_within_the_texture_folders(tmp_path):
    (tmp_path / "project.godot").touch()
    for name in ("textures/a", "textures/copies/b", "private/c"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        shutil.copy(SAMPLES / "game" / "textures" / "wall.png", tmp_path / f"{name}.png")
    textures = "a", "copies/b", "../private/c"
    brushes = (box((n * 99, 0, 0), (n * 99 + 9, 9, 9), each) for n, each in enumerate(textures))
    glb = convert(save(tmp_path, "// Game: Generic\n", world(*brushes)))
    extras = [each["extras"] for each in glb.json["materials"]]
    assert {each["map_texture"]: each["brushwork"].get("image") for each in extras} == {
        "a": "res://textures/a.png",
        "copies/b": "res://textures/copies/b.png",
        "../private/c": None,
    }


def test_triggers_are_numbered_as_other_entities_are(tmp_path):
    triggers = [entity("trigger_once", box((x, 0, 0), (x + 9, 9, 9), "trigger")) for x in (0, 99)]
    glb = convert(save(tmp_path, world(), *triggers))
    assert {node.name for node in glb.nodes if node.kind} == {"trigger_once", "trigger_once.001"}


def test_a_new_script_changes_the_file_so_that_godot_imports_it_again(tmp_path, capfd):
    (tmp_path / "project.godot").write_text('config/features=PackedStringArray("4.3", "Mobile")')
    path, versions = save(tmp_path, world(), slime(1)), []
    for name in ("menu.tscn", "hud.tscn", "slime.tscn", "enemy_base.gd"):
        (tmp_path / name).touch()
        convert(path)
        versions.append((tmp_path / "out.glb").read_bytes())
    assert versions[0] == versions[1] != versions[2] != versions[3]
    assert "the project is for Godot 4.3, but the level needs 4.4" in capfd.readouterr().out


def test_watching_converts_each_save_and_outlives_a_bad_one(tmp_path, monkeypatch, capfd):
    path, output, clock, seen = save(tmp_path, world(), slime(1)), tmp_path / "out.glb", [0], []
    saves = {2: "not a map", 6: world() + slime(1) + slime(500)}

    def sleep(_):
        clock[0] += 1
        seen.append(sum("slime" in node.name for node in Glb(output).nodes))
        if clock[0] in saves:
            path.write_text(saves[clock[0]])
        if clock[0] == 10:
            raise KeyboardInterrupt

    monkeypatch.setattr(time, "sleep", sleep)
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])
    assert main(["convert", str(path), "-o", str(output), "--engine", "godot", "--watch"]) == 130
    said = capfd.readouterr()
    assert (seen, said.out.count("->"), said.err.count("not converted")) == (
        [1] * 7 + [2] * 3,
        3,
        1,
    )

"""A level as a game in Godot: its entities, logic, navigation and light, and the user's edits."""

import random
import shutil

import numpy as np
import pytest

from support import SAMPLES
from support.edited_levels import EditedLevel
from support.godot import godot, run
from support.maps import box, entity, room, save, world


def export(converter, path, project, *flags):
    """Convert a map into a project's `levels` folder, and have Godot import it."""
    if not (project / "project.godot").exists():
        write(project, {"project.godot": "config_version=5\n"})
    (level,) = converter([path], project / "levels", "--engine", "godot", *flags)
    godot(project, "--import")
    return f"res://levels/{level.name}"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


def by_name(found):
    return {path.rpartition("/")[2]: row for path, row in found.items()}


@pytest.fixture(scope="module")
def keep(converter, tmp_path_factory):
    project = shutil.copytree(SAMPLES / "game", tmp_path_factory.mktemp("keep") / "game")
    export(converter, project / "maps" / "keep.map", project, "--lighting", "lightmap")
    return project


def test_the_example_game_can_be_played_to_its_end(keep):
    found = run(keep, "keep.gd", "main.tscn")
    assert found["slimes"] == ["[50, 2.5, true]", "[30, 2.5, true]"]
    assert found["tints"] == ["5ac850", "dc503c"]
    assert np.array(found["at_first"]) == pytest.approx(
        np.array([[400, 0, 48], [768, 0, 0]]), abs=1
    )
    # The door has risen by its height less its lip. The slime has come round the screen and through
    # the door to the player, who stands at 208 120.
    door, slime = found["after_trigger"]
    assert (door, slime) == (
        pytest.approx([400, 0, 136], abs=0.1),
        pytest.approx([208, 120, 0], abs=40),
    )
    assert found["on_lift"][2] == pytest.approx(96 + 24, abs=2)
    assert found["gate"] == ["AnimatableBody3D", pytest.approx([192, 208, 48 + 80], abs=0.1)]
    assert found["teleported"] == pytest.approx([192, 96, 23.4, 0, 1, 0], abs=0.1)
    assert (found["fired"], found["score"]) == (["yard", "vault", "hall"], 12)


def test_the_example_game_uses_its_projects_files_and_layers(keep):
    nodes = by_name(run(keep, "contents.gd", "main.tscn"))
    assert sorted(nodes["worldspawn mesh"]["materials"]) == [
        "res://materials/portal.tres",
        "res://textures/floor.png",
        "res://textures/wall.png",
    ]
    assert [nodes[name]["layers"][0] for name in ("worldspawn", "worldspawn clip")] == [1, 2]
    assert (nodes["coin"]["scene"], "Walk" in nodes) == ("res://entities/coin.tscn", False)
    assert nodes["coin_002"]["extras"].keys() == {"classname", "origin", "value", "map_keys"}
    assert nodes["coin_002"]["extras"]["value"] == "10"
    # The floor and the gallery are there, but not the roof, nor the floor under the gallery.
    floors = np.array(nodes["Navigation"]["points"])
    assert set(floors[:, 2] // 8 * 8) == {0, 96}
    assert not ((floors[:, 1] > 256) & (floors[:, 0] > 416) & (floors[:, 2] < 8)).any()
    walls = np.array(nodes["Occluders"]["points"]).round().reshape(-1, 3, 3)
    assert (walls[..., 0] == 384).all(axis=1).any()
    assert not (walls[..., 0] == 392).all(axis=1).any(), "The door must not be an occluder."


@pytest.mark.parametrize("renderer", ["forward_plus", "gl_compatibility"])
def test_a_baked_level_lights_the_games_objects_and_takes_its_lights(keep, renderer):
    found = run(keep, "light.gd", "main.tscn", renderer=renderer)
    (hall, yard, wall, lit_wall) = (
        np.array(found[n]) for n in ("hall", "yard", "wall", "lit_wall")
    )
    assert hall[0] > hall[2] > 0.15, "The hall's lamp is warm."
    assert yard[2] > yard[0] > 0.1, "The yard's lamp is blue."
    assert wall.min() > 0.05
    assert lit_wall - wall == pytest.approx([0, 0.35, 0], abs=0.2)
    assert lit_wall[0] == pytest.approx(wall[0], abs=0.01)


def test_doors_and_triggers_follow_their_keys(converter, tmp_path):
    def trigger(classname, x, **keys):
        return entity(classname, box((x - 32, -32, 0), (x + 32, 32, 64), "trigger"), **keys)

    write(tmp_path, {"project.godot": "config_version=5\n[brushwork]\nwalk=false\n"})
    toggled = {"targetname": "toggled", "spawnflags": 32, "angle": -1}
    path = save(
        tmp_path,
        world(box((-512, -512, -16), (4096, 1024, 0))),
        entity("func_door", box((-200, -4, 0), (100, 4, 64)), angle=-1, wait=2),
        entity("func_door", box((100, -4, 0), (200, 4, 64)), angle=0, wait=2),
        entity("func_door", box((936, -4, 0), (1000, 4, 64)), **toggled),
        entity("func_door", box((1000, -4, 0), (1064, 4, 64)), **toggled),
        trigger("trigger_multiple", 2000, target="count", wait=1),
        entity("trigger_counter", targetname="count", count=2, target="counted"),
        trigger("trigger_once", 2500, target="late", killtarget="victim", delay=1.5),
        entity("func_wall", box((0, 500, 0), (8, 508, 8)), targetname="victim"),
        trigger("trigger_once", 3000, target="a"),
        entity("trigger_relay", targetname="a", target="b"),
        entity("trigger_relay", targetname="b", target="a"),
    )
    found = run(tmp_path, "logic.gd", export(converter, path, tmp_path))
    shut, opened = [[-50, 0, 32], [150, 0, 32]], [[-50, 0, 88], [242, 0, 32]]
    steps = "no_player", "touched", "left", "closed", "disabled"
    assert [found[step] for step in steps] == [shut, opened, opened, shut, shut]
    assert [[z for _, _, z in step] for step in found["toggled"]] == [[32, 32], [88, 88], [32, 32]]
    assert found["repeats"] == [["count", 0], ["count", 1], ["counted", 1], ["count", 2]]
    assert (found["delays"], found["victims"]) == ([["late", 1.5]], 0)
    assert found["circle"] == [["a", 0], ["b", 0], ["a", 0]]


CUSTOM_GAME = {
    "project.godot": "config_version=5\n[brushwork]\nwalk=false\n",
    "game.fgd": """@SolidClass = func_door [ lip(integer) : "" : 0  angle(float) : "" : "-1" ]
@PointClass model({"path": "torch.obj"}) = light_torch []
@PointClass = lever [ glow(color1)  mood(choices) : "" : "calm" = [ "very_mad" : "Mad" ] ]""",
    "entities/pad.tscn": '[gd_scene format=3]\n[node name="Pad" type="StaticBody3D"]\n',
    "torch.obj": "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n",
    "entities/light_torch.tscn": '[gd_scene format=3]\n[node name="Torch" type="Node3D"]\n',
    "entities/lever.gd": """@tool
extends MeshInstance3D
enum Mood {CALM, VERY_MAD = 7}
@export var mood: Mood
@export var glow: Color
@export var func_godot_properties: Dictionary[String, Variant]
var pulls := 0
func use(_activator): pulls += 1
""",
    "edited.tscn": """[gd_scene format=3]
[ext_resource type="PackedScene" path="levels/level.glb" id="1"]
[node name="Level" instance=ExtResource("1")]
[node name="moved" parent="Brush Entities"]
transform=Transform3D(1, 0, 0, 0, 1, 0, 0, 0, 1, 2, 1, -12)
""",
}


def test_a_custom_game_with_its_own_defaults_scenes_and_edits(converter, tmp_path):
    write(tmp_path, CUSTOM_GAME)
    screen = box((248, 0, 0), (264, 224, 512)), box((248, 288, 0), (264, 512, 512))
    path = save(
        tmp_path,
        "// Game: Generic\n",
        world(*room(512), *screen, _tb_def="external:game.fgd"),
        entity("info_player_start", origin="64 256 24"),
        entity("func_door", box((0, 0, 0), (8, 64, 64)), targetname="loophole"),
        entity("func_door", box((96, 0, 0), (104, 64, 64)), targetname="moved"),
        entity("func_wall", box((250, 224, 0), (262, 288, 512)), targetname="wall"),
        entity("trigger_relay", targetname="breach", killtarget="wall"),
        entity("target_teleporter", targetname="jump", target="landing"),
        entity("pad", origin="400 100 8", targetname="landing"),
        entity("light_torch", origin="99 99 99"),
        entity("lever", origin="9 9 9", glow="1.5 1 0.5", mood="very_mad"),
    )
    export(converter, path, tmp_path)
    found = run(tmp_path, "custom.gd", "edited.tscn")
    # Each door has risen by its whole height, from wherever it stood.
    assert (found["loophole"], found["moved"]) == ([4, 32, 96], [64, 384, 96])
    assert (found["teleported"], found["path_ends_at"]) == ([400, 100, 8], 448)
    assert found["lever"] == [7, [1.5, 1, 0.5], "lever", 1]
    assert found["torches"] == ["light_torch"], "The scene replaces both the lamp and the model."


SETTINGS = """config_version=5
[brushwork]
entities=["res://game/actors", "res://game/things"]
materials="res://game/looks"
logic=false
layers/water=[3, 4]
layers/force_field=6
masks/force_field=[1, 2]
"""
TYPED = """extends Area3D
@export var push: Vector3
@export var maxHealth := 5
@export var rate := 1.0
@export var label := ""
@export var shade: Color
@export var anything: Variant
@export var icon: Resource
@export var func_godot_properties: Dictionary
var secret := 1
"""
TREE = """[gd_scene format=3]
[ext_resource type="PackedScene" path="res://z/tree.glb" id="1"]
[ext_resource type="PackedScene" path="res://a/tree.glb" id="2"]
[node name="Tree" type="Node3D"]
[node name="Model" parent="." instance=ExtResource("1")]
"""
MATERIAL = '[gd_resource type="StandardMaterial3D" format=3]\n[resource]\n'


def test_classes_come_from_the_chosen_folders_alone(converter, tmp_path):
    files = {"project.godot": SETTINGS, "game/things/Force_Field.gd": TYPED}
    files |= {"game/actors/tree.tscn": TREE, "game/actors/clock.gd": "extends Timer\n"}
    files["game/actors/light_torch.gd"] = "extends Node3D\n"
    files |= dict.fromkeys(("game/evil.gd", "entities/evil.gd"), "extends Node3D\n")
    files |= dict.fromkeys(
        ("game/looks/base/rock.tres", "textures/wall.tres", "game/evil.tres"), MATERIAL
    )
    files["game.fgd"] = '@SolidClass = force_field [ anything(integer) : "" : 7  rate(integer) ]'
    write(tmp_path, files)
    shutil.copy(SAMPLES / "game" / "textures" / "wall.png", tmp_path / "textures")
    # Godot imports one of the scene's models after the level, whichever way it sorts them.
    converter([save(tmp_path, world(box(texture="wall")), name="tree.map")], tmp_path / "z")
    shutil.copytree(tmp_path / "z", tmp_path / "a")
    keys = {"push": "1 2 -3", "maxhealth": 9, "rate": 0.5, "label": 12, "shade": "255 0 0"}
    keys |= {"secret": 2, "icon": "res://game/evil.tres", "script": "res://game/evil.gd"}
    textures = "base/rock", "wall", "../evil", "*water"
    path = save(
        tmp_path,
        world(*(box((n * 99, 0, 0), (n * 99 + 64, 64, 64), t) for n, t in enumerate(textures))),
        entity("force_field", box((0, 200, 0), (64, 264, 64)), **keys),
        entity("tree", origin="10 20 30"),
        entity("clock"),
        entity("light_torch", origin="1 2 80"),
        entity("light", origin="9 9 99"),
        *(entity(name, origin="0 0 99") for name in ("evil", "../evil", "res://game/evil")),
    )
    level = export(converter, path, tmp_path, "--lighting", "lightmap")
    nodes = by_name(run(tmp_path, "contents.gd", level))
    assert (nodes["light_torch"]["place"], "light" in nodes) == ([1, 2, 80], False)
    field = nodes["force_field"]
    assert (field["type"], field["layers"]) == ("Area3D", [32, 3])
    assert field["variables"] == {
        "push": "Vector3(1, 2, -3)",
        "maxHealth": "9",
        "rate": "0.5",
        "label": '"12"',
        "shade": "Color(1, 0, 0, 1)",
        "anything": "7",
        "icon": "null",
        "func_godot_properties": field["keys"],
        "secret": "1",
    }
    assert (nodes["tree"]["place"], nodes["clock"]["type"]) == ([10, 20, 30], "Timer")
    assert (nodes["worldspawn water"]["layers"][0], "Logic" in nodes) == (12, False)
    assert "Model" in nodes
    assert not [row for row in nodes.values() if "evil" in row["script"]]
    materials = {each for row in nodes.values() for each in row.get("materials", ())}
    assert materials - {"", "res://z/tree_wall.png"} == {
        "res://game/looks/base/rock.tres",
        "res://textures/wall.tres",
    }


def test_navigation_covers_only_what_a_player_can_reach(converter, tmp_path):
    ledge, shelf = box((0, 0, 0), (128, 512, 40)), box((0, 0, 300), (128, 128, 316))
    closet = box((384, 384, 0), (512, 388, 512)), box((384, 388, 0), (388, 512, 512))
    lava = box((256, 0, 0), (512, 128, 8), "*lava")
    start = entity("info_player_start", origin="256 256 24")
    path = save(tmp_path, world(*room(512), ledge, shelf, *closet, lava), start)
    nodes = by_name(run(tmp_path, "contents.gd", export(converter, path, tmp_path)))
    x, y, z = np.array(nodes["Navigation"]["points"]).T
    assert set(z // 8 * 8) == {0, 40}
    assert not ((x > 388) & (y > 388) | (x > 256) & (y < 128) | (x < 128) & (z < 8)).any()


@pytest.mark.parametrize("seed", range(2))
def test_edits_in_an_inherited_scene_stay_on_their_entities(converter, tmp_path, seed):
    level = EditedLevel(random.Random(seed))
    shutil.copytree(
        SAMPLES / "game" / "entities",
        tmp_path / "entities",
        ignore=shutil.ignore_patterns("slime*"),
    )
    scene = [
        "[gd_scene format=3]",
        '[ext_resource type="PackedScene" path="levels/level.glb" id="1"]',
    ]
    scene.append('[node name="Level" instance=ExtResource("1")]')
    (tmp_path / "edited.tscn").write_text("\n".join(scene))
    edited = set()
    for _ in range(5):
        export(converter, level.save(tmp_path), tmp_path)
        nodes = run(tmp_path, "contents.gd", "edited.tscn")
        paths = {tuple(row["place"]): path for path, row in nodes.items() if row["keys"] != "{}"}
        for number, thing in level.things.items():
            path = paths[thing.place]
            assert nodes[path]["note"] == (f"entity {number}" if number in edited else "")
            if number not in edited:
                parent, _, name = path.rpartition("/")
                scene += [f'[node name="{name}" parent="{parent or "."}"]']
                scene += [f'editor_description = "entity {number}"']
                edited.add(number)
        (tmp_path / "edited.tscn").write_text("\n".join(scene))
        level.edit()

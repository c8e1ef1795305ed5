"""What Godot makes of a level, with the import script and without."""

import pytest

from brushwork.core.formats.map.reader import read_map
from support import SAMPLES
from support.compiled import install
from support.godot import play

# The Godot node type for each classname prefix.
NODE_TYPES = {
    "trigger_": "Area3D",
    "func_door": "AnimatableBody3D",
    "func_plat": "AnimatableBody3D",
}


@pytest.mark.parametrize(("collision", "has_script"), [("convex", True), ("mesh", False)])
@pytest.mark.parametrize("maps", ["station", "e2m2", "downer"], indirect=True)
def test_a_level_can_be_walked(converter, maps, tmp_path, collision, has_script):
    (level,) = converter(maps, tmp_path, "--engine", "godot", "--collision", collision)
    for file in () if has_script else set(tmp_path.iterdir()) - {level}:
        file.unlink()
    found, source = play(level, "probe.gd", "60"), read_map(maps[0])
    assert 0 <= min(found["floors"]) <= max(found["floors"]) < 4
    assert (found["walk"]["frames_outside"], max(found["walk"]["reached"]) > 10) == (0, True)
    assert found["top"] < 40
    assert 0 < max(node.get("energy", 0) for node in found["nodes"]) <= 16
    assert any(node.get("shadows") for node in found["nodes"]) == has_script
    classes = [source.entities[index].classname for index in source.entities_with_geometry()]
    for start, wanted in NODE_TYPES.items():
        nodes = [n for n in found["nodes"] if n["keys"].get("classname", "").startswith(start)]
        count = sum(name.startswith(start) for name in classes)
        assert [node["type"] for node in nodes].count(wanted) == count


@pytest.mark.parametrize("maps", ["station"], indirect=True)
def test_the_script_adds_the_path_and_lets_the_sun_through_the_sky(converter, maps, tmp_path):
    (level,) = converter(maps, tmp_path, "--engine", "godot")
    nodes = {
        node["path"].rpartition("/")[2]: node for node in play(level, "probe.gd", "0")["nodes"]
    }
    assert (nodes["Path"]["type"], nodes["Path"]["points"]) == ("Path3D", 12)
    assert (nodes["worldspawn sky mesh"]["casts"], nodes["worldspawn mesh 1"]["casts"]) == (
        False,
        True,
    )
    assert nodes["AnimationPlayer"]["animations"].keys() == {"exit open", "engine route"}
    assert ("WorldEnvironment" in nodes, "Walk" in nodes) == (True, False)


@pytest.mark.parametrize("maps", ["station"], indirect=True)
def test_a_level_that_is_run_by_itself_can_be_walked_with_the_keys(converter, maps, tmp_path):
    (level,) = converter(maps, tmp_path, "--engine", "godot")
    found = play(level, "walk.gd")
    assert found["door"] == pytest.approx(56, abs=0.1)
    assert found["lobby"][:2] == pytest.approx([608 - 14, 46], abs=2)
    assert found["gallery"][1] == pytest.approx(48 + 46, abs=2)


@pytest.mark.parametrize("name", ["station", "bsp38", "bsp46"])
def test_a_compiled_level_can_be_walked_and_has_its_door_and_trigger(converter, tmp_path, name):
    path = SAMPLES / "station.bsp" if name == "station" else install(tmp_path / "game", name)
    (level,) = converter([path], tmp_path / "project", "--engine", "godot")
    found = play(level, "probe.gd", "60")
    assert 0 <= min(found["floors"]) <= max(found["floors"]) < 4
    assert (found["walk"]["frames_outside"], max(found["walk"]["reached"]) > 5) == (0, True)
    assert {"AnimatableBody3D", "Area3D"} <= {each["type"] for each in found["nodes"]}

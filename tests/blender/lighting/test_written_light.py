"""A lamp lights the level as much after Write Back as before, and shared lights become keys."""

import math

import bpy
import numpy as np
import pytest

from brushwork.core.formats.map.reader import read_map
from support.lighting import lamp_light_at
from support.maps import box, entity, room, save, world
from support.reloading import conflicts, import_map, named, reload
from support.writing import export

SCALE = 1 / 32
# Points on the floor and on two walls of `room()`, and their normals.
POINTS = [(128, 128, 0), (64, 80, 0), (0, 40, 200), (200, 256, 64)]
NORMALS = [(0, 0, 1), (0, 0, 1), (1, 0, 0), (0, -1, 0)]


def written(root, path):
    export(path)
    assert conflicts(root) == []
    reload()
    assert conflicts(root) == []
    return read_map(path).entities


def on_walls():
    return lamp_light_at(POINTS, NORMALS, SCALE).mean(axis=1)


@pytest.mark.parametrize("game", ["QUAKE", "QUAKE2", "HALF_LIFE", "QUAKE3", "DOOM3"])
def test_a_new_lamp_is_as_bright_after_it_is_written(tmp_path, game):
    path = save(tmp_path, world(*room()))
    root = import_map(path, game=game)
    lamp = bpy.data.objects.new("lamp", bpy.data.lights.new("lamp", "POINT"))
    lamp.location, lamp.data.energy = (4, 4, 4), 1000
    root.objects.link(lamp)
    before = on_walls()
    written(root, path)
    assert on_walls().mean() == pytest.approx(before.mean(), rel=0.1)
    assert lamp.data.energy == pytest.approx(1000, rel=0.02)


@pytest.mark.parametrize(
    ("game", "keys"),
    [("QUAKE", {}), ("QUAKE", {"delay": 2, "light": 80}), ("QUAKE3", {"light": 60})],
)
def test_a_lamp_whose_power_is_edited_fades_as_it_did(tmp_path, game, keys):
    path = save(tmp_path, world(*room()), entity("light", origin="128 128 128", **keys))
    root = import_map(path, game=game)
    named("light").data.energy *= 3
    before = on_walls()
    written(root, path)
    assert on_walls() == pytest.approx(before, rel=0.03)


def test_the_sun_the_sky_and_the_minlight_are_written_as_worldspawns_keys(tmp_path):
    keys = {"_sun_light": 100, "_sun_mangle": "30 -45 0", "_sunlight2": 80, "light": 20}
    path = save(tmp_path, world(box(), **keys, _sunlight3=10))
    root = import_map(path, game="QUAKE")
    named("Sun").data.energy *= 2**2.2
    named("Sun").rotation_euler.z += math.radians(90)
    named("Sky").data.color = (1, 0.5**2.2, 0)
    named("Ambient 2").data.energy *= 1.5**2.2
    bpy.data.objects.remove(named("Lower Sky"))
    assert dict(written(root, path)[0].pairs) == {
        "classname": "worldspawn",
        "_sun_light": "200",
        "_sun_mangle": "120 -45 0",
        "_sunlight2": "80",
        "_sunlight2_color": "1 0.5 0",
        "light": "30",
    }
    assert np.ptp([named(f"Ambient {n}").data.energy for n in range(1, 5)]) < 1e-4
    text = path.read_bytes()
    export(path)
    assert path.read_bytes() == text


def test_quake_3s_minlight_is_written(tmp_path):
    path = save(tmp_path, world(box(), _minlight=20, _ambient=10))
    root = import_map(path, game="QUAKE3")
    named("Ambient 1").data.energy *= 2**2.2
    pairs = dict(written(root, path)[0].pairs)
    assert (pairs["_minlight"], pairs["_ambient"]) == ("40", "20")


@pytest.mark.parametrize(
    ("game", "source", "factor", "key", "value"),
    [
        ("QUAKE", entity("light", _surface="glow", light=100), 2**2.2, "light", "200"),
        ("QUAKE2", entity("light", _surface="glow", light=100), 2, "light", "200"),
        ("HALF_LIFE", entity("info_texlights", glow="255 0 0 100"), 2, "glow", "255 0 0 200"),
    ],
)
def test_a_surfaces_lamp_is_written_to_its_entity(tmp_path, game, source, factor, key, value):
    path = save(tmp_path, world(box(texture="glow")), source)
    root = import_map(path, game=game)
    lamps = [each for each in root.all_objects if each.type == "LIGHT"]
    energy = lamps[0].data.energy * factor
    lamps[0].data.energy = energy
    assert written(root, path)[1].get(key) == value
    assert [each.data.energy for each in lamps] == pytest.approx([energy] * 6, rel=0.01)
    assert len({each.data for each in lamps}) == 1

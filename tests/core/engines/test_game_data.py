"""What a game gets of an entity and of a baked level: typed keys, logic and light probes."""

import zlib
from base64 import b64decode

import numpy as np
import pytest

from brushwork.core.engines.godot.baked_light import pack_probes
from brushwork.core.engines.probes import LitTriangles, light_grid
from brushwork.core.engines.typed_keys import typed_keys
from brushwork.core.formats.definitions.fgd import read_fgd
from brushwork.core.formats.map.records import Entity
from brushwork.core.games.detection import profile_of
from brushwork.core.games.entities import game_entities
from brushwork.core.games.logic import logic_of
from brushwork.core.reload.entity_data import decode_classes, encode_classes

FGD = """@BaseClass = Base [
    health(integer) : "" : 10  spawnflags(flags) = [ 1 : "A" : 1  4 : "B" : 1 ]
]
@PointClass base(Base) = slime [
    Health(Integer) : "" : 30  speed(float) : "" : "2.5"  tint(color255) : "" : "255 51 0"
    glow(color1)  push(vector)  flies(boolean) : "" : 1  note(string) : "" : "7"
    size(choices) : "" : 2 = [ 1 : "Small"  2 : "Big" ]  mood(choices) : "" : "x" = [ "x" : "X" ]
    eats(flags) = [ 1 : "Grass" : 0  2 : "Coins" : 1  8 : "Bats" : 1 ]
    spawnflags(flags) = [ 2 : "Starts Asleep" : 1  4 : "B" : 0 ]
]"""


def keys_of(**keys):
    base, own = (each.entity_class for each in read_fgd(FGD).statements)
    stored = decode_classes(encode_classes({"slime": own.inheriting(base)}, []))["slime"]
    found, complaints = typed_keys(Entity(1, tuple(keys.items())), stored)
    return {
        name: (key.type, *(key.numbers or [key.text])) for name, key in found.items()
    }, complaints


def test_absent_keys_take_their_classes_defaults():
    assert keys_of()[0] == {
        "health": ("integer", 30),
        "speed": ("float", 2.5),
        "tint": ("colour", 1, 0.2, 0),
        "flies": ("boolean", 1),
        "note": ("text", 7),
        "size": ("integer", 2),
        "mood": ("text", "x"),
        "eats": ("integer", 10),
        "spawnflags": ("integer", 3),
        "a": ("boolean", 1),
        "starts_asleep": ("boolean", 1),
        "b": ("boolean", 0),
    }


@pytest.mark.parametrize(
    ("key", "text", "expected", "complaints"),
    [
        ("HEALTH", " 99", ("integer", 99), 0),
        ("health", "0", ("integer", 0), 0),
        ("health", "nan", ("integer", 30), 1),
        ("speed", "1,5", ("float", 2.5), 1),
        ("tint", "0 0 1", ("colour", 0, 0, 1 / 255), 0),
        ("tint", "0 0.5 1", ("colour", 0, 0.5, 1), 0),
        ("tint", "#ff3300", ("colour", 1, 0.2, 0), 0),
        ("glow", "0 0 1", ("colour", 0, 0, 1), 0),
        ("glow", "1.5 1 0.5", ("colour", 1.5, 1, 0.5), 0),
        ("glow", "255 0 51 200", ("colour", 1, 0, 0.2), 0),
        ("push", "1 -2 3", ("vector", 1, -2, 3), 0),
        ("push", "1 2", None, 1),
        ("flies", "False", ("boolean", 0), 0),
        ("unknown", "a b", ("text", "a b"), 0),
    ],
)
def test_a_value_is_read_as_its_type(key, text, expected, complaints):
    found, said = keys_of(**{key: text})
    assert (found.get(key.lower()), len(said)) == (expected, complaints)


def test_classes_that_were_stored_without_types_are_read():
    (found,) = decode_classes(b'{"a": ["A", [], {"k": ["K", "1", []]}, [[2, "F"]]]}').values()
    assert (found.keys["k"].default, found.flags, found.types) == ("1", {2: "F"}, {})


# The values are those of each game's doors and triggers code.
@pytest.mark.parametrize(
    ("game", "classname", "keys", "expected"),
    [
        ("QUAKE", "func_door", {}, {"touch": True, "wait": 3, "joins": True}),
        ("QUAKE", "func_door", {"targetname": "a"}, {"touch": False, "name": "a"}),
        ("QUAKE", "func_door", {"spawnflags": "36"}, {"toggles": True, "joins": False}),
        ("GENERIC", "func_door", {"spawnflags": "36"}, {"toggles": False}),
        ("QUAKE3", "func_door", {"team": "t"}, {"wait": 2, "team": "t", "joins": False}),
        ("DOOM3", "func_door", {"name": "a"}, {"touch": True, "name": "a"}),
        ("QUAKE", "trigger_multiple", {"spawnflags": "1"}, {"touch": False, "wait": 0.2}),
        ("QUAKE2", "trigger_multiple", {"spawnflags": "1"}, {"touch": True}),
        ("QUAKE", "trigger_once", {"killtarget": "a", "delay": "2"}, {"kills": [("a", 2)]}),
        ("QUAKE", "trigger_counter", {}, {"behaviour": "relay", "needed": 2, "wait": -1}),
        ("QUAKE", "trigger_teleport", {"targetname": "a"}, {"touch": False}),
        ("QUAKE2", "func_rotating", {}, {"starts_on": False}),
        ("QUAKE3", "target_delay", {"target": "a"}, {"targets": [("a", 1)]}),
        ("HALF_LIFE", "multi_manager", {"a#1": "1.5", "angle": "0"}, {"targets": [("a", 1.5)]}),
    ],
)
def test_an_entity_does_what_its_game_has_it_do(game, classname, keys, expected):
    profile = profile_of(game)
    (entity,) = game_entities(
        [Entity(1, (("classname", classname), *keys.items()))], profile.entities
    )
    logic = logic_of(entity, profile.logic, is_trigger=False)._asdict()
    assert {name: logic[name] for name in expected} == expected


def room(low, high, colour):
    """Return the six inner faces of a box, all with one light."""
    triangles = []
    for axis, side in np.ndindex(3, 2):
        corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])[:: 1 - 2 * side]
        quad = np.roll(np.column_stack([np.full(4, side), corners]), axis, axis=1)
        triangles += [quad[[0, 1, 2]], quad[[0, 2, 3]]]
    corners = low + np.array(triangles) * np.subtract(high, low)
    return LitTriangles(corners.astype(float), np.zeros((12, 3, 2)), np.array([[colour]], float))


def light_at(packed, point, normal):
    """Look a point up as Godot's renderer does, and check that it is in the tetrahedron found."""
    points, harmonics, tetrahedra, tree = (
        np.frombuffer(zlib.decompress(b64decode(packed[name])), dtype)
        for name, dtype in (
            ("points", "(3,)<f4"),
            ("harmonics", "(4,3)<f4"),
            ("tetrahedra", "(4,)<i4"),
            ("bsp", "(4,)<f4,(2,)<i4"),
        )
    )
    node = 0
    while node >= 0:
        plane, (over, under) = tree[node]
        assert all(child < 0 or child > node for child in (over, under))
        node = over if plane[:3] @ point > plane[3] else under
    corners = tetrahedra[-1 - node]
    weights = np.linalg.solve(np.vstack([points[corners].T, np.ones(4)]), [*point, 1])
    assert weights.min() > -1e-4
    x, y, z = normal
    return np.array([0.886227, *np.multiply(1.023327, [y, z, x])]) @ np.tensordot(
        weights, harmonics[corners], 1
    )


def test_an_object_gets_the_light_of_the_room_that_it_is_in():
    rooms = (
        room((0, 0, 0), (512, 200, 300), (0.8, 0.2, 0)),
        room((544, 0, 0), (900, 200, 300), (0, 0, 0.4)),
    )
    packed = pack_probes(light_grid(list(rooms)), 0.5)
    for point in np.random.default_rng(1).uniform((1, 1, 1), (440, 199, 299), (50, 3)):
        up, side, down = (
            light_at(packed, point / 2, n) for n in ((0, 1, 0), (1, 0, 0), (0, -1, 0))
        )
        assert side == pytest.approx([0.8 * 0.81, 0.2 * 0.81, 0], abs=0.01)
        assert up[0] > side[0] > down[0] > 0
    assert light_at(packed, np.array([400, 5, 20]), (1, 0, 0)) == pytest.approx(
        [0, 0, 0.32], abs=0.01
    )
    assert light_at(packed, np.array([-900, 700, 20]), (1, 0, 0)).min() > 0.05

"""Where a mover's keys send it. The values follow the games' own code."""

import numpy as np
import pytest

from support.maps import box, entity, level_of, world


def travel(folder, classname, *others, game="QUAKE", **keys):
    """Of a mover from the origin to (64, 32, 16)."""
    mover = entity(classname, box(high=(64, 32, 16)), **keys)
    level = level_of(folder, world(), mover, *others, game=game, animate_movers=True)
    return next(node.travel for node in level.nodes if node.name == classname)


def corners(*keys):
    places = ("0 0 0", "100 0 0", "100 100 0")
    return [
        entity("path_corner", origin=place, targetname=f"p{number}", **more)
        for number, (place, more) in enumerate(zip(places, keys, strict=True))
    ]


@pytest.mark.parametrize(
    ("game", "classname", "keys", "first", "last", "seconds"),
    [
        ("QUAKE", "func_door", {}, (0, 0, 0), (58, 0, 0), 0.58),
        ("QUAKE", "func_door", {"angle": -2, "lip": 2, "speed": 32}, (0, 0, 0), (0, 0, -16), 0.5),
        ("QUAKE", "func_door", {"angle": 90, "spawnflags": 1}, (0, 26, 0), (0, 0, 0), 0.26),
        ("QUAKE", "func_button", {"angle": 270, "spawnflags": 1}, (0, 0, 0), (0, -30, 0), 0.75),
        ("QUAKE", "func_door_secret", {}, (0, 0, 0), (66, -34, 0), 3.0),
        ("QUAKE", "func_door_secret", {"spawnflags": 4}, (0, 0, 0), (66, 0, -18), 2.68),
        ("QUAKE", "func_plat", {"height": 75}, (0, 0, -75), (0, 0, 0), 0.5),
        ("QUAKE2", "func_plat", {"height": 75, "speed": 15}, (0, 0, -75), (0, 0, 0), 0.5),
        ("QUAKE3", "func_door", {"lip": -14}, (0, 0, 0), (80, 0, 0), 0.2),
        ("HALF_LIFE", "func_door", {"angles": "0 180 0"}, (0, 0, 0), (-64, 0, 0), 0.64),
        ("DOOM3", "func_door", {"movedir": 90, "speed": 24}, (0, 0, 0), (0, 24, 0), 1.0),
        ("GENERIC", "func_door", {"spawnflags": 1}, (0, 0, 0), (58, 0, 0), 0.58),
    ],
)
def test_a_door_or_a_lift_slides(tmp_path, game, classname, keys, first, last, seconds):
    found = travel(tmp_path, classname, game=game, **keys)
    assert found.offsets[[0, -1]] == pytest.approx(np.array([first, last]))
    assert (found.times[-1], found.loops) == (pytest.approx(seconds), False)


@pytest.mark.parametrize(
    ("classname", "keys", "angles", "loops"),
    [
        ("func_door_rotating", {}, (0, 0, 90), False),
        ("func_door_rotating", {"distance": 200, "spawnflags": 66}, (-200, 0, 0), False),
        ("func_rotating", {"spawnflags": 8}, (0, 360, 0), True),
    ],
)
def test_a_hinge_or_a_fan_turns_in_small_steps(tmp_path, classname, keys, angles, loops):
    found = travel(tmp_path, classname, game="QUAKE2", **keys)
    assert (found.angles[-1].tolist(), found.loops) == (list(angles), loops)
    assert found.times[-1] == pytest.approx(np.abs(angles).max() / 100)
    assert np.abs(np.diff(found.angles, axis=0)).max() <= 45


@pytest.mark.parametrize(
    ("game", "start"),
    [("QUAKE", (1, 1, 1)), ("HALF_LIFE", (-32, -16, -8)), ("QUAKE3", (-32, -16, -8))],
)
def test_a_train_goes_round_its_corners_and_waits(tmp_path, game, start):
    route = corners({"target": "p1"}, {"target": "p2", "wait": 2}, {"target": "p0"})
    found = travel(tmp_path, "func_train", *route, game=game, target="p0", speed=50)
    assert found.times == pytest.approx([0, 2, 4, 6, 6 + 8**0.5])
    assert found.offsets[[0, 2, -1]] - start == pytest.approx(
        np.array([[0] * 3, [100, 0, 0], [0] * 3])
    )
    assert (found.loops, found.start.any()) == (True, False)


@pytest.mark.parametrize(
    ("second", "third", "poses"),
    [
        ({"target": "p2"}, {}, 3),
        ({"target": "p2", "wait": -1}, {}, 2),
        ({"target": "p2"}, {"target": "p1"}, 4),
    ],
)
def test_a_route_that_does_not_return_to_its_start_ends(tmp_path, second, third, poses):
    found = travel(tmp_path, "func_train", *corners({"target": "p1"}, second, third), target="p0")
    assert (len(found.times), found.loops) == (poses, False)


def test_a_track_train_steers(tmp_path):
    route = corners({"target": "p1"}, {"target": "p2"}, {})
    found = travel(tmp_path, "func_tracktrain", *route, game="HALF_LIFE", target="p0")
    assert found.angles[:, 2] % 360 == pytest.approx([180, 225, 270])


@pytest.mark.parametrize(
    ("classname", "keys"),
    [("func_train", {"target": "nowhere"}), ("func_door", {"lip": 66}), ("func_wall", {})],
)
def test_what_has_nowhere_to_go_stands_still(tmp_path, classname, keys):
    assert travel(tmp_path, classname, **keys) is None

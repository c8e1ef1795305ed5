"""Where a mover's keys send it. Each value is worked out by hand from the game's own code.

Quake: doors.qc, buttons.qc, plats.qc and subs.qc. Quake 2: g_func.c. Quake 3: g_mover.c.
Half-Life: doors.cpp, buttons.cpp, bmodels.cpp and plats.cpp. Doom 3: Mover.cpp.
"""

import numpy as np
import pytest

from brushwork.core.geometry.rotations import transformed
from support.maps import box, entity, level_of, world

HALF = 0.5**0.5


def mover(folder, classname, *others, game="QUAKE", **keys):
    """Load a mover whose box is from the origin to (64, 32, 16), and return its node."""
    own = entity(classname, box(high=(64, 32, 16)), **keys)
    level = level_of(folder, world(), own, *others, game=game, animate_movers=True)
    return next(node for node in level.nodes if node.role.to_text() == "mesh")


def travel(*arguments, **keys):
    return mover(*arguments, **keys).travel


def at(found, seconds, values="offsets"):
    return [np.interp(seconds, found.times, axis) for axis in getattr(found, values).T]


def corners(*keys, classname="path_corner"):
    places = ("0 0 0", "100 0 0", "100 200 0")
    return [
        entity(classname, **{"origin": place, "targetname": f"p{number}", **more})
        for number, (place, more) in enumerate(zip(places, keys, strict=True))
    ]


@pytest.mark.parametrize(
    ("game", "classname", "keys", "last", "seconds"),
    [
        ("QUAKE", "func_door", {}, (56, 0, 0), 0.56),
        ("QUAKE", "func_door", {"lip": 0, "mangle": "0 90 0"}, (56, 0, 0), 0.56),
        ("QUAKE", "func_door", {"angle": -2, "lip": 2, "speed": 28}, (0, 0, -14), 0.5),
        ("QUAKE", "func_door", {"angles": "90 0 0"}, (0, 0, -8), 0.08),
        ("QUAKE", "func_door", {"angles": "0 -1 0"}, (0, 0, 8), 0.08),
        (
            "QUAKE",
            "func_door",
            {"angle": 135},
            (8 * HALF - 16, 16 - 8 * HALF, 0),
            0.32 * HALF - 0.08,
        ),
        ("QUAKE", "func_button", {"angle": 270, "spawnflags": 1}, (0, -28, 0), 0.7),
        ("QUAKE", "func_door_secret", {}, (64, -32, 0), 2.92),
        ("QUAKE", "func_door_secret", {"spawnflags": 4, "t_length": 34}, (34, 0, -16), 2.0),
        ("QUAKE2", "func_door", {}, (58, 0, 0), 0.58),
        ("QUAKE2", "func_door", {"angle": 135}, (8 * HALF - 50, 50 - 8 * HALF, 0), HALF - 0.08),
        ("QUAKE2", "func_button", {"angle": 90}, (0, 30, 0), 0.75),
        ("QUAKE2", "func_water", {"angle": -1}, (0, 0, 18), 0.72),
        ("QUAKE2", "func_door_secret", {"spawnflags": 2, "t_length": 9}, (66, 34, 0), 3.0),
        ("QUAKE3", "func_door", {"lip": -14}, (80, 0, 0), 0.2),
        ("QUAKE3", "func_door", {"lip": 0}, (66, 0, 0), 0.165),
        ("QUAKE3", "func_button", {"lip": 0, "angle": 90}, (0, 34, 0), 0.85),
        ("HALF_LIFE", "func_door", {"angles": "0 180 0"}, (-64, 0, 0), 0.64),
        ("HALF_LIFE", "func_door", {"angles": "-90 0 0", "lip": 6}, (0, 0, 10), 0.1),
        ("HALF_LIFE", "func_button", {"lip": 0}, (60, 0, 0), 1.5),
        ("DOOM3", "func_door", {"movedir": 90, "angle": 180, "speed": 26}, (0, 26, 0), 1.0),
        ("DOOM3", "func_door", {"angle": -1, "lip": 0, "time": 3}, (0, 0, 18), 3.0),
        ("GENERIC", "func_door", {"spawnflags": 1}, (56, 0, 0), 0.56),
    ],
)
def test_a_door_slides_open(tmp_path, game, classname, keys, last, seconds):
    found = travel(tmp_path, classname, game=game, **keys)
    assert found.offsets[[0, -1]] == pytest.approx(np.array([(0, 0, 0), last]))
    assert (found.times[-1], found.loops) == (pytest.approx(seconds), False)


@pytest.mark.parametrize(
    ("game", "classname", "keys", "first"),
    [
        ("QUAKE", "func_door", {"angle": 90, "spawnflags": 1}, (0, 24, 0)),
        ("HALF_LIFE", "momentary_door", {"spawnflags": 1}, (64, 0, 0)),
        ("DOOM3", "func_door", {"start_open": 1}, (58, 0, 0)),
        ("QUAKE", "func_plat", {"lip": 2}, (0, 0, -8)),
        ("QUAKE", "func_plat", {"height": 75}, (0, 0, -75)),
        ("QUAKE2", "func_plat", {"lip": 2}, (0, 0, -16)),
        ("QUAKE3", "func_plat", {"lip": 0, "targetname": "lift"}, (0, 0, -18)),
        ("HALF_LIFE", "func_plat", {"lip": 2}, (0, 0, -10)),
        ("DOOM3", "func_plat", {"lip": 2, "name": "lift"}, (0, 0, -14)),
    ],
)
def test_an_open_door_and_a_lift_start_away_from_the_editors_place(
    tmp_path, game, classname, keys, first
):
    node = mover(tmp_path, classname, game=game, **keys)
    assert node.travel.offsets[[0, -1]] == pytest.approx(np.array([first, (0, 0, 0)]))
    assert node.offset == pytest.approx(first)


@pytest.mark.parametrize("game", ["QUAKE", "QUAKE2", "HALF_LIFE"])
def test_a_lift_that_is_triggered_starts_at_the_top(tmp_path, game):
    found = travel(tmp_path, "func_plat", game=game, height=40, targetname="lift")
    assert found.offsets[[0, -1], 2].tolist() == [0, -40]


@pytest.mark.parametrize(
    ("game", "keys", "seconds", "time", "covered"),
    [
        ("QUAKE", {}, 2.0, 0.4, 60),
        # The game's frames of 0.1 s cover 5, 10, 15, twelve times 20, 15, 10 and 5 units.
        ("QUAKE2", {}, 1.8, 0.4, 50),
        # The frames cover 5, twenty-nine times 10, and 5 units.
        ("QUAKE2", {"speed": 100}, 3.1, 1.0, 95),
        # The ramps of 0.25 s lie within the 3 s, so the top speed is 300 / 2.75.
        ("DOOM3", {}, 3.0, 0.25, 300 / 2.75 * 0.125),
    ],
)
def test_a_lift_gathers_speed_as_in_its_game(tmp_path, game, keys, seconds, time, covered):
    found = travel(tmp_path, "func_plat", game=game, height=300, **keys)
    assert (found.times[-1], at(found, time)[2]) == pytest.approx((seconds, covered - 300))


def test_a_quake_2_door_that_accelerates_counts_in_units_a_frame(tmp_path):
    # The game's frames cover 2, 4, eleven times 6, 4 and 2 units.
    found = travel(tmp_path, "func_door", game="QUAKE2", lip=-12, speed=6, accel=2, decel=2)
    assert (found.times[-1], at(found, 0.3)[0]) == pytest.approx((1.5, 12))


def test_a_doom_3_doors_angle_does_not_turn_it(tmp_path):
    def size(**keys):
        door = entity("func_door", box(high=(64, 32, 16)), angle=90, **keys)
        (node,) = [n for n in level_of(tmp_path, "Version 2\n", world(), door).nodes if n.content]
        return np.ptp(transformed(node.matrix, node.content.positions), axis=0)

    assert size() == pytest.approx([64, 32, 16])
    assert size(movedir=0) == pytest.approx([32, 64, 16])


@pytest.mark.parametrize(
    ("game", "classname", "keys", "first", "last", "seconds"),
    [
        ("QUAKE2", "func_door_rotating", {"angle": 30}, (0, 0, 0), (0, 0, 90), 0.9),
        ("QUAKE2", "func_door_rotating", {"speed": -45}, (0, 0, 0), (0, 0, 90), 2.0),
        (
            "QUAKE2",
            "func_door_rotating",
            {"distance": 200, "spawnflags": 67},
            (-200, 0, 0),
            (0, 0, 0),
            2.0,
        ),
        ("QUAKE2", "func_rotating", {"spawnflags": 8}, (0, 0, 0), (0, 360, 0), 3.6),
        ("QUAKE3", "func_rotating", {"spawnflags": 2, "speed": -90}, (0, 0, 0), (0, 0, -360), 4.0),
        ("HALF_LIFE", "func_rotating", {"spawnflags": 6}, (0, 0, 0), (-360, 0, 0), 3.6),
        (
            "HALF_LIFE",
            "func_rot_button",
            {"distance": 60, "spawnflags": 129, "angles": "10 20 30"},
            (30, 10, 20),
            (30, 70, 20),
            1.5,
        ),
        ("HALF_LIFE", "momentary_rot_button", {"distance": -50}, (0, 0, 0), (0, 0, -50), 0.5),
        ("HALF_LIFE", "func_platrot", {"height": 300, "rotation": 180}, (0, 0, 0), (0, 0, 180), 2),
    ],
)
def test_a_hinge_or_a_fan_turns_in_small_steps(
    tmp_path, game, classname, keys, first, last, seconds
):
    found = travel(tmp_path, classname, game=game, **keys)
    assert found.angles[[0, -1]] == pytest.approx(np.array([first, last]))
    assert (found.times[-1], found.loops) == (pytest.approx(seconds), classname == "func_rotating")
    assert np.abs(np.diff(found.angles, axis=0)).max() <= 45


def test_a_phase_delays_a_bobbing_platform(tmp_path):
    keys = {"phase": 0.25, "height": 10, "speed": 8, "spawnflags": 2}
    node = mover(tmp_path, "func_bobbing", game="QUAKE3", **keys)
    assert [at(node.travel, time)[1] for time in (0, 2, 4, 8)] == pytest.approx([-10, 0, 10, -10])
    assert (node.travel.loops, node.offset) == (True, (0, 0, 0))


def test_a_pendulum_swings_by_its_length(tmp_path):
    found = travel(
        tmp_path, "func_pendulum", game="QUAKE3", origin="32 16 149", phase=0.5, angle=90
    )
    period = 2 * np.pi * (3 * 150 / 800) ** 0.5
    assert found.times[-1] == pytest.approx(period)
    assert at(found, period / 4, "angles") == pytest.approx([-30, 0, 90])


@pytest.mark.parametrize(
    ("game", "keys", "start"),
    [
        ("QUAKE", {}, (0, 0, 0)),
        ("QUAKE2", {}, (1, 1, 1)),
        ("HALF_LIFE", {}, (-32, -16, -8)),
        ("QUAKE3", {"origin": "8 4 2"}, (-8, -4, -2)),
        ("QUAKE3", {}, (0, 0, 0)),
    ],
)
def test_a_train_goes_round_its_corners_and_waits(tmp_path, game, keys, start):
    route = corners({"target": "p1"}, {"target": "p2", "wait": 2}, {"target": "p0"})
    found = travel(tmp_path, "func_train", *route, game=game, target="p0", speed=50, **keys)
    places = np.array([at(found, time) for time in (0, 2, 4, 6, found.times[-1])]) - start
    assert places == pytest.approx(
        np.array([[0, 0], [100, 0], [100, 0], [100, 100], [0, 0]]) @ np.eye(2, 3)
    )
    rests = 0.2 * (game == "QUAKE")
    assert found.times[-1] == pytest.approx(8 + 20**0.5 + rests)
    assert (found.loops, found.start.any()) == (True, False)


@pytest.mark.parametrize(("game", "seconds"), [("QUAKE2", 6), ("HALF_LIFE", 12), ("QUAKE3", 8)])
def test_a_corners_speed_lasts_as_long_as_in_the_game(tmp_path, game, seconds):
    route = corners({"target": "p1", "speed": 25}, {"target": "p2"}, {})
    found = travel(tmp_path, "func_train", *route, game=game, target="p0", speed=50)
    assert found.times[-1] == pytest.approx(seconds)


def test_a_quake_3_train_waits_at_its_first_corner_and_finds_the_next_among_others(tmp_path):
    speaker = entity("target_speaker", targetname="p1", origin="0 0 999")
    route = corners({"target": "p1", "wait": 3}, {"target": "p0", "wait": -1}, {})
    found = travel(tmp_path, "func_train", speaker, *route, game="QUAKE3", target="p0")
    assert (found.times.tolist(), found.offsets[:, 0].tolist()) == ([0, 3, 4, 5], [0, 0, 100, 0])


@pytest.mark.parametrize(
    ("game", "flag", "seconds"), [("QUAKE2", 1, 2), ("HALF_LIFE", 2, 7), ("QUAKE", 3, 8.1)]
)
def test_a_train_jumps_to_a_teleporting_corner(tmp_path, game, flag, seconds):
    route = corners({"target": "p1"}, {"target": "p2", "spawnflags": flag, "wait": 5}, {})
    found = travel(tmp_path, "func_train", *route, game=game, target="p0")
    assert found.times[-1] == pytest.approx(seconds, abs=0.01)
    assert at(found, 0.01)[0] - found.offsets[0, 0] == pytest.approx(1 if game == "QUAKE" else 100)


@pytest.mark.parametrize(
    ("game", "second", "third", "end"),
    [
        ("QUAKE", {}, {}, (100, 200, 0)),
        ("QUAKE", {"wait": -1}, {}, (100, 0, 0)),
        ("QUAKE", {}, {"target": "p1"}, (100, 0, 0)),
        ("HALF_LIFE", {"spawnflags": 1}, {"target": "p0"}, (100, 0, 0)),
    ],
)
def test_a_route_that_does_not_return_to_its_start_ends(tmp_path, game, second, third, end):
    route = corners({"target": "p1"}, {"target": "p2", **second}, third)
    found = travel(tmp_path, "func_train", *route, game=game, target="p0")
    assert (tuple(found.offsets[-1] - found.offsets[0]), found.loops) == (end, False)


@pytest.mark.parametrize(("flags", "seconds", "pitch"), [(0, 3, 36.87), (1, 3, 0), (2, 6, 36.87)])
def test_a_track_train_steers_and_climbs(tmp_path, flags, seconds, pitch):
    second, third = {"target": "p2", "speed": 40, "wait": 9}, {"origin": "100 160 120"}
    route = corners({"target": "p1"}, second, third, classname="path_track")
    keys = {"target": "p0", "wheels": 20, "height": 4, "spawnflags": flags}
    found = travel(tmp_path, "func_tracktrain", *route, game="HALF_LIFE", **keys)
    assert (found.times[-1], *found.offsets[0]) == pytest.approx((seconds, -32, -16, -4))
    angles = np.array([at(found, time, "angles") for time in (0.8, 1.0, seconds)]) % 360
    wanted = [[0, 0, 180], [0, pitch, 270], [0, pitch, 270]]
    assert angles == pytest.approx(np.array(wanted), abs=0.01)


@pytest.mark.parametrize(
    ("game", "classname", "keys"),
    [
        ("QUAKE", "func_train", {"target": "nowhere"}),
        ("QUAKE", "func_door", {"lip": 64}),
        ("QUAKE", "func_wall", {}),
        ("QUAKE3", "func_plat", {"height": 0}),
        ("HALF_LIFE", "func_door_rotating", {}),
        ("HALF_LIFE", "func_button", {"spawnflags": 1}),
    ],
)
def test_what_has_nowhere_to_go_stands_still(tmp_path, game, classname, keys):
    assert travel(tmp_path, classname, game=game, **keys) is None


@pytest.mark.parametrize(
    ("game", "keys", "seconds", "time", "covered"),
    [
        # The top speed is 300 / (4 - (1 + 2) / 2) = 120, and it is reached after 1 s.
        ("DOOM3", {"time": 4, "accel_time": 1, "decel_time": 2}, 4.0, 1.0, 60),
        # Frames of 0.1 s cover 10, thirteen times 20, 15, 10 and 5 units.
        ("QUAKE2", {"accel": 100, "decel": 50}, 1.7, 0.5, 90),
        ("QUAKE3", {}, 1.5, 0.5, 100),
        ("HALF_LIFE", {}, 2.0, 0.5, 75),
        ("HALF_LIFE", {"speed": 60}, 5.0, 0.5, 30),
    ],
)
def test_the_timing_keys_of_a_lift(tmp_path, game, keys, seconds, time, covered):
    found = travel(tmp_path, "func_plat", game=game, height=300, **keys)
    assert (found.times[-1], at(found, time)[2]) == pytest.approx((seconds, covered - 300))


def test_the_size_keys_of_a_secret_door(tmp_path):
    found = travel(tmp_path, "func_door_secret", angle=90, t_width=10, t_length=75)
    assert found.offsets.tolist() == [[0, 0, 0], [10, 0, 0], [10, 0, 0], [10, 75, 0]]
    assert found.times == pytest.approx([0, 0.2, 1.2, 2.7])


@pytest.mark.parametrize(("flags", "peak"), [(0, [0, 0, 32]), (1, [32, 0, 0])])
def test_the_default_keys_of_a_bobbing_platform(tmp_path, flags, peak):
    found = travel(tmp_path, "func_bobbing", game="QUAKE3", spawnflags=flags)
    assert (found.times[-1], at(found, 1)) == (4, pytest.approx(peak))


def test_the_speed_and_angles_keys_of_a_pendulum(tmp_path):
    found = travel(tmp_path, "func_pendulum", game="QUAKE3", speed=12, angles="5 40 3")
    assert at(found, found.times[-1] / 4, "angles") == pytest.approx([3 + 12, 5, 40])


@pytest.mark.parametrize(
    ("keys", "second", "third", "seconds"),
    [
        ({"speed": 50}, {}, {}, 300 / 50),
        ({"speed": 50, "startspeed": 20}, {}, {}, 300 / 20),
        ({}, {}, {"spawnflags": 1}, 100 / 100),  # The train stops before a disabled track.
        ({}, {"spawnflags": 8, "speed": 40}, {}, 100 / 100 + 200 / 40),  # It loses its driver.
    ],
)
def test_the_speed_keys_of_a_track_train(tmp_path, keys, second, third, seconds):
    route = corners({"target": "p1"}, {"target": "p2", **second}, third, classname="path_track")
    found = travel(tmp_path, "func_tracktrain", *route, game="HALF_LIFE", target="p0", **keys)
    assert found.times[-1] == pytest.approx(seconds)

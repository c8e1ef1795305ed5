"""Several vehicles as one train: bogies, couplings, junctions, reversing and stops."""

import math

import bpy
import numpy as np
import pytest
from mathutils import Vector

from support.curves import activate, add_curve, add_object, from_above, new_picker, world_matrix
from support.railway import add_cars, add_station, positions, ride_route, update

FPS = 24


def trace(cars, last, step=6):
    """The (frames, cars, 3) positions from frame 1 on."""
    return np.array([positions(*cars, frame=frame) for frame in range(1, last + 1, step)])


def gaps(places):
    return np.linalg.norm(np.diff(places, axis=1), axis=2)


def test_each_vehicle_stands_on_two_bogies():
    track = add_curve(
        [(20 * math.cos(a), 20 * math.sin(a)) for a in np.linspace(0, 3, 600)], name="Bend"
    )
    cars = add_cars(10, 16)
    for y in (-3, 5):
        bogie = add_object("Bogie", None)
        bogie.parent, bogie.location.y = cars[1], y
    update()
    bpy.ops.object.ride_curve(curve=track.name, along=30, speed=5, height=1)
    bpy.context.scene.frame_set(40)

    for car, bogies in zip(cars, ((-3.5, 3.5), (-3, 5)), strict=True):
        points = [world_matrix(car) @ Vector((0, y, 0)) for y in bogies]
        assert [(p.xy.length, p.z) for p in points] == [pytest.approx((20, 1), abs=0.01)] * 2


@pytest.mark.parametrize(
    ("along", "reverse", "first", "last"),
    [(40, False, 40, 95), (0, False, 23, 95), (70, True, 70, 5)],
)
def test_a_train_keeps_its_couplings_to_the_end_of_the_line(along, reverse, first, last):
    add_curve([(0, 0), (100, 0)], name="Line")
    cars = add_cars(10, 6, 10)
    bpy.ops.object.ride_curve(curve="Line", along=along, speed=12, gap=1, reverse=reverse, offset=2)
    places, direction = trace(cars, 200), -1 if reverse else 1
    assert np.diff(places[..., 0], axis=1) == pytest.approx(-9 * direction, abs=1e-4)
    assert places[[0, 4, -1], 0, 0] == pytest.approx(
        [first, first + 12 * direction, last], abs=1e-4
    )
    assert places[..., 1] == pytest.approx(2)
    assert world_matrix(cars[2]).col[1].x == pytest.approx(direction)


def test_a_train_accelerates_brakes_and_waits():
    add_curve([(0, 0), (400, 0)], name="Line")
    cars = add_cars(10, 10)
    # 25 m to reach 10 m/s in 5 s, 5 s at that speed, and 10 m to stop in 2 s.
    ride_route(
        ("Line", 50),
        ("Line", 140, 3),
        ("Line", 200),
        ("Line", 300),
        speed=10,
        acceleration=2,
        braking=5,
    )
    seconds = {0: 50, 2: 54, 5: 75, 10: 125, 11: 132.5, 12: 135, 15: 135, 20: 160, 25: 210, 99: 295}
    found = {time: positions(cars[0], frame=1 + FPS * time)[0, 0] for time in seconds}
    assert found == pytest.approx(seconds, abs=1e-3)


def test_a_train_runs_through_the_loop_into_the_siding():
    add_station()
    cars = add_cars(10, 8, 8)
    ride_route(("Main", 30), ("Loop", 70), ("Siding", 999), speed=20, acceleration=0, braking=0)
    places, picker = trace(cars, 400), new_picker()
    assert gaps(places) == pytest.approx(np.broadcast_to([9.5, 8.5], gaps(places).shape), abs=0.04)
    for car in range(3):
        hits = [from_above(picker, x, y) for x, y, _ in places[:, car]]
        assert max(abs(hit.offset) for hit in hits) < 0.15
        names = [hit.object.name for hit in hits]
        assert (names[0], "Loop" in names, names[-1]) == ("Main", True, "Siding")
    assert math.dist(places[-1, 0], (290, -20, 0)) == pytest.approx(5, abs=0.02)


def test_a_train_runs_past_a_turnout_before_it_backs_into_the_siding():
    add_station()
    cars = add_cars(10, 8, 8)
    ride_route(("Main", 280), ("Siding", 60), speed=12, acceleration=0, braking=0)
    places = trace(cars, 360, step=1)
    # The train is 27 long, and its rear just clears the turnout at 220.
    assert places[:, 0, 0].min() == pytest.approx(220 - 27 + 5, abs=0.3)
    assert np.linalg.norm(np.diff(places, axis=0), axis=2).max() < 0.501
    assert gaps(places) == pytest.approx(np.broadcast_to([9.5, 8.5], gaps(places).shape), abs=0.04)
    rear = from_above(new_picker(), *places[-1, 2, :2])
    assert (rear.object.name, rear.along) == ("Siding", pytest.approx(56, abs=0.02))
    assert all(world_matrix(car).col[1].x < -0.8 for car in cars)


def test_a_train_that_comes_back_to_its_start_goes_on_for_ever():
    add_curve([(0, 0), (200, 0)], name="Line")
    cars = add_cars(10, 10)
    ride_route(("Line", 50), ("Line", 115, 2), ("Line", 50, 2), speed=12, acceleration=0, braking=0)
    # It takes 5 s each way.
    found = [positions(*cars, frame=1 + FPS * time)[:, 0] for time in (0, 6, 13, 14 + 1, 28 + 6)]
    assert np.array(found) == pytest.approx(
        np.add.outer([50, 110, 50, 62, 110], [0, -10.5]), abs=1e-3
    )


def test_a_train_goes_round_a_closed_track():
    bpy.ops.curve.primitive_bezier_circle_add(radius=30)
    ring, cars = bpy.context.object, add_cars(8, 8)
    bpy.ops.object.ride_curve(curve=ring.name, along=3, speed=20)
    steps = np.linalg.norm(np.diff(trace(cars, 700), axis=0), axis=2)
    assert steps == pytest.approx(5, abs=0.05)


def test_a_train_follows_its_tracks_unless_its_keys_were_edited():
    line = add_curve([(0, 0), (100, 0)], name="Line")
    cars = add_cars(10, 10)
    bpy.ops.object.ride_curve(curve="Line", along=20, speed=24)
    cars[1].keyframe_insert("location", frame=900)
    line.location.y = 5
    line.data.splines[0].points[1].co.x = 200
    update()
    assert positions(*cars, frame=11) == pytest.approx(
        np.array([(30, 5, 0), (19.5, 0, 0)]), abs=1e-4
    )
    assert positions(cars[0], frame=500)[0, 0] == pytest.approx(195)
    with pytest.raises(RuntimeError, match="Car 1 has an animated transform"):
        bpy.ops.object.ride_curve(curve="Line", along=20)


def test_a_vehicle_changes_between_a_train_and_a_ride_of_its_own():
    add_curve([(0, 0), (100, 0)], name="Line")
    cars = add_cars(10, 10)
    for is_coupled, along in ((False, 20), (True, 40), (False, 60)):
        cars[1].select_set(is_coupled)
        bpy.ops.object.ride_curve(curve="Line", along=along, speed=24)
        assert positions(cars[0], frame=11)[0] == pytest.approx((along + 10, 0, 0), abs=1e-3)
        assert len(cars[0].constraints) == (not is_coupled)
        bpy.context.scene.frame_set(1)


def test_a_vehicle_keeps_its_scale_axis_parent_and_load():
    line = add_curve([(0, 0), (0, 100)], name="Line")
    cars, load = add_cars(4, 2), add_object("Load", None)
    cars[0].scale, cars[1].track_axis, cars[1].scale = (1, 2, 1), "NEG_X", (3, 1, 1)
    cars[1].parent, load.parent, load.location.z = add_object("Depot", None), cars[0], 3
    cars[1].parent.location, cars[1].parent.rotation_euler.z = (5, 5, 5), 2
    for each in (load, line):
        each.select_set(True)
    update()
    bpy.ops.object.ride_curve(curve="Line", along=50, gap=0)
    expected = [(0, 50, 0), (0, 50 - 4 - 3, 0), (0, 50, 3), (0, 0, 0)]
    assert positions(*cars, load, line, frame=1) == pytest.approx(np.array(expected), abs=1e-4)
    assert world_matrix(cars[1]).col[0].xyz[:] == pytest.approx((0, -3, 0), abs=1e-4)


@pytest.mark.parametrize(
    ("stops", "cause"),
    [
        ([("Stub", 5), ("Stub", 9)], "longer than the track"),
        ([("Main", 50), ("Stub", 5)], "cannot reach stop 1"),
        ([("Main", 50)], "Measure a route"),
        ([("Main", 50), ("Nowhere", 5)], "no object named"),
    ],
)
def test_a_journey_that_cannot_be_made_changes_nothing(stops, cause):
    add_station()
    add_curve([(0, 50), (12, 50)], name="Stub")
    cars = add_cars(10, 10)
    with pytest.raises(RuntimeError, match=cause):
        ride_route(*stops)
    assert [(car.animation_data, car.location.x) for car in cars] == [(None, 0)] * 2


def test_a_train_backs_up_to_a_stop_that_is_under_it():
    add_curve([(0, 0), (200, 0)], name="Line")
    cars = add_cars(10, 8, 8)
    stops = ("Line", 50), ("Line", 52), ("Line", 150, 1), ("Line", 140)
    ride_route(*stops, speed=20, acceleration=0, braking=0)
    fronts = trace(cars, 200, step=2)[:, 0, 0] + 5
    assert (fronts.min(), fronts.max(), fronts[-1]) == pytest.approx((55, 150, 140), abs=1e-3)


def test_a_track_is_not_taken_for_a_vehicle():
    _, loop, _ = add_station()
    activate(loop)
    with pytest.raises(RuntimeError, match="Loop is a track"):
        ride_route(("Main", 20), ("Main", 200))

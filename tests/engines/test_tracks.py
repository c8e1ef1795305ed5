"""Real Godot clicks the tracks where Blender does, finds the same routes, and runs the trains."""

import json
import math

import bpy
import numpy as np
import pytest

import brushwork
from support.curves import add_curve, degrees_between, new_picker
from support.godot import play
from support.railway import (
    add_cars,
    add_every_kind_of_track,
    add_station,
    name_of,
    positions,
    random_rays,
    ride_route,
)


@pytest.fixture
def ask(tmp_path):
    def export_and_ask(**asked):
        bpy.ops.export_scene.brush_level(filepath=str(tmp_path / "line.glb"), engine="GODOT")
        (tmp_path / "asked.json").write_text(json.dumps(asked))
        return play(tmp_path / "line.glb", "tracks.gd")

    bpy.ops.wm.read_homefile(use_empty=True)
    brushwork.register()
    yield export_and_ask
    brushwork.unregister()


def test_a_thousand_rays_hit_where_they_do_in_blender(ask):
    add_every_kind_of_track()
    rays, picker = random_rays(1000), new_picker()
    found = ask(rays=rays)
    hits = [picker.cast(*ray) for ray in rays]
    assert [each and each[0] for each in found["casts"]] == [hit and name_of(hit) for hit in hits]
    for hit, theirs in zip(hits, found["casts"], strict=True):
        if hit:
            assert theirs[1:] == pytest.approx([hit.along, hit.offset, *hit.point], abs=0.05)
    # At a turnout two bodies overlap, so only ask that there is one.
    assert [bool(each) for each in found["bodies"]] == [bool(hit) for hit in hits]
    alone = [
        (name_of(h), b)
        for h, b in zip(hits, found["bodies"], strict=True)
        if h and abs(h.point.y) > 25
    ]
    assert [ours for ours, _ in alone] == [body for _, body in alone]


def test_a_track_is_a_banked_path_with_true_distances(ask):
    add_every_kind_of_track()
    picker, objects = new_picker(), bpy.data.objects
    names = ["Banked", "Eased", "Nurbs", "Rational", "Leaning", "Helix"]
    places = [
        (n, f * picker.at(objects[n], 0).length) for n in names for f in (0.1, 0.37, 0.6, 0.95)
    ]
    for (name, along), both in zip(places, ask(places=places)["places"], strict=True):
        hit = picker.at(objects[name], along)
        for (origin, forward, up), degrees in zip(both, (0.2, 2), strict=True):
            assert math.dist(origin, hit.point) < 0.05, name
            assert degrees_between(forward, hit.tangent) < degrees, name
            assert degrees_between(up, hit.up) < degrees, name


def test_junctions_and_routes(ask):
    add_station()
    routes = [
        ("Loop", 30, "Siding", 50, False),
        ("Main", 280, "Siding", 50, True),
        ("Main", 280, "Siding", 50, False),
        ("Main", 290, "Main", 10, False),
    ]
    found = ask(routes=routes)
    assert [(*row[:3], round(row[3], 3)) for row in found["junctions"]] == [
        ("Loop", "start", "Main", 60),
        ("Loop", "end", "Main", 200),
        ("Siding", "start", "Main", 220),
    ]
    assert [legs and [(n, round(a), round(b)) for n, a, b in legs] for legs in found["routes"]] == [
        [("Loop", 30, 141), ("Main", 200, 220), ("Siding", 0, 50)],
        [("Main", 280, 220), ("Siding", 0, 50)],
        None,
        [("Main", 290, 10)],
    ]


def assert_runs_as_in_blender(found, cars, first_frame):
    for second, places in enumerate(found["seconds"], 1):
        expected = positions(*cars, frame=first_frame + 24 * second)
        # Physics is a step or two behind the animation.
        assert np.linalg.norm(places - expected, axis=1).max() < 0.6, second


def test_a_train_is_one_animation_that_runs_into_the_siding(ask):
    add_station()
    cars = add_cars(10, 8, 8)
    ride_route(("Loop", 100), ("Siding", 70), speed=15, acceleration=5, braking=5)
    asked = {"name": "Car 0 ride", "seconds": 14, "vehicles": [car.name for car in cars]}
    found = ask(ride=asked)["ride"]
    assert (found["animations"], found["loops"]) == (["Car 0 ride"], False)
    assert_runs_as_in_blender(found, cars, 0)
    assert found["seconds"][-1][0][1] < -18


@pytest.mark.parametrize("count", [1, 3])
def test_a_closed_ride_loops(ask, count):
    bpy.ops.curve.primitive_bezier_circle_add(radius=10)
    ring, cars = bpy.context.object, add_cars(*[4] * count)
    bpy.context.scene.frame_set(30)
    bpy.ops.object.ride_curve(curve=ring.name, along=7, speed=13)
    found = ask(ride={"name": "Car 0 ride", "seconds": 16, "vehicles": [c.name for c in cars]})[
        "ride"
    ]
    assert found["loops"]
    assert_runs_as_in_blender(found, cars, 30)


def test_two_trains_run_at_once(ask):
    leaders = []
    for y in (0, 20):
        line, cars = add_curve([(0, y), (200, y)]), add_cars(6, 6)
        bpy.ops.object.ride_curve(curve=line.name, along=30, speed=10)
        cars[0].name = f"Engine {y}"
        leaders.append(cars[0])
    asked = {"name": "Engine 0 ride", "seconds": 3, "vehicles": [each.name for each in leaders]}
    assert_runs_as_in_blender(ask(ride=asked)["ride"], leaders, 0)

"""The exported network and the viewport agree, and both know which way a train can go."""

import json
import math

import bpy
import numpy as np
import pytest
from mathutils.geometry import interpolate_bezier

from brushwork.api import import_map
from brushwork.blender.curves.watcher import current_curves
from brushwork.blender.ui.picking.measurement import add_mark
from brushwork.core.curves.frames import frames_along
from brushwork.tracks import TrackNetwork
from support.curves import (
    activate,
    add_curve,
    add_helix,
    add_sleepers,
    add_spline,
    degrees_between,
    from_above,
    new_picker,
)
from support.railway import add_bezier, add_every_kind_of_track, add_station, name_of, random_rays


def export(folder):
    assert bpy.ops.export_scene.track_network(filepath=str(folder / "railway.json")) == {"FINISHED"}
    return TrackNetwork.load(folder / "railway.json")


def legs(route):
    named = ((getattr(leg, "track", None) or leg.object.name, leg) for leg in route.legs)
    return [(name, round(leg.start), round(leg.end)) for name, leg in named]


@pytest.mark.one_blender
def test_a_thousand_rays_hit_the_file_where_they_hit_the_viewport(tmp_path):
    add_every_kind_of_track()
    picker, network, misses = new_picker(), export(tmp_path), 0
    for ray in random_rays(1000):
        ours, theirs = picker.cast(*ray), network.cast(*ray)
        assert (ours and name_of(ours)) == (theirs and theirs.track)
        misses += ours is None
        if ours:
            expected = [ours.along, ours.offset, *ours.point, *ours.tangent]
            found = [theirs.along, theirs.offset, *theirs.point, *theirs.tangent]
            assert found == pytest.approx(expected, abs=0.005), theirs.track
    assert 300 < misses < 700


def test_rungs_are_on_the_curve_with_its_bank_and_width(tmp_path):
    track = add_curve([(0, 0, 0), (60, 30, 5)], "BEZIER", width=3, spline={"tilt": [0.1, -0.4]})
    track.scale = (2, 2, 2)
    export(tmp_path)
    (written,) = json.loads((tmp_path / "railway.json").read_text())["tracks"]
    picker = new_picker()
    assert written["bank"] == pytest.approx([0.1, -0.4], abs=1e-5)
    for along, *rest in written["rungs"]:
        hit = picker.at(track, along)
        assert rest == pytest.approx([*hit.point, *hit.tangent, *hit.left, 6], abs=1e-4)


def test_a_maps_path_is_a_track_but_its_leak_is_not(station):
    station.write_text(station.read_text() + '{\n"classname" "light"\n"origin" "9000 0 0"\n}\n')
    import_map(station, surfaces="PLAYABLE")
    assert "Leak" in bpy.data.objects
    assert list(export(station.parent).tracks) == ["track1 path"]


def test_a_failed_export_leaves_the_earlier_file(tmp_path):
    (tmp_path / "railway.json").write_text("earlier")
    with pytest.raises(RuntimeError, match="no visible curve"):
        export(tmp_path)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize("is_exported", [False, True])
def test_a_train_does_not_reverse_at_a_turnout(tmp_path, is_exported):
    add_station()
    finder = export(tmp_path) if is_exported else new_picker()

    def route(start, end, **options):
        hits = (finder.cast((*point, 9), (0, 0, -1)) for point in (start, end))
        return finder.route(*hits, **options)

    assert legs(route((130, 9), (290, -20), reversing=False)) == [
        ("Loop", 71, 141),
        ("Main", 200, 220),
        ("Siding", 0, 73),
    ]
    assert legs(route((290, -20), (10, 0), reversing=False)) == [
        ("Siding", 73, 0),
        ("Main", 220, 10),
    ]
    assert legs(route((280, 0), (290, -20))) == [("Main", 280, 220), ("Siding", 0, 73)]
    assert route((280, 0), (290, -20), reversing=False) is None
    assert route((100, 0), (130, 9), reversing=False) is None
    assert legs(route((220, 0), (290, -20), reversing=False)) == [("Siding", 0, 73)]


def test_without_reversing_a_train_goes_round_the_loop_to_reach_a_branch():
    square = [(0, 0), (100, 0), (100, 100), (0, 100)]
    ring = add_curve(square, name="Ring", spline={"use_cyclic_u": True})
    branch = add_curve([(40, 0), (80, -30)], name="Branch")
    picker = new_picker()
    route = picker.route(picker.at(ring, 50), picker.at(branch, 50), reversing=False)
    assert legs(route) == [("Ring", 50, 440), ("Branch", 0, 50)]


def test_the_junction_tolerance_is_the_scenes(tmp_path):
    main, branch = add_curve([(0, 0), (100, 0)]), add_curve([(40, 0.3), (80, 30)])
    for tolerance, is_joined in ((0.05, False), (0.4, True)):
        bpy.context.window_manager.curve_picker.junction_tolerance = tolerance
        picker = new_picker()
        assert bool(picker.route(picker.at(main, 0), picker.at(branch, 9))) == is_joined
        assert len(export(tmp_path).junctions) == is_joined


@pytest.mark.parametrize("in_points", [False, True])
def test_sidings_join_at_survey_coordinates(in_points):
    random, far = np.random.default_rng(0), np.array([512_345.678, 5_412_345.678, 400])
    heading = np.array([0.8, 0.6, 0])

    def add(start, *steps):
        track = add_curve(np.array([(0, 0, 0), *steps]) + start * in_points, width=3)
        track.location = start * (not in_points)
        return track

    main = add(far, 2000 * heading)
    sidings = [add(far + heading * along, (60, 20, 0)) for along in random.uniform(0, 2000, 20)]
    bridge = add(far + 900 * heading + (0, 0, 0.5), (0, 60, 0))
    picker = new_picker()
    routes = [picker.route(picker.at(main, 0), picker.at(each, 50)) for each in (*sidings, bridge)]
    assert [bool(each) for each in routes] == [True] * 20 + [False]


@pytest.mark.parametrize("resolution", [1, 12])
@pytest.mark.parametrize(("radius", "width"), [(300, 3), (5000, 1.5), (2, 2)])
def test_a_ribbons_border_is_within_a_hundredth_of_its_width(resolution, radius, width):
    arm = 0.55 * radius
    rows = ((radius, 0), (0, arm)), ((0, radius), (-arm, 0))
    first, last = (
        add_bezier("Bend", *rows, width=width, resolution_u=resolution)
        .data.splines[0]
        .bezier_points
    )
    true = np.array(interpolate_bezier(first.co, first.handle_right, last.handle_left, last.co, 41))
    along = true[2:] - true[:-2]
    lefts = np.cross((0, 0, 1), along / np.linalg.norm(along, axis=1, keepdims=True))
    picker = new_picker()
    for fraction in (-0.51, -0.49, 0.49, 0.51):
        hits = {bool(from_above(picker, x, y)) for x, y, _ in true[1:-1] + fraction * width * lefts}
        assert hits == {abs(fraction) < 0.5}
    # The end is square to the true curve.
    corners = [
        (radius + side * 0.49 * width, ahead * 0.01 * width)
        for ahead in (1, -1)
        for side in (1, -1)
    ]
    assert [bool(from_above(picker, *each)) for each in corners] == [True, True, False, False]


def add_rails(track):
    profile = add_curve(name="Rails")
    for x in (-0.72, 0.72):
        add_spline(profile, [(x - 0.04, 0), (x - 0.04, 0.15), (x + 0.04, 0.15), (x + 0.04, 0)])
    profile.location.z = -99
    track.data.bevel_mode, track.data.bevel_object = "OBJECT", profile
    return track


def test_rails_are_hit_between_them_and_lean_as_they_are_drawn(tmp_path):
    track = add_rails(add_helix(name="Helix"))
    picker, network = new_picker(), export(tmp_path)
    assert list(network.tracks) == ["Helix"]
    for along in (20, 70, 110):
        place = picker.at(track, along, offset=0.4)
        for finder in (picker, network):
            hit = finder.cast(place.location + place.up, -place.up)
            assert (hit.along, hit.offset, hit.distance) == pytest.approx((along, 0.4, 1), abs=0.02)
        beside = picker.cast(picker.at(track, along, offset=0.8).location + place.up, -place.up)
        assert beside is None or beside.distance > 2
    assert abs(place.bank) > 0.5


@pytest.mark.parametrize(
    ("dress", "width"),
    [
        (add_rails, 1.52),
        (add_sleepers, 2.6),
        (lambda track: setattr(track.data, "bevel_depth", 0.3), 0.6),
        (lambda track: None, 1),
    ],
)
def test_add_track_width_takes_the_width_that_is_drawn(dress, width):
    track = add_curve([(0, 0), (50, 20), (100, 0)], "BEZIER", twist_mode="Z_UP")
    dress(track)
    activate(track)
    bpy.ops.object.add_track_width()
    assert track["track_width"] == pytest.approx(width, abs=0.02)


def test_a_routes_curve_leaves_the_pointer_and_the_network_to_the_track(tmp_path):
    main, _, siding = add_station()
    picker = new_picker()
    for hit in (picker.at(main, 10), picker.at(siding, 60)):
        add_mark(bpy.context, current_curves(bpy.context).instance(hit.key), hit)
    bpy.ops.object.route_to_curve()
    picker = new_picker()
    for track, along in [(main, x) for x in range(12, 55, 3)] + [(siding, 40), (siding, 55)]:
        over = np.add(picker.at(track, along, offset=0.7).location, (0, 0, 9))
        assert [hit.object.name for hit in picker.cast_all(over, (0, 0, -1))] == [
            track.name,
            "Route",
        ]
    route = picker.route(picker.at(main, 0), picker.at(siding, 70))
    assert [leg.object for leg in route.legs] == [main, siding]
    assert list(export(tmp_path).tracks) == ["Loop", "Main", "Siding"]


@pytest.mark.one_blender
def test_frames_in_bulk_are_those_of_single_hits():
    add_every_kind_of_track()
    add_helix(twist_mode="MINIMUM")
    add_helix("NURBS", twist_mode="Z_UP").scale = (1, 2, -1)
    for instance in current_curves(bpy.context).instances:
        spline = instance.spline(0)
        distances = np.linspace(0, spline.length, 23)[: -1 if spline.cyclic else None]
        frames = frames_along(spline, distances)
        for row, along in enumerate(distances):
            hit = instance.at(along)
            assert math.dist(frames.points[row], hit.point) < 2e-4
            assert degrees_between(frames.tangents[row], hit.tangent) < 0.01
            assert degrees_between(frames.ups[row], hit.up) < 0.01

"""The settings that lamps, cameras, movers and paths get in Blender."""

import math

import bpy
import numpy as np
import pytest

from brushwork.blender.importer.curves import CurveData, curve_digest, curve_points, new_curve
from brushwork.blender.importer.lights import falloff_unlinked, light_settings
from brushwork.blender.importer.object_settings import (
    camera_settings,
    has_own_keyframes,
    has_value,
    keyframes_of,
    read_keyframes,
    write_keyframes,
    write_setting,
)
from brushwork.core.games.lights import LightKind
from brushwork.core.games.movers import Travel
from brushwork.core.level.nodes import Camera, Curve, Lamp, LampFalloff, Spline


def test_a_lamps_lengths_are_scaled_and_its_angles_are_in_radians():
    falloff = LampFalloff(-2, 3, 4, 5, 6)
    for kind, expected in {
        "SUN": {"energy": 3 * math.pi, "angle": math.pi / 3, "shadow_maximum_resolution": 0.5},
        "POINT": {"energy": 3 * math.pi**2, "shadow_soft_size": 4, "falloff": [-4, 3, 4, 5, 3]},
        "SPOT": {
            "spot_size": math.pi / 3,
            "spot_blend": 0.2,
            "cutoff_distance": 50,
            "use_custom_distance": True,
        },
        "AREA": {
            "energy": 0.75 * math.pi**2,
            "size": 4,
            "size_y": 7,
            "shadow_maximum_resolution": 2,
        },
    }.items():
        lamp = Lamp(
            LightKind[kind], (1, 0.5, 0), 3, 100, (8, 14), 60, 0.2, False, False, falloff, (1, 2)
        )
        found = light_settings(lamp, 0.5)
        for name, value in (
            expected | {"use_shadow": False, "bounces": False, "flicker": (1, 2)}
        ).items():
            assert found[name] == pytest.approx(value), (kind, name)


def test_a_cameras_clipping_is_scaled():
    found = camera_settings(Camera(60, 4, 1000), 0.25)
    assert (found["clip_start"], found["clip_end"]) == (1, 250)
    assert found["lens"] / found["sensor_width"] == pytest.approx(3**0.5 / 2)


def test_a_lights_falloff_and_flicker_can_be_added_and_removed():
    light = bpy.data.lights.new("lamp", "POINT")
    for name, value in [
        ("falloff", [-0.5, 2.0, 3.0, 4.0, 5.0]),
        ("falloff", []),
        ("flicker", [0.5, 2.0, 0.0]),
        ("energy", 77.0),
        ("flicker", []),
    ]:
        assert not has_value(light, name, value)
        write_setting(light, name, value)
        assert has_value(light, name, value)
    assert (light.energy, light.animation_data, list(set(light.keys()) & {"power", "flicker"})) == (
        77,
        None,
        [],
    )


def test_falloff_is_linked_again_after_an_export():
    light = bpy.data.lights.new("lamp", "POINT")
    write_setting(light, "falloff", [1, 2, 3, 4, 5])
    surface = light.node_tree.get_output_node("CYCLES").inputs[0]
    with falloff_unlinked():
        assert not surface.links
    assert surface.links[0].from_node.name == "Falloff Result"


def test_keyframes_follow_a_fractional_frame_rate_and_leave_nothing_behind():
    scene, door = bpy.context.scene, bpy.data.objects.new("door", None)
    scene.collection.objects.link(door)
    scene.render.fps, scene.render.fps_base = 30, 1.5
    offsets, angles = np.array([[2.0, 4, 6], [8, 10, 12]]), np.array([[0.0, 0, 0], [90, 0, -180]])
    travel = Travel(name="go", times=np.array([0, 2.0]), offsets=offsets, angles=angles, loops=True)
    write_keyframes(door, keyframes_of(travel, 0.5))
    expected = [[1, 1, 2, 3, 0, 0, 0, 1], [41, 4, 5, 6, math.pi / 2, 0, -math.pi, 1]]
    assert np.array(read_keyframes(door)) == pytest.approx(np.array(expected))
    scene.frame_set(51)
    assert door.delta_location[:] == pytest.approx((1.75, 2.75, 3.75))
    assert not has_own_keyframes(door)
    write_keyframes(door, [])
    assert (door.delta_location[:], door.animation_data, len(bpy.data.actions)) == (
        (0, 0, 0),
        None,
        0,
    )
    door.keyframe_insert("rotation_euler")
    assert has_own_keyframes(door)
    door.animation_data_clear()
    door.constraints.new("COPY_LOCATION")
    assert has_own_keyframes(door)


def test_a_path_is_scaled_about_its_moved_origin_and_any_edit_is_noticed():
    points = np.array([[2.0, 4, 6], [8, 10, 12]])
    splines = Spline(points, True, np.stack([points - 2, points + 4], axis=1)), Spline(points)
    curve, offset = new_curve("path"), np.eye(4)
    offset[0, 3] = 10
    digests = {CurveData(Curve(splines), 0.5).fill(curve, offset)}
    assert curve_points(curve).tolist() == [[-9, 2, 3], [-6, 5, 6]] * 2
    assert [each.use_cyclic_u for each in curve.splines] == [True, False]
    point = curve.splines[0].bezier_points[0]
    assert (point.handle_left[:], point.handle_right[:]) == ((-10, 1, 2), (-7, 4, 5))
    for name, value in {
        "tilt": 1,
        "radius": 2,
        "handle_left": (0, 0, 0),
        "handle_right": (1, 1, 1),
    }.items():
        setattr(point, name, value)
        digests.add(curve_digest(curve))
    assert len(digests) == 5

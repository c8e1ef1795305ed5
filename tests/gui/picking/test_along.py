"""Working along a track in a real window: distances, the redo panel, Measure and Edit Mode."""

import math

import bpy
import numpy as np
import pytest

import brushwork
from brushwork.blender.ui.picking import pick_curve
from support.curves import activate, add_curve, add_instancer, add_object, world_matrix
from support.picking import (
    add_box,
    add_rail,
    hovered,
    is_picking,
    last_used,
    selected,
    settings,
    start_picking,
)

SQUARE = [(-8, -8), (8, -8), (8, 8), (-8, 8)]


def position(name="Wagon"):
    return world_matrix(bpy.data.objects[name]).translation[:]


def start_placing(window):
    add_curve([(-10, 0, 0), (-3.3, 0, 0), (10, 0, 0)], name="Rail", width=2)
    activate(add_box((0, 8, 0), "Wagon")).select_set(True)
    settings().action = "PLACE"
    yield from window.look((0, -15, 25))
    yield from start_picking(window)


def test_a_typed_distance(window):
    yield from start_placing(window)
    yield from window.move(window.pixel_of((7, 0, 0)))
    yield from window.type("12.55")
    yield from window.press("BACK_SPACE")
    yield from window.move(window.pixel_of((0, -5, 0)))
    assert hovered()[1] == "[12.5|] = 12.5 m of 20 m"
    yield from window.screenshot("picking_typed")
    yield from window.press("RET")
    assert position() == pytest.approx((2.5, 0, 0))

    bpy.context.scene.unit_settings.length_unit = "CENTIMETERS"
    for text, key, x in (
        ("-150", "LEFTMOUSE", 8.5),
        ("3m", "RET", -7),
        ("5", "ESC", -7),
        ("5..", "RET", -7),
    ):
        yield from window.move(window.pixel_of((1, 0, 0)))
        yield from window.type(text)
        yield from window.press(key)
        assert position() == pytest.approx((x, 0, 0))
    assert is_picking(window)
    assert hovered()[1].endswith("of 2000 cm")


def test_ctrl_snaps_to_round_distances_control_points_and_ends(window):
    yield from start_placing(window)
    for x, snapped in ((4.2, 4), (-3.2, -3.3), (9.8, 10)):
        yield from window.move(window.pixel_of((x, 0.4, 0)))
        yield from window.hold("LEFT_CTRL", ctrl=True)
        assert hovered()[1] == f"{snapped + 10:g} m of 20 m"
        yield from window.press("LEFTMOUSE", ctrl=True)
        assert position() == pytest.approx((snapped, 0, 0))


def redo(window, **changes):
    operator = bpy.context.window_manager.operators[-1]
    for name, value in changes.items():
        setattr(operator.properties, name, value)
    with window.in_viewport():
        assert bpy.ops.ed.undo_redo("EXEC_DEFAULT", True) == {"FINISHED"}
    yield from window.settle()


def test_the_redo_panel_corrects_the_last_click(window):
    yield from start_placing(window)
    yield from window.click(window.pixel_of((2, 0, 0)))
    assert any(region.type == "HUD" and region.width > 1 for region in window.area.regions)
    yield from redo(window, along=5, offset=2, spacing=10)
    assert (position(), bpy.data.meshes["Wagon"].users) == (pytest.approx((-5, 2, 0)), 2)
    yield from redo(window, spacing=0)
    assert (bpy.data.meshes["Wagon"].users, settings().along) == (1, pytest.approx(5))
    # The next click keeps the options.
    yield from window.press("F")
    yield from window.click(window.pixel_of((6, 0, 0)))
    assert position() == pytest.approx((6, 2, 0), abs=0.05)
    assert last_used("object.place_on_curve").reverse
    assert world_matrix(bpy.data.objects["Wagon"]).col[1].x == pytest.approx(-1)

    settings().action = "SPLIT"
    yield from window.click(window.pixel_of((2, 0, 0)))
    yield from redo(window, along=3)
    splines = bpy.data.curves["Rail"].splines
    assert [[round(p.co.x, 3) for p in each.points] for each in splines] == [
        [-10, -7],
        [-7, -3.3, 10],
    ]


def test_select_and_then_place_leaves_the_track_alone(window):
    add_curve([(-10, 0, 0), (10, 0, 0)], name="Rail", bevel_depth=0.3)
    add_curve([(0, -10, 0), (0, 10, 0)], name="Other", bevel_depth=0.3)
    add_instancer("Wagon", add_box((0, 0, 1))).location = (6, 6, 0)
    yield from window.look((0, -15, 25))
    yield from start_picking(window)
    yield from window.click(window.pixel_of((4, 0, 0)))
    settings().action = "PLACE"
    for point in ((0, 0, 0), (0, 4, 0), (4, 0, 0)):
        yield from window.click(window.pixel_of(point))
        assert bpy.data.objects["Rail"].matrix_basis.is_identity

    # A collection instance is not in its own way.
    yield from window.click(window.pixel_of((6, 6, 1)), shift=True)
    for x in (4, 4.5):
        yield from window.click(window.pixel_of((x, 0, 0)))
        assert position() == pytest.approx((x, 0, 0), abs=0.1)


def test_a_second_click_takes_the_lower_deck_of_a_figure_of_eight(window):
    angles = np.arange(0.2, 6.28, 0.4)
    eight = [(10 * math.sin(a), 5 * math.sin(2 * a), 2 * math.cos(a)) for a in angles]
    add_curve(eight, "BEZIER", width=2, spline={"use_cyclic_u": True})
    settings().action = "CURSOR"
    yield from window.look((0, 0, 40))
    yield from start_picking(window)
    for height in (2, -2, 2):
        yield from window.click(window.pixel_of((0, 0, 0)))
        assert bpy.context.scene.cursor.location.z == pytest.approx(height, abs=0.1)


def test_measure_keeps_its_mark_goes_the_long_way_and_makes_a_curve(window):
    add_curve(SQUARE, name="Loop", width=1, spline={"use_cyclic_u": True})
    add_curve([(8, 0), (14, 0)], name="Spur", width=1)
    add_curve([(-4, 0), (4, 0)], name="Island", width=1)
    settings().action = "MEASURE"
    yield from window.look((0, 0, 45))
    with window.in_viewport():
        bpy.ops.wm.tool_set_by_id(name="brushwork.pick_curve")
    yield from window.move(window.pixel_of((1, -8, 0)))
    yield from window.click(window.pixel_of((0, -8, 0)))
    yield from window.move((window.area.x + window.area.width + 50, 400))
    bpy.data.objects["Loop"].data.splines[0].points[3].radius = 2
    yield from window.move(window.pixel_of((1, 0, 0)))
    yield from window.click(window.pixel_of((0, 0, 0)))
    assert hovered()[2].startswith("No track leads here")

    yield from window.move(window.pixel_of((12, 0, 0)))
    assert float(hovered()[2].split()[0]) == pytest.approx(20, abs=0.2)
    yield from window.press("F")
    yield from window.screenshot("picking_long_way")
    yield from window.press("LEFTMOUSE")
    assert settings().measured == pytest.approx(52, abs=0.2)
    drawn = sum(
        np.linalg.norm(np.diff(path, axis=0), axis=1).sum()
        for path in pick_curve._session._overlay.preview.paths
    )
    assert drawn == pytest.approx(settings().measured)

    yield from window.click(window.pixel_of((0, -8, 0)))
    for point in ((-8, 0, 0), (-8, 4, 0), (0, 8, 0)):
        yield from window.click(window.pixel_of(point), shift=True)
    yield from window.press("BACK_SPACE")
    yield from window.click(window.pixel_of((8, 4, 0)))
    assert settings().measured == pytest.approx(44, abs=0.2)
    bpy.ops.object.route_to_curve()
    assert selected() == {"Route"}
    assert bpy.data.curves["Route"].splines[0].calc_length() == pytest.approx(44, abs=0.2)


@pytest.mark.parametrize("has_child", [False, True])
def test_picking_and_inserting_in_edit_mode(window, has_child):
    track = activate(add_curve([(-10, 0), (0, 0), (10, 0)], "BEZIER", name="Track", width=2))
    child = add_object("Child", None)
    if has_child:
        child.parent, child.parent_type, child.parent_vertices = track, "VERTEX", (2, 0, 0)
    track.select_set(True)
    yield from window.look((0, -15, 25))
    home = position("Child")
    with window.in_viewport():
        bpy.ops.ed.undo_push(message="Modelled")
    yield from window.press("TAB")
    with window.in_viewport():
        bpy.ops.wm.tool_set_by_id(name="brushwork.pick_curve")

    def points():
        controls = bpy.data.curves["Track"].splines[0].bezier_points
        return [(round(each.co.x), each.select_control_point) for each in controls]

    yield from window.move(window.pixel_of((7, 0.5, 0)))
    yield from window.click(window.pixel_of((8, 0.5, 0)))
    assert points() == [(-10, False), (0, False), (10, True)]
    settings().action = "INSERT"
    yield from window.click(window.pixel_of((-4, 0.5, 0)))
    assert (points()[1], bpy.context.mode) == ((-4, True), "EDIT_CURVE")
    yield from window.screenshot(f"picking_edit_mode_{has_child}")
    for shift, count in ((False, 3), (True, 4)):
        yield from window.press("Z", ctrl=True, shift=shift)
        assert (len(points()), position("Child")) == (count, home)
    yield from window.press("TAB")
    assert (len(points()), position("Child"), bpy.context.mode) == (4, home, "OBJECT")


def test_a_ride_plays_without_the_add_on(window, tmp_path):
    add_rail("Rail")
    activate(add_box((0, 8, 0), "Wagon"))
    settings().action = "RIDE"
    yield from window.look((0, -15, 25))
    yield from start_picking(window)
    yield from window.click(window.pixel_of((-8, 0, 0)))
    bpy.ops.wm.save_as_mainfile(filepath=f"{tmp_path}/ride.blend")
    brushwork.unregister()
    bpy.ops.wm.open_mainfile(filepath=f"{tmp_path}/ride.blend")
    bpy.context.scene.frame_set(25)
    assert position() == pytest.approx((2, 0, 0), abs=0.05)

"""The picker's hover, clicks and actions, in a real window."""

import bpy
import numpy as np
import pytest

from support.curves import add_curve, add_region, bezier_points, polyline_length
from support.picking import (
    add_box,
    add_rail,
    assert_nothing_is_left,
    hovered,
    is_picking,
    our_handlers,
    selected,
    settings,
    start_picking,
)

BENDS = [(-12, -4, 0), (-4, 3, 1), (4, -3, 0), (12, 2, 0)]


def on_track(segment, t):
    return bezier_points(bpy.data.objects["Track"].data.splines[0], segment, t)


def build_yard(window, projection):
    add_curve(BENDS, "BEZIER", name="Track", width=2)
    add_curve([(-10, 8, 0), (0, 10, 2), (10, 8, 0)], "BEZIER", name="Pipe", bevel_depth=0.4)
    add_curve([(-8, -9, 0), (8, -9, 0)], name="Wire")
    bpy.context.view_layer.objects.active = add_box((-14, 6, 0), name="Wagon")
    yield from window.look((0, -28, 34), projection=projection)
    yield from start_picking(window)


@pytest.mark.parametrize("projection", ["PERSP", "ORTHO"])
def test_hover_click_shift_click_undo_and_escape(window, projection):
    yield from build_yard(window, projection)
    yield from window.move(window.pixel_of(np.add(on_track(1, 0.5), (0.3, 0.5, 0))))
    assert hovered()[0] == "Track"
    yield from window.screenshot(f"picking_hover_{projection.lower()}")
    yield from window.move(window.pixel_of((0, 5, 0)))
    assert hovered() is None

    x, y = window.pixel_of((2, -9, 0))
    yield from window.click((x, y + 4))
    assert selected() == {"Wire"}
    assert settings().along == pytest.approx(10, abs=0.1)
    yield from window.click(window.pixel_of((0, 10, 2)), shift=True)
    assert (selected(), bpy.context.view_layer.objects.active.name) == ({"Wire", "Pipe"}, "Pipe")
    yield from window.screenshot(f"picking_select_{projection.lower()}")
    yield from window.click((x, y), shift=True)
    assert selected() == {"Pipe"}
    yield from window.click((x, y + 12))
    assert selected() == set()
    for before in ({"Pipe"}, {"Wire", "Pipe"}, {"Wire"}):
        yield from window.press("Z", ctrl=True)
        assert selected() == before

    assert is_picking(window)
    yield from window.press("ESC")
    assert_nothing_is_left(window)
    yield from window.screenshot(f"picking_ended_{projection.lower()}")


@pytest.mark.parametrize("projection", ["PERSP", "ORTHO"])
def test_every_action_and_its_undo(window, projection):
    yield from build_yard(window, projection)
    yield from window.show_sidebar("Brushwork")
    point, other = on_track(0, 0.5), on_track(1, 0.75)
    tangent = on_track(0, 0.501) - point
    place = pytest.approx([*point, *tangent / np.linalg.norm(tangent)], abs=0.08)

    settings().action = "CURSOR"
    yield from window.click(window.pixel_of(point))
    matrix = bpy.context.scene.cursor.matrix
    assert [*matrix.translation, *matrix.col[1].xyz] == place

    settings().action = "PLACE"
    yield from window.click(window.pixel_of(point))
    matrix = bpy.data.objects["Wagon"].matrix_world
    assert [*matrix.translation, *matrix.col[1].xyz] == place
    yield from window.screenshot(f"picking_place_{projection.lower()}")
    # The wagon now covers the track here, and must not be in its own route.
    yield from window.click(window.pixel_of(on_track(0, 0.56)))
    assert [*bpy.data.objects["Wagon"].location] == pytest.approx(on_track(0, 0.56), abs=0.08)
    for before in (point, (-14, 6, 0)):
        yield from window.press("Z", ctrl=True)
        assert [*bpy.data.objects["Wagon"].location] == pytest.approx(before, abs=0.08)

    settings().action = "MEASURE"
    yield from window.click(window.pixel_of(point))
    yield from window.move(window.pixel_of(other))
    assert "from the first click" in hovered()[2]
    yield from window.screenshot(f"picking_measure_{projection.lower()}")
    yield from window.press("LEFTMOUSE")
    route = [*on_track(0, np.linspace(0.5, 1, 99)), *on_track(1, np.linspace(0, 0.75, 99))]
    assert settings().measured == pytest.approx(polyline_length(route), abs=0.15)

    bpy.context.view_layer.objects.active = bpy.data.objects["Track"]
    settings().action = "INSERT"
    length = settings().length
    yield from window.click(window.pixel_of(other))
    assert on_track(2, 0) == pytest.approx(other, abs=0.08)
    yield from window.click(window.pixel_of(point))
    assert (settings().length, settings().segment) == (pytest.approx(length), 0)
    yield from window.screenshot(f"picking_insert_{projection.lower()}")
    for count in (6, 5, 4):
        assert len(bpy.data.objects["Track"].data.splines[0].bezier_points) == count
        yield from window.press("Z", ctrl=True)

    yield from window.press("RIGHTMOUSE")
    assert_nothing_is_left(window)


def test_a_repeated_click_steps_through_the_stack(window):
    add_region([(-5, -5), (5, -5), (5, 5), (-5, 5)], name="Yard")
    add_rail("Lower", z=1)
    add_rail("Upper", z=2)
    yield from window.look((0, 0, 30))
    yield from start_picking(window)
    for name in ("Upper", "Lower", "Yard", "Upper"):
        yield from window.click(window.pixel_of((1, 0.5, 0)))
        assert (selected(), hovered()[0]) == ({name}, name)
    yield from window.click(window.pixel_of((3, 0.5, 0)))
    assert selected() == {"Upper"}


def test_only_what_the_view_shows_and_lets_be_selected_is_picked(window):
    rail, box = add_rail("Rail"), add_box((0, 0, 3))
    add_box((0, 0, -1), name="Ground")
    add_rail("Hidden", z=6).hide_set(True)
    add_rail("Locked", z=7).hide_select = True
    yield from window.look((0, 0, 30))
    yield from start_picking(window)

    def seen():
        yield from window.move(window.pixel_of((0.3, 0.2, 0)))
        yield from window.move(window.pixel_of((0, 0.2, 0)))
        return hovered() and hovered()[0]

    assert (yield from seen()) is None
    window.space.shading.show_xray = True
    assert (yield from seen()) == "Rail"
    window.space.shading.show_xray, box.display_type = False, "WIRE"
    assert (yield from seen()) == "Rail"

    box.display_type = "SOLID"
    add_rail("Outside", z=8)
    assert (yield from seen()) == "Outside"
    rail.select_set(True)
    with window.in_viewport():
        bpy.ops.view3d.localview(frame_selected=False)
    assert (yield from seen()) == "Rail"


def test_camera_and_quad_views(window):
    add_rail("Rail", z=1)
    with window.in_viewport():
        bpy.ops.object.camera_add(location=(0, -20, 20), rotation=(0.8, 0, 0))
    camera = bpy.context.scene.camera = bpy.data.objects["Camera"]
    camera.data.shift_x = 0.1
    window.regions[0].data.view_perspective = "CAMERA"
    yield from start_picking(window)
    for camera.data.type, along in (("PERSP", 12), ("ORTHO", 11)):
        yield from window.settle()
        yield from window.click(window.pixel_of((along - 10, 0.5, 1)))
        assert (settings().along, settings().offset) == pytest.approx((along, 0.5), abs=0.06)

    camera.hide_set(True)
    yield from window.look((20, -20, 20))
    with window.in_viewport():
        bpy.ops.screen.region_quadview()
    yield from window.settle()
    assert len(window.regions) == 4
    for region in window.regions:
        settings().curve = ""
        # Two of the four see the ribbon edge-on.
        yield from window.click(window.pixel_of((-3, 0, 1), region))
        assert settings().curve == "Rail"
    yield from window.screenshot("picking_quad")


def test_navigation_keeps_working(window):
    add_rail("Rail")
    yield from window.look((0, -20, 20))
    yield from start_picking(window)
    view = window.regions[0].data
    distance = view.view_distance
    yield from window.press("WHEELUPMOUSE")
    assert view.view_distance < distance
    yield from window.press("NUMPAD_7")
    assert view.view_perspective == "ORTHO"
    # The navigation gizmo's last button switches the projection back.
    area = window.area
    yield from window.click((area.x + area.width - 24, area.y + area.height - 256))
    assert view.view_perspective == "PERSP"
    assert is_picking(window)


def test_the_toolbar_tool_and_the_menu_entry(window):
    add_rail("Rail")
    yield from window.look((0, -20, 20))
    with window.in_viewport():
        bpy.ops.wm.tool_set_by_id(name="brushwork.pick_curve")
    for _ in range(2):
        yield from window.move(window.pixel_of((0, 3, 0)))
        yield from window.click(window.pixel_of((2, 0, 0)))
        assert (selected(), hovered()[0]) == ({"Rail"}, "Rail")
        yield from window.screenshot("picking_tool")
        yield from window.move((window.area.x + window.area.width + 50, 400))
        assert not is_picking(window)
    with window.in_viewport():
        bpy.ops.wm.tool_set_by_id(name="builtin.move")
    yield from window.wait_until(lambda: not our_handlers())
    assert_nothing_is_left(window)

    with window.in_viewport():
        bpy.ops.wm.tool_set_by_id(name="brushwork.pick_curve")
    yield from window.move(window.pixel_of((0, 3, 0)))
    assert is_picking(window)
    yield from window.press("ESC")
    yield from window.move(window.pixel_of((2, 0, 0)))
    assert_nothing_is_left(window)

    # The search lists what is in the menus.
    yield from window.press("F3")
    yield from window.type("Pick Curve")
    yield from window.press("RET")
    yield from window.move(window.pixel_of((3, 0, 0)))
    assert hovered()[0] == "Rail"

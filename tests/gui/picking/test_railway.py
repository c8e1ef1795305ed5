"""The walk-through of docs/railway.md, click by click. Its pictures are these screenshots."""

import runpy

import bpy
import numpy as np
import pytest

from brushwork.blender.ui.picking import pick_curve
from support import SAMPLES
from support.curves import activate, add_block, add_curve, from_above, new_picker
from support.picking import hovered, last_used, settings, start_picking
from support.railway import positions, shown

RAIL_TOP = 0.8


def on(name, along, offset=0.0):
    picker, track = new_picker(), bpy.data.objects[name]
    return picker.at(track, along % picker.at(track, 0).length, offset=offset).location


def dots():
    """Whether each junction that the overlay shows is joined."""
    return sorted(each.is_joined for each in pick_curve._session._overlay.preview.junctions)


def test_the_walk_through(window):
    runpy.run_path(SAMPLES / "generator" / "railway.py")["model"]()
    objects = bpy.data.objects
    bpy.context.preferences.system.viewport_aa = "FXAA"
    window.space.shading.show_object_outline = False
    window.space.overlay.show_floor = window.space.overlay.show_relationship_lines = False
    window.space.overlay.show_axis_x = window.space.overlay.show_axis_y = False
    with window.in_viewport():
        bpy.ops.screen.screen_full_area()
    yield from window.settle()
    with window.in_viewport():
        bpy.ops.wm.tool_set_by_id(name="brushwork.pick_curve")
        bpy.ops.ed.undo_push(message="Modelled")
    yield from window.show_sidebar("Brushwork")
    yield from window.look((25, -165, 170), (25, -5, 0))

    def click(point, **keys):
        yield from window.click(window.pixel_of((*point, RAIL_TOP)[:3]), **keys)

    yield from window.move(window.pixel_of(on("Main", 10)))
    settings().action = "LAY"
    yield from click(on("Main", -1))
    yield from click((45, 2), ctrl=True)
    yield from click((100, 30))
    assert on("Main", 144)[:] == pytest.approx((44, 0, RAIL_TOP), abs=1e-3)
    assert on("Main", -0.01)[:] == pytest.approx((100, 30, RAIL_TOP), abs=0.5)

    yield from window.press("BACK_SPACE")
    yield from click(on("Main", 35))
    yield from click((-35, -5.5))
    objects["Main branch"].name = "Loop"
    yield from window.move(window.pixel_of(on("Main", 125)))
    assert hovered()[2].startswith("Join ")
    yield from window.press("LEFTMOUSE")
    yield from click(on("Main", 135))
    yield from click((65, -7))
    objects["Main branch"].name = "Siding"
    yield from window.look((70, -75, 50), (62, -8, 0))
    yield from window.move(window.pixel_of((82, -22, RAIL_TOP)))
    yield from window.screenshot("railway_lay")
    yield from window.look((25, -165, 170), (25, -5, 0))
    yield from click((105, -27), ctrl=True)
    assert dots() == [True] * 3

    settings().action = "PLACE"
    options = last_used("object.place_on_curve")
    options.offset, options.spacing, options.upright, options.on_ground = 3, 15, True, True
    yield from window.look((-75, -70, 40), (-75, -10, 0))
    yield from click((*objects["Mast"].location.xy, 3), shift=True)
    yield from window.move(window.pixel_of(on("Main", 15)))
    yield from window.type("5")
    yield from window.press("RET")
    assert len(shown(bpy.data.meshes["Mast"])) == 14

    settings().action = "SELECT"
    yield from click(on("Main", 12))
    yield from window.press("G")
    yield from window.press("Y")
    yield from window.type("1.5")
    yield from window.press("RET")
    assert shown(bpy.data.meshes["Mast"])[0] == pytest.approx((-95, 4.5, 0), abs=1e-3)
    assert (on("Loop", 0).y, on("Siding", 0).y) == pytest.approx((1.5, 1.5), abs=1e-3)

    settings().action = "RIDE"
    for name in ("Engine", "Wagon", "Coach"):
        yield from click((*objects[name].location.xy, 2), shift=True, ctrl=name != "Engine")
    settings().action = "MEASURE"
    yield from window.look((25, -165, 170), (25, -5, 0))
    yield from click(on("Main", 25))
    yield from click(on("Loop", 55), shift=True)
    yield from click(on("Siding", -4))
    yield from window.look((150, -75, 60), (40, 5, 0))
    yield from window.move(window.pixel_of(on("Siding", 60)))
    yield from window.screenshot("railway_route")
    with window.in_viewport():
        bpy.ops.object.ride_route("EXEC_DEFAULT", True, speed=12)
    cars = [objects[name] for name in ("Engine", "Coach", "Wagon")]
    for frame, track in ((1, "Main"), (280, "Loop"), (999, "Siding")):
        hits = [from_above(new_picker(), x, y) for x, y, _ in positions(*cars, frame=frame)]
        assert [hit.object.name for hit in hits] == [track] * 3
    assert np.diff([hit.along for hit in hits]) == pytest.approx([-9, -9], abs=0.05)
    bpy.context.scene.frame_set(395)
    settings().action = "SELECT"
    yield from window.look((82, -42, 24), (50, 2, 0))
    yield from window.move(window.pixel_of(on("Siding", 42, 0.5)))
    yield from window.screenshot("railway_train")


def test_a_near_miss_is_shown_and_welded_and_that_is_undone(window):
    add_curve([(-10, 0), (10, 0)], name="Main", width=1)
    add_curve([(-4, -0.8), (8, -6)], name="Siding", width=1)
    settings().action = "WELD"
    yield from window.look((0, -15, 25))
    yield from start_picking(window)
    yield from window.move(window.pixel_of((0, 5, 0)))
    red, green, _ = window.colour_at(window.pixel_of((-4, -0.8, 0)))
    assert (dots(), red > 200, green < 100) == ([False], True, True)
    yield from window.click(window.pixel_of((-2, 0, 0)))
    assert dots() == [True]
    yield from window.press("Z", ctrl=True)
    yield from window.move(window.pixel_of((1, 5, 0)))
    assert dots() == [False]


def test_a_row_follows_a_drag_and_comes_back_when_that_is_cancelled_or_undone(window):
    track = add_curve([(-10, 0), (10, 0)], name="Track", width=1)
    activate(add_block("Post", (-0.1, -0.1, 0), (0.1, 0.1, 2)))
    bpy.ops.object.place_on_curve(curve="Track", along=1, spacing=4, offset=1)
    activate(track).select_set(True)
    track.data.splines[0].points[0].select, track.data.splines[0].points[1].select = False, True
    before = shown(bpy.data.meshes["Post"])
    yield from window.look((0, -0.1, 45))
    with window.in_viewport():
        bpy.ops.ed.undo_push(message="Placed")
    yield from window.press("TAB")
    for goal, count, last_keys in (((0, 2, 0), 3, ["ESC"]), ((14, 8, 0), 7, ["RET", "Z"])):
        yield from window.move(window.pixel_of((10, 0, 0)))
        yield from window.press("G")
        yield from window.move(window.pixel_of(goal))
        assert len(shown(bpy.data.meshes["Post"])) == count
        for key in last_keys:
            yield from window.press(key, ctrl=key == "Z")
        assert shown(bpy.data.meshes["Post"]) == pytest.approx(before, abs=1e-4)

    yield from window.press("TAB")
    yield from window.press("G")
    yield from window.press("Y")
    yield from window.type("3")
    yield from window.press("RET")
    for is_redo, y in ((False, 1), (True, 4)):
        yield from window.press("Z", ctrl=True, shift=is_redo)
        assert shown(bpy.data.meshes["Post"])[:, 1] == pytest.approx([y] * 5)

    # An edit in a panel is stored for undo before the row has followed it.
    for name, value in (("Track", (0, 7, 0)), ("Post", (0, 0, 9))):
        bpy.data.objects[name].location = value
        with window.in_viewport():
            bpy.ops.ed.undo_push(message="Typed")
        yield from window.settle()
    yield from window.press("Z", ctrl=True)
    assert shown(bpy.data.meshes["Post"])[:, 1] == pytest.approx([8] * 5)

"""The walk-through of docs/railway.md, click by click. Its pictures are these screenshots."""

import runpy

import bpy
import pytest

from support import SAMPLES
from support.curves import new_picker, world_matrix
from support.picking import hovered, last_used, settings


def on(name, along, offset=0.0):
    return new_picker().at(bpy.data.objects[name], along, offset=offset).location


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
    yield from window.look((-30, -125, 85), (8, -6, 0))

    def choose(name, height):
        yield from window.click(window.pixel_of((*objects[name].location.xy, height)), shift=True)
        assert bpy.context.view_layer.objects.active.name == name

    def type_on(name, text):
        yield from window.move(window.pixel_of(on(name, 45)))
        yield from window.type(text)
        yield from window.press("RET")

    yield from window.move(window.pixel_of(on("Branch", 20)))
    settings().action = "PLACE"
    options = last_used("object.place_on_curve")
    options.upright, options.spacing = True, 8
    yield from choose("Pier", 8)
    yield from type_on("Branch", "50")
    assert objects["Pier"].data.users > 15

    options = last_used("object.place_on_curve")
    options.offset, options.spacing = 2.5, 60
    yield from choose("Signal", 3)
    yield from type_on("Main line", "40")
    assert objects["Signal"].data.users == 6
    assert objects["Signal"].location[:] == pytest.approx((4, -29.5, 0.8))

    settings().action = "RIDE"
    yield from choose("Engine", 2)
    yield from window.move(window.pixel_of(on("Main line", 60.3, 1)))
    yield from window.press("LEFTMOUSE", ctrl=True)
    bpy.context.scene.frame_set(25)
    assert world_matrix(objects["Engine"]).translation[:] == pytest.approx((34, -32, 0.8), abs=0.02)
    yield from window.move(window.pixel_of(on("Branch", 150)))
    assert hovered()[0] == "Branch"
    yield from window.screenshot("railway_ride")

    settings().action = "MEASURE"
    yield from window.click(window.pixel_of(on("Passing loop", 40)))
    yield from window.move(window.pixel_of(on("Branch", 175)))
    yield from window.screenshot("railway_route")
    yield from window.press("LEFTMOUSE")
    assert settings().measured == pytest.approx(39 + 175, abs=1)

    settings().action = "SELECT"
    yield from window.look((-44, -52, 16), (-16, -32, 0))
    for name, along, offset in (
        ("Passing loop", 12, 0.6),
        ("Branch", 11, -0.6),
        ("Main line", 14, 0.5),
    ):
        yield from window.click(window.pixel_of(on(name, along, offset)))
        assert bpy.context.view_layer.objects.active.name == name
    yield from window.move(window.pixel_of(on("Passing loop", 12, 0.6)))
    yield from window.screenshot("railway_turnout")

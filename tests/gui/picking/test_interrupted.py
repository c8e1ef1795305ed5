"""Whatever happens in the middle of a pick, it leaves no handler, stale reference or error."""

import bpy

import brushwork
from support.picking import (
    add_rail,
    assert_nothing_is_left,
    hovered,
    is_picking,
    selected,
    start_picking,
)


def hover_a_rail(window):
    add_rail("Rail")
    yield from window.look((0, -20, 20))
    yield from start_picking(window)
    yield from window.move(window.pixel_of((2, 0, 0)))
    assert hovered()[0] == "Rail"


def test_deleting_the_hovered_curve_and_undoing_that(window):
    yield from hover_a_rail(window)
    yield from window.press("LEFTMOUSE")
    yield from window.press("DEL")
    yield from window.move(window.pixel_of((2, 0, 0)))
    assert (list(bpy.data.objects), hovered()) == ([], None)
    yield from window.press("Z", ctrl=True)
    yield from window.click(window.pixel_of((3, 0, 0)))
    assert (selected(), hovered()[0]) == ({"Rail"}, "Rail")

    # With the pointer at rest.
    bpy.data.objects.remove(bpy.data.objects["Rail"])
    yield from window.wait_until(lambda: hovered() is None)


def test_loading_a_file(window, tmp_path):
    yield from hover_a_rail(window)
    bpy.ops.wm.save_as_mainfile(filepath=f"{tmp_path}/rail.blend")
    for load_ui in (False, True):
        bpy.ops.wm.open_mainfile(filepath=f"{tmp_path}/rail.blend", load_ui=load_ui)
        yield from window.settle()
        assert_nothing_is_left(window)
        yield from start_picking(window)
        yield from window.click(window.pixel_of((3, 0, 0)))
        assert selected() == {"Rail"}


def test_closing_changing_or_leaving_the_viewport(window):
    yield from hover_a_rail(window)
    area = window.area
    area.type = "TEXT_EDITOR"
    yield from window.wait_until(lambda: not is_picking(window))
    assert_nothing_is_left(window)

    area.type = "VIEW_3D"
    yield from start_picking(window)
    yield from window.click(window.pixel_of((2, 0, 0)))
    yield from window.press("TAB")
    yield from window.wait_until(lambda: not is_picking(window))
    assert_nothing_is_left(window)

    yield from window.press("TAB")
    yield from start_picking(window)
    with window.in_viewport():
        bpy.ops.screen.area_close()
    yield from window.wait_until(lambda: not is_picking(window))
    assert_nothing_is_left(window)


def test_disabling_the_add_on(window):
    yield from hover_a_rail(window)
    for _ in range(2):
        brushwork.unregister()
        yield from window.move(window.pixel_of((3, 0, 0)))
        assert_nothing_is_left(window)
        brushwork.register()
        with window.in_viewport():
            bpy.ops.wm.tool_set_by_id(name="brushwork.pick_curve")
        yield from window.move(window.pixel_of((4, 0, 0)))
        yield from window.move(window.pixel_of((2, 0, 0)))
        assert hovered()[0] == "Rail"

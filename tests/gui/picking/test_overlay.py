"""Where the picker listens, and what it paints, in a real window."""

import bpy
import pytest

from brushwork.blender.curves.instances import InstanceReader
from brushwork.blender.ui.picking import pick_curve
from support.curves import add_block, add_curve, add_sleepers
from support.nodes import add_grass
from support.picking import add_box, hovered, selected, settings, start_picking


def test_the_strip_below_the_sidebars_panels_is_part_of_the_scene(window):
    add_curve([(-99, -10, 0), (99, -10, 0)], name="Rail", width=3)
    add_curve([(-99, 8, 0), (99, 8, 0)], name="Covered", width=12)
    yield from window.look((0, -1, 50))
    yield from window.show_sidebar("Brushwork")
    yield from start_picking(window)
    sidebar = next(region for region in window.area.regions if region.type == "UI")
    x, y = sidebar.x + 100, window.pixel_of((0, -10, 0))[1]
    yield from window.move((x, y))
    assert hovered()[0] == "Rail"
    yield from window.screenshot("picking_sidebar")
    _, _, right, _ = pick_curve._session._overlay.label_box
    assert 0 < window.regions[0].x + right <= sidebar.x
    settings().action = "CURSOR"
    yield from window.press("LEFTMOUSE")
    assert (settings().curve, selected()) == ("Rail", set())

    yield from window.move((sidebar.x + 150, sidebar.y + sidebar.height - 15))
    assert hovered() is None


@pytest.mark.parametrize("projection", ["PERSP", "ORTHO"])
def test_the_highlight_stays_behind_a_hill(window, projection):
    add_curve([(-20, 0, 0), (20, 0, 0)], name="Rail", width=3)
    add_block("Hill", (2, -6, -1), (9, -3, 6))
    add_block("Ground", (-30, -30, -1), (30, 30, 0))
    window.space.overlay.show_axis_x = False
    yield from window.look((0, -30, 20), projection=projection)
    yield from start_picking(window)
    yield from window.move(window.pixel_of((-12, 0, 0)))
    yield from window.screenshot(f"picking_hill_{projection.lower()}")

    def is_lit(point):
        red, _, blue = window.colour_at(window.pixel_of(point))
        return blue > red + 30

    points = [(-2, 0, 0), (-2, -1, 0), (6, 0, 0), (6, -1, 0)]
    assert [is_lit(point) for point in points] == [True, True, False, False]


@pytest.mark.parametrize("length", [0.3, 0.6], ids=["sleepers", "slab"])
def test_every_click_on_a_tracks_own_geometry_hits(window, length):
    track = add_curve(
        [(-10, 0, -0.1), (0, 2, -0.1), (10, 0, -0.1)], "BEZIER", name="Track", width=2
    )
    add_sleepers(track, length)
    add_block("Ground", (-30, -30, -1), (30, 30, 0 if length == 0.6 else -0.1))
    yield from window.look((0, -8, 9))
    yield from start_picking(window)
    for step in range(12):
        yield from window.move(window.pixel_of((step * 0.23 - 1, 2.4, 0)))
        assert hovered()[0] == "Track"


def test_a_playing_scene_is_followed_without_going_through_its_grass(window):
    add_grass(12_000, sways=True).location.y = 60
    rail, box = add_curve([(-10, 0, 0), (10, 0, 0)], name="Rail", width=2), add_box((0, 0, 3))
    for frame, x in ((1, 0), (40, 8)):
        box.location.x, rail.location.x = x, x / 8
        box.keyframe_insert("location", frame=frame)
        rail.keyframe_insert("location", frame=frame)
    reads, read = [], InstanceReader.read
    InstanceReader.read = lambda self: reads.append(1) or read(self)
    yield from window.look((0, 0, 30))
    yield from start_picking(window)
    assert hovered() is None
    with window.in_viewport():
        bpy.ops.screen.animation_play()
    yield from window.wait_until(lambda: bpy.context.scene.frame_current > 5)
    reads.clear()
    yield from window.wait_until(lambda: bpy.context.scene.frame_current > 41)
    assert (hovered()[0], reads) == ("Rail", [])
    assert float(hovered()[1].split()[0]) == pytest.approx(9, abs=0.1)
    bpy.data.objects.remove(rail)
    yield from window.wait_until(lambda: hovered() is None)

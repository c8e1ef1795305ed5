"""The picker's typed distances, snapping, clicks and readouts, in a viewport with no screen.

A click that calls an undoable operator crashes Blender here, so tests/gui has those.
"""

import bpy
import pytest
from bpy_extras.view3d_utils import location_3d_to_region_2d

from brushwork.blender.curves.watcher import current_curves
from brushwork.blender.ui.picking.readouts import track_readings
from brushwork.blender.ui.picking.session import Pointer, Session
from brushwork.core.curves.world_curves import snapped
from support.curves import activate, add_curve, add_object, add_quarter_circle, new_picker
from support.picking import selected, settings


@pytest.fixture
def session():
    window = bpy.context.window_manager.windows[0]
    area = next(each for each in window.screen.areas if each.type == "VIEW_3D")
    region = next(each for each in area.regions if each.type == "WINDOW")
    add_curve([(-4, 0), (6, 0)], name="Track", width=1)
    with bpy.context.temp_override(window=window, area=area, region=region):
        session = Session()
        session.start(bpy.context)
        yield session
        session.stop()
        settings().action = "SELECT"
        settings().marks.clear()


def at(x):
    region = bpy.context.region
    pixel = location_3d_to_region_2d(region, bpy.context.region_data, (x, 0, 0))
    return Pointer((region.x + round(pixel.x), region.y + round(pixel.y)))


def choose(session, action):
    settings().action = action
    session.follow_action(bpy.context)


@pytest.mark.parametrize(("typed", "along"), [("3", 3), ("-3", 7), ("250cm", 2.5)])
def test_a_typed_distance_counts_from_the_start_or_if_negative_the_end(session, typed, along):
    session.hover(bpy.context, at(1))
    session.typed = typed
    assert session.click(bpy.context, at(1)) is None
    assert (selected(), settings().along) == ({"Track"}, pytest.approx(along))


def test_place_offers_to_move_a_prop_but_not_a_track(session):
    session.click(bpy.context, at(1))
    choose(session, "PLACE")
    assert "is a track" in session.click(bpy.context, at(2))[1]
    activate(add_object("Prop", None))
    session.hover(bpy.context, at(3))
    assert session._overlay.preview.lines == ("Place: Prop",)


def test_measure_adds_up_the_legs_between_its_clicks(session):
    choose(session, "MEASURE")
    for pointer in (at(-1), at(2)._replace(shift=True), at(0)):
        session.click(bpy.context, pointer)
    assert settings().measured == pytest.approx(5, abs=0.1)


@pytest.mark.parametrize(
    ("along", "max_gap", "unit", "expected"),
    [
        (41.4, 0.4, 1, 41),
        (41.4, 0.8, 1, 42),
        (41.4, 2, 1, 40),
        (41.4, 0.4, 0.3, 42),
        (13, 0.8, 1, 13.7),
        (98.9, 0.8, 1, 99.3),
    ],
)
def test_snapping_prefers_control_points_to_round_numbers(along, max_gap, unit, expected):
    add_curve([(0, 0), (13.7, 0), (99.3, 0)])
    spline = current_curves(bpy.context).instances[0].spline(0)
    assert snapped(spline, along, max_gap, unit) == pytest.approx(expected)


@pytest.mark.parametrize(("mirror", "direction", "side"), [(1, 315, "left"), (-1, 45, "right")])
def test_the_readings_name_the_bearing_and_the_side_of_a_bend(mirror, direction, side):
    arc = add_quarter_circle(500)
    arc.scale.x = mirror
    picker = new_picker()
    readings = track_readings(bpy.context.scene, picker.at(arc, picker.at(arc, 0).length / 2))
    radius, *words = readings["Radius"].split()
    assert (float(radius), words) == (pytest.approx(500, rel=0.01), ["m", side])
    assert readings["Direction"] == f"{direction}.0°"

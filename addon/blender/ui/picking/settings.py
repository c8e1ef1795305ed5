"""The picker's action, last hit and measurement. They are on the window manager, so not saved."""

import json
from typing import TYPE_CHECKING

import bpy
from bpy.props import (
    BoolProperty,
    CollectionProperty,
    EnumProperty,
    FloatProperty,
    FloatVectorProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)

from ...curves.properties import junction_tolerance, set_junction_tolerance
from .readouts import track_readings

if TYPE_CHECKING:
    from ...curves.hits import CurveHit

TOOL = "brushwork.pick_curve"
MODES = ("OBJECT", "EDIT_CURVE")
# The name of the settings on the window manager.
SETTINGS = "curve_picker"

# Each action has a module in `actions`, named after its identifier in lower case.
ACTIONS = (
    ("SELECT", "Select", "Select the curve", "RESTRICT_SELECT_OFF", 0),
    ("CURSOR", "3D Cursor", "Put the 3D cursor on the curve, along its tangent", "CURSOR", 1),
    ("PLACE", "Place", "Put the active object on the track, facing along it", "CON_FOLLOWPATH", 2),
    ("INSERT", "Insert Point", "Add a control point; a Bezier keeps its shape", "ADD", 3),
    ("MEASURE", "Measure", "Measure along the track between two clicks", "DRIVER_DISTANCE", 4),
    ("RIDE", "Ride", "Have the active object ride along the track from here", "PLAY", 5),
    ("SPLIT", "Split", "Cut the spline in two, keeping its shape", "UNLINKED", 6),
    ("LAY", "Lay", "Lay straights and arcs from an end or a turnout", "GREASEPENCIL", 7),
    ("PARALLEL", "Parallel", "Add a second track on the side that is clicked", "MOD_OFFSET", 8),
    ("WELD", "Weld", "Join an end to the track beside it, and keep it there", "AUTOMERGE_ON", 9),
)


class TrackMark(bpy.types.PropertyGroup):
    """A clicked point on a track. Its `name` holds the key of the curve's instance."""

    spline: IntProperty()  # type: ignore[valid-type]
    along: FloatProperty()  # type: ignore[valid-type]
    # The clicked point in the curve's local space, to find it again after the curve is edited.
    point: FloatVectorProperty()  # type: ignore[valid-type]
    other_way: BoolProperty()  # type: ignore[valid-type]


class CurvePickerSettings(bpy.types.PropertyGroup):
    action: EnumProperty(name="Action", description="What a click does", items=ACTIONS)  # type: ignore[valid-type]

    # The last hit. It is stored as a name and numbers, because a `CurveHit` would not survive undo.
    curve: StringProperty()  # type: ignore[valid-type]
    spline: IntProperty()  # type: ignore[valid-type]
    segment: IntProperty()  # type: ignore[valid-type]
    t: FloatProperty()  # type: ignore[valid-type]
    along: FloatProperty()  # type: ignore[valid-type]
    length: FloatProperty()  # type: ignore[valid-type]
    offset: FloatProperty()  # type: ignore[valid-type]
    readings: StringProperty()  # type: ignore[valid-type]

    marks: CollectionProperty(type=TrackMark)  # type: ignore[valid-type]
    is_measuring: BoolProperty()  # type: ignore[valid-type]
    other_way: BoolProperty()  # type: ignore[valid-type]
    measured: FloatProperty()  # type: ignore[valid-type]
    # Where Lay goes on from. Its name is empty until a track has been clicked.
    lay_from: PointerProperty(type=TrackMark)  # type: ignore[valid-type]

    junction_tolerance: FloatProperty(  # type: ignore[valid-type]
        name="Junctions",
        description="An end joins a track that is this near. This is saved with the scene",
        subtype="DISTANCE",
        min=0,
        soft_max=1,
        precision=3,
        get=lambda _: junction_tolerance(bpy.context.scene),
        set=lambda _, value: set_junction_tolerance(bpy.context.scene, value),
    )

    # The curve that the Select action last chose. The Place action never moves this object, even
    # though it is the active one.
    selected: StringProperty()  # type: ignore[valid-type]
    # The last operator's warning or error. It is stored here because Blender does not show an
    # operator's reports when it is called from Python.
    message: StringProperty()  # type: ignore[valid-type]

    def remember(self, scene: bpy.types.Scene, hit: "CurveHit") -> None:
        self.curve, self.readings = hit.object.name, json.dumps(track_readings(scene, hit))
        for name in ("spline", "segment", "t", "along", "length", "offset"):
            setattr(self, name, getattr(hit, name))


def picker_settings(context: bpy.types.Context) -> CurvePickerSettings:
    settings: CurvePickerSettings = getattr(context.window_manager, SETTINGS)
    return settings


def key_text(key: tuple[int, ...]) -> str:
    return " ".join(map(str, key))


def text_key(text: str) -> tuple[int, ...]:
    return tuple(int(word) for word in text.split() if word.lstrip("-").isdecimal())

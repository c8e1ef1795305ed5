"""The picker's tool setting and its last hit. They belong to the window, and are not saved."""

from typing import TYPE_CHECKING

import bpy
from bpy.props import EnumProperty, FloatProperty, IntProperty, StringProperty

if TYPE_CHECKING:
    from ...curves.picker import CurveHit

TOOL = "brushwork.pick_curve"
# The name of the settings on the window manager.
SETTINGS = "curve_picker"

# Each has a module in `actions`, of its identifier in lower case.
ACTIONS = (
    ("SELECT", "Select", "Select the curve", "RESTRICT_SELECT_OFF", 0),
    ("CURSOR", "3D Cursor", "Put the 3D cursor on the curve, along its tangent", "CURSOR", 1),
    ("PLACE", "Place", "Put the active object on the track, facing along it", "CON_FOLLOWPATH", 2),
    ("INSERT", "Insert Point", "Add a control point; a Bezier keeps its shape", "ADD", 3),
    ("MEASURE", "Measure", "Measure along the track between two clicks", "DRIVER_DISTANCE", 4),
)


class CurvePickerSettings(bpy.types.PropertyGroup):
    action: EnumProperty(name="Action", description="What a click does", items=ACTIONS)  # type: ignore[valid-type]

    # The last click. A name and numbers, unlike the hit itself, outlive undo.
    curve: StringProperty()  # type: ignore[valid-type]
    spline: IntProperty()  # type: ignore[valid-type]
    segment: IntProperty()  # type: ignore[valid-type]
    t: FloatProperty()  # type: ignore[valid-type]
    along: FloatProperty()  # type: ignore[valid-type]
    length: FloatProperty()  # type: ignore[valid-type]
    offset: FloatProperty()  # type: ignore[valid-type]
    measured: FloatProperty()  # type: ignore[valid-type]

    def remember(self, hit: "CurveHit") -> None:
        self.curve, self.spline, self.segment, self.t = (
            hit.object.name,
            hit.spline,
            hit.segment,
            hit.t,
        )
        self.along, self.length, self.offset, self.measured = hit.along, hit.length, hit.offset, 0.0


def picker_settings(context: bpy.types.Context) -> CurvePickerSettings:
    settings: CurvePickerSettings = getattr(context.window_manager, SETTINGS)
    return settings


def length_text(scene: bpy.types.Scene, length: float) -> str:
    """A length in the scene's units."""
    units = scene.unit_settings
    if units.system == "NONE":
        return f"{length:.3f}"
    # The sum drops the sign of a zero.
    scaled = round(length * units.scale_length, 4) + 0.0
    return bpy.utils.units.to_string(units.system, "LENGTH", scaled, precision=5)

"""Formats lengths, slopes and angles for display in the scene's units, and parses typed lengths."""

import math
from typing import TYPE_CHECKING

import bpy
from bpy.types import Scene, UnitSettings

if TYPE_CHECKING:
    from ...curves.hits import CurveHit

# For each `length_unit`: its size in metres, its symbol, and the decimals that are shown.
LENGTH_UNITS = {
    "KILOMETERS": (1000.0, "km", 6),
    "METERS": (1.0, "m", 3),
    "CENTIMETERS": (0.01, "cm", 2),
    "MILLIMETERS": (0.001, "mm", 1),
    "MICROMETERS": (1e-6, "µm", 0),
    "MILES": (1609.344, "mi", 6),
    "FEET": (0.3048, "ft", 3),
    "INCHES": (0.0254, "in", 2),
    "THOU": (0.0000254, "thou", 0),
}
# The unit assumed for a plain number when the scene's length unit is Adaptive.
BASE_UNITS = {"METRIC": "METERS", "IMPERIAL": "FEET"}
# A gradient steeper than this is shown in degrees instead of per cent.
MAX_GRADIENT = 1.0


def unit_length(scene: Scene) -> float:
    """Return the size of the scene's length unit, in Blender units."""
    units = scene.unit_settings
    if units.system == "NONE":
        return 1.0
    return _unit(units)[0] / units.scale_length


def _unit(units: UnitSettings) -> tuple[float, str, int]:
    return LENGTH_UNITS.get(units.length_unit) or LENGTH_UNITS[BASE_UNITS[units.system]]


def length_text(scene: Scene, length: float) -> str:
    units = scene.unit_settings
    if units.system == "NONE":
        return f"{length:z.3f}"
    if units.use_separate or units.length_unit not in LENGTH_UNITS:
        # Adding 0.0 turns a negative zero into a plain one.
        metres = round(length * units.scale_length, 4) + 0.0
        return bpy.utils.units.to_string(
            units.system, "LENGTH", metres, precision=5, split_unit=units.use_separate
        )
    _, symbol, decimals = LENGTH_UNITS[units.length_unit]
    return f"{round(length / unit_length(scene), decimals):z.12g} {symbol}"


def typed_length(scene: Scene, text: str) -> float | None:
    """Parse a length or a sum of lengths, by default in scene units. Return None if invalid."""
    units, text = scene.unit_settings, text.replace(",", ".")
    try:
        if set(text) <= set("0123456789.-"):
            length = float(text) * unit_length(scene)
        elif units.system == "NONE":
            length = bpy.utils.units.to_value("METRIC", "LENGTH", text)
        else:
            _, symbol, _ = _unit(units)
            length = bpy.utils.units.to_value(units.system, "LENGTH", text, str_ref_unit=symbol)
            length /= units.scale_length
    except ValueError:
        return None
    return length if math.isfinite(length) else None


def track_readings(scene: Scene, hit: "CurveHit") -> dict[str, str]:
    steepness = f"{math.degrees(math.atan(hit.gradient)):z.1f}°"
    side = "left" if hit.curvature > 0 else "right"
    radius = float(f"{hit.radius:.4g}")
    readings = {
        "Direction": f"{round(math.degrees(hit.direction), 1) % 360:.1f}°",
        "Gradient": f"{hit.gradient:z.1%}" if abs(hit.gradient) <= MAX_GRADIENT else steepness,
        "Bank": f"{math.degrees(hit.bank):z.1f}°",
        "Radius": f"{length_text(scene, radius)} {side}" if hit.curvature else "straight",
    }
    if hit.map_along is not None:
        readings["Map Units"] = f"{hit.map_along:.1f}"
    if hit.corner:
        readings["Corner"] = hit.corner
    return readings

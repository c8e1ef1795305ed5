"""What a hit says about the track, in words."""

import math
from typing import TYPE_CHECKING

import bpy

from .units import length_text

if TYPE_CHECKING:
    from ...curves.hits import CurveHit

# A track that climbs more steeply is told in degrees.
MAX_GRADIENT = 1.0


def track_readings(scene: bpy.types.Scene, hit: "CurveHit") -> dict[str, str]:
    steepness = f"{math.degrees(math.atan(hit.gradient)):z.1f}°"
    side = "left" if hit.curvature > 0 else "right"
    readings = {
        "Direction": f"{round(math.degrees(hit.direction), 1) % 360:.1f}°",
        "Gradient": f"{hit.gradient:z.1%}" if abs(hit.gradient) <= MAX_GRADIENT else steepness,
        "Bank": f"{math.degrees(hit.bank):z.1f}°",
        "Radius": f"{length_text(scene, _rounded(hit.radius))} {side}"
        if hit.curvature
        else "straight",
    }
    if hit.map_along is not None:
        readings["Map Units"] = f"{hit.map_along:.1f}"
    if hit.corner:
        readings["Corner"] = hit.corner
    return readings


def _rounded(radius: float) -> float:
    return float(f"{radius:.4g}")

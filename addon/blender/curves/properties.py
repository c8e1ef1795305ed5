"""Which objects are curves, and the custom properties of the curve picker."""

import math
from typing import Any

from bpy.types import Object

from ...core.curves import TOLERANCE
from ..stored import TAG

CURVE_TYPES = {"CURVE", "FONT", "CURVES"}
TRACK_WIDTH = "track_width"
COLLIDER = "brushwork_collider"
ON_TRACK = "brushwork_on_track"
RIDE_PATH = "brushwork_ride_path"
FOLLOWS = "brushwork_follows"
ROUTE = "brushwork_route"
CHECK_MARK = "brushwork_check_mark"
JUNCTION_TOLERANCE = "brushwork_junction_tolerance"


def track_width(curve: Object) -> float:
    """Return the width of a curve's ribbon in local units, or 0 unless it is a positive number."""
    try:
        # The property may have been typed as text, or have come from a map.
        width = float(curve.get(TRACK_WIDTH, 0))
    except (TypeError, ValueError):
        return 0.0
    return width if 0 < width < math.inf else 0.0


def set_track_width(curve: Any, width: float) -> None:
    curve[TRACK_WIDTH] = width
    curve.id_properties_ui(TRACK_WIDTH).update(
        min=0.0, subtype="DISTANCE", description="The full width of the track, in local units"
    )
    curve.update_tag()


def is_track(curve: Object) -> bool:
    """Tell whether a curve is a track of its own, and not a helper that we have drawn."""
    is_leak = curve.get(TAG) and not curve.get("classname")  # A map's other curves have keys.
    return not (curve.type == "FONT" or is_leak or any(map(curve.get, (RIDE_PATH, ROUTE))))


def may_have_ribbon(curve: Any) -> bool:
    """Tell, without reading its geometry, whether a curve has a track width or rails."""
    if curve.type != "CURVE" or not is_track(curve):
        return False
    profile = curve.data.bevel_object
    return bool(track_width(curve) or (profile and len(profile.data.splines) > 1))


def junction_tolerance(scene: Any) -> float:
    """Return how near a track an end must be to join it, in world units."""
    return float(scene.get(JUNCTION_TOLERANCE, TOLERANCE))


def set_junction_tolerance(scene: Any, tolerance: float) -> None:
    scene[JUNCTION_TOLERANCE] = tolerance
    scene.update_tag()

"""Which objects are curves, and the custom properties of the curve picker."""

import math

from bpy.types import Object

CURVE_TYPES = {"CURVE", "FONT", "CURVES"}
TRACK_WIDTH = "track_width"
COLLIDER = "brushwork_collider"
ON_TRACK = "brushwork_on_track"
RIDE_PATH = "brushwork_ride_path"


def track_width(curve: Object) -> float:
    """Return the width of a curve's ribbon in local units, or 0 unless it is a positive number."""
    try:
        # The property may have been typed as text, or have come from a map.
        width = float(curve.get(TRACK_WIDTH, 0))
    except (TypeError, ValueError):
        return 0.0
    return width if 0 < width < math.inf else 0.0

"""Keeps lights within what glTF allows. Blender's exporter writes whatever a lamp has."""

import math
from collections.abc import Iterable

from .document import Json

LIGHTS = "KHR_lights_punctual"


def mend_lights(lights: Iterable[Json]) -> None:
    """glTF has no light that darkens, so such a one goes out."""
    for light in lights:
        light["intensity"] = max(light.get("intensity", 1), 0)
        light["color"] = [min(max(value, 0), 1) for value in light.get("color", (1, 1, 1))]
        if light.get("range", 1) <= 0:
            light["range"] = 1e-6
        if spot := light.get("spot"):
            spot["outerConeAngle"] = min(spot["outerConeAngle"], math.pi / 2 - 1e-6)
            spot["innerConeAngle"] = min(spot["innerConeAngle"], 0.999 * spot["outerConeAngle"])

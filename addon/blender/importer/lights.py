"""Blender's light data, from a level's lamps."""

import math

from ...core.games.lights import LightKind
from ...core.level.nodes import Lamp

# The finest pixel of EEVEE's shadows, in map units. Quake's light maps have 16, and with EEVEE's
# own limit a level's lights overflow its memory for shadows.
_POINT_SHADOW_PIXEL = 4.0
_SUN_SHADOW_PIXEL = 1.0


def light_settings(lamp: Lamp, scale: float) -> dict[str, object]:
    """Settings and their values. `type` is first: it decides which others a light has."""
    settings: dict[str, object] = {
        "type": lamp.kind.name,
        "color": lamp.colour,
        "use_shadow": lamp.shadows,
        "falloff": [],
        "flicker": lamp.flicker,
    }
    if not lamp.bounces:
        settings["bounces"] = False
    if lamp.kind is LightKind.SUN:
        return settings | {
            "energy": math.pi * lamp.intensity,
            "angle": math.radians(lamp.angle),
            "shadow_maximum_resolution": _SUN_SHADOW_PIXEL * scale,
        }
    settings |= {
        # P watts make a white wall at distance r as bright as P / (2 pi r)^2.
        "energy": lamp.intensity * (2 * math.pi * scale) ** 2,
        # EEVEE's own cut-off lets hundreds of lights overlap, and it then runs out of shadows.
        "use_custom_distance": True,
        "cutoff_distance": lamp.reach * scale,
        "shadow_maximum_resolution": _POINT_SHADOW_PIXEL * scale,
    }
    if lamp.kind is LightKind.AREA:
        return settings | {
            "energy": lamp.intensity * (math.pi * scale) ** 2,
            "shape": "RECTANGLE",
            "size": lamp.size[0] * scale,
            "size_y": lamp.size[1] * scale,
        }
    settings["shadow_soft_size"] = lamp.size[0] * scale
    if falloff := lamp.falloff:
        settings["falloff"] = [falloff.slope / scale, *falloff[1:4], falloff.distance * scale]
    if lamp.kind is LightKind.SPOT:
        settings |= {"spot_size": math.radians(lamp.angle), "spot_blend": lamp.softness}
    return settings

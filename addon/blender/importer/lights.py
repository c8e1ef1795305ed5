"""Blender's light data, from a level's."""

import math

import bpy

from ...core.games.lights import Light, LightKind
from ..rna import set_attributes

# The finest pixel of EEVEE's shadows, in map units. Quake's light maps have 16, and with EEVEE's
# own limit a level's lights overflow its memory for shadows.
_POINT_SHADOW_PIXEL = 4.0
_SUN_SHADOW_PIXEL = 1.0


def light_settings(light: Light, scale: float) -> dict[str, object]:
    """Attributes and their values. `type` is first: it decides which others a light has."""
    settings: dict[str, object] = {
        "type": light.kind.name,
        "color": light.colour,
        "use_shadow": light.shadows,
    }
    if light.kind is LightKind.SUN:
        return settings | {
            "energy": math.pi * light.intensity,
            "angle": math.radians(light.angle),
            "shadow_maximum_resolution": _SUN_SHADOW_PIXEL * scale,
        }
    settings |= {
        # P watts make a white wall at distance r as bright as P / (2 pi r)^2.
        "energy": light.intensity * (2 * math.pi * scale) ** 2,
        "shadow_soft_size": light.radius * scale,
        # EEVEE's own cut-off lets hundreds of lights overlap, and it then runs out of shadows.
        "use_custom_distance": True,
        "cutoff_distance": 1.5 * light.reach * scale,
        "shadow_maximum_resolution": _POINT_SHADOW_PIXEL * scale,
    }
    if light.kind is LightKind.SPOT:
        settings |= {"spot_size": math.radians(light.angle), "spot_blend": light.softness}
    return settings


def new_light(name: str, light: Light, scale: float) -> bpy.types.Light:
    data = bpy.data.lights.new(name, light.kind.name)  # type: ignore[arg-type]
    set_attributes(data, light_settings(light, scale))
    return data

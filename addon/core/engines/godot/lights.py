"""Blender's lamps, in Godot's units: an energy of 1 shows a white wall as white."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ...arrays import Floats
from ...formats.gltf.document import Gltf, Json
from ...formats.gltf.lights import LIGHTS, mend_lights
from ...formats.images.image import GAMMA
from ..scene import EngineScene, SceneLamp
from .hints import hint

# The end of the slider in Godot's editor.
MAX_ENERGY = 16.0
# Godot's longest range, and the brightness at which a lamp that has no reach is cut off.
_MAX_RANGE, _DIM = 4096.0, 0.01
_DECAYS, _RANGE_SHARES = np.linspace(-0.5, 2, 26), np.linspace(0.6, 1.2, 13)
_GLTF_DECAY = 2.0
# An area lamp becomes a spot this wide, which fades from its middle.
_AREA_CONE = math.radians(170)


class _Fit(NamedTuple):
    energy: float
    decay: float
    range: float
    plain_energy: float  # For the inverse square, which is all that glTF has.


def add_lights(gltf: Gltf, scene: EngineScene) -> None:
    """In place of those that Blender wrote. It has turned their nodes, an area lamp's too."""
    lights: list[Json] = []
    for node in gltf.items("nodes"):
        if (lamp := scene.lamps.get(node.get("name", ""))) and "mesh" not in node:
            gltf.extend(node, LIGHTS)["light"] = len(lights)
            lights.append(_light(lamp, node))
    if lights:
        mend_lights(lights)
        gltf.extend(gltf.json, LIGHTS)["lights"] = lights


def _light(lamp: SceneLamp, node: Json) -> Json:
    peak = max(*lamp.colour, 1e-6)
    light: Json = {"name": node["name"], "color": [value / peak for value in lamp.colour]}
    hint(node, shadows=lamp.shadows, darkens=lamp.watts < 0)
    sign, lamp = math.copysign(1, lamp.watts), lamp._replace(watts=abs(lamp.watts) * peak)
    if lamp.kind == "SUN":
        energy = min(lamp.watts / math.pi, MAX_ENERGY)
        hint(node, energy=energy, width=math.degrees(lamp.angle))
        return light | {"type": "directional", "intensity": sign * energy}
    fit = _fit(lamp._replace(colour=(1, 1, 1)))
    hint(node, energy=fit.energy, decay=fit.decay)
    light |= {"type": "point", "intensity": sign * fit.plain_energy, "range": fit.range}
    if lamp.kind == "POINT":
        return light
    cone, softness = (lamp.angle, lamp.softness) if lamp.kind == "SPOT" else (_AREA_CONE, 0.4)
    outer = min(cone, _AREA_CONE) / 2
    spot = {"outerConeAngle": outer, "innerConeAngle": outer * (1 - softness)}
    return light | {"type": "spot", "spot": spot}


@lru_cache(maxsize=1024)
def _fit(lamp: SceneLamp) -> _Fit:
    """The numbers that come nearest to the lamp's brightness, as the screen shows it."""
    reach = lamp.reach or math.sqrt(_brightness(lamp, np.ones(1))[0] / _DIM)
    reach = min(max(reach, 1e-3), _MAX_RANGE / _RANGE_SHARES[-1])
    distances = reach * np.linspace(0.05, 1, 39)
    wanted = np.minimum(_brightness(lamp, distances), 4 * MAX_ENERGY) ** (1 / GAMMA)
    # By range, by decay and by distance, as in Godot's shaders.
    windows = np.maximum(1 - (distances / (reach * _RANGE_SHARES[:, None, None])) ** 4, 0) ** 2
    shown = (windows * distances ** -_DECAYS[:, np.newaxis]) ** (1 / GAMMA)
    gains = ((shown * wanted).sum(axis=2) / (shown**2).sum(axis=2)).clip(
        0, MAX_ENERGY ** (1 / GAMMA)
    )
    errors = ((gains[..., np.newaxis] * shown - wanted) ** 2).sum(axis=2)
    share, decay = np.unravel_index(errors.argmin(), errors.shape)
    energies = np.minimum(gains[share] ** GAMMA, MAX_ENERGY).round(5)
    plain = energies[np.abs(_DECAYS - _GLTF_DECAY).argmin()]
    numbers = energies[decay], _DECAYS[decay].round(5), reach * _RANGE_SHARES[share], plain
    return _Fit(*map(float, numbers))


def _brightness(lamp: SceneLamp, distances: Floats) -> Floats:
    """Of a white wall that faces it, in Cycles."""
    square: Floats = lamp.watts / ((1 if lamp.kind == "AREA" else 2) * math.pi * distances) ** 2
    if not (falloff := lamp.falloff):
        return square
    line = np.maximum(falloff.slope * distances + falloff.intercept, 1e-12)
    shares: Floats = np.minimum(line**falloff.power, falloff.peak)
    return square * shares * (distances / falloff.distance) ** 2

"""Converts Blender's lamps to Godot's units, where an energy of 1 shows a white wall as white."""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ...arrays import Floats
from ...formats.gltf import LIGHTS, Gltf, Json, clamp_lights
from ...formats.images.image import GAMMA
from ...geometry.rotations import euler, transform
from ..scene import EngineScene, SceneLamp
from ..tree import NodeTree
from .project import hint

# The maximum of the energy slider in Godot's editor.
_MAX_ENERGY = 16.0
# The longest range that Godot allows, and the brightness at which a lamp without a range is cut
# off.
_MAX_RANGE, _DIM = 4096.0, 0.01
# The attenuation exponents, and the multiples of a lamp's range, that `_fit` tries.
_DECAYS, _RANGE_FACTORS = np.linspace(-0.5, 2, 26), np.linspace(0.6, 1.2, 13)
_GLTF_DECAY = 2.0
_WIDE_SUN = math.radians(60)  # A sun at least this wide is treated as light from the whole sky.
_UNSHADOWED_SUNS = 1.5  # The limit on the suns' total energy when Godot draws them without shadows.
# An area lamp is exported as a spot light with this cone angle and a soft edge.
_AREA_CONE = math.radians(170)


class _Fit(NamedTuple):
    energy: float
    decay: float
    range: float
    gltf_energy: float  # The energy to use with inverse-square falloff, the only kind in glTF.


def add_lights(gltf: Gltf, tree: NodeTree, scene: EngineScene) -> None:
    """Replace the glTF lights that Blender wrote.

    The nodes keep their rotations, which are already correct, even for area lamps.
    """
    lights, suns = list[Json](), list[Json]()
    named = [(scene.lamps.get(node.get("name", "")), n) for n, node in enumerate(tree.nodes)]
    for original, index in named:
        for lamp, node in _split_wide_sun(original, tree, index) if original else ():
            gltf.extend(node, LIGHTS)["light"] = len(lights)
            lights.append(_light(lamp, node))
            if lamp.kind == "SUN" and lamp.shadows:
                suns.append(lights[-1])
    # Only brushwork_import.gd turns shadows on. If it is not run, the suns light every room, so
    # limit their total intensity in the glTF. The script restores the true energies.
    total = sum(max(each["intensity"], 0) for each in suns)
    for each in suns:
        each["intensity"] /= max(total / _UNSHADOWED_SUNS, 1)
    if lights:
        clamp_lights(lights)
        gltf.extend(gltf.json, LIGHTS)["lights"] = lights


def _split_wide_sun(
    lamp: SceneLamp, tree: NodeTree, index: int
) -> Iterator[tuple[SceneLamp, Json]]:
    """Yield (lamp, node) pairs: the lamp itself, or three tilted suns for a very wide sun.

    A wide sun also lights walls, which a single directional light from above would miss.
    """
    node = tree.nodes[index]
    if lamp.kind != "SUN" or lamp.angle < _WIDE_SUN:
        yield lamp, node
        return
    node.get("extensions", {}).pop(LIGHTS, None)
    tilt = lamp.angle / 4
    for number in (1, 2, 3):
        matrix = transform(euler(math.degrees(tilt), 120 * number - 20, 0), np.zeros(3))
        part = tree.nodes[tree.add({"name": f"{node['name']} {number}"}, index, matrix)]
        yield lamp._replace(watts=lamp.watts / 3 / math.cos(tilt)), part


def _light(lamp: SceneLamp, node: Json) -> Json:
    """Return the glTF light for a lamp. Godot's own settings go in `node`'s extras."""
    peak = max(*lamp.colour, 1e-6)
    light: Json = {"name": node["name"], "color": [value / peak for value in lamp.colour]}
    hint(node, shadows=lamp.shadows, darkens=lamp.watts < 0)
    sign, lamp = math.copysign(1, lamp.watts), lamp._replace(watts=abs(lamp.watts) * peak)
    if lamp.kind == "SUN":
        energy = min(lamp.watts / math.pi, _MAX_ENERGY)
        hint(node, energy=energy)
        return light | {"type": "directional", "intensity": sign * energy}
    fit = _fit(lamp._replace(colour=(1, 1, 1)))
    hint(node, energy=fit.energy, decay=fit.decay)
    light |= {"type": "point", "intensity": sign * fit.gltf_energy, "range": fit.range}
    if lamp.kind == "POINT":
        return light
    cone, softness = (lamp.angle, lamp.softness) if lamp.kind == "SPOT" else (_AREA_CONE, 0.4)
    outer = min(cone, _AREA_CONE) / 2
    spot = {"outerConeAngle": outer, "innerConeAngle": outer * (1 - softness)}
    return light | {"type": "spot", "spot": spot}


@lru_cache(maxsize=1024)
def _fit(lamp: SceneLamp) -> _Fit:
    """Find the energy, decay and range that best match the lamp's brightness on the screen."""
    limit = lamp.range or math.sqrt(_brightness(lamp, np.ones(1))[0] / _DIM)
    limit = min(max(limit, 1e-3), _MAX_RANGE / _RANGE_FACTORS[-1])
    distances = limit * np.linspace(0.05, 1, 39)
    wanted = np.minimum(_brightness(lamp, distances), 4 * _MAX_ENERGY) ** (1 / GAMMA)
    # Evaluate Godot's attenuation formula on a (range, decay, distance) grid.
    windows = np.maximum(1 - (distances / (limit * _RANGE_FACTORS[:, None, None])) ** 4, 0) ** 2
    shown = (windows * distances ** -_DECAYS[:, np.newaxis]) ** (1 / GAMMA)
    gains = ((shown * wanted).sum(axis=2) / (shown**2).sum(axis=2)).clip(
        0, _MAX_ENERGY ** (1 / GAMMA)
    )
    errors = ((gains[..., np.newaxis] * shown - wanted) ** 2).sum(axis=2)
    factor, decay = np.unravel_index(errors.argmin(), errors.shape)
    energies = np.minimum(gains[factor] ** GAMMA, _MAX_ENERGY).round(5)
    plain = energies[np.abs(_DECAYS - _GLTF_DECAY).argmin()]
    numbers = energies[decay], _DECAYS[decay].round(5), limit * _RANGE_FACTORS[factor], plain
    return _Fit(*map(float, numbers))


def _brightness(lamp: SceneLamp, distances: Floats) -> Floats:
    """Return how bright Cycles renders a white wall that faces the lamp at each distance."""
    square: Floats = lamp.watts / ((1 if lamp.kind == "AREA" else 2) * math.pi * distances) ** 2
    if not (falloff := lamp.falloff):
        return square
    line = np.maximum(falloff.slope * distances + falloff.intercept, 1e-12)
    fractions: Floats = np.minimum(line**falloff.power, falloff.peak)
    return square * fractions * (distances / falloff.distance) ** 2

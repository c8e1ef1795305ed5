"""The drivers that play a light's style. They need neither this add-on nor Python.

A flickering lamp's power is its custom property `power`, times its property `flicker`.
"""

from collections.abc import Sequence
from typing import Any

from ..materials.animation import add_seconds

POWER, FLICKER = "power", "flicker"
_PATH, _RATE = f'["{FLICKER}"]', 10


def read_flicker(light: Any) -> list[float]:
    curve = light.animation_data and light.animation_data.drivers.find(_PATH)
    return [point.co.y for point in curve.keyframe_points] if curve else []


def write_flicker(light: Any, factors: Sequence[float]) -> None:
    if read_flicker(light):
        for path in (_PATH, "energy"):
            light.driver_remove(path)
        light.energy = light.pop(POWER, light.energy)
        light.pop(FLICKER, None)
        if not (light.animation_data.drivers or light.animation_data.action):
            light.animation_data_clear()
    if not factors:
        return
    light[POWER], light[FLICKER] = light.energy, factors[0]
    curve = light.driver_add(_PATH)
    # It is a little ahead, or rounding would show a step late.
    steps = f"{add_seconds(curve.driver)} * {_RATE} + 0.001"
    curve.driver.expression = f"fmod(abs({steps}), {len(factors)})"
    for modifier in list(curve.modifiers):
        curve.modifiers.remove(modifier)
    curve.keyframe_points.clear()
    curve.extrapolation = "CONSTANT"
    for step, factor in enumerate(factors):
        curve.keyframe_points.insert(step, factor).interpolation = "CONSTANT"
    driver = light.driver_add("energy").driver
    for name in (POWER, FLICKER):
        variable = driver.variables.new()
        variable.name, variable.targets[0].id_type = name, "LIGHT"
        variable.targets[0].id, variable.targets[0].data_path = light, f'["{name}"]'
    driver.expression = f"{POWER} * {FLICKER}"


def read_power(light: Any) -> float:
    return float(light.get(POWER, light.energy) if FLICKER in light else light.energy)


def write_power(light: Any, watts: float) -> None:
    light.energy = watts
    if FLICKER in light:
        light[POWER] = watts

"""Reads and writes, by name, the settings that an import gives an object or its data.

Most are plain attributes, such as a camera's. The others, such as a mover's keyframes, have
functions of their own.
"""

from collections.abc import Callable, Mapping
from typing import Any

from bpy.types import ID, Object

from ...core.reload.snapshot import Setting
from ..stored import COLLISION, TEXTURE_NAME
from .keyframes import read_keyframes, write_keyframes
from .lights import (
    read_falloff,
    read_flicker,
    read_power,
    write_falloff,
    write_flicker,
    write_power,
)

_Access = tuple[Callable[[Any], Any], Callable[[Any, Any], None]]


def _custom_property(name: str) -> _Access:
    def write(owner: ID, value: str) -> None:
        owner.pop(name, None)
        if value:
            owner[name] = value

    return lambda owner: owner.get(name, ""), write


def _read_bounces(light: Any) -> bool:
    cycles = getattr(light, "cycles", None)  # Missing while the Cycles add-on is disabled.
    return not cycles or bool(cycles.max_bounces)


def _write_bounces(light: Any, value: bool) -> None:
    if cycles := getattr(light, "cycles", None):
        cycles.max_bounces = cycles.bl_rna.properties["max_bounces"].default if value else 0


# The settings that belong to the object and not to its data, with their defaults.
OBJECT_SETTINGS: Mapping[str, Any] = {
    "visible_shadow": True,
    "travel": [],
    "delta_location": [0.0, 0.0, 0.0],
    "display_type": "TEXTURED",
    COLLISION: "",
    TEXTURE_NAME: "",
}
# A record leaves out a setting that has its default value here.
USUAL_SETTINGS: Mapping[str, Any] = {**OBJECT_SETTINGS, "bounces": True}
# Readers and writers for the settings that are not plain attributes. Any that is not in
# `OBJECT_SETTINGS` belongs to a light.
_ACCESS: Mapping[str, _Access] = {
    "falloff": (read_falloff, write_falloff),
    "flicker": (read_flicker, write_flicker),
    "bounces": (_read_bounces, _write_bounces),
    "energy": (read_power, write_power),
    "travel": (read_keyframes, write_keyframes),
    **{name: _custom_property(name) for name in (COLLISION, TEXTURE_NAME)},
}


def owner_of(target: Object, name: str) -> ID:
    """Return the data-block that holds a setting: the object, or its data."""
    return target if name in OBJECT_SETTINGS else target.data or target


def has_setting(owner: ID, name: str) -> bool:
    if name in _ACCESS:
        return name in OBJECT_SETTINGS or bool(owner.id_type == "LIGHT")
    return hasattr(owner, name)


def write_setting(owner: ID, name: str, value: Any) -> None:
    if name in _ACCESS:
        _ACCESS[name][1](owner, value)
    else:
        setattr(owner, name, value)


def read_setting(owner: Any, name: str) -> Setting:
    value = _ACCESS[name][0](owner) if name in _ACCESS else getattr(owner, name)
    if isinstance(value, float):
        limits = owner.bl_rna.properties[name]
        return Setting(value, (limits.hard_min, limits.hard_max))
    return Setting(value[:] if hasattr(value, "__getitem__") else value)


def has_value(owner: ID, name: str, value: Any) -> bool:
    return has_setting(owner, name) and read_setting(owner, name).equals(value)

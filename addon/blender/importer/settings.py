"""Reads and writes an object's settings. Most are attributes of its data, or else of itself."""

from collections.abc import Callable, Mapping
from typing import Any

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
    def write(owner: Any, value: str) -> None:
        owner.pop(name, None)
        if value:
            owner[name] = value

    return lambda owner: owner.get(name, ""), write


def _read_bounces(light: Any) -> bool:
    cycles = getattr(light, "cycles", None)  # Absent while Cycles is switched off.
    return not cycles or bool(cycles.max_bounces)


def _write_bounces(light: Any, value: bool) -> None:
    if cycles := getattr(light, "cycles", None):
        cycles.max_bounces = cycles.bl_rna.properties["max_bounces"].default if value else 0


# Those of the object itself, with their usual values.
OBJECT_SETTINGS: Mapping[str, Any] = {
    "visible_shadow": True,
    "travel": [],
    "delta_location": [0.0, 0.0, 0.0],
    "display_type": "TEXTURED",
    COLLISION: "",
    TEXTURE_NAME: "",
}
# Every setting that a record leaves out when it has this value.
USUAL_SETTINGS: Mapping[str, Any] = {**OBJECT_SETTINGS, "bounces": True}
# Those that are no single attribute. All that are not the object's are a light's.
_ACCESS: Mapping[str, _Access] = {
    "falloff": (read_falloff, write_falloff),
    "flicker": (read_flicker, write_flicker),
    "bounces": (_read_bounces, _write_bounces),
    "energy": (read_power, write_power),
    "travel": (read_keyframes, write_keyframes),
    **{name: _custom_property(name) for name in (COLLISION, TEXTURE_NAME)},
}


def owner_of(target: Any, name: str) -> Any:
    return target if name in OBJECT_SETTINGS else target.data or target


def has_setting(owner: Any, name: str) -> bool:
    if name in _ACCESS:
        return name in OBJECT_SETTINGS or bool(owner.id_type == "LIGHT")
    return hasattr(owner, name)


def write_setting(owner: Any, name: str, value: Any) -> None:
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


def has_value(owner: Any, name: str, value: Any) -> bool:
    return has_setting(owner, name) and read_setting(owner, name).equals(value)

"""Reads and writes an object's settings. Most are attributes of its data, or else of itself."""

from collections.abc import Callable, Mapping
from typing import Any

from ...core.reload.merging import is_same
from .falloff import read_falloff, write_falloff
from .flicker import read_flicker, read_power, write_flicker, write_power

# Those of the object itself. A record leaves out any that has this value.
OBJECT_SETTINGS: Mapping[str, Any] = {"visible_shadow": True, "delta_location": [0.0, 0.0, 0.0]}
# Those of a light that are more than one attribute.
_LIGHT_SETTINGS: Mapping[str, tuple[Callable[[Any], Any], Callable[[Any, Any], None]]] = {
    "falloff": (read_falloff, write_falloff),
    "flicker": (read_flicker, write_flicker),
    "energy": (read_power, write_power),
}


def owner_of(target: Any, name: str) -> Any:
    return target if name in OBJECT_SETTINGS else target.data or target


def has_setting(owner: Any, name: str) -> bool:
    return bool(owner.id_type == "LIGHT" if name in _LIGHT_SETTINGS else hasattr(owner, name))


def write_setting(owner: Any, name: str, value: Any) -> None:
    if name in _LIGHT_SETTINGS:
        _LIGHT_SETTINGS[name][1](owner, value)
    else:
        setattr(owner, name, value)


def has_value(owner: Any, name: str, value: Any) -> bool:
    """Whether a setting has a value, as far as Blender's limits let it."""
    if not has_setting(owner, name):
        return False
    current = _LIGHT_SETTINGS[name][0](owner) if name in _LIGHT_SETTINGS else getattr(owner, name)
    if isinstance(current, float) and not is_same(current, value):
        limits = owner.bl_rna.properties[name]
        value = min(max(value, limits.hard_min), limits.hard_max)
    return is_same(current[:] if isinstance(value, list | tuple) else current, value)

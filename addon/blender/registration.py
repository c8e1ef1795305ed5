"""Switches the add-on's parts on and off."""

from types import ModuleType

from . import command, preferences, wheel
from .ui.maps import handlers
from .ui.maps import registration as maps
from .ui.picking import registration as picking

# Each has `register` and `unregister`, and leaves NumPy and the heavy modules for first use.
PARTS: tuple[ModuleType, ...] = (preferences, maps, handlers, picking, command)

_registered: list[ModuleType] = []


def register() -> None:
    for part in PARTS:
        if part not in _registered:
            part.register()
            _registered.append(part)
    # The bpy wheel hangs or crashes at exit while anything is still registered.
    wheel.at_exit(unregister)
    wheel.at_exit(wheel.release_exporter_types)


def unregister() -> None:
    while _registered:
        _registered.pop().unregister()

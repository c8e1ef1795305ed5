"""Registers and unregisters the add-on's parts."""

from types import ModuleType

import bpy

from . import preferences, process
from .ui.mapping import registration as mapping
from .ui.maps import registration as maps
from .ui.maps import reload_map
from .ui.picking import registration as picking

# Each module has `register` and `unregister`, and defers importing NumPy until first use.
PARTS: tuple[ModuleType, ...] = (preferences, maps, reload_map, mapping, picking)

_registered: list[ModuleType] = []
_command_handles: list[object] = []


def _run_command(arguments: list[str]) -> int:
    """Run the command line, for `blender -c brushwork`."""
    from ..cli import main

    return main(arguments)


def register() -> None:
    for part in PARTS:
        if part not in _registered:
            part.register()
            _registered.append(part)
    if not _command_handles:
        handle = bpy.utils.register_cli_command("brushwork", _run_command)  # type: ignore[func-returns-value]
        _command_handles.append(handle)
    # When bpy is used as a Python module, it hangs or crashes at exit if any class is still
    # registered.
    process.at_exit(unregister)
    process.at_exit(process.release_exporter_types)


def unregister() -> None:
    while _command_handles:
        bpy.utils.unregister_cli_command(_command_handles.pop())
    while _registered:
        _registered.pop().unregister()

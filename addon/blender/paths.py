"""Paths that may start at the .blend, with `//`."""

import os
from typing import Any

import bpy
from bpy.props import StringProperty

from ..core.options import entries

# Since Blender 4.5 such a path is warned about without this option, which earlier ones refuse.
RELATIVE_PATH: set[Any] = {"PATH_SUPPORTS_BLEND_RELATIVE"} if bpy.app.version >= (4, 5) else set()


def file_path_property(*options: Any) -> Any:
    """An operator's `filepath`. That of Blender's own helpers may not start at the .blend."""
    return StringProperty(
        name="File Path", subtype="FILE_PATH", maxlen=1024, options={*options, *RELATIVE_PATH}
    )


def located(text: str) -> list[str]:
    """The paths in an option's list, with `//` resolved.

    A path that was pasted without quotes is whole, `;` and all, if it exists as it stands.
    """
    parts, paths = entries(text), []
    while parts:
        readings = [bpy.path.abspath(";".join(parts[:end])) for end in range(1, len(parts) + 1)]
        end = max((n for n, path in enumerate(readings) if n and os.path.exists(path)), default=0)  # noqa: PTH110
        paths.append(readings[end])
        parts = parts[end + 1 :]
    return paths

"""Supports paths that are relative to the .blend, which start with `//`."""

import os
from typing import Any

import bpy
from bpy.props import StringProperty

from ..core.options import entries

# From Blender 4.5, a `//` path gives a warning without this option. Earlier versions reject it.
RELATIVE_PATH: set[Any] = {"PATH_SUPPORTS_BLEND_RELATIVE"} if bpy.app.version >= (4, 5) else set()


def file_path_property(*options: Any) -> Any:
    """Define an operator's `filepath` property. Unlike `ImportHelper`'s, it allows `//` paths."""
    return StringProperty(
        name="File Path", subtype="FILE_PATH", maxlen=1024, options={*options, *RELATIVE_PATH}
    )


def resolve_paths(text: str) -> list[str]:
    """Split an option's `;`-separated list of paths, and resolve `//` in each.

    An unquoted path that contains `;` is kept whole if it exists.
    """
    parts, paths = entries(text), []
    while parts:
        candidates = [bpy.path.abspath(";".join(parts[:end])) for end in range(1, len(parts) + 1)]
        end = max((n for n, path in enumerate(candidates) if n and os.path.exists(path)), default=0)  # noqa: PTH110
        paths.append(candidates[end])
        parts = parts[end + 1 :]
    return paths

"""The names that scripts may rely on."""

import os
from pathlib import Path
from typing import Any

import bpy

from .blender.curves.hits import CurveHit
from .blender.curves.picker import CurvePicker, Route, RouteLeg
from .blender.map_import import ImportedMap, import_level, load
from .core.options import ImportOptions
from .core.problems import BrushworkError, Problem

__all__ = [
    "BrushworkError",
    "CurveHit",
    "CurvePicker",
    "ImportedMap",
    "Problem",
    "Route",
    "RouteLeg",
    "import_map",
]


def import_map(filepath: str | os.PathLike[str], **options: Any) -> ImportedMap:
    """Add a map to the current scene. The options are those of `import_scene.brush_map`.

    Raises `BrushworkError` if the file is not a map or an option is out of range, and `OSError`
    if the file cannot be read. The scene is then unchanged.
    """
    path = Path(bpy.path.abspath(os.fspath(filepath)))
    return import_level(load(path, ImportOptions(**options)), bpy.context)

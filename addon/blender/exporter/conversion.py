"""Converts a map to another format in an empty scene, or exports the open scene as a level."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy

from ...core.options import ImportOptions
from ...core.problems import BrushworkError
from ..map_import import import_level, load
from ..process import quiet
from ..stored import note_paths_from
from .gltf import write_level
from .interruption import interruptible
from .obj import write_obj
from .render import render_view
from .staged_files import (
    Converted,
    check_complete,
    move_into_place,
    remove_staged,
    staged_blend,
    staged_file,
    staging_folder,
)

# The `view_camera_zoom` at which the camera's frame is as wide as the viewport.
_FILLING_ZOOM = 29


def convert_map(path: Path, output: Path, options: ImportOptions, engine: str = "") -> Converted:
    """Convert a map, replacing `output` only once it is complete. This discards the open .blend."""
    with staging_folder(output) as folder:
        staged = staged_file(folder, output)
        with interruptible(lambda: remove_staged(folder)):
            converted = stage_map(path, staged, output, options, engine)
        move_into_place(staged, output)
    return converted


def stage_map(
    path: Path, staged: Path, output: Path, options: ImportOptions, engine: str
) -> Converted:
    """Convert a map into the temporary file `staged`, which the caller moves to `output`."""
    if engine and options.collision == "NONE":
        options = replace(options, collision="CONVEX")
    with quiet():
        level = load(path, options)
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
        problems = import_level(level, bpy.context).problems
        with _writing(staged, output):
            return Converted(problems, _write(staged, output, engine))


def export_level(output: Path, engine: str) -> list[str]:
    """Export the open scene as a .glb for an engine. Returns notes for the user."""
    if bpy.context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    with staging_folder(output) as folder:
        staged = staged_file(folder, output)
        with quiet(), _writing(staged, output):
            notes = write_level(staged, output, engine)
        move_into_place(staged, output)
    return notes


@contextmanager
def _writing(staged: Path, output: Path) -> Iterator[None]:
    """Check that the `with` block wrote a complete file. Raises `BrushworkError` on failure."""
    try:
        yield
        check_complete(staged)
    except (RuntimeError, OSError) as error:
        raise BrushworkError(f"{output} could not be written: {_cause(error)}") from error


def _cause(error: RuntimeError | OSError) -> str:
    if isinstance(error, OSError):
        return error.strerror or str(error)
    # If a Python exporter fails, the message is its whole traceback. Keep only the last error.
    causes = re.findall(r"(?m)^\w*Error: (?:\[Errno \d+\] )?(.*)", str(error))
    return str(causes[-1]) if causes else str(error).strip()


def _write(path: Path, output: Path, engine: str) -> list[str]:
    """Write the scene in the format that `path`'s suffix names. Returns notes for the user."""
    suffix = path.suffix
    if suffix == ".glb":
        return write_level(path, output, engine)
    if suffix == ".blend":
        _open_on_the_camera()
        beside = staged_blend(path.parent)
        note_paths_from(str(beside))
        bpy.ops.wm.save_as_mainfile(
            filepath=str(beside), compress=True, copy=True, relative_remap=False
        )
        beside.replace(path)
    elif suffix == ".obj":
        write_obj(path, output)
    else:
        render_view(path)
    return []


def _open_on_the_camera() -> None:
    """Make the viewports look through the camera: from outside, a level is just a closed box."""
    for area in (area for screen in bpy.data.screens for area in screen.areas):
        space: Any = area.spaces.active
        if area.type == "VIEW_3D":
            space.shading.color_type = "TEXTURE"
            if camera := getattr(bpy.context.scene, "camera", None):
                space.camera, view = camera, space.region_3d
                view.view_perspective, view.view_camera_zoom = "CAMERA", _FILLING_ZOOM

"""Converts a map to a file, in a scene of its own."""

import io
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path

import bpy

from ...core.options import ImportOptions
from ...core.problems import BrushworkError, Problem
from .. import wheel
from ..importer.models import BOX, model_of
from ..importing import import_level, load
from ..materials.images import write_packed_images
from ..stored import note_paths_from
from .interruption import interruptible
from .outputs import check_whole, move_into_place, remove_staged, staged_blend, staging_folder
from .render import render_view


def convert_map(path: Path, output: Path, options: ImportOptions) -> tuple[Problem, ...]:
    """`output` is replaced only once it is whole. This discards the open .blend."""
    with staging_folder(output) as folder:
        staged = folder / output.with_suffix(output.suffix.lower()).name
        with interruptible(lambda: remove_staged(folder)), _quiet():
            level = load(path, options)
            bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
            problems = import_level(level, bpy.context).problems
            try:
                _write(staged)
                check_whole(staged)
            except (RuntimeError, OSError) as error:
                raise BrushworkError(f"{output} could not be written: {_cause(error)}") from error
        move_into_place(staged, output)
    return problems


def _cause(error: RuntimeError | OSError) -> str:
    if isinstance(error, OSError):
        return error.strerror or str(error)
    # An exporter that is written in Python fails with its whole traceback as the message.
    causes = re.findall(r"(?m)^\w*Error: (?:\[Errno \d+\] )?(.*)", str(error))
    return str(causes[-1]) if causes else str(error).strip()


def _write(path: Path) -> None:
    suffix = path.suffix
    if suffix == ".blend":
        beside = staged_blend(path.parent)
        note_paths_from(str(beside))
        bpy.ops.wm.save_as_mainfile(
            filepath=str(beside), compress=True, copy=True, relative_remap=False
        )
        beside.replace(path)
    elif suffix == ".glb":
        _drop_boxes()
        wheel.at_exit(wheel.release_exporter_types)
        bpy.ops.export_scene.gltf(
            filepath=str(path),
            use_renderable=True,
            export_extras=True,
            export_lights=True,
            export_cameras=True,
        )
    elif suffix == ".obj":
        bpy.ops.wm.obj_export(filepath=str(path), path_mode="COPY")
        write_packed_images(path.parent)
    else:
        render_view(path)


def _drop_boxes() -> None:
    """The glTF exporter writes all that is instanced, even if it is not rendered."""
    for each in bpy.data.objects:
        if model_of(each).startswith(BOX):
            each.instance_type = "NONE"


@contextmanager
def _quiet() -> Iterator[None]:
    """Blender's exporters chatter both in Python and on the process's own two outputs."""
    sys.stdout.flush()
    sys.stderr.flush()
    saved = {number: os.dup(number) for number in (1, 2)}
    try:
        with Path(os.devnull).open("w") as sink:
            for number in saved:
                os.dup2(sink.fileno(), number)
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            yield
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
        for number, copy in saved.items():
            os.dup2(copy, number)
            os.close(copy)

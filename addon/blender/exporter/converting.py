"""Converts a map to a file, in a scene of its own."""

import io
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path

import bpy

from ...core.options import ImportOptions
from ...core.problems import BrushworkError, Problem
from .. import wheel
from ..importing import import_level, load
from ..materials.images import write_packed_images
from ..stored import note_paths_from
from .render import render_view


def convert_map(path: Path, output: Path, options: ImportOptions) -> tuple[Problem, ...]:
    """`output` is replaced only once it is whole. This discards the open .blend."""
    level = load(path, options)
    output.parent.mkdir(parents=True, exist_ok=True)
    # Beside the output, so that moving a file out of it is one step.
    with tempfile.TemporaryDirectory(dir=output.parent, prefix=".brushwork") as folder, _quiet():
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
        problems = import_level(level, bpy.context).problems
        temporary = Path(folder).absolute() / output.with_suffix(output.suffix.lower()).name
        try:
            _write(temporary)
        except RuntimeError as error:
            raise BrushworkError(f"{output} could not be written: {str(error).strip()}") from error
        # An .obj has a .mtl beside it, which has to be there first.
        for written in sorted(temporary.parent.iterdir(), key=lambda file: file == temporary):
            written.replace(output if written == temporary else output.with_name(written.name))
    return problems


def _write(path: Path) -> None:
    suffix = path.suffix
    if suffix == ".blend":
        # Saved in the output's own folder, so that the way to the map is noted from there.
        beside = Path(f"{path.parent}.blend")
        note_paths_from(str(beside))
        try:
            bpy.ops.wm.save_as_mainfile(
                filepath=str(beside), compress=True, copy=True, relative_remap=False
            )
            beside.replace(path)
        finally:
            beside.unlink(missing_ok=True)
    elif suffix == ".glb":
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


@contextmanager
def _quiet() -> Iterator[None]:
    """Blender's exporters chatter both in Python and on the process's own output."""
    sys.stdout.flush()
    saved = os.dup(1)
    try:
        with Path(os.devnull).open("w") as sink:
            os.dup2(sink.fileno(), 1)
        with redirect_stdout(io.StringIO()):
            yield
    finally:
        sys.stdout.flush()
        os.dup2(saved, 1)
        os.close(saved)

"""Writes an .obj, with an .mtl and images whose names clash with no file beside it."""

from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Any

import bpy

from ...core.digests import digest

# Blender writes the `mtllib` line right after two comments.
_HEADER_BYTES = 1024


def write_obj(path: Path, output: Path) -> None:
    """To `path` and its folder, which are to move to `output`. This changes the scene's images."""
    contents = {}
    for image in bpy.data.images:
        if data := _content(image):
            name = _image_name(image, data, output)
            contents[name], image.filepath_raw = data, name

    # The exporter names the .mtl after the .obj.
    library = path.with_name(_library_name(output))
    bpy.ops.wm.obj_export(filepath=str(library.with_suffix(".obj")), path_mode="STRIP")
    library.with_suffix(".obj").replace(path)
    named = library.read_bytes() if library.exists() else b""
    for name, data in contents.items():
        if name.encode() in named:
            path.with_name(name).write_bytes(data)


def _content(image: Any) -> bytes:
    if image.packed_file:
        return bytes(image.packed_file.data)
    file = Path(bpy.path.abspath(image.filepath))
    return file.read_bytes() if file.is_file() else b""


def _image_name(image: Any, data: bytes, output: Path) -> str:
    """It follows from the pixels, so levels in one folder share the images that are the same."""
    name = Path(bpy.path.basename(image.name if image.packed_file else image.filepath))
    suffix = Path(image.filepath).suffix or f".{image.file_format.lower()}"
    stem = f"{bpy.path.clean_name(name.name.partition('.')[0])}_{digest(data, length=6)}"
    return _free_name(output, stem, suffix.lower(), lambda file: file.read_bytes() == data)


def _library_name(output: Path) -> str:
    """An .mtl is replaced only if it belongs to the .obj that is replaced."""
    header = b""
    if output.is_file():
        with output.open("rb") as stream:
            header = stream.read(_HEADER_BYTES)
    lines = header.decode(errors="replace").splitlines()
    return _free_name(output, output.stem, ".mtl", lambda file: f"mtllib {file.name}" in lines)


def _free_name(output: Path, stem: str, suffix: str, is_ours: Callable[[Path], bool]) -> str:
    names = (f"{stem}{f'_{number}' if number > 1 else ''}{suffix}" for number in count(1))
    files = map(output.with_name, names)
    return next(file.name for file in files if not file.exists() or is_ours(file))

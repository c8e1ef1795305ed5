"""Writes an .obj, naming its .mtl and images so that they overwrite no unrelated file."""

from collections.abc import Callable
from itertools import count
from pathlib import Path

import bpy
from bpy.types import Image

from ...core.digests import digest

# Enough of an .obj to include its `mtllib` line, which Blender writes after two comment lines.
_HEADER_BYTES = 1024


def write_obj(path: Path, output: Path) -> None:
    """Write the .obj to `path`, with its .mtl and images beside it.

    The caller moves the files to `output`'s folder. As a side effect, the file paths of Blender's
    images are changed, and materials show their Principled BSDF alone.
    """
    # The exporter finds a material's textures only if that node is linked straight to the output.
    for tree in filter(None, (each.node_tree for each in bpy.data.materials)):
        by_type = {node.type: node for node in tree.nodes}
        if {"BSDF_PRINCIPLED", "OUTPUT_MATERIAL"} <= by_type.keys():
            tree.links.new(
                by_type["BSDF_PRINCIPLED"].outputs[0], by_type["OUTPUT_MATERIAL"].inputs[0]
            )
    contents = {}
    for image in bpy.data.images:
        if data := _content(image):
            name = _image_name(image, data, output)
            contents[name], image.filepath_raw = data, name

    # The exporter names the .mtl after the .obj.
    mtl = path.with_name(_mtl_name(output))
    bpy.ops.wm.obj_export(filepath=str(mtl.with_suffix(".obj")), path_mode="STRIP")
    mtl.with_suffix(".obj").replace(path)
    mtl_text = mtl.read_bytes() if mtl.exists() else b""
    for name, data in contents.items():
        if name.encode() in mtl_text:
            path.with_name(name).write_bytes(data)


def _content(image: Image) -> bytes:
    if image.packed_file:
        return bytes(image.packed_file.data)
    file = Path(bpy.path.abspath(image.filepath))
    return file.read_bytes() if file.is_file() else b""


def _image_name(image: Image, data: bytes, output: Path) -> str:
    """Name an image's file by its content, so that levels in one folder share identical images."""
    name = Path(bpy.path.basename(image.name if image.packed_file else image.filepath))
    suffix = Path(image.filepath).suffix or f".{image.file_format.lower()}"
    stem = f"{bpy.path.clean_name(name.name.partition('.')[0])}_{digest(data, length=6)}"
    return _free_name(output, stem, suffix.lower(), lambda file: file.read_bytes() == data)


def _mtl_name(output: Path) -> str:
    """Name the .mtl. An existing .mtl is overwritten only if the old `output` refers to it."""
    header = b""
    if output.is_file():
        with output.open("rb") as stream:
            header = stream.read(_HEADER_BYTES)
    lines = header.decode(errors="replace").splitlines()
    return _free_name(output, output.stem, ".mtl", lambda file: f"mtllib {file.name}" in lines)


def _free_name(output: Path, stem: str, suffix: str, may_replace: Callable[[Path], bool]) -> str:
    """Return the first of "stem", "stem_2", "stem_3"... that is free or may be overwritten."""
    names = (f"{stem}{f'_{number}' if number > 1 else ''}{suffix}" for number in count(1))
    files = map(output.with_name, names)
    return next(file.name for file in files if not file.exists() or may_replace(file))

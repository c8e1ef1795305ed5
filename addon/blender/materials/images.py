"""Keeps one Blender data-block for each image, however many imports use it."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import bpy

from ...core.formats.images.image import Image

# Name of the custom property with a hash of the image's content when it was first imported.
DIGEST = "brushwork_picture"


class ImageLibrary:
    def __init__(self) -> None:
        imported = [block for block in bpy.data.images if block.get(DIGEST) and not block.library]
        self._by_digest = {(block[DIGEST], _is_data(block)): block for block in reversed(imported)}
        self._digests = {_file_of(i): i[DIGEST] for i in reversed(imported) if not i.packed_file}

    def identity(self, image: Image) -> str:
        """Return the hash by which an image's data-block is found.

        A file that was edited after its import keeps its old hash, so that its data-block is
        reused.
        """
        if isinstance(image.source, Path):
            return str(self._digests.get(_normalised(image.source), image.digest))
        return image.digest

    def datablock(self, image: Image, *, is_data: bool = False) -> bpy.types.Image:
        key = self.identity(image), is_data
        if key not in self._by_digest:
            block = self._by_digest[key] = new_image(image)
            block[DIGEST] = key[0]
            if is_data:
                block.colorspace_settings.is_data = True
        return self._by_digest[key]

    def refresh(self, image: Image) -> None:
        """Update the existing data-block of an image file that has moved or changed on disk."""
        if not isinstance(image.source, Path):
            return
        identity = self.identity(image)
        for is_data in (False, True):
            block = self._by_digest.get((identity, is_data))
            if block is None or block.packed_file or block.is_dirty:
                continue
            if not os.path.exists(_file_of(block)):  # noqa: PTH110
                block.filepath = _stored_path(image.source)
            elif identity != image.digest:
                block.reload()


def new_image(image: Image) -> Any:
    # Use `images.new`: unlike `images.load`, it delays decoding until the image is drawn.
    block = bpy.data.images.new(image.name, 1, 1)
    if isinstance(image.source, Path):
        block.filepath_raw = _stored_path(image.source)
    else:
        block.filepath_raw = f"//textures/{bpy.path.clean_name(Path(image.name).stem)}"
        block.filepath_raw += f"_{image.digest[:6]}{Path(image.name).suffix}"
        block.pack(data=image.source, data_len=len(image.source))
    block.source = "FILE"
    # Game textures use alpha for masks as well as transparency. Channel Packed stops Blender from
    # multiplying the colours by it.
    block.alpha_mode = "CHANNEL_PACKED"
    return block


def _stored_path(path: Path) -> str:
    preferences = bpy.context.preferences
    if bpy.data.is_saved and preferences and preferences.filepaths.use_relative_paths:
        with suppress(ValueError):  # Raised if the path is on another drive.
            return bpy.path.relpath(str(path))
    return str(path)


def _is_data(block: bpy.types.Image) -> bool:
    return bool(block.colorspace_settings and block.colorspace_settings.is_data)


def _file_of(block: bpy.types.Image) -> str:
    return _normalised(bpy.path.abspath(block.filepath))


def _normalised(path: str | Path) -> str:
    return os.path.normcase(os.path.normpath(path))

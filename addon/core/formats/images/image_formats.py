"""The tables of image formats. Paletted textures are decoded here, all others by Blender."""

import re
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from ...problems import DamageError
from . import headers, paletted, png, tga
from .image import Image, check_image_size, image_digest


class _ImageFormat(NamedTuple):
    suffixes: tuple[str, ...]
    # A regex for the file's first bytes. Formats are detected by content, because games' files
    # often have the wrong suffix.
    signature: bytes
    size: Callable[[bytes], tuple[int, int]]
    # Tests that the file is not truncated. The default accepts any file that is not empty.
    is_whole: Callable[[bytes], bool] = bool
    may_have_alpha: Callable[[bytes], bool] = bool


# If a texture has images in several formats, the earliest format here wins. The first five are in
# the order that q3map2 tries them.
IMAGE_FORMATS = (
    _ImageFormat((".tga",), b"", tga.tga_size, tga.is_tga_whole),
    _ImageFormat((".png",), png.PNG_SIGNATURE, png.png_size, png.is_png_whole, png.png_has_alpha),
    _ImageFormat(
        (".jpg", ".jpeg"), rb"\xff\xd8", headers.jpeg_size, headers.is_jpeg_whole, lambda _: False
    ),
    _ImageFormat((".dds",), rb"DDS ", headers.dds_size, headers.is_dds_whole),
    _ImageFormat((".webp",), rb"RIFF....WEBP", headers.webp_size, headers.is_webp_whole),
    _ImageFormat((".bmp",), rb"BM", headers.bmp_size, headers.is_bmp_whole),
    _ImageFormat((".tif", ".tiff", ".tx"), rb"II\*\0|MM\0\*", headers.tiff_size),
    _ImageFormat((".exr",), rb"v/1\x01", headers.exr_size),
    _ImageFormat((".hdr",), rb"#\?", headers.radiance_size),
    _ImageFormat((".jp2", ".j2c"), rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51", headers.jpeg_2000_size),
    _ImageFormat((".avif",), rb"....ftypavi", headers.avif_size),
    _ImageFormat((".sgi", ".rgb", ".rgba"), rb"\x01\xda", headers.iris_size),
    _ImageFormat((".dpx",), rb"SDPX|XPDS", headers.dpx_size),
    _ImageFormat((".cin",), rb"\x80\*_\xd7|\xd7_\*\x80", headers.cineon_size),
    _ImageFormat((".psd",), rb"8BPS", headers.photoshop_size),
)
PALETTED_FORMATS = {
    ".wal": paletted.read_wal,
    ".m8": paletted.read_m8,
    paletted.WAD2_TEXTURE: paletted.read_wad2_texture,
    paletted.WAD3_TEXTURE: paletted.read_wad3_texture,
}
IMAGE_SUFFIXES = tuple(suffix for each in IMAGE_FORMATS for suffix in each.suffixes)
PALETTED_SUFFIXES = tuple(PALETTED_FORMATS)


def read_image(data: bytes, name: str, path: Path | None) -> Image:
    """Check an image's header. `path` is given for a loose file, which Blender can link to."""
    fitting = (each for each in IMAGE_FORMATS if re.match(each.signature, data, re.DOTALL))
    image_format = max(fitting, key=lambda each: len(each.signature))
    with _reporting_truncation():
        size = image_format.size(data)
        check_image_size(*size)
        if not image_format.is_whole(data):
            raise DamageError("is cut short")
    may_have_alpha = image_format.may_have_alpha(data)
    return Image(image_digest(data), name, size, path or data, may_have_alpha=may_have_alpha)


def read_paletted(data: bytes, name: str) -> paletted.Paletted:
    with _reporting_truncation():
        return PALETTED_FORMATS[name[name.rindex(".") :]](data)


@contextmanager
def _reporting_truncation() -> Iterator[None]:
    try:
        yield
    except struct.error as error:
        raise DamageError("is cut short") from error

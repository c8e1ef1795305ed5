"""The tables of image formats. Paletted pixels are read here, and all others by Blender."""

import re
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from ...problems import DamageError
from . import headers
from .headers import (
    BMP_SIGNATURE,
    DDS_SIGNATURE,
    JPEG_SIGNATURE,
    TIFF_SIGNATURE,
    WEBP_SIGNATURE,
    bmp_size,
    dds_size,
    is_bmp_whole,
    is_dds_whole,
    is_jpeg_whole,
    is_webp_whole,
    jpeg_size,
    tiff_size,
    webp_size,
)
from .image import Image, check_image_size, image_digest
from .paletted import (
    WAD2_TEXTURE,
    WAD3_TEXTURE,
    Paletted,
    read_m8,
    read_wad2_texture,
    read_wad3_texture,
    read_wal,
)
from .png import PNG_SIGNATURE, is_png_whole, png_has_alpha, png_size
from .tga import is_tga_whole, tga_size


class ImageFormat(NamedTuple):
    suffixes: tuple[str, ...]
    signature: bytes  # A pattern that tells the format: games' files often have the wrong suffix.
    size: Callable[[bytes], tuple[int, int]]
    is_whole: Callable[[bytes], bool] = bool  # By default that is left to Blender.
    may_have_alpha: Callable[[bytes], bool] = bool


# In order of preference, which for the first five is q3map2's.
IMAGE_FORMATS = (
    ImageFormat((".tga",), b"", tga_size, is_tga_whole),
    ImageFormat((".png",), PNG_SIGNATURE, png_size, is_png_whole, png_has_alpha),
    ImageFormat((".jpg", ".jpeg"), JPEG_SIGNATURE, jpeg_size, is_jpeg_whole, lambda _: False),
    ImageFormat((".dds",), DDS_SIGNATURE, dds_size, is_dds_whole),
    ImageFormat((".webp",), WEBP_SIGNATURE, webp_size, is_webp_whole),
    ImageFormat((".bmp",), BMP_SIGNATURE, bmp_size, is_bmp_whole),
    ImageFormat((".tif", ".tiff", ".tx"), TIFF_SIGNATURE, tiff_size),
    ImageFormat((".exr",), rb"v/1\x01", headers.exr_size),
    ImageFormat((".hdr",), rb"#\?", headers.radiance_size),
    ImageFormat((".jp2", ".j2c"), rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51", headers.jpeg_2000_size),
    ImageFormat((".avif",), rb"....ftypavi", headers.avif_size),
    ImageFormat((".sgi", ".rgb", ".rgba"), rb"\x01\xda", headers.iris_size),
    ImageFormat((".dpx",), rb"SDPX|XPDS", headers.dpx_size),
    ImageFormat((".cin",), rb"\x80\*_\xd7|\xd7_\*\x80", headers.cineon_size),
    ImageFormat((".psd",), rb"8BPS", headers.photoshop_size),
)
PALETTED_FORMATS = {
    ".wal": read_wal,
    ".m8": read_m8,
    WAD2_TEXTURE: read_wad2_texture,
    WAD3_TEXTURE: read_wad3_texture,
}
IMAGE_SUFFIXES = tuple(suffix for each in IMAGE_FORMATS for suffix in each.suffixes)
PALETTED_SUFFIXES = tuple(PALETTED_FORMATS)


def read_image(data: bytes, name: str, path: Path | None) -> Image:
    """`path` is that of a loose file, which Blender can then read for itself."""
    fitting = (each for each in IMAGE_FORMATS if re.match(each.signature, data, re.DOTALL))
    image_format = max(fitting, key=lambda each: len(each.signature))
    with _whole():
        size = image_format.size(data)
        check_image_size(*size)
        if not image_format.is_whole(data):
            raise DamageError("is cut short")
    return Image(
        image_digest(data),
        name,
        size,
        path or data,
        may_have_alpha=image_format.may_have_alpha(data),
    )


def read_paletted(data: bytes, name: str) -> Paletted:
    with _whole():
        return PALETTED_FORMATS[name[name.rindex(".") :]](data)


@contextmanager
def _whole() -> Iterator[None]:
    try:
        yield
    except struct.error as error:
        raise DamageError("is cut short") from error

"""The small images that say which layer each part of a terrain has. Their pixels are read here."""

import re
import struct

import numpy as np

from ...arrays import Ints
from ...problems import DamageError
from .image import check_image_size
from .tga import tga_pixels

_PCX_HEADER = struct.Struct("<BxxB4H53xBH60x")
_PCX_RUN = re.compile(rb"([\xc0-\xff])(.)", re.DOTALL)


def read_index_map(data: bytes, name: str, layers: int) -> Ints:
    """(height, width), top row first. A PCX has the layers' numbers, and a TGA has them as red."""
    try:
        if name.endswith(".pcx"):
            return np.minimum(_pcx_indices(data), layers - 1)
        return tga_pixels(data)[..., 0].astype(np.int64) * layers // 256
    except (struct.error, ValueError, IndexError) as error:
        raise DamageError("is cut short") from error


def _pcx_indices(data: bytes) -> Ints:
    maker, bits, left, top, right, bottom, planes, stride = _PCX_HEADER.unpack_from(data)
    if (maker, bits, planes) != (0x0A, 8, 1):
        raise DamageError("is no PCX image of 256 colours")
    width, height = right - left + 1, bottom - top + 1
    check_image_size(min(width, stride), height)
    pixels = _PCX_RUN.sub(lambda run: run[2] * (run[1][0] & 0x3F), data[_PCX_HEADER.size :])
    rows = np.frombuffer(pixels, np.uint8, stride * height).reshape(height, stride)
    return rows[:, :width].astype(np.int64)

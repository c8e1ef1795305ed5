"""PCX images of 256 colours: Quake 2's skins, and the index maps of terrain."""

import re
import struct

import numpy as np

from ...problems import DamageError
from .image import check_image_size
from .paletted import Paletted
from .palettes import PALETTE_BYTES

_HEADER = struct.Struct("<BxxB4H53xBH60x")
_RUN = re.compile(rb"([\xc0-\xff])(.)", re.DOTALL)


def read_pcx(data: bytes) -> Paletted:
    maker, bits, left, top, right, bottom, planes, stride = _HEADER.unpack(
        data[: _HEADER.size].ljust(_HEADER.size)
    )
    if (maker, bits, planes) != (0x0A, 8, 1):
        raise DamageError("is no PCX image of 256 colours")
    width, height = right - left + 1, bottom - top + 1
    check_image_size(min(width, stride), height)
    pixels = _RUN.sub(lambda run: run[2] * (run[1][0] & 0x3F), data[_HEADER.size :])
    if len(pixels) < stride * height:
        raise DamageError("is cut short")
    rows = np.frombuffer(pixels, np.uint8, stride * height).reshape(height, stride)
    return Paletted(rows[:, :width], data[-PALETTE_BYTES:].ljust(PALETTE_BYTES, b"\0"))

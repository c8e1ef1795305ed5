"""Targa: its size is read. It has no signature, so it is tried last."""

import struct

from ...problems import DamageError

_IMAGE_TYPES = (1, 2, 3, 9, 10, 11)


def tga_size(data: bytes) -> tuple[int, int]:
    has_colour_map, kind, width, height = struct.unpack_from("<xBB9xHH", data)
    if has_colour_map > 1 or kind not in _IMAGE_TYPES:
        raise DamageError("is no PNG, TGA, JPEG or DDS image")
    return width, height

"""Reads TGA headers, and terrain index maps: images that select a terrain's texture layers.

Blender decodes every TGA texture. Only index maps are decoded here, because they choose a terrain's
shaders, which `brushwork check` needs to know without Blender.
"""

import struct

import numpy as np

from ...arrays import Ints
from ...problems import DamageError
from .image import check_image_size
from .paletted import Indices, read_pcx

_HEADER = struct.Struct("<BBB2xHB4xHHBx")
_PLAIN_TYPES, _RUN_LENGTH_TYPES = (1, 2, 3), (9, 10, 11)
_STARTS_AT_TOP = 0x20
_FOOTER = b"TRUEVISION-XFILE.\0"


def tga_size(data: bytes) -> tuple[int, int]:
    has_colour_map, kind, width, height = struct.unpack_from("<xBB9xHH", data)
    if has_colour_map > 1 or kind not in _PLAIN_TYPES + _RUN_LENGTH_TYPES:
        raise DamageError("is no image that Blender reads")
    return width, height


def is_tga_whole(data: bytes) -> bool:
    id_size, has_map, kind, colours, colour_bits, width, height, bits = _HEADER.unpack_from(data)
    start = _HEADER.size + id_size + has_map * colours * ((colour_bits + 7) // 8)
    pixels, depth = width * height, (bits + 7) // 8
    if kind in _PLAIN_TYPES:
        return bool(start + pixels * depth <= len(data))
    return data.endswith(_FOOTER) or _has_all_packets(data, start, pixels, depth)


def _tga_pixels(data: bytes) -> Indices:
    """Decode to (height, width, channels), top row first. The channels are grey, or RGB."""
    id_size, has_map, kind, _, _, width, height, bits = _HEADER.unpack_from(data)
    if has_map or kind not in _PLAIN_TYPES + _RUN_LENGTH_TYPES or bits not in (8, 24, 32):
        raise DamageError("is no grey or true-colour TGA image")
    check_image_size(width, height)
    depth, offset, body = bits // 8, _HEADER.size + id_size, bytearray()
    while kind in _RUN_LENGTH_TYPES and len(body) < width * height * depth:
        is_run, count = divmod(data[offset], 128)
        end = offset + 1 + depth * (1 if is_run else count + 1)
        body += data[offset + 1 : end] * (count + 1 if is_run else 1)
        offset = end
    pixels = np.frombuffer(body or data[offset:], np.uint8, width * height * depth)
    rows = pixels.reshape(height, width, depth)[..., 2::-1]
    return rows if data[_HEADER.size - 1] & _STARTS_AT_TOP else rows[::-1]


def _has_all_packets(data: bytes, offset: int, pixels: int, depth: int) -> bool:
    """Tell whether a run-length encoded TGA has enough data for all its pixels.

    Each packet starts with a byte. Its low 7 bits are the pixel count minus 1. If its top bit is
    set, one pixel follows and is repeated; otherwise all the pixels follow.
    """
    counts = [*range(1, 129)] * 2
    sizes = [1 + depth * count for count in counts[:128]] + [1 + depth] * 128
    end = len(data)
    while pixels > 0 and offset < end:
        head = data[offset]
        pixels -= counts[head]
        offset += sizes[head]
    return pixels <= 0 and offset <= end


def read_index_map(data: bytes, name: str, layers: int) -> Ints:
    """Return the terrain layer number of each pixel, as (height, width) with the top row first.

    The number is a PCX's palette index, or a TGA's red channel scaled to the number of layers.
    """
    try:
        if name.endswith(".pcx"):
            return np.minimum(read_pcx(data).indices.astype(np.int64), layers - 1)
        return _tga_pixels(data)[..., 0].astype(np.int64) * layers // 256
    except (struct.error, ValueError, IndexError) as error:
        raise DamageError("is cut short") from error

"""Targa: its size and completeness are read. It has no signature, so it is tried last."""

import struct

from ...problems import DamageError

_HEADER = struct.Struct("<BBB2xHB4xHHBx")
_PLAIN_TYPES, _RUN_LENGTH_TYPES = (1, 2, 3), (9, 10, 11)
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


def _has_all_packets(data: bytes, offset: int, pixels: int, depth: int) -> bool:
    """A packet's first byte counts its pixels. With its top bit, one pixel stands for them all."""
    counts = [*range(1, 129)] * 2
    sizes = [1 + depth * count for count in counts[:128]] + [1 + depth] * 128
    end = len(data)
    while pixels > 0 and offset < end:
        head = data[offset]
        pixels -= counts[head]
        offset += sizes[head]
    return pixels <= 0 and offset <= end

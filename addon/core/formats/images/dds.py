"""DirectDraw Surface: its size and completeness are read."""

import struct

DDS_SIGNATURE = b"DDS "
_HEADER_BYTES = 128
# Block compression takes half a byte a pixel in these, and a byte in the others that games have.
_SMALL_BLOCKS = (b"DXT1", b"ATI1", b"BC4U", b"BC4S", b"DX10")
_IS_COMPRESSED = 0x4


def dds_size(data: bytes) -> tuple[int, int]:
    height, width = struct.unpack_from("<II", data, 12)
    return width, height


def is_dds_whole(data: bytes) -> bool:
    """Its largest level is. Blender reads no other."""
    (width, height), (flags, code, bits) = dds_size(data), struct.unpack_from("<I4sI", data, 80)
    if flags & _IS_COMPRESSED:
        bits = 4 if code in _SMALL_BLOCKS else 8
    return bool(len(data) >= _HEADER_BYTES + width * height * bits // 8)

"""JPEG: its size and completeness are read."""

import struct

from ...problems import DamageError

JPEG_SIGNATURE = b"\xff\xd8"
_END_OF_IMAGE = b"\xff\xd9"
_FRAME_MARKERS = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}


def jpeg_size(data: bytes) -> tuple[int, int]:
    height, width = struct.unpack_from(">HH", data, _frame(data) + 5)
    return width, height


def is_jpeg_whole(data: bytes) -> bool:
    # Among the coded pixels these two bytes cannot stand. A thumbnail has its own, further up.
    return data.rfind(_END_OF_IMAGE) > _frame(data)


def _frame(data: bytes) -> int:
    """The offset of the segment that gives the size."""
    offset = 2
    while True:
        lead, marker, length = struct.unpack_from(">BBH", data, offset)
        if lead != 0xFF:
            raise DamageError("is a damaged JPEG image")
        if marker in _FRAME_MARKERS:
            return offset
        offset += 1 if marker == 0xFF else 2 + length

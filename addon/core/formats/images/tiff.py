"""TIFF: its size is read."""

import struct

TIFF_SIGNATURE = rb"II\*\0|MM\0\*"
_WIDTH, _HEIGHT, _SHORT = 256, 257, 3


def tiff_size(data: bytes) -> tuple[int, int]:
    order = "<" if data.startswith(b"II") else ">"
    (start,) = struct.unpack_from(f"{order}I", data, 4)
    (count,) = struct.unpack_from(f"{order}H", data, start)
    tags = {}
    for offset in range(start + 2, start + 2 + 12 * count, 12):
        tag, kind = struct.unpack_from(f"{order}HH", data, offset)
        (tags[tag],) = struct.unpack_from(
            order + ("H" if kind == _SHORT else "I"), data, offset + 8
        )
    return tags.get(_WIDTH, 0), tags.get(_HEIGHT, 0)

"""DirectDraw Surface: its size is read."""

import struct

DDS_SIGNATURE = b"DDS "


def dds_size(data: bytes) -> tuple[int, int]:
    height, width = struct.unpack_from("<II", data, 12)
    return width, height

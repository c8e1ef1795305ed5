"""The formats that games do not use and Blender reads. Only a size is read, from each header."""

import re
import struct

from ...problems import DamageError


def exr_size(data: bytes) -> tuple[int, int]:
    left, top, right, bottom = struct.unpack_from(
        "<4x4i", data, _after(rb"dataWindow\0box2i\0", data)
    )
    return right - left + 1, bottom - top + 1


def radiance_size(data: bytes) -> tuple[int, int]:
    found = re.search(rb"\n[-+]Y (\d{1,9}) [-+]X (\d{1,9})", data)
    return (int(found[2]), int(found[1])) if found else (0, 0)


def jpeg_2000_size(data: bytes) -> tuple[int, int]:
    right, bottom, left, top = struct.unpack_from(">4x4I", data, _after(rb"\xff\x4f\xff\x51", data))
    return right - left, bottom - top


def avif_size(data: bytes) -> tuple[int, int]:
    return struct.unpack_from(">4xII", data, _after(b"ispe", data))


def iris_size(data: bytes) -> tuple[int, int]:
    return struct.unpack_from(">HH", data, 6)


def photoshop_size(data: bytes) -> tuple[int, int]:
    height, width = struct.unpack_from(">II", data, 14)
    return width, height


def dpx_size(data: bytes) -> tuple[int, int]:
    return struct.unpack_from(">II" if data.startswith(b"SDPX") else "<II", data, 772)


def cineon_size(data: bytes) -> tuple[int, int]:
    return struct.unpack_from(">II" if data.startswith(b"\x80") else "<II", data, 200)


def _after(pattern: bytes, data: bytes) -> int:
    if found := re.search(pattern, data):
        return found.end()
    raise DamageError("is cut short")

"""The formats that games do not use and Blender reads. Only a size is read, from each header."""

import re
import struct

from ...problems import DamageError

# Windows bitmap: its size and completeness are read.

BMP_SIGNATURE = b"BM"
_OS2_HEADER_BYTES = 12
_RUN_LENGTH = (1, 2)


def bmp_size(data: bytes) -> tuple[int, int]:
    width, height, _, _ = _layout(data)
    return width, height


def is_bmp_whole(data: bytes) -> bool:
    (start,), (width, height, bits, compression) = struct.unpack_from("<I", data, 10), _layout(data)
    if compression in _RUN_LENGTH:
        return bool(len(data) >= struct.unpack_from("<I", data, 2)[0])
    return bool(len(data) >= start + width * height * bits // 8)


def _layout(data: bytes) -> tuple[int, int, int, int]:
    if struct.unpack_from("<I", data, 14) == (_OS2_HEADER_BYTES,):
        width, height, bits = struct.unpack_from("<HH2xH", data, 18)
        return width, height, bits, 0
    width, height, bits, compression = struct.unpack_from("<ii2xHI", data, 18)
    return width, abs(height), bits, compression  # A negative height starts at the top.


# DirectDraw Surface: its size and completeness are read.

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


# JPEG: its size and completeness are read.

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


# TIFF: its size is read.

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


# WebP: its size and completeness are read.

WEBP_SIGNATURE = b"RIFF....WEBP"
_SIDE = (1 << 14) - 1


def webp_size(data: bytes) -> tuple[int, int]:
    (kind,) = struct.unpack_from("4s", data, 12)
    if kind == b"VP8 ":
        width, height = struct.unpack_from("<HH", data, 26)
        return width & _SIDE, height & _SIDE
    if kind == b"VP8L":
        (bits,) = struct.unpack_from("<I", data, 21)
        return (bits & _SIDE) + 1, (bits >> 14 & _SIDE) + 1
    if kind == b"VP8X":
        width, height = (int.from_bytes(n, "little") for n in struct.unpack_from("3s3s", data, 24))
        return width + 1, height + 1
    raise DamageError("is a damaged WebP image")


def is_webp_whole(data: bytes) -> bool:
    return bool(len(data) >= 8 + struct.unpack_from("<I", data, 4)[0])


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

"""Reads an image's size from its header, and checks that the file is not cut short.

Blender reports a size only after decoding the whole image. That is too late to enforce the size
limit, and took up to 180 ms per megapixel. Also, `brushwork check` runs without Blender.
"""

import re
import struct

from ...problems import DamageError

_BMP_OS2_HEADER_BYTES = 12
_BMP_RUN_LENGTH = (1, 2)
_DDS_HEADER_BYTES = 128
# These DDS formats take half a byte a pixel. The other block formats in games take a byte.
_DDS_SMALL_BLOCKS = (b"DXT1", b"ATI1", b"BC4U", b"BC4S", b"DX10")
_DDS_IS_COMPRESSED = 0x4
_JPEG_END = b"\xff\xd9"
_JPEG_FRAME_MARKERS = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_TIFF_WIDTH, _TIFF_HEIGHT, _TIFF_SHORT = 256, 257, 3
_WEBP_SIDE_MASK = (1 << 14) - 1


def bmp_size(data: bytes) -> tuple[int, int]:
    return _bmp_layout(data)[:2]


def is_bmp_whole(data: bytes) -> bool:
    (start,), (width, height, bits, compression) = (
        struct.unpack_from("<I", data, 10),
        _bmp_layout(data),
    )
    if compression in _BMP_RUN_LENGTH:
        return bool(len(data) >= struct.unpack_from("<I", data, 2)[0])
    return bool(len(data) >= start + width * height * bits // 8)


def _bmp_layout(data: bytes) -> tuple[int, int, int, int]:
    if struct.unpack_from("<I", data, 14) == (_BMP_OS2_HEADER_BYTES,):
        width, height, bits = struct.unpack_from("<HH2xH", data, 18)
        return width, height, bits, 0
    width, height, bits, compression = struct.unpack_from("<ii2xHI", data, 18)
    return width, abs(height), bits, compression  # A negative height means top row first.


def dds_size(data: bytes) -> tuple[int, int]:
    height, width = struct.unpack_from("<II", data, 12)
    return width, height


def is_dds_whole(data: bytes) -> bool:
    """Check that the largest mipmap is complete. Blender ignores the smaller mipmaps."""
    (width, height), (flags, code, bits) = dds_size(data), struct.unpack_from("<I4sI", data, 80)
    if flags & _DDS_IS_COMPRESSED:
        bits = 4 if code in _DDS_SMALL_BLOCKS else 8
    return bool(len(data) >= _DDS_HEADER_BYTES + width * height * bits // 8)


def jpeg_size(data: bytes) -> tuple[int, int]:
    height, width = struct.unpack_from(">HH", data, _jpeg_frame(data) + 5)
    return width, height


def is_jpeg_whole(data: bytes) -> bool:
    # Look for the end marker, which cannot occur in pixel data. Ignore any before the
    # start-of-frame segment, because those end embedded thumbnails.
    return data.rfind(_JPEG_END) > _jpeg_frame(data)


def _jpeg_frame(data: bytes) -> int:
    """Return the offset of the start-of-frame segment, which holds the size."""
    offset = 2
    while True:
        lead, marker, length = struct.unpack_from(">BBH", data, offset)
        if lead != 0xFF:
            raise DamageError("is a damaged JPEG image")
        if marker in _JPEG_FRAME_MARKERS:
            return offset
        offset += 1 if marker == 0xFF else 2 + length


def tiff_size(data: bytes) -> tuple[int, int]:
    order = "<" if data.startswith(b"II") else ">"
    (start,) = struct.unpack_from(f"{order}I", data, 4)
    (count,) = struct.unpack_from(f"{order}H", data, start)
    tags = {}
    for offset in range(start + 2, start + 2 + 12 * count, 12):
        tag, kind = struct.unpack_from(f"{order}HH", data, offset)
        layout = order + ("H" if kind == _TIFF_SHORT else "I")
        (tags[tag],) = struct.unpack_from(layout, data, offset + 8)
    return tags.get(_TIFF_WIDTH, 0), tags.get(_TIFF_HEIGHT, 0)


def webp_size(data: bytes) -> tuple[int, int]:
    (kind,) = struct.unpack_from("4s", data, 12)
    if kind == b"VP8 ":
        width, height = struct.unpack_from("<HH", data, 26)
        return width & _WEBP_SIDE_MASK, height & _WEBP_SIDE_MASK
    if kind == b"VP8L":
        (bits,) = struct.unpack_from("<I", data, 21)
        return (bits & _WEBP_SIDE_MASK) + 1, (bits >> 14 & _WEBP_SIDE_MASK) + 1
    if kind == b"VP8X":
        width, height = (int.from_bytes(n, "little") for n in struct.unpack_from("3s3s", data, 24))
        return width + 1, height + 1
    raise DamageError("is a damaged WebP image")


def is_webp_whole(data: bytes) -> bool:
    return bool(len(data) >= 8 + struct.unpack_from("<I", data, 4)[0])


def exr_size(data: bytes) -> tuple[int, int]:
    window = _after(rb"dataWindow\0box2i\0", data)
    left, top, right, bottom = struct.unpack_from("<4x4i", data, window)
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

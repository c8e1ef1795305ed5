"""WebP: its size and completeness are read."""

import struct

from ...problems import DamageError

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

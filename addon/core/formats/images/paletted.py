"""Decodes the games' paletted images: WAD lumps, .wal, .m8 and PCX."""

import re
import struct
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...paths import decode_name
from ...problems import DamageError
from .image import check_image_size
from .palettes import PALETTE_BYTES

Indices = NDArray[np.uint8]  # (height, width), top row first.

# The palette index that is transparent, in textures that have holes.
HOLE = 255
# Textures in a WAD have no file extension. When a WAD is indexed, one of these made-up extensions
# is appended, so that the right decoder is chosen later.
WAD2_TEXTURE, WAD3_TEXTURE = ".wad2", ".wad3"

_DAIKATANA_VERSION = b"\x03"
_WAL_NAME_BYTES = 32
_PCX_HEADER = struct.Struct("<BxxB4H53xBH60x")
_PCX_RUN = re.compile(rb"([\xc0-\xff])(.)", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Paletted:
    indices: Indices
    palette: bytes | None  # None if the texture uses the game's palette.
    wal_flags: tuple[int, int, int] | None = None  # Quake 2's (contents, surface flags, value).
    next_frame: str = ""  # The name of the next texture in its animation.

    @property
    def size(self) -> tuple[int, int]:
        return self.indices.shape[1], self.indices.shape[0]


def read_indices(data: bytes, width: int, height: int, offset: int) -> Indices:
    check_image_size(width, height)
    if offset == 0 or offset + width * height > len(data):
        raise DamageError("lacks some of its pixels")
    return np.frombuffer(data, np.uint8, width * height, offset).reshape(height, width)


def read_wad2_texture(data: bytes) -> Paletted:
    return Paletted(read_indices(data, *struct.unpack_from("<16xIII12x", data)), None)


def read_wad3_texture(data: bytes) -> Paletted:
    width, height, first, smallest = struct.unpack_from("<16xIII8xI", data)
    indices = read_indices(data, width, height, first)
    palette_at = smallest + (width // 8) * (height // 8)
    (count,) = struct.unpack_from("<H", data, palette_at)
    (palette,) = struct.unpack_from(f"{min(3 * count, PALETTE_BYTES)}s", data, palette_at + 2)
    return Paletted(indices, palette.ljust(PALETTE_BYTES, b"\0"))


def read_wal(data: bytes) -> Paletted:
    """Decode a .wal of Quake 2 or Daikatana."""
    if data.startswith(_DAIKATANA_VERSION):
        return _with_flags(data, "<36xIII", flags_at=112, value_at=888, palette_at=120)
    return _with_flags(data, "<32xIII", flags_at=88, value_at=96, palette_at=None)


def read_m8(data: bytes) -> Paletted:
    """Decode an .m8 of Heretic 2."""
    return _with_flags(data, "<36xI60xI60xI", flags_at=1028, value_at=1036, palette_at=260)


def _with_flags(
    data: bytes, size_and_offset: str, *, flags_at: int, value_at: int, palette_at: int | None
) -> Paletted:
    indices = read_indices(data, *struct.unpack_from(size_and_offset, data))
    flags, contents = struct.unpack_from("<II", data, flags_at)
    (value,) = struct.unpack_from("<i", data, value_at)
    palette = data[palette_at : palette_at + PALETTE_BYTES] if palette_at else None
    next_frame = decode_name(data[flags_at - _WAL_NAME_BYTES : flags_at])
    return Paletted(indices, palette, (contents, flags, value), next_frame)


def read_pcx(data: bytes) -> Paletted:
    """Decode a 256-colour PCX, as used for Quake 2's skins and for terrain index maps."""
    header = data[: _PCX_HEADER.size].ljust(_PCX_HEADER.size)
    maker, bits, left, top, right, bottom, planes, stride = _PCX_HEADER.unpack(header)
    if (maker, bits, planes) != (0x0A, 8, 1):
        raise DamageError("is no PCX image of 256 colours")
    width, height = right - left + 1, bottom - top + 1
    check_image_size(min(width, stride), height)
    pixels = _PCX_RUN.sub(lambda run: run[2] * (run[1][0] & 0x3F), data[_PCX_HEADER.size :])
    if len(pixels) < stride * height:
        raise DamageError("is cut short")
    rows = np.frombuffer(pixels, np.uint8, stride * height).reshape(height, stride)
    return Paletted(rows[:, :width], data[-PALETTE_BYTES:].ljust(PALETTE_BYTES, b"\0"))

"""Textures that carry surface flags: Quake 2's and Daikatana's .wal, and Heretic 2's .m8."""

import struct

from ..paths import name_in
from .paletted import Paletted, read_indices
from .palettes import PALETTE_BYTES

_DAIKATANA_VERSION = b"\x03"
_NAME_BYTES = 32


def read_wal(data: bytes) -> Paletted:
    if data.startswith(_DAIKATANA_VERSION):
        return _with_flags(data, "<36xIII", flags_at=112, value_at=888, palette_at=120)
    return _with_flags(data, "<32xIII", flags_at=88, value_at=96, palette_at=None)


def read_m8(data: bytes) -> Paletted:
    return _with_flags(data, "<36xI60xI60xI", flags_at=1028, value_at=1036, palette_at=260)


def _with_flags(
    data: bytes, size_and_offset: str, *, flags_at: int, value_at: int, palette_at: int | None
) -> Paletted:
    indices = read_indices(data, *struct.unpack_from(size_and_offset, data))
    flags, contents = struct.unpack_from("<II", data, flags_at)
    (value,) = struct.unpack_from("<i", data, value_at)
    palette = data[palette_at : palette_at + PALETTE_BYTES] if palette_at else None
    next_frame = name_in(data[flags_at - _NAME_BYTES : flags_at])
    return Paletted(indices, palette, (contents, flags, value), next_frame)

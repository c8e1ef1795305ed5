"""The texture lumps of WAD2 and WAD3 archives."""

import struct

from .paletted import Paletted, read_indices
from .palettes import PALETTE_BYTES

# A lump has no extension. Its archive gives it one of these, which tells how to decode it.
WAD2_TEXTURE, WAD3_TEXTURE = ".wad2", ".wad3"


def read_wad2_texture(data: bytes) -> Paletted:
    return Paletted(read_indices(data, *struct.unpack_from("<16xIII12x", data)), None)


def read_wad3_texture(data: bytes) -> Paletted:
    width, height, first, smallest = struct.unpack_from("<16xIII8xI", data)
    indices = read_indices(data, width, height, first)
    palette_at = smallest + (width // 8) * (height // 8)
    (count,) = struct.unpack_from("<H", data, palette_at)
    (palette,) = struct.unpack_from(f"{min(3 * count, PALETTE_BYTES)}s", data, palette_at + 2)
    return Paletted(indices, palette.ljust(PALETTE_BYTES, b"\0"))

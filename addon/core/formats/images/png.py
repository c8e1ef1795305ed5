"""Reads PNG headers, and writes paletted and RGB PNG files."""

import struct
import zlib

import numpy as np

from .image import GAMMA, Image, image_digest
from .paletted import HOLE, Indices

PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_RGB, _RGBA = 2, 6  # The colour types of a PNG's header.


def png_size(data: bytes) -> tuple[int, int]:
    return struct.unpack_from(">II", data, 16)


def png_has_alpha(data: bytes) -> bool:
    """Tell whether a PNG has an alpha channel, or a tRNS chunk of transparent colours."""
    return bool(data[25] & 4) or b"tRNS" in data[: data.find(b"IDAT")]


def is_png_whole(data: bytes) -> bool:
    offset, kind = len(PNG_SIGNATURE), b""
    while kind != b"IEND" and offset + 8 <= len(data):
        length, kind = struct.unpack_from(">I4s", data, offset)
        offset += length + 12  # A chunk's length, type and checksum take 12 bytes.
    return kind == b"IEND"


def image_of_indices(
    name: str, indices: Indices, palette: bytes, *, holes: bool, ramp: bool = False
) -> Image:
    """Make a paletted PNG. With `ramp`, each pixel's index is also its alpha.

    Blender's PNG writer is not used, because this must run without Blender, and because the digest
    stored in .blend files depends on the exact header bytes.
    """
    height, width = indices.shape
    rows = np.zeros((height, width + 1), dtype=np.uint8)  # Each row starts with filter type 0.
    rows[:, 1:] = indices
    header = [(b"IHDR", struct.pack(">IIBBxxx", width, height, 8, 3)), (b"PLTE", palette)]
    if holes or ramp:
        header.append((b"tRNS", bytes(range(256)) if ramp else b"\xff" * HOLE + b"\0"))
    head, pixels = _chunks(header), rows.tobytes()
    body = _chunks([(b"IDAT", zlib.compress(pixels, 1)), (b"IEND", b"")])
    # The digest is stored in .blend files, so it must not depend on how this zlib compresses.
    content = image_digest(head + pixels)
    colours = np.frombuffer(palette, dtype=np.uint8).reshape(-1, 3) / 255
    fractions = np.bincount(indices.ravel(), minlength=len(colours)) / indices.size
    red, green, blue = (fractions @ colours**GAMMA).tolist()
    png = PNG_SIGNATURE + head + body
    return Image(content, f"{name}.png", (width, height), png, True, (red, green, blue))


def png_of_colours(pixels: Indices) -> bytes:
    """Encode (height, width, 3 or 4) bytes, top row first, as a PNG.

    Blender's PNG writer took five times as long on a smooth 2048 x 2048 image such as a light map.
    """
    height, width, channels = pixels.shape
    rows = np.zeros((height, channels * width + 1), dtype=np.uint8)
    rows[:, 1:] = pixels.reshape(height, -1)
    header = struct.pack(">IIBBxxx", width, height, 8, _RGBA if channels == 4 else _RGB)
    body = zlib.compress(rows.tobytes(), 1)
    return PNG_SIGNATURE + _chunks([(b"IHDR", header), (b"IDAT", body), (b"IEND", b"")])


def _chunks(chunks: list[tuple[bytes, bytes]]) -> bytes:
    return b"".join(
        struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        for kind, data in chunks
    )

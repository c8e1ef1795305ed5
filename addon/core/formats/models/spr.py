"""Parses the sprites of Quake and Half-Life into one upright quad, perpendicular to X."""

import struct
from collections.abc import Iterator

import numpy as np

from ..images.paletted import Paletted, read_indices
from ..images.palettes import PALETTE_BYTES
from ..shaders.records import BlendMode
from .records import (
    FLAT,
    MAX_FRAMES,
    ModelFile,
    ModelSurface,
    Skin,
    check_count,
    check_version,
    chosen,
)

_QUAKE, _HALF_LIFE = 1, 2
# The transparency modes in a Half-Life sprite's header. Quake's sprites always use alpha test.
_ADDITIVE, _INDEX_ALPHA, _ALPHA_TEST = 1, 2, 3
_BLENDS = {_ADDITIVE: BlendMode.ADD, _INDEX_ALPHA: BlendMode.ALPHA}
_FRAME = struct.Struct("<iiII")


def read_spr(file: ModelFile) -> Iterator[ModelSurface]:
    data, palette, kind = file.data, None, _ALPHA_TEST
    (version,) = struct.unpack_from("<I", data, 4)
    check_version(version, _QUAKE, _HALF_LIFE)
    if version == _QUAKE:
        (frames,), at = struct.unpack_from("<I", data, 24), 36
    else:
        kind, frames, colours = struct.unpack_from("<12xI12xI8xH", data)
        at = 42 + 3 * colours
        palette = data[42:at][:PALETTE_BYTES].ljust(PALETTE_BYTES, b"\0")
        if kind == _INDEX_ALPHA:
            palette = palette[-3:] * 256
    frame = chosen(file.variant.frame, frames)
    at = _frame_start(data, at, frame)
    left, top, width, height = _FRAME.unpack_from(data, at)
    pixels = Paletted(read_indices(data, width, height, at + _FRAME.size), palette)
    uvs = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], dtype=np.float64)
    right, up = (uvs * (width, height) + (left, top - height)).T
    yield ModelSurface(
        (f"{file.name}_{frame}",),
        np.column_stack([np.zeros(4), -right, up]),
        np.arange(4, dtype=np.int64),
        np.array([4], dtype=np.int64),
        uvs,
        shade_angle=FLAT,
        skin=Skin(pixels, kind == _ALPHA_TEST, _BLENDS.get(kind, BlendMode.OPAQUE), True),
    )


def _frame_start(data: bytes, at: int, frame: int) -> int:
    """Return a frame's offset. If the frame is an animated group, use its first image."""
    start = images = 0
    for _ in range(frame + 1):
        (is_group,), members, at = struct.unpack_from("<I", data, at), 1, at + 4
        if is_group:
            (members,) = struct.unpack_from("<I", data, at)
            at += 4 + 4 * members
        start, images = at, images + max(members, 1)
        check_count(images, MAX_FRAMES, "frames")
        for _ in range(members):
            *_, width, height = _FRAME.unpack_from(data, at)
            at += _FRAME.size + width * height
    return start

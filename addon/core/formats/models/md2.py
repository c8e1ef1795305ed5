"""Parses Quake 2's MD2 models."""

import struct
from collections.abc import Iterator

import numpy as np

from ...paths import decode_name
from .records import (
    MAX_FACES,
    ModelFile,
    ModelSurface,
    check_count,
    check_version,
    chosen,
    clockwise_triangles,
    table,
)

_HEADER = struct.Struct("<4x8I4x5I")
_FRAME_HEADER = struct.Struct("<6f16x")


def read_md2(file: ModelFile) -> Iterator[ModelSurface]:
    data, variant = file.data, file.variant
    version, width, height, frame_size, skins, vertices, st_count, faces, frames, *starts = (
        _HEADER.unpack_from(data)
    )
    check_version(version, 8)
    check_count(faces, MAX_FACES, "faces")
    skins_at, st_at, faces_at, frames_at = starts
    at = frames_at + frame_size * chosen(variant.frame, frames)
    box = _FRAME_HEADER.unpack_from(data, at)
    packed = table(data, "4u1", vertices, at + _FRAME_HEADER.size)
    triangles, st_rows = np.hsplit(table(data, "6<u2", faces, faces_at), 2)
    st = table(data, "2<i2", st_count, st_at)[st_rows] / np.maximum((width, height), 1.0)
    names = table(data, "S64", skins, skins_at)
    # Player models list no skins, so fall back to skin.pcx.
    skin = decode_name(names[chosen(variant.skin, skins)]) if skins else "skin.pcx"
    yield clockwise_triangles((skin,), packed[:, :3] * np.array(box[:3]) + box[3:], triangles, st)

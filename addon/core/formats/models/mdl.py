"""Parses Quake's MDL models, and the Hexen 2 mission pack's variant with separate UV indices."""

import struct
from collections.abc import Iterator

import numpy as np

from ..images.paletted import Paletted, read_indices
from .records import (
    MAX_FACES,
    MAX_FRAMES,
    MAX_SURFACES,
    ModelFile,
    ModelSurface,
    Skin,
    check_count,
    check_version,
    chosen,
    clockwise_triangles,
    table,
)

_HEADER = struct.Struct("<4xI3f3f16x6I4xI4x")
_HEXEN2_VERSION = 50
_HOLEY = 1 << 14
_FRAME_HEADER, _GROUP_HEADER = 24, 8


def read_mdl(file: ModelFile) -> Iterator[ModelSurface]:
    data = file.data
    version, *box, skins, width, height, vertices, faces, frames, flags = _HEADER.unpack_from(data)
    check_version(version, 6, _HEXEN2_VERSION)
    check_count(skins, MAX_SURFACES, "skins")
    check_count(faces, MAX_FACES, "faces")
    check_count(frames, MAX_FRAMES, "frames")
    at, st_count = _HEADER.size, vertices
    if version == _HEXEN2_VERSION:
        (st_count,), at = struct.unpack_from("<I", data, at), at + 4

    skin_starts, at = _first_members(data, at, skins, width * height, 0)
    texels = table(data, "3<i4", st_count, at)  # Columns: the `onseam` flag, s, t.
    at += texels.nbytes
    fronts = table(data, "4<i4", faces, at)[:, :1] != 0
    if version == _HEXEN2_VERSION:
        triangles, st_rows = np.hsplit(table(data, "8<u2", faces, at)[:, 2:], 2)
    else:
        triangles = st_rows = table(data, "4<u4", faces, at)[:, 1:]
    frame = chosen(file.variant.frame, frames)
    frame_size = _FRAME_HEADER + 4 * vertices
    frame_starts, _ = _first_members(data, at + 16 * faces, frame + 1, frame_size, _GROUP_HEADER)
    packed = table(data, "4u1", vertices, frame_starts[frame] + _FRAME_HEADER)

    # The skin has the model's front on its left half and the back on its right. So for a
    # back-facing triangle, vertices on the seam move right by half the skin's width.
    st = texels[st_rows, 1:] + 0.5
    st[..., 0] += width // 2 * ((texels[st_rows, 0] != 0) & ~fronts)
    number, skin = chosen(file.variant.skin, skins), None
    if skins:
        pixels = Paletted(read_indices(data, width, height, skin_starts[number]), None)
        skin = Skin(pixels, has_holes=bool(flags & _HOLEY))
    positions = packed[:, :3] * np.array(box[:3]) + box[3:]
    # Modern engines look for an external skin under a name like `progs/dog.mdl_0`.
    names = (f"{file.name}_{number}",)
    yield clockwise_triangles(names, positions, triangles, st / (width, height), skin=skin)


def _first_members(
    data: bytes, at: int, count: int, size: int, header: int
) -> tuple[list[int], int]:
    """Step over `count` skins or frames. Return each one's offset, and the end offset.

    A skin or frame may be an animated group of several. The offset of the group's first is
    returned.
    """
    starts = []
    for _ in range(count):
        (is_group,), members, at = struct.unpack_from("<I", data, at), 1, at + 4
        if is_group:
            (members,) = struct.unpack_from("<I", data, at)
            at += 4 + header + 4 * members
        starts.append(at)
        at += members * size
    return starts, at

"""Parses the small .bsp files that Quake and Half-Life use as models, such as ammo boxes."""

import struct
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ...arrays import dot, ranges
from ...paths import decode_name
from ..images.paletted import read_wad2_texture, read_wad3_texture
from .records import (
    FLAT,
    MAX_FACES,
    MAX_SURFACES,
    ModelFile,
    ModelSurface,
    Skin,
    check_count,
    table,
    uvs_of,
)

BSP_SIGNATURE = rb"[\x1d\x1e]\0\0\0|BSP2|2PSB"
_TEXTURES, _VERTICES, _PROJECTIONS, _FACES, _EDGES, _FACE_EDGES, _MODELS = 2, 3, 6, 7, 12, 13, 14
_PROJECTION = np.dtype([("axes", "(2,4)<f4"), ("texture", "<u4"), ("flags", "<u4")])


def read_bsp(file: ModelFile) -> Iterator[ModelSurface]:
    data = file.data
    lumps = table(data, "2<u4", _MODELS + 1, 4).tolist()

    def lump(number: int, row: DTypeLike) -> NDArray[Any]:
        at, size = lumps[number]
        return table(data, row, size // np.dtype(row).itemsize, at)

    index = "<u2" if data[1] == 0 else "<u4"  # BSP2 has 32-bit indices.
    face = [("plane", f"2{index}"), ("first", "<u4"), ("size", index), ("projection", index)]
    first, count = struct.unpack_from("<56xII", data, lumps[_MODELS][0])
    faces = lump(_FACES, [*face, ("light", "V8")])[first : first + count]
    sizes = faces["size"].astype(np.int64)
    check_count(int(sizes.sum()) // 3, MAX_FACES, "faces")
    projections = lump(_PROJECTIONS, _PROJECTION)[faces["projection"]]
    positions = lump(_VERTICES, "3<f4").astype(np.float64)
    textures = np.unique(projections["texture"]).tolist()
    check_count(len(textures), MAX_SURFACES, "surfaces")
    for texture in textures:
        face_indices = np.flatnonzero(projections["texture"] == texture)[::-1]
        # Quake's faces are clockwise and Blender's are counter-clockwise, so reverse the whole edge
        # list. That also reverses the order of the faces, which is why they were reversed above.
        rows = ranges(faces["first"][face_indices].astype(np.int64), sizes[face_indices])[::-1]
        edges, face_indices = lump(_FACE_EDGES, "<i4")[rows], face_indices[::-1]
        corners = lump(_EDGES, f"2{index}")[np.abs(edges), 1 * (edges < 0)].astype(np.int64)
        axes = np.repeat(projections["axes"][face_indices], sizes[face_indices], axis=0).astype(
            np.float64
        )
        texels = dot(axes[..., :3], positions[corners, np.newaxis]) + axes[..., 3]
        name, size, skin = _texture(data, lumps[_TEXTURES][0], texture)
        uvs = uvs_of(texels / size)
        yield ModelSurface((name,), positions, corners, sizes[face_indices], uvs, None, FLAT, skin)


def _texture(data: bytes, lump_at: int, number: int) -> tuple[str, tuple[int, int], Skin | None]:
    """Return a texture's name, size and pixels. The pixels are None if they are in a WAD."""
    (count,) = struct.unpack_from("<I", data, lump_at)
    offset = int(table(data, "<i4", count, lump_at + 4)[number])
    if offset < 0:  # The compiler did not find this texture.
        return "", (64, 64), None
    field, width, height, pixels_at = struct.unpack_from("<16sIII", data, lump_at + offset)
    name, skin = decode_name(field), None
    if pixels_at:
        read = read_wad3_texture if data[0] == 0x1E else read_wad2_texture
        end = lump_at + offset + pixels_at + 2 * width * height + 1024
        skin = Skin(read(data[lump_at + offset : end]), has_holes=name.startswith("{"))
    return name, (max(width, 1), max(height, 1)), skin

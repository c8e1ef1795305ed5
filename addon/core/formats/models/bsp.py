"""Parses the small .bsp files that Quake and Half-Life use as models, such as ammo boxes."""

from collections.abc import Iterator

import numpy as np

from ...arrays import ranges
from ..bsp.reader import read_bsp
from ..bsp.records import ST, Family
from ..images.paletted import read_wad2_texture, read_wad3_texture
from .records import FLAT, ModelFile, ModelSurface, Skin, uvs_of

BSP_SIGNATURE = rb"[\x1d\x1e]\0\0\0|BSP2|2PSB"


def read_bsp_model(file: ModelFile) -> Iterator[ModelSurface]:
    level = read_bsp(file.data)
    faces, polygons = level.faces, level.faces.polygons
    read = read_wad3_texture if level.family is Family.HALF_LIFE else read_wad2_texture
    numbers = np.where(level.surface_models == 0, level.surface_textures, -1)[faces.surfaces]
    for number in np.unique(numbers[numbers >= 0]).tolist():
        name, size, lump, *_ = level.textures[number]
        rows = np.flatnonzero(numbers == number)
        sizes = polygons.sizes[rows]
        corners = ranges(polygons.starts[rows], sizes)
        positions, vertices = np.unique(polygons.corners[corners], axis=0, return_inverse=True)
        skin = Skin(read(lump), has_holes=name.startswith("{")) if lump else None
        uvs = uvs_of(faces.values[corners, ST] / (size or (64, 64)))
        yield ModelSurface((name,), positions, vertices.ravel(), sizes, uvs, None, FLAT, skin)

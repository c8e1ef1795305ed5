"""The small images that say which layer each part of a terrain has. Their pixels are read here."""

import struct

import numpy as np

from ...arrays import Ints
from ...problems import DamageError
from .pcx import read_pcx
from .tga import tga_pixels


def read_index_map(data: bytes, name: str, layers: int) -> Ints:
    """(height, width), top row first. A PCX has the layers' numbers, and a TGA has them as red."""
    try:
        if name.endswith(".pcx"):
            return np.minimum(read_pcx(data).indices.astype(np.int64), layers - 1)
        return tga_pixels(data)[..., 0].astype(np.int64) * layers // 256
    except (struct.error, ValueError, IndexError) as error:
        raise DamageError("is cut short") from error

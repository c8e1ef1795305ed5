"""A texture as palette indices."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...problems import DamageError
from .image import check_image_size

Indices = NDArray[np.uint8]  # (height, width), top row first.

# The palette index that is a hole, where a texture has holes.
HOLE = 255


@dataclass(frozen=True, slots=True)
class Paletted:
    indices: Indices
    palette: bytes | None  # None where the game supplies it.
    wal_flags: tuple[int, int, int] | None = None  # Contents, flags and value.
    next_frame: str = ""  # The texture that follows it in an animation.

    @property
    def size(self) -> tuple[int, int]:
        return self.indices.shape[1], self.indices.shape[0]


def read_indices(data: bytes, width: int, height: int, offset: int) -> Indices:
    check_image_size(width, height)
    if offset == 0 or offset + width * height > len(data):
        raise DamageError("lacks some of its pixels")
    return np.frombuffer(data, np.uint8, width * height, offset).reshape(height, width)

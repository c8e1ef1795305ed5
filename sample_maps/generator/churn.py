"""A milk churn for the platform, as a Quake model with a plain skin and a red one."""

import math
import struct
from collections.abc import Sequence

from textures import GREY, RED, RUST, noise, shade

SIDES, SKIN = 12, 32
# Radius and height, from the middle of its foot to the middle of its lid. Each has its skin's row.
OUTLINE = [
    (0, 0, 32), (8, 0, 31), (8, 2, 28), (7, 2, 27), (7, 15, 15), (8, 15, 14), (8, 17, 12),
    (7, 17, 11), (4, 23, 7), (4, 25, 5), (6, 27, 3), (6, 28, 2), (0, 29, 0),
]  # fmt: skip
_STEP, _LOW = 1 / 8, (-16, -16, 0)


def skin(body: Sequence[int], level: int) -> bytes:
    def paint(x: int, y: int) -> int:
        is_hoop = y < 4 or 11 < y < 15 or y > 27
        return shade(RUST, 12 + noise(x, y, 2)) if is_hoop else shade(body, level + noise(x, 0, 2))

    return bytes(paint(x, y) for y in range(SKIN) for x in range(SKIN))


def churn() -> bytes:
    points, texels, triangles = [], [], []
    for ring, (radius, height, row) in enumerate(OUTLINE):
        for side in range(SIDES + 1):
            angle = 2 * math.pi * side / SIDES
            point = radius * math.cos(angle), radius * math.sin(angle), height
            points.append([round((at - low) / _STEP) for at, low in zip(point, _LOW, strict=True)])
            texels.append((side * (SKIN - 1) // SIDES, min(row, SKIN - 1)))
            top, bottom = len(points) - 1, len(points) - SIDES - 2
            if side and ring and radius:
                triangles.append((bottom, top - 1, top))
            if side and ring > 1:
                triangles.append((bottom, bottom - 1, top - 1))
    counts = 2, SKIN, SKIN, len(points), len(triangles), 1
    parts = [struct.pack("<4si6f16x6i12x", b"IDPO", 6, *[_STEP] * 3, *_LOW, *counts)]
    parts += [bytes(4) + pixels for pixels in (skin(GREY, 9), skin(RED, 13))]
    parts += [struct.pack("<4x2i", *texel) for texel in texels]
    parts += [struct.pack("<4i", 1, *triangle) for triangle in triangles]
    parts += [struct.pack("<12x16s", b"stand"), *(bytes([*point, 0]) for point in points)]
    return b"".join(parts)

"""Samples the light of a version 29 level one face at a time, as Quake's R_LightPoint does."""

import math
import struct

import numpy as np

# The first letter of each of the game's styles from 1 to 11. "m" is normal, and "a" is dark.
_FIRST_LETTERS = "mmammjnmmama"


def light_samples(data, count, seed=0, off=()):
    """Return points spread by area over the world's lit faces, their normals and their light.

    The styles in `off` are left out.
    """

    def lump(number, row):
        start, size = struct.unpack_from("<2i", data, 4 + 8 * number)
        return list(struct.iter_unpack(row, data[start : start + size]))

    vertices, edges, face_edges = np.array(lump(3, "<3f")), lump(12, "<2H"), lump(13, "<i")
    texinfos, (light_at,) = lump(6, "<8f2i"), struct.unpack_from("<i", data, 4 + 8 * 8)
    triangles = []
    for face in lump(7, "<2HiHH4Bi")[: lump(14, "<9f7i")[0][-1]]:
        _, _, first, size, texinfo, *styles, offset = face
        ring = vertices[[edges[abs(e)][e < 0] for (e,) in face_edges[first : first + size]]]
        if offset >= 0 and not texinfos[texinfo][-1] & 1:
            axes = np.reshape(texinfos[texinfo][:8], (2, 4))
            grid = (ring @ axes[:, :3].T + axes[:, 3]).astype(np.float32) / 16
            low, high = np.floor(grid.min(axis=0)), np.ceil(grid.max(axis=0))
            own = axes, low, (high - low + 1).astype(int), styles, light_at + offset
            triangles += [(ring[[0, i + 1, i]], own) for i in range(1, size - 1)]

    corners, chance = np.array([each for each, _ in triangles]), np.random.default_rng(seed)
    vectors = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    areas = np.linalg.norm(vectors, axis=1)
    rows = chance.choice(len(areas), count, p=areas / areas.sum())
    points = np.einsum("ni,nik->nk", chance.dirichlet([1, 1, 1], count), corners[rows])
    values = np.zeros(count)
    for index, (point, row) in enumerate(zip(points, rows, strict=True)):
        axes, low, (width, height), styles, at = triangles[row][1]
        s, t = (axes[:, :3] @ point + axes[:, 3]) / 16 - low
        x, y = min(math.floor(s), width - 2), min(math.floor(t), height - 2)
        for slot, style in enumerate(styles):
            if style != 255 and style not in off:
                image = np.frombuffer(data, np.uint8, width * height, at + slot * width * height)
                square = image.reshape(height, width)[y : y + 2, x : x + 2]
                level = (ord(_FIRST_LETTERS[style]) - ord("a")) / 12 if style < 12 else 1
                values[index] += level * ([y + 1 - t, t - y] @ square @ [x + 1 - s, s - x])
    return points, vectors[rows] / areas[rows, np.newaxis], values.clip(max=255)

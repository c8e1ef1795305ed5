"""Makes the mesh for Edit Brushes: each brush as a closed island, and each patch's control grid."""

import numpy as np

from ...arrays import Floats, Ints, owners_of
from ...formats.models.records import uvs_of
from ...geometry.surfaces import Surface, weld
from ..entities.game_map import GameMap
from .hulls import BrushHulls
from .uvs import project

# Corners of one brush that are this close are one vertex, in map units.
_SAME_CORNER = 1e-7


def patch_grid(rows: int, columns: int) -> Ints:
    """Return the (n, 4) quads between a patch's control points, facing as the patch does."""
    points = np.arange(rows * columns, dtype=np.int64).reshape(rows, columns)
    corners = points[:-1, :-1], points[1:, :-1], points[1:, 1:], points[:-1, 1:]
    return np.stack(corners, axis=-1).reshape(-1, 4)


def whole_faces(
    game_map: GameMap, hulls: BrushHulls, mappings: Floats, primitives: Ints
) -> tuple[Surface, Floats]:
    """Return the faces of these brushes and patches, and the UVs of their corners.

    `mappings` has each side's (2, 4) matrix from position to UVs. Each face's `source` is its
    side's index, with patches numbered after all the sides.
    """
    file, brush_count = game_map.source, len(hulls.lows)
    faces, counts = hulls.faces_of(primitives[primitives < brush_count])
    polygons, sides = hulls.polygons.take(faces), hulls.sides[faces]
    corners, firsts = weld(polygons.corners, owners_of(counts).repeat(polygons.sizes), _SAME_CORNER)
    surfaces = [Surface(polygons.corners[firsts], corners, polygons.starts, sides)]
    uvs = [project(mappings[sides.repeat(polygons.sizes)], polygons.corners)]
    for index in (primitives[primitives >= brush_count] - brush_count).tolist():
        patch = file.patches[index]
        quads, points = patch_grid(*patch.points.shape[:2]), patch.points.reshape(-1, 5)
        if np.isfinite(points).all():
            vertices = game_map.transforms.rotate(points[:, :3], np.full(len(points), patch.entity))
            side = np.full(len(quads), len(file.sides.lines) + index)
            surfaces.append(Surface(vertices, quads.ravel(), 4 * np.arange(len(quads) + 1), side))
            uvs.append(uvs_of(points[quads.ravel(), 3:]))
    return Surface.join(surfaces), np.concatenate(uvs)

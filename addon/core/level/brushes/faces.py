"""All the faces of a level in one table, with what each needs to be drawn."""

from dataclasses import dataclass, fields

import numpy as np

from ...arrays import Bools, Floats, Ints
from ...geometry.normals import smooth_normals
from ...geometry.planes import Planes
from ...geometry.surfaces import Surface
from ..entities.game_map import GameMap
from .contents import Contents
from .smoothing import smoothing_angles
from .uvs import project


@dataclass(frozen=True, slots=True)
class FaceTable:
    surface: Surface
    # For each corner:
    uvs: Floats
    normals: Floats
    alphas: Floats
    # For each face:
    smooth: Bools
    surface_types: Ints
    entities: Ints
    primitives: Ints  # Its brush; patches are numbered after all the brushes.
    lines: Ints

    def join(self, other: "FaceTable") -> "FaceTable":
        columns = (
            np.concatenate([getattr(self, column.name), getattr(other, column.name)])
            for column in fields(self)[1:]
        )
        return FaceTable(Surface.join([self.surface, other.surface]), *columns)

    def take(self, faces: Ints) -> "FaceTable":
        corners = self.surface.corners_of(faces)
        return FaceTable(
            self.surface.take(faces),
            self.uvs.take(corners, axis=0),
            self.normals.take(corners, axis=0),
            self.alphas[corners],
            *(getattr(self, column.name)[faces] for column in fields(self)[4:]),
        )


def brush_faces(
    surface: Surface, game_map: GameMap, planes: Planes, projections: Floats, contents: Contents
) -> FaceTable:
    """From a surface whose sources are the map's sides. Each side has a plane and a projection."""
    source, sides = game_map.source, surface.sources
    brushes = source.sides.brushes[sides]
    entities = source.brushes.entities[brushes]
    corner_sides = np.repeat(sides, surface.sizes)
    polygons = surface.polygons()
    points = game_map.transforms.turn_back(polygons.corners, np.repeat(entities, surface.sizes))
    uvs = project(projections.take(corner_sides, axis=0), points)

    normals = planes.normals.take(corner_sides, axis=0)
    types = contents.side_types[sides]
    by_shader = np.array([each.texture.shader.shade_angle for each in contents.surface_types])
    angles = smoothing_angles(game_map)[entities]
    angles = np.where(angles[:, :1] > 0, angles, by_shader[types, np.newaxis])
    is_smooth = angles[:, 0] > 0
    smooth = np.flatnonzero(is_smooth)
    corners = surface.corners_of(smooth)
    bodies = game_map.layers.bodies[entities[smooth]]
    normals[corners] = smooth_normals(
        polygons.take(smooth), normals[corners], bodies, *angles[smooth].T
    )
    lines = source.sides.lines[sides]
    return FaceTable(
        surface, uvs, normals, np.ones(len(uvs)), is_smooth, types, entities, brushes, lines
    )

"""All the faces of a level in one table, with what each needs to be drawn."""

from dataclasses import dataclass, fields

import numpy as np

from ...arrays import Bools, Floats, Ints
from ...games.entities import GameEntity
from ...geometry.normals import smooth_normals
from ...geometry.planes import Planes
from ...geometry.surfaces import Surface
from ..entities.game_map import GameMap
from .uvs import project

# ericw-tools' limit, in degrees, for a `_phong` that gives no `_phong_angle`.
DEFAULT_PHONG_ANGLE = 89.0


@dataclass(frozen=True, slots=True)
class FaceTable:
    surface: Surface
    # For each corner:
    uvs: Floats
    normals: Floats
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
            *(getattr(self, column.name)[faces] for column in fields(self)[3:]),
        )


def brush_faces(
    surface: Surface, game_map: GameMap, planes: Planes, projections: Floats, side_types: Ints
) -> FaceTable:
    """From a surface whose sources are the map's sides. The last three have a row for each side."""
    source, sides = game_map.source, surface.sources
    brushes = source.sides.brushes[sides]
    entities = source.brushes.entities[brushes]
    corner_sides = np.repeat(sides, surface.sizes)
    polygons = surface.polygons()
    points = game_map.transforms.turn_back(polygons.corners, np.repeat(entities, surface.sizes))
    uvs = project(projections.take(corner_sides, axis=0), points)

    normals = planes.normals.take(corner_sides, axis=0)
    angles = np.array([_phong_angle(entity) for entity in game_map.entities])[entities]
    smooth = np.flatnonzero(angles > 0)
    corners = surface.corners_of(smooth)
    bodies = game_map.layers.bodies[entities[smooth]]
    normals[corners] = smooth_normals(
        polygons.take(smooth), normals[corners], bodies, angles[smooth]
    )
    lines = source.sides.lines[sides]
    return FaceTable(surface, uvs, normals, angles > 0, side_types[sides], entities, brushes, lines)


def _phong_angle(entity: GameEntity) -> float:
    """Up to what angle between faces the entity is smooth. At 0 it is flat."""
    angle = min(entity.number("_phong_angle"), 180.0)
    if not entity.number("_phong", default=angle):
        return 0.0
    return angle if angle > 0 else DEFAULT_PHONG_ANGLE

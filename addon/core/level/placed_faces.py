"""The faces of a level's objects and of its compiled models, in the map's space."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..geometry.polygons import Polygons
from .nodes import Mesh, Node


class PlacedFaces(NamedTuple):
    polygons: Polygons
    surface_types: Ints

    @staticmethod
    def join(parts: Iterable["PlacedFaces"]) -> "PlacedFaces":
        polygons, types = [], [np.empty(0, np.int64)]
        for part in parts:
            polygons.append(part.polygons)
            types.append(part.surface_types)
        return PlacedFaces(Polygons.join(polygons), np.concatenate(types))

    def take(self, faces: Ints) -> "PlacedFaces":
        return PlacedFaces(self.polygons.take(faces), self.surface_types[faces])


def placed_faces(mesh: Mesh, node: Node) -> PlacedFaces:
    """As the editor has them."""
    points: Floats = (mesh.positions * node.scale) @ node.matrix[:3, :3].T + node.matrix[:3, 3]
    polygons = Polygons(points[mesh.corner_vertices], mesh.face_starts)
    types = np.array(mesh.surface_types, dtype=np.int64)[mesh.face_slots]
    if np.prod(node.scale) < 0:
        ends = mesh.face_starts[-1] - mesh.face_starts[::-1]
        return PlacedFaces(Polygons(polygons.corners[::-1], ends), types[::-1])
    return PlacedFaces(polygons, types)

"""Facts about a level's meshes, worked out face by face without the code under test."""

import math
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from brushwork.core.level.nodes import Mesh, Node
from brushwork.core.materials.surface_types import SurfaceType


@dataclass(eq=False)
class Face:
    node: Node
    vertices: list  # Each is (mesh, index).
    points: np.ndarray  # In the world.
    uvs: np.ndarray
    normals: np.ndarray | None
    surface_type: SurfaceType
    brush: int
    line: int

    def __post_init__(self):
        (x0, y0, z0), *others = self.points.tolist()
        spokes = [(x - x0, y - y0, z - z0) for x, y, z in others]
        i = j = k = 0.0
        for (x, y, z), (u, v, w) in pairwise(spokes):
            i, j, k = i + y * w - z * v, j + z * u - x * w, k + x * v - y * u
        self.area = math.hypot(i, j, k) / 2
        self.normal = np.array([i, j, k]) / (2 * self.area)

    @property
    def texture(self):
        return self.surface_type.texture.name

    def holds(self, point, margin=0.05):
        """Test whether `point` is on the face, by the winding number of its outline."""
        spokes = self.points - point
        if abs(spokes[0] @ self.normal) > margin:
            return False
        onward = np.roll(spokes, -1, axis=0)
        angles = np.arctan2(np.cross(spokes, onward) @ self.normal, (spokes * onward).sum(axis=1))
        return angles.sum() > np.pi

    def uv_at(self, point):
        spokes = self.points - self.points[0]
        slopes = np.linalg.lstsq(spokes, self.uvs - self.uvs[0], rcond=1e-7)[0]
        return self.uvs[0] + (np.array(point) - self.points[0]) @ slopes


def faces_of(level, wanted=lambda node: True):
    faces = []
    for node in level.nodes:
        mesh = node.content
        if not isinstance(mesh, Mesh) or not wanted(node):
            continue
        points = (mesh.positions @ node.matrix[:3, :3].T + node.matrix[:3, 3])[mesh.corner_vertices]
        for index, (first, last) in enumerate(pairwise(mesh.face_starts.tolist())):
            faces.append(
                Face(
                    node,
                    [(id(mesh), vertex) for vertex in mesh.corner_vertices[first:last].tolist()],
                    points[first:last],
                    mesh.uvs[first:last],
                    None if mesh.normals is None else mesh.normals[first:last],
                    level.surface_types[mesh.surface_types[mesh.face_slots[index]]],
                    int(mesh.sources.brushes[index]),
                    int(mesh.sources.lines[index]),
                )
            )
    return faces


def area(faces, texture=None):
    return sum(face.area for face in faces if texture in (None, face.texture))


def volume(faces):
    centre = faces[0].points[0] if faces else 0
    return sum(face.area * (face.normal @ (face.points[0] - centre)) for face in faces) / 3


def open_edges(faces, by_position=False):
    """List the edges that are not traversed equally often in both directions."""
    edges = Counter()
    for face in faces:
        ring = [tuple(p) for p in face.points.round(4).tolist()] if by_position else face.vertices
        edges.update(pairwise([*ring, ring[0]]))
    return [(a, b) for (a, b), count in edges.items() if edges.get((b, a), 0) != count]


class FaceFinder:
    def __init__(self, faces):
        self._faces = faces
        self._lows = np.array([face.points.min(axis=0) for face in faces]) - 0.1
        self._highs = np.array([face.points.max(axis=0) for face in faces]) + 0.1

    def at(self, point, normal):
        near = np.flatnonzero(((self._lows <= point) & (point <= self._highs)).all(axis=1))
        faces = (self._faces[index] for index in near)
        return [face for face in faces if face.normal @ normal > 0.99 and face.holds(point)]

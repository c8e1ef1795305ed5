"""The collision of the models that are solid: their own triangles."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ...games.contents import Content
from ...geometry.rotations import transform
from ...geometry.surfaces import Surface
from ...geometry.welding import weld
from ...materials.surface_types import SurfaceType
from ..brushes.csg import WELD_DISTANCE
from ..entities.collections import COLLISION
from ..entities.game_map import GameMap
from ..nodes import Collision, FaceSources, Mesh, Model, Node
from ..placed_faces import PlacedFaces, placed_faces


def model_collision(
    game_map: GameMap, nodes: Sequence[Node], surface_types: Sequence[SurfaceType]
) -> Iterator[Node]:
    game = game_map.game
    solid = {each.record for each in game_map.in_game if game.collision.has_solid_model(each)}
    compiled = {e.record for e in game_map.in_game if e.classname == game.models.compiled_class}
    stops = np.array([not each.is_passable for each in surface_types], dtype=np.bool_)
    clips = np.array([each.texture.shader.clips_model for each in surface_types], dtype=np.bool_)
    for node in nodes:
        if not (node.entity and isinstance(node.content, Model)):
            continue
        collides = (stops & (node.entity in solid)) | (clips & (node.entity in compiled))
        meshes = (*node.content.meshes, *node.content.clip_meshes)
        if any(collides[list(mesh.surface_types)].any() for mesh in meshes):
            faces = PlacedFaces.join(placed_faces(mesh, node) for mesh in meshes)
            faces = faces.take(np.flatnonzero(collides[faces.surface_types]))
            matrix = transform(None, node.matrix[:3, 3])
            if mesh := _welded(faces, matrix[:3, 3].tolist(), node.entity.line):
                added = Node(f"{node.name} collision", node.entity, "model collision", matrix, mesh)
                yield replace(added, group=COLLISION, collision=Collision(Content.SOLID))


def _welded(faces: PlacedFaces, origin: list[float], line: int) -> Mesh | None:
    points = faces.polygons.corners - origin
    corners, firsts = weld(points, np.zeros(len(points), dtype=np.int64), WELD_DISTANCE)
    surface = Surface(points[firsts], corners, faces.polygons.starts, faces.surface_types)
    surface = surface.keep_corners(np.not_equal(*surface.edges())).without_loose_vertices()
    if not len(surface):
        return None
    types, slots = np.unique(surface.sources, return_inverse=True)
    none = np.full(len(surface), -1, dtype=np.int64)
    return Mesh(
        positions=surface.vertices,
        box=(*surface.vertices.min(axis=0).tolist(), *surface.vertices.max(axis=0).tolist()),
        corner_vertices=surface.corners,
        face_starts=surface.starts,
        uvs=np.zeros((len(surface.corners), 2)),
        normals=None,
        smooth=np.zeros(len(surface), dtype=np.bool_),
        surface_types=tuple(types.tolist()),
        face_slots=slots,
        sources=FaceSources(none, np.full_like(none, line), none, none),
    )

"""Rewrites a map's existing brushes and patches, moved or retextured, with texture lock."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, unit
from ..formats.map.lexer import SIDE_PARTS
from ..formats.map.records import FaceFormat
from ..formats.map.splices import Splicer, with_patch, with_side
from ..geometry.polygons import plane_axes
from ..geometry.rotations import transformed
from ..level.brushes.hulls import BrushHulls, planes_as_written
from ..level.brushes.uvs import find_projections
from ..level.entities.game_map import GameMap
from .context import WritingContext
from .side_numbers import INEXACT_UVS, EntitySpace, WorldSide, is_whole, side_numbers, whole_points


class Retexture(NamedTuple):
    texture: str | None = None
    mapping: Floats | None = None  # World position to texture coordinates, before any move.


class PrimitiveEdit(NamedTuple):
    name: str  # The Blender object's name, for the report.
    move: Floats  # (4, 4)
    # Texture changes, by index in `MapFile.sides`. Patches are numbered after all the sides.
    faces: Mapping[int, Retexture]


class Primitives:
    """Rewrites a map's brushes and patches. Patches are numbered after all the brushes."""

    def __init__(self, hulls: BrushHulls, game_map: GameMap, context: WritingContext) -> None:
        source = self._source = game_map.source
        self._hulls, self._transforms, self._context = hulls, game_map.transforms, context
        self.spans = source.spans.primitives
        self.owners = source.primitive_entities
        self._planes, self._has_plane = planes_as_written(source.sides)
        sizes = np.array([context.size_of(name) for name in source.textures], float).reshape(-1, 2)
        lead = context.game.axis_epsilon
        self._mappings = find_projections(source.sides, self._planes.normals, sizes, lead)[0]

    def space_of(self, entity: int) -> EntitySpace:
        return EntitySpace(self._transforms.origins[entity], self._transforms.rotations[entity])

    def text(self, primitive: int, edit: PrimitiveEdit, space: EntitySpace) -> str:
        """Return the edited text of a brush or patch. `space` is its entity's, after the edit."""
        source, (start, end) = self._source, self.spans[primitive]
        old, brush_count = self.space_of(self.owners[primitive]), len(source.brushes.lines)
        if primitive >= brush_count:
            return self._patch(primitive - brush_count, source.text[start:end], edit, old, space)
        splicer = Splicer(source.text[start:end])
        is_moved = (edit.move != np.eye(4)).any() or (old.origin != space.origin).any()
        for side in range(*np.searchsorted(source.sides.brushes, [primitive, primitive + 1])):
            if self._has_plane[side] and (is_moved or side in edit.faces):
                span = (source.spans.sides[side] - start).tolist()
                splicer.replace(span, self._side(side, splicer.text(span), edit, old, space))
        return splicer.result()

    def _side(
        self, side: int, text: str, edit: PrimitiveEdit, old: EntitySpace, space: EntitySpace
    ) -> str:
        sides, change = self._source.sides, edit.faces.get(side, Retexture())
        face_format, move = FaceFormat(sides.formats[side]), edit.move @ old.to_world
        points = transformed(move, self._points(side, old))
        points = points[:: 1 if np.linalg.det(move) > 0 else -1]
        normal = unit(self._planes.normals[side] @ np.linalg.inv(move[:3, :3]))
        faces = np.flatnonzero(self._hulls.sides == side)
        corners = transformed(edit.move, self._hulls.polygons.take(faces).corners)
        corners = corners if len(faces) else points
        if not is_whole(points) and (edit.move != np.eye(4)).any():
            whole = whole_points(np.vstack([points, corners]), normal)
            points = points if whole is None else whole
        mapping = change.mapping
        if mapping is None:
            mapping = self._mappings[side] @ np.linalg.inv(old.to_world)
        texture = change.texture or self._source.textures[sides.textures[side]]
        moved = WorldSide(corners, normal, texture, mapping @ np.linalg.inv(edit.move), points)
        count = sum(part.split().count("n") for part in SIDE_PARTS[face_format][1:])
        projection = np.nan_to_num(sides.projections[side, :count]).tolist()
        found, is_exact = side_numbers(moved, face_format, space, self._context, projection)
        if len(faces) and not is_exact:
            self._context.note(edit.name, INEXACT_UVS)
        return with_side(text, face_format, found, is_renamed=bool(change.texture))

    def _points(self, side: int, space: EntitySpace) -> Floats:
        if self._source.sides.formats[side] != FaceFormat.BRUSH_DEF3:
            return np.reshape(self._source.sides.planes[side], (3, 3))
        normal = self._planes.normals[side]
        first, second = plane_axes(normal)
        centre = space.origin + normal * self._planes.distances[side]
        return np.asarray(centre + 1024 * np.array([first, 0 * first, second]))

    def _patch(
        self, index: int, text: str, edit: PrimitiveEdit, old: EntitySpace, space: EntitySpace
    ) -> str:
        points = self._source.patches[index].points.copy()
        move = np.linalg.inv(space.to_world) @ edit.move @ old.to_world
        if np.isfinite(points).all() and not np.allclose(move, np.eye(4), rtol=0, atol=1e-9):
            points[..., :3] = transformed(move, points[..., :3]).round(6)
        points = points[:: 1 if np.linalg.det(move) > 0 else -1]
        texture = edit.faces.get(len(self._source.sides.lines) + index, Retexture()).texture
        return with_patch(text, points.reshape(-1, 5).tolist(), texture)

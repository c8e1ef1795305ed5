"""Rewrites a map's existing brushes and patches: moved, reshaped or retextured."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, unit
from ..formats.map.formatter import numbers
from ..formats.map.lexer import SIDE_PARTS
from ..formats.map.parser import parse_map
from ..formats.map.records import FaceFormat
from ..formats.map.splices import Splicer, with_patch, with_side
from ..formats.text import encode_exactly
from ..geometry.cells import ConvexCell, solve_cells
from ..geometry.corners import MAX_COORDINATE
from ..geometry.polygons import plane_axes
from ..geometry.rotations import is_identity, transformed
from ..level.brushes.hulls import BrushHulls, find_hulls, planes_as_written, solve_brushes
from ..level.brushes.uvs import find_projections
from ..level.entities.game_map import GameMap, interpret_map
from ..memo import Memo
from .context import WritingContext
from .side_numbers import (
    INEXACT_UVS,
    EntitySpace,
    WorldSide,
    carried_mapping,
    is_whole,
    normal_of,
    side_numbers,
    whole_points,
)

# The compilers discard or distort a brush that is thinner than this, in map units.
MIN_THICKNESS = 0.1
_FLAG_NUMBERS = re.compile(r"(?:[ \t]+[-+.\d]+){3}$")


class SideEdit(NamedTuple):
    """A side of an edited brush. A field that is None stays as it is in the map."""

    side: int  # The map's side whose text this one starts from. Patches come after all the sides.
    texture: str | None = None
    mapping: Floats | None = None  # From position to UVs, before the brush's move.
    points: Floats | None = None  # (3, 3): three points on the side's new plane, before the move.


BrushSides = Sequence[SideEdit]


class BrushEdit(NamedTuple):
    """One copy of a brush or patch of the map, as the user has it in the scene."""

    primitive: int  # The brush's index. Patches are numbered after all the brushes.
    move: Floats = np.eye(4)
    # The brushes that it has become, or None if all its sides are as in the map.
    parts: Sequence[BrushSides] | None = None
    is_reshaped: bool = False  # False if `parts` only changes textures.
    control_points: Floats | None = None  # For a reshaped patch: (m, n, 5) x y z s t.
    shown: float = 1.0  # The fraction of the brush's imported area that this copy still has.

    def moved(self, move: Floats) -> "BrushEdit":
        """Return this edit, followed by another move."""
        return self._replace(move=move @ self.move)


class Primitives:
    """The brushes and patches of one map. All positions and planes are in the world."""

    def __init__(self, hulls: BrushHulls, game_map: GameMap, context: WritingContext) -> None:
        source = self.source = game_map.source
        self.hulls, self._transforms, self._context = hulls, game_map.transforms, context
        self.spans, self.owners = source.spans.primitives, source.primitive_entities
        self.brush_count, self.side_count = len(source.brushes.lines), len(source.sides.lines)
        self.of_side: Ints = np.r_[
            source.sides.brushes, np.arange(self.brush_count, len(self.owners))
        ]
        self._hull_faces = np.full(self.side_count, -1)
        self._hull_faces[hulls.sides] = np.arange(len(hulls.sides))
        self._planes, self._has_plane = planes_as_written(source.sides)

    @staticmethod
    def of_texts(texts: Sequence[str], context: WritingContext) -> "Primitives":
        """Parse brushes and patches that belong to no entity."""
        game_map = interpret_map(parse_map(encode_exactly("\n".join(texts))), context.game)
        solids = solve_brushes(game_map.source, game_map.transforms, Memo())
        return Primitives(find_hulls(game_map.source, solids), game_map, context)

    @cached_property
    def mappings(self) -> Floats:
        """Each side's (2, 4) matrix from position to UVs."""
        source, context = self.source, self._context
        sizes = np.array([context.size_of(name) for name in source.textures], float).reshape(-1, 2)
        found = find_projections(
            source.sides, self._planes.normals, sizes, context.game.axis_epsilon
        )[0]
        for entity in np.flatnonzero(self._transforms.is_rotated).tolist():
            sides = self.owners[source.sides.brushes] == entity
            found[sides] = found[sides] @ np.linalg.inv(self.space_of(entity).to_world)
        return found

    def space_of(self, entity: int) -> EntitySpace:
        return EntitySpace(self._transforms.origins[entity], self._transforms.rotations[entity])

    def old_text(self, primitive: int) -> str:
        return self.source.text[slice(*self.spans[primitive])]

    def sides_of(self, primitive: int) -> list[SideEdit]:
        """List a brush's sides that have a face, unedited. A patch counts as one side."""
        if primitive >= self.brush_count:
            return [SideEdit(primitive - self.brush_count + self.side_count)]
        faces = slice(*self.hulls.starts[primitive : primitive + 2])
        return [SideEdit(side) for side in self.hulls.sides[faces].tolist()]

    def texture_of(self, side: int) -> str:
        source, patch = self.source, side - self.side_count
        return source.textures[
            source.patches[patch].texture if patch >= 0 else source.sides.textures[side]
        ]

    def points_of(self, side: int) -> Floats:
        """Return three points on a side's plane: the file's, if it gives the plane by points."""
        space = self.space_of(self.owners[self.of_side[side]])
        if self.source.sides.formats[side] != FaceFormat.BRUSH_DEF3:
            return transformed(space.to_world, np.reshape(self.source.sides.planes[side], (3, 3)))
        normal = self._planes.normals[side]
        first, second = plane_axes(normal)
        centre = space.origin + normal * self._planes.distances[side]
        return transformed(space.to_world, centre + 1024 * np.array([first, 0 * first, second]))

    def area_of(self, side: int) -> float:
        return float(self.hulls.polygons.take(self._hull_faces[side : side + 1]).areas()[0])

    def plane_of(self, edit: SideEdit) -> Floats:
        """Return a side's normal and distance, as (4,)."""
        points = self.points_of(edit.side) if edit.points is None else edit.points
        return np.append(normal := normal_of(points), normal @ points[1])

    def cell_of(self, sides: BrushSides) -> ConvexCell | None:
        """Intersect a brush's planes. Returns None if they enclose no volume."""
        return next(iter(solve_cells([np.array([self.plane_of(each) for each in sides])])), None)

    def control_points(self, primitive: int) -> Floats:
        points = self.source.patches[primitive - self.brush_count].points.copy()
        points[..., :3] = transformed(
            self.space_of(self.owners[primitive]).to_world, points[..., :3]
        )
        return points

    def survive(self, primitives: Sequence[int], move: Floats) -> bool:
        """Whether a move leaves each of these brushes within the world, and no thinner than allowed."""
        if abs(np.linalg.det(move)) < 1e-12:
            return False
        brushes = np.array([each for each in primitives if each < self.brush_count], np.int64)
        corners = self.hulls.polygons.take(self.hulls.faces_of(brushes)[0]).corners
        if not (np.abs(transformed(move, corners)) < MAX_COORDINATE).all():
            return False
        # A brush's extent along a side's normal is divided by this length.
        inverse = np.linalg.inv(move[:3, :3])
        for brush in brushes.tolist() if np.linalg.norm(inverse, 2) > 1.001 else ():
            faces = np.arange(*self.hulls.starts[brush : brush + 2])
            normals = self.hulls.planes.normals[faces]
            extents = (
                np.ptp(self.hulls.polygons.take(faces).corners @ normals.T, axis=0)
                if len(faces)
                else np.ones(0)
            )
            after = extents / np.linalg.norm(normals @ inverse, axis=1)
            if (after < np.minimum(MIN_THICKNESS, 0.99 * extents)).any():
                return False
        return True

    def with_textures(self, edit: BrushEdit, other: BrushEdit) -> BrushEdit:
        """Add to an edit the textures and UVs that `other` gives to sides of the same brush."""
        changed = {
            s.side: s
            for part in other.parts or ()
            for s in part
            if s.texture or s.mapping is not None
        }
        parts = [
            [
                changed[side.side]._replace(points=side.points) if side.side in changed else side
                for side in part
            ]
            for part in edit.parts or [self.sides_of(edit.primitive)]
        ]
        return edit._replace(parts=parts)

    def texts(self, edit: BrushEdit, space: EntitySpace, name: str) -> list[str]:
        """Return the text of each brush or patch that an edit gives.

        `space` is that of the entity that gets them, and `name` is the object's, for the report.
        """
        old = self.space_of(self.owners[edit.primitive])
        is_moved = not is_identity(edit.move) or not all(map(np.array_equal, old, space))
        if edit.parts is None and edit.control_points is None and not is_moved:
            return [self.old_text(edit.primitive)]
        if edit.primitive >= self.brush_count:
            return [self._patch(edit, space)]
        parts = [()] if edit.parts is None else edit.parts
        return [self._brush(edit, sides, space, name, is_moved=is_moved) for sides in parts]

    def _brush(
        self, edit: BrushEdit, sides: BrushSides, space: EntitySpace, name: str, *, is_moved: bool
    ) -> str:
        """Splice sides into the old brush's text, so that its comments and layout stay."""
        source, start = self.source, self.spans[edit.primitive, 0]
        own = range(*np.searchsorted(source.sides.brushes, [edit.primitive, edit.primitive + 1]))
        in_place, extra = {} if edit.is_reshaped else {each: SideEdit(each) for each in own}, []
        for each in sorted(sides, key=lambda each: each.points is not None):
            if each.side in own and not (edit.is_reshaped and each.side in in_place):
                in_place[each.side] = each
            else:
                extra.append(each)
        # A side that comes from another brush, or is new, takes the line of a side that has gone.
        in_place |= {side: extra.pop() for side in own if side not in in_place and extra}

        def text_of(change: SideEdit) -> str:
            text = source.text[slice(*source.spans.sides[change.side])]
            is_changed = is_moved or any(each is not None for each in change[1:])
            if not (is_changed and self._has_plane[change.side]):
                return text
            return self._side(change, text, edit, space, name, is_moved=is_moved)

        splicer = Splicer(self.old_text(edit.primitive))
        spans = {side: (source.spans.sides[side] - start).tolist() for side in own}
        for side, span in spans.items():
            splicer.replace(span, text_of(in_place[side])) if side in in_place else splicer.remove(
                span
            )
        if extra:
            splicer.add_after(spans[own[-1]], "\n".join(map(text_of, extra)))
        return splicer.result()

    def _side(
        self,
        change: SideEdit,
        text: str,
        edit: BrushEdit,
        space: EntitySpace,
        name: str,
        *,
        is_moved: bool,
    ) -> str:
        sides, side, context = self.source.sides, change.side, self._context
        face_format, face = FaceFormat(sides.formats[side]), self._hull_faces[side : side + 1]
        points = corners = self.points_of(side) if change.points is None else change.points
        if change.points is None and face[0] >= 0:
            corners = self.hulls.polygons.take(face).corners
        normal = unit(normal_of(points) @ np.linalg.inv(edit.move[:3, :3]))
        points = transformed(edit.move, points)[:: 1 if np.linalg.det(edit.move) > 0 else -1]
        corners = transformed(edit.move, corners)
        if not is_whole(points) and not is_identity(edit.move):
            whole = whole_points(np.vstack([points, corners]), normal)
            points = points if whole is None else whole

        texture = change.texture or self.texture_of(side)
        mapping, keeps_numbers = self._mapping(change, texture)
        mapping = mapping @ np.linalg.inv(edit.move)
        count = sum(part.split().count("n") for part in SIDE_PARTS[face_format][1:])
        projection = np.nan_to_num(sides.projections[side, :count]).tolist()
        moved = WorldSide(corners, normal, texture, mapping, points)
        found, is_exact = side_numbers(moved, face_format, space, context, projection)
        if keeps_numbers and not is_moved:
            found = found._replace(projection=projection)
        elif face[0] >= 0 and not is_exact:
            context.note(name, INEXACT_UVS)
        text = with_side(text, face_format, found, is_renamed=bool(change.texture))
        return self._with_flags(text, side, change.texture) if change.texture else text

    def _mapping(self, change: SideEdit, texture: str) -> tuple[Floats, bool]:
        """Return a side's mapping before the move, and whether the file's numbers still give it."""
        mapping, context = self.mappings[change.side], self._context
        if change.mapping is not None or change.points is None:
            return mapping if change.mapping is None else change.mapping, False
        # A side on a new plane keeps its texel density, even if its new texture has another size.
        ratios = np.divide(context.size_of(self.texture_of(change.side)), context.size_of(texture))
        top = np.array([[0, 0, 0, 0], [0, 0, 0, 1]])
        face_format = FaceFormat(self.source.sides.formats[change.side])
        is_in_texels = face_format in (FaceFormat.STANDARD, FaceFormat.VALVE)
        mapping = (mapping - top) * ratios[:, np.newaxis] + top
        old = self.plane_of(SideEdit(change.side))
        carried = carried_mapping(
            mapping, old, change.points, face_format, context.game.axis_epsilon
        )
        is_parallel = normal_of(change.points) @ old[:3] > 1 - 1e-12 and (ratios == 1).all()
        is_primitive = face_format in (FaceFormat.BRUSH_DEF, FaceFormat.BRUSH_DEF3)
        keeps_numbers = carried is None and (is_in_texels or (is_primitive and is_parallel))
        return mapping if carried is None else carried, bool(keeps_numbers)

    def _with_flags(self, text: str, side: int, texture: str) -> str:
        """Give a retextured Quake 2 side the flags of its new .wal, and keep the mapper's own."""
        sides, find = self.source.sides, self._context.find_texture
        if not (self._context.game.contents.flags and sides.extras[side] == 3):
            return text
        before, after = (
            find(each).wal_flags or (0, 0, 0) for each in (self.texture_of(side), texture)
        )
        contents, flags, value = sides.flags[side].tolist()
        # The solid bit is what a side has when its texture names no other contents.
        contents = contents & ~before[0] & ~(after[0] > 0) | after[0]
        new = contents, flags & ~before[1] | after[1], after[2] if value == before[2] else value
        return text if before == after else _FLAG_NUMBERS.sub(f" {numbers(new)}", text)

    def _patch(self, edit: BrushEdit, space: EntitySpace) -> str:
        old = self.source.patches[edit.primitive - self.brush_count].points
        points = (
            self.control_points(edit.primitive)
            if edit.control_points is None
            else edit.control_points
        )
        points = points.copy()
        points[..., :3] = transformed(
            np.linalg.inv(space.to_world) @ edit.move, points[..., :3]
        ).round(6)
        points = np.where(np.abs(points - old) > 1e-6, points, old)
        points = points[:: 1 if np.linalg.det(edit.move) > 0 else -1]
        texture = edit.parts[0][0].texture if edit.parts else None
        return with_patch(self.old_text(edit.primitive), points.reshape(-1, 5).tolist(), texture)

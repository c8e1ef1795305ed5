"""Rewrites the text of a map's primitives (its brushes and patches) after the user's edits."""

import re
from collections.abc import Sequence
from functools import cached_property
from itertools import chain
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
# The contents, flags and value at the end of a Quake 2 side.
_FLAG_NUMBERS = re.compile(r"(?:[ \t]+[-+.\d]+){3}$")


class SideEdit(NamedTuple):
    """A side of an edited brush. A field that is None stays as it is in the map."""

    side: int  # The index of the map's side whose text is edited. Patches follow all the sides.
    texture: str | None = None
    mapping: Floats | None = None  # From position to UVs, before the brush's move.
    points: Floats | None = None  # (3, 3): three points on the side's new plane, before the move.


BrushSides = Sequence[SideEdit]


class BrushEdit(NamedTuple):
    """One copy of a brush or patch of the map, as the user has it in the scene."""

    primitive: int  # The brush's index. Patches are numbered after all the brushes.
    move: Floats = np.eye(4)
    # The brushes that replace this brush, or None if all its sides are as in the map.
    parts: Sequence[BrushSides] | None = None
    is_reshaped: bool = False  # False if `parts` only changes textures.
    control_points: Floats | None = None  # For a reshaped patch: (m, n, 5) x y z s t.
    shown: float = 1.0  # The fraction of the brush's imported area that this copy still has.


class Primitives:
    """The brushes and patches of one map. All positions and planes are in the world."""

    def __init__(self, hulls: BrushHulls, game_map: GameMap, context: WritingContext) -> None:
        source = self.source = game_map.source
        self.hulls, self._transforms, self._context = hulls, game_map.transforms, context
        self.spans, self.owners = source.spans.primitives, source.primitive_entities
        self.brush_count, self.side_count = len(source.brushes.lines), len(source.sides.lines)
        # For each side, its primitive. Each patch counts as one side, after the brushes' sides.
        patches = np.arange(self.brush_count, len(self.owners))
        self.of_side: Ints = np.r_[source.sides.brushes, patches]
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
        normals = self._planes.normals
        found = find_projections(source.sides, normals, sizes, context.game.axis_epsilon)[0]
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
        index: int = source.patches[patch].texture if patch >= 0 else source.sides.textures[side]
        return source.textures[index]

    def points_of(self, side: int) -> Floats:
        """Return three points on a side's plane. They are the file's own, except for brushDef3."""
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
        normal = normal_of(points)
        return np.append(normal, normal @ points[1])

    def planes_of(self, sides: BrushSides) -> Floats:
        return np.array([self.plane_of(each) for each in sides])

    def cell_of(self, sides: BrushSides) -> ConvexCell | None:
        """Intersect a brush's planes. Returns None if they enclose no volume."""
        return next(iter(solve_cells([self.planes_of(sides)])), None)

    def control_points(self, primitive: int) -> Floats:
        points = self.source.patches[primitive - self.brush_count].points.copy()
        to_world = self.space_of(self.owners[primitive]).to_world
        points[..., :3] = transformed(to_world, points[..., :3])
        return points

    def survive(self, primitives: Sequence[int], move: Floats) -> bool:
        """Whether these brushes are still inside the world, and thick enough, after `move`."""
        if abs(np.linalg.det(move)) < 1e-12:
            return False
        brushes = np.array([each for each in primitives if each < self.brush_count], np.int64)
        corners = self.hulls.polygons.take(self.hulls.faces_of(brushes)[0]).corners
        if not (np.abs(transformed(move, corners)) < MAX_COORDINATE).all():
            return False
        inverse = np.linalg.inv(move[:3, :3])
        if np.linalg.norm(inverse, 2) <= 1.001:  # The move shrinks nothing.
            return True
        for brush in brushes.tolist():
            faces = np.arange(*self.hulls.starts[brush : brush + 2])
            if not len(faces):
                continue
            normals = self.hulls.planes.normals[faces]
            extents = np.ptp(self.hulls.polygons.take(faces).corners @ normals.T, axis=0)
            after = extents / np.linalg.norm(normals @ inverse, axis=1)
            if (after < np.minimum(MIN_THICKNESS, 0.99 * extents)).any():
                return False
        return True

    def with_textures(self, edit: BrushEdit, other: BrushEdit) -> BrushEdit:
        """Add to an edit the textures and UVs that `other` gives to sides of the same brush."""
        others = chain.from_iterable(other.parts or ())
        changed = {each.side: each for each in others if each.texture or each.mapping is not None}
        parts = [
            [changed.get(each.side, each)._replace(points=each.points) for each in part]
            for part in edit.parts or [self.sides_of(edit.primitive)]
        ]
        return edit._replace(parts=parts)

    def texts(self, edit: BrushEdit, space: EntitySpace, name: str) -> list[str]:
        """Return the text of each brush or patch that results from an edit.

        `space` belongs to the entity that receives them. `name` names the object in the report.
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
        in_place, extra = _assign_lines(sides, own, is_reshaped=edit.is_reshaped)

        def text_of(change: SideEdit) -> str:
            text = source.text[slice(*source.spans.sides[change.side])]
            is_changed = is_moved or any(each is not None for each in change[1:])
            if not (is_changed and self._has_plane[change.side]):
                return text
            return self._side(change, text, edit, space, name, is_moved=is_moved)

        splicer = Splicer(self.old_text(edit.primitive))
        spans = {side: (source.spans.sides[side] - start).tolist() for side in own}
        for side, span in spans.items():
            if side in in_place:
                splicer.replace(span, text_of(in_place[side]))
            else:
                splicer.remove(span)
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
        """Rewrite the `text` of one side with its new plane, texture and projection."""
        sides, side, context = self.source.sides, change.side, self._context
        face_format = FaceFormat(sides.formats[side])
        has_face = self._hull_faces[side] >= 0
        points = corners = self.points_of(side) if change.points is None else change.points
        if change.points is None and has_face:
            corners = self.hulls.polygons.take(self._hull_faces[side : side + 1]).corners
        normal = unit(normal_of(points) @ np.linalg.inv(edit.move[:3, :3]))
        points = _rewound(transformed(edit.move, points), edit.move)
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
        elif has_face and not is_exact:
            context.note(name, INEXACT_UVS)
        text = with_side(text, face_format, found, is_renamed=bool(change.texture))
        return self._with_flags(text, side, change.texture) if change.texture else text

    def _mapping(self, change: SideEdit, texture: str) -> tuple[Floats, bool]:
        """Return a side's (2, 4) matrix from position to UVs, before the brush's move.

        Also returns whether the side is on a new plane where its old projection numbers still fit.
        """
        if change.mapping is not None:
            return change.mapping, False
        mapping, context = self.mappings[change.side], self._context
        if change.points is None:
            return mapping, False
        # A side on a new plane keeps its texel density, even if its new texture has another size.
        ratios = np.divide(context.size_of(self.texture_of(change.side)), context.size_of(texture))
        top_left = np.array([[0, 0, 0, 0], [0, 0, 0, 1]])
        mapping = (mapping - top_left) * ratios[:, np.newaxis] + top_left

        face_format = FaceFormat(self.source.sides.formats[change.side])
        old, epsilon = self.plane_of(SideEdit(change.side)), context.game.axis_epsilon
        carried = carried_mapping(mapping, old, change.points, face_format, epsilon)
        if carried is not None:
            return carried, False
        if face_format in (FaceFormat.BRUSH_DEF, FaceFormat.BRUSH_DEF3):
            # The numbers of brush primitives depend on the normal and on the texture's size.
            is_parallel = normal_of(change.points) @ old[:3] > 1 - 1e-12
            return mapping, bool(is_parallel and (ratios == 1).all())
        return mapping, face_format in (FaceFormat.STANDARD, FaceFormat.VALVE)

    def _with_flags(self, text: str, side: int, texture: str) -> str:
        """Give a retextured Quake 2 side its new .wal's flags, keeping any that the mapper set."""
        sides, find = self.source.sides, self._context.find_texture
        if not (self._context.game.contents.flags and sides.extras[side] == 3):
            return text
        before = find(self.texture_of(side)).wal_flags or (0, 0, 0)
        after = find(texture).wal_flags or (0, 0, 0)
        if before == after:
            return text
        contents, flags, value = sides.flags[side].tolist()
        if after[0] > 0:
            contents &= ~1  # CONTENTS_SOLID is only the default for a texture with no contents.
        contents = contents & ~before[0] | after[0]
        flags = flags & ~before[1] | after[1]
        value = after[2] if value == before[2] else value
        return _FLAG_NUMBERS.sub(f" {numbers((contents, flags, value))}", text)

    def _patch(self, edit: BrushEdit, space: EntitySpace) -> str:
        old = self.source.patches[edit.primitive - self.brush_count].points
        if edit.control_points is None:
            points = self.control_points(edit.primitive)
        else:
            points = edit.control_points.copy()
        to_file = np.linalg.inv(space.to_world) @ edit.move
        points[..., :3] = transformed(to_file, points[..., :3]).round(6)
        # A number that differs only by that rounding keeps its old value.
        points = _rewound(np.where(np.abs(points - old) > 1e-6, points, old), edit.move)
        texture = edit.parts[0][0].texture if edit.parts else None
        return with_patch(self.old_text(edit.primitive), points.reshape(-1, 5).tolist(), texture)


def _rewound(points: Floats, move: Floats) -> Floats:
    """Reverse a side's points or a patch's rows if `move` mirrors, so that it still faces out."""
    return points if np.linalg.det(move) > 0 else points[::-1]


def _assign_lines(
    sides: BrushSides, own: range, *, is_reshaped: bool
) -> tuple[dict[int, SideEdit], list[SideEdit]]:
    """Choose which of `sides` is written in place of each of the old brush's `own` sides.

    Also returns the sides that are left over, and need new lines.
    """
    in_place = {} if is_reshaped else {side: SideEdit(side) for side in own}
    extra = []
    for each in sorted(sides, key=lambda each: each.points is not None):
        if each.side in own and not (is_reshaped and each.side in in_place):
            in_place[each.side] = each
        else:
            extra.append(each)
    # A side that comes from another brush, or is new, takes the line of a side that has gone.
    for side in own:
        if extra and side not in in_place:
            in_place[side] = extra.pop()
    return in_place, extra

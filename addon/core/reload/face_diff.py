"""Finds what has become of the map's brushes in a mesh that the user has edited.

Users join, separate, duplicate and transform meshes, so brushes are followed by their faces. Each
face has the id of its brush side, and Blender keeps that through all these operations. The faces
are sorted into pieces. A piece is one copy of some brushes, with the transform that put it there.
A brush that is in two pieces was copied, and one that is in no piece of any mesh was deleted.
"""

from dataclasses import replace
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from ..arrays import Bools, Floats, Ints, lengths, marked, order_by, owners_of, ranges, run_heads
from ..formats.map.formatter import shortest
from ..geometry.polygons import Polygons
from ..geometry.rotations import is_rigid, transform, transformed
from ..geometry.surfaces import (
    Surface,
    closed_shell,
    fan_triangles,
    part_labels,
    signed_volume,
    weld,
    winding_numbers,
)

# Used in place of a side index: for a face that the user made, and one whose side has left the map.
NEW_FACE, LOST_FACE = -1, -2
# An object counts as transformed whole only if less than this fraction of its corners is unmoved.
_MAX_IN_PLACE = 0.25
# How many random samples of faces are tried, to find the transform of a mesh that is also edited.
_SAMPLES = 24
# A transform fitted to a sample of three faces is rough, so it may miss by this many tolerances.
_SAMPLE_SLACK = 50
# Two moves rotate and scale alike if their 3x3 matrices differ by less than this.
_SAME_AXES = 1e-3


class ImportedFaces(NamedTuple):
    """The faces that the import made, in map units. Each face's `source` is its side's index."""

    surface: Surface
    uvs: Floats
    objects: Ints  # The record number of the object that each face was made for.
    brush_of_side: Ints  # For each side in the map, its brush. Patches come last in both lists.
    patches_from: int  # The number of brush sides, and so the side index of the first patch.


class PieceKind(Enum):
    BRUSHES = auto()  # Faces of the map's brushes. Some of them may have been edited.
    SOLID = auto()  # A closed mesh that was made from a brush, and shows its whole new shape.
    NEW = auto()  # Faces that come from no brush.
    STRAY = auto()  # Open faces that come from brushes, but no longer fit them.


class Piece(NamedTuple):
    kind: PieceKind
    faces: Ints
    move: Floats  # (4, 4) from the brushes' place in the map to the piece's place.


class FaceChanges(NamedTuple):
    pieces: list[Piece]
    # For each imported object, by record number: the transform that its faces have as a whole, as
    # after Apply Transform or Join.
    moves: dict[int, Floats]
    # A twin is the imported face or corner that has the same side and, after the piece's move, the
    # same position. These arrays have the index of each face's and each corner's twin, or -1.
    face_twins: Ints
    corner_twins: Ints


def diff_faces(
    imported: ImportedFaces, mesh: Surface, own: int, tolerance: float, *, allows_scale: bool = True
) -> FaceChanges:
    """Compare a mesh with the imported faces that its ids refer to.

    `own` is the record number of the mesh's object, or -1 for a duplicate or another new object.
    Points within `tolerance` are equal.
    """
    return _FaceDiff(imported, mesh, own, tolerance).run(allows_scale=allows_scale)


def find_twins(imported: Surface, mesh: Surface, tolerance: float) -> tuple[Ints, Ints]:
    """For each face and each corner of `mesh`, find the equal one in `imported`, or -1."""
    points = [each.polygons().corners for each in (imported, mesh)]
    faces = owners_of(mesh.sizes)
    if _has_same_layout(imported, mesh):
        is_same = (np.abs(points[0] - points[1]) <= tolerance).all(axis=1)
        face_twins = np.where(marked(faces[~is_same], len(mesh)), -1, np.arange(len(mesh)))
        return face_twins, np.where(is_same, np.arange(len(faces)), -1)
    if not (len(imported) and len(mesh)):
        return np.full(len(mesh), -1), np.full(len(faces), -1)
    sides = np.concatenate([each.sources.repeat(each.sizes) for each in (imported, mesh)])
    labels, firsts = weld(np.concatenate(points), sides - LOST_FACE, tolerance)
    before, after = np.split(labels, [len(points[0])])
    # Hash each face as a sum of random numbers, which ignores the order of its corners.
    codes = np.random.default_rng(0).integers(2**64, size=len(firsts), dtype=np.uint64)
    known = np.add.reduceat(codes[before], imported.starts[:-1])
    wanted = np.add.reduceat(codes[after], mesh.starts[:-1])
    order = np.argsort(known)
    found = order[np.searchsorted(known[order], wanted).clip(max=len(known) - 1)]
    corner_twins = np.where(firsts[after] < len(before), firsts[after], -1)
    return np.where(known[found] == wanted, found, -1), corner_twins


def _has_same_layout(first: Surface, second: Surface) -> bool:
    return (
        np.array_equal(first.sources, second.sources)
        and np.array_equal(first.starts, second.starts)
        and np.array_equal(first.corners, second.corners)
    )


class _OpenPiece(NamedTuple):
    """A piece of kind `BRUSHES` while its faces are being collected."""

    move: Floats
    faces: list[Ints]
    twins: set[int]

    def finished(self) -> Piece:
        return Piece(PieceKind.BRUSHES, np.sort(np.hstack(self.faces)), self.move)


class _FaceDiff:
    def __init__(self, imported: ImportedFaces, mesh: Surface, own: int, tolerance: float) -> None:
        self._imported, self._mesh, self._own, self._tolerance = imported, mesh, own, tolerance
        self._face_twins, self._corner_twins = find_twins(imported.surface, mesh, tolerance)
        # The negative indices `NEW_FACE` and `LOST_FACE` read the two extra entries at the end.
        object_of_side = np.full(len(imported.brush_of_side) + 2, -1)
        object_of_side[imported.surface.sources] = imported.objects
        self._objects = object_of_side[mesh.sources]
        self._parts = part_labels(mesh)
        self._copies: list[_OpenPiece] = []
        self._others: list[Piece] = []

    def run(self, *, allows_scale: bool) -> FaceChanges:
        parts, moves = self._parts, {}
        # Each loose part belongs to the object that any of its faces came from.
        part_objects = np.full(parts.max(initial=0) + 1, -1)
        np.maximum.at(part_objects, parts, self._objects)
        for number in np.unique(self._objects[self._objects >= 0]).tolist():
            moves[number] = self._whole_move(number, allows_scale=allows_scale)
            if (moves[number] != np.eye(4)).any():
                self._match(np.flatnonzero(part_objects[parts] == number), moves[number])

        is_plain = self._plain_faces()
        for number, move in moves.items():
            self._add(np.flatnonzero(is_plain & (part_objects[parts] == number)), move)
        if not is_plain.all():
            is_anchored, anchor_counts = self._anchors(len(part_objects))
            for faces in _grouped(np.flatnonzero(~is_plain), parts):
                part = parts[faces[0]]
                number = int(part_objects[part])
                is_copy = bool((anchor_counts[self._sides_of(faces)] > is_anchored[part]).all())
                move = moves.get(number, moves.get(self._own, np.eye(4)))
                self._sort_part(faces, move, is_extra=is_copy, is_foreign=number != self._own)

        pieces = [each.finished() for each in self._copies] + self._others
        return FaceChanges(pieces, moves, self._face_twins, self._corner_twins)

    def _anchors(self, part_count: int) -> tuple[Bools, Ints]:
        """Find the *anchored* loose parts, which still have a corner in its imported place.

        Returns their mask, and for each side the number of anchored parts that show it.
        """
        parts, mesh = self._parts, self._mesh
        is_anchored = marked(parts.repeat(mesh.sizes)[self._corner_twins >= 0], part_count)
        faces = np.flatnonzero(is_anchored[parts] & (self._objects >= 0))
        sides = np.unique(mesh.sources[faces] * part_count + parts[faces]) // part_count
        return is_anchored, np.bincount(sides, minlength=len(self._imported.brush_of_side))

    def _plain_faces(self) -> Bools:
        """Mark the faces of the loose parts that are neither edited nor copies of earlier parts."""
        parts, twins = self._parts, self._face_twins
        first_parts = np.full(len(self._imported.surface) + 1, len(parts))
        np.minimum.at(first_parts, twins, parts)
        is_odd = (twins < 0) | (first_parts[twins] != parts)
        return ~marked(parts[is_odd], parts.max(initial=0) + 1)[parts]

    def _whole_move(self, number: int, *, allows_scale: bool) -> Floats:
        """Find the transform that most of the faces from one imported object have been given."""
        faces = np.flatnonzero(self._objects == number)
        if self._fraction_in_place(faces) >= _MAX_IN_PLACE:
            return np.eye(4)
        move = self._fit(faces, allows_edits=bool((self._face_twins[faces] < 0).all()))
        if move is None or not (allows_scale or is_rigid(move)):
            return np.eye(4)
        return move if number != self._own or self._surrounds(faces) else np.eye(4)

    def _sort_part(self, faces: Ints, move: Floats, *, is_extra: bool, is_foreign: bool) -> None:
        """Put an edited or copied loose part into a piece.

        `is_extra` is True if other loose parts show the same sides. `is_foreign` is True if the
        faces come from another object.
        """
        if (self._face_twins[faces] >= 0).all():
            self._add(faces, move)
            return
        if (is_extra or is_foreign or self._surrounds(faces)) and self._add_if_moved(faces):
            return
        sides, is_anchored = self._sides_of(faces), self._fraction_in_place(faces) > 0
        brushes = np.unique(self._imported.brush_of_side[sides])
        shell = closed_shell(self._mesh.take(faces))
        outer = faces if shell is None else faces[shell]
        triangles = fan_triangles(self._mesh.take(outer).polygons())
        is_inverted = shell is not None and signed_volume(triangles) < 0
        if not len(sides):
            if is_inverted and self._is_cavity(triangles, move):
                self._add(faces, move)
            elif shell is not None or (self._mesh.sources[faces] == NEW_FACE).all():
                self._others.append(Piece(PieceKind.NEW, outer, np.eye(4)))
            else:
                self._others.append(Piece(PieceKind.STRAY, faces, move))
            return
        if len(brushes) == 1:
            is_solid = not (is_inverted and is_extra)
        else:
            is_complete = is_extra or self._has_all(sides, brushes)
            is_solid = is_complete and not (is_anchored or is_inverted)
        if shell is not None and is_solid:
            self._others.append(Piece(PieceKind.SOLID, outer, move))
        elif is_anchored or shell is not None or not (is_extra or is_foreign):
            self._add(self._without_moved_brushes(faces) if len(brushes) > 1 else faces, move)
        else:
            self._others.append(Piece(PieceKind.STRAY, faces, move))

    def _without_moved_brushes(self, faces: Ints) -> Ints:
        """Put brushes that were moved whole into pieces of their own, and return the other faces.

        This finds a moved brush that is still welded to others, such as a pillar on a floor.
        """
        sides = self._mesh.sources
        brushes = np.where(sides < 0, -1, self._imported.brush_of_side[sides.clip(min=0)])
        anchored = brushes.repeat(self._mesh.sizes)[self._corner_twins >= 0]
        loose = faces[~np.isin(brushes[faces], np.append(anchored, -1))]
        groups = _grouped(loose, brushes)
        moved = [each for each in groups if self._surrounds(each) and self._add_if_moved(each)]
        return np.setdiff1d(faces, np.hstack([faces[:0], *moved]))

    def _add_if_moved(self, faces: Ints) -> bool:
        """If the faces were only moved, turned or mirrored, add them to a piece and return True."""
        if self._fraction_in_place(faces) > 2 * _MAX_IN_PLACE or (self._objects[faces] < 0).any():
            return False
        move = self._fit(faces, allows_edits=False)
        if move is None or not is_rigid(move) or not self._match(faces, move, only_if_whole=True):
            return False
        self._add(faces, move)
        return True

    def _add(self, faces: Ints, move: Floats) -> None:
        """Add faces to a piece with the same move that lacks them so far, or else start a piece."""
        if not len(faces):
            return
        twins = set(self._face_twins[faces].tolist()) - {-1}
        corners = self._mesh.take(faces).polygons().corners
        box = transformed(np.linalg.inv(move), np.array([corners.min(axis=0), corners.max(axis=0)]))
        gaps = np.reshape([each.move - move for each in self._copies], (-1, 4, 4))
        misses = np.abs(gaps @ np.c_[box, [1, 1]].T).max(axis=(1, 2))
        has_same_axes = np.abs(gaps[:, :, :3]).max(axis=(1, 2)) < _SAME_AXES
        for index in np.flatnonzero(has_same_axes & (misses <= 2 * self._tolerance)):
            copy = self._copies[index]
            if copy.twins.isdisjoint(twins):
                copy.faces.append(faces)
                copy.twins.update(twins)
                return
        self._copies.append(_OpenPiece(move, [faces], twins))

    def _match(self, faces: Ints, move: Floats, *, only_if_whole: bool = False) -> bool:
        """Compare the faces with the imported ones after undoing `move`, and store their twins.

        With `only_if_whole`, store nothing and return False unless every face has a twin.
        """
        imported, rows = self._imported.surface, self._imported_rows(faces)
        own = self._mesh.take(faces).without_loose_vertices()
        own = replace(own, vertices=transformed(np.linalg.inv(move), own.vertices))
        # Undoing a move that shrank the faces magnifies their rounding errors.
        magnification = max(float(np.linalg.norm(np.linalg.inv(move[:3, :3]), 2)), 1)
        tolerance = 2 * self._tolerance * magnification
        face_twins, corner_twins = find_twins(imported.take(rows), own, tolerance)
        if only_if_whole and (face_twins < 0).any():
            return False
        self._face_twins[faces] = np.append(rows, -1)[face_twins]
        corners = np.append(imported.corners_of(rows), -1)
        self._corner_twins[self._mesh.corners_of(faces)] = corners[corner_twins]
        return True

    def _fit(self, faces: Ints, *, allows_edits: bool) -> Floats | None:
        """Find the affine transform from the imported faces to these faces, or return None.

        With `allows_edits`, the transform only has to fit most of the faces, as in RANSAC.
        """
        imported = self._imported.surface.take(self._imported_rows(faces))
        before, after = _paired(imported, self._mesh.take(faces))
        if 2 * len(before) <= len(faces):
            return None
        samples = [np.arange(len(before))]
        if allows_edits and len(before) > 4:
            samples += list(np.random.default_rng(0).integers(len(before), size=(_SAMPLES, 3)))
        # Blender reverses a face's corners when it mirrors a mesh.
        for ends in (after, _reversed(after)):
            for sample in samples:
                move = _least_squares(before.take(sample), ends.take(sample))
                gaps = lengths(transformed(move, before.corners) - ends.corners)
                limit = self._tolerance * (2 if sample is samples[0] else _SAMPLE_SLACK)
                fitting = np.flatnonzero(np.maximum.reduceat(gaps, ends.starts[:-1]) <= limit)
                if len(fitting) == len(before) or (allows_edits and 2 * len(fitting) > len(before)):
                    starts = before.take(fitting)
                    move = _least_squares(starts, ends.take(fitting))
                    is_flattened = abs(np.linalg.det(move)) < 1e-9
                    return None if is_flattened else _tidied(move, starts.corners, self._tolerance)
        return None

    def _sides_of(self, faces: Ints) -> Ints:
        return np.unique(self._mesh.sources[faces[self._objects[faces] >= 0]])

    def _imported_rows(self, faces: Ints) -> Ints:
        """List the imported faces of all the sides that these faces are on."""
        return np.flatnonzero(np.isin(self._imported.surface.sources, self._sides_of(faces)))

    def _has_all(self, sides: Ints, brushes: Ints) -> bool:
        """Whether `sides` includes every side of these brushes that has an imported face."""
        shown = self._imported.surface.sources
        wanted = shown[np.isin(self._imported.brush_of_side[shown], brushes)]
        return bool(np.isin(wanted, sides).all())

    def _fraction_in_place(self, faces: Ints) -> float:
        return float((self._corner_twins[self._mesh.corners_of(faces)] >= 0).mean())

    def _surrounds(self, faces: Ints) -> bool:
        """Whether the faces could be a whole brush or patch, rather than a few sides of a brush.

        A whole brush has normals in opposing directions. A floor that was raised does not.
        """
        if (self._mesh.sources[faces] >= self._imported.patches_from).any():
            return True
        normals = self._mesh.take(faces).polygons().planes().normals
        return bool((normals @ normals[:: len(normals) // 64 + 1].T).min() < -0.1)

    def _is_cavity(self, triangles: Floats, move: Floats) -> bool:
        """Whether a closed part lies inside the imported faces, as a Boolean's hollow does."""
        centre = transformed(np.linalg.inv(move), triangles.mean(axis=(0, 1))[np.newaxis])
        imported = fan_triangles(self._imported.surface.polygons())
        return bool(len(imported) and winding_numbers(imported, centre)[0] > 0.5)


def _grouped(faces: Ints, labels: Ints) -> list[Ints]:
    """Split `faces` into groups that have the same value in `labels`."""
    faces = faces[order_by(labels[faces])]
    return np.split(faces, np.flatnonzero(run_heads(labels[faces]))[1:]) if len(faces) else []


def _paired(before: Surface, after: Surface) -> tuple[Polygons, Polygons]:
    """Pair the faces of each side in order, where the number of faces and corners is unchanged."""
    count = max(before.sources.max(initial=0), after.sources.max(initial=0)) + 1
    counts = [np.bincount(each.sources, minlength=count) for each in (before, after)]
    orders = [order_by(each.sources) for each in (before, after)]
    olds, news = (
        order[(counts[0] == counts[1])[each.sources[order]]]
        for each, order in zip((before, after), orders, strict=True)
    )
    is_alike = before.sizes[olds] == after.sizes[news]
    return before.take(olds[is_alike]).polygons(), after.take(news[is_alike]).polygons()


def _reversed(polygons: Polygons) -> Polygons:
    """Reverse each polygon as Blender does, keeping its first corner first."""
    firsts = polygons.starts[:-1].repeat(polygons.sizes)
    sizes = polygons.sizes.repeat(polygons.sizes)
    steps = ranges(np.zeros(len(polygons), np.int64), polygons.sizes)
    return Polygons(polygons.corners[firsts + (-steps) % sizes], polygons.starts)


def _least_squares(before: Polygons, after: Polygons) -> Floats:
    """Fit a (4, 4) affine transform from the corners of `before` to those of `after`."""
    centre, middle = before.corners.mean(axis=0), after.corners.mean(axis=0)
    starts, ends = before.corners - centre, after.corners - middle
    if np.linalg.matrix_rank(starts, 1e-3 * np.abs(starts).max()) < 3:
        # Coplanar points leave the transform undetermined, so also match the largest face's normal.
        face, length = before.areas().argmax(), np.abs(starts).max()
        starts = np.vstack([starts, length * before.planes().normals[face]])
        ends = np.vstack([ends, length * after.planes().normals[face]])
    linear = np.linalg.lstsq(starts, ends, rcond=None)[0].T
    return transform(linear, middle - linear @ centre)


def _tidied(move: Floats, points: Floats, tolerance: float) -> Floats:
    """Round a transform's numbers, without moving any of `points` by more than `tolerance`."""
    centre = points.mean(axis=0)
    slack = tolerance / 3 / max(float(np.abs(points - centre).max()), 1)
    # Round only to short decimals. Rounding a sine or a cosine would distort the brushes.
    rough = move[:3, :3].round(2)
    linear = np.where(np.abs(rough - move[:3, :3]) <= slack, rough, move[:3, :3]) + 0.0
    shift = transformed(move, centre) - linear @ centre
    return transform(linear, np.array([shortest(each, tolerance) for each in shift]))

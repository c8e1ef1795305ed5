"""Recognises a map's brushes and patches after an edit, whatever their index and their entity.

Each brush or patch is a row of a table. A row has the bounding box in map units; checksums of the
face normals, of the textures, and of the entity's class and name; and a brush's area and the mean
of its corners. A brush without a valid shape has an infinite box.
"""

import zlib
from collections import defaultdict
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import numpy as np

from ..arrays import (
    Bools,
    Floats,
    Ints,
    are_within,
    cross,
    dot,
    marked,
    owners_of,
    pack_pairs,
    starts_of,
    unit,
)
from ..arrays import successors as following_items
from ..formats.map.records import Entity
from ..geometry.boxes import BoxIndex
from ..geometry.corners import MAX_COORDINATE
from ..geometry.polygons import Planes, Polygons, merge_bounds
from ..level.level import Level
from ..level.source import SourceBrushes
from .baseline import box_of
from .object_matcher import Placed, nearest_pairs, pair_by_moves

# Editors round a rotated brush's corners by up to about this many map units.
_ROUNDING = 1.0
# Two pairs of sides meet at the same angle if their normals' cosines differ by less than this.
_SAME_COSINE = 0.02
# A face is parallel to a side if the cosine of their normals is above this: within 2.5 degrees.
_PARALLEL = 0.999
# `find_rotation` tries every pair of sides, so it skips brushes with more sides than this.
_MAX_SIDES = 64
# Column indices in the table of `level_primitives`. `WIDTH` is the number of columns.
_BOX, _NORMALS, _TEXTURES, _OWNER, _AREA, MIDDLE, WIDTH = slice(0, 6), 6, 7, 8, 9, slice(10, 13), 13
# Two bounds of boxes are equal within this many map units.
_SAME_BOUND = 0.05
# A face lies on a side if its centre is within this many map units of the side's plane.
_ON_SIDE = 0.1
# An old face belongs to a new side only if their normals are within 60 degrees.
_MIN_COSINE = 0.5
# A rotated brush keeps its area, within this fraction.
_SAME_AREA = 1e-3
# A new brush is taken for an old brush reshaped in place if `_KEPT_BOUNDS` of the six bounds of
# their boxes are equal. If their textures are the same, one bound fewer is enough, and so is an
# overlap of `_KEPT_VOLUME` of the box around both.
_KEPT_BOUNDS, _KEPT_VOLUME = 4, 0.25


def find_rotation(triangles: Floats, normals: Floats, planes: Planes) -> Floats | None:
    """Find the smallest (3, 3) rotation that lays the triangles on the planes, or return None.

    Triangles and planes are relative to the brush's centre. `normals` has a row for each triangle.
    """
    other = np.abs(normals @ normals[0]).argmin()
    cosine = float(normals[0] @ normals[other])
    if abs(cosine) > 1 - _SAME_COSINE or len(planes) > _MAX_SIDES:
        return None
    firsts, seconds = np.nonzero(np.abs(planes.normals @ planes.normals.T - cosine) < _SAME_COSINE)
    frames = _frames(planes.normals[firsts], planes.normals[seconds])
    rotations = frames @ _frames(normals[0], normals[other]).T
    for rotation in sorted(rotations, key=lambda each: -round(np.trace(each), 3)):
        distances = triangles @ rotation.T @ planes.normals.T - planes.distances
        is_on_a_plane = (np.abs(distances).max(axis=1) < _ROUNDING).any(axis=1)
        if is_on_a_plane.all() and distances.max() < _ROUNDING:
            return np.asarray(rotation)
    return None


def _frames(firsts: Floats, seconds: Floats) -> Floats:
    """Build an orthonormal frame from each pair of directions, with the first as its X axis."""
    across = unit(cross(firsts, seconds))
    return np.stack([firsts, across, cross(firsts, across)], axis=-1)


class Successors(NamedTuple):
    """The tables of brushes and patches before and after an edit, and the links between them."""

    before: Floats
    after: Floats
    links: Ints  # For each row of `after`, the row of `before` that it comes from, or -1.


def level_primitives(level: Level) -> Floats:
    """Build the table that identifies a level's brushes and patches: a row each, brushes first.

    A compiled level has one row of zeros, which stands for all its faces.
    """
    if (brushes := level.source.brushes) is None:
        return np.zeros((1, WIDTH))
    hulls, entities, count = brushes.hulls, brushes.entities, brushes.count
    textures = np.array([_checksum(name) for name in brushes.textures])
    table = np.zeros((len(entities), WIDTH))
    table[:count, _BOX] = np.hstack([hulls.lows, hulls.highs])
    codes = _direction_codes(hulls.planes.normals)
    table[:count, _NORMALS] = np.bincount(hulls.brushes, codes, count)
    side_textures = textures[brushes.side_textures[hulls.sides]]
    table[:count, _TEXTURES] = np.bincount(hulls.brushes, side_textures, count)
    table[:count, _AREA] = np.bincount(hulls.brushes, hulls.polygons.areas(), count)
    corner_brushes = np.repeat(hulls.brushes, hulls.polygons.sizes)
    sums = [np.bincount(corner_brushes, column, count) for column in hulls.polygons.corners.T]
    table[:count, MIDDLE] = (sums / np.maximum(np.bincount(corner_brushes, minlength=count), 1)).T
    for row, patch in enumerate(brushes.patches, count):
        points = patch.points[..., :3].reshape(-1, 3)
        table[row, :_OWNER] = *box_of(points), -len(points), textures[patch.texture]
    owners = {index: _owner_code(level.source.entities[index]) for index in set(entities.tolist())}
    table[:, _OWNER] = [owners[index] for index in entities.tolist()]
    return table


def visible_primitives(polygons: Polygons, primitives: Ints, entity: Entity) -> Floats:
    """Estimate `level_primitives` from a mesh's faces, for a mesh imported without that table."""
    table = np.zeros((int(primitives.max()) + 1, WIDTH))
    table[:, _BOX] = np.hstack(merge_bounds(*polygons.bounds(), primitives, len(table)))
    table[:, _OWNER] = _owner_code(entity)
    return table


def link_primitives(before: Floats, after: Floats) -> Ints:
    """Find for each row of `after` the row of `before` that it comes from, or -1.

    Both parts of a brush that was cut in two link to the same row.
    """
    olds, news = (np.flatnonzero(are_within(t[:, _BOX], MAX_COORDINATE)) for t in (before, after))
    pairs, move = pair_by_moves(_placed(before[olds]), _placed(after[news]))
    links = np.full(len(after), -1, dtype=np.int64)
    links[news[list(pairs)]] = olds[list(pairs.values())]

    def unlinked() -> tuple[Ints, Ints]:
        return np.setdiff1d(olds, links), news[links[news] < 0]

    def link_nearest(
        criterion: Callable[[list[float]], Hashable],
        fits: Callable[[Floats, Floats], Any] | None = None,
    ) -> None:
        groups: dict[Hashable, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
        for side, (table, rows) in enumerate(zip((before, after), unlinked(), strict=True)):
            for row in rows.tolist():
                if (value := criterion(table[row].tolist())) is not None:
                    groups[value][side].append(row)
        for starts, ends in groups.values():
            taken = set()
            for i, j in nearest_pairs(before[starts, :3], after[ends, :3]):
                is_free = i not in taken and links[ends[j]] < 0
                if is_free and (fits is None or fits(before[starts[i]], after[ends[j]])):
                    links[ends[j]] = starts[i]
                    taken.add(i)

    link_nearest(lambda r: (r[_TEXTURES], f"{r[_AREA]:.2g}") if r[_AREA] else None, are_rotated)
    for shift in (move, np.zeros(3)):
        firsts, seconds = unlinked()
        carried = before[firsts]
        carried[:, _BOX] += np.tile(shift, 2)
        found = _reshaped(carried, after[seconds])
        links[seconds[found >= 0]] = firsts[found[found >= 0]]
    link_nearest(_kind)
    link_nearest(_normals_and_owner)
    return links


def are_rotated(before: Floats, after: Floats) -> Bools:
    """Mark the pairs of rows that may be the same brush, rotated."""
    sizes = [rows[..., 3:6] - rows[..., :3] for rows in (before, after)]
    differs = (np.abs(sizes[0] - sizes[1]) > _SAME_BOUND).any(axis=-1)
    differs |= before[..., _NORMALS] != after[..., _NORMALS]
    area_changes = np.abs(before[..., _AREA] - after[..., _AREA])
    is_rotated: Bools = differs & (area_changes < _SAME_AREA * before[..., _AREA])
    return is_rotated


def find_again(rows: Floats, successors: Successors) -> tuple[Ints, Successors]:
    """Find in `successors.before` the brushes that an earlier reload stored as `rows`.

    Missing rows are appended. Returns the index of each of `rows`, and the extended successors. An
    appended brush is linked only to a brush in exactly its old place.
    """
    before, after, links = successors
    known = {row.tobytes(): index for index, row in enumerate(before)}
    absent = [key for key in dict.fromkeys(map(np.ndarray.tobytes, rows)) if key not in known]
    known |= {key: index for index, key in enumerate(absent, len(before))}
    added = np.frombuffer(b"".join(absent)).reshape(-1, WIDTH)
    links = links.copy()
    for index, row in enumerate(added, len(before)):
        is_there = (np.abs(after[:, _BOX] - row[_BOX]) < _SAME_BOUND).all(axis=1)
        links[is_there & ((after[:, _NORMALS] == row[_NORMALS]) | (row[_NORMALS] == 0))] = index
    owners = np.array([known[row.tobytes()] for row in rows], dtype=np.int64)
    return owners, Successors(np.vstack([before, added]), after, links)


def sides_under(faces: Polygons, is_patch: Bools, brushes: SourceBrushes) -> tuple[Ints, Ints]:
    """Pair faces with the sides that they lie on. Returns the faces' indices, and the sides'.

    A face that `is_patch` marks is paired with the smallest patch whose box holds it.
    """
    hulls, centres, normals = brushes.hulls, faces.centres(), faces.planes().normals
    lows, highs = faces.bounds()
    found = [(np.empty(0, np.int64),) * 2]
    index = BoxIndex(hulls.face_lows - _SAME_BOUND, hulls.face_highs + _SAME_BOUND)
    for rows, others in index.overlaps(lows, highs):
        is_on = np.abs(hulls.planes[others].signed_distances(centres[rows])) <= _ON_SIDE
        is_parallel = np.abs(dot(normals[rows], hulls.planes.normals[others])) > _PARALLEL
        is_on &= is_parallel & ~is_patch[rows]
        rows, others = rows[is_on], others[is_on]
        # A face and a side count as overlapping if either contains the other's centre.
        sides = hulls.polygons.take(others)
        overlap = _contain(sides, centres[rows]) | _contain(faces.take(rows), sides.centres())
        found.append((rows[overlap], hulls.sides[others[overlap]]))
    left = np.flatnonzero(is_patch)
    if len(left):
        points = (each.points[..., :3].reshape(-1, 3) for each in brushes.patches)
        boxes = np.reshape([box_of(each) for each in points], (-1, 6))
        for patch in np.argsort((boxes[:, 3:] - boxes[:, :3]).sum(axis=1)).tolist():
            low, high = boxes[patch, :3] - _ON_SIDE, boxes[patch, 3:] + _ON_SIDE
            is_inside = ((lows[left] > low) & (highs[left] < high)).all(axis=1)
            side = len(brushes.side_textures) + patch
            found.append((left[is_inside], np.full(is_inside.sum(), side)))
            left = left[~is_inside]
    rows, others = map(np.concatenate, zip(*found, strict=True))
    return rows, others


def _contain(polygons: Polygons, points: Floats) -> Bools:
    """Mark each convex polygon that contains the point in the same row, seen along its normal."""
    if not len(points):
        return np.zeros(0, np.bool_)
    owners = owners_of(polygons.sizes)
    edges = polygons.corners[following_items(polygons.starts)] - polygons.corners
    turns = dot(cross(edges, points[owners] - polygons.corners), polygons.area_vectors()[owners])
    return ~marked(owners[turns < 0], len(points))


def follow_sides(faces: Polygons, ids: Ints, brushes: SourceBrushes) -> Ints:
    """Find the current side of each face from an earlier version of the map, or -1.

    `ids` has the faces' old `SideId`s, as (2, faces). Each old brush is matched to the brush on
    which most of its faces still lie, so a side that has moved is found as well.
    """
    hulls, side_count = brushes.hulls, len(brushes.side_textures)
    olds = np.unique(np.where(ids[0] < 0, -ids[1], ids[0]), return_inverse=True)[1].astype(np.int64)
    rows, sides = sides_under(faces, ids[0] < 0, brushes)
    owners = np.arange(len(brushes.lines)) - side_count + brushes.count
    owners[hulls.sides] = hulls.brushes
    count = len(brushes.entities)
    pairs, votes = np.unique(pack_pairs(olds[rows], owners[sides], count), return_counts=True)
    news = np.full(olds.max(initial=0) + 1, -1)
    old, new = np.divmod(pairs[np.argsort(votes, kind="stable")], max(count, 1))
    news[old] = new
    found = np.flatnonzero(news[olds] >= 0)
    result = np.full(len(faces), -1, dtype=np.int64)
    result[found] = nearest_sides(faces.planes().normals[found], news[olds[found]], brushes)
    return result


def nearest_sides(normals: Floats, primitives: Ints, brushes: SourceBrushes) -> Ints:
    """For each normal, find the side of its brush that faces most nearly the same way, or -1."""
    hulls, brush_count = brushes.hulls, brushes.count
    patch_sides = primitives - brush_count + len(brushes.side_textures)
    sides = np.where(primitives < brush_count, -1, patch_sides)
    flat = np.flatnonzero(primitives < brush_count)
    faces, counts = hulls.faces_of(primitives[flat])
    cosines = dot(hulls.planes.normals[faces], normals[flat].repeat(counts, axis=0))
    best = np.lexsort((-cosines, owners_of(counts)))[starts_of(counts)[:-1]]
    sides[flat] = np.where(cosines[best] > _MIN_COSINE, hulls.sides[faces[best]], -1)
    return sides


def _checksum(text: str) -> float:
    return float(zlib.crc32(text.lower().encode()))


def _direction_codes(normals: Floats) -> Floats:
    """Hash each normal. The sum of the hashes identifies a set of normals in any order."""
    steps = np.rint(normals * 99).astype(np.int64) @ np.array([1, 199, 199**2], dtype=np.int64)
    codes: Floats = ((steps + 199**3) ** 2 % 1_000_003).astype(np.float64)
    return codes


def _owner_code(entity: Entity) -> float:
    """Hash an entity's class and name. World brushes get 0: their entity does not identify them."""
    if entity.classname.startswith(("worldspawn", "func_group", "func_detail")):
        return 0.0
    return _checksum(f"{entity.classname} {entity.given_name}")


def _placed(table: Floats) -> list[Placed]:
    return [Placed(_kind(row), tuple(row[:3]), row[_OWNER]) for row in table.tolist()]


def _kind(row: list[float]) -> Hashable:
    size = (round(row[axis + 3] - row[axis], 1) for axis in range(3))
    return *size, row[_NORMALS], row[_TEXTURES]


def _normals_and_owner(row: list[float]) -> Hashable:
    return (row[_NORMALS], row[_OWNER]) if row[_OWNER] else None


def _reshaped(before: Floats, after: Floats) -> Ints:
    """Find for each row of `after` the row of `before` whose box overlaps it best, or -1."""
    found, best = np.full(len(after), -1, dtype=np.int64), np.zeros(len(after))
    for news, olds in BoxIndex(before[:, :3], before[:, 3:6]).overlaps(after[:, :3], after[:, 3:6]):
        old, new = before[olds], after[news]
        inner = np.minimum(old[:, 3:6], new[:, 3:6]) - np.maximum(old[:, :3], new[:, :3])
        outer = np.maximum(old[:, 3:6], new[:, 3:6]) - np.minimum(old[:, :3], new[:, :3])
        # Measure the overlap as a fraction of the box round both. Ignore a flat patch's thin axis.
        ratios = np.where(outer > _SAME_BOUND, inner / np.maximum(outer, _SAME_BOUND), 1)
        fractions = ratios.prod(axis=1)
        bounds = (np.abs(old[:, _BOX] - new[:, _BOX]) < _SAME_BOUND).sum(axis=1)
        is_close = (bounds >= _KEPT_BOUNDS - 1) | (fractions >= _KEPT_VOLUME)
        is_kept = (bounds >= _KEPT_BOUNDS) | (is_close & (old[:, _TEXTURES] == new[:, _TEXTURES]))
        was_patch, is_patch = old[:, _NORMALS] < 0, new[:, _NORMALS] < 0
        is_kept &= ((fractions > 0) | was_patch) & (was_patch == is_patch)
        scores = is_kept * (1 + fractions + (old[:, _NORMALS] == new[:, _NORMALS]) / 100)
        np.maximum.at(best, news, scores)
        wins = is_kept & (scores == best[news])
        found[news[wins]] = olds[wins]
    return found

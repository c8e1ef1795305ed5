"""Recognises a map's brushes and patches after an edit, whatever their index and their entity.

Each is a row of a table: its box in map units, then checksums of its faces' directions, of its
textures, and of its entity's class and name; then a brush's area and the middle of its corners.
One that has no shape has no finite box.
"""

import zlib
from collections import defaultdict
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Bools, Floats, Ints, are_within, cross, unit
from ..formats.map.records import Entity
from ..geometry.boxes import BoxIndex
from ..geometry.corners import MAX_COORDINATE
from ..geometry.polygons import Planes, Polygons, merge_bounds
from ..level.level import Level
from .anchors import box_of
from .matching import Placed, nearest_pairs, pair_by_moves

# Finds how a brush was turned, from the faces that it had and the planes that it has.

# Editors round a turned brush's corners, by up to about this many map units.
_ROUNDING = 1.0
_SAME_COSINE = 0.02
# Every pair of sides is tried, so a brush with more is left out.
_MAX_SIDES = 64


def find_turn(triangles: Floats, normals: Floats, planes: Planes) -> Floats | None:
    """The least (3, 3) rotation that lays the triangles on the planes, or None if none does.

    Both are about the brush's middle. `normals` has a row for each triangle.
    """
    other = np.abs(normals @ normals[0]).argmin()
    cosine = float(normals[0] @ normals[other])
    if abs(cosine) > 1 - _SAME_COSINE or len(planes) > _MAX_SIDES:
        return None
    firsts, seconds = np.nonzero(np.abs(planes.normals @ planes.normals.T - cosine) < _SAME_COSINE)
    turns = (
        _frames(planes.normals[firsts], planes.normals[seconds])
        @ _frames(normals[0], normals[other]).T
    )
    for turn in sorted(turns, key=lambda each: -round(np.trace(each), 3)):
        distances = triangles @ turn.T @ planes.normals.T - planes.distances
        is_on_a_plane = (np.abs(distances).max(axis=1) < _ROUNDING).any(axis=1)
        if is_on_a_plane.all() and distances.max() < _ROUNDING:
            return np.asarray(turn)
    return None


def _frames(firsts: Floats, seconds: Floats) -> Floats:
    """Orthonormal columns: the first direction, one square to both, and the third."""
    across = unit(cross(firsts, seconds))
    return np.stack([firsts, across, cross(firsts, across)], axis=-1)


BOX, FORM, TEXTURES, OWNER, AREA, MIDDLE, WIDTH = slice(0, 6), 6, 7, 8, 9, slice(10, 13), 13
# Two ends of boxes are in one place within this.
_SAME_BOUND = 0.05
# A brush that was turned has the same area, within this share.
_SAME_AREA = 1e-3
# One that was reshaped in place still has this many of its box's six ends; or, with the same
# textures, one end less or this share of its space.
_KEPT_BOUNDS, _KEPT_SPACE = 4, 0.25


class Successors(NamedTuple):
    """What has become of some brushes and patches."""

    before: Floats
    after: Floats
    links: Ints  # As `link_primitives` gives them.


def level_primitives(level: Level) -> Floats:
    """A row for each brush, and then one for each patch."""
    if (brushes := level.source.brushes) is None:
        return np.zeros((0, WIDTH))
    hulls, entities, count = brushes.hulls, brushes.entities, brushes.count
    textures = np.array([_checksum(name) for name in brushes.textures])
    table = np.zeros((len(entities), WIDTH))
    table[:count, BOX] = np.hstack([hulls.lows, hulls.highs])
    table[:count, FORM] = np.bincount(hulls.brushes, _direction_codes(hulls.planes.normals), count)
    side_textures = textures[brushes.side_textures[hulls.sides]]
    table[:count, TEXTURES] = np.bincount(hulls.brushes, side_textures, count)
    table[:count, AREA] = np.bincount(hulls.brushes, hulls.polygons.areas(), count)
    corner_brushes = np.repeat(hulls.brushes, hulls.polygons.sizes)
    sums = [np.bincount(corner_brushes, column, count) for column in hulls.polygons.corners.T]
    table[:count, MIDDLE] = (sums / np.maximum(np.bincount(corner_brushes, minlength=count), 1)).T
    for row, patch in enumerate(brushes.patches, count):
        points = patch.points[..., :3].reshape(-1, 3)
        table[row, :OWNER] = *box_of(points), -len(points), textures[patch.texture]
    owners = {index: _owner_code(level.source.entities[index]) for index in set(entities.tolist())}
    table[:, OWNER] = [owners[index] for index in entities.tolist()]
    return table


def visible_primitives(polygons: Polygons, primitives: Ints, entity: Entity) -> Floats:
    """The rows as far as one mesh's faces tell, for a mesh whose own were not stored."""
    table = np.zeros((int(primitives.max()) + 1, WIDTH))
    table[:, BOX] = np.hstack(merge_bounds(*polygons.bounds(), primitives, len(table)))
    table[:, OWNER] = _owner_code(entity)
    return table


def link_primitives(before: Floats, after: Floats) -> Ints:
    """For each row of `after`, the one of `before` that it comes from, or -1.

    Both parts of a brush that was cut in two come from the same one.
    """
    olds, news = (np.flatnonzero(are_within(t[:, BOX], MAX_COORDINATE)) for t in (before, after))
    pairs, move = pair_by_moves(_placed(before[olds]), _placed(after[news]))
    links = np.full(len(after), -1, dtype=np.int64)
    links[news[list(pairs)]] = olds[list(pairs.values())]

    def unlinked() -> tuple[Ints, Ints]:
        return np.setdiff1d(olds, links), news[links[news] < 0]

    def link_nearest(
        clue: Callable[[list[float]], Hashable], fits: Callable[[Floats, Floats], Any] | None = None
    ) -> None:
        groups: dict[Hashable, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
        for side, (table, rows) in enumerate(zip((before, after), unlinked(), strict=True)):
            for row in rows.tolist():
                if (value := clue(table[row].tolist())) is not None:
                    groups[value][side].append(row)
        for starts, ends in groups.values():
            taken = set()
            for i, j in nearest_pairs(before[starts, :3], after[ends, :3]):
                is_free = i not in taken and links[ends[j]] < 0
                if is_free and (fits is None or fits(before[starts[i]], after[ends[j]])):
                    links[ends[j]] = starts[i]
                    taken.add(i)

    link_nearest(lambda row: (row[TEXTURES], f"{row[AREA]:.2g}") if row[AREA] else None, are_turned)
    for shift in (move, np.zeros(3)):
        firsts, seconds = unlinked()
        carried = before[firsts]
        carried[:, BOX] += np.tile(shift, 2)
        found = _reshaped(carried, after[seconds])
        links[seconds[found >= 0]] = firsts[found[found >= 0]]
    link_nearest(_kind)
    link_nearest(_form_and_owner)
    return links


def are_turned(before: Floats, after: Floats) -> Bools:
    """Which pairs of rows may be one brush at two angles."""
    sizes = [rows[..., 3:6] - rows[..., :3] for rows in (before, after)]
    differs = (np.abs(sizes[0] - sizes[1]) > _SAME_BOUND).any(axis=-1)
    differs |= before[..., FORM] != after[..., FORM]
    turned: Bools = differs & (
        np.abs(before[..., AREA] - after[..., AREA]) < _SAME_AREA * before[..., AREA]
    )
    return turned


def find_again(rows: Floats, successors: Successors) -> tuple[Ints, Successors]:
    """Where some rows from any earlier time are in `before`, which gains those that it lacks.

    One that has been away comes back only to its very own place.
    """
    before, after, links = successors
    known = {row.tobytes(): index for index, row in enumerate(before)}
    absent = [key for key in dict.fromkeys(map(np.ndarray.tobytes, rows)) if key not in known]
    known |= {key: index for index, key in enumerate(absent, len(before))}
    added = np.frombuffer(b"".join(absent)).reshape(-1, WIDTH)
    links = links.copy()
    for index, row in enumerate(added, len(before)):
        is_there = (np.abs(after[:, BOX] - row[BOX]) < _SAME_BOUND).all(axis=1)
        links[is_there & ((after[:, FORM] == row[FORM]) | (row[FORM] == 0))] = index
    owners = np.array([known[row.tobytes()] for row in rows], dtype=np.int64)
    return owners, Successors(np.vstack([before, added]), after, links)


def _checksum(text: str) -> float:
    return float(zlib.crc32(text.lower().encode()))


def _direction_codes(normals: Floats) -> Floats:
    """Their sum tells a set of directions from the others, whatever its order."""
    steps = np.rint(normals * 99).astype(np.int64) @ np.array([1, 199, 199**2], dtype=np.int64)
    codes: Floats = ((steps + 199**3) ** 2 % 1_000_003).astype(np.float64)
    return codes


def _owner_code(entity: Entity) -> float:
    """0 for the world, whose brushes are too many for their entity to say anything."""
    if entity.classname.startswith(("worldspawn", "func_group", "func_detail")):
        return 0.0
    return _checksum(f"{entity.classname} {entity.given_name}")


def _placed(table: Floats) -> list[Placed]:
    return [Placed(_kind(row), tuple(row[:3]), row[OWNER]) for row in table.tolist()]


def _kind(row: list[float]) -> Hashable:
    return *(round(row[axis + 3] - row[axis], 1) for axis in range(3)), row[FORM], row[TEXTURES]


def _form_and_owner(row: list[float]) -> Hashable:
    return (row[FORM], row[OWNER]) if row[OWNER] else None


def _reshaped(before: Floats, after: Floats) -> Ints:
    """For each of `after`, the one of `before` that had most of its place, or -1."""
    found, best = np.full(len(after), -1, dtype=np.int64), np.zeros(len(after))
    for news, olds in BoxIndex(before[:, :3], before[:, 3:6]).overlaps(after[:, :3], after[:, 3:6]):
        old, new = before[olds], after[news]
        inner = np.minimum(old[:, 3:6], new[:, 3:6]) - np.maximum(old[:, :3], new[:, :3])
        outer = np.maximum(old[:, 3:6], new[:, 3:6]) - np.minimum(old[:, :3], new[:, :3])
        # A flat patch has no volume, and boxes that only touch have none in common.
        shares = np.where(outer > _SAME_BOUND, inner / np.maximum(outer, _SAME_BOUND), 1).prod(
            axis=1
        )
        bounds = (np.abs(old[:, BOX] - new[:, BOX]) < _SAME_BOUND).sum(axis=1)
        has_textures = old[:, TEXTURES] == new[:, TEXTURES]
        is_kept = (bounds >= _KEPT_BOUNDS) | has_textures & (
            (bounds >= _KEPT_BOUNDS - 1) | (shares >= _KEPT_SPACE)
        )
        is_kept &= ((shares > 0) | (old[:, FORM] < 0)) & ((old[:, FORM] < 0) == (new[:, FORM] < 0))
        scores = is_kept * (1 + shares + (old[:, FORM] == new[:, FORM]) / 100)
        np.maximum.at(best, news, scores)
        wins = is_kept & (scores == best[news])
        found[news[wins]] = olds[wins]
    return found

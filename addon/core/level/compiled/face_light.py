"""Packs the light of Quake's, Half-Life's and Quake 2's faces into one atlas, texel for texel.

Neighbours share a chart where their light agrees, so that they can become one face.
"""

from collections.abc import Sequence

import numpy as np

from ...arrays import (
    Bools,
    Floats,
    Ints,
    connected_sets,
    marked,
    order_by,
    owners_of,
    pack_pairs,
    ranges,
    run_heads,
    successors,
)
from ...formats.bsp.records import LIGHT_ST, NO_STYLE, Bytes, FaceLight
from ..brushes.atlas import pack_boxes
from ..light_styles import (
    EVEN_LIGHT,
    GAP,
    LightMap,
    LightStyle,
    StyleLight,
    check_light_map_size,
    light_map_of,
)
from .faces import SAME_PLACE, LooseFaces, Seams

# Two faces agree on a texel if no channel differs by more than this, over all their styles.
_SAME_LIGHT = 3
# At most this many faces are compared at one texel. Four meet at the corner of a grid.
_MAX_SHARING = 6
# A shared chart has at most this many texels on a side, and this many for each that its faces have.
_MAX_SIDE, _MAX_WASTE = 512, 2


class _Rectangles:
    """The rectangle of texels that each face has in the file, which is empty for an unlit one."""

    def __init__(self, light: FaceLight, faces: LooseFaces, is_lit: Bools) -> None:
        numbers, self._samples = faces.surface.sources[is_lit], light.samples

        def of_faces(column: Ints, default: int) -> Ints:
            values = np.full((len(faces), *column.shape[1:]), default, dtype=np.int64)
            values[is_lit] = column[numbers]
            return values

        firsts = of_faces(light.firsts, -1)
        self.has_samples = firsts >= 0
        self.is_black = ~self.has_samples & (of_faces(1 * light.is_fullbright, 1) == 0)
        self.styles = np.where(
            self.has_samples[:, None], of_faces(light.styles, NO_STYLE), NO_STYLE
        )
        self.slots = int((self.styles != NO_STYLE).sum(axis=1).max(initial=0))
        self.lows, sizes = (
            of_faces(light.lows, 0),
            of_faces(light.sizes, 0) * self.has_samples[:, None],
        )
        self.highs, self._counts = self.lows + sizes, sizes.prod(axis=1)

        # For each texel: its face, its place on that face's grid, and its first style's sample.
        self.owners, steps = owners_of(self._counts), ranges(0 * self._counts, self._counts)
        self.places = (
            np.column_stack(np.divmod(steps, sizes[self.owners, 0])[::-1]) + self.lows[self.owners]
        )
        self._firsts = firsts[self.owners] + steps

    def light(self, texels: Ints, slot: int) -> Bytes:
        """Return the light of some texels for the style in one slot, which their faces must use."""
        rows = self._firsts[texels] + slot * self._counts[self.owners[texels]]
        return np.asarray(self._samples[rows])


class _PackedCharts:
    """The charts' places in the atlas. Two small boxes come first: for even light, and for none."""

    def __init__(self, charts: Ints, rectangles: _Rectangles) -> None:
        rows, self._charts = np.flatnonzero(rectangles.has_samples), 0 * charts
        leaders, self._charts[rows] = np.unique(charts[rows], return_inverse=True)
        self._lows, highs = rectangles.lows[leaders], rectangles.highs[leaders]
        np.minimum.at(self._lows, self._charts[rows], rectangles.lows[rows])
        np.maximum.at(highs, self._charts[rows], rectangles.highs[rows])
        self._sizes = highs - self._lows
        corners, is_turned, self.size = pack_boxes(np.vstack([[2, 2], [2, 2], self._sizes]) + GAP)
        check_light_map_size(self.size)
        self._corners, self._is_turned = corners[2:] + GAP // 2, is_turned[2:, np.newaxis]
        self.black = corners[1] + GAP // 2 + 0.5

    def place(self, places: Floats, faces: Ints) -> Floats:
        """Move places from the grids of their faces into the atlas."""
        charts = self._charts[faces]
        places = (places - self._lows[charts]).clip(0, self._sizes[charts] - 1)
        return np.asarray(
            np.where(self._is_turned[charts], places[:, ::-1], places) + self._corners[charts]
        )


def face_light_map(
    light: FaceLight,
    faces: LooseFaces,
    is_lit: Bools,
    seams: Seams,
    styles: Sequence[LightStyle],
    full: float,
) -> tuple[LightMap, Floats]:
    """Make the light map, and find each corner's place in its texels. Other faces get `full`."""
    rectangles, sts = _Rectangles(light, faces, is_lit), faces.values[:, LIGHT_ST]
    first, second = seams.faces.T
    is_alike = (rectangles.styles[first] == rectangles.styles[second]).all(axis=1)
    pairs = seams.where(is_alike & rectangles.has_samples[first]).continuing(sts, SAME_PLACE).faces
    conflicts, is_unseen = _conflicts(rectangles, faces, pairs)
    atlas = _PackedCharts(_charts(pairs, conflicts, rectangles.lows, rectangles.highs), rectangles)

    owners = owners_of(faces.surface.sizes)
    corner_places = np.where(rectangles.is_black[owners, np.newaxis], atlas.black, EVEN_LIGHT)
    lit = rectangles.has_samples[owners]
    corner_places[lit] = atlas.place(sts[lit], owners[lit])

    # Where faces share a texel, take it from one on which it can be seen.
    places = atlas.place(1.0 * rectangles.places, rectangles.owners).astype(np.int64)
    keys = pack_pairs(places[:, 1], places[:, 0], atlas.size[0])
    order = order_by(2 * keys + is_unseen)
    texels = order[run_heads(keys[order])]
    steady, styled = _by_style(rectangles, texels, styles)
    return light_map_of(atlas.size, places[texels], steady, full, styled), corner_places


def _by_style(
    rectangles: _Rectangles, texels: Ints, styles: Sequence[LightStyle]
) -> tuple[Floats, dict[LightStyle, StyleLight]]:
    """Split some texels' light into that which never changes, and that of each other style."""
    steady, parts = np.zeros((len(texels), 3)), dict[LightStyle, list[StyleLight]]()
    for slot in range(rectangles.slots):
        numbers = rectangles.styles[rectangles.owners[texels], slot]
        for number in np.setdiff1d(rectangles.styles[:, slot], [NO_STYLE]).tolist():
            style, rows = styles[number], np.flatnonzero(numbers == number)
            values = rectangles.light(texels[rows], slot) * np.ones(3)
            if style.can_change:
                parts.setdefault(style, []).append(StyleLight(rows, values))
            else:
                steady[rows] += style.start * values
    return steady, {
        style: StyleLight(*map(np.concatenate, zip(*own, strict=True)))
        for style, own in parts.items()
    }


def _conflicts(rectangles: _Rectangles, faces: LooseFaces, pairs: Ints) -> tuple[Ints, Bools]:
    """Find the (n, 2) faces that `pairs` connect, and that show different light at one texel.

    A compiler also fills the texels of a face's rectangle that cannot be seen on the face, with
    anything. So this also returns a mask of such texels, wherever faces disagree.
    """
    walls, owners = connected_sets(len(faces), pairs[:, 0], pairs[:, 1]), rectangles.owners
    texels = np.flatnonzero((np.bincount(walls)[walls] > 1)[owners])
    keys = np.column_stack([rectangles.places[texels], walls[owners[texels]]])
    order = np.lexsort(keys.T)
    texels, keys, found = texels[order], keys[order], []
    for step in range(1, _MAX_SHARING):
        same = np.flatnonzero((keys[step:] == keys[:-step]).all(axis=1))
        found.append(np.column_stack([texels[same], texels[same + step]]))
    twins = np.vstack(found)
    differences = np.zeros(len(twins), np.int64)
    for slot in range(rectangles.slots):
        used = np.flatnonzero(rectangles.styles[owners[twins[:, 0]], slot] != NO_STYLE)
        values = rectangles.light(twins[used], slot).astype(np.int64)
        differences[used] += np.abs(values[:, 0] - values[:, 1]).max(axis=1)
    twins = twins[differences > _SAME_LIGHT]
    suspects = np.unique(twins)
    is_seen = _are_seen(faces, owners[suspects], rectangles.places[suspects])
    is_unseen = marked(suspects[~is_seen], len(owners))
    return owners[twins[~is_unseen[twins].any(axis=1)]], is_unseen


def _are_seen(faces: LooseFaces, owners: Ints, places: Ints) -> Bools:
    """Mark the texels that the bilinear filter uses anywhere on their convex face."""
    sizes, corners = faces.surface.sizes[owners], faces.surface.corners_of(owners)
    rows, sts = owners_of(sizes), faces.values[:, LIGHT_ST]
    tails = sts[corners] - places[rows]
    heads = sts[successors(faces.surface.starts)[corners]] - places[rows]
    turns = tails[:, 0] * heads[:, 1] - tails[:, 1] * heads[:, 0]
    # A mirrored texture makes a face run clockwise in the light map.
    inside = turns * np.sign(np.bincount(rows, turns, len(owners)))[rows]
    return ~marked(
        rows[inside <= -(1 - SAME_PLACE) * np.abs(heads - tails).sum(axis=1)], len(owners)
    )


def _charts(pairs: Ints, conflicts: Ints, lows: Ints, highs: Ints) -> Ints:
    """Join the faces of each pair into one chart, unless that would join two that conflict."""
    leaders = list(range(len(lows)))
    boxes, areas = np.hstack([lows, highs]).tolist(), (highs - lows).prod(axis=1).tolist()
    rivals: dict[int, set[int]] = {}
    for first, second in conflicts.tolist():
        rivals.setdefault(first, set()).add(second)
        rivals.setdefault(second, set()).add(first)

    def leader(face: int) -> int:
        while leaders[face] != face:
            leaders[face] = face = leaders[leaders[face]]
        return face

    for pair in pairs.tolist():
        first, second = sorted(map(leader, pair), key=lambda each: -len(rivals.get(each, ())))
        if first == second or first in map(leader, rivals.get(second, ())):
            continue
        own, other = boxes[first], boxes[second]
        box = [*map(min, own[:2], other[:2]), *map(max, own[2:], other[2:])]
        width, height, area = box[2] - box[0], box[3] - box[1], areas[first] + areas[second]
        if max(width, height) <= _MAX_SIDE and width * height <= _MAX_WASTE * area:
            leaders[second], boxes[first], areas[first] = first, box, area
            if second in rivals:
                rivals[first] |= rivals.pop(second)
    return np.array([leader(face) for face in range(len(leaders))], np.int64)

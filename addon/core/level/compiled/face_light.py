"""Packs the light of Quake's, Half-Life's and Quake 2's faces into one atlas, texel for texel.

Neighbours share a chart where their light agrees, so that they can become one face.
"""

from collections.abc import Sequence
from typing import NamedTuple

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
from ...formats.images.image import MAX_IMAGE_SIDE
from ...problems import DamageError
from ..brushes.atlas import pack_boxes
from ..light_styles import GAP, LightMap, LightStyle, StyleLight, light_map_of
from .faces import SAME_PLACE, LooseFaces, Seams

# Two faces agree on a texel if no channel differs by more than this, over all their styles.
_SAME_LIGHT = 3
# At most this many faces are compared at one texel. Four meet at the corner of a grid.
_MAX_SHARING = 6
# A shared chart has at most this many texels on a side, and this many for each that its faces have.
_MAX_SIDE, _MAX_WASTE = 512, 2


class _Texels(NamedTuple):
    """Every texel of every lit face's rectangle."""

    faces: Ints
    places: Ints  # (n, 2) on the face's grid.
    samples: Ints  # The index of the first style's sample.


def face_light_map(
    light: FaceLight,
    faces: LooseFaces,
    is_lit: Bools,
    seams: Seams,
    styles: Sequence[LightStyle],
    full: float,
) -> tuple[LightMap, Floats]:
    """Make the light map, and find each corner's place in its texels. Other faces get `full`."""
    numbers = np.where(is_lit, faces.surface.sources, 0)
    has_samples = is_lit & (light.firsts[numbers] >= 0) if is_lit.any() else is_lit
    if not len(light.firsts):
        return light_map_of(
            (2, 2), np.empty((0, 2), np.int64), np.empty((0, 3)), full
        ), 0 * faces.values[:, LIGHT_ST]
    is_black = is_lit & ~has_samples & ~light.is_fullbright[numbers]
    lows, sizes = light.lows[numbers], light.sizes[numbers] * has_samples[:, np.newaxis]
    face_styles, counts = light.styles[numbers], sizes.prod(axis=1)
    owners, offsets = owners_of(counts), ranges(0 * counts, counts)
    within = np.column_stack(np.divmod(offsets, sizes[owners, 0])[::-1])
    texels = _Texels(owners, within + lows[owners], light.firsts[numbers][owners] + offsets)

    first, second = seams.faces.T
    is_alike = has_samples[first] & has_samples[second]
    is_alike &= (face_styles[first] == face_styles[second]).all(axis=1)
    pairs = seams.where(is_alike).continuing(faces.values[:, LIGHT_ST], SAME_PLACE).faces
    conflicts, is_unseen = _conflicts(light, faces, texels, pairs, face_styles, counts)
    charts = _charts(pairs, conflicts, lows, lows + sizes)

    # The first two boxes of the atlas are for the faces that are lit evenly, and for black ones.
    rows = np.flatnonzero(has_samples)
    charts = np.unique(charts[rows], return_inverse=True)[1]
    starts, ends = np.full((2, charts.max(initial=-1) + 1, 2), [[[1 << 62]], [[-(1 << 62)]]])
    np.minimum.at(starts, charts, lows[rows])
    np.maximum.at(ends, charts, (lows + sizes)[rows])
    corners, is_turned, size = pack_boxes(np.vstack([[2, 2], [2, 2], ends - starts]) + GAP)
    if max(size) > MAX_IMAGE_SIDE:
        raise DamageError(f"has more light than fits an image of {MAX_IMAGE_SIDE} a side")
    chart_of = np.zeros(len(faces), np.int64)
    chart_of[rows] = charts

    def in_atlas(places: Floats, owners: Ints) -> Floats:
        own = chart_of[owners]
        places = (places - starts[own]).clip(0, (ends - starts - 1)[own])
        places = np.where(is_turned[own + 2, np.newaxis], places[:, ::-1], places)
        return np.asarray(places + corners[own + 2] + 1)

    corner_faces = owners_of(faces.surface.sizes)
    corner_places = np.where(is_black[corner_faces, np.newaxis], corners[1] + 1.5, 0.5)
    lit = np.flatnonzero(has_samples[corner_faces])
    corner_places[lit] = in_atlas(faces.values[lit, LIGHT_ST], corner_faces[lit])

    # Where faces share a texel, take it from one on which it can be seen.
    places = in_atlas(texels.places, owners).astype(np.int64)  # type: ignore[arg-type]
    keys = pack_pairs(places[:, 1], places[:, 0], size[0])
    order = order_by(2 * keys + is_unseen)
    kept = order[run_heads(keys[order])]
    steady, styled = np.zeros((len(kept), 3)), dict[LightStyle, list[tuple[Ints, Bytes]]]()
    for slot in range(int((face_styles[rows] != NO_STYLE).sum(axis=1).max(initial=0))):
        own = face_styles[owners[kept], slot]
        for number in np.unique(face_styles[rows, slot]).tolist():
            if number != NO_STYLE:
                reached = np.flatnonzero(own == number)
                samples = texels.samples[kept[reached]] + slot * counts[owners[kept[reached]]]
                values = np.broadcast_to(light.samples[samples], (len(samples), 3))
                if styles[number].can_change:
                    styled.setdefault(styles[number], []).append((reached, values))
                else:
                    steady[reached] += styles[number].start * values
    joined = {
        s: StyleLight(*map(np.concatenate, zip(*parts, strict=True))) for s, parts in styled.items()
    }
    return light_map_of(size, places[kept], steady, full, joined), corner_places


def _conflicts(
    light: FaceLight, faces: LooseFaces, texels: _Texels, pairs: Ints, styles: Ints, counts: Ints
) -> tuple[Ints, Bools]:
    """Find the (n, 2) faces that `pairs` connect, and that show different light at one texel.

    A compiler also fills the texels of a face's rectangle that cannot be seen on the face, with
    anything. So this also returns a mask of such texels, wherever faces disagree.
    """
    walls = connected_sets(len(faces), pairs[:, 0], pairs[:, 1])
    rows = np.flatnonzero((np.bincount(walls)[walls] > 1)[texels.faces])
    keys = np.column_stack([texels.places[rows], walls[texels.faces[rows]]])
    order = np.lexsort(keys.T)
    rows, keys = rows[order], keys[order]
    found = []
    for step in range(1, _MAX_SHARING):
        same = np.flatnonzero((keys[step:] == keys[:-step]).all(axis=1))
        found.append(np.column_stack([rows[same], rows[same + step]]))
    twins = np.vstack(found)
    owners, differences = (
        texels.faces[twins],
        np.zeros((len(twins), light.samples.shape[1]), np.int64),
    )
    for slot in range(styles.shape[1]):
        used = np.flatnonzero(styles[owners[:, 0], slot] != NO_STYLE)
        values = light.samples[texels.samples[twins[used]] + slot * counts[owners[used]]]
        differences[used] += np.abs(values[:, 0].astype(np.int64) - values[:, 1])
    twins = twins[differences.max(axis=1) > _SAME_LIGHT]
    suspects = np.unique(twins)
    is_unseen = marked(
        suspects[~_are_seen(faces, texels.faces[suspects], texels.places[suspects])],
        len(texels.faces),
    )
    return texels.faces[twins[~is_unseen[twins].any(axis=1)]], is_unseen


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

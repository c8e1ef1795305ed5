"""Lays faces flat in charts, and packs those into an atlas.

A chart is a flat wall, however many faces it has, or a part of a patch. So no seam crosses either.
"""

from typing import NamedTuple

import numpy as np

from ...arrays import (
    Floats,
    Ints,
    connected_sets,
    cross,
    dot,
    group_sums,
    lengths,
    owners_of,
    successors,
    unit,
)
from ...geometry.packing import pack_boxes
from ...geometry.polygons import Polygons
from ...geometry.surfaces import twin_edges
from ...geometry.welding import weld

_SAME_POINT = 0.01
_FLAT_COSINE = 1 - 1e-6


class Charts(NamedTuple):
    owners: Ints  # For each face, its chart.
    places: Floats  # (corners, 2) in its chart's plane, in the polygons' units.
    lows: Floats  # (charts, 2)
    highs: Floats


class Atlas(NamedTuple):
    """In texels, whose middles are at whole numbers."""

    places: Floats  # (corners, 2)
    owners: Ints  # For each face, its chart.
    lows: Ints  # (charts, 2) the first texel that each needs,
    sizes: Ints  # and how many.
    size: tuple[int, int]


def find_charts(polygons: Polygons, groups: Ints, patches: Ints) -> Charts:
    """Only faces of one group share a chart. `patches` has each face's patch, or -1."""
    faces, vectors = owners_of(polygons.sizes), polygons.area_vectors()
    normals = unit(vectors)
    tails = weld(polygons.corners, groups[faces], _SAME_POINT)[0]
    twins = twin_edges(tails, tails[successors(polygons.starts)])
    first, second = faces[twins >= 0], faces[twins[twins >= 0]]
    ways = np.column_stack([normals, -normals]).argmax(axis=1)
    is_bent = (
        (patches[first] >= 0) & (patches[first] == patches[second]) & (ways[first] == ways[second])
    )
    is_joined = is_bent | (dot(normals[first], normals[second]) > _FLAT_COSINE)
    owners = connected_sets(len(polygons), first[is_joined], second[is_joined])
    return _flattened(polygons, vectors, owners)


def pack_charts(polygons: Polygons, charts: Charts, texel: float, gap: int, most: int) -> Atlas:
    """No chart is under one texel wide, or over `most`. Its first texel is left free."""
    spans = charts.highs - charts.lows
    steps = np.maximum(np.minimum(spans, texel), spans / most).clip(min=1e-9)
    # Where it can, a chart keeps the world's grid, so that it matches those beside it.
    starts = np.where(steps == texel, np.floor(charts.lows / texel + 1e-6) * texel, charts.lows)
    sizes = np.ceil((charts.highs - starts) / steps - 1e-6).astype(np.int64).clip(min=1) + 1
    corners, is_turned, size = pack_boxes(np.vstack([[2, 2], sizes]) + gap)
    lows, is_turned = corners[1:] + (gap + 1) // 2, is_turned[1:, np.newaxis]
    rows = charts.owners.repeat(polygons.sizes)
    places = (charts.places - starts[rows]) / steps[rows]
    # A quarter turn, which does not mirror it.
    turned = np.column_stack([sizes[rows, 1] - 1 - places[:, 1], places[:, 0]])
    places = np.where(is_turned[rows], turned, places) + lows[rows]
    return Atlas(places, charts.owners, lows, np.where(is_turned, sizes[:, ::-1], sizes), size)


def _flattened(polygons: Polygons, vectors: Floats, owners: Ints) -> Charts:
    """A chart's longest edge runs along its box, which keeps the box tight."""
    rows, count = owners.repeat(polygons.sizes), int(owners.max()) + 1
    normals = unit(group_sums(owners, vectors))
    edges = polygons.corners[successors(polygons.starts)] - polygons.corners
    # An edge along an axis counts for more than the diagonal that cuts its wall in two.
    weights = lengths(edges) * (1 + (np.abs(unit(edges)).max(axis=1) > _FLAT_COSINE))
    order = np.lexsort((-weights.round(3), rows))
    firsts = np.searchsorted(rows[order], np.arange(count))
    across = unit(cross(normals, edges[order[firsts]]))
    axes = np.stack([cross(across, normals), across], axis=1)
    places = dot(axes[rows], polygons.corners[:, np.newaxis])
    lows, highs = (each.reduceat(places[order], firsts) for each in (np.minimum, np.maximum))
    return Charts(owners, places, lows, highs)

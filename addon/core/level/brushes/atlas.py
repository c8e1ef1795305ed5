"""A second UV map for one mesh, in which no faces overlap, for a baker to fill."""

import math
from typing import NamedTuple

import numpy as np

from ...arrays import (
    Bools,
    Floats,
    Ints,
    connected_sets,
    cross,
    dot,
    group_sums,
    lengths,
    owners_of,
    ranges,
    successors,
    unit,
)
from ...geometry.polygons import Polygons
from ...geometry.surfaces import twin_edges, weld
from ..nodes import Mesh

# Packs boxes of whole texels into a rectangle that is about square.


def pack_boxes(sizes: Ints) -> tuple[Ints, Bools, tuple[int, int]]:
    """The low corner of each of (n, 2) boxes, which are laid on their side, and the whole's size.

    The first stays at the origin. The others go tallest first, each into the free rectangle that
    it fits most tightly. What it leaves above and beside itself is free for lower ones.
    """
    is_turned = sizes[:, 1] > sizes[:, 0]
    laid = np.sort(sizes, axis=1)[:, ::-1]
    first_width, first_height = laid[0].tolist()
    width = max(
        math.ceil(1.02 * math.sqrt(laid.prod(axis=1).sum())), int(laid[:, 0].max()) + first_width
    )
    order = 1 + np.lexsort((-laid[1:, 0], -laid[1:, 1]))
    corners, top = np.zeros_like(sizes), 0
    free, count = np.zeros((2 * len(sizes) + 2, 4), dtype=np.int64), 0  # x, y, width and height.
    least = laid.min(axis=0).tolist()

    def release(x: int, y: int, across: int, up: int) -> None:
        nonlocal count
        if across >= least[0] and up >= least[1]:
            free[count], count = (x, y, across, up), count + 1

    # Boxes of one size are laid in rows, many at a time.
    heads = np.flatnonzero(np.diff(laid[order], axis=0, prepend=0).any(axis=1))
    for run in np.split(order, heads[1:]) if len(order) else ():
        across, up = laid[run[0]].tolist()
        while len(run):
            fits = np.flatnonzero((free[:count, 2] >= across) & (free[:count, 3] >= up))
            if len(fits):
                best = fits[free[fits, 3].argmin()]
                x, y, room, height = free[best].tolist()
                free[best] = free[count := count - 1]
            else:
                x, y, height = first_width * (top == 0), top, max(up, first_height * (top == 0))
                room, top = width - x, top + height
            taken, run = run[: room // across], run[room // across :]
            corners[taken, 0], corners[taken, 1] = x + across * np.arange(len(taken)), y
            used = across * len(taken)
            release(x + used, y, room - used, height)
            release(x, y + up, used, height - up)
    return corners, is_turned, (width, max(top, first_height))


# Lays faces flat in charts, and packs those into an atlas. A chart is a flat wall, however many
# faces it has, or a part of a patch. So no seam crosses either.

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


# It is laid out for an image about this wide, with two texels between charts.
_SIDE, _GAP = 1024, 1


def lightmap_uvs(mesh: Mesh, is_lit: Bools) -> Floats:
    """(corners, 2), from 0 to 1, at one density. The faces that are not lit share one point."""
    whole, rows = (
        Polygons(mesh.positions[mesh.corner_vertices], mesh.face_starts),
        np.flatnonzero(is_lit),
    )
    places, side = np.full((len(whole.corners), 2), 0.5), _SIDE
    if len(rows):
        polygons, patches = whole.take(rows), np.full(len(rows), -1)
        if mesh.sources:
            patches = mesh.sources.patches[rows]
        charts = find_charts(polygons, np.zeros_like(rows), patches)
        # The texel at which the charts and their gaps would just fill the image.
        spans, room = (
            charts.highs - charts.lows,
            max(0.9 * _SIDE**2 - 9 * len(charts.lows), _SIDE**2 / 2),
        )
        area, edges = spans.prod(axis=1).sum(), 3 * spans.sum()
        texel = max(
            (edges + np.sqrt(edges**2 + 4 * room * area)) / (2 * room),
            spans.max() / (_SIDE - 8),
            1e-6,
        )
        atlas = pack_charts(polygons, charts, texel, _GAP, _SIDE)
        places[ranges(whole.starts[rows], polygons.sizes)], side = atlas.places, max(atlas.size)
    uvs: Floats = (places + 0.5) / side
    return uvs

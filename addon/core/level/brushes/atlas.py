"""Lays out light map UVs: flattens faces into charts, and packs the charts into an atlas.

A chart is a flat wall, however many faces it has, or a part of a patch. No seam crosses a chart.
"""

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

_SAME_POINT = 0.01
_FLAT_COSINE = 1 - 1e-6

# The Lightmap UV map is laid out for an image about `_SIDE` texels wide. With a gap of one empty
# texel, the outlines of adjacent charts are two texels apart.
_SIDE, _GAP = 1024, 1


def pack_boxes(sizes: Ints) -> tuple[Ints, Bools, tuple[int, int]]:
    """Pack (n, 2) boxes of whole texels into a rectangle that is roughly square.

    Returns each box's low corner, whether it was rotated to lie flat, and the rectangle's size. The
    first box stays at the origin. The others go tallest first, each into the free rectangle that
    fits it most tightly. The space left above and beside a box is free for lower boxes.
    """
    is_rotated = sizes[:, 1] > sizes[:, 0]
    flat_sizes = np.sort(sizes, axis=1)[:, ::-1]
    first_width, first_height = flat_sizes[0].tolist()
    width = max(
        math.ceil(1.02 * math.sqrt(flat_sizes.prod(axis=1).sum())),
        int(flat_sizes[:, 0].max()) + first_width,
    )
    order = 1 + np.lexsort((-flat_sizes[1:, 0], -flat_sizes[1:, 1]))
    corners, top = np.zeros_like(sizes), 0
    free, count = np.zeros((2 * len(sizes) + 2, 4), dtype=np.int64), 0  # x, y, width and height.
    smallest = flat_sizes.min(axis=0).tolist()

    def release(x: int, y: int, across: int, up: int) -> None:
        nonlocal count
        if across >= smallest[0] and up >= smallest[1]:
            free[count], count = (x, y, across, up), count + 1

    # Boxes of the same size are placed together, side by side, as many at a time as fit.
    heads = np.flatnonzero(np.diff(flat_sizes[order], axis=0, prepend=0).any(axis=1))
    for same_size in np.split(order, heads[1:]) if len(order) else ():
        across, up = flat_sizes[same_size[0]].tolist()
        while len(same_size):
            fits = np.flatnonzero((free[:count, 2] >= across) & (free[:count, 3] >= up))
            if len(fits):
                best = fits[free[fits, 3].argmin()]
                x, y, room, height = free[best].tolist()
                free[best] = free[count := count - 1]
            else:
                x, y, height = first_width * (top == 0), top, max(up, first_height * (top == 0))
                room, top = width - x, top + height
            taken, same_size = same_size[: room // across], same_size[room // across :]
            corners[taken, 0], corners[taken, 1] = x + across * np.arange(len(taken)), y
            used = across * len(taken)
            release(x + used, y, room - used, height)
            release(x, y + up, used, height - up)
    return corners, is_rotated, (width, max(top, first_height))


class Charts(NamedTuple):
    owners: Ints  # For each face, the index of its chart.
    # (corners, 2) each face corner's position in the plane of its chart, in the polygons' units.
    places: Floats
    lows: Floats  # (charts, 2) the low corner of each chart's bounding rectangle.
    highs: Floats


class Atlas(NamedTuple):
    """Packed charts. Coordinates are in texels, with texel centres at whole numbers."""

    places: Floats  # (corners, 2) each face corner's position in the atlas.
    owners: Ints  # For each face, the index of its chart.
    lows: Ints  # (charts, 2) each chart's first texel.
    sizes: Ints  # (charts, 2) each chart's width and height.
    size: tuple[int, int]


def find_charts(polygons: Polygons, groups: Ints, patches: Ints) -> Charts:
    """Join adjacent faces into charts. Faces in different `groups` are never joined.

    `patches` has the index of each face's patch, or -1 if the face is not part of a patch.
    """
    faces, vectors = owners_of(polygons.sizes), polygons.area_vectors()
    normals = unit(vectors)
    tails = weld(polygons.corners, groups[faces], _SAME_POINT)[0]
    twins = twin_edges(tails, tails[successors(polygons.starts)])
    first, second = faces[twins >= 0], faces[twins[twins >= 0]]
    main_axes = np.column_stack([normals, -normals]).argmax(axis=1)
    is_same_patch = (patches[first] >= 0) & (patches[first] == patches[second])
    is_bent = is_same_patch & (main_axes[first] == main_axes[second])
    is_joined = is_bent | (dot(normals[first], normals[second]) > _FLAT_COSINE)
    owners = connected_sets(len(polygons), first[is_joined], second[is_joined])
    return _flattened(polygons, vectors, owners)


def pack_charts(polygons: Polygons, charts: Charts, texel: float, gap: int, max_size: int) -> Atlas:
    """Pack charts into an atlas, each from 1 to `max_size` texels wide.

    The 2 by 2 texels at the origin are reserved for unlit faces.
    """
    spans = charts.highs - charts.lows
    steps = np.maximum(np.minimum(spans, texel), spans / max_size).clip(min=1e-9)
    # Align a chart to the world's grid where possible, so that its texels match its neighbours'.
    starts = np.where(steps == texel, np.floor(charts.lows / texel + 1e-6) * texel, charts.lows)
    sizes = np.ceil((charts.highs - starts) / steps - 1e-6).astype(np.int64).clip(min=1) + 1
    corners, is_rotated, size = pack_boxes(np.vstack([[2, 2], sizes]) + gap)
    lows, is_rotated = corners[1:] + (gap + 1) // 2, is_rotated[1:, np.newaxis]
    rows = charts.owners.repeat(polygons.sizes)
    places = (charts.places - starts[rows]) / steps[rows]
    # Rotate the charts that were packed on their side by 90 degrees. Just swapping X and Y would
    # mirror them.
    rotated = np.column_stack([sizes[rows, 1] - 1 - places[:, 1], places[:, 0]])
    places = np.where(is_rotated[rows], rotated, places) + lows[rows]
    return Atlas(places, charts.owners, lows, np.where(is_rotated, sizes[:, ::-1], sizes), size)


def _flattened(polygons: Polygons, vectors: Floats, owners: Ints) -> Charts:
    """Project each chart onto its plane, with its longest edge along U to keep its box tight."""
    rows, count = owners.repeat(polygons.sizes), int(owners.max()) + 1
    normals = unit(group_sums(owners, vectors))
    edges = polygons.corners[successors(polygons.starts)] - polygons.corners
    # Axis-aligned edges count double, so that U follows a wall's outline rather than a longer
    # diagonal between two of its faces.
    weights = lengths(edges) * (1 + (np.abs(unit(edges)).max(axis=1) > _FLAT_COSINE))
    order = np.lexsort((-weights.round(3), rows))
    firsts = np.searchsorted(rows[order], np.arange(count))
    across = unit(cross(normals, edges[order[firsts]]))
    axes = np.stack([cross(across, normals), across], axis=1)
    places = dot(axes[rows], polygons.corners[:, np.newaxis])
    lows, highs = (each.reduceat(places[order], firsts) for each in (np.minimum, np.maximum))
    return Charts(owners, places, lows, highs)


def lightmap_uvs(mesh: Mesh, is_lit: Bools) -> Floats:
    """Return a mesh's (corners, 2) light map UVs, from 0 to 1, with uniform texel density.

    All the unlit faces are mapped to a single point.
    """
    whole = Polygons(mesh.positions[mesh.corner_vertices], mesh.face_starts)
    rows = np.flatnonzero(is_lit)
    places, side = np.full((len(whole.corners), 2), 0.5), _SIDE
    if len(rows):
        polygons, patches = whole.take(rows), np.full(len(rows), -1)
        if mesh.sources:
            patches = mesh.sources.patches[rows]
        charts = find_charts(polygons, np.zeros_like(rows), patches)
        # Solve for the texel size at which the charts and their gaps would just fill the image.
        spans = charts.highs - charts.lows
        room = max(0.9 * _SIDE**2 - 9 * len(charts.lows), _SIDE**2 / 2)
        area, edges = spans.prod(axis=1).sum(), 3 * spans.sum()
        texel = (edges + np.sqrt(edges**2 + 4 * room * area)) / (2 * room)
        texel = max(texel, spans.max() / (_SIDE - 8), 1e-6)
        atlas = pack_charts(polygons, charts, texel, _GAP, _SIDE)
        places[ranges(whole.starts[rows], polygons.sizes)], side = atlas.places, max(atlas.size)
    uvs: Floats = (places + 0.5) / side
    return uvs

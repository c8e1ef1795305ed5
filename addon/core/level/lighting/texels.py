"""Where on the level each texel of an atlas is lit."""

from collections.abc import Generator
from typing import NamedTuple

import numpy as np

from ...arrays import (
    Floats,
    Ints,
    batches,
    dot,
    lengths,
    owners_of,
    ranges,
    starts_of,
    successors,
    unit,
)
from ...geometry.polygons import Polygons
from ..brushes.charts import Atlas

# A texel further than this from a face is no part of any colour on it.
_REACH = 1.42
_EDGES_PER_BATCH = 1 << 18
# One that is beside its face is lit this far inside, in texels: a wall may stand on the edge.
_INSET = 0.06


class Texels(NamedTuple):
    places: Ints  # (n, 2) in the atlas.
    faces: Ints
    points: Floats
    normals: Floats


def find_texels(
    polygons: Polygons, normals: Floats, atlas: Atlas
) -> Generator[float, None, Texels]:
    """It pauses often, to say what share is done. `normals` has a row for each corner."""
    flat, charts = Polygons(atlas.places, polygons.starts), atlas.owners
    least, most = flat.bounds()
    lows = np.maximum(np.floor(least + 1e-4).astype(np.int64), atlas.lows[charts])
    highs = np.minimum(
        np.ceil(most - 1e-4).astype(np.int64), (atlas.lows + atlas.sizes - 1)[charts]
    )
    spans = (highs - lows + 1).clip(min=1)
    # A strip is one row of a face's box.
    strip_faces = owners_of(spans[:, 1])
    strip_rows = ranges(lows[:, 1], spans[:, 1])
    parts = []
    for batch in batches((spans[:, 0] * polygons.sizes)[strip_faces], _EDGES_PER_BATCH):
        counts = spans[strip_faces[batch], 0]
        faces = strip_faces[batch].repeat(counts)
        places = np.column_stack(
            [ranges(lows[strip_faces[batch], 0], counts), strip_rows[batch].repeat(counts)]
        )
        nearest, distances = _nearest(flat, faces, places.astype(np.float64))
        kept = distances < _REACH
        parts.append((places[kept], faces[kept], nearest[kept], distances[kept]))
        yield 0.5 * batch.stop / len(strip_faces)
    places, faces, nearest, distances = (
        np.concatenate(column) for column in zip(*parts, strict=True)
    )
    keys = places[:, 1] * atlas.size[0] + places[:, 0]
    order = np.lexsort((distances, keys))
    best = order[np.unique(keys[order], return_index=True)[1]]
    places, faces, nearest = places[best], faces[best], nearest[best]
    points, ways = np.empty((len(best), 3)), np.empty((len(best), 3))
    values = np.hstack([polygons.corners, normals])
    for batch in batches(polygons.sizes[faces], _EDGES_PER_BATCH):
        points[batch], ways[batch] = np.hsplit(
            _blended(flat, values, faces[batch], nearest[batch]), 2
        )
        yield 0.5 + 0.5 * batch.stop / len(best)
    return Texels(places, faces, points, unit(ways))


def _spokes(flat: Polygons, faces: Ints, places: Floats) -> tuple[Floats, Floats, Ints, Ints]:
    """From each place to both ends of each edge of its face; those edges; each place's first."""
    counts = flat.sizes[faces]
    edges, starts = ranges(flat.starts[faces], counts), starts_of(counts)
    tails = flat.corners[edges] - places.repeat(counts, axis=0)
    return tails, tails[successors(starts)], edges, starts


def _nearest(flat: Polygons, faces: Ints, places: Floats) -> tuple[Floats, Floats]:
    """The nearest place that is just inside each face, and how far the face is."""
    tails, heads, _, starts = _spokes(flat, faces, places)
    sides = heads - tails
    squares = np.maximum(dot(sides, sides), 1e-12)
    feet = tails + sides * (-dot(tails, sides) / squares).clip(0, 1)[:, np.newaxis]
    gaps = dot(feet, feet)
    turns = tails[:, 0] * heads[:, 1] - tails[:, 1] * heads[:, 0]
    crosses = ((tails[:, 1] > 0) != (heads[:, 1] > 0)) & ((turns > 0) == (sides[:, 1] > 0))
    is_inside = np.logical_xor.reduceat(crosses, starts[:-1])
    least = np.minimum.reduceat(gaps, starts[:-1])
    # At a corner, both of its edges push it inward.
    is_near = gaps <= least.repeat(np.diff(starts)) + 1e-9
    inward = sides[:, ::-1] * [-1, 1] / np.sqrt(squares)[:, np.newaxis]
    shares = is_near[:, np.newaxis]
    moves = np.add.reduceat((feet + _INSET * inward) * shares, starts[:-1])
    moves /= np.add.reduceat(shares.astype(np.int64), starts[:-1])
    moves[is_inside & (least > _INSET**2)] = 0
    return places + moves, np.where(is_inside, -1, 1) * np.sqrt(least)


def _blended(flat: Polygons, values: Floats, faces: Ints, places: Floats) -> Floats:
    """The corners' values at each place, by mean value coordinates, which suit concave faces."""
    tails, heads, edges, starts = _spokes(flat, faces, places)
    reaches, following = np.maximum(lengths(tails), 1e-9), successors(starts)
    turns = tails[:, 0] * heads[:, 1] - tails[:, 1] * heads[:, 0]
    halves = turns / np.maximum(reaches * reaches[following] + dot(tails, heads), 1e-12)
    weights = halves.copy()
    weights[following] += halves
    weights /= reaches
    # A face with no area has no inside.
    totals = np.add.reduceat(weights, starts[:-1])
    weights[(np.abs(totals) < 1e-9).repeat(np.diff(starts))] = 1
    sums = np.add.reduceat(values[edges] * weights[:, np.newaxis], starts[:-1])
    blended: Floats = sums / np.add.reduceat(weights, starts[:-1])[:, np.newaxis]
    return blended

"""Resamples the user's materials, UVs and attributes from a brush side's old faces to its new."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..arrays import (
    Bools,
    Floats,
    Ints,
    batches,
    cross,
    dot,
    lengths,
    marked,
    owners_of,
    pack_pairs,
    ranges,
    run_heads,
    unit,
)
from ..geometry.boxes import BoxIndex, set_apart
from ..geometry.clipping import clip
from ..geometry.polygons import Planes, Polygons, barycentric
from ..geometry.surfaces import weld
from .paint import Layer, Paint, Triangles

# A point within this many map units of a triangle or an edge is on it.
_ON_FACE = 0.05
# The first search for the nearest triangle has this radius, in map units.
_NEARBY = 2.0
# A triangle with less area than this has no inside to interpolate over.
_MIN_AREA = 1e-4
# A corner is sampled this fraction of the way to its triangle's centre, so that it does not pick up
# values from the neighbouring face.
_INSET = 0.01
# An old face that the user edited can pass its values to a new face if it covered this fraction of
# the new face.
_CLAIMING_FRACTION = 0.25
_PAIRS_PER_BATCH = 1 << 18
# Values of these types are not blended.
_DISCRETE_TYPES = ("INT", "BOOLEAN", "STRING")


class _Sample(NamedTuple):
    """For each corner of each new triangle: an old triangle, and the weights of its corners."""

    rows: Ints  # (n, 3), or -1.
    weights: Floats  # (n, 3, 3)

    def of(self, values: Floats, *, is_discrete: bool = False) -> Floats:
        weights = np.eye(3)[self.weights.argmax(axis=2)] if is_discrete else self.weights
        weights = weights[..., np.newaxis]
        terms = np.where(weights == 0, 0, weights * values[self.rows])
        return np.where((self.rows >= 0)[..., np.newaxis], terms.sum(axis=2), np.nan)


def resample(paint: Paint, new: Triangles) -> tuple[dict[Layer, Floats], Bools]:
    """Sample each layer at the new triangles' corners, with NaN where the user set no value.

    Also returns a mask of the old triangles whose values have found a new face.
    """
    old = paint.triangles
    twins, has_twin = _twins(old, new)
    loose = np.flatnonzero((twins < 0) & np.isin(new.sides, old.sides))
    face_rows, is_covered = _face_rows(paint, new, twins, loose)
    same = _Sample(twins[:, np.newaxis].repeat(3, axis=1), np.tile(np.eye(3), (len(twins), 1, 1)))
    corners = new.points[loose].reshape(-1, 3)
    insets = corners + _INSET * (new.points[loose].mean(axis=1).repeat(3, axis=0) - corners)

    def sample(rows: Ints, weights: Floats) -> _Sample:
        whole = _Sample(same.rows.copy(), same.weights.copy())
        whole.rows[loose], whole.weights[loose] = rows.reshape(-1, 3), weights.reshape(-1, 3, 3)
        return whole

    rows, _ = _nearest(insets, new.sides[loose].repeat(3), old.points, old.sides)
    blended = sample(rows, _clamped(_weights(corners, old.points, rows)))
    # A new face takes all its UVs from one old face. Outside that face, they are extrapolated from
    # its largest triangle.
    largest = face_rows[loose].repeat(3)
    rows, gaps = _nearest(insets, old.faces[largest], paint.unstretched, old.faces)
    rows = np.where((gaps < _ON_FACE) & (largest >= 0), rows, largest)
    continued = sample(rows, _weights(corners, paint.unstretched, rows))
    of_face = _Sample(face_rows[:, np.newaxis].repeat(3, axis=1), same.weights)

    layers = {}
    for layer, values in paint.layers.items():
        if layer.domain == "EDGE":
            chosen = sample(*_edges(old, ~np.isnan(values[..., 0]), new.take(loose)))
        elif layer.domain == "FACE":
            chosen = of_face
        else:
            chosen = continued if layer[1:] == ("CORNER", "FLOAT2") else blended
        layers[layer] = chosen.of(values, is_discrete=layer.data_type.startswith(_DISCRETE_TYPES))
    lives = marked(old.faces[is_covered | has_twin], int(old.faces.max()) + 1)
    lives[old.faces[face_rows[face_rows >= 0]]] = True
    return layers, lives[old.faces]


def on_faces_under(paint: Paint, new: Triangles) -> Paint:
    """Give paint the sides of the new faces that it lies on, where there are no brushes to follow.

    A triangle is repeated for each such side. One that lies on none keeps the side -1.
    """
    old = paint.triangles
    olds, news, _ = _overlaps(*(each._replace(sides=0 * each.sides) for each in (old, new)))
    normals = unit(new.take(news).area_vectors())
    heights = dot(old.points[olds] - new.points[news, :1], normals[:, np.newaxis])
    is_on = (np.abs(heights) < _ON_FACE).all(axis=1)
    is_on &= dot(old.take(olds).area_vectors(), normals) > 0
    count = int(new.sides.max(initial=0)) + 2
    keys = np.unique(pack_pairs(olds[is_on], new.sides[news[is_on]] + 1, count))
    lost = np.flatnonzero(~marked(olds[is_on], len(paint)))
    rows, sides = np.divmod(np.append(keys, pack_pairs(lost, 0 * lost, count)), count)
    # A face that lies on several sides counts as a separate face on each.
    faces = np.unique(pack_pairs(old.faces[rows], sides, count), return_inverse=True)[1]
    return replace(
        paint.take(rows), triangles=old.take(rows)._replace(faces=faces, sides=sides - 1)
    )


def _twins(old: Triangles, new: Triangles) -> tuple[Ints, Bools]:
    """For each new triangle, find the first old triangle with the same side and corners, or -1.

    Also returns a mask of the old triangles that have such a twin.
    """
    points = np.concatenate([old.points, new.points])
    labels = np.append(old.sides, new.sides)
    for corner in range(3):
        labels, firsts = weld(points[:, corner], labels, _ON_FACE / 10)
    olds, news = np.split(labels, [len(old.sides)])
    return np.where(firsts[news] < len(olds), firsts[news], -1), np.isin(olds, news)


def _face_rows(paint: Paint, new: Triangles, twins: Ints, loose: Ints) -> tuple[Ints, Bools]:
    """Choose the old face that each new face inherits its values from.

    The old face with the most overlap is chosen, but faces that the user edited take priority.
    Returns, for each new triangle, the largest triangle of the chosen face. Also returns a mask of
    the old triangles that a changed face still covers.
    """
    old = paint.triangles
    areas = lengths(old.area_vectors())
    largest = np.zeros(int(old.faces.max()) + 1, dtype=np.int64)
    largest[old.faces[np.argsort(areas)]] = np.argsort(areas)
    sources = np.full(int(new.faces.max()) + 1, -1, dtype=np.int64)
    nearest, _ = _nearest(new.points[loose].mean(axis=1), new.sides[loose], old.points, old.sides)
    sources[new.faces[loose[nearest >= 0]]] = old.faces[nearest[nearest >= 0]]
    sources[new.faces[twins >= 0]] = old.faces[twins[twins >= 0]]

    changed = np.flatnonzero(np.isin(new.faces, new.faces[loose]))
    under, over, shared = _overlaps(old, new.take(changed))
    keys = pack_pairs(old.faces[under], new.faces[changed[over]], len(sources))
    pairs, labels = np.unique(keys, return_inverse=True)
    olds, news = np.divmod(pairs, len(sources))
    shared = np.bincount(labels, shared).astype(np.float64)
    most, covered = np.zeros(len(largest)), np.bincount(news, shared)[news]
    np.maximum.at(most, olds, shared)
    has_claim = (shared == most[olds]) | (shared > _CLAIMING_FRACTION * covered)
    order = np.lexsort((-olds, shared.round(2), has_claim & paint.is_set[largest[olds]]))
    sources[news[order]] = olds[order]
    return np.where(sources >= 0, largest[sources], -1)[new.faces], marked(under, len(paint))


def _overlaps(old: Triangles, new: Triangles) -> tuple[Ints, Ints, Floats]:
    """List the pairs of old and new triangles that overlap on a brush side, and the shared area."""
    found = [(old.faces[:0], new.faces[:0], np.empty(0))]
    usable = np.flatnonzero(_have_area(new.points))
    index = BoxIndex(*_boxes(new.points[usable], new.sides[usable], _ON_FACE))
    for olds, items in index.overlaps(*_boxes(old.points, old.sides, 0.0)):
        news, parts = usable[items], Polygons.uniform(old.points[olds])
        for corner in range(3):
            tails, heads = new.points[news, corner], new.points[news, (corner + 1) % 3]
            outward = unit(cross(heads - tails, new.take(news).area_vectors()))
            parts, kept = clip(parts, Planes(outward, dot(outward, tails)), _ON_FACE / 10)
            olds, news = olds[kept], news[kept]
        areas = parts.areas()
        found.append((olds[areas > _MIN_AREA], news[areas > _MIN_AREA], areas[areas > _MIN_AREA]))
    olds, news, areas = map(np.concatenate, zip(*found, strict=True))
    return olds, news, areas


def _boxes(triangles: Floats, groups: Ints, margin: float) -> tuple[Floats, Floats]:
    lows, highs = triangles.min(axis=1) - margin, triangles.max(axis=1) + margin
    return set_apart(lows, groups), set_apart(highs, groups)


def _pairs(groups: Ints, other_groups: Ints, others: Ints) -> Iterator[tuple[Ints, Ints]]:
    """Yield, in batches, each index of `groups` paired with each of `others` in the same group."""
    others = others[np.argsort(other_groups[others], kind="stable")]
    firsts = np.searchsorted(other_groups[others], groups)
    counts = np.searchsorted(other_groups[others], groups, "right") - firsts
    for batch in batches(counts, _PAIRS_PER_BATCH):
        yield batch.start + owners_of(counts[batch]), others[ranges(firsts[batch], counts[batch])]


def _nearest(points: Floats, groups: Ints, triangles: Floats, owners: Ints) -> tuple[Ints, Floats]:
    """Find for each point the nearest triangle in its group, or -1, and the distance to it."""
    rows, gaps = np.full(len(points), -1, dtype=np.int64), np.full(len(points), np.inf)
    usable = np.flatnonzero(_have_area(triangles) & np.isin(owners, groups))

    def measure(own: Ints, others: Ints) -> None:
        weights = _clamped(barycentric(points[own], triangles[others]))
        distances = lengths(np.einsum("ni,nik->nk", weights, triangles[others]) - points[own])
        order = np.lexsort((others, distances.round(4), own))
        best = order[run_heads(own[order])]
        best = best[distances[best] < gaps[own[best]]]
        rows[own[best]], gaps[own[best]] = others[best], distances[best]

    # Search nearby first: a patch has thousands of triangles, and most points are next to one.
    index = BoxIndex(*_boxes(triangles[usable], owners[usable], _NEARBY))
    places = set_apart(points, groups)
    for own, items in index.overlaps(places, places):
        measure(own, usable[items])
    far = np.flatnonzero(gaps > _NEARBY)
    for own, others in _pairs(groups[far], owners, usable):
        measure(far[own], others)
    return rows, gaps


def _edges(old: Triangles, is_set: Bools, new: Triangles) -> tuple[Ints, Floats]:
    """For each new edge, find the old edge in `is_set` that it overlaps most.

    Returns the `rows` and `weights` of a `_Sample`.
    """
    starts, ends = (p.reshape(-1, 3) for p in (new.points, np.roll(new.points, -1, axis=1)))
    tails, heads = (p.reshape(-1, 3) for p in (old.points, np.roll(old.points, -1, axis=1)))
    found = np.full(len(starts), -1, dtype=np.int64)
    wanted = np.flatnonzero(is_set & old.has_edge)
    for own, others in _pairs(new.sides.repeat(3), old.sides.repeat(3), wanted):
        spans = heads[others] - tails[others]
        offsets = np.stack([starts[own], ends[own]]) - tails[others]
        extents = dot(offsets, unit(spans)).clip(0, lengths(spans))
        is_in_line = (lengths(cross(offsets, unit(spans))) < _ON_FACE).all(axis=0)
        shared = (extents[1] - extents[0]) * is_in_line
        order = np.argsort(shared)
        order = order[shared[order] > _ON_FACE]
        found[own[order]] = others[order]
    return found // 3, np.eye(3)[found % 3]


def _have_area(triangles: Floats) -> Bools:
    spokes = triangles[:, 1:] - triangles[:, :1]
    return lengths(cross(spokes[:, 0], spokes[:, 1])) > 2 * _MIN_AREA


def _weights(points: Floats, triangles: Floats, rows: Ints) -> Floats:
    weights = np.tile([1.0, 0.0, 0.0], (len(points), 1))
    usable = (rows >= 0) & _have_area(triangles[rows])
    weights[usable] = barycentric(points[usable], triangles[rows[usable]])
    return weights


def _clamped(weights: Floats) -> Floats:
    """Clamp barycentric weights to the triangle. Tiny weights become exactly 0."""
    weights = np.where(weights < 1e-5, 0.0, weights)
    clamped: Floats = weights / weights.sum(axis=1, keepdims=True)
    return clamped

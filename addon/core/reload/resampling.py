"""Reads detail off the old faces of brush sides at the corners of their new ones."""

from collections.abc import Iterator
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
from .details import Details, Layer, Triangles

# In map units: a point this near to a triangle or an edge is on it.
ON_FACE = 0.05
# The search for the nearest triangle looks this far at first.
NEARBY = 2.0
# A triangle with less area than this has no inside to interpolate over.
MIN_AREA = 1e-4
# A corner is looked up this far inside its triangle, so that it is on the right side of a seam.
INSET = 0.01
# A new face takes after one of the user's that had this share of its place.
CLAIMING_SHARE = 0.25
PAIRS_PER_BATCH = 1 << 18
# Values of these types are not blended.
DISCRETE_TYPES = ("INT", "BOOLEAN", "STRING")


class Sample(NamedTuple):
    """For each corner of each new triangle: an old triangle, and the weights of its corners."""

    rows: Ints  # (n, 3), or -1.
    weights: Floats  # (n, 3, 3)

    def of(self, values: Floats, *, is_discrete: bool = False) -> Floats:
        weights = np.eye(3)[self.weights.argmax(axis=2)] if is_discrete else self.weights
        terms = np.where(
            weights[..., np.newaxis] == 0, 0, weights[..., np.newaxis] * values[self.rows]
        )
        return np.where((self.rows >= 0)[..., np.newaxis], terms.sum(axis=2), np.nan)


def resample(details: Details, new: Triangles) -> tuple[dict[Layer, Floats], Bools]:
    """Each layer on the new triangles, NaN where it has no value; and which old ones live on."""
    old = details.triangles
    twins, has_twin = _twins(old, new)
    loose = np.flatnonzero((twins < 0) & np.isin(new.sides, old.sides))
    face_rows, is_covered = _face_rows(details, new, twins, loose)
    same = Sample(twins[:, np.newaxis].repeat(3, axis=1), np.tile(np.eye(3), (len(twins), 1, 1)))
    corners = new.points[loose].reshape(-1, 3)
    insets = corners + INSET * (new.points[loose].mean(axis=1).repeat(3, axis=0) - corners)

    def sample(rows: Ints, weights: Floats) -> Sample:
        whole = Sample(same.rows.copy(), same.weights.copy())
        whole.rows[loose], whole.weights[loose] = rows.reshape(-1, 3), weights.reshape(-1, 3, 3)
        return whole

    rows, _ = _nearest(insets, new.sides[loose].repeat(3), old.points, old.sides)
    blended = sample(rows, _clamped(_weights(corners, old.points, rows)))
    # A face's UVs all come from one old face, and go on beyond it as they do on most of it.
    largest = face_rows[loose].repeat(3)
    rows, gaps = _nearest(insets, old.faces[largest], details.unstretched, old.faces)
    rows = np.where((gaps < ON_FACE) & (largest >= 0), rows, largest)
    continued = sample(rows, _weights(corners, details.unstretched, rows))
    of_face = Sample(face_rows[:, np.newaxis].repeat(3, axis=1), same.weights)

    layers = {}
    for layer, values in details.layers.items():
        if layer.domain == "EDGE":
            chosen = sample(*_edges(old, ~np.isnan(values[..., 0]), new.take(loose)))
        elif layer.domain == "FACE":
            chosen = of_face
        else:
            chosen = (
                continued if (layer.domain, layer.data_type) == ("CORNER", "FLOAT2") else blended
            )
        layers[layer] = chosen.of(values, is_discrete=layer.data_type.startswith(DISCRETE_TYPES))
    lives = marked(old.faces[is_covered | has_twin], int(old.faces.max()) + 1)
    lives[old.faces[face_rows[face_rows >= 0]]] = True
    return layers, lives[old.faces]


def _twins(old: Triangles, new: Triangles) -> tuple[Ints, Bools]:
    """For each new triangle, the first old one of its side with the very same corners, or -1.

    Also which old ones have such a new one.
    """
    points = np.concatenate([old.points, new.points])
    labels = np.append(old.sides, new.sides)
    for corner in range(3):
        labels, firsts = weld(points[:, corner], labels, ON_FACE / 10)
    olds, news = np.split(labels, [len(old.sides)])
    return np.where(firsts[news] < len(olds), firsts[news], -1), np.isin(olds, news)


def _face_rows(details: Details, new: Triangles, twins: Ints, loose: Ints) -> tuple[Ints, Bools]:
    """For each new triangle, the largest one of the old face that its own face takes after.

    That is the one which it shares most with. But a face of the user's is never merged away into
    one that is plain. Also returns which old triangles a changed face still covers.
    """
    old = details.triangles
    areas = lengths(old.area_vectors())
    largest = np.zeros(int(old.faces.max()) + 1, dtype=np.int64)
    largest[old.faces[np.argsort(areas)]] = np.argsort(areas)
    sources = np.full(int(new.faces.max()) + 1, -1, dtype=np.int64)
    nearest, _ = _nearest(new.points[loose].mean(axis=1), new.sides[loose], old.points, old.sides)
    sources[new.faces[loose[nearest >= 0]]] = old.faces[nearest[nearest >= 0]]
    sources[new.faces[twins >= 0]] = old.faces[twins[twins >= 0]]

    changed = np.flatnonzero(np.isin(new.faces, new.faces[loose]))
    under, over, shared = _overlaps(old, new.take(changed))
    pairs, labels = np.unique(
        pack_pairs(old.faces[under], new.faces[changed[over]], len(sources)), return_inverse=True
    )
    (olds, news), shared = (
        np.divmod(pairs, len(sources)),
        np.bincount(labels, shared).astype(np.float64),
    )
    most, covered = np.zeros(len(largest)), np.bincount(news, shared)[news]
    np.maximum.at(most, olds, shared)
    has_claim = (shared == most[olds]) | (shared > CLAIMING_SHARE * covered)
    order = np.lexsort((-olds, shared.round(2), has_claim & details.is_set[largest[olds]]))
    sources[news[order]] = olds[order]
    return np.where(sources >= 0, largest[sources], -1)[new.faces], marked(under, len(details))


def _overlaps(old: Triangles, new: Triangles) -> tuple[Ints, Ints, Floats]:
    """Each old and new triangle of one side that share some area, and how much."""
    found = [(old.faces[:0], new.faces[:0], np.empty(0))]
    usable = np.flatnonzero(_have_area(new.points))
    index = BoxIndex(*_boxes(new.points[usable], new.sides[usable], ON_FACE))
    for olds, items in index.overlaps(*_boxes(old.points, old.sides, 0.0)):
        news, parts = usable[items], Polygons.uniform(old.points[olds])
        for corner in range(3):
            tails, heads = new.points[news, corner], new.points[news, (corner + 1) % 3]
            outward = unit(cross(heads - tails, new.take(news).area_vectors()))
            parts, kept = clip(parts, Planes(outward, dot(outward, tails)), ON_FACE / 10)
            olds, news = olds[kept], news[kept]
        areas = parts.areas()
        found.append((olds[areas > MIN_AREA], news[areas > MIN_AREA], areas[areas > MIN_AREA]))
    olds, news, areas = map(np.concatenate, zip(*found, strict=True))
    return olds, news, areas


def _boxes(triangles: Floats, groups: Ints, margin: float) -> tuple[Floats, Floats]:
    lows, highs = triangles.min(axis=1) - margin, triangles.max(axis=1) + margin
    return set_apart(lows, groups), set_apart(highs, groups)


def _pairs(groups: Ints, other_groups: Ints, others: Ints) -> Iterator[tuple[Ints, Ints]]:
    """Each index of `groups` with each of `others` that is in its group, in batches."""
    others = others[np.argsort(other_groups[others], kind="stable")]
    firsts = np.searchsorted(other_groups[others], groups)
    counts = np.searchsorted(other_groups[others], groups, "right") - firsts
    for batch in batches(counts, PAIRS_PER_BATCH):
        yield batch.start + owners_of(counts[batch]), others[ranges(firsts[batch], counts[batch])]


def _nearest(points: Floats, groups: Ints, triangles: Floats, owners: Ints) -> tuple[Ints, Floats]:
    """For each point, the nearest triangle whose owner is its group, or -1; and how far that is."""
    rows, gaps = np.full(len(points), -1, dtype=np.int64), np.full(len(points), np.inf)
    usable = np.flatnonzero(_have_area(triangles) & np.isin(owners, groups))

    def measure(own: Ints, others: Ints) -> None:
        weights = _clamped(barycentric(points[own], triangles[others]))
        distances = lengths(np.einsum("ni,nik->nk", weights, triangles[others]) - points[own])
        order = np.lexsort((others, distances.round(4), own))
        best = order[run_heads(own[order])]
        best = best[distances[best] < gaps[own[best]]]
        rows[own[best]], gaps[own[best]] = others[best], distances[best]

    # A patch has thousands of triangles, and nearly every point is right beside one of them.
    index = BoxIndex(*_boxes(triangles[usable], owners[usable], NEARBY))
    places = set_apart(points, groups)
    for own, items in index.overlaps(places, places):
        measure(own, usable[items])
    far = np.flatnonzero(gaps > NEARBY)
    for own, others in _pairs(groups[far], owners, usable):
        measure(far[own], others)
    return rows, gaps


def _edges(old: Triangles, is_set: Bools, new: Triangles) -> tuple[Ints, Floats]:
    """For each new edge, the old one with a value that it runs furthest along."""
    starts, ends = (p.reshape(-1, 3) for p in (new.points, np.roll(new.points, -1, axis=1)))
    tails, heads = (p.reshape(-1, 3) for p in (old.points, np.roll(old.points, -1, axis=1)))
    found = np.full(len(starts), -1, dtype=np.int64)
    wanted = np.flatnonzero(is_set & old.has_edge)
    for own, others in _pairs(new.sides.repeat(3), old.sides.repeat(3), wanted):
        spans = heads[others] - tails[others]
        offsets = np.stack([starts[own], ends[own]]) - tails[others]
        reaches = dot(offsets, unit(spans)).clip(0, lengths(spans))
        is_in_line = (lengths(cross(offsets, unit(spans))) < ON_FACE).all(axis=0)
        shared = (reaches[1] - reaches[0]) * is_in_line
        order = np.argsort(shared)
        order = order[shared[order] > ON_FACE]
        found[own[order]] = others[order]
    return found // 3, np.eye(3)[found % 3]


def _have_area(triangles: Floats) -> Bools:
    spokes = triangles[:, 1:] - triangles[:, :1]
    return lengths(cross(spokes[:, 0], spokes[:, 1])) > 2 * MIN_AREA


def _weights(points: Floats, triangles: Floats, rows: Ints) -> Floats:
    weights = np.tile([1.0, 0.0, 0.0], (len(points), 1))
    usable = (rows >= 0) & _have_area(triangles[rows])
    weights[usable] = barycentric(points[usable], triangles[rows[usable]])
    return weights


def _clamped(weights: Floats) -> Floats:
    """Those of a point on the triangle. At a corner or an edge, the others are exactly 0."""
    weights = np.where(weights < 1e-5, 0.0, weights)
    clamped: Floats = weights / weights.sum(axis=1, keepdims=True)
    return clamped

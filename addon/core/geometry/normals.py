"""Smooth shading across the faces that meet at a point."""

import numpy as np

from ..arrays import (
    Floats,
    Ints,
    batches,
    dot,
    group_sums,
    owners_of,
    ranges,
    starts_of,
    successors,
    unit,
)
from .polygons import Polygons
from .surfaces import weld

# Corners within this distance count as one point, even if their faces share no vertex.
SAME_POINT = 0.01
SAME_NORMAL = 1e-6
_SHARED_NORMAL = 1e-3  # Blender stores a mesh's custom normals less exactly.
PAIRS_PER_BATCH = 1 << 20


def smooth_normals(
    polygons: Polygons,
    normals: Floats,
    groups: Ints,
    angles: Floats,
    inner_angles: Floats | None = None,
) -> Floats:
    """Average each corner's normal with those at the same point that differ by a small angle.

    `normals` is per corner. `groups`, `angles` and `inner_angles` are per polygon, and only
    polygons of the same group are smoothed together. `angles` is the limit in degrees, and
    `inner_angles` replaces it at concave edges. Each normal is weighted by its corner's angle, so
    it does not matter how a face is cut up.
    """
    faces = owners_of(polygons.sizes)
    weights = _corner_angles(polygons)
    limits = np.column_stack([angles, angles if inner_angles is None else inner_angles])
    cosines = np.cos(np.radians(limits))[faces]
    inward = polygons.centres()[faces] - polygons.corners

    points, _ = weld(polygons.corners, groups[faces], SAME_POINT)
    # Merge corners with the same position and normal, so that stacked faces add no pairs to test.
    alike, rows = weld(normals, points, SAME_NORMAL)
    points, normals, cosines = points[rows], normals[rows], cosines[rows]
    inward = group_sums(alike, inward, len(rows))
    weights = np.bincount(alike, weights).astype(np.float64)

    point_counts = np.bincount(points)
    firsts, counts = starts_of(point_counts)[points], point_counts[points]
    totals = np.empty_like(normals)
    for batch in batches(counts, PAIRS_PER_BATCH):
        own, other = batch.start + owners_of(counts[batch]), ranges(firsts[batch], counts[batch])
        rise = dot(normals[own], inward[other]) + dot(normals[other], inward[own])
        side = (rise > SAME_POINT).astype(np.int64)
        min_cosines = np.maximum(cosines[own, side], cosines[other, side])
        is_close = dot(normals[own], normals[other]) >= min_cosines
        weighted = normals[other] * (weights[other] * is_close)[:, np.newaxis]
        totals[batch] = np.add.reduceat(weighted, starts_of(counts[batch])[:-1])
    return np.where(totals.any(axis=1, keepdims=True), unit(totals), normals)[alike]


def weighted_by_area(polygons: Polygons, normals: Floats, groups: Ints) -> Floats:
    """Average anew the corners that share a point and a smooth normal, with their faces' areas.

    `groups` is per polygon. A corner that shares its normal with no other plane keeps it.
    """
    faces = owners_of(polygons.sizes)
    points, _ = weld(polygons.corners, groups[faces], SAME_POINT)
    alike, rows = weld(normals, points, _SHARED_NORMAL)
    vectors = polygons.area_vectors()[faces]
    totals = unit(group_sums(alike, vectors * _corner_angles(polygons)[:, np.newaxis], len(rows)))
    is_shared = dot(totals[alike], unit(vectors)) < 1 - SAME_NORMAL
    is_shared &= totals[alike].any(axis=1)
    return np.where(is_shared[:, np.newaxis], totals[alike], normals)


def _corner_angles(polygons: Polygons) -> Floats:
    following = successors(polygons.starts)
    edges = unit(polygons.corners[following] - polygons.corners)
    angles = np.empty(len(following))
    angles[following] = np.arccos(np.clip(-dot(edges, edges[following]), -1, 1))
    return angles

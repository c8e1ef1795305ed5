"""Builds convex solids from their planes: closed, facing outward, with one polygon to a side."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from ..arrays import (
    Bools,
    Floats,
    Ints,
    are_within,
    batches,
    dot,
    marked,
    owners_of,
    pack_pairs,
    ranges,
    run_heads,
    starts_of,
)
from ..memo import Call, same_runs
from .corners import MAX_COORDINATE, clipped_faces, find_corners, work_per_solid
from .polygons import Planes, Polygons, plane_axes
from .surfaces import Surface, have_area, twin_edges, weld

# The most sides that a solid may have, because the work grows with the square of the count. Real
# brushes have up to 362.
MAX_SIDES = 1024
# Two sides are the same plane if their unit normals and distances differ by less than these.
SAME_NORMAL, SAME_DISTANCE = 1e-6, 1e-4
# Pairs of (how far a corner may be outside a plane, the weld distance). The first closes nearly
# every solid. A solid fails to close if its planes miss a common corner by about the tolerance.
# It is then retried with the next pair, whose tolerances are well above or below that error.
TOLERANCES = ((1e-7, 1e-3), (1e-9, 1e-6), (1e-4, 1e-2), (1e-2, 1e-1))
NUMBERS_PER_BATCH = 1 << 20
# To sort a face's corners, their angles are rounded to this many steps and packed with the face's
# index into an int64. That leaves room for 30 million faces.
_ANGLE_STEPS = 1 << 38


class Fault(IntEnum):
    NONE = 0
    EMPTY = 1  # No volume is behind all the planes.
    OPEN = 2  # The solid extends beyond MAX_COORDINATE.
    TOO_MANY_SIDES = 3


@dataclass(frozen=True, slots=True)
class Solids:
    # `sources` has each face's plane index, ascending. No vertex is in two solids.
    surface: Surface
    faults: Ints  # Each solid's `Fault`.
    repeated: Bools  # True for a plane that duplicates an earlier plane of the same solid.


def build_solids(planes: Planes, owners: Ints, count: int) -> Solids:
    """Build `count` solids, each the space behind its planes.

    `owners` has the index of each plane's solid, and must be in ascending order.
    """
    too_many = np.bincount(owners, minlength=count) > MAX_SIDES
    centres = _rough_centres(planes, owners, count)
    # Work relative to each solid's centre, so that distance from the origin costs no precision.
    local = Planes(planes.normals, -planes.signed_distances(centres[owners]))
    repeated = _find_repeats(local, owners, ~too_many[owners])

    parts, pending = [], ~too_many
    for in_front, welding in TOLERANCES:
        rows = np.flatnonzero(pending[owners] & ~repeated)
        surface = _build_faces(local, owners, rows, in_front, welding)
        surface = _moved(surface, owners, centres)
        is_done = _are_closed(surface, owners, count)
        parts.append(surface.take(np.flatnonzero(is_done[owners[surface.sources]])))
        pending &= ~is_done
        if not pending.any():
            break

    faults = np.select([too_many, pending], [Fault.TOO_MANY_SIDES, Fault.EMPTY], Fault.NONE)
    for rows in _batches_by_size(owners, np.flatnonzero(pending[owners] & ~repeated), min_sides=1):
        faces, places = clipped_faces(planes.normals[rows], planes.distances[rows])
        is_far = ~are_within(faces.corners, MAX_COORDINATE)
        faults[owners[rows.ravel()[places[owners_of(faces.sizes)[is_far]]]]] = Fault.OPEN
    surface = Surface.join(parts)
    surface = surface.take(np.argsort(surface.sources, kind="stable")).without_loose_vertices()
    return Solids(surface, faults, repeated)


def amend_solids(last: Call, planes: Planes, owners: Ints, count: int) -> Solids:
    """Like `build_solids`, but reuse the solids that are unchanged since its `last` call."""
    (old_planes, old_owners, old_count), old = last
    old_sizes = np.bincount(old_owners, minlength=old_count)
    sizes = np.bincount(owners, minlength=count)
    before = same_runs(old_planes.rows(), old_sizes, planes.rows(), sizes)
    kept, rows = np.flatnonzero(before >= 0), np.flatnonzero(before[owners] < 0)
    fresh = build_solids(planes[rows], owners[rows], count)

    old_rows = ranges(starts_of(old_sizes)[before[kept]], sizes[kept])
    new_rows = np.full(len(old_owners), -1, dtype=np.int64)
    new_rows[old_rows] = np.flatnonzero(before[owners] >= 0)
    faults, repeated = fresh.faults, np.zeros(len(owners), dtype=np.bool_)
    faults[kept] = old.faults[before[kept]]
    repeated[rows], repeated[new_rows[old_rows]] = fresh.repeated, old.repeated[old_rows]
    surface = Surface.join([old.surface, fresh.surface])
    sources = np.concatenate([new_rows[old.surface.sources], rows[fresh.surface.sources]])
    order = np.argsort(sources, kind="stable")[np.count_nonzero(sources < 0) :]
    surface = replace(surface, sources=sources).take(order).without_loose_vertices()
    return Solids(surface, faults, repeated)


def _rough_centres(planes: Planes, owners: Ints, count: int) -> Floats:
    """Find the integer point nearest to all of each solid's planes, by least squares."""
    present, firsts = np.unique(owners, return_index=True)
    normals = planes.normals
    matrices = np.add.reduceat(normals[:, :, np.newaxis] * normals[:, np.newaxis], firsts)
    targets = np.add.reduceat(normals * planes.distances[:, np.newaxis], firsts)
    centres = np.zeros((count, 3))
    # Add a small diagonal, so that there is a solution even if a solid is open along an axis.
    matrices += 1e-9 * np.eye(3)
    centres[present] = np.linalg.solve(matrices, targets[..., np.newaxis])[..., 0]
    return np.round(centres.clip(-MAX_COORDINATE, MAX_COORDINATE))


def _batches_by_size(owners: Ints, rows: Ints, min_sides: int) -> Iterator[Ints]:
    """Batch the plane indices `rows` into (solids, sides) arrays, by the solids' side counts."""
    sizes = np.bincount(owners[rows])[owners[rows]]
    for size in np.unique(sizes[sizes >= min_sides]).tolist():
        alike = rows[sizes == size].reshape(-1, size)
        for batch in batches(np.full(len(alike), work_per_solid(size)), NUMBERS_PER_BATCH):
            yield alike[batch]


def _find_repeats(planes: Planes, owners: Ints, wanted: Bools) -> Bools:
    repeated = np.zeros(len(planes), dtype=np.bool_)
    for rows in _batches_by_size(owners, np.flatnonzero(wanted), min_sides=2):
        normals, distances = planes.normals[rows], planes.distances[rows]
        is_parallel = normals @ normals.transpose(0, 2, 1) > 1 - SAME_NORMAL**2 / 2
        is_near = np.abs(distances[:, np.newaxis] - distances[..., np.newaxis]) < SAME_DISTANCE
        is_earlier = np.tri(rows.shape[1], k=-1, dtype=np.bool_)
        repeated[rows] = (is_parallel & is_near & is_earlier).any(axis=2)
    return repeated


def _build_faces(
    planes: Planes, owners: Ints, rows: Ints, in_front: float, welding: float
) -> Surface:
    all_points, all_triples = [np.empty((0, 3))], [np.empty((0, 3), np.int64)]
    for batch in _batches_by_size(owners, rows, min_sides=4):
        points, solids, sides = find_corners(
            planes.normals[batch], planes.distances[batch], in_front
        )
        is_near = are_within(points, 2 * MAX_COORDINATE)
        all_points.append(points[is_near])
        all_triples.append(batch[solids[:, np.newaxis], sides][is_near])
    points, triples = np.concatenate(all_points), np.concatenate(all_triples)
    labels, firsts = weld(points, owners[triples[:, 0]], welding)
    vertices = points[firsts]

    # Add each vertex once to the face of every plane that meets there.
    keys = np.sort(pack_pairs(triples, labels[:, np.newaxis], len(vertices)).ravel())
    faces, corners = np.divmod(keys[run_heads(keys)], max(len(vertices), 1))
    starts = np.append(np.flatnonzero(run_heads(faces)), len(faces))
    unordered = Surface(vertices, corners, starts, faces[starts[:-1]])
    order = _ring_order(unordered.polygons(), planes.normals[unordered.sources])
    surface = replace(unordered, corners=corners[order])

    # A plane that only touches an edge or a corner gets no face.
    return surface.take(np.flatnonzero(have_area(surface.polygons())))


def _ring_order(polygons: Polygons, normals: Floats) -> Ints:
    """Return the order that sorts each polygon's corners counter-clockwise about its normal."""
    owners = owners_of(polygons.sizes)
    spokes = polygons.corners - polygons.centres().take(owners, axis=0)
    x, y = (dot(spokes, axis.take(owners, axis=0)) for axis in plane_axes(normals))
    angles = ((np.arctan2(y, x) + np.pi) * (_ANGLE_STEPS / 7)).astype(np.int64)
    return np.argsort(pack_pairs(owners, angles, _ANGLE_STEPS), kind="stable")


def _moved(surface: Surface, owners: Ints, offsets: Floats) -> Surface:
    vertex_owners = np.zeros(len(surface.vertices), dtype=np.int64)
    vertex_owners[surface.corners] = np.repeat(owners[surface.sources], surface.sizes)
    return replace(surface, vertices=surface.vertices + offsets[vertex_owners])


def _are_closed(surface: Surface, owners: Ints, count: int) -> Bools:
    """Return a mask of the solids that are closed and lie within MAX_COORDINATE.

    A closed solid has at least four faces, and exactly two at each edge.
    """
    face_owners = owners[surface.sources]
    twins = twin_edges(*surface.edges())
    is_far = ~are_within(surface.vertices, MAX_COORDINATE)[surface.corners]
    is_flawed = (twins < 0) | (twins[twins] != np.arange(len(twins))) | is_far
    flawed = marked(np.repeat(face_owners, surface.sizes)[is_flawed], count)
    return (np.bincount(face_owners, minlength=count) >= 4) & ~flawed

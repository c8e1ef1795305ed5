"""Tessellates Bezier patches into smooth quads, without cracks where two patches meet.

A patch is a grid of subpatches: biquadratic surfaces with 3 by 3 control points. A "strip" is one
row or column of subpatches. A "cut" is a Bezier parameter, from 0 to 1, at which every subpatch of
a strip is subdivided.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...arrays import (
    Floats,
    Ints,
    cross,
    dot,
    lengths,
    marked,
    owners_of,
    pack_pairs,
    ranges,
    starts_of,
    unit,
)
from ...formats.map.parser import MAX_SUBDIVISIONS
from ...formats.map.records import MapFile, Patch
from ...formats.models.records import uvs_of
from ...geometry.boxes import BoxIndex
from ...geometry.corners import MAX_COORDINATE
from ...geometry.normals import smooth_normals
from ...geometry.surfaces import (
    Surface,
    edge_keys,
    first_of_duplicates,
    have_area,
    have_repeats,
    weld,
)
from ...problems import BrushworkError, Problem, ProblemKind
from ..entities.game_map import EntityTransforms
from .faces import FaceTable

# Two patch edges this close count as touching, because editors round the control points.
SAME_BORDER = 0.05
# Two subdivision points ("cuts") are merged if their Bezier parameters, from 0 to 1, differ by less
# than this.
SAME_CUT = 1e-3
# To compare UV error with the tolerance, one texture tile counts as this many map units. A flat
# patch is then subdivided too if its texture is distorted.
TILE_SIZE = 16.0
# To avoid cracks, a patch copies the vertices that its neighbours have on a shared edge. That may
# give its other neighbours new vertices to copy, so it is repeated up to this many times.
STITCHING_ROUNDS = 4
# Limit on the work in one stitching round, in batches of overlapping bounding boxes. It is reached
# only if thousands of patches are in one spot.
STITCHING_STEPS = 32

MAX_QUADS = 1_000_000
WELD_DISTANCE = 1e-3
# Patch surfaces that meet at more than this angle, in degrees, keep a sharp edge.
CREASE_ANGLE = 40.0
# Normals are sampled this far inside the parameter range, because the normal is undefined on an
# edge whose control points coincide.
NORMAL_INSET = 1e-4
# A quad's corners, counter-clockwise from the front, as steps along its two parameters.
_QUAD_STEPS = np.array([[0, 1, 1, 0], [0, 0, 1, 1]])


@dataclass(frozen=True, slots=True)
class _Subpatches:
    controls: Floats  # (subpatches, 3, 3, k) the control points: x, y, z, s, t and any more.
    patches: Ints  # (subpatches,) the patch that each subpatch belongs to.
    # (subpatches, 2) the two strips that each subpatch is in. A strip is a row or column of
    # subpatches that are subdivided alike.
    strips: Ints
    fixed: Ints  # (strips,) the number of segments that a patchDef3 asks for, or 0.
    borders: Floats  # (borders, 3, 3) the control points of each curve on a patch's outline.
    border_strips: Ints  # (borders,) the strip that each of those curves is subdivided with.


def _bernstein(parameters: Floats) -> Floats:
    """Return the (..., 3) weights of a quadratic Bezier curve's control points."""
    rest = 1 - parameters
    return np.stack([rest * rest, 2 * parameters * rest, parameters * parameters], axis=-1)


def _bernstein_slopes(parameters: Floats) -> Floats:
    return np.stack([2 * parameters - 2, 2 - 4 * parameters, 2 * parameters], axis=-1)


def _find_cuts(subpatches: _Subpatches, tolerance: float) -> list[Floats]:
    """Return the Bezier parameters at which to subdivide each row and column of subpatches.

    Each list ascends from 0 to 1.
    """
    is_curved = lengths(_bends(subpatches.borders, axis=1)[:, 0]) > SAME_BORDER
    counts = _match_segment_counts(
        subpatches, _needed_segments(subpatches, tolerance), np.flatnonzero(is_curved)
    )
    cuts = [np.arange(count + 1) / count for count in counts.tolist()]
    for _ in range(STITCHING_ROUNDS):
        missing = _missing_cuts(subpatches, np.flatnonzero(is_curved), cuts)
        if not missing:
            break
        for strip, parameters in missing.items():
            merged = np.sort(np.concatenate([cuts[strip], parameters]))
            cuts[strip] = merged[np.diff(merged, prepend=-1) > SAME_CUT]
    return cuts


def _bends(controls: Floats, axis: int) -> Floats:
    """Return the vector between the middle of each quadratic curve and the middle of its chord."""
    return np.diff(controls, n=2, axis=axis) / 4


def _needed_segments(subpatches: _Subpatches, tolerance: float) -> Ints:
    """Return the number of segments that each row and column of subpatches needs.

    The mesh must stay within `tolerance` of the true surface. The errors from bending and twisting
    fall with the square of the number of segments.
    """
    controls = subpatches.controls[..., :5] * [1, 1, 1, TILE_SIZE, TILE_SIZE]
    net = controls[..., :3]
    rising, falling = net[:, 1:, 1:] - net[:, :-1, :-1], net[:, :-1, 1:] - net[:, 1:, :-1]
    twists = np.diff(np.diff(net, axis=1), axis=2)
    twist = np.abs(dot(twists, unit(cross(rising, falling)))).max(axis=(1, 2))
    errors = np.stack(
        [lengths(_bends(controls, axis)).max(axis=(1, 2)) + twist / 2 for axis in (1, 2)], axis=1
    )
    # The errors along the two directions add up, so each direction may use only the part of the
    # tolerance that the other does not need.
    allowed = tolerance - np.minimum(errors[:, ::-1], tolerance / 2)
    needed = np.ones(len(subpatches.fixed), dtype=np.int64)
    segments = np.ceil(np.sqrt(errors / allowed)).clip(1, MAX_SUBDIVISIONS).astype(np.int64)
    np.maximum.at(needed, subpatches.strips, segments)
    return needed


def _match_segment_counts(subpatches: _Subpatches, needed: Ints, curved: Ints) -> Ints:
    """Give patches that share a curved edge the same number of segments along it.

    A count fixed by a patchDef3 wins. Otherwise the largest count is used.
    """
    strips = subpatches.border_strips[curved]
    points = subpatches.borders[curved].reshape(-1, 3)
    labels, _ = weld(points, np.zeros(len(points), np.int64), SAME_BORDER)
    first, middle, last = labels.reshape(-1, 3).T
    ends = edge_keys(first, last, len(points))
    _, curves = np.unique(pack_pairs(ends, middle, len(points)), return_inverse=True)

    # Add `MAX_SUBDIVISIONS` to a count that a patchDef3 fixes, so that it beats any computed count.
    ranks = np.where(subpatches.fixed > 0, subpatches.fixed + MAX_SUBDIVISIONS, needed)
    while True:
        highest = np.zeros(len(strips), dtype=np.int64)
        np.maximum.at(highest, curves, ranks[strips])
        if (highest[curves] == ranks[strips]).all():
            return np.where(
                subpatches.fixed > 0, subpatches.fixed, (ranks - 1) % MAX_SUBDIVISIONS + 1
            )
        np.maximum.at(ranks, strips, highest[curves])


def _missing_cuts(
    subpatches: _Subpatches, curved: Ints, cuts: Sequence[Floats]
) -> dict[int, list[float]]:
    """Find T-junctions: vertices of one patch that lie on a curved edge of another.

    They occur where one long curve runs alongside two shorter curves. Returns the extra Bezier
    parameters at which each strip (row or column of subpatches) must be subdivided.
    """
    borders, strips = subpatches.borders[curved], subpatches.border_strips[curved]
    counts = np.array([len(cuts[strip]) for strip in strips], dtype=np.int64)
    parameters = np.concatenate([np.empty(0), *(cuts[strip] for strip in strips)])
    points = np.einsum("ni,nik->nk", _bernstein(parameters), borders[owners_of(counts)])
    points = points[weld(points, np.zeros(len(points), np.int64), SAME_BORDER / 10)[1]]
    is_free = (subpatches.fixed[strips] == 0) & (counts <= 2 * MAX_SUBDIVISIONS)
    borders, strips = borders[is_free], strips[is_free]
    index = BoxIndex(borders.min(axis=1) - SAME_BORDER, borders.max(axis=1) + SAME_BORDER)

    missing = defaultdict(list)
    for near, hosts in islice(index.overlaps(points, points), STITCHING_STEPS):
        found, gaps = _nearest_parameters(borders[hosts], points[near])
        is_on = (gaps < SAME_BORDER) & (np.abs(found - 0.5) < 0.5 - SAME_CUT)
        for strip, parameter in zip(
            strips[hosts[is_on]].tolist(), found[is_on].tolist(), strict=True
        ):
            if np.abs(cuts[strip] - parameter).min() > SAME_CUT:
                missing[strip].append(parameter)
    return missing


def _nearest_parameters(curves: Floats, points: Floats) -> tuple[Floats, Floats]:
    """Return the parameter at which each quadratic curve is nearest its point, and the distance."""
    samples = np.linspace(0, 1, 9)
    found = samples[lengths(_bernstein(samples) @ curves - points[:, np.newaxis]).argmin(axis=1)]
    for _ in range(5):
        misses = np.einsum("ni,nik->nk", _bernstein(found), curves) - points
        slopes = np.einsum("ni,nik->nk", _bernstein_slopes(found), curves)
        found = (found - dot(misses, slopes) / np.maximum(dot(slopes, slopes), 1e-12)).clip(0, 1)
    return found, lengths(np.einsum("ni,nik->nk", _bernstein(found), curves) - points)


class PatchMesh(NamedTuple):
    surface: Surface  # `sources` has each face's patch.
    # For each corner:
    values: Floats  # What the control points have after x, y and z, starting with s and t.
    normals: Floats


def tessellate(patches: Sequence[Patch], tolerance: float) -> PatchMesh:
    """Tessellate patches whose points have the same columns. One with huge numbers is skipped."""
    subpatches = _split_into_subpatches(patches, [i for i, p in enumerate(patches) if _is_sane(p)])
    quad_subpatches, first, second = _quads(subpatches, _find_cuts(subpatches, tolerance))
    controls = subpatches.controls[quad_subpatches]
    points = _blend(controls, _bernstein(first), _bernstein(second))
    first, second = (values.clip(NORMAL_INSET, 1 - NORMAL_INSET) for values in (first, second))
    normals = cross(
        _blend(controls[..., :3], _bernstein_slopes(first), _bernstein(second)),
        _blend(controls[..., :3], _bernstein(first), _bernstein_slopes(second)),
    )

    surface, corners = _weld_quads(points[:, :3], subpatches.patches[quad_subpatches])
    polygons = surface.polygons()
    entities = np.array([patch.entity for patch in patches], dtype=np.int64)[surface.sources]
    flat = np.repeat(polygons.planes().normals, surface.sizes, axis=0)
    normals = np.where(normals[corners].any(axis=1, keepdims=True), unit(normals[corners]), flat)
    normals = smooth_normals(polygons, normals, entities, np.full(len(surface), CREASE_ANGLE))
    return PatchMesh(surface, points[corners, 3:], normals)


def _is_sane(patch: Patch) -> bool:
    return bool((np.abs(patch.points) <= MAX_COORDINATE).all())


def _rotated(patch: Patch, transforms: EntityTransforms) -> Patch:
    if not (transforms.is_rotated[patch.entity] and _is_sane(patch)):
        return patch
    flat = patch.points.reshape(-1, 5).copy()
    flat[:, :3] = transforms.rotate(flat[:, :3], np.full(len(flat), patch.entity))
    return replace(patch, points=flat.reshape(patch.points.shape))


def patch_faces(
    source: MapFile, transforms: EntityTransforms, surface_types: Ints, tolerance: float
) -> tuple[FaceTable, list[Problem]]:
    """Tessellate all of a map's patches. `surface_types` has one entry per patch."""
    patches = [_rotated(patch, transforms) for patch in source.patches]
    surface, sts, normals = tessellate(patches, tolerance)
    owners = surface.sources
    faces = FaceTable(
        surface,
        uvs=uvs_of(sts),
        normals=normals,
        alphas=np.ones(len(sts)),
        smooth=np.ones(len(owners), dtype=np.bool_),
        surface_types=surface_types[owners],
        entities=np.array([patch.entity for patch in patches], dtype=np.int64)[owners],
        primitives=len(source.brushes.lines) + owners,
        brushes=np.full_like(owners, -1),
        sides=len(source.sides.lines) + owners,
        lines=np.array([patch.line for patch in patches], dtype=np.int64)[owners],
    )
    reasons = ("one of its numbers is not finite, or is huge", "it has no area")
    problems = []
    for index in np.flatnonzero(~marked(owners, len(patches))):
        message = f"patch skipped: {reasons[_is_sane(patches[index])]}"
        problems.append(Problem(patches[index].line, message, kind=ProblemKind.GEOMETRY))
    return faces, problems


def _split_into_subpatches(patches: Sequence[Patch], wanted: Sequence[int]) -> _Subpatches:
    width = patches[0].points.shape[2]
    controls, borders = [np.empty((0, 3, 3, width))], [np.empty((0, 3, 3))]
    rows: list[tuple[int, int, int]] = []
    fixed: list[int] = []
    border_strips: list[int] = []
    for index in wanted:
        patch = patches[index]
        windows = sliding_window_view(patch.points, (3, 3), axis=(0, 1))
        grid = windows[::2, ::2].transpose(0, 1, 3, 4, 2)
        across = range(len(fixed), len(fixed) + grid.shape[0])
        along = range(across.stop, across.stop + grid.shape[1])
        counts = patch.subdivisions or (0, 0)
        fixed += [counts[0]] * len(across) + [counts[1]] * len(along)
        rows += [(index, i, j) for i in across for j in along]
        controls.append(grid.reshape(-1, 3, 3, width))
        net = grid[..., :3]
        borders += [net[:, 0, :, 0], net[:, -1, :, 2], net[0, :, 0], net[-1, :, 2]]
        border_strips += [*across, *across, *along, *along]
    table = np.array(rows, dtype=np.int64).reshape(-1, 3)
    return _Subpatches(
        np.concatenate(controls),
        table[:, 0],
        table[:, 1:],
        np.array(fixed, dtype=np.int64),
        np.concatenate(borders),
        np.array(border_strips, dtype=np.int64),
    )


def _quads(subpatches: _Subpatches, cuts: Sequence[Floats]) -> tuple[Ints, Floats, Floats]:
    """Return each quad's subpatch, and the two (quads, 4) Bezier parameters of its corners."""
    starts = starts_of(np.array([len(strip) for strip in cuts], dtype=np.int64))
    segments = (np.diff(starts) - 1)[subpatches.strips]
    counts = segments.prod(axis=1)
    if counts.sum() > MAX_QUADS:
        raise BrushworkError(
            f"the patches would make {counts.sum():,} faces, and the limit is {MAX_QUADS:,}: "
            "raise the patch tolerance"
        )
    owners = owners_of(counts)
    places = np.divmod(ranges(np.zeros_like(counts), counts), segments[owners, 1])
    parameters = np.concatenate([np.empty(0), *cuts])
    first, second = (
        parameters[(starts[subpatches.strips[owners, axis]] + places[axis])[:, np.newaxis] + steps]
        for axis, steps in enumerate(_QUAD_STEPS)
    )
    return owners, first, second


def _blend(controls: Floats, first: Floats, second: Floats) -> Floats:
    """Evaluate each quad's corners from (quads, 3, 3, k) controls and two (quads, 4, 3) weights."""
    weights = (first[..., np.newaxis] * second[..., np.newaxis, :]).reshape(-1, 4, 9)
    width = controls.shape[-1]
    return (weights @ controls.reshape(-1, 9, width)).reshape(-1, width)


def _weld_quads(points: Floats, patches: Ints) -> tuple[Surface, Ints]:
    """Weld quads into a surface, dropping degenerate faces.

    Also returns the index in `points` of each corner that is left. Each patch is welded separately,
    since two are often laid back to back to make a two-sided sheet.
    """
    labels, firsts = weld(points, np.repeat(patches, 4), WELD_DISTANCE)
    quads = Surface(points[firsts], labels, 4 * np.arange(len(patches) + 1), patches)
    tails, heads = quads.edges()
    kept = (tails != heads).reshape(-1, 4)
    kept = (kept & (kept.sum(axis=1, keepdims=True) >= 3)).ravel()
    surface = quads.keep_corners(kept)
    is_first = first_of_duplicates(surface) == np.arange(len(surface))
    faces = np.flatnonzero(is_first & have_area(surface.polygons()) & ~have_repeats(surface))
    return surface.take(faces), np.flatnonzero(kept)[surface.corners_of(faces)]

"""Turns Bezier patches into smooth quads."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...arrays import Floats, Ints, cross, marked, owners_of, ranges, starts_of, unit
from ...formats.map.records import MapFile, Patch
from ...formats.models.records import uvs_of
from ...geometry.cleaning import first_of_doubles, have_area, have_repeats
from ...geometry.corners import MAX_COORDINATE
from ...geometry.normals import smooth_normals
from ...geometry.surfaces import Surface
from ...geometry.welding import weld
from ...problems import BrushworkError, Problem, ProblemKind
from ..entities.transforms import EntityTransforms
from .faces import FaceTable
from .patch_cuts import Pieces, bernstein, bernstein_slopes, find_cuts

MAX_QUADS = 1_000_000
WELD_DISTANCE = 1e-3
# Pieces that meet at more than this, in degrees, keep a crease.
CREASE_ANGLE = 40.0
# Where a row collapses to a point, there is no normal. It is taken this far inside the piece.
NORMAL_INSET = 1e-4
# A quad's corners, counter-clockwise from the front, as steps along its two parameters.
_QUAD_STEPS = np.array([[0, 1, 1, 0], [0, 0, 1, 1]])


def patch_faces(
    source: MapFile, transforms: EntityTransforms, surface_types: Ints, tolerance: float
) -> tuple[FaceTable, list[Problem]]:
    """The faces of all the patches. `surface_types` has a row for each patch."""
    patches = source.patches
    is_sane = np.array([(np.abs(p.points) <= MAX_COORDINATE).all() for p in patches], np.bool_)
    pieces = _pieces(patches, np.flatnonzero(is_sane), transforms)
    quad_pieces, first, second = _quads(pieces, find_cuts(pieces, tolerance))
    controls = pieces.controls[quad_pieces]
    points = _blend(controls, bernstein(first), bernstein(second))
    first, second = (values.clip(NORMAL_INSET, 1 - NORMAL_INSET) for values in (first, second))
    normals = cross(
        _blend(controls[..., :3], bernstein_slopes(first), bernstein(second)),
        _blend(controls[..., :3], bernstein(first), bernstein_slopes(second)),
    )

    surface, corners = _weld_quads(points[:, :3], pieces.patches[quad_pieces])
    polygons, owners = surface.polygons(), surface.sources
    entities = np.array([patch.entity for patch in patches], dtype=np.int64)[owners]
    flat = np.repeat(polygons.planes().normals, surface.sizes, axis=0)
    normals = np.where(normals[corners].any(axis=1, keepdims=True), unit(normals[corners]), flat)
    faces = FaceTable(
        surface,
        uvs=uvs_of(points[corners, 3:]),
        normals=smooth_normals(polygons, normals, entities, np.full(len(owners), CREASE_ANGLE)),
        alphas=np.ones(len(corners)),
        smooth=np.ones(len(owners), dtype=np.bool_),
        surface_types=surface_types[owners],
        entities=entities,
        primitives=len(source.brushes.lines) + owners,
        lines=np.array([patch.line for patch in patches], dtype=np.int64)[owners],
    )
    reasons = ("one of its numbers is not finite, or is huge", "it has no area")
    return faces, [
        Problem(
            patches[index].line,
            f"patch skipped: {reasons[int(is_sane[index])]}",
            kind=ProblemKind.GEOMETRY,
        )
        for index in np.flatnonzero(~marked(owners, len(patches)))
    ]


def _pieces(patches: Sequence[Patch], wanted: Ints, transforms: EntityTransforms) -> Pieces:
    controls, borders = [np.empty((0, 3, 3, 5))], [np.empty((0, 3, 3))]
    rows: list[tuple[int, int, int]] = []
    fixed: list[int] = []
    border_strips: list[int] = []
    for index in wanted.tolist():
        patch = patches[index]
        points = patch.points.copy()
        flat = points.reshape(-1, 5)
        flat[:, :3] = transforms.turn(flat[:, :3], np.full(len(flat), patch.entity))
        grid = sliding_window_view(points, (3, 3), axis=(0, 1))[::2, ::2].transpose(0, 1, 3, 4, 2)
        across = range(len(fixed), len(fixed) + grid.shape[0])
        along = range(across.stop, across.stop + grid.shape[1])
        counts = patch.subdivisions or (0, 0)
        fixed += [counts[0]] * len(across) + [counts[1]] * len(along)
        rows += [(index, i, j) for i in across for j in along]
        controls.append(grid.reshape(-1, 3, 3, 5))
        net = grid[..., :3]
        borders += [net[:, 0, :, 0], net[:, -1, :, 2], net[0, :, 0], net[-1, :, 2]]
        border_strips += [*across, *across, *along, *along]
    table = np.array(rows, dtype=np.int64).reshape(-1, 3)
    return Pieces(
        np.concatenate(controls),
        table[:, 0],
        table[:, 1:],
        np.array(fixed, dtype=np.int64),
        np.concatenate(borders),
        np.array(border_strips, dtype=np.int64),
    )


def _quads(pieces: Pieces, cuts: Sequence[Floats]) -> tuple[Ints, Floats, Floats]:
    """Each quad's piece, and the two (quads, 4) parameters of its corners."""
    starts = starts_of(np.array([len(strip) for strip in cuts], dtype=np.int64))
    segments = (np.diff(starts) - 1)[pieces.strips]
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
        parameters[(starts[pieces.strips[owners, axis]] + places[axis])[:, np.newaxis] + steps]
        for axis, steps in enumerate(_QUAD_STEPS)
    )
    return owners, first, second


def _blend(controls: Floats, first: Floats, second: Floats) -> Floats:
    """A row for each corner, from (quads, 3, 3, k) controls and two (quads, 4, 3) weights."""
    weights = (first[..., np.newaxis] * second[..., np.newaxis, :]).reshape(-1, 4, 9)
    width = controls.shape[-1]
    return (weights @ controls.reshape(-1, 9, width)).reshape(-1, width)


def _weld_quads(points: Floats, patches: Ints) -> tuple[Surface, Ints]:
    """The quads as a surface, without what has collapsed; and the rows of `points` that remain.

    Patches are welded apart, since two are often laid back to back to make one sheet.
    """
    labels, firsts = weld(points, np.repeat(patches, 4), WELD_DISTANCE)
    quads = Surface(points[firsts], labels, 4 * np.arange(len(patches) + 1), patches)
    tails, heads = quads.edges()
    kept = (tails != heads).reshape(-1, 4)
    kept = (kept & (kept.sum(axis=1, keepdims=True) >= 3)).ravel()
    surface = quads.keep_corners(kept)
    is_first = first_of_doubles(surface) == np.arange(len(surface))
    faces = np.flatnonzero(is_first & have_area(surface.polygons()) & ~have_repeats(surface))
    return surface.take(faces), np.flatnonzero(kept)[surface.corners_of(faces)]

"""Converts each .map dialect's texture alignment to an affine map from position to UV."""

import numpy as np

from ...arrays import Bools, Floats, are_within, cross, dot, lengths, unit
from ...formats.map.records import FaceFormat, Sides
from ...formats.map.sides import DEFAULT_OFFSETS
from ...problems import Problem, ProblemKind

# The unrotated S and T axes for a normal that points mostly along Z, X or Y.
_STANDARD_AXES = np.array(
    [[[1, 0, 0], [0, -1, 0]], [[0, 1, 0], [0, 0, -1]], [[1, 0, 0], [0, 0, -1]]], dtype=np.float64
)
# Brush primitives treat a component of a normal that is below this as zero.
_LEVEL_NORMAL = 1e-6
# Valve 220 texture axes are unusable if the texture's plane is perpendicular to the face, which
# would smear it into lines. This is the least cosine between the two planes' normals.
_EDGE_ON = 1e-4
QUARK_TEXELS = 128.0
_MIN_SCALE, _MAX_NUMBER = 1e-6, 1e9


def find_projections(
    sides: Sides, normals: Floats, texture_sizes: Floats, axis_epsilon: float
) -> tuple[Floats, list[Problem]]:
    """Return, for each side, the (2, 4) matrix that takes (x, y, z, 1) to Blender's (u, v).

    `normals` are as in the file, and `texture_sizes` is (textures, 2). In choosing the axis to
    project along, X or Y beats an earlier choice only by more than `axis_epsilon`.
    """
    is_broken = ~are_within(sides.projections, _MAX_NUMBER)
    numbers = np.where(is_broken[:, np.newaxis], 0.0, sides.projections)
    formats, matrices = sides.formats, np.zeros((len(numbers), 2, 4))

    rows = formats == FaceFormat.STANDARD
    matrices[rows] = _standard(numbers[rows], normals[rows], axis_epsilon)
    rows = is_valve = formats == FaceFormat.VALVE
    matrices[rows] = _valve(numbers[rows])
    has_plane = normals.any(axis=1)
    for face_format, towards in ((FaceFormat.QUARK_TX1, [2, 1]), (FaceFormat.QUARK_TX2, [1, 2])):
        rows = (formats == face_format) & has_plane
        points = sides.planes[rows].reshape(-1, 3, 3)
        matrices[rows] = _quark(points[:, 0], points[:, towards])
    rows = in_tiles = (
        (formats == FaceFormat.BRUSH_DEF) | (formats == FaceFormat.BRUSH_DEF3)
    ) & ~is_broken
    matrices[rows] = _brush_primitive(numbers[rows], normals[rows])

    rows = is_broken | (is_valve & _is_edge_on(matrices, normals))
    matrices[rows] = _standard(np.array([DEFAULT_OFFSETS]), normals[rows], axis_epsilon)
    sizes = np.where(in_tiles[:, np.newaxis], 1.0, texture_sizes[sides.textures])
    matrices /= (sizes * [1, -1])[..., np.newaxis]
    matrices[:, 1, 3] += 1
    message = "face's texture alignment reset: one of its numbers is not finite, or is huge"
    lines = sides.lines[is_broken].tolist()
    return matrices, [Problem(line, message, kind=ProblemKind.GEOMETRY) for line in lines]


def project(matrices: Floats, points: Floats) -> Floats:
    """Return the (n, 2) UVs of (n, 3) points, each projected by its own matrix."""
    return dot(matrices[..., :3], points[:, np.newaxis]) + matrices[..., 3]


def _affine(axes: Floats, shifts: Floats) -> Floats:
    matrices = np.empty((len(axes), 2, 4))
    matrices[..., :3], matrices[..., 3] = axes, shifts
    return matrices


def _scaled(axes: Floats, scales: Floats) -> Floats:
    return axes / np.where(np.abs(scales) < _MIN_SCALE, 1.0, scales)[..., np.newaxis]


def standard_axes(normals: Floats, axis_epsilon: float) -> Floats:
    """Return the (n, 2, 3) S and T axes of the standard projection, before its rotation."""
    x, y, z = np.abs(normals).T
    choices = (x > z + axis_epsilon).astype(np.int64)
    choices[y > np.where(choices, x, z) + axis_epsilon] = 2
    return np.asarray(_STANDARD_AXES[choices])


def _standard(numbers: Floats, normals: Floats, axis_epsilon: float) -> Floats:
    s, t = standard_axes(normals, axis_epsilon).transpose(1, 0, 2)
    angles = np.radians(numbers[:, 2:3])
    cos, sin = np.cos(angles), np.sin(angles)
    axes = np.stack([cos * s - sin * t, sin * s + cos * t], axis=1)
    return _affine(_scaled(axes, numbers[:, 3:5]), numbers[:, 0:2])


def _valve(numbers: Floats) -> Floats:
    # Ignore the rotation field, because Valve's axes are stored already rotated.
    rows = numbers[:, :8].reshape(-1, 2, 4)
    return _affine(_scaled(rows[..., :3], numbers[:, 9:11]), rows[..., 3])


def _is_edge_on(matrices: Floats, normals: Floats) -> Bools:
    facing = unit(cross(matrices[:, 0, :3], matrices[:, 1, :3]))
    return np.abs(dot(facing, normals)) < _EDGE_ON


def _quark(origins: Floats, ends: Floats) -> Floats:
    """Build QuArK's projection, whose axes are the two edges from a side's first point."""
    first, second = (ends - origins[:, np.newaxis]).transpose(1, 0, 2)
    across = cross(first, second)
    duals = np.stack([cross(second, across), cross(first, across)], axis=1)
    axes = QUARK_TEXELS * duals / dot(across, across)[:, np.newaxis, np.newaxis]
    return _affine(axes, -dot(axes, origins[:, np.newaxis]))


def primitive_axes(normals: Floats) -> Floats:
    """Return the (n, 2, 3) axes in each plane that a brush primitive's matrix acts on."""
    normals = np.where(np.abs(normals) < _LEVEL_NORMAL, 0.0, normals)
    x = unit(cross(np.array([0.0, 0.0, 1.0]), normals))
    x[lengths(x) == 0] = (0, 1, 0)
    return np.stack([x, cross(x, normals)], axis=1)


def _brush_primitive(numbers: Floats, normals: Floats) -> Floats:
    rows = numbers[:, :6].reshape(-1, 2, 3)
    return _affine(rows[..., :2] @ primitive_axes(normals), rows[..., 2])

"""Computes the numbers of a brush side, from its place in the world and its UVs.

Planes are written with integer points where possible. The texture projection is the inverse of
`level/brushes/uvs.py`. A *mapping* is a (2, 4) matrix from (x, y, z, 1) to Blender's (u, v).
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, cross, lengths, unit
from ..formats.map.formatter import SideText, shortest
from ..formats.map.records import FaceFormat
from ..formats.map.sides import DEFAULT_OFFSETS
from ..games.profile import GameProfile
from ..geometry.rotations import transform, transformed
from ..level.brushes.uvs import QUARK_TEXELS, primitive_axes, standard_axes
from .context import WritingContext

# The rounding error of Blender's 32-bit coordinates in a level of the usual size.
NOISE = 2e-3
# The largest denominator allowed in a plane's slope, when looking for integer points on the plane.
_MAX_STEPS = 64
# The usual distance between the three points that define a plane, in map units.
_ARM = 64
# UVs that differ by less than this fraction of the texture are the same.
SAME_UV = 1e-3
# Blender's rounding error in a scale, as a fraction, and in an offset, in UV units.
_FACTOR_NOISE, _SHIFT_NOISE = 2e-6, 2e-5
# A tilted side keeps its Valve 220 axes while they project within 60 degrees of its normal.
_MIN_FACING = 0.5
# The sine of the smallest tilt of a side (3 degrees) for which its texture is tilted with it.
_MIN_HINGE = 0.05
INEXACT_UVS = "has UVs that this format can only come near"


def is_whole(values: Floats, tolerance: float = 1e-9) -> bool:
    return bool((np.abs(values - values.round()) <= tolerance).all())


def normal_of(points: Floats) -> Floats:
    """Return the normal of the plane through a side's three points."""
    return unit(cross(points[0] - points[1], points[2] - points[1]))


def plane_points(corners: Floats, normal: Floats) -> Floats:
    """Choose the (3, 3) points that define the plane of the face with these corners."""
    first = corners[lengths(corners - corners.mean(axis=0)).argmax()]
    second = corners[lengths(corners - first).argmax()]
    areas = cross(first - second, corners - second) @ normal
    third = corners[np.abs(areas).argmax()]
    points = np.array([first, second, third])[:: 1 if areas[np.abs(areas).argmax()] > 0 else -1]
    if is_whole(points, NOISE) and normal_of(points.round()) @ normal > 1 - 1e-6:
        return points.round()
    whole = whole_points(corners, normal)
    if whole is not None:
        return whole
    axis = int(np.abs(normal).argmax())
    if np.ptp(corners[:, axis]) <= NOISE / 2:
        # The plane is axial, so only its distance needs decimals.
        centre = corners.mean(axis=0).round()
        centre[axis] = shortest(float(corners[:, axis].mean()), NOISE / 4)
        arms = _ARM * np.eye(3)[[(axis + 1) % 3, (axis + 2) % 3]][:: 1 if normal[axis] > 0 else -1]
        return np.array([centre + arms[0], centre, centre + arms[1]])
    # Points that are far apart give the plane precisely, even with few decimals.
    centre, across = corners.mean(axis=0), unit(points[0] - points[1])
    arm = max(float(lengths(second - first)), _ARM)
    spokes = np.array([across, 0 * across, cross(normal, across)])
    return np.asarray(centre + arm * spokes).round(6)


def whole_points(corners: Floats, normal: Floats) -> Floats | None:
    """Find three whole-number points on the plane, near the corners, or return None."""
    axis = int(np.abs(normal).argmax())
    slopes = [Fraction(each).limit_denominator(_MAX_STEPS) for each in normal / abs(normal[axis])]
    steps = math.lcm(*(each.denominator for each in slopes))
    if steps > _MAX_STEPS:
        return None
    direction, centre = np.array([float(each * steps) for each in slopes]), corners.mean(axis=0)
    height = round(float(direction @ centre))
    if np.abs(corners @ direction - height).max() > NOISE * lengths(direction):
        return None
    others = [(axis + 1) % 3, (axis + 2) % 3]
    grid = np.tile(centre.round(), (steps * steps, 1))
    grid[:, others] += np.mgrid[:steps, :steps].reshape(2, -1).T - steps // 2
    grid[:, axis] = (height - grid[:, others] @ direction[others]) / direction[axis]
    start = grid[np.abs(grid[:, axis] - grid[:, axis].round()).argmin()].round()
    sign = int(np.sign(direction[axis]))
    arms = steps * np.eye(3)[others] - np.outer(direction[others], np.eye(3)[axis]) * sign
    first, second = arms[::sign] * (_ARM // steps)
    return np.array([start + first, start, start + second])


def _equation(normal: Floats, point: Floats) -> list[float]:
    """Return a plane's four numbers, as brushDef3 writes them."""
    return [*(shortest(each, 1e-11) for each in normal), shortest(float(-normal @ point), 1e-7)]


def snapped(matrix: Floats, pivot: Floats, noise: float = 0) -> Floats:
    """Remove float rounding errors from the (4, 4) move of an object located at `pivot`."""
    result = np.eye(4)
    rough = matrix[:3, :3].round(2)
    fine = np.reshape([shortest(each, 5e-7) for each in matrix[:3, :3].ravel()], (3, 3))
    result[:3, :3] = rough if np.abs(rough - matrix[:3, :3]).max() < 5e-6 else fine
    shift = (matrix[:3, :3] - result[:3, :3]) @ pivot + matrix[:3, 3]
    result[:3, 3] = [shortest(each, max(noise, noise_at(pivot, shift))) for each in shift]
    return result


def noise_at(*points: Floats) -> float:
    """Estimate Blender's rounding error at these points."""
    return max(2e-4, 4e-7 * float(np.abs(points).max()))


class _Face(NamedTuple):
    """A brush side's polygon, in the space in which the file's texture projections apply."""

    corners: Floats
    normal: Floats
    size: tuple[int, int]  # The texture's size in texels.


def fit_mapping(points: Floats, uvs: Floats) -> tuple[Floats | None, bool]:
    """Fit a (2, 4) position-to-UV matrix to coplanar points. Also returns whether it is exact.

    The matrix is None if the UVs have no area.
    """
    centre, middle = points.mean(axis=0), uvs.mean(axis=0)
    slopes = np.linalg.lstsq(points - centre, uvs - middle, rcond=1e-4)[0].T
    mapping = np.column_stack([slopes, middle - slopes @ centre])
    if not lengths(cross(*slopes)) > 1e-12:
        return None, False
    return mapping, bool(np.abs(uvs_at(mapping, points) - uvs).max() <= SAME_UV)


def uvs_at(mapping: Floats, points: Floats) -> Floats:
    return np.asarray(points @ mapping[:, :3].T + mapping[:, 3])


def _usual_mapping(normal: Floats, size: tuple[int, int], game: GameProfile) -> Floats:
    """Return the UV mapping that an editor gives a new face: aligned with the world's axes."""
    axes = standard_axes(normal[np.newaxis], game.axis_epsilon)[0] / game.writing.texture_scale
    axes /= np.c_[[size[0], -size[1]]]
    return np.column_stack([axes, [0.0, 1.0]])


def carried_mapping(
    mapping: Floats, old: Floats, points: Floats, face_format: FaceFormat, lead: float
) -> Floats | None:
    """Adapt a side's mapping to a new plane through three `points`. `old` is its old (4,) plane.

    `lead` is the game's `axis_epsilon`. Returns None if the old mapping still suits the side.
    """
    normal = normal_of(points)
    if face_format is FaceFormat.STANDARD:
        before, after = standard_axes(np.array([old[:3], normal]), lead)
        if (before == after).all():
            return None
        return mapping @ transform(before.T @ after, np.zeros(3))
    hinge, cosine = cross(normal, old[:3]), float(normal @ old[:3])
    is_facing = abs(unit(cross(*mapping[:, :3])) @ normal) >= _MIN_FACING
    if lengths(hinge) < _MIN_HINGE or (face_format is FaceFormat.VALVE and is_facing):
        return None
    # Fold the texture round the line where the two planes meet.
    centre = points.mean(axis=0)
    pivot = np.linalg.solve([normal, old[:3], hinge], [normal @ centre, old[3], hinge @ centre])
    turn = cross(np.eye(3), hinge)
    rotation = np.eye(3) + turn + turn @ turn / (1 + cosine)
    return mapping @ transform(rotation, pivot - rotation @ pivot)


def _projection_numbers(
    face_format: FaceFormat, mapping: Floats, face: _Face, lead: float, old: Sequence[float] = ()
) -> tuple[list[float], bool]:
    """Return the texture projection's numbers, and whether they reproduce `mapping` exactly.

    Among equivalent numbers, choose those nearest to `old`, the side's previous projection.
    """
    in_tiles = face_format in (FaceFormat.BRUSH_DEF, FaceFormat.BRUSH_DEF3)
    size = np.ones(2) if in_tiles else np.array(face.size, dtype=np.float64)
    wanted, centre = _in_texels(mapping, size), face.corners.mean(axis=0)
    if in_tiles:
        basis = primitive_axes(face.normal[np.newaxis])[0]
        factors = np.array([_tidy(row) for row in wanted[:, :3] @ basis.T])
        axes = factors @ basis
    elif face_format is FaceFormat.VALVE:
        factors, scales = _valve(wanted[:, :3], old)
        axes = factors / scales[:, np.newaxis]
    else:
        angle, scales, axes = _standard(wanted[:, :3], face.normal, lead, old)
    gaps = zip(uvs_at(wanted, centre) - axes @ centre, size, strict=True)
    u, v = (shortest(float(gap), _SHIFT_NOISE * side) for gap, side in gaps)
    errors = (face.corners @ axes.T + (u, v) - uvs_at(wanted, face.corners)) / size
    if in_tiles:
        found = [*factors[0], u, *factors[1], v]
    elif face_format is FaceFormat.VALVE:
        found = [*factors[0], u, *factors[1], v, old[8] if old else 0.0, *scales]
    else:
        found = [u, v, angle, *scales]
    return found, bool(np.abs(errors).max() <= SAME_UV)


def _quark_side(mapping: Floats, face: _Face) -> tuple[Floats, FaceFormat, list[float]]:
    """Express a UV mapping in QuArK's format, which encodes it in the plane's three points."""
    wanted = _in_texels(mapping, np.array(face.size, dtype=np.float64))
    rows, height = np.vstack([wanted[:, :3], face.normal]), face.normal @ face.corners[0]
    places = np.array([[0, 0], [QUARK_TEXELS, 0], [0, -QUARK_TEXELS]]) - wanted[:, 3]
    points = np.linalg.solve(rows, np.column_stack([places, np.full(3, height)]).T).T.round(8)
    if cross(points[0] - points[1], points[2] - points[1]) @ face.normal > 0:
        return points, FaceFormat.QUARK_TX2, DEFAULT_OFFSETS
    return points[[0, 2, 1]], FaceFormat.QUARK_TX1, DEFAULT_OFFSETS


def _in_texels(mapping: Floats, size: Floats) -> Floats:
    return np.asarray((mapping - [[0, 0, 0, 0], [0, 0, 0, 1]]) * np.c_[size * (1, -1)])


def _tidy(vector: Floats) -> list[float]:
    return [shortest(float(each), _FACTOR_NOISE * float(lengths(vector))) for each in vector]


def _valve(axes: Floats, old: Sequence[float]) -> tuple[Floats, Floats]:
    """Split texture axes into Valve 220's axes and scales.

    The scales in `old`, the previous projection, are kept if the texture's scale is unchanged.
    """
    scales = np.array([_tidy(1 / lengths(axis)[np.newaxis])[0] for axis in axes])
    for row, scale in enumerate(old[9:11]):
        length = float(lengths(np.array(old[4 * row : 4 * row + 3])))
        is_same = math.isclose(abs(scale), length * scales[row], rel_tol=1e-5)
        scales[row] = scale if is_same and scale else math.copysign(scales[row], scale)
    return np.array([_tidy(axis) for axis in axes * scales[:, np.newaxis]]), scales


def _standard(
    axes: Floats, normal: Floats, lead: float, old: Sequence[float]
) -> tuple[float, Floats, Floats]:
    """Fit Quake's projection, which can rotate and scale a texture but cannot shear it.

    Returns the angle, the two scales, and the texture axes that they give.
    """
    basis = standard_axes(normal[np.newaxis], lead)[0]
    across = cross(*basis)
    flat = (axes - np.outer(axes @ across / (normal @ across), normal)) @ basis.T
    first, second = unit(flat)
    second = np.array([second[1], -second[0]])
    cos, sin = first + math.copysign(1, first @ second) * second
    angle, before = math.degrees(math.atan2(-sin, cos)), old[2] if old else 0.0
    # Rotating by 180 degrees and negating both scales changes nothing, so stay near the old angle.
    angle = shortest(before + (angle - before + 90) % 180 - 90, 1e-4)
    cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    rotation = np.array([[cos, -sin], [sin, cos]])
    scales = np.array([_tidy(np.array([1 / each]))[0] for each in (flat * rotation).sum(axis=1)])
    return angle, scales, rotation @ basis / scales[:, np.newaxis]


class EntitySpace(NamedTuple):
    """The origin and the rotation of an entity whose brushes are stored relative to it."""

    origin: Floats = np.zeros(3)
    rotation: Floats = np.eye(3)

    @property
    def to_world(self) -> Floats:
        """The (4, 4) matrix to the world, from the space of the file's patches and projections."""
        return transform(self.rotation, self.origin - self.rotation @ self.origin)


class WorldSide(NamedTuple):
    corners: Floats
    normal: Floats
    texture: str
    mapping: Floats | None  # World position to UVs. None means an editor's default.
    points: Floats | None = None  # Three points to write for the plane. None has them chosen.


def side_numbers(
    side: WorldSide,
    face_format: FaceFormat,
    space: EntitySpace,
    context: WritingContext,
    old: Sequence[float] = (),
) -> tuple[SideText, bool]:
    """Compute a side's plane and texture projection. Also returns whether its UVs are exact.

    `old` is the side's previous projection, if it has one.
    """
    back, lead = np.linalg.inv(space.to_world), context.game.axis_epsilon
    corners, normal = transformed(back, side.corners), side.normal @ space.rotation
    if side.points is None:
        points = plane_points(corners, normal)
    else:
        points = transformed(back, side.points).round(9)
    # Recompute the normal from the points, as a compiler will. Near 45 degrees, a tiny difference
    # would select other texture axes.
    normal = normal_of(points)
    plane = points.ravel().tolist()
    if face_format is FaceFormat.BRUSH_DEF3:
        plane = _equation(normal, points[1] - space.origin)
    face = _Face(corners, normal, context.size_of(side.texture))
    if side.mapping is None:
        mapping = _usual_mapping(normal, face.size, context.game)
    else:
        mapping = side.mapping @ space.to_world
    if face_format in (FaceFormat.QUARK_TX1, FaceFormat.QUARK_TX2):
        points, face_format, projection = _quark_side(mapping, face._replace(corners=points))
        return SideText(points.ravel().tolist(), side.texture, old or projection, face_format), True
    projection, is_exact = _projection_numbers(face_format, mapping, face, lead, old)
    return SideText(plane, side.texture, projection, face_format), is_exact

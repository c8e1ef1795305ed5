"""A side's numbers, from where it is in the world and the UVs that it has there."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, cross, lengths, unit
from ..formats.map.formatter import SideText, shortest
from ..formats.map.records import FaceFormat
from ..formats.map.sides import DEFAULT_OFFSETS
from ..geometry.rotations import transform, transformed
from ..level.brushes.uvs import QUARK_TEXELS, primitive_axes, standard_axes
from .context import WritingContext

# The numbers that give a side's plane: whole ones, wherever the plane allows.

# Blender's 32-bit numbers are this far off in a level of the usual size.
NOISE = 2e-3
# The steepest slope that counts as a ratio of whole numbers, and the least arm between points.
_MOST_STEPS, _ARM = 64, 64


def is_whole(values: Floats, tolerance: float = 1e-9) -> bool:
    return bool((np.abs(values - values.round()) <= tolerance).all())


def normal_of(points: Floats) -> Floats:
    """Of a side's three points."""
    return unit(cross(points[0] - points[1], points[2] - points[1]))


def plane_points(corners: Floats, normal: Floats) -> Floats:
    """(3, 3) for the face with these corners."""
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
    # Far apart, their few decimals still give the plane exactly.
    centre, across = corners.mean(axis=0), unit(points[0] - points[1])
    reach = max(float(lengths(second - first)), _ARM)
    return np.asarray(centre + reach * np.array([across, 0 * across, cross(normal, across)])).round(
        6
    )


def whole_points(corners: Floats, normal: Floats) -> Floats | None:
    """Three whole points of the plane, near the corners, if it has any."""
    axis = int(np.abs(normal).argmax())
    slopes = [Fraction(each).limit_denominator(_MOST_STEPS) for each in normal / abs(normal[axis])]
    steps = math.lcm(*(each.denominator for each in slopes))
    if steps > _MOST_STEPS:
        return None
    way, centre = np.array([float(each * steps) for each in slopes]), corners.mean(axis=0)
    height = round(float(way @ centre))
    if np.abs(corners @ way - height).max() > NOISE * lengths(way):
        return None
    others = [(axis + 1) % 3, (axis + 2) % 3]
    grid = np.tile(centre.round(), (steps * steps, 1))
    grid[:, others] += np.mgrid[:steps, :steps].reshape(2, -1).T - steps // 2
    grid[:, axis] = (height - grid[:, others] @ way[others]) / way[axis]
    start = grid[np.abs(grid[:, axis] - grid[:, axis].round()).argmin()].round()
    arms = steps * np.eye(3)[others] - np.outer(way[others], np.eye(3)[axis]) * np.sign(way[axis])
    first, second = arms[:: int(np.sign(way[axis]))] * (_ARM // steps)
    return np.array([start + first, start, start + second])


def equation(normal: Floats, point: Floats) -> list[float]:
    """As a brushDef3 has it."""
    return [*(shortest(each, 1e-11) for each in normal), shortest(float(-normal @ point), 1e-7)]


def steadied(matrix: Floats, pivot: Floats) -> Floats:
    """A (4, 4) move of a thing at `pivot`, without the noise of Blender's numbers."""
    steady = np.eye(4)
    steady[:3, :3] = np.reshape([shortest(each, 5e-7) for each in matrix[:3, :3].ravel()], (3, 3))
    shift = (matrix[:3, :3] - steady[:3, :3]) @ pivot + matrix[:3, 3]
    steady[:3, 3] = [shortest(each, noise_at(pivot, shift)) for each in shift]
    return steady


def noise_at(*points: Floats) -> float:
    """How far off Blender's numbers for these may be."""
    return max(2e-4, 4e-7 * float(np.abs(points).max()))


# The numbers of a side's texture projection, for the UVs that it is to have. This is the inverse of
# `level/brushes/uvs.py`. A *mapping* is a (2, 4) matrix from (x, y, z, 1) to Blender's (u, v).

# In tiles. UVs that differ by less are the same.
SAME_UV = 1e-3
# What the noise in Blender's numbers makes of a factor, as a share, and of a shift, in tiles.
_FACTOR_NOISE, _SHIFT_NOISE = 2e-6, 2e-5


class Face(NamedTuple):
    """In the space in which the file's projections are evaluated."""

    corners: Floats
    normal: Floats
    size: tuple[int, int]  # Of its texture.


def fit_mapping(points: Floats, uvs: Floats) -> tuple[Floats | None, bool]:
    """For points on one plane: the nearest, if the UVs have an area, and whether it is exact."""
    centre, middle = points.mean(axis=0), uvs.mean(axis=0)
    slopes = np.linalg.lstsq(points - centre, uvs - middle, rcond=1e-4)[0].T
    mapping = np.column_stack([slopes, middle - slopes @ centre])
    if not lengths(cross(*slopes)) > 1e-12:
        return None, False
    return mapping, bool(np.abs(uvs_at(mapping, points) - uvs).max() <= SAME_UV)


def uvs_at(mapping: Floats, points: Floats) -> Floats:
    return np.asarray(points @ mapping[:, :3].T + mapping[:, 3])


def usual_mapping(face: Face, lead: float) -> Floats:
    """A texel to a unit, as an editor gives a new face."""
    axes = standard_axes(face.normal[np.newaxis], lead)[0] / np.c_[[face.size[0], -face.size[1]]]
    return np.column_stack([axes, [0.0, 1.0]])


def projection_numbers(
    face_format: FaceFormat, mapping: Floats, face: Face, lead: float, old: Sequence[float] = ()
) -> tuple[list[float], bool]:
    """And whether they are exact. They stay as near to the `old` ones as they can."""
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


def quark_side(mapping: Floats, face: Face) -> tuple[Floats, FaceFormat, list[float]]:
    """In QuArK's format it is the three points that carry the mapping."""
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
    scales = np.array([_tidy(1 / lengths(axis)[np.newaxis])[0] for axis in axes])
    for row in range(2) if old else ():
        length, scale = float(lengths(np.array(old[4 * row :][:3]))), old[9 + row]
        is_same = math.isclose(abs(scale), length * scales[row], rel_tol=1e-5)
        scales[row] = scale if is_same and scale else math.copysign(scales[row], scale)
    return np.array([_tidy(axis) for axis in axes * scales[:, np.newaxis]]), scales


def _standard(
    axes: Floats, normal: Floats, lead: float, old: Sequence[float]
) -> tuple[float, Floats, Floats]:
    """It can turn and scale a texture in the plane of two axes, but not shear it."""
    basis = standard_axes(normal[np.newaxis], lead)[0]
    across = cross(*basis)
    flat = (axes - np.outer(axes @ across / (normal @ across), normal)) @ basis.T
    first, second = unit(flat)
    second = np.array([second[1], -second[0]])
    cos, sin = first + math.copysign(1, first @ second) * second
    angle, before = math.degrees(math.atan2(-sin, cos)), old[2] if old else 0.0
    # Half a turn with both scales negated is the same.
    angle = shortest(before + (angle - before + 90) % 180 - 90, 1e-4)
    cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    turn = np.array([[cos, -sin], [sin, cos]])
    scales = np.array([_tidy(np.array([1 / each]))[0] for each in (flat * turn).sum(axis=1)])
    return angle, scales, turn @ basis / scales[:, np.newaxis]


INEXACT_UVS = "has UVs that this format can only come near"


class EntitySpace(NamedTuple):
    """The origin and the rotation of an entity that carries its own brushes."""

    origin: Floats = np.zeros(3)
    rotation: Floats = np.eye(3)

    @property
    def to_world(self) -> Floats:
        """(4, 4) from where the file has its patches, and evaluates its projections."""
        return transform(self.rotation, self.origin - self.rotation @ self.origin)


class WorldSide(NamedTuple):
    corners: Floats
    normal: Floats
    texture: str
    mapping: Floats | None  # From the world to its UVs. None lays the texture as an editor would.
    points: Floats | None = None  # Three that give its plane, if any are to be kept.


def side_numbers(
    side: WorldSide,
    face_format: FaceFormat,
    space: EntitySpace,
    context: WritingContext,
    old: Sequence[float] = (),
) -> tuple[SideText, bool]:
    """And whether its UVs are exact. `old` is the projection that it has had."""
    back, lead = np.linalg.inv(space.to_world), context.game.axis_lead
    corners, normal = transformed(back, side.corners), side.normal @ space.rotation
    if side.points is None:
        points = plane_points(corners, normal)
    else:
        points = transformed(back, side.points).round(9)
    # As a reader will find it. At 45 degrees the least change chooses other axes for the texture.
    normal = normal_of(points)
    plane = points.ravel().tolist()
    if face_format is FaceFormat.BRUSH_DEF3:
        plane = equation(normal, points[1] - space.origin)
    face = Face(corners, normal, context.size_of(side.texture))
    mapping = usual_mapping(face, lead) if side.mapping is None else side.mapping @ space.to_world
    if face_format in (FaceFormat.QUARK_TX1, FaceFormat.QUARK_TX2):
        points, face_format, projection = quark_side(mapping, face._replace(corners=points))
        return SideText(points.ravel().tolist(), side.texture, old or projection, face_format), True
    projection, is_exact = projection_numbers(face_format, mapping, face, lead, old)
    return SideText(plane, side.texture, projection, face_format), is_exact

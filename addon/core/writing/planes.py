"""The numbers that give a side's plane: whole ones, wherever the plane allows."""

import math
from fractions import Fraction

import numpy as np

from ..arrays import Floats, cross, lengths, unit
from ..formats.map.writing import shortest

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

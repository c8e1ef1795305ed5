"""Estimates the light in a baked level's open space, for the game's own objects.

Quake lights a model from the light map of the floor below it. A probe here looks along all six axis
directions instead, so it needs only the lit triangles, and none of the level's lights.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Bools, Floats, Ints, batches, owners_of, ranges

# The grid's spacing in map units, as in Quake 3. It grows until the grid is within both limits.
_SPACING = 64.0
_MAX_PROBES, _MAX_GRID_POINTS = 30_000, 1 << 20
# The grid is offset by these fractions of a cell, since walls tend to lie on round coordinates.
_OFFSET = np.array([0.4871, 0.4373, 0.5129])
_CANDIDATES_PER_BATCH = 1 << 20
# A surface this many map units away counts half as much as one that touches the probe.
_HALF_DISTANCE = 96.0
# How much of the surrounding light an object's sides get. The rows are X, Y (up) and Z, and the
# columns the sides that face along each axis and against it. Most of a level's light is from above.
_SHADING = np.array([[0.8, 0.8], [1.35, 0.3], [0.8, 0.8]])
_FLOOR = 1, 0  # The surface that faces up.


class LitTriangles(NamedTuple):
    corners: Floats  # (n, 3, 3) in map units, with Y up.
    uvs: Floats  # (n, 3, 2) in `light`, from its top left corner.
    # (height, width, 3) factors on a surface's linear colour, or None for unlit triangles such as
    # the sky's, which only block the view.
    light: Floats | None


class LightGrid(NamedTuple):
    origin: Floats  # The position of the first grid point, in map units.
    spacing: float
    cells: Ints  # (n, 3): the lowest corner of each cell that has open space in it.
    points: Ints  # (m, 3): all the corners of those cells, sorted.
    cubes: Floats  # (m, 3, 2, 3): the light on six sides at each point, laid out as `_SHADING` is.


CELL_CORNERS = np.argwhere(np.ones((2, 2, 2)))


def light_grid(surfaces: list[LitTriangles]) -> LightGrid:
    """Probe a level on a regular grid."""
    corners = np.concatenate([each.corners for each in surfaces]).reshape(-1, 3)
    low, size = corners.min(axis=0), np.ptp(corners, axis=0)
    spacing = _SPACING
    while (size / spacing + 4).prod() > _MAX_GRID_POINTS:
        spacing *= 1.25
    while True:
        origin = low - _OFFSET * spacing
        # A spare layer of points is above the highest floor of a level that has no ceiling.
        shape = (size // spacing).astype(np.int64) + np.array([3, 4, 3])
        points, cubes = _probe(surfaces, origin, spacing, shape)
        if not len(points):  # The level has no floor. One probe gives its mean light.
            mean = np.mean([s.light.mean(axis=(0, 1)) for s in surfaces if s.light is not None], 0)
            points, cubes = np.zeros((1, 3), np.int64), np.multiply.outer([_SHADING], mean)
        if len(points) <= _MAX_PROBES:
            return _with_border(origin, spacing, shape, points, cubes)
        spacing *= 1.05 * (len(points) / _MAX_PROBES) ** (1 / 3)


def _probe(
    surfaces: list[LitTriangles], origin: Floats, spacing: float, shape: Ints
) -> tuple[Ints, Floats]:
    """Return the grid points that are in the level's open space, and the light at each."""
    points = np.indices(tuple(shape)).reshape(3, -1).T.astype(np.int64)
    crossings = [_crossings(surfaces, origin, spacing, shape, axis) for axis in range(3)]
    floor, ceiling = (_look(crossings[1], points, shape, 1, side) for side in (0, 1))
    # A point is inside a wall if it sees the back of a face above it. It is outside the level if
    # it has nothing above it and a black roof below it.
    is_outside = np.isinf(ceiling.distances) & ~(floor.light > 0).any(axis=1)
    points = points[floor.is_lit & ~ceiling.is_back & ~is_outside]
    views = [[_look(crossings[axis], points, shape, axis, s) for s in (0, 1)] for axis in range(3)]
    light = np.array([[view.light for view in pair] for pair in views])
    nearness = np.array(
        [[v.is_lit / (1 + v.distances * spacing / _HALF_DISTANCE) for v in pair] for pair in views]
    )[..., np.newaxis]
    weights = nearness**2
    weights[_FLOOR] *= 4
    around = (light * weights).sum(axis=(0, 1)) / weights.sum(axis=(0, 1))
    # A near wall shows how much light falls on the side of an object that faces the same way.
    sides = (around + (light - around) * nearness / 2).transpose(2, 0, 1, 3)
    return points, sides * _SHADING[..., np.newaxis]


class _Crossings(NamedTuple):
    """Where the grid's lines along one axis cross the triangles, sorted by `keys`."""

    keys: Floats  # From `_keys`.
    faces_forward: Ints  # 1 if the triangle faces along the axis, and 0 if it faces against it.
    light: Floats  # NaN for an unlit triangle.


class _View(NamedTuple):
    """What each of some points sees in one direction."""

    distances: Floats  # In cells. Infinite if there is nothing.
    is_back: Bools
    is_lit: Bools
    light: Floats


def _keys(places: Floats | Ints, shape: Ints, axis: int) -> Floats:
    """Number grid positions, so that they sort by their line along `axis`, and then along it."""
    first, second = (axis + 1) % 3, (axis + 2) % 3
    lines = places[:, first] * float(shape[second]) + places[:, second]
    return np.asarray(lines * shape[axis] + places[:, axis])


def _crossings(
    surfaces: list[LitTriangles], origin: Floats, spacing: float, shape: Ints, axis: int
) -> _Crossings:
    across = [(axis + 1) % 3, (axis + 2) % 3]
    # The crossings at infinity spare `_look` a test for the ends of the list.
    parts = [(np.array([-np.inf, np.inf]), np.zeros(2, np.int64), np.zeros((2, 3)))]
    for surface in surfaces:
        corners = (surface.corners - origin) / spacing
        flat = corners[..., across]
        edges = flat[:, 1:] - flat[:, :1]
        areas = _cross(edges[:, 0], edges[:, 1])
        lows = np.ceil(flat.min(axis=1)).astype(np.int64)
        spans = np.floor(flat.max(axis=1)).astype(np.int64) - lows + 1
        counts = spans.prod(axis=1) * (np.abs(areas) > 1e-9)
        for batch in batches(counts, _CANDIDATES_PER_BATCH):
            rows = owners_of(counts[batch]) + batch.start
            numbers = ranges(0 * counts[batch], counts[batch])
            lines = lows[rows] + np.column_stack(np.divmod(numbers, spans[rows, 1]))
            offsets = lines - flat[rows, 0]
            second = _cross(offsets, edges[rows, 1]) / areas[rows]
            third = _cross(edges[rows, 0], offsets) / areas[rows]
            weights = np.column_stack([1 - second - third, second, third])
            is_inside = weights.min(axis=1) >= 0
            rows, weights = rows[is_inside], weights[is_inside, :, np.newaxis]
            places = (weights * corners[rows]).sum(axis=1)
            places[:, across] = lines[is_inside]
            light = np.full((len(rows), 3), np.nan)
            if surface.light is not None:
                size = np.array(surface.light.shape[1::-1])
                texels = ((weights * surface.uvs[rows]).sum(axis=1) * size).astype(np.int64)
                x, y = texels.clip(0, size - 1).T
                light = surface.light[y, x]
            parts.append((_keys(places, shape, axis), (areas[rows] > 0).astype(np.int64), light))
    keys, faces_forward, light = map(np.concatenate, zip(*parts, strict=True))
    # Where two faces coincide, as under a door, each side sees the one that faces it.
    order = np.lexsort((faces_forward, keys.round(4)))
    return _Crossings(keys[order].round(4), faces_forward[order], light[order])


def _cross(first: Floats, second: Floats) -> Floats:
    return first[:, 0] * second[:, 1] - first[:, 1] * second[:, 0]


def _look(crossings: _Crossings, points: Ints, shape: Ints, axis: int, side: int) -> _View:
    """Find the first face from each point: against the axis if `side` is 0, or else along it."""
    keys = _keys(points, shape, axis)
    rows = np.searchsorted(crossings.keys, keys) - 1 + side
    distances = np.abs(crossings.keys[rows] - keys)
    is_seen = distances <= (shape[axis] - 1 - points[:, axis] if side else points[:, axis])
    is_back = is_seen & (crossings.faces_forward[rows] == side)
    is_lit = is_seen & ~is_back & ~np.isnan(crossings.light[rows, 0])
    light = np.where(is_lit[:, np.newaxis], crossings.light[rows], 0)
    return _View(np.where(is_seen, distances, np.inf), is_back, is_lit, light)


def _with_border(
    origin: Floats, spacing: float, shape: Ints, points: Ints, cubes: Floats
) -> LightGrid:
    """Complete the cells around the points. A corner in a wall gets its neighbours' mean light."""
    dimensions = tuple(shape + 2)

    def numbers(places: Ints) -> Ints:
        return np.asarray(np.ravel_multi_index(tuple(places.reshape(-1, 3).T + 1), dimensions))

    def unique(places: Ints) -> Ints:
        return np.column_stack(np.unravel_index(np.unique(numbers(places)), dimensions)) - 1

    cells = unique(points[:, np.newaxis] - CELL_CORNERS)
    corners = unique(cells[:, np.newaxis] + CELL_CORNERS)
    known = numbers(corners)
    sums, weights = np.zeros((len(corners), 3, 2, 3)), np.zeros(len(corners))
    for step in np.argwhere(np.ones((3, 3, 3))) - 1:
        # The nearest neighbours count far more, so a point in open space keeps its own light.
        rows, weight = np.searchsorted(known, numbers(points + step)), 1e-3 ** np.abs(step).sum()
        sums[rows] += weight * cubes
        weights[rows] += weight
    return LightGrid(origin, spacing, cells, corners, sums / weights.reshape(-1, 1, 1, 1))

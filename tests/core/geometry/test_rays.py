import numpy as np
import pytest

from brushwork.core.arrays import starts_of, unit
from brushwork.core.geometry.polygons import Polygons
from brushwork.core.geometry.rays import (
    Ray,
    hit_polygon,
    intersect_ray_plane,
    near_misses,
    point_in_polygon,
    polygons_near,
)

SQUARE = [(0, 0), (4, 0), (4, 4), (0, 4)]
# The line from its first corner to its third is outside it.
DART = [(0, 0), (2, 2), (4, 0), (2, 4)]
# Its first three corners are in a row, and its first turn is the concave one.
ELL = [(4, 2), (3, 2), (2, 2), (2, 4), (0, 4), (0, 0), (4, 0)]
# A square that reaches its hole by a slit.
FRAME = [*SQUARE, (0, 0), (1, 1), (1, 3), (3, 3), (3, 1), (1, 1)]
AXIS_PLANES = [np.eye(3)[list(order)] for order in ((0, 1, 2), (0, 2, 1), (1, 2, 0))]
RANDOM_PLANES = list(np.linalg.qr(np.random.default_rng(1).normal(size=(8, 3, 3)))[0])


def ray_and_polygons(rings, origin, direction, **widening):
    ray = Ray(np.array(origin, float), unit(np.array(direction, float)), **widening)
    return ray, Polygons(np.concatenate(rings), starts_of(np.array([len(r) for r in rings])))


def cast(rings, origin, direction):
    """Return the distance to each polygon that the ray goes through, by the polygon's index."""
    ray, polygons = ray_and_polygons(rings, origin, direction)
    rows = polygons_near(polygons, ray.axes(), -ray.origin @ ray.axes()).tolist()
    points = {row: hit_polygon(((rings[row] - origin) @ ray.axes()).tolist()) for row in rows}
    return {row: point[2] for row, point in points.items() if point}


def cast_beside(rings, origin, direction, **widening):
    ray, polygons = ray_and_polygons(rings, origin, direction, **widening)
    return near_misses(ray, Polygons((polygons.corners - origin) @ ray.axes(), polygons.starts))


def flat(ring, height=0):
    return np.array([(x, y, height) for x, y in ring], float)


@pytest.mark.parametrize("plane", AXIS_PLANES + RANDOM_PLANES)
@pytest.mark.parametrize("winding", [1, -1])
@pytest.mark.parametrize(
    ("ring", "inside", "outside"),
    [
        (SQUARE, [(1, 1), (3.9, 2)], [(4.1, 2), (-1, 0)]),
        (DART, [(1.8, 2.8), (2.2, 2.8)], [(2, 1)]),
        (ELL, [(1, 3), (3, 1), (1, 2)], [(3, 3), (2.1, 2.1), (-1, 2)]),
        (FRAME, [(0.5, 2), (3.5, 1), (0.5, 0.5)], [(2, 2), (1.1, 2.9)]),
    ],
)
def test_a_polygon_is_hit_inside_only_in_any_plane(plane, winding, ring, inside, outside):
    direction = np.array([2.0, -1, -2]) @ plane

    def distances(point):
        target = np.array([*point, 0]) @ plane
        hits = cast([flat(ring[::winding]) @ plane], target - direction, direction)
        return list(hits.values())

    assert [distances(point) for point in inside] == [[pytest.approx(3)]] * len(inside)
    assert [distances(point) for point in outside] == [[]] * len(outside)


def test_rays_through_shared_edges_and_corners_never_slip_through():
    random = np.random.default_rng(2)
    for _ in range(100):
        angles = np.linspace(0, 2 * np.pi, 7, endpoint=False)
        hub = random.normal(size=3) * 1000
        rim = (
            hub + np.column_stack([np.cos(angles), np.sin(angles), random.normal(size=7) / 9]) * 50
        )
        fan = [np.array([hub, rim[index - 1], rim[index]]) for index in range(7)]
        for target in [hub, *(hub + (rim - hub) * random.random((7, 1)))]:
            direction = unit(np.array([*random.normal(size=2) / 3, -1]))
            hits = cast(fan, target - 300 * direction, direction)
            assert min(hits.values()) == pytest.approx(300)


def test_a_polygon_behind_the_origin_is_missed():
    hits = cast([flat(SQUARE, 2), flat(SQUARE, -3)], (1, 1, 0), (0, 0, -1))
    assert hits == {1: 3}


def test_a_polygon_seen_edge_on_is_reached_at_its_near_edge():
    assert not cast([flat(SQUARE)], (2, -5, 0.1), (0, 1, 0))
    assert cast([flat(SQUARE)], (2, -5, 0), (0, 1, 0)) == {0: 5}
    _, ((x, y, depth),) = cast_beside([flat(SQUARE)], (2, -5, 0.1), (0, 1, 0), radius=0.2)
    assert [depth, np.hypot(x, y)] == pytest.approx([5, 0.1])


@pytest.mark.parametrize(("gap", "is_hit"), [(0.9e-6, True), (1.1e-6, False)])
def test_a_ray_hits_a_polygon_that_it_misses_only_by_rounding(gap, is_hit):
    for point in [(4 + gap, 1), (3, -gap), (4 + 0.6 * gap, 4 + 0.8 * gap)]:
        assert cast([flat(SQUARE)], (*point, 5), (0, 0, -1)) == ({0: 5} if is_hit else {})


def test_a_spreading_ray_reaches_a_far_line_and_not_a_near_one():
    line = [(-1, 0.5), (1, 0.5)]
    rows, _ = cast_beside([flat(line, -1), flat(line, -10)], (0, 0, 0), (0, 0, -1), spread=0.1)
    assert list(rows) == [1]


DIAMOND = [(0, -2), (2, 0), (0, 2), (-2, 0)]


def contains(rings, point):
    return [point_in_polygon((ring - (*point, 0)).tolist()) for ring in rings]


@pytest.mark.parametrize("winding", [1, -1])
def test_a_ray_level_with_the_corners_of_a_diamond_hits_only_inside_it(winding):
    diamond = flat(DIAMOND[::winding])
    points = [(0, 0), (1, 0), (-3, 0), (3, 0), (-1, 2), (-1, -2)]
    hits = [len(cast([diamond], (*point, 5), (0, 0, -1))) for point in points]
    assert hits == [1, 1, 0, 0, 0, 0]
    assert [contains([diamond], point) for point in points] == [[bool(hit)] for hit in hits]


@pytest.mark.parametrize("winding", [1, -1])
@pytest.mark.parametrize("point", [(4, 4), (4, 5), (5, 4)])
def test_a_point_on_a_shared_edge_is_in_the_polygon_above_and_to_its_right(winding, point):
    tiles = [flat(SQUARE[::winding]) + np.array([x, y, 0]) for x in (0, 4) for y in (0, 4)]
    assert contains(tiles, point) == [False, False, False, True]


def test_a_ray_meets_a_slanted_plane_and_not_a_parallel_one():
    assert intersect_ray_plane((1, -2, 4), (6, 1, 3)) == pytest.approx(4)
    assert intersect_ray_plane((1, -2, 0), (6, 1, 3)) is None

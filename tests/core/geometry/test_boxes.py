import numpy as np
import pytest

from brushwork.core.arrays import unit
from brushwork.core.geometry import boxes
from brushwork.core.geometry.boxes import BoxIndex, BoxProbe
from brushwork.core.geometry.rays import Ray


def random_boxes(random, count):
    """Boxes on a grid, so that many just touch and some are flat."""
    lows = random.integers(-10, 10, (count, 3)).astype(float)
    return lows, lows + random.integers(0, 5, (count, 3))


@pytest.mark.parametrize("width", [4, 8, 32])
@pytest.mark.parametrize("count", [0, 1, 4, 33, 500])
def test_overlaps_are_those_of_testing_every_pair(monkeypatch, width, count):
    monkeypatch.setattr(boxes, "PAIRS_PER_STEP", 50)
    random = np.random.default_rng(count)
    (lows, highs), (query_lows, query_highs) = random_boxes(random, count), random_boxes(random, 70)
    parts = BoxIndex(lows, highs, width).overlaps(query_lows, query_highs)
    queries, items = map(np.concatenate, zip(([], []), *parts, strict=True))
    meets = ((query_lows[:, None] <= highs) & (lows <= query_highs[:, None])).all(axis=2)
    assert sorted(zip(queries, items, strict=True)) == list(zip(*meets.nonzero(), strict=True))
    assert list(queries) == sorted(queries)


@pytest.mark.parametrize("width", [4, 32])
@pytest.mark.parametrize("count", [0, 1, 300])
@pytest.mark.parametrize("widening", [{}, {"radius": 0.7}, {"spread": 0.1}])
def test_a_ray_reaches_the_boxes_that_a_walk_along_it_does(width, count, widening):
    random = np.random.default_rng(count)
    lows, highs = random_boxes(random, count)
    index, step = BoxIndex(lows, highs, width), 0.1
    distances = np.arange(0, 50, step)
    for direction in [*np.eye(3), *-np.eye(3), *unit(random.normal(size=(4, 3)))]:
        ray = Ray(random.integers(-8, 8, 3).astype(float), direction, **widening)
        points = (ray.origin + distances[:, None] * direction)[:, None]
        outside = np.maximum(lows - points, points - highs).max(axis=2)
        gaps = (outside - ray.radius_at(distances)[:, None]).min(axis=0)
        found = set(index.reached(BoxProbe(ray)))
        assert set(np.flatnonzero(gaps <= 0)) <= found <= set(np.flatnonzero(gaps <= step))


def test_a_probe_tells_where_the_ray_enters():
    lows = np.array([[2.0, 0, 0], [-1, -1, -1], [-5, 0, 0]])
    probe = BoxProbe(Ray(np.zeros(3), np.array([1.0, 0, 0])))
    reached, entries = probe.reached(boxes.box_bounds(lows, lows + 2))
    assert list(reached) == [0, 1]
    assert entries == pytest.approx([2, 0], abs=1e-5)

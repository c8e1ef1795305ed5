import numpy as np

from brushwork.core.geometry.surfaces import weld


def test_close_points_are_one_vertex_wherever_they_lie():
    random = np.random.default_rng(0)
    points = random.uniform(-1e4, 1e4, (2000, 3))
    nudged = points + random.uniform(-0.005, 0.005, points.shape)
    labels, firsts = weld(np.vstack([points, nudged]), np.zeros(4000, np.int64), 0.01)
    assert (labels[:2000] == labels[2000:]).all()
    assert sorted(firsts) == list(range(2000))


def test_far_points_do_not_bridge_a_gap_and_groups_stay_apart():
    bridge = [(x, 50, 0) for x in np.arange(0, 1, 0.005)]
    points = np.array([(0, 0, 0), (1, 0, 0), (1, 0, 0), *bridge])
    labels, _ = weld(points, np.array([0, 0, 1] + [0] * len(bridge)), 0.01)
    assert len(set(labels[:3])) == 3

import numpy as np
import pytest

from brushwork.core.arrays import unit
from brushwork.core.geometry.corners import intersect_planes, is_inside_brush
from brushwork.core.geometry.polygons import Planes


def test_three_planes_meet_where_a_linear_solver_says():
    random = np.random.default_rng(3)
    normals, distances = unit(random.normal(size=(3, 50, 3))), random.normal(size=(3, 50)) * 99
    points, meet = intersect_planes(*map(Planes, normals, distances))
    solved = np.linalg.solve(normals.swapaxes(0, 1), distances.T[..., np.newaxis])
    assert meet.all()
    assert points == pytest.approx(solved[..., 0])


def test_planes_round_one_axis_have_no_corner():
    normals = unit(np.array([[(1.0, 0, 0)], [(0, 1, 0)], [(1, 1, 0)]]))
    assert not intersect_planes(*map(Planes, normals, np.ones((3, 1))))[1].any()


def test_a_point_is_inside_a_brush_up_to_its_faces():
    normals, points = np.vstack([np.eye(3), -np.eye(3)]), [(0, 0, 0), (1, 1, 1), (0, -1.1, 0)]
    inside = is_inside_brush(np.array(points), normals, np.ones(6), 1e-7)
    assert inside.tolist() == [True, True, False]

"""Measures of polygons and closed shells, and smooth normals."""

import numpy as np
import pytest

from brushwork.core.arrays import unit
from brushwork.core.geometry.normals import smooth_normals
from brushwork.core.geometry.polygons import Polygons, barycentric
from brushwork.core.geometry.surfaces import signed_volume


def test_barycentric_weights_rebuild_a_point_that_is_off_the_plane():
    a, b, c = triangle = np.array([(1.0, 0, 2), (7, 1, 0), (2, 5, 3)])
    point = 0.5 * a + 0.3 * b + 0.2 * c + np.cross(b - a, c - a)
    assert barycentric(point[None], triangle[None])[0] == pytest.approx([0.5, 0.3, 0.2])


@pytest.mark.parametrize("winding", [1, -1])
def test_a_tetrahedron_has_a_sixth_of_its_boxs_volume(winding):
    points = np.array([(0, 0, 0), (2, 0, 0), (0, 3, 0), (0, 0, 7)]) + np.array([5.0, -9, 4])
    triangles = np.array([(0, 2, 1), (0, 1, 3), (0, 3, 2), (1, 2, 3)])[:, ::winding]
    assert signed_volume(points[triangles]) == pytest.approx(7 * winding)


@pytest.mark.parametrize(("rise", "is_smooth"), [(-3, True), (3, False)], ids=["convex", "concave"])
def test_a_concave_edge_is_smoothed_by_the_inner_angle(rise, is_smooth):
    # A floor, and a slope of 37° that leaves its edge along Y.
    floor = [(0, 0, 0), (0, 1, 0), (-9, 1, 0), (-9, 0, 0)]
    slope = [(0, 0, 0), (4, 0, rise), (4, 1, rise), (0, 1, 0)]
    polygons = Polygons.uniform(np.array([floor, slope], float))
    flat = np.array([(0, 0, 1), (-rise / 5, 0, 0.8)])
    groups, angles, inner_angles = np.zeros(2, np.int64), np.full(2, 40.0), np.full(2, 35.0)
    normals = smooth_normals(polygons, flat.repeat(4, axis=0), groups, angles, inner_angles)
    assert normals[0] == pytest.approx(unit(flat.sum(axis=0)) if is_smooth else flat[0])
    assert normals[2] == pytest.approx(flat[0])

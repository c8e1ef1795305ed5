"""Three-plane intersection, and each way in which it is commonly got wrong."""

import numpy as np
import pytest
from scipy.spatial import ConvexHull, HalfspaceIntersection
from scipy.spatial.transform import Rotation

from brushwork.core.geometry.polygons import Planes
from brushwork.core.geometry.solids import build_solids
from support.maps import box_planes, brush, level_of, world
from support.measures import area, faces_of, open_edges, volume


@pytest.fixture
def solid(tmp_path):
    def faces(planes):
        level = level_of(tmp_path, world(brush(planes)), surfaces="BRUSHES")
        found = faces_of(level)
        assert level.counts.solids == 1
        assert not open_edges(found)
        return found

    return faces


def vertex_count(faces):
    return len({vertex for face in faces for vertex in face.vertices})


def ring(count, slope=0.0):
    angles = np.arange(count) * 2 * np.pi / count
    return np.stack([np.cos(angles), np.sin(angles), np.full(count, slope)], axis=1)


def test_a_slanted_box_keeps_all_its_corners_and_faces_outward(solid):
    # No determinant is 1 here, so dividing only the last term by it would show.
    shear = np.array([[1, 0.3, 0.1], [0, 1, 0.7], [0, 0, 1]])
    faces = solid([(np.linalg.solve(shear.T, n), shear @ p) for n, p in box_planes()])
    assert [len(face.points) for face in faces] == [4] * 6
    assert vertex_count(faces) == 8
    assert volume(faces) == pytest.approx(64**3)


@pytest.mark.parametrize("count", [4, 7, 15, 40, 200])
def test_a_pyramids_tip_is_one_vertex(solid, count):
    faces = solid([((0, 0, -1), (0, 0, 0))] + [(normal, (0, 0, 64)) for normal in ring(count, 1)])
    assert vertex_count(faces) == count + 1
    assert volume(faces) == pytest.approx(count * np.tan(np.pi / count) * 64**3 / 3)


@pytest.mark.parametrize(
    "plane", [((1, 1, 0), (64, 64, 0)), ((1, 1, 1), (64, 64, 64)), ((1, 2, 3), (99, 99, 99))]
)
def test_a_plane_that_only_touches_or_misses_gets_no_face(solid, plane):
    faces = solid([plane, *box_planes()])
    assert (len(faces), vertex_count(faces)) == (6, 8)


def test_a_plane_a_hair_off_another_gets_its_own_face(solid):
    faces = solid([*box_planes(high=(128, 64, 64)), ((1, 0, 2048), (64, 0, 64))])
    assert len(faces) == 7
    assert volume(faces) == pytest.approx(128 * 64 * 64 - 64)


def test_a_sliver_far_from_the_origin_and_off_the_grid(solid):
    turn, far = Rotation.random(random_state=3).as_matrix(), np.array([60000.3, -41234.7, 65000.1])
    faces = solid([(turn @ n, turn @ p + far) for n, p in box_planes(high=(900, 0.02, 30))])
    assert vertex_count(faces) == 8
    assert volume(faces) == pytest.approx(900 * 0.02 * 30, rel=1e-4)


def test_a_cylinder_of_hundreds_of_sides(solid):
    faces = solid([(normal, 128 * normal) for normal in ring(360)] + box_planes()[2::3])
    assert sorted(len(face.points) for face in faces) == [4] * 360 + [360] * 2
    assert area(faces) == pytest.approx(360 * np.tan(np.pi / 360) * 256 * (64 + 128))


@pytest.mark.parametrize("noise", [0, 1e-9, 1e-7, 1e-6, 1e-5, 1e-4, 1e-3, 1e-2])
def test_planes_that_nearly_share_corners_still_close(noise):
    random, count = np.random.default_rng(4), 150
    # A double cone: eight planes through each tip, and four through each corner of its rim.
    normals = np.tile(np.vstack([ring(8, 1), ring(8, -1)]) / np.sqrt(2), (count, 1))
    planes = Planes(normals, 64 + random.normal(0, 1, len(normals)) * noise)
    solids = build_solids(planes, np.repeat(np.arange(count), 16), count)
    assert not solids.faults.any()
    expected = count * 16 * np.tan(np.pi / 8) * np.sqrt(2) * 2 * 64**2
    assert solids.surface.polygons().areas().sum() == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("seed", range(4))
def test_random_brushes_agree_with_qhull(tmp_path, seed):
    random, brushes, hulls = np.random.default_rng(seed), [], []
    for _ in range(40):
        centre = random.uniform(-30000, 30000, 3)
        cage = ConvexHull(random.normal(size=(6, 3)) * random.uniform(2, 300, 3))
        inside = cage.points.mean(axis=0)
        cuts = random.normal(size=(random.integers(0, 30), 3))
        cuts /= np.linalg.norm(cuts, axis=1, keepdims=True)
        depths = cuts @ inside + random.uniform(1, 100, len(cuts))
        equations = np.vstack([cage.equations, np.column_stack([cuts, -depths])])
        hulls.append(ConvexHull(HalfspaceIntersection(equations, inside).intersections))
        brushes.append(brush([(e[:3], centre - e[3] * e[:3]) for e in equations]))

    faces = faces_of(level_of(tmp_path, world(*brushes), surfaces="BRUSHES"))
    assert not open_edges(faces)
    for index, hull in enumerate(hulls):
        own = [face for face in faces if face.brush == index]
        assert volume(own) == pytest.approx(hull.volume, rel=1e-5)
        assert area(own) == pytest.approx(hull.area, rel=1e-5)
        assert vertex_count(own) == len(hull.vertices)

import numpy as np
import pytest

from support.maps import box, level_of, patch, world
from support.measures import FaceFinder, area, faces_of, open_edges

ARCH = np.array(
    [
        [(x, y, z, i / 2, j / 2) for j, y in enumerate((0, 32, 64))]
        for i, (x, z) in enumerate(((0, 0), (32, 32), (64, 0)))
    ],
    dtype=float,
)
SQUARE = [(1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (1, 0)]


def surface_point(controls, a, b):
    first, second = ([(1 - t) ** 2, 2 * t * (1 - t), t**2] for t in (a, b))
    return np.einsum("i,j,ijk->k", first, second, controls[..., :3])


def test_the_worked_example(tmp_path):
    faces = faces_of(level_of(tmp_path, world(patch(ARCH, subdivisions=(4, 4)))))
    corners = [
        (f, i) for f in faces for i, p in enumerate(f.points) if np.allclose(p, (16, 48, 12))
    ]
    assert len(corners) == 4
    for face, index in corners:
        assert face.uvs[index] == pytest.approx((0.25, 0.25))
        assert face.normals[index] == pytest.approx((-0.447214, 0, 0.894427), abs=1e-6)
        assert (face.normal[2] > 0, face.brush, face.line) == (True, -1, 3)


def test_a_patchdef3_has_the_segments_that_it_asks_for(tmp_path):
    faces = faces_of(level_of(tmp_path, world(patch(ARCH, subdivisions=(4, 2)))))
    assert len({vertex for face in faces for vertex in face.vertices}) == 5 * 3


@pytest.mark.parametrize("tolerance", [0.1, 1, 4])
@pytest.mark.parametrize("seed", range(3))
def test_faces_stay_within_the_tolerance(tmp_path, tolerance, seed):
    controls = ARCH.copy()
    controls[..., 2] = np.random.default_rng(seed).uniform(-20, 20, (3, 3))
    faces = faces_of(level_of(tmp_path, world(patch(controls)), patch_tolerance=tolerance))
    errors = [
        np.linalg.norm(
            face.points[ends].mean(axis=0)
            - surface_point(controls, *face.points[ends, :2].mean(axis=0) / 64)
        )
        for face in faces
        for ends in ([0, 2], [1, 3], [0, 1], [1, 2])
    ]
    assert tolerance / 8 < max(errors) <= tolerance


def test_a_flat_patch_is_one_quad(tmp_path):
    assert len(faces_of(level_of(tmp_path, world(patch(ARCH * [1, 1, 0, 1, 1]))))) == 1


def flaring():
    """Continue the arch from y = 64 with a patch that bends more, and so needs more segments."""
    controls = ARCH + np.array([0, 64, 0, 0, 0])
    controls[1, 2, 2] = 400
    return controls


def halved(controls):
    """Split a patch into two pieces that describe the same surface."""
    a, b, c = controls
    return np.array([a, (a + b) / 2, (a + 2 * b + c) / 4, (b + c) / 2, c])


@pytest.mark.parametrize(
    "pair",
    [
        (patch(ARCH), patch(flaring())),
        (patch(ARCH), patch(flaring()[::-1, ::-1])),
        (patch(ARCH), patch(flaring().transpose(1, 0, 2)[::-1])),
        (patch(ARCH, subdivisions=(3, 1)), patch(flaring())),
        (patch(ARCH), patch(halved(flaring()))),
    ],
    ids=["alike", "reversed", "transposed", "fixed", "one piece against two"],
)
def test_no_crack_where_patches_meet(tmp_path, pair):
    faces = faces_of(level_of(tmp_path, world(*pair)))
    assert any((face.points[:, 1] == 64).sum() == 2 for face in faces)
    assert not [(a, b) for a, b in open_edges(faces, by_position=True) if a[1] == b[1] == 64]


def test_a_cone_is_welded_at_its_seam_and_tip_and_is_smooth(tmp_path):
    cone = [[(x * r, y * r, 64 - r) for r in (64, 32, 0)] for x, y in SQUARE]
    faces = faces_of(level_of(tmp_path, world(patch(cone))))
    heights = {
        v: p[2].round(9) for face in faces for v, p in zip(face.vertices, face.points, strict=True)
    }
    assert sum(height == 64 for height in heights.values()) == 1
    assert all(heights[a] == heights[b] == 0 for a, b in open_edges(faces))
    assert all((face.normals @ face.normal > 0.8).all() for face in faces)


def test_two_patches_back_to_back_both_stay(tmp_path):
    one = area(faces_of(level_of(tmp_path, world(patch(ARCH)))))
    faces = faces_of(level_of(tmp_path, world(patch(ARCH), patch(ARCH[::-1]))))
    assert area(faces) == pytest.approx(2 * one)


def test_a_fold_between_pieces_stays_sharp(tmp_path):
    profile = [(0, 0), (32, 0), (64, 0), (64, 32), (64, 64)]
    folded = [[(x, y, z) for y in (0, 32, 64)] for x, z in profile]
    faces = FaceFinder(faces_of(level_of(tmp_path, world(patch(folded)))))
    (floor,) = faces.at((10, 10, 0), (0, 0, 1))
    assert np.allclose(floor.normals, (0, 0, 1))


def test_split_by_brush_numbers_patches_apart_from_brushes(tmp_path):
    flat = [[(x, y, 100) for y in (0, 32, 64)] for x in (0, 32, 64)]
    level = level_of(tmp_path, world(box(), patch(flat)), game="QUAKE3", split="BRUSH")
    assert [node.name for node in level.nodes] == ["worldspawn brush 0", "worldspawn patch 0"]

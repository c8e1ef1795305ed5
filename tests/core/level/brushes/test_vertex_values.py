"""Where patches, decals, terrain and sky rooms put their vertices, and the values at them."""

import numpy as np
import pytest

from brushwork.core.formats.shaders.records import AlphaMod, Shader
from brushwork.core.level.brushes.terrain import _layers_at
from brushwork.core.level.brushes.vertex_mods import modified_alphas, modified_uvs
from support.archives import write
from support.maps import box, entity, level_of, patch, room, world
from support.measures import area, faces_of

ARCH = [[(x, y, z) for y in (0, 15, 30)] for x, z in ((0, 0), (30, 40), (60, 0))]


@pytest.mark.parametrize("counts", [(5, 2), (2, 3), (6, 1)])
def test_a_patchdef3s_first_count_cuts_across_its_rows(tmp_path, counts):
    faces = faces_of(level_of(tmp_path, world(patch(ARCH, subdivisions=counts))))
    points = np.vstack([face.points for face in faces]).round(6)
    for axis, length in enumerate((60, 30)):
        assert np.unique(points[:, axis]) == pytest.approx(np.linspace(0, length, counts[axis] + 1))


@pytest.mark.parametrize(("scale", "reason"), [(0, "no area"), (1e12, "is huge")])
def test_a_skipped_patch_says_why(tmp_path, scale, reason):
    (problem,) = level_of(tmp_path, world(box(), patch(np.multiply(ARCH, scale)))).problems
    assert problem.message.endswith(reason)


@pytest.mark.parametrize(
    ("kind", "numbers", "alpha"),
    [
        ("set", (0.3,), 0.3),
        ("scale", (0.3,), 0.15),
        ("scale", (9,), 1),
        ("dotproduct", (0, 0, 1), 0.4),
        ("dotproduct", (-1, 0, 0), 0),
        ("dotproduct2", (-1, 0, 0), 0.18),
        ("dotproductscale", (0, 0, 1, 0.5, 0.9), 0.375),
        ("dotproduct2scale", (0, 0, 1, 0.14, 0.94), 0.3125),
    ],
)
def test_an_alpha_mod_follows_the_compilers_formula(kind, numbers, alpha):
    found = modified_alphas(np.array([0.5]), np.array([[0.6, 0, 0.8]]), (AlphaMod(kind, numbers),))
    assert found == pytest.approx([alpha])


def test_generated_coordinates_are_transformed_afterwards():
    shader = Shader(tc_gen=((1, 0, 2), (0, 3, 0)), tc_matrix=((1, 2, 3), (4, 5, 6)))
    assert modified_uvs(np.zeros((1, 2)), np.array([[1.0, 2, 3]]), shader)[0] == pytest.approx(
        (22, -63)
    )


def test_the_top_row_of_an_index_map_is_north():
    places = np.array([(0, 1), (1, 1), (0, 0), (1, 0), (0.4, 0.6), (0.7, 0.4)])
    assert _layers_at(places, np.arange(6).reshape(2, 3)).tolist() == [0, 2, 3, 5, 1, 5]


@pytest.mark.parametrize(
    ("body", "keys", "shift"),
    [
        ("", {}, 16),
        ("", {"origin": "16 0 40"}, 0),
        ("surfaceparm nomarks", {}, None),
        ("surfaceparm nodraw", {}, None),
    ],
)
def test_a_decal_slants_towards_its_target_and_fades_with_depth(tmp_path, body, keys, shift):
    write(tmp_path, {"scripts/x.shader": f"textures/x/floor\n{{ {body} }}\n"})
    sheet = patch([[(x, y, 40) for y in (-8, 0, 8)] for x in (-8, 0, 8)], "x/mark")
    floor = world(box((-99, -99, -16), (99, 99, 10), "x/floor"))
    aim = entity("info_null", targetname="t", origin="16 0 0")
    level = level_of(
        tmp_path, floor, entity("_decal", sheet, target="t", **keys), aim, game="QUAKE3"
    )
    marks = [face for face in faces_of(level) if face.texture == "x/mark"]
    assert area(marks) == pytest.approx(0 if shift is None else 256)
    if shift is not None:
        points = np.vstack([face.points for face in marks])
        assert points.min(axis=0) == pytest.approx((0.75 * shift - 8, -8, 10.2))


@pytest.mark.parametrize(
    ("keys", "low", "high"),
    [
        ({}, (-640, -1280, -1920), (3456, 2816, 2176)),
        ({"_scale": "2 0 3"}, (-20, -1280, -90), (108, 2816, 102)),
        ({"_scale": 2, "angle": 90}, (-88, -20, -60), (40, 108, 68)),
    ],
)
def test_a_sky_room_is_scaled_and_turned_about_its_entity(tmp_path, keys, low, high):
    sky = entity("_skybox", origin="10 20 30", **keys)
    level = level_of(tmp_path, world(*room(64)), sky, game="QUAKE3")
    points = np.vstack([f.points for f in faces_of(level, lambda node: node.name == "_skybox")])
    assert (*points.min(axis=0), *points.max(axis=0)) == pytest.approx((*low, *high))


@pytest.mark.parametrize(
    ("keys", "is_rounded"),
    [
        ({"_phong": 1}, False),
        ({"_phong_angle": 91}, True),
        ({"_phong_angle": 91, "_phong_angle_concave": 9}, True),
        ({"_phong_angle": 9, "_phong_angle_concave": 91}, False),
    ],
)
def test_a_boxs_edges_follow_the_convex_angle(tmp_path, keys, is_rounded):
    face = faces_of(level_of(tmp_path, world(), entity("func_wall", box(), **keys), game="QUAKE"))[
        0
    ]
    assert face.normals @ face.normal == pytest.approx([3**-0.5 if is_rounded else 1] * 4)

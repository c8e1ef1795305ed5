from collections import Counter

import manifold3d
import numpy as np
import pytest
from scipy.spatial import HalfspaceIntersection
from scipy.spatial.transform import Rotation

from brushwork.core.arrays import successors
from support.maps import box, box_planes, brush, entity, layer, level_of, world
from support.measures import FaceFinder, area, faces_of, open_edges, volume

CUBE = 6 * 64 * 64
UP = (0, 0, 1)


@pytest.fixture
def united(tmp_path):
    return lambda *entities, **options: faces_of(level_of(tmp_path, *entities, **options))


def cube(x, texture="stone", rest="0 0 0 1 1"):
    return box((x, 0, 0), (x + 64, 64, 64), texture, rest)


@pytest.mark.parametrize(("shift", "length"), [(0, 64), (32, 96), (64, 128)])
def test_two_cubes_keep_only_their_outer_skin(united, shift, length):
    faces = united(world(cube(0), cube(shift)))
    assert area(faces) == pytest.approx(2 * 64 * 64 + 4 * 64 * length)
    assert not open_edges(faces)


@pytest.mark.parametrize(
    ("entities", "winner"),
    [
        ([world(cube(0, "a"), cube(32, "b"))], "b"),
        ([world(cube(32, "b"), cube(0, "a"))], "a"),
        ([world(cube(0, "a")), entity("func_detail_wall", cube(32, "b"))], "b"),
        ([world(cube(0, "a"), _chop_order=1), entity("func_group", cube(32, "b"))], "a"),
        ([world(cube(0, "a"), cube(32, "sky1"))], "a"),
        ([world(cube(0, "a"), cube(32, "skip"))], "a"),
        ([world(cube(0, "a"), cube(32, "*water"))], "a"),
        ([world(cube(0, "*lava"), cube(32, "*water"))], "*lava"),
        ([world(cube(0, "{a"), cube(32, "{b"))], "{b"),
    ],
)
def test_of_two_faces_on_one_plane_one_stays(united, entities, winner):
    faces = FaceFinder(united(*entities))
    assert [face.texture for face in faces.at((48, 20, 64), UP)] == [winner]


@pytest.mark.parametrize(
    "other",
    [
        lambda at: world(box(*at, "*water")),
        lambda at: world(box(*at, "{fence")),
        lambda at: world(box(*at, ["{fence", *["iron"] * 5])),
        lambda at: world(box(*at, "clip")),
        lambda at: world(box(*at, "hint")),
        lambda at: entity("func_detail_wall", box(*at, "skip")),
        lambda at: world(box(*at, "glass", "0 0 0 1 1 0 16 0")),
        lambda at: entity("func_detail_illusionary", box(*at, "bush")),
        lambda at: entity("func_detail_fence", box(*at, "bars")),
        lambda at: entity("func_door", box(*at, "door")),
        lambda at: layer(1, box(*at, "roof"), _tb_layer_hidden=1),
        lambda at: layer(1, box(*at, "roof"), _tb_layer_omit_from_export=1),
    ],
)
def test_what_is_see_through_moving_or_hidden_leaves_no_hole(united, other):
    faces = united(world(cube(0)), other(((32, -8, -8), (99, 72, 72))))
    assert area(faces, "stone") == pytest.approx(CUBE)


def test_water_has_no_face_against_a_wall_or_more_water(united):
    faces = united(world(cube(0), cube(64, "*water"), cube(128, "*water")))
    assert area(faces, "stone") == pytest.approx(CUBE)
    assert area(faces, "*water") == pytest.approx(9 * 64 * 64)


def test_crossing_fences_do_not_cut_each_other(united):
    fences = box((0, 30, 0), (64, 34, 64), "{a"), box((30, 0, 8), (34, 64, 56), "{b")
    assert area(united(world(*fences))) == area(united(world(*fences), surfaces="BRUSHES"))


@pytest.mark.parametrize(("keys", "sides"), [({}, 10), ({"_noclipfaces": 1}, 12)])
def test_illusionary_brushes_merge_unless_told_not_to(united, keys, sides):
    bushes = entity("func_detail_illusionary", cube(0), box((64, 0, 0), (128, 64, 65)), **keys)
    assert area(united(world(), bushes)) == pytest.approx(sides * 64 * 64 + 4 * 64)


def test_fragments_are_merged_and_leave_no_spare_vertex(united):
    faces = united(world(box(high=(256, 256, 16)), box((0, 0, 16), (64, 64, 80))))
    (floor,) = [face for face in faces if face.brush == 0 and face.normal[2] > 0.9]
    assert len(floor.points) == 6
    assert floor.line == 9
    assert floor.uv_at((128, 192, 16)) == pytest.approx((2, 4))


def test_a_face_round_a_hole_is_two_faces_and_does_not_cover_it(united):
    faces = united(world(box(high=(256, 256, 16)), box((96, 96, 16), (160, 160, 80))))
    floor = [face for face in faces if face.brush == 0 and face.normal[2] > 0.9]
    assert len(floor) == 2
    assert area(floor) == pytest.approx(256**2 - 64**2)
    assert not open_edges(faces)


def test_split_by_entity_the_pieces_meet_exactly(united):
    faces = united(world(cube(0)), entity("func_detail", box((40, 10, 10), (99, 33, 80))))
    assert len({face.node for face in faces}) == 2
    assert open_edges(faces)
    assert not open_edges(faces, by_position=True)


def test_a_pile_of_brushes_in_one_spot_leaves_the_last(united):
    faces = united(world(*[cube(0)] * 2000))
    assert [face.brush for face in faces] == [1999] * 6


def test_a_thicket_of_brushes_is_given_up_on_with_its_line(tmp_path):
    planes = box_planes((-32,) * 3, (32,) * 3)
    turns = Rotation.random(400, random_state=0).as_matrix()
    level = level_of(tmp_path, world(*(brush([(t @ n, t @ p) for n, p in planes]) for t in turns)))
    (problem,) = level.problems
    assert "union is given up" in problem.message
    assert problem.line % 8 == 3
    assert len(faces_of(level)) == 400 * 6


def random_solid(random, is_on_grid):
    """Return a random box or wedge as (normal, point) planes, and a point inside it."""
    low, size = random.integers(0, 8, 3) * 16.0, random.integers(1, 7, 3) * 16.0
    planes = box_planes(low, low + size)
    inside = low + size / 2
    if random.random() < 0.5:
        signs = random.permutation([0, *random.choice([-1, 1], 2)])
        planes.append((signs / size, inside))
        inside = inside - signs * size / 4
    if is_on_grid:
        return planes, inside
    turn, shift = Rotation.random(random_state=random).as_matrix(), random.uniform(0, 9, 3)
    moved = [(turn @ normal, turn @ (point - inside) + inside + shift) for normal, point in planes]
    return moved, inside + shift


@pytest.mark.parametrize("share_on_grid", [1, 0.5, 0])
@pytest.mark.parametrize("seed", [*range(8), 19, 29, 81])
def test_random_unions_are_watertight_with_the_right_volume(united, seed, share_on_grid):
    random = np.random.default_rng(seed)
    solids = [random_solid(random, random.random() < share_on_grid) for _ in range(20)]
    expected = manifold3d.Manifold()
    for planes, inside in solids:
        equations = np.array([[*normal, -np.dot(normal, point)] for normal, point in planes])
        corners = HalfspaceIntersection(equations, inside).intersections.round(9)
        expected += manifold3d.Manifold.hull_points(corners)

    faces = united(
        world(*(brush(planes) for planes, _ in solids)), split="WORLD", tool_faces="KEEP"
    )
    assert not open_edges(faces)
    assert volume(faces) == pytest.approx(expected.volume(), rel=1e-4)
    assert len({frozenset(face.vertices) for face in faces}) == len(faces)
    assert all(len(set(face.vertices)) == len(face.vertices) for face in faces)
    assert min(face.area for face in faces) > 1e-6


def test_a_union_with_more_pairs_of_indices_than_32_bits_hold_is_closed(tmp_path):
    lows = np.random.default_rng(0).integers(0, 110, (6000, 3)) * (16, 16, 4)
    level = level_of(tmp_path, world(*(box(low, low + 56) for low in lows)))
    (mesh,) = (node.content for node in level.nodes)
    assert len(mesh.positions) * len(mesh.smooth) > 2**31
    tails, heads = mesh.corner_vertices, mesh.corner_vertices[successors(mesh.face_starts)]
    edges = Counter(zip(tails.tolist(), heads.tolist(), strict=True))
    assert all(edges[head, tail] == count for (tail, head), count in list(edges.items()))

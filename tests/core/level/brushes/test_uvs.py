import numpy as np
import pytest

from brushwork.core.level.brushes.hulls import solve_brushes
from brushwork.core.level.brushes.uvs import find_projections, project
from brushwork.core.level.entities.game_map import interpret_map
from brushwork.core.memo import Memo
from support.games import QUAKE, QUAKE3
from support.maps import box_planes, entity, level_of, numbers, parsed, patch, world
from support.measures import FaceFinder, faces_of

TOP = "( 0 0 16 ) ( 0 64 16 ) ( 64 0 16 )"
QUARK = "( 16 8 0 ) ( 16 72 0 ) ( 272 8 0 ) a 0 0 0 1 1"
NEARLY_TIED = "( 0 0 0 ) ( 0 64 0 ) ( 64 0 64.001 ) a 0 0 0 1 1"


def uv(side, size, point, game=QUAKE):
    source = parsed(world(f"{{\n{side}\n}}\n"))
    normals = solve_brushes(source, interpret_map(source, game).transforms, Memo()).file_normals
    matrices, _ = find_projections(
        source.sides, normals, np.array([size], float), game.axis_epsilon
    )
    return tuple(project(matrices, np.array([point], float))[0])


@pytest.mark.parametrize(
    ("side", "size", "point", "expected"),
    [
        (f"{TOP} a 8 4 30 0.5 2", (64, 32), (48, 20, 16), (1.736538, 0.770633)),
        ("( 64 0 0 ) ( 64 0 64 ) ( 0 64 0 ) a 0 0 0 0 0", (64, 32), (48, 16, 24), (0.25, 1.75)),
        (
            "( 32 0 0 ) ( 32 0 64 ) ( 32 64 0 ) a [ 0 0.6 0.8 16 ] [ 0 0.8 -0.6 -8 ] 53 0.5 0.25",
            (128, 64),
            (32, 40, 24),
            (0.8, 0.025),
        ),
        (
            "( 0 0 0 ) ( 0 64 0 ) ( 64 0 48 ) "
            "( ( 0.015625 0.0078125 0.125 ) ( -0.0078125 0.03125 0.5 ) ) a 0 0 0",
            (256, 16),
            (32, 16, 24),
            (-0.4375, 1.625),
        ),
        (f"{QUARK} //TX1", (64, 64), (80, 40, 0), (0.5, 2)),
        (f"{QUARK} //TX2", (64, 64), (80, 40, 0), (1, 1.5)),
        # Edge-on axes and non-finite numbers fall back to the default projection.
        (f"{TOP} a [ 1 0 0 9 ] [ 0 0 1 9 ] 0 1 1", (64, 64), (16, 32, 16), (0.25, 1.5)),
        (f"{TOP} a nan 0 0 1 1", (64, 64), (16, 32, 16), (0.25, 1.5)),
    ],
)
def test_worked_examples(side, size, point, expected):
    assert uv(side, size, point) == pytest.approx(expected, abs=1e-6)


def test_a_near_tie_between_axes_follows_the_games_compiler():
    assert uv(NEARLY_TIED, (64, 64), (16, 32, 16), QUAKE) == pytest.approx((0.5, 1.25))
    assert uv(NEARLY_TIED, (64, 64), (16, 32, 16), QUAKE3) == pytest.approx((0.25, 1.5))


def local_box():
    matrix = '( ( 0.0078125 0 0.5 ) ( 0 0.015625 0.25 ) ) "a" 0 0 0'
    planes = box_planes((0, 0, 0), (16, 32, 16))
    sides = "".join(f"( {numbers([*n, -np.dot(n, p)])} ) {matrix}\n" for n, p in planes)
    return f"{{\nbrushDef3\n{{\n{sides}}}\n}}\n"


@pytest.mark.parametrize(
    ("keys", "point"),
    [
        ({}, (108, 224, 66)),
        ({"rotation": "0 1 0 -1 0 0 0 0 1"}, (76, 208, 66)),
        ({"angle": "90"}, (76, 208, 66)),
    ],
)
def test_doom3_moves_and_turns_local_brushes_and_world_patches(tmp_path, keys, point):
    sheet = patch([[(x, y, 70) for y in (200, 216, 232)] for x in (100, 108, 116)], '"b"')
    mover = entity("func_static", local_box(), sheet, origin="100 200 50", **keys)
    faces = FaceFinder(faces_of(level_of(tmp_path, "Version 2\n", world(), mover)))
    (top,) = faces.at(point, (0, 0, 1))
    assert top.uv_at(point) == pytest.approx((2.25, -0.9375))
    assert [face.texture for face in faces.at(np.add(point, (0, 0, 4)), (0, 0, 1))] == ["b"]

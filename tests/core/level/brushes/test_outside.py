import numpy as np
import pytest

from support.maps import box, entity, layer, level_of, room, world
from support.measures import area, faces_of

WALL = 256 * 256
PLAYER = entity("info_player_start", origin="64 64 24")
*FIVE_WALLS, ROOF = room()


@pytest.fixture
def playable(tmp_path):
    return lambda *entities, **options: level_of(
        tmp_path, *entities, surfaces="PLAYABLE", **options
    )


def test_a_sealed_room_keeps_only_its_inside(playable):
    level = playable(world(*room()), PLAYER)
    faces = faces_of(level)
    assert not level.problems
    assert (len(faces), area(faces)) == (6, pytest.approx(6 * WALL))
    assert all(face.normal @ (128 - face.points[0]) > 0 for face in faces)


def test_rooms_and_detail_that_no_entity_reaches_go_but_doors_stay(playable):
    divider = box((120, 0, 0), (136, 256, 256))
    unseen = entity(
        "func_detail", box((200, 8, 8), (216, 24, 24), "x"), box((400,) * 3, (416,) * 3, "x")
    )
    door = entity("func_door", box((500,) * 3, (516,) * 3, "door"))
    faces = faces_of(playable(world(*room(), divider), unseen, door, PLAYER))
    assert area(faces, "stone") == pytest.approx(2 * WALL + 4 * 120 * 256)
    assert (area(faces, "x"), area(faces, "door")) == (0, pytest.approx(6 * 16 * 16))


def test_a_pocket_behind_detail_goes(playable):
    divider = entity("func_detail", box((120, 0, 0), (136, 256, 256)))
    faces = faces_of(playable(world(*room()), divider, PLAYER))
    assert area(faces) == pytest.approx(2 * WALL + 4 * 120 * 256)


@pytest.mark.parametrize(
    "roof",
    [
        "",
        entity("func_detail", ROOF),
        entity("func_wall", ROOF),
        entity("func_group", ROOF.replace("stone", "clip")),
        entity("func_group", ROOF.replace("stone", "*water")),
        entity("func_group", box((-16, -16, 256), (255.5, 272, 272))),
        layer(1, ROOF, _tb_layer_omit_from_export=1),
    ],
)
def test_a_leak_keeps_the_union_names_the_entity_and_leaves_a_trail(playable, tmp_path, roof):
    entities = world(*FIVE_WALLS), roof, PLAYER
    level = playable(*entities)
    (problem,) = level.problems
    assert level.leaks
    assert "info_player_start at 64 64 24" in problem.message
    assert area(faces_of(level)) == area(faces_of(level_of(tmp_path, *entities)))

    (trail,) = [node for node in level.nodes if node.role.to_text() == "leak"]
    points = trail.content.splines[0].points + trail.matrix[:3, 3]
    assert tuple(points[0]) == (64, 64, 24)
    assert np.abs(points[-1] - 128).max() > 128 + 16
    samples = np.linspace(points[:-1], points[1:], 200).reshape(-1, 3)
    reach = np.abs(samples - 128).max(axis=1)
    assert not ((reach > 128.01) & (reach < 143.99) & (samples[:, 2] < 256)).any()


@pytest.mark.parametrize(
    "roof",
    [
        entity("func_group", ROOF.replace("stone", "sky1")),
        entity("func_group", ROOF.replace("stone", "skip")),
        entity("func_group", ROOF.replace("stone", "{fence")),
        layer(1, ROOF.replace("stone", "roof"), _tb_layer_hidden=1),
    ],
)
def test_sky_skip_fences_and_hidden_layers_seal(playable, roof):
    level = playable(world(*FIVE_WALLS), roof, PLAYER)
    assert not level.problems
    assert area(faces_of(level), "stone") < 6 * WALL


def test_a_hidden_layer_leaves_no_hole_in_the_inside(playable):
    divider = layer(1, box((120, 0, 0), (136, 256, 256), "divider"), _tb_layer_hidden=1)
    faces = faces_of(playable(world(*room()), divider, PLAYER))
    assert area(faces, "stone") == pytest.approx(6 * WALL)


@pytest.mark.parametrize(
    "occupant",
    ["", entity("light", origin="-8 64 64"), entity("light", origin="64 64 64", _nofill=1)],
)
def test_with_no_entity_inside_the_union_stays_and_the_reason_is_given(playable, occupant):
    level = playable(world(*room()), occupant)
    assert not level.leaks
    assert ["no entity" in problem.message for problem in level.problems] == [True]
    assert area(faces_of(level)) == pytest.approx(6 * WALL + 6 * 288 * 288)


def test_a_doom3_spawn_stands_on_the_floor(playable):
    level = playable(world(*room()), entity("info_player_start", origin="64 64 0"), game="DOOM3")
    assert area(faces_of(level)) == pytest.approx(6 * WALL)

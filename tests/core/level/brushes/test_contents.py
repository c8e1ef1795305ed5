import pytest

from support.maps import box, entity, layer, level_of, room, world
from support.measures import area, faces_of


@pytest.mark.parametrize(
    ("textures", "hides"),
    [
        (["*water"] + ["stone"] * 5, False),
        (["stone"] + ["*water"] * 5, True),
        (["skip", "*water"] + ["stone"] * 4, False),
    ],
)
def test_the_first_side_that_says_anything_decides_what_a_brush_is(tmp_path, textures, hides):
    pillar = box((16, 16, 16), (32, 32, 32), "wood")
    level = level_of(tmp_path, world(box(texture=textures), pillar))
    assert area(faces_of(level), "wood") == (0 if hides else 6 * 16 * 16)


def test_with_shaders_the_weakest_side_decides(tmp_path):
    pool = box(texture=["base/stone"] * 5 + ["liquids/water"])
    level = level_of(tmp_path, world(pool, box((16,) * 3, (32,) * 3, "a/b")), game="QUAKE3")
    assert area(faces_of(level), "a/b") == 6 * 16 * 16


def drawn(level):
    return faces_of(level, lambda node: node.role.to_text() == "mesh")


@pytest.mark.parametrize(
    ("game", "classname", "texture", "cuts"),
    [
        ("QUAKE", "func_detail", "skip", True),
        ("QUAKE", "func_detail_wall", "skip", False),
        ("QUAKE", "func_detail_wall", "wood", True),
        ("QUAKE", "func_group", "trigger", True),
        ("QUAKE", "func_group", "my_blocker", False),
        ("HALF_LIFE", "func_group", "NULL", True),
        ("HALF_LIFE", "func_group", "SKIP", False),
        ("HALF_LIFE", "func_group", ["wood"] * 5 + ["CONTENTEMPTY"], False),
        ("HALF_LIFE", "func_detail", "NULL", False),
        ("QUAKE3", "func_group", "common/caulk", False),
        ("QUAKE3", "func_group", ["common/caulk"] * 5 + ["a/wood"], True),
        ("GENERIC", "func_group", "tools/skip", False),
    ],
)
def test_a_brush_cuts_the_floor_only_if_it_is_drawn_or_the_compiler_does(
    tmp_path, game, classname, texture, cuts
):
    pillar = entity(classname, box((16, 16, 64), (32, 32, 96), texture))
    level = level_of(tmp_path, world(box()), pillar, game=game, tool_textures="*_Blocker")
    assert area(faces_of(level), "stone") == pytest.approx(6 * 64**2 - cuts * 16**2)


@pytest.mark.parametrize(
    ("game", "classname", "keys", "opacity"),
    [
        ("HALF_LIFE", "func_wall", {"rendermode": 2, "renderamt": 51}, 0.2),
        ("HALF_LIFE", "func_wall", {"rendermode": 4, "renderamt": 51}, 1),
        ("HALF_LIFE", "func_wall", {"rendermode": 4}, 0),
        ("HALF_LIFE", "func_wall", {"rendermode": 0, "renderamt": 0, "alpha": 0.5}, 1),
        ("HALF_LIFE", "func_detail", {"rendermode": 2, "renderamt": 51}, 1),
        ("HALF_LIFE", "func_detail", {"zhlt_invisible": 1}, 0),
        ("QUAKE", "func_wall", {"alpha": 0.25}, 0.25),
        ("QUAKE", "func_wall", {"alpha": 0, "rendermode": 2}, 1),
        ("QUAKE", "func_wall", {"alpha": 0.001}, 0),
        ("QUAKE", "func_group", {"alpha": 0.25}, 1),
        ("QUAKE3", "func_static", {"alpha": -1}, 0),
    ],
)
def test_an_entitys_keys_set_its_opacity_alone(tmp_path, game, classname, keys, opacity):
    level = level_of(
        tmp_path, world(box()), entity(classname, box((99, 0, 0), (128, 9, 9)), **keys), game=game
    )
    found = {face.brush: face.surface_type.opacity or 1 for face in drawn(level)}
    assert (found[0], found.get(1, 0)) == pytest.approx((1, opacity))


def test_a_conveyor_scrolls_only_the_textures_that_are_named_so(tmp_path):
    belt = entity("func_conveyor", box(texture=["stone"] * 5 + ["SCROLLbelt"]), speed=32)
    faces = faces_of(level_of(tmp_path, world(), belt, game="HALF_LIFE"))
    assert {f.texture: f.surface_type.scroll for f in faces} == {"stone": 0, "SCROLLbelt": 0.5}


@pytest.mark.parametrize(
    ("patterns", "tools"),
    [
        ("", []),
        (' "Fog" ; ', ["dev/fog"]),
        ("textures\\dev\\*", ["dev/fog", "dev/grid[1]"]),
        ("grid[?];f*s", ["dev/grid[1]", "fogs"]),
    ],
)
def test_the_user_names_more_tool_textures(tmp_path, patterns, tools):
    names = ["dev/fog", '"dev/grid[1]"', "fogs", "stone", "stone", "stone"]
    level = level_of(tmp_path, world(box(texture=names)), tool_textures=patterns)
    assert sorted(f.texture for f in faces_of(level) if f.surface_type.tool) == tools


def test_an_omitted_layer_gives_no_camera_sky_or_light_to_the_game(tmp_path):
    omitted = {"_tb_layer": 1, "origin": "0 0 0"}
    level = level_of(
        tmp_path,
        world(box(texture="lamp")),
        layer(1, _tb_layer_omit_from_export=1),
        entity("info_player_start", **omitted),
        entity("light_environment", **omitted),
        entity("info_texlights", lamp=99, **omitted),
        game="HALF_LIFE",
    )
    assert [node.role.to_text() for node in level.nodes if node.group is None] == ["mesh"]
    assert not any(each.texture.light for each in level.surface_types)


@pytest.mark.parametrize(
    ("world_keys", "keys", "is_smooth"),
    [
        ({"_phong": 1, "_phong_angle": 95}, {}, True),
        ({"_phong_angle": 95}, {"_phong": 1}, True),
        ({"_phong": 1, "_phong_angle": 95}, {"_phong": 0}, False),
        ({}, {"_phong_angle": 95, "_phong_angle_concave": 1}, True),
    ],
)
def test_phong_keys_fall_back_on_worldspawns(tmp_path, world_keys, keys, is_smooth):
    (face, *_) = faces_of(
        level_of(tmp_path, world(**world_keys), entity("func_wall", box(), **keys))
    )
    assert (face.normals is not None and abs(face.normals[0] @ face.normal) < 0.6) == is_smooth


@pytest.mark.parametrize(("gap", "leaks"), [(0.1, False), (0.19, False), (0.25, True), (1, True)])
def test_only_a_crack_wider_than_the_compilers_portals_leaks(tmp_path, gap, leaks):
    *walls, _ = room()
    roof = box((-16, -16, 256), (128, 272, 272)), box((128 + gap, -16, 256), (272, 272, 272))
    start = entity("info_player_start", origin="9 9 9")
    assert level_of(tmp_path, world(*walls, *roof), start, surfaces="PLAYABLE").leaks == leaks

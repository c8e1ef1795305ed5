"""Which of several mods, light lists, definitions and images wins."""

import pytest

from brushwork.core.files.classes import ClassLibrary
from brushwork.core.files.file_system import GameFileSystem
from brushwork.core.files.rad import read_rad_files
from brushwork.core.formats.map.records import Entity
from support.archives import indices, pak, search, tga, wad, write


@pytest.fixture
def game(tmp_path):
    write(tmp_path, {"a/b/c/d/game/maps/level.map": ""})
    return tmp_path / "a/b/c/d/game"


def files_of(game, **keys):
    return GameFileSystem.for_map(game / "maps/level.map", Entity(1, tuple(keys.items())), [], [])


def test_the_last_mod_comes_first_and_the_base_game_last(game):
    write(game.parent, {f"{name}/progs/a.mdl": name for name in ("one", "two", "id1", "game")})
    found = files_of(game, _tb_mod="one; two").find("progs/a.mdl")
    assert [file.read() for file in found] == [b"two", b"one", b"game", b"id1"]


def test_the_underscored_wad_key_wins(game):
    write(game, {f"{n}.wad": wad({"wall": indices(1, (n, 16))}) for n in (32, 48)})
    assert search(game / "maps/level.map", "wall", wad="32.wad", _wad="48")[0][0].size == (48, 16)


def test_the_first_of_two_members_with_one_name_wins(game):
    write(game, {"pak0.pak": pak({"progs/A.mdl": b"first", "progs/a.mdl": b"second"})})
    assert next(files_of(game).find("progs/a.mdl")).read() == b"first"


def test_a_maps_own_rad_file_overrides_the_games(game):
    write(
        game, {"maps/lights.rad": "A 1 2 3 4\n//c 5\n b 6.5 // dim\n", "maps/level.rad": "a 7 8 9"}
    )
    assert read_rad_files(files_of(game), "level") == {"a": [7, 8, 9], "b": [6.5]}


@pytest.mark.parametrize("folder", ["", "scripts/", "def/", "fgd/"])
def test_a_file_overrides_what_it_includes(game, folder):
    write(
        game,
        {
            f"{folder}a.fgd": '@PointClass = thing : "inner" []',
            f"{folder}b.fgd": '@include "a.fgd"\n@PointClass = thing : "outer" []',
        },
    )
    assert ClassLibrary(files_of(game), [], "").find("Thing").description == "outer"


@pytest.mark.parametrize(
    ("value", "lacks"),
    [("builtin:a.fgd", False), ("external:a.fgd", True), ("a.fgd", True), ("", False)],
)
def test_only_a_built_in_definition_file_may_be_absent(game, value, lacks):
    assert ClassLibrary(files_of(game), [], value).lacks_named_file is lacks


@pytest.mark.parametrize(
    ("role", "endings"),
    [
        ("image", "albedo basecolor base_color"),
        ("emission", "glow luma emission emissive"),
        ("normals", "norm normal_opengl normal"),
        ("specular", "gloss specular"),
        ("roughness", "roughness"),
        ("metallic", "metallic"),
        ("occlusion", "ao mixed_ao ambient_occlusion"),
        ("packed", "orm occlusionroughnessmetallic"),
    ],
)
def test_a_files_ending_gives_its_role_in_a_texture(game, role, endings):
    names = [f"wall{index}" for index, _ in enumerate(endings.split())]
    for name, ending in zip(names, endings.split(), strict=True):
        write(game / "textures", {f"{name}.tga": tga((8, 4)), f"{name}_{ending}.tga": tga((2, 6))})
    for texture in search(game / "maps/level.map", *names)[0]:
        assert getattr(texture if hasattr(texture, role) else texture.maps, role).size == (2, 6)
        assert (texture.size, texture.green_is_up) == ((8, 4), role == "normals")

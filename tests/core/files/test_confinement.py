"""A map reaches the game's folders and those that the user has chosen, and no others."""

import pytest

from brushwork.core.level.pipeline import load_level
from brushwork.core.options import ImportOptions
from support import models
from support.archives import indices, pk3, tga, wad, write
from support.maps import box, entity, save, world
from support.models import props, textures_of

FILES = {
    "wall.tga": tga((5, 5)),
    "wall.zip": pk3({"wall.tga": tga((5, 5))}),
    "textures/wall.tga": tga((5, 5)),
    "a.mdl": models.mdl(),
    "a.map": world(box()),
    "a.fgd": "@PointClass size(2 2 2) = thing []",
}


@pytest.fixture
def home(tmp_path, monkeypatch):
    """The user's home, with private files and, like a game's folder, a folder of maps."""
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    write(tmp_path / "private", FILES)
    (tmp_path / "maps").mkdir()
    return tmp_path


def load(folder, *things, texture="wall", files=(), options=(), **keys):
    """Whether the level has anything of `FILES`, and what is reported."""
    write(folder, dict(files))
    path = save(folder / "maps", world(box(texture=texture), **keys), *things)
    level = load_level(path, ImportOptions(**dict(options)))
    has_image = level.surface_types[0].texture.size == (5, 5)
    has_class = "thing" in level.classes and level.classes["thing"].box
    said = " ".join(each.message for each in level.texture_problems)
    return bool(has_image or props(level) or has_class), said


THING = entity("thing")
ROUTES = {
    "model": lambda at: ([entity("thing", model=f"{at}/a.mdl")], {}),
    "external map": lambda at: ([entity("misc_external_map", _external_map=f"{at}/a.map")], {}),
    "definitions": lambda at: ([THING], {"_tb_def": f"external:{at}/a.fgd"}),
    "include": lambda at: ([THING], {"files": {"maps/b.fgd": f'@include "{at}/a.fgd"'}}),
    "folder for a wad": lambda at: ([], {"wad": f"{at}.wad"}),
    "zip for a wad": lambda at: ([], {"wad": f"{at}/wall.zip"}),
}


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("is_absolute", [False, True], ids=["relative", "absolute"])
def test_a_path_that_leaves_the_game_is_reported_and_read_only_once_chosen(
    home, route, is_absolute
):
    things, keys = ROUTES[route](home / "private" if is_absolute else "../private")
    is_read, said = load(home, *things, **keys)
    assert (is_read, "is outside the game's folders" in said) == (False, True)
    assert load(home, *things, options={"texture_paths": str(home / "private")}, **keys)[0]


@pytest.mark.parametrize(
    "keys",
    [
        {"texture": "private/wall"},
        {"texture": "../private/wall"},
        {"_tb_textures": "private"},
        {"_tb_textures": "../private"},
        {"_tb_mod": "../private"},
        {"files": {"scripts/a.shader": "textures/wall\n{\n{\nmap private/wall.tga\n}\n}"}},
    ],
    ids=str,
)
def test_the_users_home_is_no_games_folder(home, keys):
    is_read, said = load(home, **keys)
    assert (is_read, "not found" in said) == (False, True)


def test_the_usual_folders_count_even_in_the_users_home(home):
    assert load(home, files={"textures/wall.tga": tga((5, 5))}) == (True, "")


def test_a_folder_above_the_game_is_no_games_folder(tmp_path):
    write(tmp_path / "private", FILES)
    (tmp_path / "game/maps").mkdir(parents=True)
    assert not load(
        tmp_path / "game", entity("thing", model="private/a.mdl"), texture="private/wall"
    )[0]


def test_a_wad_is_read_from_anywhere(home):
    write(home, {"private/a.wad": wad({"wall": indices(1, (48, 16))})})
    level = load_level(
        save(home / "maps", world(box(texture="wall"), wad=home / "private/a.wad")), ImportOptions()
    )
    assert (level.surface_types[0].texture.size, level.texture_problems) == ((48, 16), ())


@pytest.mark.parametrize("is_packed", [False, True])
def test_a_skins_path_may_go_up_a_folder_inside_the_game(tmp_path, is_packed):
    files = {
        "models/ogre/tris.md2": models.md2(["models/ogre/../chief/skin.pcx"]),
        "models/ogre/skin.pcx": models.pcx((200, 0, 0)),
        "models/chief/skin.pcx": models.pcx((0, 200, 0)),
    }
    write(tmp_path, {"a.pk3": pk3(files)} if is_packed else files)
    level = load_level(save(tmp_path, entity("a", model="models/ogre/tris.md2")), ImportOptions())
    (texture,) = textures_of(level, props(level)[0])
    assert texture.name == "models/chief/skin"

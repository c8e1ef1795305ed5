import pytest

from brushwork.core.formats.map.parser import parse_map
from brushwork.core.games import GAMES
from brushwork.core.games.detection import base_folders, detect_game
from support.games import ALL_GAMES, DOOM3, GENERIC, HALF_LIFE, QUAKE, QUAKE2, QUAKE3
from support.maps import box, entity, parsed, patch, world

SHEET = patch([[(x, y, 0) for y in range(3)] for x in range(3)])
VALVE = "[ 1 0 0 0 ] [ 0 1 0 0 ] 0 1 1"


@pytest.mark.parametrize(
    ("text", "game"),
    [
        (world(box()), QUAKE),
        (world(box(rest=VALVE), skyname="dusk"), HALF_LIFE),
        (world(box(texture="e1/wall", rest=VALVE), skyname="dusk"), QUAKE2),
        (world(box(texture="e1/wall")) + entity("misc_model"), QUAKE3),
        (world(box(), SHEET), QUAKE3),
        (world(box(rest=VALVE), SHEET, wad="a.wad", skyname="dusk"), QUAKE),
        ("// Game: Hexen 2\n" + world(SHEET), QUAKE),
        ("// Game: Quake\nVersion 2\n" + world(), DOOM3),
    ],
)
def test_the_strongest_sign_decides(text, game):
    assert detect_game(parsed(text)) is game


def test_each_game_has_its_label_and_folders_of_its_own():
    assert [game.label for game in ALL_GAMES] == list(GAMES.values())
    assert len(set(base_folders())) == len(base_folders())


ADDITIONS = [
    *(
        entity("func_wall", box(texture=name, rest=VALVE))
        for name in ("common/a", "a/b", "!a", "aaatrigger")
    ),
    entity("func_wall", box(rest="0 0 0 0.5 0.5 1 0 0")),
    *(entity(name, _light="1 2 3 4") for name in ("misc_model", "light_environment", "light")),
]


@pytest.mark.parametrize(
    ("name", "keys", "game"),
    [
        ("My Game", {}, GENERIC),
        ("My Game", {"wad": ""}, GENERIC),
        ("Qodot", {"wad": "a.wad"}, GENERIC),
        ("My Mod", {"wad": "a.wad"}, QUAKE),
        ("My Mod", {"wad": "a.wad;c:\\tools\\ZHLT.wad"}, HALF_LIFE),
        ("Quake II Remastered", {}, QUAKE2),
        ("Quake 3", {}, QUAKE3),
        ("Doom 3 BFG", {}, DOOM3),
    ],
)
def test_nothing_that_is_added_changes_a_named_game(name, keys, game):
    text = f"// Game: {name}\n" + world(box(rest=VALVE), **keys)
    assert {detect_game(parsed(text + more)) for more in ["", *ADDITIONS]} == {game}


def test_nothing_that_is_added_changes_the_game_of_a_real_map_that_names_it(corpus):
    named = [
        path for path in sorted(corpus.rglob("*.map")) if b"// Game:" in path.read_bytes()[:200]
    ]
    assert len(named) > 200
    for path in named:
        data = path.read_bytes()
        extras = ["", *ADDITIONS] if len(data) < 50_000 else ["", "".join(ADDITIONS)]
        games = {detect_game(parse_map(data + b"\n" + more.encode())) for more in extras}
        assert len(games) == 1, path

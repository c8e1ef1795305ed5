import pytest

from brushwork.core.games import GAMES
from brushwork.core.games.detection import base_folders, detect_game
from support.games import ALL_GAMES, DOOM3, HALF_LIFE, QUAKE, QUAKE2, QUAKE3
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

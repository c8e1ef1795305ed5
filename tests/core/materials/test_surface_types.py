"""How a side's flags decide the way in which it is drawn."""

import pytest

from brushwork.core.materials.surface_types import EntityTraits, classify_side
from brushwork.core.materials.textures import Texture
from support.games import QUAKE2

SOLID, WATER, FLOWING = 1, 32, 64


# Quake 2 scrolls a wall by 64 tiles in 40 seconds, and a liquid by one tile in 2 seconds.
@pytest.mark.parametrize(
    ("flags", "speed"),
    [((SOLID, FLOWING, 0), 64 / 40), ((WATER, FLOWING, 0), 1 / 2), ((WATER, 0, 0), 0)],
)
def test_a_flowing_surface_scrolls_at_the_games_speed(flags, speed):
    assert (
        classify_side(Texture("a"), flags, EntityTraits(), QUAKE2.contents).surface.scroll == speed
    )

import pytest

from support.maps import box, level_of, world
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

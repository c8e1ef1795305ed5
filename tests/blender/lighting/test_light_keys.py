"""Every light key changes the bake as its compiler's formula says.

The light hangs 128 units over a floor, which is sampled 160 units to the side and 1 unit up. The
angle there is far from square, so a key that depends on it shows.
"""

import math

import numpy as np
import pytest

from support.lighting import baked_at
from support.maps import box, entity, save, world
from support.reloading import import_map

FLOOR = (-256, -256, -16), (256, 256, 0)
DISTANCE = math.hypot(160, 127)
COSINE = 127 / DISTANCE
# ericw-tools' default `_anglescale` and `_range` are both 0.5.
ANGLE = 0.5 + 0.5 * COSINE
ERICW = 0.5 * (500 - DISTANCE) * ANGLE
Q3MAP2 = 7500 * 500 / DISTANCE**2
HLRAD = 300**3 / 10 / DISTANCE**2 * COSINE


def cos(degrees):
    return math.cos(math.radians(degrees))


def hlrad_tone(light):
    return 255 * (2 * light / 255) ** 0.55


def lamp(classname="light", **keys):
    return entity(classname, origin="0 0 128", **keys)


def baked(folder, game, *entities, **world_keys):
    """Bake the floor, and return the red, green and blue at the sample point."""
    path = save(folder, world(box(*FLOOR), **world_keys), *entities)
    import_map(path, scale=1, lighting="LIGHTMAP", bounce="OFF", game=game)
    return baked_at([(160, 0, 0)])[0]


@pytest.mark.parametrize(
    ("keys", "world_keys", "value"),
    [
        ({}, {}, ERICW),
        ({"_anglescale": 1}, {}, ERICW / ANGLE * COSINE),
        ({"_anglescale": 0}, {"_anglescale": 1}, ERICW / ANGLE),
        ({}, {"_anglesense": 0.9}, ERICW / ANGLE * (0.1 + 0.9 * COSINE)),
        ({"wait": 0.5}, {"_dist": 3}, 0.5 * (500 - 1.5 * DISTANCE) * ANGLE),
        ({"delay": 1, "wait": 2}, {}, 0.5 * 500 * 128 / (2 * DISTANCE) * ANGLE),
        ({"delay": 4, "light": 90}, {"_minlight": 20}, 0.5 * 90),
        ({}, {"_range": 0.8}, ERICW / 0.5 * 0.8),
        ({}, {"_gamma": 2}, 255 * (ERICW / 255) ** 0.5),
        ({}, {"_maxlight": 60}, 0.5 * 60),
        ({}, {"_minlight": 40}, ERICW),
        ({}, {"_minlight": 40, "_addmin": 1}, ERICW + 0.5 * 40),
        ({"mangle": "0 -90 0", "angle": 90}, {}, 0),
        (
            {"mangle": "0 -90 0", "angle": 150, "_softangle": 60},
            {},
            ERICW * (COSINE - cos(75)) / (cos(30) - cos(75)),
        ),
    ],
)
def test_ericw_light_keys(tmp_path, keys, world_keys, value):
    found = baked(tmp_path, "QUAKE", lamp(**{"light": 500, **keys}), **world_keys)
    assert found == pytest.approx([value] * 3, abs=1)


@pytest.mark.parametrize(
    ("keys", "colour"),
    [
        (
            {"_sunlight": 200, "_sunlight_mangle": "70 -30 0", "_sunlight_color": "255 102 0"},
            0.5 * 200 * (0.5 + 0.5 * cos(60)) * np.array([1, 0.4, 0]),
        ),
        ({"_sun2": 200, "_sun2_mangle": "0 -30 0", "_anglescale": 1}, [0.5 * 200 * cos(60)] * 3),
        ({"_sunlight2": 120, "_sunlight2_color": "0 1 0.5", "_anglescale": 0}, [0, 60, 30]),
        ({"_sunlight3": 120}, [0, 0, 0]),
        ({"_minlight": 100, "_minlight_color": "51 255 102"}, [10, 50, 20]),
    ],
)
def test_ericw_worldspawn_keys(tmp_path, keys, colour):
    assert baked(tmp_path, "QUAKE", **keys) == pytest.approx(colour, abs=1)


@pytest.mark.parametrize(
    ("game", "minlight", "value"),
    [("QUAKE", 90, 0.5 * 90), ("QUAKE2", 0.25, 0.25 * 128), ("HALF_LIFE", 0.5, 0.5 * 128)],
)
def test_a_brush_entity_has_its_own_minlight(tmp_path, game, minlight, value):
    wall = entity("func_wall", box((0, 300, -16), (64, 364, 0)), _minlight=minlight)
    assert baked(tmp_path, game, wall, lamp(light=1)) == pytest.approx([0] * 3, abs=1)
    assert baked_at([(32, 332, 0)])[0] == pytest.approx([value] * 3, abs=1)


@pytest.mark.parametrize(
    ("classname", "keys", "light"),
    [
        ("light", {}, HLRAD),
        ("light", {"_fade": 3}, HLRAD / 3),
        ("light_spot", {"pitch": -90, "_cone": 60, "_cone2": 75}, HLRAD),
        (
            "light_spot",
            {"pitch": -90, "_cone": 30, "_cone2": 75},
            HLRAD * (COSINE - cos(75)) / (cos(30) - cos(75)),
        ),
        ("light_spot", {"pitch": -30, "_sky": 1, "_light": 80}, 80 * cos(60)),
    ],
)
def test_hlrad_light_keys(tmp_path, classname, keys, light):
    found = baked(tmp_path, "HALF_LIFE", lamp(classname, **{"_light": 300, **keys}))
    assert found == pytest.approx([hlrad_tone(light)] * 3, abs=1)


@pytest.mark.parametrize(
    ("keys", "world_keys", "value"),
    [
        ({}, {}, Q3MAP2 * COSINE),
        ({"spawnflags": 2}, {}, Q3MAP2),
        ({"spawnflags": 1, "fade": 1.5}, {}, 500 * 7500 / 8000 - 1.5 * DISTANCE),
        ({}, {"_ambient": 30}, Q3MAP2 * COSINE + 30),
        ({}, {"_minlight": 30}, Q3MAP2 * COSINE),
        ({}, {"_minlight": 90}, 90),
    ],
)
def test_q3map2_light_keys(tmp_path, keys, world_keys, value):
    found = baked(tmp_path, "QUAKE3", lamp(light=500, **keys), **world_keys)
    assert found == pytest.approx([value] * 3, abs=1)


@pytest.mark.parametrize(
    ("game", "keys", "casts"),
    [
        ("QUAKE", {"_switchableshadow": 1}, True),
        ("HALF_LIFE", {"zhlt_lightflags": 1}, False),
        ("HALF_LIFE", {"zhlt_lightflags": 2}, True),
        ("QUAKE3", {}, False),
        ("QUAKE3", {"_cs": 1}, True),
        ("DOOM3", {}, True),
        ("DOOM3", {"noshadows": 1}, False),
    ],
)
def test_shadow_keys(tmp_path, game, keys, casts):
    wall = entity("func_wall", box((40, -64, 56), (120, 64, 64)), **keys)
    assert baked(tmp_path, game, lamp(light=500), wall).any() != casts

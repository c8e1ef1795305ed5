"""How bright a whole level is from the player's start, with default options."""

import bpy
import numpy as np
import pytest

from support.archives import tga, write
from support.lighting import baked_at
from support.maps import box, entity, room, save, world
from support.reloading import import_map
from support.rendering import rendered

START = entity("info_player_start", origin="40 256 200", angle=0)
MODES = ("LAMPS", "LIGHTMAP")


def grey_room(folder, grey, *entities, **keys):
    paint = tga(colour=(grey, grey, grey, 255))
    write(folder, {"stone.tga": paint, "textures/stone.tga": paint})
    return save(folder, world(*room(512), **keys), START, *entities)


def view(path, **options):
    """Render the map alone from its camera, as values from 0 to 255."""
    bpy.ops.wm.read_homefile(use_empty=True)
    import_map(path, **options)
    return 255 * rendered(path.parent, (24, 16), 16)


@pytest.mark.parametrize("lighting", MODES)
@pytest.mark.parametrize("game", ["QUAKE", "HALF_LIFE", "QUAKE2", "QUAKE3", "DOOM3", "GENERIC"])
def test_a_level_with_no_lights_shows_its_textures_as_painted(tmp_path, game, lighting):
    picture = view(grey_room(tmp_path, 170), game=game, lighting=lighting)
    assert np.percentile(picture, [5, 95]) == pytest.approx([170, 170], rel=0.04)


@pytest.mark.parametrize(("grey", "light"), [(128, 500), (220, 400)])
def test_a_generic_levels_lamps_are_about_as_bright_as_its_light_map(tmp_path, grey, light):
    path = grey_room(tmp_path, grey, entity("light", origin="300 256 256", light=light))
    lamps, light_map = (view(path, game="GENERIC", lighting=each).mean() for each in MODES)
    assert light_map > 40
    assert lamps == pytest.approx(light_map, rel=0.2)


def hall(folder, floor="stone", **keys):
    """Write a hall of 512 by 512 by 192, with a light elsewhere so that it is not fullbright."""
    low, high = (-256, -256, 0), (256, 256, 192)
    walls = []
    for axis in range(3):
        for start in (low[axis] - 16, high[axis]):
            near, far = [each - 16 for each in low], [each + 16 for each in high]
            near[axis], far[axis] = start, start + 16
            walls.append(box(near, far, floor if start == -16 else "stone"))
    write(folder, {"textures/stone.tga": tga(colour=(128, 128, 128, 255))})
    things = entity("info_player_start", origin="-128 0 32"), entity("light", origin="0 0 999")
    return save(folder, world(*walls, **keys), *things)


FLOOR_AND_WALL = [(0, 0, 0), (256, 0, 96)], [(0, 0, 1), (-1, 0, 0)]


@pytest.mark.parametrize(
    ("key", "wanted"),
    [
        # The values are those of q3map2's light maps, at the middles of a floor and a wall.
        ("255 255 255 256 128", [(116, 116, 116), (104, 104, 104)]),
        ("255 128 0 1024 200", [(51, 25, 0), (58, 29, 0)]),
        ("0 0 0", [(123, 123, 131), (140, 140, 149)]),
        ("1 1 1 0 0", [(32, 32, 32), (37, 37, 37)]),
    ],
)
def test_a_floodlight_is_baked_as_q3map2_bakes_it(tmp_path, key, wanted):
    import_map(hall(tmp_path, _floodlight=key), game="QUAKE3", lighting="LIGHTMAP", scale=1)
    assert baked_at(*FLOOR_AND_WALL) == pytest.approx(np.array(wanted), rel=0.1, abs=4)


@pytest.mark.parametrize(("key", "wanted"), [("1 1 1 256 1", [117, 0]), ("", [0, 0])])
def test_a_shaders_floodlight_lights_its_own_faces_if_the_world_has_one(tmp_path, key, wanted):
    shader = "textures/lit { q3map_floodLight 1 1 1 256 128 1\n{ map textures/stone } }"
    write(tmp_path, {"scripts/a.shader": shader})
    import_map(hall(tmp_path, "lit", _floodlight=key), game="QUAKE3", lighting="LIGHTMAP", scale=1)
    assert baked_at(*FLOOR_AND_WALL).mean(axis=1) == pytest.approx(wanted, abs=4)


def test_a_floodlights_lamps_are_about_as_bright_as_its_light_map(tmp_path):
    path = hall(tmp_path, _floodlight="255 255 255 256 64")
    lamps, light_map = (view(path, game="QUAKE3", lighting=each).mean() for each in MODES)
    assert light_map > 40
    assert lamps == pytest.approx(light_map, rel=0.2)


def test_only_the_lamps_that_stand_for_a_floodlight_do_not_bounce(tmp_path):
    sun = entity("light", origin="9 9 9", _sun=1, target="down")
    down = entity("info_null", origin="9 9 0", targetname="down")
    import_map(grey_room(tmp_path, 128, sun, down, _floodlight="1 1 1"), game="QUAKE3")
    suns = [(each.type, each.use_shadow, each.cycles.max_bounces > 0) for each in bpy.data.lights]
    assert sorted(suns) == [("SUN", False, False)] * 4 + [("SUN", True, True)]

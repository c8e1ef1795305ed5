"""Bounce, dirt and fences. The expected values are those of ericw-tools 2.0's light maps."""

import bpy
import numpy as np
import pytest

from support.archives import plain_palette, wad, write
from support.lighting import baked_at
from support.maps import box, entity, room, save, world
from support.reloading import import_map, named

# The floor's middle, a corner of the floor, the floor in the pillar's shadow, and the ceiling.
POINTS = [(160, 224, 0), (16, 16, 0), (368, 192, 0), (240, 320, 384)]
NORMALS = [(0, 0, 1), (0, 0, 1), (0, 0, 1), (0, 0, -1)]
PILLAR = box((256, 144, 0), (288, 240, 384))

# The keys of worldspawn, of the light and of the walls, and the red channel at each point.
CASES = {
    "plain": ({}, {}, {}, [187, 95, 0, 77]),
    "bounce": ({"_bounce": 1}, {}, {}, [255, 128, 28, 143]),
    "three bounces": ({"_bounce": 3}, {}, {}, [255, 167, 72, 231]),
    "bounce scale": ({"_bounce": 1, "_bouncescale": 2}, {}, {}, [255, 160, 57, 210]),
    # This is "plain" with 200 / 127 of the bounced light in "bounce".
    "bounce colour": ({"_bounce": 1, "_bouncecolorscale": 1}, {}, {}, [255, 147, 41, 184]),
    "walls without bounce": ({"_bounce": 1}, {}, {"_bounce": -1}, [208, 98, 0, 78]),
    "dirt": ({"_dirt": 1}, {}, {}, [186, 54, 0, 72]),
    "dirt keys": (
        {"_dirt": 1, "_dirtdepth": 256, "_dirtgain": 2, "_dirtscale": 1.5},
        {},
        {},
        [185, 51, 0, 72],
    ),
    "walls without dirt": ({"_dirt": 1}, {}, {"_dirt": -1}, [187, 95, 0, 77]),
    "dirt angle": ({"_dirt": 1, "_dirtangle": 30}, {}, {}, [187, 75, 0, 77]),
    "light without dirt": ({"_dirt": 1, "_minlight": 100}, {"_dirt": -1}, {}, [187, 95, 35, 77]),
    "clean minlight": (
        {"_dirt": 1, "_minlight": 100, "_minlight_dirt": -1},
        {},
        {},
        [186, 54, 50, 72],
    ),
    "light with dirt": ({}, {"_dirt": 1, "_dirtscale": 0.5}, {}, [187, 74, 0, 75]),
    "dirt radii": (
        {"_dirt": 1},
        {"_dirt_off_radius": 150, "_dirt_on_radius": 400},
        {},
        [187, 82, 0, 73],
    ),
    "both": ({"_bounce": 1, "_dirt": 1}, {}, {}, [255, 70, 17, 127]),
    "light in the floor": ({}, {"origin": "128 192 -1"}, {}, [113, 72, 0, 39]),
    "negative light": ({"_minlight": 200}, {"light": -250}, {}, [31, 92, 100, 100]),
}


def textures(folder):
    """The walls are (200, 100, 50), and the left half of the fence's image is a hole."""
    fence = np.zeros((64, 64), np.uint8)
    fence[:, :32] = 255
    files = {"stone": np.zeros((64, 64), np.uint8), "{fence": fence}
    write(folder, {"a.wad": wad(files), "gfx/palette.lmp": plain_palette((200, 100, 50))})


def pillared_room(folder, world_keys, light_keys, wall_keys):
    textures(folder)
    light = entity("light", **{"origin": "128 192 96", "light": 500, **light_keys})
    walls = entity("func_group", *room(384), **wall_keys)
    return save(folder, world(PILLAR, wad="a.wad", **world_keys), light, walls)


def red_at_points(path, **options):
    import_map(path, scale=1, lighting="LIGHTMAP", **options)
    return baked_at(POINTS, NORMALS)[:, 0]


@pytest.mark.parametrize("name", CASES)
def test_the_light_is_the_compilers(tmp_path, name):
    *keys, wanted = CASES[name]
    assert red_at_points(pillared_room(tmp_path, *keys)) == pytest.approx(wanted, rel=0.2, abs=5)


@pytest.mark.parametrize(
    ("name", "options", "result"),
    [
        ("plain", {"bounce": "ON", "dirt": "ON"}, "both"),
        ("both", {"bounce": "OFF"}, "dirt"),
        ("both", {"dirt": "OFF"}, "bounce"),
        ("light with dirt", {"dirt": "OFF"}, "plain"),
    ],
)
def test_the_options_overrule_the_keys(tmp_path, name, options, result):
    found = red_at_points(pillared_room(tmp_path, *CASES[name][:3]), **options)
    assert found == pytest.approx(CASES[result][3], rel=0.1, abs=5)


@pytest.mark.parametrize(
    ("game", "bounces"),
    [("QUAKE", False), ("QUAKE2", True), ("HALF_LIFE", True), ("QUAKE3", False)],
)
def test_light_bounces_by_default_where_its_compilers_does(tmp_path, game, bounces):
    path = pillared_room(tmp_path, {}, {"light": 2000}, {})
    assert (red_at_points(path, game=game)[2] > 1) == bounces


def test_no_bounce_leaks_under_a_wall(tmp_path):
    wall = box((250, 0, 0), (258, 384, 384))
    light = entity("light", origin="200 192 40", light=900)
    path = save(tmp_path, world(*room(384), wall, _bounce=2), light)
    import_map(path, scale=1, lighting="LIGHTMAP", surfaces="BRUSHES")
    assert baked_at([(272, 192, 0), (288, 64, 0)]).max() == 0


@pytest.mark.parametrize(("classname", "dark"), [("func_group", 0), ("func_wall", 100)])
def test_a_fence_casts_a_shadow_with_holes(tmp_path, classname, dark):
    textures(tmp_path)
    fence = entity(classname, box((0, 0, 64), (512, 512, 72), "{fence", "0 0 0 4 4"))
    floor = box((0, 0, -16), (512, 512, 0))
    path = save(tmp_path, world(floor, wad="a.wad", _sunlight=200), fence)
    import_map(path, scale=1, lighting="LIGHTMAP")
    found = baked_at([(x, 256, 0) for x in (64, 192, 320, 448)])[:, 0]
    assert found == pytest.approx([100, dark, 100, dark], abs=1)


def test_the_buried_side_of_a_door_has_light(tmp_path):
    door = entity("func_door", box((100, 100, 0), (116, 164, 96)))
    path = save(tmp_path, world(*room()), door, entity("light", origin="108 132 176"))
    import_map(path, scale=1, lighting="LIGHTMAP")
    # The light at the door's centre is (300 - 128) / 2, and ericw-tools halves that again.
    assert baked_at([(108, 132, 0)], [(0, 0, -1)])[0, 0] == pytest.approx(43, abs=2)


def test_styles_and_switches_are_kept_apart_in_the_bake(tmp_path):
    lights = [
        entity("light", origin="-400 0 128", style=9),
        entity("light", origin="0 0 128", style=4),
        entity("light", origin="400 0 128", targetname="lamp", spawnflags=1),
    ]
    floor = box((-512, -64, -16), (512, 64, 0))
    import_map(save(tmp_path, world(floor), *lights), scale=1, lighting="LIGHTMAP")
    # Style 9 starts dark, and style 4 at its normal strength.
    assert baked_at([(x, 0, 0) for x in (-400, 0, 400)])[:, 0] == pytest.approx([0, 86.5, 0], abs=1)
    layers = [each for each in bpy.data.images if "light styles" in each.name]
    pixels = np.vstack([np.reshape(each.pixels[:], (-1, 4)) for each in layers]) * 255
    peaks = {n: pixels[pixels[:, 3].round() == n, 0].max() for n in (9, 4, 32)}
    assert peaks == pytest.approx({9: 86.5, 4: 86.5, 32: 86.5}, abs=1)
    assert named("worldspawn").active_material.node_tree.nodes.get("Group")


@pytest.mark.parametrize(("words", "value"), [("", 186), ("-light -gamma 2 -compensate 4", 54)])
def test_q3map2s_command_line_in_worldspawn_sets_the_tone(tmp_path, words, value):
    light = entity("light", origin="0 0 128", light=400)
    floor = box((-256, -256, -16), (256, 256, 0))
    path = save(tmp_path, world(floor, _q3map2_cmdline=words), light)
    import_map(path, scale=1, lighting="LIGHTMAP", game="QUAKE3")
    assert baked_at([(0, 0, 0)])[0, 0] == pytest.approx(value, abs=1)

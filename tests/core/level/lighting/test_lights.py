import math

import numpy as np
import pytest

from brushwork.core.formats.map.records import Entity
from brushwork.core.formats.shaders.records import Shader, Sun
from brushwork.core.games.entities import game_entities
from brushwork.core.games.lights import LightKind
from brushwork.core.level.entities.camera import camera_node
from brushwork.core.level.entities.texture_keys import texture_settings
from brushwork.core.level.lighting.lamps import lamp_nodes
from brushwork.core.level.lighting.lights import Skies, find_lighting
from brushwork.core.materials.surface_types import SurfaceType
from brushwork.core.materials.textures import Texture
from support.games import ALL_GAMES, DOOM3, GENERIC, HALF_LIFE, QUAKE, QUAKE2, QUAKE3

DOWN = (0, 0, -1)


def entity(classname, **keys):
    return Entity(1, (("classname", classname), *((k, str(v)) for k, v in keys.items())))


AIM = entity("info_null", targetname="aim")


def lighting(game, *entities, surfaces=()):
    return find_lighting(
        game_entities(entities, game.entities), game.lights, Skies(dict.fromkeys(surfaces, 1.0))
    )


def described(game, classname="light", **keys):
    return lighting(game, entity(classname, **keys), AIM).lights[0].light


def lights(game, *entities, surfaces=(), strength=1.0):
    return lamp_nodes(lighting(game, *entities, surfaces=surfaces), strength)


def camera(game, *entities):
    return camera_node(game_entities(entities, game.entities), game.eye_height)


def light(game, classname="light", **keys):
    (node,) = lights(game, entity(classname, **keys), AIM)
    return node


def heading(node):
    return pytest.approx(node.matrix[:3, 0].tolist(), abs=1e-9)


@pytest.mark.parametrize(
    ("game", "keys", "colour"),
    [
        (QUAKE, {"_color": "1 0.5 0"}, (1, 0.5, 0)),
        (QUAKE, {"_color": "255 51 0"}, (1, 0.2, 0)),
        (QUAKE, {"light": "255 51 0 200"}, (1, 0.2, 0)),
        (HALF_LIFE, {"_light": "255 51 0 200"}, (1, 0.2, 0)),
        (QUAKE2, {"_color": "0.5 0.25 0"}, (1, 0.5, 0)),
        (QUAKE3, {"_color": "0 0 0"}, (1, 1, 1)),
        (QUAKE3, {"_color": "0.5 0.25 0", "spawnflags": 32}, (0.5, 0.25, 0)),
        (DOOM3, {"_color": "0.5 0.25 0"}, (1, 0.5, 0)),
    ],
)
def test_colour(game, keys, colour):
    assert described(game, **keys).colour == pytest.approx(colour)


@pytest.mark.parametrize(
    ("game", "keys", "cone", "direction"),
    [
        (QUAKE, {"origin": "0 0 64", "target": "aim"}, 40, DOWN),
        (QUAKE, {"mangle": "90 0 0", "angle": 70}, 70, (0, 1, 0)),
        (QUAKE, {"mangle": "0 -90 0", "_cone": 30}, 60, DOWN),
        (QUAKE2, {"classname": "light_spot", "angle": -2}, 20, DOWN),
        (HALF_LIFE, {"classname": "light_spot", "pitch": -90, "_cone2": 45}, 90, DOWN),
        (HALF_LIFE, {"classname": "light_spot", "angles": "90 0 0"}, 20, (0, 0, 1)),
        (QUAKE3, {"origin": "80 0 0", "target": "aim"}, 90, (-1, 0, 0)),
        (DOOM3, {"light_target": "0 0 -9", "light_right": "9 0 0"}, 90, DOWN),
        (DOOM3, {"light_target": "9 0 0", "light_up": "0 0 9", "angle": 90}, 90, (0, 1, 0)),
    ],
)
def test_spot(game, keys, cone, direction):
    node = light(game, **keys)
    assert (node.content.kind, node.content.angle) == (LightKind.SPOT, pytest.approx(cone))
    assert list(direction) == heading(node)


@pytest.mark.parametrize(
    ("game", "keys", "direction"),
    [
        (QUAKE, {"classname": "worldspawn", "_sunlight": 200}, DOWN),
        (QUAKE, {"classname": "worldspawn", "_sunlight": 9, "_sun_mangle": "90 0"}, (0, 1, 0)),
        (QUAKE, {"_sun": 1, "origin": "0 8 0", "target": "aim"}, (0, -1, 0)),
        (HALF_LIFE, {"classname": "light_environment", "pitch": -30}, (0.75**0.5, 0, -0.5)),
        (QUAKE3, {"_sun": 1, "origin": "0 0 8", "target": "aim"}, DOWN),
        (DOOM3, {"parallel": 1, "light_center": "8 0 0"}, (-1, 0, 0)),
    ],
)
def test_sun(game, keys, direction):
    node, *_ = lights(game, entity(**{"classname": "light", **keys}), AIM)
    assert node.content.kind is LightKind.SUN
    assert list(direction) == heading(node)


def test_half_lifes_sun_brings_a_sky_of_its_colour():
    sun, sky = lights(HALF_LIFE, entity("light_environment", _light="255 51 0 100"))
    assert (sky.role.to_text(), sky.content.colour) == ("sky", sun.content.colour)
    assert heading(sky) == list(DOWN)


def test_sky_shader_gives_a_sun_and_a_dome():
    sky = SurfaceType(
        Texture("sky", light=100, shader=Shader(suns=(Sun((2, 1, 0), 100, 90, 30),))), sky=True
    )
    nodes = {node.role.to_text(): node for node in lights(QUAKE3, surfaces=[sky])}
    assert nodes["sun"].content.colour == pytest.approx((1, 0.5**2.2, 0))
    assert heading(nodes["sun"]) == [0, -(0.75**0.5), -0.5]
    assert heading(nodes["sky"]) == list(DOWN)


@pytest.mark.parametrize(
    ("game", "keys", "value"),
    [
        (QUAKE, {}, 44),
        (QUAKE, {"light": -300}, -44),
        (QUAKE, {"wait": 0.5}, 172),
        (QUAKE, {"_falloff": 512}, 150),
        (QUAKE, {"delay": 1}, 150),
        (QUAKE, {"_delay": "inverse2"}, 75),
        (QUAKE, {"delay": 3}, 300),
        (QUAKE, {"delay": 5}, 300 / 9),
        (QUAKE3, {"light": 150, "scale": 4}, 600 * 7500 / 256**2),
        (QUAKE3, {"light": 8}, 0),
        (DOOM3, {"light_radius": "512 512 512"}, 127.5),
    ],
)
def test_light_at_256_units(game, keys, value):
    found = described(game, **keys)
    assert found.strength * found.falloff.at(np.array(256.0)) == pytest.approx(value)


def test_only_a_light_with_a_name_starts_off_and_it_has_no_style():
    assert described(QUAKE, spawnflags=1, style=4).is_on
    assert described(QUAKE, style=4).style == "mamamamamama"
    named = described(QUAKE, spawnflags=1, style=4, targetname="t")
    assert (named.is_on, named.style) == (False, "")


def test_option_multiplies_every_light():
    entities = entity("worldspawn", _sunlight=100, _sunlight2=50, light=20), entity("light")
    once, thrice = (lights(QUAKE, *entities, strength=strength) for strength in (1, 3))
    assert len({node.role.to_text() for node in once}) == len(once) == 7
    assert [3 * n.content.intensity for n in once] == pytest.approx(
        [n.content.intensity for n in thrice]
    )


def test_quake_2s_minlight_is_a_fraction_of_full_brightness():
    assert lighting(QUAKE2, entity("worldspawn", _minlight=0.5)).world.minlight == (64, 64, 64)


def test_only_a_level_with_a_spawn_and_no_light_is_lit_evenly():
    spawn = entity("info_player_start")
    assert {node.content.shadows for node in lights(QUAKE, spawn)} == {False}
    assert lights(QUAKE, entity("worldspawn")) == []
    assert lights(QUAKE2, spawn, entity("light"))[0].content.shadows


def test_malformed_number_warns_and_loses_nothing_else():
    bad = entity("light", light="187,5", _color="red", origin="1 2 3", target="gone")
    (keys,) = game_entities([bad], QUAKE.entities)
    (node,) = lamp_nodes(find_lighting([keys], QUAKE.lights), 1)
    assert node.content == light(QUAKE, light=187).content
    assert node.matrix[:3, 3].tolist() == [1, 2, 3]
    assert len(keys.problems) == 3


@pytest.mark.parametrize("game", ALL_GAMES)
@pytest.mark.parametrize(
    "value", ["0", "-1", "1e-300", "1e9", "-1e9 1e9 0", "0 0 0 0", "nan", "1 2"]
)
def test_any_value_of_any_key_gives_usable_lights(game, value):
    names = """light _light _color wait delay angle angles mangle pitch _cone _cone2 _softangle
        scale radius fade spawnflags _sun light_radius light_target light_center light_rotation
        parallel _sunlight _sunlight_mangle _sunlight_penumbra _minlight _range _gamma _dist
        _maxlight _falloff _anglescale _fade style _sunlight2 _deviance""".split()  # noqa: SIM905
    for keys in [dict.fromkeys(names, value), *({name: value} for name in names)]:
        classes = ("worldspawn", "light", "light_spot", "light_environment")
        for node in lights(game, *(entity(name, **keys) for name in classes)):
            made = node.content
            assert all(map(math.isfinite, np.float32([made.intensity, made.range, *made.colour])))
            assert 0 <= made.angle <= 180
            assert np.linalg.det(node.matrix) == pytest.approx(1)


def test_entities_make_textures_shine_and_liquids_clear():
    entities = [
        entity("worldspawn", _wateralpha=0.25),
        entity("light", _surface="LAMP", light=80),
        entity("info_texlights", origin="0 0 9", Glow="255 0 0 600"),
    ]
    names = ("lamp", "glow", "origin", "*water", "*lava1")
    read = game_entities(entities, QUAKE.entities)
    textures = [texture_settings(read, [], {})(Texture(name)) for name in names]
    assert [texture.light for texture in textures] == [80, 600, 0, 0, 0]
    assert [texture.liquid_opacity for texture in textures] == [None, None, None, 0.25, None]
    assert lights(QUAKE, *entities) == []


@pytest.mark.parametrize(("game", "height"), [(QUAKE, 22), (DOOM3, 68)])
def test_camera_is_at_the_players_eyes(game, height):
    spawn = entity("info_player_start", origin="1 2 3", angle=90)
    node = camera(game, spawn)
    assert node.matrix[:3, 3].tolist() == [1, 2, 3 + height]
    assert heading(node) == [0, 1, 0]


def test_camera_prefers_start_then_deathmatch_then_intermission():
    classes = [
        "info_player_team1",
        "info_intermission",
        "info_player_deathmatch",
        "info_player_start",
    ]
    entities = [entity(name, origin=f"{x} 0 0") for x, name in enumerate(classes)]
    chosen = [camera(QUAKE, *entities[:count]) for count in range(5)]
    assert chosen[0] is None
    assert [node.matrix[0, 3] for node in chosen[1:]] == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("classes", "chosen"),
    [
        (["coin", "player"], 1),
        (["spawn_point", "player_human"], 1),
        (["audio_player", "PlayerStart"], 1),
        (["player", "info_player_start"], 1),
        (["coin", "spawn_point"], 1),
        (["audio_player", "player_trigger", "enemy_spawn"], None),
    ],
)
def test_a_game_of_ones_own_has_its_camera_at_its_player(classes, chosen):
    node = camera(GENERIC, *(entity(name, origin=f"{x} 0 0") for x, name in enumerate(classes)))
    assert (node and node.matrix[0, 3]) == chosen


def test_intermission_camera_looks_at_its_target_from_its_origin():
    view = entity("info_player_intermission", origin="0 0 9", target="aim")
    node = camera(QUAKE3, view, AIM)
    assert (node.matrix[2, 3], list(DOWN)) == (9, heading(node))


@pytest.mark.parametrize(
    ("game", "keys", "field", "value"),
    [
        (QUAKE, {"_sun": 1, "_deviance": 3}, "cone", 6),
        (QUAKE, {"classname": "worldspawn", "_sunlight": 9, "_sunlight_penumbra": 4}, "cone", 8),
        (QUAKE, {"pattern": "AzM"}, "style", "azm"),
        (QUAKE, {"_surface_spotlight": 1}, "kind", LightKind.SPOT),
        (HALF_LIFE, {"classname": "light_environment", "_spread": 5}, "cone", 10),
        (QUAKE3, {"_sun": 1, "origin": "0 0 8", "target": "aim", "_deviance": 2}, "cone", 4),
        # q3map2 adds 16 to the radius, and fades over the outer 32 units.
        (QUAKE3, {"origin": "0 0 40", "target": "aim", "radius": 24}, "cone", 90),
        (QUAKE3, {"origin": "0 0 40", "target": "aim", "radius": 56}, "inner_cone", 90),
        (DOOM3, {"_color": "0.2 0.4 0"}, "strength", 0.4 * 255),
        (DOOM3, {"noshadows": 1}, "shadows", False),
        (DOOM3, {"start_off": 1}, "is_on", False),
        (DOOM3, {"texture": "lights/ambientLight"}, "angle_scale", 0),
    ],
)
def test_other_keys_of_a_light(game, keys, field, value):
    assert getattr(described(game, **keys), field) == pytest.approx(value)


def test_the_keys_that_move_a_doom_3_light():
    keys = {"origin": "9 9 9", "light_origin": "1 2 3", "light_center": "10 0 0"}
    node = light(DOOM3, light_rotation="0 1 0 -1 0 0 0 0 1", **keys)
    assert node.matrix[:3, 3].tolist() == [1, 12, 3]


def test_the_keys_that_change_a_skys_light():
    _, dome = lights(HALF_LIFE, entity("light_environment", _diffuse_light="0 0 255 40"))
    assert dome.content.colour == (0, 0, 1)
    sky = SurfaceType(Texture("sky", shader=Shader(suns=(Sun((1, 1, 1), 100, 0, 30),))), sky=True)
    assert lights(QUAKE3, entity("worldspawn", _noshadersun=1), surfaces=[sky]) == []

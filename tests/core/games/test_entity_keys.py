"""How each game reads an entity's look, model and collision, and writes a light's keys."""

import numpy as np
import pytest

from brushwork.core.formats.map.records import Entity
from brushwork.core.games.contents import Content
from brushwork.core.games.entities import RenderMode, game_entities
from brushwork.core.games.lights import LightKind
from brushwork.core.games.models import centred_box, is_marker, model_axes, model_scale
from support.games import DOOM3, GENERIC, HALF_LIFE, QUAKE, QUAKE2, QUAKE3

HUE = (1.0, 0.2, 0.6)
POINT, SPOT, SUN = LightKind.POINT, LightKind.SPOT, LightKind.SUN
COS = 3**0.5 / 2


def made(game, classname, keys):
    return game_entities([Entity(1, (("classname", classname), *keys.items()))], game.entities)[0]


@pytest.mark.parametrize(
    ("game", "keys", "hue", "written"),
    [
        (QUAKE, {}, HUE, {"light": "510", "_color": "1 0.2 0.6"}),
        (QUAKE, {"_color": "0 1 0"}, HUE, {"light": "510", "_color": "1 0.2 0.6"}),
        (QUAKE, {"color": "0 2 0"}, HUE, {"light": "510", "color": "255 51 153"}),
        (QUAKE, {"_light": "9"}, None, {"_light": "510"}),
        (QUAKE, {"light": "1 2 3"}, None, {"light": "1 2 3 510"}),
        (HALF_LIFE, {}, None, {"_light": "255 255 255 510"}),
        (HALF_LIFE, {"_light": "1 2 3 4"}, HUE, {"_light": "255 51 153 510"}),
        (HALF_LIFE, {"_color": "0 1 0"}, HUE, {"_light": "255 51 153 510", "_color": "1 0.2 0.6"}),
        (DOOM3, {}, HUE, {"_color": "2 0.4 1.2"}),
        (DOOM3, {"_color": "0.1 0.4 0.2"}, None, {"_color": "0.5 2 1"}),
    ],
)
def test_a_lights_strength_is_written_in_the_maps_own_notation(game, keys, hue, written):
    light = made(game, "light", {"light": "9"} | keys if "light" in written else keys)
    assert game.writing.light_strength(light, 510, hue) == written


@pytest.mark.parametrize(
    ("game", "keys", "kind", "written"),
    [
        (QUAKE, {}, SPOT, {"angle": "90", "mangle": "0 -90 0"}),
        (QUAKE, {"_cone": "5", "target": "a"}, SPOT, {"_cone": "45"}),
        (QUAKE, {"mangle": "10 0 0"}, SUN, {"_sun": "1"}),
        (QUAKE2, {"target": "a"}, SPOT, {"_cone": "45"}),
        (HALF_LIFE, {}, SPOT, {"classname": "light_spot", "_cone": "36", "_cone2": "45"}),
        (
            HALF_LIFE,
            {"_cone": "60"},
            SPOT,
            {"classname": "light_spot", "_cone": "45", "_cone2": "45"},
        ),
        (HALF_LIFE, {}, SUN, {"classname": "light_environment"}),
        (HALF_LIFE, {}, POINT, {"classname": "light"}),
        (QUAKE3, {}, SPOT, {"radius": "240"}),
        (QUAKE3, {}, SUN, {"_sun": "1"}),
        (DOOM3, {}, POINT, {}),
        (DOOM3, {}, SUN, {"parallel": "1", "light_center": "-32 0 0"}),
        (
            DOOM3,
            {"light_target": "0 30 40"},
            SPOT,
            {"light_target": "50 0 0", "light_right": "0 -50 0", "light_up": "0 0 50"},
        ),
    ],
)
def test_a_lights_kind_and_right_angled_cone_become_keys(game, keys, kind, written):
    changes = game.writing.light_shape(made(game, "light", keys), kind, 90)
    assert {key: value for key, value in changes.items() if value} == written


@pytest.mark.parametrize(
    ("game", "removed"),
    [
        (QUAKE, {"sun", "_sun", "mangle"}),
        (QUAKE3, {"_sun", "target"}),
        (DOOM3, {"parallel", "light_target", "light_right", "light_up"}),
    ],
)
def test_a_point_light_loses_the_keys_that_aim_it(game, removed):
    assert game.writing.light_shape(made(game, "light", {}), POINT, 90) == dict.fromkeys(removed)


@pytest.mark.parametrize(
    ("game", "classname", "keys", "mode"),
    [
        (QUAKE, "func_wall", {"alpha": "0"}, RenderMode()),
        (QUAKE, "func_wall", {"alpha": "3"}, RenderMode(1.0)),
        (DOOM3, "func_wall", {"alpha": "0.3"}, RenderMode()),
        *(
            (
                HALF_LIFE,
                "func_wall",
                {"rendermode": str(number), "renderamt": "51", "rendercolor": "510 102"},
                mode,
            )
            for number, mode in enumerate(
                [
                    RenderMode(),
                    RenderMode(0.2, colour=(1, 0.4, 0)),
                    RenderMode(0.2),
                    RenderMode(0.2),
                    RenderMode(1.0),
                    RenderMode(0.2, adds=True),
                    RenderMode(),
                ]
            )
        ),
        (HALF_LIFE, "func_wall", {"rendermode": "4", "speed": "7"}, RenderMode(0.0)),
        (HALF_LIFE, "func_conveyor", {}, RenderMode(scroll=100)),
        (
            HALF_LIFE,
            "func_conveyor",
            {"rendermode": "2", "renderamt": "300", "speed": "7"},
            RenderMode(1.0, scroll=7),
        ),
    ],
)
def test_keys_give_the_render_mode(game, classname, keys, mode):
    assert game.entities.render_mode(made(game, classname, keys)) == mode


@pytest.mark.parametrize(
    ("game", "classname", "keys", "content"),
    [
        *(
            (QUAKE, name, {}, Content.TRIGGER)
            for name in [
                "trigger_once",
                "func_ladder",
                "func_friction",
                "func_buyzone",
                "func_bomb_target",
                "func_hostage_rescue",
            ]
        ),
        *(
            (QUAKE, name, {}, Content.MIST)
            for name in [
                "func_detail_illusionary",
                "func_areaportal",
                "func_portal",
                "func_monsterclip",
                "func_aas_obstacle",
                "func_mortar_field",
                "info_hullshape",
                "_decal",
            ]
        ),
        (HALF_LIFE, "func_water", {}, Content.WATER),
        (HALF_LIFE, "func_water", {"skin": "-1"}, Content.MIST),
        (HALF_LIFE, "func_water", {"skin": "-4"}, Content.SLIME),
        (HALF_LIFE, "func_water", {"skin": "-5"}, Content.LAVA),
        (HALF_LIFE, "func_illusionary", {"skin": "-3"}, Content.WATER),
        (HALF_LIFE, "func_illusionary", {}, Content.MIST),
        (HALF_LIFE, "func_wall", {"zhlt_noclip": "1"}, Content.MIST),
        (HALF_LIFE, "trigger_hurt", {"zhlt_noclip": "1"}, Content.TRIGGER),
        (DOOM3, "func_liquid", {}, Content.WATER),
        (DOOM3, "func_static", {"solid": "0"}, Content.MIST),
        (DOOM3, "func_static", {}, None),
    ],
)
def test_an_entity_may_force_a_content_on_its_brushes(game, classname, keys, content):
    assert game.collision.content_of(made(game, classname, keys)) is content


@pytest.mark.parametrize(
    ("name", "bit"),
    [
        ("door", 8),
        ("door_rotating", 8),
        ("train", 8),
        ("tracktrain", 8),
        ("pendulum", 8),
        ("rotating", 64),
        ("conveyor", 2),
        ("rot_button", 1),
    ],
)
def test_one_spawnflag_makes_a_half_life_mover_passable(name, bit):
    movers = [made(HALF_LIFE, f"func_{name}", {"spawnflags": str(n)}) for n in (bit, 255 - bit)]
    assert list(map(HALF_LIFE.collision.content_of, movers)) == [Content.MIST, None]


@pytest.mark.parametrize(
    ("game", "classname", "keys", "is_solid"),
    [
        (QUAKE3, "misc_model", {"spawnflags": "2"}, True),
        (QUAKE3, "misc_model", {"spawnflags": "5"}, False),
        (QUAKE3, "item_quad", {"spawnflags": "2"}, False),
        (QUAKE, "misc_external_map", {}, True),
        (QUAKE, "misc_external_map", {"_external_map_classname": "func_illusionary"}, False),
        *((DOOM3, name, {}, True) for name in ("func_static", "func_mover", "func_door")),
        (DOOM3, "func_static", {"solid": "0"}, False),
        (DOOM3, "func_static", {"noclipmodel": "1"}, False),
        (DOOM3, "light", {}, False),
    ],
)
def test_only_some_models_are_solid(game, classname, keys, is_solid):
    assert game.collision.has_solid_model(made(game, classname, keys)) is is_solid


@pytest.mark.parametrize(
    ("game", "classname", "keys", "scale"),
    [
        (QUAKE, "a", {"modelscale_vec": "2 3 4", "modelscale": "5"}, [2, 3, 4]),
        (QUAKE, "a", {"modelscale": "5 6", "scale": "7"}, [5] * 3),
        (QUAKE, "a", {"modelscale": "0", "scale": "7"}, [7] * 3),
        (QUAKE, "light_torch", {"scale": "7"}, [1] * 3),
        (QUAKE3, "misc_model", {"scale": "7"}, [1] * 3),
        (DOOM3, "a", {"modelscale": "7"}, [1] * 3),
    ],
)
def test_the_first_usable_key_scales_a_model(game, classname, keys, scale):
    assert model_scale(made(game, classname, keys), game.models).tolist() == scale


@pytest.mark.parametrize(
    ("game", "classname", "keys", "forward"),
    [
        (QUAKE, "a", {"angles": "30 90 0"}, (0, COS, 0.5)),
        (QUAKE, "info_a", {"angles": "30 90 0"}, (0, COS, -0.5)),
        (QUAKE2, "a", {"angles": "30 90 0"}, (0, COS, -0.5)),
        (QUAKE, "light", {"mangle": "90 30 0"}, (0, COS, 0.5)),
        (QUAKE, "a", {"angles": "0 0 0", "angle": "90"}, (0, 1, 0)),
        (QUAKE, "light", {"angle": "90"}, (1, 0, 0)),
        (QUAKE, "a", {"angle": "-1"}, (0, 0, 1)),
        (QUAKE, "a", {"angle": "-2"}, (0, 0, -1)),
        (GENERIC, "a", {"angles": "0 0 0", "mangle": "0 90 0"}, (1, 0, 0)),
        (GENERIC, "light", {"angles": "0 0 0", "mangle": "90 0 0"}, (0, 1, 0)),
        (DOOM3, "func_door", {"angle": "90"}, (1, 0, 0)),
        (DOOM3, "func_door", {"angle": "90", "movedir": "0"}, (0, 1, 0)),
        (DOOM3, "a", {"rotation": "0 2 0 -2 0 0 0 0 2"}, (0, 1, 0)),
        (DOOM3, "a", {"rotation": "0 1 0 1 0 0 0 0 1"}, (1, 0, 0)),
    ],
)
def test_keys_turn_an_entity(game, classname, keys, forward):
    assert made(game, classname, keys).rotation[:, 0] == pytest.approx(forward, abs=1e-9)


@pytest.mark.parametrize(
    ("game", "classname", "path", "keys", "heights"),
    [
        (HALF_LIFE, "a", "a.mdl", {"angles": "30 0 0"}, (0.5, 0)),
        (HALF_LIFE, "a", "a.spr", {"angles": "30 0 0"}, (-0.5, 0)),
        (QUAKE, "a", "a.md3", {"angles": "0 0 30", "mangle": "30 0 0"}, (0.5, 0)),
        (QUAKE, "light", "a.mdl", {"mangle": "30 30 0"}, (0, 0)),
        (QUAKE2, "a", "a.md2", {"angles": "0 0 30"}, (0, -0.5)),
        (QUAKE2, "a", "a.md3", {"angles": "0 0 30"}, (0, 0.5)),
        (QUAKE3, "misc_model", "a.md3", {"mangle": "30 0 0"}, (0, 0)),
        (QUAKE3, "a", "a.md3", {"angle": "-1"}, (1, 0)),
    ],
)
def test_a_models_format_decides_which_way_it_tilts(game, classname, path, keys, heights):
    axes = model_axes(made(game, classname, keys), path, game.models, has_matrix=False)
    np.testing.assert_allclose(axes[2, :2], heights, atol=1e-9)


def test_editors_markers_are_told_from_things_in_the_game():
    assert all(
        map(
            is_marker,
            [
                "info_null",
                "testplayerstart",
                "path_corner",
                "team_ctf_redspawn",
                "team_ctf_redplayer",
                "dom_team",
                "aiscripted_sequence",
                "scripted_sentence",
            ],
        )
    )
    assert not is_marker("team_ctf_redflag")
    assert centred_box(2, -3, 5) == (-2, -2, -3, 2, 2, 5)

"""The numbers of the lamps that stand for a compiler's lights and light-emitting faces."""

import math
from dataclasses import replace

import numpy as np
import pytest

from brushwork.core.formats.shaders.records import Shader
from brushwork.core.games.lights import Falloff, Light, LightKind, SurfaceLights, Tone, WorldLight
from brushwork.core.geometry.polygons import Polygons
from brushwork.core.geometry.rotations import transform
from brushwork.core.level.entities.outliner import BAKED_LIGHTS, LIGHTS_OFF
from brushwork.core.level.lighting.lamps import Lamps, lamp_nodes
from brushwork.core.level.lighting.lights import (
    LevelLight,
    LightColours,
    Lighting,
    Skies,
    find_lighting,
)
from brushwork.core.level.lighting.surface_lights import emits, surface_lights
from brushwork.core.level.nodes import PlacedFaces
from brushwork.core.materials.surface_types import SurfaceType
from brushwork.core.materials.textures import Texture
from support.games import QUAKE

POINT, SPOT, SUN, DOME, AREA = LightKind
RULES = replace(
    QUAKE.lights,
    exposure=3,
    full=128,
    lamps_bounce=True,
    surfaces=SurfaceLights(2, 0.75, backsplash=0.05, sky_gain=2),
)
PLAIN = Lighting(RULES, WorldLight(), (), ())


def lamp(light, *tone):
    return Lamps(replace(PLAIN, world=WorldLight(Tone(*tone))), 1).of(light)


def shown(value):
    return 3 * (value / 128) ** 2.2


@pytest.mark.parametrize(
    ("light", "fields"),
    [
        (Light(SUN, 64), {"intensity": shown(64), "angle": 0.526}),
        (
            Light(SUN, -64, cone=7, shadows=False),
            {"intensity": -shown(64), "angle": 7, "shadows": False},
        ),
        (Light(SUN, 900), {"intensity": shown(255)}),
        (
            Light(SUN, 64, (0.1, 0.5, 0.25)),
            {"intensity": shown(32), "colour": (0.2**2.2, 1, 0.5**2.2)},
        ),
        (Light(DOME, 100), {"intensity": shown(64), "angle": 160}),
        (Light(DOME, 100, angle_scale=0.5), {"intensity": shown(82)}),
        (
            Light(POINT, 100, falloff=Falloff(80)),
            {"intensity": shown(50) * 40**2, "range": 80, "size": (5, 5)},
        ),
        (
            Light(POINT, 480000, falloff=Falloff(power=2)),
            {"intensity": shown(48) * 100**2, "range": 80000**0.5, "size": (8, 8)},
        ),
        (Light(POINT, 100), {"intensity": shown(100) * 512**2, "range": 1e6}),
        (
            Light(SPOT, 100, cone=120, inner_cone=60),
            {"angle": 120, "softness": 3**0.5 - 1, "size": (2, 2)},
        ),
        (Light(SPOT, 100, cone=270), {"angle": 180, "softness": 0.05}),
        (
            Light(AREA, 600, falloff=Falloff(power=2), size=(3, 7)),
            {"intensity": 600 * shown(48) / 48, "range": 30, "size": (3, 7)},
        ),
        (Light(SUN, 1, style="agmy"), {"flicker": (1, 4.5948, 0, 0.2176)}),
        (Light(SUN, 1, style="az"), {"flicker": (round((25 / 12) ** 2.2, 4), 0)}),
    ],
)
def test_a_lamp_has_the_games_light_in_linear_units(light, fields):
    for name, value in fields.items():
        assert getattr(lamp(light), name) == pytest.approx(value), name


@pytest.mark.parametrize(
    ("tone", "strength", "value"),
    [((2,), 30, 60), ((2, 1, 100), 90, 100), ((1, 0.5), 255 / 16, 255 / 4)],
)
def test_a_lamp_follows_the_levels_tone(tone, strength, value):
    assert lamp(Light(SUN, strength), *tone).intensity == pytest.approx(shown(value))


@pytest.mark.parametrize(
    ("strength", "falloff", "values"),
    [
        (200, Falloff(400), {100: 150, 300: 50, 500: 0}),
        (800, Falloff(400), {10: 255, 300: 200}),
        (300, Falloff(power=2, unit=128, offset=128), {1: 255, 128: 75, 384: 18.75}),
        (100, Falloff(power=1, unit=128), {64: 200, 640: 20}),
    ],
)
def test_a_lamp_fades_as_the_games_light_does(strength, falloff, values):
    made = lamp(Light(POINT, strength, falloff=falloff))
    slope, intercept, power, peak, reference = made.falloff
    for distance, value in values.items():
        factor = min(max(slope * distance + intercept, 0) ** power, peak)
        assert made.intensity / reference**2 * factor == pytest.approx(shown(value))


def test_ambient_suns_take_the_larger_of_minlight_and_ambient():
    nodes = lamp_nodes(
        replace(PLAIN, world=WorldLight(minlight=(40, 0, 5), ambient=(10, 20, 0))), 1
    )
    assert [node.name for node in nodes] == [f"Ambient {n}" for n in (1, 2, 3, 4)]
    made = nodes[0].content
    assert made.intensity * np.array(made.colour) == pytest.approx(shown(np.array([40, 20, 5])))
    assert (made.shadows, made.bounces) == (False, True)


def test_even_light_shows_all_six_walls_at_their_own_colour():
    nodes = lamp_nodes(replace(PLAIN, uniform_light=(128, 128, 128)), 1)
    for normal in (*np.eye(3), *-np.eye(3)):
        total = sum(n.content.intensity * max(-n.matrix[:3, 0] @ normal, 0) for n in nodes)
        assert total == pytest.approx(1, abs=1e-3)
    assert not any(node.content.bounces for node in nodes)


@pytest.mark.parametrize(("gap", "count", "total"), [(48, 201, 804), (600, 400, 801)])
def test_surface_lights_merge_into_400_lamps_and_equal_ones_share(gap, count, total):
    """Lights that are too far apart to merge give way to the strongest."""
    lights = [
        LevelLight("a/glow", Light(AREA, s), transform(None, [gap * i, 0, 0]), is_surface=True)
        for i, s in enumerate([1, 3] + [2] * 400)
    ]
    nodes = lamp_nodes(replace(PLAIN, lights=tuple(lights)), 1)
    one = Lamps(PLAIN, 1).of(Light(AREA, 1)).intensity
    assert (len(nodes), {n.name for n in nodes}) == (count, {"glow light"})
    assert sum(n.content.intensity for n in nodes) == pytest.approx(total * one)
    assert len({n.data_id for n in nodes}) == len({n.content for n in nodes}) <= 2


@pytest.mark.parametrize(
    ("is_on", "is_baked", "group"),
    [(True, False, None), (False, False, LIGHTS_OFF), (False, True, BAKED_LIGHTS)],
)
def test_a_lamp_is_grouped_by_whether_it_shines(is_on, is_baked, group):
    light = LevelLight("a", Light(SUN, 9, is_on=is_on), np.eye(4))
    lighting = replace(PLAIN, rules=replace(RULES, lamps_bounce=is_on), lights=(light,))
    (node,) = lamp_nodes(lighting, 1, are_baked=is_baked)
    assert (node.group, node.content.bounces) == (group, is_on)


def test_the_skies_mean_light_makes_two_domes_and_a_skylight_a_third():
    skies = [
        SurfaceType(Texture("a", light=10, shader=Shader(sky_light=7)), sky=True),
        SurfaceType(Texture("b", light=1), sky=True, light=32),
    ]
    lights = find_lighting([], RULES, Skies(dict(zip(skies, (800.0, 300.0), strict=True)))).lights
    assert [each.name for each in lights] == ["Sky", "Lower Sky", "Sky 2"]
    assert [each.light.strength for each in lights] == pytest.approx([50, 50, 7])
    assert [each.matrix[2, 0] for each in lights] == pytest.approx([-1, 1, -1])


@pytest.mark.parametrize(
    ("keys", "colour"),
    [
        ({"light_colour": (1, 0.5, 0.25)}, (0.4, 0.2, 0.1)),
        ({"shader": Shader(light_colour=(1, 4, 2))}, (0.25, 1, 0.5)),
    ],
)
def test_a_textures_light_has_its_colour(keys, colour):
    assert LightColours().of(Texture("a", **keys), RULES.surfaces) == pytest.approx(colour)


def panel_lights(width, heights=(40,), light=0, **shader):
    rings = np.array(
        [[(0, 0, z), (width, 0, z), (width, 20, z), (0, 20, z)] for z in heights], float
    )
    faces = PlacedFaces(Polygons.uniform(rings), np.zeros(len(rings), np.int64))
    surface = SurfaceType(Texture("a", light=5, shader=Shader(**shader)), light=light)
    found = surface_lights(faces, [surface], [], RULES, LightColours())
    return sorted(found, key=lambda each: each.matrix[:3, 3].tolist())


@pytest.mark.parametrize(
    ("width", "pieces"),
    [(135, [(67.5, 135)]), (136, [(64, 128), (132, 8)]), (300, [(64, 128), (192, 128), (278, 44)])],
)
def test_a_shining_face_is_cut_every_128_units(width, pieces):
    for each, (x, length) in zip(panel_lights(width), pieces, strict=True):
        assert each.matrix[:3, 3] == pytest.approx((x, 10, 41))
        assert each.matrix[:3, 0] == pytest.approx((0, 0, 1))
        assert np.abs(each.matrix[:3, 1:3]) @ each.light.size == pytest.approx((length, 20, 0))
        assert each.light.strength == pytest.approx(5 * 2 * length * 20)
        assert (each.light.angle_scale, each.light.falloff.power) == (0.75, 2)


def test_shelves_shine_apart_and_a_faces_own_value_wins():
    lights = panel_lights(50, (0, 32), light=7)
    assert [each.light.strength for each in lights] == pytest.approx([14000, 14000])
    assert [math.prod(each.light.size) for each in lights] == pytest.approx([1000, 1000])


@pytest.mark.parametrize(
    ("written", "used"),
    [((), (0.05, 23)), ((20, -9), (0.2, 9)), ((300, 999), (1, 128)), ((0, 9), (0, 0))],
)
def test_a_shader_sets_its_backsplash(written, used):
    assert panel_lights(50, backsplash=written)[0].light.backsplash == pytest.approx(used)


def test_any_face_with_a_light_value_emits_but_the_sky():
    dark, bright = Texture("a"), Texture("b", light=1)
    types = (
        SurfaceType(dark),
        SurfaceType(dark, light=1),
        SurfaceType(bright),
        SurfaceType(bright, sky=True),
    )
    assert list(map(emits, types)) == [False, True, True, False]

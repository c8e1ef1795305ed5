"""How a side's name, flags and shader decide its content and its material."""

from dataclasses import replace

import pytest

from brushwork.core.formats.images.png import image_of_indices
from brushwork.core.formats.shaders.records import AlphaTest, BlendMode, Fog, Shader
from brushwork.core.games.contents import Content
from brushwork.core.games.entities import RenderMode
from brushwork.core.materials.specs import BakedLight, material_spec
from brushwork.core.materials.surface_types import EntityTraits, SurfaceType, classify_side
from brushwork.core.materials.textures import Texture
from brushwork.core.options import ImportOptions
from support.archives import GREYS, indices
from support.games import DOOM3, GENERIC, HALF_LIFE, QUAKE, QUAKE2, QUAKE3

IMAGE, GLOW = (image_of_indices("a", indices(n), GREYS, holes=False) for n in (1, 2))
BAKED = BakedLight("map", 2, 3)


def words_of(side):
    """Describe a side by its content, and then by each of its properties that holds."""
    holds = {
        "tool": side.surface.tool,
        "overrides": side.overrides,
        "detail": side.is_detail,
        "passable": side.collision is Content.HINT and side.content is not Content.HINT,
    }
    return " ".join(
        ["ANY" if side.content is None else side.content.name, *filter(holds.get, holds)]
    )


@pytest.mark.parametrize(
    ("game", "names", "words"),
    [
        (QUAKE, "*lavaskip", "LAVA tool"),
        (QUAKE, "*slimeskip", "SLIME tool"),
        (QUAKE, "*waterskip", "WATER tool"),
        (QUAKE, "*LAVA1 !lava", "LAVA"),
        (QUAKE, "*slime0 !slime", "SLIME"),
        (QUAKE, "*04 !a", "WATER"),
        (QUAKE, "clip cliphull1 cliphull3 clipbevel", "CLIP tool"),
        (QUAKE, "clipboard trigger", "SOLID"),
        (QUAKE, "null bevel nodraw caulk", "ANY tool"),
        (QUAKE, "hint hintskip", "HINT tool"),
        (QUAKE, "skip", "ANY tool passable"),
        (HALF_LIFE, "env_sky", "SKY tool"),
        (HALF_LIFE, "contentsolid", "SOLID tool overrides"),
        (HALF_LIFE, "contentwater", "WATER tool overrides"),
        (HALF_LIFE, "contentsky", "SKY tool overrides"),
        (HALF_LIFE, "contentempty skip", "MIST tool overrides"),
        (HALF_LIFE, "clipboard", "CLIP tool overrides"),
        (HALF_LIFE, "null2 bevel noclip solidhint aaatrigger a_hidden nodraw caulk", "ANY tool"),
        (HALF_LIFE, "hint splitface boundingbox", "HINT tool"),
        (HALF_LIFE, "@a translucent", "WINDOW"),
        (HALF_LIFE, "origin2", "ORIGIN tool"),
        (QUAKE2, "e1/sky1 sky", "SKY"),
        (QUAKE2, "e1/skylight", "SOLID"),
        (QUAKE2, "e1/clip_mon", "CLIP tool passable"),
        (QUAKE2, "e1\\clip", "CLIP tool"),
        (QUAKE2, "e1/trigger", "TRIGGER tool"),
        (QUAKE2, "e1/origin", "ORIGIN tool"),
        (QUAKE2, "e1/hint", "HINT tool"),
        (QUAKE2, "e1/null a/caulk", "ANY tool"),
        (QUAKE3, "common/watercaulk system/caulk_water", "WATER tool"),
        (QUAKE3, "textures/common/caulk common/shadowcaulk", "SOLID tool"),
        (QUAKE3, "common/areaportal editor/visportal common/skip", "HINT tool"),
        (
            QUAKE3,
            "common/nodrop common/donotenter common/lightgrid common/trigonce",
            "TRIGGER tool",
        ),
        (
            QUAKE3,
            "common/botclip common/monster_clip common/moveable_clip common/ik_clip"
            " common/nodraw common/shadow2 editor/aassolid common/alpha_25",
            "CLIP tool passable",
        ),
        (
            QUAKE3,
            "common/weapclip common/cushion common/slick common/collision"
            " common/ladder common/invisible system/a",
            "CLIP tool",
        ),
        (QUAKE3, "skies/a", "SKY"),
        (QUAKE3, "liquids/hotlava2", "LAVA"),
        (QUAKE3, "liquids/slime", "SLIME"),
        (QUAKE3, "liquids/a", "WATER"),
        (GENERIC, "a/clip player_clip weaponclip fullclip", "CLIP tool"),
        (GENERIC, "monsterclip a/monster_clip", "CLIP tool passable"),
        (GENERIC, "sky1 paperclip", "SOLID"),
    ],
)
def test_a_textures_name_gives_the_content(game, names, words):
    sides = (
        classify_side(Texture(name), None, EntityTraits(), game.contents) for name in names.split()
    )
    assert set(map(words_of, sides)) == {words}


# The bits are those of Quake 2's qfiles.h.
@pytest.mark.parametrize(
    ("contents", "surface", "words"),
    [
        (2, 0, "WINDOW"),
        (3, 0, "SOLID"),
        (4, 0, "MIST"),
        (8, 0, "LAVA"),
        (16, 0, "SLIME"),
        (32, 0, "WATER"),
        (64, 0, "MIST"),
        (0x8000, 0, "HINT tool"),
        (0x10000, 0, "CLIP tool"),
        (0x20000, 0, "CLIP tool passable"),
        (0x1000001, 0, "ORIGIN tool"),
        (0x8000001, 0, "SOLID detail"),
        (1, 0x84, "SKY"),
        (1, 0x80, "SOLID tool"),
        (1, 0x100, "HINT tool"),
        (1, 0x200, "ANY tool"),
        (0, 0x200, "HINT tool"),
        (1, 0x10, "WINDOW"),
        (1, 0x2000000, "WINDOW"),
        (32, 0x20, "WATER"),
    ],
)
def test_quake_2s_flags_give_the_content(contents, surface, words):
    assert (
        words_of(
            classify_side(Texture("a"), (contents, surface, 0), EntityTraits(), QUAKE2.contents)
        )
        == words
    )


@pytest.mark.parametrize(
    ("parms", "words"),
    [
        ("sky nodraw", "SKY"),
        ("nodraw", "SOLID tool"),
        ("water trans nonsolid", "WATER"),
        ("fog", "MIST"),
        ("slime", "SLIME"),
        ("lava", "LAVA"),
        ("detail", "SOLID detail"),
        ("playerclip nonsolid", "CLIP"),
        ("botclip", "CLIP passable"),
        ("monsterclip", "CLIP passable"),
        ("trans nonsolid", "WINDOW passable"),
        *((parm, "WINDOW") for parm in ("translucent", "alphashadow", "lightfilter")),
        *((parm, "TRIGGER") for parm in ("trigger", "nodrop", "donotenter", "lightgrid")),
        *((parm, "HINT tool") for parm in ("hint", "skip", "areaportal", "clusterportal")),
        *(
            (parm, "SOLID passable")
            for parm in ("moveableclip", "ikclip", "aassolid", "aasobstacle", "decal_macro")
        ),
    ],
)
def test_a_shaders_flags_give_the_content(parms, words):
    texture = Texture("a", shader=Shader(surface_parms=frozenset(parms.split())))
    assert words_of(classify_side(texture, None, EntityTraits(), QUAKE3.contents)) == words


def test_blending_alone_makes_a_window_only_in_doom_3():
    texture = Texture("a", shader=Shader(blend=BlendMode.ALPHA))
    assert [
        classify_side(texture, None, EntityTraits(), game.contents).content
        for game in (DOOM3, QUAKE3)
    ] == [Content.WINDOW, Content.SOLID]


@pytest.mark.parametrize(
    ("game", "name", "flags", "mode", "expected"),
    [
        (QUAKE2, "a", (1, 0x11, 70), RenderMode(), {"opacity": 0.33, "light": 70}),
        (QUAKE2, "a", (1, 0x20, 70), RenderMode(), {"opacity": 0.66}),
        (QUAKE2, "a", (1, 0x2000000, 0), RenderMode(), {"cut_out": True}),
        (QUAKE, "a/{b", None, RenderMode(1.0), {"cut_out": True}),
        (QUAKE, "*a", None, RenderMode(1.0), {"liquid": True, "opacity": 1}),
        (QUAKE, "sky1", None, RenderMode(0.5), {"sky": True}),
        (QUAKE, "trigger", None, RenderMode(0.5), {"tool": True}),
        (QUAKE, "a", None, RenderMode(0.0), {}),
        (HALF_LIFE, "scroll1", None, RenderMode(scroll=64), {"scroll": 2}),
        (
            HALF_LIFE,
            "a",
            None,
            RenderMode(0.5, adds=True, scroll=64),
            {"opacity": 0.5, "adds": True},
        ),
    ],
)
def test_flags_and_the_entity_change_how_a_side_is_drawn(game, name, flags, mode, expected):
    texture = Texture(name, (32, 16))
    assert classify_side(
        texture, flags, EntityTraits(False, mode), game.contents
    ).surface == SurfaceType(texture, **expected)


@pytest.mark.parametrize(
    ("texture", "surface", "expected"),
    [
        (
            {},
            {},
            {
                "opacity": 1,
                "self_lit": 0,
                "one_sided": True,
                "glossy": False,
                "baked": BAKED,
                "scale": 0,
                "emission": GLOW,
            },
        ),
        ({}, {"on_model": True}, {"baked": BakedLight("", 2, 3)}),
        (
            {"liquid_opacity": 0.7},
            {"liquid": True, "opacity": 0.2},
            {"opacity": 0.2, "glossy": True, "casts_shadows": True},
        ),
        ({"liquid_opacity": 0.7}, {"liquid": True}, {"opacity": 0.7}),
        ({"liquid_opacity": 0.7}, {}, {"opacity": 1}),
        ({}, {"liquid": True}, {"opacity": 0.6, "self_lit": 0.35}),
        ({"name": "*SLIME"}, {"liquid": True}, {"opacity": 0.8, "self_lit": 0.35}),
        (
            {"name": "*teleport"},
            {"liquid": True},
            {"opacity": 1, "self_lit": 1, "glossy": False, "one_sided": False},
        ),
        (
            {"shader": Shader(surface_parms=frozenset({"lava"}))},
            {"liquid": True},
            {"opacity": 1, "emission": None},
        ),
        (
            {"shader": Shader(blend=BlendMode.ALPHA)},
            {"liquid": True},
            {"opacity": 1, "blend": BlendMode.ALPHA},
        ),
        (
            {"shader": Shader(blend=BlendMode.ALPHA), "image": None},
            {},
            {"opacity": 0.3, "blend": BlendMode.OPAQUE, "one_sided": False},
        ),
        ({"shader": Shader(blend=BlendMode.MULTIPLY)}, {}, {"baked": None}),
        ({"shader": Shader(two_sided=True)}, {}, {"one_sided": False}),
        (
            {},
            {"adds": True},
            {
                "blend": BlendMode.ADD,
                "self_lit": 1,
                "baked": None,
                "emission": GLOW,
                "one_sided": False,
            },
        ),
        ({}, {"cut_out": True}, {"alpha_test": AlphaTest(), "one_sided": False}),
        ({"image": None}, {"cut_out": True}, {"alpha_test": None}),
        ({"emission": None}, {"light": 5}, {"self_lit": 1}),
        ({"emission": None, "light": 5}, {}, {"self_lit": 1}),
        ({}, {"light": 5}, {"self_lit": 0}),
        ({"is_fullbright": True}, {}, {"self_lit": 1}),
        ({"normals": GLOW, "green_is_up": True}, {}, {"normals": GLOW, "green_is_up": True}),
        (
            {},
            {"colour": (2, -1, 0), "opacity": 0.2},
            {"colour": (1, 0, 0), "opacity": 0.2, "self_lit": 1, "image": None},
        ),
        ({"name": "SKY"}, {"sky": True}, {"image": None, "one_sided": True}),
        ({"name": "sky4"}, {"sky": True}, {"image": IMAGE}),
        ({"wal_flags": (0, 4, 0)}, {"sky": True}, {"image": None}),
        ({"sky_box": (GLOW,) * 6}, {"sky": True}, {"image": None, "sky_box": (GLOW,) * 6}),
        (
            {"shader": Shader(surface_parms=frozenset({"fog"}), fog=Fog((1, 0, 0), 20))},
            {},
            {"fog_density": 0.25, "flat_colour": (1, 0, 0), "opacity": 0},
        ),
    ],
)
def test_a_surface_becomes_a_material(texture, surface, expected):
    texture = replace(Texture("a", image=IMAGE, emission=GLOW), **texture)
    spec = material_spec(
        SurfaceType(texture, **surface), ImportOptions(surfaces="PLAYABLE", scale=0.5), BAKED
    )
    assert {name: getattr(spec, name) for name in expected} == expected

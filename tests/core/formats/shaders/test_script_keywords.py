"""Each keyword of a Quake 3 shader or a Doom 3 material sets what its manual says."""

from operator import attrgetter

import numpy as np
import pytest

from brushwork.core.formats.shaders.mtr import read_material
from brushwork.core.formats.shaders.records import (
    AlphaMod,
    AlphaTest,
    BlendMode,
    Floodlight,
    Fog,
    Sun,
    TcMod,
    Varying,
    Wave,
)
from brushwork.core.formats.shaders.shader import read_shader
from brushwork.core.formats.shaders.syntax import definitions

OPAQUE, ALPHA, ADD, MULTIPLY = (BlendMode[n] for n in ("OPAQUE", "ALPHA", "ADD", "MULTIPLY"))


def shader(text, others=None):
    return read_shader("own", text, lambda name: (others or {}).get(name, ""))


def material(text):
    return read_material("own", text, lambda _: "")


@pytest.mark.parametrize(
    ("text", "field", "value"),
    [
        *(
            (f"cull {w}", "two_sided", w != "front")
            for w in ("none", "twoSided", "disable", "front")
        ),
        ("polygonOffset", "polygon_offset", True),
        ("", "polygon_offset", False),
        ("skyParms env/a 300 -", "sky_box", "env/a"),
        ("skyParms - 300 -", "sky_box", ""),
        ("skyParms - 300 -", "cloud_height", 300),
        ("skyParms - - -", "cloud_height", 512),
        ("skyParms - - -", "surface_parms", {"sky"}),
        ("sun 1 2 3 4 5 6", "surface_parms", {"sky"}),
        ("q3map_origin q3map_other surfaceparm lava", "surface_parms", {"origin", "lava"}),
        ("fogParms ( .1 .2 .3 ) 40", "fog", Fog((0.1, 0.2, 0.3), 40)),
        ("fogParms ( .1 .2 .3 ) 0", "fog.depth", 1),
        ("surfaceparm fog", "is_volume", True),
        *(
            (f"surfaceparm fog surfaceparm {w}", "is_volume", False)
            for w in ("water", "slime", "lava")
        ),
        ("implicitBlend a", "blend", ALPHA),
        ("implicitMask a", "alpha_test", AlphaTest(0.5)),
        ("implicitMap a qer_editorImage b { map c }", "fallback_images", ("a", "b", "own", "c")),
        (
            "implicitMap a qer_editorImage b q3map_lightImage d { map c }",
            "sized_by",
            ("b", "own", "a", "d", "c"),
        ),
        ("q3map_lightImage a qer_editorImage b", "lit_by", ("a", "b", "own", "", "a")),
        ("qer_editorImage b { map c }", "lit_by", ("b", "own", "", "", "c")),
        ("{ map c }", "lit_by", ("c", "", "own", "", "", "c")),
        ("{ map a tcGen environment } { map b }", "base.image", "b"),
        ("{ map a blendFunc add } { map b blendFunc blend }", "base.image", "b"),
        ("{ map $lightmap } { map b blendFunc filter }", "blend", OPAQUE),
        ("{ map a } { map b alphaFunc GE128 }", "cut_out", False),
        ("q3map_shadeAngle 70", "shade_angle", 70),
        ("q3map_shadeAngle 200", "shade_angle", 180),
        ("q3map_terrain", "shade_angle", 179),
        ("q3map_terrain", "is_indexed", True),
        ("q3map_indexed", "is_indexed", True),
        ("q3map_indexed", "is_terrain", False),
        ("q3map_surfaceLight 30", "light", 30),
        ("q3map_surfaceLight -3", "light", 0),
        ("q3map_surfaceLight 1e10", "light", 0),
        ("q3map_skyLight 80 3", "sky_light", 80),
        ("q3map_lightRGB .1 .2 .3", "light_colour", (0.1, 0.2, 0.3)),
        ("q3map_lightSubdivide 32", "light_subdivision", 32),
        ("q3map_lightSubdivide 0", "light_subdivision", 999),
        ("q3map_backSplash 5 23", "backsplash", (5, 23)),
        ("q3map_floodLight 1 2 4 100 8", "floodlight", Floodlight((2, 4, 8), 100)),
        ("q3map_floodLight -1 2 4 0 8", "floodlight", Floodlight((0, 4, 8), 1)),
        ("q3map_floodLight 0 0 0 100 8", "floodlight", None),
        ("q3map_floodLight 1 2 4 100 0", "floodlight", None),
        (
            "q3map_sun 1 2 3 4 5 6 q3map_sunExt 3 2 1 4 5 6 7 8",
            "suns",
            (Sun((1, 2, 3), 4, 5, 6, 0), Sun((3, 2, 1), 4, 5, 6, 7)),
        ),
        ("q3map_textureSize 32 16384", "size", (32, 16384)),
        ("q3map_textureSize 32 0", "size", None),
        ("q3map_textureSize 32 16385", "size", None),
        ("q3map_clipModel", "clips_model", True),
        ("q3map_tcGen vector ( 1 2 3 ) ( 4 5 6 )", "tc_gen", ((1, 2, 3), (4, 5, 6))),
        ("q3map_tcGen ivector ( 2 0 -4 ) ( 0 8 0 )", "tc_gen", ((0.5, 0, -0.25), (0, 0.125, 0))),
        *(
            (f"q3map_tcMod {w} 2 3", "tc_matrix", ((1, 0, 2), (0, 1, 3)))
            for w in ("translate", "shift", "offset")
        ),
        ("q3map_tcMod shift 5 7 q3map_tcMod scale 2 3", "tc_matrix", ((2, 0, 5), (0, 3, 7))),
        ("q3map_tcMod scale 1 1", "tc_matrix", None),
        ("q3map_alphaMod volume", "is_alpha_volume", True),
        (
            "q3map_alphaGen const .5 q3map_alphaMod scale 2",
            "alpha_mods",
            (AlphaMod("set", (0.5,)), AlphaMod("scale", (2,))),
        ),
        *(
            (f"q3map_alphaMod {w} ( 1 2 3 4 5 )", "alpha_mods", (AlphaMod(w, (1, 2, 3, 4, 5)[:n]),))
            for w, n in (
                ("set", 1),
                ("dotproduct", 3),
                ("dotproduct2", 3),
                ("dotproductscale", 5),
                ("dotproduct2scale", 5),
            )
        ),
    ],
)
def test_a_shader_keyword_sets_its_property(text, field, value):
    assert attrgetter(field)(shader(text)) == value


def test_the_compiler_rotates_s_toward_t():
    assert np.allclose(shader("q3map_tcMod rotate 90").tc_matrix, [(0, -1, 0), (1, 0, 0)])


@pytest.mark.parametrize(
    ("text", "field", "value"),
    [
        ("alphaFunc GT0", "alpha_test", AlphaTest(1 / 255)),
        ("alphaFunc GE128", "alpha_test", AlphaTest(0.5, False)),
        ("alphaFunc LT128", "alpha_test", AlphaTest(0.5, True)),
        *(
            (f"rgbGen {w}", "effects.is_lit", w != "identity")
            for w in ("vertex", "exactVertex", "lightingDiffuse", "identity")
        ),
        *(
            (f"rgbGen {w} ( -1 .25 2 )", "effects.colour", (0, 0.25, 1))
            for w in ("const", "constant")
        ),
        (
            "rgbGen wave sin 1 2 3 4",
            "effects.colour",
            Wave("sin", base=1, amplitude=2, phase=3, frequency=4),
        ),
        ("alphaGen wave square 1 2 3 4", "effects.alpha", Wave("square", 1, 2, 3, 4)),
        ("alphaGen const .25", "effects.alpha", 0.25),
        ("alphaGen constant -2", "effects.alpha", 0),
        ("alphaGen const 2", "effects.alpha", 1),
        ("alphaGen lightingSpecular", "effects.alpha", 0),
        ("alphaGen vertex", "effects.alpha", Varying.VERTEX),
        ("alphaGen oneMinusVertex", "effects.alpha", Varying.ONE_MINUS_VERTEX),
        ("texGen environment", "effects.tc_gen", Varying.REFLECTION),
        ("tcGen vector ( 1 2 3 ) ( 4 5 6 )", "effects.tc_gen", ((1, 2, 3), (4, 5, 6))),
        ("tcGen vector ( 1 2 3 ) ( 4 5 6 )", "effects.needs_position", True),
        ("tcMod turb 1 2 3 4", "effects.needs_position", True),
        ("tcMod scroll 1 2", "effects.needs_position", False),
        *(
            (f"tcMod {w} 1 2 3 4 5 6", "effects.tc_mods", (TcMod(w, (1, 2, 3, 4, 5, 6)[:n]),))
            for w, n in (("scroll", 2), ("scale", 2), ("rotate", 1), ("transform", 6), ("turb", 4))
        ),
        (
            "tcMod stretch sin 1 2 3 4",
            "effects.tc_mods",
            (TcMod("stretch", (), Wave("sin", 1, 2, 3, 4)),),
        ),
        ("clampMap a", "effects.clamps", True),
        ("clampMap a", "image", "a"),
        ("clampAnimMap 2 a", "effects.clamps", True),
        ("animMap 5 a.tga b/c rgbGen const .5", "frames", ("a.tga", "b/c")),
        ("animMap 5 a.tga", "effects.rate", 5),
        ("oneShotAnimMap 5 a b", "image", "a"),
        ("map $lightmap", "is_lightmap", True),
        *((f"map {c}white", "image", "") for c in "$*_-"),
        ("map a rgbGen vertex blendFunc add", "effects.are_plain", True),
        ("clampMap a", "effects.are_plain", False),
    ],
)
def test_a_stage_keyword_sets_its_property(text, field, value):
    assert attrgetter(field)(shader(f"{{ {text} }}").stages[0]) == value


@pytest.mark.parametrize(
    ("text", "factors", "mode"),
    [
        ("add", "one one", ADD),
        ("gl_add", "one one", ADD),
        ("filter", "dst_color zero", MULTIPLY),
        ("modulate", "dst_color zero", MULTIPLY),
        ("blend", "src_alpha one_minus_src_alpha", ALPHA),
        ("none", "zero one", MULTIPLY),
        ("odd", "one zero", OPAQUE),
        ("GL_DST_ALPHA GL_ONE_MINUS_DST_ALPHA", "one zero", OPAQUE),
        ("GL_SRC_ALPHA GL_ODD", "src_alpha one", ADD),
        ("GL_ONE GL_SRC_ALPHA", "one src_alpha", ALPHA),
        ("GL_ONE_MINUS_DST_COLOR GL_ZERO", "one_minus_dst_color zero", ADD),
    ],
)
def test_a_blend_function_has_its_factors_and_mode(text, factors, mode):
    found = shader(f"{{ map a blendFunc {text} }}")
    assert found.base.effects.factors == tuple(f"gl_{each}" for each in factors.split())
    assert (found.blend, found.translucent) == (mode, mode is not OPAQUE)


@pytest.mark.parametrize(
    ("text", "others", "image", "light"),
    [
        ("q3map_baseShader b", {"b": "q3map_baseShader c", "c": "q3map_surfaceLight 7"}, "a", 7),
        ("q3map_baseShader b q3map_surfaceLight 3", {"b": "q3map_surfaceLight 7"}, "a", 3),
        ("q3map_surfaceLight 3", {"own:q3map": "q3map_surfaceLight 7 { map b }"}, "a", 7),
        (
            "q3map_remapShader b q3map_surfaceLight 3",
            {"b": "q3map_surfaceLight 7 { map b }"},
            "b",
            3,
        ),
        (
            "q3map_deprecateShader b q3map_surfaceLight 3",
            {"b": "q3map_surfaceLight 7 { map b }"},
            "b",
            7,
        ),
    ],
)
def test_a_shader_takes_the_right_half_of_another(text, others, image, light):
    found = shader(text + " { map a }", others)
    assert (found.base.image, found.light) == (image, light)


@pytest.mark.parametrize(
    ("text", "field", "value"),
    [
        ("DECAL_MACRO", "polygon_offset", True),
        ("polygonOffset 1", "polygon_offset", True),
        ("twoSided", "polygon_offset", False),
        ("twoSided", "two_sided", True),
        ("DECAL_MACRO", "two_sided", False),
        ("qer_editorimage a", "fallback_images", ("a",)),
        ("{ map a } { blend diffusemap map b }", "base.image", "b"),
        ("specularmap a", "base", None),
        ("{ if parm7 map a } { map b }", "base.image", "b"),
        ("translucent diffusemap a", "blend", ADD),
        ("diffusemap a { blend add map b }", "blend", OPAQUE),
        ("{ blend filter map a } { blend add map b }", "blend", MULTIPLY),
        ("{ blend blend map a alphaTest .3 }", "blend", OPAQUE),
        ("translucent { blend diffusemap map a alphaTest .3 }", "blend", OPAQUE),
        ("{ map a alphaTest .3 }", "alpha_test", AlphaTest(0.3)),
        ("{ map a alphaTest parm7 }", "alpha_test", AlphaTest(0.5)),
        ("diffusemap a", "base.effects.is_lit", True),
        ("{ map a }", "base.effects.is_lit", False),
        ("{ map a clamp }", "base.effects.clamps", True),
        ("{ map a rgb .5 green .25 }", "base.effects.colour", (0.5, 0.25, 0.5)),
        ("{ map a rgba .5 red 2 blue -1 }", "base.effects.colour", (1, 0.5, 0)),
        ("{ map a color .1, .2, .3, 1 }", "base.effects.colour", (0.1, 0.2, 0.3)),
        *((f"{{ map a rgb .5 {c} time }}", "base.effects.colour", (1, 1, 1)) for c in "*/+"),
        (
            "{ map a scale 2, 3 scroll time * .1, -2 * time }",
            "base.effects.tc_mods",
            (TcMod("scale", (2, 3)), TcMod("scroll", (0.1, -2))),
        ),
        (
            "{ map a translate 3 * time, time*-4 }",
            "base.effects.tc_mods",
            (TcMod("scroll", (3, -4)),),
        ),
        ("{ map a translate 5, time * 2 }", "base.effects.tc_mods", (TcMod("scroll", (0, 2)),)),
        ("{ map a translate 5, 2 }", "base.effects.tc_mods", ()),
    ],
)
def test_a_material_keyword_sets_its_property(text, field, value):
    assert attrgetter(field)(material(text)) == value


@pytest.mark.parametrize(
    ("text", "parms"),
    [
        ("", "nodraw trans"),
        ("qer_editorimage a", ""),
        ("diffusemap a", ""),
        ("forceOpaque", "nodraw"),
        ("translucent { map a }", "trans"),
        ("{ map a alphaTest .5 }", "trans"),
        ("{ blend add map a }", "trans"),
        *(
            (f"qer_editorimage a {w}", "nodraw trans")
            for w in (
                "nonsolid",
                "noshadows",
                "noimpact",
                "nodrop",
                "forceshadows",
                "playerclip",
                "aassolid",
                "areaportal",
                "collision",
                "trigger",
                "ladder",
            )
        ),
    ],
)
def test_a_material_may_be_invisible_or_seen_through(text, parms):
    assert material(text).surface_parms & {"nodraw", "trans"} == set(parms.split())


@pytest.mark.parametrize(
    ("text", "image"),
    [("a", "a"), ("addnormals(a, heightmap(b, 2))", "a"), ("heightmap(b, 2)", "")],
)
def test_a_height_map_is_no_normal_map(text, image):
    assert material(f"bumpmap {text}").stages[0].image == image


@pytest.mark.parametrize("kind", ["table", "particle", "skin", "sound", "entityDef", "guide"])
def test_comments_and_other_declarations_are_no_shaders(kind):
    data = f"{kind} x {{ }} /* y {{ }} */ // {{\nA\\B {{c}}".encode()
    assert definitions(data, pytest.fail) == [("a/b", "c")]

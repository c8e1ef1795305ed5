import pytest

from brushwork.core.formats.shaders.records import AlphaTest, BlendMode, Sun
from support.archives import search, tga, write
from support.games import QUAKE3
from support.maps import box, entity, level_of, world
from support.measures import faces_of

SIZES = {"editor": (4, 4), "wall": (8, 8), "base": (16, 16), "glow": (2, 2), "bumps": (1, 1)}


@pytest.fixture
def load(tmp_path):
    images = {f"textures/x/{name}.tga": tga(size) for name, size in SIZES.items()}

    def run(file, text, name="x/wall"):
        write(tmp_path, {**images, file: text})
        (texture,), problems = search(tmp_path / "level.map", name, game=QUAKE3)
        assert problems == []
        return texture

    return run


@pytest.fixture
def shader(load):
    return lambda body: load("scripts/x.shader", f"textures/x/wall\n{{\n{body}\n}}")


@pytest.fixture
def material(load):
    return lambda body: load("materials/x.mtr", f"textures/x/wall {{{body}}}", "textures/x/wall")


def test_shader_shows_its_stage_but_is_sized_by_its_editor_image(shader):
    texture = shader(
        """QER_EditorImage textures/x/editor.jpg
        { map $lightmap }
        { map Textures\\X\\Base.tga
          blendFunc GL_DST_COLOR GL_ZERO }
        { animMap 5 textures/x/glow textures/x/bumps
          blendfunc add }"""
    )
    assert (texture.size, texture.image.name, texture.emission.name) == (
        (4, 4),
        "base.tga",
        "glow.tga",
    )
    assert not texture.shader.translucent


@pytest.mark.parametrize(
    ("body", "size"),
    [
        ("q3map_textureSize 32 64\nqer_editorimage textures/x/editor", (32, 64)),
        ("q3map_textureSize 0 nan\nqer_editorimage textures/x/gone\n{ map x/base }", (8, 8)),
    ],
)
def test_shader_size_follows_q3map2(shader, body, size):
    assert shader(body).size == size


@pytest.mark.parametrize(
    ("stages", "blend", "test"),
    [
        ("{ map x/base\nalphaFunc GE128 }", BlendMode.OPAQUE, AlphaTest(0.5)),
        ("{ map x/base\nalphaFunc LT128 }", BlendMode.OPAQUE, AlphaTest(0.5, keeps_below=True)),
        (
            "{ map x/base\nblendFunc blend } { map $lightmap\nblendFunc filter }",
            BlendMode.ALPHA,
            None,
        ),
        ("{ map x/base\nblendFunc GL_ONE GL_ONE }", BlendMode.ADD, None),
        (
            "{ map x/glow\ntcGen environment } { map x/base\nblendFunc blend }",
            BlendMode.OPAQUE,
            None,
        ),
        ("implicitMask x/base", BlendMode.OPAQUE, AlphaTest(0.5)),
    ],
)
def test_stages_decide_what_shows_through(shader, stages, blend, test):
    texture = shader(stages)
    assert (texture.image.name, texture.shader.blend, texture.shader.alpha_test) == (
        "base.tga",
        blend,
        test,
    )


def test_shader_gives_its_properties(shader):
    texture = shader(
        """surfaceParm Sky // surfaceparm water }
        /* surfaceparm lava { */ surfaceparm noimpact
        cull disable
        q3map_surfacelight 80
        q3map_sunExt 1 .5 0 140 30 60 2 16"""
    )
    assert texture.shader.surface_parms == {"sky", "noimpact"}
    assert (texture.shader.two_sided, texture.light) == (True, 80)
    assert texture.shader.suns == (Sun((1, 0.5, 0), 140, 30, 60, 2),)


@pytest.mark.parametrize(("start", "line_end"), [("", "\r\n"), ("", "\r"), ("\ufeff", "\n")])
def test_a_script_is_the_same_however_it_is_saved(load, start, line_end):
    text = start + line_end.join(["textures/x/clip", "{ // A tool", "surfaceparm nodraw", "}\0"])
    assert load("Scripts/X.SHADER", text, "x/clip").shader.surface_parms == {"nodraw"}


def test_material_gives_its_maps(material):
    texture = material(
        """qer_editorimage textures/x/editor
        bumpmap addnormals(textures/x/bumps.tga, heightmap(textures/x/wall, 4))
        { blend diffusemap  map textures/x/base  alphaTest 0.25 }
        { if (parm11 > 0) blend add  map textures/x/editor }
        { blend gl_one, gl_one  map makeIntensity("textures/x/glow") }"""
    )
    names = [image.name for image in (texture.image, texture.normals, texture.emission)]
    assert names == ["base.tga", "bumps.tga", "glow.tga"]
    assert texture.shader.alpha_test == AlphaTest(0.25)


def test_height_map_is_not_taken_for_a_normal_map(material):
    assert material("diffusemap x/base bumpmap heightmap(x/bumps, 2)").normals is None


@pytest.mark.parametrize(
    ("body", "parms"),
    [
        ("diffusemap x/base", set()),
        ("translucent diffusemap x/base", {"trans"}),
        ("{ blend filter map x/base }", {"trans"}),
        ("qer_editorimage x/editor", set()),
        ("qer_editorimage x/editor nonsolid", {"nodraw", "trans"}),
        ("forceOpaque", {"nodraw"}),
    ],
)
def test_material_says_whether_it_is_drawn_and_opaque(material, body, parms):
    assert material(body).shader.surface_parms & {"nodraw", "trans"} == parms


def test_other_declarations_are_passed_over(load):
    text = "table textures/x/wall { { 0, 1 } } material textures/x/wall { diffusemap x/base }"
    assert load("materials/x.mtr", text, "textures/x/wall").image.name == "base.tga"


def test_a_texture_keeps_every_stage_of_its_shader(shader):
    texture = shader("{ map $lightmap } { map x/base\ntcMod scroll 1 0\nblendFunc filter }")
    lightmap, wall = texture.shader.stages
    assert (lightmap.image, wall.image, wall.blend) == ("", "x/base", BlendMode.MULTIPLY)
    assert (texture.shader.base, wall.words.after("tcmod")[:3]) == (wall, ["scroll", "1", "0"])


def test_the_listed_script_wins_and_an_unlisted_one_still_counts(tmp_path, load):
    write(tmp_path, {"scripts/shaderlist.txt": "// mine\r\nZ\r\nm.shader\r\n"})
    for script, image in (("a", "glow"), ("m", "editor"), ("z", "base")):
        text = (
            f"textures/x/wall {{ {{ map x/{image} }} }} textures/x/{script} {{ {{ map x/glow }} }}"
        )
        texture = load(f"scripts/{script}.shader", text)
    assert texture.image.name == "base.tga"
    assert load("scripts/b.shader", "", "x/a").image.name == "glow.tga"


def test_a_shader_inherits_what_the_compiler_reads_and_no_stage(load):
    base = "textures/x/old { q3map_surfacelight 9 q3map_shadeAngle 30 surfaceparm trans { map a } }"
    own = "textures/x/wall { q3map_baseShader textures/x/old q3map_shadeAngle 60 q3map_origin"
    texture = load("shaders/x.shader", base + own + " { map x/base } }")
    assert (texture.light, texture.shader.shade_angle, texture.image.name) == (9, 60, "base.tga")
    assert texture.shader.surface_parms == {"trans", "origin"}


@pytest.mark.parametrize("slip", ["{ map x/glow", "{ map x/glow } {", "{" * 20])
def test_a_broken_shader_costs_only_itself(tmp_path, slip):
    good = "textures/x/{}\n{{\n{{ map x/base }}\n}}\n"
    text = good.format("a") + f"textures/x/bad\n{{\n{slip}\n}}\n" + good.format("b")
    write(tmp_path, {"textures/x/base.tga": tga(), "scripts/x.shader": text})
    textures, (problem,) = search(tmp_path / "level.map", "x/a", "x/b", game=QUAKE3)
    assert all(texture.image for texture in textures)
    assert problem.endswith(("at line 6", "at line 7"))


def test_a_material_gives_its_specular_map_and_scrolls(material):
    texture = material(
        """diffusemap x/base  specularmap x/editor
        { blend add  map x/glow  rgb 0.5  translate time * -0.1 , 0 }"""
    )
    glow = texture.stages[1].effects
    assert texture.maps.specular.name == "editor.tga"
    assert (glow.colour, glow.tc_mods[0].numbers) == ((0.5,) * 3, (-0.1, 0))


def test_a_long_animation_keeps_its_length_with_fewer_frames(shader):
    (layer,) = shader("{ animMap 30 " + "x/base " * 60 + "}").stages
    assert (len(layer.frames), layer.effects.rate) == (15, 7.5)


def test_a_material_may_give_each_colour_channel_by_name(material):
    texture = material(
        "diffusemap x/base { blend add  map x/glow  blue 0.25  red 0.75  green 0.5 }"
    )
    assert texture.stages[1].effects.colour == (0.75, 0.5, 0.25)


def test_the_top_of_an_index_map_is_the_north_of_its_terrain(tmp_path):
    north_is_red = [[(255, 0, 0, 255)], [(0, 0, 0, 255)]]
    script = "textures/x/terrain { q3map_terrain } textures/x/t_0 { } textures/x/t_1 { }"
    write(tmp_path, {"scripts/x.shader": script, "layers.tga": tga((1, 2), north_is_red)})
    south = box((0, 0, 0), (64, 64, 8), "x/terrain")
    north = box((0, 128, 32), (64, 192, 40), "x/terrain")
    terrain = entity("func_group", south, north, _indexmap="layers.tga", _layers=2, _shader="x/t")
    faces = faces_of(level_of(tmp_path, world(), terrain, game="QUAKE3"))
    assert {(face.texture, face.points[0, 1] > 100) for face in faces} == {
        ("x/t_0", False),
        ("x/t_1", True),
    }

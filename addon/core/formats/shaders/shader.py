"""Parses Quake 3's .shader scripts, as the game and q3map2 read them."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise, takewhile

import numpy as np

from ...arrays import Colour
from ..images.image import MAX_IMAGE_SIDE
from .light_stages import split_light_stages
from .records import (
    AlphaMod,
    AlphaTest,
    BlendMode,
    Deform,
    DeformKind,
    Effects,
    Factor,
    Floodlight,
    Fog,
    Shader,
    Stage,
    Sun,
    TcMod,
    Varying,
    Vector,
    Wave,
)
from .syntax import Block, Lookup, blocks_of
from .values import (
    ANIMATED_MAPS,
    blend_factors,
    blend_mode,
    first_word,
    image_path,
    leading_numbers,
    stage_image,
    two_vectors,
)

_ALPHA_FUNCTIONS = {
    "gt0": AlphaTest(1 / 255),
    "ge128": AlphaTest(),
    "lt128": AlphaTest(keeps_below=True),
}
_LIT_COLOURS = ("vertex", "exactvertex", "lightingdiffuse")
_HALVED_COLOURS = ("identitylighting", "vertex")
_WHOLE_COLOURS = ("identity", "const", "exactvertex", "lightingdiffuse", "entity", "oneminusentity")
# The number of arguments that each kind of `tcMod` takes.
_TC_MODS = {"scroll": 2, "scale": 2, "rotate": 1, "transform": 6, "turb": 4}
# The most `tcMod`s read per stage. The game itself allows only four.
_MAX_TC_MODS = 8
# How many numbers each kind of `deformVertexes` takes, not counting those of a wave.
_DEFORMS = {"wave": 1, "move": 3, "bulge": 3, "normal": 2, "autosprite": 0, "autosprite2": 0}
_MAX_DEFORMS = 3  # The game's limit.

_IMPLICIT = ("implicitmap", "implicitmask", "implicitblend")
_SUNS = ("q3map_sun", "q3map_sunext", "sun")
# The number of arguments that each kind of `q3map_alphaMod` takes.
_ALPHA_MODS = {"set": 1, "const": 1, "scale": 1, "dotproduct": 3, "dotproduct2": 3}
_ALPHA_MODS |= {"dotproductscale": 5, "dotproduct2scale": 5}
_DIRECTIVE_PARMS = frozenset(
    {"origin", "areaportal", "clusterportal", "hint", "skip", "detail", "nodraw", "nonsolid"}
    | {"trans", "alphashadow", "lightfilter", "nolightmap", "lightgrid", "nomarks", "sky", "fog"}
    | {"water", "slime", "lava", "playerclip", "monsterclip", "botclip", "trigger", "nodrop"}
)
_MAX_BASES = 8
_MIN_TILE_SIZE = 1e-6
_CLOUD_HEIGHT = 512.0
_TWO_EXTENSIONS = re.compile(r"(\.[^./]*){1,2}$")
_TERRAIN_SHADE_ANGLE = 179.0


def _read_stage(block: Block) -> Stage:
    animation, tc_gen = block.after(*ANIMATED_MAPS), block.after("tcgen", "texgen")
    is_reflection = first_word(tc_gen) == "environment"
    effects = Effects(
        blend_factors(block),
        colour=_colour(block.after("rgbgen")),
        alpha=_alpha(block.after("alphagen")),
        tc_gen=Varying.REFLECTION if is_reflection else two_vectors(tc_gen[1:]),
        tc_mods=tuple(filter(None, map(_tc_mod, block.each_after("tcmod"))))[:_MAX_TC_MODS],
        clamps="clampmap" in block or "clampanimmap" in block,
        rate=max([0.0, *leading_numbers(animation, 1)]),
        is_lit=first_word(block.after("rgbgen")) in _LIT_COLOURS,
    )
    return Stage(
        block,
        stage_image(block),
        blend_mode(effects.factors),
        _ALPHA_FUNCTIONS.get(first_word(block.after("alphafunc"))),
        effects=effects,
        frames=tuple(takewhile(lambda word: "/" in word or "." in word, animation[1:])),
        is_halved=_is_halved(block.after("rgbgen"), effects.factors[0]),
    )


def _is_halved(rgb_gen: list[str], source: Factor) -> bool:
    kind = first_word(rgb_gen)
    if kind == "wave":
        return first_word(rgb_gen[1:]) != "noise"
    if kind in _HALVED_COLOURS or kind in _WHOLE_COLOURS:
        return kind in _HALVED_COLOURS
    # The default is `identityLighting` for a stage that adds colour, and else `identity`.
    return source in (Factor.ONE, Factor.SRC_ALPHA)


def _wave(words: list[str]) -> Wave | None:
    numbers = leading_numbers(words[1:], 4)
    return Wave(words[0], *numbers) if numbers else None


def _colour(words: list[str]) -> Colour | Wave:
    if first_word(words) in ("const", "constant") and (rgb := leading_numbers(words[1:], 3)):
        red, green, blue = (min(max(value, 0.0), 1.0) for value in rgb)
        return red, green, blue
    return (first_word(words) == "wave" and _wave(words[1:])) or (1.0, 1.0, 1.0)


def _alpha(words: list[str]) -> float | Wave | Varying:
    kind = first_word(words)
    if kind in ("const", "constant") and (alpha := leading_numbers(words[1:], 1)):
        return min(max(alpha[0], 0.0), 1.0)
    if kind in (Varying.VERTEX, Varying.ONE_MINUS_VERTEX):
        return Varying(kind)
    if kind == "lightingspecular":
        return 0.0  # In the game, this alpha is 0 everywhere but in a small highlight.
    return (kind == "wave" and _wave(words[1:])) or 1.0


def _tc_mod(words: list[str]) -> TcMod | None:
    kind = first_word(words)
    if kind == "stretch" and (wave := _wave(words[1:])):
        return TcMod(kind, wave=wave)
    numbers = leading_numbers(words[1:], _TC_MODS.get(kind, 0))
    return TcMod(kind, tuple(numbers)) if numbers else None


def _deform(words: list[str]) -> Deform | None:
    if (count := _DEFORMS.get(first_word(words))) is None:
        return None
    kind, numbers = DeformKind(words[0]), leading_numbers(words[1:], count)
    has_wave = kind in (DeformKind.WAVE, DeformKind.MOVE)
    wave = _wave(words[1 + count :]) if has_wave else None
    is_whole = len(numbers) == count and bool(wave) == has_wave
    return Deform(kind, tuple(numbers), wave) if is_whole else None


def read_shader(path: str, text: str, lookup: Lookup) -> Shader:
    top_level = blocks_of(text)[0]
    if other := lookup(name := first_word(top_level.after("q3map_deprecateshader"))):
        path, text, top_level = name, other, blocks_of(other)[0]
    # If a shader named NAME:q3map exists, q3map2 reads it in place of NAME. The game does not.
    compiled = _with_bases(blocks_of(lookup(f"{path}:q3map") or text)[0], lookup)
    shader = _as_drawn(path, text)
    editor, light_image = (
        image_path(compiled.after(key)) for key in ("qer_editorimage", "q3map_lightimage")
    )
    images, implicit = [e.image for e in shader.stages], image_path(top_level.after(*_IMPLICIT))
    sized_by = (editor, path, implicit, light_image, *images)
    if not (editor or implicit or light_image):
        light_image = next(filter(None, images), "")
    # Once q3map2 has loaded the shader's image "lamp", it takes "lamp.blend.tga" for that too.
    stem, own = (_TWO_EXTENSIONS.sub("", each).lower() for each in (light_image, editor or path))
    lit_by = sized_by if stem in (own, "") else (light_image, *sized_by)
    if name := image_path(compiled.after("q3map_remapshader")):
        shader = _as_drawn(name, lookup(name))
    return _as_compiled(replace(shader, sized_by=sized_by, lit_by=lit_by), compiled)


def _with_bases(top_level: Block, lookup: Lookup) -> Block:
    """Append the tokens of each `q3map_baseShader` to a shader's. Earlier tokens win."""
    blocks = [top_level]
    while len(blocks) <= _MAX_BASES and (base := first_word(blocks[-1].after("q3map_baseshader"))):
        if (block := blocks_of(lookup(base))[0]) in blocks:
            break
        blocks.append(block)
    return Block([word for block in blocks for word in block.words])


def _as_drawn(path: str, text: str) -> Shader:
    """Parse the parts of a shader that the game reads."""
    top_level, blocks = blocks_of(text)
    stages, light_page, style_stages = split_light_stages(map(_read_stage, blocks))
    # An environment-mapped stage is only a shine effect, so it is the last choice for the surface's
    # main image.
    drawn = sorted((stage for stage in stages if stage.image), key=lambda s: s.is_reflection)
    base = min(drawn, key=lambda stage: stage.blend is BlendMode.ADD, default=None)
    # One opaque stage makes the whole surface opaque, even if that stage is the light map.
    is_opaque = any(stage.blend is BlendMode.OPAQUE for stage in stages)
    blend = BlendMode.OPAQUE if is_opaque or base is None else base.blend
    alpha_test = stages[0].alpha_test if stages else None
    implicit, editor = (
        image_path(top_level.after(*_IMPLICIT)),
        image_path(top_level.after("qer_editorimage")),
    )
    sky, fog = top_level.after("skyparms"), leading_numbers(top_level.after("fogparms"), 4)
    height = max([0.0, *leading_numbers(sky[1:], 1)]) or _CLOUD_HEIGHT
    deforms = filter(None, map(_deform, top_level.each_after("deformvertexes")))
    return Shader(
        stages=stages,
        base=base,
        fallback_images=(implicit, editor, path, *(stage.image for stage in drawn)),
        blend=BlendMode.ALPHA if "implicitblend" in top_level else blend,
        alpha_test=AlphaTest() if "implicitmask" in top_level else alpha_test,
        two_sided=first_word(top_level.after("cull")) in ("none", "twosided", "disable"),
        sky_box=image_path(sky),
        cloud_height=height if sky else 0.0,
        fog=Fog((fog[0], fog[1], fog[2]), max(fog[3], 1.0)) if fog else None,
        polygon_offset="polygonoffset" in top_level,
        light_page=light_page,
        style_stages=style_stages,
        deforms=tuple(deforms)[:_MAX_DEFORMS],
    )


def _as_compiled(shader: Shader, words: Block) -> Shader:
    """Add the parts of a shader that the compiler reads."""
    parms = {word for key, word in pairwise(words.words) if key == "surfaceparm"}
    # q3map2 also accepts a surfaceparm as a directive: `q3map_origin` means `surfaceparm origin`.
    parms |= {word[6:] for word in words.words if word.startswith("q3map_")} & _DIRECTIVE_PARMS
    suns = tuple(filter(None, map(_sun, words.each_after(*_SUNS))))
    colour = leading_numbers(words.after("q3map_lightrgb"), 3)
    size = [int(side) for side in leading_numbers(words.after("q3map_texturesize"), 2)]
    is_terrain = "q3map_terrain" in words
    angle = leading_numbers(words.after("q3map_shadeangle"), 1)
    alpha_mods = list(words.each_after("q3map_alphamod", "q3map_alphagen"))
    pieces = [n for n in leading_numbers(words.after("q3map_lightsubdivide"), 1) if n > 0]
    return replace(
        shader,
        surface_parms=frozenset(parms | {"sky"} if suns or shader.cloud_height else parms),
        shade_angle=min(angle[0], 180) if angle else _TERRAIN_SHADE_ANGLE * is_terrain,
        light=max([0.0, *leading_numbers(words.after("q3map_surfacelight"), 1)]),
        light_colour=(colour[0], colour[1], colour[2]) if colour else None,
        light_subdivision=max(pieces[0], 1.0) if pieces else shader.light_subdivision,
        backsplash=tuple(leading_numbers(words.after("q3map_backsplash"), 2)),
        sky_light=max([0.0, *leading_numbers(words.after("q3map_skylight"), 1)]),
        floodlight=_floodlight(leading_numbers(words.after("q3map_floodlight"), 5)),
        suns=suns,
        tess_size=max([0.0, *leading_numbers(words.after("tesssize", "q3map_tesssize"), 1)]),
        size=(size[0], size[1]) if size and 0 < min(size) <= max(size) <= MAX_IMAGE_SIDE else None,
        tc_gen=_tc_gen(words.after("q3map_tcgen")),
        tc_matrix=_tc_matrix(words.each_after("q3map_tcmod")),
        alpha_mods=tuple(filter(None, map(_alpha_mod, alpha_mods))),
        clips_model="q3map_clipmodel" in words,
        is_indexed="q3map_indexed" in words or is_terrain,
        is_terrain=is_terrain,
        is_alpha_volume="volume" in map(first_word, alpha_mods),
    )


def _sun(words: list[str]) -> Sun | None:
    numbers = leading_numbers(words, 8)[:7] or leading_numbers(words, 6)
    return Sun((numbers[0], numbers[1], numbers[2]), *numbers[3:]) if numbers else None


def _floodlight(numbers: list[float]) -> Floodlight | None:
    """Make a floodlight from red, green, blue, distance and strength. The colour is normalized."""
    if not numbers or max(numbers[:3]) <= 0 or numbers[4] <= 0:
        return None
    red, green, blue = (max(each, 0) * numbers[4] / max(numbers[:3]) for each in numbers[:3])
    return Floodlight((red, green, blue), max(numbers[3], 1))


def _tc_gen(words: list[str]) -> tuple[Vector, Vector] | None:
    axes = two_vectors(words[1:])
    if axes and words[0] == "ivector":
        s, t = ([1 / n if abs(n) > _MIN_TILE_SIZE else 0.0 for n in axis] for axis in axes)
        return (s[0], s[1], s[2]), (t[0], t[1], t[2])
    return axes


def _tc_matrix(mods: Iterator[list[str]]) -> tuple[Vector, Vector] | None:
    """Combine `q3map_tcMod`s into a matrix. As in q3map2, `scale` affects only its diagonal."""
    matrix = np.eye(3)
    for words in mods:
        kind, pair = first_word(words), leading_numbers(words[1:], 2)
        if kind in ("translate", "shift", "offset") and pair:
            matrix[:2, 2] += pair
        elif kind == "scale" and pair:
            matrix[[0, 1], [0, 1]] = np.clip(matrix[[0, 1], [0, 1]] * pair, -1e9, 1e9)
        elif kind == "rotate" and (angle := leading_numbers(words[1:], 1)):
            cos, sin = math.cos(math.radians(angle[0])), math.sin(math.radians(angle[0]))
            matrix = matrix @ [[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]
    s, t, _ = matrix.tolist()
    return None if (matrix == np.eye(3)).all() else ((s[0], s[1], s[2]), (t[0], t[1], t[2]))


def _alpha_mod(words: list[str]) -> AlphaMod | None:
    kind = first_word(words)
    numbers = leading_numbers(words[1:], _ALPHA_MODS.get(kind, 0))
    return AlphaMod("set" if kind == "const" else kind, tuple(numbers)) if numbers else None

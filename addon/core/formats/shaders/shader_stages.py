"""The stages of Quake 3's shaders."""

from itertools import takewhile

from ...arrays import Colour
from .effects import Effects, TcMod, Varying, Wave
from .records import AlphaTest, Stage
from .syntax import Block
from .values import (
    ANIMATED_MAPS,
    blend_factors,
    blend_mode,
    first_word,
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
# How many numbers each takes.
_TC_MODS = {"scroll": 2, "scale": 2, "rotate": 1, "transform": 6, "turb": 4}
# The game allows four.
_MAX_TC_MODS = 8


def read_stage(block: Block) -> Stage:
    animation, tc_gen = block.after(*ANIMATED_MAPS), block.after("tcgen", "texgen")
    effects = Effects(
        blend_factors(block),
        colour=_colour(block.after("rgbgen")),
        alpha=_alpha(block.after("alphagen")),
        tc_gen=Varying.REFLECTION
        if first_word(tc_gen) == "environment"
        else two_vectors(tc_gen[1:]),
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
    )


def _wave(words: list[str]) -> Wave | None:
    numbers = leading_numbers(words[1:], 4)
    return Wave(words[0], *numbers) if numbers else None


def _colour(words: list[str]) -> Colour | Wave:
    if first_word(words) in ("const", "constant") and (rgb := leading_numbers(words[1:], 3)):
        red, green, blue = (min(max(value, 0.0), 1.0) for value in rgb)
        return red, green, blue
    return (first_word(words) == "wave" and _wave(words[1:])) or Effects().colour


def _alpha(words: list[str]) -> float | Wave | Varying:
    kind = first_word(words)
    if kind in ("const", "constant") and (alpha := leading_numbers(words[1:], 1)):
        return min(max(alpha[0], 0.0), 1.0)
    if kind in (Varying.VERTEX, Varying.ONE_MINUS_VERTEX):
        return Varying(kind)
    if kind == "lightingspecular":
        return 0.0  # But for a small highlight from a light that the game makes up.
    return (kind == "wave" and _wave(words[1:])) or 1.0


def _tc_mod(words: list[str]) -> TcMod | None:
    kind = first_word(words)
    if kind == "stretch" and (wave := _wave(words[1:])):
        return TcMod(kind, wave=wave)
    numbers = leading_numbers(words[1:], _TC_MODS.get(kind, 0))
    return TcMod(kind, tuple(numbers)) if numbers else None

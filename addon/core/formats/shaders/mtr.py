"""Parses the materials in Doom 3's .mtr scripts."""

import re
from collections.abc import Iterator

from ...arrays import Colour
from .records import AlphaTest, BlendMode, Effects, Shader, Stage, StageRole, TcMod
from .syntax import Block, Lookup, blocks_of
from .values import blend_factors, blend_mode, first_word, image_path, leading_numbers, stage_image

_ROLES = {
    "diffusemap": StageRole.DIFFUSE,
    "bumpmap": StageRole.NORMALS,
    "specularmap": StageRole.SPECULAR,
}
# Keywords that identify a tool material, such as a clip or a trigger. Doom 3 draws nothing for a
# material with no stages, which is what a tool material wants. Any other material with no stages is
# assumed to be unfinished, and is shown with its `qer_editorimage` if it has one.
_TOOL_WORD = re.compile(
    r"nonsolid|no(shadows|impact|drop)|force\w+|\w*clip|aas\w+|areaportal|collision|trigger|ladder"
)
# One argument of `scroll` or `translate`: `time * 0.1`, `0.1 * time` or a constant.
_SPEED = r"(?:time ?\* ?(-?[\d.]+)|(-?[\d.]+) ?\* ?time|-?[\d.]+)"
_SCROLL = re.compile(f"{_SPEED} {_SPEED}")


def read_material(_path: str, text: str, _lookup: Lookup) -> Shader:
    top_level, blocks = blocks_of(text)
    shorthands = [
        Block(["blend", kind, "map", *top_level.after(kind)])
        for kind in _ROLES
        if kind in top_level
    ]
    stages = tuple(map(_stage, shorthands + blocks))
    diffuse = [stage for stage in stages if stage.role is StageRole.DIFFUSE]
    drawn = [s for s in stages if s.role is StageRole.COLOUR and not s.is_conditional]
    alpha_test = next(filter(None, (stage.alpha_test for stage in stages[len(shorthands) :])), None)
    blend = BlendMode.OPAQUE
    if not alpha_test and not diffuse and drawn:
        blend = drawn[0].blend
    elif not alpha_test and diffuse and "translucent" in top_level:
        # Doom 3 draws the lit stages of a translucent material with additive blending.
        blend = BlendMode.ADD

    parms = set(top_level.words)
    is_unfinished = "qer_editorimage" in top_level and not any(map(_TOOL_WORD.fullmatch, parms))
    if not (stages or is_unfinished):
        parms.add("nodraw")
    see_through = parms & {"nodraw", "translucent"} or alpha_test or blend is not BlendMode.OPAQUE
    if see_through and "forceopaque" not in top_level:
        parms.add("trans")
    return Shader(
        stages=stages,
        base=next(iter(diffuse + drawn), None),
        fallback_images=(image_path(top_level.after("qer_editorimage")),),
        surface_parms=frozenset(parms),
        blend=blend,
        alpha_test=alpha_test,
        two_sided="twosided" in top_level,
        polygon_offset="polygonoffset" in top_level or "decal_macro" in top_level,
    )


def _stage(block: Block) -> Stage:
    role = _ROLES.get(first_word(block.after("blend")), StageRole.COLOUR)
    image = _normal_map(block.after("map")) if role is StageRole.NORMALS else stage_image(block)
    threshold = leading_numbers(block.after("alphatest"), 1) or [AlphaTest().threshold]
    alpha_test = AlphaTest(threshold[0]) if "alphatest" in block else None
    effects = Effects(
        blend_factors(block),
        colour=_colour(block),
        tc_mods=tuple(_tc_mods(block)),
        clamps="clamp" in block,
        is_lit=role is StageRole.DIFFUSE,
    )
    blend = blend_mode(effects.factors)
    return Stage(block, image, blend, alpha_test, role, "if" in block, effects=effects)


def _colour(block: Block) -> Colour:
    """Read a stage's colour. Only constants are understood, not expressions."""
    grey = _constants(block.after("rgb", "rgba"), 1) or [1.0]
    channels = _constants(block.after("color"), 3) or [
        (_constants(block.after(name), 1) or grey)[0] for name in ("red", "green", "blue")
    ]
    red, green, blue = (min(max(value, 0.0), 1.0) for value in channels)
    return red, green, blue


def _constants(words: list[str], count: int) -> list[float]:
    is_expression = first_word(words[count:]).startswith(("*", "/", "+"))
    return [] if is_expression else leading_numbers(words, count)


def _tc_mods(block: Block) -> Iterator[TcMod]:
    if scale := _constants(block.after("scale"), 2):
        yield TcMod("scale", tuple(scale))
    if found := _SCROLL.match(" ".join(block.after("translate", "scroll")[:8])):
        speeds = leading_numbers([found[1] or found[2] or "0", found[3] or found[4] or "0"], 2)
        if any(speeds):
            yield TcMod("scroll", tuple(speeds))


def _normal_map(expression: list[str]) -> str:
    """Return the first image path in a bumpmap's expression, or "" if it is a height map."""
    path = image_path(expression)
    return "" if path and "heightmap" in expression[: expression.index(path)] else path

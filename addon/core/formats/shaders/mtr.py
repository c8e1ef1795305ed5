"""Doom 3's .mtr scripts."""

import re

from .records import AlphaTest, BlendMode, Shader, Stage, StageRole
from .syntax import Block, blocks_of
from .values import blend_mode, first_word, image_path, leading_numbers, stage_image

_ROLES = {
    "diffusemap": StageRole.DIFFUSE,
    "bumpmap": StageRole.NORMALS,
    "specularmap": StageRole.SPECULAR,
}
# Doom 3 draws no material that lacks stages. With one of these words that is meant; without, it
# is a wall that has only its editor's image so far, and its author expects to see it.
_TOOL_WORD = re.compile(
    r"nonsolid|no(shadows|impact|drop)|force\w+|\w*clip|aas\w+|areaportal|collision|trigger|ladder"
)


def read_material(_path: str, text: str) -> Shader:
    own, blocks = blocks_of(text)
    short = [Block(["blend", kind, "map", *own.after(kind)]) for kind in _ROLES if kind in own]
    stages = tuple(map(_stage, short + blocks))
    diffuse = [stage for stage in stages if stage.role is StageRole.DIFFUSE]
    drawn = [s for s in stages if s.role is StageRole.COLOUR and not s.is_conditional]
    alpha_test = next(filter(None, (stage.alpha_test for stage in stages[len(short) :])), None)
    blend = BlendMode.OPAQUE
    if not alpha_test and not diffuse and drawn:
        blend = drawn[0].blend
    elif not alpha_test and diffuse and "translucent" in own:
        # The game adds a translucent material's lit stages to what is behind.
        blend = BlendMode.ADD

    parms = set(own.words)
    is_sketch = "qer_editorimage" in own and not any(map(_TOOL_WORD.fullmatch, parms))
    if not (stages or is_sketch):
        parms.add("nodraw")
    see_through = parms & {"nodraw", "translucent"} or alpha_test or blend is not BlendMode.OPAQUE
    if see_through and "forceopaque" not in own:
        parms.add("trans")
    return Shader(
        stages=stages,
        base=next(iter(diffuse + drawn), None),
        stand_ins=(image_path(own.after("qer_editorimage")),),
        surface_parms=frozenset(parms),
        blend=blend,
        alpha_test=alpha_test,
        two_sided="twosided" in own,
    )


def _stage(block: Block) -> Stage:
    role = _ROLES.get(first_word(block.after("blend")), StageRole.COLOUR)
    image = _normal_map(block.after("map")) if role is StageRole.NORMALS else stage_image(block)
    threshold = leading_numbers(block.after("alphatest"), 1) or [AlphaTest().threshold]
    alpha_test = AlphaTest(threshold[0]) if "alphatest" in block else None
    return Stage(block, image, blend_mode(block), alpha_test, role, is_conditional="if" in block)


def _normal_map(expression: list[str]) -> str:
    """The first path, unless it is that of a height map."""
    path = image_path(expression)
    return "" if path and "heightmap" in expression[: expression.index(path)] else path

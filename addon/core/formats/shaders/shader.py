"""Quake 3's .shader scripts."""

from itertools import pairwise

from ..images.image import MAX_IMAGE_SIDE
from .records import AlphaTest, BlendMode, Shader, Stage, Sun
from .syntax import Block, blocks_of
from .values import blend_mode, first_word, image_path, leading_numbers, stage_image

_ALPHA_FUNCTIONS = {
    "gt0": AlphaTest(1 / 255),
    "ge128": AlphaTest(),
    "lt128": AlphaTest(keeps_below=True),
}
_IMPLICIT = ("implicitmap", "implicitmask", "implicitblend")


def read_shader(path: str, text: str) -> Shader:
    own, blocks = blocks_of(text)
    stages = tuple(map(_stage, blocks))
    # A reflection is drawn under or over the surface, but is not its own image.
    drawn = sorted((stage for stage in stages if stage.image), key=lambda s: s.is_reflection)
    base = min(drawn, key=lambda stage: stage.blend is BlendMode.ADD, default=None)
    # Any stage that covers what is behind it makes a wall, even if that stage is the lightmap.
    is_wall = any(stage.blend is BlendMode.OPAQUE for stage in stages)
    blend = BlendMode.OPAQUE if is_wall or base is None else base.blend
    alpha_test = stages[0].alpha_test if stages else None
    implicit = image_path(own.after(*_IMPLICIT))
    editor, light_image = (
        image_path(own.after(k)) for k in ("qer_editorimage", "q3map_lightimage")
    )
    sun = leading_numbers(own.after("q3map_sun", "q3map_sunext"), 6)
    size = [int(side) for side in leading_numbers(own.after("q3map_texturesize"), 2)]
    return Shader(
        stages=stages,
        base=base,
        stand_ins=(implicit, editor, path, *(stage.image for stage in drawn)),
        surface_parms=frozenset(word for key, word in pairwise(own.words) if key == "surfaceparm"),
        blend=BlendMode.ALPHA if "implicitblend" in own else blend,
        alpha_test=AlphaTest() if "implicitmask" in own else alpha_test,
        two_sided=first_word(own.after("cull")) in ("none", "twosided", "disable"),
        light=max([0.0, *leading_numbers(own.after("q3map_skylight", "q3map_surfacelight"), 1)]),
        sun=Sun((sun[0], sun[1], sun[2]), *sun[3:]) if sun else None,
        sky_box=image_path(own.after("skyparms")),
        size=(size[0], size[1]) if size and 0 < min(size) <= max(size) <= MAX_IMAGE_SIDE else None,
        sized_by=(editor, path, implicit, light_image, *(stage.image for stage in stages)),
    )


def _stage(block: Block) -> Stage:
    alpha_test = _ALPHA_FUNCTIONS.get(first_word(block.after("alphafunc")))
    return Stage(block, stage_image(block), blend_mode(block), alpha_test)

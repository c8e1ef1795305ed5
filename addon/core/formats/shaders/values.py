"""The values that both kinds of script write alike: blend factors, images and numbers."""

from itertools import pairwise

from .records import BlendMode
from .syntax import Block

# Far beyond any real strength, and still safe in Blender's 32-bit floats.
_MAX_NUMBER = 1e9
_BLENDS = {
    ("add",): BlendMode.ADD,
    ("gl_add",): BlendMode.ADD,
    ("gl_one", "gl_one"): BlendMode.ADD,
    ("gl_src_alpha", "gl_one"): BlendMode.ADD,
    ("gl_one", "gl_one_minus_src_color"): BlendMode.ADD,
    ("blend",): BlendMode.ALPHA,
    ("gl_src_alpha", "gl_one_minus_src_alpha"): BlendMode.ALPHA,
    ("gl_one", "gl_one_minus_src_alpha"): BlendMode.ALPHA,
    ("gl_one_minus_src_alpha", "gl_src_alpha"): BlendMode.ALPHA,
    ("filter",): BlendMode.MULTIPLY,
    ("modulate",): BlendMode.MULTIPLY,
    ("gl_dst_color",): BlendMode.MULTIPLY,
    ("gl_zero",): BlendMode.MULTIPLY,
}


def blend_mode(stage: Block) -> BlendMode:
    factors = tuple(stage.after("blendfunc", "blend")[:2])
    return _BLENDS.get(factors) or _BLENDS.get(factors[:1], BlendMode.OPAQUE)


def stage_image(stage: Block) -> str:
    return image_path(stage.after("map", "clampmap") or stage.after("animmap")[1:])


def image_path(expression: list[str]) -> str:
    """The first path in an expression such as `add(a, scale(b, 2))`, unless it is built in."""
    for word, following in pairwise([*expression, ""]):
        if "(" not in (word, following):
            return "" if word.startswith(("$", "*", "_", "-")) else word
    return ""


def first_word(words: list[str]) -> str:
    return words[0] if words else ""


def leading_numbers(words: list[str], count: int) -> list[float]:
    """The first `count` words as numbers; or none, if they are not all usable numbers."""
    try:
        numbers = [float(word) for word in words[:count]]
    except ValueError:
        return []
    usable = len(numbers) == count and all(abs(number) < _MAX_NUMBER for number in numbers)
    return numbers if usable else []

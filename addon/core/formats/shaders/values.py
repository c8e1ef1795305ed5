"""Parses the values that .shader and .mtr scripts share: blend factors, images and numbers."""

from itertools import islice, pairwise

from .records import ADD, BLEND, FILTER, REPLACE, BlendMode, Factor, Vector
from .syntax import Block

ANIMATED_MAPS = ("animmap", "clampanimmap", "oneshotanimmap")
# The largest number accepted: beyond any real value, and safe in Blender's 32-bit floats.
_MAX_NUMBER = 1e9
_NAMED_FACTORS = {
    **dict.fromkeys(("add", "gl_add"), ADD),
    **dict.fromkeys(("filter", "modulate"), FILTER),
    "blend": BLEND,
    "none": (Factor.ZERO, Factor.ONE),
}
# Destination alpha is always 1 in the games, so GL_ONE_MINUS_DST_ALPHA equals GL_ZERO. The games
# treat an unknown factor as GL_ONE, which is also right for GL_DST_ALPHA.
_FACTORS = {each.value: each for each in Factor} | {"gl_one_minus_dst_alpha": Factor.ZERO}
_MULTIPLIERS = (Factor.ZERO, Factor.DST_COLOR)


def blend_factors(stage: Block) -> tuple[Factor, Factor]:
    source, target, *_ = [*stage.after("blendfunc", "blend")[:2], "", ""]
    if source in _NAMED_FACTORS or not source.startswith("gl_"):
        return _NAMED_FACTORS.get(source, REPLACE)
    return _FACTORS.get(source, Factor.ONE), _FACTORS.get(target, Factor.ONE)


def blend_mode(factors: tuple[Factor, Factor]) -> BlendMode:
    source, target = factors
    if source in _MULTIPLIERS:
        return BlendMode.MULTIPLY
    if target in (Factor.SRC_ALPHA, Factor.ONE_MINUS_SRC_ALPHA):
        return BlendMode.ALPHA
    is_opaque = target is Factor.ZERO and source is not Factor.ONE_MINUS_DST_COLOR
    return BlendMode.OPAQUE if is_opaque else BlendMode.ADD


def stage_image(stage: Block) -> str:
    return image_path(stage.after("map", "clampmap") or stage.after(*ANIMATED_MAPS)[1:])


def image_path(expression: list[str]) -> str:
    """Return the first image path in an expression such as `add(a, scale(b, 2))`.

    Return "" for a built-in image, such as `$lightmap`.
    """
    for word, following in pairwise([*expression, ""]):
        if "(" not in (word, following):
            return "" if word.startswith(("$", "*", "_", "-")) else word
    return ""


def first_word(words: list[str]) -> str:
    return words[0] if words else ""


def leading_numbers(words: list[str], count: int) -> list[float]:
    """Parse the first `count` words as numbers, skipping parentheses. Return [] if any is bad."""
    words = list(islice((word for word in words if word not in ("(", ")")), count))
    try:
        numbers = [float(word) for word in words]
    except ValueError:
        return []
    usable = len(numbers) == count and all(abs(number) < _MAX_NUMBER for number in numbers)
    return numbers if usable else []


def two_vectors(words: list[str]) -> tuple[Vector, Vector] | None:
    n = leading_numbers(words, 6)
    return ((n[0], n[1], n[2]), (n[3], n[4], n[5])) if n else None

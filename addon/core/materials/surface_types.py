"""Applies a game's content rules to one side: how it is drawn, and what it makes its brush."""

import re
from dataclasses import dataclass, replace

from ..games.contents import (
    CUT_OUT_PREFIX,
    LIQUIDS,
    ORDINARY,
    SHADER_WORDS,
    Content,
    ContentRules,
    FlagRules,
    Rule,
)
from .textures import Texture

Flags = tuple[int, int, int]  # Contents, surface flags and value.


@dataclass(frozen=True, slots=True)
class SurfaceType:
    """How a face is drawn. Each distinct one becomes a material."""

    texture: Texture
    tool: bool = False  # The game does not draw it: clip, trigger, caulk and the like.
    sky: bool = False
    liquid: bool = False
    cut_out: bool = False
    opacity: float = 1.0  # Below 1 where a surface flag says so.
    light: float = 0.0  # The strength that goes with a surface's light flag.


@dataclass(frozen=True, slots=True)
class SideType:
    surface: SurfaceType
    content: Content | None  # None leaves it to the brush's other sides.
    is_detail: bool


def classify_side(texture: Texture, flags: Flags | None, rules: ContentRules) -> SideType:
    name, shader = texture.name.lower().replace("\\", "/").removeprefix("textures/"), texture.shader
    rule = next((r for pattern, r in rules.names.items() if re.fullmatch(pattern, name)), ORDINARY)
    is_cut_out = shader.cut_out or name.rpartition("/")[2].startswith(CUT_OUT_PREFIX)
    surface = SurfaceType(texture, cut_out=is_cut_out)
    flags = flags or texture.wal_flags
    if rules.flags and flags:
        rule, surface = _by_flags(flags, rules.flags, rule, surface)
    elif shader.surface_parms is not None:
        rule = _by_shader_words(shader.surface_parms, rule)
    if rules.blended_is_window and rule == ORDINARY and (shader.cut_out or shader.translucent):
        rule = Rule(Content.WINDOW)
    surface = replace(
        surface, tool=rule.tool, sky=rule.content is Content.SKY, liquid=rule.content in LIQUIDS
    )
    is_detail = bool(flags and flags[0] & rules.detail_bit)
    return SideType(surface, rule.content, is_detail or "detail" in (shader.surface_parms or ()))


def _by_flags(
    flags: Flags, bits: FlagRules, by_name: Rule, surface: SurfaceType
) -> tuple[Rule, SurfaceType]:
    contents, marks, value = flags
    # Editors write 0 0 0 when they have no .wal either, and then the name is all there is.
    unflagged = by_name if surface.texture.wal_flags is None or by_name.tool else ORDINARY
    rule = next((rule for bit, rule in bits.contents.items() if contents & bit), unflagged)
    surface = replace(
        surface,
        cut_out=surface.cut_out or bool(marks & bits.alpha_test),
        opacity=next((share for bit, share in bits.opacities.items() if marks & bit), 1.0),
        light=float(value) if marks & bits.light and value < 1 << 31 else 0.0,
    )
    if marks & (bits.hint | bits.skip):
        is_solid = not marks & bits.hint and contents & 1
        return Rule(None if is_solid else Content.HINT, tool=True), surface
    if marks & bits.sky:  # Sky carries the nodraw flag too.
        return Rule(Content.SKY), surface
    if rule.content is Content.SOLID and (surface.opacity < 1 or marks & bits.alpha_test):
        rule = Rule(Content.WINDOW)
    return Rule(rule.content, rule.tool or by_name.tool or bool(marks & bits.nodraw)), surface


def _by_shader_words(words: frozenset[str], by_name: Rule) -> Rule:
    found = [SHADER_WORDS[word] for word in words if word in SHADER_WORDS]
    content = min((r.content for r in found if r.content is not None), default=Content.SOLID)
    # A sky is often nodraw as well, and a tool's definition need not say that it is not drawn.
    is_tool = content is not Content.SKY and (by_name.tool or any(rule.tool for rule in found))
    return Rule(content, is_tool)

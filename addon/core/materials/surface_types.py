"""Classifies one brush side by its texture and flags: how it is drawn, and its brush's content."""

import re
from dataclasses import dataclass, replace
from typing import NamedTuple

from ..arrays import Colour
from ..games.contents import (
    CUT_OUT_PREFIX,
    LIQUIDS,
    NONSOLID_FLAGS,
    ORDINARY,
    SURFACE_FLAGS,
    Content,
    ContentRules,
    FlagRules,
    Rule,
    Warp,
)
from ..games.entities import NORMAL, RenderMode
from .textures import Texture

Flags = tuple[int, int, int]  # Contents, surface flags and value.
# How fast Quake 2 scrolls a flowing surface, in tiles a second.
_FLOW, _LIQUID_FLOW = 1.6, 0.5


@dataclass(frozen=True, slots=True)
class SurfaceType:
    """How a face is drawn. Each distinct `SurfaceType` becomes a material."""

    texture: Texture
    tool: bool = False  # Not drawn by the game: clip, trigger, caulk and the like.
    sky: bool = False
    liquid: bool = False
    cut_out: bool = False
    opacity: float | None = None  # Set by a surface flag or by the entity.
    light: float = 0.0  # The light value of a surface that has the light flag.
    adds: bool = False  # The entity's render mode is additive.
    # A flat colour from the entity's render mode, drawn instead of the texture.
    colour: Colour | None = None
    scroll: float = 0.0  # The speed of scrolling to the right, in tiles a second.
    on_model: bool = False
    has_warp_flag: bool = False

    @property
    def warp(self) -> Warp | None:
        """How the image sways, if it does."""
        warp = self.texture.warp
        return warp if warp and (self.has_warp_flag if warp.needs_flag else self.liquid) else None

    @property
    def is_lit(self) -> bool:
        """Whether faces of this type get space in a light map."""
        return not (self.tool or self.sky or self.texture.shader.is_volume)

    @property
    def is_plain(self) -> bool:
        """Whether this is an ordinary, opaque wall."""
        is_special = self.tool or self.sky or self.cut_out or self.is_passable
        return bool(self.texture.image) and not (is_special or self.texture.shader.translucent)

    @property
    def is_passable(self) -> bool:
        """Whether the player can pass through, judged by the face alone and not its brush."""
        shader = self.texture.shader
        return self.liquid or shader.is_volume or _is_nonsolid(shader.surface_parms or frozenset())


@dataclass(frozen=True, slots=True)
class SideType:
    surface: SurfaceType
    content: Content | None  # None lets the brush's other sides decide.
    is_detail: bool
    overrides: bool  # This side decides the brush's content, whatever the other sides say.
    collision: Content  # The content that the player collides with, or `HINT` for none.


class EntityTraits(NamedTuple):
    """The properties of an entity that affect how its brush sides are classified."""

    is_world: bool = True
    render_mode: RenderMode = NORMAL


def classify_side(
    texture: Texture, flags: Flags | None, entity: EntityTraits, rules: ContentRules
) -> SideType:
    name, shader = texture.name.lower().replace("\\", "/").removeprefix("textures/"), texture.shader
    names = [*(() if entity.is_world else rules.entity_names.items()), *rules.names.items()]
    rule = next((rule for pattern, rule in names if re.fullmatch(pattern, name)), ORDINARY)
    is_cut_out = shader.cut_out or name.rpartition("/")[2].startswith(CUT_OUT_PREFIX)
    surface = SurfaceType(texture, cut_out=is_cut_out)
    flags = flags or texture.wal_flags
    if rules.flags and flags:
        rule, surface = _by_flags(flags, rules.flags, rule, surface)
    elif shader.surface_parms is not None:
        rule = _by_surface_parms(shader.surface_parms, rule)
    if rules.blended_is_window and rule == ORDINARY and (shader.cut_out or shader.translucent):
        rule = Rule(Content.WINDOW)
    is_tool = rule.tool or texture.is_tool
    is_sky = rule.content is Content.SKY and not is_tool
    surface = replace(surface, tool=is_tool, sky=is_sky, liquid=rule.content in LIQUIDS)
    if entity.render_mode != NORMAL and not (is_tool or is_sky or entity.render_mode.is_hidden):
        can_scroll = bool(rules.scrolling) and name.startswith(rules.scrolling)
        surface = _rendered(surface, entity.render_mode, can_scroll=can_scroll)
    is_detail = bool(flags and flags[0] & rules.detail_bit)
    is_detail = is_detail or "detail" in (shader.surface_parms or ())
    collision = Content.SOLID if rule.content is None else rule.content
    collision = Content.HINT if rule.passable else collision
    return SideType(surface, rule.content, is_detail, rule.overrides, collision)


def _rendered(surface: SurfaceType, mode: RenderMode, *, can_scroll: bool) -> SurfaceType:
    # Ignore an opacity of 1 on a wall, which would only make a second, identical material.
    is_plain = mode.opacity is None or (mode.opacity == 1 and not surface.liquid)
    return replace(
        surface,
        opacity=surface.opacity if is_plain else mode.opacity,
        adds=mode.adds,
        colour=mode.colour,
        scroll=mode.scroll / surface.texture.size[0] if can_scroll else surface.scroll,
    )


def _by_flags(
    flags: Flags, bits: FlagRules, by_name: Rule, surface: SurfaceType
) -> tuple[Rule, SurfaceType]:
    contents, surface_flags, value = flags
    # Editors write flags of 0 0 0 if they cannot find the .wal file. So if there is no .wal and no
    # content bit is set, classify the side by its texture's name.
    unflagged = by_name if surface.texture.wal_flags is None or by_name.tool else ORDINARY
    rule = next((rule for bit, rule in bits.contents.items() if contents & bit), unflagged)
    flow = _LIQUID_FLOW if rule.content in LIQUIDS else _FLOW
    surface = replace(
        surface,
        cut_out=surface.cut_out or bool(surface_flags & bits.alpha_test),
        opacity=next(
            (fraction for bit, fraction in bits.opacities.items() if surface_flags & bit), None
        ),
        scroll=flow if surface_flags & bits.flowing else 0.0,
        has_warp_flag=bool(surface_flags & bits.warp),
        light=float(value) if surface_flags & bits.light and value < 1 << 31 else 0.0,
    )
    if surface_flags & (bits.hint | bits.skip):
        is_solid = not surface_flags & bits.hint and contents & 1
        return Rule(None if is_solid else Content.HINT, tool=True), surface
    if surface_flags & bits.sky:  # Sky carries the nodraw flag too.
        return Rule(Content.SKY), surface
    if rule.content is Content.SOLID and (surface.opacity or surface_flags & bits.alpha_test):
        rule = Rule(Content.WINDOW)
    return rule._replace(
        tool=rule.tool or by_name.tool or bool(surface_flags & bits.nodraw)
    ), surface


def _by_surface_parms(parms: frozenset[str], by_name: Rule) -> Rule:
    found = [SURFACE_FLAGS[parm] for parm in parms if parm in SURFACE_FLAGS]
    content = min((r.content for r in found if r.content is not None), default=Content.SOLID)
    # A sky is often nodraw too, and a tool texture's shader may omit nodraw.
    is_tool = content is not Content.SKY and (by_name.tool or any(rule.tool for rule in found))
    is_wall = content is Content.CLIP or content >= Content.WINDOW
    return Rule(content, is_tool, passable=is_wall and _is_nonsolid(parms))


def _is_nonsolid(parms: frozenset[str]) -> bool:
    return "playerclip" not in parms and not NONSOLID_FLAGS.isdisjoint(parms)

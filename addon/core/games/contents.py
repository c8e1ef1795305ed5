"""Brush contents (solid, water, clip and so on), and how each game assigns them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple


class Content(IntEnum):
    """A brush's content type. Where brushes overlap, the higher value takes precedence."""

    ORIGIN = 0
    HINT = 1
    TRIGGER = 2
    CLIP = 3
    MIST = 4  # Drawn, but neither solid nor opaque. This includes illusionary brushes and fog.
    WATER = 5
    SLIME = 6
    LAVA = 7
    WINDOW = 8  # Solid but see-through, such as glass and fences.
    SKY = 9
    SOLID = 10


LIQUIDS = (Content.WATER, Content.SLIME, Content.LAVA)
VOLUMES = (Content.TRIGGER, *LIQUIDS)  # The game reacts when the player enters these contents.


class Rule(NamedTuple):
    """The effect of a texture name or flag on a brush side, and on the brush's content."""

    content: Content | None  # None lets the brush's other sides decide.
    # True for a tool texture, such as clip or caulk, which the game does not draw.
    tool: bool = False
    overrides: bool = False  # One such side decides the whole brush's content.
    passable: bool = False  # The side does not stop the player, whatever its content.


ORDINARY = Rule(Content.SOLID)
SKIP = Rule(None, tool=True, passable=True)
# A clip brush that blocks monsters, bots or light, but not the player.
NON_PLAYER_CLIP = Rule(Content.CLIP, tool=True, passable=True)

CUT_OUT_PREFIX = "{"


# The surface flags of Quake 3's shaders and Doom 3's materials. If a shader has several of these
# flags, the lowest `Content` value wins.
SURFACE_FLAGS = {
    "origin": Rule(Content.ORIGIN, tool=True),
    **dict.fromkeys(("hint", "skip", "areaportal", "clusterportal"), Rule(Content.HINT, tool=True)),
    **dict.fromkeys(("trigger", "nodrop", "donotenter", "lightgrid"), Rule(Content.TRIGGER)),
    **dict.fromkeys(("playerclip", "monsterclip", "botclip"), Rule(Content.CLIP)),
    "fog": Rule(Content.MIST),
    "water": Rule(Content.WATER),
    "slime": Rule(Content.SLIME),
    "lava": Rule(Content.LAVA),
    **dict.fromkeys(("trans", "translucent", "alphashadow", "lightfilter"), Rule(Content.WINDOW)),
    "sky": Rule(Content.SKY),
    "nodraw": Rule(Content.SOLID, tool=True),
}
# A shader with one of these flags stops the player only if it also has `playerclip`.
NONSOLID_FLAGS = frozenset(
    {"nonsolid", "monsterclip", "botclip", "moveableclip", "ikclip", "aassolid", "aasobstacle"}
    | {"decal_macro"}
)


class Warp(NamedTuple):
    """How a liquid's image sways: each texture coordinate gains a sine of the other and of time."""

    amplitude: float  # In texels.
    wavelength: float  # In texels.
    needs_flag: bool = False  # If True, sides with the warp flag sway. If False, all liquids do.


# The OpenGL engines advance the sine by 8 radians between vertices that are 64 texels apart, and
# interpolate in between. That looks like a wave of this length.
OPENGL_WAVELENGTH = 64 * math.tau / (8 - math.tau)


class WorldClass(NamedTuple):
    """An entity class, such as func_detail, whose brushes the compiler merges into the world."""

    # Whether the brushes seal the map against leaks.
    seals: bool
    # If True, the compiler fills in any empty pocket that these brushes fully enclose, which
    # removes the faces inside it.
    encloses: bool = True
    # Solid and sky brushes of this class are demoted to this content, if it is lower.
    max_content: Content = Content.SOLID
    invisible_hides_faces: bool = True  # As in `ContentRules`, but for this class only.


WORLD_CLASSES = {
    "worldspawn": WorldClass(seals=True),
    "func_group": WorldClass(seals=True),
    "func_detail": WorldClass(seals=False),
    "func_detail_wall": WorldClass(seals=False, encloses=False, invisible_hides_faces=False),
    "func_detail_fence": WorldClass(seals=False, max_content=Content.WINDOW),
    "func_detail_illusionary": WorldClass(seals=False, max_content=Content.MIST),
}


@dataclass(frozen=True, slots=True, kw_only=True)
class FlagRules:
    """The meaning of the content and surface bits on a brush side or in a .wal file."""

    # The rule for each content bit. If a side has several bits, the first listed here wins.
    contents: Mapping[int, Rule]
    # The bit of each surface flag, such as Quake 2's SURF_LIGHT:
    light: int
    sky: int
    nodraw: int
    hint: int
    skip: int
    alpha_test: int
    flowing: int
    warp: int
    opacities: Mapping[int, float]


@dataclass(frozen=True, slots=True, kw_only=True)
class ContentRules:
    # Rules by texture name. Each key is a regex for the whole lower-case name, without `textures/`,
    # and the first match wins. A side's flags or shader, if it has any, take precedence.
    names: Mapping[str, Rule]
    # Like `names`, but only for brush entities that are not merged into the world. Tried first.
    entity_names: Mapping[str, Rule] = field(default_factory=dict)
    flags: FlagRules | None = None
    detail_bit: int = 0x8000000  # The content flag that marks a side as detail.
    # If True, a shader that blends makes its brush a `WINDOW` even without a surface flag.
    blended_is_window: bool = False
    # If True, sunlight passes through a whole brush if any one of its faces is sky.
    one_sky_face_is_enough: bool = False
    # If True, a solid brush whose faces are all invisible, such as caulk, still removes the faces
    # of other brushes that it covers.
    invisible_hides_faces: bool = True
    warp: Warp | None = None
    scrolling: str = ""  # Textures whose names start with this scroll on a conveyor.
    world_classes: Mapping[str, WorldClass] = field(default_factory=WORLD_CLASSES.copy)
    # A regex for the entity classes that the game never draws, whatever their textures.
    tool_classes: str = (
        r"trigger_.*|info_hullshape|func_(areaportal|ladder|monsterclip|clipmodel|aas_\w+)"
    )

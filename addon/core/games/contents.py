"""The contents that a brush can have, and the rules by which a game assigns them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple


class Content(IntEnum):
    """A brush's content type, in order of increasing precedence."""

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
    """What a texture's name or a flag says about a side and its brush."""

    content: Content | None  # None lets the brush's other sides decide.
    tool: bool = False
    overrides: bool = False  # This side sets the whole brush's content, overriding the other sides.
    passable: bool = False  # The side does not stop the player, whatever its content.


ORDINARY = Rule(Content.SOLID)
SKIP = Rule(None, tool=True, passable=True)
# A clip that blocks only monsters, bots or light.
OTHERS_CLIP = Rule(Content.CLIP, tool=True, passable=True)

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


class WorldClass(NamedTuple):
    """A class whose brushes the compilers merge into the world."""

    seals: bool
    # If True, the outside fill removes empty spaces that this class's brushes fully enclose.
    encloses: bool = True
    strongest: Content = Content.SOLID
    unseen_hide: bool = True  # See `ContentRules.unseen_hide`.


WORLD_CLASSES = {
    "worldspawn": WorldClass(seals=True),
    "func_group": WorldClass(seals=True),
    "func_detail": WorldClass(seals=False),
    "func_detail_wall": WorldClass(seals=False, encloses=False, unseen_hide=False),
    "func_detail_fence": WorldClass(seals=False, strongest=Content.WINDOW),
    "func_detail_illusionary": WorldClass(seals=False, strongest=Content.MIST),
}


@dataclass(frozen=True, slots=True, kw_only=True)
class FlagRules:
    """The meaning of the content and surface bits on a brush side or in a .wal file."""

    contents: Mapping[int, Rule]  # The rule for each content bit. The first bit that is set wins.
    # Surface flags:
    light: int
    sky: int
    nodraw: int
    hint: int
    skip: int
    alpha_test: int
    flowing: int
    opacities: Mapping[int, float]


@dataclass(frozen=True, slots=True, kw_only=True)
class ContentRules:
    # Patterns that match a whole lower-case texture name, without `textures/`. The first match
    # wins. A side's flags or shader, if found, take precedence over its texture's name.
    names: Mapping[str, Rule]
    # Patterns that are tried before `names`, for brushes that are not part of the world.
    entity_names: Mapping[str, Rule] = field(default_factory=dict)
    flags: FlagRules | None = None
    detail_bit: int = 0x8000000  # The content flag that marks a side as detail.
    blended_is_window: bool = False  # A blended surface is a window even without a surface flag.
    one_sky_face_is_enough: bool = False  # The sun passes through a brush that has one sky face.
    # If True, a solid brush with only invisible faces still removes the faces that it touches.
    unseen_hide: bool = True
    scrolling: str = ""  # The prefix of the textures that an entity can scroll.
    world_classes: Mapping[str, WorldClass] = field(default_factory=WORLD_CLASSES.copy)
    # The game hides these entities, whatever their textures.
    tool_classes: str = (
        r"trigger_.*|info_hullshape|func_(areaportal|ladder|monsterclip|clipmodel|aas_\w+)"
    )

"""What a brush can be made of, and the rules by which a game tells."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple


class Content(IntEnum):
    """What a brush is made of, weakest first."""

    ORIGIN = 0
    HINT = 1
    TRIGGER = 2
    CLIP = 3
    MIST = 4  # Drawn, but neither solid nor opaque: illusionary brushes and fog too.
    WATER = 5
    SLIME = 6
    LAVA = 7
    WINDOW = 8  # Solid and see-through: fences too.
    SKY = 9
    SOLID = 10


LIQUIDS = (Content.WATER, Content.SLIME, Content.LAVA)
VOLUMES = (Content.TRIGGER, *LIQUIDS)  # The game tells when the player is in one.


class Rule(NamedTuple):
    content: Content | None  # None leaves it to the brush's other sides.
    tool: bool = False
    overrides: bool = False  # Its content is the brush's, whatever the other sides say.
    passable: bool = False  # It does not stop the player, whatever its content.


ORDINARY = Rule(Content.SOLID)
SKIP = Rule(None, tool=True, passable=True)
OTHERS_CLIP = Rule(Content.CLIP, tool=True, passable=True)  # It is for monsters, bots or shadows.

CUT_OUT_PREFIX = "{"


# The words of Quake 3's shaders and Doom 3's materials. The weakest content counts.
SHADER_WORDS = {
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
# With one of these, only `playerclip` stops the player.
NONSOLID_WORDS = frozenset(
    {"nonsolid", "monsterclip", "botclip", "moveableclip", "ikclip", "aassolid", "aasobstacle"}
    | {"decal_macro"}
)


class WorldClass(NamedTuple):
    """A class whose brushes the compilers merge into the world."""

    seals: bool
    encloses: bool = True  # The outside fill removes the pockets that it shuts off.
    strongest: Content = Content.SOLID
    unseen_hide: bool = True  # As in `ContentRules`.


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
    """The meaning of the bits after a side's projection, or in its texture's file."""

    contents: Mapping[int, Rule]  # The first that is set counts.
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
    # Patterns for the whole of a lower-case name, less `textures/`. The first that matches counts.
    # Where a game has flags or shaders, a name only stands in for those that were not found.
    names: Mapping[str, Rule]
    entity_names: Mapping[str, Rule] = field(default_factory=dict)  # First, outside the world.
    flags: FlagRules | None = None
    detail_bit: int = 0x8000000  # Among a side's content flags.
    blended_is_window: bool = False  # A see-through surface needs no word to say so.
    one_sky_face_is_enough: bool = False  # The sun then passes the back of that brush too.
    unseen_hide: bool = True  # A solid with no drawn face removes the faces that it touches.
    scrolling: str = ""  # How the names start of the textures that an entity can scroll.
    world_classes: Mapping[str, WorldClass] = field(default_factory=WORLD_CLASSES.copy)
    # The game hides these entities, whatever their textures.
    tool_classes: str = (
        r"trigger_.*|info_hullshape|func_(areaportal|ladder|monsterclip|clipmodel|aas_\w+)"
    )

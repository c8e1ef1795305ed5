"""All that sets one family of games apart from the others."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

from ..arrays import Colour
from ..formats.map.formatter import Dialect, number, numbers
from ..formats.map.records import WORDS, FaceFormat, MapFile
from .contents import Content, ContentRules
from .entities import EntityRules, GameEntity, KeyValues
from .lights import LightKind, LightRules, ratios, spelled
from .models import ModelRules
from .movers import Movers

# Which entities stop the player, and which are volumes to be in.

# What an entity is made of whatever its brushes are. The first that matches counts.
_CLASSES = {
    r"trigger_.*|func_(ladder|friction|buyzone|bomb_target|hostage_rescue)": Content.TRIGGER,
    r"func_(\w*illusionary\w*|areaportal|portal|monsterclip|aas_\w+|mortar_field)": Content.MIST,
    r"info_hullshape|_decal": Content.MIST,
}


def content_by_class(entity: KeyValues) -> Content | None:
    return next((c for name, c in _CLASSES.items() if re.fullmatch(name, entity.classname)), None)


def is_compiled_solid(entity: KeyValues) -> bool:
    """The compilers give a model collision only if they are told to."""
    if entity.classname == "misc_external_map":
        return "illusionary" not in entity.get("_external_map_classname")
    return entity.classname == "misc_model" and bool(int(entity.number("spawnflags")) & 2)


@dataclass(frozen=True, slots=True, kw_only=True)
class CollisionRules:
    # None leaves it to the entity's brushes. `MIST` stops nothing.
    content_of: Callable[[KeyValues], Content | None] = content_by_class
    has_solid_model: Callable[[KeyValues], bool] = is_compiled_solid


# What in a map's file hints at its game.


class Evidence(IntEnum):
    """How much a sign counts, weakest first."""

    DEFAULT = 0
    ENTITIES = 1  # Classes and keys.
    SIDES = 2  # How sides and their textures are written.
    NAMES = 3  # Those, together with names that only this game has.
    # Those above give way in a map whose editor names a game: one more texture must not change it.
    OTHER_GAME = 4  # It names one that is not known here.
    WADS = 5  # And the map has WADs.
    WORLD_KEYS = 6  # And worldspawn says for which engine.
    PRIMITIVES = 7  # Patches or brush primitives.
    EDITOR = 8  # It names this game.
    FORMAT = 9  # No other game can read the file.


class Sign(NamedTuple):
    evidence: Evidence
    is_in: Callable[[MapFile], bool]


def has_format(source: MapFile, face_format: FaceFormat) -> bool:
    return bool((source.sides.formats == face_format).any())


def has_primitives(source: MapFile) -> bool:
    return bool(source.patches) or has_format(source, FaceFormat.BRUSH_DEF)


def has_any_class(source: MapFile, classes: frozenset[str]) -> bool:
    return any(entity.classname in classes for entity in source.entities)


def uses_wads(source: MapFile) -> bool:
    return bool(wad_list(source)) and not _has_texture_folders(source)


def uses_texture_files(source: MapFile) -> bool:
    """Its textures are in folders, or else it names no WAD and its sides have flags."""
    sides = source.sides
    has_flags = bool((sides.has_flags | (sides.extras == WORDS)).any())
    return _has_texture_folders(source) or (has_flags and not wad_list(source))


def is_mod_with_wads(source: MapFile) -> bool:
    return bool(source.editor_game and wad_list(source))


def wad_list(source: MapFile) -> str:
    return source.worldspawn.get("_wad") or source.worldspawn.get("wad")


def _has_texture_folders(source: MapFile) -> bool:
    return 2 * sum("/" in name for name in source.textures) > len(source.textures)


# What a game needs said for a new entity, and for a light of a given kind and strength.

# By a key in lower case. None takes it away.
Keys = Mapping[str, str | None]
# From a new light to the entity that it is aimed at, where it needs one.
AIM_DISTANCE = 256.0
_STANDARD = Dialect(FaceFormat.STANDARD)


def shares(hue: Colour, peak: float = 1.0) -> str:
    return numbers(round(value * peak, 4 if peak <= 1 else 1) for value in hue)


def light_and_colour(entity: GameEntity, strength: float, hue: Colour | None) -> Keys:
    """`hue` is None to leave the colour. Its peak is 1."""
    key, colour = spelled(entity, "light"), spelled(entity, "color")
    if len(entity.numbers(key)) >= 3:
        return packed_light(entity, strength, hue)
    keys = {key: number(strength)}
    if hue:
        is_bytes = max(entity.numbers(colour), default=0) > 1
        keys[colour if entity.get(colour) else "_color"] = shares(hue, 255 if is_bytes else 1)
    return keys


def packed_light(entity: GameEntity, strength: float, hue: Colour | None) -> Keys:
    """As `red green blue strength`."""
    key = spelled(entity, "light") if entity.get("light") else "_light"
    old = entity.get(key).split()[:3] if len(entity.numbers(key)) >= 3 else ["255"] * 3
    keys = {key: f"{shares(hue, 255) if hue else ' '.join(old)} {number(strength)}"}
    return keys | ({"_color": shares(ratios(hue))} if hue and entity.get("_color") else {})


@dataclass(frozen=True, slots=True, kw_only=True)
class WritingRules:
    dialect: Dialect = _STANDARD  # For a map that has no sides to tell by.
    # Given a spot's whole cone in degrees. It does not aim the light.
    light_shape: Callable[[GameEntity, LightKind, float], Keys]
    light_strength: Callable[[GameEntity, float, Colour | None], Keys] = light_and_colour
    aims_by_target: bool = False
    brush_class: str = "func_group"
    model_class: str = "misc_model"
    marker_class: str = "info_notnull"
    hidden_texture: str = ""  # For a face that cannot be seen. With none, any will do.
    has_unique_names: bool = False  # And an entity's own brushes are the model of its name.
    has_patches: bool = False


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class GameProfile:
    label: str
    folders: tuple[str, ...]  # What its base game's folder is called.
    editor_names: str  # A pattern for what TrenchBroom's `// Game:` comment calls it.
    signs: tuple[Sign, ...]
    # What it calls the standard and the Valve dialect, if it has names of its own for them.
    dialect_names: tuple[str, str] | None = None

    entities: EntityRules
    contents: ContentRules
    lights: LightRules
    models: ModelRules = field(default_factory=ModelRules)
    movers: Movers
    writing: WritingRules
    collision: CollisionRules = field(default_factory=CollisionRules)
    eye_height: float  # Above a spawn's origin.

    # A texture's name is that of a shader first, and of an image only if there is none.
    has_shaders: bool = False
    # A sky's texture is two layers side by side, even where it is no WAD's.
    has_layered_skies: bool = False
    # An image with clear pixels is see-through. Otherwise a name, a flag or a shader has to say so.
    uses_image_alpha: bool = False
    # An image with no longer side than this was drawn pixel by pixel.
    pixel_art_size: int = 256
    # How many frames a second an animated texture shows. Shaders have rates of their own.
    frame_rate: float = 5.0
    # By how much a later component of a normal must be larger to choose the texture's axes.
    axis_lead: float = 0.0
    # An `origin` of 0 0 0 on a brush entity is its pivot. Hammer writes that where none was set.
    pivots_at_zero: bool = False
    # The compiler floods from an entity at 0 0 0 too, and does not take that for no origin.
    floods_from_zero: bool = False
    # How far it lifts an entity before it floods from it, since many stand right on the floor.
    flood_lift: float = 0.0

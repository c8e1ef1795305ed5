"""Defines `GameProfile`, which describes everything specific to one family of games.

Also defines the profile's rules for collision, for detecting the game, and for writing entities.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

from ..arrays import Colour
from ..formats.map.formatter import Dialect, number, numbers
from ..formats.map.records import WORDS, FaceFormat, MapFile
from .contents import Content, ContentRules
from .entities import EntityRules, GameEntity, KeyValues
from .lights import LightKind, LightRules, find_key, ratios
from .models import ModelRules
from .movers import Movers

# The classes that force a content on all their brushes. The first match wins.
_CLASSES = {
    r"trigger_.*|func_(ladder|friction|buyzone|bomb_target|hostage_rescue)": Content.TRIGGER,
    r"func_(\w*illusionary\w*|areaportal|portal|monsterclip|aas_\w+|mortar_field)": Content.MIST,
    r"info_hullshape|_decal": Content.MIST,
}

# Changes to an entity's keys, by lower-case key. None removes the key.
Keys = Mapping[str, str | None]
# The distance from a new light to its target entity, in games that aim lights by a target.
AIM_DISTANCE = 256.0
_STANDARD = Dialect(FaceFormat.STANDARD)


def content_by_class(entity: KeyValues) -> Content | None:
    return next((c for name, c in _CLASSES.items() if re.fullmatch(name, entity.classname)), None)


def _is_compiled_solid(entity: KeyValues) -> bool:
    """Test whether the compiler gives an entity's model collision."""
    if entity.classname == "misc_external_map":
        return "illusionary" not in entity.get("_external_map_classname")
    return entity.classname == "misc_model" and bool(int(entity.number("spawnflags")) & 2)


@dataclass(frozen=True, slots=True, kw_only=True)
class CollisionRules:
    # Returns an entity's content, or None to use each brush's content. `MIST` does not collide.
    content_of: Callable[[KeyValues], Content | None] = content_by_class
    has_solid_model: Callable[[KeyValues], bool] = _is_compiled_solid


class Evidence(IntEnum):
    """How strongly a feature of a map points to a game, weakest first."""

    DEFAULT = 0
    ENTITIES = 1  # Classes and keys.
    SIDES = 2  # How sides and their textures are written.
    NAMES = 3  # As for SIDES, plus class or texture names that only this game has.
    # The editor's `// Game:` comment outranks the evidence above, so that adding a texture or an
    # entity cannot change the detected game of a map that has the comment.
    OTHER_GAME = 4  # The `// Game:` comment names an unknown game.
    WADS = 5  # The map has a `// Game:` comment, and lists WADs.
    WORLD_KEYS = 6  # As for WADS, and worldspawn's keys also point to one engine.
    PRIMITIVES = 7  # Patches or brush primitives.
    EDITOR = 8  # The `// Game:` comment names this game.
    FORMAT = 9  # No other game can read the file.


class Sign(NamedTuple):
    """A clue to which game a map is for: a test, and how strong its evidence is."""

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
    """Test whether most textures are in folders, or else the map has side flags and no WAD."""
    sides = source.sides
    has_flags = bool((sides.has_flags | (sides.extras == WORDS)).any())
    return _has_texture_folders(source) or (has_flags and not wad_list(source))


def is_mod_with_wads(source: MapFile) -> bool:
    return bool(source.editor_game and wad_list(source))


def wad_list(source: MapFile) -> str:
    return source.worldspawn.get("_wad") or source.worldspawn.get("wad")


def _has_texture_folders(source: MapFile) -> bool:
    return 2 * sum("/" in name for name in source.textures) > len(source.textures)


def colour_text(hue: Sequence[float], peak: float = 1.0) -> str:
    return numbers(round(value * peak, 4 if peak <= 1 else 1) for value in hue)


def light_and_colour(entity: GameEntity, strength: float, hue: Colour | None) -> Keys:
    """Write a strength and a colour as separate keys. `hue` peaks at 1; None keeps the colour."""
    key, colour = find_key(entity, "light"), find_key(entity, "color")
    if len(entity.numbers(key)) >= 3:
        return packed_light(entity, strength, hue)
    keys = {key: number(strength)}
    if hue:
        is_bytes = max(entity.numbers(colour), default=0) > 1
        keys[colour if entity.get(colour) else "_color"] = colour_text(hue, 255 if is_bytes else 1)
    return keys


def packed_light(entity: GameEntity, strength: float, hue: Colour | None) -> Keys:
    """Write a strength and a colour as one key: `red green blue strength`."""
    key = find_key(entity, "light") if entity.get("light") else "_light"
    old = entity.get(key).split()[:3] if len(entity.numbers(key)) >= 3 else ["255"] * 3
    keys = {key: f"{colour_text(hue, 255) if hue else ' '.join(old)} {number(strength)}"}
    return keys | ({"_color": colour_text(ratios(hue))} if hue and entity.get("_color") else {})


@dataclass(frozen=True, slots=True, kw_only=True)
class WritingRules:
    """How to write new entities, brushes and lights for a game."""

    dialect: Dialect = _STANDARD  # The dialect for a map that has no sides to detect it from.
    # Returns the key changes that give a light a kind and, for a spot, a full cone angle in
    # degrees. Aiming the light is left to the caller.
    light_shape: Callable[[GameEntity, LightKind, float], Keys]
    light_strength: Callable[[GameEntity, float, Colour | None], Keys] = light_and_colour
    aims_by_target: bool = False
    brush_class: str = "func_group"
    model_class: str = "misc_model"
    marker_class: str = "info_notnull"
    # The texture for faces that cannot be seen. If "", such faces may have any texture.
    hidden_texture: str = ""
    # Every entity has a unique name, which also names its brush model.
    has_unique_names: bool = False
    has_patches: bool = False


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class GameProfile:
    label: str
    folders: tuple[str, ...]  # The names of the base game's folder.
    editor_names: str  # A pattern for the game's name in TrenchBroom's `// Game:` comment.
    signs: tuple[Sign, ...]
    # The game's own names for the standard and the Valve dialect, if it has any.
    dialect_names: tuple[str, str] | None = None

    entities: EntityRules
    contents: ContentRules
    lights: LightRules
    models: ModelRules = field(default_factory=ModelRules)
    movers: Movers
    writing: WritingRules
    collision: CollisionRules = field(default_factory=CollisionRules)
    eye_height: float  # The height of the player's eyes above a spawn's origin.

    # If True, a texture's name is looked up as a shader first, and then as an image.
    has_shaders: bool = False
    # A sky's texture is two layers side by side, even if it does not come from a WAD.
    has_layered_skies: bool = False
    # If True, an image's alpha channel alone makes a texture transparent. If False, transparency
    # must come from the texture's name, a surface flag or a shader.
    uses_image_alpha: bool = False
    # An image whose sides are no longer than this counts as pixel art.
    pixel_art_size: int = 256
    # How many frames a second an animated texture shows. Shaders have rates of their own.
    frame_rate: float = 5.0
    # The tie-break margin when choosing texture axes from a face's normal: a later candidate axis
    # wins only if its component of the normal is larger by more than this.
    axis_epsilon: float = 0.0
    # If True, an `origin` of 0 0 0 counts as a brush entity's pivot. The default is False because
    # Hammer writes 0 0 0 on entities that have no origin.
    pivots_at_zero: bool = False
    # If True, the compiler's outside fill also starts from entities at 0 0 0. The compilers of
    # other games skip those entities.
    floods_from_zero: bool = False
    # How far the compiler raises an entity's origin before the outside fill starts there, because
    # many origins lie exactly on the floor.
    flood_lift: float = 0.0

"""Defines `GameProfile`, which describes everything specific to one family of games.

Also defines the profile's rules for collision, for detecting the game, and for writing entities.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, IntEnum, auto
from typing import NamedTuple

from ..arrays import Colour
from ..formats.map.formatter import Dialect, number, numbers
from ..formats.map.records import WORDS, FaceFormat, MapFile, Pairs
from .contents import Content, ContentRules
from .entities import EntityRules, GameEntity, KeyValues
from .lights import LightKind, LightRules, find_key, ratios
from .logic import LogicRules
from .models import ModelRules
from .movers import Movers

# Entity classes whose brushes all get one content, whatever their textures. The keys are regexes,
# and the first match wins.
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
    # Returns the content that an entity's class or keys force on all its brushes, or None. `MIST`
    # means that the entity has no collision.
    content_of: Callable[[KeyValues], Content | None] = content_by_class
    has_solid_model: Callable[[KeyValues], bool] = _is_compiled_solid


class Evidence(IntEnum):
    """How strongly a feature of a map points to a game, weakest first."""

    DEFAULT = 0
    ENTITIES = 1  # The map has entity classes or keys that are typical of the game.
    SIDES = 2  # The flags on brush sides, or the folders in texture names.
    NAMES = 3  # As for SIDES, plus class or texture names that only this game has.
    # TrenchBroom's `// Game:` comment outranks the clues above. So if a map has that comment,
    # adding a texture or an entity cannot change which game is detected.
    OTHER_GAME = 4  # The `// Game:` comment names an unknown game.
    WADS = 5  # The map has a `// Game:` comment, and lists WADs.
    WORLD_KEYS = 6  # As for WADS, and worldspawn's keys also point to one engine.
    PRIMITIVES = 7  # The map has patches, or Quake 3's brushDef brushes.
    EDITOR = 8  # The `// Game:` comment names this game.
    FORMAT = 9  # No other game can read the file.


class Clue(NamedTuple):
    """A test that suggests which game a map is for, and how much it counts."""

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
    """Guess whether a map's textures are separate files, as in Quake 2 and 3, and not in WADs.

    They are if most texture names have a folder, or if sides have flags and the map lists no WAD.
    """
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
    """Return the key changes that set a light's strength and colour, as separate keys.

    `hue` is a colour whose largest channel is 1, or None to keep the light's colour.
    """
    key, colour = find_key(entity, "light"), find_key(entity, "color")
    if len(entity.numbers(key)) >= 3:
        return packed_light(entity, strength, hue)
    keys = {key: number(strength)}
    if hue:
        is_bytes = max(entity.numbers(colour), default=0) > 1
        keys[colour if entity.get(colour) else "_color"] = colour_text(hue, 255 if is_bytes else 1)
    return keys


def packed_light(entity: GameEntity, strength: float, hue: Colour | None) -> Keys:
    """Return the key changes that set a light's strength and colour as `r g b strength`."""
    key = find_key(entity, "light") if entity.get("light") else "_light"
    old = entity.get(key).split()[:3] if len(entity.numbers(key)) >= 3 else ["255"] * 3
    keys = {key: f"{colour_text(hue, 255) if hue else ' '.join(old)} {number(strength)}"}
    return keys | ({"_color": colour_text(ratios(hue))} if hue and entity.get("_color") else {})


@dataclass(frozen=True, slots=True, kw_only=True)
class WritingRules:
    """How to write new entities, brushes and lights for a game."""

    dialect: Dialect = _STANDARD  # The dialect for a map that has no sides to detect it from.
    # Returns the key changes that make a light a point, spot or sun. The last argument is a spot's
    # full cone angle in degrees. Aiming the light is left to the caller.
    light_shape: Callable[[GameEntity, LightKind, float], Keys]
    light_strength: Callable[[GameEntity, float, Colour | None], Keys] = light_and_colour
    aims_by_target: bool = False
    brush_class: str = "func_group"
    model_class: str = "misc_model"
    marker_class: str = "info_notnull"
    # The texture for faces that cannot be seen. If "", such faces may have any texture.
    hidden_texture: str = ""
    trigger_texture: str = "trigger"
    texture_scale: float = 1.0  # The map units for each texel that editors give a new face.
    # If True, as in Doom 3, every entity needs a unique `name`, and a brush entity repeats it in
    # its `model` key.
    has_unique_names: bool = False
    has_patches: bool = False
    # The texture of a rotating entity's origin brush. If "", the `origin` key gives the centre.
    origin_texture: str = "origin"
    # If True, as in Quake, the game adds a brush entity's `origin` key to its brushes' positions.
    origin_is_offset: bool = False
    # A pattern for the brush classes whose `angle` is a direction, and does not rotate the brushes.
    directed_classes: str = (
        r"func_(door|door_secret|button|water|conveyor)|momentary_door|trigger_.*"
    )
    # The longest texture name, key and value that the game's compilers accept, in bytes.
    max_texture: int = 255
    max_key: int = 1023
    max_value: int = 1023


class TextureSource(Enum):
    """Where the textures are that a game's compilers can use."""

    WADS = auto()
    FILES = auto()  # The images under `textures`, and the shaders if the game has those.
    MATERIALS = auto()  # Only declared materials, whose names keep their `textures/`.


@dataclass(frozen=True, slots=True, kw_only=True)
class MappingRules:
    """What New Map and the texture browser need to know about a game."""

    editor_format: str = "Valve"  # TrenchBroom's name for the format of a new map.
    texture_source: TextureSource = TextureSource.FILES
    start_class: str = "info_player_start"
    light_keys: Pairs = (("light", "300"),)  # The keys that a new light starts with.
    room_light_keys: Pairs = (("wait", "0.5"),)  # More keys, by which it fills a new map's room.


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class GameProfile:
    label: str
    folders: tuple[str, ...]  # The names of the base game's folder.
    editor_names: str  # A pattern for the game's name in TrenchBroom's `// Game:` comment.
    clues: tuple[Clue, ...]
    # Display names for the (standard, Valve 220) formats in this game. If None, generic names are
    # used.
    dialect_names: tuple[str, str] | None = None

    entities: EntityRules
    contents: ContentRules
    lights: LightRules
    models: ModelRules = field(default_factory=ModelRules)
    movers: Movers
    logic: LogicRules
    writing: WritingRules
    mapping: MappingRules = field(default_factory=MappingRules)
    collision: CollisionRules = field(default_factory=CollisionRules)
    eye_height: float  # The height of the player's eyes above a spawn's origin.

    # If True, a texture's name is looked up as a shader first, and then as an image.
    has_shaders: bool = False
    # If True, the game doubles its picture after blending a shader's stages, as Quake 3 does.
    has_overbright_stages: bool = False
    # If True, a sky texture is split like Quake's, with two cloud layers side by side, even if it
    # does not come from a WAD.
    has_layered_skies: bool = False
    # If True, an image's alpha channel alone makes a texture transparent. If False, transparency
    # must come from the texture's name, a surface flag or a shader.
    uses_image_alpha: bool = False
    # An image whose sides are no longer than this counts as pixel art.
    pixel_art_size: int = 256
    # How many frames a second an animated texture shows. Shaders have rates of their own.
    frame_rate: float = 5.0
    # A face's texture is projected along the world axis nearest its normal. Near a tie, as on a
    # 45-degree face, an axis must beat the earlier axes by more than this margin.
    axis_epsilon: float = 0.0
    # If True, an `origin` of 0 0 0 counts as a brush entity's pivot. The default is False because
    # Hammer writes 0 0 0 on entities that have no origin.
    pivots_at_zero: bool = False
    # The compiler flood-fills from each entity to find the inside of the map. If True, that
    # includes entities at 0 0 0, which most compilers skip.
    floods_from_zero: bool = False
    # The compiler starts its flood fill this far above each entity's origin, because many origins
    # lie exactly on the floor.
    flood_lift: float = 0.0

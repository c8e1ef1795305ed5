"""What in a map's file hints at its game."""

from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple

from ..formats.map.records import WORDS, FaceFormat, MapFile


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

"""Finds a game's profile, detects a map's game and dialects, and writes an empty map."""

import re
from importlib import import_module

from ..arrays import run_heads
from ..formats.bsp.records import Family
from ..formats.map.formatter import entity_text
from ..formats.map.records import WORDS, FaceFormat, MapFile
from . import GAMES
from .profile import Clue, Evidence, GameProfile

# Base folder names that several games use.
_COMMON_FOLDERS = ("main", "data")
# Display names for the (standard, Valve 220) formats: first without flags after each side, then
# with Quake 2's flags.
_PLAIN_NAMES, _FLAGGED_NAMES = ("Quake", "Valve 220"), ("Quake 2", "Quake 2 (Valve)")
_COMPILED_GAMES = {
    Family.QUAKE: "QUAKE",
    Family.HALF_LIFE: "HALF_LIFE",
    Family.QUAKE2: "QUAKE2",
    Family.QUAKE3: "QUAKE3",
}


def profile_of(game: str) -> GameProfile:
    """Return the profile for one of the keys of `GAMES`."""
    profile: GameProfile = import_module(f".{game.lower()}", __package__).PROFILE
    return profile


def game_of(profile: GameProfile) -> str:
    return next(game for game, label in GAMES.items() if label == profile.label)


def detect_game(source: MapFile) -> GameProfile:
    """Guess a map's game. The games share the format, and a map need not name its game."""
    clues = [(clue, game) for game in map(profile_of, GAMES) for clue in _clues_of(game)]
    clues.sort(key=lambda pair: -pair[0].evidence)
    return next(game for clue, game in clues if clue.is_in(source))


def game_of_family(family: Family) -> GameProfile:
    """Return the game whose compiler writes a family of .bsp files."""
    return profile_of(_COMPILED_GAMES[family])


def known_base_folders() -> tuple[str, ...]:
    """List every game's base folders, so that files are found even if the game is misdetected."""
    return tuple(name for game in GAMES for name in profile_of(game).folders)


def base_folders() -> tuple[str, ...]:
    return (*known_base_folders(), *_COMMON_FOLDERS)


def _clues_of(game: GameProfile) -> tuple[Clue, ...]:
    def is_named(source: MapFile) -> bool:
        return bool(re.fullmatch(game.editor_names, source.editor_game, re.IGNORECASE))

    return (Clue(Evidence.EDITOR, is_named), *game.clues)


def empty_map(game: GameProfile, editor_format: str) -> bytes:
    """Return the text of a map that has only a worldspawn. The format has TrenchBroom's name."""
    head = [f"// Game: {game.label}", *[f"// Format: {editor_format}"] * bool(editor_format)]
    if version := game.writing.dialect.version:
        head = [f"Version {version}"]
    pairs = [("classname", "worldspawn"), *[("mapversion", "220")] * (editor_format == "Valve")]
    return "\n".join([*head, entity_text(pairs), ""]).encode()


def name_dialects(source: MapFile, game: GameProfile) -> tuple[str, ...]:
    """Name the dialects that a map uses, in the order in which they first appear."""
    formats, extras = source.sides.formats, source.sides.extras
    changes = run_heads(formats) | run_heads(extras)
    layouts = dict.fromkeys(zip(formats[changes].tolist(), extras[changes].tolist(), strict=True))
    names = [
        _name_dialect(FaceFormat(face_format), count, game, source.version)
        for face_format, count in layouts
    ]
    names += ["patchDef3" if patch.subdivisions else "patchDef2" for patch in source.patches]
    return tuple(dict.fromkeys(names))


def _name_dialect(
    face_format: FaceFormat, extras: int, game: GameProfile, version: int | None
) -> str:
    if face_format is FaceFormat.BRUSH_DEF3:
        return "Quake 4 (brushDef3)" if version == 3 else "Doom 3 (brushDef3)"
    if face_format is FaceFormat.BRUSH_DEF:
        return "Quake 3 (brushDef)"
    if face_format in (FaceFormat.QUARK_TX1, FaceFormat.QUARK_TX2):
        return "QuArK"
    if face_format is FaceFormat.STANDARD and extras in (1, 6, WORDS):
        return {1: "Hexen 2", 6: "Daikatana", WORDS: "SiN"}[extras]
    standard, valve = game.dialect_names or (_FLAGGED_NAMES if extras >= 3 else _PLAIN_NAMES)
    return valve if face_format is FaceFormat.VALVE else standard

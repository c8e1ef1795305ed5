"""Finds the profile for a game's name, or for a map."""

import re
from importlib import import_module

from ..formats.map.records import MapFile
from . import GAMES
from .profile import GameProfile
from .signs import Evidence, Sign

# Several games call their base folder so.
_COMMON_FOLDERS = ("main", "data")


def profile_of(game: str) -> GameProfile:
    """`game` is one of `GAMES`."""
    profile: GameProfile = import_module(f".{game.lower()}", __package__).PROFILE
    return profile


def game_of(profile: GameProfile) -> str:
    return next(game for game, label in GAMES.items() if label == profile.label)


def detect_game(source: MapFile) -> GameProfile:
    """A best guess: the format is shared, and nothing in a map has to name its game."""
    signs = [(sign, game) for game in map(profile_of, GAMES) for sign in _signs_of(game)]
    signs.sort(key=lambda pair: -pair[0].evidence)
    return next(game for sign, game in signs if sign.is_in(source))


def known_base_folders() -> tuple[str, ...]:
    """The base folders of every game, so that a wrong guess at the game loses no file."""
    return tuple(name for game in GAMES for name in profile_of(game).folders)


def base_folders() -> tuple[str, ...]:
    return (*known_base_folders(), *_COMMON_FOLDERS)


def _signs_of(game: GameProfile) -> tuple[Sign, ...]:
    def is_named(source: MapFile) -> bool:
        return bool(re.fullmatch(game.editor_names, source.editor_game, re.IGNORECASE))

    return (Sign(Evidence.EDITOR, is_named), *game.signs)

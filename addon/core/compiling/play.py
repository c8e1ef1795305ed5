"""Starts the user's engine on a compiled level."""

import re
import shutil
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path

from ..games.toolchains import Toolchain, ToolPreferences
from ..problems import BrushworkError
from .job import start
from .programs import find_engine, split_options

# A level that is not in a game's folder is copied into this folder, inside the game's `maps`.
COPIES = "brushwork"
# An engine runs its arguments as console commands, in which other characters have a meaning.
_PLAIN_NAME = re.compile(r"\w[\w./-]*", re.ASCII)
_PLAIN_PATH = re.compile(r'[^;+"\n]*')

# The engines that were started. Python warns about a process that is dropped while it runs.
_running: list["subprocess.Popen[bytes]"] = []


def play(
    level: Path,
    toolchain: Toolchain,
    chosen: ToolPreferences,
    base_names: Sequence[str],
    searched: Iterable[Path],
) -> str:
    """Start the engine on the .bsp `level`, and return the engine's name.

    `base_names` are the names of the game's base folder. `searched` are the folders in which the
    map's textures were looked for, in order.
    """
    program, engine = find_engine(toolchain, chosen), toolchain.engine
    game = _game_folder_of(level, base_names) or _copy_into_game(level, base_names, searched)
    inside = level.is_relative_to(game / "maps")
    name = level.relative_to(game / "maps") if inside else Path(COPIES, level.name)
    values = {"level": name.with_suffix("").as_posix(), "game": game.name, "base": str(game.parent)}
    for key, value in values.items():
        if not (_PLAIN_PATH if key == "base" else _PLAIN_NAME).fullmatch(value):
            raise BrushworkError(f'an engine cannot load "{value}": give it a plainer name')
    mod = engine.mod if game.name.lower() != base_names[0] else ()
    first, last = ([w.format(**values) for w in each] for each in (engine.base + mod, engine.level))
    arguments = [str(program), *first, *split_options(chosen.engine_options), *last]
    _running[:] = [each for each in _running if each.poll() is None]
    _running.append(start(arguments, program.parent, subprocess.DEVNULL))
    return program.stem


def _game_folder_of(level: Path, base_names: Sequence[str]) -> Path | None:
    """Find the game's or the mod's folder whose `maps` has the level in it."""
    for game in (each.parent for each in level.parents if each.name == "maps"):
        if any((game.parent / name).is_dir() for name in base_names):
            return game
    return None


def _copy_into_game(level: Path, base_names: Sequence[str], searched: Iterable[Path]) -> Path:
    game = next((each for each in searched if each.name.lower() in base_names), None)
    if game is None:
        raise BrushworkError(
            f"the engine would not find {level.name}: keep the map in {base_names[0]}/maps, or add "
            "the game's folder to Brushwork's preferences"
        )
    folder = game / "maps" / COPIES
    folder.mkdir(parents=True, exist_ok=True)
    for suffix in (".lit", level.suffix):
        original = level.with_suffix(suffix)
        (folder / original.name).unlink(missing_ok=True)
        if original.is_file():
            shutil.copyfile(original, folder / original.name)
    return game

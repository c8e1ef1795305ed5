"""Where to look for a map's files, and in what order."""

import os
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import islice
from pathlib import Path

from ..formats.images.decoding import IMAGE_SUFFIXES
from ..formats.paths import path_parts, readings
from ..games.detection import base_folders
from ..packed import GAME_ARCHIVES, on_disk
from .disk import Disk

WAD_FOLDERS = ("wads", "gfx", "textures")

# The map's own folder and its four nearest parents.
_NEARBY = 5
# No folder is nested deeper than this, and each tail of a path is a search of its own.
MAX_TAIL = 16
# Of the folders inside a texture path, the nearest. The user may have given a whole drive.
_MAX_INNER_DEPTH, _MAX_INNER_FOLDERS = 4, 256


class NamedBy(IntEnum):
    """Who named a search path. The lower, the likelier that its palette is this map's."""

    OPTION = 0
    MAP = 1
    PREFERENCES = 2


@dataclass(frozen=True, slots=True)
class SearchPath:
    """An archive; or a folder, together with the game archives in it."""

    path: Path
    is_folder: bool
    # Images may lie directly in it, and not only under `textures`.
    is_flat: bool
    named_by: NamedBy = field(compare=False)
    is_game: bool = True  # Else only its loose images count: it may be another game's folder.


@dataclass(frozen=True, slots=True)
class SearchPaths:
    found: list[SearchPath]
    map_path: Path  # Absolute.
    absent: list[str]  # The paths of the user and the WADs of the map that do not exist.


def search_paths_for(
    map_path: Path,
    worldspawn: Callable[[str], str],
    texture_paths: Sequence[str],
    game_folders: Sequence[str],
    disk: Disk,
) -> SearchPaths:
    wad_names = _entries(worldspawn("_wad") or worldspawn("wad"))
    mods = _entries(worldspawn("_tb_mod"))[::-1]  # The last one overrides.
    # Links are not resolved: a project's folder is often linked into the game as its `maps`.
    map_path = Path(os.path.normpath(map_path.absolute()))
    home = on_disk(map_path)
    parents = list(home.parents)
    own_archive = [SearchPath(home, False, False, NamedBy.MAP)] if home != map_path else []
    nearby = parents[:_NEARBY]
    absent: list[str] = []

    def games_in(folder: Path, names: Iterable[str]) -> list[Path]:
        return [game for name in names for game in disk.folders(folder, path_parts(name))]

    def named(texts: Sequence[str], named_by: NamedBy) -> Iterator[SearchPath]:
        for text in texts:
            path = user_path(text, parents[0], disk)
            if path is None:
                absent.append(text)
            elif not path.is_dir():
                yield SearchPath(path, False, True, named_by)
            else:
                yield SearchPath(path, True, True, named_by)
                games = games_in(path, [*mods, *base_folders()])
                if path.name.lower() == "textures":
                    games.append(path.parent)  # Its scripts and its palette lie beside it.
                yield from (SearchPath(game, True, False, named_by) for game in games)

    def wads_in(search_paths: Iterable[SearchPath]) -> Iterator[SearchPath]:
        for each in search_paths:
            if each.is_folder:
                for folder in [each.path, *games_in(each.path, WAD_FOLDERS)]:
                    for file in disk.files(folder, (".wad",)).values():
                        yield SearchPath(file.path, False, True, each.named_by)

    chosen = list(named(texture_paths, NamedBy.OPTION))
    preferred = list(named(game_folders, NamedBy.PREFERENCES))
    mod_games, base_games = (
        [
            SearchPath(game, True, False, NamedBy.MAP)
            for at in nearby
            for game in games_in(at, names)
        ]
        for names in (mods, base_folders())
    )
    games = [each.path for each in chosen + preferred + mod_games + base_games if each.is_folder]
    starts = list(dict.fromkeys(parents + games))

    inner = [
        folder
        for each in chosen
        if each.is_folder and each.is_flat
        for folder in islice(_inner_folders(each.path, disk), _MAX_INNER_FOLDERS)
    ]

    wads = []
    for name in wad_names:
        if wad := _find_wad(name, starts + inner, disk):
            wads.append(SearchPath(wad, wad.is_dir(), True, NamedBy.MAP))
        elif all(each.path.stem.lower() != Path(path_parts(name)[-1]).stem for each in chosen):
            absent.append(name)
    if own_wad := disk.file(parents[0], [f"{map_path.stem.lower()}.wad"]):
        wads.append(SearchPath(own_wad, False, True, NamedBy.MAP))

    # Of the WADs in a folder that the user chose, those that the map names come first.
    rank = {wad.path.name.lower(): index for index, wad in reversed(list(enumerate(wads)))}
    chosen_wads = sorted(wads_in(chosen), key=lambda w: rank.get(w.path.name.lower(), len(wads)))
    collections = [
        SearchPath(path, path.is_dir(), True, NamedBy.MAP)
        for name in _entries(worldspawn("_tb_textures"))
        for start in [*nearby, *games]
        for reading in readings(name)
        for path in _collections(reading, start, disk)
    ]
    # The nearest folder that holds the map is its mod, which overrides the base game.
    around = [SearchPath(folder, True, folder == nearby[0], NamedBy.MAP) for folder in nearby]
    ordered = [
        *(chosen + chosen_wads + own_archive + preferred + wads + collections),
        *(mod_games + around + base_games),
        *(SearchPath(folder, True, True, NamedBy.OPTION, is_game=False) for folder in inner),
        # A game's other WADs come last, or another game's "sky1" could displace this map's own.
        *wads_in(mod_games + base_games + preferred),
    ]
    return SearchPaths(list(dict.fromkeys(ordered)), map_path, absent)


def _entries(value: str) -> list[str]:
    entries = (entry.strip() for entry in value.split(";"))
    return [entry for entry in dict.fromkeys(entries) if path_parts(entry)]


def user_path(text: str, map_folder: Path, disk: Disk) -> Path | None:
    """A folder or archive that the user typed or pasted. It may be on a network."""
    text = text.strip().strip('"')
    path = Path(text).expanduser() if text.startswith(("~/", "~\\")) else Path(text)
    try:
        return path.resolve(strict=True)
    except (OSError, ValueError):
        start, words = anchor_of(str(path), map_folder)
        if start is None or not words:
            return None
        return next(iter(disk.folders(start, words)), None) or disk.file(start, words)


def anchor_of(text: str, map_folder: Path) -> tuple[Path | None, list[str]]:
    """The local folder that a path starts from, if any, and the words that follow."""
    words = path_parts(text)
    if re.match(r"[\\/]{2}", text):
        return None, words
    if re.match(r"[a-zA-Z]:[\\/]", text):
        drive = Path(text[:3])
        return drive if drive.is_absolute() else None, words[1:]
    return Path(map_folder.anchor) if text.startswith(("/", "\\")) else map_folder, words


def _inner_folders(root: Path, disk: Disk) -> Iterator[Path]:
    """Breadth first, and without the hidden ones."""
    pending = deque([(root, 1)])
    while pending:
        parent, depth = pending.popleft()
        for folder in disk.subfolders(parent):
            if not folder.name.startswith("."):
                yield folder
                if depth < _MAX_INNER_DEPTH:
                    pending.append((folder, depth + 1))


def _find_wad(text: str, starts: list[Path], disk: Disk) -> Path | None:
    """The WAD; or else the folder of images that a game's source tree has in its place."""
    places = [place for reading in readings(text) for place in _places_of(reading, starts)]
    wads = (disk.file(start, words) for start, words in places)
    folders = (
        folder
        for start, words in places
        for folder in disk.folders(start, [*words[:-1], words[-1].rpartition(".")[0]])
        if disk.files(folder, IMAGE_SUFFIXES)
    )
    return next(filter(None, wads), None) or next(folders, None)


def _places_of(text: str, starts: list[Path]) -> Iterator[tuple[Path, list[str]]]:
    """A WAD's path as written, and then each of its tails from each of `starts`, longest first."""
    anchor, words = anchor_of(text, starts[0])
    if not words:
        return
    if "." not in words[-1]:
        words[-1] += ".wad"
    if anchor:
        yield anchor, words
    tails = [words[first:] for first in range(max(len(words) - MAX_TAIL, 0), len(words))]
    tails += [[folder, words[-1]] for folder in WAD_FOLDERS]
    yield from ((start, tail) for tail in tails if tail[0] != ".." for start in starts)


def _collections(name: str, start: Path, disk: Disk) -> list[Path]:
    """The folder or the archive that an entry of `_tb_textures` names."""
    words = path_parts(name)
    if not words[-1].endswith((".wad", *GAME_ARCHIVES)):
        return disk.folders(start, words)
    archive = disk.file(start, words)
    return [archive] if archive else []

"""Decides where to look for a map's files, in what order, and which folders a map may not read.

A map can come from anyone, so the files that it names are read only from a game's folders and from
folders that the user has chosen. Otherwise a map could pull the user's private files into a .blend
that is later shared.
"""

import os
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from itertools import chain, islice, pairwise, product
from pathlib import Path

from ..editors import trenchbroom
from ..formats.images.image_formats import IMAGE_SUFFIXES
from ..games.detection import base_folders, known_base_folders
from ..paths import GAME_ARCHIVES, is_compiled, on_disk, path_parts, path_spellings
from .archives import is_wad
from .disk import Disk

_WAD_FOLDERS = ("wads", "gfx", "textures")
# A folder near the map counts as a game folder if it contains one of these subfolders or files.
_GAME_SUBFOLDERS = ("maps", "models", "progs", "materials", *_WAD_FOLDERS)
_GAME_FILES = (".fgd", "gameconfig.cfg", "project.godot")
# In a nearby folder that is not a game folder (the user's home, say), search only these subfolders.
_ASSET_FOLDERS = (*_GAME_SUBFOLDERS, "scripts", "shaders", "env", "pics", "sprites", "skins", "def")

# How many folders count as near the map: its own folder and the four nearest parents.
_NEARBY = 5
# A path that is not found is retried without its leading folders: a/b/c.wad, b/c.wad, c.wad. Each
# retry costs a search, so only this many trailing parts are tried. Real paths are shorter.
MAX_TAIL = 16
# Limits on the recursive search of a Texture Paths folder, which could be a whole drive.
_MAX_INNER_DEPTH, _MAX_INNER_FOLDERS = 4, 256


class NamedBy(IntEnum):
    """Where a search path came from. When looking for a palette, lower values are preferred."""

    OPTION = 0
    MAP = 1
    PREFERENCES = 2


@dataclass(frozen=True, slots=True)
class SearchPath:
    """A place to search: either an archive, or a folder together with the game archives in it."""

    path: Path
    is_folder: bool
    # True if images may lie directly in the folder, and not only under `textures`.
    is_flat: bool
    named_by: NamedBy = field(compare=False)
    # False for a subfolder found inside a Texture Paths folder. It may belong to another game, so
    # only its loose images are used.
    is_game: bool = True
    # True if the folder may contain private files. Only its `_ASSET_FOLDERS` are then read.
    is_restricted: bool = field(default=False, compare=False)

    def allows(self, folder: Sequence[str]) -> bool:
        """Tell whether a map may read loose files in a subfolder, given as `path_parts`."""
        if not folder:
            return self.is_flat or not self.is_restricted
        return folder[0] != ".." and (not self.is_restricted or folder[0] in _ASSET_FOLDERS)


def is_allowed(folder: Path, search_paths: Iterable[SearchPath]) -> bool:
    """Tell whether a map may read the loose files of a folder on disk."""
    return any(
        each.allows(path_parts(folder.relative_to(each.path).as_posix()))
        for each in search_paths
        if each.is_folder and folder.is_relative_to(each.path)
    )


@dataclass(frozen=True, slots=True)
class SearchPaths:
    found: list[SearchPath]
    map_path: Path  # The map's absolute path.
    # The user's paths and the map's WADs that were not found.
    absent: list[str]
    refused: list[str]  # Paths in the map's keys that are outside the allowed folders.


def search_paths_for(
    map_path: Path,
    worldspawn: Callable[[str], str],
    texture_paths: Sequence[str],
    game_folders: Sequence[str],
    disk: Disk,
) -> SearchPaths:
    wad_names = _entries(worldspawn("_wad") or worldspawn("wad"))
    mods = _entries(worldspawn(trenchbroom.MODS_KEY))[::-1]  # The last mod overrides the others.
    refused = [name for name in mods if path_parts(name)[0] == ".."]
    mods = [name for name in mods if name not in refused]
    # Do not resolve symlinks, because a game's `maps` folder is often a link to a project folder.
    map_path = Path(os.path.normpath(map_path.absolute()))
    container = on_disk(map_path)
    parents = list(container.parents)
    map_archive = (
        [SearchPath(container, False, False, NamedBy.MAP)] if container != map_path else []
    )
    nearby = parents[:_NEARBY]
    absent: list[str] = []

    def games_in(folder: Path, names: Iterable[str]) -> list[Path]:
        return [game for name in names for game in disk.folders(folder, path_parts(name))]

    def beside_map(folder: Path, named_by: NamedBy = NamedBy.MAP) -> SearchPath:
        """Make the search path for a folder that the user did not choose."""
        is_map_folder = folder == parents[0]
        is_restricted = _contains_home(folder) or not (
            is_map_folder or _is_game_folder(folder, disk)
        )
        return SearchPath(folder, True, is_map_folder, named_by, is_restricted=is_restricted)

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
                yield from (SearchPath(game, True, False, named_by) for game in games)
                # Shader scripts and the palette are in the parent of `textures`.
                if path.name.lower() == "textures":
                    yield replace(beside_map(path.parent, named_by), is_flat=False)

    def wads_in(search_paths: Iterable[SearchPath]) -> Iterator[SearchPath]:
        for each in search_paths:
            if each.is_folder:
                for folder in [each.path, *games_in(each.path, _WAD_FOLDERS)]:
                    for file in disk.files(folder, (".wad",)).values():
                        yield SearchPath(file.path, False, True, each.named_by)

    chosen = list(named(texture_paths, NamedBy.OPTION))
    preferred = list(named(game_folders, NamedBy.PREFERENCES))
    mod_games, base_games = (
        [replace(beside_map(game), is_flat=False) for at in nearby for game in games_in(at, names)]
        for names in (mods, base_folders())
    )
    # The map's folder and its parents, nearest first. They may be a mod's folders, so they are
    # searched before the base game.
    enclosing = list(map(beside_map, nearby))
    # A game's later archives patch its earlier ones, and a compiled level shows as in the game.
    is_in_game = any(game.path.parent == parents[0].parent for game in base_games)
    if map_archive and is_in_game and is_compiled(map_path):
        map_archive.insert(0, enclosing[0])
    # A project may keep its source textures next to its game folder, and the map's keys may point
    # there. So allow reading from the parent of each game folder.
    source_trees = [
        replace(above, is_restricted=_contains_home(above.path))
        for below, above in pairwise(enclosing)
        if not below.is_restricted and _is_game_folder(below.path, disk)
    ]
    folders = chosen + preferred + mod_games + enclosing + base_games + source_trees
    games = [each.path for each in chosen + preferred + mod_games + base_games if each.is_folder]
    starts = list(dict.fromkeys(parents + games))

    inner = [
        folder
        for each in chosen
        if each.is_folder and each.is_flat
        for folder in islice(_inner_folders(each.path, disk), _MAX_INNER_FOLDERS)
    ]

    def allowed(name: str, paths: Iterable[Path]) -> Iterator[SearchPath]:
        """Yield the paths that a map may read. If all are forbidden, add `name` to `refused`.

        A valid WAD file may be read from any folder.
        """
        verdicts = []
        for path in paths:
            is_folder = path.is_dir()
            verdicts.append(is_allowed(path if is_folder else path.parent, folders) or is_wad(path))
            if verdicts[-1]:
                yield SearchPath(path, is_folder, True, NamedBy.MAP)
        if verdicts and not any(verdicts):
            refused.append(name)

    wads = []
    for name in wad_names:
        if wad := next(allowed(name, _find_wads(name, starts + inner, disk)), None):
            wads.append(wad)
        elif all(each.path.stem.lower() != Path(path_parts(name)[-1]).stem for each in chosen):
            absent.append(name)
    if map_wad := disk.file(parents[0], [f"{map_path.stem.lower()}.wad"]):
        wads.append(SearchPath(map_wad, False, True, NamedBy.MAP))

    # In a folder that the user chose, the WADs that the map names come first.
    rank = {wad.path.name.lower(): index for index, wad in reversed(list(enumerate(wads)))}
    chosen_wads = sorted(wads_in(chosen), key=lambda w: rank.get(w.path.name.lower(), len(wads)))
    collections = [
        each
        for name in _entries(worldspawn(trenchbroom.TEXTURES_KEY))
        for each in allowed(name, _collections(name, [*nearby, *games], disk))
    ]
    ordered = [
        *(chosen + chosen_wads + map_archive + preferred + wads + collections),
        *(mod_games + enclosing + base_games),
        *(SearchPath(folder, True, True, NamedBy.OPTION, is_game=False) for folder in inner),
        # WADs that the map does not list come last. They may be another game's, with different
        # textures under the same names, such as "sky1".
        *wads_in(mod_games + base_games + preferred),
    ]
    return SearchPaths(list(dict.fromkeys(ordered)), map_path, absent, refused)


def _contains_home(folder: Path) -> bool:
    """Tell whether a folder is the user's home, a parent of it, or a drive's root."""
    return folder == folder.parent or Path(os.path.expanduser("~")).is_relative_to(folder)  # noqa: PTH111


def _is_game_folder(folder: Path, disk: Disk) -> bool:
    inner = (disk.folders(folder, [name]) for name in (*_GAME_SUBFOLDERS, *known_base_folders()))
    return any(inner) or bool(disk.files(folder, _GAME_FILES))


def _entries(value: str) -> list[str]:
    entries = (entry.strip() for entry in value.split(";"))
    return [entry for entry in dict.fromkeys(entries) if path_parts(entry)]


def user_path(text: str, map_folder: Path, disk: Disk) -> Path | None:
    """Resolve a path that the user typed. Unlike a map's paths, it may be on a network."""
    text = text.strip().strip('"')
    path = Path(text).expanduser() if text.startswith(("~/", "~\\")) else Path(text)
    try:
        found = path.resolve(strict=True)
    except (OSError, ValueError):
        start, parts = anchor_of(str(path), map_folder)
        if start is None or not parts:
            return None
        return next(iter(disk.folders(start, parts)), None) or disk.file(start, parts)
    disk.file(found.parent, [found.name.lower()])  # The lookup puts it among the disk's `stamps`.
    return found


def anchor_of(text: str, map_folder: Path) -> tuple[Path | None, list[str]]:
    """Split a path into the folder that it starts from, and its remaining parts.

    The folder is `map_folder` for a relative path, and the root for an absolute one. It is None for
    a network path, or for a Windows drive on another system.
    """
    parts = path_parts(text)
    if re.match(r"[\\/]{2}", text):
        return None, parts
    if re.match(r"[a-zA-Z]:[\\/]", text):
        drive = Path(text[:3])
        return drive if drive.is_absolute() else None, parts[1:]
    return Path(map_folder.anchor) if text.startswith(("/", "\\")) else map_folder, parts


def _inner_folders(root: Path, disk: Disk) -> Iterator[Path]:
    """Yield the subfolders of `root`, breadth first, skipping hidden ones."""
    pending = deque([(root, 1)])
    while pending:
        parent, depth = pending.popleft()
        for folder in disk.subfolders(parent):
            if not folder.name.startswith("."):
                yield folder
                if depth < _MAX_INNER_DEPTH:
                    pending.append((folder, depth + 1))


def _find_wads(text: str, starts: list[Path], disk: Disk) -> Iterator[Path]:
    """Yield the WADs that a path could mean, and then any image folders named like the WAD.

    Projects often keep loose images in `gfx/base/`, from which they build `gfx/base.wad`.
    """
    places = [place for spelling in path_spellings(text) for place in _places_of(spelling, starts)]
    wads = (disk.file(start, parts) for start, parts in places)
    folders = (
        folder
        for start, parts in places
        for folder in disk.folders(start, [*parts[:-1], parts[-1].rpartition(".")[0]])
        if disk.files(folder, IMAGE_SUFFIXES)
    )
    return chain(filter(None, wads), folders)


def _places_of(text: str, starts: list[Path]) -> Iterator[tuple[Path, list[str]]]:
    """Yield the places to look for a WAD, as (start folder, path parts).

    The path as written comes first. Then its leading folders are dropped one by one, and each
    shorter path is tried from each of `starts`.
    """
    anchor, parts = anchor_of(text, starts[0])
    if not parts:
        return
    if "." not in parts[-1]:
        parts[-1] += ".wad"
    if anchor:
        yield anchor, parts
    tails = [parts[first:] for first in range(max(len(parts) - MAX_TAIL, 0), len(parts))]
    tails += [[folder, parts[-1]] for folder in _WAD_FOLDERS]
    yield from ((start, tail) for tail in tails if tail[0] != ".." for start in starts)


def _collections(name: str, starts: list[Path], disk: Disk) -> Iterator[Path]:
    """Yield the folders or archives that a TrenchBroom texture collection names."""
    for start, parts in product(starts, map(path_parts, path_spellings(name))):
        if not parts[-1].endswith((".wad", *GAME_ARCHIVES)):
            yield from disk.folders(start, parts)
        elif archive := disk.file(start, parts):
            yield archive

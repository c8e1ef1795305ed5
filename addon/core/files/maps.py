"""Opens a map or a compiled level that is a loose file or a member of an archive."""

import re
from pathlib import Path

from ..formats.map.reader import read_map_bytes
from ..paths import GAME_ARCHIVES, LEVEL_SUFFIXES, is_compiled, on_disk, path_parts
from ..problems import BrushworkError, DamageError
from .archives import index_archive
from .disk import GameFile

_ITEM_BOX = re.compile(r"b_\w+\.bsp")


def map_bytes(path: Path) -> bytes:
    """Read a map's file. Raises `BrushworkError` or `OSError`."""
    archive = on_disk(path)
    if archive.suffix.lower() not in GAME_ARCHIVES:
        return read_map_bytes(path)
    maps = _maps_by_path(archive)
    file = maps.get("/".join(path_parts(path.relative_to(archive).as_posix())))
    if file is None:
        lack = "is an archive" if path == archive else f"has no {path.relative_to(archive)}"
        first = next((archive / each.member for each in maps.values()), None)
        advice = f"name one of its {len(maps)} maps, such as {first}"
        advice = advice if first else "it has no .map and no .bsp"
        raise BrushworkError(f"{archive.name} {lack}: {advice}")
    try:
        return file.read()
    except DamageError as error:
        raise BrushworkError(f"{file.label} {error}") from error


def maps_in_archive(path: Path) -> list[Path]:
    """List an archive's maps and compiled levels.

    If some are in a `maps` folder, the others are assumed to be prefabs and are skipped. So are
    Quake's ammo boxes, which are compiled like levels.
    """
    found = [key.split("/") for key in _maps_by_path(path)]
    levels = [parts for parts in found if "maps" in parts and not _ITEM_BOX.fullmatch(parts[-1])]
    return [path.joinpath(*parts) for parts in levels or found]


def chosen_map(path: Path) -> Path:
    """Return an archive's only .map, or else its only compiled level, or else `path` itself."""
    is_archive = path.suffix.lower() in GAME_ARCHIVES and path.is_file()
    maps = maps_in_archive(path) if is_archive else []
    maps = [each for each in maps if not is_compiled(each)] or maps
    return maps[0] if len(maps) == 1 else path


def _maps_by_path(archive: Path) -> dict[str, GameFile]:
    try:
        index = index_archive(archive)
    except DamageError as error:
        raise BrushworkError(f"{archive.name} {error}") from error
    return {
        f"{folder}/{name}".lstrip("/"): index[folder][name]
        for folder in sorted(index, key=lambda folder: (folder != "maps", folder))
        for name in sorted(index[folder])
        if name.endswith(LEVEL_SUFFIXES) and ".." not in folder.split("/")
    }

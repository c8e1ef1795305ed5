"""Saves a .map safely: whole or not at all, and with a backup of the old file."""

import os
import re
import shutil
import stat
from collections.abc import Mapping
from pathlib import Path

from ...core.digests import digest
from ...core.problems import BrushworkError
from ..exporter.staged_files import move_into_place, staging_folder

# How many backups are kept besides the first, which is the file as it was before any Write Back.
_LATEST_BACKUPS = 20


def save_map(path: Path, data: bytes, beside: Mapping[Path, bytes]) -> str:
    """Write a map and the companion files `beside` it. Returns a summary for the user."""
    path = path.resolve()
    files = {each: text for each, text in {**beside, path: data}.items() if not _holds(each, text)}
    if path not in files:
        return f"{path.name} is already up to date"
    for each in filter(Path.exists, files):
        # Renaming over a read-only file would succeed, so check for that here. Version control
        # makes files read-only until they are checked out.
        if not (os.access(each, os.W_OK) and each.stat().st_mode & stat.S_IWUSR):
            raise BrushworkError(f"{each.name} is read-only: make it writable, or check it out")
    number = max(backups(path), default=0) + 1
    suffix = f".bak{number if number > 1 else ''}"
    contents = {each.name + suffix: each.read_bytes() for each in filter(Path.exists, files)}
    has_backup = path.exists()
    with staging_folder(path) as folder:
        for name, content in (contents | {each.name: text for each, text in files.items()}).items():
            with (folder / name).open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            if has_backup:
                shutil.copymode(path, folder / name)
        move_into_place(folder / path.name, path)
    for each in files:
        for old in list(backups(each).values())[1:-_LATEST_BACKUPS]:
            old.unlink()
    return f"Wrote {path.name}" + (f". The old file is {path.name}{suffix}" if has_backup else "")


def backups(path: Path) -> dict[int, Path]:
    """Find a file's backups by their numbers, oldest first. NAME.bak is number 1."""
    pattern = re.compile(re.escape(path.name) + r"\.bak([2-9]|[1-9][0-9]+)?")
    files = path.parent.iterdir() if path.parent.is_dir() else ()
    found = {int(match[1] or 1): each for each in files if (match := pattern.fullmatch(each.name))}
    return dict(sorted(found.items()))


def find_backup(path: Path, wanted: str) -> bytes | None:
    """Return the contents of the backup that has this digest, if there is one."""
    found = (each.read_bytes() for each in reversed(backups(path.resolve()).values()))
    return next((each for each in found if digest(each) == wanted), None)


def _holds(path: Path, data: bytes) -> bool:
    return path.is_file() and path.read_bytes() == data

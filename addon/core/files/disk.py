"""Finds files on disk, ignoring letter case and the direction of slashes."""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ..problems import DamageError

# Just large enough for an uncompressed 8192 x 8192 image with alpha.
MAX_FILE_BYTES = 260 * 2**20


class GameFile(NamedTuple):
    """A loose file, or a member of an archive."""

    name: str  # In lower case, without folders.
    # The path of the file, or of the archive that contains it. This is often an `os.DirEntry`,
    # because creating a `Path` for every listed file would be slow.
    location: os.PathLike[str]
    read: Callable[[], bytes]
    member: str = ""  # The path inside the archive, or "" for a loose file.

    @property
    def path(self) -> Path:
        return Path(self.location)

    @property
    def label(self) -> str:
        return f"{self.member} in {self.path}" if self.member else str(self.path)


def check_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise DamageError(f"holds {size >> 20} MiB, over the limit of {MAX_FILE_BYTES >> 20} MiB")


def loose_file(path: Path) -> GameFile:
    return GameFile(path.name.lower(), path, partial(_read_loose, path))


def _read_loose(entry: os.DirEntry[str] | Path) -> bytes:
    check_size(entry.stat().st_size)
    return Path(entry).read_bytes()


class Disk:
    """Looks up files and folders on disk, and caches each folder's listing.

    Each part of a path must appear in its parent folder's listing, so that a path in a map cannot
    reach a network share, an automount or a device.
    """

    def __init__(self) -> None:
        self._listings: dict[Path, dict[str, list[os.DirEntry[str]]]] = {}
        self._wanted: dict[Path, set[str]] = {}  # The names and suffixes sought in each folder.

    def stamps(self) -> dict[str, object]:
        """Return the size and time of each file that a lookup has found, by its path."""
        return {
            entry.path: _stamp(entry)
            for folder, wanted in self._wanted.items()
            for endings in [tuple(wanted)]
            for name, entries in self._listing(folder, ()).items()
            if name.endswith(endings)
            for entry in entries
        }

    def afresh(self) -> "Disk":
        """Return a disk that has made the same lookups, but lists every folder again."""
        disk = Disk()
        disk._wanted = {folder: set(wanted) for folder, wanted in self._wanted.items()}
        return disk

    def folders(self, start: Path, parts: Iterable[str]) -> list[Path]:
        """Follow path parts from `start`. Several folders match if they differ only in case."""
        found = [start]
        for part in parts:
            if part == "..":
                found = list(dict.fromkeys(folder.parent for folder in found))
            else:
                entries = (e for folder in found for e in self._named(folder, part))
                found = [Path(entry) for entry in entries if os.path.isdir(entry)]  # noqa: PTH112
            if not found:
                break
        return found

    def subfolders(self, folder: Path, suffixes: tuple[str, ...] = ("",)) -> list[Path]:
        """List a folder's subfolders that have one of the suffixes, sorted by name."""
        listing = self._listing(folder, suffixes)
        names = sorted(name for name in listing if name.endswith(suffixes))
        entries = (entry for name in names for entry in listing[name] if not _is_file(entry))
        return [Path(entry) for entry in entries if os.path.isdir(entry)]  # noqa: PTH112

    def file(self, start: Path, parts: list[str]) -> Path | None:
        for folder in self.folders(start, parts[:-1]):
            for entry in self._named(folder, parts[-1]):
                if _is_file(entry):
                    return Path(entry)
        return None

    def files(self, folder: Path, suffixes: tuple[str, ...] = ("",)) -> dict[str, GameFile]:
        """List a folder's files that have one of the suffixes, keyed and sorted by name."""
        found = {
            name: entry
            for name, entries in self._listing(folder, suffixes).items()
            if name.endswith(suffixes)
            for entry in entries
            if _is_file(entry)
        }
        return {
            name: GameFile(name, found[name], partial(_read_loose, found[name]))
            for name in sorted(found)
        }

    def _named(self, folder: Path, name: str) -> list[os.DirEntry[str]]:
        return self._listing(folder, (name,)).get(name, [])

    def _listing(self, folder: Path, wanted: Iterable[str]) -> dict[str, list[os.DirEntry[str]]]:
        self._wanted.setdefault(folder, set()).update(wanted)
        if folder not in self._listings:
            listing = self._listings[folder] = {}
            # A missing or locked folder counts as empty.
            with suppress(OSError), os.scandir(folder) as entries:
                for entry in entries:
                    listing.setdefault(entry.name.lower(), []).append(entry)
        return self._listings[folder]


def _stamp(entry: os.DirEntry[str]) -> object:
    """A folder has no stamp, since its time changes with files that were never looked up."""
    with suppress(OSError):
        return entry.is_file() and (entry.stat().st_size, entry.stat().st_mtime_ns)
    return None


def _is_file(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_file()  # This needs a system call only for a symlink.
    except OSError:
        return False  # A symlink whose target cannot be accessed.

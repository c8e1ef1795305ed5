"""Files on disk, found whatever the case of their letters and the lean of their slashes."""

import os
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ..problems import DamageError

# An uncompressed 8192 x 8192 image with alpha just fits.
MAX_FILE_BYTES = 260 * 2**20


class GameFile(NamedTuple):
    """A loose file, or a member of an archive."""

    name: str  # In lower case, without folders.
    location: os.PathLike[str]  # Its own, or its archive's. A `Path` for each file is slow to make.
    read: Callable[[], bytes]
    member: str = ""  # What its archive calls it.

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
    """Lists each folder once.

    Paths are followed only through names that a listing shows. So no text in a map can reach a
    network share, an automount or a device.
    """

    def __init__(self) -> None:
        self._listings: dict[Path, dict[str, list[os.DirEntry[str]]]] = {}

    def folders(self, start: Path, words: Iterable[str]) -> list[Path]:
        """Where `words` lead from `start`: to several folders, if they differ only in case."""
        found = [start]
        for word in words:
            if word == "..":
                found = list(dict.fromkeys(folder.parent for folder in found))
            else:
                entries = (e for folder in found for e in self._listing(folder).get(word, ()))
                found = [Path(entry) for entry in entries if os.path.isdir(entry)]  # noqa: PTH112
            if not found:
                break
        return found

    def subfolders(self, folder: Path, suffixes: tuple[str, ...] = ("",)) -> list[Path]:
        """Those directly in a folder, or those of some kinds, in order of name."""
        listing = self._listing(folder)
        names = sorted(name for name in listing if name.endswith(suffixes))
        entries = (entry for name in names for entry in listing[name] if not _is_file(entry))
        return [Path(entry) for entry in entries if os.path.isdir(entry)]  # noqa: PTH112

    def file(self, start: Path, words: list[str]) -> Path | None:
        for folder in self.folders(start, words[:-1]):
            for entry in self._listing(folder).get(words[-1], ()):
                if _is_file(entry):
                    return Path(entry)
        return None

    def files(self, folder: Path, suffixes: tuple[str, ...] = ("",)) -> dict[str, GameFile]:
        """The files in a folder, or those of some kinds, by name and in order of name."""
        found = {
            name: entry
            for name, entries in self._listing(folder).items()
            if name.endswith(suffixes)
            for entry in entries
            if _is_file(entry)
        }
        return {
            name: GameFile(name, found[name], partial(_read_loose, found[name]))
            for name in sorted(found)
        }

    def _listing(self, folder: Path) -> dict[str, list[os.DirEntry[str]]]:
        if folder not in self._listings:
            listing = self._listings[folder] = {}
            try:
                with os.scandir(folder) as entries:
                    for entry in entries:
                        listing.setdefault(entry.name.lower(), []).append(entry)
            except OSError:
                pass  # A folder that is absent or locked holds nothing for us.
        return self._listings[folder]


def _is_file(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_file()  # Only a link costs a look at the disk.
    except OSError:
        return False  # It is a link that may not be followed.

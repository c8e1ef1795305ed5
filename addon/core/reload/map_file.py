"""Notices that a file has been saved, and that the saving is over."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ..paths import on_disk

# Finds a map again after it, its .blend, or both have moved.


def relative_path(path: Path, blend: str) -> str:
    """From the .blend's folder, with forward slashes; empty where there is no way."""
    try:
        return Path(os.path.relpath(path, Path(blend).parent)).as_posix() if blend else ""
    except ValueError:  # It is on another drive.
        return ""


def is_there(path: Path) -> bool:
    return os.path.isfile(on_disk(path))  # noqa: PTH113


def locate(absolute: str, relative: str, blend: str) -> Path:
    """The first place that has the file, else the likeliest."""
    places = list(_places(absolute, relative, blend))
    return next((place for place in places if is_there(place)), places[0])


def _places(absolute: str, relative: str, blend: str) -> Iterator[Path]:
    folder = Path(blend).parent
    # A copy of a project must follow its own map, although the original is still there.
    if blend and relative:
        yield Path(os.path.normpath(folder / relative))
    yield Path(absolute)
    if blend and not relative:
        # It was first saved without the add-on, which could not note the way from there.
        names = absolute.replace("\\", "/").split("/")
        for start in range(1, len(names)):
            yield folder.joinpath(*names[start:])
        for start in range(1, len(names) - 1):
            yield folder.parent.joinpath(*names[start:])


# An editor that has not touched the file for this many seconds has finished writing it.
QUIET_SECONDS = 0.5


def stamp_of(path: Path) -> str:
    """Text that changes whenever the file is saved; empty if there is no such file."""
    try:
        status = on_disk(path).stat()
    except OSError:
        return ""
    return f"{status.st_size} {status.st_mtime_ns}"


@dataclass(slots=True)
class FileWatch:
    """Each save is due once: neither a reload that failed nor one that was undone comes again."""

    seen: str = ""
    since: float = 0.0
    handled: str = ""

    def is_due(self, stamp: str, loaded: str, now: float) -> bool:
        """`stamp` is the file's at the time `now`, and `loaded` the one that the scene shows."""
        if stamp != self.seen:
            self.seen, self.since = stamp, now
        if stamp == loaded:
            self.handled = stamp
        return stamp not in ("", self.handled) and now - self.since >= QUIET_SECONDS

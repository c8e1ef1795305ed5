"""Finds a map's file after a project has moved, and notices when the file has been saved."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ..paths import on_disk

# An editor that has not touched the file for this many seconds has finished writing it.
_QUIET_SECONDS = 0.5


def relative_path(path: Path, blend: str) -> str:
    """Return the path from the .blend's folder, with forward slashes, or "" if there is none."""
    try:
        return Path(os.path.relpath(path, Path(blend).parent)).as_posix() if blend else ""
    except ValueError:  # The map is on another drive.
        return ""


def is_there(path: Path) -> bool:
    return os.path.isfile(on_disk(path))  # noqa: PTH113


def locate(absolute: str, relative: str, blend: str) -> Path:
    """Return the first likely path at which the map exists, or else the likeliest path."""
    places = list(_places(absolute, relative, blend))
    return next((place for place in places if is_there(place)), places[0])


def _places(absolute: str, relative: str, blend: str) -> Iterator[Path]:
    folder = Path(blend).parent
    # Try the relative path first, so that a copied project finds its own map and not the original.
    if blend and relative:
        yield Path(os.path.normpath(folder / relative))
    yield Path(absolute)
    if blend and not relative:
        # The .blend was saved without the add-on, so no relative path was stored.
        names = absolute.replace("\\", "/").split("/")
        for start in range(1, len(names)):
            yield folder.joinpath(*names[start:])
        for start in range(1, len(names) - 1):
            yield folder.parent.joinpath(*names[start:])


def stamp_of(path: Path) -> str:
    """Return a text that changes whenever the file is saved, or "" if the file is missing."""
    try:
        status = on_disk(path).stat()
    except OSError:
        return ""
    return f"{status.st_size} {status.st_mtime_ns}"


@dataclass(slots=True)
class FileWatch:
    """Reports each save of a file once, so that a failed or undone reload is not repeated."""

    seen: str = ""
    since: float = 0.0
    handled: str = ""

    def is_due(self, stamp: str, loaded: str, now: float) -> bool:
        """Decide whether to reload.

        `stamp` is the file's `stamp_of` at the time `now`, and `loaded` is its stamp at the last
        load.
        """
        if stamp != self.seen:
            self.seen, self.since = stamp, now
        if stamp == loaded:
            self.handled = stamp
        return stamp not in ("", self.handled) and now - self.since >= _QUIET_SECONDS

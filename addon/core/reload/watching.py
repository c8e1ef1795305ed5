"""Notices that a file has been saved, and that the saving is over."""

from dataclasses import dataclass
from pathlib import Path

from ..packed import on_disk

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

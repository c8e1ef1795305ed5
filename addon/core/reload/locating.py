"""Finds a map again after it, its .blend, or both have moved."""

import os
from collections.abc import Iterator
from pathlib import Path

from ..packed import on_disk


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

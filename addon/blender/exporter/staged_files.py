"""Writes output files to a temporary folder, and moves them out once they are complete.

Blender's writers do not notice a full disk: they report success for a truncated file.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count, pairwise
from pathlib import Path
from typing import NamedTuple

from ...core.problems import BrushworkError, Problem

# The last bytes of a complete file. A compressed .blend ends with Zstandard's seek table.
_ENDINGS = {".blend": b"\xb1\xea\x92\x8f", ".png": b"IEND\xaeB`\x82", ".obj": b"\n", ".mtl": b"\n"}
# How many bytes to append to a file to test for a full disk. This is more than a block of any usual
# file system, so the write needs new space.
_PROBE_BYTES = 1 << 16
# `brushwork convert` sets the nanoseconds of a .blend's modification time to this value, and saving
# in Blender changes them. So a .blend1 backup that still has this value contains no work by the
# user, and may be overwritten.
_CONVERTED_NANOSECONDS = 42_100


class Converted(NamedTuple):
    problems: tuple[Problem, ...]
    notes: list[str]  # Messages about the output file, as opposed to problems in the map.


@contextmanager
def staging_folder(output: Path) -> Iterator[Path]:
    """Make a temporary folder beside the output, so that files can be moved out atomically."""
    # On Windows, files made in a `tempfile` folder are readable only by their owner, and keep those
    # permissions when they are moved.
    folder = output.parent.absolute() / f".brushwork{os.urandom(4).hex()}"
    folder.mkdir(parents=True)
    try:
        yield folder
    finally:
        remove_staged(folder)


def staged_file(folder: Path, output: Path) -> Path:
    return folder / output.with_suffix(output.suffix.lower()).name


def staged_blend(folder: Path) -> Path:
    """Return a temporary .blend path in the output's folder, so relative paths stay valid."""
    return Path(f"{folder}.blend")


def remove_staged(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    for file in folder.parent.glob(f"{staged_blend(folder).name}*"):
        file.unlink()


def check_complete(main: Path) -> None:
    """Raise `OSError` or `BrushworkError` if `main` or a file beside it was cut short."""
    for file in {main, *main.parent.iterdir()}:
        with file.open("r+b") as stream:
            size = stream.seek(0, os.SEEK_END)
            # Try to append to the file. If the disk is full, this raises the error that Blender's
            # writer ignored.
            stream.write(bytes(_PROBE_BYTES))
            stream.flush()
            os.fsync(stream.fileno())
            stream.truncate(size)
            # Check the last bytes of the main file and the .mtl only. An .obj's images are copied
            # verbatim, and may end in anything.
            ending = (
                _ENDINGS.get(file.suffix, b"") if file == main or file.suffix == ".mtl" else b""
            )
            stream.seek(max(size - len(ending), 0))
            if not size or stream.read() != ending:
                raise BrushworkError(f"{file.name} came out cut short; is the disk full?")


def move_into_place(main: Path, output: Path) -> None:
    # Move the main file last, so that an .obj never appears before its .mtl and images.
    for file in sorted(main.parent.iterdir(), key=lambda file: file == main):
        target = output if file == main else output.with_name(file.name)
        if target.is_file():
            shutil.copymode(target, file)
        if file.suffix == ".blend":
            _mark_as_converted(file)
            _keep_as_blend1(target)
        file.replace(target)


def _mark_as_converted(file: Path) -> None:
    stamp = file.stat().st_mtime_ns // 10**9 * 10**9 + _CONVERTED_NANOSECONDS
    os.utime(file, ns=(stamp, stamp))


def _keep_as_blend1(file: Path) -> None:
    """Rename a .blend to .blend1. Backups that the user saved move on to .blend2 and so on."""
    if not file.is_file():
        return
    names = (file.with_name(f"{file.name}{number}") for number in count(1))
    chain = [file, next(names)]
    while chain[-1].exists() and chain[-1].stat().st_mtime_ns % 10**9 != _CONVERTED_NANOSECONDS:
        chain.append(next(names))
    for newer, older in reversed(list(pairwise(chain))):
        newer.replace(older)

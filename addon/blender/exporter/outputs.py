"""Puts a file in an old one's place only once it is known to be whole.

Blender's writers do not notice a full disk: they report success for a file that is cut.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count, pairwise
from pathlib import Path
from typing import NamedTuple

from ...core.problems import BrushworkError, Problem

# How a whole file ends. A compressed .blend ends with Zstandard's seek table.
_ENDINGS = {".blend": b"\xb1\xea\x92\x8f", ".png": b"IEND\xaeB`\x82", ".obj": b"\n", ".mtl": b"\n"}
# Larger than a block of any usual file system.
_PROBE_BYTES = 1 << 16
# The time of a converted .blend ends in this fraction of a second. Saving it again changes that,
# which tells a backup with the user's work from one that can be made again.
_CONVERTED_NANOSECONDS = 42_100


class Converted(NamedTuple):
    problems: tuple[Problem, ...]
    notes: list[str]  # About the output.


@contextmanager
def staging_folder(output: Path) -> Iterator[Path]:
    """An empty folder beside the output, so that moving a file out of it is one step."""
    # Not `tempfile`: on Windows only its owner may read what is made in its folders, and a file
    # takes those permissions along when it moves.
    folder = output.parent.absolute() / f".brushwork{os.urandom(4).hex()}"
    folder.mkdir(parents=True)
    try:
        yield folder
    finally:
        remove_staged(folder)


def staged_file(folder: Path, output: Path) -> Path:
    return folder / output.with_suffix(output.suffix.lower()).name


def staged_blend(folder: Path) -> Path:
    """Where a .blend is first saved. Its relative paths have to start in the output's folder."""
    return Path(f"{folder}.blend")


def remove_staged(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    for file in folder.parent.glob(f"{staged_blend(folder).name}*"):
        file.unlink()


def check_whole(main: Path) -> None:
    """Of a file and those beside it. Raises `OSError` or `BrushworkError`."""
    for file in {main, *main.parent.iterdir()}:
        with file.open("r+b") as stream:
            size = stream.seek(0, os.SEEK_END)
            # Whatever stopped a writer halfway stops this too, and Python does say so.
            stream.write(bytes(_PROBE_BYTES))
            stream.flush()
            os.fsync(stream.fileno())
            stream.truncate(size)
            # An image that is only copied is as its author left it.
            ending = (
                _ENDINGS.get(file.suffix, b"") if file == main or file.suffix == ".mtl" else b""
            )
            stream.seek(max(size - len(ending), 0))
            if not size or stream.read() != ending:
                raise BrushworkError(f"{file.name} came out cut short; is the disk full?")


def move_into_place(main: Path, output: Path) -> None:
    # An .obj has a .mtl and images beside it, which have to be there first.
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
    """Older backups move up to .blend2 and so on, unless nobody has saved work in them."""
    if not file.is_file():
        return
    names = (file.with_name(f"{file.name}{number}") for number in count(1))
    chain = [file, next(names)]
    while chain[-1].exists() and chain[-1].stat().st_mtime_ns % 10**9 != _CONVERTED_NANOSECONDS:
        chain.append(next(names))
    for newer, older in reversed(list(pairwise(chain))):
        newer.replace(older)

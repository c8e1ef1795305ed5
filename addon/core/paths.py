"""Paths as game files write them: in any case, with either slash, and perhaps through an archive.

The path of a map inside an archive looks like `baseq3/pak0.pk3/maps/q3dm1.map`.
"""

import os
import posixpath
import re
from pathlib import Path, PurePath

_ESCAPED_BYTE = re.compile(r"\\x([89a-f][0-9a-f])")
GAME_ARCHIVES = (".pak", ".pk3", ".pk4", ".dpk")
COMPILED_SUFFIX = ".bsp"
LEVEL_SUFFIXES = (".map", COMPILED_SUFFIX)


def decode_name(field: bytes) -> str:
    r"""Decode a NUL-terminated name from a binary file. A non-UTF-8 byte is spelled like \xe9."""
    return field.partition(b"\0")[0].decode("utf-8", "backslashreplace")


def path_parts(path: str) -> list[str]:
    """Split a path into lower-case parts. `..` is resolved, and can remain only at the start."""
    parts = [part for part in path.lower().replace("\\", "/").split("/") if part not in ("", ".")]
    if ".." in parts:
        parts = [part for part in posixpath.normpath("/".join(parts)).split("/") if part != "."]
    return parts


def path_spellings(path: str) -> list[str]:
    r"""Return the spellings to try for a path: as written, and with bytes read as Windows-1252.

    For example, "caf\xe9" is also tried as "café".
    """
    ansi = _ESCAPED_BYTE.sub(lambda at: bytes.fromhex(at[1]).decode("cp1252", "replace"), path)
    return list(dict.fromkeys([path, ansi]))


def on_disk(path: Path) -> Path:
    """Return the file that is on disk: "pak0.pk3" for "pak0.pk3/maps/a.map", or else `path`."""
    archives = (each for each in path.parents if each.suffix.lower() in GAME_ARCHIVES)
    return next(filter(os.path.isfile, archives), path)


def is_compiled(path: PurePath) -> bool:
    """Whether a level's path names a compiled level, and not the .map that it was compiled from."""
    return path.suffix.lower() == COMPILED_SUFFIX

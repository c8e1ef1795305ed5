"""A map inside an archive has a path that leads through it: `baseq3/pak0.pk3/maps/q3dm1.map`."""

import os
import posixpath
import re
from pathlib import Path

# Paths as the games' files write them: in any case, and with either slash.

_ESCAPED_BYTE = re.compile(r"\\x([89a-f][0-9a-f])")


def name_in(field: bytes) -> str:
    """From a binary file, decoded as a map's text is. Junk may follow the first zero."""
    return field.partition(b"\0")[0].decode("utf-8", "backslashreplace")


def path_parts(path: str) -> list[str]:
    """The folders and file of a path, as they are compared. Only the first ones can be `..`."""
    words = [word for word in path.lower().replace("\\", "/").split("/") if word not in ("", ".")]
    if ".." in words:
        words = [word for word in posixpath.normpath("/".join(words)).split("/") if word != "."]
    return words


def readings(path: str) -> list[str]:
    r"""A path from a map; and, if it has a byte such as \xe9, the path that this is on Windows."""
    ansi = _ESCAPED_BYTE.sub(lambda at: bytes.fromhex(at[1]).decode("cp1252", "replace"), path)
    return list(dict.fromkeys([path, ansi]))


GAME_ARCHIVES = (".pak", ".pk3", ".pk4", ".dpk")


def on_disk(path: Path) -> Path:
    """The archive that a path leads through, or else the path itself."""
    archives = (each for each in path.parents if each.suffix.lower() in GAME_ARCHIVES)
    return next(filter(os.path.isfile, archives), path)

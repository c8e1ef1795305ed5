"""Opens a .map file. If the file is something else, the error says what it seems to be."""

import re
from pathlib import Path

from ...problems import BrushworkError
from .parser import parse_map
from .records import MapFile
from .side_table import KnownSides

# The largest released maps are a tenth of this size.
MAX_FILE_MEGABYTES = 256

_HEAD_BYTES = 2048
_LEAD = rb"(?:\xef\xbb\xbf)?(?:\s|//[^\n]*+)*+"
# Formats that also use the suffix .map, or that users pick by mistake. Each entry is a pattern for
# the start of the file, and a description for the error message.
_OTHER_FORMATS = (
    (
        rb"\xff\xfe|\xfe\xff|(?:[\t-~]\x00){8}|(?:\x00[\t-~]){8}",
        "UTF-16 text: save it as UTF-8 or ANSI",
    ),
    (
        rb"[\x1d\x1e]\x00{3}|[IVRQFr]BSP|BSP2|2PSB",
        "a compiled BSP: rename it to end in .bsp",
    ),
    (rb"[\x05-\x09]\x00{3}|BLM\x1a", "a binary map of the Build engine, which has no brushes"),
    (rb"(?s:.{4})RMF|JHMF", "a Hammer or J.A.C.K. project: export it as .map from the editor"),
    (_LEAD + rb"iwmap\b", "a Call of Duty map (iwmap), which is not supported"),
    (
        _LEAD + rb"(?:versioninfo|visgroups|viewsettings|world)\s*\{",
        "a Source engine VMF, which is not supported",
    ),
    (
        _LEAD + rb'(?:\)\]\}|\{\s*"(?:version|file|sources|sourceRoot|names|mappings)"\s*:)',
        "a JavaScript source map, not a level",
    ),
    (_LEAD + rb'[\[{\s]+"[^"\n]*"\s*:', "JSON data, not a level"),
    (rb"(?:[^\x01-\x08]*+[\x01-\x08]){4}", "binary data, not the text of a level"),
)


def read_map(path: Path, known: KnownSides | None = None) -> MapFile:
    """Read a map file. Raise `BrushworkError` if it is not a map, or `OSError` if unreadable."""
    return map_of(read_map_bytes(path), path.name, known)


def read_map_bytes(path: Path) -> bytes:
    if path.stat().st_size > MAX_FILE_MEGABYTES << 20:
        raise BrushworkError(f"{path.name} is larger than the limit of {MAX_FILE_MEGABYTES} MB")
    return path.read_bytes()


def map_of(data: bytes, name: str, known: KnownSides | None = None) -> MapFile:
    """Parse the content of the file `name`. Raise `BrushworkError` if it is not a map."""
    for start, what in _OTHER_FORMATS:
        if re.match(start, data[:_HEAD_BYTES]):
            raise BrushworkError(f"{name} seems to be {what}")

    source = parse_map(data, known)
    if not source.entities and not source.problems:
        raise BrushworkError(f"{name} is empty")
    has_content = source.textures or any(entity.classname for entity in source.entities)
    if source.problems and not has_content:
        raise BrushworkError(
            f"{name} seems to be some other text: it has no entity and no brush "
            f"(line {source.problems[0].line}: {source.problems[0].message})"
        )
    return source

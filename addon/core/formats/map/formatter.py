"""Formats a map's entities, brushes and patches as text that the strictest compiler accepts."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ...arrays import Floats
from .lexer import MARKERS, NAME, SIDE_PARTS
from .records import FaceFormat, Pair

NO_TEXTURE = "__TB_empty"  # TrenchBroom's name for a face with no texture.
_DECIMALS = 12


class Dialect(NamedTuple):
    """The map syntax in which to write new brush sides."""

    face_format: FaceFormat
    extras: str = ""  # Written after each side's projection, such as Quake 2's "0 0 0".
    version: int | None = None


class SideText(NamedTuple):
    plane: Sequence[float]
    texture: str
    projection: Sequence[float]
    face_format: FaceFormat


def number(value: float) -> str:
    """Format a number with no exponent, and never as -0."""
    return np.format_float_positional(round(float(value), _DECIMALS) + 0.0, _DECIMALS, trim="-")


def numbers(values: Iterable[float]) -> str:
    return " ".join(map(number, values))


def shortest(value: float, tolerance: float) -> float:
    """Round a value to the fewest decimals that keep it within `tolerance`."""
    near = (round(value, decimals) for decimals in range(_DECIMALS))
    return next((each for each in near if abs(each - value) <= tolerance), value)


def plain_text(text: str) -> str:
    """Make text safe to put in double quotes.

    Double quotes become single quotes, because most compilers end a string even at an escaped
    quote.
    """
    text = re.sub(r"\r\n?|\n", r"\\n", re.sub(r'\\*"', "'", text))
    return re.sub(r"[\x00-\x1f]", " ", text)


def plain_key(key: str) -> str:
    """Make a key safe to quote. Strip trailing backslashes, which would escape the end quote."""
    return plain_text(key).rstrip("\\")


def plain_name(name: str) -> str:
    """Change a texture's name to ASCII that needs no quotes. qbsp reads other bytes as blanks."""
    letters = unicodedata.normalize("NFKD", name.strip())
    name = "".join(each for each in letters if not unicodedata.combining(each))
    name = re.sub(r'[^!-~]|[";]|/(?=[/*])|^[#$(\[}]', "_", name)
    return name if name not in ("", "{") else NO_TEXTURE


def pair_text(key: str, value: str) -> str:
    return f'"{key}" "{value}"'


def name_text(name: str, face_format: FaceFormat) -> str:
    is_bare = face_format is not FaceFormat.BRUSH_DEF3 and not re.search(r'[\s"]', name)
    return name if is_bare and name else '"' + name.replace('"', r"\"") + '"'


def side_text(side: SideText, extras: str = "") -> str:
    values = iter([*side.plane, *side.projection])
    name, words = name_text(side.texture, side.face_format), []
    for word in " ".join(SIDE_PARTS[side.face_format]).split():
        words.append(number(next(values)) if word == "n" else name if word == NAME else word)
    marker = f"//{MARKERS[side.face_format]}" if side.face_format in MARKERS else ""
    return " ".join(filter(None, [*words, extras, marker]))


def brush_text(sides: Sequence[SideText], dialect: Dialect) -> str:
    lines = [side_text(side, dialect.extras) for side in sides]
    keyword = {FaceFormat.BRUSH_DEF: "brushDef", FaceFormat.BRUSH_DEF3: "brushDef3"}
    if dialect.face_format in keyword:
        lines = [keyword[dialect.face_format], "{", *lines, "}"]
    return "\n".join(["{", *lines, "}"])


def patch_text(points: Floats, texture: str, dialect: Dialect) -> str:
    """Format a patchDef2 from (m, n, 5) control points."""
    rows = ["( " + " ".join(f"( {numbers(point)} )" for point in row) + " )" for row in points]
    head = [name_text(texture, dialect.face_format), f"( {numbers(points.shape[:2])} 0 0 0 )"]
    return "\n".join(["{", "patchDef2", "{", *head, "(", *rows, ")", "}", "}"])


def entity_text(pairs: Iterable[Pair], primitives: Iterable[str] = ()) -> str:
    return "\n".join(["{", *(pair_text(*pair) for pair in pairs), *primitives, "}"])

"""Reads one side of a brush, in any dialect and any layout."""

import re
from dataclasses import dataclass

from .lexer import (
    AXES,
    EQUATION,
    GAP,
    MARKERS,
    MATRIX,
    NUMBER,
    OFFSETS,
    POINTS,
    SPACES,
    Lexer,
    MapSyntaxError,
    rest_of_name,
    shape_pattern,
)
from .records import WORDS, FaceFormat

# X offset, Y offset, rotation, X scale and Y scale.
DEFAULT_OFFSETS = [0.0, 0.0, 0.0, 1.0, 1.0]

# SiN writes flags as words. This maps each word to Quake 2's (contents, surface flags) bits.
_SIN_FLAGS = {
    "+window": (0x2, 0),
    "+lava": (0x8, 0),
    "+slime": (0x10, 0),
    "+water": (0x20, 0),
    "+playerclip": (0x10000, 0),
    "+monsterclip": (0x20000, 0),
    "+origin": (0x1000000, 0),
    "+detail": (0x8000000, 0),
    "+sky": (0, 0x4),
    "+nodraw": (0, 0x80),
    "+hint": (0, 0x100),
    "+skip": (0, 0x200),
}

_PLANE = re.compile(f"{shape_pattern(POINTS)}|{shape_pattern(EQUATION)}")
_MATRIX_START = re.compile(shape_pattern("( ( n"))
_AXES_START = re.compile(rf"{GAP}\[")
# An unquoted texture name may contain spaces, as in `old wall 0 0 0 1 1`, but only if the right
# count of numbers follows it. If the second word is a number, it is not part of the name, unless
# the side has Valve 220 axes.
_END = r"[ \t]*+(?:[\n(};]|//|\Z)"
_FLAGS = rf"(?:[ \t]++{NUMBER}){{3}}"
_NO_NUMBER = r"(?![ \t]++[-+.]?[0-9])"
SPACED_NAME = re.compile(
    rest_of_name(r"\[")
    + f"|{_NO_NUMBER}"
    + rest_of_name(rf"{NUMBER}(?:[ \t]++{NUMBER}){{4}}(?:{_FLAGS})?{_END}")
)
SPACED_LAST_NAME = re.compile(_NO_NUMBER + rest_of_name(rf"{NUMBER}(?:[ \t]++{NUMBER}){{2}}{_END}"))
_MARKER = re.compile(r"[ \t]*(?://|;)[ \t]*(TX[12])\b")
# SiN's trailing words: `+flag`, `-flag` or `key value`, up to the end of the line.
_WORDS = re.compile(
    r'[ \t]+((?:[-+][A-Za-z]|[A-Za-z_]+[ \t]+[^\s(){}])(?:(?!//)[^\n(){}";])*)(?<!\s)', re.ASCII
)
_BRACE = re.compile(rf'[{{}}](?=[{SPACES}{{}}("/]|\Z)')
_TOKEN = re.compile(rf"[{{}}]?[^{SPACES}(){{}}]+|[\s\S]")


@dataclass(frozen=True, slots=True)
class Side:
    face_format: FaceFormat
    plane: list[float]
    projection: list[float]
    texture: str
    flags: list[float]  # Contents, surface flags and value; or empty.
    extras: int


def read_side(lexer: Lexer) -> Side | None:
    """Read the side at the cursor. If its plane is unreadable, report it and return None."""
    start, line = lexer.position, lexer.line
    plane: list[float] = []
    texture = ""
    try:
        plane = lexer.try_shape(EQUATION) or lexer.shape(POINTS)
        if len(plane) == 4 or lexer.sees(_MATRIX_START):
            face_format = FaceFormat.BRUSH_DEF3 if len(plane) == 4 else FaceFormat.BRUSH_DEF
            projection = lexer.shape(MATRIX)
            texture = lexer.name(SPACED_LAST_NAME)
        else:
            texture = lexer.name(SPACED_NAME)
            face_format = FaceFormat.VALVE if lexer.sees(_AXES_START) else FaceFormat.STANDARD
            projection = lexer.shape(AXES if face_format is FaceFormat.VALVE else OFFSETS)
    except MapSyntaxError as error:
        if not lexer.peek():
            return None  # The file is cut short, which the parser reports.
        lexer.position = start
        skip_to_next_side(lexer)
        if len(plane) == 9:
            # The plane was read, so only the texture alignment is lost.
            lexer.report(f"face's texture alignment reset: {error}", line)
            return Side(FaceFormat.STANDARD, plane, DEFAULT_OFFSETS, texture, [], 0)
        lexer.report(f"face skipped: {error}", line)
        return None

    numbers = lexer.numbers()
    flags, extras = numbers[:3] if len(numbers) >= 3 else [], len(numbers)
    if (words := lexer.take(_WORDS)) and not numbers:
        flags, extras = _sin_flags(words[1]), WORDS
    if face_format is FaceFormat.STANDARD and (marker := lexer.take(_MARKER)):
        face_format = next(each for each, text in MARKERS.items() if text == marker[1])
    return Side(face_format, plane, projection, texture, flags, extras)


def skip_to_next_side(lexer: Lexer) -> None:
    """Move the cursor to the next plane or brace."""
    lexer.take(_TOKEN)
    while lexer.peek() and not lexer.sees(_PLANE) and not lexer.sees(_BRACE):
        lexer.take(_TOKEN)


def _sin_flags(words: str) -> list[float]:
    known = [_SIN_FLAGS[word] for word in set(words.lower().split()) if word in _SIN_FLAGS]
    return [*map(sum, zip(*known, strict=True)), 0] if known else []

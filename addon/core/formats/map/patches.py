"""Reads the body of a `patchDef2`, a `patchDef3` or one of their `WS` kin."""

import re

import numpy as np

from ...arrays import Floats
from .grammar import rest_of_name
from .lexer import Lexer, MapSyntaxError

# Control points each way. Quake 3's editors stop at 31, and Doom 3's at 99.
MAX_PATCH_SIZE = 255
# Segments to a piece, each way.
MAX_SUBDIVISIONS = 64

# Medal of Honor adds words to the header.
_REST_OF_HEADER = re.compile(r"[^(){}]*")
_SPACED_NAME = re.compile(r"(?![ \t]*+\()" + rest_of_name(r"\n\s*+\("))


def read_patch(lexer: Lexer, keyword: str) -> tuple[str, Floats, tuple[int, int] | None]:
    """The texture, the (m, n, 5) control points and, if the patch fixes them, its subdivisions."""
    texture = lexer.name(_SPACED_NAME)
    is_fixed, has_colours = "3" in keyword, keyword.endswith("ws")
    header = lexer.shape("( n n n n" if is_fixed else "( n n")
    if not all(3 <= size <= MAX_PATCH_SIZE and size % 2 == 1 for size in header[:2]):
        raise MapSyntaxError(
            f"its size is {header[0]:g} x {header[1]:g}, "
            f"but each must be odd and from 3 to {MAX_PATCH_SIZE}"
        )
    if not all(count <= MAX_SUBDIVISIONS for count in header[2:]):
        raise MapSyntaxError(f"it asks for more than {MAX_SUBDIVISIONS} subdivisions")

    lexer.numbers()
    lexer.take(_REST_OF_HEADER)
    lexer.shape(") (")
    rows = []
    for _ in range(int(header[0])):
        lexer.shape("(")
        rows.append([_control_point(lexer, has_colours=has_colours) for _ in range(int(header[1]))])
        lexer.shape(")")
    lexer.shape(")")
    is_fixed = is_fixed and (any(header[2:]) or not has_colours)
    subdivisions = (int(max(header[2], 1)), int(max(header[3], 1))) if is_fixed else None
    return texture, np.array(rows), subdivisions


def _control_point(lexer: Lexer, *, has_colours: bool) -> list[float]:
    if not has_colours:
        return lexer.shape("( n n n n n )")
    point = lexer.shape("( n n n n n")
    lexer.numbers()
    lexer.shape(")")
    return point

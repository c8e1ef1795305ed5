"""Gathers the sides of a whole map into arrays.

Editors write thousands of sides alike: one to a line, with single spaces. After a side has been
read the general way, the lines that repeat its layout are only matched, and NumPy converts them
all at the end. Their pattern is a narrowing of the general one, so the result is the same.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from ...arrays import Floats, Ints, ranges, starts_of
from .grammar import DECIMAL, MARKERS, NAME, SIDE_PARTS
from .lexer import Lexer
from .records import WORDS, FaceFormat, Sides
from .sides import Side

# Printable ASCII that needs no thought: no escape, no bracket, and nothing like a comment.
_PLAIN_NAME = r'(?:"[!#-\[\]-~]++"|(?![#;}]|/[/*])[!#-\'*-Z^-~]++)'
_MOST_EXTRAS = 6
_READING: dict[str, Any] = {"comments": None, "quotechar": '"', "ndmin": 2}

_PLANE, _PROJECTION, _FLAGS, _COLUMNS = 0, 9, 20, 23


@dataclass(frozen=True, slots=True, eq=False)
class _Layout:
    face_format: FaceFormat
    extras: int
    lines: re.Pattern[str]  # Matches one or more.
    name_field: int  # Where the name is, among a line's fields.
    number_fields: list[int]
    columns: list[int]  # Where each of those numbers goes, in a row of the table.


@cache
def _layout(face_format: FaceFormat, extras: int) -> _Layout:
    tokens = " ".join(SIDE_PARTS[face_format]).split() + ["n"] * extras
    line = " ".join({"n": DECIMAL, NAME: _PLAIN_NAME}.get(t, re.escape(t)) for t in tokens)
    if face_format in MARKERS:
        line += f" (?://|;){MARKERS[face_format]}"
    # A side could go on in the next line, so that has to open a side or close the brush.
    lines = re.compile(rf"(?:{line}[ \t]*+\n[ \t]*+(?=[(}}]))++")

    plane_size = SIDE_PARTS[face_format][0].split().count("n")
    columns = [
        *range(_PLANE, _PLANE + plane_size),
        *range(_PROJECTION, _PROJECTION + tokens.count("n") - plane_size - extras),
        *range(_FLAGS, _COLUMNS if extras >= 3 else _FLAGS),
    ]
    fields = [index for index, token in enumerate(tokens) if token == "n"][: len(columns)]
    return _Layout(face_format, extras, lines, tokens.index(NAME), fields, columns)


class SideTable:
    def __init__(self) -> None:
        self._count = 0
        self._layout: _Layout | None = None
        # A run is sides on consecutive lines: (brush, first line, sides, form, extras, flagged).
        self._runs: list[tuple[int, int, int, int, int, bool]] = []
        self._singles: list[tuple[int, Side, tuple[int, int]]] = []
        # For each run that is only matched: (first row, sides, position, text).
        self._texts: dict[_Layout, list[tuple[int, int, int, str]]] = defaultdict(list)

    def add(self, side: Side, brush: int, line: int, span: tuple[int, int]) -> None:
        self._runs.append((brush, line, 1, side.face_format, side.extras, bool(side.flags)))
        self._singles.append((self._count, side, span))
        self._count += 1
        if side.extras != WORDS and side.extras <= _MOST_EXTRAS:
            self._layout = _layout(side.face_format, side.extras)

    def take_in_bulk(self, lexer: Lexer, brush: int) -> bool:
        """Step over the lines that are laid out like the last side. Says if there were any."""
        layout, line = self._layout, lexer.line
        if layout is None or not (match := lexer.take(layout.lines)):
            return False
        count = lexer.line - line
        self._runs.append(
            (brush, line, count, layout.face_format, layout.extras, layout.extras >= 3)
        )
        self._texts[layout].append((self._count, count, match.start(), match[0]))
        self._count += count
        return True

    def finish(self, brush_count: int) -> tuple[Sides, list[str], Ints]:
        """The first `brush_count` brushes' sides, their names, and their spans in the text."""
        table, names, spans = self._convert()
        runs = np.array(self._runs, dtype=np.int64).reshape(-1, 6)
        runs = runs[runs[:, 0] < brush_count]
        brushes, _, _, formats, extras, has_flags = np.repeat(runs, runs[:, 2], axis=0).T.copy()
        table, names = table[: len(brushes)], names[: len(brushes)]
        numbers = {name: index for index, name in enumerate(dict.fromkeys(names))}
        sides = Sides(
            brushes=brushes,
            lines=ranges(runs[:, 1], runs[:, 2]),
            formats=formats,
            planes=table[:, _PLANE:_PROJECTION],
            projections=table[:, _PROJECTION:_FLAGS],
            textures=np.fromiter(map(numbers.__getitem__, names), np.int64, len(names)),
            flags=_as_flag_words(table[:, _FLAGS:]),
            has_flags=has_flags.astype(np.bool_),
            extras=extras,
        )
        return sides, list(numbers), spans[: len(brushes)]

    def _convert(self) -> tuple[Floats, list[str], Ints]:
        table = np.zeros((self._count, _COLUMNS))
        names = np.empty(self._count, dtype=object)
        spans = np.empty((self._count, 2), dtype=np.int64)
        for row, side, span in self._singles:
            table[row, _PLANE : _PLANE + len(side.plane)] = side.plane
            table[row, _PROJECTION : _PROJECTION + len(side.projection)] = side.projection
            table[row, _FLAGS : _FLAGS + len(side.flags)] = side.flags
            names[row], spans[row] = side.texture, span
        for layout, runs in self._texts.items():
            firsts, counts, positions, texts = zip(*runs, strict=True)
            rows = ranges(np.array(firsts), np.array(counts))
            lines = "".join(texts).rstrip().split("\n")
            moves = np.array(positions) - starts_of(_lengths(texts))[:-1]
            spans[rows] = _stripped_spans(lines) + np.repeat(moves, counts)[:, np.newaxis]
            plane = SIDE_PARTS[layout.face_format][0]
            size, brackets = plane.count("n"), plane.count(")")
            table[rows, :size] = np.loadtxt(lines, usecols=layout.number_fields[:size], **_READING)
            # What follows the plane is the same on thousands of sides, and is converted once.
            rests = [line.split(")", brackets)[-1] for line in lines]
            examples = dict(zip(rests, lines, strict=True))
            numbers = {rest: number for number, rest in enumerate(examples)}
            fields = np.loadtxt(
                examples.values(),
                dtype=[("name", object), ("numbers", np.float64, len(layout.columns) - size)],
                usecols=[layout.name_field, *layout.number_fields[size:]],
                **_READING,
            ).reshape(-1)
            alike = np.fromiter(map(numbers.__getitem__, rests), np.int64, len(rests))
            table[rows[:, np.newaxis], layout.columns[size:]] = fields["numbers"][alike]
            names[rows] = fields["name"][alike]
        return table, names.tolist(), spans


def _stripped_spans(lines: list[str]) -> Ints:
    """Where each line is in all of them joined, less the blanks at its two ends."""
    starts = starts_of(_lengths(lines) + 1)[:-1]
    ends = starts + _lengths(map(str.rstrip, lines))
    return np.column_stack([ends - _lengths(map(str.strip, lines)), ends])


def _lengths(texts: Iterable[str]) -> Ints:
    return np.fromiter(map(len, texts), np.int64)


def _as_flag_words(numbers: Floats) -> Ints:
    """Editors write the top bit as a large number or as a negative one."""
    words: Ints = np.mod(np.trunc(np.nan_to_num(numbers, posinf=0, neginf=0)), 2**32).astype(
        np.int64
    )
    return words

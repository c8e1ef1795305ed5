"""Gathers the sides of a whole map into arrays.

Editors write thousands of sides alike: one to a line, with single spaces. After a side has been
read the general way, the lines that repeat its layout are only matched, and NumPy converts them
all at the end. Their pattern is a narrowing of the general one, so the result is the same.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from itertools import chain, count, islice
from typing import Any

import numpy as np

from ...arrays import Floats, Ints, ranges, starts_of
from .lexer import MARKERS, NAME, SIDE_PARTS, Lexer
from .records import WORDS, FaceFormat, Sides
from .sides import Side

# Printable ASCII that needs no thought: no escape, no bracket, and nothing like a comment.
_PLAIN_NAME = r'(?:"[!#-\[\]-~]++"|(?![#;}]|/[/*])[!#-\'*-Z^-~]++)'
_PLAIN_NUMBER = r"-?+[0-9]++\.?+[0-9]*+(?:[eE][-+]?+[0-9]++|)"
_LONGEST_RUN = 1 << 16  # Of those that are looked for among the known ones.
_MOST_EXTRAS = 6
_LINES_PER_CALL = 1 << 14  # No other thread runs while NumPy reads text.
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
    line = " ".join({"n": _PLAIN_NUMBER, NAME: _PLAIN_NAME}.get(t, re.escape(t)) for t in tokens)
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


# Sides on consecutive lines, laid out alike: the first's row, how many, their place in the text.
_Run = tuple[int, int, int, _Layout]


@dataclass(slots=True)
class KnownSides:
    """Those of the last text that was read. What the next one repeats is not converted again."""

    runs: dict[str, _Run] = field(default_factory=dict)  # By their text.
    columns: tuple[Any, ...] = ()  # As `_convert` gives them.


class SideTable:
    def __init__(self, known: KnownSides) -> None:
        self._count = 0
        self._layout: _Layout | None = None
        self._known = known
        # For every run, and every other side: brush, first line, sides, form, extras, flagged.
        self._runs: list[int] = []
        self._singles: list[tuple[int, Side, tuple[int, int]]] = []
        self._matched: dict[_Layout, list[tuple[_Run, str]]] = defaultdict(list)
        self._repeated: list[tuple[_Run, str]] = []

    def add(self, side: Side, brush: int, line: int, span: tuple[int, int]) -> None:
        self._runs += brush, line, 1, side.face_format, side.extras, bool(side.flags)
        self._singles.append((self._count, side, span))
        self._count += 1
        if side.extras != WORDS and side.extras <= _MOST_EXTRAS:
            self._layout = _layout(side.face_format, side.extras)

    def take_in_bulk(self, lexer: Lexer, brush: int) -> bool:
        """Step over the lines that are laid out like the last side. Says if there were any."""
        layout, line, start = self._layout, lexer.line, lexer.position
        end = lexer.text.find("}", start, start + _LONGEST_RUN) if self._known.runs else start
        if earlier := self._known.runs.get(text := lexer.text[start : max(end, start)]):
            (_, sides, _, layout), runs = earlier, self._repeated
        elif layout and (match := layout.lines.match(lexer.text, start)):
            text, runs = match[0], self._matched[layout]
            sides = text.count("\n")
        else:
            return False
        lexer.position += len(text)
        self._runs += brush, line, sides, layout.face_format, layout.extras, layout.extras >= 3
        runs.append(((self._count, sides, start, layout), text))
        self._count += sides
        return True

    def finish(self, brush_count: int) -> tuple[Sides, list[str], Ints]:
        """The first `brush_count` brushes' sides, their names, and their spans in the text."""
        table, names, spans = self._convert()
        runs = np.fromiter(self._runs, np.int64).reshape(-1, 6)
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
        for layout, matched in self._matched.items():
            rows, positions, counts = _columns(run for run, _ in matched)
            texts = [text for _, text in matched]
            lines = "".join(texts).rstrip().split("\n")
            moves = positions - starts_of(_lengths(texts))[:-1]
            spans[rows] = _stripped_spans(lines) + np.repeat(moves, counts)[:, np.newaxis]
            numbers, names[rows] = _read_lines(lines, layout)
            table[rows] = numbers
        known = self._known
        if self._repeated:
            rows, positions, counts = _columns(run for run, _ in self._repeated)
            earlier, origins, _ = _columns(known.runs[text] for _, text in self._repeated)
            table[rows], names[rows], spans[rows] = (c.take(earlier, axis=0) for c in known.columns)
            spans[rows] += np.repeat(positions - origins, counts)[:, np.newaxis]
        every = chain(self._repeated, *self._matched.values())
        known.runs, known.columns = {text: run for run, text in every}, (table, names, spans)
        return table, names.tolist(), spans


def _columns(runs: Iterable[_Run]) -> tuple[Ints, Ints, Ints]:
    """The rows of all their sides, and each run's position and number of sides."""
    firsts, counts, positions, _ = zip(*runs, strict=True)
    sizes = np.array(counts, dtype=np.int64)
    return ranges(np.array(firsts, dtype=np.int64), sizes), np.array(positions, np.int64), sizes


def _read_lines(lines: list[str], layout: _Layout) -> tuple[Floats, Any]:
    """Their rows of the table, and their names."""
    plane = SIDE_PARTS[layout.face_format][0]
    size, brackets = plane.count("n"), plane.count(")")
    # What follows the plane is the same on thousands of sides, and is converted once.
    rests = [line.split(")", brackets)[-1] for line in lines]
    examples = dict(zip(rests, lines, strict=True))
    numbers = dict(zip(examples, count()))
    fields = np.loadtxt(
        examples.values(),
        dtype=[("name", object), ("numbers", np.float64, len(layout.columns) - size)],
        usecols=[layout.name_field, *layout.number_fields[size:]],
        **_READING,
    ).reshape(-1)
    distinct = np.zeros((len(fields), _COLUMNS))
    distinct[:, layout.columns[size:]] = fields["numbers"]
    alike = np.fromiter(map(numbers.__getitem__, rests), np.int64, len(rests))
    table, planes = distinct.take(alike, axis=0), map(str.removesuffix, lines, rests)
    for first in range(0, len(lines), _LINES_PER_CALL):
        table[first : first + _LINES_PER_CALL, :size] = np.loadtxt(
            islice(planes, _LINES_PER_CALL), usecols=layout.number_fields[:size], **_READING
        )
    return table, fields["name"][alike]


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

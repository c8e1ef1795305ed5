"""Gathers the brush sides of a whole map into arrays.

Editors write thousands of sides in the same layout: one per line, with single spaces. For speed,
once `read_side` has parsed a side, later lines in the same layout are only matched by a regex.
Consecutive matching lines form a group, and NumPy converts all groups at the end. The regex accepts
a subset of the grammar, so the result is the same as from `read_side`.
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

# A texture name in printable ASCII, with no escape, no bracket and nothing like a comment.
_PLAIN_NAME = r'(?:"[!#-\[\]-~]++"|(?![#;}]|/[/*])[!#-\'*-Z^-~]++)'
_PLAIN_NUMBER = r"-?+[0-9]++\.?+[0-9]*+(?:[eE][-+]?+[0-9]++|)"
# A brush whose sides take more characters than this is not looked up in the `KnownSides` cache.
_MAX_CACHED_TEXT = 1 << 16
_MAX_EXTRAS = 6
_LINES_PER_CALL = 1 << 14  # Small batches, because NumPy blocks other threads while it parses.
_LOADTXT_OPTIONS: dict[str, Any] = {"comments": None, "quotechar": '"', "ndmin": 2}

# Each side becomes one row of a table of numbers. These are the columns at which its plane, texture
# projection and flags start, and the number of columns.
_PLANE, _PROJECTION, _FLAGS, _COLUMNS = 0, 9, 20, 23


@dataclass(frozen=True, slots=True, eq=False)
class _Layout:
    """One way of writing a side on a line: a face format, and a count of trailing numbers."""

    face_format: FaceFormat
    extras: int
    lines: re.Pattern[str]  # Matches one or more lines in this layout.
    name_field: int  # The index of the texture name among a line's fields.
    number_fields: list[int]
    columns: list[int]  # The table column for each of `number_fields`.


@cache
def _layout(face_format: FaceFormat, extras: int) -> _Layout:
    tokens = " ".join(SIDE_PARTS[face_format]).split() + ["n"] * extras
    line = " ".join({"n": _PLAIN_NUMBER, NAME: _PLAIN_NAME}.get(t, re.escape(t)) for t in tokens)
    if face_format in MARKERS:
        line += f" (?://|;){MARKERS[face_format]}"
    # Because a side may span lines, require the next line to start a side or close the brush.
    lines = re.compile(rf"(?:{line}[ \t]*+\n[ \t]*+(?=[(}}]))++")

    plane_size = SIDE_PARTS[face_format][0].split().count("n")
    columns = [
        *range(_PLANE, _PLANE + plane_size),
        *range(_PROJECTION, _PROJECTION + tokens.count("n") - plane_size - extras),
        *range(_FLAGS, _COLUMNS if extras >= 3 else _FLAGS),
    ]
    fields = [index for index, token in enumerate(tokens) if token == "n"][: len(columns)]
    return _Layout(face_format, extras, lines, tokens.index(NAME), fields, columns)


# Consecutive sides with the same layout, as (index of the first side, number of sides, offset in
# the text, layout).
_SideGroup = tuple[int, int, int, _Layout]


@dataclass(slots=True)
class KnownSides:
    """A cache of the last parsed map's sides, so that a reload parses only changed brushes."""

    # Keyed by the text of consecutive sides.
    groups: dict[str, _SideGroup] = field(default_factory=dict)
    columns: tuple[Any, ...] = ()  # The table, texture names and spans from `SideTable._convert`.


class SideTable:
    def __init__(self, known: KnownSides) -> None:
        self._count = 0
        self._layout: _Layout | None = None
        self._known = known
        # A flat list with six numbers for each group of consecutive sides: brush index, first line
        # number, side count, `FaceFormat`, count of trailing numbers, and whether they have flags.
        self._groups: list[int] = []
        self._singles: list[tuple[int, Side, tuple[int, int]]] = []
        self._matched: dict[_Layout, list[tuple[_SideGroup, str]]] = defaultdict(list)
        self._repeated: list[tuple[_SideGroup, str]] = []

    def add(self, side: Side, brush: int, line: int, span: tuple[int, int]) -> None:
        self._groups += brush, line, 1, side.face_format, side.extras, bool(side.flags)
        self._singles.append((self._count, side, span))
        self._count += 1
        if side.extras != WORDS and side.extras <= _MAX_EXTRAS:
            self._layout = _layout(side.face_format, side.extras)

    def take_in_bulk(self, lexer: Lexer, brush: int) -> bool:
        """Read consecutive sides at the cursor on the fast path. Return False if none qualifies.

        Sides qualify if they have the previous side's layout, or are in the `KnownSides` cache.
        """
        layout, line, start = self._layout, lexer.line, lexer.position
        end = lexer.text.find("}", start, start + _MAX_CACHED_TEXT) if self._known.groups else start
        if earlier := self._known.groups.get(text := lexer.text[start : max(end, start)]):
            (_, sides, _, layout), groups = earlier, self._repeated
        elif layout and (match := layout.lines.match(lexer.text, start)):
            text, groups = match[0], self._matched[layout]
            sides = text.count("\n")
        else:
            return False
        lexer.position += len(text)
        self._groups += brush, line, sides, layout.face_format, layout.extras, layout.extras >= 3
        groups.append(((self._count, sides, start, layout), text))
        self._count += sides
        return True

    def finish(self, brush_count: int) -> tuple[Sides, list[str], Ints]:
        """Return the sides, texture names and spans of the first `brush_count` brushes."""
        table, names, spans = self._convert()
        groups = np.fromiter(self._groups, np.int64).reshape(-1, 6)
        groups = groups[groups[:, 0] < brush_count]
        brushes, _, _, formats, extras, has_flags = np.repeat(groups, groups[:, 2], axis=0).T.copy()
        table, names = table[: len(brushes)], names[: len(brushes)]
        numbers = {name: index for index, name in enumerate(dict.fromkeys(names))}
        sides = Sides(
            brushes=brushes,
            lines=ranges(groups[:, 1], groups[:, 2]),
            formats=formats,
            planes=table[:, _PLANE:_PROJECTION],
            projections=table[:, _PROJECTION:_FLAGS],
            textures=np.fromiter(map(numbers.__getitem__, names), np.int64, len(names)),
            flags=_unsigned_flags(table[:, _FLAGS:]),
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
            rows, positions, counts = _columns(group for group, _ in matched)
            texts = [text for _, text in matched]
            lines = "".join(texts).rstrip().split("\n")
            shifts = positions - starts_of(_lengths(texts))[:-1]
            spans[rows] = _stripped_spans(lines) + np.repeat(shifts, counts)[:, np.newaxis]
            numbers, names[rows] = _read_lines(lines, layout)
            table[rows] = numbers
        known = self._known
        if self._repeated:
            rows, positions, counts = _columns(group for group, _ in self._repeated)
            earlier, origins, _ = _columns(known.groups[text] for _, text in self._repeated)
            table[rows], names[rows], spans[rows] = (c.take(earlier, axis=0) for c in known.columns)
            spans[rows] += np.repeat(positions - origins, counts)[:, np.newaxis]
        every = chain(self._repeated, *self._matched.values())
        known.groups, known.columns = {text: group for group, text in every}, (table, names, spans)
        return table, names.tolist(), spans


def _columns(groups: Iterable[_SideGroup]) -> tuple[Ints, Ints, Ints]:
    """Return the indices of all the groups' sides, and each group's text offset and side count."""
    firsts, counts, positions, _ = zip(*groups, strict=True)
    sizes = np.array(counts, dtype=np.int64)
    return ranges(np.array(firsts, dtype=np.int64), sizes), np.array(positions, np.int64), sizes


def _read_lines(lines: list[str], layout: _Layout) -> tuple[Floats, Any]:
    """Convert lines of one layout into table rows and texture names."""
    plane = SIDE_PARTS[layout.face_format][0]
    size, brackets = plane.count("n"), plane.count(")")
    # Thousands of sides have the same text after the plane, so parse each distinct text only once.
    rests = [line.split(")", brackets)[-1] for line in lines]
    examples = dict(zip(rests, lines, strict=True))
    numbers = dict(zip(examples, count()))
    fields = np.loadtxt(
        examples.values(),
        dtype=[("name", object), ("numbers", np.float64, len(layout.columns) - size)],
        usecols=[layout.name_field, *layout.number_fields[size:]],
        **_LOADTXT_OPTIONS,
    ).reshape(-1)
    distinct = np.zeros((len(fields), _COLUMNS))
    distinct[:, layout.columns[size:]] = fields["numbers"]
    alike = np.fromiter(map(numbers.__getitem__, rests), np.int64, len(rests))
    table, planes = distinct.take(alike, axis=0), map(str.removesuffix, lines, rests)
    for first in range(0, len(lines), _LINES_PER_CALL):
        table[first : first + _LINES_PER_CALL, :size] = np.loadtxt(
            islice(planes, _LINES_PER_CALL), usecols=layout.number_fields[:size], **_LOADTXT_OPTIONS
        )
    return table, fields["name"][alike]


def _stripped_spans(lines: list[str]) -> Ints:
    """Return each line's span in the joined lines, without leading and trailing blanks."""
    starts = starts_of(_lengths(lines) + 1)[:-1]
    ends = starts + _lengths(map(str.rstrip, lines))
    return np.column_stack([ends - _lengths(map(str.strip, lines)), ends])


def _lengths(texts: Iterable[str]) -> Ints:
    return np.fromiter(map(len, texts), np.int64)


def _unsigned_flags(numbers: Floats) -> Ints:
    """Convert flags to unsigned 32-bit. Some editors write the top bit as a negative number."""
    finite = np.nan_to_num(numbers, posinf=0, neginf=0)
    return np.asarray(np.trunc(finite) % 2**32, dtype=np.int64)

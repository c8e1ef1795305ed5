"""Changes parts of a map's text, and leaves all the rest exactly as it is."""

import re
from collections.abc import Sequence

from .formatter import SideText, name_text, number, side_text
from .lexer import MARKERS, NAME, SIDE_PARTS, Lexer, MapSyntaxError, shape_pattern, to_float
from .records import FaceFormat
from .sides import SPACED_LAST_NAME, SPACED_NAME

_BLANKS_TO_LINE_END = re.compile(r"[ \t]*(?:\r\n?|\n)")
_REST_OF_LINE = re.compile(r"[ \t]*(?://[^\r\n]*)?(?=[\r\n]|\Z)")
_CONTROL_POINT = re.compile(shape_pattern("( n n n n n"))
_LINE_END = re.compile(r"\r\n?|\n")
_PATCH_HEAD = re.compile(r"\s*\{(?s:.*?)\{")
# A number that changes by less than this is not rewritten, so "1.50" stays "1.50".
_SAME_NUMBER = 1e-9


class Splicer:
    """Collects non-overlapping edits to a text. Inserted lines use the text's line ending."""

    def __init__(self, text: str) -> None:
        self._text, self._changes = text, list[tuple[int, int, str]]()
        end = _LINE_END.search(text)
        self._newline = end[0] if end else "\n"

    def text(self, span: Sequence[int]) -> str:
        return self._text[span[0] : span[1]]

    def replace(self, span: Sequence[int], text: str) -> None:
        if text != self.text(span):
            lines = text if "\r" in text else text.replace("\n", self._newline)
            self._changes.append((span[0], span[1], lines))

    def remove(self, span: Sequence[int]) -> None:
        """Remove a span, and its whole line if nothing else is on it."""
        start, end = span
        indent = len(self._indent(start))
        rest = _BLANKS_TO_LINE_END.match(self._text, end)
        if rest and self._text[max(start - indent - 1, 0) : start - indent] in ("", "\n", "\r"):
            start, end = start - indent, rest.end()
        self._changes.append((start, end, ""))

    def add_after(self, span: Sequence[int], text: str) -> None:
        """Insert text on new lines after a span, with the span's indent."""
        rest = _REST_OF_LINE.match(self._text, span[1])
        place, indent = rest.end() if rest else span[1], self._indent(span[0])
        lines = "".join(self._newline + indent + line for line in _LINE_END.split(text))
        self._changes.append((place, place, lines))

    def add_before(self, place: int, text: str) -> None:
        lines = "".join(line + self._newline for line in _LINE_END.split(text))
        self._changes.append((place, place, lines))

    def append(self, end: int, text: str) -> None:
        """Insert text after the line that contains `end`, the offset where the last block ends."""
        rest = _REST_OF_LINE.match(self._text, end)
        newline = rest and _BLANKS_TO_LINE_END.match(self._text, rest.end())
        self.add_before(newline.end(), text) if newline else self.add_before(end, f"\n{text}")

    def result(self) -> str:
        parts, done = [], 0
        for start, end, text in sorted(self._changes, key=lambda change: change[:2]):
            parts += [self._text[done:start], text]
            done = max(done, end)
        return "".join([*parts, self._text[done:]])

    def _indent(self, start: int) -> str:
        before = self._text[max(start - 200, 0) : start]
        return before[len(before.rstrip(" \t")) :]


def with_side(text: str, old_format: FaceFormat, side: SideText, *, is_renamed: bool) -> str:
    """Rewrite a side's text with new numbers. Its flags and unchanged numbers stay as written."""
    lexer, splicer = Lexer(text), Splicer(text)
    values = iter([*side.plane, *side.projection])
    parts = SIDE_PARTS[old_format]
    for part in parts:
        if part != NAME and (match := lexer.take(re.compile(shape_pattern(part)))):
            _replace_numbers(splicer, match, [next(values) for _ in match.groups()])
        elif part == NAME and (span := _name(lexer, is_last=parts[-1] == NAME)):
            if is_renamed:
                splicer.replace(span, name_text(side.texture, old_format))
        else:
            return side_text(side)  # The old text is damaged, so write the side afresh.
    if side.face_format is not old_format:
        splicer.replace((text.rindex(MARKERS[old_format]), len(text)), MARKERS[side.face_format])
    return splicer.result()


def with_patch(text: str, points: Sequence[Sequence[float]], texture: str | None) -> str:
    """Rewrite a patch's text with a flat list of new control points, and a new texture if given."""
    lexer, splicer = Lexer(text), Splicer(text)
    lexer.take(_PATCH_HEAD)
    if (span := _name(lexer, is_last=True)) and texture is not None:
        is_quoted = text[span[0]] == '"'
        splicer.replace(span, name_text(texture, FaceFormat(FaceFormat.BRUSH_DEF3 * is_quoted)))
    matches = list(_CONTROL_POINT.finditer(lexer.text, lexer.position))[-len(points) :]
    for match, point in zip(matches, points, strict=True):
        _replace_numbers(splicer, match, point)
    return splicer.result()


def _name(lexer: Lexer, *, is_last: bool) -> tuple[int, int] | None:
    lexer.skip_to_name()
    start = lexer.position
    try:
        lexer.name(SPACED_LAST_NAME if is_last else SPACED_NAME)
    except MapSyntaxError:
        return None
    return start, lexer.position


def _replace_numbers(splicer: Splicer, match: re.Match[str], values: Sequence[float]) -> None:
    for group, value in enumerate(values, 1):
        if not abs(to_float(match[group]) - value) <= _SAME_NUMBER:
            splicer.replace(match.span(group), number(value))

"""Tokenizes a map. Tokens depend on context, so the parser asks for the kind that it expects.

A *shape* is a sequence of tokens, such as `( n n n )`, where `n` is any number and other tokens are
literal. `sides.py` and `side_table.py` both build their patterns from the shapes given here.
"""

import math
import re
from functools import cache

from ...problems import Problem, ProblemKind
from ..text import readable
from .records import FaceFormat

# Compilers treat control characters as spaces. No-break spaces and BOMs come with pasted text.
SPACES = r"\x00-\x20\xa0\ufeff"
_COMMENT = r"//[^\n]*+|/\*[\s\S]*?(?:\*/|\Z)|[;#][^\n]*+"
GAP = rf"(?:[{SPACES}]++|{_COMMENT})*+"
END_OF_WORD = rf'(?=[{SPACES}(){{}}\[\]";]|//|/\*|\Z)'

DECIMAL = r"[-+]?+(?:[0-9]++\.?+[0-9]*+|\.[0-9]++)(?:[eE][-+]?+[0-9]++)?+"
# How C libraries print NaN and infinity: 1.#QNAN, -1.#IND00, -nan(ind), inf.
_NOT_A_NUMBER = r"[-+]?(?i:1\.\#[a-z]+[0-9]*|nan(?:\([a-z]*\))?|inf(?:inity)?)"
NUMBER = rf"(?:{DECIMAL}|{_NOT_A_NUMBER}){END_OF_WORD}"
# Editors write decimal commas on German or French Windows. C's `atof` stops at the comma.
COMMA_NUMBER = rf"([-+]?+[0-9]++),[0-9]++(?:[eE][-+]?+[0-9]++)?+{END_OF_WORD}"

POINTS = "( n n n ) ( n n n ) ( n n n )"
EQUATION = "( n n n n )"
MATRIX = "( ( n n n ) ( n n n ) )"
AXES = "[ n n n n ] [ n n n n ] n n n"
OFFSETS = "n n n n n"
NAME = "name"

# The three parts of a brush side in each format, in file order. Numbers or words for flags may
# follow, and then QuArK's `//TX1` or `//TX2` comment.
SIDE_PARTS = {
    FaceFormat.STANDARD: (POINTS, NAME, OFFSETS),
    FaceFormat.VALVE: (POINTS, NAME, AXES),
    FaceFormat.QUARK_TX1: (POINTS, NAME, OFFSETS),
    FaceFormat.QUARK_TX2: (POINTS, NAME, OFFSETS),
    FaceFormat.BRUSH_DEF: (POINTS, MATRIX, NAME),
    FaceFormat.BRUSH_DEF3: (EQUATION, MATRIX, NAME),
}
# QuArK marks its formats with a comment at the end of the side, such as `//TX1`.
MARKERS = {FaceFormat.QUARK_TX1: "TX1", FaceFormat.QUARK_TX2: "TX2"}


def rest_of_name(follower: str) -> str:
    """Return a pattern for the rest of a texture name that has spaces, up to `follower`."""
    return rf'(?:[ \t]++(?![;#]|/[/*])[^{SPACES}{{}}\[\]"]++){{1,8}}?(?=[ \t]*+{follower})'


def shape_pattern(shape: str) -> str:
    """Return a regex for tokens such as `( n n n )`, with a group for each number `n`.

    Any spaces and comments may come between the tokens.
    """
    return "".join(
        GAP + (f"({NUMBER})" if token == "n" else "\\" + token) for token in shape.split()
    )


_GAP = re.compile(rf"(?:[{SPACES}]++|{_COMMENT})++")
_WORD = re.compile(rf'[^{SPACES}(){{}}\[\]"]+|[\s\S]?')
_NUMBER = re.compile(rf"{GAP}({NUMBER})")
_COMMA_NUMBER = re.compile(GAP + COMMA_NUMBER)
# Matches up to the end of the line or a lone brace; `{grate` is a name, not a brace.
_REST_OF_LINE = re.compile(
    rf'[\s\S](?:"[^"\n]*"|//[^\n]*|[^\n{{}}]|[{{}}](?=[^{SPACES}{{}}("/]))*+'
)

_QUOTED_NAME = re.compile(r'"((?:[^"\\\n]|\\"(?![ \t])|\\\\|\\)*+)"')
# An unquoted name ends at a space, or at the `[` of Valve axes or the `(` of a patch's size.
_BARE_NAME = re.compile(rf"[^{SPACES}]+?(?=[{SPACES}]|\Z|[\[(](?:[ \t]*{NUMBER}){{4}})")
# A texture name may start with `#`, so here `#` opens a comment only if a space follows it.
_GAP_BEFORE_NAME = re.compile(rf"(?:[{SPACES}]++|(?!#[^{SPACES}])(?:{_COMMENT}))*+")


class MapSyntaxError(Exception):
    """The text at the cursor is not what the grammar expects."""


@cache
def _shape(shape: str) -> re.Pattern[str]:
    return re.compile(shape_pattern(shape))


def to_float(word: str) -> float:
    return math.nan if "#" in word or "(" in word else float(word)


class Lexer:
    def __init__(self, text: str) -> None:
        self._exact_text = text
        # Convert line ends to LF. CRLF becomes LF plus a space, so that offsets do not change.
        self.text = text.replace("\r\n", "\n ").replace("\r", "\n")
        self.position = 0
        self.problems: list[Problem] = []
        self._counted = 0
        self._line = 1
        # The (start, end) of the whitespace and comments that `peek` last skipped.
        self._gap = (0, 0)

    @property
    def line(self) -> int:
        """The cursor's line number, counted from 1."""
        if self.position >= self._counted:
            self._line += self.text.count("\n", self._counted, self.position)
        else:
            self._line -= self.text.count("\n", self.position, self._counted)
        self._counted = self.position
        return self._line

    @property
    def end_of_last(self) -> int:
        """The offset at which the last token ends, even if `peek` has since skipped blanks."""
        return self._gap[0] if self.position == self._gap[1] else self.position

    def report(
        self, message: str, line: int | None = None, kind: ProblemKind = ProblemKind.SYNTAX
    ) -> None:
        self.problems.append(Problem(line or self.line, message, kind=kind))

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Match `pattern` at the cursor, and move past it if it matches."""
        match = pattern.match(self.text, self.position)
        if match:
            self.position = match.end()
        return match

    def text_of(self, match: re.Match[str], group: int = 0) -> str:
        """Return the original text of a match's group, converted for display by `readable`."""
        return readable(self._exact_text[match.start(group) : match.end(group)])

    def sees(self, pattern: re.Pattern[str]) -> bool:
        return pattern.match(self.text, self.position) is not None

    def peek(self) -> str:
        """Skip spaces and comments, and return the next character, or "" at the end."""
        if gap := _GAP.match(self.text, self.position):
            self._gap = gap.span()
            self.position = gap.end()
        return self.text[self.position : self.position + 1]

    def step(self) -> None:
        """Move past the character that `peek` returned."""
        self.position += 1

    def skip_line(self) -> str:
        """Skip to the end of the line or the next brace. Return an excerpt for a message."""
        match = self.take(_REST_OF_LINE)
        return self.text_of(match).strip()[:40] if match else ""

    def unexpected(self, wanted: str) -> MapSyntaxError:
        found = _WORD.match(self.text, self.position) if self.peek() else None
        what = repr(self.text_of(found)[:40]) if found else "the end of the file"
        return MapSyntaxError(f"expected {wanted} but found {what}")

    def try_shape(self, shape: str) -> list[float] | None:
        match = self.take(_shape(shape))
        return None if match is None else [to_float(word) for word in match.groups()]

    def shape(self, shape: str) -> list[float]:
        """Read tokens such as `( n n n )` and return the numbers, or raise `MapSyntaxError`."""
        numbers = self.try_shape(shape)
        if numbers is not None:
            return numbers
        numbers, commas = [], []
        for token in shape.split():
            if (found := self.try_shape(token)) is not None:
                numbers += found
            elif token == "n" and (comma := self.take(_COMMA_NUMBER)):
                numbers.append(float(comma[1]))
                commas.append(self.text[comma.start(1) : comma.end()][:40])
            else:
                raise self.unexpected("a number" if token == "n" else repr(token))
        self.report(f"{commas[0]!r} has a decimal comma; read up to the comma, as the compilers do")
        return numbers

    def numbers(self) -> list[float]:
        """Read numbers until another kind of token comes."""
        numbers = []
        while match := self.take(_NUMBER):
            numbers.append(to_float(match[1]))
        return numbers

    def skip_to_name(self) -> None:
        self.take(_GAP_BEFORE_NAME)

    def name(self, spaced: re.Pattern[str]) -> str:
        """Read a quoted or bare texture name. `spaced` matches the rest of a name with spaces."""
        self.skip_to_name()
        if match := self.take(_QUOTED_NAME):
            return re.sub(r'\\(["\\])', r"\1", self.text_of(match, 1))
        start = self.position
        match = self.take(_BARE_NAME)
        if match and match[0] not in ("(", "[", "}"):
            rest = self.take(spaced)
            return self.text_of(match) + (self.text_of(rest) if rest else "")
        self.position = start
        raise self.unexpected("a texture name")

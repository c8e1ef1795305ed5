"""A cursor in a map's text. The caller says what to read next, since tokens need context."""

import math
import re
from functools import cache

from ...problems import Problem, ProblemKind
from ..text import readable
from .records import FaceFormat

# The words and shapes of the format. Both ways of reading a side are derived from these. A shape is
# a row of tokens in which `n` is a number and anything else stands for itself.

# Compilers take every control character for a space. Pasted text brings the other two.
SPACES = r"\x00-\x20\xa0\ufeff"
COMMENT = r"//[^\n]*+|/\*[\s\S]*?(?:\*/|\Z)|[;#][^\n]*+"
GAP = rf"(?:[{SPACES}]++|{COMMENT})*+"
END_OF_WORD = rf'(?=[{SPACES}(){{}}\[\]";]|//|/\*|\Z)'

DECIMAL = r"[-+]?+(?:[0-9]++\.?+[0-9]*+|\.[0-9]++)(?:[eE][-+]?+[0-9]++)?+"
# How C libraries print a number that is none: 1.#QNAN, -1.#IND00, -nan(ind), inf.
NOT_A_NUMBER = r"[-+]?(?i:1\.\#[a-z]+[0-9]*|nan(?:\([a-z]*\))?|inf(?:inity)?)"
NUMBER = rf"(?:{DECIMAL}|{NOT_A_NUMBER}){END_OF_WORD}"
# As an editor writes one under a German or a French Windows. C's `atof` stops at the comma.
COMMA_NUMBER = rf"([-+]?+[0-9]++),[0-9]++(?:[eE][-+]?+[0-9]++)?+{END_OF_WORD}"

POINTS = "( n n n ) ( n n n ) ( n n n )"
EQUATION = "( n n n n )"
MATRIX = "( ( n n n ) ( n n n ) )"
AXES = "[ n n n n ] [ n n n n ] n n n"
OFFSETS = "n n n n n"
NAME = "name"

# A side is these three parts, then any extra numbers or words, then any marker.
SIDE_PARTS = {
    FaceFormat.STANDARD: (POINTS, NAME, OFFSETS),
    FaceFormat.VALVE: (POINTS, NAME, AXES),
    FaceFormat.QUARK_TX1: (POINTS, NAME, OFFSETS),
    FaceFormat.QUARK_TX2: (POINTS, NAME, OFFSETS),
    FaceFormat.BRUSH_DEF: (POINTS, MATRIX, NAME),
    FaceFormat.BRUSH_DEF3: (EQUATION, MATRIX, NAME),
}
MARKERS = {FaceFormat.QUARK_TX1: "TX1", FaceFormat.QUARK_TX2: "TX2"}


def rest_of_name(follower: str) -> str:
    """The regular expression for more words on the line, up to what `follower` matches."""
    return rf'(?:[ \t]++(?![;#]|/[/*])[^{SPACES}{{}}\[\]"]++){{1,8}}?(?=[ \t]*+{follower})'


def token_pattern(token: str) -> str:
    """The regular expression for one token of a shape. It captures a number."""
    return f"({NUMBER})" if token == "n" else "\\" + token


def shape_pattern(shape: str) -> str:
    """The regular expression for a shape, however it is spaced and commented."""
    return "".join(GAP + token_pattern(token) for token in shape.split())


_GAP = re.compile(rf"(?:[{SPACES}]++|{COMMENT})++")
_WORD = re.compile(rf'[^{SPACES}(){{}}\[\]"]+|[\s\S]?')
_NUMBER = re.compile(rf"{GAP}({NUMBER})")
_COMMA_NUMBER = re.compile(GAP + COMMA_NUMBER)
# Up to the end of the line or a brace of its own; `{grate` is a name, not a brace.
_REST_OF_LINE = re.compile(
    rf'[\s\S](?:"[^"\n]*"|//[^\n]*|[^\n{{}}]|[{{}}](?=[^{SPACES}{{}}("/]))*+'
)

_QUOTED_NAME = re.compile(r'"((?:[^"\\\n]|\\"(?![ \t])|\\\\|\\)*+)"')
# A bare name runs to the next space, unless Valve's axes or a patch's size touch it.
_BARE_NAME = re.compile(rf"[^{SPACES}]+?(?=[{SPACES}]|\Z|[\[(](?:[ \t]*{NUMBER}){{4}})")
# A name may start with `#`, so before one that starts a comment only if it stands alone.
_GAP_BEFORE_NAME = re.compile(rf"(?:[{SPACES}]++|(?!#[^{SPACES}])(?:{COMMENT}))*+")


class MapSyntaxError(Exception):
    """The text at the cursor is not what the grammar wants there."""


@cache
def _shape(shape: str) -> re.Pattern[str]:
    return re.compile(shape_pattern(shape))


def to_float(word: str) -> float:
    return math.nan if "#" in word or "(" in word else float(word)


class Lexer:
    def __init__(self, text: str) -> None:
        self._exact_text = text
        # Patterns see only LF line ends. CRLF becomes LF and an indent, so that offsets still hold.
        self.text = text.replace("\r\n", "\n ").replace("\r", "\n")
        self.position = 0
        self.problems: list[Problem] = []
        self._counted = 0
        self._line = 1
        self._gap = (0, 0)  # The last that `peek` stepped over.

    @property
    def line(self) -> int:
        """The line of the cursor, from 1."""
        if self.position >= self._counted:
            self._line += self.text.count("\n", self._counted, self.position)
        else:
            self._line -= self.text.count("\n", self.position, self._counted)
        self._counted = self.position
        return self._line

    @property
    def end_of_last(self) -> int:
        """Where the last token ends, although `peek` may since have stepped over a gap."""
        return self._gap[0] if self.position == self._gap[1] else self.position

    def report(
        self, message: str, line: int | None = None, kind: ProblemKind = ProblemKind.SYNTAX
    ) -> None:
        self.problems.append(Problem(line or self.line, message, kind=kind))

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Step over `pattern`, if that is what stands at the cursor."""
        match = pattern.match(self.text, self.position)
        if match:
            self.position = match.end()
        return match

    def text_of(self, match: re.Match[str], group: int = 0) -> str:
        """Return what a match covers, as readable text."""
        return readable(self._exact_text[match.start(group) : match.end(group)])

    def sees(self, pattern: re.Pattern[str]) -> bool:
        return pattern.match(self.text, self.position) is not None

    def peek(self) -> str:
        """Step over spaces and comments, and give the next character: none at the end."""
        if gap := _GAP.match(self.text, self.position):
            self._gap = gap.span()
            self.position = gap.end()
        return self.text[self.position : self.position + 1]

    def step(self) -> None:
        """Step over the character that `peek` gave."""
        self.position += 1

    def skip_line(self) -> str:
        """Step over the rest of the line, short of any brace, and give its start for a message."""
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
        """The numbers of a shape that has to come next."""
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
        """As many numbers as come next."""
        numbers = []
        while match := self.take(_NUMBER):
            numbers.append(to_float(match[1]))
        return numbers

    def skip_to_name(self) -> None:
        self.take(_GAP_BEFORE_NAME)

    def name(self, spaced: re.Pattern[str]) -> str:
        """A texture's name, quoted or bare. `spaced` matches the rest of one that has spaces."""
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

"""The words and shapes of the format. Both ways of reading a side are derived from these.

A shape is a row of tokens in which `n` is a number and anything else stands for itself.
"""

from .records import FaceFormat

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

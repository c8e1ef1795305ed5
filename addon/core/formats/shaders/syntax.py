"""The syntax that Quake 3 .shader and Doom 3 .mtr files share: named blocks of stages."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise

from ...paths import path_parts
from ..text import decode_readable

# Real scripts nest two or three deep.
MAX_NESTING = 16
_MAX_ARGUMENTS = 16

_COMMENT_OR_STRING = r'//[^\n]*|/\*.*?(?:\*/|\Z)|"[^"\n]*"?'
_BRACES = re.compile(rf"{_COMMENT_OR_STRING}|[{{}}]", re.DOTALL)
_TOKENS = re.compile(
    rf'{_COMMENT_OR_STRING}|[{{}}()]|(?:[^\x00-\x20{{}}(),"/]|/(?![/*]))++', re.DOTALL
)
# A path, or a kind and a name, on a line of its own or with only its brace; and then that brace.
_HEADING = re.compile(
    r"^[ \t]*+(?:(?i:entityDef|model|skin)[ \t]++|[\w.-]++[/\\])[^\s{}]++\s*+(?://[^\n]*+\s*+)*+\{",
    re.MULTILINE,
)
# Doom 3 declares other things in the same files.
_OTHER_DECLARATIONS = frozenset({"table", "particle", "skin", "sound", "entitydef", "guide"})

# From a definition's name to its text, which is empty if there is none.
Lookup = Callable[[str], str]


@dataclass(frozen=True, slots=True)
class Block:
    """The lower-case words between two braces, less those of the blocks inside."""

    words: list[str]

    def __contains__(self, keyword: str) -> bool:
        return keyword in self.words

    def after(self, *keywords: str) -> list[str]:
        """The words that follow the first of these keywords that the block has."""
        for keyword in keywords:
            if keyword in self.words:
                return self.words[self.words.index(keyword) + 1 :]
        return []

    def each_after(self, *keywords: str) -> Iterator[list[str]]:
        """The words that follow each of these keywords, wherever it stands: enough for any."""
        for index, word in enumerate(self.words):
            if word in keywords:
                yield self.words[index + 1 : index + 1 + _MAX_ARGUMENTS]


def definitions(data: bytes, report: Callable[[str], None]) -> list[tuple[str, str]]:
    """Each shader's name and text."""
    found = declarations(data, report)
    return [(name, text) for kind, name, text in found if kind not in _OTHER_DECLARATIONS]


def declarations(data: bytes, report: Callable[[str], None]) -> list[tuple[str, str, str]]:
    """Each block's kind, name and text. Only braces are read: a game has thousands to pass over.

    A broken one ends where the next begins. `report` is told, in the words of a `DamageError`.
    """
    text = decode_readable(data)
    try:
        return list(_balanced(text, 0, len(text)))
    except _BraceError:
        found: list[tuple[str, str, str]] = []
    for start, end in pairwise([0, *(each.start() for each in _HEADING.finditer(text)), len(text)]):
        try:
            found += _balanced(text, start, end)
        except _BraceError as error:
            complaint, position = error.args
            line = text.count("\n", 0, position) + 1
            report(f"{complaint} at line {line}")
    return found


class _BraceError(Exception):
    """Its arguments are what is wrong, and where in the text."""


def _balanced(text: str, start: int, end: int) -> Iterator[tuple[str, str, str]]:
    depth, heading_start, body_start = 0, start, start
    for match in _BRACES.finditer(text, start, end):
        if match[0] == "{":
            depth += 1
            if depth == 1:
                body_start = match.start()
            elif depth > MAX_NESTING:
                raise _BraceError(f"nests deeper than the limit of {MAX_NESTING}", match.start())
        elif match[0] == "}" and depth:
            depth -= 1
            if not depth:
                *_, kind, name = ["", "", *_words(text[heading_start:body_start])]
                yield kind, "/".join(path_parts(name)), text[body_start + 1 : match.start()]
                heading_start = match.end()
    if depth:
        raise _BraceError("never closes the brace", body_start)


def listed_words(data: bytes) -> list[str]:
    """The words of a file that is only a list."""
    return _words(decode_readable(data))


def blocks_of(text: str) -> tuple[Block, list[Block]]:
    """A definition's own words, and its stages."""
    own = Block([])
    stages: list[Block] = []
    depth = 0
    for word in _words(text):
        if word == "{":
            depth += 1
            if depth == 1:
                stages.append(Block([]))
        elif word == "}":
            depth = max(depth - 1, 0)
        else:
            (stages[-1] if depth else own).words.append(word)
    return own, stages


def _words(text: str) -> list[str]:
    tokens = _TOKENS.findall(text.lower())
    return [token.strip('"') for token in tokens if not token.startswith(("//", "/*"))]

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
# The start of a declaration: a path, or a kind and a name, first on its line and followed by `{`.
_HEADING = re.compile(
    r"^[ \t]*+(?:(?i:entityDef|model|skin)[ \t]++|[\w.-]++[/\\])[^\s{}]++\s*+(?://[^\n]*+\s*+)*+\{",
    re.MULTILINE,
)
# The kinds of Doom 3 declaration that share files with materials, and are skipped.
_OTHER_DECLARATIONS = frozenset({"table", "particle", "skin", "sound", "entitydef", "guide"})

# Takes a shader's name and returns its text, or "" if there is no such shader.
Lookup = Callable[[str], str]


@dataclass(frozen=True, slots=True)
class Block:
    """The lower-case words between two braces, without those of nested blocks."""

    words: list[str]

    def __contains__(self, keyword: str) -> bool:
        return keyword in self.words

    def after(self, *keywords: str) -> list[str]:
        """Return the words after a keyword, trying `keywords` in order, or [] if none occurs."""
        for keyword in keywords:
            if keyword in self.words:
                return self.words[self.words.index(keyword) + 1 :]
        return []

    def each_after(self, *keywords: str) -> Iterator[list[str]]:
        """For each occurrence of any of `keywords`, yield the next `_MAX_ARGUMENTS` words."""
        for index, word in enumerate(self.words):
            if word in keywords:
                yield self.words[index + 1 : index + 1 + _MAX_ARGUMENTS]


def definitions(data: bytes, report: Callable[[str], None]) -> list[tuple[str, str]]:
    """Return the name and the text of each shader in a script."""
    found = declarations(data, report)
    return [(name, text) for kind, name, text in found if kind not in _OTHER_DECLARATIONS]


def declarations(data: bytes, report: Callable[[str], None]) -> list[tuple[str, str, str]]:
    """Return the kind, name and text of each top-level block in a script.

    For speed, only the braces are parsed: a game has thousands of blocks. After unbalanced braces,
    parsing resumes at the next block, and `report` gets a message to put after the file's name.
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
    """Unbalanced braces. The arguments are a message and an offset in the text."""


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
    """Return the words of a plain list, such as shaderlist.txt."""
    return _words(decode_readable(data))


def blocks_of(text: str) -> tuple[Block, list[Block]]:
    """Split a shader's text into its top-level words and its stages."""
    top_level = Block([])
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
            (stages[-1] if depth else top_level).words.append(word)
    return top_level, stages


def _words(text: str) -> list[str]:
    tokens = _TOKENS.findall(text.lower())
    return [token.strip('"') for token in tokens if not token.startswith(("//", "/*"))]

"""The syntax that Quake 3 .shader and Doom 3 .mtr files share: named blocks of stages."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ...problems import DamageError
from ..paths import path_parts

# Real scripts nest two or three deep.
MAX_NESTING = 16

_COMMENT_OR_STRING = r'//[^\n]*|/\*.*?(?:\*/|\Z)|"[^"\n]*"?'
_BRACES = re.compile(rf"{_COMMENT_OR_STRING}|[{{}}]", re.DOTALL)
_TOKENS = re.compile(
    rf'{_COMMENT_OR_STRING}|[{{}}()]|(?:[^\x00-\x20{{}}(),"/]|/(?![/*]))++', re.DOTALL
)
# Doom 3 declares other things in the same files.
_OTHER_DECLARATIONS = frozenset({"table", "particle", "skin", "sound", "entitydef", "guide"})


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


def definitions(data: bytes) -> Iterator[tuple[str, str]]:
    """Each definition's name and text. Only braces are read: a game has thousands to pass over."""
    text = data.decode("utf-8-sig", "backslashreplace")
    depth = heading_start = body_start = 0
    for match in _BRACES.finditer(text):
        if match[0] == "{":
            depth += 1
            if depth == 1:
                body_start = match.start()
            elif depth > MAX_NESTING:
                line = text.count("\n", 0, match.start()) + 1
                raise DamageError(f"nests deeper than the limit of {MAX_NESTING} at line {line}")
        elif match[0] == "}" and depth:
            depth -= 1
            if not depth:
                *_, kind, name = ["", "", *_words(text[heading_start:body_start])]
                if kind not in _OTHER_DECLARATIONS:
                    yield "/".join(path_parts(name)), text[body_start + 1 : match.start()]
                heading_start = match.end()
    if depth:
        line = text.count("\n", 0, body_start) + 1
        raise DamageError(f"never closes the brace at line {line}")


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

"""The QUAKED comments of Radiant's .def files, with what TrenchBroom adds in braces."""

import re
from dataclasses import replace

from .expressions import constant
from .fgd import with_helper
from .records import (
    ClassKind,
    Declaration,
    DefinitionFile,
    EntityClass,
    KeyDefinition,
    box_of_words,
)

_COMMENT = re.compile(r"/\*\s*+QUAKED\s++(\S++)([^\n]*+)(.*?)(?=\*/|/\*\s*+QUAKED|\Z)", re.DOTALL)
_GROUP = re.compile(r"\(([^()]*+)\)")
_HELPER = re.compile(r"\b(model|base)\s*+\(([^;]*+);")
_RADIANT_MODEL = re.compile(r'^[ \t]*+model[ \t]*+=[ \t]*+"([^"\n]++)"', re.MULTILINE)
_KEY = re.compile(r'[ \t]*+(?:"(\w++)"[ \t:=-]*+|(\w++)[ \t]*+:[ \t]*+)(\S.*)')
_UNUSED_FLAGS = ("x", "-", "?")


def read_quaked(text: str) -> DefinitionFile:
    file = DefinitionFile()
    for comment in _COMMENT.finditer(text):
        name, (heading, closed, _) = comment[1], comment[2].partition("*/")
        body = "" if closed else comment[3]
        entity_class = _described(heading, body)
        corners = " ".join(_GROUP.findall(heading)[1:3])
        helpers = _HELPER.findall(body) if body.lstrip().startswith("{") else []
        try:
            if corners:
                entity_class = replace(entity_class, box=box_of_words(corners.split()))
            for helper, arguments in helpers:
                entity_class = with_helper(entity_class, helper, arguments.rstrip()[:-1])
        except ValueError as error:
            file.faults.append((comment.start(), f"{name}: {error}"))
        kind = ClassKind.POINT if corners else ClassKind.BRUSH
        file.statements.append(Declaration(name, kind, entity_class))
    return file


def _described(heading: str, body: str) -> EntityClass:
    words = heading.rpartition(")")[2].strip().removeprefix("?").split()[:32]
    flags = {1 << bit: word for bit, word in enumerate(words) if word.lower() not in _UNUSED_FLAGS}
    prose = body.rpartition("}")[2] if body.lstrip().startswith("{") else body
    lines = [(line, _KEY.fullmatch(line)) for line in prose.strip().split("\n")]
    opening = []
    for line, key in lines:
        if key or not line.strip(" \t") or line.startswith("---"):
            break
        opening += line.split()
    model = _RADIANT_MODEL.search(body)
    return EntityClass(
        description=" ".join(opening),
        model=constant(model[1]) if model else None,
        keys={(k[1] or k[2]).lower(): KeyDefinition(k[3].strip()) for _, k in lines[::-1] if k},
        flags=flags,
    )

"""Parses Radiant's .ent (XML) and .def files, including TrenchBroom's `{ }` blocks in a .def."""

import re
from dataclasses import replace
from itertools import pairwise
from xml.etree import ElementTree

from .expressions import constant, parse_expression
from .fgd import with_helper
from .records import (
    KEY_TYPES,
    ClassKind,
    Declaration,
    DefinitionFile,
    EntityClass,
    KeyDefinition,
    box_of_words,
)

_XML_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_START = re.compile(r"<(point|group|list)\s")
_Choices = dict[str, tuple[tuple[str, str], ...]]

_QUAKED_COMMENT = re.compile(
    r"/\*\s*+QUAKED\s++(\S++)([^\n]*+)(.*?)(?=\*/|/\*\s*+QUAKED|\Z)", re.DOTALL
)
_GROUP = re.compile(r"\(([^()]*+)\)")
_HELPER = re.compile(r"\b(model|base)\s*+\(([^;]*+);")
_RADIANT_MODEL = re.compile(r'^[ \t]*+model[ \t]*+=[ \t]*+"([^"\n]++)"', re.MULTILINE)
_KEY = re.compile(r'[ \t]*+(?:"(\w++)"[ \t:=-]*+|(\w++)[ \t]*+:[ \t]*+)(\S.*)')
_UNUSED_FLAGS = ("x", "-", "?")


def read_ent(text: str) -> DefinitionFile:
    """Parse an .ent file one class at a time, so that invalid XML loses only one class."""
    file, choices = DefinitionFile(), _Choices()
    text = _XML_COMMENT.sub(lambda comment: " " * len(comment[0]), text)
    for start, end in pairwise([*(each.start() for each in _START.finditer(text)), len(text)]):
        try:
            element = ElementTree.fromstring(text[start:end].partition("</classes")[0])
            name = element.get("name", "")
            if element.tag == "list":
                choices[name] = tuple((e.get("value", ""), e.get("name", "")) for e in element)
            else:
                kind = ClassKind.POINT if element.tag == "point" else ClassKind.BRUSH
                described = _ent_class(element, choices)
                # Add the class first, so that it is kept even if its box or model is invalid.
                file.statements.append(Declaration(name, kind, described))
                file.statements[-1] = Declaration(
                    name, kind, _with_box_and_model(described, element)
                )
        except (ElementTree.ParseError, ValueError) as error:
            file.faults.append((start, f"a class: {str(error).partition(': line')[0]}"))
    return file


def _ent_class(element: ElementTree.Element, choices: _Choices) -> EntityClass:
    keys, flags = {}, {}
    for child in element:
        key, bit = child.get("key", ""), child.get("bit", "")
        if child.tag != "flag":
            description = " ".join((child.text or child.get("name", "")).split())
            default = child.get("value", "")
            keys[key.lower()] = KeyDefinition(description, default, choices.get(child.tag, ()))
        elif re.fullmatch("[0-9]{1,2}", bit):
            flags[1 << int(bit)] = child.get("name") or key
    opening = (element.text or "").partition("-----")[0]
    types = {e.get("key", "").lower(): KEY_TYPES[e.tag] for e in element if e.tag in KEY_TYPES}
    return EntityClass(description=" ".join(opening.split()), keys=keys, flags=flags, types=types)


def _with_box_and_model(entity_class: EntityClass, element: ElementTree.Element) -> EntityClass:
    box, model = element.get("box", "").split(), element.get("model", "").strip()
    expression = parse_expression(model) if model.startswith("{") else constant(model)
    return replace(
        entity_class, box=box_of_words(box) if box else (), model=expression if model else None
    )


def read_quaked(text: str) -> DefinitionFile:
    file = DefinitionFile()
    for comment in _QUAKED_COMMENT.finditer(text):
        name, (heading, closed, _) = comment[1], comment[2].partition("*/")
        body = "" if closed else comment[3]
        entity_class = _quaked_class(heading, body)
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


def _quaked_class(heading: str, body: str) -> EntityClass:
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

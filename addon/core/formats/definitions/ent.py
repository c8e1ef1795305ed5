"""Radiant's .ent files. Each class is read as XML by itself, so a stray & costs only its own."""

import re
from dataclasses import replace
from itertools import pairwise
from xml.etree import ElementTree

from .expressions import constant, parse_expression
from .records import (
    ClassKind,
    Declaration,
    DefinitionFile,
    EntityClass,
    KeyDefinition,
    box_of_words,
)

_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_START = re.compile(r"<(point|group|list)\s")
_Choices = dict[str, tuple[tuple[str, str], ...]]


def read_ent(text: str) -> DefinitionFile:
    file, choices = DefinitionFile(), _Choices()
    text = _COMMENT.sub(lambda comment: " " * len(comment[0]), text)
    for start, end in pairwise([*(each.start() for each in _START.finditer(text)), len(text)]):
        try:
            element = ElementTree.fromstring(text[start:end].partition("</classes")[0])
            name = element.get("name", "")
            if element.tag == "list":
                choices[name] = tuple((e.get("value", ""), e.get("name", "")) for e in element)
            else:
                kind = ClassKind.POINT if element.tag == "point" else ClassKind.BRUSH
                # A class keeps its description if its box or its model turns out to be bad.
                file.statements.append(
                    Declaration(name, kind, described := _described(element, choices))
                )
                file.statements[-1] = Declaration(name, kind, _drawn(described, element))
        except (ElementTree.ParseError, ValueError) as error:
            file.faults.append((start, f"a class: {str(error).partition(': line')[0]}"))
    return file


def _described(element: ElementTree.Element, choices: _Choices) -> EntityClass:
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
    return EntityClass(description=" ".join(opening.split()), keys=keys, flags=flags)


def _drawn(entity_class: EntityClass, element: ElementTree.Element) -> EntityClass:
    box, model = element.get("box", "").split(), element.get("model", "").strip()
    expression = parse_expression(model) if model.startswith("{") else constant(model)
    return replace(
        entity_class, box=box_of_words(box) if box else (), model=expression if model else None
    )

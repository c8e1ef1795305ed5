"""Reads an object as a map entity, for the sidebar: its keys, their meanings, and its links."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from bpy.types import Object

from ..core.formats.definitions.expressions import number_of
from ..core.formats.definitions.records import EntityClass, KeyDefinition
from ..core.reload.entity_data import decode_classes
from ..core.reload.manifest import ALL_PAIRS
from .stored import map_of, read_tag

_NAME_KEYS = ("targetname", "name")
# Matches the keys whose value names another entity, such as target, target2, killtarget and
# pathtarget. It does not match targetname or targetShaderName.
_LINK_KEY = re.compile(r"\w*target(\d*|_\w+)")


class EntityKey(NamedTuple):
    name: str
    value: str
    description: str
    # From the entity definitions: the label of this choice, or of each spawnflag that is set.
    meanings: list[str]


class EntityLink(NamedTuple):
    key: str
    name: str
    objects: list[Object]  # The targeted entities: those whose targetname (or name) is `name`.


def class_of(target: Object) -> EntityClass:
    stored = map_of(target)
    classes = decode_classes(stored.values.get("classes", b"{}")) if stored else {}
    return classes.get(classname_of(target), EntityClass())


def classname_of(target: Object) -> str:
    return _pairs(target).get("classname", "").lower()


def keys_of(target: Object, entity_class: EntityClass) -> Iterator[EntityKey]:
    """Yield an object's entity keys, each with its description from the entity definitions."""
    for name, value in _pairs(target).items():
        description, _, choices = entity_class.keys.get(name, KeyDefinition())
        meanings = [label for choice, label in choices if choice == value]
        if name == "spawnflags":
            bits = (1 << bit for bit in range(32) if int(number_of(value)) >> bit & 1)
            meanings = [entity_class.flags.get(bit, f"Flag {bit}") for bit in bits]
        if name != "classname":
            yield EntityKey(name, value, description, meanings)


def links_of(target: Object, objects: Iterable[Object]) -> tuple[list[EntityLink], list[Object]]:
    """Return the entities that this entity targets, and the objects that target this entity.

    Only members of `objects` that belong to the same map as the entity are considered.
    """
    pairs, token = _pairs(target), read_tag(target)[0]
    targetname = _name(pairs)
    links = [EntityLink(key, name, []) for key, name in _targets(pairs).items()]
    names = [name for name in (targetname, *(link.name for link in links)) if name]
    quoted, sources = [json.dumps(n, ensure_ascii=False)[1:-1] for n in names], []
    for other in objects if names else ():
        text = other.get(ALL_PAIRS)
        # `text` is all of the object's keys as JSON. A substring search is much faster than reading
        # the keys, and rules out nearly every object.
        if not isinstance(text, str) or not any(name in text for name in quoted):
            continue
        if read_tag(other)[0] == token:
            other_pairs = _pairs(other)
            for link in links:
                link.objects.extend([other] * (link.name == _name(other_pairs)))
            if targetname and targetname in _targets(other_pairs).values():
                sources.append(other)
    return links, sources


def _pairs(target: Object) -> dict[str, str]:
    pairs = ((key.strip().lower(), value) for key, value in target.items() if key != ALL_PAIRS)
    return {key: str(value).strip() for key, value in pairs if isinstance(value, str | int | float)}


def _targets(pairs: dict[str, str]) -> dict[str, str]:
    return {key: name for key, name in pairs.items() if name and _LINK_KEY.fullmatch(key)}


def _name(pairs: dict[str, str]) -> str:
    return next(filter(None, map(pairs.get, _NAME_KEYS)), "")

"""Gives an entity's keys the types and the defaults that its class's definition declares."""

import math
import re
from typing import NamedTuple

from ..formats.definitions.records import EntityClass, KeyType
from ..formats.map.records import Entity

_WORDS = {"true": 1.0, "yes": 1.0, "on": 1.0, "false": 0.0, "no": 0.0, "off": 0.0}
_HEX_COLOUR = re.compile("#" + "([0-9a-fA-F]{2})" * 3)
_COLOURS = (KeyType.COLOUR, KeyType.BYTE_COLOUR)
# A colour that is defined from 0 to 1 may be this much brighter than white. Beyond that, its
# numbers are taken for bytes.
_MAX_OVERBRIGHT = 16


class TypedKey(NamedTuple):
    type: KeyType  # Never `BYTE_COLOUR`: in every colour, 1 is white.
    text: str
    numbers: list[float]  # Empty if the text is not a list of numbers.


def with_defaults(entity: Entity, definition: EntityClass) -> Entity:
    """Return the entity with the default of each typed key that it lacks."""
    defaults = {name: definition.keys[name].default for name in definition.types}
    if definition.flags:
        defaults["spawnflags"] = str(definition.default_flags)
    missing = ((name, text) for name, text in defaults.items() if text and not entity.get(name))
    return Entity(entity.line, (*entity.pairs, *missing))


def typed_keys(entity: Entity, definition: EntityClass) -> tuple[dict[str, TypedKey], list[str]]:
    """Return the keys by their names in lower case, and a complaint about each unusable value.

    Each named spawnflag is a key too: "Starts Open" gives the boolean `starts_open`.
    """
    given, entity = entity, with_defaults(entity, definition)
    keys, complaints = {}, []
    types = {"spawnflags": KeyType.INTEGER, **definition.types}
    for name in dict.fromkeys(name.strip().lower() for name, _ in entity.pairs):
        key_type = types.get(name, KeyType.TEXT)
        key = _typed(entity.get(name), key_type)
        if key is None and given.get(name):
            kind = "a colour" if key_type in _COLOURS else f"of the type {key_type}"
            text = entity.get(name)[:60]
            complaints.append(f'"{name}" is "{text}", which is not {kind}, so it has its default')
            key = (
                _typed(definition.keys[name].default, key_type) if name in definition.keys else None
            )
        if key:
            keys[name] = key
    spawnflags = int(keys["spawnflags"].numbers[0]) if "spawnflags" in keys else 0
    for bit, label in definition.flags.items():
        name, is_set = "_".join(re.findall(r"\w+", label.lower())), int(bool(spawnflags & bit))
        keys.setdefault(name, TypedKey(KeyType.BOOLEAN, str(is_set), [is_set]))
    return keys, complaints


def _typed(text: str, key_type: KeyType) -> TypedKey | None:
    """Read a value. Returns None if it is not of the type."""
    numbers = _numbers(text)
    needed = 3 if key_type in (KeyType.VECTOR, *_COLOURS) else 1
    if key_type is not KeyType.TEXT and len(numbers) < needed:
        return None
    if key_type in _COLOURS:
        # An editor may write either range, whatever the definition says. A fourth number is a
        # brightness in Half-Life, so it is left out.
        numbers = numbers[:3]
        if key_type is KeyType.BYTE_COLOUR or text.startswith("#"):
            is_bytes = max(numbers) > 1 or "." not in text
        else:
            is_bytes = max(numbers) > _MAX_OVERBRIGHT
        return TypedKey(KeyType.COLOUR, text, [n / 255 if is_bytes else n for n in numbers])
    return TypedKey(key_type, text, numbers)


def _numbers(text: str) -> list[float]:
    if text.lower() in _WORDS:
        return [_WORDS[text.lower()]]
    if colour := _HEX_COLOUR.fullmatch(text):
        return [int(digits, 16) for digits in colour.groups()]
    try:
        numbers = [float(word) for word in text.split()]
    except ValueError:
        return []
    return numbers if all(map(math.isfinite, numbers)) else []

"""Chooses how the Entity panel shows each key, and converts between a widget's value and text."""

import re
from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

from ..formats.definitions.expressions import number_of
from ..formats.definitions.records import EntityClass, KeyDefinition, KeyType
from ..formats.map.formatter import numbers

# These have controls of their own, such as the object's position.
_SHOWN_OTHERWISE = ("classname", "origin", "spawnflags")
_FIRST = ("light", "_light", "_color", "angle", "targetname", "name", "target")
_COLOUR_KEY = re.compile(r"_light|\w*colou?r\d?")
_NUMBER = re.compile(r"\d+\.?\d*|\.\d+")


class Widget(StrEnum):
    TEXT = "text"
    CHOICE = "choice"
    SWITCH = "switch"
    COLOUR = "colour"


class KeyRow(NamedTuple):
    name: str
    value: str  # Empty if the key is not set.
    definition: KeyDefinition
    widget: Widget
    has_bytes: bool = False  # A colour's channels go up to 255, and not to 1.

    @property
    def shown(self) -> str:
        """The value that the game uses."""
        return self.value or self.definition.default

    @property
    def choices(self) -> list[tuple[str, str]]:
        """The definition's (value, label) pairs, and the present value if that is none of them."""
        choices = dict(self.definition.choices)
        return list(({self.shown: self.shown or "Not set"} | choices).items())

    @property
    def colour(self) -> list[float]:
        channels = [*map(number_of, self.shown.split()[:3])]
        return [each / self._peak for each in channels] if len(channels) == 3 else [1.0] * 3

    def with_colour(self, colour: Sequence[float]) -> str:
        """Return the value with this colour. A fourth number, a light's strength, stays."""
        channels = numbers(round(each * self._peak, 0 if self.has_bytes else 3) for each in colour)
        return " ".join([channels, *self.shown.split()[3:]])

    @property
    def _peak(self) -> int:
        return 255 if self.has_bytes else 1


def key_rows(keys: Mapping[str, str], entity_class: EntityClass) -> list[KeyRow]:
    """List the class's keys, and then the entity's other keys.

    A key with no description is left out unless it is set: a Doom 3 class has hundreds of those.
    """
    known = [name for name, each in entity_class.keys.items() if each.description or name in keys]
    names = (each for each in dict.fromkeys([*known, *keys]) if each not in _SHOWN_OTHERWISE)
    ordered = sorted(names, key=lambda name: _FIRST.index(name) if name in _FIRST else len(_FIRST))
    return [_row(name, keys.get(name, ""), entity_class) for name in ordered]


def _row(name: str, value: str, entity_class: EntityClass) -> KeyRow:
    definition = entity_class.keys.get(name, KeyDefinition())
    key_type, words = entity_class.types.get(name), (value or definition.default).split()
    if definition.choices:
        return KeyRow(name, value, definition, Widget.CHOICE)
    if key_type is KeyType.BOOLEAN and words in ([], ["0"], ["1"]):
        return KeyRow(name, value, definition, Widget.SWITCH)
    is_colour = key_type in (KeyType.COLOUR, KeyType.BYTE_COLOUR) or _COLOUR_KEY.fullmatch(name)
    if is_colour and len(words) in (0, 3, 4) and all(map(_NUMBER.fullmatch, words)):
        # Compilers take a colour for bytes if any channel is above 1, whatever its type.
        has_bytes = key_type is KeyType.BYTE_COLOUR or len(words) == 4
        has_bytes = has_bytes or max(map(float, words[:3]), default=0) > 1
        return KeyRow(name, value, definition, Widget.COLOUR, has_bytes)
    return KeyRow(name, value, definition, Widget.TEXT)


def flag_rows(keys: Mapping[str, str], entity_class: EntityClass) -> dict[int, str]:
    """Name the spawnflags that the class has or that are set, by their bit's index."""
    bits = spawnflags_of(keys)
    listed = (index for index in range(32) if bits >> index & 1 or 1 << index in entity_class.flags)
    return {each: entity_class.flags.get(1 << each) or f"Flag {1 << each}" for each in listed}


def spawnflags_of(keys: Mapping[str, str]) -> int:
    return int(number_of(keys.get("spawnflags", "")))

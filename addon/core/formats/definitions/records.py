"""Data types for the entity classes parsed from a definition file."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto
from typing import NamedTuple

from .expressions import Expression, switch

# The largest coordinate of a class's box: far beyond any game's world.
_MAX_SIZE = 1e6


class KeyType(StrEnum):
    """The type of a key's value. These strings are saved in .blend files."""

    TEXT = "text"
    INTEGER = "integer"
    FLOAT = "float"
    BOOLEAN = "boolean"
    VECTOR = "vector"
    COLOUR = "colour"  # Red, green and blue, from 0 to 1.
    BYTE_COLOUR = "byte colour"  # The same, from 0 to 255.


# The types as .fgd and .ent files name them.
KEY_TYPES = {
    **dict.fromkeys(("integer", "flags"), KeyType.INTEGER),
    **dict.fromkeys(("float", "real"), KeyType.FLOAT),
    **dict.fromkeys(("boolean", "bool"), KeyType.BOOLEAN),
    **dict.fromkeys(("vector", "origin", "vecline", "angles", "real3"), KeyType.VECTOR),
    **dict.fromkeys(("color1", "color"), KeyType.COLOUR),
    "color255": KeyType.BYTE_COLOUR,
    "string": KeyType.TEXT,
}


class KeyDefinition(NamedTuple):
    description: str = ""
    default: str = ""
    choices: tuple[tuple[str, str], ...] = ()  # (value, label) pairs.


@dataclass(frozen=True, slots=True, kw_only=True)
class EntityClass:
    description: str = ""
    bases: tuple[str, ...] = ()
    # The bounding box: minimum x y z, then maximum x y z. Empty if the class has none.
    box: tuple[float, ...] = ()
    model: Expression | None = None
    keys: Mapping[str, KeyDefinition] = field(default_factory=dict)  # Keyed by lower-case name.
    flags: Mapping[int, str] = field(default_factory=dict)  # The spawnflags' names, by value.
    default_flags: int = 0  # The spawnflags that are set by default.
    types: Mapping[str, KeyType] = field(default_factory=dict)  # For the keys that declare one.

    def inheriting(self, base: "EntityClass") -> "EntityClass":
        """Return this class with its unset properties taken from `base`.

        If both have a model expression, the base's is used where this class's is undefined.
        """
        keys = dict(base.keys)
        for name, key in self.keys.items():
            description, default, choices = keys.get(name, key)
            keys[name] = KeyDefinition(
                key.description or description, key.default or default, key.choices or choices
            )
        models = [each for each in (self.model, base.model) if each]
        return EntityClass(
            description=self.description or base.description,
            box=self.box or base.box,
            model=switch(*models) if len(models) > 1 else self.model or base.model,
            keys=keys,
            flags={**base.flags, **self.flags},
            default_flags=self.default_flags | base.default_flags & ~sum(self.flags),
            types={**base.types, **self.types},
        )


class ClassKind(Enum):
    """The kind of an entity class. Classes of different kinds may share a name."""

    POINT = auto()
    BRUSH = auto()
    BASE = auto()  # Only for other classes to inherit from.


class Declaration(NamedTuple):
    name: str
    kind: ClassKind
    entity_class: EntityClass


class Include(NamedTuple):
    path: str


@dataclass(slots=True)
class DefinitionFile:
    statements: list[Declaration | Include] = field(default_factory=list)  # In the file's order.
    faults: list[tuple[int, str]] = field(default_factory=list)  # (text offset, message)


def box_of_words(words: list[str]) -> tuple[float, ...]:
    """Parse a box from two corners, or from a size centred on the origin.

    Raise `ValueError` unless the words are three or six numbers within `_MAX_SIZE`.
    """
    try:
        numbers = [float(word) for word in words]
    except ValueError:
        numbers = []
    if len(numbers) == 3:
        numbers = [half * number for half in (-0.5, 0.5) for number in numbers]
    if len(numbers) != 6 or not all(abs(number) <= _MAX_SIZE for number in numbers):
        raise ValueError("a size needs three or six numbers")
    pairs = list(zip(numbers[:3], numbers[3:], strict=True))
    return (*map(min, pairs), *map(max, pairs))

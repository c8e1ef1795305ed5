"""What a definition file says about its classes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from .expressions import Expression, switch

# Far larger than any game's world.
_MAX_SIZE = 1e6


class KeyDefinition(NamedTuple):
    description: str = ""
    default: str = ""
    choices: tuple[tuple[str, str], ...] = ()  # Each value, and its name.


@dataclass(frozen=True, slots=True, kw_only=True)
class EntityClass:
    description: str = ""
    bases: tuple[str, ...] = ()  # As written.
    box: tuple[float, ...] = ()  # Its low corner, and then its high one.
    model: Expression | None = None
    keys: Mapping[str, KeyDefinition] = field(default_factory=dict)  # By lower-case name.
    flags: Mapping[int, str] = field(default_factory=dict)  # The spawnflags' names, by value.

    def over(self, base: "EntityClass") -> "EntityClass":
        """With all that the base says and it does not. The base's model is its last resort."""
        keys = dict(base.keys)
        for name, own in self.keys.items():
            description, default, choices = keys.get(name, own)
            keys[name] = KeyDefinition(
                own.description or description, own.default or default, own.choices or choices
            )
        models = [each for each in (self.model, base.model) if each]
        return EntityClass(
            description=self.description or base.description,
            box=self.box or base.box,
            model=switch(*models) if len(models) > 1 else self.model or base.model,
            keys=keys,
            flags={**base.flags, **self.flags},
        )


class ClassKind(Enum):
    """A file may have a class of each kind under one name."""

    POINT = auto()
    BRUSH = auto()
    BASE = auto()  # It is only inherited from.


class Declaration(NamedTuple):
    name: str  # As written.
    kind: ClassKind
    entity_class: EntityClass


class Include(NamedTuple):
    path: str


@dataclass(slots=True)
class DefinitionFile:
    statements: list[Declaration | Include] = field(default_factory=list)  # In the file's order.
    faults: list[tuple[int, str]] = field(default_factory=list)  # A position, and what is wrong.


def box_of_words(words: list[str]) -> tuple[float, ...]:
    """From two corners, or from a size about the origin. Raises `ValueError`."""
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

"""What a definition file says about its classes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from .expressions import Expression

# Far larger than any game's world.
_MAX_SIZE = 1e6


class KeyDefinition(NamedTuple):
    description: str = ""
    default: str = ""
    choices: tuple[tuple[str, str], ...] = ()  # Each value, and its name.


@dataclass(frozen=True, slots=True, kw_only=True)
class EntityClass:
    description: str = ""
    bases: tuple[str, ...] = ()  # In lower case, as are the keys.
    box: tuple[float, ...] = ()  # Its low corner, and then its high one.
    model: Expression | None = None
    keys: Mapping[str, KeyDefinition] = field(default_factory=dict)
    flags: Mapping[int, str] = field(default_factory=dict)  # The spawnflags' names, by value.

    def over(self, base: "EntityClass") -> "EntityClass":
        """With all that the base says and it does not."""
        keys = dict(base.keys)
        for name, own in self.keys.items():
            description, default, choices = keys.get(name, own)
            keys[name] = KeyDefinition(
                own.description or description, own.default or default, own.choices or choices
            )
        return EntityClass(
            description=self.description or base.description,
            box=self.box or base.box,
            model=self.model or base.model,
            keys=keys,
            flags={**base.flags, **self.flags},
        )


@dataclass(slots=True)
class DefinitionFile:
    classes: dict[str, EntityClass] = field(default_factory=dict)  # By lower-case name.
    includes: list[str] = field(default_factory=list)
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

"""An entity's pairs, with changes."""

from collections.abc import Iterable

from ..formats.map.records import Entity, Pairs
from ..formats.map.writing import numbers, shortest
from ..games.entities import GameEntity
from ..games.writing import Keys
from .context import WritingContext


def as_spelled(pairs: Pairs, changes: Keys) -> dict[str, str | None]:
    """For keys in lower case, which the entity may have in any."""
    spelled: dict[str, str | None] = {}
    for key, value in changes.items():
        own = [each for each, _ in pairs if each.strip().lower() == key]
        spelled |= dict.fromkeys(own or [key], value)
    return spelled


def changed(pairs: Pairs, changes: Keys) -> Pairs:
    """Compilers differ in which of a repeated key counts, so all get the new value."""
    known = dict(pairs)
    kept = [(key, changes.get(key, value)) for key, value in pairs]
    kept += [pair for pair in changes.items() if pair[0] not in known]
    return tuple((key, value) for key, value in kept if value is not None)


def with_keys(pairs: Pairs, changes: Keys) -> Pairs:
    return changed(pairs, as_spelled(pairs, changes))


def read_entity(pairs: Pairs, context: WritingContext) -> GameEntity:
    return GameEntity(Entity(0, pairs), context.game.entities, context.named)


def rounded(values: Iterable[float], tolerance: float) -> str:
    return numbers(shortest(float(value), tolerance) for value in values)

"""What all the writers of one map have in common."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np

from ..formats.map.formatter import Dialect, numbers, shortest
from ..formats.map.records import WORDS, Entity, FaceFormat, MapFile, Pairs
from ..games.entities import GameEntity, KeyValues
from ..games.profile import GameProfile, Keys


@dataclass(frozen=True, slots=True)
class WritingContext:
    game: GameProfile
    dialect: Dialect
    world: KeyValues
    named: dict[str, GameEntity]  # What can be targeted.
    size_of: Callable[[str], tuple[int, int]]  # A texture's, by its name.
    # What could not be written as it is: for each thing's name, sentences that go on from it.
    notes: dict[str, list[str]] = field(default_factory=dict)

    def note(self, name: str, message: str) -> None:
        if message not in self.notes.setdefault(name, []):
            self.notes[name].append(message)


def dialect_of(source: MapFile, usual: Dialect) -> Dialect:
    """That of most of its sides. A map that has none tells only by its header."""
    sides = source.sides
    if not len(sides.formats):
        is_valve = source.worldspawn.get("mapversion") == "220"
        return Dialect(FaceFormat.VALVE, usual.extras) if is_valve else usual
    layouts, counts = np.unique(np.c_[sides.formats, sides.extras], axis=0, return_counts=True)
    face_format, extras = layouts[counts.argmax()].tolist()
    if face_format in (FaceFormat.QUARK_TX1, FaceFormat.QUARK_TX2):
        face_format = FaceFormat.QUARK_TX2
    zeros = "" if extras == WORDS else "-1" if extras == 1 else " ".join("0" * extras)
    return Dialect(FaceFormat(face_format), zeros, source.version)


# An entity's pairs, with changes.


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

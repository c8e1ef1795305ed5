"""What all the writers of one map have in common."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from ..formats.map.records import WORDS, FaceFormat, MapFile
from ..formats.map.writing import Dialect
from ..games.entities import GameEntity
from ..games.keys import KeyValues
from ..games.profile import GameProfile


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

"""The state that all writers of one map share, and functions that change an entity's pairs."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np

from ..formats.map.formatter import Dialect, numbers, shortest
from ..formats.map.records import WORDS, Entity, FaceFormat, MapFile, Pairs
from ..games.entities import GameEntity, KeyValues
from ..games.profile import GameProfile, Keys
from ..materials.textures import Texture


@dataclass(frozen=True, slots=True)
class WritingContext:
    game: GameProfile
    dialect: Dialect
    world: KeyValues
    named: dict[str, GameEntity]  # The entities that can be targeted, by name.
    find_texture: Callable[[str], Texture]
    # Messages for the report, by object name. Each follows the name, as in "has no faces".
    notes: dict[str, list[str]] = field(default_factory=dict)

    def size_of(self, texture: str) -> tuple[int, int]:
        return self.find_texture(texture).size

    def note(self, name: str, message: str) -> None:
        if message not in self.notes.setdefault(name, []):
            self.notes[name].append(message)


def dialect_of(source: MapFile, game: GameProfile) -> Dialect:
    """Return the dialect that most of a map's brush sides use, or else its game's usual one."""
    sides, usual = source.sides, game.writing.dialect
    if not len(sides.formats):
        if source.worldspawn.get("mapversion") == "220":
            return usual._replace(face_format=FaceFormat.VALVE)
        # TrenchBroom, which writes this header, would skip brush primitives.
        has_header = re.search(r"^// Format: .*", source.text[:1000], re.MULTILINE)
        if has_header and usual.face_format is FaceFormat.BRUSH_DEF:
            return usual._replace(face_format=FaceFormat.STANDARD)
        return usual
    layouts, counts = np.unique(np.c_[sides.formats, sides.extras], axis=0, return_counts=True)
    face_format, extras = layouts[counts.argmax()].tolist()
    if face_format == FaceFormat.QUARK_TX1:
        face_format = FaceFormat.QUARK_TX2
    # In Quake 2, even "0 0 0" would override the contents and flags in the texture's .wal file.
    if extras == WORDS or (extras == 3 and game.contents.flags):
        ending = ""
    else:
        ending = "-1" if extras == 1 else " ".join("0" * extras)
    return Dialect(FaceFormat(face_format), ending, source.version)


def _as_spelled(pairs: Pairs, changes: Keys) -> dict[str, str | None]:
    """Replace the lower-case keys of `changes` with their spelling in `pairs`."""
    spelled: dict[str, str | None] = {}
    for key, value in changes.items():
        own = [each for each, _ in pairs if each.strip().lower() == key]
        spelled |= dict.fromkeys(own or [key], value)
    return spelled


def with_exact_keys(pairs: Pairs, changes: Keys) -> Pairs:
    """Set keys, or remove those whose value is None.

    A repeated key gets the new value everywhere, since compilers differ in which one they read.
    """
    known = dict(pairs)
    kept = [(key, changes.get(key, value)) for key, value in pairs]
    kept += [pair for pair in changes.items() if pair[0] not in known]
    return tuple((key, value) for key, value in kept if value is not None)


def with_keys(pairs: Pairs, changes: Keys) -> Pairs:
    """Like `with_exact_keys`, but ignoring case. The keys of `changes` must be lower case."""
    return with_exact_keys(pairs, _as_spelled(pairs, changes))


def read_entity(pairs: Pairs, context: WritingContext) -> GameEntity:
    return GameEntity(Entity(0, pairs), context.game.entities, context.named)


def rounded(values: Iterable[float], tolerance: float) -> str:
    """Format numbers with the fewest digits that stay within the tolerance."""
    return numbers(shortest(float(value), tolerance) for value in values)

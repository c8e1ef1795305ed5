"""What a .map file says, before any of it is interpreted."""

import zlib
from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np

from ...arrays import Bools, Floats, Ints
from ...problems import Problem
from ..text import encode_exactly

Pair = tuple[str, str]  # A key and its value.
Pairs = tuple[Pair, ...]


@dataclass(frozen=True, slots=True, eq=False)
class Entity:
    line: int
    pairs: Pairs  # Complete and in order, repeated keys too.
    classname: str = field(init=False, repr=False)  # In lower case.
    _values: dict[str, str] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        values = {key.strip().lower(): value.strip() for key, value in self.pairs}
        object.__setattr__(self, "_values", values)
        object.__setattr__(self, "classname", values.get("classname", "").lower())

    def get(self, key: str, default: str = "") -> str:
        """The last value of a lower-case `key`, whatever its case and blanks in the file."""
        return self._values.get(key, default)

    @property
    def given_name(self) -> str:
        """The name that its author gave it, under any dialect's key for that; or nothing."""
        return self.get("targetname") or self.get("name")


class FaceFormat(IntEnum):
    """How a side gives its plane and its texture projection."""

    STANDARD = 0
    VALVE = 1
    QUARK_TX1 = 2
    QUARK_TX2 = 3
    BRUSH_DEF = 4
    BRUSH_DEF3 = 5


# In `Sides.extras`: the side ends in words, as SiN's do.
WORDS = -1


@dataclass(frozen=True, slots=True)
class Sides:
    """A row for each side of each brush, in the order of the file."""

    brushes: Ints
    lines: Ints
    formats: Ints
    planes: Floats  # (n, 9) three points; for BRUSH_DEF3, a b c e and then zeros.
    projections: Floats  # (n, 11) the numbers as written, and then zeros.
    textures: Ints  # Indices into `MapFile.textures`.
    flags: Ints  # (n, 3) contents, surface flags and value.
    has_flags: Bools
    extras: Ints  # How many numbers follow the projection, or WORDS.


@dataclass(frozen=True, slots=True)
class Brushes:
    """A row for each brush, whether or not it turns out to be a solid."""

    entities: Ints
    lines: Ints


@dataclass(frozen=True, slots=True)
class Patch:
    entity: int
    line: int
    texture: int
    points: Floats  # (m, n, 5) x y z s t.
    subdivisions: tuple[int, int] | None  # The segments per piece that a patchDef3 fixes.


@dataclass(frozen=True, slots=True)
class Spans:
    """Where each record stands in the file's bytes, as rows of (start, end).

    A writer can put other bytes in one's place and leave the rest. No span begins or ends with
    a blank or a comment, but for QuArK's marker, and those of blocks include their braces.
    """

    entities: Ints  # One that was made up for loose brushes has empty spans, at the end.
    pairs: Ints  # Those of every entity, end to end.
    brushes: Ints
    sides: Ints
    patches: Ints

    @property
    def primitives(self) -> Ints:
        return np.vstack([self.brushes, self.patches])


@dataclass(frozen=True, slots=True)
class MapFile:
    text: str = field(repr=False)  # The whole file, from `decode_exactly`.
    entities: tuple[Entity, ...]
    brushes: Brushes
    sides: Sides
    patches: tuple[Patch, ...]
    spans: Spans
    textures: tuple[str, ...]  # The names as written, in order of first use.
    version: int | None  # Doom 3's and Quake 4's header.
    editor_game: str  # TrenchBroom's `// Game:` comment.
    # Brushes or patches stood outside any entity, and the last entity was made up for them.
    is_clipboard: bool
    is_cut_short: bool
    problems: tuple[Problem, ...]

    @property
    def data(self) -> bytes:
        return encode_exactly(self.text)

    @property
    def primitive_entities(self) -> Ints:
        """The entity of each brush, and then of each patch."""
        return np.append(
            self.brushes.entities, np.array([p.entity for p in self.patches], np.int64)
        )

    def entities_with_geometry(self) -> set[int]:
        """The index of each entity that has brushes or patches."""
        return set(self.primitive_entities.tolist())

    def checksums(self) -> dict[Entity, int]:
        """Of each entity's text."""
        texts = (
            encode_exactly(self.text[start:end]) for start, end in self.spans.entities.tolist()
        )
        return dict(zip(self.entities, map(zlib.crc32, texts), strict=True))

    @property
    def worldspawn(self) -> Entity:
        """The entity with the map's settings. A map that has none gets one with no keys."""
        return next((e for e in self.entities if e.classname == "worldspawn"), Entity(0, ()))

"""Data types for the raw contents of a parsed .map file."""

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
    pairs: Pairs  # In file order, including repeated keys.
    classname: str = field(init=False, repr=False)  # In lower case.
    _values: dict[str, str] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        values = {key.strip().lower(): value.strip() for key, value in self.pairs}
        object.__setattr__(self, "_values", values)
        object.__setattr__(self, "classname", values.get("classname", "").lower())

    def get(self, key: str, default: str = "") -> str:
        """Return the value of `key`, which must be in lower case. If it repeats, the last wins.

        The file's keys are matched regardless of case and surrounding spaces.
        """
        return self._values.get(key, default)

    @property
    def given_name(self) -> str:
        """The entity's `targetname`, or Doom 3's `name`, or ""."""
        return self.get("targetname") or self.get("name")


class FaceFormat(IntEnum):
    """The syntax in which a brush side's plane and texture projection are written."""

    STANDARD = 0
    VALVE = 1
    QUARK_TX1 = 2
    QUARK_TX2 = 3
    BRUSH_DEF = 4
    BRUSH_DEF3 = 5


# The value of `Sides.extras` for a side whose flags are words and not numbers, such as SiN's
# `+detail`.
WORDS = -1


@dataclass(frozen=True, slots=True)
class Sides:
    """All the brush sides of a map, as parallel arrays in file order."""

    brushes: Ints
    lines: Ints
    formats: Ints
    planes: Floats  # (n, 9) three points; for BRUSH_DEF3, the plane's four numbers and then zeros.
    projections: Floats  # (n, 11) the texture alignment's numbers as written, padded with zeros.
    textures: Ints  # Indices into `MapFile.textures`.
    flags: Ints  # (n, 3) contents, surface flags and value.
    has_flags: Bools
    extras: Ints  # How many numbers follow the texture projection (3 in Quake 2), or `WORDS`.


@dataclass(frozen=True, slots=True)
class Brushes:
    """All the brushes of a map, as parallel arrays. Invalid brushes are included."""

    entities: Ints
    lines: Ints


@dataclass(frozen=True, slots=True)
class Patch:
    entity: int
    line: int
    texture: int
    points: Floats  # (m, n, 5) x y z s t.
    subdivisions: tuple[int, int] | None  # Segments per Bezier section, if set by a patchDef3.


@dataclass(frozen=True, slots=True)
class Spans:
    """The (start, end) offsets in `MapFile.text` of each entity, key, brush, side and patch.

    These let a writer replace one item and leave the rest of the file alone. A span includes the
    item's braces, but no whitespace or comments around it, except for QuArK's `//TX1` or `//TX2`.
    """

    # Brushes outside any entity get an invented entity, whose span is empty and at the file's end.
    entities: Ints
    pairs: Ints  # The key/value pairs of all entities, in file order.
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
    textures: tuple[str, ...]  # Texture names as written, in order of first use.
    version: int | None  # From the `Version` header of Doom 3 and Quake 4.
    editor_game: str  # TrenchBroom's `// Game:` comment.
    # True if some brushes or patches are outside any entity, as in text copied from an editor. The
    # parser puts them in an extra worldspawn at the end of `entities`.
    is_clipboard: bool
    is_cut_short: bool
    problems: tuple[Problem, ...]

    @property
    def data(self) -> bytes:
        return encode_exactly(self.text)

    @property
    def primitive_entities(self) -> Ints:
        """The entity index of each brush, and then of each patch."""
        of_patches = np.array([patch.entity for patch in self.patches], np.int64)
        return np.append(self.brushes.entities, of_patches)

    def entities_with_geometry(self) -> set[int]:
        """Return the indices of the entities that have brushes or patches."""
        return set(self.primitive_entities.tolist())

    def checksums(self) -> dict[Entity, int]:
        """Return the CRC-32 of each entity's bytes in the map. These are stored in .blend files."""
        spans = zip(self.entities, self.spans.entities.tolist(), strict=True)
        return {each: zlib.crc32(encode_exactly(self.text[a:b])) for each, (a, b) in spans}

    @property
    def worldspawn(self) -> Entity:
        """The map's worldspawn entity, or an entity with no keys if there is none."""
        return next((e for e in self.entities if e.classname == "worldspawn"), Entity(0, ()))

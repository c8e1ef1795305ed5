"""Format-independent facts about the file that a level was read from."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Ints
from ..digests import digest
from ..formats.map.records import Entity, MapFile, Patch
from ..identity import EntityId
from ..problems import Problem, ProblemKind
from .brushes.hulls import BrushHulls


class TextFault(NamedTuple):
    """A syntax problem, with a fingerprint by which a reload recognises it."""

    problem: Problem
    fingerprint: str  # Unaffected by edits to other parts of the file.


def text_faults(file: MapFile) -> Iterator[TextFault]:
    """Fingerprint each syntax problem by its line's text, and its entity's class and name."""
    lines, starts = file.data.splitlines(), [entity.line for entity in file.entities]
    for problem in file.problems:
        if problem.kind is ProblemKind.UNSUPPORTED:
            yield TextFault(problem, problem.kind.value)
            continue
        entity = file.entities[max(bisect_right(starts, problem.line) - 1, 0)]
        name = f"{entity.classname} {entity.given_name}"
        text = b"".join(lines[problem.line - 1 : problem.line])
        yield TextFault(problem, digest(name.encode(), *text.split()))


@dataclass(frozen=True, slots=True)
class SourceBrushes:
    """The brushes and patches that the level's faces were made from."""

    hulls: BrushHulls
    entities: Ints  # The entity of each brush, and then of each patch.
    textures: tuple[str, ...]
    side_textures: Ints  # For each side of each brush, an index into `textures`.
    patches: tuple[Patch, ...]
    # For each side of each brush, and then for each patch:
    lines: Ints
    surface_types: Ints  # An index into `Level.surface_types`.
    brush_indices: Ints  # -1 for a patch.

    def ids_of(self, sides: Ints) -> Ints:
        """Return each side's `SideId`, as (2, sides)."""
        return np.array([self.brush_indices[sides], self.lines[sides]])

    @property
    def count(self) -> int:
        """The number of brushes, without the patches."""
        return len(self.entities) - len(self.patches)


@dataclass(frozen=True, slots=True, kw_only=True)
class Source:
    entities: tuple[Entity, ...]
    brush_entities: frozenset[int]  # The index of each entity that has geometry of its own.
    checksums: Mapping[Entity, int]  # A checksum of each entity, to detect changes to it.
    digest: str  # A hash of the whole file.
    dialects: tuple[str, ...]
    faults: tuple[TextFault, ...] = ()
    is_cut_short: bool = False
    brushes: SourceBrushes | None = None  # A compiled level often has none.

    def entities_with_geometry(self) -> frozenset[int]:
        return self.brush_entities

    def entity_ids(self) -> dict[Entity, EntityId]:
        return {entity: EntityId(entity.line, crc) for entity, crc in self.checksums.items()}

"""A .map as the source of a level."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass

from ..digests import digest
from ..formats.map.records import MapFile
from ..games.detection import name_dialects
from ..games.profile import GameProfile
from ..problems import ProblemKind
from .brushes.hulls import BrushHulls
from .source import Source, SourceBrushes, TextFault


@dataclass(frozen=True, slots=True, kw_only=True)
class MapSource(Source):
    file: MapFile  # Only Write Back needs the parsed file, to change its text.


def map_source(file: MapFile, game: GameProfile, hulls: BrushHulls) -> MapSource:
    return MapSource(
        file=file,
        entities=file.entities,
        brush_entities=frozenset(file.entities_with_geometry()),
        checksums=file.checksums(),
        digest=digest(file.data),
        dialects=name_dialects(file, game),
        faults=tuple(_faults(file)) if file.problems else (),
        is_cut_short=file.is_cut_short,
        brushes=SourceBrushes(
            hulls, file.primitive_entities, file.textures, file.sides.textures, file.patches
        ),
    )


def _faults(file: MapFile) -> Iterator[TextFault]:
    """A fault's fingerprint comes from the text of its line, and its entity's class and name."""
    lines, starts = file.data.splitlines(), [entity.line for entity in file.entities]
    for problem in file.problems:
        if problem.kind is ProblemKind.UNSUPPORTED:
            yield TextFault(problem, problem.kind.value)
            continue
        entity = file.entities[max(bisect_right(starts, problem.line) - 1, 0)]
        name = f"{entity.classname} {entity.given_name}"
        text = b"".join(lines[problem.line - 1 : problem.line])
        yield TextFault(problem, digest(name.encode(), *text.split()))

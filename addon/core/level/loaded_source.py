"""The data that a file format's reader passes to the format-independent import stages.

A source is a file format that a level can be read from. Its reader is a `SourceReader`, listed in
`pipeline.SOURCE_READERS`. Nothing here depends on a parser, and brushes are optional.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from ..arrays import Bools, Floats
from ..files.disk import GameFile
from ..files.file_system import GameFileSystem
from ..files.rad import read_rad_files
from ..materials.pixels import Decoder
from ..materials.search import TextureSearch
from ..materials.surface_types import SurfaceType
from ..materials.textures import Texture
from ..memo import Memo
from ..options import ImportOptions, UserPaths
from ..problems import Problem
from .brushes.faces import FaceTable
from .compiled_light import CompiledLight
from .entities.game_map import EntityTable
from .entities.pivots import Pivots
from .entities.texture_keys import texture_settings
from .fogs import FogBox
from .models.library import ModelLibrary
from .nodes import Node, PlacedFaces
from .source import Source


@dataclass(frozen=True, slots=True)
class Counts:
    entities: int
    brushes: int
    solids: int
    patches: int

    def describe(self) -> str:
        skipped = f" ({self.brushes - self.solids} skipped)" if self.solids < self.brushes else ""
        return f"entities {self.entities}, brushes {self.brushes}{skipped}, patches {self.patches}"


class GameResources:
    """The files and textures of the game that a level belongs to."""

    def __init__(
        self,
        path: Path,
        table: EntityTable,
        options: ImportOptions,
        chosen: UserPaths,
        decode: Decoder,
        embedded: Sequence[GameFile] = (),
        earlier: GameFileSystem | None = None,
    ) -> None:
        """`embedded` are the textures inside the level's own file.

        `earlier` is the view through which the files that go with the level were read.
        """
        game, world = table.game, table.worldspawn
        self.files = GameFileSystem.for_map(
            path, world, chosen.texture_paths, chosen.game_folders, earlier
        )
        self.search = TextureSearch(self.files, game, path.stem, world, decode, embedded)
        rad = read_rad_files(self.files, path.stem) if game.lights.surfaces.reads_rad_files else {}
        self._with_settings = texture_settings(table.in_game, options.tool_patterns, rad)

    def find_textures(self, names: Sequence[str]) -> list[Texture]:
        """Find textures by name, with the light and opacity that the level's keys give them."""
        return list(map(self._with_settings, self.search.find(names)))


class BrushStages(Protocol):
    """The import stages that need brushes. The pipeline runs them if the options ask for them."""

    def add_external_maps(self, nodes: Sequence[Node], library: ModelLibrary) -> list[Node]: ...

    def shadow_casters(self) -> PlacedFaces: ...


@dataclass(frozen=True, slots=True, kw_only=True)
class LoadedSource:
    source: Source  # The facts about the file that are kept in the finished `Level`.
    table: EntityTable
    resources: GameResources
    faces: FaceTable
    is_tool: Bools  # True for each face that the game does not draw.
    surface_types: tuple[SurfaceType, ...]  # The list that `faces.surface_types` indexes.
    pivots: Pivots
    counts: Counts
    brushes: BrushStages | None = None
    collision: Callable[[Pivots], tuple[list[Node], list[Problem]]] = lambda _: ([], [])
    # The light that a compiled level comes with, if it is wanted. `faces` have their UVs in it.
    light: CompiledLight | None = None
    fogs: tuple[FogBox, ...] = ()
    problems: Sequence[Problem] = ()  # Problems with single parts, such as one brush.
    level_problems: Sequence[Problem] = ()  # Problems with the whole level, such as a leak.
    leak_trail: Floats | None = None  # (n, 3) points from an entity to the void outside.
    # Texture names as the file spells them. Models' textures reuse this spelling.
    texture_names: Sequence[str] = ()
    omits_texture_folder: bool = True  # True if the file writes `textures/a` as `a`.
    editor_game: str = ""  # The game's name, if the level editor wrote it into the file.


SourceReader = Callable[[Path, ImportOptions, UserPaths, Decoder, Memo, bytes | None], LoadedSource]

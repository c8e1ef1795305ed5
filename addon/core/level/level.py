"""A finished level: everything that is needed to build the Blender scene, in map units."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ..assets import Assets
from ..formats.definitions.records import EntityClass
from ..games.profile import GameProfile
from ..materials.surface_types import SurfaceType
from ..options import ImportOptions, UserPaths
from ..problems import Problem
from .entities.paths import LinkedChains
from .fogs import FogBox
from .level_models import LevelModels
from .light_styles import LightMap
from .lighting.stage import BlenderTools
from .loaded_source import Counts, LoadedSource
from .nodes import Node
from .source import Source


class Stages(NamedTuple):
    """What the stages of a load passed to each other. `amended_level` goes on from these."""

    chosen: UserPaths
    tools: BlenderTools
    loaded: LoadedSource
    models: LevelModels
    meshes: list[Node]  # As cut from the faces, before any mover is displaced.
    nodes: list[Node]  # All of the nodes, before the outliner is compacted.


@dataclass(frozen=True, slots=True)
class Level:
    path: Path
    source: Source
    options: ImportOptions
    game: GameProfile
    counts: Counts
    surface_types: tuple[SurfaceType, ...]
    nodes: tuple[Node, ...]
    paths: list[LinkedChains]
    problems: tuple[Problem, ...]  # Problems in the map file itself.
    texture_problems: tuple[Problem, ...]  # Missing or damaged textures, models and other files.
    leaks: bool  # Whether the map leaks. Only the PLAYABLE option tests for leaks.
    classes: Mapping[str, EntityClass]  # The definition of each entity class that the map uses.
    assets: Assets
    stages: Stages
    light_map: LightMap | None = None
    fogs: tuple[FogBox, ...] = ()

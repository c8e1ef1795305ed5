"""The step of an import that gives entities their models."""

from pathlib import Path

from ..assets import Assets
from ..editors import trenchbroom
from ..files.classes import ClassLibrary
from ..options import ImportOptions, UserPaths
from ..paths import is_compiled
from .entities.classes import classes_in_use, undefined_classes
from .loaded_source import LoadedSource
from .models.choices import ModelChoices
from .models.library import ModelLibrary
from .models.props import Props
from .models.skins import ModelSkins
from .nodes import Node


class LevelModels:
    """A level's entity classes and models. Each definition and model is read once."""

    def __init__(
        self,
        path: Path,
        loaded: LoadedSource,
        options: ImportOptions,
        chosen: UserPaths,
        assets: Assets,
    ) -> None:
        table, resources = loaded.table, loaded.resources
        game, world, files = table.game, table.worldspawn, resources.files
        self.assets = assets
        named = world.get(trenchbroom.DEFINITIONS_KEY)
        self._definitions = ClassLibrary(files, chosen.definitions, named)
        self.classes = classes_in_use(table, self._definitions)
        skins = ModelSkins(
            files,
            resources.search,
            resources.find_textures,
            loaded.texture_names,
            implies_folder=loaded.omits_texture_folder,
        )
        keeps_tools = options.tool_faces == "KEEP"
        self.library = ModelLibrary(
            files, skins, game, loaded.surface_types, assets, keeps_tools=keeps_tools
        )
        self._choices = None
        if options.models:
            unit = game.models.unit(loaded.editor_game, lambda name: any(files.find(name)))
            self._choices = ModelChoices(
                self._definitions, game.models, world, unit, is_compiled=is_compiled(path)
            )

    def add_to(self, nodes: list[Node], loaded: LoadedSource) -> list[Node]:
        """Give the nodes their external maps and models, and report those that are missing."""
        table, files = loaded.table, loaded.resources.files
        if loaded.brushes:
            nodes = loaded.brushes.add_external_maps(nodes, self.library)
        if self._choices:
            props = Props(table, self.classes, self._choices, self.library, self.assets)
            nodes = props.add_to(nodes, loaded.pivots.entities)
            props.report_missing(files)
            if undefined := undefined_classes(table, self._definitions, nodes):
                files.report(undefined)
        return nodes

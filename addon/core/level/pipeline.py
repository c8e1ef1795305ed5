"""Turns a file into a `Level`: runs the format's reader, then the format-independent stages."""

from dataclasses import replace
from pathlib import Path

from ..assets import NO_ASSETS, Assets
from ..files.maps import chosen_map
from ..memo import Memo
from ..options import ImportOptions, UserPaths
from ..progress import garbage_collector_paused, start_stage
from .brushes.outside import OUTSIDE_KEPT
from .compiled.map_light import with_compiled_light
from .compiled.source import read_bsp_source
from .entities.camera import camera_node
from .entities.linked_groups import with_shared_meshes
from .entities.outliner import compacted
from .entities.paths import find_paths, path_nodes, spline_nodes
from .level import Level, Stages
from .level_models import LevelModels
from .lighting.lamps import lamp_nodes
from .lighting.stage import BlenderTools, bake_level, level_lighting
from .loaded_source import LoadedSource, SourceReader
from .map_source import MapSource, read_map_source
from .models.props import model_collision
from .nodes import Node
from .objects import empty_nodes, in_collections, leak_node, mesh_nodes, with_travel

# The reader for each file suffix. A file with any other suffix is read as a .map.
SOURCE_READERS: dict[str, SourceReader] = {".map": read_map_source, ".bsp": read_bsp_source}

_NO_TOOLS = BlenderTools()


@garbage_collector_paused()
def load_level(
    path: Path,
    options: ImportOptions,
    chosen: UserPaths | None = None,
    assets: Assets = NO_ASSETS,
    tools: BlenderTools = _NO_TOOLS,
    memo: Memo | None = None,
    data: bytes | None = None,
) -> Level:
    """Load a level. Raises `BrushworkError` if the file is not one, and `OSError` if unreadable.

    `chosen` replaces the paths in the options, which may be relative to a .blend file. `data`
    is read in place of the file's own bytes.
    """
    start_stage("Reading")
    path, chosen = chosen_map(path), chosen or UserPaths.of(options)
    read = SOURCE_READERS.get(path.suffix.lower(), read_map_source)
    memo = memo or Memo()
    loaded = read(path, options, chosen, tools.decode, memo, data)
    meshes = mesh_nodes(loaded, options)
    if options.shares_meshes:
        meshes = with_shared_meshes(meshes, loaded.table)
    models = LevelModels(path, loaded, options, chosen, assets)
    return finish_level(path, loaded, meshes, models, options, chosen, tools, memo)


def finish_level(
    path: Path,
    loaded: LoadedSource,
    meshes: list[Node],
    models: LevelModels,
    options: ImportOptions,
    chosen: UserPaths,
    tools: BlenderTools = _NO_TOOLS,
    memo: Memo | None = None,
) -> Level:
    """Add all the other objects to a level's meshes: entities, models, light and collision."""
    table, problems, nodes = loaded.table, list(loaded.problems), list(meshes)
    start_stage("Placing entities")
    camera = camera_node(table.in_game, table.game.eye_height)
    paths = find_paths(table.entities)
    nodes += in_collections(table, [*path_nodes(paths), *spline_nodes(table.entities)])
    nodes += filter(None, [camera, leak_node(loaded.leak_trail)])
    nodes += empty_nodes(table, nodes, loaded.pivots, options)

    start_stage("Reading models")
    nodes, surface_types = models.add_to(nodes, loaded), models.library.surface_types
    loaded.resources.search.report_missing(models.assets.material)

    start_stage("Lighting")
    lighting = level_lighting(loaded, nodes, surface_types, tools)
    light_map = None
    if loaded.light:
        nodes, light_map = loaded.light.on_models(nodes), loaded.light.light_map
    elif options.lighting == "COMPILED" and tools.make_caster:
        start_stage("Reading the compiled light")
        nodes, light_map = with_compiled_light(
            path, loaded, nodes, surface_types, options, chosen, tools.decode
        )
    elif options.lighting == "LIGHTMAP" and tools.make_caster:
        start_stage("Baking light")
        nodes, light_map = bake_level(loaded, nodes, surface_types, options, tools, memo or Memo())
    lamps = lamp_nodes(lighting, options.light_strength, are_baked=light_map is not None)
    nodes += in_collections(table, lamps)

    if options.collision != "NONE":
        start_stage("Making collision")
        shapes, collision_problems = loaded.collision(loaded.pivots)
        nodes += shapes
        problems += collision_problems
        nodes += list(model_collision(table, nodes, surface_types))
    nodes = with_travel(nodes, table, loaded.pivots, animates=options.animate_movers)
    stages = Stages(chosen, tools, loaded, models, meshes, nodes)
    if options.outliner == "COMPACT":
        nodes = compacted(nodes, table, surface_types)

    problems += [problem for entity in table.entities for problem in entity.problems]
    problems += loaded.level_problems
    return Level(
        path=path,
        source=loaded.source,
        options=options,
        game=table.game,
        counts=loaded.counts,
        surface_types=surface_types,
        nodes=tuple(nodes),
        paths=paths,
        problems=tuple(sorted(problems, key=lambda problem: problem.line)),
        texture_problems=tuple(loaded.resources.files.problems),
        leaks=loaded.leak_trail is not None,
        classes=models.classes,
        assets=models.assets,
        stages=stages,
        light_map=light_map,
        fogs=loaded.fogs,
    )


def with_leak(level: Level) -> Level:
    """Test a level for a leak, as the Playable option does. Adds the leak's trail and warning."""
    if level.options.surfaces == "PLAYABLE" or not isinstance(level.source, MapSource):
        return level
    fill = level.source.flood()
    if not (fill.problem and (trail := leak_node(fill.leak_trail))):
        return level
    message = fill.problem.message.removesuffix(OUTSIDE_KEPT)
    problems = (*level.problems, replace(fill.problem, message=message))
    return replace(level, nodes=(*level.nodes, trail), problems=problems, leaks=True)

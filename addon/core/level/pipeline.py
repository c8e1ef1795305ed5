"""From a file to a level: the stages, in their order."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..arrays import Bools
from ..assets import NO_ASSETS, Assets
from ..editors import trenchbroom
from ..files.classes import ClassLibrary
from ..files.file_system import GameFileSystem
from ..files.maps import chosen_map, open_map
from ..files.rad import read_rad_files
from ..formats.map.records import MapFile
from ..formats.map.side_table import KnownSides
from ..games.detection import detect_game, profile_of
from ..games.profile import GameProfile
from ..geometry.surfaces import Surface
from ..materials.search import TextureFinder, TextureSearch
from ..materials.textures import Texture
from ..memo import Memo
from ..options import ImportOptions, UserPaths
from ..problems import Problem, ProblemKind
from ..progress import garbage_collector_paused, start_stage
from .brushes.collision import CollisionShapes
from .brushes.contents import Contents, find_contents
from .brushes.decals import with_decals
from .brushes.faces import FaceTable, brush_faces, cut_meshes
from .brushes.hulls import BrushHulls, find_hulls, find_pivots, solve_brushes
from .brushes.outside import OutsideFill
from .brushes.patches import patch_faces
from .brushes.skies import open_skylights, with_sky_room
from .brushes.terrain import paint_terrain
from .brushes.uvs import find_projections
from .brushes.vertex_mods import stood_off, with_vertex_mods
from .brushes.visibility import visible_surface
from .entities.camera import camera_node
from .entities.classes import classes_in_use, undefined_classes
from .entities.game_map import GameMap, interpret_map
from .entities.linked_groups import with_shared_meshes
from .entities.movers import with_travel
from .entities.outliner import compacted
from .entities.paths import find_paths, path_nodes, spline_nodes
from .entities.texture_keys import texture_settings
from .level import Counts, Level
from .lighting.lamps import lamp_nodes
from .lighting.stage import BlenderTools, bake_level, level_lighting
from .map_source import map_source
from .models.choices import ModelChoices
from .models.external_maps import ExternalMaps
from .models.library import ModelLibrary
from .models.props import Props, model_collision
from .models.skins import ModelSkins
from .nodes import Mesh
from .objects import empty_nodes, in_collections, leak_node, mesh_nodes

_NO_TOOLS = BlenderTools()


class _Geometry(NamedTuple):
    """What becomes of a map's brushes and patches."""

    faces: FaceTable
    is_tool: Bools  # For each face.
    hulls: BrushHulls
    contents: Contents
    fill: OutsideFill
    solids: int
    whole_faces: Surface  # Those of the solids, and the patches' below, as the file has them.
    patches: FaceTable | None
    problems: list[Problem]


@garbage_collector_paused()
def load_level(
    path: Path,
    options: ImportOptions,
    chosen: UserPaths | None = None,
    assets: Assets = NO_ASSETS,
    tools: BlenderTools = _NO_TOOLS,
    memo: Memo | None = None,
) -> Level:
    """Raises `BrushworkError` if the file is no map, and `OSError` if it cannot be read.

    `chosen` takes the place of the paths in the options, which may start at a .blend.
    """
    start_stage("Reading")
    memo, chosen = memo or Memo(), chosen or UserPaths.of(options)
    source = open_map(path := chosen_map(path), memo.store(KnownSides))
    game = detect_game(source) if options.game == "AUTO" else profile_of(options.game)
    game_map = interpret_map(source, game)
    entities, in_game = game_map.entities, game_map.in_game

    start_stage("Finding textures")
    files = GameFileSystem.for_map(
        path, source.worldspawn, chosen.texture_paths, chosen.game_folders
    )
    search = TextureSearch(files, game, path.stem, source.worldspawn, tools.decode)
    listed = read_rad_files(files, path.stem) if game.lights.surfaces.lists else {}
    settle = texture_settings(in_game, options.tool_patterns, listed)

    def find(names: Sequence[str]) -> list[Texture]:
        return list(map(settle, search.find(names)))

    geometry = _geometry_stages(game_map, files, find, options, memo)
    faces, contents, fill = geometry.faces, geometry.contents, geometry.fill
    pivots = find_pivots(game_map, geometry.hulls, contents.kinds)
    nodes = mesh_nodes(game_map, faces, geometry.is_tool, pivots, options)
    if options.shares_meshes:
        nodes = with_shared_meshes(nodes, game_map)

    start_stage("Placing entities")
    camera = camera_node(in_game, game.eye_height)
    paths = find_paths(entities)
    nodes += in_collections(game_map, [*path_nodes(paths), *spline_nodes(entities)])
    nodes += [node for node in (camera, fill.leak and leak_node(fill.leak)) if node]
    nodes += empty_nodes(game_map, nodes, pivots, options)

    start_stage("Reading models")
    definitions = ClassLibrary(
        files, chosen.definitions, source.worldspawn.get(trenchbroom.DEFINITIONS_KEY)
    )
    classes = classes_in_use(game_map, definitions)
    skins = ModelSkins(files, search, find, source.textures, implies_folder=source.version is None)
    library = ModelLibrary(
        files, skins, game, contents.surface_types, assets, keeps_tools=options.tool_faces == "KEEP"
    )
    make_meshes = partial(_external_meshes, game, files, find, library, options)
    nodes = ExternalMaps(files, make_meshes).add_to(nodes, entities)
    if options.models:
        unit = game.models.unit(source, lambda name: any(files.find(name)))
        choices = ModelChoices(definitions, game.models, source.worldspawn, unit)
        props = Props(game_map, classes, choices, library, assets)
        nodes = props.add_to(nodes, pivots.entities)
        props.report_missing(files)
        if undefined := undefined_classes(game_map, definitions, nodes):
            files.report(undefined)
    search.report_missing(assets.material)

    start_stage("Lighting")
    surface_types, light_map = library.surface_types, None
    lighting = level_lighting(game_map, faces, nodes, surface_types, tools)
    if options.lighting == "LIGHTMAP" and tools.make_caster:
        start_stage("Baking light")
        nodes, light_map = bake_level(
            game_map,
            geometry.hulls,
            contents,
            faces,
            nodes,
            surface_types,
            lighting,
            tools.make_caster,
        )
    lamps = lamp_nodes(lighting, options.light_strength, are_baked=light_map is not None)
    nodes += in_collections(game_map, lamps)

    problems = [*source.problems, *game_map.layers.problems, *geometry.problems]
    if options.collision != "NONE":
        start_stage("Making collision")
        shapes = CollisionShapes(game_map, geometry.hulls, contents, pivots)
        nodes += shapes.nodes(geometry.whole_faces, geometry.patches, options)
        nodes += list(model_collision(game_map, nodes, surface_types))
        problems += shapes.problems
    nodes = with_travel(
        nodes,
        game_map,
        pivots.entities,
        pivots.boxes,
        pivots.is_given,
        animates=options.animate_movers,
    )
    if options.outliner == "COMPACT":
        nodes = compacted(nodes, game_map, surface_types)

    problems += [problem for entity in entities for problem in entity.problems]
    problems += filter(None, [fill.problem])
    if not len(source.brushes.lines) and not source.patches:
        problems.append(Problem(0, "the map has no brushes or patches", kind=ProblemKind.GEOMETRY))
    counts = Counts(
        entities=len(entities) - source.is_clipboard,
        brushes=len(source.brushes.lines),
        solids=geometry.solids,
        patches=len(source.patches),
    )
    return Level(
        path=path,
        source=map_source(source, game, geometry.hulls),
        options=options,
        game=game,
        counts=counts,
        surface_types=surface_types,
        nodes=tuple(nodes),
        paths=paths,
        problems=tuple(sorted(problems, key=lambda problem: problem.line)),
        texture_problems=tuple(files.problems),
        leaks=fill.leak is not None,
        classes=classes,
        assets=assets,
        light_map=light_map,
    )


def _geometry_stages(
    game_map: GameMap,
    files: GameFileSystem,
    find: TextureFinder,
    options: ImportOptions,
    memo: Memo,
) -> _Geometry:
    source, game = game_map.source, game_map.game
    textures = find(source.textures)

    start_stage("Solving brushes")
    solids = solve_brushes(source, game_map.transforms, memo)
    hulls = find_hulls(source, solids)
    terrain = paint_terrain(game_map, hulls, textures, files, find)
    contents = find_contents(game_map, terrain.textures, terrain.side_textures)
    if game.contents.one_sky_face_is_enough:
        contents = open_skylights(contents, hulls)
    surface, fill = solids.surface, OutsideFill()
    if options.surfaces != "BRUSHES":
        united, fill = visible_surface(
            game_map, hulls, contents, memo, removes_outside=options.surfaces == "PLAYABLE"
        )
        surface = surface if united is None else united

    start_stage("Making meshes")
    sizes = np.array([texture.size for texture in textures], dtype=np.float64).reshape(-1, 2)
    projections, problems = find_projections(
        source.sides, solids.file_normals, sizes, game.axis_lead
    )
    faces = terrain.with_alphas(
        brush_faces(surface, game_map, solids.planes, projections, contents)
    )
    curved = None
    if source.patches:
        curved, skipped = patch_faces(
            source, game_map.transforms, contents.patch_types, options.patch_tolerance
        )
        faces, problems = faces.join(curved), problems + skipped
    faces, is_tool = _as_compiled(faces, game_map, hulls, contents, options)
    count = int(solids.is_solid.sum())
    problems = [*solids.problems, *problems]
    return _Geometry(faces, is_tool, hulls, contents, fill, count, solids.surface, curved, problems)


def _external_meshes(
    game: GameProfile,
    files: GameFileSystem,
    find: TextureFinder,
    library: ModelLibrary,
    options: ImportOptions,
    source: MapFile,
) -> tuple[list[Mesh], list[Problem]]:
    options = replace(options, surfaces="BRUSHES" if options.surfaces == "BRUSHES" else "UNION")
    geometry = _geometry_stages(interpret_map(source, game), files, find, options, Memo())
    drawn = np.flatnonzero(~geometry.is_tool | (options.tool_faces == "KEEP"))
    counts = np.array([len(drawn)] if len(drawn) else [], dtype=np.int64)
    numbers = [library.number(each) for each in geometry.contents.surface_types]
    meshes = [
        replace(mesh, sources=None, surface_types=tuple(numbers[i] for i in mesh.surface_types))
        for mesh in cut_meshes(geometry.faces.take(drawn), counts, np.eye(4)[np.newaxis], source)
    ]
    return meshes, geometry.problems


def _as_compiled(
    faces: FaceTable,
    game_map: GameMap,
    hulls: BrushHulls,
    contents: Contents,
    options: ImportOptions,
) -> tuple[FaceTable, Bools]:
    """The faces as shaders and the compiler's own entities leave them, and which are tools."""
    keeps_brushes = options.surfaces == "BRUSHES"
    if not keeps_brushes:
        faces = stood_off(faces, contents)
    faces = with_decals(faces, game_map, hulls, contents)
    faces = with_vertex_mods(faces, game_map, hulls, contents)
    is_opened = np.zeros(len(faces.surface), dtype=np.bool_)
    if not keeps_brushes:
        faces, is_opened = with_sky_room(faces, game_map, hulls, contents)
    return faces, is_opened | contents.are_tools(faces.surface_types, faces.entities)

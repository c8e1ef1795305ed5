"""Reads a .map as the source of a level. Every stage that needs its parser or brushes starts here.

The stages are: parsing, intersecting planes into solids, the CSG union, the outside fill, texture
projection and patch tessellation. Collision, shadow casters and external maps follow on demand.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from ..arrays import Bools
from ..digests import digest
from ..files.maps import map_bytes
from ..formats.map.reader import map_of
from ..formats.map.records import MapFile
from ..formats.map.side_table import KnownSides
from ..games.contents import Content
from ..games.detection import detect_game, name_dialects, profile_of
from ..materials.pixels import Decoder
from ..memo import Memo
from ..options import ImportOptions, UserPaths
from ..problems import Problem, ProblemKind
from ..progress import start_stage
from .brushes.collision import CollisionShapes, map_collision, solid_patches
from .brushes.contents import Contents, find_contents
from .brushes.decals import with_decals
from .brushes.faces import FaceTable, brush_faces, cut_meshes
from .brushes.hulls import BrushHulls, BrushSolids, find_hulls, primitive_bounds, solve_brushes
from .brushes.moving_faces import with_moving_faces
from .brushes.outside import OutsideFill, flood_map
from .brushes.patches import patch_faces
from .brushes.skies import open_skylights, with_sky_room
from .brushes.terrain import blend_terrain
from .brushes.uvs import find_projections
from .brushes.vertex_mods import with_polygon_offsets, with_vertex_mods
from .brushes.visibility import visible_surface
from .entities.game_map import GameMap, interpret_map
from .entities.pivots import Pivots, find_pivots
from .fogs import FogBox, fog_boxes
from .lighting.shadows import brush_shadow_casters
from .loaded_source import Counts, GameResources, LoadedSource
from .models.external_maps import ExternalMaps
from .models.library import ModelLibrary
from .nodes import Mesh, Node, PlacedFaces
from .source import Source, SourceBrushes, text_faults


@dataclass(frozen=True, slots=True, kw_only=True)
class MapSource(Source):
    file: MapFile  # Only Write Back needs the parsed file, to change its text.
    game_map: GameMap
    geometry: "_MapGeometry"
    memo: Memo

    def flood(self) -> OutsideFill:
        """Run the outside fill, to test for a leak."""
        return flood_map(self.game_map, self.geometry.hulls, self.geometry.contents)

    def amended(self, game_map: GameMap, text_digest: str, *, is_reshaped: bool) -> LoadedSource:
        """Load an edited map whose textures are unchanged, as is its geometry unless reshaped."""
        geometry = replace(self.geometry, game_map=game_map)
        if is_reshaped:
            geometry = _build_geometry(game_map, geometry.resources, geometry.options, self.memo)
        return _loaded_source(geometry, self.memo, text_digest)


def read_map_source(
    path: Path,
    options: ImportOptions,
    chosen: UserPaths,
    decode: Decoder,
    memo: Memo,
    data: bytes | None,
) -> LoadedSource:
    data = map_bytes(path) if data is None else data
    file = map_of(data, path.name, memo.store(KnownSides))
    game = detect_game(file) if options.game == "AUTO" else profile_of(options.game)
    game_map = interpret_map(file, game)

    start_stage("Finding textures")
    resources = GameResources(path, game_map, options, chosen, decode)
    return _loaded_source(_build_geometry(game_map, resources, options, memo), memo, digest(data))


def _loaded_source(geometry: "_MapGeometry", memo: Memo, text_digest: str) -> LoadedSource:
    game_map = geometry.game_map
    file, game = game_map.source, game_map.game
    level_problems = [geometry.fill.problem] if geometry.fill.problem else []
    if not len(file.brushes.lines) and not file.patches:
        message = "the map has no brushes or patches"
        level_problems.append(Problem(0, message, kind=ProblemKind.GEOMETRY))
    source = MapSource(
        file=file,
        game_map=game_map,
        geometry=geometry,
        memo=memo,
        entities=file.entities,
        brush_entities=frozenset(file.entities_with_geometry()),
        checksums=file.checksums(),
        digest=text_digest,
        dialects=name_dialects(file, game),
        faults=tuple(text_faults(file)) if file.problems else (),
        is_cut_short=file.is_cut_short,
        brushes=SourceBrushes(
            geometry.hulls,
            file.primitive_entities,
            file.textures,
            file.sides.textures,
            file.patches,
            np.r_[file.sides.lines, [patch.line for patch in file.patches]].astype(np.int64),
            np.r_[geometry.contents.side_types, geometry.contents.patch_types],
            np.append(file.sides.brushes, np.full(len(file.patches), -1)),
        ),
    )
    return LoadedSource(
        source=source,
        table=game_map,
        resources=geometry.resources,
        faces=geometry.faces,
        is_tool=geometry.is_tool,
        surface_types=geometry.contents.surface_types,
        pivots=geometry.pivots(),
        counts=Counts(
            entities=len(file.entities) - file.is_clipboard,
            brushes=len(file.brushes.lines),
            solids=int(geometry.solids.is_solid.sum()),
            patches=len(file.patches),
        ),
        brushes=geometry,
        fogs=geometry.fogs(),
        collision=geometry.collision,
        problems=[*file.problems, *game_map.layers.problems, *geometry.problems],
        level_problems=level_problems,
        leak_trail=geometry.fill.leak_trail,
        texture_names=file.textures,
        omits_texture_folder=file.version is None,
        editor_game=file.editor_game,
    )


@dataclass(frozen=True, slots=True)
class _MapGeometry:
    """The geometry made from a map's brushes and patches. It provides the map's `BrushStages`."""

    game_map: GameMap
    resources: GameResources
    options: ImportOptions
    solids: BrushSolids
    hulls: BrushHulls
    contents: Contents
    fill: OutsideFill
    patches: FaceTable | None  # The tessellated patches, before shaders and decals change them.
    faces: FaceTable
    is_tool: Bools  # True for each face that the game does not draw.
    problems: list[Problem]

    def pivots(self) -> Pivots:
        game_map, hulls = self.game_map, self.hulls
        return find_pivots(
            game_map,
            game_map.source.primitive_entities,
            *primitive_bounds(game_map, hulls),
            origin_brushes=np.flatnonzero((self.contents.kinds == Content.ORIGIN) & hulls.is_solid),
            rotations=game_map.transforms.rotations,
        )

    def fogs(self) -> tuple[FogBox, ...]:
        hulls, layers = self.hulls, self.game_map.layers
        entities = self.game_map.source.brushes.entities[hulls.brushes]
        faces = np.flatnonzero((layers.is_world & ~layers.is_omitted)[entities])
        face_types = self.contents.side_types[hulls.sides[faces]]
        return fog_boxes(hulls, faces, face_types, self.contents.surface_types)

    def shadow_casters(self) -> PlacedFaces:
        return brush_shadow_casters(self.game_map, self.hulls, self.contents, self.faces)

    def collision(self, pivots: Pivots) -> tuple[list[Node], list[Problem]]:
        brushes = map_collision(self.game_map, self.hulls, self.contents, self.solids.surface)
        shapes = CollisionShapes(self.game_map, brushes, pivots)
        patches = self.patches and solid_patches(self.patches, self.contents)
        return shapes.nodes(patches, self.options), shapes.problems

    def add_external_maps(self, nodes: Sequence[Node], library: ModelLibrary) -> list[Node]:
        maps = ExternalMaps(self.resources.files, partial(self._external_meshes, library))
        return maps.add_to(nodes, self.game_map.entities)

    def _external_meshes(
        self, library: ModelLibrary, file: MapFile
    ) -> tuple[list[Mesh], list[Problem]]:
        """Build an external map's mesh. It is seen from outside, so its outer faces are kept."""
        game_map, options = interpret_map(file, self.game_map.game), self.options
        options = replace(options, surfaces="BRUSHES" if options.surfaces == "BRUSHES" else "UNION")
        geometry = _build_geometry(game_map, self.resources, options, Memo())
        drawn = np.flatnonzero(~geometry.is_tool | (options.tool_faces == "KEEP"))
        counts = np.array([len(drawn)] if len(drawn) else [], dtype=np.int64)
        numbers = [library.number(each) for each in geometry.contents.surface_types]
        meshes = [
            replace(mesh, sources=None, surface_types=tuple(numbers[i] for i in mesh.surface_types))
            for mesh in cut_meshes(geometry.faces.take(drawn), counts, np.eye(4)[np.newaxis])
        ]
        return meshes, geometry.problems


def _build_geometry(
    game_map: GameMap, resources: GameResources, options: ImportOptions, memo: Memo
) -> _MapGeometry:
    file, game, keeps_brushes = game_map.source, game_map.game, options.surfaces == "BRUSHES"
    textures = resources.find_textures(file.textures)

    start_stage("Solving brushes")
    solids = solve_brushes(file, game_map.transforms, memo)
    hulls = find_hulls(file, solids)
    terrain = blend_terrain(game_map, hulls, textures, resources.files, resources.find_textures)
    contents = find_contents(game_map, terrain.textures, terrain.side_textures)
    if game.contents.one_sky_face_is_enough:
        contents = open_skylights(contents, hulls)
    surface, fill = solids.surface, OutsideFill()
    if not keeps_brushes:
        united, fill = visible_surface(
            game_map, hulls, contents, memo, removes_outside=options.surfaces == "PLAYABLE"
        )
        surface = surface if united is None else united
        side_bodies = game_map.layers.bodies[file.brushes.entities[file.sides.brushes]]
        surface = with_moving_faces(surface, contents, side_bodies)

    start_stage("Making meshes")
    sizes = np.array([texture.size for texture in textures], dtype=np.float64).reshape(-1, 2)
    projections, misaligned = find_projections(
        file.sides, solids.file_normals, sizes, game.axis_epsilon
    )
    faces = brush_faces(surface, game_map, solids.planes, projections, contents)
    faces = terrain.with_alphas(faces)
    problems = [*solids.problems, *misaligned]
    patches = None
    if file.patches:
        patches, skipped = patch_faces(
            file, game_map.transforms, contents.patch_types, options.patch_tolerance
        )
        faces = faces.join(patches)
        problems += skipped

    # Apply what q3map2 does for shaders, and for its `_decal` and `_skybox` entities.
    if not keeps_brushes:
        faces = with_polygon_offsets(faces, contents)
    faces = with_decals(faces, game_map, hulls, contents)
    faces = with_vertex_mods(faces, game_map, hulls, contents)
    hides_sky_room = np.zeros(len(faces.surface), dtype=np.bool_)
    if not keeps_brushes:
        faces, hides_sky_room = with_sky_room(faces, game_map, hulls, contents)
    is_tool = hides_sky_room | contents.are_tools(faces.surface_types, faces.entities)
    return _MapGeometry(
        game_map=game_map,
        resources=resources,
        options=options,
        solids=solids,
        hulls=hulls,
        contents=contents,
        fill=fill,
        patches=patches,
        faces=faces,
        is_tool=is_tool,
        problems=problems,
    )

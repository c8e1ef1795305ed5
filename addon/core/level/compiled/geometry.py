"""Gives a compiled level's entities their faces and their collision shapes."""

from dataclasses import replace

import numpy as np

from ...arrays import Ints, dot, marked, pack_pairs
from ...formats.bsp.records import COLUMNS, ST, BspBrushes, BspFile, BspTexture, Filling
from ...geometry.polygons import barycentric, plane_axes
from ...geometry.surfaces import have_area
from ...materials.surface_types import SurfaceType, classify_side
from ...materials.textures import DEFAULT_SIZE, Texture
from ...options import ImportOptions
from ...problems import Problem
from ..brushes.collision import CollisionBrushes, CollisionShapes
from ..brushes.contents import find_entity_traits
from ..brushes.faces import FaceTable
from ..entities.game_map import EntityTable
from ..entities.pivots import Pivots, find_pivots
from ..fogs import fog_boxes
from ..loaded_source import GameResources
from ..nodes import Node
from .faces import LooseFaces, are_undersides, loose_surface, welded, with_normals, with_patches
from .solids import CONTENTS, LevelSolids, ModelUsers, faces_on_sides, leaves_as_brushes, solids_of

# The texture of a side that has none in the file.
_UNTEXTURED = BspTexture("clip")
_BEYOND = 16.0  # A face this far outside the world's box was not made from its brushes.


class CompiledGeometry:
    """A level's `faces`, welded but not yet merged, with their `surface_types`."""

    def __init__(
        self,
        file: BspFile,
        table: EntityTable,
        users: ModelUsers,
        resources: GameResources,
        options: ImportOptions,
    ) -> None:
        self._file, self._table, self._users = file, table, users
        self._resources, self._options = resources, options
        self._traits, self._entity_traits = find_entity_traits(table)
        self._numbers: dict[SurfaceType, int] = {}
        self._drawn = self._drawn_faces()

        # Solve only the brushes that show, and those of the entities, whose size moves a door.
        brushes = self._brushes(users.models[users.models > 0])
        fogs = dict(file.fogs)
        is_wanted = (brushes.models > 0) | marked(np.array([*fogs], np.int64), len(brushes.models))
        is_wanted |= (brushes.fillings == Filling.CLIP) & (options.tool_faces != "SKIP")
        solids = solids_of(file, brushes, is_wanted, users)
        faces = with_normals(self._drawn.join(self._brush_faces(solids, fogs)))
        lows, highs = faces.surface.polygons().bounds()
        lows, highs = np.vstack([lows, solids.hulls.lows]), np.vstack([highs, solids.hulls.highs])
        self.pivots = find_pivots(table, np.append(faces.entities, solids.entities), lows, highs)

        # Collision is made later, but its textures must be among the level's from the start.
        self._all_solids = None
        if options.collision != "NONE":
            brushes = self._brushes(users.models)
            is_wanted = (brushes.fillings != Filling.EMPTY) | (brushes.models > 0)
            solids = solids_of(file, brushes, is_wanted, users)
            self._all_solids = solids, self._side_types(solids)
        self.surface_types = tuple(self._numbers)
        self.faces = welded(faces, self.surface_types)

    def _brushes(self, models: Ints) -> BspBrushes:
        file = self._file
        return file.brushes or leaves_as_brushes(file.tree, file.model_boxes, models)

    def _types_of(self, textures: Ints, entities: Ints) -> Ints:
        """Return the surface types for indices into the file's textures, on these entities."""
        count, rules = len(self._traits), self._table.game.contents
        used, rows = np.unique(
            pack_pairs(textures + 1, self._entity_traits[entities], count), return_inverse=True
        )
        named = [(_UNTEXTURED, *self._file.textures)[key // count] for key in used.tolist()]
        found = iter(
            self._resources.find_textures([each.name for each in named if each is not _UNTEXTURED])
        )
        types = []
        for key, own in zip(used.tolist(), named, strict=True):
            texture = (
                Texture(own.name, is_tool=True)
                if own is _UNTEXTURED
                else _as_compiled(next(found), own)
            )
            surface = classify_side(texture, own.flags, self._traits[key % count], rules).surface
            types.append(self._numbers.setdefault(surface, len(self._numbers)))
        return np.array(types, np.int64)[rows]

    def _drawn_faces(self) -> LooseFaces:
        file, users = self._file, self._users
        faces = with_patches(file, self._options.patch_tolerance)
        models = np.where(have_area(faces.polygons), file.surface_models[faces.surfaces], -1)
        if file.tree:
            models[are_undersides(faces.polygons, file.tree.heads[models], file.tree)] = -1
        rows, places = users.copies(models)
        surface = loose_surface(faces.polygons, faces.surfaces).take(rows)
        corners, polygons, entities = (
            surface.corners,
            surface.polygons(),
            users.entities[places],
        )
        polygons.corners[:] += users.origins[places.repeat(polygons.sizes)]
        types = self._types_of(file.surface_textures[surface.sources], entities)

        values, known = faces.values[corners], tuple(self._numbers)
        if file.counts_texels:
            sizes = np.reshape([each.texture.size for each in known], (-1, 2))
            values[:, ST] /= sizes[types.repeat(polygons.sizes)]
        is_hidden = np.array([each.render_mode.is_hidden for each in self._traits], np.bool_)
        is_tool = np.array([each.tool for each in known], np.bool_)[types]
        # q3map2 enlarges a `_skybox` room round the level, whose own sky would hide that scenery.
        is_sky = np.array([each.sky for each in known], np.bool_)[types] & (places == 0)
        (low, high), (lows, highs) = file.model_boxes[0], polygons.bounds()
        is_beyond = ((lows > high + _BEYOND) | (highs < low - _BEYOND)).any(axis=1)
        is_tool |= is_sky & ~is_beyond & (is_sky & is_beyond).any()
        loose = LooseFaces(
            loose_surface(polygons, surface.sources),
            values,
            faces.normals[corners],
            types,
            entities,
            is_tool | is_hidden[self._entity_traits[entities]],
            np.full_like(types, -1),
        )
        # A fog is drawn as its whole brush, and not as the one face that the file has for it.
        is_fog = np.array([each.texture.shader.is_volume for each in known], np.bool_)
        self._fog_faces = loose.take(np.flatnonzero(is_fog[types]))
        return loose.take(np.flatnonzero(~is_fog[types]))

    def _brush_faces(self, solids: LevelSolids, fogs: dict[int, int]) -> LooseFaces:
        """Make the faces of fogs, clip brushes, and entities that draw nothing, like triggers."""
        hulls = solids.hulls
        fog_textures = np.array([fogs.get(each, -1) for each in solids.numbers.tolist()], np.int64)
        is_undrawn = ~np.isin(solids.entities, self._drawn.entities) & (
            solids.entities != self._users.entities[0]
        )
        is_shown = (fog_textures >= 0) | (solids.fillings == Filling.CLIP) | is_undrawn
        rows = np.flatnonzero(is_shown[hulls.brushes])
        owners, polygons = hulls.brushes[rows], hulls.polygons.take(rows)
        is_fog, entities = fog_textures[owners] >= 0, solids.entities[owners]
        types = self._types_of(
            np.where(is_fog, fog_textures[owners], solids.textures[rows]), entities
        )
        normals = hulls.planes.normals[rows].repeat(polygons.sizes, axis=0)
        values = np.zeros((len(normals), COLUMNS))
        values[:, ST] = (
            dot(np.stack(plane_axes(normals), axis=1), polygons.corners[:, None]) / DEFAULT_SIZE
        )
        for own, face in zip(*np.unique(self._fog_faces.types, return_index=True), strict=True):
            # A fog's own stages lie on its brush as they do on the face that the file has.
            first, points = (
                self._fog_faces.surface.starts[face],
                self._fog_faces.surface.polygons().corners,
            )
            corners = np.flatnonzero((types == own).repeat(polygons.sizes))
            weights = barycentric(polygons.corners[corners], points[np.newaxis, first : first + 3])
            values[corners, ST] = weights @ self._fog_faces.values[first : first + 3, ST]
        # These faces are numbered after those that the file has.
        surface = loose_surface(polygons, len(self._file.surface_models) + hulls.sides[rows])
        faces = LooseFaces(
            surface, values, normals, types, entities, ~is_fog, solids.numbers[owners]
        )
        self.fogs = fog_boxes(hulls, rows[is_fog], types[is_fog], list(self._numbers))
        # A liquid with fog in it has its surface among the drawn faces.
        is_volume = np.array([each.texture.shader.is_volume for each in self._numbers], np.bool_)
        return faces.take(np.flatnonzero(~is_fog | is_volume[types]))

    def _side_types(self, solids: LevelSolids) -> Ints:
        """Give each face of the solids its side's texture, or else that of a face drawn on it."""
        types = self._types_of(solids.textures, solids.entities[solids.hulls.brushes])
        if (solids.textures < 0).any() and len(self._drawn):
            found = faces_on_sides(solids.hulls, self._drawn.surface.polygons())
            types = np.where((solids.textures < 0) & (found >= 0), self._drawn.types[found], types)
        return types

    def collision(self, pivots: Pivots) -> tuple[list[Node], list[Problem]]:
        assert self._all_solids
        (solids, types), file, drawn = self._all_solids, self._file, self._drawn
        owners, lines = solids.hulls.brushes, len(file.surface_models) + solids.hulls.sides + 1
        faces = FaceTable.plain(
            solids.surface, types, solids.entities[owners], solids.numbers[owners], lines
        )
        kinds = np.array([CONTENTS[Filling(each)] for each in solids.fillings.tolist()], np.int64)
        brushes = CollisionBrushes(
            solids.hulls,
            replace(faces, primitives=owners),
            self.surface_types,
            solids.entities,
            kinds,
            0 * kinds,
        )
        stops = [
            p.surface
            for p in file.patches
            if file.textures[file.surface_textures[p.surface]].filling >= Filling.CLIP
        ]
        patches = welded(
            drawn.take(np.flatnonzero(np.isin(drawn.surface.sources, stops))), self.surface_types
        )
        sides = FaceTable.plain(
            patches.surface,
            patches.types,
            patches.entities,
            patches.brushes,
            patches.surface.sources + 1,
        )
        shapes = CollisionShapes(self._table, brushes, pivots)
        return shapes.nodes(sides, self._options), shapes.problems


def _as_compiled(texture: Texture, own: BspTexture) -> Texture:
    """Add what the level says of a texture to what was found in the game's files."""
    if texture.shader.surface_parms is None and own.surface_parms - {"nonsolid"}:
        texture = replace(texture, shader=replace(texture.shader, surface_parms=own.surface_parms))
    return replace(texture, size=own.size) if own.size else texture

"""Finds the faces that cast shadows in the game's light compiler, and casts rays against them."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...arrays import Bools, Floats, Ints, cross, dot, lengths, marked, pack_pairs, unit
from ...games.contents import Content
from ...games.lights import LightRules
from ...geometry.convex_pieces import are_convex
from ...geometry.polygons import Planes, Polygons
from ...materials.surface_types import SurfaceType
from ..brushes.contents import Contents
from ..brushes.faces import FaceTable
from ..brushes.hulls import BrushHulls
from ..entities.game_map import EntityTable, GameMap
from ..nodes import PlacedFaces
from .compiled_faces import without_long_faces
from .face_maps import FaceMaps

# Takes rays' origins, directions and lengths. Returns the first face that each hits, or -1.
RayCaster = Callable[[Floats, Floats, Floats], Ints]
CasterMaker = Callable[[Polygons], RayCaster]

# Shadow rays stop this far short of a light, since mappers put lights on or just inside walls.
SHORT_OF_LIGHT = 1.0
FAR = 1e7  # The length of a ray to the sky.
# A ray passes through the holes of at most this many fences, and goes on from this far behind each.
_MAX_FENCES, _PAST_FENCE = 16, 0.05
# Long faces fill a caster's tree with boxes that overlap, which makes rays up to twice as slow.
_LONGEST_PIECE = 256.0
_ANY_DIRECTION = np.array([0.36, 0.48, 0.8])  # Hardly any face of a level is parallel to this.
# The surface flags by which q3map2 lets light through a face.
_CLEAR_PARMS = frozenset({"trans", "alphashadow", "lightfilter", "water", "slime", "lava", "fog"})


def casting_entities(table: EntityTable) -> Bools:
    """Return True for each entity whose faces cast shadows."""
    rows = zip(table.entities, table.layers.is_world.tolist(), strict=True)
    casts = np.array([table.game.lights.casts_shadows(*row) for row in rows], dtype=np.bool_)
    return casts & ~table.layers.is_omitted


def drawn_opaque_types(surface_types: Sequence[SurfaceType], rules: LightRules) -> Bools:
    """Return True for each surface type that is drawn and blocks light."""
    return np.array([is_opaque(each, rules) and not each.tool for each in surface_types], np.bool_)


def brush_shadow_casters(
    game_map: GameMap, hulls: BrushHulls, contents: Contents, faces: FaceTable
) -> PlacedFaces:
    """Collect every side of the solid brushes, drawn or not, and the other opaque drawn faces.

    A liquid or a window has no face between two of its brushes, so its sides will not do.
    """
    rules = game_map.game.lights
    casts = casting_entities(game_map) & (game_map.layers.is_world | ~contents.is_tool_entity)
    blocks = np.array([is_opaque(each, rules) for each in contents.surface_types], dtype=np.bool_)
    types, is_solid = contents.side_types[hulls.sides], contents.kinds >= Content.SKY
    is_wall = is_solid[hulls.brushes] & blocks[types]
    is_wall &= casts[game_map.source.brushes.entities[hulls.brushes]]
    sides = PlacedFaces(hulls.polygons, types).take(np.flatnonzero(is_wall))
    is_other = ~np.append(is_solid, False)[faces.brushes] & casts[faces.entities]
    is_other &= drawn_opaque_types(contents.surface_types, rules)[faces.surface_types]
    return PlacedFaces.join([sides, faces.placed(is_other)])


def is_opaque(surface: SurfaceType, rules: LightRules) -> bool:
    if surface.liquid and not surface.opacity:
        return rules.liquids_need_textures and not surface.texture.image
    shader = surface.texture.shader
    if rules.shadows_by_parms and shader.surface_parms is not None and not surface.sky:
        return shader.surface_parms.isdisjoint(_CLEAR_PARMS)
    is_clear = surface.cut_out or surface.adds or (surface.opacity or 1) < 1
    is_clear = is_clear or surface.liquid or shader.translucent or shader.is_volume
    return surface.sky or not (is_clear or "trans" in (shader.surface_parms or ()))


def is_fence(surface: SurfaceType, rules: LightRules) -> bool:
    """Whether a surface casts the shadow of its image, letting light through the holes."""
    if rules.shadows_by_parms:
        return "alphashadow" in (surface.texture.shader.surface_parms or ()) and not surface.tool
    return surface.cut_out and not surface.tool


class Fences(NamedTuple):
    """The faces that let some light through: those with holes in their image, and glass."""

    polygons: Polygons
    uvs: Floats  # (corners, 2)
    images: Ints  # For each face, an index into `holes`.
    holes: tuple[Bools, ...]  # (height, width) masks, bottom row first.
    # (faces, 2, 3) the fraction of light that a face passes to its front, and to its back.
    tints: Floats


NO_FENCES = Fences(
    Polygons.join([]), np.empty((0, 2)), np.empty(0, np.int64), (), np.empty((0, 2, 3))
)


class ShadowCasters:
    """Faces that stop rays."""

    def __init__(
        self, walls: Polygons, is_sky: Bools, make_caster: CasterMaker, fences: Fences = NO_FENCES
    ) -> None:
        """The fences' faces are numbered after the walls. `is_sky` has an entry for each wall."""
        self._polygons, self._walls = Polygons.join([walls, fences.polygons]), len(walls)
        self._make_caster, self._fences = make_caster, fences
        # For each face, and for -1, whether a ray that ends there has reached the sky.
        self.is_open: Bools = np.concatenate(
            [is_sky, np.zeros(len(fences.images), np.bool_), [True]]
        )
        self.has_glass = bool((fences.tints < 1).any())

    def cast(
        self, origins: Floats, directions: Floats, limits: Floats, tints: Floats | None = None
    ) -> Ints:
        """Return the first face that each ray hits within its limit, or -1.

        The (n, 3) `tints` are multiplied in place by those of the glass that each ray crosses.
        """
        if not (len(origins) and len(self._polygons)):
            return np.full(len(origins), -1)
        faces = self._cast(origins, directions, limits)
        rows = np.flatnonzero(faces >= self._walls)
        for _ in range(_MAX_FENCES):
            if not len(rows := rows[faces[rows] >= self._walls]):
                break
            distances = self._distances(faces[rows], origins[rows], directions[rows])
            points = origins[rows] + directions[rows] * distances[:, np.newaxis]
            passes = self._are_holes(faces[rows] - self._walls, points)
            rows, left = rows[passes], (limits[rows] - distances - _PAST_FENCE)[passes]
            if tints is not None:
                is_behind = dot(self.planes.normals[faces[rows]], directions[rows]) > 0
                tints[rows] *= self._fences.tints[faces[rows] - self._walls, is_behind * 1]
            starts = points[passes] + _PAST_FENCE * directions[rows]
            faces[rows] = self._cast(starts, directions[rows], left.clip(min=0))
        return faces

    @cached_property
    def _cast(self) -> RayCaster:
        pieces, faces = without_long_faces(self._polygons, _LONGEST_PIECE)
        cast, faces = self._make_caster(pieces), np.append(faces, -1)
        return lambda *rays: faces[cast(*rays)]

    def _are_holes(self, fences: Ints, points: Floats) -> Bools:
        uvs, images = self._fence_uvs.at(fences, points), self._fences.images[fences]
        are_holes = np.zeros(len(fences), np.bool_)
        for image in np.unique(images).tolist():
            rows, holes = np.flatnonzero(images == image), self._fences.holes[image]
            ys, xs = (np.floor(uvs[rows, ::-1] * holes.shape) % holes.shape).astype(np.int64).T
            are_holes[rows] = holes[ys, xs]
        return are_holes

    @cached_property
    def _fence_uvs(self) -> FaceMaps:
        return FaceMaps(self._fences.polygons, self._fences.uvs)

    @cached_property
    def planes(self) -> Planes:
        return self._polygons.planes()

    def trace(self, origins: Floats, directions: Floats, length: float) -> tuple[Ints, Floats]:
        """Return the first face that each ray hits, or -1, and how far the ray travels."""
        travelled = np.full(len(origins), length)
        faces = self.cast(origins, directions, travelled)
        hits = np.flatnonzero(faces >= 0)
        distances = self._distances(
            faces[hits], *(e.take(hits, axis=0) for e in (origins, directions))
        )
        travelled[hits] = np.minimum(distances, length)
        return faces, travelled

    def are_in_walls(self, points: Floats) -> Bools:
        """Return True for each point from which a ray hits the back of a wall."""
        is_in_wall = np.zeros(len(points), np.bool_)
        # Where two brushes touch, a ray hits a front and a back at once, so look both ways.
        for direction in (_ANY_DIRECTION, -_ANY_DIRECTION):
            rays = np.broadcast_to(direction, points.shape)
            faces = self.cast(points, rays, np.full(len(points), FAR))
            hits = np.flatnonzero((faces >= 0) & (faces < self._walls))
            if len(hits):
                is_in_wall[hits] |= self.planes.normals[faces[hits]] @ direction > 0
        return is_in_wall

    def open_fractions(self, points: Floats, directions: Floats) -> Floats:
        """Return for each point the fraction of the `directions` in which it sees no face."""
        origins, rays = (
            points.repeat(len(directions), axis=0),
            np.tile(directions, (len(points), 1)),
        )
        faces = self.cast(origins, rays, np.full(len(rays), FAR))
        fractions: Floats = (faces < 0).reshape(-1, len(directions)).mean(axis=1)
        return fractions

    def _distances(self, faces: Ints, origins: Floats, directions: Floats) -> Floats:
        normals = self.planes.normals.take(faces, axis=0)
        slopes = np.maximum(np.abs(dot(normals, directions)), 1e-9)
        distances: Floats = np.abs(self.planes.distances[faces] - dot(normals, origins)) / slopes
        return distances

    @cached_property
    def _quads(self) -> Floats:
        """Four corners of each face, which lie within it. A fence or a concave face has zeros."""
        polygons = self._polygons
        corners = (
            polygons.starts[:-1, np.newaxis] + polygons.sizes[:, np.newaxis] * np.arange(4) // 4
        )
        is_solid = are_convex(polygons, self.planes.normals)
        is_solid[self._walls :] = False
        quads: Floats = polygons.corners[corners] * is_solid[:, np.newaxis, np.newaxis]
        return quads

    def in_full_shadow(
        self, lights: Floats, owners: Ints, centres: Floats, radii: Floats, cells: int
    ) -> Bools:
        """Return True for each sphere that a single face wholly hides from its light.

        `owners` has each sphere's index in `lights`. This test casts only one ray from a light per
        `1 / cells` radians or so, and therefore misses some spheres that are in shadow.
        """
        if not (len(owners) and len(self._polygons)):
            return np.zeros(len(owners), np.bool_)
        offsets, side = centres - lights.take(owners, axis=0), 2 * cells + 1
        distances = np.maximum(lengths(offsets), 1e-6)
        steps = np.rint(offsets * (cells / distances)[:, np.newaxis]) @ [1.0, side, side**2]
        keys = pack_pairs(owners, steps.astype(np.int64) + side**3 // 2, side**3)
        table = np.full(len(lights) * side**3, -1, np.int32)
        table[keys] = np.arange(len(keys))
        used = np.flatnonzero(table >= 0)
        firsts, table[used] = table[used], np.arange(len(used))
        rays = table[keys]
        origins, directions = (
            lights[owners[firsts]],
            offsets[firsts] / distances[firsts, np.newaxis],
        )
        faces = self.cast(origins + directions * SHORT_OF_LIGHT, directions, distances[firsts])

        quads = self._quads[faces] - origins[:, np.newaxis]
        normals = unit(cross(quads[:, 2] - quads[:, 0], quads[:, 3] - quads[:, 1]))
        heights = dot(normals, quads[:, 0])
        signs = np.sign(heights)[:, np.newaxis]
        sides = unit(cross(quads, np.roll(quads, -1, axis=1))) * signs[..., np.newaxis]
        # A triangle repeats a corner, so one side of its shadow has no normal. The face stands in.
        sides = np.where(sides.any(axis=2, keepdims=True), sides, (normals * signs)[:, np.newaxis])
        heights = np.where(
            (faces >= 0) & (np.abs(heights) > SHORT_OF_LIGHT), np.abs(heights), np.inf
        )
        depths = dot((normals * signs).take(rays, axis=0), offsets) - heights[rays]
        rows = np.flatnonzero(depths > radii)
        for planes in np.ascontiguousarray(sides.transpose(1, 0, 2)):
            depths = dot(planes.take(rays[rows], axis=0), offsets.take(rows, axis=0))
            rows = rows[depths >= radii[rows]]
        return marked(rows, len(owners))

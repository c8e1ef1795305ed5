"""Finds the faces that cast shadows in the game's light compiler, and casts rays against them."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from ...arrays import Bools, Floats, Ints, cross, dot, lengths, unit
from ...games.contents import Content
from ...games.lights import LightRules
from ...geometry.polygons import Planes, Polygons
from ...materials.surface_types import SurfaceType
from ..brushes.contents import Contents
from ..brushes.faces import FaceTable
from ..brushes.hulls import BrushHulls
from ..entities.game_map import EntityTable, GameMap
from ..nodes import PlacedFaces

# Takes rays' origins, directions and lengths. Returns the first face that each hits, or -1.
RayCaster = Callable[[Floats, Floats, Floats], Ints]
CasterMaker = Callable[[Polygons], RayCaster]

# Shadow rays stop this far short of a light, since mappers put lights on or just inside walls.
SHORT_OF_LIGHT = 1.0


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
    """Collect every side of the opaque brushes, drawn or not, and the drawn opaque patches."""
    rules = game_map.game.lights
    casts = casting_entities(game_map) & (game_map.layers.is_world | ~contents.is_tool_entity)
    blocks = np.array([is_opaque(each, rules) for each in contents.surface_types], dtype=np.bool_)
    is_drawn = drawn_opaque_types(contents.surface_types, rules)

    types, kinds = contents.side_types[hulls.sides], contents.kinds[hulls.brushes]
    is_wall = np.where(kinds >= Content.SKY, blocks[types], is_drawn[types])
    is_wall &= casts[game_map.source.brushes.entities[hulls.brushes]]
    sides = PlacedFaces(hulls.polygons, types).take(np.flatnonzero(is_wall))
    is_casting_patch = (faces.brushes < 0) & casts[faces.entities] & is_drawn[faces.surface_types]
    return PlacedFaces.join([sides, faces.placed(is_casting_patch)])


def is_opaque(surface: SurfaceType, rules: LightRules) -> bool:
    if surface.liquid and not surface.opacity:
        return rules.liquids_need_textures and not surface.texture.image
    shader = surface.texture.shader
    is_clear = surface.cut_out or surface.adds or (surface.opacity or 1) < 1
    is_clear = is_clear or surface.liquid or shader.translucent or shader.is_volume
    return surface.sky or not (is_clear or "trans" in (shader.surface_parms or ()))


class ShadowCasters:
    """Convex faces that cast shadows."""

    def __init__(self, polygons: Polygons, make_caster: CasterMaker) -> None:
        self.cast, self._polygons = make_caster(polygons), polygons
        corners = polygons.sizes[:, np.newaxis] * np.arange(4) // 4
        self._quads = polygons.corners[polygons.starts[:-1, np.newaxis] + corners]

    @cached_property
    def planes(self) -> Planes:
        return self._polygons.planes()

    def trace(self, origins: Floats, directions: Floats, length: float) -> tuple[Ints, Floats]:
        """Return the first face that each ray hits, or -1, and how far the ray travels."""
        travelled = np.full(len(origins), length)
        faces = self.cast(origins, directions, travelled)
        hits = np.flatnonzero(faces >= 0)
        normals, distances = self.planes.normals[faces[hits]], self.planes.distances[faces[hits]]
        slopes = np.maximum(np.abs(dot(normals, directions[hits])), 1e-9)
        travelled[hits] = np.minimum(
            np.abs(distances - dot(normals, origins[hits])) / slopes, length
        )
        return faces, travelled

    def in_full_shadow(self, light: Floats, centres: Floats, radii: Floats, cells: int) -> Bools:
        """Return True for each sphere that lies wholly in the shadow of a single face.

        Points in such a sphere need no shadow rays. This test casts only one ray from the light per
        `1 / cells` radians or so, and therefore misses some spheres that are in shadow.
        """
        offsets = centres - light
        directions, side = unit(offsets), 2 * cells + 1
        keys = (directions * cells).round().astype(np.int64) @ [1, side, side**2]
        _, firsts, owners = np.unique(keys, return_index=True, return_inverse=True)
        faces = self.cast(
            light + directions[firsts] * SHORT_OF_LIGHT,
            directions[firsts],
            lengths(offsets[firsts]),
        )
        if (faces < 0).all():
            return np.zeros(len(centres), dtype=np.bool_)
        quads = self._quads[faces] - light
        normals = unit(cross(quads[:, 2] - quads[:, 0], quads[:, 3] - quads[:, 1]))
        heights = dot(normals, quads[:, 0])
        signs = np.sign(heights)[:, np.newaxis]
        walls = unit(cross(quads, np.roll(quads, -1, axis=1))) * signs[..., np.newaxis]
        depths = np.einsum("nkc,nc->nk", walls[owners], offsets)
        # Each face is approximated by four of its corners. A triangle repeats one, so one side of
        # its shadow volume has no normal and must be ignored.
        is_within = (depths >= radii[:, np.newaxis]) | (lengths(walls) == 0)[owners]
        is_behind = dot((normals * signs)[owners], offsets) - np.abs(heights)[owners] > radii
        is_wall = (faces >= 0) & (np.abs(heights) > SHORT_OF_LIGHT)
        hidden: Bools = is_wall[owners] & is_behind & is_within.all(axis=1)
        return hidden

"""The faces that cast shadows in a compiled level."""

from collections.abc import Sequence

import numpy as np

from ...games.contents import Content
from ...games.lights import LightRules
from ...materials.surface_types import SurfaceType
from ..brushes.contents import Contents
from ..brushes.faces import FaceTable
from ..brushes.hulls import BrushHulls
from ..entities.game_map import GameMap
from ..placed_faces import PlacedFaces


def shadow_faces(
    game_map: GameMap,
    hulls: BrushHulls,
    contents: Contents,
    faces: FaceTable,
    models: PlacedFaces,
    surface_types: Sequence[SurfaceType],
) -> PlacedFaces:
    """All the sides of opaque brushes, drawn or not, and what is drawn of patches and `models`."""
    layers, rules = game_map.layers, game_map.game.lights
    rows = zip(game_map.entities, layers.is_world.tolist(), strict=True)
    casts = np.array([rules.casts_shadows(*row) for row in rows], dtype=np.bool_)
    casts &= ~layers.is_omitted & (layers.is_world | ~contents.is_tool_entity)
    stops = np.array([is_opaque(each, rules) for each in surface_types], dtype=np.bool_)
    is_drawn = stops & np.array([not each.tool for each in surface_types], dtype=np.bool_)

    types, kinds = contents.side_types[hulls.sides], contents.kinds[hulls.brushes]
    is_wall = np.where(kinds >= Content.SKY, stops[types], is_drawn[types])
    is_wall &= casts[game_map.source.brushes.entities[hulls.brushes]]
    sides = PlacedFaces(hulls.polygons, types).take(np.flatnonzero(is_wall))
    is_patch = faces.primitives >= len(contents.kinds)
    own = faces.take(
        np.flatnonzero(is_patch & casts[faces.entities] & is_drawn[faces.surface_types])
    )
    patches = PlacedFaces(own.surface.polygons(), own.surface_types)
    return PlacedFaces.join(
        [sides, patches, models.take(np.flatnonzero(is_drawn[models.surface_types]))]
    )


def is_opaque(surface: SurfaceType, rules: LightRules) -> bool:
    if surface.liquid and not surface.opacity:
        return rules.liquids_need_textures and not surface.texture.image
    shader = surface.texture.shader
    is_clear = surface.cut_out or surface.adds or (surface.opacity or 1) < 1
    is_clear = is_clear or surface.liquid or shader.translucent or shader.is_volume
    return surface.sky or not (is_clear or "trans" in (shader.surface_parms or ()))

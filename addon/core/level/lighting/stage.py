"""The stage of an import that lights a level, with lamps or with a light map."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...games.lights import times
from ...materials.pixels import Decoder, no_decoder
from ...materials.surface_types import SurfaceType
from ..brushes.contents import Contents
from ..brushes.faces import FaceTable
from ..brushes.hulls import BrushHulls
from ..entities.game_map import GameMap
from ..nodes import Model, Node, PlacedFaces, placed_faces
from .floodlight import typical_openness
from .light_map import LightMap, bake
from .lights import LightColours, Lighting, find_lighting
from .shadows import CasterMaker, ShadowCasters, is_opaque, shadow_faces
from .surface_lights import emits, surface_lights


class BlenderTools(NamedTuple):
    """What the core needs of Blender. With no caster, nothing is baked."""

    decode: Decoder = no_decoder
    make_caster: CasterMaker | None = None


def level_lighting(
    game_map: GameMap,
    faces: FaceTable,
    nodes: Sequence[Node],
    surface_types: Sequence[SurfaceType],
    tools: BlenderTools,
) -> Lighting:
    rules, colours = game_map.game.lights, LightColours(tools.decode)
    is_there = ~game_map.layers.is_omitted[faces.entities]
    shines = np.array([emits(each) for each in surface_types], dtype=np.bool_)
    own = faces.take(np.flatnonzero(is_there & shines[faces.surface_types]))
    sources = [PlacedFaces(own.surface.polygons(), own.surface_types)]
    for part in _compiled(nodes, game_map, lambda _, types: bool(shines[list(types)].any())):
        sources.append(part.take(np.flatnonzero(shines[part.surface_types])))
    pieces = surface_lights(
        PlacedFaces.join(sources), surface_types, game_map.in_game, rules, colours
    )
    used = (surface_types[index] for index in np.unique(faces.surface_types[is_there]))
    skies = [each for each in used if each.sky]
    found = find_lighting(game_map.in_game, rules, skies, colours, list(pieces), game_map.omitted)
    if not (flood := found.world.floodlight):
        return found
    openness = 1.0
    if tools.make_caster:
        stops = np.array([is_opaque(e, rules) and not e.tool for e in surface_types], np.bool_)
        walls = faces.take(np.flatnonzero(is_there & stops[faces.surface_types]))
        casters = ShadowCasters(walls.surface.polygons(), tools.make_caster)
        is_sky = np.array([each.sky for each in surface_types], np.bool_)[walls.surface_types]
        origins = np.reshape([e.origin for e in game_map.in_game if e.get("origin")], (-1, 3))
        openness = typical_openness(origins, flood.distance, casters, is_sky)
    return replace(found, even_light=times(flood.colour, openness))


def bake_level(
    game_map: GameMap,
    hulls: BrushHulls,
    contents: Contents,
    faces: FaceTable,
    nodes: Sequence[Node],
    surface_types: Sequence[SurfaceType],
    lighting: Lighting,
    make_caster: CasterMaker,
) -> tuple[list[Node], LightMap]:
    models = PlacedFaces.join(_compiled(nodes, game_map, lambda node, _: node.casts_shadows))
    shadows = shadow_faces(game_map, hulls, contents, faces, models, surface_types)
    return bake(nodes, game_map, surface_types, lighting, shadows, make_caster)


def _compiled(
    nodes: Sequence[Node], game_map: GameMap, is_wanted: Callable[[Node, tuple[int, ...]], bool]
) -> Iterator[PlacedFaces]:
    """The meshes of the models that are a part of the compiled level."""
    classes = (*game_map.game.lights.static_classes, "misc_external_map")
    for node in nodes:
        if isinstance(node.content, Model) and node.entity and node.entity.classname in classes:
            meshes = () if node.is_omitted else node.content.meshes
            yield from (placed_faces(m, node) for m in meshes if is_wanted(node, m.surface_types))

"""The step of an import that lights a level, with lamps or with a light map."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...games.lights import scale_colour
from ...materials.pixels import Decoder, no_decoder
from ...materials.surface_types import SurfaceType
from ..brushes.faces import FaceTable
from ..entities.game_map import EntityTable
from ..light_styles import LightMap
from ..loaded_source import LoadedSource
from ..nodes import Model, Node, PlacedFaces, placed_faces
from .floodlight import typical_openness
from .light_map import bake
from .lights import LightColours, Lighting, find_lighting
from .shadows import CasterMaker, ShadowCasters, casting_entities, drawn_opaque_types
from .surface_lights import emits, surface_lights


class BlenderTools(NamedTuple):
    """Functions that Blender supplies to the core. Baking is skipped if `make_caster` is None."""

    decode: Decoder = no_decoder
    make_caster: CasterMaker | None = None


def level_lighting(
    table: EntityTable,
    faces: FaceTable,
    nodes: Sequence[Node],
    surface_types: Sequence[SurfaceType],
    tools: BlenderTools,
) -> Lighting:
    rules, colours = table.game.lights, LightColours(tools.decode)
    is_there = ~table.layers.is_omitted[faces.entities]
    is_emissive = np.array([emits(each) for each in surface_types], dtype=np.bool_)
    sources = [faces.placed(is_there & is_emissive[faces.surface_types])]
    for part in _static_model_faces(
        nodes, table, lambda _, types: bool(is_emissive[list(types)].any())
    ):
        sources.append(part.take(np.flatnonzero(is_emissive[part.surface_types])))
    face_lights = surface_lights(
        PlacedFaces.join(sources), surface_types, table.in_game, rules, colours
    )
    used = (surface_types[index] for index in np.unique(faces.surface_types[is_there]))
    skies = [each for each in used if each.sky]
    found = find_lighting(table.in_game, rules, skies, colours, list(face_lights), table.omitted)
    if not (flood := found.world.floodlight):
        return found
    openness = 1.0
    if tools.make_caster:
        is_wall = drawn_opaque_types(surface_types, rules)[faces.surface_types]
        walls = faces.placed(is_there & is_wall)
        casters = ShadowCasters(walls.polygons, tools.make_caster)
        is_sky = np.array([each.sky for each in surface_types], np.bool_)[walls.surface_types]
        origins = np.reshape([e.origin for e in table.in_game if e.get("origin")], (-1, 3))
        openness = typical_openness(origins, flood.distance, casters, is_sky)
    return replace(found, uniform_light=scale_colour(flood.colour, openness))


def bake_level(
    loaded: LoadedSource,
    nodes: Sequence[Node],
    surface_types: Sequence[SurfaceType],
    lighting: Lighting,
    make_caster: CasterMaker,
) -> tuple[list[Node], LightMap]:
    """Bake the light map. If the source has no brushes, its drawn faces cast the shadows."""
    table, faces = loaded.table, loaded.faces
    blocks = drawn_opaque_types(surface_types, table.game.lights)
    if loaded.brushes:
        walls = loaded.brushes.shadow_casters()
    else:
        casts = casting_entities(table)[faces.entities] & ~loaded.is_tool
        walls = faces.placed(casts & blocks[faces.surface_types])
    models = PlacedFaces.join(_static_model_faces(nodes, table, lambda node, _: node.casts_shadows))
    shadows = PlacedFaces.join([walls, models.take(np.flatnonzero(blocks[models.surface_types]))])
    return bake(nodes, table, surface_types, lighting, shadows, make_caster)


def _static_model_faces(
    nodes: Sequence[Node], table: EntityTable, is_wanted: Callable[[Node, tuple[int, ...]], bool]
) -> Iterator[PlacedFaces]:
    """Yield the faces of the static models, which the compiler makes a part of the level."""
    classes = (*table.game.lights.static_classes, "misc_external_map")
    for node in nodes:
        if isinstance(node.content, Model) and node.entity and node.entity.classname in classes:
            meshes = () if node.is_omitted else node.content.meshes
            yield from (placed_faces(m, node) for m in meshes if is_wanted(node, m.surface_types))

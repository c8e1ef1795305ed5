"""The step of an import that lights a level, with lamps or with a light map."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...games.lights import WorldLight, scale_colour
from ...materials.pixels import Decoder, no_decoder
from ...materials.surface_types import SurfaceType
from ...memo import Memo
from ...options import ImportOptions
from ..entities.game_map import EntityTable
from ..light_styles import LightMap
from ..loaded_source import LoadedSource
from ..nodes import Node, PlacedFaces, placed_faces
from .hemispheres import typical_floodlight
from .light_map import bake
from .lights import LightColours, Lighting, Skies, find_lighting, with_options
from .scenery import Scenery, static_meshes
from .shadows import CasterMaker, ShadowCasters, casting_entities, drawn_opaque_types
from .surface_lights import emits, surface_lights


class BlenderTools(NamedTuple):
    """Functions that Blender supplies to the core. Baking is skipped if `make_caster` is None."""

    decode: Decoder = no_decoder
    make_caster: CasterMaker | None = None
    only_lays_out: bool = False  # If True, a bake casts no rays, and gives even light.


def compilers_lighting(
    table: EntityTable,
    faces: PlacedFaces,
    nodes: Sequence[Node],
    surface_types: Sequence[SurfaceType],
    decode: Decoder,
    *,
    openness: float = 1.0,
    for_bake: bool = False,
) -> Lighting:
    """Find a level's lights. `faces` must include all those that glow or are sky.

    In a bake, a glowing surface's light ends where the compiler's does, which a lamp's cannot, and
    a sky is such a surface rather than a dome. A dome needs the `sky_openness`.
    """
    rules, colours = table.game.lights, LightColours(decode)
    glows = np.array([emits(e, with_sky=for_bake) for e in surface_types], np.bool_)
    statics = (e for e in static_meshes(nodes, rules) if glows[list(e[0].surface_types)].any())
    every = PlacedFaces.join([faces, *(placed_faces(*each) for each in statics)])
    glowing = every.take(np.flatnonzero(glows[every.surface_types]))
    face_lights = list(
        surface_lights(glowing, surface_types, table.in_game, rules, colours, for_bake=for_bake)
    )
    areas = np.bincount(faces.surface_types, faces.polygons.areas()) if len(faces.polygons) else ()
    sky_areas = {e: float(a) for e, a in zip(surface_types, areas, strict=False) if e.sky and a}
    skies = Skies(sky_areas, openness)
    if for_bake:
        rules = replace(rules, surfaces=rules.surfaces._replace(sky_gain=0.0))
    return find_lighting(table.in_game, rules, skies, colours, face_lights, table.omitted)


def _light_sources(loaded: LoadedSource, surface_types: Sequence[SurfaceType]) -> PlacedFaces:
    is_source = np.array([emits(each) or each.sky for each in surface_types], np.bool_)
    faces = loaded.faces
    return faces.placed(
        ~loaded.table.layers.is_omitted[faces.entities] & is_source[faces.surface_types]
    )


def sky_openness(loaded: LoadedSource) -> float:
    """Estimate the fraction of a typical wall's view that is sky, if any sky glows."""
    faces, types = loaded.faces, loaded.surface_types
    if not any(each.sky and emits(each, with_sky=True) for each in types):
        return 1.0
    is_sky = np.array([each.sky for each in types], np.bool_)[faces.surface_types]
    is_sky &= ~loaded.table.layers.is_omitted[faces.entities]
    areas = faces.surface.polygons().areas()
    # In a closed space, the mean wall sees each surface in proportion to its area. The walls that
    # the sky lights at all see more of it than that.
    openness = min(areas[is_sky].sum() / (areas[~loaded.is_tool].sum() or 1), 1) ** 0.5
    return float(f"{openness:.1g}")


def level_lighting(
    loaded: LoadedSource,
    nodes: Sequence[Node],
    surface_types: Sequence[SurfaceType],
    tools: BlenderTools,
) -> Lighting:
    """Find the lights that become lamps."""
    table, faces, rules = loaded.table, loaded.faces, loaded.table.game.lights
    sources = _light_sources(loaded, surface_types)
    of_sky = sky_openness(loaded)
    found = compilers_lighting(table, sources, nodes, surface_types, tools.decode, openness=of_sky)
    if not (flood := found.world.floodlight):
        return found
    openness = 1.0
    if tools.make_caster:
        is_wall = drawn_opaque_types(surface_types, rules)[faces.surface_types]
        walls = faces.placed(~table.layers.is_omitted[faces.entities] & is_wall)
        is_sky = np.array([each.sky for each in surface_types], np.bool_)[walls.surface_types]
        casters = ShadowCasters(walls.polygons, is_sky, tools.make_caster)
        origins = np.reshape([e.origin for e in table.in_game if e.get("origin")], (-1, 3))
        openness = typical_floodlight(origins, flood.distance, casters)
    return replace(found, uniform_light=scale_colour(flood.colour, openness))


def bake_level(
    loaded: LoadedSource,
    nodes: Sequence[Node],
    surface_types: Sequence[SurfaceType],
    options: ImportOptions,
    tools: BlenderTools,
    memo: Memo,
) -> tuple[list[Node], LightMap]:
    """Bake the light map. If the source has no brushes, its drawn faces cast the shadows."""
    table, faces = loaded.table, loaded.faces
    if loaded.brushes:
        walls = loaded.brushes.shadow_casters()
    else:
        blocks = drawn_opaque_types(surface_types, table.game.lights)
        casts = casting_entities(table)[faces.entities] & ~loaded.is_tool
        walls = faces.placed(casts & blocks[faces.surface_types])
    sources = _light_sources(loaded, surface_types)
    scenery = Scenery(nodes, table, surface_types, walls, tools.decode)
    return bake_scenery(scenery, sources, options, tools, memo)


def bake_scenery(
    scenery: Scenery,
    sources: PlacedFaces,
    options: ImportOptions,
    tools: BlenderTools,
    memo: Memo,
) -> tuple[list[Node], LightMap]:
    """Bake any faces with a level's lights. `sources` must include those that glow or are sky."""
    assert tools.make_caster
    nodes, table, surface_types, *_ = scenery
    if tools.only_lays_out:
        even = Lighting(table.game.lights, WorldLight(), (), (), is_fullbright=True)
        return bake(scenery, even, tools.make_caster, Memo())
    lighting = compilers_lighting(table, sources, nodes, surface_types, tools.decode, for_bake=True)
    return bake(scenery, with_options(lighting, options), tools.make_caster, memo)

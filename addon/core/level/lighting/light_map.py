"""Bakes a level's light into one atlas, and finds the light on each of its models."""

from dataclasses import replace
from functools import partial

import numpy as np

from ...games.lights import BRIGHTEST
from ...memo import Memo
from ...progress import progress_range, report_progress
from ..light_styles import LightMap, light_map_of
from ..nodes import Mesh, Model, Node
from .compiler import BakedTexels, LightCompiler
from .light_grid import model_light
from .lights import Lighting
from .scenery import Scenery, find_surfaces
from .shadows import CasterMaker
from .texels import LitFaces, find_texels

_TEXEL = 16.0  # A texel's width in map units, as in the compilers.


def bake(
    scenery: Scenery, lighting: Lighting, make_caster: CasterMaker, memo: Memo
) -> tuple[list[Node], LightMap]:
    """Bake the light map. Returns the nodes, with light map UVs and model tints, and the image.

    If `memo` has a bake of the same surfaces and lights, only the models are lit anew.
    """
    nodes, full = list(scenery.nodes), lighting.rules.full
    drawn = [i for i, n in enumerate(nodes) if isinstance(n.content, Mesh) and not n.is_omitted]
    shown = [i for i, n in enumerate(nodes) if isinstance(n.content, Model) and n.content.meshes]
    faces = LitFaces([nodes[i] for i in drawn], scenery.table, scenery.surface_types)
    report_progress(0.01)
    atlas = faces.lay_out(_TEXEL)
    surfaces = find_surfaces(scenery, [nodes[i] for i in drawn], faces, lighting.world.bounce)
    # Players start inside the level, wherever else a mapper has left entities.
    starts = [e.origin for e in scenery.table.in_game if e.classname.startswith("info_player")]
    compiler = LightCompiler(surfaces, atlas, lighting, make_caster, np.reshape(starts, (-1, 3)))

    def bake_texels(*_: object) -> tuple[BakedTexels | None, LightMap]:
        if atlas is None or lighting.is_fullbright:
            image = np.full((*(atlas.size[::-1] if atlas else (2, 2)), 3), full, np.uint8)
            return None, LightMap(image)
        with progress_range(0.02, 0.1):
            texels = find_texels(faces.polygons, faces.normals, atlas)
        baked = compiler.light_texels(texels)
        light_map = light_map_of(atlas.size, baked.places, baked.values, full, baked.styled)
        return baked._replace(values=np.empty(0), styled={}), light_map

    lights = [(each.light, each.matrix.tobytes()) for each in lighting.lights]
    world = lighting.world._replace(lights=())
    baked, light_map = memo.call("bake", bake_texels, surfaces, atlas, world, tuple(lights), full)
    for index, mesh, uvs in zip(drawn, faces.meshes, faces.uvs(atlas), strict=True):
        nodes[index] = replace(nodes[index], content=replace(mesh, light_map_uvs=uvs))
    if shown:
        values = np.full((len(shown), 3), full)
        if not lighting.is_fullbright:
            light_at = partial(compiler.light_points, baked)
            values = model_light(
                [nodes[i] for i in shown], lighting.rules, compiler.casters, light_at
            )
        for index, (red, green, blue) in zip(
            shown, (values / BRIGHTEST).round(3).tolist(), strict=True
        ):
            nodes[index] = replace(nodes[index], tint=(red, green, blue))
    return nodes, light_map

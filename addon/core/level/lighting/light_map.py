"""Bakes a level's direct light into one atlas, and finds the light on each of its models."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from ...arrays import (
    Bools,
    Floats,
    Ints,
    pack_pairs,
)
from ...formats.shaders.records import Floodlight
from ...games.lights import BRIGHTEST, Tone
from ...materials.surface_types import SurfaceType
from ...progress import progress_range, report_progress
from ..brushes.atlas import Atlas
from ..entities.game_map import EntityTable
from ..light_styles import LightMap, light_map_of
from ..nodes import Mesh, Model, Node, PlacedFaces, placed_faces
from .floodlight import block_openness
from .lights import Lighting
from .shadows import CasterMaker, ShadowCasters
from .texels import NO_TEXELS, LitFaces, Texels, find_texels
from .tracer import Blocks, LightTracer

_TEXEL = 16.0  # A texel's width in map units, as in the compilers.
_LIFT = 1.0  # Samples are taken this far in front of their face, as in the compilers.
_BLOCK = 4
_CORNERS_FIRST = [0, 15, 3, 12, 1, 2, 4, 5, 6, 7, 8, 9, 10, 11, 13, 14]


def bake(
    nodes: Sequence[Node],
    table: EntityTable,
    surface_types: Sequence[SurfaceType],
    lighting: Lighting,
    shadows: PlacedFaces,
    make_caster: CasterMaker,
) -> tuple[list[Node], LightMap]:
    """Bake the light map. Returns the nodes, with light map UVs and model tints, and the image."""
    drawn = [
        i for i, node in enumerate(nodes) if isinstance(node.content, Mesh) and not node.is_omitted
    ]
    shown = [
        i for i, node in enumerate(nodes) if isinstance(node.content, Model) and node.content.meshes
    ]
    faces = LitFaces([nodes[i] for i in drawn], table, surface_types)
    report_progress(0.02)
    atlas, texels = faces.lay_out(_TEXEL), NO_TEXELS
    if atlas:
        with progress_range(0.04, 0.15):
            texels = find_texels(faces.polygons, faces.normals, atlas)
    members, is_used = _in_blocks(texels, atlas)
    on_models = [_model_points(nodes[i]) for i in shown]
    normals = np.concatenate([texels.normals[members], *(each[1] for each in on_models)])
    points = np.concatenate([texels.points[members], *(each[0] for each in on_models)])
    blocks = Blocks(
        points + _LIFT * normals,
        normals,
        np.vstack([is_used, np.ones((len(shown), _BLOCK**2), np.bool_)]),
        np.append(faces.two_sided[texels.faces[members[:, 0]]], np.zeros(len(shown), np.bool_)),
    )
    tone, is_sky = lighting.world.tone, np.array([each.sky for each in surface_types], np.bool_)
    # The amount of light that raises a dim texel's value by about 1 in 255. With a gamma that
    # brightens the shadows, less light is needed.
    unit_value = (16 / BRIGHTEST) ** (1 / tone.gamma - 1) / (tone.scale or 1)
    casters, is_sky = ShadowCasters(shadows.polygons, make_caster), is_sky[shadows.surface_types]
    tracer = LightTracer(blocks, casters, is_sky, unit_value)
    block_types = faces.types[texels.faces[members[:, 0]]]
    floods = _floodlit(lighting, surface_types, block_types, len(shown))
    steps = np.linspace(0.15, 1.0, 2 + len(floods)).tolist()
    with progress_range(*steps[:2]):
        tracer.add(lighting.lights)
    for (flood, rows), (start, end) in zip(floods, pairwise(steps[1:]), strict=True):
        with progress_range(start, end):
            openness = block_openness(blocks, rows, flood.distance, casters, is_sky)
        tracer.sums[rows] += np.multiply.outer(openness, flood.colour)

    minlight = np.maximum(tracer.minlight, lighting.world.minlight)
    minlight[: len(members)] = np.maximum(
        minlight[: len(members)], faces.minlight[texels.faces[members]]
    )
    values = _toned(np.maximum(tracer.sums + lighting.world.ambient, minlight), tone)
    if lighting.is_fullbright:
        values[:] = lighting.rules.full
    lit = np.zeros((len(texels.faces), 3))
    lit[members[is_used]] = values[: len(members)][is_used]
    baked = list(nodes)
    for index, mesh, uvs in zip(drawn, faces.meshes, faces.uvs(atlas), strict=True):
        baked[index] = replace(nodes[index], content=replace(mesh, light_map_uvs=uvs))
    for index, own in zip(shown, values[len(members) :], strict=True):
        # Average only the brighter half of the samples, since the darker ones tend to be on hidden
        # sides that face a floor or a wall.
        red, green, blue = own[own.sum(axis=1).argsort()[len(own) // 2 :]].mean(axis=0) / BRIGHTEST
        baked[index] = replace(nodes[index], tint=(round(red, 3), round(green, 3), round(blue, 3)))
    return baked, light_map_of(
        atlas.size if atlas else (2, 2), texels.places, lit, lighting.rules.full
    )


def _floodlit(
    lighting: Lighting, surface_types: Sequence[SurfaceType], types: Ints, models: int
) -> list[tuple[Floodlight, Ints]]:
    """Pair each q3map2 floodlight with the indices of the blocks of samples that it lights.

    The first blocks are 4 by 4 texels, and `types` has their surface types. They are followed by
    one block for each model, and `models` is the number of those.
    """
    if not lighting.world.floodlight:
        return []  # q3map2 ignores shaders' floodlights unless worldspawn has one too.
    own = [each.texture.shader.floodlight for each in surface_types]
    floods = [(lighting.world.floodlight, np.arange(len(types) + models))]
    floods += [(flood, np.flatnonzero(types == index)) for index, flood in enumerate(own) if flood]
    return [(flood, rows) for flood, rows in floods if len(rows)]


def _in_blocks(texels: Texels, atlas: Atlas | None) -> tuple[Ints, Bools]:
    """Group texels into blocks of 4 by 4. A block never spans two charts (UV islands).

    Returns (blocks, 16) texel indices, and a mask of the entries that are in use. A block with
    fewer than 16 texels is padded by repeating one.
    """
    if atlas is None:
        return np.empty((0, _BLOCK**2), np.int64), np.empty((0, _BLOCK**2), np.bool_)
    lows = atlas.lows[atlas.owners[texels.faces]]
    inner = (texels.places - lows) % _BLOCK
    xs, ys = (texels.places - inner).T
    blocks = np.unique(pack_pairs(xs, ys, atlas.size[1]), return_inverse=True)[1]
    members = np.full((blocks.max(initial=-1) + 1, _BLOCK**2), -1)
    members[blocks, inner @ [1, _BLOCK]] = np.arange(len(blocks))
    # A block that is only partly full uses its outermost texels as its corners.
    ys, xs = np.divmod(np.arange(_BLOCK**2), _BLOCK)
    rows = np.arange(len(members))
    ordered = np.empty_like(members)
    for place, corner in enumerate(_CORNERS_FIRST):
        distances = np.abs(xs - xs[corner]) + np.abs(ys - ys[corner])
        best = np.where(members < 0, 2 * _BLOCK, distances).argmin(axis=1)
        ordered[:, place], members[rows, best] = members[rows, best], -1
    return np.where(ordered < 0, ordered[:, :1], ordered), ordered >= 0


def _model_points(node: Node) -> tuple[Floats, Floats]:
    """Pick 16 sample points on a model's faces, spread by area. Also returns their normals."""
    assert isinstance(node.content, Model)
    polygons = PlacedFaces.join(placed_faces(mesh, node) for mesh in node.content.meshes).polygons
    totals = np.cumsum(polygons.areas())
    fractions = (np.arange(_BLOCK**2) + 0.5) / _BLOCK**2
    own = polygons.take(np.searchsorted(totals, fractions * totals[-1]))
    return own.centres()[np.newaxis], own.planes().normals[np.newaxis]


def _toned(light: Floats, tone: Tone) -> Floats:
    """Convert light to light map values. Colours above the peak are scaled down, keeping hue."""
    values = BRIGHTEST * (light * tone.scale / BRIGHTEST) ** tone.gamma
    toned: Floats = values * tone.peak / np.maximum(values.max(axis=-1, keepdims=True), tone.peak)
    return toned

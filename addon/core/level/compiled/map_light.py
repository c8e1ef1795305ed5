"""Puts the light of a map's compiled level on the map's own meshes."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...arrays import Bools, Floats, pack_pairs
from ...games.contents import Content
from ...materials.pixels import Decoder
from ...materials.surface_types import SurfaceType
from ...memo import Memo
from ...options import ImportOptions, UserPaths
from ...paths import COMPILED_SUFFIX
from ...problems import BrushworkError, explain
from ...progress import progress_range
from ..compiled_light import CompiledLight
from ..light_styles import EVEN_LIGHT, LightMap, light_map_of
from ..lighting.texels import NO_TEXELS, LitFaces, Texels, find_texels
from ..loaded_source import LoadedSource
from ..map_source import MapSource
from ..nodes import Mesh, Node
from .source import read_bsp_source

# A texel takes the light of a compiled face within this many map units. On a patch or a sliver
# the second range applies: the compiler may have cut it more coarsely, or dropped it.
_ON_FACE, _NEAR_FACE = 0.75, 6.0
_SLIVER = 32.0  # A face with less area than this is a sliver.
# The light is resampled, so its texels are finer than the compiler's by this factor.
_FINENESS = 2
# How many texels the light spreads into a part of a wall that the compiled level does not have.
_SPREAD = 2
# A face is stale if a third of its texels are, but at least and at most these many.
_FEW_TEXELS, _MANY_TEXELS = 4, 32


def with_compiled_light(
    path: Path,
    loaded: LoadedSource,
    nodes: Sequence[Node],
    surface_types: Sequence[SurfaceType],
    options: ImportOptions,
    chosen: UserPaths,
    decode: Decoder,
) -> tuple[list[Node], LightMap]:
    """Return the nodes, with light map UVs and model tints, and their light map."""
    name, files = path.stem + COMPILED_SUFFIX, loaded.resources.files
    light, full = _read_light(name, loaded, options, chosen, decode), loaded.table.game.lights.full
    drawn = [i for i, n in enumerate(nodes) if isinstance(n.content, Mesh) and not n.is_omitted]
    faces = LitFaces([nodes[i] for i in drawn], loaded.table, surface_types)
    atlas = faces.lay_out(max(light.texel_size() / _FINENESS, 1.0)) if light else None
    texels, values, styled = NO_TEXELS, np.empty((0, 3)), None
    if light and atlas:
        with progress_range(0, 0.5):
            texels = find_texels(faces.polygons, faces.normals, atlas)
        is_sliver = (faces.polygons.areas() < _SLIVER)[texels.faces]
        ranges = np.where(is_sliver | (faces.patches[texels.faces] >= 0), _NEAR_FACE, _ON_FACE)
        is_world = faces.groups[texels.faces] == 0
        places = light.places_on_faces(texels.points, texels.normals, ranges, is_world)
        places = _spread(places, texels, atlas.size[0])
        if stale := _count_faces(loaded, texels, np.isnan(places[:, 0]) & ~is_sliver):
            files.report(f"{name} does not match {stale} of the faces, which are lit evenly")
        places[np.isnan(places[:, 0])] = EVEN_LIGHT
        values, styled = light.styles_at(places)
    lit = light.on_models(nodes) if light else list(nodes)
    for index, mesh, uvs in zip(drawn, faces.meshes, faces.uvs(atlas), strict=True):
        lit[index] = replace(nodes[index], content=replace(mesh, light_map_uvs=uvs))
    return lit, light_map_of(atlas.size if atlas else (2, 2), texels.places, values, full, styled)


def _read_light(
    name: str, loaded: LoadedSource, options: ImportOptions, chosen: UserPaths, decode: Decoder
) -> CompiledLight | None:
    """Read the light of the compiled level that is beside the map, or among the game's levels."""
    files = loaded.resources.files
    file = files.beside(files.map_file, name) or next(files.find(f"maps/{name}"), None)
    if file is None:
        reason = f"{name} was not found beside the map or among the game's levels"
    else:
        options = replace(options, collision="NONE", tool_faces="SKIP")
        try:
            level = read_bsp_source(file.path / file.member, options, chosen, decode, Memo(), None)
            if level.light and level.light.is_there:
                return level.light
            reason = f"{name} has not been through the light compiler"
        except (BrushworkError, OSError) as error:
            # The compiler may be writing the file, which must not stop a reload or Write Back.
            reason = explain(error)
    files.report(f"{reason}, so every face is lit evenly")
    return None


def _count_faces(loaded: LoadedSource, texels: Texels, is_lost: Bools) -> int:
    """Count the faces that have some of these texels in view.

    A compiler keeps no face on the level's outside, or inside another brush.
    """
    assert isinstance(loaded.source, MapSource)
    rows = np.flatnonzero(is_lost)
    points, geometry = texels.points + _ON_FACE * texels.normals, loaded.source.geometry
    if len(rows) and (inside := loaded.source.flood().inside):
        rows = rows[inside.is_visible[inside.tree.locate(points[rows])]]
    if len(rows):
        filled = np.flatnonzero((geometry.contents.kinds >= Content.MIST) & geometry.hulls.is_solid)
        rows = rows[~geometry.hulls.contain(filled, points[rows], 0.9 * _ON_FACE)]
    # A few texels at a face's edge may be in view, and yet on no face that the compiler has kept.
    lost, totals = (
        np.bincount(texels.faces[rows], minlength=texels.faces.max() + 1),
        np.bincount(texels.faces),
    )
    return int((lost >= (totals / 3).clip(_FEW_TEXELS, _MANY_TEXELS)).sum())


def _spread(places: Floats, texels: Texels, width: int) -> Floats:
    """Give texels that found no face the place of a neighbour that did, to keep an edge clean."""
    keys = pack_pairs(texels.places[:, 1], texels.places[:, 0], width)
    order = np.argsort(keys)
    for _ in range(_SPREAD):
        lost, before = np.flatnonzero(np.isnan(places[:, 0])), places.copy()
        for step in (width + 1, width - 1, -width + 1, -width - 1, 1, -1, width, -width):
            found = order[np.searchsorted(keys[order], keys[lost] + step).clip(max=len(keys) - 1)]
            is_lit = (keys[found] == keys[lost] + step) & ~np.isnan(before[found, 0])
            places[lost[is_lit]] = before[found[is_lit]]
    return places

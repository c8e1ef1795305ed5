"""Bakes a level's direct light into one atlas, and finds the light on each of its models."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...arrays import (
    Bools,
    Floats,
    Ints,
    batches,
    dot,
    lengths,
    owners_of,
    pack_pairs,
    ranges,
    starts_of,
    successors,
    unit,
)
from ...formats.shaders.records import Floodlight
from ...games.lights import BRIGHTEST, Tone
from ...geometry.polygons import Polygons
from ...materials.surface_types import SurfaceType
from ...progress import progress_range, report_progress
from ..brushes.atlas import Atlas, find_charts, pack_charts
from ..entities.game_map import EntityTable
from ..nodes import Mesh, Model, Node, PlacedFaces, placed_faces
from .floodlight import block_openness
from .lights import Lighting
from .shadows import CasterMaker, ShadowCasters, is_opaque
from .tracer import Blocks, LightTracer

# Where on the level each texel of an atlas is lit.

# A texel further than this from a face is no part of any colour on it.
_REACH = 1.42
_EDGES_PER_BATCH = 1 << 18
# One that is beside its face is lit this far inside, in texels: a wall may stand on the edge.
_INSET = 0.06


class Texels(NamedTuple):
    places: Ints  # (n, 2) in the atlas.
    faces: Ints
    points: Floats
    normals: Floats


def find_texels(polygons: Polygons, normals: Floats, atlas: Atlas) -> Texels:
    """`normals` has a row for each corner."""
    flat, charts = Polygons(atlas.places, polygons.starts), atlas.owners
    least, most = flat.bounds()
    lows = np.maximum(np.floor(least + 1e-4).astype(np.int64), atlas.lows[charts])
    highs = np.minimum(
        np.ceil(most - 1e-4).astype(np.int64), (atlas.lows + atlas.sizes - 1)[charts]
    )
    spans = (highs - lows + 1).clip(min=1)
    # A strip is one row of a face's box.
    strip_faces = owners_of(spans[:, 1])
    strip_rows = ranges(lows[:, 1], spans[:, 1])
    parts = []
    for batch in batches((spans[:, 0] * polygons.sizes)[strip_faces], _EDGES_PER_BATCH):
        counts = spans[strip_faces[batch], 0]
        faces = strip_faces[batch].repeat(counts)
        places = np.column_stack(
            [ranges(lows[strip_faces[batch], 0], counts), strip_rows[batch].repeat(counts)]
        )
        nearest, distances = _nearest(flat, faces, places.astype(np.float64))
        kept = distances < _REACH
        parts.append((places[kept], faces[kept], nearest[kept], distances[kept]))
        report_progress(0.5 * batch.stop / len(strip_faces))
    places, faces, nearest, distances = (
        np.concatenate(column) for column in zip(*parts, strict=True)
    )
    keys = places[:, 1] * atlas.size[0] + places[:, 0]
    order = np.lexsort((distances, keys))
    best = order[np.unique(keys[order], return_index=True)[1]]
    places, faces, nearest = places[best], faces[best], nearest[best]
    points, ways = np.empty((len(best), 3)), np.empty((len(best), 3))
    values = np.hstack([polygons.corners, normals])
    for batch in batches(polygons.sizes[faces], _EDGES_PER_BATCH):
        points[batch], ways[batch] = np.hsplit(
            _blended(flat, values, faces[batch], nearest[batch]), 2
        )
        report_progress(0.5 + 0.5 * batch.stop / len(best))
    return Texels(places, faces, points, unit(ways))


def _spokes(flat: Polygons, faces: Ints, places: Floats) -> tuple[Floats, Floats, Ints, Ints]:
    """From each place to both ends of each edge of its face; those edges; each place's first."""
    counts = flat.sizes[faces]
    edges, starts = ranges(flat.starts[faces], counts), starts_of(counts)
    tails = flat.corners[edges] - places.repeat(counts, axis=0)
    return tails, tails[successors(starts)], edges, starts


def _nearest(flat: Polygons, faces: Ints, places: Floats) -> tuple[Floats, Floats]:
    """The nearest place that is just inside each face, and how far the face is."""
    tails, heads, _, starts = _spokes(flat, faces, places)
    sides = heads - tails
    squares = np.maximum(dot(sides, sides), 1e-12)
    feet = tails + sides * (-dot(tails, sides) / squares).clip(0, 1)[:, np.newaxis]
    gaps = dot(feet, feet)
    turns = tails[:, 0] * heads[:, 1] - tails[:, 1] * heads[:, 0]
    crosses = ((tails[:, 1] > 0) != (heads[:, 1] > 0)) & ((turns > 0) == (sides[:, 1] > 0))
    is_inside = np.logical_xor.reduceat(crosses, starts[:-1])
    least = np.minimum.reduceat(gaps, starts[:-1])
    # At a corner, both of its edges push it inward.
    is_near = gaps <= least.repeat(np.diff(starts)) + 1e-9
    inward = sides[:, ::-1] * [-1, 1] / np.sqrt(squares)[:, np.newaxis]
    shares = is_near[:, np.newaxis]
    moves = np.add.reduceat((feet + _INSET * inward) * shares, starts[:-1])
    moves /= np.add.reduceat(shares.astype(np.int64), starts[:-1])
    moves[is_inside & (least > _INSET**2)] = 0
    return places + moves, np.where(is_inside, -1, 1) * np.sqrt(least)


def _blended(flat: Polygons, values: Floats, faces: Ints, places: Floats) -> Floats:
    """The corners' values at each place, by mean value coordinates, which suit concave faces."""
    tails, heads, edges, starts = _spokes(flat, faces, places)
    reaches, following = np.maximum(lengths(tails), 1e-9), successors(starts)
    turns = tails[:, 0] * heads[:, 1] - tails[:, 1] * heads[:, 0]
    halves = turns / np.maximum(reaches * reaches[following] + dot(tails, heads), 1e-12)
    weights = halves.copy()
    weights[following] += halves
    weights /= reaches
    # A face with no area has no inside.
    totals = np.add.reduceat(weights, starts[:-1])
    weights[(np.abs(totals) < 1e-9).repeat(np.diff(starts))] = 1
    sums = np.add.reduceat(values[edges] * weights[:, np.newaxis], starts[:-1])
    blended: Floats = sums / np.add.reduceat(weights, starts[:-1])[:, np.newaxis]
    return blended


TEXEL = 16.0  # In map units, as in all the compilers. A level too large for that gets wider ones.
MAX_TEXELS, MAX_CHART = 4 << 20, 512
_GAP = 2
_LIFT = 1.0  # Off its face, as in the compilers.
_BLOCK = 4
_CORNERS_FIRST = [0, 15, 3, 12, 1, 2, 4, 5, 6, 7, 8, 9, 10, 11, 13, 14]

LightMap = NDArray[np.uint8]


def bake(
    nodes: Sequence[Node],
    table: EntityTable,
    surface_types: Sequence[SurfaceType],
    lighting: Lighting,
    shadows: PlacedFaces,
    make_caster: CasterMaker,
) -> tuple[list[Node], LightMap]:
    """The nodes with their UVs and their tints."""
    drawn = [
        i for i, node in enumerate(nodes) if isinstance(node.content, Mesh) and not node.is_omitted
    ]
    shown = [
        i for i, node in enumerate(nodes) if isinstance(node.content, Model) and node.content.meshes
    ]
    faces = _LitFaces([nodes[i] for i in drawn], table, surface_types)
    report_progress(0.02)
    atlas, texels = faces.lay_out(), _NO_TEXELS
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
    # Under a gamma, dim light counts for more.
    unit_value = (16 / BRIGHTEST) ** (1 / tone.gamma - 1) / (tone.scale or 1)
    casters, is_sky = ShadowCasters(shadows.polygons, make_caster), is_sky[shadows.surface_types]
    tracer = LightTracer(blocks, casters, is_sky, unit_value)
    floods = _floodlit(
        lighting, surface_types, faces.types[texels.faces[members[:, 0]]], len(shown)
    )
    steps = np.linspace(0.15, 1.0, 2 + len(floods)).tolist()
    with progress_range(*steps[:2]):
        tracer.add(lighting.lights)
    for (flood, rows), (start, end) in zip(floods, pairwise(steps[1:]), strict=True):
        with progress_range(start, end):
            openness = block_openness(blocks, rows, flood.distance, casters, is_sky)
        tracer.sums[rows] += np.multiply.outer(openness, flood.colour)

    least = np.maximum(tracer.least, lighting.world.least)
    least[: len(members)] = np.maximum(least[: len(members)], faces.least[texels.faces[members]])
    values = _toned(np.maximum(tracer.sums + lighting.world.ambient, least), tone)
    if lighting.is_fullbright:
        values[:] = lighting.rules.full
    lit = np.zeros((len(texels.faces), 3))
    lit[members[is_used]] = values[: len(members)][is_used]
    baked = list(nodes)
    for index, mesh, uvs in zip(drawn, faces.meshes, faces.uvs(atlas), strict=True):
        baked[index] = replace(nodes[index], content=replace(mesh, light_map_uvs=uvs))
    for index, own in zip(shown, values[len(members) :], strict=True):
        # Half of a model faces the floor or a wall, and is not seen.
        red, green, blue = own[own.sum(axis=1).argsort()[len(own) // 2 :]].mean(axis=0) / BRIGHTEST
        baked[index] = replace(nodes[index], tint=(round(red, 3), round(green, 3), round(blue, 3)))
    return baked, _image(atlas, texels.places, lit, lighting.rules.full)


def _floodlit(
    lighting: Lighting, surface_types: Sequence[SurfaceType], types: Ints, models: int
) -> list[tuple[Floodlight, Ints]]:
    """Each floodlight and its blocks. `types` are the faces' blocks', which the models' follow."""
    if not lighting.world.floodlight:
        return []  # q3map2 then leaves out the shaders' floodlights too.
    own = [each.texture.shader.floodlight for each in surface_types]
    floods = [(lighting.world.floodlight, np.arange(len(types) + models))]
    floods += [(flood, np.flatnonzero(types == index)) for index, flood in enumerate(own) if flood]
    return [(flood, rows) for flood, rows in floods if len(rows)]


_NO_TEXELS = Texels(
    np.empty((0, 2), np.int64), np.empty(0, np.int64), np.empty((0, 3)), np.empty((0, 3))
)


class _LitFaces:
    """Those of these nodes' meshes that take a light map, end to end."""

    def __init__(
        self, nodes: Sequence[Node], table: EntityTable, surface_types: Sequence[SurfaceType]
    ) -> None:
        self.meshes = meshes = [node.content for node in nodes if isinstance(node.content, Mesh)]
        whole = PlacedFaces.join(map(placed_faces, meshes, nodes))
        counts = np.array([len(mesh.smooth) for mesh in meshes], dtype=np.int64)
        rows = np.flatnonzero(
            np.array([s.is_lit for s in surface_types], np.bool_)[whole.surface_types]
        )
        self._ends = whole.polygons.starts[starts_of(counts)]
        self._corners = ranges(whole.polygons.starts[rows], whole.polygons.sizes[rows])
        self.polygons, self.types = whole.take(rows)
        self.two_sided: Bools = np.array(
            [s.liquid and not is_opaque(s, table.game.lights) for s in surface_types], np.bool_
        )[self.types]

        numbers = {entity.record: number for number, entity in enumerate(table.entities)}
        entities = np.array([numbers[node.entity] for node in nodes if node.entity], np.int64)
        owners, layers = owners_of(counts)[rows], table.layers
        least = [table.game.lights.least_of(table.entities[each]) for each in entities.tolist()]
        self.least = np.reshape(least, (-1, 3))[owners]
        self._groups = np.where(layers.is_world, -1, layers.bodies)[entities[owners]] + 1
        patches = [mesh.sources.patches for mesh in meshes if mesh.sources]
        self._patches = np.concatenate([np.empty(0, np.int64), *patches])[rows]
        self.normals = np.zeros((self._ends[-1], 3))
        if len(rows):
            self.normals = whole.polygons.planes().normals.repeat(whole.polygons.sizes, axis=0)
        for mesh, node, start in zip(meshes, nodes, self._ends, strict=False):
            if mesh.normals is not None:
                self.normals[start : start + len(mesh.normals)] = (
                    mesh.normals @ node.matrix[:3, :3].T
                )
        self.normals = self.normals[self._corners]

    def lay_out(self) -> Atlas | None:
        if not len(self.polygons):
            return None
        charts, texel = find_charts(self.polygons, self._groups, self._patches), TEXEL
        spans = charts.highs - charts.lows
        # However wide the texels, each chart has a few.
        while np.minimum(spans / texel, MAX_CHART).prod(axis=1).sum() > MAX_TEXELS:
            texel *= 1.5
        return pack_charts(self.polygons, charts, texel, _GAP, MAX_CHART)

    def uvs(self, atlas: Atlas | None) -> list[Floats]:
        """For each mesh. A face that is not lit is on the atlas's first texel."""
        places = np.full((self._ends[-1], 2), 0.5)
        if atlas:
            places[self._corners] = atlas.places
        return np.split((places + 0.5) / (atlas.size if atlas else (2, 2)), self._ends[1:])[:-1]


def _in_blocks(texels: Texels, atlas: Atlas | None) -> tuple[Ints, Bools]:
    """(blocks, 16): the texels of each square of a chart, and which of them are no repeats."""
    if atlas is None:
        return np.empty((0, _BLOCK**2), np.int64), np.empty((0, _BLOCK**2), np.bool_)
    lows = atlas.lows[atlas.owners[texels.faces]]
    inner = (texels.places - lows) % _BLOCK
    xs, ys = (texels.places - inner).T
    blocks = np.unique(pack_pairs(xs, ys, atlas.size[1]), return_inverse=True)[1]
    members = np.full((blocks.max(initial=-1) + 1, _BLOCK**2), -1)
    members[blocks, inner @ [1, _BLOCK]] = np.arange(len(blocks))
    # A square that is only part full has its outermost texels for corners.
    ys, xs = np.divmod(np.arange(_BLOCK**2), _BLOCK)
    rows = np.arange(len(members))
    ordered = np.empty_like(members)
    for place, corner in enumerate(_CORNERS_FIRST):
        distances = np.abs(xs - xs[corner]) + np.abs(ys - ys[corner])
        best = np.where(members < 0, 2 * _BLOCK, distances).argmin(axis=1)
        ordered[:, place], members[rows, best] = members[rows, best], -1
    return np.where(ordered < 0, ordered[:, :1], ordered), ordered >= 0


def _model_points(node: Node) -> tuple[Floats, Floats]:
    """One block of points on its faces, spread by area, and their normals."""
    assert isinstance(node.content, Model)
    polygons = PlacedFaces.join(placed_faces(mesh, node) for mesh in node.content.meshes).polygons
    totals = np.cumsum(polygons.areas())
    own = polygons.take(
        np.searchsorted(totals, (np.arange(_BLOCK**2) + 0.5) / _BLOCK**2 * totals[-1])
    )
    return own.centres()[np.newaxis], own.planes().normals[np.newaxis]


def _toned(light: Floats, tone: Tone) -> Floats:
    """Light that is too bright keeps its hue."""
    values = BRIGHTEST * (light * tone.scale / BRIGHTEST) ** tone.gamma
    toned: Floats = values * tone.peak / np.maximum(values.max(axis=-1, keepdims=True), tone.peak)
    return toned


def _image(atlas: Atlas | None, places: Ints, values: Floats, unlit: float) -> LightMap:
    width, height = atlas.size if atlas else (2, 2)
    padded = np.zeros((height + 2, width + 2, 3), dtype=np.uint8)
    rounded, (xs, ys) = values.round().astype(np.uint8), places.T + 1
    # Each texel fills the margin round it too, where a coarser level of the image would look.
    for right, up in ((1, 1), (-1, 1), (1, -1), (-1, -1), (1, 0), (-1, 0), (0, 1), (0, -1), (0, 0)):
        padded[ys + up, xs + right] = rounded
    padded[1:3, 1:3] = unlit
    return padded[1:-1, 1:-1]

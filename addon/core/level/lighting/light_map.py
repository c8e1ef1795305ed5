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

# A texel further than this from a face, in texels, cannot affect the face's filtered colour.
_FILTER_RADIUS = 1.42
_EDGES_PER_BATCH = 1 << 18
# A texel that lies outside its face is sampled this far (in texels) inside the face's edge, because
# a point exactly on the edge may be in an adjoining wall.
_INSET = 0.06

_TEXEL = 16.0  # A texel's width in map units, as in the compilers. It grows for a huge level.
_MAX_TEXELS, _MAX_CHART = 4 << 20, 512
_GAP = 2
_LIFT = 1.0  # Samples are taken this far in front of their face, as in the compilers.
_BLOCK = 4
_CORNERS_FIRST = [0, 15, 3, 12, 1, 2, 4, 5, 6, 7, 8, 9, 10, 11, 13, 14]

LightMap = NDArray[np.uint8]


class Texels(NamedTuple):
    """The texels of an atlas that are in use, and where in the level each is sampled."""

    places: Ints  # (n, 2) in the atlas.
    faces: Ints
    points: Floats
    normals: Floats


def _find_texels(polygons: Polygons, normals: Floats, atlas: Atlas) -> Texels:
    """Find each texel's face, sample point and normal. `normals` has one entry per face corner."""
    flat, charts = Polygons(atlas.places, polygons.starts), atlas.owners
    face_lows, face_highs = flat.bounds()
    lows = np.maximum(np.floor(face_lows + 1e-4).astype(np.int64), atlas.lows[charts])
    last = (atlas.lows + atlas.sizes - 1)[charts]
    highs = np.minimum(np.ceil(face_highs - 1e-4).astype(np.int64), last)
    spans = (highs - lows + 1).clip(min=1)
    # Each face's bounding box in the atlas is scanned in strips that are one texel high.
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
        kept = distances < _FILTER_RADIUS
        parts.append((places[kept], faces[kept], nearest[kept], distances[kept]))
        report_progress(0.5 * batch.stop / len(strip_faces))
    places, faces, nearest, distances = map(np.concatenate, zip(*parts, strict=True))
    keys = places[:, 1] * atlas.size[0] + places[:, 0]
    order = np.lexsort((distances, keys))
    best = order[np.unique(keys[order], return_index=True)[1]]
    places, faces, nearest = places[best], faces[best], nearest[best]
    points, blended_normals = np.empty((len(best), 3)), np.empty((len(best), 3))
    values = np.hstack([polygons.corners, normals])
    for batch in batches(polygons.sizes[faces], _EDGES_PER_BATCH):
        blended = _interpolate(flat, values, faces[batch], nearest[batch])
        points[batch], blended_normals[batch] = np.hsplit(blended, 2)
        report_progress(0.5 + 0.5 * batch.stop / len(best))
    return Texels(places, faces, points, unit(blended_normals))


def _spokes(flat: Polygons, faces: Ints, places: Floats) -> tuple[Floats, Floats, Ints, Ints]:
    """Return the vectors from each atlas position to both ends of each edge of its face.

    Also returns the indices of those edges, and the offset of each position's first edge.
    """
    counts = flat.sizes[faces]
    edges, starts = ranges(flat.starts[faces], counts), starts_of(counts)
    tails = flat.corners[edges] - places.repeat(counts, axis=0)
    return tails, tails[successors(starts)], edges, starts


def _nearest(flat: Polygons, faces: Ints, places: Floats) -> tuple[Floats, Floats]:
    """For each atlas position, find the nearest point that is just inside its face.

    Also returns each position's distance to the face's outline, which is negative inside.
    """
    tails, heads, _, starts = _spokes(flat, faces, places)
    sides = heads - tails
    squares = np.maximum(dot(sides, sides), 1e-12)
    feet = tails + sides * (-dot(tails, sides) / squares).clip(0, 1)[:, np.newaxis]
    gaps = dot(feet, feet)
    windings = tails[:, 0] * heads[:, 1] - tails[:, 1] * heads[:, 0]
    crossings = ((tails[:, 1] > 0) != (heads[:, 1] > 0)) & ((windings > 0) == (sides[:, 1] > 0))
    is_inside = np.logical_xor.reduceat(crossings, starts[:-1])
    min_gaps = np.minimum.reduceat(gaps, starts[:-1])
    # If the nearest point is a corner, average the inward offsets of its two edges.
    is_near = gaps <= min_gaps.repeat(np.diff(starts)) + 1e-9
    inward = sides[:, ::-1] * [-1, 1] / np.sqrt(squares)[:, np.newaxis]
    is_nearest = is_near[:, np.newaxis]
    moves = np.add.reduceat((feet + _INSET * inward) * is_nearest, starts[:-1])
    moves /= np.add.reduceat(is_nearest.astype(np.int64), starts[:-1])
    moves[is_inside & (min_gaps > _INSET**2)] = 0
    return places + moves, np.where(is_inside, -1, 1) * np.sqrt(min_gaps)


def _interpolate(flat: Polygons, values: Floats, faces: Ints, places: Floats) -> Floats:
    """Interpolate the corners' values by mean value coordinates, which suit concave faces."""
    tails, heads, edges, starts = _spokes(flat, faces, places)
    radii, following = np.maximum(lengths(tails), 1e-9), successors(starts)
    windings = tails[:, 0] * heads[:, 1] - tails[:, 1] * heads[:, 0]
    halves = windings / np.maximum(radii * radii[following] + dot(tails, heads), 1e-12)
    weights = halves.copy()
    weights[following] += halves
    weights /= radii
    # On a face with no area, weight all the corners equally.
    totals = np.add.reduceat(weights, starts[:-1])
    weights[(np.abs(totals) < 1e-9).repeat(np.diff(starts))] = 1
    sums = np.add.reduceat(values[edges] * weights[:, np.newaxis], starts[:-1])
    blended: Floats = sums / np.add.reduceat(weights, starts[:-1])[:, np.newaxis]
    return blended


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
    faces = _LitFaces([nodes[i] for i in drawn], table, surface_types)
    report_progress(0.02)
    atlas, texels = faces.lay_out(), _NO_TEXELS
    if atlas:
        with progress_range(0.04, 0.15):
            texels = _find_texels(faces.polygons, faces.normals, atlas)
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
    return baked, _image(atlas, texels.places, lit, lighting.rules.full)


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


_NO_TEXELS = Texels(
    np.empty((0, 2), np.int64), np.empty(0, np.int64), np.empty((0, 3)), np.empty((0, 3))
)


class _LitFaces:
    """All the faces that get a light map, collected from the meshes of `nodes`."""

    def __init__(
        self, nodes: Sequence[Node], table: EntityTable, surface_types: Sequence[SurfaceType]
    ) -> None:
        self.meshes = meshes = [node.content for node in nodes if isinstance(node.content, Mesh)]
        whole = PlacedFaces.join(map(placed_faces, meshes, nodes))
        counts = np.array([len(mesh.smooth) for mesh in meshes], dtype=np.int64)
        is_lit = np.array([each.is_lit for each in surface_types], np.bool_)
        rows = np.flatnonzero(is_lit[whole.surface_types])
        self._ends = whole.polygons.starts[starts_of(counts)]
        self._corners = ranges(whole.polygons.starts[rows], whole.polygons.sizes[rows])
        self.polygons, self.types = whole.take(rows)
        self.two_sided: Bools = np.array(
            [s.liquid and not is_opaque(s, table.game.lights) for s in surface_types], np.bool_
        )[self.types]

        numbers = {entity.record: number for number, entity in enumerate(table.entities)}
        entities = np.array([numbers[node.entity] for node in nodes if node.entity], np.int64)
        owners, layers = owners_of(counts)[rows], table.layers
        minlight = [
            table.game.lights.minlight_of(table.entities[each]) for each in entities.tolist()
        ]
        self.minlight = np.reshape(minlight, (-1, 3))[owners]
        self._groups = np.where(layers.is_world, -1, layers.bodies)[entities[owners]] + 1
        patches = [mesh.sources.patches for mesh in meshes if mesh.sources]
        self._patches = np.concatenate([np.empty(0, np.int64), *patches])[rows]
        self.normals = np.zeros((self._ends[-1], 3))
        if len(rows):
            self.normals = whole.polygons.planes().normals.repeat(whole.polygons.sizes, axis=0)
        for mesh, node, start in zip(meshes, nodes, self._ends, strict=False):
            if mesh.normals is not None:
                rotated = mesh.normals @ node.matrix[:3, :3].T
                self.normals[start : start + len(rotated)] = rotated
        self.normals = self.normals[self._corners]

    def lay_out(self) -> Atlas | None:
        if not len(self.polygons):
            return None
        charts, texel = find_charts(self.polygons, self._groups, self._patches), _TEXEL
        spans = charts.highs - charts.lows
        # Widen the texels until the atlas fits. The estimate leaves out each chart's border texels,
        # because widening cannot remove them.
        while np.minimum(spans / texel, _MAX_CHART).prod(axis=1).sum() > _MAX_TEXELS:
            texel *= 1.5
        return pack_charts(self.polygons, charts, texel, _GAP, _MAX_CHART)

    def uvs(self, atlas: Atlas | None) -> list[Floats]:
        """Return each mesh's light map UVs. An unlit face is mapped to the atlas's first texels."""
        places = np.full((self._ends[-1], 2), 0.5)
        if atlas:
            places[self._corners] = atlas.places
        return np.split((places + 0.5) / (atlas.size if atlas else (2, 2)), self._ends[1:])[:-1]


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


def _image(atlas: Atlas | None, places: Ints, values: Floats, unlit: float) -> LightMap:
    width, height = atlas.size if atlas else (2, 2)
    padded = np.zeros((height + 2, width + 2, 3), dtype=np.uint8)
    rounded, (xs, ys) = values.round().astype(np.uint8), places.T + 1
    # Dilate each texel into the margin round it, where a mipmap would sample.
    for right, up in ((1, 1), (-1, 1), (1, -1), (-1, -1), (1, 0), (-1, 0), (0, 1), (0, -1), (0, 0)):
        padded[ys + up, xs + right] = rounded
    padded[1:3, 1:3] = unlit
    return padded[1:-1, 1:-1]

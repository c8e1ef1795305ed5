"""Lays a level's lit faces out in an atlas, and finds where in the level each texel lies."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...arrays import (
    Bools,
    Floats,
    Ints,
    batches,
    dot,
    lengths,
    owners_of,
    ranges,
    starts_of,
    successors,
    unit,
)
from ...geometry.polygons import Polygons
from ...materials.surface_types import SurfaceType
from ...progress import report_progress
from ..brushes.atlas import Atlas, find_charts, pack_charts
from ..entities.game_map import EntityTable
from ..light_styles import GAP
from ..nodes import Mesh, Node, PlacedFaces, placed_faces
from .shadows import is_opaque

# A texel further than this from a face, in texels, cannot affect the face's filtered colour.
_FILTER_RADIUS = 1.42
_EDGES_PER_BATCH = 1 << 18
# A texel that lies outside its face is sampled this far (in texels) inside the face's edge, because
# a point exactly on the edge may be in an adjoining wall.
_INSET = 0.06

_MAX_TEXELS, _MAX_CHART = 4 << 20, 512


class Texels(NamedTuple):
    """The texels of an atlas that are in use, and where in the level each is sampled."""

    places: Ints  # (n, 2) in the atlas.
    faces: Ints
    points: Floats
    normals: Floats


def find_texels(polygons: Polygons, normals: Floats, atlas: Atlas) -> Texels:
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


NO_TEXELS = Texels(
    np.empty((0, 2), np.int64), np.empty(0, np.int64), np.empty((0, 3)), np.empty((0, 3))
)


class LitFaces:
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
        self.groups = np.where(layers.is_world, -1, layers.bodies)[entities[owners]] + 1
        patches = [mesh.sources.patches for mesh in meshes if mesh.sources]
        self.patches = np.concatenate([np.empty(0, np.int64), *patches])[rows]
        self.normals = np.zeros((self._ends[-1], 3))
        if len(rows):
            self.normals = whole.polygons.planes().normals.repeat(whole.polygons.sizes, axis=0)
        for mesh, node, start in zip(meshes, nodes, self._ends, strict=False):
            if mesh.normals is not None:
                rotated = mesh.normals @ node.matrix[:3, :3].T
                self.normals[start : start + len(rotated)] = rotated
        self.normals = self.normals[self._corners]

    def lay_out(self, texel: float) -> Atlas | None:
        """Pack the faces into an atlas of texels this many map units wide, or wider if need be."""
        if not len(self.polygons):
            return None
        charts = find_charts(self.polygons, self.groups, self.patches)
        spans = charts.highs - charts.lows
        # Widen the texels until the atlas fits. The estimate leaves out each chart's border texels,
        # because widening cannot remove them.
        while np.minimum(spans / texel, _MAX_CHART).prod(axis=1).sum() > _MAX_TEXELS:
            texel *= 1.5
        return pack_charts(self.polygons, charts, texel, GAP, _MAX_CHART)

    def uvs(self, atlas: Atlas | None) -> list[Floats]:
        """Return each mesh's light map UVs. An unlit face is mapped to the atlas's first texels."""
        places = np.full((self._ends[-1], 2), 0.5)
        if atlas:
            places[self._corners] = atlas.places
        return np.split((places + 0.5) / (atlas.size if atlas else (2, 2)), self._ends[1:])[:-1]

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
    run_heads,
    starts_of,
    successors,
    unit,
)
from ...geometry.normals import weighted_by_area
from ...geometry.polygons import Polygons
from ...materials.surface_types import SurfaceType
from ...progress import report_progress
from ..brushes.atlas import Atlas, find_charts, pack_charts
from ..entities.game_map import EntityTable
from ..light_styles import GAP
from ..nodes import Mesh, Node, PlacedFaces, placed_faces
from .face_maps import FaceMaps
from .shadows import is_opaque

# A texel further than this from a face, in texels, cannot affect the face's filtered colour.
_FILTER_RADIUS = 1.42
_EDGES_PER_BATCH = 1 << 16
# A texel that lies outside its face is sampled this far (in texels) inside the face's edge, because
# a point exactly on the edge may be in an adjoining wall.
_INSET = 0.06
_FLAT = 0.01  # A face is flat if its corners and its normals stray no further than this.

_MAX_TEXELS, _MAX_CHART = 4 << 20, 512


class Texels(NamedTuple):
    """The texels of an atlas that are in use, and where in the level each is sampled."""

    places: Ints  # (n, 2) in the atlas.
    faces: Ints
    points: Floats
    normals: Floats


def lay_out(polygons: Polygons, groups: Ints, patches: Ints, texel: float) -> Atlas:
    """Pack faces into an atlas. `groups` and `patches` are as for `find_charts`."""
    charts = find_charts(polygons, groups, patches)
    spans = charts.highs - charts.lows
    # Widen the texels until the atlas fits. The estimate leaves out each chart's border texels,
    # because widening cannot remove them.
    while np.minimum(spans / texel, _MAX_CHART).prod(axis=1).sum() > _MAX_TEXELS:
        texel *= 1.5
    return pack_charts(polygons, charts, texel, GAP, _MAX_CHART)


def find_texels(polygons: Polygons, normals: Floats, atlas: Atlas) -> Texels:
    """Find each texel's face, sample point and normal. `normals` has one entry per face corner.

    The texels are listed row by row.
    """
    flat, charts, width = Polygons(atlas.places, polygons.starts), atlas.owners, atlas.size[0]
    face_lows, face_highs = flat.bounds()
    lows = np.maximum(np.floor(face_lows + 1e-4).astype(np.int64), atlas.lows[charts])
    last = (atlas.lows + atlas.sizes - 1)[charts]
    highs = np.minimum(np.ceil(face_highs - 1e-4).astype(np.int64), last)
    spans = (highs - lows + 1).clip(min=1)
    # Each face's bounding box in the atlas is scanned in strips that are one texel high.
    strip_faces = owners_of(spans[:, 1])
    strip_rows = ranges(lows[:, 1], spans[:, 1])
    # The texels that lie well inside a face, and those that lie near one's outline.
    inner, outer = [], []
    for batch in batches((spans[:, 0] + 8 * polygons.sizes)[strip_faces], _EDGES_PER_BATCH):
        faces, rows = strip_faces[batch], strip_rows[batch]
        counts, firsts = spans[faces, 0], lows[faces, 0]
        is_inner, is_near = _scan(flat, faces, rows, firsts, counts)
        found = np.array(
            [ranges(firsts, counts) + (rows * width).repeat(counts), faces.repeat(counts)]
        )
        inner.append(found[:, is_inner])
        outer.append(found[:, is_near & ~is_inner])
        report_progress(0.3 * batch.stop / len(strip_faces))
    owners = np.full(width * atlas.size[1], -1)
    keys, faces = np.hstack(inner)
    owners[keys] = faces
    keys, faces = np.hstack(outer)
    keys, faces = keys[owners[keys] < 0], faces[owners[keys] < 0]
    nearest, distances = np.column_stack([keys % width, keys // width]) * 1.0, np.empty(len(keys))
    for batch in batches(polygons.sizes[faces], _EDGES_PER_BATCH):
        nearest[batch], distances[batch] = _nearest(flat, faces[batch], nearest[batch])
        report_progress(0.3 + 0.5 * batch.stop / len(faces))
    order = np.flatnonzero(distances < _FILTER_RADIUS)
    order = order[np.lexsort((distances[order], keys[order]))]
    best = order[run_heads(keys[order])]
    owners[keys[best]] = faces[best]

    used = np.flatnonzero(owners >= 0)
    places, faces = np.column_stack([used % width, used // width]), owners[used]
    sampled = places.astype(np.float64)
    sampled[np.searchsorted(used, keys[best])] = nearest[best]
    maps = FaceMaps(flat, polygons.corners)
    points, blended = maps.at(faces, sampled), normals[polygons.starts[:-1]].take(faces, axis=0)
    # A face that is warped or smooth shaded needs the slower interpolation.
    first_normals = normals[polygons.starts[:-1]].repeat(polygons.sizes, axis=0)
    errors = lengths(maps.at(owners_of(polygons.sizes), flat.corners) - polygons.corners)
    errors += lengths(normals - first_normals)
    curved = np.flatnonzero((np.maximum.reduceat(errors, polygons.starts[:-1]) > _FLAT)[faces])
    values = np.hstack([polygons.corners, normals])
    for batch in batches(polygons.sizes[faces[curved]], _EDGES_PER_BATCH):
        rows = curved[batch]
        points[rows], smooth = np.hsplit(_interpolate(flat, values, faces[rows], sampled[rows]), 2)
        blended[rows] = unit(smooth)
        report_progress(0.8 + 0.2 * batch.stop / len(curved))
    return Texels(places, faces, points, blended)


def _scan(
    flat: Polygons, faces: Ints, rows: Ints, firsts: Ints, counts: Ints
) -> tuple[Bools, Bools]:
    """Scan strips of `counts` texels, each in one row of the atlas, against their faces' edges.

    Returns whether each texel is well inside its face, and whether it may be near an edge.
    """
    sizes, starts = flat.sizes[faces], starts_of(counts)
    strips = owners_of(sizes)
    edges = ranges(flat.starts[faces], sizes)
    xs, ys = flat.corners[edges, 0] - firsts[strips], flat.corners[edges, 1] - rows[strips]
    following = successors(starts_of(sizes))
    across, up = xs[following] - xs, ys[following] - ys
    up[np.abs(up) < 1e-9] = 1e-9

    def counted(chosen: Ints, places: Floats) -> Ints:
        """Count for each texel the `places` along the chosen edges' strips that come before it."""
        steps = np.ceil(places).clip(0, counts[strips[chosen]]).astype(np.int64)
        return np.bincount(starts[strips[chosen]] + steps, minlength=starts[-1] + 1).cumsum()[:-1]

    def are_near(radius: float) -> Bools:
        ends = (np.array([[-radius], [radius]]) - ys) / up
        chosen = np.flatnonzero((ends.max(axis=0) >= 0) & (ends.min(axis=0) <= 1))
        places = xs[chosen] + across[chosen] * ends[:, chosen].clip(0, 1)
        lefts, rights = places.min(axis=0) - radius, places.max(axis=0) + radius
        return counted(chosen, lefts) > counted(chosen, rights)

    crossing = np.flatnonzero((ys > 0) != (ys[following] > 0))
    is_inside = counted(crossing, (xs - across * ys / up)[crossing]) % 2 == 1
    return is_inside & ~are_near(_INSET), are_near(_FILTER_RADIUS)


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
        self.polygons, self.types = whole.polygons.take(rows), whole.surface_types[rows]
        self.two_sided: Bools = np.array(
            [s.liquid and not is_opaque(s, table.game.lights) for s in surface_types], np.bool_
        )[self.types]

        numbers = {entity.record: number for number, entity in enumerate(table.entities)}
        entities = np.array([numbers[node.entity] for node in nodes if node.entity], np.int64)
        owners, layers = owners_of(counts)[rows], table.layers
        self.owners = owners  # For each face, the index of its node.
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
        is_smooth = np.concatenate([np.empty(0, np.bool_), *(mesh.smooth for mesh in meshes)])[rows]
        smooth = np.flatnonzero(is_smooth & (self.patches < 0))
        if table.game.lights.smooths_by_area and len(smooth):
            corners = ranges(self.polygons.starts[smooth], self.polygons.sizes[smooth])
            self.normals[corners] = weighted_by_area(
                self.polygons.take(smooth), self.normals[corners], self.groups[smooth]
            )

    def lay_out(self, texel: float) -> Atlas | None:
        """Pack the faces into an atlas of texels this many map units wide, or wider if need be."""
        return (
            lay_out(self.polygons, self.groups, self.patches, texel) if len(self.polygons) else None
        )

    def uvs(self, atlas: Atlas | None) -> list[Floats]:
        """Return each mesh's light map UVs. An unlit face is mapped to the atlas's first texels."""
        places = np.full((self._ends[-1], 2), 0.5)
        if atlas:
            places[self._corners] = atlas.places
        return np.split((places + 0.5) / (atlas.size if atlas else (2, 2)), self._ends[1:])[:-1]

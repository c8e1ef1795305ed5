"""Turns loose CSG fragments into a clean mesh: welded, free of T-junctions, with whole faces."""

from dataclasses import replace

import numpy as np

from ..arrays import (
    Bools,
    Floats,
    Ints,
    cross,
    dot,
    lengths,
    marked,
    order_by,
    owners_of,
    pack_pairs,
    ranges,
    run_heads,
    starts_of,
    successors,
)
from .boxes import BoxIndex, set_apart
from .polygons import Polygons
from .surfaces import (
    Surface,
    edge_keys,
    first_of_duplicates,
    have_area,
    have_repeats,
    twin_edges,
    weld,
)

# The sine of the largest bend at which a corner still counts as lying on a straight edge.
STRAIGHT_SINE = 1e-3
# The widest crack to fill, as a multiple of the weld distance. Welding opens cracks by moving both
# a vertex and the edge that it lay on.
CRACK_WIDTH = 6
MAX_SLIVER_CORNERS = 16


def weld_and_merge(fragments: Polygons, sources: Ints, groups: Ints, tolerance: float) -> Surface:
    """Weld, close T-junctions, and merge the fragments that were cut from the same face.

    `sources` has each fragment's original face, and `groups` its group. Fragments of different
    groups are never joined. A face's result depends only on the fragments within `CRACK_WIDTH *
    tolerance` of it.
    """
    corner_groups = np.repeat(groups, fragments.sizes)
    corners, firsts = weld(fragments.corners, corner_groups, tolerance)
    surface = Surface(fragments.corners[firsts], corners, fragments.starts, sources)
    tails, heads = surface.edges()
    surface = _close_junctions(
        surface.keep_corners(tails != heads), corner_groups[firsts], tolerance
    )
    surface = _with_cracks_filled(surface, CRACK_WIDTH * tolerance)
    is_whole = (np.bincount(surface.sources)[surface.sources] == 1) & ~have_repeats(surface)
    merged = _merged_faces(surface.take(np.flatnonzero(~is_whole)))
    return surface.take(np.flatnonzero(is_whole)).with_faces_of(merged)


def merge_faces(surface: Surface, tolerance: float) -> Surface:
    """Merge the faces that have the same `sources` entry, in a mesh that is already welded.

    Every corner of the result is at a vertex of one of its source's faces.
    """
    is_alone = np.bincount(surface.sources)[surface.sources] == 1
    merged = _merged_faces(surface.take(np.flatnonzero(~is_alone)))
    whole = surface.take(np.flatnonzero(is_alone)).with_faces_of(merged)
    return _without_spare_vertices(whole, tolerance)


def without_leftovers(surface: Surface, tolerance: float) -> Surface:
    """Drop needless vertices, faces with no area, and duplicate faces.

    Of each set of duplicates, the face with the highest value in `surface.sources` is kept.
    """
    surface = _without_spare_vertices(surface, tolerance)
    surface = surface.take(order_by(surface.sources.max(initial=0) - surface.sources))
    firsts = first_of_duplicates(surface)
    is_first = firsts == np.arange(len(surface))
    # Two thin faces with the same corners are the front and back of a wedge that welding has
    # flattened, so drop both.
    is_fin = marked(_slivers(surface, firsts[~is_first], CRACK_WIDTH * tolerance), len(surface))
    return surface.take(np.flatnonzero(is_first & ~is_fin & have_area(surface.polygons())))


def _close_junctions(surface: Surface, vertex_groups: Ints, tolerance: float) -> Surface:
    """Close T-junctions: add each vertex to the edges of its group that pass within `tolerance`."""
    tails, heads = surface.edges()
    # The faces on both sides of an edge must get the same vertices, so each edge is tested once.
    count = max(len(surface.vertices), 1)
    keys, corner_edges = np.unique(edge_keys(tails, heads, count), return_inverse=True)
    edges, vertices = _vertices_on_edges(surface, *np.divmod(keys, count), vertex_groups, tolerance)

    edge_counts = np.bincount(edges, minlength=len(keys))
    added = edge_counts[corner_edges]
    owners, steps = owners_of(added), ranges(np.zeros_like(added), added)
    places = np.where((tails < heads)[owners], steps, added[owners] - 1 - steps)
    new_starts = starts_of(added + 1)
    corners = np.repeat(tails, added + 1)
    inserted = vertices[starts_of(edge_counts)[corner_edges[owners]] + places]
    corners[new_starts[owners] + 1 + steps] = inserted
    return replace(surface, corners=corners, starts=new_starts[surface.starts])


def _vertices_on_edges(
    surface: Surface, firsts: Ints, lasts: Ints, groups: Ints, tolerance: float
) -> tuple[Ints, Ints]:
    """Find each (edge, vertex that lies on it), sorted by edge and then along the edge."""
    points, places = surface.vertices, set_apart(surface.vertices, groups)
    starts, ends = points.take([firsts, lasts], axis=0)
    tips = places.take([firsts, lasts], axis=0)
    lows, highs = tips.min(axis=0) - tolerance, tips.max(axis=0) + tolerance
    found = [(firsts[:0], firsts[:0], np.empty(0))]
    for edges, vertices in BoxIndex(places, places).overlaps(lows, highs):
        is_other = (vertices != firsts[edges]) & (vertices != lasts[edges])
        edges, vertices = edges[is_other], vertices[is_other]
        spans, offsets = ends[edges] - starts[edges], points[vertices] - starts[edges]
        fractions = dot(offsets, spans) / dot(spans, spans)
        gaps = lengths(offsets - fractions[:, np.newaxis] * spans)
        is_on = (gaps < tolerance) & (fractions > 0) & (fractions < 1)
        found.append((edges[is_on], vertices[is_on], fractions[is_on]))
    edges, vertices, fractions = map(np.concatenate, zip(*found, strict=True))
    order = np.lexsort((fractions, edges))
    return edges[order], vertices[order]


def _chain_rings(
    vertices: Floats, tails: Ints, heads: Ints, polygons: Ints, sources: Ints
) -> Surface:
    """Chain directed edges into faces. As many edges must enter each vertex as leave it.

    Edges are chained only if they have the same number in `polygons`. Each face takes its
    `Surface.sources` entry from its first edge's entry in `sources`.
    """
    count, own = len(vertices), np.arange(len(tails))
    previous = np.empty_like(own)
    leaving = np.argsort(pack_pairs(polygons, tails, count), kind="stable")
    previous[leaving] = np.argsort(pack_pairs(polygons, heads, count), kind="stable")
    # Pointer doubling: each edge finds its ring's lowest edge, and how far back that is.
    lowest, distances, jumps = own, np.zeros_like(own), previous
    for level in range(int(np.bincount(polygons).max(initial=0)).bit_length()):
        is_lower = lowest[jumps] < lowest
        distances = np.where(is_lower, distances[jumps] + (1 << level), distances)
        lowest, jumps = np.minimum(lowest, lowest[jumps]), jumps[jumps]
    order = np.argsort(pack_pairs(lowest, distances, len(own)))
    starts = np.append(np.flatnonzero(run_heads(lowest[order])), len(own))
    return _unpinch(Surface(vertices, tails[order], starts, sources[order[starts[:-1]]]))


def _unpinch(surface: Surface) -> Surface:
    """Split each face that visits a vertex twice, as it may where welding flattened a sliver."""
    is_pinched = have_repeats(surface)
    rings, sources = [], []
    for face in np.flatnonzero(is_pinched):
        walk: list[int] = []
        corners = surface.corners[surface.starts[face] : surface.starts[face + 1]].tolist()
        for vertex in [*corners, corners[0]]:
            if vertex in walk:
                start = walk.index(vertex)
                rings.append(walk[start:])
                sources.append(surface.sources[face])
                del walk[start:]
            walk.append(vertex)
    whole = surface.take(np.flatnonzero(~is_pinched))
    return Surface(
        surface.vertices,
        np.concatenate([whole.corners, *rings]),
        starts_of(np.append(whole.sizes, np.array([len(ring) for ring in rings], np.int64))),
        np.append(whole.sources, np.array(sources, np.int64)),
    )


def _merged_faces(surface: Surface) -> Surface:
    """Merge the fragments of each source face, unless the result would have a hole.

    Where two fragments join, their shared edges run in both directions and cancel. The edges that
    are left are chained into rings again. The surface must have no T-junctions.
    Holes are avoided because a Blender face cannot have them.
    """
    tails, heads = surface.edges()
    polygons, sources = owners_of(surface.sizes), np.repeat(surface.sources, surface.sizes)
    # A sliver that welding has flattened has edges that retrace each other. Drop those edges.
    rows = np.flatnonzero(have_repeats(surface)[polygons])
    doubled = rows[_twins_within(polygons[rows], tails[rows], heads[rows]) >= 0]
    kept = np.flatnonzero(~marked(doubled, len(tails)))
    tails, heads, polygons, sources = tails[kept], heads[kept], polygons[kept], sources[kept]

    twins = _twins_within(sources, tails, heads)
    rows = np.flatnonzero(marked(sources[twins >= 0], int(sources.max(initial=0)) + 1)[sources])
    spans = lengths(surface.vertices[heads[rows]] - surface.vertices[tails[rows]])
    # Dissolve the longest shared edges first. Fragments round a hole cannot all be merged, and this
    # order leaves the simplest polygons.
    ranks = np.zeros(len(tails), dtype=np.int64)
    ranks[rows[np.argsort(-spans.round(3), kind="stable")]] = np.arange(len(rows))
    is_inner = np.zeros(len(tails), dtype=np.bool_)
    is_seam, polygon_count = twins >= 0, len(surface)
    while len(rows):
        seams = rows[is_seam[rows] & (polygons[rows] < polygons[twins[rows]])]
        pairs = _matching(polygons[seams], polygons[twins[seams]], ranks[seams], polygon_count)
        first, second = polygons[seams[pairs]], polygons[twins[seams[pairs]]]
        targets = np.arange(polygon_count)
        targets[second] = first
        merged = targets[polygons[rows]]
        is_shared = is_seam[rows] & (merged == targets[polygons[twins[rows]]])

        # Count the chains of edges that each pair shares: a chain has one more vertex than edges.
        # Merge only pairs that share one chain, because with more they would enclose a hole.
        is_paired = marked(first, polygon_count)[merged]
        keys = np.sort(pack_pairs(merged[is_paired], tails[rows[is_paired]], len(surface.vertices)))
        shared_vertices = keys[~run_heads(keys)] // len(surface.vertices)
        chains = np.bincount(shared_vertices, minlength=polygon_count)
        chains -= np.bincount(merged[is_shared], minlength=polygon_count) // 2
        is_joined = chains[merged] == 1
        polygons[rows[is_joined]] = merged[is_joined]
        is_inner[rows[is_shared & is_joined]] = True
        is_seam[rows[is_shared]] = False
        rows = rows[~is_inner[rows]]
        rows = rows[marked(polygons[rows[is_seam[rows]]], polygon_count)[polygons[rows]]]
    outer = ~is_inner
    return _chain_rings(
        surface.vertices, tails[outer], heads[outer], polygons[outer], sources[outer]
    )


def _twins_within(groups: Ints, tails: Ints, heads: Ints) -> Ints:
    """Find each edge's reverse edge within its group, pairing them one to one; -1 for none."""
    count = int(max(tails.max(initial=0), heads.max(initial=0))) + 1
    ends = np.concatenate([pack_pairs(groups, tails, count), pack_pairs(groups, heads, count)])
    _, labels = np.unique(ends, return_inverse=True)
    twins = twin_edges(labels[: len(tails)], labels[len(tails) :])
    return np.where((twins >= 0) & (twins[twins] == np.arange(len(twins))), twins, -1)


def _matching(firsts: Ints, seconds: Ints, ranks: Ints, count: int) -> Bools:
    """Choose pairs of polygons to merge, so that no polygon is in two pairs.

    Shared edge `i` joins polygons `firsts[i]` and `seconds[i]`. Return a mask of the edges that
    have the lowest rank in both their polygons.
    """
    best = np.full(count, np.iinfo(np.int64).max)
    np.minimum.at(best, firsts, ranks)
    np.minimum.at(best, seconds, ranks)
    chosen: Bools = (best[firsts] == ranks) & (best[seconds] == ranks)
    return chosen


def _with_cracks_filled(surface: Surface, width: float) -> Surface:
    """Fill each hole thinner than `width` with a new fragment of a neighbouring face."""
    tails, heads = surface.edges()
    keys = edge_keys(tails, heads, len(surface.vertices))
    _, edges = np.unique(keys, return_inverse=True)
    directions = np.sign(heads - tails)
    surplus = np.bincount(edges, directions).astype(np.int64)
    unmatched = np.flatnonzero(directions * surplus[edges] > 0)
    _, firsts = np.unique(edges[unmatched], return_index=True)
    rim = np.repeat(unmatched[firsts], np.abs(surplus[edges[unmatched[firsts]]]))
    sources = np.repeat(surface.sources, surface.sizes)[rim]
    holes = _chain_rings(surface.vertices, heads[rim], tails[rim], np.zeros_like(rim), sources)
    return surface.with_faces_of(holes.take(_slivers(holes, np.arange(len(holes)), width)))


def _slivers(surface: Surface, faces: Ints, width: float) -> Ints:
    """Select the `faces` that are thinner than `width`, even if they are bent or not flat."""
    faces = faces[surface.sizes[faces] <= MAX_SLIVER_CORNERS]
    rings = surface.take(faces).polygons()
    # Triangulate as a fan from each corner in turn. The fan of least area follows any bends.
    fans = rings.take(owners_of(rings.sizes))
    spokes = fans.corners - np.repeat(rings.corners, fans.sizes, axis=0)
    triangles = lengths(cross(spokes, spokes[successors(fans.starts)])) / 2
    areas = np.minimum.reduceat(np.add.reduceat(triangles, fans.starts[:-1]), rings.starts[:-1])
    lows, highs = rings.bounds()
    return faces[areas < width * lengths(highs - lows)]


def _without_spare_vertices(surface: Surface, tolerance: float) -> Surface:
    """Drop the vertices that cuts have left in the middle of straight edges."""
    before, middle = surface.edges()
    following = successors(surface.starts)
    after = middle[following]
    points = surface.polygons().corners
    into = points.take(following, axis=0) - points
    onward = into.take(following, axis=0)
    spans = lengths(into)
    bends = lengths(cross(into, onward))
    is_straight = (
        (dot(into, onward) > 0)
        & (bends <= STRAIGHT_SINE * spans * spans[following])
        & (bends <= tolerance * (spans + spans[following]))
    )
    # A vertex can go only if all its faces pass through it between the same two neighbours.
    count = len(surface.vertices)
    neighbours = edge_keys(before, after, count)
    seen = np.zeros(count, dtype=np.int64)
    seen[middle] = neighbours
    is_needed = marked(middle[~is_straight | (seen[middle] != neighbours)], count)
    return surface.keep_corners(is_needed[surface.corners])

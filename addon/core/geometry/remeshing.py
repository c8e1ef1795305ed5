"""Makes loose fragments into the mesh that an artist would have built."""

import numpy as np

from ..arrays import Ints, cross, dot, lengths, marked, order_by, owners_of, successors
from .cleaning import first_of_doubles, have_area
from .junctions import close_junctions
from .merging import merge_fragments
from .polygons import Polygons
from .rings import chain_rings
from .surfaces import Surface, edge_keys
from .welding import weld

# The sine of the largest bend at which a corner still counts as lying on a straight edge.
STRAIGHT = 1e-3
# Welding moves both a vertex and the edge that it lay on, which can part them by a few tolerances.
CRACK_WIDTH = 6
MAX_SLIVER_CORNERS = 16


def weld_and_merge(fragments: Polygons, sources: Ints, groups: Ints, tolerance: float) -> Surface:
    """Weld, close T-junctions, and merge each source's fragments.

    `sources` and `groups` have a row for each fragment. Only fragments of one group are joined.
    What becomes of a source depends only on the fragments within `CRACK_WIDTH` tolerances of it.
    """
    corner_groups = np.repeat(groups, fragments.sizes)
    corners, firsts = weld(fragments.corners, corner_groups, tolerance)
    surface = Surface(fragments.corners[firsts], corners, fragments.starts, sources)
    tails, heads = surface.edges()
    surface = close_junctions(
        surface.keep_corners(tails != heads), corner_groups[firsts], tolerance
    )
    return merge_fragments(_with_cracks_filled(surface, CRACK_WIDTH * tolerance))


def without_leftovers(surface: Surface, tolerance: float) -> Surface:
    """Of faces with the very same corners, the one with the highest source stays."""
    surface = _without_spare_vertices(surface, tolerance)
    surface = surface.take(order_by(surface.sources.max(initial=0) - surface.sources))
    return _without_doubles(surface, CRACK_WIDTH * tolerance)


def _without_doubles(surface: Surface, width: float) -> Surface:
    """Two slivers with the same corners are the sides of a flattened fin, and both go."""
    polygons, firsts = surface.polygons(), first_of_doubles(surface)
    is_first = firsts == np.arange(len(surface))
    is_fin = marked(_slivers(surface, firsts[~is_first], width), len(surface))
    return surface.take(np.flatnonzero(is_first & ~is_fin & have_area(polygons)))


def _with_cracks_filled(surface: Surface, width: float) -> Surface:
    """Give each opening that is thinner than `width` to a face beside it, as one more fragment."""
    tails, heads = surface.edges()
    keys = edge_keys(tails, heads, len(surface.vertices))
    _, edges = np.unique(keys, return_inverse=True)
    directions = np.sign(heads - tails)
    surplus = np.bincount(edges, directions).astype(np.int64)
    unmatched = np.flatnonzero(directions * surplus[edges] > 0)
    _, firsts = np.unique(edges[unmatched], return_index=True)
    rim = np.repeat(unmatched[firsts], np.abs(surplus[edges[unmatched[firsts]]]))
    sources = np.repeat(surface.sources, surface.sizes)[rim]
    holes = chain_rings(surface.vertices, heads[rim], tails[rim], np.zeros_like(rim), sources)
    return surface.with_faces_of(holes.take(_slivers(holes, np.arange(len(holes)), width)))


def _slivers(surface: Surface, faces: Ints, width: float) -> Ints:
    """Those of `faces` that are thinner than `width`, even if they are bent or not flat."""
    faces = faces[surface.sizes[faces] <= MAX_SLIVER_CORNERS]
    rings = surface.take(faces).polygons()
    # A fan of triangles from each corner in turn. The smallest follows the sliver's bends.
    fans = rings.take(owners_of(rings.sizes))
    spokes = fans.corners - np.repeat(rings.corners, fans.sizes, axis=0)
    triangles = lengths(cross(spokes, spokes[successors(fans.starts)])) / 2
    areas = np.minimum.reduceat(np.add.reduceat(triangles, fans.starts[:-1]), rings.starts[:-1])
    lows, highs = rings.bounds()
    return faces[areas < width * lengths(highs - lows)]


def _without_spare_vertices(surface: Surface, tolerance: float) -> Surface:
    """Drop the vertices that only mark where a cut once met a straight edge."""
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
        & (bends <= STRAIGHT * spans * spans[following])
        & (bends <= tolerance * (spans + spans[following]))
    )
    # Every face at the vertex has to pass through it between the same two neighbours.
    count = len(surface.vertices)
    neighbours = edge_keys(before, after, count)
    seen = np.zeros(count, dtype=np.int64)
    seen[middle] = neighbours
    is_needed = marked(middle[~is_straight | (seen[middle] != neighbours)], count)
    return surface.keep_corners(is_needed[surface.corners])

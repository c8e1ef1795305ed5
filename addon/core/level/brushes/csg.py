"""The CSG union: clips away the parts of faces that other brushes bury, touch or overlap.

A "fragment" is a convex part of a face that is left after clipping. When an edited map is reloaded,
the `amend_` functions redo only the faces near the edit.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ...arrays import (
    Bools,
    Floats,
    Ints,
    batches,
    dot,
    marked,
    order_by,
    owners_of,
    pack_pairs,
    run_heads,
    starts_of,
)
from ...games.contents import LIQUIDS, Content
from ...geometry.boxes import BoxIndex, set_apart
from ...geometry.clipping import Cutters, subtract
from ...geometry.polygons import Polygons
from ...geometry.remesh import CRACK_WIDTH, weld_and_merge, without_leftovers
from ...geometry.surfaces import Surface, weld
from ...memo import Call, same_runs
from ..entities.game_map import GameMap
from .contents import Contents
from .hulls import PLANES_PER_BATCH, BrushHulls

# Two faces are on one plane if they are nowhere further apart than this, as in the compilers.
COPLANAR = 0.01
# A plane that would cut less than this off a face does not cut it.
ON_PLANE = 1e-6
# Corners this close are welded into one vertex. This closes the small gaps that `COPLANAR` and
# `ON_PLANE` allow.
WELD_DISTANCE = 0.02

# Faces are clipped in passes: first against the 16 largest brushes, then against the next 96, and
# so on. Fragments that an early pass removes are never tested again, so a pile of brushes in one
# spot does not take quadratic time.
FIRST_PASS_SIZE, PASS_GROWTH = 16, 6
# Limits on the overlapping (fragment, brush) pairs in one pass. Real levels have a few per face.
# Without a limit, hundreds of brushes that cross in one spot, each at its own angle, would take
# minutes and gigabytes.
MAX_PAIRS, MAX_PAIRS_PER_FACE = 500_000, 30

# Geometry further than this from a face cannot affect how the face is cut or joined.
_INFLUENCE = (CRACK_WIDTH + 1) * WELD_DISTANCE

_Boxes = tuple[Floats, Floats]


class CrowdingError(Exception):
    """The union would take too long. `brush` is the brush that crosses the most fragments."""

    def __init__(self, brush: int) -> None:
        self.brush = brush


@dataclass(frozen=True, slots=True)
class CsgPriority:
    """Decides which face is removed where two brushes overlap or touch."""

    # One value per brush: its CSG group (only brushes in the same group clip each other), its
    # `Content`, and whether it merges with brushes of the same content.
    csg_groups: Ints
    kinds: Ints
    merges: Bools
    # A unique rank for each face. Of two overlapping coplanar faces, the higher rank stays.
    ranks: Ints

    def buries(self, others: Ints, brushes: Ints) -> Bools:
        """For each pair, tell whether `others[i]` hides the faces of `brushes[i]` that it covers.

        A brush covers the faces that are inside it or pressed against it.
        """
        kinds, other_kinds = self.kinds[brushes], self.kinds[others]
        is_alike = (kinds == other_kinds) & self.merges[brushes] & self.merges[others]
        is_thicker = (kinds >= min(LIQUIDS)) & (kinds < other_kinds) & (other_kinds <= max(LIQUIDS))
        hides: Bools = (other_kinds >= Content.SKY) | is_alike | is_thicker
        return hides


def priority_by_contents(game_map: GameMap, hulls: BrushHulls, contents: Contents) -> CsgPriority:
    """Decide which brushes clip each other, and which of two coplanar faces is kept.

    A drawn face beats a tool face. Ties go to the higher `Content`, then to the higher
    `_chop_order` key, and then to the brush that is later in the file.
    """
    entities = game_map.source.brushes.entities
    chop_orders = np.array([entity.number("_chop_order") for entity in game_map.entities])
    brushes = hulls.brushes
    is_drawn = ~contents.are_tools(contents.side_types[hulls.sides], entities[brushes])
    order = np.lexsort((chop_orders[entities[brushes]], contents.kinds[brushes], is_drawn))
    # Brushes clip each other only within a CSG group, such as the world or one door. Split those
    # groups further, so that invisible brushes clip only other invisible brushes, and fog and decal
    # brushes are not clipped at all.
    parts = np.where(contents.is_fog_or_decal, 2 + np.arange(len(entities)), contents.is_invisible)
    _, csg_groups = np.unique(
        pack_pairs(parts, game_map.layers.bodies[entities], len(chop_orders)), return_inverse=True
    )
    return CsgPriority(
        csg_groups.astype(np.int64), contents.kinds, contents.merges, np.argsort(order)
    )


def unite(
    hulls: BrushHulls, priority: CsgPriority, brushes: Ints, faces: Ints | None = None
) -> tuple[Polygons, Ints]:
    """Clip the brushes against each other.

    Returns the convex fragments that are left, and the index of the face that each came from. If
    `faces` is given, only those faces are clipped, with the same result as in a full run.
    """
    faces = hulls.faces_of(brushes)[0] if faces is None else faces
    fragments = hulls.polygons.take(faces)
    for clippers in clipping_passes(hulls, priority, brushes):
        fragments, faces = _cut(fragments, faces, clippers, hulls, priority)
    order = np.argsort(faces, kind="stable")
    return fragments.take(order), faces[order]


def clipping_passes(hulls: BrushHulls, priority: CsgPriority, brushes: Ints) -> Iterator[Ints]:
    """Yield the brushes for each clipping pass: largest brushes first, and more in each pass."""
    sizes = (hulls.highs - hulls.lows)[brushes].prod(axis=1)
    queue = brushes[np.lexsort((-priority.ranks[hulls.starts[brushes]], -sizes.round(3)))]
    size = FIRST_PASS_SIZE
    while len(queue):
        yield queue[:size]
        queue, size = queue[size:], size * PASS_GROWTH


def joined(fragments: Polygons, faces: Ints, hulls: BrushHulls, priority: CsgPriority) -> Surface:
    """Weld the fragments' corners, and merge the fragments of each face where possible.

    In the result, `sources` identifies each polygon's original face by its `priority.ranks` value.
    """
    csg_groups = priority.csg_groups[hulls.brushes[faces]]
    return weld_and_merge(fragments, priority.ranks[faces], csg_groups, WELD_DISTANCE)


def outer_surface(merged: Surface, hulls: BrushHulls, priority: CsgPriority) -> Surface:
    """Clean up the result of `joined`, and sort its faces by brush side.

    The returned surface's `sources` are indices into the map's sides.
    """
    surface = without_leftovers(merged, WELD_DISTANCE)
    sides = hulls.sides[order_by(priority.ranks)[surface.sources]]
    return replace(surface, sources=sides).take(order_by(sides))


def _cut(
    fragments: Polygons, faces: Ints, clippers: Ints, hulls: BrushHulls, priority: CsgPriority
) -> tuple[Polygons, Ints]:
    lows, highs = fragments.bounds()
    # Shrink each fragment's box, to skip brushes that only touch its edge. Along an axis where the
    # box is flat, grow it instead, to find brushes that are pressed against the fragment.
    margins = np.where(highs - lows > 4 * COPLANAR, COPLANAR / 10, -COPLANAR)
    csg_groups = priority.csg_groups[hulls.brushes[faces]]
    lows, highs = set_apart(lows + margins, csg_groups), set_apart(highs - margins, csg_groups)
    owners = priority.csg_groups[clippers]
    index = BoxIndex(
        set_apart(hulls.lows[clippers], owners), set_apart(hulls.highs[clippers], owners)
    )
    found, allowed = [np.empty(0, np.int64)], MAX_PAIRS + MAX_PAIRS_PER_FACE * len(hulls.sides)
    for near, items in index.overlaps(lows, highs):
        brushes, others = hulls.brushes[faces[near]], clippers[items]
        is_same_kind = priority.kinds[brushes] == priority.kinds[others]
        matters = (priority.buries(others, brushes) | is_same_kind) & (brushes != others)
        found.append(pack_pairs(near[matters], items[matters], len(clippers)))
        allowed -= len(found[-1])
        if allowed < 0:
            raise CrowdingError(int(np.bincount(others).argmax()))
    near, items = np.divmod(np.sort(np.concatenate(found)), len(clippers))

    # Keep all of a face's fragments in one batch, so that the order of the output does not depend
    # on the batching.
    costs = np.bincount(faces[near], np.diff(hulls.starts)[clippers[items]], len(hulls.sides))
    parts, part_faces = [], [faces[:0]]
    for batch in batches(costs.astype(np.int64), PLANES_PER_BATCH):
        is_in = (faces >= batch.start) & (faces < batch.stop)
        rows, own, others = np.flatnonzero(is_in), near[is_in[near]], clippers[items[is_in[near]]]
        cutters = _cutters(starts_of(is_in)[own], faces[own], others, hulls, priority)
        whole = fragments if is_in.all() else fragments.take(rows)
        left, sources = subtract(whole, cutters, hulls.planes, ON_PLANE)
        parts.append(left)
        part_faces.append(faces[rows[sources]])
    return Polygons.join(parts), np.concatenate(part_faces)


def _cutters(
    targets: Ints, faces: Ints, others: Ints, hulls: BrushHulls, priority: CsgPriority
) -> Cutters:
    """Select the (fragment, brush) pairs in which the brush clips the fragment.

    Each brush is returned as a list of planes, without any that is coplanar with the fragment.
    """
    other_faces, counts = hulls.faces_of(others)
    pairs = owners_of(counts)
    normals = hulls.planes.normals
    cosines = dot(normals.take(faces[pairs], axis=0), normals.take(other_faces, axis=0))
    rows = np.flatnonzero(np.abs(cosines) > 0.9999)
    rows = rows[_separations(faces[pairs[rows]], other_faces[rows], hulls) <= COPLANAR]

    cuts = priority.buries(others, hulls.brushes[faces])
    flush = rows[cosines[rows] > 0]
    cuts[pairs[flush]] = priority.ranks[other_faces[flush]] > priority.ranks[faces[pairs[flush]]]
    cutters = Cutters(targets, counts, other_faces).keep_planes(~marked(rows, len(other_faces)))
    return cutters.take(np.flatnonzero(cuts), targets[cuts])


def _separations(first: Ints, second: Ints, hulls: BrushHulls) -> Floats:
    """Measure the largest gap between two nearly parallel faces' planes, where their boxes meet.

    The result must not depend on the order of the two faces. If it did, both faces of an
    overlapping pair could be removed, or both kept.
    """
    lows = np.maximum(hulls.face_lows[first], hulls.face_lows[second])
    highs = np.minimum(hulls.face_highs[first], hulls.face_highs[second])
    a, b = hulls.planes[first], hulls.planes[second]
    signs = np.sign(dot(a.normals, b.normals))
    tilts = a.normals - signs[:, np.newaxis] * b.normals
    at_centre = dot(tilts, (lows + highs) / 2) - (a.distances - signs * b.distances)
    return np.abs(at_centre) + dot(np.abs(tilts), np.abs(highs - lows) / 2)


class _Faces(NamedTuple):
    hulls: BrushHulls
    priority: CsgPriority

    def csg_groups(self, faces: Ints) -> Ints:
        return self.priority.csg_groups[self.hulls.brushes[faces]]


def amend_union(
    last: Call, hulls: BrushHulls, priority: CsgPriority, brushes: Ints
) -> tuple[Polygons, Ints]:
    """Return the same as `unite`, but faster, by reusing the result of its `last` call."""
    (old_hulls, old_priority, old_brushes), (fragments, old_faces) = last
    before = same_runs(
        *_brush_signatures(*last.arguments), *_brush_signatures(hulls, priority, brushes)
    )
    kept = brushes[before[brushes] >= 0]
    olds, news = old_hulls.faces_of(before[kept])[0], hulls.faces_of(kept)[0]
    is_alike = _have_same_relations(
        _Faces(old_hulls, old_priority), olds, _Faces(hulls, priority), news
    )
    kept = np.setdiff1d(kept, hulls.brushes[news[~is_alike]])
    removed, added = np.setdiff1d(old_brushes, before[kept]), np.setdiff1d(brushes, kept)
    is_near = _are_near(
        (hulls.face_lows, hulls.face_highs),
        (old_hulls.lows[removed], old_hulls.highs[removed]),
        (hulls.lows[added], hulls.highs[added]),
    )
    faces, _ = hulls.faces_of(brushes)
    fresh, fresh_faces = unite(hulls, priority, brushes, faces[is_near[faces]])

    successors = np.full(len(old_hulls.sides), -1, dtype=np.int64)
    successors[olds] = np.where(is_near[news], -1, news)
    faces = np.concatenate([successors[old_faces], fresh_faces])
    order = np.argsort(faces, kind="stable")[np.count_nonzero(faces < 0) :]
    return Polygons.join([fragments, fresh]).take(order), faces[order]


def amend_joining(
    last: Call, fragments: Polygons, faces: Ints, hulls: BrushHulls, priority: CsgPriority
) -> Surface:
    """Return the same as `joined`, but faster, by reusing the result of its `last` call.

    The vertices and faces may be in a different order.
    """
    (old_fragments, old_faces, old_hulls, old_priority), surface = last
    old, new = _Faces(old_hulls, old_priority), _Faces(hulls, priority)
    before = same_runs(
        *_face_signatures(old_fragments, old_faces), *_face_signatures(fragments, faces)
    )
    news = faces[run_heads(faces)][before >= 0]
    olds = old_faces[run_heads(old_faces)][before[before >= 0]]
    is_alike = _have_same_relations(old, olds, new, news)
    olds, news = olds[is_alike], news[is_alike]
    lows, highs = boxes = fragments.bounds()

    def near(rows: Bools, *more: _Boxes) -> Bools:
        is_near = _are_near(boxes, (lows[rows], highs[rows]), *more)
        return marked(faces[is_near], len(hulls.sides))

    removed = old_fragments.take(np.flatnonzero(~marked(olds, len(old_hulls.sides))[old_faces]))
    is_stale = near(~marked(news, len(hulls.sides))[faces], removed.bounds())
    # Rejoin the faces near the edit. Their neighbours take part too, because a neighbour's corners
    # affect the result, but the neighbours' new polygons are then discarded.
    rows = np.flatnonzero(near(is_stale[faces])[faces])
    fresh = joined(fragments.take(rows), faces[rows], hulls, priority)
    by_rank = order_by(priority.ranks)
    fresh = fresh.take(np.flatnonzero(is_stale[by_rank[fresh.sources]]))

    successors = np.full(len(old_hulls.sides), -1, dtype=np.int64)
    successors[old_priority.ranks[olds]] = np.where(is_stale[news], -1, priority.ranks[news])
    surface = replace(surface, sources=successors[surface.sources])
    surface = Surface.join([surface.take(np.flatnonzero(surface.sources >= 0)), fresh])
    return _weld_seams(surface.without_loose_vertices(), new.csg_groups(by_rank[surface.sources]))


def _brush_signatures(
    hulls: BrushHulls, priority: CsgPriority, brushes: Ints
) -> tuple[Floats, Ints]:
    """Describe each brush by numbers that can be compared with those from before an edit.

    Returns an array with one row per face, and each brush's face count. A row has everything that
    affects clipping, except the CSG group and the face's rank.
    """
    pass_numbers = np.full(len(hulls.lows), -1)
    for number, clippers in enumerate(clipping_passes(hulls, priority, brushes)):
        pass_numbers[clippers] = number
    per_brush = np.column_stack([pass_numbers, priority.kinds, priority.merges])
    per_face = per_brush.take(hulls.brushes, axis=0)
    return np.hstack([hulls.planes.rows(), per_face]), np.diff(hulls.starts)


def _face_signatures(fragments: Polygons, faces: Ints) -> tuple[Floats, Ints]:
    """Describe each face by numbers that can be compared with those from before an edit.

    Returns an array with one row per fragment corner, and each face's corner count. A row has the
    corner's position, and whether it is the first corner of a fragment.
    """
    rows = np.column_stack(
        [fragments.corners, marked(fragments.starts[:-1], len(fragments.corners))]
    )
    return rows, np.diff(fragments.starts[:-1][run_heads(faces)], append=len(rows))


def _have_same_relations(old: _Faces, olds: Ints, new: _Faces, news: Ints) -> Bools:
    """Select faces that would still clip each other as they did before an edit.

    `olds[i]` and `news[i]` are the same face before and after the edit. The faces for which the
    result is True are still grouped the same way for CSG, and are in the same order by index and by
    rank.
    """
    is_alike = np.ones(len(news), dtype=np.bool_)
    csg_groups = old.csg_groups(olds), new.csg_groups(news)
    for own, other in (csg_groups, csg_groups[::-1]):
        counterparts = np.zeros(own.max(initial=0) + 1, dtype=np.int64)
        counterparts[own] = other
        is_alike &= counterparts[own] == other
    for before, after in ((olds, news), (old.priority.ranks[olds], new.priority.ranks[news])):
        order = order_by(after)
        is_alike[order[before[order] < np.maximum.accumulate(before[order])]] = False
    return is_alike


def _are_near(boxes: _Boxes, *others: _Boxes) -> Bools:
    lows, highs = map(np.concatenate, zip(*others, strict=True))
    is_near = np.zeros(len(boxes[0]), dtype=np.bool_)
    for rows, _ in BoxIndex(lows - _INFLUENCE, highs + _INFLUENCE).overlaps(*boxes):
        is_near[rows] = True
    return is_near


def _weld_seams(surface: Surface, csg_groups: Ints) -> Surface:
    """Weld the duplicate vertices where faces from before an edit meet the recomputed faces."""
    groups = np.zeros(len(surface.vertices), dtype=np.int64)
    groups[surface.corners] = csg_groups.repeat(surface.sizes)
    labels, firsts = weld(surface.vertices, groups, WELD_DISTANCE / 2)
    return replace(surface, vertices=surface.vertices[firsts], corners=labels[surface.corners])

"""The CSG union: clips away the parts of faces that other brushes bury, touch or overlap.

After an edit, the `amend_` functions cut and join only the faces near what has changed.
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
# Corners this close become one vertex, which closes the gaps that the tolerances above leave.
WELD_DISTANCE = 0.02

# Faces are clipped against the brushes in batches ("waves") of growing size, largest brushes first.
# Fragments that an early wave removes are never tested against later waves, so a pile of brushes in
# one spot does not take quadratic time.
FIRST_WAVE, WAVE_GROWTH = 16, 6
# Limits on the (fragment, brush) pairs in one wave. Real levels have a few for each face. Hundreds
# of brushes that cross in one spot, each at its own angle, would take minutes and gigabytes.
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
    """The data that decides which brush hides which."""

    # For each brush:
    bodies: Ints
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
    """Rank coplanar faces: drawn before tool, then by content, `_chop_order` and file order."""
    entities = game_map.source.brushes.entities
    chop_orders = np.array([entity.number("_chop_order") for entity in game_map.entities])
    brushes = hulls.brushes
    is_drawn = ~contents.are_tools(contents.side_types[hulls.sides], entities[brushes])
    order = np.lexsort((chop_orders[entities[brushes]], contents.kinds[brushes], is_drawn))
    # Split each set of brushes that cut each other (`Layers.bodies`) further: invisible brushes cut
    # only other invisible brushes, and each fog or decal brush is left uncut.
    parts = np.where(contents.is_alone, 2 + np.arange(len(entities)), contents.is_clear)
    _, bodies = np.unique(
        pack_pairs(parts, game_map.layers.bodies[entities], len(chop_orders)), return_inverse=True
    )
    return CsgPriority(bodies.astype(np.int64), contents.kinds, contents.merges, np.argsort(order))


def unite(
    hulls: BrushHulls, priority: CsgPriority, brushes: Ints, faces: Ints | None = None
) -> tuple[Polygons, Ints]:
    """Clip the brushes against each other. Returns convex fragments and each fragment's face.

    If `faces` is given, only those faces are clipped. This does not change their fragments.
    """
    faces = hulls.faces_of(brushes)[0] if faces is None else faces
    fragments = hulls.polygons.take(faces)
    for wave in waves_of(hulls, priority, brushes):
        fragments, faces = _cut(fragments, faces, wave, hulls, priority)
    order = np.argsort(faces, kind="stable")
    return fragments.take(order), faces[order]


def waves_of(hulls: BrushHulls, priority: CsgPriority, brushes: Ints) -> Iterator[Ints]:
    """Yield the brushes in batches of growing size, in clipping order: largest brushes first."""
    sizes = (hulls.highs - hulls.lows)[brushes].prod(axis=1)
    queue = brushes[np.lexsort((-priority.ranks[hulls.starts[brushes]], -sizes.round(3)))]
    wave = FIRST_WAVE
    while len(queue):
        yield queue[:wave]
        queue, wave = queue[wave:], wave * WAVE_GROWTH


def joined(fragments: Polygons, faces: Ints, hulls: BrushHulls, priority: CsgPriority) -> Surface:
    """Weld and merge the fragments into a surface.

    The surface's `sources` hold the `priority.ranks` of the faces that the fragments came from.
    """
    bodies = priority.bodies[hulls.brushes[faces]]
    return weld_and_merge(fragments, priority.ranks[faces], bodies, WELD_DISTANCE)


def skin_of(merged: Surface, hulls: BrushHulls, priority: CsgPriority) -> Surface:
    """Clean up the result of `joined`, and sort its faces by brush side.

    The returned surface's `sources` are indices into the map's sides.
    """
    surface = without_leftovers(merged, WELD_DISTANCE)
    sides = hulls.sides[order_by(priority.ranks)[surface.sources]]
    return replace(surface, sources=sides).take(order_by(sides))


def _cut(
    fragments: Polygons, faces: Ints, wave: Ints, hulls: BrushHulls, priority: CsgPriority
) -> tuple[Polygons, Ints]:
    lows, highs = fragments.bounds()
    # Shrink each fragment's box, to skip brushes that only touch its edge. Along an axis where the
    # box is flat, grow it instead, to find brushes that are pressed against the fragment.
    margins = np.where(highs - lows > 4 * COPLANAR, COPLANAR / 10, -COPLANAR)
    bodies = priority.bodies[hulls.brushes[faces]]
    lows, highs = set_apart(lows + margins, bodies), set_apart(highs - margins, bodies)
    owners = priority.bodies[wave]
    index = BoxIndex(set_apart(hulls.lows[wave], owners), set_apart(hulls.highs[wave], owners))
    found, allowed = [np.empty(0, np.int64)], MAX_PAIRS + MAX_PAIRS_PER_FACE * len(hulls.sides)
    for near, items in index.overlaps(lows, highs):
        brushes, others = hulls.brushes[faces[near]], wave[items]
        is_same_kind = priority.kinds[brushes] == priority.kinds[others]
        matters = (priority.buries(others, brushes) | is_same_kind) & (brushes != others)
        found.append(pack_pairs(near[matters], items[matters], len(wave)))
        allowed -= len(found[-1])
        if allowed < 0:
            raise CrowdingError(int(np.bincount(others).argmax()))
    near, items = np.divmod(np.sort(np.concatenate(found)), len(wave))

    # Keep all of a face's fragments in one batch, so that the order of the output does not depend
    # on the batching.
    costs = np.bincount(faces[near], np.diff(hulls.starts)[wave[items]], len(hulls.sides))
    parts, part_faces = [], [faces[:0]]
    for batch in batches(costs.astype(np.int64), PLANES_PER_BATCH):
        is_in = (faces >= batch.start) & (faces < batch.stop)
        rows, own, others = np.flatnonzero(is_in), near[is_in[near]], wave[items[is_in[near]]]
        cutters = _cutters(starts_of(is_in)[own], faces[own], others, hulls, priority)
        whole = fragments if is_in.all() else fragments.take(rows)
        left, sources = subtract(whole, cutters, hulls.planes, ON_PLANE)
        parts.append(left)
        part_faces.append(faces[rows[sources]])
    return Polygons.join(parts), np.concatenate(part_faces)


def _cutters(
    targets: Ints, faces: Ints, others: Ints, hulls: BrushHulls, priority: CsgPriority
) -> Cutters:
    """Of the (fragment, brush) pairs, select those in which the brush clips the fragment.

    Brush planes that are coplanar with the fragment are left out.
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

    def bodies(self, faces: Ints) -> Ints:
        return self.priority.bodies[self.hulls.brushes[faces]]


def amend_union(
    last: Call, hulls: BrushHulls, priority: CsgPriority, brushes: Ints
) -> tuple[Polygons, Ints]:
    """Compute the result of `unite` by updating that of its `last` call."""
    (old_hulls, old_priority, old_brushes), (fragments, old_faces) = last
    before = same_runs(*_brush_traits(*last.arguments), *_brush_traits(hulls, priority, brushes))
    kept = brushes[before[brushes] >= 0]
    olds, news = old_hulls.faces_of(before[kept])[0], hulls.faces_of(kept)[0]
    is_alike = _relate_alike(_Faces(old_hulls, old_priority), olds, _Faces(hulls, priority), news)
    kept = np.setdiff1d(kept, hulls.brushes[news[~is_alike]])
    gone, come = np.setdiff1d(old_brushes, before[kept]), np.setdiff1d(brushes, kept)
    is_near = _are_near(
        (hulls.face_lows, hulls.face_highs),
        (old_hulls.lows[gone], old_hulls.highs[gone]),
        (hulls.lows[come], hulls.highs[come]),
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
    """Compute the result of `joined` from its `last` call. Vertex and face order may differ."""
    (old_fragments, old_faces, old_hulls, old_priority), surface = last
    old, new = _Faces(old_hulls, old_priority), _Faces(hulls, priority)
    before = same_runs(*_face_traits(old_fragments, old_faces), *_face_traits(fragments, faces))
    news = faces[run_heads(faces)][before >= 0]
    olds = old_faces[run_heads(old_faces)][before[before >= 0]]
    is_alike = _relate_alike(old, olds, new, news)
    olds, news = olds[is_alike], news[is_alike]
    lows, highs = boxes = fragments.bounds()

    def near(rows: Bools, *more: _Boxes) -> Bools:
        is_near = _are_near(boxes, (lows[rows], highs[rows]), *more)
        return marked(faces[is_near], len(hulls.sides))

    gone = old_fragments.take(np.flatnonzero(~marked(olds, len(old_hulls.sides))[old_faces]))
    is_stale = near(~marked(news, len(hulls.sides))[faces], gone.bounds())
    # Include the neighbours of the faces that need rejoining, because their corners affect the
    # result. The neighbours themselves are dropped again below.
    rows = np.flatnonzero(near(is_stale[faces])[faces])
    fresh = joined(fragments.take(rows), faces[rows], hulls, priority)
    by_rank = order_by(priority.ranks)
    fresh = fresh.take(np.flatnonzero(is_stale[by_rank[fresh.sources]]))

    successors = np.full(len(old_hulls.sides), -1, dtype=np.int64)
    successors[old_priority.ranks[olds]] = np.where(is_stale[news], -1, priority.ranks[news])
    surface = replace(surface, sources=successors[surface.sources])
    surface = Surface.join([surface.take(np.flatnonzero(surface.sources >= 0)), fresh])
    return _weld_seams(surface.without_loose_vertices(), new.bodies(by_rank[surface.sources]))


def _brush_traits(hulls: BrushHulls, priority: CsgPriority, brushes: Ints) -> tuple[Floats, Ints]:
    """Return the data that shows whether a brush has changed, and each brush's number of rows.

    There is one row per face. It has all that affects clipping except `bodies` and `ranks`.
    """
    waves = np.full(len(hulls.lows), -1)
    for number, wave in enumerate(waves_of(hulls, priority, brushes)):
        waves[wave] = number
    own = np.column_stack([waves, priority.kinds, priority.merges]).take(hulls.brushes, axis=0)
    return np.hstack([hulls.planes.rows(), own]), np.diff(hulls.starts)


def _face_traits(fragments: Polygons, faces: Ints) -> tuple[Floats, Ints]:
    """Return the data that shows whether a face has changed, and each face's number of rows.

    There is one row per fragment corner: its position, and whether it starts a fragment.
    """
    rows = np.column_stack(
        [fragments.corners, marked(fragments.starts[:-1], len(fragments.corners))]
    )
    return rows, np.diff(fragments.starts[:-1][run_heads(faces)], append=len(rows))


def _relate_alike(old: _Faces, olds: Ints, new: _Faces, news: Ints) -> Bools:
    """Mark a subset of the matched faces whose relations to each other have not changed.

    Within the subset, the grouping by `bodies`, the face order and the rank order are as before.
    """
    is_alike = np.ones(len(news), dtype=np.bool_)
    bodies = old.bodies(olds), new.bodies(news)
    for own, other in (bodies, bodies[::-1]):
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


def _weld_seams(surface: Surface, bodies: Ints) -> Surface:
    """Weld the duplicate vertices where the reused faces meet the fresh ones."""
    groups = np.zeros(len(surface.vertices), dtype=np.int64)
    groups[surface.corners] = bodies.repeat(surface.sizes)
    labels, firsts = weld(surface.vertices, groups, WELD_DISTANCE / 2)
    return replace(surface, vertices=surface.vertices[firsts], corners=labels[surface.corners])

"""The union after an edit: only the faces near what has changed are cut and joined again."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...arrays import Bools, Floats, Ints, marked, order_by, run_heads
from ...geometry.boxes import BoxIndex
from ...geometry.polygons import Polygons
from ...geometry.remeshing import CRACK_WIDTH
from ...geometry.surfaces import Surface
from ...geometry.welding import weld
from ...memo import Call, same_runs
from .csg import WELD_DISTANCE, CsgPriority, joined, unite, waves_of
from .hulls import BrushHulls

# Neither cutting nor joining a face looks further beyond it than this.
_REACH = (CRACK_WIDTH + 1) * WELD_DISTANCE

_Boxes = tuple[Floats, Floats]


class _Faces(NamedTuple):
    hulls: BrushHulls
    priority: CsgPriority

    def bodies(self, faces: Ints) -> Ints:
        return self.priority.bodies[self.hulls.brushes[faces]]


def amend_union(
    last: Call, hulls: BrushHulls, priority: CsgPriority, brushes: Ints
) -> tuple[Polygons, Ints]:
    """What `unite` gives, from its `last` call."""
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

    heirs = np.full(len(old_hulls.sides), -1, dtype=np.int64)
    heirs[olds] = np.where(is_near[news], -1, news)
    faces = np.concatenate([heirs[old_faces], fresh_faces])
    order = np.argsort(faces, kind="stable")[np.count_nonzero(faces < 0) :]
    return Polygons.join([fragments, fresh]).take(order), faces[order]


def amend_joining(
    last: Call, fragments: Polygons, faces: Ints, hulls: BrushHulls, priority: CsgPriority
) -> Surface:
    """What `joined` gives, from its `last` call, but for the order of vertices and of sources."""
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
    # The faces round those are joined too, but only to lend them their corners.
    rows = np.flatnonzero(near(is_stale[faces])[faces])
    fresh = joined(fragments.take(rows), faces[rows], hulls, priority)
    by_rank = order_by(priority.ranks)
    fresh = fresh.take(np.flatnonzero(is_stale[by_rank[fresh.sources]]))

    heirs = np.full(len(old_hulls.sides), -1, dtype=np.int64)
    heirs[old_priority.ranks[olds]] = np.where(is_stale[news], -1, priority.ranks[news])
    surface = replace(surface, sources=heirs[surface.sources])
    surface = Surface.join([surface.take(np.flatnonzero(surface.sources >= 0)), fresh])
    return _sewn(surface.without_loose_vertices(), new.bodies(by_rank[surface.sources]))


def _brush_traits(hulls: BrushHulls, priority: CsgPriority, brushes: Ints) -> tuple[Floats, Ints]:
    """A run of rows for each brush, with all that it cuts by but its body and its ranks."""
    waves = np.full(len(hulls.lows), -1)
    for number, wave in enumerate(waves_of(hulls, priority, brushes)):
        waves[wave] = number
    own = np.column_stack([waves, priority.kinds, priority.merges]).take(hulls.brushes, axis=0)
    return np.hstack([hulls.planes.rows(), own]), np.diff(hulls.starts)


def _face_traits(fragments: Polygons, faces: Ints) -> tuple[Floats, Ints]:
    """A run of rows for each face that has fragments: their corners, and where each starts."""
    rows = np.column_stack(
        [fragments.corners, marked(fragments.starts[:-1], len(fragments.corners))]
    )
    return rows, np.diff(fragments.starts[:-1][run_heads(faces)], append=len(rows))


def _relate_alike(old: _Faces, olds: Ints, new: _Faces, news: Ints) -> Bools:
    """Marks faces of which any two share a body, and follow and outrank each other, as before."""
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
    for rows, _ in BoxIndex(lows - _REACH, highs + _REACH).overlaps(*boxes):
        is_near[rows] = True
    return is_near


def _sewn(surface: Surface, bodies: Ints) -> Surface:
    """The old faces and the fresh ones each have their own copy of a vertex at which they meet."""
    groups = np.zeros(len(surface.vertices), dtype=np.int64)
    groups[surface.corners] = bodies.repeat(surface.sizes)
    labels, firsts = weld(surface.vertices, groups, WELD_DISTANCE / 2)
    return replace(surface, vertices=surface.vertices[firsts], corners=labels[surface.corners])

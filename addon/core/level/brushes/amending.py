"""The union after an edit: only the faces near a brush that has changed are cut again."""

from typing import NamedTuple

import numpy as np

from ...arrays import Bools, Floats, Ints, marked
from ...geometry.boxes import BoxIndex
from ...geometry.polygons import Polygons
from ...memo import Call, same_runs
from .csg import COPLANAR, CsgPriority, unite, waves_of
from .hulls import BrushHulls


class _Union(NamedTuple):
    """The arguments of `unite`."""

    hulls: BrushHulls
    priority: CsgPriority
    brushes: Ints

    def traits(self) -> tuple[Floats, Ints]:
        """A run of rows for each brush, with all that it cuts by but its body and its ranks."""
        hulls, priority, _ = self
        waves = np.full(len(hulls.lows), -1)
        for number, wave in enumerate(waves_of(*self)):
            waves[wave] = number
        own = np.column_stack([waves, priority.kinds, priority.merges]).take(hulls.brushes, axis=0)
        return np.hstack([hulls.planes.rows(), own]), np.diff(hulls.starts)

    def boxes_but(self, kept: Ints) -> Floats:
        """(2, n, 3) round the other brushes, as far as they can cut."""
        rows, reach = np.setdiff1d(self.brushes, kept), 2 * COPLANAR
        return np.stack([self.hulls.lows[rows] - reach, self.hulls.highs[rows] + reach])


def amend_union(
    last: Call, hulls: BrushHulls, priority: CsgPriority, brushes: Ints
) -> tuple[Polygons, Ints]:
    """What `unite` gives, from its `last` call."""
    old, new = _Union(*last.arguments), _Union(hulls, priority, brushes)
    olds, news = _unchanged(old, new)
    changed = BoxIndex(*np.hstack([old.boxes_but(olds), new.boxes_but(news)]))
    is_near = np.zeros(len(hulls.sides), dtype=np.bool_)
    for near, _ in changed.overlaps(hulls.face_lows, hulls.face_highs):
        is_near[near] = True
    faces, _ = hulls.faces_of(brushes)
    fresh, fresh_faces = unite(*new, faces[is_near[faces]])

    heirs, faces = np.full(len(old.hulls.sides), -1, dtype=np.int64), hulls.faces_of(news)[0]
    heirs[old.hulls.faces_of(olds)[0]] = np.where(is_near[faces], -1, faces)
    fragments, old_faces = last.result
    faces = np.concatenate([heirs[old_faces], fresh_faces])
    order = np.argsort(faces, kind="stable")[np.count_nonzero(faces < 0) :]
    return Polygons.join([fragments, fresh]).take(order), faces[order]


def _unchanged(old: _Union, new: _Union) -> tuple[Ints, Ints]:
    """Brushes that cut each other as they did: their old numbers, and their new ones."""
    before = same_runs(*old.traits(), *new.traits())
    news = new.brushes[before[new.brushes] >= 0]
    # Bodies and ranks are numbered anew. But two that were of one body must be so still...
    bodies = old.priority.bodies[before[news]], new.priority.bodies[news]
    news = news[_agree(*bodies) & _agree(*bodies[::-1])]
    # ...and of two faces, the same must rank higher.
    faces, old_faces = new.hulls.faces_of(news)[0], old.hulls.faces_of(before[news])[0]
    order = np.argsort(new.priority.ranks[faces])
    ranks = old.priority.ranks[old_faces[order]]
    overtaken = faces[order[ranks < np.maximum.accumulate(ranks)]]
    news = news[~marked(new.hulls.brushes[overtaken], len(before))[news]]
    return before[news], news


def _agree(labels: Ints, others: Ints) -> Bools:
    """Which items have the same of `others` as the first that has their label."""
    _, firsts, groups = np.unique(labels, return_index=True, return_inverse=True)
    agree: Bools = others == others[firsts][groups]
    return agree

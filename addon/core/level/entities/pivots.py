"""Decides where the object of a brush entity, or of a single brush, has its origin."""

from dataclasses import dataclass

import numpy as np

from ...arrays import Bools, Floats, Ints
from ...geometry.polygons import merge_bounds
from .game_map import EntityTable

_NO_ROWS = np.empty(0, np.int64)


@dataclass(frozen=True, slots=True)
class Pivots:
    entities: Floats  # (entities, 3) each entity's pivot.
    rotations: Floats  # (entities, 3, 3) the rotation of each entity's objects.
    # True for each entity whose pivot comes from an origin brush or an `origin` key. All the
    # objects of such an entity use that pivot.
    is_explicit: Bools
    boxes: Floats  # (entities, 2, 3) the bounding box of each entity's geometry.
    primitives: Floats  # (primitives, 3) the centre of each brush's or patch's bounding box.

    def take(self, entities: Ints) -> "Pivots":
        rotations, is_explicit = self.rotations[entities], self.is_explicit[entities]
        boxes = self.boxes[entities]
        return Pivots(self.entities[entities], rotations, is_explicit, boxes, self.primitives)


def find_pivots(
    table: EntityTable,
    owners: Ints,
    lows: Floats,
    highs: Floats,
    origin_brushes: Ints = _NO_ROWS,
    rotations: Floats | None = None,
) -> Pivots:
    """Pivot each entity on its origin brush, else on its `origin` key, else on its centre.

    `owners`, `lows` and `highs` give the entity and the bounding box of each brush and patch, or
    of each face if the source has no brushes. `origin_brushes` are indices into them.
    """
    count = len(table.entities)
    bounds = merge_bounds(lows, highs, owners, count)
    pivots, is_explicit = _centres(*bounds), np.zeros(count, dtype=np.bool_)
    origin_entities = owners[origin_brushes]
    origin_centres = _centres(
        *merge_bounds(lows[origin_brushes], highs[origin_brushes], origin_entities, count)
    )
    has_origin_brush = set(origin_entities.tolist())
    for index in np.unique(owners).tolist():
        entity = table.entities[index]
        # Hipnotic's `rotate_*` entities rotate about the entity that they target.
        is_rotator = entity.classname.startswith("rotate_")
        origin = ((is_rotator and entity.target) or entity).origin
        if entity.classname == "worldspawn":
            pivots[index] = 0
        elif index in has_origin_brush:
            pivots[index], is_explicit[index] = origin_centres[index], True
        elif origin.any() or (table.game.pivots_at_zero and entity.get("origin")):
            pivots[index], is_explicit[index] = origin, True
    rotations = np.tile(np.eye(3), (count, 1, 1)) if rotations is None else rotations
    return Pivots(pivots, rotations, is_explicit, np.stack(bounds, axis=1), _centres(lows, highs))


def _centres(lows: Floats, highs: Floats) -> Floats:
    """Return the centres of boxes. An empty box has its centre at the origin."""
    return np.add(lows, highs, out=np.zeros(lows.shape), where=lows <= highs) / 2

"""Where the object of a brush entity, or of a single brush, has its origin."""

from dataclasses import dataclass

import numpy as np

from ...arrays import Bools, Floats, Ints
from ...games.contents import Content
from ...geometry.corners import MAX_COORDINATE
from ...geometry.polygons import merge_bounds
from ..entities.game_map import GameMap
from .hulls import BrushHulls


@dataclass(frozen=True, slots=True)
class Pivots:
    entities: Floats  # (entities, 3)
    is_given: Bools  # For each entity: the map says where, so all its objects share the pivot.
    primitives: Floats  # (brushes + patches, 3) the centre of each one's box.
    boxes: Floats  # (entities, 2, 3) round each one's brushes and patches.


def find_pivots(game_map: GameMap, hulls: BrushHulls, kinds: Ints) -> Pivots:
    """An entity pivots on its origin brush, else on its `origin`, else on its centre."""
    source, transforms = game_map.source, game_map.transforms
    count, brush_count = len(source.entities), len(source.brushes.lines)
    owners = source.primitive_entities
    unset = np.full((len(source.patches), 3), np.inf)
    lows, highs = np.vstack([hulls.lows, unset]), np.vstack([hulls.highs, -unset])
    for row, patch in enumerate(source.patches, brush_count):
        points = patch.points[..., :3].reshape(-1, 3)
        if (np.abs(points) <= MAX_COORDINATE).all():
            points = transforms.turn(points, np.full(len(points), patch.entity))
            lows[row], highs[row] = points.min(axis=0), points.max(axis=0)

    bounds = merge_bounds(lows, highs, owners, count)
    pivots = _centres(*bounds)
    markers = np.flatnonzero((kinds == Content.ORIGIN) & hulls.is_solid)
    marks = _centres(*merge_bounds(lows[markers], highs[markers], owners[markers], count))
    marked_entities = set(owners[markers].tolist())
    is_given = np.zeros(count, dtype=np.bool_)
    for index in np.unique(owners).tolist():
        entity = game_map.entities[index]
        # Hipnotic's rotating brushes turn about the entity that they target.
        is_rotator = entity.classname.startswith("rotate_")
        origin = ((is_rotator and entity.target) or entity).origin
        if entity.classname == "worldspawn":
            pivots[index] = 0
        elif index in marked_entities:
            pivots[index], is_given[index] = marks[index], True
        elif origin.any() or (game_map.game.pivots_at_zero and entity.get("origin")):
            pivots[index], is_given[index] = origin, True
    return Pivots(pivots, is_given, _centres(lows, highs), np.stack(bounds, axis=1))


def _centres(lows: Floats, highs: Floats) -> Floats:
    exists = lows <= highs
    return np.add(lows, highs, out=np.zeros(lows.shape), where=exists) / 2

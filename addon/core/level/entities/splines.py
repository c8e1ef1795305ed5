"""The splines that Doom 3's movers follow, as curves."""

from collections.abc import Iterator, Sequence

import numpy as np

from ...arrays import Floats
from ...games.entities import GameEntity
from ...geometry.rotations import transform
from ..nodes import Curve, Node, Spline

_SPLINE_KEYS = ("curve_catmullromspline", "curve_nurbs")


def spline_nodes(entities: Sequence[GameEntity]) -> Iterator[Node]:
    for entity in entities:
        for key in _SPLINE_KEYS:
            if entity.get(key) and (points := _spline_points(entity, key)) is not None:
                spline = _smooth_spline(points - points[0], passes_through=key == _SPLINE_KEYS[0])
                matrix = transform(None, points[0])
                yield Node(f"{entity.name} path", entity.record, key, matrix, Curve((spline,)))


def _spline_points(entity: GameEntity, key: str) -> Floats | None:
    """The points of a value such as `3 ( 0 0 0 64 0 0 64 64 32 )`."""
    numbers = entity.numbers(key, ignoring="()")
    if len(numbers) < 7 or len(numbers) != 3 * numbers[0] + 1:
        entity.report(key, "which is not a count and that many points, two or more; ignored")
        return None
    return np.array(numbers[1:]).reshape(-1, 3)


def _smooth_spline(points: Floats, *, passes_through: bool) -> Spline:
    """The game's Catmull-Rom spline or uniform B-spline, as the Bezier curve that equals it."""
    before = np.vstack([2 * points[0] - points[1], points[:-1]])
    after = np.vstack([points[1:], 2 * points[-1] - points[-2]])
    knots = points if passes_through else (before + 4 * points + after) / 6
    arms = (after - before) / 6
    return Spline(knots, handles=np.stack([knots - arms, knots + arms], axis=1))

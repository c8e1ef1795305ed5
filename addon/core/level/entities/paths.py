"""Makes curves of the routes of trains and monsters: `path_corner` chains, and Doom 3's splines."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from ...arrays import Floats, connected_sets
from ...games.entities import PATH_CLASSES, GameEntity
from ...games.movers import CORNER_GRAPH
from ...geometry.rotations import transform
from ...identity import Part, Role
from ..nodes import Curve, Node, Spline

_SPLINE_KEYS = ("curve_catmullromspline", "curve_nurbs")

# Path corners that are linked to each other, as chains. A loop ends with its first corner again.
LinkedChains = list[list[GameEntity]]


def find_paths(entities: Sequence[GameEntity]) -> list[LinkedChains]:
    """List the chains of each connected set of path corners."""
    corners = [entity for entity in entities if entity.classname in PATH_CLASSES]
    chains = list(CORNER_GRAPH.chains(corners))
    numbers = {corner: number for number, corner in enumerate(corners)}
    links = [(numbers[a], numbers[b]) for chain in chains for a, b in pairwise(chain)]
    labels = connected_sets(len(corners), *np.array(links, np.int64).reshape(-1, 2).T)
    paths = defaultdict(list)
    for chain in chains:
        paths[labels[numbers[chain[0]]]].append(chain)
    return list(paths.values())


def path_nodes(paths: Sequence[LinkedChains]) -> Iterator[Node]:
    """Make a curve for each connected set of path corners, with a spline for each chain."""
    for chains in paths:
        first, splines = chains[0][0], []
        for chain in chains:
            points = np.array([corner.origin for corner in chain]) - first.origin
            closed = chain[0] is chain[-1]
            splines.append(Spline(points[:-1] if closed else points, closed))
        matrix, curve = transform(None, first.origin), Curve(tuple(splines))
        yield Node(f"{first.name} path", first.record, Role(Part.PATH), matrix, curve)


def spline_nodes(entities: Sequence[GameEntity]) -> Iterator[Node]:
    """Make a curve for each spline that a Doom 3 mover follows."""
    for entity in entities:
        for key in _SPLINE_KEYS:
            if entity.get(key) and (points := _spline_points(entity, key)) is not None:
                spline = _smooth_spline(points - points[0], passes_through=key == _SPLINE_KEYS[0])
                matrix = transform(None, points[0])
                role = Role(Part.SPLINE, name=key)
                yield Node(f"{entity.name} path", entity.record, role, matrix, Curve((spline,)))


def _spline_points(entity: GameEntity, key: str) -> Floats | None:
    """Parse the points of a value such as `3 ( 0 0 0 64 0 0 64 64 32 )`."""
    numbers = entity.numbers(key, ignoring="()")
    if len(numbers) < 7 or len(numbers) != 3 * numbers[0] + 1:
        entity.report(key, "which is not a count and that many points, two or more; ignored")
        return None
    return np.array(numbers[1:]).reshape(-1, 3)


def _smooth_spline(points: Floats, *, passes_through: bool) -> Spline:
    """Convert the game's Catmull-Rom spline or uniform B-spline to the equal Bezier curve."""
    before = np.vstack([2 * points[0] - points[1], points[:-1]])
    after = np.vstack([points[1:], 2 * points[-1] - points[-2]])
    knots = points if passes_through else (before + 4 * points + after) / 6
    arms = (after - before) / 6
    return Spline(knots, handles=np.stack([knots - arms, knots + arms], axis=1))

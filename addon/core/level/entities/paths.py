"""Makes curves of the routes of trains and monsters: `path_corner` chains, and Doom 3's splines."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ...arrays import Floats, connected_sets
from ...formats.map.records import Entity
from ...games.entities import PATH_CLASSES, GameEntity
from ...geometry.rotations import transform
from ...identity import Part, Role
from ..nodes import Curve, Node, Spline

_LINK_KEY = re.compile(r"target\d*|altpath")
_SPLINE_KEYS = ("curve_catmullromspline", "curve_nurbs")


@dataclass(frozen=True, slots=True)
class PathGraph:
    """A map's path entities ("corners", after `path_corner`), and which of them target which."""

    corners: tuple[Entity, ...]
    links: tuple[tuple[int, ...], ...]  # The corners that each corner targets, in key order.
    points: Floats  # (corners, 3)
    names: tuple[str, ...]


def find_paths(entities: Sequence[GameEntity]) -> PathGraph:
    corners = [entity for entity in entities if entity.classname in PATH_CLASSES]
    # If several entities have the same name, the games target the first of them.
    by_name = {corner.link_name: index for index, corner in reversed(list(enumerate(corners)))}
    links = tuple(
        tuple(dict.fromkeys(by_name[n] for n in _targets(corner) if by_name.get(n, index) != index))
        for index, corner in enumerate(corners)
    )
    points = np.array([corner.origin for corner in corners]).reshape(-1, 3)
    return PathGraph(
        tuple(c.record for c in corners), links, points, tuple(c.name for c in corners)
    )


def path_networks(graph: PathGraph) -> list[list[list[int]]]:
    """List each connected network of path entities, as chains of indices into `graph.corners`.

    A chain that is a closed loop ends with its first index again.
    """
    links = [(index, target) for index, targets in enumerate(graph.links) for target in targets]
    networks = connected_sets(len(graph.links), *np.array(links, np.int64).reshape(-1, 2).T)
    chains = defaultdict(list)
    for chain in _chains(graph.links):
        chains[networks[chain[0]]].append(chain)
    return list(chains.values())


def path_nodes(graph: PathGraph) -> Iterator[Node]:
    """Make a curve for each connected network of path entities."""
    for members in path_networks(graph):
        first = members[0][0]
        origin, splines = graph.points[first], []
        for chain in members:
            points, closed = graph.points[chain] - origin, chain[0] == chain[-1]
            splines.append(Spline(points[:-1] if closed else points, closed))
        name, curve = f"{graph.names[first]} path", Curve(tuple(splines))
        yield Node(name, graph.corners[first], Role(Part.PATH), transform(None, origin), curve)


def _targets(corner: GameEntity) -> list[str]:
    names = sorted(
        {key.strip().lower() for key, _ in corner.record.pairs}, key=lambda k: (k[:1] != "t", k)
    )
    return [corner.get(key) for key in names if _LINK_KEY.fullmatch(key) and corner.get(key)]


def _chains(links: Sequence[Sequence[int]]) -> Iterator[list[int]]:
    """Split a directed graph into chains of vertices that together use every link exactly once.

    Chains that start at a vertex with no incoming link come first, then the loops.
    """
    entered = Counter(target for targets in links for target in targets)
    unused = [list(reversed(targets)) for targets in links]
    for start in sorted(range(len(links)), key=lambda index: entered[index] > 0):
        while unused[start]:
            chain, seen = [start], set[int]()
            while unused[chain[-1]] and chain[-1] not in seen:
                seen.add(chain[-1])
                chain.append(unused[chain[-1]].pop())
            yield chain
    # A chain stops when it revisits a vertex, which can leave some links unused.
    if any(unused):
        yield from _chains([targets[::-1] for targets in unused])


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

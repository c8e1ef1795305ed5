"""The outside fill: a flood fill that finds the inside of a map, or the leak if it has one.

As in the compilers, faces that cannot be seen from the inside can then be removed.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ...arrays import Bools, Floats, Ints, marked, ranges, starts_of
from ...games.contents import Content
from ...games.entities import GameEntity
from ...geometry.bsp import Portals, Tree, build_tree, find_portals
from ...geometry.clipping import PolygonPool
from ...geometry.polygons import Polygons
from ...memo import Memo
from ...problems import Problem, ProblemKind
from ..entities.game_map import GameMap
from .contents import Contents
from .csg import WELD_DISTANCE, CsgPriority, unite
from .hulls import BrushHulls

# How far the flood fill extends beyond the bounding box of the sealing brushes.
OUTSIDE_MARGIN = 128.0
# A BSP plane does not split a polygon if it would cut off less than this.
THINNEST_CELL = 1e-3
# The compilers drop a portal that is narrower than this, so such a crack is not a leak.
NARROWEST_LEAK = 0.2
_UNREACHED, _START = -2, -1
OUTSIDE_KEPT = ", which is kept"  # What a leak means for the Playable option.


@dataclass(frozen=True, slots=True)
class Inside:
    """The inside of a sealed map: a BSP tree, and which of its leaf cells the player can see."""

    tree: Tree
    is_visible: Bools
    growth: float = 0.0  # How far the walls were moved outward before the tree was built.

    def sees(self, polygons: Polygons, normals: Floats) -> Bools:
        """Return True for each polygon that has a visible cell in front of any part of it."""
        if self.growth:
            lifts = np.repeat(normals, polygons.sizes, axis=0) * self.growth
            polygons = Polygons(polygons.corners + lifts, polygons.starts)
        rows = np.arange(len(polygons), dtype=np.int64)
        _, rows, cells = self.tree.sift(PolygonPool(polygons), rows, normals, np.zeros_like(rows))
        return marked(rows[self.is_visible[cells]], len(polygons))


@dataclass(frozen=True, slots=True)
class OutsideFill:
    """The result of the outside fill: the map's interior, or the reason it was not found."""

    inside: Inside | None = None
    problem: Problem | None = None
    leak_trail: Floats | None = None  # (n, 3) points from an entity to the void outside.


class _Space(NamedTuple):
    """Space divided into cells by a BSP tree, with the portals between the cells."""

    tree: Tree
    portals: Portals
    centres: Floats  # The centre of each portal.
    is_open: Bools
    exits: dict[int, Floats]


def flood_map(
    game_map: GameMap,
    hulls: BrushHulls,
    contents: Contents,
    occupants: list[GameEntity] | None = None,
    memo: Memo | None = None,
) -> OutsideFill:
    """Run the outside fill, starting at the origins of the `occupants`.

    By default these are the point entities that the game's compiler would start from.
    """
    occupants = occupants or _occupants(game_map)
    fill = _flood_walls(game_map, hulls, contents, occupants, memo or Memo())
    if fill.leak_trail is None:
        return fill
    # Retry with every wall grown by half of `NARROWEST_LEAK`. This closes the cracks that the
    # compilers ignore, and leaves real leaks open.
    growth = NARROWEST_LEAK / 2
    thick = _flood_walls(game_map, hulls.grown(growth), contents, occupants, Memo())
    if thick.inside:
        return OutsideFill(replace(thick.inside, growth=growth))
    return fill if thick.leak_trail is None else thick


def _flood_walls(
    game_map: GameMap,
    hulls: BrushHulls,
    contents: Contents,
    occupants: list[GameEntity],
    memo: Memo,
) -> OutsideFill:
    entities, layers = game_map.source.brushes.entities, game_map.layers
    is_there = hulls.is_solid & ~layers.is_omitted[entities]
    # Detail brushes block the view but do not stop a leak. Fences, and brushes in the editor's
    # hidden layers, stop a leak but do not block the view.
    seals = is_there & contents.seals
    is_opaque = is_there & contents.encloses & ~layers.is_hidden[entities]
    origins = np.array([entity.origin for entity in occupants]).reshape(-1, 3)
    origins[:, 2] += game_map.game.flood_lift
    is_buried = hulls.contain(np.flatnonzero(seals | is_opaque), origins, WELD_DISTANCE)
    free = np.flatnonzero(~is_buried)
    if not len(free):
        return _unfilled("no entity stands in open space")
    if not seals.any():
        return _unfilled("the world has no brush that seals")

    tree, portals, centres, is_open, exits = memo.call(
        "space", _divide_space, hulls, seals, is_opaque
    )
    seeds = tree.locate(origins[free])
    exit_portals, steps = _flood(portals.cells, is_open, np.array(list(exits), np.int64), len(tree))
    if len(leaking := np.flatnonzero(exit_portals[seeds] != _UNREACHED)):
        nearest = leaking[steps[seeds[leaking]].argmin()]
        cell, trail = int(seeds[nearest]), [origins[free[nearest]]]
        while (portal := exit_portals[cell]) != _START:
            trail.append(centres[portal])
            cell = int(portals.cells[portal].sum()) - cell
        return _leak(occupants[free[nearest]], np.array([*trail, exits[cell]]))

    indoors = np.flatnonzero((exit_portals[portals.cells] == _UNREACHED).all(axis=1))
    is_clear = ~hulls.contain(np.flatnonzero(is_opaque), centres[indoors], WELD_DISTANCE)
    entries, _ = _flood(portals.cells, marked(indoors[is_clear], len(centres)), seeds, len(tree))
    return OutsideFill(Inside(tree, entries != _UNREACHED))


def _occupants(game_map: GameMap) -> list[GameEntity]:
    game, layers = game_map.game, game_map.layers
    has_brushes = game_map.source.entities_with_geometry()
    return [
        entity
        for index, entity in enumerate(game_map.entities)
        if index not in has_brushes
        and not (layers.is_world[index] or layers.is_omitted[index])
        and entity.get("origin")
        and (game.floods_from_zero or entity.origin.any())
        and not (entity.number("_nofill") or entity.number("noflood"))
    ]


def _divide_space(hulls: BrushHulls, seals: Bools, is_opaque: Bools) -> _Space:
    tree, walls = _build_tree(hulls, seals, is_opaque), np.flatnonzero(seals)
    low, high = hulls.lows[walls].min(axis=0), hulls.highs[walls].max(axis=0)
    portals = find_portals(tree, low - OUTSIDE_MARGIN, high + OUTSIDE_MARGIN)
    # Each cell is wholly solid or wholly open, so testing a portal's centre is enough.
    centres = portals.polygons.centres()
    is_open = ~hulls.contain(walls, centres, WELD_DISTANCE)
    exits = _exits(portals, low - OUTSIDE_MARGIN / 2, high + OUTSIDE_MARGIN / 2)
    return _Space(tree, portals, centres, is_open, exits)


def _build_tree(hulls: BrushHulls, seals: Bools, is_opaque: Bools) -> Tree:
    """Build a BSP tree on the outer faces of the sealing brushes and of the opaque brushes.

    A brush that only seals must not remove an opaque brush's faces, nor the reverse. So for the CSG
    union they get contents that do not hide each other: WINDOW if a brush only seals, and MIST if
    it is only opaque.
    """
    kinds = np.select([seals & is_opaque, seals], [Content.SOLID, Content.WINDOW], Content.MIST)
    ranks = np.argsort(np.argsort(kinds[hulls.brushes], kind="stable"))
    priority = CsgPriority(np.zeros_like(kinds), kinds, np.ones_like(seals), ranks)
    fragments, faces = unite(hulls, priority, np.flatnonzero(seals | is_opaque))
    return build_tree(fragments, hulls.planes[faces], THINNEST_CELL)


def _exits(portals: Portals, low: Floats, high: Floats) -> dict[int, Floats]:
    """Find the cells that reach outside a box. Maps each such cell to a point of it out there."""
    corners = portals.polygons.corners
    beyond = np.unique(np.flatnonzero((corners < low) | (corners > high)) // 3)
    cells = np.repeat(portals.cells, portals.polygons.sizes, axis=0)[beyond]
    return dict(zip(cells.ravel().tolist(), np.repeat(corners[beyond], 2, axis=0), strict=True))


def _flood(cells: Ints, passable: Bools, seeds: Ints, count: int) -> tuple[Ints, Ints]:
    """Flood fill breadth first from the cells in `seeds`, through the `passable` portals.

    Returns the portal by which each cell was reached, and the number of steps to it.
    """
    portals = np.repeat(np.flatnonzero(passable), 2)
    tails, heads = cells[passable].ravel(), cells[passable, ::-1].ravel()
    order, counts = np.argsort(tails, kind="stable"), np.bincount(tails, minlength=count)
    starts = starts_of(counts)
    entries, steps = np.full(count, _UNREACHED), np.zeros(count, dtype=np.int64)
    entries[seeds] = _START
    frontier, step = np.unique(seeds), 0
    while len(frontier):
        links = order[ranges(starts[frontier], counts[frontier])]
        links = links[entries[heads[links]] == _UNREACHED]
        frontier, firsts = np.unique(heads[links], return_index=True)
        step += 1
        entries[frontier], steps[frontier] = portals[links[firsts]], step
    return entries, steps


def _unfilled(reason: str) -> OutsideFill:
    return OutsideFill(problem=Problem(0, f"the outside is kept: {reason}", kind=ProblemKind.LEAK))


def _leak(entity: GameEntity, trail: Floats) -> OutsideFill:
    x, y, z = trail[0].tolist()
    name, classname = entity.name, entity.get("classname")
    who = classname if name == classname else f'{classname} "{name}"'
    message = f"the map leaks: {who} at {entity.get('origin')} reaches the outside{OUTSIDE_KEPT}"
    problem = Problem(entity.record.line, message, (x, y, z), kind=ProblemKind.LEAK)
    return OutsideFill(problem=problem, leak_trail=trail)

"""Gives the objects of each door, lift and train their way."""

from collections.abc import Sequence
from dataclasses import replace

from ...arrays import Bools, Floats
from ...games.movers import MoverBox, travel_of
from ..nodes import Mesh, Node
from .game_map import GameMap


def with_travel(
    nodes: Sequence[Node],
    game_map: GameMap,
    pivots: Floats,
    boxes: Floats,
    has_origin: Bools,
    *,
    animates: bool,
) -> list[Node]:
    """`pivots`, the (n, 2, 3) `boxes` and `has_origin` have a row for each entity."""
    travels = {}
    for index in game_map.source.entities_with_geometry():
        entity = game_map.entities[index]
        if entity.classname not in game_map.game.movers:
            continue
        box = MoverBox(pivots[index], boxes[index, 0], boxes[index, 1], bool(has_origin[index]))
        if box.size.any() and (travel := travel_of(entity, box, game_map.game.movers)):
            travels[entity.record] = travel
    moved = list(nodes)
    for index, node in enumerate(nodes):
        if node.entity in travels and isinstance(node.content, Mesh):
            travel = travels[node.entity]
            x, y, z = travel.start.tolist()
            moved[index] = replace(node, offset=(x, y, z), travel=travel if animates else None)
    return moved

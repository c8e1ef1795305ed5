"""Doors and lifts that the game moves before the player sees them."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from .entities import GameEntity


@dataclass(frozen=True, slots=True, kw_only=True)
class MoverRules:
    doors: tuple[str, ...] = ("func_door",)
    lifts: tuple[str, ...] = ("func_plat",)
    lip: float = 8.0  # How much of a door still shows when it is open.
    margin: float = 2.0  # The game takes its brushes for this much larger.
    named_lifts_start_up: bool = True


NO_MOVERS = MoverRules(doors=(), lifts=())


def start_offset(entity: GameEntity, size: Floats, rules: MoverRules) -> Floats:
    """(3,) from where the editor has its brushes, which span `size`."""
    size = size + rules.margin
    if entity.classname in rules.doors:
        if int(entity.number("spawnflags")) & 1:
            way = entity.rotation[:, 0].round(12)
            return way * (float(np.abs(way) @ size) - (entity.number("lip") or rules.lip))
    elif entity.classname in rules.lifts and not (entity.link_name and rules.named_lifts_start_up):
        return np.array([0, 0, -(entity.number("height") or size[2] - (entity.number("lip") or 8))])
    return np.zeros(3)

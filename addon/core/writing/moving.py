"""The keys that change when all of an entity's brushes move."""

import numpy as np

from ..arrays import Floats
from ..games.entities import GameEntity
from ..geometry.rotations import transformed
from .context import WritingContext
from .keys import rounded
from .sides import EntitySpace


def carried(
    entity: GameEntity, space: EntitySpace, move: Floats, context: WritingContext
) -> tuple[dict[str, str], EntitySpace]:
    """And the space that its brushes are then in. They take any turn themselves."""
    keys: dict[str, str] = {}
    if (move == np.eye(4)).all() or entity.classname == "worldspawn":
        return keys, space
    # Hammer writes an origin of 0 0 0 where none was set.
    if entity.origin.any() or (entity.get("origin") and context.game.pivots_at_zero):
        origin = transformed(move, entity.origin).round(6)
        keys["origin"] = rounded(origin, 1e-9)
        if space.origin.any() or context.dialect.version:
            space = space._replace(origin=origin)
    if entity.get("_tb_linked_group_id"):
        numbers = entity.numbers("_tb_transformation")
        before = np.reshape(numbers, (4, 4)) if len(numbers) == 16 else np.eye(4)
        keys["_tb_transformation"] = rounded((move @ before).ravel(), 1e-9)
    return keys, space

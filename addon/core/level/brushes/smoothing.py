"""Up to what angle between them an entity's faces are shaded smoothly."""

import numpy as np

from ...arrays import Floats
from ...games.keys import KeyValues
from ..entities.game_map import GameMap

# ericw-tools' limit, in degrees, for a `_phong` that gives no `_phong_angle`.
DEFAULT_PHONG_ANGLE = 89.0


def smoothing_angles(game_map: GameMap) -> Floats:
    """(entities, 2) in degrees, for outer and for inner edges. At 0 an entity is flat."""
    entities, keys = game_map.entities, game_map.game.entities.shade_angle_keys
    world = next((entity for entity in entities if entity.classname == "worldspawn"), None)
    angles = np.zeros((len(entities), 2))
    for index in game_map.source.entities_with_geometry():
        entity = entities[index]
        outer = next(filter(None, map(entity.number, keys)), _phong_angle(entity, world or entity))
        angles[index] = outer, entity.number("_phong_angle_concave") or outer
    return angles.clip(0, 180)


def _phong_angle(entity: KeyValues, world: KeyValues) -> float:
    """Each key that an entity lacks is worldspawn's."""
    angle = entity.number("_phong_angle", world.number("_phong_angle"))
    is_on = entity.number("_phong", entity.number("_phong_angle") or world.number("_phong", angle))
    return (angle if angle > 0 else DEFAULT_PHONG_ANGLE) if is_on else 0.0

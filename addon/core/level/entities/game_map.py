"""A map's file, as one game reads it. Every later stage starts from this."""

from dataclasses import dataclass

from ...formats.map.records import MapFile
from ...games.entities import GameEntity, game_entities
from ...games.profile import GameProfile
from .layers import Layers, find_layers
from .transforms import EntityTransforms, find_transforms


@dataclass(frozen=True, slots=True)
class GameMap:
    source: MapFile
    game: GameProfile
    # A row for each of the file's entities:
    entities: tuple[GameEntity, ...]
    layers: Layers
    transforms: EntityTransforms


def interpret_map(source: MapFile, game: GameProfile) -> GameMap:
    entities = game_entities(source.entities, game.entities)
    layers = find_layers(source.entities, source.worldspawn, game.contents.world_classes)
    return GameMap(source, game, entities, layers, find_transforms(source, entities))

"""A map's file, as one game reads it. Every later stage starts from this."""

from dataclasses import dataclass
from itertools import compress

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
    # The entities of omitted layers, and all the others.
    omitted: tuple[GameEntity, ...]
    in_game: tuple[GameEntity, ...]


def interpret_map(source: MapFile, game: GameProfile) -> GameMap:
    layers = find_layers(source.entities, source.worldspawn, game.contents.world_classes)
    # Worldspawn's keys are exported whatever its layer.
    omitted = set(compress(source.entities, layers.is_omitted)) - {source.worldspawn}
    entities = game_entities(source.entities, game.entities, omitted)
    return GameMap(
        source,
        game,
        entities,
        layers,
        find_transforms(source, entities),
        omitted=tuple(entity for entity in entities if entity.record in omitted),
        in_game=tuple(entity for entity in entities if entity.record not in omitted),
    )

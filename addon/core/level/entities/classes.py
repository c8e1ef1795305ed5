"""All that is known about the classes of a map's entities."""

from ...files.classes import ClassLibrary
from ...formats.definitions.records import EntityClass
from .game_map import GameMap


def classes_in_use(game_map: GameMap, definitions: ClassLibrary) -> dict[str, EntityClass]:
    """What a definition file leaves unsaid comes from the game's profile."""
    rules, classes = game_map.game.models, {}
    for name in dict.fromkeys(entity.classname for entity in game_map.entities):
        known = rules.every_class
        for each in (rules.classes.get(name), definitions.find(name)):
            known = each.over(known) if each else known
        classes[name] = known
    return classes

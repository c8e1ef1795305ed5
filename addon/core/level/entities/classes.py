"""Finds the definitions of a map's entity classes, and reports when there are none."""

from collections.abc import Sequence

from ...files.classes import ClassLibrary
from ...formats.definitions.records import EntityClass
from ...games.models import is_marker
from ...identity import Part
from ...problems import a_few
from ..nodes import Node
from .camera import viewpoint
from .game_map import EntityTable


def classes_in_use(table: EntityTable, definitions: ClassLibrary) -> dict[str, EntityClass]:
    """Return the definition of each entity class that the map uses.

    Whatever the .fgd or other definition file leaves out comes from the game's built-in classes.
    """
    rules, classes = table.game.models, {}
    spellings = {entity.classname: entity.get("classname") for entity in table.entities}
    for name, as_written in spellings.items():
        known = rules.every_class
        for each in (rules.classes.get(name), definitions.find(as_written)):
            known = each.inheriting(known) if each else known
        classes[name] = known
    return classes


def undefined_classes(table: EntityTable, definitions: ClassLibrary, nodes: Sequence[Node]) -> str:
    """Return a warning if entities have no model because no definitions were found, else ""."""
    game, camera = table.game, viewpoint(table.in_game)
    if not game.models.needs_definitions or definitions.lacks_named_file:
        return ""
    with_brushes = table.source.entities_with_geometry()
    points = {e.record: e for i, e in enumerate(table.entities) if i not in with_brushes}
    if any(definitions.find(each.get("classname")) for each in points.values()):
        return ""
    empties = (
        points.get(n.entity)
        for n in nodes
        if n.entity and n.role.part is Part.EMPTY and not n.content
    )
    names = [
        each.classname
        for each in filter(None, empties)
        if each is not camera
        and each.classname not in game.contents.world_classes
        and not is_marker(each.classname)
        and not any(map(each.get, game.models.model_keys))
    ]
    if not names:
        return ""
    return (
        f"no entity definitions were found, so {len(names)} of the entities have no model: "
        f"{a_few(list(dict.fromkeys(names)))}. Add the game's .fgd to Definitions"
    )

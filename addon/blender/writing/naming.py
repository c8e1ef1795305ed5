"""The ids and names that a new entity needs, and the layer or group that it goes in."""

from typing import Any

from ...core.editors import trenchbroom
from ...core.formats.map.records import Pairs
from ...core.identity import GroupId
from ...core.level.entities.outliner import ACROSS_LAYERS
from ...core.writing.context import read_entity, with_keys
from ..importer.collections import SET_ASIDE, collection_ids
from ..stored import read_tag
from .draft import Draft

# For an object in a collection that is for all the layers. Its keys stay as they are.
ANY_HOME: Pairs = (("", ""),)


def named(pairs: Pairs, draft: Draft, *, has_brushes: bool) -> Pairs:
    """It is no second world or layer, and no copy that the editor would keep in step."""
    entity, rules = read_entity(pairs, draft.context), draft.context.game
    if entity.classname == "worldspawn":
        home = tuple(pair for pair in pairs if pair[0] in trenchbroom.PARENT_KEYS)
        pairs = (("classname", rules.writing.brush_class), *home)
    keys = trenchbroom.keys_for_copy(dict(pairs), lambda: draft.editor.unused(""))
    if rules.writing.has_unique_names:
        name = entity.link_name
        if not name or name in draft.context.named:
            stem = name.rstrip("0123456789_") or read_entity(pairs, draft.context).classname
            name = draft.editor.unused(f"{stem}_")
        draft.context.named[name] = entity
        keys |= {rules.entities.name_key: name} | ({"model": name} if has_brushes else {})
    return with_keys(pairs, keys)


def homes(root: Any, token: str) -> dict[Any, Pairs | None]:
    """For each object in a map's collection, the keys for its layer or group. None if set aside."""
    found: dict[Any, Pairs | None] = {}

    def visit(collection: Any, home: Pairs | None) -> None:
        path = collection_ids(collection) if read_tag(collection)[0] == token else ()
        if path[-1:] == SET_ASIDE.path:
            home = None
        elif path and path[-1].is_editors and path[-1].key and home is not None:
            home = home_pairs(path[-1])
        elif len(path) == 1 and path[0] in ACROSS_LAYERS:
            home = ANY_HOME
        for child in collection.children:
            visit(child, home)
        for member in collection.objects:
            found.setdefault(member, home)

    visit(root, ())
    return found


def home_pairs(parent: GroupId | None) -> Pairs:
    return tuple((key, value) for key, value in trenchbroom.parent_keys(parent).items() if value)


def at_home(pairs: Pairs, home: Pairs) -> Pairs:
    return (
        pairs
        if home is ANY_HOME
        else with_keys(pairs, dict.fromkeys(trenchbroom.PARENT_KEYS) | dict(home))
    )


def new_home(home: Pairs) -> Pairs:
    return () if home is ANY_HOME else home

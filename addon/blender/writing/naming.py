"""The ids and names that a new entity needs, and the layer or group that it goes in."""

from typing import Any

from ...core.formats.map.records import Pairs
from ...core.writing.context import read_entity, with_keys
from ..stored import read_tag
from .draft import Draft

HOME_KEYS = ("_tb_layer", "_tb_group")
# For an object in a collection that is for all the layers. Its keys stay as they are.
ANY_HOME: Pairs = (("", ""),)


def named(pairs: Pairs, draft: Draft, *, has_brushes: bool) -> Pairs:
    """It is no second world or layer, and no copy that the editor would keep in step."""
    entity, rules = read_entity(pairs, draft.context), draft.context.game
    if entity.classname == "worldspawn":
        home = tuple(pair for pair in pairs if pair[0] in HOME_KEYS)
        pairs = (("classname", rules.writing.brush_class), *home)
    keys: dict[str, str | None] = dict.fromkeys(("_tb_linked_group_id", "_tb_transformation"))
    if entity.get("_tb_id"):
        keys |= {"_tb_id": draft.editor.unused(""), "_tb_type": "_tb_group"}
        keys |= dict.fromkeys(key for key, _ in pairs if key.startswith("_tb_layer_"))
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
        owner, path = read_tag(collection)
        kind, _, number = path.rpartition("/")[2].partition(" ")
        if owner == token and kind == "aside":
            home = None
        elif owner == token and kind in ("layer", "group") and number and home is not None:
            home = ((f"_tb_{kind}", number),)
        elif owner == token and path in ("/tools", "/off", "/baked", "/collision", "/volumes"):
            home = ANY_HOME
        for child in collection.children:
            visit(child, home)
        for member in collection.objects:
            found.setdefault(member, home)

    visit(root, ())
    return found


def at_home(pairs: Pairs, home: Pairs) -> Pairs:
    return pairs if home is ANY_HOME else with_keys(pairs, dict.fromkeys(HOME_KEYS) | dict(home))


def new_home(home: Pairs) -> Pairs:
    return () if home is ANY_HOME else home

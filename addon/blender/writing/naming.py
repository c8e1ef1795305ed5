"""New entities need unique names, and the keys of their layer or group."""

from collections.abc import Sequence

from bpy.types import Collection, Object

from ...core.editors import trenchbroom
from ...core.formats.map.records import Pairs
from ...core.identity import GroupId
from ...core.level.entities.outliner import ACROSS_LAYERS
from ...core.writing.context import read_entity, with_keys
from ..importer.collections import SET_ASIDE, collection_ids
from ..stored import read_tag
from .draft import Draft

# The parent of an object in a collection that spans all layers. That object's keys stay as they
# are.
_ANY_PARENT: Pairs = (("", ""),)


def add_entity(pairs: Pairs, draft: Draft, texts: Sequence[str] = ()) -> int:
    """Add an entity with its own ids and names. A copy of the world or a layer becomes a group."""
    entity, rules = read_entity(pairs, draft.context), draft.context.game
    if entity.classname == "worldspawn":
        parent = tuple(pair for pair in pairs if pair[0] in trenchbroom.PARENT_KEYS)
        pairs = (("classname", rules.writing.brush_class), *parent)
    keys = trenchbroom.keys_for_copy(dict(pairs), lambda: draft.editor.unused(""))
    if rules.writing.has_unique_names:
        name = entity.link_name
        if not name or name in draft.context.named:
            stem = name.rstrip("0123456789_") or read_entity(pairs, draft.context).classname
            name = draft.editor.unused(f"{stem}_")
        draft.context.named[name] = entity
        keys |= {rules.entities.name_key: name} | ({"model": name} if texts else {})
    return draft.editor.add_entity(with_keys(pairs, keys), texts)


def parents_by_object(root: Collection, token: str) -> dict[Object, Pairs | None]:
    """Find the keys for the layer or group of each object in a map, or None if it is set aside."""
    found: dict[Object, Pairs | None] = {}

    def visit(collection: Collection, parent: Pairs | None) -> None:
        path = collection_ids(collection) if read_tag(collection)[0] == token else ()
        if path[-1:] == SET_ASIDE.path:
            parent = None
        elif path and path[-1].is_editors and path[-1].key and parent is not None:
            parent = parent_pairs(path[-1])
        elif len(path) == 1 and path[0] in ACROSS_LAYERS:
            parent = _ANY_PARENT
        for child in collection.children:
            visit(child, parent)
        for member in collection.objects:
            found.setdefault(member, parent)

    visit(root, ())
    return found


def parent_pairs(parent: GroupId | None) -> Pairs:
    return tuple((key, value) for key, value in trenchbroom.parent_keys(parent).items() if value)


def with_parent(pairs: Pairs, parent: Pairs) -> Pairs:
    if parent is _ANY_PARENT:
        return pairs
    return with_keys(pairs, dict.fromkeys(trenchbroom.PARENT_KEYS) | dict(parent))


def parent_for_new(parent: Pairs) -> Pairs:
    return () if parent is _ANY_PARENT else parent

"""The collections inside a map's own: its layers and groups, and those that sort its objects."""

from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import Any

import bpy

from ...core.identity import GroupId, GroupPath, path_from_text, path_to_text
from ...core.level.nodes import Group
from ...core.reload.manifest import CollectionRecord
from ..stored import OMITTED, StoredMap, read_tag

SET_ASIDE = Group(GroupId.category("aside"), "Set Aside", hidden=True, omitted=True)


@lru_cache(maxsize=256)
def collection_path(group: Group | None) -> str:
    return path_to_text(group.path) if group else ""


class MapCollections:
    """`found` has the collections that are still there of those `before`, by path."""

    def __init__(
        self, stored: StoredMap, before: dict[str, CollectionRecord], found: dict[str, Any]
    ) -> None:
        self._stored = stored
        self._found = found | {"": stored.root}
        self._after = {path: record for path, record in before.items() if path in found}
        self._wanted: set[str] = set()
        # Hiding is done in each view layer, once the collection is in them.
        self._to_hide: dict[Any, CollectionRecord] = {}

    def follow(self, group: Group | None) -> None:
        """Apply what the map has changed in a group and its parents."""
        path = collection_path(group)
        if group is None or path in self._wanted:
            return
        self._wanted.add(path)
        self.follow(group.parent)
        if path in self._after:
            self._update(path, self._after[path], group)

    def collection(self, group: Group | None) -> Any:
        """It is made, or made again, only when something has to go in it."""
        path = collection_path(group)
        if group and path not in self._found:
            added = self._found[path] = bpy.data.collections.new(group.name)
            self._stored.tag(added, path)
            self._update(path, CollectionRecord(group.name, False, False, False, added.name), group)
            self.collection(group.parent).children.link(added)
        return self._found[path]

    def homes(self, member: Any) -> list[Any]:
        """The collections that an object is in."""
        return self._homes.get(member, [])

    def move(self, member: Any, group: Group | None) -> None:
        """Out of the map's other collections. It stays in those of the user."""
        target = self.collection(group)
        self.unlink(member, but=target)
        if target not in self.homes(member):
            target.objects.link(member)
            self._homes.setdefault(member, []).append(target)

    def unlink(self, member: Any, but: Any = None) -> None:
        """From the map's collections."""
        homes = self.homes(member)
        for home in [home for home in homes if home != but and home in self._found.values()]:
            home.objects.unlink(member)
            homes.remove(home)

    def finish(self) -> dict[str, CollectionRecord]:
        """Remove the emptied collections and hide the hidden ones. Returns those that remain."""
        for path in sorted(self._after.keys() - self._wanted, reverse=True):
            collection = self._found[path]
            if not collection.objects and not collection.children:
                self._to_hide.pop(collection, None)
                bpy.data.collections.remove(collection)
                del self._after[path]
        for scene in bpy.data.scenes if self._to_hide else ():
            for view_layer in scene.view_layers:
                # The Outliner's eye and tick box, which users can find. Exporters heed the box.
                for layer in _inner_first(view_layer.layer_collection):
                    if wanted := self._to_hide.get(layer.collection):
                        if layer.exclude != wanted.omitted:
                            layer.exclude = wanted.omitted
                        layer.hide_viewport = wanted.hidden and not wanted.omitted
        return self._after

    def _update(self, path: str, old: CollectionRecord, group: Group) -> None:
        """A switch that both sides have flipped agrees, so only a name can be in conflict."""
        collection, name = self._found[path], old.name
        if old.label != group.name and collection.name == name:
            collection.name = group.name
            name = collection.name
        new = self._after[path] = CollectionRecord(
            group.name, group.hidden, group.omitted, group.locked, name
        )
        if old.locked != new.locked:
            collection.hide_select = new.locked
        if (old.hidden, old.omitted) != (new.hidden, new.omitted):
            self._to_hide[collection] = new
        if old.omitted != new.omitted:
            # A layer that is only hidden is still part of the game.
            collection.hide_render = new.omitted
            if new.omitted:
                collection[OMITTED] = True
            else:
                collection.pop(OMITTED, None)

    @cached_property
    def _homes(self) -> dict[Any, list[Any]]:
        return collections_by_object()


def collections_by_object() -> dict[Any, list[Any]]:
    """List each object's collections at once. `users_collection` searches all of them each time."""
    found: dict[Any, list[Any]] = {}
    for collection in (*bpy.data.collections, *(s.collection for s in bpy.data.scenes)):
        for member in collection.objects:
            found.setdefault(member, []).append(collection)
    return found


def collection_ids(collection: Any) -> GroupPath:
    """Return the path of a collection that a map made. Any other has an empty one."""
    return path_from_text(read_tag(collection)[1])


def _inner_first(layer: Any) -> Iterator[Any]:
    for child in layer.children:
        yield from _inner_first(child)
        yield child

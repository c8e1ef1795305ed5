"""Makes and updates the collections for a map's editor layers, groups and kinds of object."""

from collections.abc import Iterator
from functools import cached_property, lru_cache

import bpy
from bpy.types import Collection, LayerCollection, Object

from ...core.identity import GroupId, GroupPath, path_from_text, path_to_text
from ...core.level.nodes import Group
from ...core.reload.manifest import CollectionRecord
from ..stored import OMITTED, StoredMap, read_tag

SET_ASIDE = Group(GroupId.category("aside"), "Set Aside", hidden=True, omitted=True)


@lru_cache(maxsize=256)
def collection_path(group: Group | None) -> str:
    return path_to_text(group.path) if group else ""


class MapCollections:
    """Updates a map's collections to match its level, during one import or reload.

    `before` describes the collections as the last import left them. `found` has the collections
    that still exist. Both are keyed by `collection_path`.
    """

    def __init__(
        self, stored: StoredMap, before: dict[str, CollectionRecord], found: dict[str, Collection]
    ) -> None:
        self._stored = stored
        self._found = found | {"": stored.root}
        self._after = {path: record for path, record in before.items() if path in found}
        self._wanted: set[str] = set()
        # Collections whose visibility `finish` must set. Visibility is stored per view layer, so it
        # cannot be set until the collection is linked to the scene.
        self._to_hide: dict[Collection, CollectionRecord] = {}

    def follow(self, group: Group | None) -> None:
        """Update the collections of a group and its parents with any changes in the .map."""
        path = collection_path(group)
        if group is None or path in self._wanted:
            return
        self._wanted.add(path)
        self.follow(group.parent)
        if path in self._after:
            self._update(path, self._after[path], group)

    def collection(self, group: Group | None) -> Collection:
        """Return a group's collection, making it if it is new or the user has deleted it."""
        path = collection_path(group)
        if group and path not in self._found:
            added = self._found[path] = bpy.data.collections.new(group.name)
            self._stored.tag(added, path)
            self._update(path, CollectionRecord(group.name, False, False, False, added.name), group)
            self.collection(group.parent).children.link(added)
        return self._found[path]

    def move(self, member: Object, group: Group | None) -> None:
        """Move an object to a group's collection. Links to user-made collections are kept."""
        target = self.collection(group)
        self.unlink(member, but=target)
        if target not in (parents := self._parents.setdefault(member, [])):
            target.objects.link(member)
            parents.append(target)

    def unlink(self, member: Object, but: Collection | None = None) -> None:
        """Take an object out of all the map's collections, except for `but`."""
        parents = self._parents.get(member, [])
        for parent in [each for each in parents if each != but and each in self._found.values()]:
            parent.objects.unlink(member)
            parents.remove(parent)

    def finish(self, *, removes_empty: bool = True) -> dict[str, CollectionRecord]:
        """Remove empty collections that the map no longer needs, and apply visibility changes.

        Returns a `CollectionRecord` for each remaining collection, by path.
        """
        unwanted = self._after.keys() - self._wanted if removes_empty else set()
        for path in sorted(unwanted, reverse=True):
            collection = self._found[path]
            if not collection.objects and not collection.children:
                self._to_hide.pop(collection, None)
                bpy.data.collections.remove(collection)
                del self._after[path]
        if self._to_hide:
            self._apply_visibility()
        return self._after

    def _apply_visibility(self) -> None:
        """Hide the collections of hidden layers, and exclude those with Omit From Export.

        Both switches are easy to find in the Outliner, and exporters skip excluded collections.
        """
        for scene in bpy.data.scenes:
            for view_layer in scene.view_layers:
                for layer in _inner_first(view_layer.layer_collection):
                    if wanted := self._to_hide.get(layer.collection):
                        if layer.exclude != wanted.omitted:
                            layer.exclude = wanted.omitted
                        layer.hide_viewport = wanted.hidden and not wanted.omitted

    def _update(self, path: str, old: CollectionRecord, group: Group) -> None:
        """Apply the .map's changes to a collection. If the user has renamed it, that name is kept.

        The hidden, omitted and locked flags cannot conflict: if both the user and the .map toggled
        a flag, they agree on its new value.
        """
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
            # Only a layer with Omit From Export is disabled in renders. A layer that is just hidden
            # in the level editor is still part of the game.
            collection.hide_render = new.omitted
            if new.omitted:
                collection[OMITTED] = True
            else:
                collection.pop(OMITTED, None)

    @cached_property
    def _parents(self) -> dict[Object, list[Collection]]:
        return collections_by_object()


def collections_by_object() -> dict[Object, list[Collection]]:
    """Map each object to its collections. Faster than `users_collection` for many objects."""
    found: dict[Object, list[Collection]] = {}
    for collection in (*bpy.data.collections, *(s.collection for s in bpy.data.scenes)):
        for member in collection.objects:
            found.setdefault(member, []).append(collection)
    return found


def collection_ids(collection: Collection) -> GroupPath:
    """Return the ids of a collection's parents within its map, outermost first, then its own id.

    Returns () for a collection that was not imported.
    """
    return path_from_text(read_tag(collection)[1])


def _inner_first(layer: LayerCollection) -> Iterator[LayerCollection]:
    for child in layer.children:
        yield from _inner_first(child)
        yield child

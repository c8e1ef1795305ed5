"""Assigns each rendered object to a folder: a grouping node in the exported glTF hierarchy."""

from collections import Counter
from typing import Any

import bpy
from bpy.types import LayerCollection, Object, Scene

from ...core.editors import trenchbroom
from ...core.engines.scene import Folder
from ...core.formats.map.records import Entity
from ...core.identity import GroupId, GroupKind
from ...core.level.entities.layers import find_layers
from ...core.level.entities.outliner import SMALL_GROUPS
from ...core.level.nodes import Group
from ..importer.collections import collection_ids
from ..rna import name_stem
from ..stored import key_getter, maps_in, read_tag

# Folders that keep the top of the hierarchy short: "Groups" for the level editor's groups, and
# "Objects" for objects that the user added outside any collection.
_GROUPS, OBJECTS = ((GroupId.category(name.lower()), name) for name in ("Groups", "Objects"))
_SMALL_GROUPS = GroupId.category(SMALL_GROUPS.lower())


class Folders:
    """Mirrors a scene's collections as folders, which become empty parent nodes in the glTF.

    `of_object` maps each rendered object to its folder.
    """

    def __init__(self, scene: Scene) -> None:
        self.of_object: dict[Object, Folder] = {}
        # The folder of each layer and group, keyed by (the map's id, the layer's or group's id).
        # The second id is None for the map's root collection.
        self._containers: dict[tuple[str, GroupId | None], Folder] = {}
        maps = maps_in(scene)
        self._tokens = {each.root: each.token for each in maps}
        self._top = maps[0].root if len(maps) == 1 else None
        view_layer: Any = bpy.context.view_layer
        self._visit(view_layer.layer_collection, ())
        for token in self._tokens.values():
            self._split_merged_groups(token)
        needed = set(self.of_object)
        while parents := {each.parent for each in needed if each.parent} - needed:
            needed |= parents
        self.unrendered_parents = needed - self.of_object.keys()

    def of_entity(self, token: str, keys: dict[str, Any]) -> Folder:
        """Return the folder for an entity, given its keys and the id (`token`) of its map.

        The func_group that defines a TrenchBroom layer or group gets that layer's or group's
        folder. Any other entity gets the folder of the layer or group that contains it.
        """
        get = key_getter(keys)
        ids = (trenchbroom.container_id(get), trenchbroom.parent_id(get))
        found = (self._containers.get((token, each)) for each in ids if each)
        return next(filter(None, found), self._containers.get((token, None), ()))

    def has_place_for(self, token: str, keys: dict[str, Any]) -> bool:
        """Tell whether the layer or group that contains an entity is exported."""
        parent = trenchbroom.parent_id(key_getter(keys))
        return parent is None or (token, parent) in self._containers

    def _visit(self, layer_collection: LayerCollection, folder: Folder) -> None:
        for child_layer in (
            each for each in layer_collection.children if not each.collection.hide_render
        ):
            child = child_layer.collection
            group_id = next(reversed(collection_ids(child)), None)
            # Drop the ".001" that Blender adds when imported collections have the same name.
            name = name_stem(child.name) if group_id else child.name
            if group_id and folder and not group_id.is_from_editor:
                name = name.removesuffix(f" ({folder[-1][1]})")
            inner = _subfolder(folder, group_id or GroupId.category(child.name_full), name)
            inner = folder if child == self._top else inner
            self._containers.setdefault(
                (self._tokens.get(child, read_tag(child)[0]), group_id), inner
            )
            self._visit(child_layer, inner)
        for member in () if layer_collection.exclude else layer_collection.collection.objects:
            if not member.hide_render:
                is_loose = not folder and not read_tag(member)[0]
                self.of_object.setdefault(member, (OBJECTS,) if is_loose else folder)

    def _split_merged_groups(self, token: str) -> None:
        """Give each TrenchBroom group its own folder.

        With the Outliner option set to Compact, the import puts several groups in one collection.
        """
        members = [each for each in self.of_object if read_tag(each)[0] == token]
        places = {each: _without_category(self.of_object[each]) for each in members}
        merged = _merged_groups(places)
        if not merged:
            return
        top = self._containers.get((token, None), ())

        def folder_of(group: Group) -> Folder:
            if group.parent and group.parent.id in merged:
                return _subfolder(folder_of(group.parent), group.id, group.name)
            # `group.parent` is None if the parent group's object is not rendered. So read the
            # parent's id from this group's entity keys instead.
            parent = trenchbroom.parent_id(key_getter(merged[group.id]))
            return _subfolder(self._containers.get((token, parent), top), group.id, group.name)

        entities = [Entity(0, tuple((k, str(v)) for k, v in each.items())) for each in members]
        groups = find_layers(entities, Entity(0, ()), ()).groups
        folders = {group.id: folder_of(group) for group in groups if group and group.id in merged}
        self._containers |= {(token, group_id): folder for group_id, folder in folders.items()}
        for member, group in zip(members, groups, strict=True):
            # An object that the user has moved to another collection stays there.
            if group and group.id in merged and places[member] == places[merged[group.id]]:
                self.of_object[member] = folders[group.id]


def _merged_groups(places: dict[Object, Folder]) -> dict[GroupId, Object]:
    """Find the TrenchBroom groups that share a collection, and the groups nested in those.

    `places` gives each object's folder. Returns the object of each group's func_group entity, by
    group id.
    """
    ids = ((trenchbroom.container_id(key_getter(each)), each) for each in places)
    groups = {
        group_id: each for group_id, each in ids if group_id and group_id.kind is GroupKind.GROUP
    }
    counts = Counter(places[each] for each in groups.values())
    shared = {place for place, count in counts.items() if count > 1 and _is_group_folder(place)}
    return {
        group_id: each
        for group_id, each in groups.items()
        if any(places[each][: len(place)] == place for place in shared)
    }


def _is_group_folder(folder: Folder) -> bool:
    """Tell whether a folder is a group's collection or the "Small Groups" collection."""
    return bool(folder) and (
        folder[-1][0].kind is GroupKind.GROUP or folder[-1][0] == _SMALL_GROUPS
    )


def _subfolder(folder: Folder, group_id: GroupId, name: str) -> Folder:
    """Return a subfolder of `folder`. A group that is not nested goes under "Groups"."""
    if group_id.kind is GroupKind.GROUP and not (folder and folder[-1][0].kind is GroupKind.GROUP):
        folder = (*folder, _GROUPS)
    return (*folder, (group_id, name))


def _without_category(folder: Folder) -> Folder:
    """Drop a folder's last part if it only sorts objects by kind, such as Lights."""
    is_category = folder and not (folder[-1][0].is_from_editor or folder[-1][0] == _SMALL_GROUPS)
    return folder[:-1] if is_category else folder

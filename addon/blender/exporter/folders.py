"""Where in the level's tree each of a scene's rendered objects goes."""

from collections import Counter
from typing import Any

import bpy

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

# These two folders keep the top of the tree short.
_GROUPS, OBJECTS = ((GroupId.category(name.lower()), name) for name in ("Groups", "Objects"))
_SMALL_GROUPS = GroupId.category(SMALL_GROUPS.lower())


class Folders:
    def __init__(self, scene: Any) -> None:
        self.of_object: dict[Any, Folder] = {}
        # By a map's token and a layer's or a group's id. None stands for the map's own collection.
        self._containers: dict[tuple[str, GroupId | None], Folder] = {}
        maps = maps_in(scene)
        self._tokens = {each.root: each.token for each in maps}
        self._top = maps[0].root if len(maps) == 1 else None
        view_layer: Any = bpy.context.view_layer
        self._visit(view_layer.layer_collection, ())
        for token in self._tokens.values():
            self._add_merged_groups(token)
        needed = set(self.of_object)
        while parents := {each.parent for each in needed if each.parent} - needed:
            needed |= parents
        self.unrendered_parents = needed - self.of_object.keys()

    def by_keys(self, token: str, keys: dict[str, Any]) -> Folder:
        """Find the folder of the layer or group that an entity is, or that it is in."""
        get = key_getter(keys)
        ids = (trenchbroom.container_id(get), trenchbroom.parent_id(get))
        found = (self._containers.get((token, each)) for each in ids if each)
        return next(filter(None, found), self._containers.get((token, None), ()))

    def _visit(self, layer: Any, folder: Folder) -> None:
        for below in (each for each in layer.children if not each.collection.hide_render):
            child = below.collection
            own = next(reversed(collection_ids(child)), None)
            # Blender numbers the names that several layers use.
            name = name_stem(child.name) if own else child.name
            if own and folder and not own.is_editors:
                name = name.removesuffix(f" ({folder[-1][1]})")
            inner = _inside(folder, own or GroupId.category(child.name_full), name)
            inner = folder if child == self._top else inner
            self._containers.setdefault((self._tokens.get(child, read_tag(child)[0]), own), inner)
            self._visit(below, inner)
        for member in () if layer.exclude else layer.collection.objects:
            if not member.hide_render:
                is_loose = not folder and not read_tag(member)[0]
                self.of_object.setdefault(member, (OBJECTS,) if is_loose else folder)

    def _add_merged_groups(self, token: str) -> None:
        """Give each of the editor's groups a folder, where the Outliner has several in one."""
        members = [each for each in self.of_object if read_tag(each)[0] == token]
        entities = [Entity(0, tuple((k, str(v)) for k, v in each.items())) for each in members]
        groups = dict(zip(members, find_layers(entities, Entity(0, ()), ()).groups, strict=True))
        homes = {each: _without_category(self.of_object[each]) for each in members}
        own_homes = {
            own: homes[each]
            for each in members
            if (own := trenchbroom.container_id(key_getter(each))) and own.kind is GroupKind.GROUP
        }
        merged = [
            at
            for at, count in Counter(own_homes.values()).items()
            if count > 1
            and at
            and at[-1][0].kind is not GroupKind.LAYER
            and at == _without_category(at)
        ]
        inside = {own for own, at in own_homes.items() if any(at[: len(m)] == m for m in merged)}

        def folder_of(group: Group | None, parent: GroupId | None) -> Folder:
            """`parent` is the id of `group`, which is None if that has no rendered object."""
            if group is None or group.id not in inside:
                top = self._containers.get((token, None), ())
                return self._containers.get((token, parent), top)
            return _inside(folder_of(group.parent, parents[group.id]), group.id, group.name)

        parents = {trenchbroom.container_id(e.get): trenchbroom.parent_id(e.get) for e in entities}
        folders = {g.id: folder_of(g, g.id) for g in groups.values() if g and g.id in inside}
        self._containers |= {(token, own): folder for own, folder in folders.items()}
        for member, group in groups.items():
            # An object that the user has moved to another collection stays there.
            if group and group.id in folders and homes[member] == own_homes[group.id]:
                self.of_object[member] = folders[group.id]


def _inside(folder: Folder, own: GroupId, name: str) -> Folder:
    if own.kind is GroupKind.GROUP and not (folder and folder[-1][0].kind is GroupKind.GROUP):
        folder = (*folder, _GROUPS)
    return (*folder, (own, name))


def _without_category(folder: Folder) -> Folder:
    """Drop the last part of a folder if that only sorts a group's objects by kind."""
    is_category = folder and not (folder[-1][0].is_editors or folder[-1][0] == _SMALL_GROUPS)
    return folder[:-1] if is_category else folder

"""Where in the tree of collections each of a scene's rendered objects is."""

from collections import Counter
from typing import Any

import bpy

from ...core.engines.scene import Folder
from ...core.level.entities.layers import MAX_NESTING
from ..rna import name_stem
from ..stored import maps_in, read_tag

# These keep the top of the tree short, however many there are.
_GROUPS, OBJECTS = ("groups", "Groups"), ("objects", "Objects")
# How the key starts of a collection that can stand for several groups.
_SHARED = ("group ", "small groups")


class Folders:
    def __init__(self, scene: Any) -> None:
        self.of_object: dict[Any, Folder] = {}
        self._containers: dict[tuple[str, str], Folder] = {}
        maps = maps_in(scene)
        self._tokens = {each.root: each.token for each in maps}
        self._top = maps[0].root if len(maps) == 1 else None
        view_layer: Any = bpy.context.view_layer
        self._visit(view_layer.layer_collection, ())
        self._part_shared()
        needed = set(self.of_object)
        while parents := {each.parent for each in needed if each.parent} - needed:
            needed |= parents
        self.unrendered_parents = needed - self.of_object.keys()

    def by_keys(self, token: str, keys: dict[str, Any]) -> Folder:
        """The layer or group that an entity of a map says it is in."""
        for key in (
            f"{str(keys.get('_tb_type')).removeprefix('_tb_')} {keys.get('_tb_id')}",
            f"group {keys.get('_tb_group')}",
            f"layer {keys.get('_tb_layer')}",
        ):
            if (token, key) in self._containers:
                return self._containers[token, key]
        return self._containers.get((token, ""), ())

    def _visit(self, layer: Any, folder: Folder) -> None:
        for below in (each for each in layer.children if not each.collection.hide_render):
            child = below.collection
            token, path = read_tag(child)
            key = path.rpartition("/")[2]
            # Blender numbers the names that several layers use.
            name = name_stem(child.name) if key else child.name
            if key and folder and not key.startswith(("group ", "layer")):
                name = name.removesuffix(f" ({folder[-1][1]})")
            inner = folder if child == self._top else _inside(folder, key or child.name_full, name)
            self._containers.setdefault((self._tokens.get(child, token), key), inner)
            self._visit(below, inner)
        for member in () if layer.exclude else layer.collection.objects:
            if not member.hide_render:
                is_loose = not folder and not read_tag(member)[0]
                self.of_object.setdefault(member, (OBJECTS,) if is_loose else folder)

    def _part_shared(self) -> None:
        """Groups that share a collection each have a folder of their own."""
        homes = {each: _container(folder) for each, folder in self.of_object.items()}
        groups = {_group_of(each): each for each in homes if each.get("_tb_type") == "_tb_group"}
        counts = Counter(homes[each] for (token, _), each in groups.items() if token)
        shared = [at for at, n in counts.items() if n > 1 and at and at[-1][0].startswith(_SHARED)]
        sharing = {
            key: each
            for key, each in groups.items()
            if key[0] and any(homes[each][: len(at)] == at for at in shared)
        }

        def folder_of(token: str, key: str, depth: int = 0) -> Folder:
            if (group := sharing.get((token, key))) is None or depth > MAX_NESTING:
                return self._containers.get((token, key)) or self._containers.get((token, ""), ())
            kind = "group" if "_tb_group" in group else "layer"
            outer = folder_of(token, f"{kind} {group.get(f'_tb_{kind}', '')}".strip(), depth + 1)
            return _inside(outer, key, str(group.get("_tb_name") or "Group"))

        own = {key: folder_of(*key) for key in sharing}
        self._containers |= own
        for member, home in homes.items():
            # One that the user has moved to another collection stays there.
            if (key := _group_of(member)) in own and home == homes[sharing[key]]:
                self.of_object[member] = own[key]


def _inside(folder: Folder, key: str, name: str) -> Folder:
    if key.startswith("group ") and not (folder and folder[-1][0].startswith("group ")):
        folder = (*folder, _GROUPS)
    return (*folder, (key, name))


def _container(folder: Folder) -> Folder:
    """Without the part that only sorts a group's objects by kind."""
    is_kind = folder and not folder[-1][0].startswith(("layer", *_SHARED))
    return folder[:-1] if is_kind else folder


def _group_of(member: Any) -> tuple[str, str]:
    """Its map's token, and the key of the group that it stands for or is in."""
    is_group = member.get("_tb_type") == "_tb_group"
    return read_tag(member)[0], f"group {member.get('_tb_id' if is_group else '_tb_group')}"

"""Where in the tree of collections each of a scene's rendered objects is."""

from typing import Any

import bpy

from ...core.engines.scene import Folder
from ..rna import name_stem
from ..stored import maps_in, read_tag

# These keep the top of the tree short, however many there are.
_GROUPS, OBJECTS = ("groups", "Groups"), ("objects", "Objects")


class Folders:
    def __init__(self, scene: Any) -> None:
        self.of_object: dict[Any, Folder] = {}
        self._containers: dict[tuple[str, str], Folder] = {}
        maps = maps_in(scene)
        self._tokens = {each.root: each.token for each in maps}
        self._top = maps[0].root if len(maps) == 1 else None
        view_layer: Any = bpy.context.view_layer
        self._visit(view_layer.layer_collection, ())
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
            inner = (*folder, (key or child.name_full, name))
            if key.startswith("group ") and not (folder and folder[-1][0].startswith("group ")):
                inner = (*folder, _GROUPS, inner[-1])
            inner = folder if child == self._top else inner
            self._containers.setdefault((self._tokens.get(child, token), key), inner)
            self._visit(below, inner)
        for member in () if layer.exclude else layer.collection.objects:
            if not member.hide_render:
                is_loose = not folder and not read_tag(member)[0]
                self.of_object.setdefault(member, (OBJECTS,) if is_loose else folder)

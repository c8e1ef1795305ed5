"""Takes out of a level the excluded collections, which Blender's glTF exporter writes.

Disabling their objects in renders meanwhile would not do: newer exporters then skip their
instances too.
"""

from typing import Any

from ...core.engines.bodies import drop_animations
from ...core.formats.gltf import Gltf
from .folders import Folders

_OF_AN_EMPTY = ("name", "children", "translation", "rotation", "scale")


def leave_out_excluded(gltf: Gltf, scene: Any, folders: Folders) -> None:
    """The parent of a rendered object stays, as an empty."""
    nodes, objects = gltf.items("nodes"), {each.name: each for each in scene.objects}
    gone: list[int] = []

    def prune(siblings: list[int], parent: Any) -> None:
        for index in list(siblings):
            target = objects.get(nodes[index].get("name", ""))
            if target is None or (parent and target.parent != parent):
                continue  # A bone, or an instance.
            if target in folders.unrendered_parents:
                nodes[index] = {k: v for k, v in nodes[index].items() if k in _OF_AN_EMPTY}
            elif target not in folders.of_object:
                siblings.remove(index)
                gone.append(index)
            prune(nodes[index].get("children", []), target)

    prune(gltf.items("scenes")[0].get("nodes", []), None)
    for index in gone:
        gone += nodes[index].get("children", ())
        nodes[index].pop("name", None)  # A lamp is known by it.
    drop_animations(gltf, set(gone))

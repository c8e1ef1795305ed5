"""Turns an exported .glb into a level: groups its nodes by layer and group, and adds physics.

That much is done for every export. An `Engine` adds what is particular to one game engine.
"""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from ..editors import trenchbroom
from ..formats.gltf import Gltf
from .bodies import BodyStyle, add_bodies, animated_nodes
from .scene import EngineScene
from .tree import NodeTree

_Step = Callable[[Gltf, NodeTree, EngineScene], None]


class Engine(NamedTuple):
    """What one game engine adds to a level. The defaults add nothing, and give plain glTF."""

    before_bodies: _Step = lambda gltf, tree, scene: None
    after_bodies: _Step = lambda gltf, tree, scene: None
    body_style: BodyStyle = BodyStyle()
    # The last step, which may read the files around the .glb's path. It returns notes for the user.
    finish: Callable[[Gltf, NodeTree, EngineScene, Path], list[str]] = lambda *_: []
    # Given the .glb's path, returns the files to write beside it, by name, and notes for the user.
    companions: Callable[[Path], tuple[dict[str, str], list[str]]] = lambda output: ({}, [])


def find_engine(name: str) -> Engine:
    """Return the engine for a key of `ENGINES`, or plain glTF for an empty name."""
    return import_module(f".{name.lower()}.level", __package__).ENGINE if name else Engine()


def build_level(
    gltf: Gltf, scene: EngineScene, engine: Engine, output: Path | None = None
) -> list[str]:
    """Rearrange, in place, the nodes that Blender's exporter wrote. Returns notes for the user.

    `output` is the path that the file will have.
    """
    tree = NodeTree(gltf, scene.objects)
    _drop_placeholders(gltf, tree, scene)
    engine.before_bodies(gltf, tree, scene)
    add_bodies(gltf, tree, scene, engine.body_style)
    engine.after_bodies(gltf, tree, scene)
    notes = engine.finish(gltf, tree, scene, output) if output else []
    tree.remove_empty_folders()
    return notes


def _drop_placeholders(gltf: Gltf, tree: NodeTree, scene: EngineScene) -> None:
    """Remove the empties that are only useful in Blender.

    Some draw an entity's bounding box. The others carry the keys of a TrenchBroom layer or group.
    """
    animated = animated_nodes(gltf)
    for name, index in tree.of_object.items():
        for instanced in list(tree.object_nodes(index))[1:]:
            if tree.nodes[instanced].get("name") in scene.boxes:
                tree.detach(instanced)
        node, folder = tree.nodes[index], scene.objects[name].folder
        is_bare = not (node.get("children") or "mesh" in node or index in animated)
        if is_bare and folder and trenchbroom.container_id(node.get("extras", {}).get):
            # Move the layer's or group's keys to the node that contains its objects.
            tree.nodes[tree.folder(folder) or 0]["extras"] = node["extras"]
            tree.detach(index)

"""The steps that adapt a level to Godot.

Instructions for the import script, called hints, go in a node's or a material's extras under
`brushwork`.
"""

import re

import numpy as np

from ...formats.gltf import Gltf, Json, node_matrix, without_scale
from ...games.movers import Travel
from ..bodies import BodyStyle, animated_nodes
from ..layout import Engine
from ..scene import EngineScene
from ..tree import NodeTree
from .lights import add_lights
from .materials import adapt_materials
from .meshes import adapt_meshes
from .project import companions, hint
from .tracks import add_paths, join_rides

# Rotates a node so that its -Z, which is forward in Godot, points along the entity's +X.
_FORWARD = np.array([[0.0, 0, -1, 0], [0, 1, 0, 0], [1, 0, 0, 0], [0, 0, 0, 1]])
# Godot reads these name suffixes as import commands: "big_wheel" becomes a vehicle's wheel.
_SUFFIX = re.compile(
    r"[-_$](?=(noimp|(conv)?col(only)?|rigid|navmesh|occ(only)?|vehicle|wheel|alpha|vcol|loop|cycle)"
    r"([\d_. ]*$| ))",
    re.IGNORECASE,
)


def _before_bodies(gltf: Gltf, tree: NodeTree, scene: EngineScene) -> None:
    _adapt_objects(gltf, tree, scene)
    add_paths(tree, scene)
    join_rides(gltf, tree, scene)
    add_lights(gltf, tree, scene)


def _after_bodies(gltf: Gltf, tree: NodeTree, scene: EngineScene) -> None:
    adapt_materials(gltf, scene)
    adapt_meshes(gltf, tree, scene)
    tree.rename_folder_clashes()
    environment: Json = {"name": "Environment"}
    hint(environment, environment=True, unit=scene.scale)
    tree.add(environment, None)
    imported = [each for each in gltf.items("materials") if "map_texture" in each.get("extras", ())]
    users_names = {body.name for body in scene.bodies if "classname" not in body.keys}
    for each in (*gltf.items("nodes"), *gltf.items("meshes"), *imported):
        if each.get("name", "") not in ("", *users_names):
            each["name"] = _SUFFIX.sub(" ", each["name"])


def _adapt_objects(gltf: Gltf, tree: NodeTree, scene: EngineScene) -> None:
    """Store tints and shadow flags for the import script. Turn point entities to -Z."""
    animated = animated_nodes(gltf)
    for name, index in tree.of_object.items():
        node, found = tree.nodes[index], scene.objects[name]
        if found.tint:
            hint(node, tint=list(found.tint))
        if name in scene.shadowless:
            hint(node, casts_shadows=False)
        if found.is_point_entity and index not in animated:
            tree.rebase(index, without_scale(node_matrix(node)) @ _FORWARD, "model")


def _animation_name(body: str, travel: Travel) -> str:
    """Name a mover's animation. Godot loops an animation whose name ends in "-loop"."""
    return f"{_SUFFIX.sub(' ', body)} {travel.name}{'-loop' * travel.loops}"


ENGINE = Engine(
    _before_bodies,
    _after_bodies,
    BodyStyle(unique_names=True, resets_movers=True, animation_name=_animation_name),
    companions,
)

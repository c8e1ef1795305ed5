"""The steps that adapt a level to Godot.

Instructions for the import script, called hints, go in a node's or a material's extras under
`brushwork`.
"""

from pathlib import Path

import numpy as np

from ...formats.gltf import Gltf, Json, node_matrix, without_scale
from ...games.movers import Travel
from ..bodies import BodyStyle, animated_nodes
from ..layout import Engine
from ..scene import EngineScene
from ..tree import NodeTree
from .baked_light import probe_data
from .entities import add_unlit_lamps, describe_entities
from .lights import add_lights
from .materials import adapt_materials
from .meshes import adapt_meshes
from .names import earlier_names, keep_names, without_commands
from .project import companions, hint
from .project_files import find_project, refer_to_images, stand_in_digest, version_notes
from .tracks import add_paths, join_rides

# Rotates a node so that its -Z, which is forward in Godot, points along the entity's +X.
_FORWARD = np.array([[0.0, 0, -1, 0], [0, 1, 0, 0], [1, 0, 0, 0], [0, 0, 0, 1]])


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
    if probes := probe_data(gltf, tree, scene):
        hint(environment, probes=probes)
    tree.add(environment, None)
    imported = [each for each in gltf.items("materials") if "map_texture" in each.get("extras", ())]
    for each in (*gltf.items("nodes"), *gltf.items("meshes"), *imported):
        each["name"] = without_commands(each.get("name", ""))


def _finish(gltf: Gltf, tree: NodeTree, scene: EngineScene, output: Path) -> list[str]:
    add_unlit_lamps(tree, scene)
    earlier, notes = earlier_names(output, scene.scale)
    keep_names(gltf, tree, scene, earlier)
    _mark_single_runs(gltf, tree, scene)
    notes += describe_entities(tree, scene)
    if project := find_project(output):
        refer_to_images(gltf, scene, project, output)
        gltf.json["extras"]["brushwork_project"] = stand_in_digest(scene, project)
        notes += version_notes(project)
    return notes


def _mark_single_runs(gltf: Gltf, tree: NodeTree, scene: EngineScene) -> None:
    """Mark the movers and vehicles that Godot would loop only because of how their names start."""
    ours = {index for index, (body, _) in tree.of_body.items() if body.travel}
    ours |= {tree.of_object.get(name, -1) for ride in scene.rides for name in ride.objects}
    for animation in gltf.items("animations"):
        name, index = animation.get("name", ""), animation["channels"][0]["target"].get("node")
        if index in ours and name.lower().startswith(("loop", "cycle")) and name[-5:] != "-loop":
            hint(tree.nodes[index], plays_once=True)


def _adapt_objects(gltf: Gltf, tree: NodeTree, scene: EngineScene) -> None:
    """Store tints, parents and shadow flags for the import script. Turn point entities to -Z."""
    animated = animated_nodes(gltf)
    for name, index in tree.of_object.items():
        node, found = tree.nodes[index], scene.objects[name]
        if found.parent:
            hint(node, is_parented=True)
        if found.tint:
            hint(node, tint=list(found.tint))
        if name in scene.shadowless:
            hint(node, casts_shadows=False)
        if found.is_point_entity and index not in animated:
            tree.rebase(index, without_scale(node_matrix(node)) @ _FORWARD, "model")


def _animation_name(body: str, travel: Travel) -> str:
    """Name a mover's animation. Godot loops an animation whose name ends in "-loop"."""
    return f"{without_commands(body)} {travel.name}{'-loop' * travel.loops}"


ENGINE = Engine(
    _before_bodies,
    _after_bodies,
    BodyStyle(unique_names=True, resets_movers=True, animation_name=_animation_name),
    finish=_finish,
    companions=companions,
)
